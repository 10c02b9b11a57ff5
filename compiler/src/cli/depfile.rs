//! The rules by which Make and Ninja learn what an output was made from.

use std::path::{Path, PathBuf};

use clap::Args;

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
    /// Give that rule this target (also -MT)
    #[arg(long, value_name = "NAME")]
    depfile_target: Option<PathBuf>,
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
        format!("{}:{all}\n{}", escape(self.depfile_target.as_deref().unwrap_or(output)), phony.collect::<String>())
    }
}

fn escape(path: &Path) -> String {
    path.to_string_lossy().replace(' ', "\\ ").replace('#', "\\#").replace('$', "$$")
}
