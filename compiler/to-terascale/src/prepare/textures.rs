//! Makes each request for a texture a fetch, with its address in the four channels that the texture unit takes.

use opsmith_backend::images::{self, Request, math};
use opsmith_ir::{Arena, Attribute, Builder, Dim, Global, GlobalId, Op, Type, TypeData, Value};
use opsmith_isa::terascale::{Argument, Content, Descriptor, Feature, FetchType, Field, Inst, Opcode};

use super::{Resources, descriptor};

/// The offsets, in texels, that a fetch can hold.
const OFFSETS: std::ops::RangeInclusive<i32> = -8..=7;
/// The layers of a cube array are so many faces apart.
const FACES_APART: f64 = 8.0;

pub(super) fn fetch(
    builder: &mut Builder,
    request: &Request,
    globals: &Arena<GlobalId, Global>,
    resources: &mut Resources,
) -> Result<Vec<Value>, String> {
    let processor = resources.processor;
    let refuse = |what: &str| format!("{what} cannot be compiled for {processor}");
    let element = |builder: &Builder, it: images::Descriptor| -> Result<Descriptor, String> {
        let index = constant(builder, it.index)
            .ok_or_else(|| refuse("a computed index into an array of textures or samplers"))?;
        let is_array = matches!(builder.pool[globals[it.global].ty], TypeData::Array { .. });
        Ok(descriptor(&globals[it.global], if is_array { index } else { 0 }))
    };
    let opcode = opcode(request).map_err(refuse)?;
    let image = element(builder, request.image)?;
    let length = |builder: &mut Builder, resources: &mut Resources| {
        builder.value(Op::WaveInput, Attribute::Index(resources.argument(Argument::Length(image))), Type::I32, &[])
    };
    // Only some processors can ask a buffer for its length, and an argument is cheaper than a fetch.
    if opcode == Opcode::GetBufferResinfo {
        return Ok(vec![length(builder, resources)]);
    } else if !opcode.is_on(processor) {
        return Err(refuse(&format!("`{}`", request.op)));
    }
    let image = Content::Image(image);
    let (parts, address) = if opcode == Opcode::Vfetch {
        let fetch = resources.vertex_fetch(&image, FetchType::NoIndexOffset, 16)?;
        (vec![fetch.with(Field::UseConstFields, true)], request.coordinates.clone())
    } else {
        let mut plain = Inst::new(opcode).with(Field::Resource, resources.resource(&image)?);
        if let Some(sampler) = request.sampler {
            plain.set(Field::Sampler, resources.sampler(&Content::Sampler(element(builder, sampler)?))?);
        }
        let mut fetch = plain.clone();
        for (field, &offset) in
            [Field::OffsetX, Field::OffsetY, Field::OffsetZ].into_iter().zip(request.offset.iter().flatten())
        {
            let texels = constant(builder, offset).map(|bits| bits as i32).filter(|texels| OFFSETS.contains(texels));
            fetch.set(field, 2 * texels.ok_or_else(|| refuse("a texel offset that is no constant from -8 to 7"))?);
        }
        if request.op == Op::ImageGather {
            fetch.set(Field::InstMod, request.component);
        }
        if request.layer.is_some() && request.sampler.is_some() && request.face.is_none() {
            fetch.set(Field::Normalized, 0b1011);
        }
        let (mut parts, mut words, zero) = (Vec::new(), Vec::new(), builder.pool.i32(0));
        for (opcode, gradient) in
            [Opcode::SetGradientsH, Opcode::SetGradientsV].into_iter().zip(request.gradients.iter().flatten())
        {
            let part = parts.push_mut(plain.clone());
            part.opcode = opcode;
            words.extend(gradient.iter().copied().chain([zero; 4]).take(4));
        }
        parts.push(fetch);
        words.extend(address(builder, request).map_err(refuse)?.map(|word| word.unwrap_or(zero)));
        (parts, words)
    };
    let texel = builder.pool.vector(Type::I32, 4);
    let texel = builder.value(Op::AccessImage, Attribute::Index(resources.add_fetch(parts)), texel, &address);
    let channels: &[u32] = match (request.op, request.ty.dim) {
        (Op::ImageLevels | Op::ImageSamples, _) => &[3],
        (Op::ImageLod, _) => &[1, 0],
        (Op::ImageGather, _) if processor.has(Feature::RotatedGather) => &[1, 2, 0, 3],
        (Op::ImageSize, Dim::D1) => &[0, 2],
        _ => &[0, 1, 2, 3],
    };
    let mut words: Vec<_> = channels.iter().take(request.words.into()).map(|&it| builder.extract(texel, it)).collect();
    if let (Op::ImageSize, Dim::Cube, Some(layers)) = (request.op, request.ty.dim, words.get_mut(2)) {
        *layers = length(builder, resources);
    }
    Ok(words)
}

/// The bits of a value that lowering has built from constants, and not folded yet.
fn constant(builder: &Builder, value: Value) -> Option<u32> {
    let Some(inst) = builder.function.producer(value) else { return builder.pool.bits(value).map(|bits| bits as u32) };
    let operand = |place: usize| constant(builder, builder.function.operands(inst)[place]);
    match builder.function[inst].op {
        Op::Iadd => Some(operand(0)?.wrapping_add(operand(1)?)),
        Op::Imul => Some(operand(0)?.wrapping_mul(operand(1)?)),
        Op::Zext | Op::Narrow => operand(0),
        _ => None,
    }
}

fn opcode(request: &Request) -> Result<Opcode, &'static str> {
    use Opcode::*;
    let (ty, compares) = (request.ty, usize::from(request.compare.is_some()));
    Ok(match request.op {
        _ if ty.dim == Dim::Subpass => return Err("input attachments"),
        _ if ty.is_storage => return Err("storage images"),
        _ if ty.texel.bits() == 64 => return Err("64-bit texels"),
        _ if request.min_lod.is_some() => return Err("a least level of detail"),
        Op::ImageSample if request.bias.is_some() => [SampleLb, SampleCLb][compares],
        Op::ImageSample => [Sample, SampleC][compares],
        Op::ImageSampleLod if request.gradients.is_some() => [SampleG, SampleCG][compares],
        Op::ImageSampleLod if request.lod.is_some() => [SampleL, SampleCL][compares],
        Op::ImageSampleLod => [SampleLz, SampleCLz][compares],
        Op::ImageGather if request.bias.or(request.lod).is_some() => return Err("a gather with a level of detail"),
        Op::ImageGather => [Gather4, Gather4C][compares],
        Op::ImageLod => GetLod,
        Op::ImageFetch if ty.dim == Dim::Buffer => Vfetch,
        Op::ImageFetch => Ld,
        Op::ImageSize if ty.dim == Dim::Buffer => GetBufferResinfo,
        Op::ImageSize | Op::ImageLevels => GetTextureResinfo,
        _ => GetNumberOfSamples,
    })
}

fn address(builder: &mut Builder, request: &Request) -> Result<[Option<Value>; 4], &'static str> {
    if matches!(request.op, Op::ImageSize | Op::ImageLevels) {
        return Ok([request.lod; 4]);
    }
    let slice = match (request.face, request.layer) {
        (Some(face), Some(layer)) => {
            let (zero, apart) = (builder.pool.zero(Type::F32), builder.pool.float(Type::F32, FACES_APART));
            let layer = builder.op(Op::Fmax, &[layer, zero]);
            Some(math(builder, Op::Fma, &[layer, apart, face]))
        }
        (face, layer) => face.or(layer),
    };
    let [x, y, z] = [0, 1, 2].map(|axis| request.coordinates.get(axis).copied());
    match (z.or(slice), request.compare, request.bias.or(request.lod).or(request.sample)) {
        (Some(_), Some(_), Some(_)) => Err("a depth comparison with a bias or a level, in a cube or an array,"),
        (None, Some(reference), Some(level)) => Ok([x, y, Some(reference), Some(level)]),
        (z, reference, level) => Ok([x, y, z, reference.or(level)]),
    }
}
