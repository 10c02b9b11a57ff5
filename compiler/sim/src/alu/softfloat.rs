//! Floating point in every format and rounding mode. Each format's values are held as `f64`, which has them all.

use crate::value::ones;

/// A binary interchange format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

/// In the order of the MODE register's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

/// `mantissa * 2^exponent` with a sign.
#[derive(Clone, Copy)]
struct Exact {
    negative: bool,
    mantissa: u128,
    exponent: i32,
}

impl Format {
    #[inline(always)]
    pub(crate) const fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
        }
    }

    #[inline(always)]
    pub(crate) const fn fraction_bits(self) -> u32 {
        match self {
            Self::F16 => 10,
            Self::Bf16 => 7,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    #[inline(always)]
    pub(crate) const fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    #[inline(always)]
    pub(crate) const fn infinity(self) -> u64 {
        match self {
            Self::F16 => 0x7C00,
            Self::Bf16 => 0x7F80,
            Self::F32 => 0x7F80_0000,
            Self::F64 => 0x7FF0 << 48,
        }
    }

    /// The biased exponent.
    pub(crate) const fn exponent(self, bits: u64) -> i32 {
        ((bits & self.infinity()) >> self.fraction_bits()) as i32
    }

    pub(crate) const fn bias(self) -> i32 {
        self.exponent(u64::MAX) / 2
    }

    pub(crate) fn smallest_normal(self) -> f64 {
        self.decode(1 << self.fraction_bits())
    }

    /// Turns a denormal into a zero of its sign.
    #[inline(always)]
    pub(crate) const fn flush(self, bits: u64) -> u64 {
        if bits & self.infinity() == 0 { bits & self.sign() } else { bits }
    }

    /// A NaN keeps its payload, and stays signalling.
    #[inline]
    pub(crate) fn decode(self, bits: u64) -> f64 {
        let value = match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64_const(),
            Self::Bf16 => f32::from_bits((bits as u32) << 16) as f64,
            Self::F32 => f32::from_bits(bits as u32) as f64,
            Self::F64 => return f64::from_bits(bits),
        };
        if !value.is_nan() {
            return value;
        }
        let payload = (bits & ones(self.fraction_bits())) << (52 - self.fraction_bits());
        f64::from_bits((bits & self.sign()) << (64 - self.bits()) | Self::F64.infinity() | payload)
    }

    /// A NaN comes out quiet.
    #[inline]
    pub(crate) fn encode(self, value: f64, rounding: Rounding) -> u64 {
        match (self, rounding) {
            (Self::F32, Rounding::NearestEven) if !value.is_nan() => (value as f32).to_bits() as u64,
            (Self::F64, _) if !value.is_nan() => value.to_bits(),
            _ => self.scaled(value, 0, rounding),
        }
    }

    /// `value * 2^scale`, rounded once.
    pub(crate) fn scaled(self, value: f64, scale: i32, rounding: Rounding) -> u64 {
        if value.is_finite() {
            let exact = Exact::of(value);
            return self.round(Exact { exponent: exact.exponent + scale, ..exact }, rounding);
        }
        let payload = (value.to_bits() & ones(52)) >> (52 - self.fraction_bits());
        let quiet = u64::from(value.is_nan()) << (self.fraction_bits() - 1);
        self.with_sign(value.is_sign_negative(), self.infinity() | quiet | payload)
    }

    /// `(a * b + c) * 2^scale`, rounded once.
    pub(crate) fn fma(self, [a, b, c]: [f64; 3], scale: i32, rounding: Rounding) -> u64 {
        if !(a.is_finite() && b.is_finite() && c.is_finite()) {
            let nan = [a, b, c].into_iter().find(|value| value.is_nan());
            return self.scaled(nan.unwrap_or_else(|| a.mul_add(b, c)), 0, rounding);
        }
        match (self, rounding, scale) {
            (Self::F32, Rounding::NearestEven, 0) => (a as f32).mul_add(b as f32, c as f32).to_bits() as u64,
            (Self::F64, Rounding::NearestEven, 0) => a.mul_add(b, c).to_bits(),
            _ => {
                let sum = Exact::of(a).times(Exact::of(b)).plus(Exact::of(c), rounding);
                self.round(Exact { exponent: sum.exponent + scale, ..sum }, rounding)
            }
        }
    }

    fn with_sign(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign() } else { magnitude }
    }

    fn round(self, exact: Exact, rounding: Rounding) -> u64 {
        if exact.mantissa == 0 {
            return self.with_sign(exact.negative, 0);
        }
        let Exact { negative, mantissa, exponent } = exact.normalized();
        let biased = exponent + Exact::TOP as i32 + self.bias();
        let dropped = Exact::TOP - self.fraction_bits() + (1 - biased).max(0) as u32;
        // Two bits stay below the last place: the half, and whether anything follows it.
        let kept = shift_sticky(mantissa, dropped - 2) as u64;
        let away = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let nearest = rounding == Rounding::NearestEven;
        let up = if nearest { kept & 3 == 3 || kept & 7 == 6 } else { away && kept & 3 != 0 };
        // The leading bit adds one to the exponent's field, and so does a carry out of the fraction.
        let field = (biased - 1).clamp(0, 2 * self.bias()) as u64;
        let magnitude = (field << self.fraction_bits()) + (kept >> 2) + u64::from(up);
        self.with_sign(negative, magnitude.min(self.infinity() - u64::from(!nearest && !away)))
    }
}

impl Exact {
    /// Where a normalized mantissa has its leading bit, which leaves room for a sum.
    const TOP: u32 = 125;

    fn of(value: f64) -> Self {
        let (biased, fraction) = (Format::F64.exponent(value.to_bits()), value.to_bits() & ones(52));
        let mantissa = fraction | u64::from(biased != 0) << 52;
        Self { negative: value.is_sign_negative(), mantissa: mantissa.into(), exponent: biased.max(1) - 1075 }
    }

    fn normalized(self) -> Self {
        let shift = Self::TOP as i32 - self.mantissa.ilog2() as i32;
        let mantissa = if shift < 0 { shift_sticky(self.mantissa, -shift as u32) } else { self.mantissa << shift };
        Self { mantissa, exponent: self.exponent - shift, ..self }
    }

    fn times(self, other: Self) -> Self {
        Self {
            negative: self.negative != other.negative,
            mantissa: self.mantissa * other.mantissa,
            exponent: self.exponent + other.exponent,
        }
    }

    /// Exact, but for a sticky last bit.
    fn plus(self, other: Self, rounding: Rounding) -> Self {
        let opposed = self.negative != other.negative;
        let sum = match (self.mantissa, other.mantissa) {
            (_, 0) => self,
            (0, _) => other,
            _ => {
                let (a, b) = (self.normalized(), other.normalized());
                let (large, small) = if (a.exponent, a.mantissa) >= (b.exponent, b.mantissa) { (a, b) } else { (b, a) };
                let aligned = shift_sticky(small.mantissa, (large.exponent - small.exponent) as u32);
                Self { mantissa: if opposed { large.mantissa - aligned } else { large.mantissa + aligned }, ..large }
            }
        };
        if sum.mantissa == 0 && opposed { Self { negative: rounding == Rounding::Down, ..sum } } else { sum }
    }
}

/// Shifts right, and sets the last bit if any that fell off was set.
fn shift_sticky(bits: u128, count: u32) -> u128 {
    let kept = bits.unbounded_shr(count);
    kept | u128::from(kept.unbounded_shl(count) != bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values whose exponents lie close together or near the ends, where rounding is hardest.
    fn sample(random: &mut fastrand::Rng, format: Format) -> f64 {
        let exponent = [0, format.bias() / 2, format.bias(), 2 * format.bias() - 3][random.usize(..4)];
        let fraction = random.u64(..) << random.u32(..50) & ones(format.fraction_bits());
        let magnitude = ((exponent + random.i32(0..4)) as u64) << format.fraction_bits() | fraction;
        format.decode(format.with_sign(random.bool(), magnitude))
    }

    #[test]
    fn exact_arithmetic_agrees_with_the_host() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in [Format::F32, Format::F64] {
            for _ in 0..20_000 {
                let [a, b, c] = [(); 3].map(|()| sample(&mut random, format));
                let exact = Exact::of(a).times(Exact::of(b)).plus(Exact::of(c), Rounding::NearestEven);
                let host = format.fma([a, b, c], 0, Rounding::NearestEven);
                assert_eq!(format.round(exact, Rounding::NearestEven), host, "{a:e} * {b:e} + {c:e}");
            }
        }
    }

    #[test]
    fn directed_rounding_brackets_the_value() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let value = (random.f64() - 0.5) * 2f64.powi(random.i32(-30..20));
            let [down, up, zero] =
                [Rounding::Down, Rounding::Up, Rounding::TowardZero].map(|mode| Format::F16.encode(value, mode));
            assert!(Format::F16.decode(down) <= value && value <= Format::F16.decode(up), "{value:e}");
            assert!(down.abs_diff(up) <= 1, "{value:e}");
            assert_eq!(zero, down.min(up), "{value:e}");
        }
    }

    #[test]
    fn nans_and_zeros_keep_what_they_should() {
        assert_eq!(Format::F16.encode(Format::F32.decode(0xFF80_2000), Rounding::NearestEven), 0xFE01);
        assert_eq!(Format::F16.fma([1.0, 1.0, -1.0], 0, Rounding::Down), 0x8000);
        assert_eq!(Format::F16.fma([-0.0, 1.0, 0.0], 0, Rounding::Up), 0);
    }
}
