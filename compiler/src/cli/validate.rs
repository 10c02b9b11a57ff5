//! `opsmith validate`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opsmith::{Diagnostic, Language, Source, Target};

use super::console::Console;
use super::{Result, parse_target, reading, spirv};

#[derive(Args)]
#[command(after_help = "Examples:\n  opsmith validate sky.spv --target vulkan1.3\n  opsmith validate blur.hsaco")]
pub(super) struct Options {
    /// A SPIR-V module or an AMD code object, assembly for either, or source
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The environment or processor whose rules apply
    #[arg(long, alias = "target-env", value_parser = parse_target)]
    target: Option<Target>,
    #[command(flatten)]
    spirv: spirv::validate::Flags,
    #[command(flatten)]
    reading: reading::Options,
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let source = console.read(&options.input)?;
    let checked = match options.reading.language_of(&source) {
        Some(Language::Spirv | Language::SpirvAssembly) => {
            spirv::validate::run(&source, options.target.as_ref(), &options.spirv, console)
        }
        Some(Language::AmdObject | Language::AmdAssembly) => amd(&source, options, console),
        _ => options.reading.read(&source, options.target.as_ref(), console).map(drop),
    };
    checked.map_err(|failure| failure.in_file(source.name()))
}

fn amd(source: &Source, options: &Options, console: &Console) -> Result {
    if super::terascale::is_meant(source, options.target.as_ref()) {
        return refuse_any(super::terascale::problems(source, options.target.as_ref())?);
    }
    let problems = super::amd::read(source, options.target.as_ref(), console)?.validate();
    refuse_any(problems.iter().map(Diagnostic::error).collect())
}

fn refuse_any(problems: Vec<Diagnostic>) -> Result {
    if problems.is_empty() { Ok(()) } else { Err(problems.into_iter().collect::<opsmith::Error>().into()) }
}
