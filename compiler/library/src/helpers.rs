//! The steps of formulas that depend on widths and lengths in ways that a formula cannot say.

use opsmith_ir::{Access, Attribute, Builder, Op, Type, Value};

use crate::formula::{Call, effect};
use crate::{Class, Conversion, Lanes};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Helper {
    /// A vector's component.
    At,
    /// The width of an integer, in its own type.
    Bits,
    ConvertSigned,
    ConvertUnsigned,
    SaturateSigned,
    SaturateUnsigned,
    /// Whether a float is in one of the classes of a mask, as `llvm.is.fpclass` numbers them.
    IsClass,
    IsNonzero,
    /// The vector at an index in an array of them. Padded, one of three components takes the room of four.
    LoadPacked,
    LoadPadded,
    StorePacked,
    StorePadded,
    /// The components that the first operand picks from the others.
    Permute,
    SwapBytes,
    /// OpenCL's true: 1 as a scalar, and -1 in a vector.
    Truth,
}

impl Helper {
    pub(crate) fn emit(
        self,
        b: &mut Builder<'_>,
        call: &Call<'_>,
        wanted: Option<Type>,
        operands: &[Value],
    ) -> Option<Option<Value>> {
        let (first, ty) = (operands[0], b.type_of(operands[0]));
        let scalar = b.scalar_of(ty);
        if !scalar.is_scalar() {
            return None;
        }
        Some(Some(match self {
            Self::At => b.lane(first, b.pool.bits(operands[1])? as u32),
            Self::Bits => b.filled(ty, scalar.bits().into()),
            Self::ConvertSigned | Self::ConvertUnsigned | Self::SaturateSigned | Self::SaturateUnsigned => {
                let conversion = Conversion {
                    from_signed: call.function.class == Some(Class::Signed),
                    to_signed: matches!(self, Self::ConvertSigned | Self::SaturateSigned),
                    saturate: matches!(self, Self::SaturateSigned | Self::SaturateUnsigned),
                    rounding: call.function.rounding,
                };
                conversion.emit(b, first, b.scalar_of(wanted?))?
            }
            Self::IsClass => is_class(b, first, operands[1])?,
            Self::IsNonzero if scalar == Type::BOOL => first,
            Self::IsNonzero => b.apply_with(if scalar.is_float() { Op::Fune } else { Op::Ine }, first, 0),
            Self::LoadPacked | Self::LoadPadded => {
                let (access, pointer) = element(b, wanted?, operands, self == Self::LoadPadded);
                b.load(access, pointer)
            }
            Self::StorePacked | Self::StorePadded => {
                let (access, pointer) = element(b, b.type_of(operands[2]), operands, self == Self::StorePadded);
                return Some(effect(b, Op::Store, Attribute::Access(access), &[pointer, operands[2]]));
            }
            Self::Permute => permute(b, first, &operands[1..], call.result),
            Self::SwapBytes => swap_bytes(b, first, scalar.bits().into())?,
            Self::Truth => b.resize(if scalar == ty { Op::Zext } else { Op::Sext }, first, b.scalar_of(call.result)),
        }))
    }
}

/// The operands are an index and a pointer.
fn element(builder: &mut Builder<'_>, ty: Type, operands: &[Value], is_padded: bool) -> (Access, Value) {
    let (lanes, size) = (builder.lanes_of(ty), builder.scalar_of(ty).bits() / 8);
    let stride = size * if is_padded { lanes.next_power_of_two() } else { lanes };
    let pointer = builder.type_of(operands[1]);
    let pointer = builder.value(Op::PtrIndex, Attribute::Element(ty, stride), pointer, &[operands[1], operands[0]]);
    (Access { ty, align: if is_padded { stride } else { size } }, pointer)
}

fn permute(builder: &mut Builder<'_>, picks: Value, sources: &[Value], result: Type) -> Value {
    let lanes = u64::from(builder.lanes_of(builder.type_of(sources[0])));
    builder.gather(result, |b, index| {
        let pick = b.lane(picks, index);
        let place = b.apply_with(Op::And, pick, lanes.saturating_sub(1));
        let found = b.lane_at(sources[0], place);
        sources.get(1).map_or(found, |&second| {
            let (other, side) = (b.lane_at(second, place), b.apply_with(Op::And, pick, lanes));
            let is_first = b.apply_with(Op::Ieq, side, 0);
            b.op(Op::Select, &[is_first, found, other])
        })
    })
}

/// Swaps neighbouring bytes, then pairs of them, and so on.
fn swap_bytes(b: &mut Builder<'_>, mut value: Value, bits: u64) -> Option<Value> {
    for width in [8, 16, 32].into_iter().filter(|width| *width < bits) {
        let low_halves = u64::MAX / ((1 << width) + 1);
        let (low, high) = (b.apply_with(Op::And, value, low_halves), b.apply_with(Op::Lshr, value, width));
        let (raised, lowered) = (b.apply_with(Op::Shl, low, width), b.apply_with(Op::And, high, low_halves));
        value = b.apply(Op::Or, &[raised, lowered]);
    }
    (bits > 8).then_some(value)
}

fn is_class(b: &mut Builder<'_>, value: Value, mask: Value) -> Option<Value> {
    let float = Some(b.scalar_of(b.type_of(value))).filter(|float| float.is_float())?;
    let (infinity, sign) = (float.encode_float(f64::INFINITY), float.encode_float(-0.0));
    let least_normal = 1 << infinity.trailing_zeros();
    let bits = b.reinterpret(value, Type::int(float.bits())?);
    let magnitude = b.apply_with(Op::And, bits, !sign);
    // From the largest magnitude down: its least bits, and its place in the mask when negative and when positive.
    let classes = [
        (infinity + least_normal / 2, [1, 1]),
        (infinity + 1, [0, 0]),
        (infinity, [2, 9]),
        (least_normal, [3, 8]),
        (1, [4, 7]),
        (0, [5, 6]),
    ];
    let is_negative = b.apply_with(Op::Slt, bits, 0);
    let mut answer = None;
    for (least, places) in classes.into_iter().rev() {
        let [negative, positive] = places.map(|place| {
            let bit = b.apply_with(Op::And, mask, 1 << place);
            b.apply_with(Op::Ine, bit, 0)
        });
        let here = b.apply(Op::Select, &[is_negative, negative, positive]);
        let is_below = b.apply_with(Op::Ult, magnitude, least);
        answer = Some(answer.map_or(here, |below| b.apply(Op::Select, &[is_below, below, here])));
    }
    answer
}
