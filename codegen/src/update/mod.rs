//! Taking in a new release: what it changes, what that touches, and the replacement of the imported folder.
//!
//! Nothing in the tree changes until [`Update::write`], which swaps one whole folder for another.

mod compare;
mod folder;
mod mentions;
mod render;
mod report;
mod rust_api;

use std::collections::BTreeMap;
use std::path::Path;

pub(crate) use compare::{Item, compare};
pub(crate) use folder::files_under;
pub use report::{Break, Change, Difference, Mention, Report, Task};

use crate::release::Release;
use crate::{Error, Model, Result};

/// A release that was read and checked, and is ready to replace the imported one.
#[derive(Debug)]
pub struct Update {
    /// What it changes.
    pub report: Report,
    folder: &'static str,
    files: BTreeMap<String, Vec<u8>>,
}

/// What an importer knows of a release before the rest of the tree has been consulted.
pub(crate) struct Draft {
    pub(crate) report: Report,
    /// The imported folder, and its new files by name.
    folder: &'static str,
    files: BTreeMap<String, Vec<u8>>,
    /// The folder of the crate whose public names are generated from it.
    package: &'static str,
    /// Overlay entries that keep an old Rust name, each with the item's name. Only those that are needed are shown.
    pub(crate) remedies: Vec<(String, Task)>,
    /// Rows that stand in for what a person must supply, so that the trial gets further: file, table and row.
    pub(crate) stand_ins: Vec<(String, &'static str, serde_json::Value)>,
}

impl Draft {
    pub(crate) fn new(
        report: Report,
        folder: &'static str,
        files: BTreeMap<String, Vec<u8>>,
        package: &'static str,
    ) -> Self {
        Self { report, folder, files, package, remedies: Vec::new(), stand_ins: Vec::new() }
    }

    /// Tries `regen` on a copy of the grammars, and finishes the report with what that shows.
    pub(crate) fn complete(mut self, root: &Path) -> Result<Update> {
        self.keep_licences(root).map_err(|error| Error::in_file(self.folder, error))?;
        let copy = tempfile::tempdir().map_err(|error| Error::in_file(std::env::temp_dir(), error))?;
        self.fill(root, copy.path()).map_err(|error| Error::in_file(folder::GRAMMARS, error))?;
        let report = &mut self.report;
        match Model::read(copy.path()).and_then(|model| model.emit()) {
            Ok(output) => {
                (report.new_rust_names, report.breaks) = rust_api::compare(root, self.package, &output);
                self.remedies.retain(|(name, _)| report.breaks.iter().any(|broken| broken.concerns(name)));
            }
            Err(error) => {
                let error =
                    error.to_string().replace(&format!("{}{}", copy.path().display(), std::path::MAIN_SEPARATOR), "");
                let advice = "mend this, then import again to see the public Rust names and any further fault";
                report.tasks.insert(0, Task::new(format!("`cargo xtask regen` stops: {error}; {advice}")));
            }
        }
        // Going back to an older release takes names away by its nature.
        if report.from.as_deref().and_then(Release::within) <= Release::within(&report.to) {
            report.tasks.extend(self.remedies.into_iter().map(|(_, task)| task));
        }
        report.mentions = mentions::find(root, self.folder, self.package, report);
        Ok(Update { report: self.report, folder: self.folder, files: self.files })
    }

    /// A release may come without its licences, as LLVM's records do.
    fn keep_licences(&mut self, root: &Path) -> std::io::Result<()> {
        for path in folder::files_under(root, self.folder) {
            let name = path.file_name().unwrap_or_default().display().to_string();
            if name.starts_with("LICENSE") && !self.files.contains_key(&name) {
                self.files.insert(name, std::fs::read(root.join(path))?);
            }
        }
        Ok(())
    }

    fn fill(&self, root: &Path, copy: &Path) -> std::io::Result<()> {
        for path in folder::files_under(root, folder::GRAMMARS).iter().filter(|path| !path.starts_with(self.folder)) {
            std::fs::create_dir_all(copy.join(path.parent().unwrap_or(path)))?;
            std::fs::write(copy.join(path), std::fs::read(root.join(path))?)?;
        }
        folder::fill(&copy.join(self.folder), &self.files)?;
        for (file, table, row) in &self.stand_ins {
            // On the table's first line, so that errors keep their line numbers.
            let (text, opening) = (std::fs::read_to_string(copy.join(file))?, format!("\"{table}\": ["));
            std::fs::write(copy.join(file), text.replacen(&opening, &format!("{opening}{row},"), 1))?;
        }
        Ok(())
    }
}

impl Update {
    /// Replaces the imported folder under `root`. Whenever this stops, the folder is all old or all new.
    pub fn write(&mut self, root: &Path) -> Result<()> {
        folder::replace(root, self.folder, &self.files).map_err(|error| Error::in_file(self.folder, error))?;
        self.report.written = true;
        Ok(())
    }
}
