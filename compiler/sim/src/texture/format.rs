//! Between a texel's bits and the four channels that a shader sees.

use std::sync::LazyLock;

use half::f16;
use opsmith_job::{Numeric, TexelFormat};

use crate::value::{Bytes, Value, float, ones, signed};

/// Every sRGB format has channels of 8 bits.
static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| std::array::from_fn(|code| from_srgb(code as f32 / 255.0)));

/// What a shader sees in a channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Select {
    Zero,
    One,
    /// The texel's channel with this place, counted from its lowest bits.
    Stored(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    /// The bits of each stored channel, the lowest first, or 0. None has over 32, or straddles a dword.
    pub widths: [u8; 4],
    /// A float of under 16 bits has no sign.
    pub numeric: Numeric,
    pub selects: [Select; 4],
}

impl Format {
    /// The stored channels in their own order, and then zeros, with an alpha of one.
    pub(crate) fn plain(widths: [u8; 4], numeric: Numeric) -> Self {
        let fill = [Select::Zero, Select::Zero, Select::Zero, Select::One];
        let selects = [0, 1, 2, 3].map(|at| if widths[at] > 0 { Select::Stored(at as u8) } else { fill[at] });
        Self { widths, numeric, selects }
    }

    /// How drivers describe a Vulkan format. A channel of 64 bits is two, and so is its alpha.
    pub(crate) fn of(format: TexelFormat) -> Self {
        let numeric = if format.numeric() == Numeric::Ufloat { Numeric::Sfloat } else { format.numeric() };
        if format.bits() == 64 {
            let selects = [Select::Stored(0), Select::Stored(1), Select::One, Select::Zero];
            return Self { widths: [32, 32, 0, 0], numeric, selects };
        }
        let mut new = Self::plain([0; 4], numeric);
        let channels = [0, 1, 2, 3].map(|index| format.channel(index));
        for (select, channel) in new.selects.iter_mut().zip(channels.into_iter().flatten()) {
            let place = channels.iter().flatten().filter(|other| other.low < channel.low).count();
            (*select, new.widths[place]) = (Select::Stored(place as u8), channel.bits as u8);
        }
        new
    }

    /// The bytes of a texel.
    #[inline]
    pub(crate) fn size(&self) -> u32 {
        let [a, b, c, d] = self.widths;
        (a as u32 + b as u32 + c as u32 + d as u32) / 8
    }

    pub(crate) fn one(&self) -> Value {
        if self.numeric.is_integer() { Value::known(1) } else { Value::from_f32(1.0) }
    }

    /// What a shader sees of the stored channels.
    #[inline]
    pub(crate) fn select(&self, stored: [Value; 4]) -> [Value; 4] {
        self.selects.map(|select| match select {
            Select::Zero => Value::ZERO,
            Select::One => self.one(),
            Select::Stored(place) => stored[place as usize],
        })
    }

    /// The channels of the texel at an offset: integers, or `f32`s.
    pub(crate) fn load(&self, bytes: &Bytes, at: usize) -> [Value; 4] {
        let (size, mut stored, mut low) = (self.size(), [Value::ZERO; 4], 0);
        let first = bytes.load(at, size.min(8));
        let second = if size > 8 { bytes.load(at + 8, size - 8) } else { Value::ZERO };
        for (place, channel) in stored.iter_mut().enumerate().take_while(|&(place, _)| self.widths[place] > 0) {
            let width = self.widths[place].into();
            let field = if low < 64 { first.field(low, width) } else { second.field(low - 64, width) };
            let undefined = if field.undefined == 0 { 0 } else { ones(32) };
            *channel = Value { bits: self.widen(field.bits, place).into(), undefined };
            low += width;
        }
        self.select(stored)
    }

    /// Writes the texel that is nearest to a shader's channels.
    pub(crate) fn store(&self, bytes: &mut Bytes, at: usize, channels: [Value; 4]) {
        let (size, mut halves, mut low) = (self.size(), [Value::ZERO; 2], 0);
        for place in (0..4).take_while(|&place| self.widths[place] > 0) {
            let source = self.selects.iter().position(|&select| select == Select::Stored(place as u8));
            let (value, width) = (source.map_or(Value::ZERO, |source| channels[source]), self.widths[place].into());
            let field =
                Value { bits: self.narrow(value, place), undefined: if value.undefined == 0 { 0 } else { u64::MAX } };
            halves[low as usize / 64] = halves[low as usize / 64].with_field(low % 64, width, field);
            low += width;
        }
        bytes.store(at, size.min(8), halves[0]);
        if size > 8 {
            bytes.store(at + 8, size - 8, halves[1]);
        }
    }

    #[inline]
    fn widen(&self, bits: u64, place: usize) -> u32 {
        let width = self.widths[place] as u32;
        let number = match self.numeric {
            Numeric::Srgb if place < 3 => LINEAR[bits as u8 as usize],
            Numeric::Unorm | Numeric::Srgb => bits as f32 / ones(width) as f32,
            Numeric::Snorm => (signed(bits, width) as f32 / ones(width - 1) as f32).max(-1.0),
            Numeric::Uscaled => bits as f32,
            Numeric::Sscaled => signed(bits, width) as f32,
            Numeric::Sint => return signed(bits, width) as u32,
            Numeric::Sfloat if width < 32 => f16::from_bits((bits << 15u32.saturating_sub(width)) as u16).to_f32(),
            _ => return bits as u32,
        };
        number.to_bits()
    }

    fn narrow(&self, value: Value, place: usize) -> u64 {
        let (width, number) = (self.widths[place].into(), float(value));
        let (most, most_signed) = (ones(width) as i64, ones(width - 1) as i64);
        let nearest = |number: f32| number.round_ties_even() as i64;
        let bits = match self.numeric {
            Numeric::Srgb if place < 3 => nearest(to_srgb(number) * most as f32).clamp(0, most),
            Numeric::Unorm | Numeric::Srgb => nearest(number * most as f32).clamp(0, most),
            Numeric::Snorm => nearest(number * most_signed as f32).clamp(-most_signed, most_signed),
            Numeric::Uscaled => nearest(number).clamp(0, most),
            Numeric::Sscaled => nearest(number).clamp(-most_signed - 1, most_signed),
            Numeric::Uint => (value.bits as i64).min(most),
            Numeric::Sint => signed(value.bits, 32).clamp(-most_signed - 1, most_signed),
            Numeric::Sfloat if width == 16 => f16::from_f32(number).to_bits().into(),
            Numeric::Sfloat if width < 16 && number <= 0.0 => 0,
            Numeric::Sfloat if width < 16 => (f16::from_f32(number).to_bits() >> (15 - width)).into(),
            _ => value.bits as i64,
        };
        bits as u64
    }
}

pub(crate) fn to_srgb(linear: f32) -> f32 {
    if linear <= 0.003_130_8 { 12.92 * linear } else { 1.055 * libm::powf(linear, 1.0 / 2.4) - 0.055 }
}

pub(crate) fn from_srgb(encoded: f32) -> f32 {
    if encoded <= 0.04045 { encoded / 12.92 } else { libm::powf((encoded + 0.055) / 1.055, 2.4) }
}
