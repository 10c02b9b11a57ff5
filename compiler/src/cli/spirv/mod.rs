//! The SPIR-V halves of `validate` and `info`.

pub(super) mod info;
pub(super) mod validate;

use opsmith::Source;
use opsmith_spirv::{AssembleOptions, Error, Module, SourceMap, Version};

/// A module from a binary or from assembly.
struct Input {
    words: Vec<u32>,
    map: Option<SourceMap>,
}

impl Input {
    /// `version` is for assembly that states none.
    fn read(source: &Source, version: Version) -> Result<Self, Error> {
        if source.language() == Ok(opsmith::Language::Spirv) {
            return Ok(Self { words: opsmith_spirv::words_from_bytes(source.bytes())?, map: None });
        }
        let (text, mut options) = (source.text(), AssembleOptions::default());
        options.version = Some(opsmith_spirv::stated_version(&text)?.unwrap_or(version));
        let (words, map) = opsmith_spirv::assemble_with_lines(&text, &options)?;
        Ok(Self { words, map: Some(map) })
    }

    fn module(&self) -> Result<Module<'_>, Error> {
        Module::parse(&self.words).map_err(|error| self.place(error))
    }

    fn place(&self, error: Error) -> Error {
        self.map.iter().fold(error, Error::in_source)
    }
}
