//! Image types, and the operands of image operations. Their meanings are SPIR-V's.

use smallvec::SmallVec;

use crate::{Attribute, Op, Pool, Signedness, Type, TypeData, Value};

/// The shape of an image. The numbers are SPIR-V's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dim {
    /// A row of texels.
    D1 = 0,
    /// A picture.
    D2 = 1,
    /// A volume.
    D3 = 2,
    /// Six square faces. A sample names a direction; any other access x, y and six times the layer plus the face.
    Cube = 3,
    /// A texel buffer.
    Buffer = 5,
    /// An input attachment. Coordinates count from the fragment's own pixel.
    Subpass = 6,
}

impl Dim {
    const ALL: [Self; 6] = [Self::D1, Self::D2, Self::D3, Self::Cube, Self::Buffer, Self::Subpass];

    /// The components of a gradient, an offset, or a coordinate without its layer.
    pub fn axes(self) -> u8 {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::Subpass => 2,
            Self::D3 | Self::Cube => 3,
        }
    }
}

/// What a shader declares about an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// The scalar that each channel is read as.
    pub texel: Type,
    /// Whether integer channels are signed.
    pub signedness: Signedness,
    /// Its shape.
    pub dim: Dim,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether a texel has several samples.
    pub is_multisampled: bool,
    /// Whether it is read and written, rather than sampled and fetched.
    pub is_storage: bool,
    /// Whether it holds depths, if the source says. It changes no meaning.
    pub depth: Option<bool>,
    /// SPIR-V's number for its format; 0 if only the descriptor knows.
    pub format: u8,
}

impl ImageType {
    /// The type that `OpTypeImage` declares with these words after its texel type, if the IR has a form for it.
    pub fn from_spirv(texel: Type, signedness: Signedness, words: &[u32]) -> Option<Self> {
        let &[dim, depth @ 0..=2, arrayed @ 0..=1, multisampled @ 0..=1, usage @ 1..=2, format] = words else {
            return None;
        };
        (texel.is_int() || texel.is_float()).then_some(Self {
            texel,
            signedness: if texel.is_int() { signedness } else { Signedness::Unsigned },
            dim: Dim::ALL.into_iter().find(|&known| known as u32 == dim)?,
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            is_storage: usage == 2,
            depth: (depth < 2).then_some(depth == 1),
            format: format.try_into().ok()?,
        })
    }

    /// The words of its `OpTypeImage` after the texel type.
    pub fn spirv_words(self) -> [u32; 6] {
        let (depth, usage) = (self.depth.map_or(2, u32::from), 1 + u32::from(self.is_storage));
        [self.dim as u32, depth, self.is_arrayed.into(), self.is_multisampled.into(), usage, self.format.into()]
    }

    /// The components of a float coordinate, without a projection's divisor.
    pub fn sample_components(self) -> u8 {
        self.dim.axes() + u8::from(self.is_arrayed)
    }

    /// The components of an integer coordinate.
    pub fn texel_components(self) -> u8 {
        if self.dim == Dim::Cube { 3 } else { self.sample_components() }
    }

    /// The components of its size. The last counts the layers, if it has any.
    pub fn size_components(self) -> u8 {
        self.sample_components() - u8::from(self.dim == Dim::Cube)
    }
}

impl Pool {
    /// What an image type declares, with or without a sampler.
    pub fn image(&self, ty: Type) -> Option<ImageType> {
        match self[ty] {
            TypeData::Image(image) | TypeData::SampledImage(image) => Some(image),
            _ => None,
        }
    }

    /// Whether it is an image, a sampler or both.
    pub fn is_handle(&self, ty: Type) -> bool {
        matches!(self[ty], TypeData::Image(_) | TypeData::Sampler | TypeData::SampledImage(_))
    }
}

/// Which optional operands an image operation has. They follow its own, in the order of these constants.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct ImageOptions(u16);

#[expect(missing_docs, reason = "`ImageUse` describes them")]
impl ImageOptions {
    pub const NONE: Self = Self(0);
    /// It has no operand.
    pub const PROJECT: Self = Self(1);
    pub const COMPARE: Self = Self(1 << 1);
    pub const COMPONENT: Self = Self(1 << 2);
    pub const BIAS: Self = Self(1 << 3);
    pub const LOD: Self = Self(1 << 4);
    /// It has two operands.
    pub const GRADIENTS: Self = Self(1 << 5);
    pub const OFFSET: Self = Self(1 << 6);
    pub const OFFSETS: Self = Self(1 << 7);
    pub const SAMPLE: Self = Self(1 << 8);
    pub const MIN_LOD: Self = Self(1 << 9);

    /// Whether all of `other` are set.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// These options and `other`.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// How many operands they stand for.
    pub fn operand_count(self) -> usize {
        (self.0 & !Self::PROJECT.0).count_ones() as usize + usize::from(self.contains(Self::GRADIENTS))
    }
}

/// The operands of an image operation, by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImageUse {
    /// The image, with its sampler if the operation needs one.
    pub image: Value,
    /// `f32` or `i32` components, the layer last. There may be more than are needed. A query of the image has none.
    pub coordinate: Option<Value>,
    /// What is written.
    pub texel: Option<Value>,
    /// Whether the coordinate and `compare` are first divided by the coordinate's next component.
    pub is_projected: bool,
    /// The depth that texels are compared with.
    pub compare: Option<Value>,
    /// The channel that is gathered, a constant.
    pub component: Option<Value>,
    /// What is added to the level of detail.
    pub bias: Option<Value>,
    /// The level of detail: an `f32` with a sampler, and otherwise an `i32`.
    pub lod: Option<Value>,
    /// How the coordinate changes with x, and with y.
    pub gradients: Option<[Value; 2]>,
    /// Whole texels that are added to the coordinate.
    pub offset: Option<Value>,
    /// A constant array with such an offset for each texel that is gathered.
    pub offsets: Option<Value>,
    /// Which sample of a texel.
    pub sample: Option<Value>,
    /// The least level of detail.
    pub min_lod: Option<Value>,
}

impl ImageUse {
    /// A use with no optional operand.
    pub fn new(image: Value, coordinate: Option<Value>) -> Self {
        let (texel, is_projected, compare, component, bias, lod, gradients, offset, offsets, sample, min_lod) =
            Default::default();
        Self {
            image,
            coordinate,
            texel,
            is_projected,
            compare,
            component,
            bias,
            lod,
            gradients,
            offset,
            offsets,
            sample,
            min_lod,
        }
    }

    /// Names the operands of an instruction, if it carries [`ImageOptions`] and has as many as those say.
    pub fn of(op: Op, attribute: Attribute, operands: &[Value]) -> Option<Self> {
        let Attribute::Image(options) = attribute else { return None };
        let (own, rest) = operands.split_at_checked(op.info().operands.len())?;
        let mut rest = (rest.len() == options.operand_count()).then(|| rest.iter().copied())?;
        let mut take = |option| if options.contains(option) { rest.next() } else { None };
        Some(Self {
            image: *own.first()?,
            coordinate: own.get(1).copied(),
            texel: own.get(2).copied(),
            is_projected: options.contains(ImageOptions::PROJECT),
            compare: take(ImageOptions::COMPARE),
            component: take(ImageOptions::COMPONENT),
            bias: take(ImageOptions::BIAS),
            lod: take(ImageOptions::LOD),
            gradients: take(ImageOptions::GRADIENTS).zip(take(ImageOptions::GRADIENTS)).map(Into::into),
            offset: take(ImageOptions::OFFSET),
            offsets: take(ImageOptions::OFFSETS),
            sample: take(ImageOptions::SAMPLE),
            min_lod: take(ImageOptions::MIN_LOD),
        })
    }

    /// What an instruction with this use carries, and its operands.
    pub fn encode(&self) -> (Attribute, SmallVec<[Value; 8]>) {
        let mut options = if self.is_projected { ImageOptions::PROJECT } else { ImageOptions::NONE };
        let mut operands: SmallVec<_> = [Some(self.image), self.coordinate, self.texel].into_iter().flatten().collect();
        let optional = [
            (ImageOptions::COMPARE, self.compare),
            (ImageOptions::COMPONENT, self.component),
            (ImageOptions::BIAS, self.bias),
            (ImageOptions::LOD, self.lod),
            (ImageOptions::GRADIENTS, self.gradients.map(|[across, _]| across)),
            (ImageOptions::GRADIENTS, self.gradients.map(|[_, down]| down)),
            (ImageOptions::OFFSET, self.offset),
            (ImageOptions::OFFSETS, self.offsets),
            (ImageOptions::SAMPLE, self.sample),
            (ImageOptions::MIN_LOD, self.min_lod),
        ];
        for (option, value) in optional.into_iter().filter_map(|(option, value)| Some((option, value?))) {
            options = options.with(option);
            operands.push(value);
        }
        (Attribute::Image(options), operands)
    }

    /// Checks that `op` can take these operands, whose types `type_of` gives, and have a result of type `result`.
    pub fn check(
        &self,
        op: Op,
        pool: &Pool,
        type_of: impl Fn(Value) -> Type,
        result: Type,
    ) -> Result<(), &'static str> {
        crate::verify::image::check(self, op, pool, &type_of, result)
    }
}
