//! The small languages inside the imported tables: layouts, operand classes and syntax.

use super::tables::{LayoutRow, SignatureRow, parse_hex};

/// Only the last registers of a long image address lie in the fifth word.
const MAX_BITS: u8 = 160;

/// A run of an operand's bits, and where it lies in the instruction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Segment {
    pub first: u8,
    pub length: u8,
    pub position: u8,
}

impl Segment {
    /// Reads `[first-last]@position` or `[bit]@position`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (range, position) = text.strip_prefix('[')?.split_once("]@")?;
        let (first, length) = bit_range(range)?;
        let position: u8 = position.parse().ok()?;
        (position.checked_add(length)? <= MAX_BITS).then_some(Self { first, length, position })
    }

    /// The bits that it takes in the first four words of the instruction.
    pub(super) fn instruction_mask(self) -> u128 {
        ((1_u128 << self.length) - 1).checked_shl(self.position.into()).unwrap_or(0)
    }

    /// The bits that it takes from the operand.
    pub(super) fn operand_mask(self) -> u64 {
        (u64::MAX >> (64 - self.length)) << self.first
    }

    /// The part that holds `length` bits of the operand from `first` on, renumbered to start at `to`.
    pub(super) fn slice(self, first: u8, length: u8, to: u8) -> Option<Self> {
        let (start, end) = (self.first.max(first), (self.first + self.length).min(first + length));
        (start < end).then(|| Self {
            first: start - first + to,
            length: end - start,
            position: self.position + (start - self.first),
        })
    }
}

/// Reads `first-last` or `bit` as the first bit and the length.
pub(super) fn bit_range(text: &str) -> Option<(u8, u8)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
    (first <= last && last < 64).then(|| (first, last - first + 1))
}

#[derive(Debug)]
pub(super) struct Layout {
    pub size: u8,
    pub mask: u128,
    fields: Vec<(String, Segment)>,
}

impl Layout {
    pub(super) fn parse(LayoutRow(size, mask, text): &LayoutRow) -> Result<Self, String> {
        if !matches!(size, 4 | 8 | 12 | 16) {
            return Err(format!("an instruction has 4, 8, 12 or 16 bytes, not {size}"));
        }
        let mask = parse_hex(mask)?;
        let mut taken = mask | u128::MAX.checked_shl(u32::from(*size) * 8).unwrap_or(0);
        let mut fields = Vec::new();
        for field in text.split_whitespace() {
            let (name, place) = field.split_at(field.find('[').unwrap_or(0));
            let segment = Segment::parse(place).ok_or_else(|| format!("`{field}` is not NAME[FIRST-LAST]@POSITION"))?;
            if taken & segment.instruction_mask() != 0 || segment.position + segment.length > size * 8 {
                return Err(format!("`{field}` overlaps another field, a fixed bit or the end of the instruction"));
            }
            taken |= segment.instruction_mask();
            fields.push((name.to_owned(), segment));
        }
        Ok(Self { size: *size, mask, fields })
    }

    pub(super) fn segments(&self, operand: &str) -> impl Iterator<Item = Segment> {
        self.fields.iter().filter(move |(name, _)| name == operand).map(|&(_, segment)| segment)
    }
}

/// The words of a register class that the generated `Class` flags have, in the order of their bits.
pub(super) const CLASS_FLAGS: [&str; 14] = [
    "sgpr",
    "vgpr",
    "agpr",
    "inline",
    "literal",
    "m0",
    "exec",
    "exec_hi",
    "null",
    "lds_direct",
    "lo128",
    "unaligned",
    "splat",
    "half",
];
const TYPES: [&str; 12] =
    ["b16", "f16", "bf16", "b32", "f32", "b64", "f64", "v2b16", "v2f16", "v2bf16", "v2b32", "v2f32"];

/// What a register or constant operand accepts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class {
    pub(super) flags: u16,
    /// Bit `n - 1` allows a tuple of `n` registers. None is set for a lane mask.
    pub(super) widths: u32,
    /// The type of a constant, such as `f32` or `v2b16`. It is empty where only registers fit.
    pub ty: &'static str,
}

impl Class {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut words = text.split(' ');
        let registers = words.next().unwrap_or_default();
        let (files, widths) = registers.split_at(registers.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let mut class = Self::default();
        for letter in files.chars() {
            match letter {
                'k' => class.set("literal", true),
                's' | 'v' | 'a' => class.set(&format!("{letter}gpr"), true),
                _ => return Err(format!("`{letter}` is not a register file")),
            }
        }
        for width in widths.split('/') {
            match width.parse::<u32>() {
                Ok(1) => {}
                Ok(bits @ (16 | 32..=1024)) => class.widths |= 1 << (bits.div_ceil(32) - 1),
                _ => return Err(format!("`{registers}` is not a class of operands")),
            }
        }
        class.set("half", widths == "16" && class.has("vgpr"));
        let constant_type = (files == "k").then(|| format!("f{widths}"));
        for word in words.chain(constant_type.as_deref()) {
            match TYPES.iter().find(|&&ty| ty == word) {
                Some(ty) => class.ty = ty,
                None if CLASS_FLAGS.contains(&word) => class.set(word, true),
                None => return Err(format!("`{word}` is neither a type nor a kind of operand")),
            }
        }
        Ok(class)
    }

    pub(super) fn bit(word: &str) -> u16 {
        CLASS_FLAGS.iter().position(|&flag| flag == word).map_or(0, |index| 1 << index)
    }

    pub(super) fn set(&mut self, word: &str, on: bool) {
        self.flags = if on { self.flags | Self::bit(word) } else { self.flags & !Self::bit(word) };
    }

    /// Whether it accepts `sgpr`, `vgpr`, `agpr`, `inline`, `literal`, `m0`, `exec`, `null` and so on.
    pub fn has(self, word: &str) -> bool {
        self.flags & Self::bit(word) != 0
    }

    /// The widest tuple, in registers. A 16-bit operand takes one, and a lane mask gives 0.
    pub fn dwords(self) -> u32 {
        u32::BITS - self.widths.leading_zeros()
    }
}

#[derive(Debug)]
pub(super) enum Accepts {
    Value(Class),
    /// A plain number of the named kind.
    Field(String),
}

/// An operand as it was imported.
#[derive(Debug)]
pub(super) struct Declared {
    pub name: String,
    pub is_output: bool,
    pub accepts: Accepts,
    pub tied_to: Option<String>,
}

/// One word of the syntax.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// The index of an operand.
    Operand(usize),
    Text(String),
}

#[derive(Debug)]
pub(super) struct Signature {
    pub suffix: String,
    pub words: Vec<Word>,
    pub operands: Vec<Declared>,
}

impl Signature {
    pub(super) fn parse(SignatureRow(syntax, operands): &SignatureRow) -> Result<Self, String> {
        let operands = operands.iter().map(|text| declared(text)).collect::<Result<Vec<_>, _>>()?;
        let suffix_length = if syntax.starts_with("  ") { 1 } else { syntax.find(' ').unwrap_or(syntax.len()) };
        let (suffix, syntax) = syntax.split_at(suffix_length);
        let spaced = syntax.replace('$', " $").replace(',', " ").replace('[', " [ ").replace(']', " ");
        let word = |word: &str| match word.strip_prefix('$') {
            Some(name) => (operands.iter().position(|operand| operand.name == name).map(Word::Operand))
                .ok_or_else(|| format!("the syntax has `{word}`, which is not an operand")),
            None => Ok(Word::Text(word.into())),
        };
        let words = spaced.split_whitespace().map(word).collect::<Result<_, _>>()?;
        Ok(Self { suffix: suffix.into(), words, operands })
    }

    /// Whether the syntax has a word; or an operand must be an `accumulator`, or may be a vector `tuple`.
    pub(super) fn has(&self, word: &str) -> bool {
        let any = |test: fn(Class) -> bool| {
            self.operands.iter().any(|operand| matches!(operand.accepts, Accepts::Value(class) if test(class)))
        };
        match word {
            "accumulator" => any(|class| class.has("agpr") && !class.has("vgpr")),
            "tuple" => any(|class| class.has("vgpr") && class.dwords() > 1),
            _ => self.words.iter().any(|other| matches!(other, Word::Text(text) if text == word)),
        }
    }

    pub(super) fn operand(&self, name: &str) -> Option<&Declared> {
        self.operands.iter().find(|operand| operand.name == name)
    }
}

fn declared(text: &str) -> Result<Declared, String> {
    let (name, class) = text.split_once(": ").ok_or_else(|| format!("the operand `{text}` is not `NAME: CLASS`"))?;
    let (class, tied_to) = class.split_once(" =").map_or((class, None), |(class, other)| (class, Some(other.into())));
    let accepts = match class.strip_prefix("field ") {
        Some(kind) => Accepts::Field(kind.into()),
        None => Accepts::Value(Class::parse(class)?),
    };
    Ok(Declared { name: name.trim_start_matches("out ").into(), is_output: name.starts_with("out "), accepts, tied_to })
}
