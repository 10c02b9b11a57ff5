//! Builds a module from instructions in any order. Its typed methods are generated.

use rustc_hash::FxHashMap;

use crate::binary::first_word;
use crate::target::needs;
use crate::typed::Encode;
use crate::{
    Error, ExtSet, Header, Id, Instruction, MAX_BOUND, Module, Op, Position, Section, StorageClass, Target, Version,
};

/// A module under construction, with a method for each instruction.
///
/// Each instruction goes to its section whenever it is added, so a type or a constant can be made in the middle of a
/// function, and so can another function. A function's variables move to its first block. Equal types (but structures),
/// constants (but specialization constants), strings, imports, capabilities, extensions and decorations are made once.
///
/// A method takes the required operands in the grammar's order. Each optional one has a further method, such as
/// [`Self::load_with_memory_access`], so an operand that a later grammar adds breaks no caller.
#[derive(Debug, Clone)]
pub struct Builder {
    version: Version,
    bound: u32,
    sections: [Vec<u32>; Section::COUNT],
    /// The functions that have begun and not ended, innermost last.
    functions: Vec<Function>,
    /// The opcode, result type and operands of what is made once, and its result.
    made: FxHashMap<Box<[u32]>, Id>,
    /// The format of each integer and float type and of their values, by id.
    formats: Vec<Format>,
    next_result: Option<Id>,
    /// The instruction that is being added, in the form of a key of `made`.
    pending: Vec<u32>,
    fault: Option<String>,
}

#[derive(Debug, Clone, Default)]
struct Function {
    /// Up to the first label, and then the variables.
    head: Vec<u32>,
    body: Vec<u32>,
    has_block: bool,
}

#[derive(Debug, Clone, Copy, Default)]
struct Format {
    width: u32,
    signed: bool,
}

impl Builder {
    /// An empty module.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            bound: 1,
            sections: Default::default(),
            functions: Vec::new(),
            made: FxHashMap::default(),
            formats: Vec::new(),
            next_result: None,
            pending: Vec::new(),
            fault: None,
        }
    }

    /// An empty module with the version of `original`, whose new ids are above all of that one's. To edit a module,
    /// [`copy`](Self::copy) what stays, and add the rest.
    ///
    /// ```
    /// # use opsmith_spirv::*;
    /// # let words = assemble("OpMemoryModel Logical GLSL450 OpName %n \"n\" %n = OpTypeInt 32 0", &Default::default())?;
    /// let module = Module::parse(&words)?;
    /// let mut b = Builder::replacing(&module);
    /// module.instructions().filter(|it| it.op() != Op::Name).for_each(|it| b.copy(it));
    /// let uint = b.type_int(32, 0);
    /// assert_eq!((uint, b.constant(uint, 7)), (Id(1), Id(2)));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn replacing(original: &Module) -> Self {
        Self { bound: original.id_limit().max(1) as u32, ..Self::new(original.header().version) }
    }

    /// Adds an instruction of another module with the ids that it has there. A type, a constant or an import that is
    /// asked for later is the copy, if that is equal and not of a sort that may repeat.
    pub fn copy(&mut self, instruction: Instruction) {
        let op = instruction.op();
        if self.functions.is_empty() && Section::of(op).is_none() && op != Op::Function {
            // It may refer to what came before it, as debug information after the functions does.
            let last = [Section::Graphs, Section::Definitions, Section::Declarations];
            if let Some(section) = last.into_iter().find(|section| !self.sections[*section as usize].is_empty()) {
                return self.emit_in(section, op, &instruction.words()[1..]);
            }
        }
        let Some(id) = instruction.result() else { return self.emit(op, instruction.args()) };
        self.defining(id).emit_result(op, instruction.result_type(), instruction.args());
        if is_made_once(op) && !op.is_repeatable_type() {
            self.made.entry(self.pending.as_slice().into()).or_insert(id);
        }
    }

    /// The version that its header will have.
    pub fn version(&self) -> Version {
        self.version
    }

    /// A new id, for a use that comes before its definition.
    pub fn reserve(&mut self) -> Id {
        self.bound += 1;
        Id(self.bound - 1)
    }

    /// Makes `id` the next result. That instruction is not merged with an equal one.
    pub fn defining(&mut self, id: Id) -> &mut Self {
        self.bound = self.bound.max(id.0.min(MAX_BOUND) + 1);
        self.next_result = Some(id);
        self
    }

    /// Keeps the next result apart from equal ones, as an array type must be to have a stride of its own.
    pub fn distinct(&mut self) -> &mut Self {
        let id = self.reserve();
        self.defining(id)
    }

    /// Adds any instruction that has no result.
    pub fn emit(&mut self, op: Op, args: &[u32]) {
        self.encode(op, &[&args]);
    }

    /// Adds any instruction that has a result. `args` follow the result.
    pub fn emit_result(&mut self, op: Op, result_type: Option<Id>, args: &[u32]) -> Id {
        self.encode_result(op, result_type, &[&args])
    }

    /// Adds any extended instruction, and its set's import.
    pub fn emit_ext(&mut self, set: ExtSet, number: u32, result_type: Id, args: &[u32]) -> Id {
        self.encode_ext(set, number, result_type, &[&args])
    }

    /// Appends an instruction to `section` as it is. `operands` include any result type and result.
    pub fn emit_in(&mut self, section: Section, op: Op, operands: &[u32]) {
        if let Err(error) = crate::encode(&mut self.sections[section as usize], op, operands) {
            self.fault.get_or_insert(error.message().to_owned());
        }
    }

    /// The `OpExtInstImport` of `set`.
    pub fn import(&mut self, set: ExtSet) -> Id {
        let next_result = self.next_result.take();
        let import = self.ext_inst_import(set.import_name());
        self.next_result = next_result;
        import
    }

    /// Declares each capability and extension that the module needs and lacks. Where several would do, it prefers one
    /// that is declared. It fails if `target` has none of them, and says what would allow the instruction.
    pub fn declare_needs(&mut self, target: &Target) -> Result<(), Error> {
        let words = self.assemble()?;
        let (capabilities, extensions) = needs::missing(&Module::parse(&words)?, target)?;
        capabilities.into_iter().for_each(|capability| self.capability(capability));
        extensions.into_iter().for_each(|extension| self.extension(extension.name()));
        Ok(())
    }

    /// The module's words. They are not validated.
    pub fn finish(self) -> Result<Vec<u32>, Error> {
        self.assemble()
    }

    fn assemble(&self) -> Result<Vec<u32>, Error> {
        let unfinished = (!self.functions.is_empty()).then(|| "a function lacks its OpFunctionEnd".to_owned());
        let overflow = (self.bound > MAX_BOUND).then(|| format!("the module's id bound is over {MAX_BOUND}"));
        if let Some(cause) = self.fault.clone().or(unfinished).or(overflow) {
            return Err(Error::new(Position::None, cause));
        }
        let mut words = Header::new(self.version, self.bound).to_words().to_vec();
        self.sections.iter().for_each(|section| words.extend_from_slice(section));
        Ok(words)
    }

    pub(crate) fn encode(&mut self, op: Op, args: &[&dyn Encode]) {
        self.prepare(op, None, args);
        if op.is_capability() || op.is_extension() || op.is_annotation() {
            if self.made.contains_key(&*self.pending) {
                return;
            }
            self.made.insert(self.pending.as_slice().into(), Id(0));
        }
        self.append(op, &[]);
    }

    pub(crate) fn encode_result(&mut self, op: Op, result_type: Option<Id>, args: &[&dyn Encode]) -> Id {
        self.prepare(op, result_type, args);
        let (made_once, given) = (is_made_once(op), self.next_result.take());
        if let Some(id) = (made_once && given.is_none()).then(|| self.made.get(&*self.pending)).flatten() {
            return *id;
        }
        let id = given.unwrap_or_else(|| self.reserve());
        if made_once && (given.is_none() || op.is_type() && !op.is_repeatable_type()) {
            self.made.insert(self.pending.as_slice().into(), id);
        }
        let format = match (op, &self.pending[2..]) {
            (Op::TypeInt, &[width, signedness]) => Format { width, signed: signedness != 0 },
            (Op::TypeFloat, &[width, ..]) => Format { width, signed: false },
            _ => result_type.map(|ty| self.format(ty)).unwrap_or_default(),
        };
        if self.formats.len() < self.bound as usize {
            self.formats.resize((self.bound as usize).next_power_of_two(), Format::default());
        }
        if let Some(slot) = self.formats.get_mut(id.index()) {
            *slot = format;
        }
        match result_type {
            Some(ty) => self.append(op, &[ty.0, id.0]),
            None => self.append(op, &[id.0]),
        }
        id
    }

    pub(crate) fn encode_ext(&mut self, set: ExtSet, number: u32, result_type: Id, args: &[&dyn Encode]) -> Id {
        let mut words = vec![self.import(set).0, number];
        args.iter().for_each(|arg| arg.encode(&mut words));
        self.encode_result(Op::ExtInst, Some(result_type), &[&words])
    }

    /// The literal for `bits` in the type of `id`, or in `id` itself: a signed type fills its last word with its sign.
    pub(crate) fn number(&self, id: Id, bits: u64) -> Vec<u32> {
        let Format { width, signed } = self.format(id);
        let unused = 128 - if (1..=64).contains(&width) { width } else { 64 };
        let value = i128::from(bits) << unused;
        let value = if signed { value >> unused } else { (value.cast_unsigned() >> unused).cast_signed() };
        (0..width.div_ceil(32).clamp(1, u16::MAX.into())).map(|word| (value >> (32 * word.min(3))) as u32).collect()
    }

    pub(crate) fn cases(&self, selector: Id, cases: &[(u64, Id)]) -> Vec<u32> {
        cases.iter().flat_map(|(value, label)| self.number(selector, *value).into_iter().chain([label.0])).collect()
    }

    fn format(&self, id: Id) -> Format {
        self.formats.get(id.index()).copied().unwrap_or_default()
    }

    fn prepare(&mut self, op: Op, result_type: Option<Id>, args: &[&dyn Encode]) {
        self.pending.clear();
        self.pending.extend([op.0.into(), result_type.map_or(0, |ty| ty.0)]);
        args.iter().for_each(|arg| arg.encode(&mut self.pending));
    }

    /// Writes the pending instruction where it belongs.
    fn append(&mut self, op: Op, results: &[u32]) {
        let args = &self.pending[2..];
        if op == Op::Function {
            self.functions.push(Function::default());
        }
        let is_global = op == Op::Undef || op.is_variable() && args.first() != Some(&StorageClass::Function.0);
        let out = match (Section::of(op), self.functions.last_mut()) {
            (None, Some(function)) if !is_global => {
                let in_body = function.has_block && !op.is_variable();
                function.has_block |= op == Op::Label;
                if in_body { &mut function.body } else { &mut function.head }
            }
            (section, _) => &mut self.sections[section.unwrap_or(Section::Globals) as usize],
        };
        match first_word(op, 1 + results.len() + args.len()) {
            Ok(first) => {
                out.push(first);
                results.iter().for_each(|result| out.push(*result));
                out.extend_from_slice(args);
            }
            Err(cause) => _ = self.fault.get_or_insert(cause),
        }
        if let Some(function) = self.functions.pop_if(|_| op == Op::FunctionEnd) {
            let section = if function.has_block { Section::Definitions } else { Section::Declarations };
            [function.head, function.body].iter().for_each(|part| self.sections[section as usize].extend(part));
        }
    }
}

fn is_made_once(op: Op) -> bool {
    (op.is_type() && op != Op::TypeStruct)
        || (op.is_constant() && !op.is_spec_constant())
        || matches!(op, Op::String | Op::ExtInstImport | Op::Undef)
}
