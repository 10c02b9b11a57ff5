//! Moves between lanes: DPP, lane reads and writes, permutes and swizzles.

use opsmith_isa::{DppCtrl, Feature, Form, Inst, Opcode, Role, Unit};

use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::operand::{Operands, Use};
use crate::value::{Column, Lanes, MAX_LANES, Value};
use crate::vector::Columns;
use crate::waits::Queue;
use crate::wave::{Place, Wave};

/// What a lane does when the one it would read is inactive or does not exist.
#[derive(Debug, Clone, Copy)]
struct Fallback {
    fetch_inactive: bool,
    /// It reads zero. Otherwise it is left out of the instruction.
    zero: bool,
}

impl Fallback {
    fn fetch(self, column: &Column, from: Option<usize>, exec: u64) -> Option<Value> {
        let from = from.filter(|from| self.fetch_inactive || exec >> from & 1 != 0);
        from.map(|from| column[from]).or(self.zero.then_some(Value::ZERO))
    }
}

/// A fixed choice of lanes for an instruction's first source.
#[derive(Debug)]
pub(crate) struct Dpp {
    from: [Option<u8>; MAX_LANES],
    enabled: u64,
    fallback: Fallback,
}

impl Dpp {
    pub(crate) fn of(inst: &Inst) -> Result<Option<Self>> {
        let fetch_inactive = inst.flag(Role::Fi);
        Ok(match inst.form {
            Form::Dpp8 | Form::E64Dpp8 => {
                let selectors = inst.imm(Role::Dpp8) as usize;
                let from = std::array::from_fn(|lane| Some((lane & !7 | selectors >> (3 * (lane & 7)) & 7) as u8));
                Some(Self { from, enabled: u64::MAX, fallback: Fallback { fetch_inactive, zero: true } })
            }
            Form::Dpp16 | Form::E64Dpp16 => {
                let control = DppCtrl::unpack(inst.imm(Role::DppCtrl) as u16);
                let control = control.ok_or_else(|| fault!(Unsupported, "this DPP control is reserved"))?;
                let (rows, banks) = (inst.imm(Role::RowMask), inst.imm(Role::BankMask));
                let enabled =
                    (0..MAX_LANES).map(|lane| ((rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1) as u64) << lane);
                Some(Self {
                    from: std::array::from_fn(|lane| dpp_source(control, lane as u8)),
                    enabled: enabled.sum(),
                    fallback: Fallback { fetch_inactive, zero: inst.flag(Role::BoundCtrl) },
                })
            }
            _ => None,
        })
    }

    pub(crate) fn fetches_inactive_lanes(&self) -> bool {
        self.fallback.fetch_inactive
    }

    /// Rearranges a source, and gives the lanes that take part.
    pub(crate) fn shuffle(&self, column: &mut Column, exec: u64, lanes: usize) -> u64 {
        let (original, mut active) = (*column, exec & self.enabled);
        for lane in Lanes(active) {
            let from = self.from[lane].map(usize::from).filter(|&from| from < lanes);
            match self.fallback.fetch(&original, from, exec) {
                Some(value) => column[lane] = value,
                None => active &= !(1 << lane),
            }
        }
        active
    }
}

fn dpp_source(control: DppCtrl, lane: u8) -> Option<u8> {
    let (row, column) = (lane & !15, lane & 15);
    match control {
        DppCtrl::QuadPerm(selectors) => Some(lane & !3 | selectors[usize::from(lane & 3)]),
        DppCtrl::RowShl(count) => (column + count < 16).then_some(lane + count),
        DppCtrl::RowShr(count) => column.checked_sub(count).map(|column| row | column),
        DppCtrl::RowRor(count) => Some(row | column.wrapping_sub(count) & 15),
        DppCtrl::WaveShl => (lane < 63).then_some(lane + 1),
        DppCtrl::WaveRol => Some((lane + 1) & 63),
        DppCtrl::WaveShr => lane.checked_sub(1),
        DppCtrl::WaveRor => Some(lane.wrapping_sub(1) & 63),
        DppCtrl::RowMirror => Some(lane ^ 15),
        DppCtrl::RowHalfMirror => Some(lane ^ 7),
        DppCtrl::RowBcast15 => row.checked_sub(1),
        DppCtrl::RowBcast31 => (lane >= 32).then_some(31),
        DppCtrl::RowShare(column) => Some(row | column),
        DppCtrl::RowXmask(mask) => Some(lane ^ mask),
        _ => None,
    }
}

/// How each lane finds the one that it reads.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Pattern {
    /// In its own row or, with `flip` 16, the neighbouring one, by four bits of two scalars.
    Row {
        selectors: [Place; 2],
        flip: usize,
    },
    /// The same, by a selector of its own.
    OwnSelector {
        selector: Place,
        flip: usize,
    },
    OtherHalf,
    Swizzle(u16),
    /// By a byte address, within groups of `span` lanes.
    Address {
        address: Place,
        offset: u64,
        span: usize,
    },
}

#[derive(Debug)]
pub(crate) struct Permute {
    pattern: Pattern,
    /// Each lane names the lane that it writes, not the one that it reads.
    pushes: bool,
    fallback: Fallback,
    source: Place,
    destination: Place,
    through_lds: bool,
}

#[derive(Debug)]
pub(crate) enum Op {
    /// Without a lane, the first active one is read.
    Read {
        destination: Place,
        source: Place,
        lane: Option<Place>,
    },
    Write {
        destination: Place,
        source: Place,
        lane: Place,
    },
    Permute(Permute),
    /// The odd groups of `span` lanes of the first trade places with the even groups of the second.
    Trade {
        registers: [Place; 2],
        span: usize,
    },
}

impl Op {
    /// Prepares the instruction if it is one of these.
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Option<Self>> {
        use Opcode::*;
        let inst = operands.inst;
        let op_sel = inst.imm(Role::OpSel);
        let by_op_sel = Fallback { fetch_inactive: op_sel & 1 != 0, zero: op_sel & 2 != 0 };
        let or_zero = Fallback { fetch_inactive: false, zero: true };
        let flip = if matches!(inst.opcode, VPermlanex16B32 | VPermlanex16VarB32) { 16 } else { 0 };
        let (pattern, role, fallback) = match inst.opcode {
            VReadfirstlaneB32 => {
                let (source, destination) = (operands.read(Role::Src0)?, operands.write(Role::Sdst)?);
                return Ok(Some(Self::Read { destination, source, lane: None }));
            }
            VReadlaneB32 => {
                let (source, lane) = (operands.read_every_lane(Role::Src0)?, Some(operands.read(Role::Src1)?));
                return Ok(Some(Self::Read { destination: operands.write(Role::Sdst)?, source, lane }));
            }
            VWritelaneB32 => {
                let (source, lane) = (operands.read(Role::Src0)?, operands.read(Role::Src1)?);
                let destination = operands.note(Use { every_lane: true, ..Use::write(operands.place(Role::Vdst)?) });
                return Ok(Some(Self::Write { destination, source, lane }));
            }
            VPermlane16SwapB32 | VPermlane32SwapB32 => {
                let registers = [operands.write(Role::Vdst)?, operands.write(Role::Src0)?];
                return Ok(Some(Self::Trade {
                    registers,
                    span: if inst.opcode == VPermlane16SwapB32 { 16 } else { 32 },
                }));
            }
            VPermlane16B32 | VPermlanex16B32 => {
                let selectors = [operands.read(Role::Src1)?, operands.read(Role::Src2)?];
                (Pattern::Row { selectors, flip }, Role::Src0, by_op_sel)
            }
            VPermlane16VarB32 | VPermlanex16VarB32 => {
                (Pattern::OwnSelector { selector: operands.read(Role::Src1)?, flip }, Role::Src0, by_op_sel)
            }
            VPermlane64B32 => {
                (Pattern::OtherHalf, Role::Src0, Fallback { fetch_inactive: operands.kernel.lanes == 64, zero: false })
            }
            DsSwizzleB32 => (Pattern::Swizzle(inst.imm(Role::Offset) as u16), Role::Vaddr, or_zero),
            DsPermuteB32 | DsBpermuteB32 | DsBpermuteFiB32 => {
                let span =
                    if operands.kernel.target.has(Feature::WaveWidePermute) { operands.kernel.lanes } else { 32 };
                let (address, offset) = (operands.read(Role::Vaddr)?, inst.imm(Role::Offset) as u64);
                let fallback = Fallback { fetch_inactive: inst.opcode == DsBpermuteFiB32, zero: true };
                (Pattern::Address { address, offset, span }, Role::Data0, fallback)
            }
            _ => return Ok(None),
        };
        let through_lds = inst.opcode.unit() == Unit::Lds;
        let source = operands.note(Use { every_lane: fallback.fetch_inactive, ..Use::read(operands.place(role)?) });
        let destination = if through_lds { operands.place(Role::Vdst)? } else { operands.write(Role::Vdst)? };
        let pushes = inst.opcode == DsPermuteB32;
        Ok(Some(Self::Permute(Permute { pattern, pushes, fallback, source, destination, through_lds })))
    }

    pub(crate) fn run(&self, wave: &mut Wave, columns: &mut Columns, kernel: &Kernel, address: u64) -> Result {
        let (exec, last) = (wave.exec(), wave.lanes - 1);
        match *self {
            Self::Read { destination, source, lane } => {
                let lane = lane.map_or(Value::known(exec.trailing_zeros().into()), |lane| wave.scalar(lane));
                let known = lane.undefined as usize & last == 0;
                let value = if known { wave.read(source, lane.bits as usize & last) } else { Value::UNDEFINED };
                wave.set_scalar(destination, value);
            }
            Self::Write { destination, source, lane } => {
                let lane = wave.scalar(lane).field(0, wave.lanes.ilog2()).defined("the lane")?;
                wave.write(destination, lane as usize, wave.scalar(source).field(0, 32));
            }
            Self::Permute(ref permute) => return permute.run(wave, columns, kernel, address),
            Self::Trade { registers: [first, second], span } => {
                wave.read_column(first, &mut columns.sources[0]);
                wave.read_column(second, &mut columns.sources[1]);
                for lane in Lanes(exec) {
                    let (register, other) = if lane & span != 0 { (first, 1) } else { (second, 0) };
                    wave.write(register, lane, columns.sources[other][lane ^ span]);
                }
            }
        }
        Ok(())
    }
}

impl Permute {
    fn run(&self, wave: &mut Wave, columns: &mut Columns, kernel: &Kernel, address: u64) -> Result {
        let exec = wave.exec();
        let (source, results) = (&mut columns.sources[0], &mut columns.results[0]);
        wave.read_column(self.source, source);
        if self.pushes {
            results.fill(Value::ZERO);
            for lane in Lanes(exec) {
                let to = self.pattern.partner(wave, lane);
                results[to.ok_or_else(|| fault!(Undefined, "the lane to write is undefined").in_lane(lane))?] =
                    source[lane];
            }
        } else {
            for lane in Lanes(exec) {
                let fetched =
                    self.pattern.partner(wave, lane).map(|from| self.fallback.fetch(source, Some(from), exec));
                results[lane] =
                    fetched.map_or(Value::UNDEFINED, |value| value.unwrap_or(wave.read(self.destination, lane)));
            }
        }
        Lanes(exec).for_each(|lane| wave.write(self.destination, lane, results[lane]));
        if self.through_lds {
            let ticket = wave.waits.issue(Queue::Lds, kernel);
            wave.waits.expect(ticket, Use::write(self.destination), exec, address, kernel)?;
        }
        Ok(())
    }
}

impl Pattern {
    /// The other lane, unless an undefined value chooses it.
    fn partner(self, wave: &Wave, lane: usize) -> Option<usize> {
        let (group, choice) = match self {
            Self::Row { selectors, flip } => {
                (lane & !15 ^ flip, wave.scalar(selectors[lane >> 3 & 1]).field(4 * (lane as u32 & 7), 4))
            }
            Self::OwnSelector { selector, flip } => (lane & !15 ^ flip, wave.read(selector, lane).field(0, 4)),
            Self::OtherHalf => return Some(lane ^ 32),
            Self::Swizzle(pattern) => return Some(lane & 32 | swizzle(pattern.into(), lane & 31) & 31),
            Self::Address { address, offset, span } => {
                let address = wave.read(address, lane);
                (lane & !(span - 1), Value { bits: address.bits + offset, ..address }.field(2, span.ilog2()))
            }
        };
        (choice.undefined == 0).then_some(group | choice.bits as usize)
    }
}

fn swizzle(pattern: usize, lane: usize) -> usize {
    let (mask, middle) = (pattern & 31, pattern >> 5 & 31);
    match pattern {
        0xE000.. => usize::from((lane as u8).reverse_bits() >> 3) >> mask.count_ones() | lane & mask,
        0xC000.. => lane & mask | (if pattern >> 10 & 1 == 0 { lane + middle } else { lane + 32 - middle }) & !mask,
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & mask | middle) ^ pattern >> 10,
    }
}
