//! The formats of vertex attributes, colour targets and images.

use std::fmt;
use std::str::FromStr;

use half::f16;

/// How the bits of a channel stand for a number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are Vulkan's")]
#[non_exhaustive]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Sfloat,
    Srgb,
    Ufloat,
}

impl Numeric {
    const NAMES: [(Self, &str); 9] = [
        (Self::Unorm, "unorm"),
        (Self::Snorm, "snorm"),
        (Self::Uscaled, "uscaled"),
        (Self::Sscaled, "sscaled"),
        (Self::Uint, "uint"),
        (Self::Sint, "sint"),
        (Self::Sfloat, "sfloat"),
        (Self::Srgb, "srgb"),
        (Self::Ufloat, "ufloat"),
    ];

    /// Whether a shader sees integers.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Sint)
    }

    /// Whether the bits are a two's complement number.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Snorm | Self::Sscaled | Self::Sint)
    }
}

/// The bits of one channel within an element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Channel {
    /// The lowest.
    pub low: u32,
    /// How many.
    pub bits: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Layout {
    /// So many channels, of so many bits each.
    Plain(u8, u8),
    Bgra8,
    /// Three channels of 10 bits and alpha, with red lowest or else blue.
    Packed {
        red_first: bool,
    },
    B10G11R11,
    R5G6B5,
}

/// A format, by its Vulkan name in lower case: `r32g32_sfloat`, `b8g8r8a8_unorm`, `a2b10g10r10_snorm_pack32`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct TexelFormat {
    layout: Layout,
    numeric: Numeric,
}

impl TexelFormat {
    /// `channels` channels of `bits` bits each, if there is such a format.
    pub fn plain(channels: u32, bits: u32, numeric: Numeric) -> Option<Self> {
        Self::all().find(|it| {
            it.numeric == numeric
                && matches!(it.layout, Layout::Plain(n, b) if (n.into(), b.into()) == (channels, bits))
        })
    }

    fn all() -> impl Iterator<Item = Self> {
        let plain =
            [8, 16, 32, 64].into_iter().flat_map(|bits| (1..=4).map(move |channels| Layout::Plain(channels, bits)));
        let layouts =
            plain.chain([Layout::Bgra8, Layout::Packed { red_first: true }, Layout::Packed { red_first: false }]);
        let every = layouts.flat_map(|layout| Numeric::NAMES.map(|(numeric, _)| Self { layout, numeric }));
        let odd = [(Layout::B10G11R11, Numeric::Ufloat), (Layout::R5G6B5, Numeric::Unorm)];
        let regular = every.filter(|format| match format.numeric {
            Numeric::Ufloat => false,
            Numeric::Uint | Numeric::Sint => true,
            Numeric::Sfloat => format.bits() >= 16,
            Numeric::Srgb => format.bits() == 8,
            _ => format.bits() <= 16,
        });
        regular.chain(odd.map(|(layout, numeric)| Self { layout, numeric }))
    }

    pub(crate) fn is_only_for_images(self) -> bool {
        matches!(self.layout, Layout::B10G11R11 | Layout::R5G6B5)
    }

    /// The same bits, with no gamma.
    pub(crate) fn without_srgb(self) -> Self {
        if self.numeric == Numeric::Srgb { Self { numeric: Numeric::Unorm, ..self } } else { self }
    }

    /// How its channels stand for numbers.
    pub fn numeric(self) -> Numeric {
        self.numeric
    }

    /// The width of its red channel.
    pub fn bits(self) -> u32 {
        self.channel(0).map_or(0, |red| red.bits)
    }

    /// The bytes in one element.
    pub fn size(self) -> u32 {
        (0..4).filter_map(|index| self.channel(index)).map(|channel| channel.bits).sum::<u32>() / 8
    }

    /// What the address of an element must be a multiple of.
    pub fn align(self) -> u32 {
        if let Layout::Packed { .. } = self.layout { 4 } else { (self.bits() / 8).min(4) }
    }

    /// Red, green, blue or alpha, if it has that channel.
    pub fn channel(self, index: u32) -> Option<Channel> {
        let swapped = *[2, 1, 0, 3].get(index as usize)?;
        let (low, bits) = match self.layout {
            Layout::Plain(channels, _) if index >= channels.into() => return None,
            Layout::Plain(_, bits) => (index * u32::from(bits), bits.into()),
            Layout::Bgra8 => (8 * swapped, 8),
            Layout::Packed { red_first } => {
                (10 * if red_first { index } else { swapped }, if index == 3 { 2 } else { 10 })
            }
            Layout::B10G11R11 => *[(0, 11), (11, 11), (22, 10)].get(index as usize)?,
            Layout::R5G6B5 => *[(11, 5), (5, 6), (0, 5)].get(index as usize)?,
        };
        Some(Channel { low, bits })
    }

    /// How a channel stands for a number. Alpha has no gamma.
    fn numeric_of(self, index: u32) -> Numeric {
        if index == 3 { self.without_srgb() } else { self }.numeric
    }

    /// What a shader reads from the texel that starts `bytes`: integers extended to 64 bits, or the bits of `f32`s.
    /// The texel has at most 16 bytes.
    pub fn decode(self, bytes: &[u8]) -> [u64; 4] {
        let all = bytes[..self.size() as usize].iter().rfold(0u128, |all, &byte| all << 8 | u128::from(byte));
        [0, 1, 2, 3].map(|index| {
            let Some(Channel { low, bits }) = self.channel(index) else {
                return u64::from(index == 3) * if self.numeric.is_integer() { 1 } else { 1f32.to_bits().into() };
            };
            let top = ((all >> low) as u64) << (64 - bits);
            let (unsigned, signed, most) = (top >> (64 - bits), top as i64 >> (64 - bits), u64::MAX >> (64 - bits));
            let fraction = unsigned as f32 / most as f32;
            let number = match self.numeric_of(index) {
                Numeric::Sint => return signed as u64,
                Numeric::Sfloat if bits == 16 => f16::from_bits(unsigned as u16).to_f32(),
                Numeric::Uint | Numeric::Sfloat => return unsigned,
                Numeric::Ufloat => f16::from_bits((top >> 49) as u16).to_f32(),
                Numeric::Unorm => fraction,
                Numeric::Snorm => (signed as f32 / (most / 2) as f32).max(-1.0),
                Numeric::Uscaled => unsigned as f32,
                Numeric::Sscaled => signed as f32,
                Numeric::Srgb if fraction <= 0.04045 => fraction / 12.92,
                Numeric::Srgb => ((fraction + 0.055) / 1.055).powf(2.4),
            };
            number.to_bits().into()
        })
    }

    /// The bytes of the texel that is nearest to channels such as [`Self::decode`] gives.
    pub fn encode(self, channels: [u64; 4]) -> impl Iterator<Item = u8> {
        let placed = (0..).zip(channels).filter_map(|(index, value)| {
            let (Channel { low, bits }, number) = (self.channel(index)?, f32::from_bits(value as u32));
            let most = u64::MAX >> (64 - bits);
            let (half, whole) = ((most / 2) as i64, |number: f32| number.round_ties_even() as i64);
            let stored = match self.numeric_of(index) {
                Numeric::Sfloat if bits == 16 => f16::from_f32(number).to_bits().into(),
                Numeric::Sfloat => value as i64,
                Numeric::Uint => value.min(most) as i64,
                Numeric::Sint => (value as i64).clamp(-half - 1, half),
                Numeric::Ufloat if number.is_nan() => most as i64,
                Numeric::Ufloat if number <= 0.0 => 0,
                Numeric::Ufloat => (f16::from_f32(number).to_bits() >> (15 - bits)).into(),
                Numeric::Unorm => whole(number.clamp(0.0, 1.0) * most as f32),
                Numeric::Snorm => whole(number.clamp(-1.0, 1.0) * half as f32),
                Numeric::Uscaled => whole(number).clamp(0, most as i64),
                Numeric::Sscaled => whole(number).clamp(-half - 1, half),
                Numeric::Srgb if number <= 0.003_130_8 => whole(number.max(0.0) * 12.92 * most as f32),
                Numeric::Srgb => whole((1.055 * number.clamp(0.0, 1.0).powf(1.0 / 2.4) - 0.055) * most as f32),
            };
            Some(u128::from(stored as u64 & most) << low)
        });
        placed.sum::<u128>().to_le_bytes().into_iter().take(self.size() as usize)
    }
}

impl fmt::Display for TexelFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numeric = Numeric::NAMES[self.numeric as usize].1;
        match self.layout {
            Layout::Plain(channels, bits) => {
                "rgba".chars().take(channels.into()).try_for_each(|letter| write!(f, "{letter}{bits}"))?;
                write!(f, "_{numeric}")
            }
            Layout::Bgra8 => write!(f, "b8g8r8a8_{numeric}"),
            Layout::Packed { red_first: true } => write!(f, "a2b10g10r10_{numeric}_pack32"),
            Layout::Packed { red_first: false } => write!(f, "a2r10g10b10_{numeric}_pack32"),
            Layout::B10G11R11 => write!(f, "b10g11r11_{numeric}_pack32"),
            Layout::R5G6B5 => write!(f, "r5g6b5_{numeric}_pack16"),
        }
    }
}

impl FromStr for TexelFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::all().find(|format| name.eq_ignore_ascii_case(&format.to_string()));
        found.ok_or_else(|| {
            format!("{name:?} is not a supported format; they are named as in \"r32g32_sfloat\" and \"r8g8b8a8_unorm\"")
        })
    }
}

impl TryFrom<String> for TexelFormat {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}
