//! Named values: special registers, inline floats, the symbols of fields, and the parts of packed constants.

use super::{Processor, Segment, Set, Special, WaveSize};
use crate::generated::symbols::{SPECIAL_VARIANTS, SPECIALS};

/// The names of a set mostly differ at their ends, and looking there first saves a call.
#[inline]
fn is_same(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.as_bytes().last() == b.as_bytes().last() && a == b
}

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

    #[inline]
    pub(crate) fn rows(self) -> impl Iterator<Item = &'static SpecialRow> {
        static FIRST_ROWS: [u8; SPECIAL_VARIANTS.len()] = {
            let (mut first, mut index) = ([0; SPECIAL_VARIANTS.len()], SPECIALS.len());
            while index > 0 {
                index -= 1;
                first[SPECIALS[index].special as usize] = index as u8;
            }
            first
        };
        SPECIALS[FIRST_ROWS[self as usize].into()..].iter().filter(move |row| row.special == self)
    }

    /// Whether a processor has it.
    pub fn exists_on(self, processor: Processor) -> bool {
        self.rows().any(|row| row.on.contains(processor))
    }

    /// How LLVM prints it.
    #[inline]
    pub fn name(self) -> &'static str {
        self.rows().next().map_or("", |row| row.text)
    }

    /// The register with this name, with or without a `src_` that it may have.
    pub fn from_name(name: &str) -> Option<Self> {
        SPECIALS.iter().find(|row| is_same(row.text, name) || is_same(row.name, name)).map(|row| row.special)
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
    #[inline]
    pub(crate) fn spans(&self, number: i64) -> bool {
        (i64::from(self.pair.0)..=i64::from(self.pair.1)).contains(&number)
    }
}

/// A set of symbols. Of two for one value, the first is printed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Symbols(pub &'static [Symbol]);

impl Symbols {
    #[inline]
    pub(crate) fn on(self, processor: Processor) -> impl Iterator<Item = &'static Symbol> + Clone {
        self.0.iter().filter(move |symbol| symbol.on.contains(processor))
    }

    #[inline]
    pub(crate) fn named(self, name: &str, processor: Processor) -> Option<&'static Symbol> {
        self.0.iter().find(|symbol| is_same(symbol.name, name) && symbol.on.contains(processor))
    }

    #[inline]
    pub(crate) fn valued(self, value: i64, processor: Processor) -> Option<&'static Symbol> {
        self.0.iter().find(|symbol| i64::from(symbol.value) == value && symbol.on.contains(processor))
    }
}

/// A part of a packed constant, such as a counter of `s_waitcnt`: its name, and its bits on some processors.
#[derive(Clone, Copy)]
pub(crate) struct Part(pub &'static str, pub &'static [(Set, &'static [Segment])]);

impl Part {
    /// Its bits on a processor, which are none if the processor lacks it.
    #[inline]
    pub(crate) fn on(self, processor: Processor) -> Bits {
        Bits(self.1.iter().find(|(on, _)| on.contains(processor)).map_or(&[], |&(_, segments)| segments))
    }

    /// Its bits, for a part that lies in one place on all processors that have it.
    #[inline]
    pub(crate) fn bits(self) -> Bits {
        Bits(self.1[0].1)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Bits(&'static [Segment]);

impl Bits {
    #[inline]
    pub(crate) fn get(self, packed: i64) -> i64 {
        self.0.iter().fold(0, |value, segment| value | segment.get(packed as u64)) as i64
    }

    /// `value` in its place.
    #[inline]
    pub(crate) fn place(self, value: i64) -> i64 {
        self.0.iter().fold(0, |packed, segment| packed | segment.place(value as u64)) as i64
    }

    /// `packed` with this part replaced.
    #[inline]
    pub(crate) fn replace(self, packed: i64, value: i64) -> i64 {
        packed & !self.mask() | self.place(value)
    }

    #[inline]
    pub(crate) fn max(self) -> i64 {
        self.get(-1)
    }

    #[inline]
    pub(crate) fn mask(self) -> i64 {
        self.place(-1)
    }
}
