//! Floats of every format, to text and back without loss.

use std::io::Write;

use crate::generated::tables::FLOATS;

/// A binary float with a sign, a biased exponent and a fraction.
#[derive(Debug)]
pub(crate) struct FloatFormat {
    pub(crate) name: &'static str,
    pub(crate) width: u32,
    pub(crate) fraction: u32,
    /// The optional operand of `OpTypeFloat`.
    pub(crate) encoding: Option<u32>,
    /// It has no infinity, and only all ones is not a number.
    pub(crate) finite: bool,
}

impl FloatFormat {
    pub(crate) fn find(width: u32, encoding: Option<u32>) -> Option<&'static Self> {
        FLOATS.iter().find(|format| format.width == width && format.encoding == encoding)
    }

    /// The name of an encoding, whatever width it is given, or else of a width.
    pub(super) fn name_of(width: u32, encoding: Option<u32>) -> Option<&'static str> {
        let encoded = FLOATS.iter().find(|format| encoding.is_some() && format.encoding == encoding);
        encoded.or(Self::find(width, None)).map(|format| format.name)
    }

    fn top_exponent(&self) -> u64 {
        (1 << (self.width - 1 - self.fraction)) - 1
    }

    fn bias(&self) -> i64 {
        (self.top_exponent() >> 1) as i64
    }

    fn native_digits(&self) -> Option<usize> {
        match (self.width, self.encoding) {
            (32, None) => Some(9),
            (64, None) => Some(17),
            _ => None,
        }
    }

    /// The sign, and the magnitude as an integer times a power of two. The top exponent counts as any other.
    fn unpack(&self, bits: u64) -> (bool, u64, i64) {
        let (exponent, fraction) = (bits >> self.fraction & self.top_exponent(), bits & ((1 << self.fraction) - 1));
        let integer = fraction | u64::from(exponent != 0) << self.fraction;
        (bits >> (self.width - 1) & 1 == 1, integer, exponent.max(1) as i64 - self.bias() - i64::from(self.fraction))
    }

    /// The bits of `integer` times two to the `power`, rounded toward zero, unless that is beyond the top exponent.
    fn pack(&self, integer: u64, power: i64) -> Option<u64> {
        let Some(leading) = integer.checked_ilog2() else { return Some(0) };
        let exponent = (power + i64::from(leading) + self.bias()).max(1);
        let shift = exponent - self.bias() - i64::from(self.fraction) - power;
        let significand = if shift < 0 { integer << -shift } else { integer.unbounded_shr(shift.min(64) as u32) };
        (exponent <= self.top_exponent() as i64).then(|| ((exponent as u64 - 1) << self.fraction) + significand)
    }

    fn is_number(&self, magnitude: u64) -> bool {
        if self.finite {
            magnitude + 1 != 1 << (self.width - 1)
        } else {
            magnitude >> self.fraction != self.top_exponent()
        }
    }

    /// Its value, to the precision of an `f64`.
    pub(crate) fn value(&self, bits: u64) -> f64 {
        let (negative, integer, power) = self.unpack(bits);
        let magnitude = match self.width {
            64 => return f64::from_bits(bits),
            _ if self.is_number(bits & !(1 << (self.width - 1))) => integer as f64 * 2_f64.powi(power as i32),
            _ if integer == 1 << self.fraction => f64::INFINITY,
            _ => f64::NAN,
        };
        if negative { -magnitude } else { magnitude }
    }

    /// Writes ordinary values of 32 and 64 bits in decimal, and the rest in hexadecimal.
    pub(super) fn write(&self, bits: u64, out: &mut Vec<u8>) {
        let (negative, integer, power) = self.unpack(bits);
        if negative {
            out.push(b'-');
        }
        let magnitude = bits & !(1 << (self.width - 1));
        let is_ordinary = integer == 0 || integer >> self.fraction != 0 && self.is_number(magnitude);
        match self.native_digits().filter(|_| is_ordinary) {
            Some(digits) => write_decimal(self.value(magnitude), digits, out),
            None => write_hexadecimal(integer, power, out),
        }
    }

    pub(super) fn parse(&self, text: &str) -> Result<u64, String> {
        let (sign, unsigned) = match text.strip_prefix('-') {
            Some(unsigned) => (1 << (self.width - 1), unsigned),
            None => (0, text.strip_prefix('+').unwrap_or(text)),
        };
        let malformed = || format!("`{text}` is not a float such as 1.5, 2e-3 or 0x1.8p+0");
        let magnitude = if let Some(hex) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
            let (integer, power) = parse_hexadecimal(hex).ok_or_else(malformed)?;
            self.pack(integer, power).or((!self.finite).then_some(self.top_exponent() << self.fraction))
        } else if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return Err(malformed());
        } else if self.width > 32 {
            Some(unsigned.parse::<f64>().map_err(|_| malformed())?.to_bits()).filter(|bits| self.is_number(*bits))
        } else {
            // As in SPIRV-Tools, a narrower float is the nearest `f32`, cut short.
            let single = unsigned.parse::<f32>().map_err(|_| malformed())?;
            let (_, integer, power) = SINGLE.unpack(single.to_bits().into());
            self.pack(integer, power).filter(|bits| self.is_number(*bits))
        };
        Ok(sign | magnitude.ok_or_else(|| format!("`{text}` is too large for a {}-bit float", self.width))?)
    }
}

pub(super) const SINGLE: FloatFormat =
    FloatFormat { name: "float", width: 32, fraction: f32::MANTISSA_DIGITS - 1, encoding: None, finite: false };

/// As C's `%.*g` does.
fn write_decimal(value: f64, precision: usize, out: &mut Vec<u8>) {
    if value < 1e9 && f64::from(value as u32) == value {
        return super::number::write_unsigned(value as u64, out);
    }
    let scientific = format!("{value:.*e}", precision - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let digits = mantissa.replace('.', "");
    let is_fixed = (-4..precision as i32).contains(&exponent);
    let padded = if is_fixed && exponent < 0 { "0".repeat(-exponent as usize) + &digits } else { digits };
    let (whole, fraction) = padded.split_at(if is_fixed { exponent.max(0) as usize + 1 } else { 1 });
    let fraction = fraction.trim_end_matches('0');
    _ = write!(out, "{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." });
    if !is_fixed {
        _ = write!(out, "e{exponent:+03}");
    }
}

fn write_hexadecimal(integer: u64, power: i64, out: &mut Vec<u8>) {
    let Some(leading) = integer.checked_ilog2() else { return out.extend(b"0x0p+0") };
    let fraction = format!("{:016x}", integer.unbounded_shl(64 - leading));
    let fraction = fraction.trim_end_matches('0');
    _ = write!(out, "0x1{}{fraction}p{:+}", if fraction.is_empty() { "" } else { "." }, power + i64::from(leading));
}

/// Reads `1.8p+3` as an integer times a power of two. Digits beyond the 60th bit are dropped.
fn parse_hexadecimal(text: &str) -> Option<(u64, i64)> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (mut integer, mut power) = (0_u64, i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64);
    for digit in whole.chars().chain(fraction.chars()) {
        match (digit.to_digit(16)?, integer >> 60) {
            (digit, 0) => integer = integer << 4 | u64::from(digit),
            _ => power += 4,
        }
    }
    (whole.len() + fraction.len() > 0).then_some((integer, power))
}
