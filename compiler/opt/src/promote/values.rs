//! Replaces the accesses of slots by values, which constructs carry as parameters and results.

use opsmith_ir::{Arena, Attribute, Builder, Function, Inst, Op, Pool, Region, Type, Value};

use super::slots::{Slots, is_piece};
use super::survey::{Place, RootId, Survey};
use crate::Values;

struct Replacer<'a> {
    builder: Builder<'a>,
    survey: &'a Survey,
    slots: &'a Slots,
    /// What each slot holds here.
    current: Vec<Value>,
    /// What stands for the result of each load, and itself for any other value.
    map: Arena<Value, Value>,
}

pub(super) fn replace(pool: &mut Pool, function: &mut Function, survey: &Survey, slots: &Slots) {
    let current = slots.all.iter().map(|slot| pool.undefined(slot.ty)).collect();
    let (map, insts) = (function.values().collect(), std::mem::take(&mut function[Function::BODY].insts));
    let mut replacer = Replacer { builder: Builder::new(pool, function), survey, slots, current, map };
    for (id, root) in survey.roots.iter().filter(|(id, _)| slots.has_any(*id)) {
        root.initializer.inspect(|&initializer| replacer.write(id, 0, root.ty, initializer));
    }
    replacer.region(Function::BODY, &insts, None);
}

impl<'a> Replacer<'a> {
    fn carried(&self, construct: Inst) -> &'a [usize] {
        self.slots.carried.get(&construct).map_or(&[], Vec::as_slice)
    }

    fn mapped(&self, value: Value) -> Value {
        self.map.get(value).copied().unwrap_or(value)
    }

    fn region(&mut self, region: Region, insts: &[Inst], owner: Option<Inst>) {
        self.builder.function[region].insts.reserve(insts.len());
        for &inst in insts {
            self.builder.region = region;
            if self.instruction(inst, owner) {
                self.builder.function[region].insts.push(inst);
            }
            if self.builder.function[inst].op.is_structured() {
                self.construct(inst);
            }
        }
    }

    /// Updates an instruction, and says whether it stays.
    #[inline(never)]
    fn instruction(&mut self, inst: Inst, owner: Option<Inst>) -> bool {
        let data = self.builder.function[inst];
        let first = self.builder.function.operands(inst).first().copied();
        let pointer = if data.op == Op::Variable { Some(self.builder.function.result(inst)) } else { first };
        let place =
            pointer.and_then(|pointer| self.survey.place(pointer)).filter(|place| self.slots.has_any(place.root));
        for operand in self.builder.function.operands_mut(inst) {
            *operand = self.map.get(*operand).copied().unwrap_or(*operand);
        }
        self.builder.position = data.position;
        match (data.op, data.attribute, place) {
            (Op::Load | Op::Store, Attribute::Access(access), Some(place)) => self.access(inst, place, access.ty),
            (_, _, Some(_)) => {}
            (_, Attribute::Target(target), _) => self.carry(inst, target),
            (Op::Yield | Op::Fallthrough, ..) => _ = owner.inspect(|&owner| self.carry(inst, owner)),
            _ => {}
        }
        place.is_none()
    }

    /// Gives an instruction the slots of `construct` as further operands.
    fn carry(&mut self, inst: Inst, construct: Inst) {
        self.carried(construct).iter().for_each(|&slot| self.builder.function.add_operand(inst, self.current[slot]));
    }

    fn construct(&mut self, inst: Inst) {
        let (function, carried) = (&*self.builder.function, self.carried(inst));
        let regions = function.regions(inst);
        let falls_through = |region| function.terminator(region).is_some_and(|end| function[end].op == Op::Fallthrough);
        let has_parameters = function[inst].op == Op::Loop || regions.iter().any(falls_through);
        let before: Values = carried.iter().map(|&slot| self.current[slot]).collect();
        if has_parameters {
            self.carry(inst, inst);
        }
        for region in regions.iter() {
            for (&slot, &before) in carried.iter().zip(&before) {
                let ty = self.slots.all[slot].ty;
                self.current[slot] =
                    if has_parameters { self.builder.function.add_parameter(region, ty) } else { before };
            }
            let insts = std::mem::take(&mut self.builder.function[region].insts);
            self.region(region, &insts, Some(inst));
        }
        carried
            .iter()
            .for_each(|&slot| self.current[slot] = self.builder.function.add_result(inst, self.slots.all[slot].ty));
    }

    fn access(&mut self, inst: Inst, Place { root, offset, component }: Place, ty: Type) {
        let stored = self.builder.function.operands(inst).get(1).copied();
        let vector = component.map(|(ty, index)| (ty, self.read(root, offset, ty), self.mapped(index)));
        match (stored, vector) {
            (Some(value), None) => self.write(root, offset, ty, value),
            (Some(value), Some((ty, vector, index))) => {
                let vector = self.builder.typed(Op::InsertDynamic, ty, &[vector, value, index]);
                self.write(root, offset, ty, vector);
            }
            (None, _) => {
                let result = self.builder.function.result(inst);
                self.map[result] = match vector {
                    Some((_, vector, index)) => self.builder.typed(Op::ExtractDynamic, ty, &[vector, index]),
                    None => self.read(root, offset, ty),
                };
            }
        }
    }

    /// The type in memory and the offset of one element.
    fn element(&mut self, ty: Type, index: u32, offset: i32) -> (Type, i32) {
        let pool = &mut self.builder.pool;
        (pool.element(ty, index).unwrap_or(Type::VOID), offset + pool.element_offset(ty, index) as i32)
    }

    /// For a piece: its slot, the components of that which it spans, and their type together.
    fn span(&mut self, root: RootId, offset: i32, ty: Type) -> (usize, std::ops::Range<u32>, Type) {
        let (index, pool) = (self.slots.at(root, offset), &mut self.builder.pool);
        let slot = self.slots.all[index];
        if slot.ty == ty {
            return (index, 0..0, ty);
        }
        let component = pool.component(slot.ty);
        let unit = pool.layout(component).size;
        let (first, count) = ((offset - slot.offset) as u32 / unit, pool.layout(ty).size / unit);
        (index, first..first + count, pool.vector(component, count as u8))
    }

    fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.type_of(value) == ty { value } else { self.builder.typed(Op::Bitcast, ty, &[value]) }
    }

    fn read(&mut self, root: RootId, offset: i32, ty: Type) -> Value {
        if !is_piece(self.builder.pool, ty) {
            let indices = 0..self.builder.pool.element_count(ty).unwrap_or(0);
            let part = |index| {
                let (element, offset) = self.element(ty, index, offset);
                self.read(root, offset, element)
            };
            let parts: Values = indices.map(part).collect();
            let ty = self.builder.pool.value_type(ty);
            return self.builder.typed(Op::Construct, ty, &parts);
        }
        let (slot, components, spanned) = self.span(root, offset, ty);
        let mut value = self.current[slot];
        if spanned != self.slots.all[slot].ty {
            let parts: Values = components.map(|index| self.builder.extract(value, index)).collect();
            value = if let [only] = parts[..] { only } else { self.builder.typed(Op::Construct, spanned, &parts) };
        }
        self.cast(value, ty)
    }

    fn write(&mut self, root: RootId, offset: i32, ty: Type, value: Value) {
        if !is_piece(self.builder.pool, ty) {
            for index in 0..self.builder.pool.element_count(ty).unwrap_or(0) {
                let ((element, offset), part) = (self.element(ty, index, offset), self.builder.extract(value, index));
                self.write(root, offset, element, part);
            }
            return;
        }
        let (slot, components, spanned) = self.span(root, offset, ty);
        let (value, whole) = (self.cast(value, spanned), self.slots.all[slot].ty);
        if spanned == whole {
            return self.current[slot] = value;
        }
        for index in components.clone() {
            let part =
                if components.len() == 1 { value } else { self.builder.extract(value, index - components.start) };
            self.current[slot] =
                self.builder.value(Op::Insert, Attribute::Index(index), whole, &[self.current[slot], part]);
        }
    }
}
