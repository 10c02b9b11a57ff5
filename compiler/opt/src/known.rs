//! Bits that are known to be zero. They also bound a number from above, and tell its alignment.

use opsmith_ir::{Arena, Attribute, Builtin, EntryPoint, Function, Op, Pool, Stage, Value};

use crate::Instruction;

/// What is fixed about the dispatches of an entry point.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Dispatch {
    pub group_size: Option<[u32; 3]>,
    pub subgroup_size: Option<u32>,
    pub is_compute: bool,
    /// The most invocations in a workgroup.
    invocations: Option<u32>,
}

impl Dispatch {
    pub(crate) fn of(pool: &Pool, entry: Option<&EntryPoint>) -> Self {
        let size = entry.and_then(|entry| entry.workgroup_size).map(|size| size.map(|axis| pool.bits(axis)));
        let group_size = size.and_then(|[x, y, z]| Some([x? as u32, y? as u32, z? as u32]));
        let exact = group_size.and_then(|[x, y, z]| x.checked_mul(y)?.checked_mul(z));
        Self {
            group_size,
            subgroup_size: None,
            is_compute: entry.is_some_and(|entry| matches!(entry.stage, Stage::Compute | Stage::Kernel)),
            invocations: exact.or(entry.and_then(|entry| entry.max_workgroup_invocations)),
        }
    }

    /// A built-in value that is the same in every invocation of every dispatch.
    pub(crate) fn value(&self, builtin: Builtin, axis: u8) -> Option<u32> {
        match builtin {
            Builtin::GroupSize => Some(self.group_size?[usize::from(axis)]),
            Builtin::SubgroupSize => self.subgroup_size,
            Builtin::SubgroupCount => self.group_size.and(Some(self.invocations?.div_ceil(self.subgroup_size?))),
            _ => None,
        }
    }

    /// A number that a built-in value is below.
    fn bound(&self, builtin: Builtin, axis: u8) -> Option<u32> {
        match builtin {
            Builtin::LocalId => self.group_size.map(|size| size[usize::from(axis)]).or(self.invocations),
            Builtin::LocalIndex => self.invocations,
            Builtin::SubgroupId => Some(self.invocations?.div_ceil(self.subgroup_size.unwrap_or(1))),
            Builtin::Lane => self.subgroup_size.or(Some(128)),
            _ => None,
        }
    }
}

/// What lowering has found out about the integers of one function.
#[derive(Debug, Clone, Default)]
pub struct KnownZeros(pub(crate) Arena<Value, u64>);

impl KnownZeros {
    /// The bits that an integer may have set, which are also the most that it can be.
    #[inline]
    pub fn possible(&self, pool: &Pool, function: &Function, value: Value) -> u64 {
        !zeros_of(pool, function, &self.0, value)
    }
}

#[inline]
pub(crate) fn zeros_of(pool: &Pool, function: &Function, zeros: &Arena<Value, u64>, value: Value) -> u64 {
    match zeros.get(value) {
        Some(&zeros @ 1..) => zeros,
        _ => evident_zeros(pool, function, value),
    }
}

/// Those of a constant, or those beyond the width of any other value.
fn evident_zeros(pool: &Pool, function: &Function, value: Value) -> u64 {
    !pool.splat_bits(value).unwrap_or_else(|| pool.component(function.type_of(pool, value)).mask())
}

/// All the bits that numbers up to `highest` may have.
fn up_to(highest: u64) -> u64 {
    u64::MAX.unbounded_shr(highest.leading_zeros())
}

fn from_bit(bit: u32) -> u64 {
    u64::MAX.unbounded_shl(bit)
}

/// The known zeros of the scalar integer that `new` gives.
#[inline(never)]
pub(crate) fn result_zeros(
    pool: &Pool,
    function: &Function,
    zeros: &Arena<Value, u64>,
    dispatch: &Dispatch,
    new: &Instruction<'_>,
) -> u64 {
    let Instruction { op, attribute, ty, operands, .. } = *new;
    // The bits that an operand may have set, which are also its highest value.
    let ones = |place: usize| !zeros_of(pool, function, zeros, operands[place]);
    let constant = |place: usize| pool.bits(operands[place]);
    let count = |place| constant(place).map(|count| count as u32 % ty.bits());
    let is_positive = |place: usize| ones(place) <= function.type_of(pool, operands[place]).mask() / 2;
    let both = |combine: fn(u64, u64) -> u64| combine(ones(0), ones(1));
    let possible = match (op, attribute) {
        (Op::And, _) => ones(0) & ones(1),
        (Op::Or | Op::Xor | Op::Umax | Op::Smax | Op::Smin, _) => ones(0) | ones(1),
        (Op::Select, _) => ones(1) | ones(2),
        (Op::Umin, _) => both(|x, y| (x | y) & up_to(x.min(y))),
        (Op::Iadd, _) => {
            both(
                |x, y| if x & y == 0 { x | y } else { up_to(x.saturating_add(y)) & from_bit((x | y).trailing_zeros()) },
            )
        }
        (Op::Isub, _) => from_bit((ones(0) | ones(1)).trailing_zeros()),
        (Op::Imul, _) => both(|x, y| up_to(x.saturating_mul(y)) & from_bit(x.trailing_zeros() + y.trailing_zeros())),
        (Op::Umulhi, _) => up_to(((u128::from(ones(0)) * u128::from(ones(1))) >> ty.bits()) as u64),
        (Op::Udiv, _) if let Some(divisor @ 1..) = constant(1) => up_to(ones(0) / divisor),
        (Op::Urem, _) if let Some(divisor @ 1..) = constant(1) => up_to(ones(0).min(divisor - 1)),
        (Op::Shl, _) => match count(1) {
            Some(count) => ones(0) << count,
            None if ones(1) < ty.bits().into() => {
                up_to(ones(0).saturating_mul(1 << ones(1))) & from_bit(ones(0).trailing_zeros())
            }
            None => from_bit(ones(0).trailing_zeros()),
        },
        (Op::Lshr, _) => count(1).map_or(up_to(ones(0)), |count| ones(0) >> count),
        (Op::Ubfe, _) if let Some(width @ ..64) = constant(2) => (1 << width) - 1,
        (Op::Zext | Op::Narrow | Op::BroadcastFirst | Op::Broadcast, _) => ones(0),
        (Op::Sext, _) if is_positive(0) => ones(0),
        (Op::Sext, _) => from_bit(ones(0).trailing_zeros()),
        (Op::Popcount, _) => up_to(ones(0).count_ones().into()),
        (_, Attribute::Builtin(builtin, axis)) if let Some(bound @ 1..) = dispatch.bound(builtin, axis) => {
            up_to((bound - 1).into())
        }
        _ => u64::MAX,
    };
    !(possible & ty.mask())
}
