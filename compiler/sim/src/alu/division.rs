//! The steps around a division by Newton's method, and the table for reducing large angles.

use super::{Format, Lane, Rounding};
use crate::value::ones;

/// The power of two by which operands are moved away from the ends of the range.
fn step(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// `v_div_scale`: scales the first source, which is the denominator (the second) or the numerator (the third).
/// The flag says that only one of the two is scaled, so that the quotient must be scaled back.
pub(super) fn scale(l: &mut Lane) -> u64 {
    let format = l.format();
    let [value, denominator, numerator] = [l.a, l.b, l.c].map(|bits| format.decode(bits));
    let tiny = |value: f64| value.abs() < format.smallest_normal();
    let only = |scaled: f64, by: i32| (if value == scaled { by } else { 0 }, true);
    let (up, huge_ratio) = (step(format), if format == Format::F64 { 768 } else { 96 });
    if numerator == 0.0 || denominator == 0.0 {
        l.flag = false;
        return l.round(f64::NAN);
    }
    let by;
    (by, l.flag) = match (tiny(denominator.recip()), tiny(numerator / denominator)) {
        _ if format.exponent(l.c) - format.exponent(l.b) >= huge_ratio => only(denominator, up),
        _ if tiny(denominator) => (up, false),
        // The manuals scale the denominator up here, which would overflow it.
        (true, true) => only(denominator, -up),
        (true, false) => (-up, false),
        (false, true) => only(numerator, up),
        _ if format.exponent(l.c) <= format.fraction_bits() as i32 + 1 => (up, false),
        _ => (0, false),
    };
    l.finish(format.scaled(l.x(), by, l.rounding()))
}

/// `v_div_fmas`: the last step, which undoes the scaling before it rounds. The addend is the scaled quotient, so its
/// size tells the direction. The manuals give one fixed factor, which cannot undo both of `v_div_scale`'s.
pub(super) fn scaled_fma(l: &mut Lane) -> u64 {
    let format = l.format();
    let sources = [l.a, l.b, l.c].map(|bits| format.decode(bits));
    let direction = if sources[2].abs() >= 1.0 { 1 } else { -1 };
    l.finish(format.fma(sources, i32::from(l.flag) * direction * step(format), l.rounding()))
}

/// `v_div_fixup`: the quotient, or what IEEE 754 asks for where the iteration does not apply.
pub(super) fn fix_up(l: &mut Lane) -> u64 {
    let (format, quotient, denominator, numerator) = (l.format(), l.x(), l.y(), l.z());
    let sign = if numerator.is_sign_negative() == denominator.is_sign_negative() { 1.0 } else { -1.0 };
    let ordinary = |value: f64| value.is_finite() && value != 0.0;
    let power = |exponent| l.finish(format.scaled(sign, exponent, l.rounding()));
    match [numerator, denominator].into_iter().find(|value| value.is_nan()) {
        Some(nan) => l.round(nan),
        None if (numerator / denominator).is_nan() => l.round(-f64::NAN),
        None if !ordinary(numerator) || !ordinary(denominator) => l.round(numerator / denominator),
        None if format.exponent(l.c) - format.exponent(l.b) < -format.bias() - format.fraction_bits() as i32 => {
            power(-5000)
        }
        None if !quotient.is_finite() => power(5000),
        None => l.round(quotient.copysign(sign)),
    }
}

/// The first 1201 bits of 2/pi.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, 0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0,
    0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4,
    0x9C845F8BBDF9283B, 0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D,
    0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B0000,
];

/// `v_trig_preop_f64`: 53 bits of 2/pi, past those that would only add whole turns to the first source.
pub(super) fn two_over_pi(l: &mut Lane) -> u64 {
    let exponent = Format::F64.exponent(l.a);
    let skipped = 53 * (l.b & 31) as i32 + (exponent - 1077).max(0);
    let word = |at: i32| u128::from(TWO_OVER_PI.get(at as usize).copied().unwrap_or(0));
    let window = word(skipped / 64) << 64 | word(skipped / 64 + 1);
    let bits = (window >> (128 - 53 - skipped % 64)) as u64 & ones(53);
    let scale = if exponent >= 1968 { 128 } else { 0 } - 53 - skipped;
    l.finish(Format::F64.scaled(bits as f64, scale, Rounding::TowardZero))
}
