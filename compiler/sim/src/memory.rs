//! The address space of a dispatch, and a workgroup's LDS.

use std::collections::HashMap;

use crate::error::{Result, fault};
use crate::value::Bytes;

/// Where flat addresses reach the LDS. Each aperture spans 4 GiB.
pub(crate) const SHARED_APERTURE: u64 = 1 << 48;
/// Where flat addresses reach a lane's private memory.
pub(crate) const PRIVATE_APERTURE: u64 = 2 << 48;

/// Regions lie this far apart, so that an address names its region even when it is out of bounds.
const SPACING: u64 = 1 << 34;
/// Buffer descriptors hold 48 bits of an address.
const MAX_REGIONS: usize = (1 << 48) / SPACING as usize - 1;
/// Each region starts just below a 4 GiB boundary, so that a lost carry in an address shows.
const START: u64 = (1 << 32) - 256;

/// The backing of all waves' private memory. It lies below the first region.
pub(crate) const SCRATCH_BASE: u64 = 2 * (1 << 32) - 256;

pub(crate) struct Region {
    pub name: String,
    pub bytes: Bytes,
    pub writable: bool,
    /// The job's argument whose result this is.
    pub argument: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Memory {
    pub regions: Vec<Region>,
}

impl Memory {
    /// The address of the region with an index.
    pub(crate) fn base(index: usize) -> u64 {
        (index as u64 + 1) * SPACING + START
    }

    /// Adds a region that the kernel may only read, and gives its address.
    pub(crate) fn add_constant(&mut self, name: impl Into<String>, bytes: Bytes) -> Result<u64> {
        self.add(Region { name: name.into(), bytes, writable: false, argument: None })
    }

    pub(crate) fn add(&mut self, region: Region) -> Result<u64> {
        if self.regions.len() == MAX_REGIONS {
            return Err(fault!(Job, "the simulator has room for {MAX_REGIONS} buffers"));
        }
        self.regions.push(region);
        Ok(Self::base(self.regions.len() - 1))
    }

    pub(crate) fn is_scratch(address: u64) -> bool {
        (SCRATCH_BASE..SPACING).contains(&address)
    }

    /// The region and the offset of `size` bytes.
    #[inline]
    pub(crate) fn locate(&self, address: u64, size: u32) -> Result<(usize, usize)> {
        let index = (address / SPACING).wrapping_sub(1) as usize;
        let Some(region) = self.regions.get(index) else {
            return Err(fault!(Memory, "the address {address:#x} is in no buffer"));
        };
        let at = address.wrapping_sub(Self::base(index));
        if !region.bytes.holds(at, size) {
            let (name, length) = (&region.name, region.bytes.len());
            return Err(fault!(Memory, "{size} bytes at offset {} are outside {name}, which has {length}", at as i64));
        }
        Ok((index, at as usize))
    }
}

/// A workgroup's local data share.
pub(crate) struct Lds {
    pub bytes: Bytes,
    /// Dwords whose store a wave had not waited for at the last barrier: the wave, and the store's address.
    pub unsettled: HashMap<usize, (u64, u64)>,
}

impl Lds {
    pub(crate) fn new(size: usize) -> Self {
        Self { bytes: Bytes::undefined(size), unsettled: HashMap::new() }
    }

    /// Checks that `wave` may touch `size` bytes.
    #[inline]
    pub(crate) fn locate(&self, at: u64, size: u32, wave: u64) -> Result<usize> {
        if !self.bytes.holds(at, size) {
            return Err(fault!(Memory, "{size} bytes at offset {at} are outside the {} of LDS", self.bytes.len()));
        }
        let at = at as usize;
        if !self.unsettled.is_empty()
            && let Some((other, address)) = (at / 4..(at + size as usize).div_ceil(4))
                .find_map(|dword| self.unsettled.get(&dword).filter(|store| store.0 != wave))
        {
            return Err(fault!(
                Wait,
                "wave {other} passed the barrier without waiting for its store at {address:#x} to LDS offset {at}"
            ));
        }
        Ok(at)
    }
}
