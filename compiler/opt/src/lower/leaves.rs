//! Composites as their leaves: scalars, pointers and whatever else has no elements.

use opsmith_ir::{Op, Type, Value};

use super::pairs::has_pairs;
use crate::{Rewriter, Values};

/// What becomes of the 16-bit components of a vector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Halves {
    Apart,
    /// Each two make one leaf, an `i32`.
    Paired,
}

impl Rewriter<'_> {
    pub(super) fn leaves(&mut self, value: Value) -> Values {
        let mut leaves = Values::new();
        self.push_leaves(value, Halves::Apart, &mut leaves);
        leaves
    }

    pub(crate) fn push_leaves(&mut self, value: Value, halves: Halves, leaves: &mut Values) {
        let ty = self.type_of(value);
        let Some(count) = self.pool.element_count(ty) else { return leaves.push(value) };
        if halves == Halves::Paired && has_pairs(self.pool, ty) {
            for pair in self.leaves(value).chunks(2) {
                leaves.push(match *pair {
                    [low, high] if self.is_undefined(low) && self.is_undefined(high) => self.pool.undefined(Type::I32),
                    [_, _] => self.reinterpret(pair, Type::I32)[0],
                    _ => pair[0],
                });
            }
            return;
        }
        for index in 0..count {
            let element = self.extract(value, index);
            self.push_leaves(element, halves, leaves);
        }
    }

    /// Undoes [`Self::push_leaves`].
    pub(crate) fn join_leaves(
        &mut self,
        ty: Type,
        halves: Halves,
        leaves: &mut impl Iterator<Item = Value>,
    ) -> Option<Value> {
        let Some(count) = self.pool.element_count(ty) else { return leaves.next() };
        let (is_paired, mut parts) = (halves == Halves::Paired && has_pairs(self.pool, ty), Values::new());
        while let Some(index) = Some(parts.len() as u32).filter(|&index| index < count) {
            let element = self.pool.value_element(ty, index)?;
            if is_paired && index + 1 < count {
                parts.extend(self.reinterpret(&[leaves.next()?], element));
            } else {
                parts.push(self.join_leaves(element, halves, leaves)?);
            }
        }
        Some(self.typed(Op::Construct, ty, &parts))
    }
}
