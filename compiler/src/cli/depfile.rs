//! The rules by which Make and Ninja learn what an output was made from.

use std::path::{Path, PathBuf};

use clap::Args;

use super::Result;
use super::files::{self, Contents};

#[derive(Args, Clone)]
#[group(skip)]
#[command(next_help_heading = "Build systems")]
pub(super) struct Options {
    /// Write OUT.d, a Make rule that lists the included files (also -MD)
    #[arg(long)]
    depfile: bool,
    /// Write that rule to this file (also -MF)
    #[arg(long, value_name = "FILE")]
    pub(super) depfile_path: Option<PathBuf>,
    /// Give that rule these targets (also -MT and -MQ)
    #[arg(long, value_name = "NAME")]
    depfile_target: Vec<PathBuf>,
    /// Add an empty rule for each included file, so that Make gets over its removal (also -MP)
    #[arg(long)]
    depfile_phony: bool,
}

impl Options {
    /// Whether the rule's file is to be named after the output.
    pub(super) fn follows_output(&self) -> bool {
        self.depfile && self.depfile_path.is_none()
    }

    /// Where the rule for `output` goes, if one is wanted.
    pub(super) fn path(&self, output: &Path) -> Option<PathBuf> {
        self.depfile_path.clone().or_else(|| self.depfile.then(|| output.with_added_extension("d")))
    }

    /// `TARGET: INPUT…`, on one line.
    pub(super) fn rule(&self, output: &Path, inputs: &[&Path], included: &[PathBuf]) -> String {
        let all = inputs.iter().copied().chain(included.iter().map(PathBuf::as_path));
        let all: String = all.map(|input| format!(" {}", escape(input))).collect();
        let phony = included.iter().filter(|_| self.depfile_phony).map(|path| format!("{}:\n", escape(path)));
        let mut targets: Vec<_> = self.depfile_target.iter().map(|target| escape(target)).collect();
        if targets.is_empty() {
            targets.push(escape(output));
        }
        format!("{}:{all}\n{}", targets.join(" "), phony.collect::<String>())
    }

    /// Writes the rule for `output`, if one is wanted.
    pub(super) fn write(&self, output: &Path, inputs: &[&Path], included: &[PathBuf]) -> Result {
        let Some(path) = self.path(output) else { return Ok(()) };
        files::protect(inputs.iter().copied().chain(included.iter().map(PathBuf::as_path)), [path.as_path()])?;
        files::write(&path, Contents::Text(&self.rule(output, inputs, included)))
    }
}

/// A name as both Make and Ninja read it. They know that the colon of a drive on Windows is none of theirs.
fn escape(path: &Path) -> String {
    let (mut text, mut backslashes) = (String::new(), 0);
    for c in path.to_string_lossy().chars() {
        match c {
            ' ' | '\t' => text += &"\\".repeat(backslashes + 1),
            '#' => text.push('\\'),
            ':' if !cfg!(windows) => text.push('\\'),
            '$' => text.push('$'),
            _ => {}
        }
        text.push(c);
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    text
}
