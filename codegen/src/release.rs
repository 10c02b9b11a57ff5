//! Releases of what is imported: their order, and the checksums of their files.

use sha2::{Digest, Sha256};

/// The numbers of a release's name, which order releases.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(Vec<u32>);

impl Release {
    /// Reads numbers with dots between them, and nothing else.
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let numbers: Result<_, _> = name.split('.').map(str::parse).collect();
        numbers.map(Self).map_err(|_| format!("{name:?} is not a release such as \"22\" or \"1.4.350.0\""))
    }

    /// The numbers anywhere in a name, such as `llvm-22.1.8` or `23.0.0git`.
    pub(crate) fn within(name: &str) -> Option<Self> {
        let numbers: Vec<_> = name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect();
        (!numbers.is_empty()).then_some(Self(numbers))
    }
}

pub(crate) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
