//! The types of the generated tables, and the handles through which the rest of the crate and its users read them.

mod encoding;
mod opcode;
mod operand;
mod processor;
mod symbols;
mod target;

pub(crate) use self::encoding::{Availability, Mnemonic, Piece, Row, Run, Shape};
pub use self::encoding::{BitField, Encoding, Form};
pub use self::opcode::Implicit;
pub(crate) use self::opcode::{ImageAddress, OpcodeRow};
pub use self::operand::{Accept, OperandInfo, Type};
pub(crate) use self::operand::{Access, Field, Kind, Segment, Style, gather, operand, scatter};
pub(crate) use self::processor::{FeatureRow, ProcessorRow, Set};
pub use self::processor::{Generation, Limits, Processor, Version};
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
