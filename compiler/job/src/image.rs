//! Images, as a job describes them.

use crate::{MAX_ARG_BYTES, Numeric, Sampler, Slot, TexelFormat, places, sample_offsets};

/// The limits that AMD's descriptors have on every generation.
pub(crate) const MAX_SIDE: u32 = 1 << 14;
const MAX_SLICES: u32 = 1 << 13;

/// What a shader reaches through a descriptor: an image, a sampler or both.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Handle {
    /// Where a shader finds it. A kernel takes a pointer to its descriptors.
    pub slot: Option<Slot>,
    /// The image whose texels the argument's bytes are.
    pub image: Option<Image>,
    /// The sampler. A shader that wants the image with one gets the default, if there is none.
    pub sampler: Option<Sampler>,
}

/// The shape of an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Dimension {
    D1,
    D2,
    D3,
    Cube,
    Buffer,
}

/// An image or a texel buffer. Its bytes go by level, then slice, row, texel and sample, with no padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Image {
    /// The format of a texel.
    pub format: TexelFormat,
    /// Whether that was named as a format of depths. It changes no meaning.
    pub is_depth: bool,
    /// Its shape.
    pub dimension: Dimension,
    /// The width, height and depth of level 0.
    pub size: [u32; 3],
    /// How many layers it has, if it is an array. Each of a cube's is six slices.
    pub layers: Option<u32>,
    /// How many levels it has.
    pub levels: u32,
    /// How many samples a texel has.
    pub samples: u32,
    /// The level that shaders know as 0.
    pub first_level: u32,
    /// The layer that shaders know as 0.
    pub first_layer: u32,
}

impl Image {
    /// An image of one level, which is no array.
    pub fn new(format: TexelFormat, dimension: Dimension, size: [u32; 3]) -> Self {
        Self {
            format,
            is_depth: false,
            dimension,
            size,
            layers: None,
            levels: 1,
            samples: 1,
            first_level: 0,
            first_layer: 0,
        }
    }

    /// How many slices a layer is.
    pub fn faces(&self) -> u32 {
        if self.dimension == Dimension::Cube { 6 } else { 1 }
    }

    /// A level's width, height and slices. Those are its depth, or the faces of all its layers.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let [width, height, depth] = self.size.map(|side| side.unbounded_shr(level).max(1));
        [width, height, depth.saturating_mul(self.layers.unwrap_or(1)).saturating_mul(self.faces())]
    }

    /// Where a level starts, in bytes. That of [`Self::levels`] is the size of the whole.
    pub fn offset(&self, level: u32) -> u64 {
        let texels = (0..level).map(|level| self.extent(level).map(u64::from).iter().product::<u64>());
        texels.sum::<u64>() * u64::from(self.samples * self.format.size())
    }

    /// How many levels there are down to one texel.
    pub(crate) fn most_levels(&self) -> u32 {
        self.size.into_iter().fold(1, u32::max).ilog2() + 1
    }

    /// Refuses what no hardware takes.
    pub(crate) fn check(&self) -> Result<(), String> {
        use Dimension::*;
        let Self { format, dimension, size: [width, height, depth], layers, levels, samples, .. } = *self;
        let is_whole = format.size().is_power_of_two() || (dimension, format.bits()) == (Buffer, 32);
        let most = match dimension {
            Buffer => [u32::MAX, 1, 1],
            D1 => [MAX_SIDE, 1, 1],
            D2 | Cube => [MAX_SIDE, MAX_SIDE, 1],
            D3 => [MAX_SIDE, MAX_SIDE, MAX_SLICES],
        };
        Err(match () {
            _ if !is_whole || format.bits() == 64 && (format.size() > 8 || !format.numeric().is_integer()) => {
                format!("{format} cannot be the format of an image")
            }
            _ if dimension == Buffer && (format.numeric() == Numeric::Srgb || format.bits() < 8) => {
                format!("{format} cannot be the format of a texel buffer")
            }
            _ if self.size.iter().zip(most).any(|(&side, most)| !(1..=most).contains(&side)) => {
                format!("a size of {width} by {height} by {depth} is empty, or over the limits of {most:?}")
            }
            _ if dimension == Cube && width != height => {
                format!("a cube's faces of {width} by {height} are not square")
            }
            _ if layers.is_some() && matches!(dimension, D3 | Buffer) => {
                "only 1D, 2D and cube images have layers".into()
            }
            _ if layers == Some(0) || self.extent(0)[2] > MAX_SLICES => {
                format!("\"layers\" must be from 1 to {}", MAX_SLICES / self.faces())
            }
            _ if sample_offsets(samples).is_none() => format!("\"samples\" is {samples}, and must be 1, 2, 4 or 8"),
            _ if samples > 1 && (dimension != D2 || levels > 1) => "only a 2D image of one level has samples".into(),
            _ if !(1..=self.most_levels()).contains(&levels) || dimension == Buffer && levels > 1 => {
                format!("\"levels\" is {levels}, and an image of this size has 1 to {}", self.most_levels())
            }
            _ if self.first_level >= levels => format!("\"first_level\" must be less than {levels}"),
            _ if self.first_layer >= layers.unwrap_or(1) => {
                format!("\"first_layer\" must be less than {}", layers.unwrap_or(1))
            }
            _ if self.offset(levels) > MAX_ARG_BYTES => format!("the image is over the limit of {MAX_ARG_BYTES} bytes"),
            _ => return Ok(()),
        })
    }

    /// Adds the other levels to level 0. Each texel is the mean of those that it covers, or of integers the first.
    pub(crate) fn add_levels(&self, bytes: &mut Vec<u8>) {
        let (format, size) = (self.format, self.format.size() as usize);
        for level in 1..self.levels {
            let (start, from, to) = (self.offset(level - 1) as usize, self.extent(level - 1), self.extent(level));
            let span = |axis: usize, at: u32| at * from[axis] / to[axis]..((at + 1) * from[axis]).div_ceil(to[axis]);
            for at in places([0..to[0], 0..to[1], 0..to[2]]) {
                let mut covered = places([0, 1, 2].map(|axis| span(axis, at[axis])))
                    .map(|[x, y, z]| start + size * ((z * from[1] + y) * from[0] + x) as usize);
                if format.numeric().is_integer() {
                    covered.next().inspect(|&first| bytes.extend_from_within(first..first + size));
                    continue;
                }
                let (sum, count) = covered.fold(([0.0; 4], 0.0), |(sum, count), at| {
                    let color = format.decode(&bytes[at..]).map(|bits| f32::from_bits(bits as u32));
                    (std::array::from_fn(|channel| sum[channel] + color[channel]), count + 1.0)
                });
                bytes.extend(format.encode(sum.map(|sum: f32| (sum / count).to_bits().into())));
            }
        }
    }

    /// The first sample of each texel of level 0, with the slices one below another. Floats are clamped, and integers
    /// give their low byte.
    pub fn pixels(&self, bytes: &[u8]) -> impl Iterator<Item = [u8; 4]> {
        let format = self.format.without_srgb();
        let shown = move |bits: u64| match format.numeric().is_integer() {
            true => bits as u8,
            false => (255.0 * f32::from_bits(bits as u32)).round() as u8,
        };
        let texels = bytes.chunks_exact((format.size() * self.samples) as usize);
        texels.take(self.extent(0).iter().product::<u32>() as usize).map(move |texel| {
            let [red, green, blue, alpha] = format.decode(texel).map(shown);
            [red, green, blue, format.channel(3).map_or(u8::MAX, |_| alpha)]
        })
    }
}
