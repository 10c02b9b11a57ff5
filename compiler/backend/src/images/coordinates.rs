//! From a shader's coordinates to a texture unit's.

use opsmith_ir::{Builder, Dim, Op, Type, Value};

use super::{Request, math};

/// What the hardware adds to a cube's coordinates, which lie within a half of the face's middle.
const FACE_MIDDLE: f64 = 1.5;

impl Request {
    pub(super) fn place_texel(&mut self, builder: &mut Builder, parts: &[Value]) {
        let is_cube = self.ty.dim == Dim::Cube;
        let axes = usize::from(self.ty.dim.axes()) - usize::from(is_cube);
        self.coordinates = parts[..axes].to_vec();
        self.layer = (is_cube || self.ty.is_arrayed).then(|| parts[axes]);
        for (coordinate, offset) in self.coordinates.iter_mut().zip(self.offset.take().unwrap_or_default()) {
            *coordinate = builder.op(Op::Iadd, &[*coordinate, offset]);
        }
    }

    pub(super) fn place_sample(&mut self, builder: &mut Builder, parts: &[Value], is_projected: bool) {
        let axes = usize::from(self.ty.dim.axes());
        self.coordinates = parts[..axes].to_vec();
        if is_projected {
            let scale = math(builder, Op::Rcp, &[parts[axes]]);
            for value in self.coordinates.iter_mut().chain(&mut self.compare) {
                *value = math(builder, Op::Fmul, &[*value, scale]);
            }
        }
        if self.ty.is_arrayed {
            // The level does not depend on the layer, so its query has none.
            let layer = if self.op == Op::ImageLod { builder.pool.zero(Type::F32) } else { parts[axes] };
            self.layer = Some(builder.op(Op::RoundEven, &[layer]));
        }
        if self.ty.dim == Dim::Cube {
            self.project_on_face(builder);
        }
    }

    fn project_on_face(&mut self, builder: &mut Builder) {
        let [face, s, t, major] =
            [Op::CubeFace, Op::CubeS, Op::CubeT, Op::CubeMajor].map(|op| builder.op(op, &self.coordinates));
        let magnitude = builder.op(Op::Fabs, &[major]);
        let (scale, middle) = (math(builder, Op::Rcp, &[magnitude]), builder.pool.float(Type::F32, FACE_MIDDLE));
        self.coordinates = [s, t].map(|along| math(builder, Op::Fma, &[along, scale, middle])).into();
        self.face = Some(face);
        for gradient in self.gradients.iter_mut().flatten() {
            // The quotient rule: (a / m)' = (a' - a * (m' / m)) / m.
            let [across, down, outwards] = as_seen_from_face(builder, gradient, face, major);
            let shrinking = math(builder, Op::Fmul, &[outwards, scale]);
            let shrinking = builder.op(Op::Fneg, &[shrinking]);
            let changes = [(s, across), (t, down)].map(|(along, change)| {
                let net = math(builder, Op::Fma, &[along, shrinking, change]);
                math(builder, Op::Fmul, &[net, scale])
            });
            *gradient = changes.into();
        }
    }
}

/// How `cube_s`, `cube_t` and the magnitude of `cube_major` change when a direction on `face` changes by `change`.
fn as_seen_from_face(builder: &mut Builder, change: &[Value], face: Value, major: Value) -> [Value; 3] {
    let [x, y, z] = [0, 1, 2].map(|axis| change[axis]);
    let [is_negative, is_x, is_not_z] = [(major, 0.0), (face, 2.0), (face, 4.0)].map(|(value, bound)| {
        let bound = builder.pool.float(Type::F32, bound);
        builder.op(Op::Folt, &[value, bound])
    });
    let [minus_x, minus_y, minus_z] = [x, y, z].map(|along| builder.op(Op::Fneg, &[along]));
    let mut select = |condition, one, other| builder.typed(Op::Select, Type::F32, &[condition, one, other]);
    let [out_x, out_y, out_z, in_z] =
        [(minus_x, x), (minus_y, y), (minus_z, z), (z, minus_z)].map(|(one, other)| select(is_negative, one, other));
    let [across, down, outwards] =
        [[in_z, x, out_x], [minus_y, out_z, minus_y], [out_x, out_y, out_z]].map(|[on_x, on_y, on_z]| {
            let elsewhere = select(is_not_z, on_y, on_z);
            select(is_x, on_x, elsewhere)
        });
    [across, down, builder.op(Op::Fadd, &[outwards, outwards])]
}
