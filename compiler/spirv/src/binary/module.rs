//! A module: borrowed words whose framing is checked, and an index of their ids.

use super::{HEADER_WORDS, Header, Id, Instruction, Instructions, MAGIC, MAX_BOUND, Operands, Version};
use crate::grammar::is_non_semantic;
use crate::typed::Reader;
use crate::{Decoded, Error, ExtSet, Op};

/// A binary module, read without copying and without loss.
#[derive(Debug, Clone)]
pub struct Module<'a> {
    words: &'a [u32],
    header: Header,
    /// The offset of each id's first definition, or 0.
    definitions: Vec<u32>,
    /// Sorted by id.
    imports: Vec<(Id, Import)>,
    has_unknown_words: bool,
}

/// What an `OpExtInstImport` names.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Import {
    pub(crate) set: Option<ExtSet>,
    /// Every operand of such a set is an id, so it can be read without a grammar.
    pub(crate) non_semantic: bool,
}

impl Import {
    pub(crate) fn named(name: &str) -> Self {
        Self { set: ExtSet::from_import_name(name), non_semantic: is_non_semantic(name) }
    }
}

impl<'a> Module<'a> {
    /// Checks the header, the framing, and that each known instruction has the words that its operands need.
    pub fn parse(words: &'a [u32]) -> Result<Self, Error> {
        let header = read_header(words)?;
        let definitions = vec![0; header.bound as usize];
        let mut module = Self { words, header, definitions, imports: Vec::new(), has_unknown_words: false };
        module.index()?;
        // The width of a literal and the operands of an extended instruction depend on other instructions.
        for instruction in module.instructions() {
            let Some(info) = instruction.op().info() else {
                module.has_unknown_words |= !instruction.args().is_empty();
                continue;
            };
            let (shape, count) = (info.shape, instruction.words().len() as u16 - 1);
            if !(shape.plain && count <= shape.most || shape.plain_start && count == shape.least) {
                module.has_unknown_words |= module.operands(instruction).check()?;
            }
        }
        Ok(module)
    }

    fn index(&mut self) -> Result<(), Error> {
        let mut offset = HEADER_WORDS;
        while let Some(&first) = self.words.get(offset) {
            let (op, count, left) = (Op(first as u16), (first >> 16) as usize, self.words.len() - offset);
            if count == 0 {
                return Err(Error::at_word(offset, format!("{op} has a word count of 0")));
            } else if count > left {
                return Err(Error::at_word(
                    offset,
                    format!("the module is cut off: {op} has {left} of its {count} words"),
                ));
            } else if let Some(info) = op.info().filter(|info| count <= usize::from(info.shape.least)) {
                return Err(Error::at_word(
                    offset,
                    format!("{op} ends before its {}", info.operands[count - 1].title()),
                ));
            }
            let instruction = Instruction::new(self.words, offset);
            if let Some(id) = instruction.result() {
                self.define(id, instruction)?;
            }
            offset += count;
        }
        self.imports.sort_by_key(|(id, _)| *id);
        Ok(())
    }

    fn define(&mut self, id: Id, instruction: Instruction) -> Result<(), Error> {
        if id.0 == 0 || id.0 >= MAX_BOUND {
            let cause = format!("{} defines {id}, but ids run from 1 to {}", instruction.op(), MAX_BOUND - 1);
            return Err(Error::at_word(instruction.offset(), cause));
        }
        // A bound that is too low is for the validator to report: such a module can still be printed.
        if id.index() >= self.definitions.len() {
            self.definitions.resize(id.index() + 1, 0);
        }
        if self.definitions[id.index()] == 0 {
            self.definitions[id.index()] = instruction.offset() as u32;
            if instruction.op() == Op::ExtInstImport {
                self.imports.push((id, Import::named(&instruction.string(0).0)));
            }
        }
        Ok(())
    }

    /// Its header.
    #[inline]
    pub fn header(&self) -> Header {
        self.header
    }

    /// All its words, with the header.
    #[inline]
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// Whether some operand is of [`Kind::Unknown`](crate::Kind::Unknown), and so may or may not be an id.
    #[inline]
    pub fn has_unknown_words(&self) -> bool {
        self.has_unknown_words
    }

    /// A number above every id that it defines, even if the header's bound is wrong.
    #[inline]
    pub fn id_limit(&self) -> usize {
        self.definitions.len()
    }

    /// Its instructions, in order.
    #[inline]
    pub fn instructions(&self) -> Instructions<'a> {
        Instructions { words: self.words, offset: HEADER_WORDS }
    }

    /// The instructions from `first`, which is one of its own, to the end.
    #[inline]
    pub fn instructions_from(&self, first: Instruction<'a>) -> Instructions<'a> {
        Instructions { words: self.words, offset: first.offset() }
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn def(&self, id: Id) -> Option<Instruction<'a>> {
        let offset = self.offset_of(id);
        (offset != 0).then(|| Instruction::new(self.words, offset))
    }

    /// The offset of the instruction that defines `id`, or 0.
    #[inline]
    pub(crate) fn offset_of(&self, id: Id) -> usize {
        self.definitions.get(id.index()).map_or(0, |offset| *offset as usize)
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.def(id)?.result_type()
    }

    /// The set that the `OpExtInstImport` with the result `import` names, if it has a grammar.
    pub fn ext_set(&self, import: Id) -> Option<ExtSet> {
        self.import(import).set
    }

    /// Whether `import` is the `OpExtInstImport` of a non-semantic set, with a grammar or not.
    pub fn is_non_semantic(&self, import: Id) -> bool {
        self.import(import).non_semantic
    }

    pub(crate) fn import(&self, id: Id) -> Import {
        self.imports.binary_search_by_key(&id, |(id, _)| *id).map(|index| self.imports[index].1).unwrap_or_default()
    }

    /// Each operand of `instruction` with its kind, from the result type on. Pairs, the parameters of enumerants and
    /// the operands of `OpExtInst` and `OpSpecConstantOp` come one by one.
    #[inline]
    pub fn operands(&self, instruction: Instruction<'a>) -> Operands<'_, 'a> {
        Operands::new(self, instruction)
    }

    /// The operands of `instruction`, by name and with their types.
    #[inline]
    pub fn decode(&self, instruction: Instruction<'a>) -> Decoded<'a> {
        Decoded::read(instruction.op().0.into(), &mut Reader::new(self, instruction))
    }

    /// The `OpTypeInt` or `OpTypeFloat` of the numbers in an `OpConstant`, an `OpSpecConstant` or an `OpSwitch`.
    pub(crate) fn literal_type(&self, instruction: Instruction) -> Option<Instruction<'a>> {
        let ty = instruction.result_type().or_else(|| self.type_of(instruction.id(0)))?;
        self.def(ty).filter(|ty| matches!(ty.op(), Op::TypeInt | Op::TypeFloat))
    }

    /// How many words each of those numbers takes.
    pub(crate) fn literal_words(&self, instruction: Instruction) -> Option<usize> {
        self.literal_type(instruction).map(|ty| ty.arg(0).div_ceil(32).max(1) as usize)
    }
}

fn read_header(words: &[u32]) -> Result<Header, Error> {
    if words.first().is_some_and(|magic| *magic != MAGIC) {
        return Err(Error::at_word(0, format!("the magic number is {:#010x}, not {MAGIC:#010x}", words[0])));
    }
    let &[_, version, generator, bound, schema, ..] = words else {
        return Err(Error::at_word(words.len(), "the module is cut off inside its header"));
    };
    let [0, major @ 1..=255, minor, 0] = version.to_be_bytes() else {
        return Err(Error::at_word(1, format!("{version:#010x} is not a version of SPIR-V")));
    };
    if bound > MAX_BOUND {
        return Err(Error::at_word(3, format!("the id bound {bound} is over the limit of {MAX_BOUND}")));
    }
    if u32::try_from(words.len()).is_err() {
        return Err(Error::at_word(0, "the module has over 2^32 words"));
    }
    Ok(Header { version: Version::new(major, minor), generator, bound, schema })
}
