//! Independent pieces of work on all cores, with their results taken in order.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, mpsc};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::{Duration, Instant};

use clap::Args;
use opsmith::Diagnostic;

use super::console::{self, Console};
use super::{Failure, Result, files, guard};

/// glslang and naga recurse over the source. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

/// How far a batch has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// All that there is to say about so many inputs has been said.
    pub(super) finished: usize,
    pub(super) any_refused: bool,
}

static PROGRESS: Mutex<Progress> = Mutex::new(Progress { finished: 0, any_refused: false });
/// Read during each replacement of a file.
static STEADY: RwLock<()> = RwLock::new(());

/// The flags with which a batch goes on after a crash.
#[derive(Args, Clone, Copy)]
pub(super) struct Recovery {
    /// Compile the remaining inputs, each in a process of its own
    #[arg(long, hide = true, value_parser = parse_progress)]
    pub(super) resume: Option<Progress>,
    /// Be that process
    #[arg(long, hide = true)]
    pub(super) only: Option<usize>,
}

fn parse_progress(text: &str) -> Result<Progress, &'static str> {
    let parse =
        |(count, flag): (&str, &str)| Some(Progress { finished: count.parse().ok()?, any_refused: flag.parse().ok()? });
    text.split_once(',').and_then(parse).ok_or("expected COUNT,BOOL")
}

/// Does something that [`freeze`] waits for.
pub(super) fn steadily<T>(work: impl FnOnce() -> T) -> T {
    let _steady = STEADY.read();
    work()
}

/// Waits a moment until no file is half written and no message half printed, and keeps it so for good.
#[cfg(unix)]
pub(super) fn freeze() -> Option<Progress> {
    fn patiently<T>(attempt: impl Fn() -> Option<T>) -> Option<T> {
        (0..2000).find_map(|_| attempt().ok_or_else(|| thread::sleep(Duration::from_millis(1))).ok())
    }
    let progress = patiently(|| PROGRESS.try_lock().ok()).map(std::mem::ManuallyDrop::new);
    std::mem::forget(patiently(|| STEADY.try_write().ok()));
    progress.map(|progress| **progress)
}

/// What is to be printed about one piece of work.
#[derive(Default)]
pub(super) struct Report {
    pub(super) is_refused: bool,
    /// Goes to standard error before the diagnostics.
    pub(super) log: String,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// Goes to standard output.
    pub(super) printed: String,
}

/// Runs this command again, on the input at `index` alone.
pub(super) fn isolated(index: usize, input: &Path, console: &Console) -> Report {
    let run = |program| {
        let mut command = Command::new(program);
        command.arg(format!("--only={index}")).args(std::env::args_os().skip(2));
        command.envs(console.colors_diagnostics().then_some(("CLICOLOR_FORCE", "1"))).output()
    };
    let failure = |cause: String| vec![Diagnostic::error(cause).in_file(&files::name_of(input))];
    match std::env::current_exe().and_then(run) {
        Ok(Output { status, stdout, stderr }) => Report {
            is_refused: !status.success(),
            log: String::from_utf8_lossy(&stderr).into_owned(),
            diagnostics: if status.code().is_some() {
                Vec::new()
            } else {
                failure(format!("compiling ended with {status}"))
            },
            printed: String::from_utf8_lossy(&stdout).into_owned(),
        },
        Err(error) => Report {
            is_refused: true,
            diagnostics: failure(format!("cannot start opsmith: {error}")),
            ..Report::default()
        },
    }
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()
}

/// Runs `work` on a deep stack, or on this one if the system grants no other. It is for the main thread to call.
pub(super) fn on_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    // Starting a thread takes a good part of a small shader's time.
    if guard::let_stack_grow(STACK_BYTES) {
        return work();
    }
    thread::scope(|scope| match spawn(scope, &work) {
        Some(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        None => work(),
    })
}

/// Does `work` on each index from `start` up to `count`, and prints the reports in that order.
pub(super) fn run(
    start: Progress,
    count: usize,
    threads: Option<NonZero<usize>>,
    console: &Console,
    work: impl Fn(usize) -> Result<Report> + Sync,
) -> Result {
    let progress = || PROGRESS.lock().unwrap_or_else(PoisonError::into_inner);
    *progress() = start;
    let mut bar = Bar { is_wanted: count > 1 && console.is_watched(), is_shown: false, since: Instant::now() };
    let finish = |report: Report| {
        let mut progress = progress();
        console::print(&report.log);
        console.report(&report.diagnostics);
        *progress = Progress { finished: progress.finished + 1, any_refused: progress.any_refused | report.is_refused };
        match files::print(&report.printed) {
            // The remaining files are still wanted when what is printed is not.
            Err(Failure::ClosedPipe) => Ok(()),
            result => result,
        }
    };
    let next = AtomicUsize::new(start.finished);
    let worker = |sender: mpsc::Sender<_>| {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < count);
        _ = std::iter::from_fn(claim).try_for_each(|index| sender.send((index, work(index))).map_err(drop));
    };
    let threads =
        if count > 1 { threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get) } else { 0 };
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let started = (0..threads.min(count)).filter_map(|_| {
            let sender = sender.clone();
            spawn(scope, move || worker(sender))
        });
        if started.count() == 0 {
            worker(sender.clone());
        }
        drop(sender);
        let (mut waiting, mut finished) = (BTreeMap::new(), start.finished);
        for (done, (index, result)) in (1..).zip(results) {
            waiting.insert(index, result);
            while let Some(result) = waiting.remove(&finished) {
                bar.clear();
                finish(result?)?;
                finished += 1;
            }
            bar.show(done, count - start.finished);
        }
        if progress().any_refused { Err(Failure::Reported) } else { Ok(()) }
    })
}

/// A line on the terminal that shows how much is done.
struct Bar {
    is_wanted: bool,
    is_shown: bool,
    since: Instant,
}

impl Bar {
    fn clear(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            console::print("\r\x1b[K");
        }
    }

    fn show(&mut self, done: usize, all: usize) {
        if self.is_wanted && done < all {
            let left = self.since.elapsed().as_secs_f64() * (all - done) as f64 / done as f64;
            // The cursor goes back to the start, where whatever is printed next covers the bar.
            console::print(format!("\x1b[K[{:30}] {done}/{all}, {left:.0} s left\r", "=".repeat(30 * done / all)));
            self.is_shown = true;
        }
    }
}
