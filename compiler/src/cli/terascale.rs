//! What `as`, `dis`, `validate` and `info` do with TeraScale code.

use opsmith::{Diagnostic, Language, Position, Source, Target};
use opsmith_isa::terascale::{self, Assembly, Processor, Shader, SyntaxError};

use super::Result;

/// Whether `--target` or the input itself says that it is for TeraScale.
pub(super) fn is_meant(source: &Source, target: Option<&Target>) -> bool {
    match target {
        Some(Target::TeraScale(_)) => true,
        _ if opsmith_isa::object::is_amd(source.bytes()) => terascale::is_object(source.bytes()),
        _ => source.language() == Ok(Language::AmdAssembly) && terascale::is_assembly(&source.text()),
    }
}

/// The processor of `--target`, which must be one.
fn processor(target: Option<&Target>) -> Result<Option<Processor>> {
    match target {
        None => Ok(None),
        Some(Target::TeraScale(processor)) => Ok(Some(*processor)),
        Some(other) => {
            Err(Diagnostic::error(format!("this is TeraScale code, and {other} is no such processor")).into())
        }
    }
}

fn diagnostic(error: SyntaxError) -> Diagnostic {
    Diagnostic::error(&error.message).at(Position::text(error.line as u32, error.column as u32))
}

fn parse(source: &Source, target: Option<&Target>) -> Result<Assembly> {
    if opsmith_isa::object::is_amd(source.bytes()) {
        return Err(Diagnostic::error("this is already a code object").with_note("`opsmith dis` prints it").into());
    }
    let assembly = terascale::assemble(&source.text(), processor(target)?);
    Ok(assembly.map_err(|errors| errors.into_iter().map(diagnostic).collect::<opsmith::Error>())?)
}

/// Reads a shader's file. It must be for the processor of `--target`, if that is given.
fn open(source: &Source, target: Option<&Target>) -> Result<Shader> {
    let shader = Shader::from_elf(source.bytes()).map_err(Diagnostic::error)?;
    match processor(target)?.filter(|&wanted| wanted != shader.processor) {
        Some(wanted) => {
            Err(Diagnostic::error(format!("the shader is for {}, not for {wanted}", shader.processor)).into())
        }
        None => Ok(shader),
    }
}

/// With `raw`, only the code.
pub(super) fn assemble(source: &Source, target: Option<&Target>, raw: bool) -> Result<Vec<u8>> {
    let shader = parse(source, target)?.shader;
    Ok(if raw { shader.code } else { shader.to_elf() })
}

/// With `numbers`, each line says how errors and traces name it.
pub(super) fn disassemble(source: &Source, target: Option<&Target>, raw: bool, numbers: bool) -> Result<String> {
    let text = match processor(target)?.filter(|_| raw) {
        Some(processor) => {
            terascale::decode(source.bytes(), processor).map(|program| program.to_listing(processor, numbers))
        }
        None => open(source, target)?.to_listing(numbers),
    };
    Ok(text.map_err(Diagnostic::error)?)
}

pub(super) fn problems(source: &Source, target: Option<&Target>) -> Result<Vec<Diagnostic>> {
    Ok(if source.language() == Ok(Language::AmdObject) {
        open(source, target)?.validate().iter().map(Diagnostic::error).collect()
    } else {
        let assembly = parse(source, target)?;
        assembly.shader.validate().into_iter().map(|error| diagnostic(assembly.locate(error))).collect()
    })
}

pub(super) fn info(source: &Source, json: bool) -> Result<String> {
    let shader = if terascale::is_object(source.bytes()) { open(source, None)? } else { parse(source, None)?.shader };
    super::info::show(&shader.info().map_err(Diagnostic::error)?, json)
}
