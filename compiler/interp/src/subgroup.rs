//! The instructions whose result depends on other lanes, or on the subgroup's size.

use opsmith_ir::eval::{self, Leaves};
use opsmith_ir::{Attribute, Inst, Op, Type};
use smallvec::smallvec;

use crate::wave::{Mask, Wave, lanes};

impl Wave<'_> {
    /// Runs `inst` if it is one of them, and says whether it was.
    pub(crate) fn execute_in_subgroup(&mut self, inst: Inst) -> bool {
        let op = self.code()[inst].op;
        if !(op.is_convergent()
            || op.is_per_lane()
            || matches!(op, Op::BallotCount | Op::BallotFindLsb | Op::BallotFindMsb))
        {
            return false;
        }
        for lane in lanes(self.active) {
            let Some(leaves) = self.subgroup_result(inst, lane) else { return false };
            self.set(self.code().result(inst), lane, &leaves);
        }
        true
    }

    fn subgroup_result(&self, inst: Inst, lane: usize) -> Option<Leaves> {
        let (function, program) = (self.code(), self.program);
        let (data, operands, size) = (function[inst], function.operands(inst), program.options.subgroup_size as usize);
        let result = self.type_of(*function.results(inst).first()?);
        let ty = operands.first().map_or(Type::BOOL, |&first| program.module.pool.component(self.type_of(first)));
        let value = |lane| self.get(operands[0], lane);
        let second = || self.get(operands[1], lane)[0] as usize;
        let ballot = || lanes(self.active).map(|lane| value(lane)[0] << lane).sum::<Mask>();
        let mask = || (value(lane)[0] | value(lane)[1] << 32) & Mask::MAX >> (64 - size);
        let (first, below) = (self.active.trailing_zeros() as usize, (1 << lane) - 1);
        let cluster = |stated: usize| if stated == 0 { size } else { stated.min(size) };
        let scalar = |bits: u64| Some(smallvec![bits & result.mask()]);
        let combine = |op, a, b| eval::scalar(op, [ty; 3], [a, b, 0, 0], &program.modes);
        let source = match (data.op, data.attribute) {
            (Op::Elect, _) => return scalar((lane == first).into()),
            (Op::VoteAny, _) => return scalar((ballot() != 0).into()),
            (Op::VoteAll, _) => return scalar((ballot() == self.active).into()),
            (Op::VoteEqual, _) => {
                let is_equal = |(&a, &b)| if ty.is_float() { combine(Op::Foeq, a, b) == Some(1) } else { a == b };
                return scalar(
                    lanes(self.active).all(|other| value(other).iter().zip(value(first)).all(is_equal)).into(),
                );
            }
            (Op::Ballot, _) => return Some(smallvec![ballot() & Type::I32.mask(), ballot() >> 32, 0, 0]),
            (Op::InverseBallot, _) => return scalar(mask() >> lane),
            (Op::BallotCount, _) => return scalar(mask().count_ones().into()),
            (Op::BallotCountInclusive, _) => return scalar((mask() & (below << 1 | 1)).count_ones().into()),
            (Op::BallotCountExclusive, _) => return scalar((mask() & below).count_ones().into()),
            (Op::BallotFindLsb, _) => return scalar(lanes(mask()).next().map_or(u64::MAX, |lane| lane as u64)),
            (Op::BallotFindMsb, _) => return scalar(mask().checked_ilog2().map_or(u64::MAX, u64::from)),
            (op, Attribute::Group(combining, stated)) => {
                let width = cluster(stated.into());
                let takes_part = |&other: &usize| {
                    other / width == lane / width
                        && (op == Op::Reduce || other < lane + usize::from(op == Op::ScanInclusive))
                };
                let component = |place: usize| {
                    let mut parts = lanes(self.active).filter(takes_part).map(|other| value(other)[place]);
                    let start = parts.next().or(combining.identity(ty))?;
                    parts.try_fold(start, |all, part| combine(combining, all, part))
                };
                return (0..value(lane).len()).map(component).collect();
            }
            (Op::BroadcastFirst, _) => first,
            (Op::Broadcast | Op::Shuffle, _) => second(),
            (Op::ShuffleXor, _) => lane ^ second(),
            (Op::ShuffleUp, _) => lane.wrapping_sub(second()),
            (Op::ShuffleDown, _) => lane + second(),
            (Op::Rotate, Attribute::Index(stated)) => {
                let within = cluster(stated as usize) - 1;
                lane & !within | (lane + second()) & within
            }
            (Op::QuadBroadcast, _) => lane & !3 | second() & 3,
            (Op::QuadSwap, Attribute::Index(direction)) => lane ^ (direction as usize + 1),
            _ => return None,
        };
        let is_active = source < size && self.active >> source & 1 != 0;
        Some(if is_active { value(source).into() } else { smallvec![0; value(lane).len()] })
    }
}
