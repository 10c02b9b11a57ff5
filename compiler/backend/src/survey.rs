//! One walk that gathers what later stages ask about a function.

use std::collections::BTreeSet;

use opsmith_ir::{AddressSpace, Arena, Attribute, Builtin, Constant, Function, GlobalId, Inst, Op, Pool, Value};

use crate::control::Label;

#[derive(Default)]
pub struct Survey {
    pub instructions: usize,
    /// How many operands each value is.
    pub uses: Arena<Value, u32>,
    /// Whether each value is used as more than the address of a load or a store, with or without constant steps.
    pub is_needed_whole: Arena<Value, bool>,
    pub globals: BTreeSet<GlobalId>,
    pub variables: Vec<Inst>,
    /// The roots of the pointers through which device memory is written.
    pub written: BTreeSet<Value>,
    pub uses_lds: bool,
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

/// The pointer to which `inst` adds constant bytes.
fn constant_step(pool: &Pool, function: &Function, inst: Inst) -> Option<Value> {
    let operands = (function[inst].op == Op::PtrOffset).then(|| function.operands(inst))?;
    pool.bits(operands[1]).map(|_| operands[0])
}

/// The globals that a function names, and the roots of the pointers to arrays whose lengths it asks for.
pub fn used_and_measured(pool: &Pool, function: &Function) -> (BTreeSet<GlobalId>, BTreeSet<Value>) {
    let (mut is_used, mut measured) = (vec![false; pool.constant_count()], BTreeSet::new());
    function.walk(Function::BODY, &mut |inst| {
        let operands = function.operands(inst);
        operands.iter().filter_map(|operand| operand.constant_index()).for_each(|index| is_used[index] = true);
        measured.extend((function[inst].op == Op::ArrayLength).then(|| root_of(function, operands[0])));
    });
    let used = pool.constants().zip(is_used).filter(|&(_, is_used)| is_used);
    (
        used.filter_map(|(value, _)| if let Constant::Global(id) = pool.get(value)? { Some(*id) } else { None })
            .collect(),
        measured,
    )
}

impl Survey {
    pub fn of(pool: &Pool, function: &Function) -> Self {
        let (uses, named) =
            (Arena::filled(function.value_count(), 0), Arena::filled(function.inst_count(), [false; 2]));
        let is_needed_whole = Arena::filled(function.value_count(), false);
        let mut survey = Self { uses, is_needed_whole, named, ..Self::default() };
        function.walk(Function::BODY, &mut |inst| survey.note(pool, function, inst));
        survey
    }

    fn note(&mut self, pool: &Pool, function: &Function, inst: Inst) {
        let (op, operands) = (function[inst].op, function.operands(inst));
        self.instructions += 1;
        let takes_address = matches!(op, Op::Load | Op::Store) || constant_step(pool, function, inst).is_some();
        for (place, &operand) in operands.iter().enumerate() {
            match pool.get(operand) {
                None if place == 0 && takes_address => self.uses[operand] += 1,
                None => {
                    self.uses[operand] += 1;
                    self.need_whole(pool, function, operand);
                }
                Some(&Constant::Global(global)) => _ = self.globals.insert(global),
                Some(_) => {}
            }
        }
        match (op, operands.first()) {
            (Op::Variable, _) => self.variables.push(inst),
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

    fn need_whole(&mut self, pool: &Pool, function: &Function, mut value: Value) {
        while !value.is_constant()
            && !std::mem::replace(&mut self.is_needed_whole[value], true)
            && let Some(base) = function.producer(value).and_then(|inst| constant_step(pool, function, inst))
        {
            value = base;
        }
    }

    /// Whether some exit other than a `yield` goes to `label`.
    pub fn is_named(&self, label: Label) -> bool {
        label.slot().is_none_or(|(construct, slot)| self.named[construct][slot])
    }
}
