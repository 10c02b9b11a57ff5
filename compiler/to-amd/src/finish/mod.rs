//! From allocated registers to bytes.

mod assemble;
mod branches;
mod convert;
mod dual;
mod priority;
mod pseudo;
mod relays;
mod waits;

use opsmith_isa::Target;

use crate::allocate::Usage;
use crate::machine::Function;
use crate::select::Frame;
pub(crate) use assemble::Code;
use assemble::Failure;

/// Fewer instructions than this, with their gaps, always fit within the reach of a branch.
const BRANCH_REACH: usize = 6000;

/// Encodes `function`. An error is a fault of the compiler.
pub(crate) fn finish(mut function: Function, target: Target, frame: &Frame, usage: &Usage) -> Result<Code, String> {
    pseudo::expand(&mut function, target, frame, usage);
    branches::tidy(&mut function);
    waits::insert(&mut function, target);
    priority::yield_after_exports(&mut function, target);
    let code = match assemble::assemble(&function, target) {
        Err(Failure::TooFar) => {
            relays::add(&mut function, BRANCH_REACH);
            assemble::assemble(&function, target)
        }
        done => done,
    };
    code.map_err(|failure| match failure {
        Failure::TooFar => "a branch is out of reach".to_owned(),
        Failure::Illegal(cause) => cause,
    })
}
