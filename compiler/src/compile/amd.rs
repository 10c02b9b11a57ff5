//! The AMD back end, and the reflection of its output.

use opsmith_ir::Position;
use opsmith_isa::object::Kernel;
use opsmith_isa::{Target, occupancy};

use super::stages::{self, Stages};
use super::{CompileOptions, Compiled, EntryPoint, Resources, SourceLine, check_output};
use crate::{Diagnostic, Module, Result};

pub(super) fn compile(mut module: Module, target: Target, options: &CompileOptions) -> Result<Compiled> {
    if stages::is_graphics(&module) {
        return pipeline(vec![module], target, options);
    }
    let ir = std::mem::take(&mut module.ir);
    module.ir.files.clone_from(&ir.files);
    let output = opsmith_to_amd::compile(ir, target, &settings(options)).map_err(|refusal| module.refusal(refusal))?;
    let mut compiled = checked(output, target, options, std::iter::repeat(&module))?;
    compiled.warnings.extend(other_wave_size(&module, target));
    Ok(compiled)
}

fn other_wave_size(module: &Module, target: Target) -> Option<Diagnostic> {
    let own = target.wave.lanes();
    let (lanes, position) = module.wave_size.filter(|(lanes, _)| *lanes != own)?;
    let message = format!("this was made for waves of {lanes} lanes, and is compiled for {own}");
    let mut warning = Diagnostic::from_ir(opsmith_ir::Diagnostic::new(position, message), &[]).in_file(&module.name);
    warning.severity = crate::Severity::Warning;
    let is_possible = crate::Target::Amd(target).with_wave_size(lanes).is_ok();
    warning.notes.extend(is_possible.then(|| format!("`--wave {lanes}` keeps its size")));
    Some(warning)
}

/// Compiles the entry points of prepared modules as one pipeline.
pub(super) fn pipeline(modules: Vec<Module>, target: Target, options: &CompileOptions) -> Result<Compiled> {
    let (stages, [vertex, fragment]) = Stages::of(&modules, target)?;
    let output = opsmith_to_amd::compile_pipeline(vertex, fragment, target, &settings(options));
    checked(output.map_err(|refusals| stages.refusal(refusals))?, target, options, stages.owners())
}

fn settings(options: &CompileOptions) -> opsmith_to_amd::Options {
    let mut settings = options.amd.clone();
    (settings.keep_positions, settings.observer) = (options.debug_info, options.observer.clone());
    settings
}

/// `owners` are the modules that the kernels came from.
fn checked<'a>(
    output: opsmith_to_amd::Output,
    target: Target,
    options: &CompileOptions,
    owners: impl Iterator<Item = &'a Module>,
) -> Result<Compiled> {
    check_output(&opsmith_isa::validate(&output.bytes))?;
    let entry_points = output.kernels.into_iter().zip(owners).map(|((kernel, report), owner)| EntryPoint {
        module: owner.name.clone(),
        lines: lines(&report.positions, owner, options),
        ..reflect(kernel, report.instructions, target)
    });
    Ok(Compiled { bytes: output.bytes, entry_points: entry_points.collect(), warnings: Vec::new() })
}

fn reflect(kernel: Kernel, instructions: usize, target: Target) -> EntryPoint {
    let taken = kernel.resources(target);
    let resources = Resources {
        vgprs: taken.vgprs,
        sgprs: taken.sgprs,
        scratch_bytes: kernel.scratch_bytes,
        lds_bytes: kernel.lds_bytes,
        waves_per_simd: occupancy::waves_per_simd(target, &taken),
    };
    let Kernel { name, group_size, code, arguments, .. } = kernel;
    EntryPoint {
        name,
        group_size,
        instructions,
        code_bytes: size_of_val(&code[..]),
        resources: Some(resources),
        arguments,
        ..EntryPoint::default()
    }
}

fn lines(positions: &[(usize, Position)], module: &Module, options: &CompileOptions) -> Vec<SourceLine> {
    let in_text = |&(offset, position)| match position {
        Position::Source { file, line, .. } => Some((offset, module.ir.files.get(usize::from(file.0))?, line)),
        Position::Text { line, .. } => Some((offset, &module.name, line)),
        _ => None,
    };
    let mut lines: Vec<_> = positions.iter().filter_map(in_text).collect();
    lines.dedup_by_key(|&mut (_, file, line)| (file, line));
    lines
        .into_iter()
        .map(|(offset, file, line)| SourceLine { offset, file: options.recorded_name(file), line })
        .collect()
}
