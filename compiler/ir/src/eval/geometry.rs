//! Geometry, matrices and packing. They are worked out in f64, and rounded once.

use smallvec::{SmallVec, smallvec};

use super::{FloatModes, Leaves};
use crate::{Op, Packing, Pool, Type, TypeData};

type Numbers = SmallVec<[f64; 16]>;

fn float_type(pool: &Pool, ty: Type) -> Type {
    match pool[ty] {
        TypeData::Matrix { column, .. } => pool.component(column),
        _ => pool.component(ty),
    }
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

/// The determinant of what is left of a square matrix without one column and one row, with the sign of their place.
fn cofactor(matrix: &[f64], column: usize, row: usize) -> f64 {
    let side = matrix.len().isqrt();
    let rest = (0..matrix.len()).filter(|place| place / side != column && place % side != row);
    let minor = determinant(&rest.map(|place| matrix[place]).collect::<Numbers>());
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

fn determinant(matrix: &[f64]) -> f64 {
    if matrix.is_empty() {
        1.0
    } else {
        (0..matrix.len().isqrt()).map(|row| matrix[row] * cofactor(matrix, 0, row)).sum()
    }
}

/// Where a direction meets a cube. Of equal components the last one picks the face.
fn on_cube(op: Op, [x, y, z]: [f64; 3]) -> f64 {
    let outwards = |along: f64, major: f64| if major < 0.0 { -along } else { along };
    let (first_face, s, t, major) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (4.0, outwards(x, z), -y, z),
        () if y.abs() >= x.abs() => (2.0, x, outwards(z, y), y),
        () => (0.0, outwards(-z, x), -y, x),
    };
    match op {
        Op::CubeFace => first_face + f64::from(major < 0.0),
        Op::CubeS => s,
        Op::CubeT => t,
        _ => 2.0 * major,
    }
}

pub(super) fn operation(
    pool: &Pool,
    op: Op,
    result: Type,
    operands: &[(Type, &[u64])],
    modes: &FloatModes,
    out: &mut Leaves,
) -> Option<()> {
    let &(first, bits) = operands.first()?;
    if let Some(packing) = Packing::of(op) {
        pack(packing, bits, out);
        return Some(());
    }
    let numbers = |place: usize| -> Numbers {
        let (ty, leaves) = operands.get(place).copied().unwrap_or((Type::F32, &[]));
        leaves.iter().map(|&bits| modes.decode(float_type(pool, ty), bits)).collect()
    };
    let (x, y, z) = (numbers(0), numbers(1), numbers(2));
    let combine = |a: f64, b: f64| -> Numbers { x.iter().zip(&y).map(|(x, y)| a * x + b * y).collect() };
    let times = |factor: f64| -> Numbers { x.iter().map(|x| x * factor).collect() };
    // A vector on the left is one row.
    let rows = if let TypeData::Matrix { column, .. } = pool[first] { pool.components(column).into() } else { 1 };
    let columns = x.len() / rows;
    let numbers: Numbers = match op {
        Op::Dot => smallvec![dot(&x, &y)],
        Op::Length => smallvec![dot(&x, &x).sqrt()],
        Op::Distance => smallvec![dot(&combine(1.0, -1.0), &combine(1.0, -1.0)).sqrt()],
        Op::Normalize => times(1.0 / dot(&x, &x).sqrt()),
        Op::Cross => (1..4).map(|n| x[n % 3] * y[(n + 1) % 3] - y[n % 3] * x[(n + 1) % 3]).collect(),
        Op::Reflect => combine(1.0, -2.0 * dot(&x, &y)),
        Op::Refract => match (z[0], dot(&x, &y)) {
            (eta, cos) if eta * eta * (1.0 - cos * cos) > 1.0 => smallvec![0.0; x.len()],
            (eta, cos) => combine(eta, -(eta * cos + (1.0 - eta * eta * (1.0 - cos * cos)).sqrt())),
        },
        Op::FaceForward => times(if dot(&y, &z) < 0.0 { 1.0 } else { -1.0 }),
        Op::CubeFace | Op::CubeS | Op::CubeT | Op::CubeMajor => smallvec![on_cube(op, [x[0], y[0], z[0]])],
        Op::Scale => times(y[0]),
        Op::Matmul => {
            let entry = |right: &[f64], row| (0..columns).map(|inner| x[inner * rows + row] * right[inner]).sum();
            y.chunks(columns).flat_map(|right| (0..rows).map(move |row| entry(right, row))).collect()
        }
        Op::OuterProduct => y.iter().flat_map(|&factor| times(factor)).collect(),
        Op::Transpose => (0..x.len()).map(|place| x[place % columns * rows + place / columns]).collect(),
        Op::Determinant => smallvec![determinant(&x)],
        Op::Inverse => (0..x.len()).map(|place| cofactor(&x, place % rows, place / rows) / determinant(&x)).collect(),
        _ => return None,
    };
    out.extend(numbers.iter().map(|&number| modes.encode(float_type(pool, result), number, 0.0)));
    Some(())
}

fn pack(packing: Packing, operand: &[u64], out: &mut Leaves) {
    let Packing { field, packs, range } = packing;
    let shifts = (0..32).step_by(field.bits() as usize);
    let scale = packing.scale() as f32;
    if packs {
        let encode = |bits: u64| match (range, f32::from_bits(bits as u32)) {
            (Some(lowest), number) => (number.max(lowest.into()).min(1.0) * scale).round_ties_even() as i64 as u64,
            (None, number) => Type::F16.encode_float(number.into()),
        };
        out.push(operand.iter().zip(shifts).map(|(&bits, shift)| (encode(bits) & field.mask()) << shift).sum());
    } else {
        let decode = |bits: u64| match range {
            Some(0) => bits as f32 / scale,
            Some(_) => (field.sign_extend(bits) as f32 / scale).max(-1.0),
            None => Type::F16.decode_float(bits) as f32,
        };
        out.extend(shifts.map(|shift| decode(operand[0] >> shift & field.mask()).to_bits().into()));
    }
}
