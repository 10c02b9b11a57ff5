//! Joins a layout, a signature and the overlays into a shape: all that an encoding is, except for its opcode bits.

mod fields;

use std::collections::BTreeSet;

use super::condition::ProcessorSet;
use super::names::Member;
use super::operand::{FieldEntry, FillerEntry, Kind, Operand, OperandEntry, code_bit};
use super::overlay::Entry;
use super::signature::{Accepts, Class, Declared, Layout, Segment, Signature, Word};

/// The variants of `Form` in `opsmith-isa`, in the order in which an assembler tries them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Form {
    Native,
    E32,
    E64,
    Sdwa,
    Dpp16,
    Dpp8,
    E64Dpp16,
    E64Dpp8,
    Dual,
    Dual3,
}

/// The variants of `Piece` in `opsmith-isa`: the syntax before the named fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Piece {
    Next,
    Off,
    Open,
    Close,
    Partner,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    pub form: Form,
    pub format: String,
    pub size: u8,
    pub suffix: String,
    /// The bits that tell this encoding from others.
    pub mask: u128,
    /// The bits that mean nothing.
    pub ignored: u128,
    /// Bits that are set in addition to those of the row.
    pub bits: u128,
    pub syntax: Vec<Piece>,
    /// In the order of the text, and then those that it does not show.
    pub operands: Vec<Operand>,
    pub defs: BTreeSet<String>,
    pub uses: BTreeSet<String>,
    /// The opcode and the mnemonic of the second half of a dual-issued pair.
    pub partner: Option<(String, String)>,
}

impl Shape {
    /// Whether the two take the same operands in the same form.
    pub(super) fn reads_like(&self, other: &Self) -> bool {
        let outline =
            |operand: &Operand| (operand.class, operand.implied, operand.fields.first().map(|field| field.range));
        (self.form, self.size, &self.partner, &self.syntax) == (other.form, other.size, &other.partner, &other.syntax)
            && self.operands.iter().map(|operand| &operand.role).eq(other.operands.iter().map(|operand| &operand.role))
            && self.operands.iter().map(outline).eq(other.operands.iter().map(outline))
    }
}

/// What a shape is made from. The overlay entries are those for the row's opcode.
pub(super) struct Parts<'a> {
    pub layout: &'a Layout,
    pub signature: &'a Signature,
    pub traits: &'a [String],
    pub traits_index: usize,
    pub processors: ProcessorSet,
    pub format: &'a str,
    pub partner: Option<&'a str>,
    /// For each half, whether a lane mask chooses between its sources.
    pub selects: [bool; 2],
    pub atomic: bool,
    /// Whether to leave out the result of an atomic.
    pub without_result: bool,
    pub roles: &'a [Member],
    pub operands: &'a [&'a Entry<OperandEntry>],
    pub fields: &'a [&'a Entry<FieldEntry>],
    pub fillers: &'a [&'a Entry<FillerEntry>],
}

struct Builder<'a> {
    parts: &'a Parts<'a>,
    shape: Shape,
    named: Vec<Operand>,
    /// The imported name of each register operand, and its role.
    placed: Vec<(&'a str, String)>,
}

/// `Inst` has room for this many operands.
pub(super) const MAX_OPERANDS: usize = 28;

impl Parts<'_> {
    fn has(&self, name: &str) -> bool {
        self.traits.iter().any(|known| known == name)
    }

    fn form(&self) -> Form {
        let (has, dpp8) = (|name| self.has(name), self.signature.operand("dpp8").is_some());
        match () {
            () if self.partner.is_some() && has("vopd3") => Form::Dual3,
            () if self.partner.is_some() => Form::Dual,
            () if has("dpp") => match (has("vop3"), dpp8) {
                (true, true) => Form::E64Dpp8,
                (true, false) => Form::E64Dpp16,
                (false, true) => Form::Dpp8,
                (false, false) => Form::Dpp16,
            },
            () if has("sdwa") => Form::Sdwa,
            () if has("vop3") => Form::E64,
            () if ["vop1", "vop2", "vopc", "vintrp"].into_iter().any(has) => Form::E32,
            () => Form::Native,
        }
    }

    pub(super) fn build(&self) -> Result<Shape, String> {
        let registers =
            |prefix| self.traits.iter().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect();
        let shape = Shape {
            form: self.form(),
            format: self.format.into(),
            size: self.layout.size,
            suffix: self.signature.suffix.clone(),
            mask: self.layout.mask,
            ignored: 0,
            bits: 0,
            syntax: Vec::new(),
            operands: Vec::new(),
            defs: registers("def:"),
            uses: registers("use:"),
            partner: None,
        };
        let mut builder = Builder { parts: self, shape, named: Vec::new(), placed: Vec::new() };
        builder.read_syntax()?;
        builder.name_vcc()?;
        builder.add_hidden()?;
        builder.finish()
    }
}

impl<'a> Builder<'a> {
    fn read_syntax(&mut self) -> Result<(), String> {
        let signature = self.parts.signature;
        let mut words = signature.words.iter();
        let mut in_list = false;
        while let Some(word) = words.next() {
            let declared = match word {
                Word::Operand(index) => self.holder(&signature.operands[*index]),
                Word::Text(text) => {
                    match (text.as_str(), self.parts.partner) {
                        ("vcc" | "vcc_lo", _) => {}
                        ("m0", _) => self.push(Operand::new("Src0", Kind::M0, Class::parse("s32 m0")?)),
                        ("off", _) => self.shape.syntax.push(Piece::Off),
                        ("[", _) => {
                            in_list = true;
                            self.shape.syntax.push(Piece::Open);
                        }
                        ("::", Some(partner)) => {
                            let Some(Word::Text(mnemonic)) = words.next() else {
                                return Err("`::` needs a mnemonic".into());
                            };
                            self.shape.partner = Some((partner.into(), mnemonic.clone()));
                            self.shape.syntax.push(Piece::Partner);
                        }
                        (keyword, _) => self.add_field(keyword, None)?,
                    }
                    continue;
                }
            };
            if in_list && !declared.name.starts_with("vaddr") {
                in_list = false;
                self.shape.syntax.push(Piece::Close);
            }
            match &declared.accepts {
                Accepts::Field(kind) if kind.ends_with("_modifiers") => {
                    let source = signature.operand(declared.name.trim_end_matches("_modifiers"));
                    self.add_value(source.ok_or_else(|| format!("`{}` has no source", declared.name))?, Some(kind))?;
                }
                Accepts::Field(kind) if self.entry(declared).is_none() => self.add_field(&declared.name, Some(kind))?,
                _ => self.add_value(declared, None)?,
            }
        }
        Ok(())
    }

    /// The syntax may name a result whose bits are those of the input that is tied to it.
    fn holder(&self, declared: &'a Declared) -> &'a Declared {
        let has_bits = |operand: &Declared| self.parts.layout.segments(&operand.name).next().is_some();
        let tied = self.parts.signature.operands.iter().find(|other| other.tied_to.as_ref() == Some(&declared.name));
        tied.filter(|tied| has_bits(tied) && !has_bits(declared)).unwrap_or(declared)
    }

    fn push(&mut self, operand: Operand) {
        self.shape.syntax.push(Piece::Next);
        self.shape.operands.push(operand);
    }

    fn entry(&self, declared: &Declared) -> Option<&'a Entry<OperandEntry>> {
        self.parts.operands.iter().copied().find(|entry| {
            let OperandEntry { operands, kinds, files, output, .. } = &entry.value;
            operands.contains(&declared.name)
                && output.is_none_or(|output| output == declared.is_output)
                && entry.applies(self.parts.traits_index, self.parts.signature)
                && match (&declared.accepts, kinds) {
                    (Accepts::Value(class), None) => files.is_none_or(|file| class.has(&format!("{file}gpr"))),
                    (Accepts::Field(kind), Some(kinds)) => kinds.contains(kind),
                    _ => false,
                }
        })
    }

    /// One bit of another imported operand, as a bit of this operand's code.
    fn borrowed(&self, from: &str, bit: u8, to: u8) -> Option<Segment> {
        self.parts.layout.segments(from).find_map(|segment| segment.slice(bit, 1, to))
    }

    fn add_value(&mut self, declared: &'a Declared, modifiers: Option<&str>) -> Result<(), String> {
        let (name, form) = (declared.name.as_str(), self.shape.form);
        let unknown = || format!("no entry of operands.json gives `{name}` a role");
        let entry = self.entry(declared).ok_or_else(unknown)?.take();
        let mut class = match (&entry.class, &declared.accepts) {
            (Some(text), _) => Class::parse(text)?,
            (None, Accepts::Value(class)) => *class,
            (None, Accepts::Field(_)) => return Err(unknown()),
        };
        class.set("literal", class.has("literal") || entry.literal);
        let is_constant = class.has("literal") && !class.has("sgpr");
        let role =
            if is_constant && self.shape.partner.is_some() { format!("{}Y", entry.role) } else { entry.role.clone() };
        let mut operand = Operand::new(&role, Kind::Plain, class);
        operand.def = declared.is_output || entry.def;
        operand.used = !operand.def;
        // Both halves of a pair share one constant.
        operand.segments = self.parts.layout.segments(if is_constant { "imm" } else { name }).collect();
        if operand.segments.is_empty() {
            let place = entry.place.as_deref().and_then(Segment::parse);
            let place = place.ok_or_else(|| format!("`{name}` has no bits, and operands.json gives it no `place`"))?;
            self.shape.size = self.shape.size.max((place.position + place.length).div_ceil(32) * 4);
            operand.segments.push(place);
        }
        operand.kind = match () {
            () if is_constant => Kind::Constant,
            () if form == Form::Sdwa && name == "sdst" => Kind::SdwaMask,
            () if form == Form::Sdwa && operand.covers("VECTOR") => Kind::SdwaSource,
            () if form == Form::Dual && operand.covered() & 1 == 0 => Kind::SecondResult,
            () if self.parts.has("exp") => Kind::ExportSource,
            () => Kind::Plain,
        };
        if !is_constant {
            narrow(&mut operand);
            let extra = self.modifier_bits(name, &operand, modifiers);
            operand.segments.extend(extra);
        }
        self.placed.push((name, role));
        self.push(operand);
        Ok(())
    }

    /// LLVM packs a source's negation, absolute value, half and sign extension into a companion operand.
    fn modifier_bits(&self, name: &str, operand: &Operand, modifiers: Option<&str>) -> Vec<Segment> {
        let companion = format!("{name}_modifiers");
        let from_companion = |bit, to| self.borrowed(&companion, bit, code_bit(to));
        let mut segments = match modifiers {
            Some("float_modifiers") => vec![from_companion(0, "NEG"), from_companion(1, "ABS")],
            // A layout with a bit for the absolute value is that of a float, whose lowest bit negates.
            Some(_) if self.shape.form == Form::Sdwa && from_companion(1, "ABS").is_some() => Vec::new(),
            Some(_) if self.shape.form == Form::Sdwa => vec![from_companion(4, "SEXT").or(from_companion(0, "SEXT"))],
            _ => Vec::new(),
        };
        if operand.class.has("half") && !operand.class.has("lo128") {
            let result = || self.borrowed("src0_modifiers", 3, code_bit("HIGH"));
            segments.push(if operand.def { result() } else { from_companion(2, "HIGH") });
        }
        if operand.kind == Kind::ExportSource {
            segments.push(self.borrowed("en", self.placed.len() as u8, code_bit("PRESENT")));
        }
        segments.into_iter().flatten().collect()
    }

    /// Turns the `vcc` that the short forms imply into the operands that the long form has.
    fn name_vcc(&mut self) -> Result<(), String> {
        let vcc = |role: &str| Ok::<_, String>(Operand::new(role, Kind::Vcc, Class::parse("s1")?));
        let has = |shape: &Shape, role: &str| shape.operands.iter().any(|operand| operand.role == role);
        let is_short = matches!(self.shape.form, Form::E32 | Form::Sdwa | Form::Dpp16 | Form::Dpp8);
        // The SDWA compares of GFX8 have it only in their syntax.
        if matches!(self.parts.signature.words.first(), Some(Word::Text(text)) if text == "vcc") {
            self.shape.defs.insert("vcc".into());
        }
        if (is_short || has(&self.shape, "Sdst")) && self.shape.defs.remove("vcc") && !has(&self.shape, "Sdst") {
            let position = usize::from(has(&self.shape, "Vdst"));
            self.shape.operands.insert(position, Operand { def: true, used: false, ..vcc("Sdst")? });
            self.shape.syntax.push(Piece::Next);
        }
        if is_short && self.shape.uses.remove("vcc") {
            self.push(vcc("Src2")?);
        }
        self.shape.operands.append(&mut self.named);
        if self.shape.partner.is_some() {
            self.shape.uses.remove("vcc");
            for (role, selects) in ["Src2", "Src2Y"].into_iter().zip(self.parts.selects) {
                if selects && !has(&self.shape, role) {
                    self.shape.operands.push(vcc(role)?);
                }
            }
        }
        Ok(())
    }

    /// An operand that the text does not show is tied to one that it does. Unless it has a role of its own, it only
    /// says that the other is both read and written.
    fn add_hidden(&mut self) -> Result<(), String> {
        let declared = &self.parts.signature.operands;
        let role_of = |name: &str| self.placed.iter().find(|(placed, _)| *placed == name).map(|(_, role)| role);
        for hidden in declared.iter().filter(|hidden| hidden.name != "old" && role_of(&hidden.name).is_none()) {
            if matches!(hidden.accepts, Accepts::Field(_)) || hidden.is_output && self.parts.without_result {
                continue;
            }
            let input = declared.iter().find(|other| other.tied_to.as_ref() == Some(&hidden.name));
            let twin = hidden
                .tied_to
                .as_deref()
                .or(input.map(|input| input.name.as_str()))
                .or(hidden.name.strip_suffix("_in"));
            let Some(twin) = twin.and_then(role_of) else { continue };
            let position = self.shape.operands.iter().position(|operand| operand.role == *twin).expect("it was placed");
            match self.entry(hidden).filter(|entry| self.placed.iter().all(|(_, role)| *role != entry.value.role)) {
                Some(entry) => {
                    let mut operand = Operand::new(&entry.take().role, Kind::Tied, self.shape.operands[position].class);
                    (operand.def, operand.used, operand.tied_to) =
                        (hidden.is_output, !hidden.is_output, Some(twin.clone()));
                    self.shape.operands.push(operand);
                }
                None => {
                    let twin = &mut self.shape.operands[position];
                    (twin.def, twin.used) = (true, true);
                }
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Shape, String> {
        let Self { parts, mut shape, .. } = self;
        let segments = shape.operands.iter().flat_map(|operand| &operand.segments);
        let meaningful = segments.fold(shape.mask, |bits, segment| bits | segment.instruction_mask());
        shape.ignored = !meaningful & u128::MAX >> (128 - shape.size.min(16) * 8);
        for entry in parts.fillers {
            let ones = u128::from(entry.value.ones.0) & shape.ignored;
            if ones != 0
                && !(entry.on & parts.processors).is_empty()
                && entry.applies(parts.traits_index, parts.signature)
            {
                entry.take();
                shape.bits |= ones;
            }
        }
        if shape.operands.len() > MAX_OPERANDS {
            return Err(format!("it has more than {MAX_OPERANDS} operands"));
        }
        Ok(shape)
    }
}

/// Takes from a class what the operand's bits cannot say, and notes what they imply.
fn narrow(operand: &mut Operand) {
    let bit = |name| 1 << code_bit(name);
    if operand.class.has("agpr") && !operand.covers("ACCUMULATOR") {
        operand.class.set("agpr", !operand.class.has("vgpr"));
    }
    if (operand.class.has("vgpr") || operand.class.has("agpr")) && !operand.covers("VECTOR") {
        operand.implied = bit("VECTOR");
        for word in ["sgpr", "inline", "literal", "m0", "exec", "exec_hi", "null", "lds_direct"] {
            operand.class.set(word, false);
        }
    }
}
