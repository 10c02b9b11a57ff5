//! Running and timing programs.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Runs `command` and returns its standard output. If it fails, the error has the start of what it said.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {command:?}"))?;
    let said = String::from_utf8_lossy(&done.stderr);
    ensure!(
        done.status.success(),
        "{command:?}: {}\n{}",
        done.status,
        said.lines().take(12).collect::<Vec<_>>().join("\n")
    );
    Ok(done.stdout)
}

/// What a program took.
#[derive(Debug, Clone, Copy)]
pub struct Measured {
    /// The shortest wall-clock time, from its start to its end.
    pub time: Duration,
    /// Its peak resident memory in MB.
    pub megabytes: f64,
}

/// Runs `command` under GNU time for its memory, and `runs` more times alone for its speed. Its output is dropped.
pub fn measure(command: &mut Command, runs: usize) -> Result<Measured> {
    let report = tempfile::NamedTempFile::new()?;
    let mut timed = Command::new("time");
    timed.args(["-f", "%M", "-o"]).arg(report.path()).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    output(timed.stdout(Stdio::null())).context("measuring memory needs GNU time")?;
    let megabytes = std::fs::read_to_string(report.path())?.trim().parse::<f64>()? * 1024.0 / 1e6;
    let mut time = Duration::MAX;
    for _ in 0..runs.max(1) {
        let start = Instant::now();
        output(command.stdout(Stdio::null()))?;
        time = time.min(start.elapsed());
    }
    Ok(Measured { time, megabytes })
}

/// Maps `items` in order, on as many threads as `OPSMITH_JOBS` says, or else as there are cores.
pub fn parallel<T: Sync, R: Send>(items: &[T], each: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let stated = std::env::var("OPSMITH_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    let jobs = stated.or(std::thread::available_parallelism().ok()).map_or(1, std::num::NonZero::get);
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, each(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}
