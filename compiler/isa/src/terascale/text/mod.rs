//! TeraScale assembly: docs/terascale-tools.md has the syntax.

mod cursor;
mod directives;
mod operands;
mod parse;
mod print;

pub use self::cursor::SyntaxError;
pub(super) use self::parse::parse_meta;
pub use self::parse::{Assembly, assemble, is_assembly};

/// The version of the syntax, and so of `.opsmith.meta`.
const FORMAT: u32 = 1;
/// The letter of each value of a selector.
const SELECT_LETTERS: &str = "xyzw01?_";
const CHANNEL_LETTERS: &str = "xyzw";
