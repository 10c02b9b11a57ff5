//! `opsmith dis`.

use std::path::PathBuf;

use clap::Args;
use opsmith::{Diagnostic, Language, Source, Target};

use super::console::Console;
use super::files::{self, Contents};
use super::{Result, parse_target};

#[derive(Args)]
pub(super) struct Options {
    /// A SPIR-V module, an AMD code object, or bare AMD instructions with --raw
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Print SPIR-V ids as numbers
    #[arg(long)]
    raw_id: bool,
    /// Leave out a SPIR-V module's header
    #[arg(long)]
    no_header: bool,
    /// Do not line SPIR-V opcodes up
    #[arg(long)]
    no_indent: bool,
    /// Show each SPIR-V instruction's offset in bytes
    #[arg(long)]
    offsets: bool,
    /// The output file
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The processor whose code this is; a code object says so itself
    #[arg(long, value_parser = parse_target)]
    target: Option<Target>,
    /// Read bare AMD instructions
    #[arg(long, requires = "target")]
    raw: bool,
}

pub(super) fn run(options: &Options, console: &Console) -> Result {
    files::protect([options.input.as_path()], [options.output.as_path()])?;
    let source = console.read(&options.input)?;
    let is_amd = options.raw || source.language() == Ok(Language::AmdObject);
    let disassemble = if is_amd { amd } else { spirv };
    let text = disassemble(&source, options, console).map_err(|failure| failure.in_file(source.name()))?;
    files::write(&options.output, Contents::Text(&text))
}

fn spirv(source: &Source, options: &Options, _console: &Console) -> Result<String> {
    let words = opsmith_spirv::words_from_bytes(source.bytes())?;
    let mut printing = opsmith_spirv::DisassembleOptions::default();
    (printing.raw_id, printing.offsets) = (options.raw_id, options.offsets);
    (printing.header, printing.indent) = (!options.no_header, !options.no_indent);
    Ok(opsmith_spirv::disassemble(&opsmith_spirv::Module::parse(&words)?, &printing))
}

/// The other half, for AMD processors.
fn amd(_source: &Source, _options: &Options, _console: &Console) -> Result<String> {
    Err(Diagnostic::error("this build of opsmith cannot disassemble AMD code").into())
}
