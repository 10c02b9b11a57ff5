//! Infers the address spaces of generic pointers.
//!
//! Generic pointers that flow into each other, through steps, selects and constructs, form a *web*. A web whose every
//! source is a cast from one space is moved to that space.

use opsmith_ir::{AddressSpace, Arena, Attribute, Constant, Function, Inst, Op, Pool, Region, Type, TypeData, Value};

use crate::Values;
use crate::edge::Destination;

/// What a web's sources have in common.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Origin {
    Nothing,
    Only(Type),
    Mixed,
}

struct Webs<'a> {
    pool: &'a mut Pool,
    generic: Type,
    /// A forest whose trees are the webs. Each root has its web's origin.
    parents: Arena<Value, Value>,
    origins: Arena<Value, Origin>,
}

/// Says whether any pointer has changed. A walk must follow, to remove the casts that no longer change anything.
pub(crate) fn infer(pool: &mut Pool, function: &mut Function) -> bool {
    let Some(generic) = pool.find(TypeData::Pointer(AddressSpace::Generic)) else { return false };
    let origins = Arena::filled(function.value_count(), Origin::Nothing);
    let mut webs = Webs { pool, generic, parents: function.values().collect(), origins };
    function.parameters(Function::BODY).iter().for_each(|&parameter| webs.add_origin(parameter, Origin::Mixed));
    webs.survey(function, Function::BODY, None);
    // The rewriter already sees through a cast that only steps and accesses use.
    let is_worthwhile = |value| function.producer(value).is_none_or(|inst| function[inst].op != Op::CastSpace);
    let moved: Vec<_> = function.values().filter_map(|value| Some((value, webs.space(function, value)?))).collect();
    if !moved.iter().any(|&(value, _)| is_worthwhile(value)) {
        return false;
    }
    webs.mend(function, Function::BODY, None);
    moved.into_iter().for_each(|(value, ty)| function.set_type(value, ty));
    true
}

/// For each operand of an instruction, the value that it flows into.
fn flows(function: &Function, inst: Inst, owner: Option<(Inst, usize)>) -> impl Fn(usize) -> Option<Value> {
    let (op, results) = (function[inst].op, function.results(inst));
    let (skipped, receivers) = match op {
        Op::Chain | Op::PtrIndex | Op::PtrOffset | Op::Select => (usize::from(op == Op::Select), results),
        _ if op.is_structured() => (op.info().operands.len(), function.parameters(function.regions(inst).at(0))),
        _ => (
            0,
            Destination::of(function, inst, owner).map_or(&[][..], |(_, destination)| destination.receivers(function)),
        ),
    };
    move |place| receivers.get(if op == Op::Select && place == 2 { 0 } else { place.checked_sub(skipped)? }).copied()
}

impl Webs<'_> {
    fn root(&mut self, mut value: Value) -> Value {
        while self.parents[value] != value {
            self.parents[value] = self.parents[self.parents[value]];
            value = self.parents[value];
        }
        value
    }

    fn add_origin(&mut self, value: Value, origin: Origin) {
        let root = self.root(value);
        self.origins[root] = match (self.origins[root], origin) {
            (Origin::Nothing, only) | (only, Origin::Nothing) => only,
            (one, other) if one == other => one,
            _ => Origin::Mixed,
        };
    }

    fn join(&mut self, source: Value, receiver: Value) {
        match self.pool.get(source) {
            Some(Constant::Zero | Constant::Undefined) => {}
            Some(_) => self.add_origin(receiver, Origin::Mixed),
            None => {
                let (one, other) = (self.root(source), self.root(receiver));
                self.parents[one] = other;
                self.add_origin(other, self.origins[one]);
            }
        }
    }

    /// The type that a generic pointer is to have instead.
    fn space(&mut self, function: &Function, value: Value) -> Option<Type> {
        let is_generic = self.parents.get(value).is_some() && function.type_of(self.pool, value) == self.generic;
        let root = is_generic.then(|| self.root(value))?;
        if let Origin::Only(ty) = self.origins[root] { Some(ty).filter(|&ty| ty != self.generic) } else { None }
    }

    fn survey(&mut self, function: &Function, region: Region, owner: Option<(Inst, usize)>) {
        for &inst in &function[region].insts {
            let (op, operands, regions) = (function[inst].op, function.operands(inst), function.regions(inst));
            let receiver = flows(function, inst, owner);
            for (place, &operand) in operands.iter().enumerate() {
                if let Some(receiver) = receiver(place).filter(|_| function.type_of(self.pool, operand) == self.generic)
                {
                    self.join(operand, receiver);
                }
            }
            let origin = match op {
                Op::CastSpace => Origin::Only(function.type_of(self.pool, operands[0])),
                Op::Chain | Op::PtrIndex | Op::PtrOffset | Op::Select => Origin::Nothing,
                _ if op.is_structured() => Origin::Nothing,
                _ => Origin::Mixed,
            };
            function.results(inst).iter().for_each(|&result| self.add_origin(result, origin));
            for (place, inner) in regions.iter().enumerate() {
                if op == Op::Switch {
                    let twins = function.parameters(inner).iter().zip(function.parameters(regions.at(0)));
                    twins.for_each(|(&own, &first)| self.join(own, first));
                }
                self.survey(function, inner, Some((inst, place)));
            }
        }
    }

    /// Retypes the constants that flow into a web that moves, and casts its pointers back wherever else they are used.
    fn mend(&mut self, function: &mut Function, region: Region, owner: Option<(Inst, usize)>) {
        for inst in std::mem::take(&mut function[region].insts) {
            let mut operands = Values::from_slice(function.operands(inst));
            let receivers: Vec<_> = (0..operands.len()).map(flows(function, inst, owner)).collect();
            for (operand, receiver) in operands.iter_mut().zip(receivers) {
                let is_generic = function.type_of(self.pool, *operand) == self.generic;
                match (receiver.filter(|_| is_generic), self.pool.get(*operand).cloned()) {
                    (Some(receiver), Some(constant)) => {
                        *operand =
                            self.space(function, receiver).map_or(*operand, |ty| self.pool.constant(ty, constant));
                    }
                    (None, None) if self.space(function, *operand).is_some() => {
                        let cast =
                            function.create(Op::CastSpace, Attribute::None, &[*operand], function[inst].position);
                        function[region].insts.push(cast);
                        *operand = function.add_result(cast, self.generic);
                    }
                    _ => {}
                }
            }
            function.set_operands(inst, &operands);
            function[region].insts.push(inst);
            function
                .regions(inst)
                .iter()
                .enumerate()
                .for_each(|(place, inner)| self.mend(function, inner, Some((inst, place))));
        }
    }
}
