//! What the commands for AMD code share.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use opsmith::{Diagnostic, Language, Position, Source, Target};
use opsmith_isa::object::CodeObject;
use opsmith_isa::{WaveSize, asm};

use super::Result;
use super::console::Console;

/// The processor of `--target`, which must be one.
pub(super) fn target(target: Option<&Target>) -> Result<Option<opsmith_isa::Target>> {
    match target {
        None => Ok(None),
        Some(Target::Amd(target)) => Ok(Some(*target)),
        Some(other) => Err(Diagnostic::error(format!("this is AMD code, and {other} is no AMD processor")).into()),
    }
}

/// The size of `--wave`.
pub(super) fn wave(lanes: Option<u32>) -> Option<WaveSize> {
    lanes.and_then(WaveSize::from_lanes)
}

/// Assembles `source`. Includes are looked for beside it, in the folders of `options`, and in the current folder.
pub(super) fn assemble(source: &Source, mut options: asm::Options, console: &Console) -> Result<Vec<u8>> {
    if opsmith_isa::object::is_amd(source.bytes()) {
        return Err(Diagnostic::error("this is already a code object").with_note("`opsmith dis` prints it").into());
    }
    source.name().clone_into(&mut options.name);
    options.include_folders.insert(0, Path::new(source.name()).parent().map(Path::to_owned).unwrap_or_default());
    if !options.include_folders.contains(&PathBuf::new()) {
        options.include_folders.push(PathBuf::new());
    }
    match asm::assemble(&source.text(), &options) {
        Ok(assembled) => {
            console.warn(&assembled.warnings.iter().map(diagnostic).collect::<Vec<_>>())?;
            Ok(assembled.bytes)
        }
        Err(found) => Err(found.0.iter().map(diagnostic).collect::<opsmith::Error>().into()),
    }
}

fn diagnostic(found: &asm::Diagnostic) -> Diagnostic {
    let asm::Diagnostic { message, position, callers, .. } = found;
    let plain =
        if found.severity == asm::Severity::Error { Diagnostic::error(message) } else { Diagnostic::warning(message) };
    // In a macro the column counts in the expanded line, which the file does not have.
    let column = if position.is_expanded { 0 } else { position.column() as u32 };
    let mut diagnostic = plain.in_file(&position.file).at(Position::text(position.line as u32, column));
    if position.is_expanded {
        let (line, part) = (position.text.trim(), &position.text[position.span.clone()]);
        diagnostic = diagnostic.with_note(format!("at `{part}` in `{line}`, as the line reads with its arguments"));
    }
    callers.iter().fold(diagnostic, |diagnostic, caller| diagnostic.with_note(format!("reached from {caller}")))
}

/// Reads a code object, or the assembly for one. It must be for the processor of `--target`, if that is given.
pub(super) fn read(source: &Source, wanted: Option<&Target>, console: &Console) -> Result<CodeObject> {
    let mut options = asm::Options::default();
    options.target = target(wanted)?;
    let bytes = match source.language() {
        Ok(Language::AmdAssembly) => Cow::Owned(assemble(source, options, console)?),
        _ => Cow::Borrowed(source.bytes()),
    };
    let object = CodeObject::read(&bytes).map_err(Diagnostic::error)?;
    check_target(object.target(), wanted)?;
    Ok(object)
}

pub(super) fn check_target(own: opsmith_isa::Target, wanted: Option<&Target>) -> Result {
    match target(wanted)? {
        Some(wanted) if own.merge(wanted).is_none() => {
            Err(Diagnostic::error(format!("the code object is for {own}, not for {wanted}")).into())
        }
        _ => Ok(()),
    }
}
