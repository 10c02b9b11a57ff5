//! Geometry and matrices, on their components.

use opsmith_ir::{Flags, Op, Type, TypeData, Value};

use super::one;
use crate::{Instruction, Rewriter, Values};

/// Float arithmetic of one type, with one instruction's flags.
struct Arithmetic<'r, 'a> {
    rewriter: &'r mut Rewriter<'a>,
    ty: Type,
    flags: Flags,
}

impl Arithmetic<'_, '_> {
    fn op(&mut self, op: Op, operands: &[Value]) -> Value {
        let ty = if op == Op::Folt { Type::BOOL } else { self.ty };
        self.rewriter.value(Instruction { flags: self.flags, ..Instruction::new(op, ty, operands) })
    }

    fn number(&mut self, number: f64) -> Value {
        self.rewriter.pool.float(self.ty, number)
    }

    fn multiply_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        if self.flags.contains(Flags::FUSE) {
            return self.op(Op::Fma, &[x, y, z]);
        }
        let product = self.op(Op::Fmul, &[x, y]);
        self.op(Op::Fadd, &[product, z])
    }

    fn dot(&mut self, x: &[Value], y: &[Value]) -> Value {
        let first = self.op(Op::Fmul, &[x[0], y[0]]);
        x.iter().zip(y).skip(1).fold(first, |sum, (&x, &y)| self.multiply_add(x, y, sum))
    }

    fn length(&mut self, x: &[Value]) -> Value {
        if x.len() == 1 {
            return self.op(Op::Fabs, x);
        }
        let square = self.dot(x, x);
        self.op(Op::Sqrt, &[square])
    }

    fn scaled(&mut self, x: &[Value], factor: Value) -> Values {
        x.iter().map(|&x| self.op(Op::Fmul, &[x, factor])).collect()
    }

    /// `x - factor * y`.
    fn less_multiple(&mut self, x: &[Value], factor: Value, y: &[Value]) -> Values {
        let factor = self.op(Op::Fneg, &[factor]);
        x.iter().zip(y).map(|(&x, &y)| self.multiply_add(factor, y, x)).collect()
    }

    /// Equal minors are made once, since the rewriter merges them.
    fn cofactor(&mut self, matrix: &[Value], column: usize, row: usize) -> Value {
        let side = matrix.len().isqrt();
        let rest = (0..matrix.len()).filter(|place| place / side != column && place % side != row);
        let minor = self.determinant(&rest.map(|place| matrix[place]).collect::<Values>());
        if (column + row).is_multiple_of(2) { minor } else { self.op(Op::Fneg, &[minor]) }
    }

    fn determinant(&mut self, matrix: &[Value]) -> Value {
        if let [only] = *matrix {
            return only;
        }
        let cofactors: Values = (0..matrix.len().isqrt()).map(|row| self.cofactor(matrix, 0, row)).collect();
        self.dot(matrix, &cofactors)
    }

    fn refract(&mut self, incident: &[Value], normal: &[Value], eta: Value) -> Values {
        let (cosine, zero, unit) = (self.dot(normal, incident), self.number(0.0), self.number(1.0));
        let sine_square = self.less_multiple(&[unit], cosine, &[cosine]);
        let eta_square = self.op(Op::Fmul, &[eta, eta]);
        let k = self.less_multiple(&[unit], eta_square, &sine_square)[0];
        let root = self.op(Op::Sqrt, &[k]);
        let (bent, factor) = (self.scaled(incident, eta), self.multiply_add(eta, cosine, root));
        let is_total = self.op(Op::Folt, &[k, zero]);
        self.less_multiple(&bent, factor, normal)
            .into_iter()
            .map(|part| self.rewriter.select(is_total, zero, part))
            .collect()
    }
}

impl Rewriter<'_> {
    pub(super) fn lower_geometry(&mut self, new: Instruction<'_>, [x, y, z]: [&[Value]; 3]) -> Option<Values> {
        // A vector on the left is one row.
        let rows = match self.pool[self.type_of(new.operands[0])] {
            TypeData::Matrix { column, .. } => self.pool.components(column).into(),
            _ => 1,
        };
        let columns = x.len() / rows;
        let mut math = Arithmetic { ty: self.type_of(*x.first()?), flags: new.flags, rewriter: self };
        Some(match new.op {
            Op::Dot => one(math.dot(x, y)),
            Op::Length => one(math.length(x)),
            Op::Distance => {
                let difference: Values = x.iter().zip(y).map(|(&x, &y)| math.op(Op::Fsub, &[x, y])).collect();
                one(math.length(&difference))
            }
            Op::Normalize => {
                let square = math.dot(x, x);
                let factor = math.op(Op::Rsqrt, &[square]);
                math.scaled(x, factor)
            }
            Op::Cross => {
                let matrix = [x, x, y].concat();
                (0..3).map(|row| math.cofactor(&matrix, 0, row)).collect()
            }
            Op::Reflect => {
                let cosine = math.dot(x, y);
                let twice = math.op(Op::Fadd, &[cosine, cosine]);
                math.less_multiple(x, twice, y)
            }
            Op::Refract => math.refract(x, y, z[0]),
            Op::FaceForward => {
                let (cosine, zero) = (math.dot(y, z), math.number(0.0));
                let faces = math.op(Op::Folt, &[cosine, zero]);
                let turned: Values = x.iter().map(|&x| math.op(Op::Fneg, &[x])).collect();
                x.iter().zip(turned).map(|(&x, turned)| self.select(faces, x, turned)).collect()
            }
            Op::Scale => math.scaled(x, y[0]),
            Op::Matmul => {
                let row = |row: usize| x[row..].iter().step_by(rows).copied().collect::<Values>();
                let pairs = y.chunks(columns).flat_map(|right| (0..rows).map(move |place| (row(place), right)));
                pairs.map(|(left, right)| math.dot(&left, right)).collect()
            }
            Op::OuterProduct => y.iter().flat_map(|&factor| math.scaled(x, factor)).collect(),
            Op::Transpose => (0..x.len()).map(|place| x[place % columns * rows + place / columns]).collect(),
            Op::Determinant => one(math.determinant(x)),
            Op::Inverse => {
                let (unit, determinant) = (math.number(1.0), math.determinant(x));
                let factor = math.op(Op::Fdiv, &[unit, determinant]);
                let adjugate: Values = (0..x.len()).map(|place| math.cofactor(x, place % rows, place / rows)).collect();
                math.scaled(&adjugate, factor)
            }
            _ => return None,
        })
    }
}
