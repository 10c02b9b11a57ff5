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
        // The width of a literal and the operands of an extended instruction depend on other instructions.
        for offset in module.index()? {
            module.has_unknown_words |= module.operands(Instruction::new(words, offset as usize)).check()?;
        }
        Ok(module)
    }

    /// Checks the framing and notes each definition. Gives the offsets of the instructions whose length is in doubt.
    fn index(&mut self) -> Result<Vec<u32>, Error> {
        let (words, mut offset, mut in_doubt) = (self.words, HEADER_WORDS, Vec::with_capacity(self.words.len() / 16));
        while let Some(&first) = words.get(offset) {
            let (op, count, left) = (Op(first as u16), (first >> 16) as usize, words.len() - offset);
            let info = op.info();
            if count > left || count <= info.map_or(0, |info| info.shape.least.into()) {
                return Err(too_short(op, offset, count, left));
            }
            if let Some(info) = info {
                if !info.shape.is_complete(count) {
                    in_doubt.push(offset as u32);
                }
                if info.shape.results != 0 {
                    self.define(Id(words[offset + usize::from(info.shape.results)]), op, offset)?;
                }
            } else {
                self.has_unknown_words |= count > 1;
            }
            offset += count;
        }
        self.imports.sort_by_key(|(id, _)| *id);
        Ok(in_doubt)
    }

    #[inline]
    fn define(&mut self, id: Id, op: Op, offset: usize) -> Result<(), Error> {
        if id.0 == 0 || id.0 >= MAX_BOUND {
            let cause = format!("{op} defines {id}, but ids run from 1 to {}", MAX_BOUND - 1);
            return Err(Error::at_word(offset, cause));
        }
        // A bound that is too low is for the validator to report: such a module can still be printed.
        if id.index() >= self.definitions.len() {
            self.definitions.resize(id.index() + 1, 0);
        }
        if self.definitions[id.index()] == 0 {
            self.definitions[id.index()] = offset as u32;
            if op == Op::ExtInstImport {
                self.imports.push((id, Import::named(&Instruction::new(self.words, offset).string(0).0)));
            }
        }
        Ok(())
    }

    /// Refuses a module that was cut off between two instructions, or whose types may hold themselves, as far as that
    /// can be told without validating it.
    pub fn check_whole(&self) -> Result<(), Error> {
        let (mut has_memory_model, mut is_open) = (false, false);
        for instruction in self.instructions() {
            match instruction.op() {
                Op::MemoryModel => has_memory_model = true,
                Op::Function | Op::FunctionEnd => is_open = instruction.op() == Op::Function,
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => {
                    let is_later =
                        |part: &Instruction| part.offset() >= instruction.offset() && !part.op().is_pointer_type();
                    let mut parts = instruction.args().iter().filter_map(|part| self.def(Id(*part)));
                    if let Some(part) = parts.find(is_later).and_then(Instruction::result) {
                        return Err(Error::at_word(
                            instruction.offset(),
                            format!("{part} is used before it is declared"),
                        ));
                    }
                }
                Op::EntryPoint if self.def(instruction.id(1)).is_none() => {
                    return Err(Error::at_word(instruction.offset(), "the module lacks this entry point's function"));
                }
                _ => {}
            }
        }
        match (has_memory_model, is_open) {
            (true, false) => Ok(()),
            (true, true) => Err(Error::at_word(self.words.len(), "the module ends inside a function")),
            (false, _) => Err(Error::at_word(self.words.len(), "the module has no OpMemoryModel")),
        }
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
    pub(crate) fn has_unknown_words(&self) -> bool {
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
    pub(crate) fn instructions_from(&self, first: Instruction<'a>) -> Instructions<'a> {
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

#[cold]
fn too_short(op: Op, offset: usize, count: usize, left: usize) -> Error {
    let cause = match op.info() {
        _ if count > left => format!("the module is cut off: {op} has {left} of its {count} words"),
        Some(info) if count > 0 => format!("{op} ends before its {}", info.operands[count - 1].title()),
        _ => format!("{op} has a word count of 0"),
    };
    Error::at_word(offset, cause)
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
