//! The descriptors through which shaders reach images, samplers and buffers.
//!
//! ```
//! use opsmith_isa::resource::{Field, Image};
//!
//! let target: opsmith_isa::Target = "gfx1030".parse()?;
//! let image = Image::new(target.processor).with(Field::ImageWidth, 639);
//! assert_eq!(image.words[1..3], [3 << 30, 159]);
//! assert_eq!(image.get(Field::ImageWidth), 639);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

/// An enum of the values that a field takes.
macro_rules! values {
    ($name:ident, $about:literal, $($variant:ident = $code:literal),*) => {
        #[doc = $about]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        #[non_exhaustive]
        pub enum $name { $($variant = $code),* }

        impl $name {
            /// What its field holds.
            pub const fn code(self) -> u64 {
                self as u64
            }

            /// The value that a field's contents stand for.
            pub const fn from_code(code: u64) -> Option<Self> {
                match code { $($code => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

#[rustfmt::skip]
#[path = "generated/tables.rs"]
mod generated;

pub use generated::{Blend, Border, Compare, DataFormat, Field, Filter, Kind, NumberFormat, RangeCheck, Select, Wrap};
use generated::{FORMAT_COLUMNS, FORMATS, PLACES};

use crate::Processor;

/// The size of an image's descriptor.
pub const IMAGE_BYTES: u32 = 32;
/// The size of a sampler's descriptor.
pub const SAMPLER_BYTES: u32 = 16;
/// The size of a buffer's descriptor.
pub const BUFFER_BYTES: u32 = 16;
/// What an image's address is a multiple of, and is counted in.
pub const IMAGE_ALIGNMENT: u64 = 256;

/// Where a field lies in its descriptor. It spans at most two words.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bits {
    /// The lowest bit, counted over all the words.
    pub low: u32,
    /// How many bits.
    pub width: u32,
}

impl Bits {
    const fn new(low: u32, width: u32) -> Self {
        Self { low, width }
    }

    /// The word in which it starts.
    pub const fn word(self) -> usize {
        (self.low / u32::BITS) as usize
    }

    /// The bit of that word at which it starts.
    pub const fn shift(self) -> u32 {
        self.low % u32::BITS
    }

    /// The greatest value that it holds.
    pub const fn max(self) -> u64 {
        u64::MAX >> (u64::BITS - self.width)
    }

    fn pair(self, words: &[u32]) -> u64 {
        words.iter().skip(self.word()).take(2).rfold(0, |pair, &word| pair << u32::BITS | u64::from(word))
    }

    /// Its value. Words that are missing count as zero.
    pub fn get(self, words: &[u32]) -> u64 {
        self.pair(words) >> self.shift() & self.max()
    }

    /// Gives it the low bits of `value`.
    pub fn set(self, words: &mut [u32], value: u64) {
        let pair = self.pair(words) & !(self.max() << self.shift()) | (value & self.max()) << self.shift();
        words.iter_mut().skip(self.word()).zip([pair, pair >> u32::BITS]).for_each(|(word, new)| *word = new as u32);
    }
}

fn holds(processors: u128, processor: Processor) -> bool {
    processors >> processor.index() & 1 != 0
}

impl Field {
    /// Where it lies, if the processor has it.
    pub fn bits(self, processor: Processor) -> Option<Bits> {
        PLACES[self as usize].iter().find(|(_, on)| holds(*on, processor)).map(|&(bits, _)| bits)
    }
}

/// The format of a texel.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Format {
    /// The widths of its channels.
    pub data: DataFormat,
    /// What their bits stand for.
    pub number: NumberFormat,
}

impl Format {
    /// Every format that all processors have.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(|&(data, number, _)| Self { data, number })
    }

    /// Each format with its one code, on a processor that has such codes.
    pub fn unified(processor: Processor) -> impl Iterator<Item = (Self, u64)> {
        let column = FORMAT_COLUMNS.iter().position(|&on| holds(on, processor));
        FORMATS.iter().map_while(move |&(data, number, codes)| Some((Self { data, number }, codes[column?].into())))
    }
}

/// The words of a descriptor, read and written by one processor's layout. The caller picks fields of the right kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Words<const N: usize> {
    /// Whose layout applies.
    pub processor: Processor,
    /// The descriptor.
    pub words: [u32; N],
}

/// An image's descriptor.
pub type Image = Words<{ IMAGE_BYTES as usize / 4 }>;
/// A sampler's descriptor.
pub type Sampler = Words<{ SAMPLER_BYTES as usize / 4 }>;
/// A buffer's descriptor.
pub type Buffer = Words<{ BUFFER_BYTES as usize / 4 }>;

impl<const N: usize> Words<N> {
    /// The fields of the one code, the data format and the number format.
    const FORMAT: [Field; 3] = match N * 4 == IMAGE_BYTES as usize {
        true => [Field::ImageFormat, Field::ImageDataFormat, Field::ImageNumberFormat],
        false => [Field::BufferFormat, Field::BufferDataFormat, Field::BufferNumberFormat],
    };

    /// All zeros.
    pub fn new(processor: Processor) -> Self {
        Self { processor, words: [0; N] }
    }

    /// A field's value, or 0 if the processor lacks it.
    pub fn get(&self, field: Field) -> u64 {
        field.bits(self.processor).map_or(0, |bits| bits.get(&self.words))
    }

    /// Sets a field to the low bits of `value`, if the processor has it.
    #[must_use]
    pub fn with(mut self, field: Field, value: u64) -> Self {
        field.bits(self.processor).inspect(|bits| bits.set(&mut self.words, value));
        self
    }

    /// The format of an image or a buffer, if it is one of [`Format::all`].
    pub fn format(&self) -> Option<Format> {
        let [code, data, number] = Self::FORMAT.map(|field| self.get(field));
        match DataFormat::from_code(data).zip(NumberFormat::from_code(number)) {
            Some((data, number)) => Format::all().find(|&it| it == Format { data, number }),
            None => Format::unified(self.processor).find(|&(_, other)| other == code).map(|(format, _)| format),
        }
    }

    /// Sets the format of an image or a buffer. Gives nothing if it cannot have that one.
    pub fn with_format(self, format: Format) -> Option<Self> {
        let [code, data, number] = Self::FORMAT;
        let unified = Format::unified(self.processor).find(|&(other, _)| other == format).map_or(0, |(_, code)| code);
        let new = self.with(code, unified).with(data, format.data.code()).with(number, format.number.code());
        (new.format() == Some(format)).then_some(new)
    }

    /// The descriptor as it lies in memory.
    pub fn bytes(&self) -> impl Iterator<Item = u8> + use<N> {
        self.words.into_iter().flat_map(u32::to_le_bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The assembler's names for the codes are checked against llvm-mc, and the overlay's come from the manuals.
    #[test]
    fn the_formats_of_buffers_have_the_codes_that_the_assembler_gives_them() {
        for name in ["gfx1010", "gfx1030", "gfx1100", "gfx1200"] {
            let target: crate::Target = name.parse().unwrap();
            let fits = |&(format, _): &(Format, u64)| Buffer::new(target.processor).with_format(format).is_some();
            let formats: Vec<_> = Format::unified(target.processor).filter(fits).collect();
            assert_eq!(formats.len(), 58);
            for (Format { data, number }, code) in formats {
                let named = format!("[BUF_FMT_{}_{number:?}]", &format!("{data:?}")[1..]).to_uppercase();
                let [named, numbered] = [named, code.to_string()].map(|format| {
                    crate::parse(&format!("tbuffer_load_format_x v0, off, s[0:3], s4 format:{format}"), target).unwrap()
                });
                assert_eq!(named, numbered, "{name}: {data:?} {number:?}");
            }
        }
    }
}
