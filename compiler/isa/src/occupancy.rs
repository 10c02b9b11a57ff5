//! How many waves fit on a SIMD, and how many registers a kernel may take to let them.

use crate::Target;
use crate::object::{Field, most_numbered_sgprs, reserved_sgprs};

/// A compute unit has this many barriers, and a workgroup of several waves takes one.
const BARRIERS_PER_CU: u32 = 16;

/// What a kernel takes of a compute unit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// Vector registers, with any AGPRs that share their file.
    pub vgprs: u32,
    /// SGPRs, with those reserved for VCC, XNACK_MASK and FLAT_SCRATCH.
    pub sgprs: u32,
    /// Bytes of LDS for a workgroup.
    pub lds_bytes: u32,
    /// Work-items in a workgroup.
    pub group_size: u32,
    /// Whether a workgroup may spread over a pair of compute units, where there are pairs.
    pub wgp_mode: bool,
}

/// The most that one kernel can have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Bytes of LDS for a workgroup.
    pub lds_bytes: u32,
    /// Work-items in a workgroup.
    pub group_size: u32,
    /// Numbered SGPRs, beside all the reserved ones.
    pub sgprs: u32,
    /// VGPRs.
    pub vgprs: u32,
    /// Bytes of scratch for each lane.
    pub scratch_bytes: u32,
}

/// The most that one kernel can have on `target`.
pub fn limits(target: Target) -> Limits {
    let limits = target.processor.limits();
    Limits {
        lds_bytes: limits.lds_bytes,
        group_size: limits.max_workgroup_size,
        sgprs: most_numbered_sgprs(target, reserved_sgprs(target, true, true)),
        vgprs: limits.addressable_vgprs,
        scratch_bytes: limits.wave_scratch_bytes / target.wave.lanes(),
    }
}

/// The most waves that a SIMD can hold.
pub fn max_waves(target: Target) -> u32 {
    target.processor.limits().max_waves_per_simd
}

/// The waves on the fullest SIMD, as registers, LDS and the workgroup's size together allow: 0 if not even one
/// workgroup fits.
pub fn waves_per_simd(target: Target, resources: &Resources) -> u32 {
    let limits = target.processor.limits();
    let fitting = |total: u32, each: u32, granule: u32| total / granule / each.max(1).div_ceil(granule);
    let mut waves = max_waves(target).min(fitting(target.physical_vgprs(), resources.vgprs, target.vgpr_granule()));
    if sgprs_are_shared(target) {
        waves = waves.min(fitting(limits.physical_sgprs, resources.sgprs, limits.sgpr_granule));
    }
    let units = compute_units(target, resources.wgp_mode);
    let (simds, group_waves) = (units * limits.simds_per_cu, waves_per_group(target, resources.group_size));
    let mut groups = waves * simds / group_waves;
    if resources.lds_bytes > 0 {
        groups = groups.min(fitting(units * limits.lds_bytes_per_cu, resources.lds_bytes, limits.lds_granule));
    }
    if group_waves > 1 {
        groups = groups.min(units * BARRIERS_PER_CU);
    }
    (groups * group_waves).div_ceil(simds)
}

/// The waves that each SIMD must hold for one workgroup of `group_size` work-items to fit.
pub fn min_waves(target: Target, group_size: u32, wgp_mode: bool) -> u32 {
    waves_per_group(target, group_size)
        .div_ceil(compute_units(target, wgp_mode) * target.processor.limits().simds_per_cu)
}

/// The most VGPRs with which `waves` waves fit on a SIMD.
pub fn vgpr_budget(target: Target, waves: u32) -> u32 {
    share(target.physical_vgprs(), waves, target.vgpr_granule()).min(target.processor.limits().addressable_vgprs)
}

/// The most numbered SGPRs with which `waves` waves fit on a SIMD, beside all the reserved ones.
pub fn sgpr_budget(target: Target, waves: u32) -> u32 {
    let (most, hardware) = (limits(target).sgprs, target.processor.limits());
    if !sgprs_are_shared(target) {
        return most;
    }
    share(hardware.physical_sgprs, waves, hardware.sgpr_granule)
        .saturating_sub(reserved_sgprs(target, true, true))
        .min(most)
}

fn share(total: u32, waves: u32, granule: u32) -> u32 {
    total / waves.max(1) / granule * granule
}

/// From GFX10 on every wave has all the SGPRs that it can name.
fn sgprs_are_shared(target: Target) -> bool {
    Field::GranulatedSgprCount.exists_on(target.processor)
}

fn compute_units(target: Target, wgp_mode: bool) -> u32 {
    1 + u32::from(wgp_mode && Field::WorkgroupProcessorMode.exists_on(target.processor))
}

fn waves_per_group(target: Target, group_size: u32) -> u32 {
    group_size.max(1).div_ceil(target.wave.lanes())
}
