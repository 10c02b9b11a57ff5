//! `opsmith run`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use opsmith::job::Job;
use opsmith::{Diagnostic, Language, Nudge, RunOptions};

use super::console::Console;
use super::{Failure, Result, StatsFormat, files, jobs, parse_wave, reading};

#[derive(Args)]
#[command(after_help = "Example:\n  opsmith run blur.comp --job job.json --out results")]
pub(super) struct Options {
    /// An AMD code object to simulate, or anything that `compile` reads to interpret
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The dispatch and its arguments
    #[arg(long, value_name = "FILE")]
    job: PathBuf,
    /// Write argN.bin for each buffer and image, and argN.png for each image, to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The lanes in the interpreter's waves, 32 by default
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<u32>,
    /// Give up after so many instructions
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// Print each instruction that one wave of AMD code executes, and what it writes
    #[arg(long, value_name = "WAVE", num_args = 0..=1, default_missing_value = "0")]
    trace: Option<u64>,
    /// Move the simulator's reciprocals, roots and other approximations by one unit in the last place
    #[arg(long, value_name = "DIRECTION")]
    nudge: Option<Direction>,
    /// Print how much work was done
    #[arg(long, value_name = "FORMAT")]
    stats: Option<StatsFormat>,
    #[command(flatten)]
    reading: reading::Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Direction {
    Up,
    Down,
}

pub(super) fn run(options: &Options, console: &Arc<Console>) -> Result {
    let source = console.read(&options.input)?;
    let mut inputs = vec![options.input.clone()];
    let job = jobs::read(&options.job, &mut inputs, console, |text, open| Job::parse(text, open))?;
    let mut run = RunOptions::default();
    run.wave_size = options.wave;
    run.step_limit = options.step_limit;
    run.nudge = match options.nudge {
        None => Nudge::None,
        Some(Direction::Up) => Nudge::Up,
        Some(Direction::Down) => Nudge::Down,
    };

    let outcome = if source.language() == Ok(Language::AmdObject) {
        let mut printed = Ok(());
        let outcome = match options.trace {
            Some(wave) => opsmith::trace(source.bytes(), &job, &run, wave, |line| {
                if printed.is_ok() {
                    printed = files::print(&format!("{line}\n"));
                }
            }),
            None => opsmith::simulate(source.bytes(), &job, &run),
        };
        printed?;
        outcome.map_err(|error| error.in_file(source.name()))?
    } else if options.trace.is_some() || options.nudge.is_some() {
        return Err(Failure::usage("--trace and --nudge need an AMD code object: compile the input first"));
    } else {
        options.reading.read(&source, None, console)?.run(&job, &run)?
    };

    let warnings: Vec<_> =
        outcome.warnings.iter().map(|text| Diagnostic::warning(text).in_file(source.name())).collect();
    console.warn(&warnings)?;
    jobs::write(&jobs::results(&outcome, &job, options.out.as_deref())?, &inputs)?;
    options.stats.map_or(Ok(()), |_| files::print(&jobs::stats(&outcome)))
}
