//! Appends instructions to a region.

use crate::{
    Access, Attribute, Builtin, Flags, Function, Inst, Op, Pool, Position, Region, Regions, Slot, Type, Value,
};

/// Appends instructions to [`Self::region`]. It checks nothing: the verifier does.
#[derive(Debug)]
pub struct Builder<'a> {
    /// The module's types and constants.
    pub pool: &'a mut Pool,
    /// The function that grows.
    pub function: &'a mut Function,
    /// Where the next instruction goes.
    pub region: Region,
    /// The position that new instructions get.
    pub position: Position,
    /// The flags that new instructions get.
    pub flags: Flags,
}

impl<'a> Builder<'a> {
    /// A builder at the end of the function's body.
    pub fn new(pool: &'a mut Pool, function: &'a mut Function) -> Self {
        Self { pool, function, region: Function::BODY, position: Position::Unknown, flags: Flags::NONE }
    }

    /// The type of a value.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        self.function.type_of(self.pool, value)
    }

    /// Appends any instruction, with no results yet.
    #[inline]
    pub fn inst(&mut self, op: Op, attribute: Attribute, operands: &[Value]) -> Inst {
        let inst = self.function.create(op, attribute, operands, self.position);
        self.function[inst].flags = self.flags;
        self.function[self.region].insts.push(inst);
        inst
    }

    /// Appends an instruction with one result, of type `ty`.
    #[inline]
    pub fn value(&mut self, op: Op, attribute: Attribute, ty: Type, operands: &[Value]) -> Value {
        let (inst, result) = self.function.create_with_result((op, attribute, self.flags), ty, operands, self.position);
        self.function[self.region].insts.push(inst);
        result
    }

    /// Appends an operation that carries nothing, with a result of type `ty`.
    #[inline]
    pub fn typed(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.value(op, Attribute::None, ty, operands)
    }

    /// Appends an operation that carries nothing, and whose operands decide its result's type.
    pub fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = self.result_type(op, operands);
        self.typed(op, ty, operands)
    }

    /// The type that the signature of `op` gives to its result. Where it leaves that open, the first operand's.
    pub fn result_type(&mut self, op: Op, operands: &[Value]) -> Type {
        let info = op.info();
        let first = operands.first().map_or(Type::VOID, |&first| self.type_of(first));
        let bound = |letter| {
            let place = info.operands.iter().position(|slot| matches!(slot, Slot::Whole(other, _) if *other == letter));
            Some(self.type_of(*operands.get(place?)?))
        };
        match info.results.first() {
            Some(&Slot::Fixed(ty)) if op.is_elementwise() => self.pool.shaped(ty, first),
            Some(&Slot::Fixed(ty)) => ty,
            Some(&Slot::Whole('B', _)) => self.pool.shaped(Type::BOOL, first),
            Some(&Slot::Whole(letter, _)) => bound(letter).unwrap_or(first),
            Some(&Slot::Component(letter)) => self.pool.component(bound(letter).unwrap_or(first)),
            Some(Slot::Described) | None => first,
        }
    }

    /// Appends a construct with `count` empty regions, and no results yet.
    pub fn construct(&mut self, op: Op, operands: &[Value], count: usize) -> (Inst, Regions) {
        let regions = self.function.create_regions(count);
        (self.inst(op, Attribute::Regions(regions), operands), regions)
    }

    /// Runs `fill` with the builder at the end of `region`, and comes back.
    pub fn within<T>(&mut self, region: Region, fill: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.region, region);
        let result = fill(self);
        self.region = outer;
        result
    }

    /// Appends `extract`.
    pub fn extract(&mut self, composite: Value, index: u32) -> Value {
        let ty = self.pool.value_element(self.type_of(composite), index).unwrap_or(Type::VOID);
        self.value(Op::Extract, Attribute::Index(index), ty, &[composite])
    }

    /// Appends `load`.
    pub fn load(&mut self, access: Access, pointer: Value) -> Value {
        let ty = self.pool.value_type(access.ty);
        self.value(Op::Load, Attribute::Access(access), ty, &[pointer])
    }

    /// Appends `store`.
    pub fn store(&mut self, access: Access, pointer: Value, value: Value) -> Inst {
        self.inst(Op::Store, Attribute::Access(access), &[pointer, value])
    }

    /// Appends `builtin`.
    pub fn builtin(&mut self, builtin: Builtin, component: u8) -> Value {
        self.value(Op::Builtin, Attribute::Builtin(builtin, component), Type::I32, &[])
    }
}
