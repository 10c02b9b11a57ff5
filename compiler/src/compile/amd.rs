//! The AMD back end, and the reflection of its output.

use opsmith_isa::object::Kernel;
use opsmith_isa::{Target, dis, occupancy};

use super::{CompileOptions, Compiled, EntryPoint, Resources};
use crate::{Diagnostic, Error, Module, Result};

pub(super) fn compile(mut module: Module, target: Target, options: &CompileOptions) -> Result<Compiled> {
    let ir = std::mem::take(&mut module.ir);
    module.ir.files.clone_from(&ir.files);
    let output = opsmith_to_amd::compile(ir, target, &options.amd).map_err(|refusal| module.refusal(refusal))?;
    let problems = opsmith_isa::validate(&output.bytes);
    if !problems.is_empty() {
        let report =
            |problem| Diagnostic::error(format!("internal error, please report it: the output is invalid: {problem}"));
        return Err(problems.iter().map(report).collect::<Error>());
    }
    let entry_points = output.kernels.into_iter().map(|(kernel, count)| reflect(kernel, count, target)).collect();
    Ok(Compiled { bytes: output.bytes, entry_points, warnings: Vec::new() })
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
    }
}

pub(super) fn disassemble(bytes: &[u8]) -> Result<String> {
    Ok(dis::disassemble(bytes, &dis::Options::default()).map_err(Diagnostic::error)?)
}
