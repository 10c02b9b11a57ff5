//! Register allocation.
//!
//! Exact live ranges ([`crate::live`]) decide which copies can go ([`coalesce`]). Each web of registers that this leaves gets
//! one place for its whole life ([`assign`]); if they do not fit, the least used go to memory ([`spill`]). No range is
//! ever split, so there are no moves to resolve afterwards. [`check`] proves the result by other means.

mod assign;
pub(crate) mod check;
mod coalesce;
mod excess;
mod registers;
mod spill;

use opsmith_isa::{Feature, Property, Target};

use crate::live::Ranges;
use crate::machine::{File, Function, Inst};
use assign::Assigner;

/// How many registers a kernel may use.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) sgprs: u32,
    pub(crate) vgprs: u32,
}

/// What an allocated function takes.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) sgprs: u32,
    pub(crate) vgprs: u32,
    /// Dwords of scalar registers that are kept in lanes, from [`Self::first_lane_vgpr`] on.
    pub(crate) scalar_slots: u32,
    /// Dwords of vector registers that are kept in scratch.
    pub(crate) vector_slots: u32,
    pub(crate) first_lane_vgpr: u16,
    /// The register in which spill code makes scratch offsets.
    pub(crate) offset_sgpr: u16,
}

impl Usage {
    /// The vector registers that it would take if none were spilled.
    pub(crate) fn all_vgprs(&self) -> u32 {
        self.vgprs + self.vector_slots
    }
}

/// A register file that is too small even for the operands of single instructions.
#[derive(Debug)]
pub(crate) struct Exhausted(pub(crate) File);

/// The number of which the first register of a tuple is a multiple.
pub(crate) fn alignment(target: Target, file: File, len: u8) -> u8 {
    match (file, len) {
        (_, 1) => 1,
        (File::Vector, _) => target.processor.limits().vgpr_alignment as u8,
        (_, 2) => 2,
        _ => 4,
    }
}

/// Places for all the registers of a function.
pub(crate) struct Allocation {
    webs: coalesce::Webs,
    files: [assign::Assignment; 2],
    pub(crate) usage: Usage,
}

impl Allocation {
    /// Gives each virtual operand its physical register, and inserts spills and reloads.
    pub(crate) fn apply(self, function: &mut Function) -> Usage {
        spill::rewrite(function, &self.webs, self.files.each_ref());
        self.usage
    }
}

pub(crate) fn allocate(function: &Function, target: Target, budget: Budget) -> Result<Allocation, Exhausted> {
    let ranges = Ranges::of(function);
    let webs = coalesce::Webs::of(function, &ranges, target);
    let assigner = Assigner::new(function, &ranges, &webs, target);
    let fit = |file, limit| assigner.fit(file, limit).ok_or(Exhausted(file));
    let scalar = fit(File::Scalar, budget.sgprs.saturating_sub(1))?;
    let lane_vgprs = scalar.slots.div_ceil(target.wave.lanes());
    // A spare register keeps the amount of a shift out of the last one.
    let has_shift_fault = target.has(Feature::LongShiftBug);
    let is_long_shift = |inst: &Inst| inst.kind.opcode().is_some_and(|opcode| opcode.is(Property::LongShift));
    let needs_spare =
        has_shift_fault && function.blocks.values().iter().any(|block| block.insts.iter().any(is_long_shift));
    let reserved = lane_vgprs.max(needs_spare.into());
    let vector = fit(File::Vector, budget.vgprs.saturating_sub(reserved))?;
    let usage = Usage {
        sgprs: scalar.registers + u32::from(vector.slots > 0),
        vgprs: vector.registers + reserved,
        scalar_slots: scalar.slots,
        vector_slots: vector.slots,
        first_lane_vgpr: vector.registers as u16,
        offset_sgpr: scalar.registers as u16,
    };
    Ok(Allocation { webs, files: [scalar, vector], usage })
}
