//! The types of the generated tables, and the handles through which the rest of the crate and its users read them.

mod encoding;
mod mnemonic;
mod opcode;
mod operand;
mod processor;
mod rows;
mod symbols;
mod target;

pub use self::encoding::{BitField, Encoding, Form};
pub(crate) use self::mnemonic::{Alias, Mnemonic};
pub use self::opcode::Implicit;
pub(crate) use self::opcode::{Facts, ImageAddress};
pub use self::operand::{Accept, OperandInfo, Type};
pub(crate) use self::operand::{Access, Field, Kind, Segment, Style, Words, bits, operand, scalar_alignment};
pub(crate) use self::processor::{FeatureRow, ProcessorRow, Set, UsualWidths};
pub use self::processor::{Generation, Limits, Processor, Version};
pub(crate) use self::rows::{Availability, Layout, Listed, Piece, Shape};
pub(crate) use self::symbols::{FloatConstant, Part, SpecialRow, Symbol, Symbols};
pub use self::target::{Setting, Target, TargetError, WaveSize};
pub use crate::generated::opcodes::{Format, Opcode, Property, Unit};
pub use crate::generated::processors::Feature;
pub use crate::generated::symbols::{Role, Special};

/// The candidate that is most like a misspelled `name`, if any is close.
pub(crate) fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let near = candidates.filter(|candidate| candidate.len().abs_diff(name.len()) <= 2);
    let distances = near.map(|candidate| (strsim::osa_distance(name, candidate), candidate));
    distances.min().filter(|&(distance, _)| distance <= 2 && distance < name.len()).map(|(_, candidate)| candidate)
}

/// `a`, `a or b`, `a, b or c`.
pub(crate) fn join(items: impl IntoIterator<Item = impl AsRef<str>>, conjunction: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
