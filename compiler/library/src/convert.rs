//! Conversions with saturation and rounding modes, from the IR's plain ones.

use opsmith_ir::{Attribute, Builder, Flags, Op, Type, Value};

use crate::Lanes;

/// Which neighbour a number becomes when its new type cannot hold it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// The nearest, or the even one of two.
    Nearest,
    /// The one towards zero.
    Zero,
    /// The one towards infinity.
    Up,
    /// The one towards minus infinity.
    Down,
}

/// A conversion between two kinds of number.
#[derive(Debug, Clone, Copy, Default)]
pub struct Conversion {
    /// Whether an integer operand has a sign.
    pub from_signed: bool,
    /// Whether an integer result has one.
    pub to_signed: bool,
    /// Whether an integer result is clamped to its range, with 0 for NaN.
    pub saturate: bool,
    /// By default, towards zero for an integer result and to nearest for a float.
    pub rounding: Option<Rounding>,
}

impl Conversion {
    /// Converts each lane of `value` to the type `to`. `None` unless both are numbers.
    pub fn emit(self, builder: &mut Builder<'_>, value: Value, to: Type) -> Option<Value> {
        let from = builder.scalar_of(builder.type_of(value));
        if ![from, to].iter().all(|ty| ty.is_int() || ty.is_float()) {
            return None;
        }
        // These sequences are exact only if nothing rewrites them.
        let flags = std::mem::replace(&mut builder.flags, Flags::NONE);
        let result = match (from.is_float(), to.is_float()) {
            (false, false) => Some(self.between_integers(builder, value, from, to)),
            (true, false) => Some(self.to_integer(builder, value, from, to)),
            (_, true) => self.to_float(builder, value, from, to),
        };
        builder.flags = flags;
        result
    }

    fn between_integers(self, b: &mut Builder<'_>, mut value: Value, from: Type, to: Type) -> Value {
        let ((least, most), (floor, ceiling)) = (range(from, self.from_signed), range(to, self.to_signed));
        if self.saturate && least < floor {
            value = b.apply_with(Op::Smax, value, floor as u64);
        }
        if self.saturate && most > ceiling {
            value = b.apply_with(if self.from_signed { Op::Smin } else { Op::Umin }, value, ceiling as u64);
        }
        b.resize(if self.from_signed { Op::Sext } else { Op::Zext }, value, to)
    }

    fn to_integer(self, b: &mut Builder<'_>, value: Value, from: Type, to: Type) -> Value {
        // A half cannot hold the bounds of the wider integers.
        let float = if from == Type::F16 && self.saturate { Type::F32 } else { from };
        let value = b.resize(Op::Fconvert, value, float);
        let whole = match self.rounding {
            None | Some(Rounding::Zero) => value,
            Some(Rounding::Nearest) => b.apply(Op::RoundEven, &[value]),
            Some(Rounding::Up) => b.apply(Op::Ceil, &[value]),
            Some(Rounding::Down) => b.apply(Op::Floor, &[value]),
        };
        let op = if self.to_signed { Op::Ftos } else { Op::Ftou };
        if !self.saturate {
            return convert(b, op, whole, to);
        }
        let (floor, ceiling) = range(to, self.to_signed);
        let raised = b.apply_with(Op::Fmax, whole, float.encode_float(floor as f64));
        let integer = convert(b, op, raised, to);
        let fits = b.apply_with(Op::Folt, whole, float.encode_float((ceiling + 1) as f64));
        let [ceiling, zero] = [ceiling as u64, 0].map(|bits| b.filled(b.type_of(integer), bits));
        let (clamped, is_nan) = (b.apply(Op::Select, &[fits, integer, ceiling]), b.apply(Op::IsNan, &[whole]));
        b.apply(Op::Select, &[is_nan, zero, clamped])
    }

    /// Rounds to nearest, and steps to the other neighbour if that went the wrong way.
    fn to_float(self, b: &mut Builder<'_>, value: Value, from: Type, to: Type) -> Option<Value> {
        let nearest = match from.is_float() {
            true => b.resize(Op::Fconvert, value, to),
            false => convert(b, if self.from_signed { Op::Stof } else { Op::Utof }, value, to),
        };
        let rounding = self.rounding.unwrap_or(Rounding::Nearest);
        if rounding == Rounding::Nearest || from.is_float() && from.bits() <= to.bits() {
            return Some(nearest);
        }
        let size = b.apply(Op::Fabs, &[nearest]);
        let (grew, shrank) = if from.is_float() {
            let (exact, back) = (b.apply(Op::Fabs, &[value]), b.resize(Op::Fconvert, size, from));
            (b.apply(Op::Folt, &[exact, back]), b.apply(Op::Folt, &[back, exact]))
        } else {
            let exact = if self.from_signed { b.apply(Op::Iabs, &[value]) } else { value };
            let back = Self { saturate: true, ..Self::default() }.to_integer(b, size, to, from);
            // The largest integer rounds up to a float that saturates back to it.
            let overflowed = b.apply_with(Op::Fult, size, to.encode_float(2f64.powi(from.bits() as i32)));
            let (overflowed, above) = (b.apply(Op::Not, &[overflowed]), b.apply(Op::Ult, &[exact, back]));
            (b.apply(Op::Or, &[overflowed, above]), b.apply(Op::Ult, &[back, exact]))
        };
        let bits = b.reinterpret(nearest, Type::int(to.bits())?);
        let [grew, shrank] =
            [grew, shrank].map(|condition| b.resize(Op::Zext, condition, b.scalar_of(b.type_of(bits))));
        let (inwards, outwards) = (b.apply(Op::Isub, &[bits, grew]), b.apply(Op::Iadd, &[bits, shrank]));
        let is_negative = b.apply_with(Op::Slt, bits, 0);
        let stepped = match rounding {
            Rounding::Up => b.apply(Op::Select, &[is_negative, inwards, outwards]),
            Rounding::Down => b.apply(Op::Select, &[is_negative, outwards, inwards]),
            Rounding::Zero | Rounding::Nearest => inwards,
        };
        Some(b.reinterpret(stepped, to))
    }
}

fn convert(builder: &mut Builder<'_>, op: Op, value: Value, to: Type) -> Value {
    let ty = builder.shaped(to, builder.type_of(value));
    builder.apply_as(op, Attribute::None, ty, &[value])
}

/// The least and the greatest integer of a type.
fn range(ty: Type, is_signed: bool) -> (i128, i128) {
    let count = 1i128 << ty.bits();
    if is_signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
}
