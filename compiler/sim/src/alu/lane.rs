//! What an arithmetic instruction sees in one lane, and which bits of its result are defined.

use super::softfloat::{Format, Rounding};
use crate::Nudge;
use crate::mode::Mode;
use crate::value::{Value, ones, signed};

/// How an operand's bits are read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Format),
}

impl Type {
    pub(crate) const U16: Self = Self::Unsigned(16);
    pub(crate) const U32: Self = Self::Unsigned(32);
    pub(crate) const I16: Self = Self::Signed(16);
    pub(crate) const I32: Self = Self::Signed(32);
    pub(crate) const F16: Self = Self::Float(Format::F16);
    pub(crate) const F32: Self = Self::Float(Format::F32);

    /// Reads a part of an opcode's name, such as `u24` or `bf16`.
    pub(crate) fn named(word: &str) -> Option<Self> {
        Some(match word {
            "f16" => Self::F16,
            "bf16" => Self::Float(Format::Bf16),
            "f32" => Self::F32,
            "f64" => Self::Float(Format::F64),
            _ => match word.split_at_checked(1)? {
                ("b" | "u", bits) => Self::Unsigned(bits.parse().ok()?),
                ("i", bits) => Self::Signed(bits.parse().ok()?),
                _ => return None,
            },
        })
    }

    #[inline(always)]
    pub(crate) const fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    #[inline(always)]
    pub(crate) const fn format(self) -> Format {
        match self {
            Self::Float(format) => format,
            Self::Unsigned(bits) | Self::Signed(bits) if bits == 64 => Format::F64,
            _ => Format::F32,
        }
    }

    #[inline(always)]
    const fn integer(self, bits: u64) -> i128 {
        match self {
            Self::Signed(count) => signed(bits, count) as i128,
            _ => (bits & ones(self.bits())) as i128,
        }
    }

    /// The nearest value of this integer type, as its bits.
    pub(crate) fn saturate(self, value: i128) -> u64 {
        let lowest = if let Self::Signed(bits) = self { -1 << (bits - 1) } else { 0 };
        value.clamp(lowest, lowest + i128::from(ones(self.bits()))) as u64 & ones(self.bits())
    }
}

/// What an instruction computes in one lane. It may set [`Lane::flag`] as a second result.
pub(crate) type Compute = fn(&mut Lane) -> u64;

/// What is the same for each lane and each execution of an instruction.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Function {
    pub compute: Compute,
    pub sources: [Type; 3],
    pub result: Type,
    pub clamp: bool,
    /// The power of two by which the output modifier scales a float.
    pub output_scale: i32,
    /// A few bits of the instruction that pick one member of a family, such as a comparison's condition.
    pub variant: u32,
}

/// The inputs of one lane. Integer sources read as `i`, `j`, `k`, and float ones as `x`, `y`, `z`.
pub(crate) struct Lane {
    pub a: u64,
    pub b: u64,
    pub c: u64,
    /// The lane's bit of a mask, or SCC: a carry, a condition or a comparison's result.
    pub flag: bool,
    pub index: usize,
    pub function: Function,
    pub mode: Mode,
    pub nudge: Nudge,
}

impl Lane {
    pub(crate) fn new(function: Function, mode: Mode, nudge: Nudge) -> Self {
        Self { a: 0, b: 0, c: 0, flag: false, index: 0, function, mode, nudge }
    }

    /// Gives the result and the flag.
    #[inline]
    pub(crate) fn evaluate(&mut self, a: Value, b: Value, c: Value, flag: Value) -> (Value, Value) {
        (self.a, self.b, self.c, self.flag) = (a.bits, b.bits, c.bits, flag.bits != 0);
        let result = Value { bits: (self.function.compute)(self), undefined: 0 };
        let results = (result, Value { bits: self.flag as u64, undefined: 0 });
        if a.undefined | b.undefined | c.undefined | flag.undefined == 0 {
            return results;
        }
        self.probe([a, b, c], flag, results)
    }

    /// Finds the bits that undefined inputs can change, by trying other values for them. That needs no rule for each
    /// instruction, and never calls a bit undefined that is not: masks, shifts and selects come out exactly.
    #[cold]
    fn probe(&mut self, sources: [Value; 3], flag: Value, mut results: (Value, Value)) -> (Value, Value) {
        let [a, b, _] = sources.map(|source| source.bits);
        let signs = self.function.sources.map(|ty| 1 << (ty.bits() - 1));
        let fillings = [
            [0; 3],
            [u64::MAX; 3],
            [0, u64::MAX, 0],
            [u64::MAX, 0, 1],
            // The two ends of a signed range, then what makes the first two sources equal.
            [signs[0], !signs[1], signs[2]],
            [!signs[0], signs[1], !signs[2]],
            [b, a, 0],
            // Ordinary numbers in every float format.
            [0x4039_B5A7_42C6_4D93, 0x3FE6_4A58_3F39_B26D, 0xC001_3C3C_C0A5_C5A5],
        ];
        let width = ones(self.function.result.bits());
        for (round, filling) in fillings.iter().enumerate() {
            let fill = |at: usize| sources[at].bits & !sources[at].undefined | filling[at] & sources[at].undefined;
            (self.a, self.b, self.c) = (fill(0), fill(1), fill(2));
            self.flag = if flag.undefined == 0 { flag.bits != 0 } else { round % 2 == 1 };
            results.0.undefined |= ((self.function.compute)(self) ^ results.0.bits) & width;
            results.1.undefined |= u64::from(self.flag) ^ results.1.bits;
        }
        results
    }

    #[inline(always)]
    pub(crate) fn i(&self) -> i128 {
        self.function.sources[0].integer(self.a)
    }

    #[inline(always)]
    pub(crate) fn j(&self) -> i128 {
        self.function.sources[1].integer(self.b)
    }

    #[inline(always)]
    pub(crate) fn k(&self) -> i128 {
        self.function.sources[2].integer(self.c)
    }

    /// The width of the result.
    #[inline(always)]
    pub(crate) fn width(&self) -> u32 {
        self.function.result.bits()
    }

    /// A shift count, which wraps at the result's width.
    #[inline(always)]
    pub(crate) fn count(&self, bits: u64) -> u32 {
        bits as u32 & (self.width() - 1)
    }

    /// An integer result: it wraps, or saturates under `clamp`.
    #[inline(always)]
    pub(crate) fn int(&self, value: i128) -> u64 {
        if self.function.clamp { self.function.result.saturate(value) } else { value as u64 }
    }

    /// An integer result whose flag says that it did not fit: a carry, a borrow or an overflow.
    #[inline(always)]
    pub(crate) fn carrying(&mut self, value: i128) -> u64 {
        self.flag = self.function.result.integer(value as u64) != value;
        self.int(value)
    }

    /// A result that is only the flag.
    #[inline(always)]
    pub(crate) fn condition(&mut self, holds: bool) -> u64 {
        self.flag = holds;
        0
    }

    /// Reads a float as the mode says.
    #[inline(always)]
    pub(crate) fn float(&self, format: Format, bits: u64) -> f64 {
        format.decode(if self.mode.keeps_denormal_inputs(format) { bits } else { format.flush(bits) })
    }

    #[inline(always)]
    pub(crate) fn x(&self) -> f64 {
        self.float(self.function.sources[0].format(), self.a)
    }

    #[inline(always)]
    pub(crate) fn y(&self) -> f64 {
        self.float(self.function.sources[1].format(), self.b)
    }

    #[inline(always)]
    pub(crate) fn z(&self) -> f64 {
        self.float(self.function.sources[2].format(), self.c)
    }

    /// The format of the result.
    #[inline(always)]
    pub(crate) fn format(&self) -> Format {
        self.function.result.format()
    }

    #[inline(always)]
    pub(crate) fn rounding(&self) -> Rounding {
        self.mode.rounding(self.format())
    }

    /// A float result that is exact as an `f64`.
    pub(crate) fn round(&self, value: f64) -> u64 {
        self.finish(self.format().encode(value, self.rounding()))
    }

    pub(crate) fn fma(&self, a: f64, b: f64, c: f64) -> u64 {
        self.finish(self.format().fma([a, b, c], 0, self.rounding()))
    }

    pub(crate) fn add(&self, a: f64, b: f64) -> u64 {
        self.fma(a, 1.0, b)
    }

    pub(crate) fn mul(&self, a: f64, b: f64) -> u64 {
        // Adding a zero of the product's sign changes nothing in any rounding mode.
        self.fma(a, b, if a.is_sign_negative() == b.is_sign_negative() { 0.0 } else { -0.0 })
    }

    /// Applies the denormal mode, the output modifier and `clamp` to a rounded result.
    pub(crate) fn finish(&self, mut bits: u64) -> u64 {
        let format = self.format();
        if !self.mode.keeps_denormal_outputs(format) {
            bits = format.flush(bits);
        }
        if self.function.output_scale != 0 && self.mode.allows_output_modifier(format) {
            bits = format.flush(format.scaled(format.decode(bits), self.function.output_scale, self.rounding()));
            if bits == format.sign() {
                bits = 0;
            }
        }
        if self.function.clamp {
            let value = format.decode(bits);
            if value <= 0.0 || value.is_nan() && self.mode.clamps_nan() {
                bits = 0;
            } else if value > 1.0 {
                bits = format.encode(1.0, Rounding::NearestEven);
            }
        }
        bits
    }
}
