//! `opsmith as`.

use std::path::PathBuf;

use clap::Args;
use opsmith::{Diagnostic, Language, Source, Target};

use super::console::Console;
use super::files::{self, Contents};
use super::{Result, parse_target, reading};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  opsmith as sky.spvasm --target vulkan1.3 -o sky.spv\n  opsmith as blur.s --target gfx1100 -o blur.hsaco"
)]
pub(super) struct Options {
    /// SPIR-V or AMD assembly
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// What to assemble for; by default what a `; Version:` line, `.amdgcn_target` or `.target` says
    #[arg(long, alias = "target-env", value_parser = parse_target)]
    target: Option<Target>,
    /// Keep the numbers of SPIR-V ids that are written as numbers
    #[arg(long)]
    preserve_numeric_ids: bool,
    /// The output file
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Write bare AMD instructions, not a code object
    #[arg(long)]
    raw: bool,
    /// The lanes in a wave of AMD code whose kernel descriptor does not say
    #[arg(long, value_name = "32|64", value_parser = super::parse_wave)]
    wave: Option<u32>,
    /// Look for the files of `.include` here too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
}

pub(super) fn run(options: &Options, console: &Console) -> Result {
    files::protect([options.input.as_path()], [options.output.as_path()])?;
    let source = console.read(&options.input)?;
    let is_amd = match &options.target {
        Some(target) => matches!(target, Target::Amd(_)),
        None => options.raw || source.language() == Ok(Language::AmdAssembly),
    };
    let bytes = match options.target.as_ref() {
        target if super::terascale::is_meant(&source, target) => {
            super::terascale::assemble(&source, target, options.raw)
        }
        _ if is_amd => amd(&source, options, console),
        _ => spirv(&source, options),
    };
    let bytes = bytes.map_err(|failure| reading::blame_language(failure, &source))?;
    files::write(&options.output, Contents::Binary(&bytes))
}

fn spirv(source: &Source, options: &Options) -> Result<Vec<u8>> {
    if opsmith_spirv::is_binary(source.bytes()) {
        return Err(Diagnostic::error("this is already a SPIR-V binary").with_note("`opsmith dis` prints it").into());
    }
    let mut assembling = opsmith_spirv::AssembleOptions::default();
    assembling.preserve_numeric_ids = options.preserve_numeric_ids;
    if let Some(Target::Spirv(target)) = &options.target {
        assembling.version = Some(target.version());
    }
    Ok(opsmith_spirv::words_to_bytes(&opsmith_spirv::assemble(&source.text(), &assembling)?))
}

fn amd(source: &Source, options: &Options, console: &Console) -> Result<Vec<u8>> {
    let mut assembling = opsmith_isa::asm::Options::default();
    (assembling.target, assembling.wave) =
        (super::amd::target(options.target.as_ref())?, super::amd::wave(options.wave));
    (assembling.raw, assembling.include_folders) = (options.raw, options.include.clone());
    super::amd::assemble(source, assembling, console)
}
