//! The errors of the other crates, as diagnostics.

use crate::{Diagnostic, Position};

impl From<opsmith_spirv::Error> for Diagnostic {
    fn from(error: opsmith_spirv::Error) -> Self {
        let position = match error.position() {
            opsmith_spirv::Position::Word(word) => Some(Position::Word { word: word as u64 }),
            opsmith_spirv::Position::Text { line, column } => Some(Position::text(line as u32, column as u32)),
            _ => None,
        };
        let notes = error.instruction().map(|text| format!("in `{}`", text.trim())).into_iter().collect();
        Self { notes, ..Self::error(error.message()).at(position) }
    }
}

impl From<opsmith_job::Error> for Diagnostic {
    fn from(error: opsmith_job::Error) -> Self {
        Self::error(error.message).at(error.position.map(|(line, column)| Position::text(line as u32, column as u32)))
    }
}

impl Diagnostic {
    /// A refusal by a stage that works on the IR. `files` are the module's.
    pub(crate) fn from_ir(diagnostic: opsmith_ir::Diagnostic, files: &[String]) -> Self {
        let error = Self::error(diagnostic.message);
        match diagnostic.position {
            opsmith_ir::Position::Word(word) => error.at(Position::Word { word: word.into() }),
            opsmith_ir::Position::Text { line, column } => error.at(Position::text(line, column.into())),
            opsmith_ir::Position::Source { file, line, column } => match files.get(usize::from(file.0)) {
                Some(file) => error.in_file(file).at(Position::text(line, column.into())),
                None => error,
            },
            _ => error,
        }
    }
}
