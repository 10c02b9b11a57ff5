//! Finds the variables of a function, and how each is used.

use opsmith_ir::{Arena, Attribute, Flags, Function, Inst, Op, Pool, Region, Type, TypeData, Value, key};
use rustc_hash::FxHashMap;

use super::Privates;
use crate::place;

key! {
    /// A variable or a private global.
    pub(super) RootId
}

#[derive(Debug)]
pub(super) struct Root {
    pub ty: Type,
    pub initializer: Option<Value>,
    /// How many constructs enclose its declaration.
    pub depth: u32,
    /// Whether it must stay in memory.
    pub is_pinned: bool,
}

/// Where a pointer points.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub root: RootId,
    pub offset: i32,
    /// If it is a dynamic component of the vector there: the vector's type, and the index.
    pub component: Option<(Type, Value)>,
}

/// What matters to promotion, in the order of the function.
#[derive(Debug, Clone, Copy)]
pub(super) enum Event {
    Construct(Inst),
    Enter(Region),
    Leave(Region),
    EndConstruct,
    Access { place: Place, ty: Type, is_store: bool },
}

#[derive(Debug, Default)]
pub(super) struct Survey {
    pub roots: Arena<RootId, Root>,
    pub events: Vec<Event>,
    places: Arena<Value, Option<Place>>,
    globals: FxHashMap<Value, RootId>,
}

impl Survey {
    pub(super) fn of(pool: &mut Pool, function: &Function, privates: Option<&Privates>) -> Self {
        let mut survey = Self { places: Arena::filled(function.value_count(), None), ..Self::default() };
        for (&address, &(ty, initializer)) in privates.iter().flat_map(|privates| &privates.globals) {
            let root = survey.add_root(pool, ty, initializer, 0);
            survey.globals.insert(address, root);
        }
        survey.region(pool, function, Function::BODY, 0);
        survey
    }

    fn add_root(&mut self, pool: &Pool, ty: Type, initializer: Option<Value>, depth: u32) -> RootId {
        self.roots.push(Root { ty, initializer, depth, is_pinned: !place::is_sized(pool, ty) })
    }

    #[inline]
    pub(super) fn place(&self, pointer: Value) -> Option<Place> {
        match self.places.get(pointer) {
            Some(place) => *place,
            None if self.globals.is_empty() => None,
            None => self.globals.get(&pointer).map(|&root| Place { root, offset: 0, component: None }),
        }
    }

    fn region(&mut self, pool: &mut Pool, function: &Function, region: Region, depth: u32) {
        for &inst in &function[region].insts {
            let operands = function.operands(inst);
            let base = operands.first().and_then(|&first| self.place(first));
            let is_tame = base.is_some_and(|base| self.follow(pool, function, inst, base).is_some());
            for &operand in if is_tame { &operands[1..] } else { operands } {
                self.place(operand).inspect(|place| self.roots[place.root].is_pinned = true);
            }
            match (function[inst].op, function[inst].attribute) {
                (Op::Variable, Attribute::Access(access)) => {
                    let root = self.add_root(pool, access.ty, None, depth);
                    self.places[function.result(inst)] = Some(Place { root, offset: 0, component: None });
                }
                (_, Attribute::Regions(regions)) => {
                    self.events.push(Event::Construct(inst));
                    for inner in regions.iter() {
                        self.events.push(Event::Enter(inner));
                        self.region(pool, function, inner, depth + 1);
                        self.events.push(Event::Leave(inner));
                    }
                    self.events.push(Event::EndConstruct);
                }
                _ => {}
            }
        }
    }

    /// Notes what an instruction does with its first operand, unless promotion cannot follow that.
    fn follow(&mut self, pool: &mut Pool, function: &Function, inst: Inst, base: Place) -> Option<()> {
        let data = &function[inst];
        if self.roots[base.root].is_pinned || data.flags.contains(Flags::VOLATILE) {
            return None;
        }
        if let (Op::Load | Op::Store, Attribute::Access(access)) = (data.op, data.attribute) {
            let ty = base
                .component
                .map_or(Some(access.ty), |(vector, _)| Some(vector).filter(|_| pool.component(vector) == access.ty))?;
            self.events.push(Event::Access { place: base, ty, is_store: data.op == Op::Store });
            return Some(());
        }
        let (mut dynamic, mut count) = (None, 0);
        let bytes = place::step(pool, (data.op, data.attribute), function.operands(inst), |step| {
            (dynamic, count) = (Some(step), count + 1)
        })?;
        let component = match dynamic {
            _ if base.component.is_some() || count > 1 => return None,
            Some(step) => Some((step.within.filter(|&ty| matches!(pool[ty], TypeData::Vector { .. }))?, step.index)),
            None => None,
        };
        let offset =
            base.offset.checked_add(bytes.try_into().ok()?).filter(|offset| offset.unsigned_abs() < 1 << 30)?;
        self.places[function.result(inst)] = Some(Place { root: base.root, offset, component });
        Some(())
    }
}
