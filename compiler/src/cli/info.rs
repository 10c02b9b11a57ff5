//! `opsmith info`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opsmith::{CompileOptions, Diagnostic, Language, Module, Source};

use super::console::Console;
use super::reading;
use super::{Result, files, spirv};

#[derive(Args)]
#[command(after_help = "Examples:\n  opsmith info sky.frag\n  opsmith info blur.hsaco --json")]
pub(super) struct Options {
    /// An AMD code object, or anything that `compile` reads
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: reading::Options,
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let source = console.read(&options.input)?;
    let text = match options.reading.language_of(&source) {
        Some(Language::Spirv | Language::SpirvAssembly) => spirv::info::run(&source, options.json),
        Some(Language::AmdObject | Language::AmdAssembly) => amd(&source, options, console),
        _ => source_code(&source, options, console),
    };
    files::print(&text.map_err(|failure| failure.in_file(source.name()))?)
}

/// Source code is shown as the SPIR-V that it becomes.
fn source_code(source: &Source, options: &Options, console: &Arc<Console>) -> Result<String> {
    let module = options.reading.read(source, None, console)?;
    let hlsl = super::hlsl::Description::of(&module);
    // Going through the IR sets aside any clash of bindings, which is just what this command helps to find.
    let module = Module::from_ir(source.name(), module.into_ir())?;
    let mut unoptimized = CompileOptions::default();
    unoptimized.optimize = false;
    let compiled = module.into_compiled(&"spv1.6".parse()?, &unoptimized)?;
    hlsl.add_to(spirv::info::run(&Source::new(source.name(), compiled.bytes), options.json)?, options.json)
}

fn amd(source: &Source, options: &Options, console: &Console) -> Result<String> {
    if super::terascale::is_meant(source, None) {
        return super::terascale::info(source, options.json);
    }
    show(&super::amd::read(source, None, console)?.info(), options.json)
}

pub(super) fn show(info: &(impl serde::Serialize + ToString), json: bool) -> Result<String> {
    Ok(if json { serde_json::to_string_pretty(info).map_err(Diagnostic::error)? + "\n" } else { info.to_string() })
}
