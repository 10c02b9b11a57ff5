//! Operations on one component.

use super::FloatModes;
use crate::{Denormals, Op, Type};

/// One component of an elementwise operation's result.
///
/// `types` are those of the result, the first operand and the second. Operands that `op` lacks are ignored. Where any
/// value is allowed this gives what AMD hardware does.
pub fn scalar(op: Op, types: [Type; 3], operands: [u64; 4], modes: &FloatModes) -> Option<u64> {
    let [result, first, _] = types;
    let [a, b, c, _] = operands;
    let bits = match op {
        Op::Select => return Some(if a != 0 { b } else { c }),
        Op::Utof | Op::Stof => {
            let exact = if op == Op::Utof { i128::from(a) } else { first.sign_extend(a).into() };
            let near = if result == Type::F32 { f64::from(exact as f32) } else { exact as f64 };
            modes.encode(result, near, (exact - near as i128) as f64)
        }
        _ if first.is_float() => float(op, types, operands, modes)?,
        _ => integer(op, first, operands)?,
    };
    Some(bits & result.mask())
}

fn integer(op: Op, ty: Type, [a, b, c, d]: [u64; 4]) -> Option<u64> {
    let (width, mask) = (u64::from(ty.bits()), ty.mask());
    let (x, y) = (ty.sign_extend(a), ty.sign_extend(b));
    let saturate = |exact: i128| exact.clamp(-1 - i128::from(mask / 2), (mask / 2).into()) as u64;
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    let field = |count: u64| u64::MAX.unbounded_shr(64 - count.min(64) as u32);
    let dot = |left: fn(u8) -> i64, right: fn(u8) -> i64| {
        let products = (0..4).map(|byte| left((a >> (8 * byte)) as u8) * right((b >> (8 * byte)) as u8));
        c.wrapping_add_signed(products.sum())
    };
    let (unsigned, signed) = (i64::from, |byte: u8| i64::from(byte as i8));
    Some(match op {
        Op::Iadd => a.wrapping_add(b),
        Op::Isub => a.wrapping_sub(b),
        Op::Imul => a.wrapping_mul(b),
        Op::Ineg => a.wrapping_neg(),
        Op::Umulhi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::Smulhi => ((i128::from(x) * i128::from(y)) >> width) as u64,
        Op::Udiv | Op::Sdiv if b == 0 => u64::MAX,
        Op::Urem | Op::Srem | Op::Smod if b == 0 => a,
        Op::Udiv => a / b,
        Op::Sdiv => x.wrapping_div(y) as u64,
        Op::Urem => a % b,
        Op::Srem => x.wrapping_rem(y) as u64,
        Op::Smod => match x.wrapping_rem(y) {
            rest if rest != 0 && (rest < 0) != (y < 0) => (rest + y) as u64,
            rest => rest as u64,
        },
        Op::Iabs => x.unsigned_abs(),
        Op::Isign => x.signum() as u64,
        Op::Umin => a.min(b),
        Op::Umax => a.max(b),
        Op::Smin => x.min(y) as u64,
        Op::Smax => x.max(y) as u64,
        Op::UaddSat => a.saturating_add(b).min(mask),
        Op::SaddSat => saturate(i128::from(x) + i128::from(y)),
        Op::UsubSat => a.saturating_sub(b),
        Op::SsubSat => saturate(i128::from(x) - i128::from(y)),
        Op::Udot4 => dot(unsigned, unsigned),
        Op::Sdot4 => dot(signed, signed),
        Op::Sudot4 => dot(signed, unsigned),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::Shl => a << b.checked_rem(width)?,
        Op::Lshr => a >> b.checked_rem(width)?,
        Op::Ashr => (x >> b.checked_rem(width)?) as u64,
        Op::Popcount => a.count_ones().into(),
        Op::FindLsb => highest(a & a.wrapping_neg()),
        Op::FindUmsb => highest(a),
        Op::FindSmsb => highest((x ^ (x >> 63)) as u64),
        Op::BitReverse => a.reverse_bits().unbounded_shr(64 - ty.bits()),
        Op::Ubfe => (a >> b.checked_rem(width)?) & field(c),
        Op::Sbfe => {
            let unused = 64 - c.min(64) as u32;
            if c == 0 { 0 } else { ((x >> b.checked_rem(width)?) << unused >> unused) as u64 }
        }
        Op::Bfi => {
            let offset = c.checked_rem(width)?;
            a & !(field(d) << offset) | (b & field(d)) << offset
        }
        Op::Ieq => (a == b).into(),
        Op::Ine => (a != b).into(),
        Op::Ult => (a < b).into(),
        Op::Ule => (a <= b).into(),
        Op::Slt => (x < y).into(),
        Op::Sle => (x <= y).into(),
        Op::Zext | Op::Narrow => a,
        Op::Sext => x as u64,
        _ => return None,
    })
}

/// The rounded sum, and what rounding lost.
fn sum(x: f64, y: f64) -> (f64, f64) {
    let near = x + y;
    let from_y = near - x;
    (near, (x - (near - from_y)) + (y - from_y))
}

fn float(op: Op, [result, ty, second]: [Type; 3], [a, b, c, _]: [u64; 4], modes: &FloatModes) -> Option<u64> {
    let [x, y, z] = [a, b, c].map(|bits| modes.decode(ty, bits));
    let sign = 1 << (ty.bits() - 1);
    let is_unordered = x.is_nan() || y.is_nan();
    let round = |number: f64| ty.decode_float(ty.encode_float(number));
    let (near, lost) = match op {
        Op::Foeq => return Some((x == y).into()),
        Op::Fone => return Some((x != y && !is_unordered).into()),
        Op::Folt => return Some((x < y).into()),
        Op::Fole => return Some((x <= y).into()),
        Op::Fueq => return Some((x == y || is_unordered).into()),
        Op::Fune => return Some((x != y).into()),
        Op::Fult => return Some((x < y || is_unordered).into()),
        Op::Fule => return Some((x <= y || is_unordered).into()),
        Op::IsNan => return Some(x.is_nan().into()),
        Op::IsInf => return Some(x.is_infinite().into()),
        Op::Fneg => return Some(a ^ sign),
        Op::Fabs => return Some(a & !sign),
        Op::Copysign => return Some(a & !sign | b & sign),
        Op::Ftou => return Some((x as u64).min(result.mask())),
        Op::Ftos => {
            let highest = (result.mask() / 2) as i64;
            return Some((x as i64).clamp(-1 - highest, highest) as u64);
        }
        Op::FrexpExponent => return Some(if x.is_finite() { libm::frexp(x).1 as u64 } else { 0 }),
        Op::FconvertRtz => return Some(modes.flushed(result, towards_zero(result, x, 0.0))),
        Op::Fadd => sum(x, y),
        Op::Fsub => sum(x, -y),
        Op::Fmul if ty == Type::F64 => (x * y, x.mul_add(y, -(x * y))),
        Op::Fdiv if modes.of(ty).round_to_zero => (x / y, (-(x / y)).mul_add(y, x) / y),
        Op::Fma if ty == Type::F64 => {
            let (near, (rough, lost)) = (x.mul_add(y, z), sum(x * y, z));
            (near, (rough - near) + lost + x.mul_add(y, -(x * y)))
        }
        Op::Fma => {
            // The product is exact. Rounding the sum to odd keeps the second rounding right.
            let (near, lost) = sum(x * y, z);
            let is_inexact = lost != 0.0 && lost.is_finite() && near.to_bits() & 1 == 0;
            (if is_inexact { libm::nextafter(near, f64::INFINITY.copysign(lost)) } else { near }, 0.0)
        }
        Op::Ldexp => (libm::ldexp(x, second.sign_extend(b).clamp(-5000, 5000) as i32), 0.0),
        Op::Fmix => (round(x * round(1.0 - z)) + round(y * z), 0.0),
        _ => (function(op, x, y, z)?, 0.0),
    };
    Some(modes.encode(result, near, lost))
}

fn sinpi(x: f64) -> f64 {
    let angle = libm::remainder(x, 2.0);
    let acute = 1f64.copysign(angle) - angle;
    let sine = libm::sin(std::f64::consts::PI * if angle.abs() > 0.5 { acute } else { angle });
    if sine == 0.0 { 0f64.copysign(x) } else { sine }
}

fn cospi(x: f64) -> f64 {
    libm::sin(std::f64::consts::PI * (0.5 - libm::remainder(x, 2.0).abs()))
}

/// The smaller, with -0 below +0.
fn minimum(x: f64, y: f64) -> f64 {
    if x == y { f64::from_bits(x.to_bits() | y.to_bits()) } else { x.min(y) }
}

fn maximum(x: f64, y: f64) -> f64 {
    -minimum(-x, -y)
}

fn function(op: Op, x: f64, y: f64, z: f64) -> Option<f64> {
    Some(match op {
        Op::Fmul => x * y,
        Op::Fdiv => x / y,
        Op::Frem => x % y,
        Op::Fmod => match x % y {
            rest if rest != 0.0 && (rest < 0.0) != (y < 0.0) => rest + y,
            rest => rest.copysign(y),
        },
        Op::Fsign if x == 0.0 => x,
        Op::Fsign => x.signum(),
        Op::Fmin => minimum(x, y),
        Op::Fmax => maximum(x, y),
        Op::Fclamp => minimum(maximum(x, y), z),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::RoundEven => x.round_ties_even(),
        Op::Fract => x - x.floor(),
        Op::Sqrt => x.sqrt(),
        Op::Rsqrt => 1.0 / x.sqrt(),
        Op::Rcp => 1.0 / x,
        Op::FrexpMantissa => libm::frexp(x).0,
        Op::Step => f64::from(u8::from(y.partial_cmp(&x) != Some(std::cmp::Ordering::Less))),
        Op::Smoothstep => {
            let t = minimum(maximum((z - x) / (y - x), 0.0), 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        Op::Exp => libm::exp(x),
        Op::Exp2 => libm::exp2(x),
        Op::Log => libm::log(x),
        Op::Log2 => libm::log2(x),
        Op::Sin => libm::sin(x),
        Op::Cos => libm::cos(x),
        Op::Tan => libm::tan(x),
        Op::Asin => libm::asin(x),
        Op::Acos => libm::acos(x),
        Op::Atan => libm::atan(x),
        Op::Sinh => libm::sinh(x),
        Op::Cosh => libm::cosh(x),
        Op::Tanh => libm::tanh(x),
        Op::Asinh => libm::asinh(x),
        Op::Acosh => libm::acosh(x),
        Op::Atanh => libm::atanh(x),
        Op::Exp10 => libm::exp10(x),
        Op::Expm1 => libm::expm1(x),
        Op::Log10 => libm::log10(x),
        Op::Log1p => libm::log1p(x),
        Op::Cbrt => libm::cbrt(x),
        Op::Erf => libm::erf(x),
        Op::Erfc => libm::erfc(x),
        Op::Tgamma => libm::tgamma(x),
        Op::Lgamma => libm::lgamma(x),
        Op::Sinpi => sinpi(x),
        Op::Cospi => cospi(x),
        Op::Tanpi => sinpi(x) / cospi(x),
        Op::Hypot => libm::hypot(x, y),
        Op::Remainder => libm::remainder(x, y),
        Op::Pow => libm::pow(x, y),
        Op::Atan2 => libm::atan2(x, y),
        Op::Fconvert => x,
        Op::QuantizeF16 => match Type::F16.decode_float(Type::F16.encode_float(x)) {
            half if half.abs() < half::f16::MIN_POSITIVE.to_f64() => 0f64.copysign(x),
            half => half,
        },
        _ => return None,
    })
}

/// The bits of `near + lost`, rounded towards zero.
fn towards_zero(ty: Type, near: f64, lost: f64) -> u64 {
    let bits = ty.encode_float(near);
    let rounded = ty.decode_float(bits);
    let overshoots = rounded.abs() > near.abs() || (rounded == near && lost.copysign(near) == -lost && lost != 0.0);
    bits - u64::from(overshoots && rounded != 0.0 && near.is_finite())
}

impl FloatModes {
    fn flushed(&self, ty: Type, bits: u64) -> u64 {
        if self.of(ty).denormals != Denormals::Flush {
            return bits;
        }
        let is_denormal = bits & ty.encode_float(f64::INFINITY) == 0;
        if is_denormal { bits & !(ty.mask() >> 1) } else { bits }
    }

    pub(super) fn decode(&self, ty: Type, bits: u64) -> f64 {
        ty.decode_float(self.flushed(ty, bits))
    }

    /// Rounds a result that is exactly `near + lost`.
    pub(super) fn encode(&self, ty: Type, near: f64, lost: f64) -> u64 {
        self.flushed(ty, if self.of(ty).round_to_zero { towards_zero(ty, near, lost) } else { ty.encode_float(near) })
    }
}
