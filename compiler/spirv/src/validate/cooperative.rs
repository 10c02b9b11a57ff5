//! The scopes, sizes and uses of cooperative matrices. What specialization decides matches anything.

use super::types::{Type, shape};
use super::{Checked, Validator};
use crate::Instruction;

/// The operands of a cooperative matrix type after its component. NVIDIA's has no use.
#[derive(Clone, Copy)]
enum Aspect {
    Scope = 1,
    Rows,
    Columns,
    Use,
}

impl Validator<'_, '_> {
    fn aspect(&self, matrix: &Type, aspect: Aspect) -> Option<u64> {
        self.constant(self.module.def(matrix.id)?.id(aspect as usize))
    }

    fn agree(&self, (a, of_a): (&Type, Aspect), (b, of_b): (&Type, Aspect)) -> bool {
        self.aspect(a, of_a).zip(self.aspect(b, of_b)).is_none_or(|(a, b)| a == b)
    }

    /// Checks that a conversion changes nothing but the components.
    pub(super) fn check_matrix_conversion(&self, conversion: Instruction, from: &Type, to: &Type) -> Checked {
        let may_change_use = self.capabilities.iter().any(|capability| capability.is_converting_matrices());
        let aspects =
            [(Aspect::Scope, "scope"), (Aspect::Rows, "rows"), (Aspect::Columns, "columns"), (Aspect::Use, "use")];
        for (aspect, name) in aspects.into_iter().filter(|_| from.shape == shape::COOPERATIVE) {
            let is_kept = self.agree((from, aspect), (to, aspect)) || may_change_use && matches!(aspect, Aspect::Use);
            ensure!(is_kept, conversion.at_type(), "the result must have the {name} of {}", from.id);
        }
        Ok(())
    }

    pub(super) fn check_multiply_add(&self, multiply: Instruction) -> Checked {
        use Aspect::*;
        let ([a, b, c], result) =
            ([0, 1, 2].map(|place| self.types.of(multiply.id(place))), self.types.result_of(multiply));
        // The uses are numbered in the order of the operands.
        let roles =
            [(a, 0, multiply.at(0)), (b, 1, multiply.at(1)), (c, 2, multiply.at(2)), (result, 2, multiply.at_type())];
        for (matrix, role, at) in roles {
            let name = ["MatrixA", "MatrixB", "MatrixAccumulator"][role];
            let is_suited = self.aspect(matrix, Use).is_none_or(|found| found == role as u64);
            ensure!(is_suited, at, "the use of {} must be {name}", matrix.id);
            ensure!(self.agree((matrix, Scope), (a, Scope)), at, "{} must have the scope of {}", matrix.id, a.id);
        }
        ensure!(self.agree((a, Columns), (b, Rows)), multiply.at(1), "B must have as many rows as A has columns");
        for (sum, _, at) in &roles[2..] {
            ensure!(self.agree((sum, Rows), (a, Rows)), at, "{} must have as many rows as A", sum.id);
            ensure!(self.agree((sum, Columns), (b, Columns)), at, "{} must have as many columns as B", sum.id);
        }
        Ok(())
    }
}
