//! The formats of vertex attributes and colour targets.

use std::fmt;
use std::str::FromStr;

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
}

impl Numeric {
    const NAMES: [(Self, &str); 8] = [
        (Self::Unorm, "unorm"),
        (Self::Snorm, "snorm"),
        (Self::Uscaled, "uscaled"),
        (Self::Sscaled, "sscaled"),
        (Self::Uint, "uint"),
        (Self::Sint, "sint"),
        (Self::Sfloat, "sfloat"),
        (Self::Srgb, "srgb"),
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
        every.filter(|format| match format.numeric {
            Numeric::Uint | Numeric::Sint => true,
            Numeric::Sfloat => format.bits() >= 16,
            Numeric::Srgb => format.bits() == 8,
            _ => format.bits() <= 16,
        })
    }

    /// How its channels stand for numbers.
    pub fn numeric(self) -> Numeric {
        self.numeric
    }

    /// The width of its widest channel.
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
        };
        Some(Channel { low, bits })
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
