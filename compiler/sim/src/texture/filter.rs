//! Levels of detail, wrapping, and the filters.

use opsmith_job::{Border, Dimension, Filter, Numeric, Sampler, Wrap};

use super::{Surface, cube, passes};
use crate::value::{Bytes, Value, float, ones};

/// A surface with its texels and a sampler.
pub(crate) struct Texture<'a> {
    pub surface: &'a Surface,
    pub sampler: Sampler,
    /// They hold the whole surface, from `start` on.
    pub bytes: &'a Bytes,
    pub start: usize,
}

/// What one lane asks for.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Lookup {
    /// For a cube, the place on its face, which spans 0 to 1.
    pub point: [f32; 3],
    /// It is clamped to those that there are.
    pub layer: u32,
    /// For a cube, 0 to 5.
    pub face: usize,
    /// Whole texels that are added to the point.
    pub offset: [i32; 3],
    /// What texels are compared with, before they are filtered.
    pub reference: Option<f32>,
    /// The level of detail with the shader's bias, before the sampler's.
    pub lod: f32,
    /// The shader's own least level of detail.
    pub min_lod: f32,
}

/// One level, while it is read.
struct Level {
    number: u32,
    extent: [u32; 3],
}

impl Texture<'_> {
    /// The level of detail at which the point changes so much from one pixel to the next, across and down.
    pub(crate) fn lod_of(&self, gradients: [[f32; 3]; 2]) -> f32 {
        let (extent, axes) = (self.surface.extent(0), self.surface.axes());
        let length = |change: [f32; 3]| (0..axes).map(|axis| self.in_texels(change[axis], extent[axis]).powi(2)).sum();
        0.5 * libm::log2f(f32::max(length(gradients[0]), length(gradients[1])))
    }

    /// Whether the level of detail makes any difference to a sample.
    pub(crate) fn needs_lod(&self) -> bool {
        self.surface.levels() > 1 || self.sampler.mag_filter != self.sampler.min_filter
    }

    fn clamped_lod(&self, lookup: &Lookup) -> f32 {
        (lookup.lod + self.sampler.lod_bias).max(self.sampler.min_lod.max(lookup.min_lod)).min(self.sampler.max_lod)
    }

    /// The level that is read, with the share of the next one as its fraction.
    pub(crate) fn level(&self, lookup: &Lookup) -> f32 {
        let level = self.clamped_lod(lookup).min((self.surface.levels() - 1) as f32);
        let blends = self.sampler.level_filter == Filter::Linear && !self.surface.format.numeric.is_integer();
        if blends { level } else { (level + 0.5).ceil() - 1.0 }
    }

    /// Integers are never filtered.
    pub(crate) fn sample(&self, lookup: &Lookup) -> [Value; 4] {
        let filter = if self.clamped_lod(lookup) <= 0.0 { self.sampler.mag_filter } else { self.sampler.min_filter };
        let is_linear = filter == Filter::Linear && !self.surface.format.numeric.is_integer();
        let level = self.level(lookup);
        let within = |number: u32| {
            let level = Level { number, extent: self.surface.extent(number) };
            let (mut first, shares) = self.footprint(lookup, &level, if is_linear { 0.5 } else { 0.0 });
            if is_linear {
                return self.linear(lookup, &level, first, shares, self.surface.axes());
            } else if self.surface.dimension == Dimension::Cube {
                first = first.map(|it| it.clamp(0, i64::from(level.extent[0]) - 1));
            }
            self.compared(lookup, &level, first)
        };
        mix(level.fract(), |step| within(level as u32 + step))
    }

    /// One channel of the four texels that a linear filter reads in a level, from the lower left, anticlockwise.
    pub(crate) fn gather(&self, lookup: &Lookup, number: u32, channel: usize) -> [Value; 4] {
        let level = Level { number, extent: self.surface.extent(number) };
        let ([x, y, z], _) = self.footprint(lookup, &level, 0.5);
        [[x, y + 1, z], [x + 1, y + 1, z], [x + 1, y, z], [x, y, z]]
            .map(|at| self.compared(lookup, &level, at)[channel])
    }

    fn in_texels(&self, coordinate: f32, side: u32) -> f32 {
        if self.sampler.unnormalized { coordinate } else { coordinate * side as f32 }
    }

    /// The texel that holds the point once that is moved back, and how far into it the point is.
    fn footprint(&self, lookup: &Lookup, level: &Level, back: f32) -> ([i64; 3], [f32; 3]) {
        let (mut first, mut shares) = ([0; 3], [0.0; 3]);
        for axis in 0..self.surface.axes() {
            let place = self.in_texels(lookup.point[axis], level.extent[axis]) - back;
            let whole = place.floor();
            (first[axis], shares[axis]) = (i64::from(whole as i32) + i64::from(lookup.offset[axis]), place - whole);
        }
        (first, shares)
    }

    fn linear(&self, lookup: &Lookup, level: &Level, first: [i64; 3], shares: [f32; 3], axes: usize) -> [Value; 4] {
        let Some(axis) = axes.checked_sub(1) else { return self.compared(lookup, level, first) };
        mix(shares[axis], |step| {
            let mut at = first;
            at[axis] += i64::from(step);
            self.linear(lookup, level, at, shares, axis)
        })
    }

    /// A texel, or the result of its comparison in every channel.
    fn compared(&self, lookup: &Lookup, level: &Level, at: [i64; 3]) -> [Value; 4] {
        let Some(texel) = self.texel(lookup, level, at) else {
            // Three faces meet at a cube's corner, and the fourth texel is their mean.
            let [x, y, _] = at.map(|it| it.clamp(0, i64::from(level.extent[0]) - 1));
            let [own, across, down] =
                [[x, y, 0], [at[0], y, 0], [x, at[1], 0]].map(|at| self.compared(lookup, level, at));
            let share = if self.surface.format.numeric.is_integer() { 0.0 } else { 2.0 / 3.0 };
            return mix(share, |step| if step == 0 { own } else { mix(0.5, |step| [across, down][step as usize]) });
        };
        let Some(mut reference) = lookup.reference else { return texel };
        if self.surface.format.numeric == Numeric::Unorm {
            reference = reference.clamp(0.0, 1.0);
        }
        let result = Value::from_f32(passes(self.sampler.compare, reference, float(texel[0])).into());
        [Value { undefined: texel[0].undefined, ..result }; 4]
    }

    fn texel(&self, lookup: &Lookup, &Level { number, extent }: &Level, at: [i64; 3]) -> Option<[Value; 4]> {
        let (surface, mut place) = (self.surface, [0, 0, lookup.layer.min(extent[2] - 1)]);
        if surface.dimension == Dimension::Cube {
            let (face, [x, y]) = match at.iter().all(|it| (0..extent[0].into()).contains(it)) {
                true => (lookup.face, [at[0] as u32, at[1] as u32]),
                false => cube::neighbour(lookup.face, [at[0], at[1]], extent[0])?,
            };
            place = [x, y.min(extent[1] - 1), 6 * lookup.layer.min(extent[2] / 6 - 1) + face as u32];
        } else {
            for axis in 0..surface.axes() {
                let Some(wrapped) = wrap(at[axis], extent[axis].into(), self.sampler.wrap[axis]) else {
                    return Some(self.border());
                };
                place[axis] = wrapped as u32;
            }
        }
        Some(surface.format.load(self.bytes, self.start + surface.offset_within(extent, place, number)))
    }

    fn border(&self) -> [Value; 4] {
        let (zero, one) = (Value::ZERO, self.surface.format.one());
        self.surface.format.select(match self.sampler.border {
            Border::TransparentBlack => [zero; 4],
            Border::OpaqueBlack => [zero, zero, zero, one],
            Border::OpaqueWhite => [one; 4],
        })
    }
}

/// Gives nothing for the border.
fn wrap(at: i64, size: i64, mode: Wrap) -> Option<i64> {
    Some(match mode {
        _ if (0..size).contains(&at) => at,
        Wrap::Repeat => at.rem_euclid(size),
        Wrap::MirroredRepeat => at.rem_euclid(2 * size).min((!at).rem_euclid(2 * size)),
        Wrap::ClampToEdge => at.clamp(0, size - 1),
        Wrap::MirrorClampToEdge => at.max(!at).min(size - 1),
        Wrap::ClampToBorder => return None,
    })
}

/// The first texel with a share of the second, which is not read if it has none.
#[inline]
fn mix(share: f32, texel: impl Fn(u32) -> [Value; 4]) -> [Value; 4] {
    let mut mixed = texel(0);
    if share > 0.0 {
        for (own, other) in mixed.iter_mut().zip(texel(1)) {
            let undefined = if own.undefined | other.undefined == 0 { 0 } else { ones(32) };
            let (from, to) = (float(*own), float(other));
            *own = Value {
                undefined,
                ..Value::from_f32(if from == to { from } else { from * (1.0 - share) + to * share })
            };
        }
    }
    mixed
}
