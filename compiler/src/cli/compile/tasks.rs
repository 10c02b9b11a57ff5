//! Which files are read, and what their outputs are called.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use opsmith::Target;

use super::{Emit, Options};
use crate::cli::{Failure, Result, files};

/// An input, and where its result goes.
pub(super) struct Task<'a> {
    pub(super) input: &'a Path,
    pub(super) output: PathBuf,
}

impl Options {
    /// Whether all inputs make one file, which is named after the first.
    pub(super) fn is_one_pipeline(&self) -> bool {
        let is_code = !matches!(self.emit, Emit::Ir | Emit::Preprocessed);
        self.link && self.inputs.len() > 1 && is_code && matches!(self.target, Target::Amd(_))
    }

    pub(super) fn tasks(&self) -> Result<Vec<Task<'_>>> {
        if self.inputs.len() > 1
            && !self.is_one_pipeline()
            && (self.output.is_some() || self.depfile.depfile_path.is_some())
        {
            let flag = if self.output.is_some() { "-o" } else { "-MF" };
            let count = self.inputs.len();
            return Err(Failure::usage(format!("{flag} names one file, but there are {count} outputs; use --out-dir")));
        }
        let extension = match (self.emit, &self.target) {
            (Emit::Ir, _) => "ir",
            (Emit::Preprocessed, _) => "glsl",
            (Emit::Num | Emit::C, _) => "inc",
            (Emit::Asm, Target::Amd(_) | Target::TeraScale(_)) => "s",
            (Emit::Asm, _) => "spvasm",
            (_, Target::TeraScale(_)) => "elf",
            (_, Target::Amd(_)) if self.link => "elf",
            (_, Target::Amd(_)) => "hsaco",
            _ => "spv",
        };
        let mut tasks = Vec::new();
        let mut taken = HashMap::new();
        for input in &self.inputs {
            let name =
                if files::is_standard_stream(input) { None } else { Some(input.file_name().unwrap_or_default()) };
            let output = match (&self.output, &self.out_dir, name) {
                (Some(output), ..) => output.clone(),
                (None, None, None) => input.clone(),
                (None, folder, name) => {
                    let name = Path::new(name.unwrap_or("stdin".as_ref())).with_added_extension(extension);
                    folder.clone().unwrap_or_default().join(name)
                }
            };
            if let Some(other) = taken.insert(output.clone(), input).filter(|_| !self.is_one_pipeline()) {
                let [other, input, output] = [other, input, &output].map(|path| path.display());
                return Err(Failure::usage(format!("`{other}` and `{input}` would both be written to `{output}`")));
            }
            if files::is_standard_stream(&output) && self.depfile.follows_output() {
                return Err(Failure::usage("-MD names its file after the output, which has no name; add -MF FILE"));
            }
            if self.depfile.depfile_path.as_ref() == Some(&output) && self.emit != Emit::Dependencies {
                return Err(Failure::usage(format!("the output and its depfile are both `{}`", output.display())));
            }
            tasks.push(Task { input, output });
        }
        files::protect(tasks.iter().map(|task| task.input), tasks.iter().map(|task| task.output.as_path()))?;
        Ok(tasks)
    }

    /// The files that the command line names for these tasks to read.
    pub(super) fn dependencies<'a>(&'a self, tasks: &[Task<'a>]) -> Vec<&'a Path> {
        let named = tasks.iter().map(|task| task.input).chain(self.pipeline.as_deref());
        named.filter(|input| !files::is_standard_stream(input)).collect()
    }
}
