//! The TeraScale back end, and the reflection of its output.

use opsmith_isa::terascale::{Feature, Processor};
use opsmith_to_terascale::{Options, Output};

use super::stages::{self, Stages};
use super::{CompileOptions, Compiled, EntryPoint, Resources, amd, check_output};
use crate::{Diagnostic, Error, Module, Result};

/// Compiles a compute shader, or the stages of one pipeline, to a file for each of `modules`.
pub(super) fn compile(modules: &[Module], processor: Processor, options: &CompileOptions) -> Result<Vec<Compiled>> {
    if let Some(module) = modules.iter().find(|module| module.ir.entry_points.len() != 1) {
        let count = module.ir.entry_points.len();
        let error =
            Diagnostic::error(format!("a file for {processor} holds one entry point, and the module has {count}"));
        return Err(if count > 1 { error.with_note("--entry picks one") } else { error }.in_file(&module.name).into());
    }
    let outputs = attempt(modules, processor, options).map_err(|error| {
        let mut diagnostics = error.diagnostics().to_vec();
        let capable = first_capable(modules, processor, options);
        diagnostics[0].notes.extend(capable.map(|name| format!("{name} is the first processor that it compiles for")));
        diagnostics.into_iter().collect::<Error>()
    })?;
    outputs.into_iter().zip(modules).map(|(output, module)| checked(output, module)).collect()
}

/// A lone module with several entry points becomes a module for each.
pub(super) fn split(modules: Vec<Module>) -> Vec<Module> {
    let [module] = &modules[..] else { return modules };
    let alone = |entry: &opsmith_ir::EntryPoint| {
        let mut alone = module.clone();
        alone.ir.entry_points = vec![entry.clone()];
        alone
    };
    if module.ir.entry_points.len() > 1 { module.ir.entry_points.iter().map(alone).collect() } else { modules }
}

fn attempt(modules: &[Module], processor: Processor, options: &CompileOptions) -> Result<Vec<Output>> {
    let mut settings = Options::default();
    (settings.robust_buffers, settings.check_allocation) = (options.amd.robust_buffers, options.amd.check_allocation);
    (settings.max_gprs, settings.pipeline) = (options.amd.max_vgprs, options.amd.pipeline.clone());
    settings.observer = options.observer.clone();
    if let [module] = modules
        && !stages::is_graphics(module)
    {
        let output = opsmith_to_terascale::compile(module.ir.clone(), processor, &settings);
        return Ok(vec![output.map_err(|refusal| module.refusal(refusal))?]);
    }
    let (stages, [vertex, fragment]) = Stages::of(modules, processor)?;
    let outputs = opsmith_to_terascale::compile_pipeline(vertex, fragment, processor, &settings);
    let mut outputs = outputs.map_err(|refusals| stages.refusal(refusals))?;
    if modules[0].ir.entry_points[0].stage == opsmith_ir::Stage::Fragment {
        outputs.reverse();
    }
    Ok(outputs)
}

/// The oldest processor after `refusing` that takes the same modules. Only one of each kind is tried.
fn first_capable(modules: &[Module], refusing: Processor, options: &CompileOptions) -> Option<&'static str> {
    let options = CompileOptions { observer: Default::default(), ..options.clone() };
    let kind = |processor: &Processor| (processor.generation(), processor.has(Feature::Fma));
    let is_first_of_kind = |own: &Processor| Processor::all().find(|other| kind(other) == kind(own)) == Some(*own);
    let mut later = Processor::all().filter(|other| is_first_of_kind(other) && kind(other) > kind(&refusing));
    if let Some(capable) = later.find(|&other| attempt(modules, other, &options).is_ok()) {
        return Some(capable.name());
    }
    let mut newer: Vec<_> = opsmith_isa::Processor::all().filter(|processor| processor.is_reviewed()).collect();
    newer.sort_by_key(|processor| (processor.version(), processor.name().contains("generic")));
    newer.dedup_by_key(|processor| processor.version().major);
    let takes = |target| match modules {
        [module] => amd::compile(module.clone(), target, &options).is_ok(),
        _ => amd::pipeline(modules.to_vec(), target, &options).is_ok(),
    };
    newer.into_iter().find(|&processor| takes(opsmith_isa::Target::new(processor))).map(|processor| processor.name())
}

fn checked(output: Output, module: &Module) -> Result<Compiled> {
    let Output { shader, instructions, alu_groups, gprs, lds_bytes, waves_per_simd, .. } = output;
    check_output(&shader.validate())?;
    let entry = EntryPoint {
        name: shader.meta.entry.clone(),
        module: module.name.clone(),
        group_size: shader.meta.group_size,
        instructions,
        alu_groups: Some(alu_groups),
        code_bytes: shader.code.len(),
        resources: Some(Resources { vgprs: gprs, lds_bytes, waves_per_simd, ..Resources::default() }),
        ..EntryPoint::default()
    };
    Ok(Compiled { bytes: shader.to_elf(), entry_points: vec![entry], warnings: Vec::new() })
}
