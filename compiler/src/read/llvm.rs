//! LLVM's text IR.

use opsmith_spirv::AddressingModel;

use super::ReadOptions;
use crate::{Diagnostic, Module, Result, Source, Target};

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Module> {
    let mut llvm = opsmith_from_llvm::Options::default();
    llvm.shifts.clone_from(&options.register_shifts);
    llvm.validator_version = options.validator_version;
    llvm.narrow_pointers = matches!(&options.target, Some(Target::Spirv(target)) if target.addressing() == Some(AddressingModel::Physical32));
    let convert = |diagnostic| Diagnostic::from_ir(diagnostic, &[]).in_file(source.name());
    let output = opsmith_from_llvm::read(&source.text(), &llvm).map_err(convert)?;
    let mut module = Module::from_ir(source.name(), output.module)?;
    (module.hlsl_resources, module.wave_size) = (output.resources, output.wave_size);
    module.obstacles = output.clashes.into_iter().map(convert).collect();
    Ok(module)
}
