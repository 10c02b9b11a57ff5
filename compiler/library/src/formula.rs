//! Turns a formula's steps into instructions.

use opsmith_ir::{
    Access, AddressSpace, Addressing, Attribute, AttributeKind, Builder, Builtin, Effects, Flags, MemoryKinds, Op,
    Opaque, OpaqueOperand, Ordering, Scope, Signedness, Slot, Sync, Type, Value,
};
use smallvec::SmallVec;

pub(crate) use crate::helpers::Helper;
use crate::{Clause, Function, Lanes};

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) action: Action,
    pub(crate) wanted: Wanted,
    /// The flags that it has beside the call's, and those of the call's that it must not have.
    pub(crate) set: Flags,
    pub(crate) clear: Flags,
    pub(crate) operands: &'static [Input],
}

impl Step {
    /// A step with the call's own flags.
    pub(crate) const fn new(action: Action, wanted: Wanted, operands: &'static [Input]) -> Self {
        Self { action, wanted, set: Flags::NONE, clear: Flags::NONE, operands }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Action {
    Op(Op),
    /// A reduction or a scan, and what combines its lanes.
    Group(Op, Op),
    /// Combines all the components of its operands, in order.
    Fold(Op),
    /// Combines one value from each of the first so many subgroups, through a place in workgroup memory.
    Across(Op),
    Builtin(Builtin),
    /// The operands of these two are OpenCL's fence flags, and perhaps its memory scope.
    Barrier(Scope),
    Fence(Scope),
    Helper(Helper),
    /// An instruction's name and opcode.
    Spirv(&'static str, u32),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Input {
    Argument(u8),
    Step(u8),
    Integer(i64),
    Float(f64),
}

/// The type of a step's result.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Wanted {
    Inferred,
    /// The call's.
    Result,
    Like(Input),
    /// This in each lane of the first operand.
    Scalar(Type),
    /// The same with an integer as wide as those lanes.
    Int,
    /// A ballot's.
    Mask,
}

pub(crate) struct Call<'a> {
    pub(crate) function: Function,
    pub(crate) clause: &'a Clause,
    pub(crate) arguments: &'a [Value],
    pub(crate) result: Type,
}

type Values = SmallVec<[Option<Value>; 16]>;

impl Call<'_> {
    /// `None` if the arguments do not fit.
    pub(crate) fn evaluate(&self, builder: &mut Builder<'_>, steps: &[Step], result: Input) -> Option<Option<Value>> {
        let (flags, mut values) = (builder.flags, Values::new());
        let is_kernel = builder.pool.addressing != Addressing::Logical;
        for step in steps {
            // In a kernel `afn` costs precision but no domain, and Vulkan's domains are narrow for these two.
            let keeps_domain = is_kernel && matches!(step.action, Action::Op(Op::Pow | Op::Frem));
            let inherited = if keeps_domain { flags.without(Flags::APPROXIMATE) } else { flags };
            builder.flags = (inherited | step.set).without(step.clear);
            let value = self.step(builder, step, &values)?;
            values.push(value);
        }
        builder.flags = flags;
        let Some(mut value) = self.input(result, &values) else { return (self.result == Type::VOID).then_some(None) };
        // Built-in values have 32 bits, however wide `size_t` is.
        if self.result == Type::I64 && builder.type_of(value) == Type::I32 {
            value = builder.resize(Op::Zext, value, Type::I64);
        }
        (builder.type_of(value) == self.result).then_some(Some(value))
    }

    fn input(&self, input: Input, values: &Values) -> Option<Value> {
        match input {
            Input::Argument(index) => Some(self.arguments[usize::from(index)]),
            Input::Step(index) => values[usize::from(index)],
            Input::Integer(_) | Input::Float(_) => None,
        }
    }

    fn step(&self, builder: &mut Builder<'_>, step: &Step, values: &Values) -> Option<Option<Value>> {
        let given: Values = step.operands.iter().map(|input| self.input(*input, values)).collect();
        let first = given.iter().flatten().next().map(|first| builder.type_of(*first));
        // What is loaded through a pointer has the shape of the call's result.
        let is_load = matches!(step.action, Action::Helper(Helper::LoadPacked | Helper::LoadPadded));
        let shape = first.filter(|_| !is_load).unwrap_or(self.result);
        let wanted = match step.wanted {
            Wanted::Inferred => None,
            Wanted::Result => Some(self.result),
            Wanted::Like(input) => Some(builder.type_of(self.input(input, values)?)),
            Wanted::Scalar(scalar) => Some(builder.shaped(scalar, shape)),
            Wanted::Int => Some(builder.shaped(Type::int(builder.scalar_of(shape).bits())?, shape)),
            Wanted::Mask => Some(builder.pool.vector(Type::I32, 4)),
        };
        let mut operands = SmallVec::<[Value; 4]>::new();
        for (place, input) in step.operands.iter().enumerate() {
            let mut literal = || {
                let ty = literal_type(builder, step.action, place, &given, wanted);
                let scalar = builder.scalar_of(ty);
                match *input {
                    Input::Integer(integer) if scalar.is_scalar() => Some(builder.filled(ty, integer as u64)),
                    Input::Float(float) if scalar.is_float() => Some(builder.filled(ty, scalar.encode_float(float))),
                    _ => None,
                }
            };
            operands.push(given[place].or_else(&mut literal)?);
        }
        self.act(builder, step.action, wanted, &operands)
    }

    fn act(
        &self,
        b: &mut Builder<'_>,
        action: Action,
        wanted: Option<Type>,
        operands: &[Value],
    ) -> Option<Option<Value>> {
        let last = operands.last().map_or(Type::VOID, |last| b.type_of(*last));
        Some(Some(match action {
            Action::Op(op @ (Op::Zext | Op::Sext | Op::Fconvert)) => b.resize(op, operands[0], b.scalar_of(wanted?)),
            Action::Op(Op::Bitcast) => b.reinterpret(operands[0], b.scalar_of(wanted?)),
            Action::Op(Op::Load) => b.load(Access::of(wanted?), operands[0]),
            Action::Op(Op::Store) => return Some(effect(b, Op::Store, Attribute::Access(Access::of(last)), operands)),
            Action::Op(op) if op.info().attribute == AttributeKind::Sync => {
                let sync = Attribute::Sync(self.atomic_sync(b, operands[0]));
                if op.info().results.is_empty() {
                    return Some(effect(b, op, sync, operands));
                }
                b.value(op, sync, wanted.unwrap_or(last), operands)
            }
            Action::Op(op) => match wanted {
                Some(ty) => b.apply_as(op, Attribute::None, ty, operands),
                None => b.apply(op, operands),
            },
            Action::Group(op, combine) => b.apply_as(op, Attribute::Group(combine, 0), last, operands),
            Action::Fold(op) => {
                let mut total = None;
                for &operand in operands {
                    for index in 0..b.lanes_of(b.type_of(operand)) {
                        let lane = b.lane(operand, index);
                        total = Some(total.map_or(lane, |total| b.op(op, &[total, lane])));
                    }
                }
                total?
            }
            Action::Across(op) => across(b, op, operands[0], operands[1], operands[2])?,
            Action::Builtin(builtin) => component(b, builtin, operands[0]),
            Action::Barrier(scope) => {
                return Some(effect(b, Op::Barrier, Attribute::Barrier(scope, fence(b, scope, operands)), &[]));
            }
            Action::Fence(scope) => return Some(effect(b, Op::Fence, Attribute::Sync(fence(b, scope, operands)), &[])),
            Action::Helper(helper) => return helper.emit(b, self, wanted, operands),
            Action::Spirv(name, opcode) => {
                let opaque = b.pool.intern_opaque(Opaque {
                    name: name.to_owned(),
                    opcode,
                    operands: vec![OpaqueOperand::Value(Signedness::Unsigned); operands.len()],
                    effects: Effects { reads: false, writes: false, convergent: true },
                    ..Opaque::default()
                });
                b.value(Op::Opaque, Attribute::Opaque(opaque), self.result, operands)
            }
        }))
    }

    /// An order or a scope that is not a constant is taken as the strongest.
    fn atomic_sync(&self, builder: &Builder<'_>, pointer: Value) -> Sync {
        let is_local = builder.pool.space(builder.type_of(pointer)) == Some(AddressSpace::Workgroup);
        let scope = if is_local { Scope::Workgroup } else { Scope::Device };
        if self.clause.orders == 0 {
            return Sync { scope, ordering: Ordering::Relaxed, memory: MemoryKinds::default() };
        }
        let extra = &self.arguments[self.clause.parameters..];
        let ordering = match extra.first().and_then(|order| builder.pool.bits(*order)) {
            Some(0) => Ordering::Relaxed,
            Some(2) => Ordering::Acquire,
            Some(3) => Ordering::Release,
            Some(4) => Ordering::AcquireRelease,
            _ => Ordering::Sequential,
        };
        let scope = extra.get(self.clause.orders).map_or(scope, |scope| memory_scope(builder, *scope));
        let ordered = ordering != Ordering::Relaxed;
        Sync { scope, ordering, memory: MemoryKinds { global: ordered, workgroup: ordered, ..MemoryKinds::default() } }
    }
}

pub(crate) fn effect(builder: &mut Builder<'_>, op: Op, attribute: Attribute, operands: &[Value]) -> Option<Value> {
    builder.inst(op, attribute, operands);
    None
}

/// A number takes the type of an operand that must be like it, or else the step's, or else the first operand's.
fn literal_type(builder: &Builder<'_>, action: Action, place: usize, given: &Values, wanted: Option<Type>) -> Type {
    let Action::Op(op) = action else { return Type::I32 };
    let slots = op.info().operands;
    let typed = || slots.iter().zip(given).filter_map(|(slot, value)| Some((*slot, builder.type_of((*value)?))));
    match slots.get(place) {
        Some(&Slot::Fixed(ty)) => ty,
        Some(Slot::Whole('B', _)) => Type::BOOL,
        Some(Slot::Whole(letter, _)) => {
            let twin = typed().find(|(slot, _)| matches!(slot, Slot::Whole(other, _) if other == letter));
            twin.map(|twin| twin.1).or(wanted).or(typed().next().map(|first| first.1)).unwrap_or(Type::I32)
        }
        _ => Type::I32,
    }
}

fn across(builder: &mut Builder<'_>, op: Op, value: Value, scratch: Value, count: Value) -> Option<Value> {
    let (ty, pointer) = (builder.type_of(value), builder.type_of(scratch));
    let (access, [zero, one]) = (Access::of(ty), [0, 1].map(|number| builder.pool.i32(number)));
    let slot = |builder: &mut Builder<'_>, index| {
        builder.value(Op::PtrIndex, Attribute::Element(ty, ty.bits() / 8), pointer, &[scratch, index])
    };
    let barrier = Attribute::Barrier(Scope::Workgroup, fence(builder, Scope::Workgroup, &[one]));
    let own = builder.builtin(Builtin::SubgroupId, 0);
    let place = slot(builder, own);
    builder.store(access, place, value);
    builder.inst(Op::Barrier, barrier, &[]);
    let private = builder.pool.pointer(AddressSpace::Function);
    let total = builder.value(Op::Variable, Attribute::Access(access), private, &[]);
    let identity = builder.pool.scalar(ty, op.identity(ty)?);
    builder.store(access, total, identity);
    builder.count(zero, count, one, |builder, index| {
        let place = slot(builder, index);
        let operands = [total, place].map(|pointer| builder.load(access, pointer));
        let combined = builder.op(op, &operands);
        builder.store(access, total, combined);
    });
    // The next call may write its slot as soon as all have read.
    builder.inst(Op::Barrier, barrier, &[]);
    Some(builder.load(access, total))
}

/// Past the last axis, sizes are 1 and all else is 0.
fn component(builder: &mut Builder<'_>, builtin: Builtin, axis: Value) -> Value {
    let beyond = builder.pool.i32(matches!(builtin, Builtin::GroupSize | Builtin::GroupCount).into());
    match builder.pool.bits(axis) {
        Some(axis) if axis < builtin.components().into() => builder.builtin(builtin, axis as u8),
        Some(_) => beyond,
        None => (0..builtin.components()).fold(beyond, |otherwise, place| {
            let (is_here, value) = (builder.apply_with(Op::Ieq, axis, place.into()), builder.builtin(builtin, place));
            builder.op(Op::Select, &[is_here, value, otherwise])
        }),
    }
}

fn fence(builder: &Builder<'_>, scope: Scope, operands: &[Value]) -> Sync {
    let flags = builder.pool.bits(operands[0]).unwrap_or(3);
    let memory =
        MemoryKinds { workgroup: flags & 1 != 0, global: flags & 2 != 0, image: flags & 4 != 0, output: false };
    let ordering = if memory == MemoryKinds::default() { Ordering::Relaxed } else { Ordering::AcquireRelease };
    Sync { scope: operands.get(1).map_or(scope, |scope| memory_scope(builder, *scope)), ordering, memory }
}

/// OpenCL's `memory_scope`, as clang numbers it.
fn memory_scope(builder: &Builder<'_>, scope: Value) -> Scope {
    match builder.pool.bits(scope) {
        Some(0) => Scope::Invocation,
        Some(1) => Scope::Workgroup,
        Some(2) => Scope::Device,
        Some(4) => Scope::Subgroup,
        _ => Scope::System,
    }
}
