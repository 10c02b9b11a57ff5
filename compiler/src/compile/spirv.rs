//! The SPIR-V back end, and the reflection of its output.

use opsmith_spirv::Target;

use super::{CompileOptions, Compiled, EntryPoint};
use crate::{Diagnostic, Module, Pass, Result};

pub(super) fn compile(mut module: Module, target: &Target, options: &CompileOptions) -> Result<Compiled> {
    let mut settings = opsmith_to_spirv::Options::default();
    settings.lines = options.debug_info.then(|| options.recorded_name(&module.name));
    settings.translator_compatibility = options.translator_compatibility;
    settings.specialized = options.constants.iter().map(|(id, _)| *id).collect();
    let recorded = module.ir.files.iter().map(|file| options.recorded_name(file)).collect();
    let files = std::mem::replace(&mut module.ir.files, recorded);
    let output = opsmith_to_spirv::compile(&mut module.ir, target, &settings);
    module.ir.files = files;
    options.observer.after(Pass::Lower, &module.ir);
    let output = output.map_err(|cause| module.refusal(cause))?;

    let bytes = opsmith_spirv::words_to_bytes(&output.words);
    let fixed = |axis| module.ir.pool.bits(axis).map(|bits| bits as u32);
    let describe = |entry: &opsmith_ir::EntryPoint| EntryPoint {
        name: entry.name.clone(),
        module: module.name.clone(),
        group_size: entry.workgroup_size.and_then(|[x, y, z]| Some([fixed(x)?, fixed(y)?, fixed(z)?])),
        instructions: output.instructions,
        code_bytes: bytes.len(),
        ..EntryPoint::default()
    };
    let entry_points = module.ir.entry_points.iter().map(describe).collect();
    let warn = |warning: &opsmith_ir::Diagnostic| Diagnostic::warning(&warning.message).in_file(&module.name);
    Ok(Compiled { bytes, entry_points, warnings: output.warnings.iter().map(warn).collect() })
}
