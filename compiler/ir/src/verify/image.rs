//! Which operands each image operation takes, and of what types.

use crate::{AddressSpace, Attribute, Dim, ImageOptions, ImageType, ImageUse, Op, Pool, Type, TypeData, Value};

type Check = Result<(), &'static str>;

fn require(holds: bool, cause: &'static str) -> Check {
    if holds { Ok(()) } else { Err(cause) }
}

fn allowed_options(op: Op) -> ImageOptions {
    use ImageOptions as O;
    let options: &[O] = match op {
        Op::ImageSample => &[O::PROJECT, O::COMPARE, O::BIAS, O::OFFSET, O::MIN_LOD],
        Op::ImageSampleLod => &[O::PROJECT, O::COMPARE, O::LOD, O::GRADIENTS, O::OFFSET, O::MIN_LOD],
        Op::ImageGather => &[O::COMPARE, O::COMPONENT, O::LOD, O::OFFSET, O::OFFSETS],
        Op::ImageFetch | Op::ImageRead | Op::ImageWrite => &[O::LOD, O::OFFSET, O::SAMPLE],
        Op::TexelPointer => &[O::SAMPLE],
        Op::ImageSize => &[O::LOD],
        _ => &[],
    };
    options.iter().fold(O::NONE, |all, &option| all.with(option))
}

pub(crate) fn check(it: &ImageUse, op: Op, pool: &Pool, type_of: &dyn Fn(Value) -> Type, result: Type) -> Check {
    let image = pool.image(type_of(it.image)).ok_or("its first operand is no image")?;
    let samples = matches!(op, Op::ImageSample | Op::ImageSampleLod | Op::ImageGather | Op::ImageLod);
    let has_sampler = matches!(pool[type_of(it.image)], TypeData::SampledImage(_));
    require(has_sampler || !samples, "its image has no sampler")?;
    require(samples || !has_sampler, "it takes an image without a sampler")?;
    let is_allowed = matches!(it.encode().0, Attribute::Image(options) if allowed_options(op).contains(options));
    require(is_allowed, "it does not take all of these options")?;
    check_combination(it, op, image, samples)?;

    let shape = |value| (pool.component(type_of(value)), pool.components(type_of(value)));
    let (scalar, needed) = match op {
        Op::ImageLod => (Type::F32, image.dim.axes()),
        _ if samples => (Type::F32, image.sample_components() + u8::from(it.is_projected)),
        _ => (Type::I32, image.texel_components()),
    };
    let fits = |value: Option<Value>, wanted| value.is_none_or(|value| shape(value) == wanted);
    let is_coordinate = it.coordinate.map(shape).is_none_or(|(own, count)| own == scalar && count >= needed);
    require(is_coordinate, "its coordinate does not fit its image")?;
    let are_floats = [it.compare, it.bias, it.min_lod].into_iter().all(|value| fits(value, (Type::F32, 1)));
    let are_integers = [it.component, it.sample].into_iter().all(|value| fits(value, (Type::I32, 1)));
    require(are_floats && are_integers && fits(it.lod, (scalar, 1)), "an optional operand has the wrong type")?;
    let axes = image.dim.axes();
    let are_gradients = it.gradients.iter().flatten().all(|&value| shape(value) == (Type::F32, axes));
    require(are_gradients && fits(it.offset, (Type::I32, axes)), "a gradient or an offset does not fit its image")?;
    let pair = pool.find(TypeData::Vector { element: Type::I32, len: 2 });
    let are_offsets = |ty| pool.element_count(ty) == Some(4) && pair.is_some() && pool.declared_element(ty, 0) == pair;
    require(it.offsets.map(type_of).is_none_or(are_offsets), "its offsets are not four `i32x2`")?;

    let (own, count) = it.texel.map_or((pool.component(result), pool.components(result)), shape);
    let is_result = match op {
        Op::TexelPointer => pool.space(result) == Some(AddressSpace::Image),
        Op::ImageSize => (own, count) == (Type::I32, image.size_components()),
        Op::ImageLevels | Op::ImageSamples => result == Type::I32,
        Op::ImageLod => (own, count) == (Type::F32, 2),
        Op::ImageRead | Op::ImageWrite => own == image.texel && count <= 4,
        Op::ImageSample | Op::ImageSampleLod if it.compare.is_some() => result == image.texel,
        _ => (own, count) == (image.texel, 4),
    };
    require(is_result, "its result or its texel has the wrong type")
}

fn check_combination(it: &ImageUse, op: Op, image: ImageType, samples: bool) -> Check {
    let has_levels = !image.is_multisampled && !matches!(image.dim, Dim::Buffer | Dim::Subpass);
    require(has_levels || !(samples || op == Op::ImageLevels), "its image has no levels")?;
    require(
        it.coordinate.is_none() || it.sample.is_some() == image.is_multisampled,
        "only a multisampled image takes a sample, and it must",
    )?;
    require(!it.is_projected || !(image.is_arrayed || image.dim == Dim::Cube), "its image cannot be projected")?;
    require(image.dim != Dim::Cube || it.offset.or(it.offsets).is_none(), "a cube takes no offset")?;
    match op {
        Op::ImageSampleLod => {
            require(it.lod.is_some() != it.gradients.is_some(), "it needs either a level or gradients")?;
            require(it.lod.is_none() || it.min_lod.is_none(), "a level takes no least level")
        }
        Op::ImageGather => {
            require(matches!(image.dim, Dim::D2 | Dim::Cube), "only 2D and cube images are gathered")?;
            require(it.offset.is_none() || it.offsets.is_none(), "it has both an offset and offsets")?;
            require(it.compare.is_some() != it.component.is_some(), "it needs either a comparison or a component")
        }
        _ => Ok(()),
    }
}
