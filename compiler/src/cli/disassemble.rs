//! `opsmith dis`.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use clap::Args;
use opsmith::{Diagnostic, Language, Source, Target};

use super::console::Console;
use super::files::{self, Contents};
use super::{Result, parse_target, reading};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  opsmith dis sky.spv\n  opsmith dis blur.hsaco --show-encoding\n  opsmith dis code.bin --raw --target gfx900"
)]
pub(super) struct Options {
    /// A SPIR-V module (also as hexadecimal text), an AMD code object, or bare AMD instructions with --raw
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
    /// Add headings, and show each SPIR-V result's decorations beside it
    #[arg(long)]
    comment: bool,
    /// Indent SPIR-V blocks by their depth in structured control flow
    #[arg(long)]
    nested_indent: bool,
    /// Print SPIR-V blocks in the order of structured control flow
    #[arg(long)]
    reorder_blocks: bool,
    /// The output file
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// The processor whose code this is; a code object says so itself
    #[arg(long, value_parser = parse_target)]
    target: Option<Target>,
    /// Read bare AMD instructions
    #[arg(long, requires = "target")]
    raw: bool,
    /// The lanes in a wave of AMD code that has no kernel descriptor to say it
    #[arg(long, value_name = "32|64", value_parser = super::parse_wave)]
    wave: Option<u32>,
    /// Add each AMD instruction's address and words, or on TeraScale its number
    #[arg(long)]
    show_encoding: bool,
}

pub(super) fn run(options: &Options, console: &Console) -> Result {
    files::protect([options.input.as_path()], [options.output.as_path()])?;
    let source = console.read(&options.input)?;
    let is_amd = options.raw || source.language() == Ok(Language::AmdObject);
    let text = if is_amd { amd(&source, options) } else { spirv(&source, options, console) };
    let text = text.map_err(|failure| reading::blame_language(failure, &source))?;
    files::write(&options.output, Contents::Text(&text))
}

fn spirv(source: &Source, options: &Options, console: &Console) -> Result<String> {
    let hex = (!opsmith_spirv::is_binary(source.bytes())).then(|| opsmith_spirv::words_from_hex(&source.text()));
    let words = hex.flatten().unwrap_or_else(|| opsmith_spirv::words_from_bytes(source.bytes()))?;
    let mut printing = opsmith_spirv::DisassembleOptions::default();
    (printing.raw_id, printing.offsets) = (options.raw_id, options.offsets);
    (printing.header, printing.indent) = (!options.no_header, !options.no_indent);
    (printing.nested_indent, printing.reorder_blocks) = (options.nested_indent, options.reorder_blocks);
    printing.comments = options.comment;
    printing.color = console.uses_color(files::is_standard_stream(&options.output) && stdout().is_terminal());
    Ok(opsmith_spirv::disassemble(&opsmith_spirv::Module::parse(&words)?, &printing))
}

fn amd(source: &Source, options: &Options) -> Result<String> {
    if super::terascale::is_meant(source, options.target.as_ref()) {
        let numbers = options.show_encoding || options.offsets;
        return super::terascale::disassemble(source, options.target.as_ref(), options.raw, numbers);
    }
    let mut printing = opsmith_isa::dis::Options::default();
    (printing.show_encoding, printing.wave) =
        (options.show_encoding || options.offsets, super::amd::wave(options.wave));
    if let Some(target) = super::amd::target(options.target.as_ref())?.filter(|_| options.raw) {
        let target = target.with_wave(printing.wave.unwrap_or(target.wave)).map_err(Diagnostic::error)?;
        return Ok(opsmith_isa::dis::disassemble_raw(source.bytes(), target, &printing));
    }
    super::amd::check_target(
        opsmith_isa::object::target_of(source.bytes()).map_err(Diagnostic::error)?,
        options.target.as_ref(),
    )?;
    Ok(opsmith_isa::dis::disassemble(source.bytes(), &printing).map_err(Diagnostic::error)?)
}
