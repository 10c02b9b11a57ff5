//! The AMD back end, and the reflection of its output.

use super::{CompileOptions, Compiled};
use crate::{Diagnostic, Module, Result};

pub(super) fn compile(_module: Module, target: opsmith_isa::Target, _options: &CompileOptions) -> Result<Compiled> {
    Err(Diagnostic::error(format!("this build of opsmith cannot compile for {target}")).into())
}

pub(super) fn disassemble(_bytes: &[u8]) -> Result<String> {
    Err(Diagnostic::error("this build of opsmith cannot disassemble AMD code").into())
}
