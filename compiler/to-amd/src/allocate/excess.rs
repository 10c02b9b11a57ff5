//! How many registers too many are needed at each point, as spills bring that down.

use std::ops::Range;

/// A tree of maxima, so that neither a question nor a change takes time in proportion to its range.
pub(super) struct Excess {
    /// The node at 1 is the root, and the second half are the leaves. Each holds the most that is under it, less its
    /// parent's.
    nodes: Vec<i32>,
}

impl Excess {
    pub(super) fn new(levels: &[i32], goal: u32) -> Self {
        let leaves = (levels.len() + 2).next_power_of_two();
        let mut excess = Self { nodes: vec![i32::MIN / 2; 2 * leaves] };
        // The first leaf stays empty, so that every range has one on either side.
        excess.nodes[leaves + 1..].iter_mut().zip(levels).for_each(|(leaf, level)| *leaf = level - goal as i32);
        excess.nodes[..leaves].fill(0);
        (1..leaves).rev().for_each(|node| excess.balance(node));
        excess
    }

    fn balance(&mut self, node: usize) {
        let most = self.nodes[2 * node].max(self.nodes[2 * node + 1]);
        self.nodes[2 * node] -= most;
        self.nodes[2 * node + 1] -= most;
        self.nodes[node] += most;
    }

    /// The leaves just outside `points`.
    fn borders(&self, points: Range<u32>) -> [usize; 2] {
        [points.start, points.end + 1].map(|point| self.nodes.len() / 2 + point as usize)
    }

    /// Whether too many are needed at any of `points`.
    pub(super) fn is_any(&self, points: Range<u32>) -> bool {
        let ([mut left, mut right], mut most) = (self.borders(points), [i32::MIN / 4; 2]);
        while left > 0 {
            most = [most[0] + self.nodes[left], most[1] + self.nodes[right]];
            if left / 2 != right / 2 {
                most[0] = if left % 2 == 0 { most[0].max(self.nodes[left + 1]) } else { most[0] };
                most[1] = if right % 2 == 1 { most[1].max(self.nodes[right - 1]) } else { most[1] };
            }
            (left, right) = (left / 2, right / 2);
        }
        most[0].max(most[1]) > 0
    }

    /// Frees one register at each of `points`.
    pub(super) fn relieve(&mut self, points: Range<u32>) {
        let [mut left, mut right] = self.borders(points);
        while left > 1 {
            if left / 2 != right / 2 {
                self.nodes[left ^ 1] -= i32::from(left % 2 == 0);
                self.nodes[right ^ 1] -= i32::from(right % 2 == 1);
            }
            (left, right) = (left / 2, right / 2);
            self.balance(left);
            self.balance(right);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Excess;

    #[test]
    fn agrees_with_a_plain_array() {
        let mut levels: Vec<i32> = (0..29).map(|point| point * 7 % 23).collect();
        let mut excess = Excess::new(&levels, 8);
        let ranges = || (0..=29).flat_map(|start| (start..=29).map(move |end| start..end));
        for freed in ranges().step_by(11) {
            excess.relieve(freed.clone());
            freed.for_each(|point| levels[point as usize] -= 1);
            for asked in ranges() {
                assert_eq!(excess.is_any(asked.clone()), asked.clone().any(|it| levels[it as usize] > 8), "{asked:?}");
            }
        }
    }
}
