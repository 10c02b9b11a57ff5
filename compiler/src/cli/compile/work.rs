//! One input or one pipeline, from its files to its outputs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use opsmith::{Language, Module, Observer, Source, Target};

use super::output::stats;
use super::tasks::Task;
use super::{Emit, Options};
use crate::cli::Result;
use crate::cli::batch::Report;
use crate::cli::console::Console;
use crate::cli::files::{self, Contents};

impl Options {
    /// Compiles one input, or the stages of one pipeline. Nothing is written unless all of them compile.
    pub(super) fn compile(
        &self,
        tasks: &[Task<'_>],
        target: &Target,
        console: &Arc<Console>,
        observer: Observer,
        report: &mut Report,
    ) -> Result {
        let sources = tasks.iter().map(|task| console.read(task.input)).collect::<opsmith::Result<Vec<_>>>()?;
        let sources: Vec<_> = sources.iter().map(Arc::as_ref).collect();
        if let Emit::Preprocessed | Emit::Dependencies = self.emit {
            return tasks
                .iter()
                .zip(sources)
                .try_for_each(|(task, source)| self.preprocess(task, source, target, console, report));
        }
        let mut options = self.for_library(console)?;
        options.observer = observer;

        let start = Instant::now();
        let (modules, included) = self.reading.apply(&sources, Some(target), console, |reading| match sources[..] {
            [source] => Ok(vec![Module::read(source, reading)?]),
            _ => Module::read_linked(&sources, reading),
        })?;
        let reading_time = start.elapsed() / modules.len() as u32;
        let (mut outputs, mut figures) = (Vec::new(), String::new());
        report.diagnostics.extend(modules.iter().flat_map(Module::warnings).cloned());
        let mut modules = modules.into_iter();
        while let Some(module) = modules.next() {
            if self.emit == Emit::Ir {
                outputs.push(module.prepare(target, &options)?.to_string().into_bytes());
                continue;
            }
            let is_linked = self.is_one_pipeline() || self.link && matches!(target, Target::TeraScale(_));
            let mut stages = vec![module];
            if is_linked {
                stages.extend(&mut modules);
            }
            let (names, start): (Vec<_>, _) =
                (stages.iter().map(|stage| stage.name().to_owned()).collect(), Instant::now());
            let files = match target {
                Target::TeraScale(_) => Module::link_stages(stages, target, &options)?,
                _ if is_linked => vec![Module::link(stages, target, &options)?],
                _ => vec![stages.remove(0).into_compiled(target, &options)?],
            };
            let time = reading_time + start.elapsed() / files.len() as u32;
            for (name, compiled) in names.iter().zip(files) {
                if self.stats.is_some() {
                    figures.extend(compiled.entry_points.iter().map(|entry| stats(name, entry, time)));
                }
                report.diagnostics.extend(compiled.warnings.iter().map(|warning| warning.clone().in_file(name)));
                outputs.push(self.render(compiled, console)?);
            }
        }
        console.accept(&report.diagnostics)?;
        let is_printed = tasks.iter().any(|task| files::is_standard_stream(&task.output));
        *(if is_printed { &mut report.log } else { &mut report.printed }) = figures;
        let inputs = self.dependencies(tasks);
        tasks.iter().zip(&outputs).try_for_each(|(task, bytes)| self.write(&task.output, bytes, &inputs, &included))
    }

    /// Does `-E` or `-M`, which print unless they are told where to write.
    fn preprocess(
        &self,
        task: &Task<'_>,
        source: &Source,
        target: &Target,
        console: &Arc<Console>,
        report: &mut Report,
    ) -> Result {
        let (mut text, included) = self.reading.apply(&[source], Some(target), console, |reading| {
            let includes_nothing = self.emit == Emit::Dependencies && reading.language_of(source)? != Language::Glsl;
            if includes_nothing { Ok(String::new()) } else { opsmith::preprocess(source, reading) }
        })?;
        let inputs = self.dependencies(std::slice::from_ref(task));
        if self.emit == Emit::Dependencies {
            text = self.depfile.rule(&task.output, &inputs, &included);
            // As with glslc, the output is what the rule is about, and -MF says where the rule goes.
            if let Some(path) = self.depfile.path(&task.output) {
                files::protect(inputs.iter().copied().chain(included.iter().map(PathBuf::as_path)), [path.as_path()])?;
                return files::write(&path, Contents::Text(&text));
            }
        } else if self.output.is_some() || self.out_dir.is_some() {
            return self.write(&task.output, text.as_bytes(), &inputs, &included);
        }
        report.printed += &text;
        Ok(())
    }
}
