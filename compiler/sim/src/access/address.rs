//! From a vector memory instruction's operands to a place in one of the memories.

use opsmith_isa::{Feature, Role, Unit};

use super::buffer::{Descriptor, Element};
use super::transfer::{Kind, Transfer};
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::machine::Context;
use crate::memory::{Memory, PRIVATE_APERTURE, SCRATCH_BASE, SHARED_APERTURE};
use crate::operand::{Operands, Use};
use crate::value::ones;
use crate::wave::{FLAT_SCRATCH, Place, Wave};

/// Bytes that are known to exist.
#[derive(Debug, Clone, Copy)]
pub(super) enum Location {
    Global {
        region: usize,
        at: usize,
    },
    Lds(usize),
    Private(usize),
    /// Outside a buffer's range: it reads as zero, and takes no stores.
    Nowhere,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Lds,
    Flat,
    Global,
    Scratch,
    Buffer { descriptor: Place, index: Option<Place>, addr64: bool },
}

#[derive(Debug)]
pub(super) struct Addressing {
    pub space: Space,
    vector: Place,
    scalar: Place,
    /// The constant offset of each piece that is addressed on its own.
    pub offsets: Vec<i64>,
    /// The bytes of each piece.
    pub size: u32,
    alignment: Alignment,
}

/// What an address must be a multiple of, in each memory.
#[derive(Debug)]
struct Alignment {
    global: u64,
    lds: u64,
    private: u64,
}

impl Alignment {
    fn new(transfer: &Transfer, kernel: &Kernel) -> Self {
        let natural = u64::from(transfer.size.next_power_of_two());
        let unless = |feature, alignment| match transfer.kind {
            Kind::Atomic(_) => natural,
            _ if kernel.target.has(feature) => 1,
            _ => alignment,
        };
        let lds_erratum = kernel.wgp_mode && kernel.target.has(Feature::LdsMisalignedBug) && natural > 4;
        Self {
            global: unless(Feature::UnalignedBufferAccess, natural.min(4)),
            lds: if lds_erratum { natural } else { unless(Feature::UnalignedDsAccess, natural) },
            private: unless(Feature::UnalignedScratchAccess, natural.min(4)),
        }
    }
}

fn aligned(address: u64, alignment: u64) -> Result<u64> {
    if address & (alignment - 1) != 0 {
        return Err(fault!(Memory, "the address {address:#x} is not a multiple of {alignment}"));
    }
    Ok(address)
}

impl Addressing {
    pub(super) fn prepare(operands: &mut Operands, transfer: &Transfer) -> Result<Self> {
        let inst = operands.inst;
        let offset = inst.imm(Role::Offset);
        let (mut vector, mut size, mut offsets) = (operands.read(Role::Vaddr)?, transfer.size, vec![offset]);
        let space = match inst.opcode.unit() {
            Unit::Lds => Space::Lds,
            Unit::Flat => Space::Flat,
            Unit::Global => Space::Global,
            Unit::Scratch => Space::Scratch,
            _ => {
                let index = inst.flag(Role::Idxen).then(|| vector.part(0, 1));
                if index.is_some() {
                    vector = if inst.flag(Role::Offen) { vector.part(1, 1) } else { Place::NONE };
                }
                // Each dword is swizzled and checked on its own.
                if !matches!(transfer.kind, Kind::Atomic(_)) && size > 4 {
                    offsets = (0..size / 4).map(|dword| offset + i64::from(4 * dword)).collect();
                    size = 4;
                }
                Space::Buffer { descriptor: operands.read(Role::Srsrc)?, index, addr64: inst.flag(Role::Addr64) }
            }
        };
        if let Some(stride) = transfer.pair_stride {
            offsets = [Role::Offset0, Role::Offset1].map(|role| inst.imm(role) * i64::from(stride * size)).into();
        }
        if space == Space::Lds && operands.kernel.target.has(Feature::LdsLimitInM0) {
            operands.note(Use::read(Place::M0));
        }
        let scalar = operands.read(if operands.has(Role::Soffset) { Role::Soffset } else { Role::Saddr })?;
        Ok(Self { space, vector, scalar, offsets, size, alignment: Alignment::new(transfer, operands.kernel) })
    }

    /// Reads what is the same for all lanes.
    pub(super) fn uniform(&self, wave: &Wave, kernel: &Kernel) -> Result<(u64, Option<Descriptor>)> {
        let descriptor = match self.space {
            Space::Buffer { descriptor, .. } => Some(Descriptor::read(wave, descriptor, kernel.target)?),
            _ => None,
        };
        Ok((wave.scalar(self.scalar).defined("the scalar part of the address")?, descriptor))
    }

    pub(super) fn locate(
        &self,
        (scalar, descriptor): &(u64, Option<Descriptor>),
        offset: i64,
        lane: usize,
        wave: &Wave,
        context: &Context,
    ) -> Result<Location> {
        let has = |feature| context.kernel.target.has(feature);
        let vector = wave.read(self.vector, lane).defined("the address")?;
        let sum = vector.wrapping_add(*scalar).wrapping_add_signed(offset);
        match (self.space, descriptor) {
            (Space::Lds, _) => {
                let at = if has(Feature::LdsOffsetsWrap) { sum & ones(32) } else { sum };
                if has(Feature::LdsLimitInM0) {
                    let limit = wave.scalar(Place::M0).defined("m0, which limits LDS addresses,")?;
                    if at + u64::from(self.size) > limit {
                        return Err(fault!(Memory, "LDS offset {at} is past the limit of {limit} in m0"));
                    }
                }
                self.in_lds(at, wave, context)
            }
            (Space::Scratch, _) => self.through_flat_scratch(sum & ones(32), lane, wave, context.kernel),
            // The register alone picks the aperture.
            (Space::Flat, _) if vector & !ones(32) == SHARED_APERTURE => {
                self.in_lds(sum - SHARED_APERTURE, wave, context)
            }
            (Space::Flat, _) if vector & !ones(32) == PRIVATE_APERTURE => {
                self.through_flat_scratch(sum.wrapping_sub(PRIVATE_APERTURE), lane, wave, context.kernel)
            }
            (Space::Buffer { index, addr64, .. }, Some(descriptor)) => {
                let index = index.map(|index| wave.read(index, lane).defined("the index")).transpose()?;
                let wraps = has(Feature::BufferOffsetsWrap);
                let offset =
                    if addr64 { offset as u64 } else { (vector + offset as u64) & ones(if wraps { 32 } else { 64 }) };
                let element = Element { index, offset, scalar_offset: scalar & ones(32), size: self.size.into() };
                if !addr64 && !descriptor.in_range(element) {
                    return Ok(Location::Nowhere);
                }
                let address =
                    descriptor.address(element, lane)?.wrapping_add(if addr64 { vector } else { 0 }) & ones(48);
                if Memory::is_scratch(descriptor.base) {
                    return self.in_scratch(address, lane, wave, context.kernel);
                }
                self.in_global(address, context)
            }
            _ => self.in_global(sum, context),
        }
    }

    fn in_global(&self, address: u64, context: &Context) -> Result<Location> {
        let (region, at) = context.memory.locate(address, self.size)?;
        aligned(address, self.alignment.global)?;
        Ok(Location::Global { region, at })
    }

    fn in_lds(&self, at: u64, wave: &Wave, context: &Context) -> Result<Location> {
        context.lds.locate(aligned(at, self.alignment.lds)?, self.size, wave.number).map(Location::Lds)
    }

    fn in_private(&self, at: u64, lane: usize, kernel: &Kernel) -> Result<Location> {
        let (size, length) = (self.size, kernel.private_bytes);
        if at.saturating_add(size.into()) > length as u64 {
            return Err(fault!(
                Memory,
                "{size} bytes at offset {} are outside the {length} of private memory",
                at as i32
            ));
        }
        Ok(Location::Private(lane * length + aligned(at, self.alignment.private)? as usize))
    }

    /// Undoes the interleaving of the lanes' dwords.
    fn in_scratch(&self, address: u64, lane: usize, wave: &Wave, kernel: &Kernel) -> Result<Location> {
        let (at, lanes) = (address.wrapping_sub(SCRATCH_BASE + wave.scratch_offset) as i64, wave.lanes as i64);
        if at < 0 || at / 4 % lanes != lane as i64 {
            return Err(fault!(Memory, "offset {at} from the wave's scratch memory belongs to another wave or lane"));
        }
        self.in_private((at / 4 / lanes * 4 + at % 4) as u64, lane, kernel)
    }

    fn through_flat_scratch(&self, at: u64, lane: usize, wave: &Wave, kernel: &Kernel) -> Result<Location> {
        let found = wave.scalar(Place::Scalar { slot: FLAT_SCRATCH, dwords: 2 }).defined("flat_scratch")?;
        let expected = kernel.flat_scratch(wave.scratch_offset);
        if found != expected {
            return Err(fault!(Memory, "flat_scratch is {found:#x}, and this wave's memory needs {expected:#x}"));
        }
        self.in_private(at, lane, kernel)
    }
}
