//! One input or one pipeline, from its files to its outputs.

use std::sync::Arc;
use std::time::Instant;

use opsmith::{Language, Module, Observer, Source, Target};

use super::output::stats;
use super::tasks::Task;
use super::{Emit, Options};
use crate::cli::batch::Report;
use crate::cli::console::Console;
use crate::cli::{Result, files};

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
        match self.emit {
            Emit::Dependencies => return self.list_dependencies(tasks, &sources, target, console, report),
            Emit::Preprocessed => {
                let mut pairs = tasks.iter().zip(sources);
                return pairs.try_for_each(|(task, source)| self.preprocess(task, source, target, console, report));
            }
            _ => {}
        }
        let mut options = self.for_library(console)?;
        options.observer = observer;

        let start = Instant::now();
        let (mut modules, included) =
            self.reading.apply(&sources, Some(target), console, |reading| match sources[..] {
                [source] => Ok(vec![Module::read(source, reading)?]),
                _ => Module::read_linked(&sources, reading),
            })?;
        report.diagnostics.extend(modules.iter().flat_map(Module::warnings).cloned());
        let (mut outputs, mut figures) = (Vec::new(), String::new());
        if self.emit == Emit::Ir {
            for module in modules {
                outputs.push(module.prepare(target, &options)?.to_string().into_bytes());
            }
        } else {
            let files = match modules.len() {
                1 => vec![modules.remove(0).into_compiled(target, &options)?],
                _ => Module::link(modules, target, &options)?,
            };
            let time = start.elapsed() / files.len() as u32;
            for mut compiled in files {
                if self.stats.is_some() {
                    figures.extend(compiled.entry_points.iter().map(|entry| stats(entry, time)));
                }
                report.diagnostics.append(&mut compiled.warnings);
                outputs.push(self.render(compiled, console)?);
            }
        }
        console.accept(&report.diagnostics)?;
        let is_printed = tasks.iter().any(|task| files::is_standard_stream(&task.output));
        *(if is_printed { &mut report.log } else { &mut report.printed }) = figures;
        let inputs = self.dependencies(tasks);
        tasks.iter().zip(&outputs).try_for_each(|(task, bytes)| self.write(&task.output, bytes, &inputs, &included))
    }

    /// Does `-E`, which prints unless it is told where to write.
    fn preprocess(
        &self,
        task: &Task<'_>,
        source: &Source,
        target: &Target,
        console: &Arc<Console>,
        report: &mut Report,
    ) -> Result {
        let (text, included) =
            self.reading.apply(&[source], Some(target), console, |reading| opsmith::preprocess(source, reading))?;
        let inputs = self.dependencies(std::slice::from_ref(task));
        if self.output.is_some() || self.out_dir.is_some() {
            return self.write(&task.output, text.as_bytes(), &inputs, &included);
        }
        report.printed += &text;
        self.depfile.write(&task.output, &inputs, &included)
    }

    /// Does `-M`. As with glslc, the output is what the rule is about, and `-MF` says where the rule goes.
    fn list_dependencies(
        &self,
        tasks: &[Task<'_>],
        sources: &[&Source],
        target: &Target,
        console: &Arc<Console>,
        report: &mut Report,
    ) -> Result {
        let ((), included) = self.reading.apply(sources, Some(target), console, |reading| {
            for source in sources {
                if reading.language_of(source)? == Language::Glsl {
                    opsmith::preprocess(source, reading)?;
                }
            }
            Ok(())
        })?;
        let inputs = self.dependencies(tasks);
        for task in if self.is_one_pipeline() { &tasks[..1] } else { tasks } {
            match self.depfile.path(&task.output) {
                Some(_) => self.depfile.write(&task.output, &inputs, &included)?,
                None => report.printed += &self.depfile.rule(&task.output, &inputs, &included),
            }
        }
        Ok(())
    }
}
