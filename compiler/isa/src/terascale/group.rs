//! ALU groups: which operations can issue together, and in which cycles they read their registers.

use smallvec::SmallVec;

use super::generated::fields::{TRANS_CYCLES, VECTOR_CYCLES};
use super::{Alu, Chan, Feature, Omod, Opcode, Processor, Property, Slots, Source, Special};

pub(super) const SLOT_NAMES: [char; 5] = ['x', 'y', 'z', 'w', 't'];
pub(super) const TRANS: usize = 4;
const CYCLES: usize = 3;

/// Operations that issue together. All of them read before any of them writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// The slots x, y, z, w and t.
    pub slots: [Option<Alu>; 5],
}

/// Why a group cannot issue. A number is the slot at fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it all")]
pub enum GroupError {
    #[error("a group needs an operation")]
    Empty,
    #[error("this is no ALU operation of this processor")]
    Opcode(usize),
    #[error("this processor has no slot t")]
    NoTrans,
    #[error("this operation must be in {}", wanted_slots(*.1))]
    Slot(usize, Slots),
    #[error("an operation on shared memory must be in slot x, and writes no register")]
    Lds(usize),
    #[error("a vector slot writes only its own channel")]
    Channel(usize),
    #[error("the slots of this operation must agree in their {1}")]
    Disagrees(usize, &'static str),
    #[error("this operation takes no {1}")]
    Modifier(usize, &'static str),
    #[error("a group has room for one operation that sets the predicate or kills")]
    Predicates(usize),
    #[error("a group that loads the address register cannot use it")]
    Address(usize),
    #[error("two slots write one channel of one register")]
    SameResult,
    #[error("a group has room for {0} different literals")]
    Literals(u32),
    #[error("a group can read {0} {unit} of constants", unit = if *.1 == 1 { "channels" } else { "halves (xy or zw)" })]
    ConstantPorts(u32, u32),
    #[error("slot t can read {0} constants")]
    TransConstants(u32),
    #[error("this bank swizzle is not one that the operation may have")]
    BankSwizzle(usize),
    #[error("with this bank swizzle a read port is taken: each channel gives one register in each of three cycles")]
    ReadPort(usize),
    #[error("no bank swizzles fit: each channel gives one register in each of three cycles")]
    ReadPorts,
}

fn wanted_slots(slots: Slots) -> &'static str {
    match slots {
        Slots::Any | Slots::Vector => "slot x, y, z or w",
        Slots::Trans => "slot t",
        Slots::Pair => "both x and y, or both z and w",
        Slots::Three => "all of x, y and z",
        Slots::Four => "all of x, y, z and w",
    }
}

impl Slots {
    pub(super) fn describe(self) -> &'static str {
        if self == Self::Any { "any slot" } else { wanted_slots(self) }
    }
}

impl GroupError {
    /// The slot at fault, if it is one.
    pub fn slot(self) -> Option<usize> {
        match self {
            Self::Opcode(slot) | Self::Slot(slot, _) | Self::Lds(slot) | Self::Channel(slot) => Some(slot),
            Self::Disagrees(slot, _) | Self::Modifier(slot, _) | Self::Predicates(slot) => Some(slot),
            Self::Address(slot) | Self::BankSwizzle(slot) | Self::ReadPort(slot) => Some(slot),
            Self::NoTrans | Self::TransConstants(_) | Self::SameResult => Some(TRANS),
            Self::Empty | Self::Literals(_) | Self::ConstantPorts(..) | Self::ReadPorts => None,
        }
    }
}

/// The register that each channel's bank gives in each cycle, and whether it is relative.
#[derive(Clone, Copy, Default)]
struct Ports([[Option<(u8, bool)>; 4]; CYCLES]);

fn is_constant(source: Source) -> bool {
    is_buffered(source) || source.bits().is_some()
}

fn is_buffered(source: Source) -> bool {
    matches!(source, Source::Constant { .. } | Source::Cache { .. } | Source::File(_))
}

fn orders(slot: usize) -> &'static [[u8; CYCLES]] {
    if slot == TRANS { TRANS_CYCLES } else { VECTOR_CYCLES }
}

/// Whether the hardware asks for another order.
fn is_forbidden(alu: &Alu, cycles: [u8; CYCLES]) -> bool {
    alu.opcode.has(Property::Interpolates) && cycles != [2, 1, 0]
}

impl Ports {
    /// These ports, and those that `alu` takes if it reads in `cycles`.
    fn with(mut self, slot: usize, alu: &Alu, cycles: [u8; CYCLES]) -> Option<Self> {
        let sources = alu.sources();
        // Slot t reads its constants in the first cycles.
        let busy = if slot == TRANS { sources.iter().filter(|src| is_constant(src.source)).count() } else { 0 };
        for (index, (src, cycle)) in sources.iter().zip(cycles.map(usize::from)).enumerate() {
            match src.source {
                Source::Gpr(_) | Source::Special(Special::Pv | Special::Ps) if cycle < busy => return None,
                Source::Gpr(gpr) => {
                    let repeats_first =
                        (sources[0].source, sources[0].chan, sources[0].rel) == (src.source, src.chan, src.rel);
                    if index == 1 && slot != TRANS && repeats_first {
                        continue;
                    }
                    if *self.0[cycle][src.chan as usize].get_or_insert((gpr, src.rel)) != (gpr, src.rel) {
                        return None;
                    }
                }
                _ => {}
            }
        }
        Some(self)
    }
}

impl Group {
    /// Each operation, with its slot.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Alu)> + Clone {
        self.slots.iter().enumerate().filter_map(|(slot, alu)| Some((slot, alu.as_ref()?)))
    }

    /// Its different literals, in the order of their first use.
    pub fn literals(&self) -> SmallVec<[u32; 16]> {
        let mut literals = SmallVec::new();
        for src in self.iter().flat_map(|(_, alu)| alu.sources()) {
            match src.source {
                Source::Literal(bits) if !literals.contains(&bits) => literals.push(bits),
                _ => {}
            }
        }
        literals
    }

    /// Its length in 64-bit words.
    pub fn words(&self, processor: Processor) -> usize {
        self.iter().count() + self.filler(processor).iter().count() + self.literals().len().div_ceil(2)
    }

    /// The empty slot that needs a nop, since the hardware would else give it the operation of slot t.
    pub(super) fn filler(&self, processor: Processor) -> Option<Chan> {
        let alu = self.slots[TRANS].as_ref().filter(|alu| alu.opcode.slots(processor) == Some(Slots::Any))?;
        self.slots[alu.dst.chan as usize].is_none().then_some(alu.dst.chan)
    }

    /// Checks that it can issue with the bank swizzles that it has.
    pub fn check(&self, processor: Processor) -> Result<(), GroupError> {
        self.check_operations(processor)?;
        let mut ports = Ports::default();
        for (slot, alu) in self.iter() {
            let cycles = orders(slot).get(usize::from(alu.bank_swizzle)).filter(|&&cycles| !is_forbidden(alu, cycles));
            let cycles = *cycles.ok_or(GroupError::BankSwizzle(slot))?;
            ports = ports.with(slot, alu, cycles).ok_or(GroupError::ReadPort(slot))?;
        }
        Ok(())
    }

    /// Checks that it can issue, and gives it the first bank swizzles with which it does. A failure changes nothing.
    pub fn choose_bank_swizzles(&mut self, processor: Processor) -> Result<(), GroupError> {
        self.check_operations(processor)?;
        if self.search(0, Ports::default()) { Ok(()) } else { Err(GroupError::ReadPorts) }
    }

    fn search(&mut self, from: usize, ports: Ports) -> bool {
        let Some((slot, alu)) = (from..=TRANS).find_map(|slot| Some((slot, self.slots[slot]?))) else { return true };
        // Drivers read the queues, and address shared memory, in the first cycle alone.
        let is_shared = alu.opcode.has(Property::Lds) || alu.sources().iter().any(|src| src.source.is_queue());
        let mut tried: SmallVec<[_; 8]> = SmallVec::new();
        for (bank_swizzle, &cycles) in (0..).zip(orders(slot)) {
            if is_forbidden(&alu, cycles) || is_shared && slot != TRANS && cycles[0] != 0 {
                continue;
            }
            let Some(taken) = ports.with(slot, &alu, cycles).filter(|taken| !tried.contains(&taken.0)) else {
                continue;
            };
            if self.search(slot + 1, taken) {
                self.slots[slot] = Some(Alu { bank_swizzle, ..alu });
                return true;
            }
            tried.push(taken.0);
        }
        false
    }

    /// All that does not depend on the bank swizzles.
    fn check_operations(&self, processor: Processor) -> Result<(), GroupError> {
        self.iter().next().ok_or(GroupError::Empty)?;
        let loads_address = self.iter().any(|(_, alu)| alu.opcode.has(Property::LoadsAddress));
        let mut tester: Option<Opcode> = None;
        for (slot, alu) in self.iter() {
            self.check_slot(slot, alu, processor)?;
            check_modifiers(alu).map_err(|what| GroupError::Modifier(slot, what))?;
            let is_test = alu.opcode.has(Property::SetsPredicate) || alu.opcode.has(Property::Kills);
            if is_test && tester.replace(alu.opcode).is_some_and(|first| !first.has(Property::Double)) {
                return Err(GroupError::Predicates(slot));
            } else if loads_address && alu.uses_address() {
                return Err(GroupError::Address(slot));
            }
        }
        if let Some(trans) = &self.slots[TRANS]
            && let Some(vector) = &self.slots[trans.dst.chan as usize]
            && (trans.dst.write && trans.dst == vector.dst && trans.predicate == vector.predicate)
        {
            return Err(GroupError::SameResult);
        }
        self.check_constants(processor)
    }

    fn check_slot(&self, slot: usize, alu: &Alu, processor: Processor) -> Result<(), GroupError> {
        let slots = alu.opcode.slots(processor).ok_or(GroupError::Opcode(slot))?;
        let partners = match (slots, slot) {
            (_, TRANS) if !processor.has(Feature::Trans) => return Err(GroupError::NoTrans),
            (Slots::Any | Slots::Trans, TRANS) => return Ok(()),
            (Slots::Trans, _) | (_, TRANS) => return Err(GroupError::Slot(slot, slots)),
            (Slots::Any | Slots::Vector, _) => 0..0,
            (Slots::Pair, _) => slot & !1..(slot & !1) + 2,
            (Slots::Three, _) => 0..3,
            (Slots::Four, _) => 0..4,
        };
        if alu.opcode.has(Property::Lds) && (slot != 0 || alu.dst.write) {
            return Err(GroupError::Lds(slot));
        } else if alu.dst.chan as usize != slot {
            return Err(GroupError::Channel(slot));
        }
        for other in &self.slots[partners] {
            let other =
                other.as_ref().filter(|other| other.opcode == alu.opcode).ok_or(GroupError::Slot(slot, slots))?;
            if alu.opcode.has(Property::Replicated) && other.sources() != alu.sources() {
                return Err(GroupError::Disagrees(slot, "sources"));
            } else if alu.opcode.has(Property::Reduction) && (other.clamp, other.omod) != (alu.clamp, alu.omod) {
                return Err(GroupError::Disagrees(slot, "clamp and omod"));
            }
        }
        Ok(())
    }

    fn check_constants(&self, processor: Processor) -> Result<(), GroupError> {
        let limits = processor.limits();
        let mut ports: SmallVec<[_; 16]> = SmallVec::new();
        for src in self.iter().flat_map(|(_, alu)| alu.sources()).filter(|src| is_buffered(src.source)) {
            let port = (src.source, src.rel, src.chan as u32 / limits.constant_port_width);
            if !ports.contains(&port) {
                ports.push(port);
            }
        }
        let in_trans = self.slots[TRANS].iter().flat_map(Alu::sources).filter(|src| is_constant(src.source));
        if ports.len() > limits.constant_ports as usize {
            Err(GroupError::ConstantPorts(limits.constant_ports, limits.constant_port_width))
        } else if in_trans.count() > limits.trans_constants as usize {
            Err(GroupError::TransConstants(limits.trans_constants))
        } else if self.literals().len() > limits.literals as usize {
            Err(GroupError::Literals(limits.literals))
        } else {
            Ok(())
        }
    }
}

/// Names what an operation has and may not.
fn check_modifiers(alu: &Alu) -> Result<(), &'static str> {
    let (has, sources) = (|property| alu.opcode.has(property), alu.sources());
    let is_indexable = |source| is_buffered(source) || matches!(source, Source::Gpr(_));
    // Cayman says with `omod` what becomes of the lanes that fail a test.
    let scales = alu.omod != Omod::None && !alu.update_exec_mask;
    Err(match () {
        _ if sources.iter().any(|src| src.neg || src.abs) && !has(Property::FloatSources) => {
            "neg or abs: it is on integers"
        }
        _ if (alu.clamp || scales) && !has(Property::FloatResult) => "clamp or omod: its result is no float",
        _ if has(Property::Op3) && (scales || sources.iter().any(|src| src.abs)) => "abs or omod: it has three sources",
        _ if has(Property::Op3) && !alu.dst.write => "masked result: it has three sources",
        _ if (alu.update_exec_mask || alu.update_pred) && !has(Property::SetsPredicate) => {
            "update_exec_mask or update_pred"
        }
        _ if sources.iter().any(|src| src.rel && !is_indexable(src.source)) => "index but on a register or a constant",
        _ => return Ok(()),
    })
}
