//! Ballot masks, built-in values that follow from others, and reductions that a back end lacks.

use opsmith_ir::{Attribute, Builtin, Flags, Op, Type, Value};

use crate::{Instruction, Rewriter, Values};

impl Rewriter<'_> {
    pub(crate) fn subgroup_size(&self) -> u64 {
        self.dispatch.subgroup_size.map_or(64, u64::from)
    }

    pub(crate) fn lane(&mut self) -> Value {
        self.builtin(Builtin::Lane, 0)
    }

    /// The integer type with a bit for each lane.
    fn mask_type(&self) -> Type {
        if self.subgroup_size() > 32 { Type::I64 } else { Type::I32 }
    }

    /// The subgroup's bits of a mask of four words, as one integer.
    fn whole_mask(&mut self, words: &[Value]) -> Value {
        let (ty, size) = (self.mask_type(), self.subgroup_size());
        let mask = self.reinterpret(&words[..ty.bits() as usize / 32], ty)[0];
        self.with_constant(Op::And, mask, u64::MAX >> (64 - size))
    }

    fn ballot(&mut self, condition: Value) -> Value {
        let ty = self.pool.vector(Type::I32, 4);
        let ballot = self.typed(Op::Ballot, ty, &[condition]);
        let words = self.leaves(ballot);
        self.whole_mask(&words)
    }

    pub(crate) fn any_lane(&mut self, condition: Value) -> Value {
        let mask = self.ballot(condition);
        self.with_constant(Op::Ine, mask, 0)
    }

    /// The mask of the lanes that compare so to this one.
    fn lanes(&mut self, which: Builtin) -> Value {
        let (lane, ty) = (self.lane(), self.mask_type());
        let first = match which {
            Builtin::LanesEq => 1,
            Builtin::LanesLt | Builtin::LanesGe => u64::MAX,
            _ => !1,
        };
        let first = self.pool.scalar(ty, first);
        let mut mask = self.op(Op::Shl, &[first, lane]);
        if matches!(which, Builtin::LanesLt | Builtin::LanesLe) {
            mask = self.op(Op::Not, &[mask]);
        }
        self.with_constant(Op::And, mask, u64::MAX >> (64 - self.subgroup_size()))
    }

    fn bit(&mut self, mask: Value, place: Value) -> Value {
        let shifted = self.op(Op::Lshr, &[mask, place]);
        let word = self.resize(shifted, Type::I32, Op::Zext);
        let bit = self.with_constant(Op::And, word, 1);
        self.with_constant(Op::Ine, bit, 0)
    }

    /// The result of an operation on a ballot mask, if `new` is one.
    pub(super) fn lower_mask(&mut self, new: Instruction<'_>, words: &[Value]) -> Option<Value> {
        let (op, among) = match new.op {
            Op::InverseBallot | Op::BallotBit => {
                let lane = new.operands.get(1).copied().unwrap_or_else(|| self.lane());
                let (mask, lane) = (self.whole_mask(words), self.resize(lane, Type::I32, Op::Zext));
                return Some(self.bit(mask, lane));
            }
            Op::BallotCount => (Op::Popcount, None),
            Op::BallotCountInclusive => (Op::Popcount, Some(Builtin::LanesLe)),
            Op::BallotCountExclusive => (Op::Popcount, Some(Builtin::LanesLt)),
            Op::BallotFindLsb => (Op::FindLsb, None),
            Op::BallotFindMsb => (Op::FindUmsb, None),
            _ => return None,
        };
        let mut mask = self.whole_mask(words);
        if let Some(among) = among {
            let words = [self.builtin(among, 0), self.builtin(among, 1)];
            let among = self.whole_mask(&words);
            mask = self.op(Op::And, &[mask, among]);
        }
        let number = self.op(op, &[mask]);
        Some(self.resize(number, new.ty, Op::Sext))
    }

    fn multiply_add(&mut self, x: Value, y: Value, z: Value) -> Value {
        let product = self.op(Op::Imul, &[x, y]);
        self.op(Op::Iadd, &[product, z])
    }

    /// A built-in value in terms of more basic ones.
    pub(super) fn derive_builtin(&mut self, builtin: Builtin, axis: u8) -> Option<Value> {
        Some(match builtin {
            Builtin::GlobalOffset => self.pool.i32(0),
            Builtin::GlobalId => {
                let parts = [Builtin::GroupId, Builtin::GroupSize, Builtin::LocalId, Builtin::GlobalOffset];
                let [group, size, local, offset] = parts.map(|part| self.builtin(part, axis));
                let id = self.multiply_add(group, size, local);
                self.op(Op::Iadd, &[id, offset])
            }
            Builtin::LocalIndex => (0..3).rfold(self.pool.i32(0), |index, axis| {
                let (size, id) = (self.builtin(Builtin::GroupSize, axis), self.builtin(Builtin::LocalId, axis));
                self.multiply_add(index, size, id)
            }),
            Builtin::SubgroupId => {
                let index = self.builtin(Builtin::LocalIndex, 0);
                self.with_constant(Op::Udiv, index, self.subgroup_size())
            }
            Builtin::SubgroupCount => {
                let sizes = [0, 1, 2].map(|axis| self.builtin(Builtin::GroupSize, axis));
                let invocations = self.combine(Op::Imul, &sizes);
                let padded = self.with_constant(Op::Iadd, invocations, self.subgroup_size() - 1);
                self.with_constant(Op::Udiv, padded, self.subgroup_size())
            }
            Builtin::LanesEq | Builtin::LanesLt | Builtin::LanesLe | Builtin::LanesGt | Builtin::LanesGe => {
                let mask = self.lanes(builtin);
                self.reinterpret(&[mask], Type::I32).get(usize::from(axis)).copied().unwrap_or_else(|| self.pool.i32(0))
            }
            _ => return None,
        })
    }

    /// A reduction or a scan that the back end does not cover.
    pub(super) fn expand_group(&mut self, op: Op, (combining, cluster): (Op, u8), value: Value) -> Option<Value> {
        let ty = self.type_of(value);
        if ty.bits() >= 32 {
            return self.combine_lane_by_lane(op, (combining, cluster), value);
        }
        // With the sign flipped the order is the unsigned one, whose identities survive narrowing.
        let (combining, flip) = match combining {
            Op::Smin => (Op::Umin, ty.mask() / 2 + 1),
            Op::Smax => (Op::Umax, ty.mask() / 2 + 1),
            other => (other, 0),
        };
        let wide = if ty.is_float() {
            self.typed(Op::Fconvert, Type::F32, &[value])
        } else {
            self.typed(Op::Zext, Type::I32, &[value])
        };
        let wide = if flip == 0 { wide } else { self.with_constant(Op::Xor, wide, flip) };
        let attribute = Attribute::Group(combining, cluster);
        let result = self.value(Instruction { attribute, ..Instruction::new(op, self.type_of(wide), &[wide]) });
        if ty.is_float() {
            return Some(self.typed(Op::Fconvert, ty, &[result]));
        }
        let result = self.with_constant(Op::Xor, result, flip);
        Some(if ty == Type::BOOL { self.with_constant(Op::Ine, result, 0) } else { self.resize(result, ty, Op::Zext) })
    }

    /// A uniform loop over the active lanes.
    fn combine_lane_by_lane(&mut self, op: Op, (combining, cluster): (Op, u8), value: Value) -> Option<Value> {
        let ty = self.type_of(value);
        let (identity, own) = (self.pool.scalar(ty, combining.identity(ty)?), self.lane());
        let active = self.ballot(Value::TRUE);
        let results = self.repeat(&[active, identity], |rewriter, state| {
            let (left, so_far) = (state[0], state[1]);
            let lane = rewriter.op(Op::FindLsb, &[left]);
            let lane = rewriter.resize(lane, Type::I32, Op::Zext);
            let part = rewriter.op(Op::Broadcast, &[value, lane]);
            let distance = rewriter.op(Op::Xor, &[lane, own]);
            let is_near =
                if cluster == 0 { Value::TRUE } else { rewriter.with_constant(Op::Ult, distance, cluster.into()) };
            let is_before = match op {
                Op::Reduce => Value::TRUE,
                _ => rewriter.op(if op == Op::ScanInclusive { Op::Ule } else { Op::Ult }, &[lane, own]),
            };
            let (takes_part, combined) =
                (rewriter.op(Op::And, &[is_near, is_before]), rewriter.op(combining, &[so_far, part]));
            let less_one = rewriter.with_constant(Op::Isub, left, 1);
            let left = rewriter.op(Op::And, &[left, less_one]);
            (
                Values::from_slice(&[left, rewriter.select(takes_part, combined, so_far)]),
                rewriter.with_constant(Op::Ine, left, 0),
            )
        });
        results.get(1).copied()
    }

    /// A loop that runs `step` on a state at least once, and again while it says so. Gives the last state.
    pub(super) fn repeat(
        &mut self,
        first: &[Value],
        step: impl FnOnce(&mut Self, &[Value]) -> (Values, Value),
    ) -> Values {
        let label = self.open(Op::Loop, Flags::KEEP, first, 2);
        let state = self.enter(label, 0);
        let (state, goes_on) = step(self, &state);
        let test = self.open(Op::If, Flags::NONE, &[goes_on], 2);
        self.enter(test, 0);
        self.leave(test, &[]);
        self.enter(test, 1);
        self.leave(label, &state);
        self.close();
        self.continue_loop(label, &state);
        let next = self.enter_continuing(label).unwrap_or_default();
        self.terminate(Op::Yield, Attribute::None, &next);
        self.close().unwrap_or(state)
    }
}
