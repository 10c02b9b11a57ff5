//! Named values: special registers, inline floats, the symbols of fields, and the parts of packed constants.

use super::{Processor, Segment, Set, Special, WaveSize, gather, scatter};
use crate::generated::symbols::{SPECIAL_VARIANTS, SPECIALS};

/// A special register on some processors.
pub(crate) struct SpecialRow {
    pub special: Special,
    pub name: &'static str,
    /// How it is printed.
    pub text: &'static str,
    pub code: u8,
    /// Bit `n - 1` is set if it can stand for `n` registers.
    pub widths: u32,
    /// What an operand's class must allow.
    pub class: u16,
    pub on: Set,
}

impl Special {
    /// Every special register of any processor.
    pub fn all() -> impl Iterator<Item = Self> {
        SPECIAL_VARIANTS.iter().copied()
    }

    /// `vcc` as a lane mask of this wave size.
    #[inline]
    pub fn vcc(wave: WaveSize) -> Self {
        if wave == WaveSize::Wave32 { Self::VccLo } else { Self::Vcc }
    }

    /// `exec` as a lane mask of this wave size.
    #[inline]
    pub fn exec(wave: WaveSize) -> Self {
        if wave == WaveSize::Wave32 { Self::ExecLo } else { Self::Exec }
    }

    pub(crate) fn rows(self) -> impl Iterator<Item = &'static SpecialRow> {
        SPECIALS.iter().filter(move |row| row.special == self)
    }

    /// Whether a processor has it.
    pub fn exists_on(self, processor: Processor) -> bool {
        self.rows().any(|row| row.on.contains(processor))
    }

    /// How LLVM prints it.
    pub fn name(self) -> &'static str {
        self.rows().next().map_or("", |row| row.text)
    }

    /// The register with this name, with or without a `src_` that it may have.
    pub fn from_name(name: &str) -> Option<Self> {
        SPECIALS.iter().find(|row| row.text == name || row.name == name).map(|row| row.special)
    }
}

/// An inline float.
pub(crate) struct FloatConstant {
    pub code: u8,
    /// For narrow types, and for f64.
    pub text: [&'static str; 2],
    /// As f16, bf16, f32 and f64.
    pub bits: [u64; 4],
    pub on: Set,
}

/// A name for a value of a field. What `pair` holds depends on the set.
#[derive(Debug)]
pub(crate) struct Symbol {
    pub name: &'static str,
    pub value: u16,
    pub pair: (u8, u8),
    pub on: Set,
}

impl Symbol {
    /// Whether `pair`, as a range, holds a number.
    pub(crate) fn spans(&self, number: i64) -> bool {
        (i64::from(self.pair.0)..=i64::from(self.pair.1)).contains(&number)
    }
}

/// A set of symbols. Of two for one value, the first is printed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Symbols(pub &'static [Symbol]);

impl Symbols {
    pub(crate) fn on(self, processor: Processor) -> impl Iterator<Item = &'static Symbol> + Clone {
        self.0.iter().filter(move |symbol| symbol.on.contains(processor))
    }

    pub(crate) fn named(self, name: &str, processor: Processor) -> Option<&'static Symbol> {
        self.on(processor).find(|symbol| symbol.name == name)
    }

    pub(crate) fn valued(self, value: i64, processor: Processor) -> Option<&'static Symbol> {
        self.on(processor).find(|symbol| i64::from(symbol.value) == value)
    }
}

/// A part of a packed constant, such as a counter of `s_waitcnt`: its name, and its bits on some processors.
#[derive(Clone, Copy)]
pub(crate) struct Part(pub &'static str, pub &'static [(Set, &'static [Segment])]);

impl Part {
    /// Its bits on a processor, which are none if the processor lacks it.
    pub(crate) fn on(self, processor: Processor) -> Bits {
        Bits(self.1.iter().find(|(on, _)| on.contains(processor)).map_or(&[], |&(_, segments)| segments))
    }

    /// Its bits, for a part that lies in one place on all processors that have it.
    pub(crate) fn bits(self) -> Bits {
        Bits(self.1[0].1)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Bits(&'static [Segment]);

impl Bits {
    pub(crate) fn get(self, packed: i64) -> i64 {
        gather(self.0, packed as u128) as i64
    }

    /// `value` in its place.
    pub(crate) fn place(self, value: i64) -> i64 {
        scatter(self.0, value as u64) as i64
    }

    /// `packed` with this part replaced.
    pub(crate) fn replace(self, packed: i64, value: i64) -> i64 {
        packed & !self.mask() | self.place(value)
    }

    pub(crate) fn max(self) -> i64 {
        self.get(-1)
    }

    pub(crate) fn mask(self) -> i64 {
        self.place(-1)
    }
}
