//! Clips a primitive, and says which samples it covers and with which weights, by Vulkan's rules.

use opsmith_job::{Cull, Scene, Topology};

use super::Vertex;

/// Corners are snapped to so many steps in a pixel.
const STEPS: f64 = 256.0;
/// How many times the picture's size a primitive may reach before it is clipped at the sides.
const GUARD_BAND: f64 = 16.0;

type Point = [f64; 4];

/// Which of a vertex's optional outputs count.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clipping {
    /// A bit for each distance that clips.
    pub clips: u8,
    /// A bit for each that culls.
    pub culls: u8,
    pub has_point_size: bool,
}

/// A triangle or a point in the picture.
pub(crate) struct Shape {
    /// For each edge, the factors of x and y and the constant of a function that is positive inside.
    edges: Vec<[i64; 3]>,
    /// The pixels that it may touch: the first and the end, in x and y.
    bounds: [[u32; 2]; 2],
    /// For each vertex, the factors of x and y and the constant of its weight over w.
    weights: [[f64; 3]; 3],
    corners: [Point; 3],
    /// Each clip distance, at each vertex.
    clips: Vec<[f64; 3]>,
    pub faces_front: bool,
}

/// What a shape is at one place.
pub(crate) struct Weights {
    /// Of the second and third vertices, over w; and 1 over w.
    pub over_w: [f64; 3],
    pub linear: [f64; 2],
    pub depth: f64,
}

fn dot<const N: usize>(a: [f64; N], b: [f64; N]) -> f64 {
    a.into_iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Shape {
    /// Gives nothing for a primitive that is culled, empty or wholly outside.
    pub(crate) fn new(vertices: [&Vertex; 3], scene: &Scene, clipping: Clipping) -> Option<Self> {
        let distances = |mask: u8| (0..8).filter(move |index| mask >> index & 1 != 0);
        let at_vertices = |index: u32| vertices.map(|vertex| f64::from(vertex.distances[index as usize]));
        let mut corners = vertices.map(|vertex| vertex.position.map(f64::from));
        if distances(clipping.culls).any(|it| at_vertices(it).iter().all(|&it| it < 0.0))
            || !corners.as_flattened().iter().all(|it| it.is_finite())
        {
            return None;
        }
        let ([width, height], is_point) = (scene.size.map(f64::from), scene.topology == Topology::Points);
        let mut outline = corners.to_vec();
        if is_point {
            let size = if clipping.has_point_size { f64::from(vertices[0].point_size) } else { 1.0 };
            let ([x, y, z, w], size) = (corners[0], Some(size.clamp(0.0, 8192.0)).filter(|it| it.is_finite())?);
            let corner = |[across, down]: [f64; 2]| [x + across * size * w / width, y + down * size * w / height, z, w];
            outline = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner).into();
            corners = [outline[0], outline[1], outline[3]];
        }

        let to_pixels = |[x, y, _, w]: Point| [(x + w) * width / 2.0, (y + w) * height / 2.0, w];
        let snapped = clipped(outline)
            .into_iter()
            .map(to_pixels)
            .map(|[x, y, w]| [x, y].map(|it| (it / w * STEPS).round().clamp(-1e9, 1e9) as i64));
        let mut outline: Vec<_> = snapped.collect();
        outline.dedup();
        let sides = |outline: &[[i64; 2]]| -> Vec<_> {
            outline
                .iter()
                .zip(outline.iter().cycle().skip(1))
                .filter(|(from, to)| from != to)
                .map(|(&from, &to)| (from, to))
                .collect()
        };
        let area: i128 = sides(&outline).iter().map(|([x0, y0], [x1, y1])| i128::from(x0 * y1 - x1 * y0)).sum();
        let faces_front = is_point || area < 0;
        if area == 0 || !is_point && scene.cull == if faces_front { Cull::Front } else { Cull::Back } {
            return None;
        } else if area < 0 {
            outline.reverse();
        }
        let edge = |([x0, y0], [x1, y1]): ([i64; 2], [i64; 2])| {
            // A sample right on an edge belongs to the shape if that is a top or a left one.
            let (a, b) = (y0 - y1, x1 - x0);
            [a, b, i64::from(a > 0 || a == 0 && b > 0) - a * x0 - b * y0]
        };
        let bounds = [0, 1].map(|axis| {
            let pixels = || outline.iter().map(|corner| corner[axis].div_euclid(STEPS as i64));
            [pixels().min().unwrap_or(0), pixels().max().unwrap_or(0) + 1]
                .map(|it| it.clamp(0, scene.size[axis].into()) as u32)
        });
        let clips = distances(clipping.clips).map(at_vertices).collect();
        Some(Self {
            edges: sides(&outline).into_iter().map(edge).collect(),
            bounds,
            weights: inverse(corners.map(to_pixels))?,
            corners,
            clips,
            faces_front,
        })
    }

    /// The top left pixel of each quad that it may touch.
    pub(crate) fn quad_corners(&self) -> impl Iterator<Item = [u32; 2]> + use<> {
        let [[left, right], [top, bottom]] = self.bounds;
        (top & !1..bottom).step_by(2).flat_map(move |y| (left & !1..right).step_by(2).map(move |x| [x, y]))
    }

    /// Whether it covers a place, given in sixteenths of a pixel.
    pub(crate) fn covers(&self, place: [u32; 2]) -> bool {
        let [x, y] = place.map(|it| i64::from(it) * (STEPS as i64 / 16));
        [0, 1].into_iter().all(|axis| place[axis] / 16 < self.bounds[axis][1])
            && self.edges.iter().all(|[a, b, c]| a * x + b * y + c > 0)
            && self.clips.iter().all(|&clip| dot(self.over_w(place), clip) >= 0.0)
    }

    fn over_w(&self, [x, y]: [u32; 2]) -> [f64; 3] {
        self.weights.map(|[a, b, c]| (a * f64::from(x) + b * f64::from(y)) / 16.0 + c)
    }

    pub(crate) fn at(&self, place: [u32; 2]) -> Weights {
        let ([first, second, third], [a, b, c]) = (self.over_w(place), self.corners);
        Weights {
            over_w: [second, third, first + second + third],
            linear: [second * b[3], third * c[3]],
            depth: first * a[2] + second * b[2] + third * c[2],
        }
    }
}

/// The part of a convex outline between the near and far planes, and within the guard band.
fn clipped(outline: Vec<Point>) -> Vec<Point> {
    let sides = [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]].map(|[x, y]| [x, y, 0.0, GUARD_BAND]);
    [[0.0, 0.0, 1.0, 0.0], [0.0, 0.0, -1.0, 1.0]].into_iter().chain(sides).fold(outline, |outline, plane| {
        let mut kept = Vec::new();
        for (&from, &to) in outline.iter().zip(outline.iter().cycle().skip(1)) {
            let (before, after) = (dot(from, plane), dot(to, plane));
            kept.extend((before >= 0.0).then_some(from));
            if (before >= 0.0) != (after >= 0.0) {
                kept.push(std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * before / (before - after)));
            }
        }
        kept
    })
}

/// The rows of the inverse of the matrix with these columns.
fn inverse([a, b, c]: [[f64; 3]; 3]) -> Option<[[f64; 3]; 3]> {
    let cross =
        |p: [f64; 3], q: [f64; 3]| [p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]];
    let determinant = Some(dot(a, cross(b, c))).filter(|&it| it != 0.0)?;
    Some([cross(b, c), cross(c, a), cross(a, b)].map(|row| row.map(|it| it / determinant)))
}
