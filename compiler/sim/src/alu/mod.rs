//! What each arithmetic instruction computes in one lane.
//!
//! An opcode's name ends in its types (`v_cvt_f16_f32`: the result's, then the sources'), so one arm serves an
//! operation at every width, on the scalar and the vector unit, packed or not.

mod compare;
mod division;
mod float;
mod integer;
mod lane;
mod softfloat;

use opsmith_isa::{Half, Inst, Property, Role};

pub(crate) use self::float::{maximum_number, minimum_number};
pub(crate) use self::lane::{Compute, Function, Lane, Type};
pub(crate) use self::softfloat::{Format, Rounding};
use crate::error::{Fault, Result, fault};

/// How a vector instruction's operands are laid out in its registers.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    Plain,
    /// Two operations on the halves of the operands.
    Packed,
    /// Each half of the result is a half of one source.
    PackedMove,
    /// The source takes the destination's old value.
    Swap,
    /// Each source is f32 or f16. The result is f32, or f16 in this half.
    Mixed(Option<Half>),
    /// The first two sources are pairs of floats.
    Dot,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Behaviour {
    pub function: Function,
    /// The operands that become the lane's `a`, `b` and `c`.
    pub roles: &'static [Role],
    /// The lane mask that becomes its `flag`.
    pub flag_role: Option<Role>,
    /// SCC takes the flag. Otherwise it says whether the result is not zero.
    pub sets_flag: bool,
    pub shape: Shape,
}

pub(crate) fn behaviour(inst: &Inst) -> Result<Behaviour> {
    let base = Behaviour::by_name(inst);
    let families = [integer::behaviour, float::behaviour, compare::behaviour];
    families.iter().find_map(|family| family(inst, base)).ok_or_else(|| unsupported(inst))
}

pub(crate) fn unsupported(inst: &Inst) -> Fault {
    fault!(Unsupported, "{} is not simulated", inst.opcode.name())
}

impl Behaviour {
    /// A move, with the types in the opcode's name. A third source is an addend, of the result's type.
    fn by_name(inst: &Inst) -> Self {
        let name = inst.opcode.name();
        let mut types = name.split('_').filter_map(Type::named);
        let result = types.next().unwrap_or(Type::U32);
        let source = types.next().unwrap_or(result);
        let function = Function {
            compute: |l| l.a,
            sources: [source, source, result],
            result,
            clamp: inst.flag(Role::Clamp),
            output_scale: [0, 1, 2, -1][inst.imm(Role::Omod) as usize & 3],
            variant: 0,
        };
        let shape = if inst.opcode.is(Property::Packed) { Shape::Packed } else { Shape::Plain };
        Self { function, roles: &[Role::Src0, Role::Src1, Role::Src2], flag_role: None, sets_flag: false, shape }
    }

    fn does(mut self, compute: Compute) -> Self {
        self.function.compute = compute;
        self
    }

    /// Like [`Self::does`], for a function that sets the flag.
    fn flags(self, compute: Compute) -> Self {
        Self { sets_flag: true, ..self.does(compute) }
    }

    fn on(self, roles: &'static [Role]) -> Self {
        Self { roles, ..self }
    }

    /// The third source is a lane mask.
    fn masked(self) -> Self {
        Self { flag_role: Some(Role::Src2), ..self.on(&[Role::Src0, Role::Src1]) }
    }

    fn source(mut self, at: usize, ty: Type) -> Self {
        self.function.sources[at] = ty;
        self
    }

    /// Sets the type of the first two sources.
    fn takes(self, ty: Type) -> Self {
        self.source(0, ty).source(1, ty)
    }

    fn gives(mut self, ty: Type) -> Self {
        self.function.result = ty;
        self
    }

    fn variant(mut self, variant: u32) -> Self {
        self.function.variant = variant;
        self
    }

    fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }
}

/// Two 16-bit results in one register.
fn pair(low: u64, high: u64) -> u64 {
    low & 0xFFFF | (high & 0xFFFF) << 16
}
