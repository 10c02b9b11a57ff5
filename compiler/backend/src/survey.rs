//! One walk that gathers what later stages ask about a function.

use std::collections::BTreeSet;

use opsmith_ir::{AddressSpace, Arena, Attribute, Builtin, Constant, Function, GlobalId, Inst, Op, Pool, Value};

use crate::control::Label;

#[derive(Default)]
pub struct Survey {
    pub instructions: usize,
    /// How many operands each value is.
    pub uses: Arena<Value, u32>,
    pub globals: BTreeSet<GlobalId>,
    pub variables: Vec<Inst>,
    /// The roots of the pointers through which device memory is written.
    pub written: BTreeSet<Value>,
    pub uses_lds: bool,
    /// The roots of the pointers to arrays whose lengths are asked for.
    pub measured: BTreeSet<Value>,
    /// Whether the local id is read along another axis than the first.
    pub reads_higher_local_id: bool,
    /// For each construct, whether some `break`, and whether some `continue`, names it.
    named: Arena<Inst, [bool; 2]>,
}

/// The pointer that `pointer` is a step from.
pub fn root_of(function: &Function, mut pointer: Value) -> Value {
    while let Some(inst) = function.producer(pointer)
        && matches!(function[inst].op, Op::PtrOffset | Op::PtrIndex | Op::Chain | Op::CastSpace)
    {
        pointer = function.operands(inst)[0];
    }
    pointer
}

impl Survey {
    pub fn of(pool: &Pool, function: &Function) -> Self {
        let (uses, named) =
            (Arena::filled(function.value_count(), 0), Arena::filled(function.inst_count(), [false; 2]));
        let mut survey = Self { uses, named, ..Self::default() };
        function.walk(Function::BODY, &mut |inst| survey.note(pool, function, inst));
        survey
    }

    fn note(&mut self, pool: &Pool, function: &Function, inst: Inst) {
        let (op, operands) = (function[inst].op, function.operands(inst));
        self.instructions += 1;
        for &operand in operands {
            match pool.get(operand) {
                None => self.uses[operand] += 1,
                Some(&Constant::Global(global)) => _ = self.globals.insert(global),
                Some(_) => {}
            }
        }
        match (op, operands.first()) {
            (Op::Variable, _) => self.variables.push(inst),
            (Op::ArrayLength, Some(&pointer)) => _ = self.measured.insert(root_of(function, pointer)),
            (Op::Builtin, _) => {
                let attribute = function[inst].attribute;
                self.reads_higher_local_id |= matches!(attribute, Attribute::Builtin(Builtin::LocalId, 1..));
            }
            (Op::Break | Op::Continue, _) if let Some((construct, slot)) = Label::of_exit(function, inst).slot() => {
                self.named[construct][slot] = true;
            }
            (_, Some(&pointer)) if op.reads() || op.writes() => match pool.space(function.type_of(pool, pointer)) {
                Some(AddressSpace::Workgroup) => self.uses_lds = true,
                None | Some(AddressSpace::Function | AddressSpace::Private) => {}
                Some(_) => self.written.extend(op.writes().then(|| root_of(function, pointer))),
            },
            _ => {}
        }
    }

    /// Whether some exit other than a `yield` goes to `label`.
    pub fn is_named(&self, label: Label) -> bool {
        label.slot().is_none_or(|(construct, slot)| self.named[construct][slot])
    }
}
