//! Turns variables into values.
//!
//! A variable qualifies if it is only loaded and stored, at constant offsets or at a dynamic component of a vector. Its
//! accesses, not its declared type, cut it into *slots*, each of which becomes a value.

mod slots;
mod survey;
mod values;

use opsmith_ir::{
    AddressSpace, Arena, Constant, Function, Global, GlobalId, Inst, Key, Linkage, Op, OpaqueOperand, Pool, Type, Value,
};
use rustc_hash::FxHashMap;

/// The private globals that an entry point with no calls may treat as its own variables.
#[derive(Debug, Default)]
pub(crate) struct Privates {
    /// By address: the type and the initializer.
    globals: FxHashMap<Value, (Type, Option<Value>)>,
}

impl Privates {
    pub(crate) fn of(pool: &Pool, globals: &Arena<GlobalId, Global>) -> Self {
        let mut own = FxHashMap::default();
        if !globals.values().iter().any(|global| global.space == AddressSpace::Private) {
            return Self::default();
        }
        // An address is interned before any constant that holds it.
        for value in pool.constants() {
            match pool.get(value) {
                Some(&Constant::Global(id))
                    if globals[id].space == AddressSpace::Private && globals[id].linkage == Linkage::Internal =>
                {
                    own.insert(value, (globals[id].ty, globals[id].initializer));
                }
                Some(Constant::Composite(parts) | Constant::Expression { operands: parts, .. }) => {
                    parts.iter().for_each(|part| _ = own.remove(part));
                }
                _ => {}
            }
        }
        let operands = pool.opaques().iter().flat_map(|opaque| &opaque.operands);
        let named = operands
            .filter_map(|operand| if let OpaqueOperand::Constant(value, _) = *operand { Some(value) } else { None });
        named
            .chain(globals.values().iter().filter_map(|global| global.initializer))
            .for_each(|value| _ = own.remove(&value));
        Self { globals: own }
    }

    /// The address and the type of each.
    pub(crate) fn addresses(&self) -> impl Iterator<Item = (Value, Type)> {
        self.globals.iter().map(|(&address, &(ty, _))| (address, ty))
    }
}

/// What became of a function's variables.
pub(crate) struct Promotion {
    pub did_any: bool,
    pub left_any: bool,
}

pub(crate) fn promote(pool: &mut Pool, function: &mut Function, privates: Option<&Privates>) -> Promotion {
    let has_variable = (0..function.inst_count()).any(|inst| function[Inst::new(inst)].op == Op::Variable);
    if !has_variable && privates.is_none_or(|privates| privates.globals.is_empty()) {
        return Promotion { did_any: false, left_any: false };
    }
    let mut survey = survey::Survey::of(pool, function, privates);
    let slots = slots::Slots::of(pool, &mut survey, function.region_count());
    let did_any = slots.inspect(|slots| values::replace(pool, function, &survey, slots)).is_some();
    Promotion { did_any, left_any: survey.roots.values().iter().any(|root| root.is_pinned) }
}
