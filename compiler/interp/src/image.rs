//! The operations on images. A handle is its argument's index plus one, and that of both has the sampler's above it.

use opsmith_ir::eval::Leaves;
use opsmith_ir::{Dim, ImageType, ImageUse, Op, Type, TypeData, Value};
use opsmith_job::{Dimension, Handle, Image};

use crate::memory::Memory;
use crate::sample::{Sampling, Texel, Vector, View, bits};
use crate::wave::Wave;

/// The texels of a gather, by their steps from the first of a linear filter.
const GATHERED: [[i64; 3]; 4] = [[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]];

/// The handles of an argument's image and its sampler, of which a load may take just the first.
pub(crate) fn handles(argument: usize) -> u64 {
    (argument as u64 + 1) * (1 << 32 | 1)
}

/// Why a job's argument cannot stand for a handle of some type, if it cannot.
pub(crate) fn mismatch(ty: TypeData, handle: Option<&Handle>) -> Option<String> {
    let (TypeData::Image(wanted) | TypeData::SampledImage(wanted)) = ty else {
        return handle.is_none_or(|handle| handle.sampler.is_none()).then(|| "a sampler".to_owned());
    };
    let (dimension, noun) = match wanted.dim {
        Dim::D1 => (Dimension::D1, "1D image"),
        Dim::D3 => (Dimension::D3, "3D image"),
        Dim::Cube => (Dimension::Cube, "cube"),
        Dim::Buffer => (Dimension::Buffer, "texel buffer"),
        _ => (Dimension::D2, "2D image"),
    };
    let suits = |image: Image| {
        (image.dimension, image.layers.is_some(), image.samples > 1)
            == (dimension, wanted.is_arrayed, wanted.is_multisampled)
            && image.format.numeric().is_integer() == wanted.texel.is_int()
    };
    let samples = if wanted.is_multisampled { "multisampled " } else { "" };
    let texels = if wanted.texel.is_int() { "integers" } else { "floats" };
    let layers = if wanted.is_arrayed { " with \"layers\"" } else { "" };
    (!handle.and_then(|handle| handle.image).is_some_and(suits))
        .then(|| format!("a {samples}{noun} of {texels}{layers}"))
}

/// One lane's operands of an image operation.
struct Access<'a> {
    wave: &'a Wave<'a>,
    used: ImageUse,
    ty: ImageType,
    lane: usize,
}

impl Wave<'_> {
    pub(crate) fn access_image(
        &self,
        (op, used): (Op, ImageUse),
        result: Type,
        lane: usize,
        memory: &mut Memory,
        out: &mut Leaves,
    ) -> Result<(), String> {
        let (program, pool, both) = (self.program, &self.program.module.pool, self.get(used.image, lane)[0]);
        let [argument, of_sampler] = [both as u32, (both >> 32) as u32].map(|it| (it as usize).wrapping_sub(1));
        let handle = |index: usize| program.job.args.get(index).and_then(|arg| arg.handle());
        let (ty, image) = (pool.image(self.type_of(used.image)), handle(argument).and_then(|handle| handle.image));
        let (ty, image) = ty.zip(image).ok_or("its handle is no image's")?;
        let (access, view, format) = (Access { wave: self, used, ty, lane }, View(image), image.format);
        let (address, level) = (program.buffers[argument], access.integer(used.lod, 0) as u32);
        let bytes = memory.bytes(0, address, program.job.args[argument].bytes.len() as u64)?;
        let offset = || view.offset(access.texel_place(), level, access.integer(used.sample, 0) as u32);
        let (channel, count) = (pool.component(result), pool.leaf_count(result));
        let texel = match op {
            Op::ImageLevels => [view.levels().into(); 4],
            Op::ImageSamples => [image.samples.into(); 4],
            Op::ImageSize => {
                let mut size = view.size(level);
                if ty.is_arrayed {
                    size[usize::from(ty.size_components()) - 1] = view.layers();
                }
                [size[0], size[1], size[2], 0].map(u64::from)
            }
            Op::TexelPointer => {
                out.push(offset().map_or(program.outside_texel, |offset| address + offset as u64));
                return Ok(());
            }
            Op::ImageWrite => {
                if let Some(offset) = offset() {
                    bytes[offset..]
                        .iter_mut()
                        .zip(format.encode(access.written(image)))
                        .for_each(|(old, new)| *old = new);
                }
                return Ok(());
            }
            Op::ImageFetch | Op::ImageRead => format.decode(offset().map_or(&[0; 16], |offset| &bytes[offset..])),
            _ => {
                let sampler = handle(of_sampler).and_then(|handle| handle.sampler).unwrap_or_default();
                let (coordinate, divisor) = access.coordinate(lane);
                let layer = if ty.is_arrayed { access.float(used.coordinate, ty.dim.axes().into(), lane) } else { 0.0 };
                let reference = used.compare.map(|_| access.float(used.compare, 0, lane) / divisor);
                access.sample(op, &Sampling { view, sampler, bytes, coordinate, layer, reference })
            }
        };
        let fitted = |bits: u64| match channel.is_float() && channel != Type::F32 {
            true => channel.encode_float(Type::F32.decode_float(bits & Type::F32.mask())),
            false => bits & channel.mask(),
        };
        out.extend(texel.into_iter().take(count).map(fitted));
        Ok(())
    }
}

impl Access<'_> {
    /// A component of an operand, with its type. What is absent is zero.
    fn component(&self, value: Option<Value>, at: usize, lane: usize) -> Option<(Type, u64)> {
        let (pool, mut ty) = (&self.wave.program.module.pool, self.wave.type_of(value?));
        while let Some(element) = pool.declared_element(ty, 0) {
            ty = element;
        }
        Some((ty, *self.wave.get(value?, lane).get(at)?))
    }

    fn integer(&self, value: Option<Value>, at: usize) -> i64 {
        self.component(value, at, self.lane).map_or(0, |(ty, bits)| ty.sign_extend(bits))
    }

    fn float(&self, value: Option<Value>, at: usize, lane: usize) -> f64 {
        self.component(value, at, lane).map_or(0.0, |(ty, bits)| ty.decode_float(bits))
    }

    fn offset(&self) -> [i64; 3] {
        [0, 1, 2].map(|axis| self.integer(self.used.offset, axis))
    }

    fn texel_place(&self) -> [i64; 3] {
        let own =
            |axis| if axis < self.ty.texel_components().into() { self.integer(self.used.coordinate, axis) } else { 0 };
        let [x, y, z] = [0, 1, 2].map(|axis| own(axis) + self.offset()[axis]);
        if self.ty.dim == Dim::D1 { [x, 0, y] } else { [x, y, z] }
    }

    fn written(&self, image: Image) -> Texel {
        [0, 1, 2, 3].map(|at| match self.component(self.used.texel, at, self.lane) {
            Some((ty, value)) if ty.is_float() && ty != Type::F32 => bits(ty.decode_float(value)),
            Some((ty, value)) if ty.is_int() && image.format.numeric().is_signed() => ty.sign_extend(value) as u64,
            other => other.map_or(0, |(_, value)| value),
        })
    }

    /// Some lane's coordinate after any projection, and the divisor of that.
    fn coordinate(&self, lane: usize) -> (Vector, f64) {
        let (axes, at) = (self.ty.dim.axes().into(), |axis| self.float(self.used.coordinate, axis, lane));
        let divisor = if self.used.is_projected { at(axes) } else { 1.0 };
        ([0, 1, 2].map(|axis| if axis < axes { at(axis) / divisor } else { 0.0 }), divisor)
    }

    fn sample(&self, op: Op, sampling: &Sampling) -> Texel {
        let (used, lane) = (&self.used, self.lane);
        let scalar = |value| self.float(value, 0, lane);
        let gradients = match used.gradients {
            Some(both) => Some(both.map(|change| [0, 1, 2].map(|axis| self.float(Some(change), axis, lane)))),
            None if matches!(op, Op::ImageSample | Op::ImageLod) => {
                let last = self.wave.program.options.subgroup_size as usize - 1;
                let [first, across, down] = [0, 1, 2].map(|step| self.coordinate((lane & !3 | step).min(last)).0);
                Some([across, down].map(|other| [0, 1, 2].map(|axis| other[axis] - first[axis])))
            }
            None => None,
        };
        let lod = gradients.map_or(scalar(used.lod), |gradients| sampling.lod_of(gradients)) + scalar(used.bias);
        let levels @ (_, level) = sampling.level(lod, scalar(used.min_lod));
        match op {
            Op::ImageLod => [level, lod + f64::from(sampling.sampler.lod_bias), 0.0, 0.0].map(bits),
            Op::ImageGather => [0, 1, 2, 3].map(|place| {
                let offset = match used.offsets {
                    Some(_) => [self.integer(used.offsets, 2 * place), self.integer(used.offsets, 2 * place + 1), 0],
                    None => [0, 1, 2].map(|axis| self.offset()[axis] + GATHERED[place][axis]),
                };
                let level = used.lod.map_or(0, |_| level as u32);
                sampling.gathered(level, offset)[self.integer(used.component, 0) as usize & 3]
            }),
            _ => sampling.filter(levels, self.offset()),
        }
    }
}
