//! Builds a function in order, improving each instruction as it is appended.

mod composite;
mod control;
mod facts;
mod memory;
mod table;

use opsmith_ir::eval::{self, FloatModes};
use opsmith_ir::{
    AddressSpace, Arena, Attribute, Builder, Builtin, Diagnostic, EntryPoint, Flags, Function, Global, GlobalId, Inst,
    Op, Pool, Position, Region, Slot, Type, Value,
};

pub use control::Label;
pub(crate) use memory::Class;

use crate::Level;
use crate::generated::simplify;
use crate::known::{self, Dispatch};

/// What a back end tells [`lower`](crate::lower).
pub trait Backend {
    /// The lanes in a subgroup.
    fn subgroup_size(&self) -> u32;

    /// Whether it can select a scalar instruction that is elementwise, a vote, `elect` or `builtin`.
    fn covers(&self, pool: &Pool, function: &Function, inst: Inst) -> bool;

    /// What stands for the result of a new instruction, if the back end wants to build that itself.
    fn replace(&self, _rewriter: &mut Rewriter<'_>, _inst: Inst) -> Option<Value> {
        None
    }

    /// Whether it can select, on a vector of two 16-bit numbers in one word: `construct`, `bitcast` to and from `i32`, sums,
    /// differences, products, `fma`, minima and maxima.
    fn packs_halves(&self) -> bool {
        false
    }

    /// The bytes in the longest private array that is indexed with selects.
    fn longest_selected_array(&self) -> u32 {
        256
    }

    /// Whether an address in `space` is right even if its dynamic offset is negative until its constant one is added.
    fn offsets_wrap(&self, _space: AddressSpace) -> bool {
        false
    }
}

/// An instruction that is still to be appended. It has no regions, and at most one result.
#[derive(Debug, Clone, Copy)]
pub struct Instruction<'a> {
    /// What it does.
    pub op: Op,
    /// What it carries.
    pub attribute: Attribute,
    /// What it permits.
    pub flags: Flags,
    /// The type of its result, or [`Type::VOID`].
    pub ty: Type,
    /// Values of the function that is being built.
    pub operands: &'a [Value],
}

impl<'a> Instruction<'a> {
    /// One that carries nothing and has no flags.
    pub fn new(op: Op, ty: Type, operands: &'a [Value]) -> Self {
        Self { op, attribute: Attribute::None, flags: Flags::NONE, ty, operands }
    }
}

/// What became of a new instruction.
enum Improved {
    /// It is to be appended, and has this result.
    Kept(Inst, Value),
    Replaced(Value),
}

/// Rules that call for rules deeper than this are taken to be circular.
const MAX_RULE_DEPTH: u32 = 96;

/// Builds a function in order. Each instruction is folded, simplified and merged with an equal one before it.
pub struct Rewriter<'a> {
    /// The module's types and constants.
    pub pool: &'a mut Pool,
    /// The function so far.
    pub function: Function,
    /// The position that new instructions get.
    pub position: Position,
    pub(crate) globals: &'a Arena<GlobalId, Global>,
    pub(crate) level: Level,
    pub(crate) backend: Option<&'a dyn Backend>,
    pub(crate) modes: FloatModes,
    pub(crate) dispatch: Dispatch,
    /// The flags of the instruction that a rule is rewriting.
    pub(crate) root_flags: Flags,
    /// The first reason to give up.
    pub(crate) fault: Option<Diagnostic>,
    pub(crate) zeros: Arena<Value, u64>,
    facts: facts::Facts,
    flow: control::Flow,
    table: table::Table,
    memory: memory::Contents,
    depth: u32,
}

impl<'a> Rewriter<'a> {
    /// Starts an empty function, which `entry` runs if it is given.
    pub fn new(
        pool: &'a mut Pool,
        globals: &'a Arena<GlobalId, Global>,
        entry: Option<&EntryPoint>,
        level: Level,
    ) -> Self {
        Self {
            dispatch: Dispatch::of(pool, entry),
            modes: entry.map(|entry| FloatModes(entry.float_controls)).unwrap_or_default(),
            pool,
            function: Function::default(),
            position: Position::Unknown,
            globals,
            level,
            backend: None,
            root_flags: Flags::NONE,
            fault: None,
            zeros: Arena::default(),
            facts: facts::Facts::default(),
            flow: control::Flow::default(),
            table: table::Table::default(),
            memory: memory::Contents::default(),
            depth: 0,
        }
    }

    /// From now on, expands what `backend` does not cover.
    pub fn for_backend(mut self, backend: &'a dyn Backend) -> Self {
        (self.backend, self.dispatch.subgroup_size) = (Some(backend), Some(backend.subgroup_size()));
        self
    }

    /// From now on, moves some of what does not change in a loop before it.
    pub fn hoisting(mut self) -> Self {
        self.flow.hoists = true;
        self
    }

    /// Makes room for about this many instructions.
    pub fn reserve(&mut self, count: usize) {
        self.function.reserve(count);
        self.table.reserve(count / 2);
        self.zeros.grow(count, 0);
        self.flow.reserve(count);
        self.memory.reserve(count / 16);
    }

    /// Gives up. The first reason is the one that is reported.
    #[cold]
    pub fn refuse(&mut self, message: impl std::fmt::Display) {
        self.fault.get_or_insert_with(|| Diagnostic::new(self.position, message));
    }

    /// The function, unless it was refused.
    pub fn finish(self) -> Result<Function, Diagnostic> {
        self.fault.map_or(Ok(self.function), Err)
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.pool, value)
    }

    /// The bits of an integer, or of each component, that are known to be 0. Those beyond its width count.
    #[inline]
    pub fn known_zeros(&self, value: Value) -> u64 {
        known::zeros_of(self.pool, &self.function, &self.zeros, value)
    }

    /// The operands of the instruction that gives `value`, if it is an `op`.
    #[inline]
    pub fn operands_of(&self, value: Value, op: Op) -> Option<&[Value]> {
        let inst = self.function.producer(value).filter(|&inst| self.function[inst].op == op)?;
        Some(self.function.operands(inst))
    }

    /// Appends an operation whose operands decide its result's type.
    #[inline]
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = self.result_type(op, operands);
        self.typed(op, ty, operands)
    }

    /// Appends an operation with a result of type `ty`.
    #[inline]
    pub fn typed(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.value(Instruction::new(op, ty, operands))
    }

    /// Appends `builtin`.
    pub fn builtin(&mut self, builtin: Builtin, component: u8) -> Value {
        let attribute = Attribute::Builtin(builtin, component);
        self.value(Instruction { attribute, ..Instruction::new(Op::Builtin, Type::I32, &[]) })
    }

    /// An integer at another width, extended with `extension`.
    pub fn resize(&mut self, value: Value, ty: Type, extension: Op) -> Value {
        match self.type_of(value).bits().cmp(&ty.bits()) {
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Less => self.typed(extension, ty, &[value]),
            std::cmp::Ordering::Greater => self.typed(Op::Narrow, ty, &[value]),
        }
    }

    #[inline]
    pub(crate) fn result_type(&mut self, op: Op, operands: &[Value]) -> Type {
        let info = op.info();
        if let (Some(first), [result @ Slot::Whole(..)]) = (info.operands.first(), info.results)
            && first == result
        {
            return self.type_of(operands[0]);
        }
        Builder::new(self.pool, &mut self.function).result_type(op, operands)
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, new: Instruction<'_>) {
        if !self.simplify_effect(new) {
            let inst = self.create(new);
            self.append(inst);
            self.note_effect(inst);
        }
    }

    /// Appends an instruction that has a result, or finds something better. Gives what stands for the result.
    #[inline]
    pub fn value(&mut self, new: Instruction<'_>) -> Value {
        match new.op {
            op if op.is_pure() => self.pure_value(&new),
            Op::Load => self.load_value(new),
            _ => self.impure_value(&new),
        }
    }

    fn pure_value(&mut self, new: &Instruction<'_>) -> Value {
        let (op, mut operands) = (new.op, new.operands);
        if operands.first().is_some_and(|first| first.is_constant())
            && operands.iter().all(|operand| operand.is_constant())
            && !(op == Op::Construct && self.flow.hoists)
            && let Some(folded) = eval::fold(self.pool, (op, new.attribute), new.ty, operands, &self.modes)
        {
            return folded;
        }
        let is_structural = !op.is_elementwise() || op == Op::Select;
        if is_structural && let Some(simpler) = self.simplify_structure(*new) {
            return simpler;
        }
        // Constants have the highest handles, so this also puts them on the right.
        let swapped;
        if op.is_commutative() && operands[0] > operands[1] && self.type_of(operands[0]) == self.type_of(operands[1]) {
            swapped = [operands[1], operands[0], operands[operands.len() - 1]];
            operands = &swapped[..operands.len()];
        }
        let new = &Instruction { operands, ..*new };
        let hash = table::hash(new);
        let is_equal = |inst| self.flow.is_in_scope(inst) && table::is_same(self.pool, &self.function, inst, new);
        if let Some(inst) = self.table.find(hash, is_equal) {
            self.function[inst].flags = self.function[inst].flags & new.flags;
            return self.function.result(inst);
        }
        let (inst, result) = match self.improve(new) {
            Improved::Kept(inst, result) => (inst, result),
            Improved::Replaced(better) => return better,
        };
        if self.belongs_at_top(op, inst) {
            self.append_to(Function::BODY, inst);
        } else if !(self.flow.hoists && self.hoist_from_loop(inst)) {
            self.append(inst);
        }
        self.table.insert(hash, inst, |old| !self.flow.is_in_scope(old));
        result
    }

    fn impure_value(&mut self, new: &Instruction<'_>) -> Value {
        let (inst, result) = match self.improve(new) {
            Improved::Kept(inst, result) => (inst, result),
            Improved::Replaced(better) => return better,
        };
        let region = if self.belongs_at_top(new.op, inst) { Function::BODY } else { self.flow.region };
        self.append_to(region, inst);
        self.note_effect(inst);
        result
    }

    fn create(&mut self, new: Instruction<'_>) -> Inst {
        let inst = self.function.create(new.op, new.attribute, new.operands, self.position);
        self.function[inst].flags = new.flags;
        inst
    }

    /// Makes an instruction, and tries the rules on it.
    #[inline(always)]
    fn improve(&mut self, new: &Instruction<'_>) -> Improved {
        let header = (new.op, new.attribute, new.flags);
        let (inst, result) = self.function.create_with_result(header, new.ty, new.operands, self.position);
        if new.ty.is_int() {
            let zeros = known::result_zeros(self.pool, &self.function, &self.zeros, &self.dispatch, new);
            if zeros == u64::MAX && new.op.is_pure() {
                return Improved::Replaced(self.pool.scalar(new.ty, 0));
            }
            self.set_zeros(result, zeros);
        }
        if self.depth == MAX_RULE_DEPTH {
            self.refuse(format_args!("the rules for `{}` do not come to an end", new.op));
        } else if self.fault.is_none() {
            let outer = std::mem::replace(&mut self.root_flags, new.flags);
            self.depth += 1;
            let better = self.apply_rules(inst, new.ty);
            self.depth -= 1;
            self.root_flags = outer;
            if let Some(better) = better {
                return Improved::Replaced(better);
            }
        }
        Improved::Kept(inst, result)
    }

    #[inline]
    pub(crate) fn set_zeros(&mut self, value: Value, zeros: u64) {
        if self.zeros.get(value).is_none() {
            self.zeros.grow(2 * self.function.value_count(), 0);
        }
        self.zeros[value] = zeros;
    }

    #[inline(always)]
    fn apply_rules(&mut self, inst: Inst, ty: Type) -> Option<Value> {
        // What a rule makes of a packed pair might not be among the few operations that a back end packs.
        let is_packed = self.backend.is_some() && !ty.is_scalar() && self.pool.components(ty) > 1;
        let has_rules = self.level != Level::Minimal && !is_packed;
        // A scalar operand that serves every component cannot stand for the vector.
        if has_rules && let Some(simpler) = simplify::apply(self, inst).filter(|&it| self.type_of(it) == ty) {
            return Some(simpler);
        }
        crate::lower::expand(self, self.backend?, inst, ty)
    }

    /// The region that instructions are appended to.
    pub fn region(&self) -> Region {
        self.flow.region
    }
}
