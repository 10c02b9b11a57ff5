//! Filtering, as the chapter "Image Operations" of Vulkan's specification has it, in `f64`.

use opsmith_job::{Border, Dimension, Filter, Image, Numeric, Sampler, Wrap};
use smallvec::{SmallVec, smallvec};

/// Integers, or the bits of `f32`s.
pub(crate) type Texel = [u64; 4];
pub(crate) type Vector = [f64; 3];

/// The levels and layers of an image that a shader sees.
#[derive(Clone, Copy)]
pub(crate) struct View(pub Image);

impl View {
    pub(crate) fn levels(&self) -> u32 {
        self.0.levels - self.0.first_level
    }

    pub(crate) fn layers(&self) -> u32 {
        self.0.layers.unwrap_or(1) - self.0.first_layer
    }

    /// A level's width, height and depth.
    pub(crate) fn size(&self, level: u32) -> [u32; 3] {
        self.0.size.map(|side| side.unbounded_shr(self.0.first_level.saturating_add(level)).max(1))
    }

    /// Where a sample lies in the image's bytes, if it exists. The third index is a depth, a layer or a face.
    pub(crate) fn offset(&self, [x, y, slice]: [i64; 3], level: u32, sample: u32) -> Option<usize> {
        let (image, level) = (&self.0, self.0.first_level.checked_add(level).filter(|&level| level < self.0.levels)?);
        let ([width, height, slices], first) = (image.extent(level), image.first_layer * image.faces());
        let steps = [(slice, slices - first), (y, height), (x, width), (sample.into(), image.samples)];
        let within = |index: u64, (at, count): (i64, u32)| {
            (0..count.into()).contains(&at).then(|| index * u64::from(count) + at as u64)
        };
        let skipped = u64::from(first) * u64::from(width * height) * u64::from(image.samples);
        let index = skipped + steps.into_iter().try_fold(0, within)?;
        Some((image.offset(level) + index * u64::from(image.format.size())) as usize)
    }
}

/// Each face's axes of s, t and its normal, with their signs.
const FACES: [[(usize, f64); 3]; 6] = [
    [(2, -1.0), (1, -1.0), (0, 1.0)],
    [(2, 1.0), (1, -1.0), (0, -1.0)],
    [(0, 1.0), (2, 1.0), (1, 1.0)],
    [(0, 1.0), (2, -1.0), (1, -1.0)],
    [(0, 1.0), (1, -1.0), (2, 1.0)],
    [(0, -1.0), (1, -1.0), (2, -1.0)],
];

fn in_face(face: usize, vector: Vector) -> Vector {
    FACES[face].map(|(axis, sign)| sign * vector[axis])
}

/// The face that a direction meets, and where.
fn meet(direction: Vector) -> (usize, Vector) {
    let major = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs())).unwrap_or(0);
    let face = 2 * major + usize::from(direction[major] < 0.0);
    let [s, t, distance] = in_face(face, direction);
    (face, [0.5 * s / distance + 0.5, 0.5 * t / distance + 0.5, 0.0])
}

/// One lane's use of an image with a sampler.
pub(crate) struct Sampling<'a> {
    pub view: View,
    pub sampler: Sampler,
    pub bytes: &'a [u8],
    /// For a cube, a direction.
    pub coordinate: Vector,
    pub layer: f64,
    pub reference: Option<f64>,
}

/// The texels that a filter reads, each with its weight.
type Taps = SmallVec<[(f64, Texel); 16]>;

fn number(bits: u64) -> f64 {
    f32::from_bits(bits as u32).into()
}

pub(crate) fn bits(number: f64) -> u64 {
    (number as f32).to_bits().into()
}

fn weighted(taps: &[(f64, Texel)]) -> Texel {
    match taps {
        [(_, only)] => *only,
        _ => [0, 1, 2, 3].map(|channel| bits(taps.iter().map(|(weight, texel)| weight * number(texel[channel])).sum())),
    }
}

impl Sampling<'_> {
    fn is_cube(&self) -> bool {
        self.view.0.dimension == Dimension::Cube
    }

    fn axes(&self) -> usize {
        match self.view.0.dimension {
            Dimension::D3 => 3,
            Dimension::D2 | Dimension::Cube => 2,
            _ => 1,
        }
    }

    /// Integers are never blended.
    fn blends(&self, filter: Filter) -> bool {
        filter == Filter::Linear && !self.view.0.format.numeric().is_integer()
    }

    fn scale(&self, level: u32) -> Vector {
        self.view.size(level).map(|side| if self.sampler.unnormalized { 1.0 } else { side.into() })
    }

    /// The level of detail that the coordinate's changes across and down imply.
    pub(crate) fn lod_of(&self, gradients: [Vector; 2]) -> f64 {
        let length = |mut change: Vector| {
            if self.is_cube() {
                let face = meet(self.coordinate).0;
                let (at, by) = (in_face(face, self.coordinate), in_face(face, change));
                change = [0, 1, 2].map(|axis| 0.5 * (at[2] * by[axis] - at[axis] * by[2]) / (at[2] * at[2]));
            }
            (0..self.axes()).map(|axis| change[axis] * self.scale(0)[axis]).fold(0.0, f64::hypot)
        };
        length(gradients[0]).max(length(gradients[1])).log2()
    }

    /// The level of detail with the sampler's bias and limits, and the level that it picks.
    pub(crate) fn level(&self, lod: f64, least: f64) -> (f64, f64) {
        let Sampler { lod_bias, min_lod, max_lod, level_filter, .. } = self.sampler;
        let lod = (lod + f64::from(lod_bias)).max(least.max(min_lod.into())).min(max_lod.into());
        let level = lod.min((self.view.levels() - 1).into());
        (lod, if self.blends(level_filter) { level } else { (level + 0.5).ceil() - 1.0 })
    }

    /// Filters at what [`Self::level`] gave.
    pub(crate) fn filter(&self, (lod, level): (f64, f64), offset: [i64; 3]) -> Texel {
        let is_linear = self.blends(if lod > 0.0 { self.sampler.min_filter } else { self.sampler.mag_filter });
        let mut taps = Taps::new();
        for (level, share) in [(level as u32, 1.0 - level.fract()), (level as u32 + 1, level.fract())] {
            let (face, place) = self.place(level, if is_linear { 0.5 } else { 0.0 });
            let mut corners: SmallVec<[_; 8]> = smallvec![(share, self.floor(place, offset))];
            for axis in (0..self.axes()).filter(|_| is_linear) {
                let further = place[axis] - place[axis].floor();
                let both = |(weight, at): (f64, [i64; 3])| {
                    let next = std::array::from_fn(|other| at[other] + i64::from(other == axis));
                    [(weight * (1.0 - further), at), (weight * further, next)]
                };
                corners = corners.into_iter().flat_map(both).collect();
            }
            if self.is_cube() && !is_linear {
                corners[0].1 = corners[0].1.map(|at| at.clamp(0, i64::from(self.view.size(level)[0]) - 1));
            }
            corners.retain(|(weight, _)| *weight > 0.0);
            taps.extend(corners.into_iter().map(|(weight, at)| (weight, self.texel(level, face, at))));
        }
        weighted(&taps)
    }

    /// The texel of a linear filter's four that is so many steps from its first.
    pub(crate) fn gathered(&self, level: u32, offset: [i64; 3]) -> Texel {
        let (face, place) = self.place(level, 0.5);
        self.texel(level, face, self.floor(place, offset))
    }

    fn place(&self, level: u32, back: f64) -> (usize, Vector) {
        let (face, point) = if self.is_cube() { meet(self.coordinate) } else { (0, self.coordinate) };
        (face, [0, 1, 2].map(|axis| point[axis] * self.scale(level)[axis] - back))
    }

    fn floor(&self, place: Vector, offset: [i64; 3]) -> [i64; 3] {
        [0, 1, 2].map(|axis| if axis < self.axes() { i64::from(place[axis].floor() as i32) + offset[axis] } else { 0 })
    }

    /// What stands at a place, which may be outside, after any comparison.
    fn texel(&self, level: u32, face: usize, mut at: [i64; 3]) -> Texel {
        let size = self.view.size(level).map(i64::from);
        let layer = (self.layer.round_ties_even() as i64).clamp(0, i64::from(self.view.layers()) - 1);
        if self.is_cube() {
            let [x, y] = [0, 1].map(|axis| at[axis].clamp(0, size[axis] - 1));
            if x != at[0] && y != at[1] {
                let three =
                    [[x, y, 0], [at[0], y, 0], [x, at[1], 0]].map(|at| (1.0 / 3.0, self.texel(level, face, at)));
                return weighted(&three[..if self.blends(Filter::Linear) { 3 } else { 1 }]);
            }
            let ([s, t, _], mut direction) = (at.map(|at| (2 * at + 1) as f64 / size[0] as f64 - 1.0), [0.0; 3]);
            FACES[face].iter().zip([s, t, 1.0]).for_each(|(&(axis, sign), part)| direction[axis] = sign * part);
            let (face, [s, t, _]) = meet(direction);
            at = [(s * size[0] as f64) as i64, (t * size[0] as f64) as i64, 6 * layer + face as i64];
        } else {
            at = [0, 1, 2].map(|axis| {
                if axis < self.axes() { wrapped(at[axis], size[axis], self.sampler.wrap[axis]) } else { 0 }
            });
            at[2] += layer;
        }
        let format = self.view.0.format;
        let texel = self.view.offset(at, level, 0).map_or_else(|| self.border(), |at| format.decode(&self.bytes[at..]));
        let Some(reference) = self.reference else { return texel };
        let reference = if format.numeric() == Numeric::Unorm { reference.clamp(0.0, 1.0) } else { reference };
        // Vulkan numbers a comparison by a bit each for less, equal and greater.
        let test = self.sampler.compare as u8;
        let passes = match reference.partial_cmp(&number(texel[0])) {
            Some(order) => test >> (order as i8 + 1) & 1 != 0,
            None => test & 0b101 == 0b101,
        };
        [bits(passes.into()); 4]
    }

    fn border(&self) -> Texel {
        let format = self.view.0.format;
        let one = if format.numeric().is_integer() { 1 } else { bits(1.0) };
        [0, 1, 2, 3].map(|index| match (format.channel(index), self.sampler.border) {
            (Some(_), Border::OpaqueWhite) => one,
            (Some(_), Border::TransparentBlack) => 0,
            _ => one * u64::from(index == 3),
        })
    }
}

fn wrapped(at: i64, size: i64, mode: Wrap) -> i64 {
    let mirror = |at: i64| if at >= 0 { at } else { -(1 + at) };
    match mode {
        Wrap::Repeat => at.rem_euclid(size),
        Wrap::MirroredRepeat => size - 1 - mirror(at.rem_euclid(2 * size) - size),
        Wrap::ClampToEdge => at.clamp(0, size - 1),
        Wrap::ClampToBorder => at,
        Wrap::MirrorClampToEdge => mirror(at).min(size - 1),
    }
}
