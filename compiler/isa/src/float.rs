//! Floats in assembly text.

/// Reads a decimal float, `inf`, `nan`, or a hexadecimal one such as `0x1.8p1`, rounded to nearest.
pub(crate) fn parse_f64(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| hexadecimal(text, f64::MANTISSA_DIGITS, f64::MIN_EXP))
}

/// The same for single precision, rounded only once.
pub(crate) fn parse_f32(text: &str) -> Option<f32> {
    text.parse().ok().or_else(|| Some(hexadecimal(text, f32::MANTISSA_DIGITS, f32::MIN_EXP)? as f32))
}

/// The value, rounded to a format with so many bits of precision and this least exponent.
fn hexadecimal(text: &str, precision: u32, least_exponent: i32) -> Option<f64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (digits, exponent) = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let (mut bits, mut exponent) = (0_u64, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        // Digits beyond those that fit only break a tie.
        (bits, exponent) =
            if bits >> 60 == 0 { (bits << 4 | digit, exponent) } else { (bits | digit.min(1), exponent + 4) };
    }
    let width = i64::from(u64::BITS - bits.leading_zeros());
    let unit = ((exponent + width).max(least_exponent.into()) - i64::from(precision)).max(exponent);
    let (bits, dropped) = (u128::from(bits) << 1, (unit - exponent + 1).min(100));
    let rounded = (bits + (1 << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
    // In two steps, as the power alone may be out of range.
    let power = |exponent: i64| f64::from_bits(((exponent.min(1023) + 1023) as u64) << 52);
    let value = rounded as f64 * power(unit / 2) * power(unit - unit / 2);
    Some(if text.starts_with('-') { -value } else { value })
}

#[cfg(test)]
mod tests {
    use super::{parse_f32, parse_f64};

    #[test]
    fn hexadecimal_floats_are_rounded_once_and_to_even() {
        for (text, bits) in [
            ("0x1.8p1", 0x4040_0000),
            ("-0x.8P+1", 0xbf80_0000),
            ("0x1.000001p0", 0x3f80_0000),
            ("0x1.000003p0", 0x3f80_0002),
            ("0x1.00000100000000000001p0", 0x3f80_0001),
            ("0x1p-149", 1),
            ("0x1p-150", 0),
            ("0x1.8p-150", 1),
            ("0x1p128", 0x7f80_0000),
            ("-0x0p99999", 0x8000_0000),
        ] {
            assert_eq!(parse_f32(text).map(f32::to_bits), Some(bits), "{text}");
        }
        assert_eq!(parse_f64("0x1.fffffffffffff8p0"), Some(2.0));
        assert_eq!(parse_f64("0x1.fffffffffffffp1023"), Some(f64::MAX));
        assert_eq!(parse_f64("0x1p-1074").map(f64::to_bits), Some(1));
        assert_eq!(parse_f64("0x1p-99999"), Some(0.0));
        assert_eq!(["0x1.8", "0xp1", "0x1p", "0x1gp1"].map(parse_f64), [None; 4]);
    }
}
