//! What each pure operation computes: the one definition, for the interpreter and the folder.
//!
//! A value is the list of its *leaves*: the bits of its scalars and pointers in order, a matrix column by column.
//! Operations on pointers mean nothing apart from a memory, so they are not here.

mod geometry;
mod scalar;

use smallvec::SmallVec;

pub use scalar::scalar;

use crate::{Attribute, Constant, FloatControls, Op, Pool, Type, TypeData, Value};

/// The leaves of one value.
pub type Leaves = SmallVec<[u64; 16]>;

/// How floats of each width are rounded and flushed: an entry point's controls.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct FloatModes(pub [FloatControls; 3]);

impl FloatModes {
    /// The controls for a float type.
    pub fn of(&self, ty: Type) -> FloatControls {
        self.0[usize::from(ty != Type::F16) + usize::from(ty == Type::F64)]
    }
}

impl Pool {
    /// How many leaves a value of type `ty` has.
    pub fn leaf_count(&self, ty: Type) -> usize {
        match self[ty] {
            TypeData::Void => 0,
            TypeData::Struct(id) => {
                self[id].members.iter().fold(0, |count, member| count.saturating_add(self.leaf_count(member.ty)))
            }
            _ => self.declared_element(ty, 0).map_or(1, |element| {
                self.leaf_count(element).saturating_mul(self.element_count(ty).unwrap_or(0) as usize)
            }),
        }
    }

    /// Which leaves of a composite belong to one of its elements.
    pub fn leaf_range(&self, ty: Type, index: u32) -> std::ops::Range<usize> {
        let count = |index| self.declared_element(ty, index).map_or(0, |element| self.leaf_count(element));
        let is_struct = matches!(self[ty], TypeData::Struct(_));
        let start = if is_struct { (0..index).map(count).sum() } else { count(0) * index as usize };
        start..start + count(index)
    }
}

/// Appends the leaves of the result of a pure operation to `out`. Gives nothing if `op` is not defined here.
pub fn operation(
    pool: &Pool,
    (op, attribute): (Op, Attribute),
    result: Type,
    operands: &[(Type, &[u64])],
    modes: &FloatModes,
    out: &mut Leaves,
) -> Option<()> {
    let leaves = |place: usize| operands.get(place).map_or(&[][..], |operand| operand.1);
    let ty = |place: usize| operands.get(place).map_or(Type::VOID, |operand| operand.0);
    let (start, first) = (out.len(), leaves(0));
    match (op, attribute) {
        (Op::Select, _) if first.len() == 1 => out.extend_from_slice(leaves(if first[0] != 0 { 1 } else { 2 })),
        (Op::Construct | Op::CopyLogical, _) => operands.iter().for_each(|operand| out.extend_from_slice(operand.1)),
        (Op::Extract, Attribute::Index(index)) => out.extend_from_slice(first.get(pool.leaf_range(ty(0), index))?),
        (Op::Insert, Attribute::Index(index)) => {
            out.extend_from_slice(first);
            out[start..].get_mut(pool.leaf_range(ty(0), index))?.copy_from_slice(leaves(1));
        }
        (Op::ExtractDynamic, _) => out.push(*first.get(leaves(1)[0] as usize).or(first.first())?),
        (Op::InsertDynamic, _) => {
            out.extend((0..).zip(first).map(|(place, &old)| if place == leaves(2)[0] { leaves(1)[0] } else { old }));
        }
        (Op::Any, _) => out.push(first.contains(&1).into()),
        (Op::All, _) => out.push((!first.contains(&0)).into()),
        (Op::BallotBit, _) => {
            let lane = leaves(1)[0];
            out.push(first.get(lane as usize / 32).map_or(0, |word| word >> (lane % 32) & 1));
        }
        (Op::Bitcast, _) => {
            let size = |ty| pool.layout(pool.component(ty)).size as usize;
            let bytes: SmallVec<[u8; 32]> =
                first.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size(ty(0)))).collect();
            out.extend(bytes.chunks(size(result)).map(|part| part.iter().rfold(0, |all, &b| all << 8 | u64::from(b))));
        }
        _ if op.is_elementwise() && op.is_pure() => {
            let types = [result, ty(0), ty(1)].map(|ty| pool.component(ty));
            for place in 0..pool.components(result).into() {
                let bits = |operand| leaves(operand).get(place).or(leaves(operand).first()).copied().unwrap_or(0);
                out.push(scalar(op, types, std::array::from_fn(bits), modes)?);
            }
        }
        _ => geometry::operation(pool, op, result, operands, modes, out)?,
    }
    Some(())
}

/// The most leaves that an operand or a result may have to be folded.
const FOLDED_LEAVES: usize = 64;

/// The constant that a pure operation gives on constant operands, if they are all known.
pub fn fold(
    pool: &mut Pool,
    (op, attribute): (Op, Attribute),
    result: Type,
    operands: &[Value],
    modes: &FloatModes,
) -> Option<Value> {
    match (op, attribute, operands) {
        (Op::Extract, Attribute::Index(index), &[whole]) => return pool.constant_element(whole, index),
        (Op::Construct, ..) => return Some(pool.composite(result, operands)),
        (Op::Insert, Attribute::Index(index), &[whole, part]) => {
            let count = pool.element_count(result).filter(|&count| count as usize <= FOLDED_LEAVES)?;
            let element = |place| if place == index { Some(part) } else { pool.constant_element(whole, place) };
            let elements: SmallVec<[Value; 4]> = (0..count).map(element).collect::<Option<_>>()?;
            return Some(pool.composite(result, &elements));
        }
        (Op::Select, _, &[Value::TRUE, chosen, _] | &[Value::FALSE, _, chosen]) => return Some(chosen),
        _ if op.is_elementwise() && result.is_scalar() => {
            let (mut types, mut bits) = ([result; 5], [0; 4]);
            for (place, &operand) in operands.iter().enumerate().take(4) {
                (types[place + 1], bits[place]) = (pool.type_of(operand)?, pool.bits(operand)?);
            }
            let bits = scalar(op, [types[0], types[1], types[2]], bits, modes)?;
            return Some(pool.scalar(result, bits));
        }
        _ => {}
    }
    let mut known: SmallVec<[(Type, Leaves); 3]> = SmallVec::new();
    for &operand in operands {
        let mut leaves = Leaves::new();
        constant_leaves(pool, operand, &mut leaves)?;
        known.push((pool.type_of(operand)?, leaves));
    }
    let known: SmallVec<[_; 3]> = known.iter().map(|(ty, leaves)| (*ty, leaves.as_slice())).collect();
    let mut out = Leaves::new();
    operation(pool, (op, attribute), result, &known, modes, &mut out)?;
    from_leaves(pool, result, &mut out.into_iter())
}

fn constant_leaves(pool: &Pool, value: Value, out: &mut Leaves) -> Option<()> {
    let ty = pool.type_of(value)?;
    match pool.get(value)? {
        Constant::Scalar(bits) => out.push(*bits),
        Constant::Composite(parts) => parts.iter().try_for_each(|&part| constant_leaves(pool, part, out))?,
        Constant::Zero if matches!(pool[ty], TypeData::Matrix { .. }) => {
            out.extend((0..pool.leaf_count(ty)).map(|_| 0))
        }
        _ => return None,
    }
    (out.len() <= FOLDED_LEAVES).then_some(())
}

fn from_leaves(pool: &mut Pool, ty: Type, leaves: &mut impl Iterator<Item = u64>) -> Option<Value> {
    if ty.is_scalar() {
        return Some(pool.scalar(ty, leaves.next()?));
    }
    let mut elements = SmallVec::<[Value; 4]>::new();
    for index in 0..pool.element_count(ty)? {
        let element = pool.value_element(ty, index)?;
        elements.push(from_leaves(pool, element, leaves)?);
    }
    Some(pool.composite(ty, &elements))
}

impl Op {
    /// The bits of type `ty` that it leaves any other operand unchanged by, if it can combine lanes of that type.
    pub fn identity(self, ty: Type) -> Option<u64> {
        let is_logical = ty.is_int() || ty == Type::BOOL;
        Some(match self {
            Self::Or | Self::Xor if is_logical => 0,
            Self::And if is_logical => ty.mask(),
            Self::Iadd | Self::Umax if ty.is_int() => 0,
            Self::Imul if ty.is_int() => 1,
            Self::Umin if ty.is_int() => ty.mask(),
            Self::Smin if ty.is_int() => ty.mask() / 2,
            Self::Smax if ty.is_int() => ty.mask() / 2 + 1,
            Self::Fadd if ty.is_float() => 0,
            Self::Fmul if ty.is_float() => ty.encode_float(1.0),
            Self::Fmin if ty.is_float() => ty.encode_float(f64::INFINITY),
            Self::Fmax if ty.is_float() => ty.encode_float(f64::NEG_INFINITY),
            _ => return None,
        })
    }
}
