//! Where terminators lead.

use opsmith_ir::{Attribute, Function, Inst, Op, Region, Value};

/// What receives a terminator's operands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    Results(Inst),
    Parameters(Region),
}

impl Destination {
    /// The construct that `exit` leads to, and where in it. `owner` is the construct around it, with its region's place.
    #[inline]
    pub(crate) fn of(function: &Function, exit: Inst, owner: Option<(Inst, usize)>) -> Option<(Inst, Self)> {
        let parameters = |construct, place| (construct, Self::Parameters(function.regions(construct).at(place)));
        Some(match (function[exit].op, function[exit].attribute, owner) {
            (Op::Break, Attribute::Target(target), _) => (target, Self::Results(target)),
            (Op::Continue, Attribute::Target(target), _) => parameters(target, 1),
            (Op::Yield, _, Some((owner, place))) if function[owner].op == Op::Loop => parameters(owner, 1 - place),
            (Op::Yield, _, Some((owner, _))) => (owner, Self::Results(owner)),
            (Op::Fallthrough, _, Some((owner, place))) => parameters(owner, place + 1),
            _ => return None,
        })
    }

    pub(crate) fn receivers(self, function: &Function) -> &[Value] {
        match self {
            Self::Results(construct) => function.results(construct),
            Self::Parameters(region) => function.parameters(region),
        }
    }
}
