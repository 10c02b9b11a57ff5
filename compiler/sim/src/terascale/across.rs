//! The ALU operations that look beyond their slot or their lane: reductions, chains and interpolation.

use opsmith_isa::terascale::{Alu, Group, Opcode, Source};

use super::clause::SLOTS;
use super::operands::Operands;
use super::operations::derived;
use super::wave::UNDEFINED;
use crate::error::{Result, fault};
use crate::value::{Column, Lanes, Value, ones};

#[derive(Clone, Copy)]
pub(super) enum Across {
    /// With IEEE's rules for zero times anything, or not.
    Dot4(bool),
    /// A product, and the result of the next slot.
    Dot(bool),
    Max4,
    Cube,
    /// The bits of the high half of a mask that are for lower lanes.
    CountHigh,
    /// The same for the low half, added to the next slot's.
    CountLow,
    /// This channel of an input, and with `true` the next one too.
    Interpolate(usize, bool),
    /// One of an input's coefficients.
    Coefficient(usize),
}

fn each(lanes: u64, value: impl Fn(usize) -> Value) -> Column {
    let mut column = UNDEFINED;
    Lanes(lanes).for_each(|lane| column[lane] = value(lane));
    column
}

impl Across {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        use Opcode::*;
        Some(match opcode {
            Dot4 | Dot4Ieee => Self::Dot4(opcode == Dot4Ieee),
            Dot | DotIeee => Self::Dot(opcode == DotIeee),
            Max4 => Self::Max4,
            Cube => Self::Cube,
            Mbcnt32hiInt => Self::CountHigh,
            Mbcnt32loAccumPrevInt => Self::CountLow,
            InterpXy | InterpX => Self::Interpolate(0, opcode == InterpXy),
            InterpZw | InterpZ => Self::Interpolate(2, opcode == InterpZw),
            InterpLoadP0 => Self::Coefficient(0),
            InterpLoadP10 => Self::Coefficient(1),
            InterpLoadP20 => Self::Coefficient(2),
            _ => return None,
        })
    }

    /// The result of one slot, given those of the higher ones.
    pub(super) fn apply(
        self,
        group: &Group,
        slot: usize,
        results: &[Column; SLOTS],
        operands: &Operands,
    ) -> Result<Column> {
        use Opcode::{Dot, DotIeee, Mbcnt32hiInt, Mul, MulIeee};
        let (lanes, mode) = (operands.lanes, operands.machine.mode);
        let source = |slot: usize, index: usize| {
            group.slots[slot].map_or(Ok(UNDEFINED), |alu| operands.read(&alu, &alu.src[index]))
        };
        let four =
            |index| Result::<_>::Ok([source(0, index)?, source(1, index)?, source(2, index)?, source(3, index)?]);
        let number = |value: Value| mode.read(value.bits as u32);
        let chained = |opcodes: &[Opcode]| match group.slots[..4].get(slot + 1) {
            Some(Some(next)) if opcodes.contains(&next.opcode) => Ok(&results[slot + 1]),
            _ => Err(fault!(Hazard, "the next vector slot must hold `{}`", opcodes[0].name())),
        };
        Ok(match self {
            Self::Dot4(is_ieee) => {
                let (left, right) = (four(0)?, four(1)?);
                each(lanes, |lane| {
                    let pairs = [3, 2, 1, 0].map(|slot| [left[slot][lane], right[slot][lane]]);
                    let products = pairs.map(|[x, y]| mode.product(number(x), number(y), is_ieee));
                    derived(mode.give(products.into_iter().sum()), pairs.as_flattened())
                })
            }
            Self::Dot(is_ieee) => {
                let (left, right, rest) = (source(slot, 0)?, source(slot, 1)?, chained(&[Mul, MulIeee, Dot, DotIeee])?);
                each(lanes, |lane| {
                    let all @ [x, y, rest] = [left[lane], right[lane], rest[lane]];
                    derived(mode.give(mode.product(number(x), number(y), is_ieee) + number(rest)), &all)
                })
            }
            Self::Max4 => {
                let columns = four(0)?;
                each(lanes, |lane| {
                    let values = columns.each_ref().map(|column| column[lane]);
                    derived(values.map(number).into_iter().fold(f32::NEG_INFINITY, f32::max), &values)
                })
            }
            Self::Cube => {
                let [first, second] = [four(0)?, four(1)?];
                let (x, y, z) = (&first[2], &first[3], &first[0]);
                let copies = [(&first[1], z), (&second[0], y), (&second[1], x), (&second[2], z), (&second[3], z)];
                if let Some(lane) = Lanes(lanes).find(|&lane| copies.iter().any(|(copy, own)| copy[lane] != own[lane]))
                {
                    return Err(fault!(Hazard, "its sources must be the zzxy and the yxzz of one vector").in_lane(lane));
                }
                each(lanes, |lane| {
                    let direction = [x[lane], y[lane], z[lane]];
                    derived(cube(direction.map(number))[slot], &direction)
                })
            }
            Self::CountHigh | Self::CountLow => {
                let (masks, is_low) = (source(slot, 0)?, matches!(self, Self::CountLow));
                let rest = if is_low { Some(chained(&[Mbcnt32hiInt])?) } else { None };
                each(lanes, |lane| {
                    let (below, rest) =
                        (ones(lane as u32) >> if is_low { 0 } else { 32 }, rest.map_or(Value::ZERO, |it| it[lane]));
                    let undefined = if masks[lane].undefined & below | rest.undefined == 0 { 0 } else { ones(32) };
                    Value {
                        bits: (u64::from((masks[lane].bits & below).count_ones()) + rest.bits) & ones(32),
                        undefined,
                    }
                })
            }
            Self::Interpolate(first, has_second) => {
                if slot != first && (!has_second || slot != first + 1) {
                    return Ok(UNDEFINED);
                }
                // Each pair of slots makes one channel, with j in its lower slot and i in its higher.
                let pair = if has_second { 2 * (slot - first) } else { slot };
                let (j, i, input) = (source(pair, 0)?, source(pair + 1, 0)?, input(group.slots[pair], 1, operands)?);
                each(lanes, |lane| {
                    let [start, along_i, along_j] = operands.wave.inputs[lane / 4][input][slot];
                    let all = [start, along_i, i[lane], along_j, j[lane]];
                    let [start, along_i, i, along_j, j] = all.map(|value| f64::from(number(value)));
                    derived(mode.give((start + along_i * i + along_j * j) as f32), &all)
                })
            }
            Self::Coefficient(which) => {
                let (alu, input) = (group.slots[slot], input(group.slots[slot], 0, operands)?);
                let channel = alu.map_or(0, |alu| alu.src[0].chan as usize);
                each(lanes, |lane| operands.wave.inputs[lane / 4][input][channel][which])
            }
        })
    }
}

/// The input that a source names.
fn input(alu: Option<Alu>, source: usize, operands: &Operands) -> Result<usize> {
    let count = operands.wave.inputs.first().map_or(0, |inputs| inputs.len());
    match alu.map(|alu| alu.src[source].source) {
        Some(Source::Parameter(input)) if usize::from(input) < count => Ok(input.into()),
        _ => Err(fault!(Object, "its source {source} must be one of the {count} inputs that the shader is given")),
    }
}

/// A direction's t and s, twice its major axis, and its face.
fn cube([x, y, z]: [f32; 3]) -> [f32; 4] {
    match () {
        _ if z.abs() >= x.abs().max(y.abs()) && z < 0.0 => [-y, -x, 2.0 * z, 5.0],
        _ if z.abs() >= x.abs().max(y.abs()) => [-y, x, 2.0 * z, 4.0],
        _ if y.abs() >= x.abs() && y < 0.0 => [-z, x, 2.0 * y, 3.0],
        _ if y.abs() >= x.abs() => [z, x, 2.0 * y, 2.0],
        _ if x < 0.0 => [-y, z, 2.0 * x, 1.0],
        _ => [-y, -z, 2.0 * x, 0.0],
    }
}
