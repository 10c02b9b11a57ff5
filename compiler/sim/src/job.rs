//! What every family asks of a job, in the same words.

use std::fmt::Display;

use opsmith_job::{Arg, Job};

use crate::error::{Result, fault};

/// The size of a workgroup, which the job gives or the kernel requires.
pub(crate) fn group_size(job: &Job, required: Option<[u32; 3]>, most_items: u32) -> Result<[u32; 3]> {
    let size = match (job.group_size, required) {
        (Some(given), Some(required)) if given != required => {
            return Err(fault!(Job, "the job's \"group_size\" is {given:?}, and the kernel requires {required:?}"));
        }
        (Some(size), _) | (_, Some(size)) => size,
        (None, None) => {
            return Err(fault!(Job, "the kernel has no fixed workgroup size, so the job needs a \"group_size\""));
        }
    };
    if !(1..=most_items).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
        return Err(fault!(
            Job,
            "a workgroup of {size:?} is outside the kernel's limit of 1 to {most_items} work-items"
        ));
    }
    Ok(size)
}

/// Refuses a workgroup that needs more LDS than the processor has.
pub(crate) fn check_lds(bytes: usize, processor: impl Display, limit: u32) -> Result {
    if bytes > limit as usize {
        return Err(fault!(Job, "a workgroup needs {bytes} bytes of LDS, and {processor} has {limit}"));
    }
    Ok(())
}

/// What messages call an argument's memory.
pub(crate) fn argument_name(index: usize, arg: &Arg) -> String {
    match arg.slot() {
        Some(slot) => format!("argument {index} (set {}, binding {})", slot.set, slot.binding),
        None => format!("argument {index}"),
    }
}
