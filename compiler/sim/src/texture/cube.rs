//! The geometry of a cube's faces, which go +x, -x, +y, -y, +z, -z.

/// The directions of each face's s, its t, and its middle.
const FRAMES: [[[f32; 3]; 3]; 6] = {
    const X: [[f32; 3]; 2] = [[1.0, 0.0, 0.0], [-1.0, 0.0, 0.0]];
    const Y: [[f32; 3]; 2] = [[0.0, 1.0, 0.0], [0.0, -1.0, 0.0]];
    const Z: [[f32; 3]; 2] = [[0.0, 0.0, 1.0], [0.0, 0.0, -1.0]];
    [
        [Z[1], Y[1], X[0]],
        [Z[0], Y[1], X[1]],
        [X[0], Z[0], Y[0]],
        [X[0], Z[1], Y[1]],
        [X[0], Y[1], Z[0]],
        [X[1], Y[1], Z[1]],
    ]
};

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Where a point of face `from` is seen in the plane of face `to`. A face spans 0 to 1.
pub(crate) fn onto_face([s, t]: [f32; 2], from: usize, to: usize) -> [f32; 2] {
    if from == to {
        return [s, t];
    }
    let [across, down, middle] = FRAMES[from];
    let direction = [0, 1, 2].map(|axis| (2.0 * s - 1.0) * across[axis] + (2.0 * t - 1.0) * down[axis] + middle[axis]);
    let [s, t, major] = FRAMES[to].map(|axis| dot(axis, direction));
    [s, t].map(|it| 0.5 * it / major.abs() + 0.5)
}

/// The face and the texel that lie at a place outside a face. Off a corner there is none.
pub(super) fn neighbour(face: usize, at: [i64; 2], side: u32) -> Option<(usize, [u32; 2])> {
    let last = i64::from(side) - 1;
    let crossed = match at.map(|it| (0..=last).contains(&it)) {
        [false, false] => return None,
        [within_row, _] => usize::from(within_row),
    };
    let outwards = FRAMES[face][crossed].map(|it| if at[crossed] < 0 { -it } else { it });
    let next = FRAMES.iter().position(|frame| frame[2] == outwards)?;
    // The point of the shared edge that is next to the texel lies on both faces.
    let on_edge = at.map(|it| ((it as f32 + 0.5) / side as f32).clamp(0.0, 1.0));
    Some((next, onto_face(on_edge, face, next).map(|it| ((it * side as f32) as u32).min(side - 1))))
}
