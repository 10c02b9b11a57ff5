//! The job that both forms run on: images of noise, and each lane's operands. All operands are exact as `f16`.

use fastrand::Rng;
use opsmith_job::Dimension;
use serde_json::{Value, json};

use super::Shape;

pub(super) const LANES: usize = 64;
const LEVELS: u32 = 3;
const LAYERS: u32 = 3;
const SAMPLES: u32 = 4;

/// The arguments, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Binding {
    Operands,
    Results,
    Stored,
    Counters,
    Colors,
    Depths,
    /// Their samplers keep to level 0, which is all that Vulkan gathers from.
    FirstColors,
    FirstDepths,
}

impl Binding {
    pub(super) fn images(shape: Shape) -> &'static [Self] {
        use Binding::*;
        let all = &[Stored, Counters, Colors, Depths, FirstColors, FirstDepths];
        &all[..if shape.has_samples || shape.axes() == 3 { 3 } else { 6 }]
    }
}

/// The rows of a lane's operands, each of four words.
#[derive(Clone, Copy)]
pub(super) enum Row {
    /// The coordinate or the direction, and then the layer.
    Coordinate,
    Across,
    Down,
    /// The last two within a cube's face.
    FaceAcross,
    FaceDown,
    /// The bias, the level, the least level and the reference.
    Scalars,
    /// What Vulkan's formulas give for the quad's level, and for its level of detail.
    Lod,
    /// The integers of a texel that is the lane's own, and last its sample.
    Texel,
    /// Those of a texel of some level, and last that level or the sample.
    Fetched,
    /// What atomics are given, and what they compare with.
    Atomic,
}

pub(super) const ROWS: usize = Row::Atomic as usize + 1;

/// For each face of a cube, the direction of a point at s and t, which span -1 to 1.
fn direction(face: usize, [s, t, _]: [f32; 3], major: f32) -> [f32; 3] {
    [[major, -t, -s], [-major, -t, s], [s, major, t], [s, -major, -t], [s, -t, major], [-s, -t, -major]][face]
}

pub(super) fn job(shape: Shape, variants: usize) -> Value {
    let (mut random, axes) = (Rng::with_seed(8), shape.axes());
    let size: [u32; 3] = match shape.dimension {
        Dimension::D1 => [64, 1, 1],
        Dimension::D3 => [16, 8, 4],
        Dimension::Cube => [16, 16, 1],
        _ => [16, 8, 1],
    };
    let (layers, samples) = (if shape.is_array { LAYERS } else { 1 }, if shape.has_samples { SAMPLES } else { 1 });
    let slices = layers * if shape.is_cube() { 6 } else { 1 };
    let texels = |levels: u32| {
        (0..levels)
            .map(|level| size.map(|side| (side >> level).max(1)).iter().product::<u32>() * slices * samples)
            .sum()
    };
    let counters: Vec<_> = (0..texels(1)).map(|_| random.u32(..)).collect();

    let mut operands = Vec::new();
    for quad in 0..LANES / 4 {
        // A cube's quad stays on its face. Coordinates are odd 256ths, so none is on the edge of a texel.
        let (span, most) = if shape.is_cube() { (40..88, 2) } else { (-32..160, 3) };
        let start = [(); 3].map(|()| (2 * random.i32(span.clone()) + 1) as f32 / 256.0);
        let mut change =
            |side: u32| random.u32(1..=128 * most / side.max(4)) as f32 / if random.bool() { 128.0 } else { -128.0 };
        let changes = [(); 2].map(|()| size.map(&mut change));
        let length = |change: [f32; 3]| (0..axes).map(|axis| change[axis] * size[axis] as f32).fold(0.0, f32::hypot);
        let lod = length(changes[0]).max(length(changes[1])).log2();
        for lane in 4 * quad..4 * quad + 4 {
            let steps = [lane & 1, lane >> 1 & 1].map(|step| step as f32);
            let mut point =
                [0, 1, 2].map(|axis| start[axis] + steps[0] * changes[0][axis] + steps[1] * changes[1][axis]);
            let mut stated = changes;
            if shape.is_cube() {
                point = direction(quad % 6, point.map(|it| 2.0 * it - 1.0), 1.0);
                stated = changes.map(|change| direction(quad % 6, change.map(|it| 2.0 * it), 0.0));
            }
            let padded = |[x, y, z]: [f32; 3]| [x, y, z, 0.0];
            let mut coordinate = padded(point);
            coordinate[axes + usize::from(shape.is_cube())] = random.u32(..layers) as f32;
            let [bias, level, least] = [-4..5, 0..9, 0..7].map(|quarters| random.i32(quarters) as f32 / 4.0);
            let scalars = [bias, level, least, (2 * random.u32(..128) + 1) as f32 / 256.0];
            let [across, down, face_across, face_down] = [stated[0], stated[1], changes[0], changes[1]].map(padded);
            let lods = [lod.clamp(0.0, (LEVELS - 1) as f32), lod, 0.0, 0.0];
            operands.extend(
                [coordinate, across, down, face_across, face_down, scalars, lods].map(|it| it.map(f32::to_bits)),
            );

            let index = 37 * lane as u32 % texels(1);
            let (sample, mut rest) = (index % samples, index / samples);
            let mut texel = [0, 0, 0, sample];
            for (axis, place) in texel.iter_mut().enumerate().take(shape.indices()) {
                let count = if axis < axes { size[axis] } else { slices };
                (*place, rest) = (rest % count, rest / count);
            }
            let (mut fetched, level) = (texel, lane as u32 % LEVELS);
            if !shape.has_samples {
                fetched[..axes].iter_mut().for_each(|place| *place >>= level);
                fetched[3] = level;
            }
            operands.extend([texel, fetched, [random.u32(..), counters[index as usize] + lane as u32 % 2, 0, 0]]);
        }
    }

    let levels = if shape.has_samples { 1 } else { LEVELS };
    let mut noise = |count: u32, steps: u32| {
        (0..count).map(|_| f64::from(random.u32(..=steps)) / f64::from(steps)).collect::<Vec<_>>()
    };
    let mut args =
        vec![json!({"type": "u32", "data": operands.as_flattened()}), json!({"size": 16 * LANES * variants})];
    for &binding in Binding::images(shape) {
        let (format, levels, scalar, data) = match binding {
            Binding::Stored => ("r16g16_sfloat", 1, "f16", json!(noise(2 * texels(1), 64))),
            Binding::Counters => ("r32_uint", 1, "u32", json!(counters)),
            Binding::Depths | Binding::FirstDepths => ("d32_sfloat", levels, "f32", json!(noise(texels(levels), 64))),
            _ => (
                "r8g8b8a8_unorm",
                levels,
                "u32",
                json!((0..texels(levels)).map(|at| Rng::with_seed(at.into()).u32(..)).collect::<Vec<_>>()),
            ),
        };
        let image = json!({"format": format, "size": size[..axes], "cube": shape.is_cube(), "levels": levels,
                           "layers": shape.is_array.then_some(layers), "samples": samples});
        let sampler = match binding {
            Binding::Colors | Binding::Depths if !shape.has_samples => {
                json!({"wrap": ["repeat", "mirrored_repeat", "clamp_to_edge"]})
            }
            Binding::FirstColors | Binding::FirstDepths => json!({"max_lod": 0}),
            _ => Value::Null,
        };
        args.push(json!({"image": image, "sampler": sampler, "type": scalar, "data": data}));
    }
    args.iter_mut().enumerate().for_each(|(binding, arg)| arg["binding"] = binding.into());
    json!({"groups": [1], "group_size": [LANES], "args": args})
}
