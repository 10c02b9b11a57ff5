//! Turns image operations into `access_image` and `update_image`, whose operands are in the order that the hardware
//! wants, and queries into arithmetic on descriptors.
//!
//! The operands are the table and the offset of the image's descriptor, the same for a sampler, the data, and the address.

use opsmith_backend::images::{self, Descriptor, Request, math};
use opsmith_backend::resources::at;
use opsmith_ir::{Access, AddressSpace, Attribute, Builder, Diagnostic, Dim, Function, Inst, Module, Op, Type, Value};
use opsmith_isa::object::pal::PixelInput;
use opsmith_isa::resource::{Field, Kind};
use opsmith_isa::{Feature, Opcode, Target};
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::tables::{Contents, Table};

/// The bits of one axis's offset, and how far apart the axes lie in their word.
const OFFSET_FIELD: (u32, u32) = (0x3f, 8);
/// How far apart a cube's layers are, in the coordinate that also has the face.
const LAYER_STEP: f64 = 8.0;
const FACES: u32 = 6;

/// How an access chooses its level.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Level {
    Implicit,
    Biased,
    Gradients,
    Given,
    Zero,
}

/// What `access_image` and `update_image` carry the number of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Variant {
    /// As in a [`Request`], but a fetch is a read.
    pub(crate) op: Op,
    /// None for a texel buffer.
    pub(crate) kind: Option<Kind>,
    pub(crate) level: Level,
    /// How far past its offset the sampler's descriptor starts, if there is one.
    pub(crate) sampler: Option<u32>,
    pub(crate) is_storage: bool,
    pub(crate) has_least_level: bool,
    pub(crate) has_offset: bool,
    pub(crate) compares: bool,
    /// A bit for each channel that is read or written.
    pub(crate) channels: u8,
    pub(crate) data_words: u8,
}

struct Lowering<'a> {
    target: Target,
    arguments: &'a Arguments,
    segment: Value,
    is_fragment: bool,
    variants: Vec<Variant>,
}

pub(super) fn lower(module: &mut Module, arguments: &Arguments, target: Target) -> Result<Vec<Variant>, Diagnostic> {
    let Some(segment) = arguments.segment.map(|segment| module.address_of(segment)) else { return Ok(Vec::new()) };
    let is_fragment = module.entry_points[0].stage == opsmith_ir::Stage::Fragment;
    let mut lowering = Lowering { target, arguments, segment, is_fragment, variants: Vec::new() };
    images::lower(module, &mut |builder, request| lowering.request(builder, request))?;
    Ok(lowering.variants)
}

fn with(builder: &mut Builder, op: Op, value: Value, constant: u32) -> Value {
    let constant = builder.pool.i32(constant);
    builder.op(op, &[value, constant])
}

impl Lowering<'_> {
    fn request(&mut self, builder: &mut Builder, mut request: Request) -> Result<Vec<Value>, String> {
        if request.ty.dim != Dim::Buffer && !self.target.processor.supports(Opcode::ImageLoad) {
            return Err(format!("{} has no image instructions", self.target));
        }
        if !self.is_fragment && (request.op.is_convergent() || request.ty.dim == Dim::Subpass) {
            return Err("only a fragment shader has input attachments and implicit levels of detail".to_owned());
        }
        let (image, _) = self.locate(builder, request.image)?;
        match request.op {
            Op::ImageSize => return Ok(self.size(builder, &request, image, request.lod)),
            Op::ImageLevels => {
                return Ok(vec![self.span(builder, image, Field::ImageBaseLevel, Field::ImageLastLevel)]);
            }
            Op::ImageSamples => {
                let operands = [builder.pool.i32(1), self.field(builder, image, Field::ImageLastLevel)];
                return Ok(vec![builder.op(Op::Shl, &operands)]);
            }
            _ => self.adjust(builder, &mut request, image),
        }
        if request.op == Op::AtomicCompareExchange {
            let half = request.data.len() / 2;
            request.data.rotate_left(half);
        }
        let mut operands = Vec::from(image);
        let sampler = request.sampler.map(|sampler| self.locate(builder, sampler)).transpose()?;
        operands.extend(sampler.into_iter().flat_map(|(place, _)| place));
        operands.extend(&request.data);
        operands.extend(address(builder, &request));

        let op = if request.data.is_empty() { Op::AccessImage } else { Op::UpdateImage };
        let inst = builder.inst(op, Attribute::Index(self.variants.len() as u32), &operands);
        builder.function[inst].flags = request.flags;
        self.variants.push(variant(&request, sampler.map(|(_, contents)| contents.sampler_start())));
        if request.words == 0 {
            return Ok(Vec::new());
        }
        let ty = builder.pool.vector(Type::I32, request.words);
        let words = builder.function.add_result(inst, ty);
        Ok(images::scalars(builder, words))
    }

    /// The address of a descriptor's table, and its offset there.
    fn locate(&self, builder: &mut Builder, descriptor: Descriptor) -> Result<([Value; 2], Contents), String> {
        let &Table { offset, contents } =
            self.arguments.tables.get(&descriptor.global).ok_or("an image has no binding")?;
        let argument = at(builder, self.segment, offset);
        let start = with(builder, Op::Imul, descriptor.index, contents.bytes());
        Ok(([builder.load(Access::of(Type::I64), argument), start], contents))
    }

    /// Makes up for what the processor does in its own way.
    fn adjust(&self, builder: &mut Builder, request: &mut Request, image: [Value; 2]) {
        let [zero, half, step] = [0.0, 0.5, LAYER_STEP].map(|number| builder.pool.float(Type::F32, number));
        if request.ty.dim == Dim::Subpass {
            for (coordinate, input) in request.coordinates.iter_mut().zip([PixelInput::X, PixelInput::Y]) {
                let place = builder.value(Op::LaneInput, Attribute::Index(input.register(u32::MAX)), Type::F32, &[]);
                let pixel = builder.typed(Op::Ftou, Type::I32, &[place]);
                *coordinate = builder.op(Op::Iadd, &[*coordinate, pixel]);
            }
        }
        if request.ty.dim == Dim::D1 && self.target.has(Feature::Images1dAs2d) {
            request.ty.dim = Dim::D2;
            request.coordinates.push(if request.sampler.is_some() { half } else { builder.pool.i32(0) });
            request.gradients.iter_mut().flatten().for_each(|gradient| gradient.push(zero));
        }
        if request.op == Op::ImageGather && request.ty.texel.is_int() && self.target.has(Feature::IntegerGatherOffset) {
            let (size, back) = (self.size(builder, request, image, None), builder.op(Op::Fneg, &[half]));
            for (coordinate, texels) in request.coordinates.iter_mut().zip(size) {
                let texels = builder.typed(Op::Utof, Type::F32, &[texels]);
                let texel = math(builder, Op::Rcp, &[texels]);
                *coordinate = math(builder, Op::Fma, &[texel, back, *coordinate]);
            }
        }
        if let Some(face) = request.face {
            let is_clamped = self.target.has(Feature::CubeFaceClamp);
            let layer = request.layer.map(|it| if is_clamped { builder.op(Op::Fmax, &[it, zero]) } else { it });
            request.layer = Some(layer.map_or(face, |layer| math(builder, Op::Fma, &[layer, step, face])));
        }
    }

    fn field(&self, builder: &mut Builder, [table, offset]: [Value; 2], field: Field) -> Value {
        let Some(bits) = field.bits(self.target.processor) else { return builder.pool.i32(0) };
        let pointer = builder.pool.pointer(AddressSpace::Uniform);
        let table = builder.typed(Op::IntToPtr, pointer, &[table]);
        let descriptor = builder.op(Op::PtrOffset, &[table, offset]);
        let mut part = |word: usize, low: u32, width: u32| {
            let place = at(builder, descriptor, 4 * word as u32);
            let word = builder.load(Access::of(Type::I32), place);
            let operands = [word, builder.pool.i32(low), builder.pool.i32(width)];
            if width == u32::BITS { word } else { builder.op(Op::Ubfe, &operands) }
        };
        let in_first = bits.width.min(u32::BITS - bits.shift());
        let low = part(bits.word(), bits.shift(), in_first);
        if in_first == bits.width {
            return low;
        }
        let high = part(bits.word() + 1, 0, bits.width - in_first);
        let high = with(builder, Op::Shl, high, in_first);
        builder.op(Op::Or, &[low, high])
    }

    /// How many levels or layers a view has.
    fn span(&self, builder: &mut Builder, image: [Value; 2], first: Field, last: Field) -> Value {
        let ends = [last, first].map(|field| self.field(builder, image, field));
        let distance = builder.op(Op::Isub, &ends);
        with(builder, Op::Iadd, distance, 1)
    }

    fn size(&self, builder: &mut Builder, request: &Request, image: [Value; 2], lod: Option<Value>) -> Vec<Value> {
        let ty = request.ty;
        if ty.dim == Dim::Buffer {
            let operands = [Field::BufferRecords, Field::BufferStride].map(|field| self.field(builder, image, field));
            let counts_bytes = self.target.has(Feature::BufferRecordsInBytes);
            return vec![if counts_bytes { builder.op(Op::Udiv, &operands) } else { operands[0] }];
        }
        let base = self.field(builder, image, Field::ImageBaseLevel);
        let level = lod.map_or(base, |lod| builder.op(Op::Iadd, &[base, lod]));
        let axes = &[Field::ImageWidth, Field::ImageHeight, Field::ImageDepth]
            [..usize::from(ty.size_components()) - usize::from(ty.is_arrayed)];
        let along = |&axis: &Field| {
            let last = self.field(builder, image, axis);
            let texels = with(builder, Op::Iadd, last, 1);
            let halved = builder.op(Op::Lshr, &[texels, level]);
            if ty.is_multisampled { texels } else { with(builder, Op::Umax, halved, 1) }
        };
        let mut size: Vec<_> = axes.iter().map(along).collect();
        if ty.is_arrayed {
            let layers = self.span(builder, image, Field::ImageBaseLayer, Field::ImageLastLayer);
            size.push(if ty.dim == Dim::Cube { with(builder, Op::Udiv, layers, FACES) } else { layers });
        }
        size
    }
}

fn address(builder: &mut Builder, request: &Request) -> Vec<Value> {
    let offset = request.offset.as_ref().map(|axes| {
        (0..).zip(axes).fold(builder.pool.i32(0), |packed, (axis, &texels)| {
            let field = with(builder, Op::And, texels, OFFSET_FIELD.0);
            let field = with(builder, Op::Shl, field, axis * OFFSET_FIELD.1);
            builder.op(Op::Or, &[packed, field])
        })
    });
    let before = [offset, request.bias, request.compare].into_iter().flatten();
    let gradients = request.gradients.iter().flatten().flatten();
    let lod = request.lod.filter(|_| request.ty.dim != Dim::Buffer);
    let after = [request.layer, request.sample.or(lod).or(request.min_lod)].into_iter().flatten();
    before.chain(gradients.chain(&request.coordinates).copied()).chain(after).collect()
}

fn variant(request: &Request, sampler: Option<u32>) -> Variant {
    let Request { op, ty, .. } = *request;
    let kind = match (ty.dim, request.layer.is_some(), ty.is_multisampled) {
        (Dim::Buffer, ..) => None,
        _ if request.face.is_some() => Some(Kind::Cube),
        (Dim::D1, is_arrayed, _) => Some(if is_arrayed { Kind::D1Array } else { Kind::D1 }),
        (Dim::D3, ..) => Some(Kind::D3),
        (_, is_arrayed, true) => Some(if is_arrayed { Kind::D2SamplesArray } else { Kind::D2Samples }),
        (_, is_arrayed, false) => Some(if is_arrayed { Kind::D2Array } else { Kind::D2 }),
    };
    let level = match (request.bias, &request.gradients, request.lod) {
        (Some(_), ..) => Level::Biased,
        (_, Some(_), _) => Level::Gradients,
        (.., Some(_)) if !ty.is_multisampled && kind.is_some() => Level::Given,
        _ if op.is_convergent() => Level::Implicit,
        _ => Level::Zero,
    };
    let data_words = request.data.len() as u8;
    Variant {
        op: if op == Op::ImageFetch { Op::ImageRead } else { op },
        kind,
        level,
        sampler,
        is_storage: ty.is_storage,
        has_least_level: request.min_lod.is_some(),
        has_offset: request.offset.is_some(),
        compares: request.compare.is_some(),
        channels: if op == Op::ImageGather { 1 << request.component } else { (1 << request.words.max(data_words)) - 1 },
        data_words,
    }
}

/// Has each read of lowered IR ask for just the channels that are used.
pub(super) fn drop_unused_channels(function: &mut Function, variants: &mut Vec<Variant>) {
    if variants.is_empty() {
        return;
    }
    let mut users = FxHashMap::<_, Vec<_>>::default();
    let mut reads = Vec::new();
    function.walk(Function::BODY, &mut |inst| {
        reads.extend((function[inst].op == Op::AccessImage).then_some(inst));
        let sources = function.operands(inst).iter().filter_map(|&operand| function.producer(operand));
        sources.filter(|&it| function[it].op == Op::AccessImage).for_each(|it| users.entry(it).or_default().push(inst));
    });
    for read in reads {
        let (Attribute::Index(number), Some(users)) = (function[read].attribute, users.get(&read)) else { continue };
        let variant = variants[number as usize];
        let channel = |function: &Function, user: Inst| match (function[user].op, function[user].attribute) {
            (Op::Extract, Attribute::Index(index)) => Some(index),
            _ => None,
        };
        let used = users.iter().try_fold(0u8, |used, &user| Some(used | 1 << channel(function, user)?));
        let Some(used) = used.filter(|_| variant.op != Op::ImageGather) else { continue };
        // A buffer gives its first so many.
        let channels = if variant.kind.is_none() { u8::MAX >> used.leading_zeros() } else { used };
        for &user in users {
            let before = channel(function, user).map_or(0, |index| channels & ((1 << index) - 1));
            function[user].attribute = Attribute::Index(before.count_ones());
        }
        function[read].attribute = Attribute::Index(variants.len() as u32);
        variants.push(Variant { channels, ..variant });
    }
}
