//! `opsmith validate`.

use std::path::PathBuf;

use clap::Args;
use opsmith::{Diagnostic, Language, Source, Target};

use super::console::Console;
use super::{Result, parse_target, spirv};

#[derive(Args)]
pub(super) struct Options {
    /// A SPIR-V module or an AMD code object, or assembly for either
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The environment or processor whose rules apply
    #[arg(long, alias = "target-env", value_parser = parse_target)]
    target: Option<Target>,
    #[command(flatten)]
    spirv: spirv::validate::Flags,
}

pub(super) fn run(options: &Options, console: &Console) -> Result {
    let source = console.read(&options.input)?;
    let checked = match source.language()? {
        Language::Spirv | Language::SpirvAssembly => {
            spirv::validate::run(&source, options.target.as_ref(), &options.spirv, console)
        }
        Language::AmdObject | Language::AmdAssembly => amd(&source, options, console),
        _ => {
            let mut reading = opsmith::ReadOptions::default();
            reading.target.clone_from(&options.target);
            console.warn(opsmith::Module::read(&source, &reading)?.warnings())
        }
    };
    checked.map_err(|failure| failure.in_file(source.name()))
}

fn amd(source: &Source, options: &Options, console: &Console) -> Result {
    let problems = super::amd::read(source, options.target.as_ref(), console)?.validate();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems.iter().map(Diagnostic::error).collect::<opsmith::Error>().into())
    }
}
