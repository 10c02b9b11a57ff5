//! The binary form: words, the header, instructions and their operands.

mod instruction;
mod module;
mod operands;
mod pattern;

use std::borrow::Cow;
use std::fmt;

pub use instruction::{Instruction, Instructions};
pub(crate) use module::Import;
pub use module::Module;
pub use operands::{Operand, Operands};
pub(crate) use pattern::Pattern;

use crate::generated::tables::{GENERATORS, LATEST_VERSION};
use crate::{Error, Op, Position};

pub(crate) const MAGIC: u32 = 0x0723_0203;
pub(crate) const HEADER_WORDS: usize = 5;

/// The largest id bound that the specification obliges a consumer to take, and the largest that this crate takes.
pub const MAX_BOUND: u32 = 0x3f_ffff;

/// The id of a result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

impl Id {
    /// Its number, as an index into a table by id.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A version of SPIR-V, or of an API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
}

#[allow(missing_docs)]
impl Version {
    pub const V1_0: Self = Self::new(1, 0);
    pub const V1_1: Self = Self::new(1, 1);
    pub const V1_2: Self = Self::new(1, 2);
    pub const V1_3: Self = Self::new(1, 3);
    pub const V1_4: Self = Self::new(1, 4);
    pub const V1_5: Self = Self::new(1, 5);
    pub const V1_6: Self = Self::new(1, 6);
    /// The newest version of SPIR-V that the grammar describes.
    pub const LATEST: Self = LATEST_VERSION;

    pub const fn new(major: u8, minor: u8) -> Self {
        Self { major, minor }
    }

    /// Reads `1.3`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(major.parse().ok()?, minor.parse().ok()?))
    }

    pub(crate) fn is_known(self) -> bool {
        (Self::V1_0..=Self::LATEST).contains(&self)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// The first five words of a module.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The version of SPIR-V.
    pub version: Version,
    /// The tool that made it in the high half, and that tool's version in the low half.
    pub generator: u32,
    /// A number above every id.
    pub bound: u32,
    /// Reserved: zero.
    pub schema: u32,
}

impl Header {
    /// The header of a module that this crate makes. Its generator is 0, as for any unregistered tool.
    pub fn new(version: Version, bound: u32) -> Self {
        Self { version, generator: 0, bound, schema: 0 }
    }

    /// The registered name of the tool that made the module.
    pub fn generator_name(&self) -> Option<&'static str> {
        GENERATORS.iter().find(|(number, _)| u32::from(*number) == self.generator >> 16).map(|(_, name)| *name)
    }

    /// Its words.
    pub fn to_words(self) -> [u32; HEADER_WORDS] {
        let version = u32::from_be_bytes([0, self.version.major, self.version.minor, 0]);
        [MAGIC, version, self.generator, self.bound, self.schema]
    }
}

/// Whether `bytes` start with the magic number, in either byte order.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

/// The words of a file in either byte order.
pub fn words_from_bytes(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    let (words, rest) = bytes.as_chunks();
    if !is_binary(bytes) {
        Err(Error::at_word(0, "this is not SPIR-V: it does not start with the magic number 0x07230203"))
    } else if !rest.is_empty() {
        Err(Error::at_word(words.len(), format!("the module is cut off: {} bytes are not whole words", bytes.len())))
    } else if words[0] == MAGIC.to_le_bytes() {
        Ok(words.iter().map(|word| u32::from_le_bytes(*word)).collect())
    } else {
        Ok(words.iter().map(|word| u32::from_be_bytes(*word)).collect())
    }
}

/// The little-endian file of `words`.
pub fn words_to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Appends one instruction. `operands` include its result type and result.
pub fn encode(out: &mut Vec<u32>, op: Op, operands: &[u32]) -> Result<(), Error> {
    out.push(first_word(op, operands.len() + 1).map_err(|cause| Error::new(Position::None, cause))?);
    out.extend_from_slice(operands);
    Ok(())
}

pub(crate) fn first_word(op: Op, count: usize) -> Result<u32, String> {
    match u16::try_from(count) {
        Ok(count) => Ok(u32::from(count) << 16 | u32::from(op.0)),
        Err(_) => Err(format!("{op} would be {count} words long, and an instruction holds at most {}", u16::MAX)),
    }
}

/// Appends a literal string. A string ends at its first zero byte, so whatever follows one is left out.
pub fn encode_string(out: &mut Vec<u32>, text: &str) {
    encode_bytes(out, text.split('\0').next().unwrap_or_default().as_bytes());
}

pub(crate) fn encode_bytes(out: &mut Vec<u32>, bytes: &[u8]) {
    let (words, rest) = bytes.as_chunks();
    out.extend(words.iter().map(|word| u32::from_le_bytes(*word)));
    out.push(rest.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)));
}

/// How many of `words` the string at their start takes, if it ends.
#[inline]
pub(crate) fn string_length(words: &[u32]) -> Option<usize> {
    words.iter().position(|word| word.to_le_bytes().contains(&0)).map(|last| last + 1)
}

pub(crate) fn string_bytes(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|byte| *byte != 0)
}

pub(crate) fn decode_string(words: &[u32]) -> Cow<'static, str> {
    let text = String::from_utf8(string_bytes(words).collect());
    text.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()).into()
}

/// The value of a literal's first two words.
#[inline]
pub(crate) fn decode_number(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |value, word| value << 32 | u64::from(*word))
}
