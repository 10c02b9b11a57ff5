//! The descriptors of images, samplers and texel buffers from GFX6 on: a driver's writing, and the hardware's reading.

use opsmith_isa::resource::{self, Blend, DataFormat, Field, IMAGE_ALIGNMENT, Kind, NumberFormat, RangeCheck, Words};
use opsmith_isa::{Feature, Target};
use opsmith_job::{Border, Compare, Dimension, Filter, Image, Numeric, Sampler, Wrap};

use crate::error::{Result, fault};
use crate::texture::{Format, Select, Surface};
use crate::value::signed;
use crate::wave::{Place, Wave};

const IMAGE_SELECTS: [Field; 4] = [Field::ImageSelectX, Field::ImageSelectY, Field::ImageSelectZ, Field::ImageSelectW];
const BUFFER_SELECTS: [Field; 4] =
    [Field::BufferSelectX, Field::BufferSelectY, Field::BufferSelectZ, Field::BufferSelectW];
const WRAP_FIELDS: [Field; 3] = [Field::SamplerWrapX, Field::SamplerWrapY, Field::SamplerWrapZ];
/// Levels of detail are counted in so many steps a level.
const LOD_STEPS: f32 = 256.0;

/// What the values of a field mean to the texture unit.
struct Meanings<T: 'static>(&'static str, &'static [(u64, T)]);

macro_rules! meanings {
    ($what:literal, $hardware:ident: $($name:ident = $meaning:expr),*) => {
        Meanings($what, &[$((resource::$hardware::$name.code(), $meaning)),*])
    };
}

const NUMERICS: Meanings<Numeric> = meanings!("number format", NumberFormat:
    Unorm = Numeric::Unorm, Snorm = Numeric::Snorm, Uscaled = Numeric::Uscaled, Sscaled = Numeric::Sscaled,
    Uint = Numeric::Uint, Sint = Numeric::Sint, Float = Numeric::Sfloat, Srgb = Numeric::Srgb);
const WIDTHS: Meanings<[u8; 4]> = meanings!("data format", DataFormat:
    B8 = [8, 0, 0, 0], B8_8 = [8, 8, 0, 0], B8_8_8_8 = [8; 4], B16 = [16, 0, 0, 0], B16_16 = [16, 16, 0, 0],
    B16_16_16_16 = [16; 4], B32 = [32, 0, 0, 0], B32_32 = [32, 32, 0, 0], B32_32_32 = [32, 32, 32, 0],
    B32_32_32_32 = [32; 4], B10_11_11 = [11, 11, 10, 0], B2_10_10_10 = [10, 10, 10, 2], B5_6_5 = [5, 6, 5, 0],
    B1_5_5_5 = [5, 5, 5, 1], B5_5_5_1 = [1, 5, 5, 5], B4_4_4_4 = [4; 4]);
const SELECTS: Meanings<Select> = meanings!("choice of a channel", Select:
    Zero = Select::Zero, One = Select::One,
    X = Select::Stored(0), Y = Select::Stored(1), Z = Select::Stored(2), W = Select::Stored(3));
const WRAPS: Meanings<Wrap> = meanings!("wrap mode", Wrap:
    Repeat = Wrap::Repeat, Mirror = Wrap::MirroredRepeat, Edge = Wrap::ClampToEdge, Border = Wrap::ClampToBorder,
    MirrorOnceEdge = Wrap::MirrorClampToEdge);
const FILTERS: Meanings<Filter> = meanings!("filter", Filter: Nearest = Filter::Nearest, Linear = Filter::Linear);
const BLENDS: Meanings<Filter> =
    meanings!("level filter", Blend: Nearest = Filter::Nearest, Linear = Filter::Linear, None = Filter::Nearest);
const BORDERS: Meanings<Border> = meanings!("border colour", Border:
    TransparentBlack = Border::TransparentBlack, OpaqueBlack = Border::OpaqueBlack, OpaqueWhite = Border::OpaqueWhite);
const COMPARES: Meanings<Compare> = meanings!("comparison", Compare:
    Never = Compare::Never, Less = Compare::Less, Equal = Compare::Equal, LessOrEqual = Compare::LessOrEqual,
    Greater = Compare::Greater, NotEqual = Compare::NotEqual, GreaterOrEqual = Compare::GreaterOrEqual,
    Always = Compare::Always);

impl<T: Copy + PartialEq> Meanings<T> {
    fn of(&self, code: u64) -> Result<T> {
        let found = self.1.iter().find(|(other, _)| *other == code).map(|&(_, meaning)| meaning);
        found.ok_or_else(|| fault!(Unsupported, "the descriptor's {}, {code}, is not simulated", self.0))
    }

    fn code(&self, meaning: T) -> u64 {
        self.1.iter().find(|(_, other)| *other == meaning).map_or(0, |&(code, _)| code)
    }
}

/// What an image's [`Kind`] says, or an instruction's `dim`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Shape {
    pub dimension: Dimension,
    /// A cube always has.
    pub has_slices: bool,
    pub has_samples: bool,
}

const SHAPES: Meanings<Shape> = {
    const fn shape(dimension: Dimension, has_slices: bool, has_samples: bool) -> Shape {
        Shape { dimension, has_slices, has_samples }
    }
    use Dimension::*;
    meanings!("kind of image", Kind:
        D1 = shape(D1, false, false), D2 = shape(D2, false, false), D3 = shape(D3, false, false),
        Cube = shape(Cube, true, false), D1Array = shape(D1, true, false), D2Array = shape(D2, true, false),
        D2Samples = shape(D2, false, true), D2SamplesArray = shape(D2, true, true))
};

impl Shape {
    pub(crate) fn of_dim(dim: u64) -> Result<Self> {
        SHAPES.of(Kind::D1.code() + dim)
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = match self.dimension {
            Dimension::D1 | Dimension::Buffer => "1D",
            Dimension::D2 => "2D",
            Dimension::D3 => "3D",
            Dimension::Cube => return f.write_str("a cube"),
        };
        let samples = if self.has_samples { "multisampled " } else { "" };
        write!(f, "a {samples}{name} {}", if self.has_slices { "array" } else { "image" })
    }
}

fn with_format<const N: usize>(words: Words<N>, selects: [Field; 4], format: Format) -> Option<Words<N>> {
    let data = DataFormat::from_code(WIDTHS.code(format.widths))?;
    let words = words
        .with_format(resource::Format { data, number: NumberFormat::from_code(NUMERICS.code(format.numeric))? })?;
    Some(selects.into_iter().zip(format.selects).fold(words, |words, (field, it)| words.with(field, SELECTS.code(it))))
}

/// A buffer of dwords. With a stride, the index alone is checked.
pub(crate) fn buffer(target: Target, address: u64, stride: u64, elements: u64, bytes: usize) -> resource::Buffer {
    let counts_bytes = stride == 0 || target.has(Feature::BufferRecordsInBytes);
    let words = resource::Buffer::new(target.processor)
        .with(Field::BufferAddress, address)
        .with(Field::BufferStride, stride)
        .with(Field::BufferRecords, if counts_bytes { bytes as u64 } else { elements })
        .with(Field::BufferResourceLevel, 1)
        .with(Field::BufferRangeCheck, if stride == 0 { RangeCheck::Bytes } else { RangeCheck::Index }.code());
    let dwords = Format { widths: [32, 0, 0, 0], ..Format::plain([32; 4], Numeric::Sfloat) };
    with_format(words, BUFFER_SELECTS, dwords).unwrap_or(words)
}

/// The descriptor of a job's image or texel buffer, whose texels are at `address`.
pub(crate) fn of_image(target: Target, image: &Image, address: u64) -> Result<Vec<u8>> {
    let (format, [width, height, depth]) = (Format::of(image.format), image.size.map(u64::from));
    let lack = || fault!(Job, "{} has no format for {}", target.processor, image.format);
    let dimension = match image.dimension {
        Dimension::Buffer => {
            let words = buffer(target, address, format.size().into(), width, image.offset(1) as usize);
            return Ok(with_format(words, BUFFER_SELECTS, format).ok_or_else(lack)?.bytes().collect());
        }
        Dimension::D1 if target.has(Feature::Images1dAs2d) => Dimension::D2,
        own => own,
    };
    let has_slices = image.layers.is_some() || dimension == Dimension::Cube;
    let last_level = if image.samples > 1 { image.samples.ilog2() } else { image.levels - 1 }.into();
    let words = resource::Image::new(target.processor)
        .with(Field::ImageAddress, address / IMAGE_ALIGNMENT)
        .with(Field::ImageKind, SHAPES.code(Shape { dimension, has_slices, has_samples: image.samples > 1 }))
        .with(Field::ImageWidth, width - 1)
        .with(Field::ImagePitch, width - 1)
        .with(Field::ImageHeight, height - 1)
        .with(Field::ImageDepth, depth.max(image.layers.unwrap_or(1).into()) - 1)
        .with(Field::ImageBaseLayer, (image.first_layer * image.faces()).into())
        .with(Field::ImageBaseLevel, image.first_level.into())
        .with(Field::ImageLastLevel, last_level)
        .with(Field::ImageMaxLevel, last_level)
        .with(Field::ImageResourceLevel, 1);
    let words = if has_slices { words.with(Field::ImageLastLayer, (image.extent(0)[2] - 1).into()) } else { words };
    Ok(with_format(words, IMAGE_SELECTS, format).ok_or_else(lack)?.bytes().collect())
}

pub(crate) fn of_sampler(target: Target, sampler: &Sampler) -> resource::Sampler {
    let steps = |lod: f32| (lod.min(15.0) * LOD_STEPS).round() as i64 as u64;
    let words = resource::Sampler::new(target.processor)
        .with(Field::SamplerMagFilter, FILTERS.code(sampler.mag_filter))
        .with(Field::SamplerMinFilter, FILTERS.code(sampler.min_filter))
        .with(Field::SamplerLevelFilter, BLENDS.code(sampler.level_filter))
        .with(Field::SamplerBorder, BORDERS.code(sampler.border))
        .with(Field::SamplerCompare, COMPARES.code(sampler.compare))
        .with(Field::SamplerLodBias, steps(sampler.lod_bias))
        .with(Field::SamplerMinLod, steps(sampler.min_lod))
        .with(Field::SamplerMaxLod, steps(sampler.max_lod))
        .with(Field::SamplerUnnormalized, sampler.unnormalized.into());
    WRAP_FIELDS.into_iter().zip(sampler.wrap).fold(words, |words, (field, wrap)| words.with(field, WRAPS.code(wrap)))
}

/// The descriptor in some scalar registers. Words that they lack are zero.
pub(crate) fn read<const N: usize>(wave: &Wave, place: Place, target: Target, what: &str) -> Result<Words<N>> {
    let mut read = Words::new(target.processor);
    for (at, word) in read.words.iter_mut().enumerate().take(place.dwords()) {
        *word = wave.scalar(place.part(at, 1)).defined(what)? as u32;
    }
    Ok(read)
}

/// A format with its channels in their own order.
pub(crate) fn plain_format(format: Option<resource::Format>) -> Result<Format> {
    let format = format.ok_or_else(|| fault!(Unsupported, "the format is invalid, or is not simulated"))?;
    Ok(Format::plain(WIDTHS.of(format.data.code())?, NUMERICS.of(format.number.code())?))
}

fn format<const N: usize>(words: &Words<N>, selects: [Field; 4]) -> Result<Format> {
    let [x, y, z, w] = selects.map(|field| SELECTS.of(words.get(field)));
    Ok(Format { selects: [x?, y?, z?, w?], ..plain_format(words.format())? })
}

pub(crate) fn buffer_format(words: &resource::Buffer) -> Result<Format> {
    format(words, BUFFER_SELECTS)
}

/// An image, its shape and its address.
pub(crate) fn surface(words: &resource::Image) -> Result<(Surface, Shape, u64)> {
    let get = |field| words.get(field) as u32;
    let shape =
        SHAPES.of(words.get(Field::ImageKind)).map_err(|_| fault!(Memory, "the descriptor is not an image's"))?;
    let depth = if shape.dimension == Dimension::D3 { get(Field::ImageDepth) } else { 0 };
    let size = [get(Field::ImageWidth), get(Field::ImageHeight), depth].map(|last| last + 1);
    let layers = if shape.has_slices { get(Field::ImageBaseLayer)..get(Field::ImageLastLayer) + 1 } else { 0..1 };
    let (levels, samples) = match get(Field::ImageLastLevel) {
        last if shape.has_samples => (0..1, 1 << last.min(4)),
        last => (get(Field::ImageBaseLevel)..last + 1, 1),
    };
    let surface = Surface::new(format(words, IMAGE_SELECTS)?, shape.dimension, size, layers, levels, samples);
    let surface = surface.ok_or_else(|| fault!(Memory, "the descriptor has no whole layer, or no level"))?;
    Ok((surface, shape, words.get(Field::ImageAddress) * IMAGE_ALIGNMENT))
}

pub(crate) fn sampler(words: &resource::Sampler) -> Result<Sampler> {
    let others = [Field::SamplerCubeSeams, Field::SamplerReduction, Field::SamplerDepthFilter];
    if let Some(field) = others.into_iter().find(|&field| words.get(field) != 0) {
        return Err(fault!(Unsupported, "the descriptor's field {field:?} is not simulated"));
    }
    let bias_bits = Field::SamplerLodBias.bits(words.processor).map_or(1, |bits| bits.width);
    let ([x, y, z], mut sampler) = (WRAP_FIELDS.map(|field| WRAPS.of(words.get(field))), Sampler::default());
    sampler.wrap = [x?, y?, z?];
    sampler.mag_filter = FILTERS.of(words.get(Field::SamplerMagFilter))?;
    sampler.min_filter = FILTERS.of(words.get(Field::SamplerMinFilter))?;
    sampler.level_filter = BLENDS.of(words.get(Field::SamplerLevelFilter))?;
    sampler.border = BORDERS.of(words.get(Field::SamplerBorder))?;
    sampler.compare = COMPARES.of(words.get(Field::SamplerCompare))?;
    sampler.lod_bias = signed(words.get(Field::SamplerLodBias), bias_bits) as f32 / LOD_STEPS;
    sampler.min_lod = words.get(Field::SamplerMinLod) as f32 / LOD_STEPS;
    sampler.max_lod = words.get(Field::SamplerMaxLod) as f32 / LOD_STEPS;
    sampler.unnormalized = words.get(Field::SamplerUnnormalized) != 0;
    if words.get(Field::SamplerLevelFilter) == Blend::None.code() {
        // This still tells magnification from minification, and rounds to the first level.
        sampler.max_lod = sampler.max_lod.min(0.25);
    }
    Ok(sampler)
}
