//! The assembler: whole files in LLVM's syntax to loadable code objects.
//!
//! It makes one pass. No instruction changes its size later, so a label's offset is final once it is read, and what
//! refers forward is patched at the end.

mod conditions;
mod cursor;
mod data;
mod diagnostic;
mod directives;
mod expression;
mod finish;
mod kernel;
mod macros;
mod source;
mod state;
mod symbols;
pub(crate) mod yaml;

use std::path::PathBuf;

pub(crate) use cursor::is_plain_name;
pub use diagnostic::{Diagnostic, Diagnostics, Position, Severity};
pub(crate) use symbols::WAVE_SYMBOL;

use crate::{Target, WaveSize};

/// How deeply macros, repeats and includes may nest.
pub const MAX_NESTING: usize = 64;
/// How many statements macros, repeats and includes may add in all.
pub const MAX_EXPANDED_STATEMENTS: u64 = 4_000_000;
/// How many bytes of text macros, repeats and includes may add in all.
pub const MAX_EXPANDED_BYTES: u64 = 1 << 28;
/// After this many errors the assembler gives up.
pub const MAX_ERRORS: usize = 100_000;

/// How to [`assemble`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// The target. Without it, the text must have `.amdgcn_target`.
    pub target: Option<Target>,
    /// The wave size of code whose descriptor does not state one. By default it is the target's.
    pub wave: Option<WaveSize>,
    /// Makes the bare bytes of the code, and no ELF file.
    pub raw: bool,
    /// The name that diagnostics give the text.
    pub name: String,
    /// Where `.include` and `.incbin` look, after the folder of the included file that asks. With none, no file is
    /// opened.
    pub include_folders: Vec<PathBuf>,
}

impl From<Target> for Options {
    fn from(target: Target) -> Self {
        Self { target: Some(target), ..Self::default() }
    }
}

/// What [`assemble`] made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Assembled {
    /// The code object, or the bare code.
    pub bytes: Vec<u8>,
    /// What it is for.
    pub target: Target,
    /// What is allowed, but likely a mistake.
    pub warnings: Vec<Diagnostic>,
}

/// Assembles `text`, or reports all its errors.
///
/// ```
/// use opsmith_isa::asm::{self, Options};
///
/// let mut options = Options::default();
/// options.target = Some("gfx1100".parse()?);
/// options.raw = true;
/// let code = asm::assemble("spin: s_branch spin", &options)?;
/// assert_eq!(code.bytes, [0xff, 0xff, 0xa0, 0xbf]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn assemble(text: &str, options: &Options) -> Result<Assembled, Diagnostics> {
    let buffer = source::Buffer::file(text.trim_start_matches('\u{feff}').into(), &options.name, None);
    let mut assembler = state::Assembler::new(options, &buffer);
    assembler.run_file(&buffer);
    assembler.finish()
}
