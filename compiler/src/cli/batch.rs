//! Independent pieces of work on all cores, with their results taken in order.

use std::collections::BTreeMap;
use std::io::Write;
use std::num::NonZero;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread::{self, Scope, ScopedJoinHandle};

use super::Result;

/// glslang and naga recurse over the source. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 256 << 20;

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok()
}

/// Runs `work` on a deep stack, or on this one if the system grants no other.
pub(super) fn on_deep_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    thread::scope(|scope| match spawn(scope, &work) {
        Some(thread) => thread.join().unwrap_or_else(|panic| resume_unwind(panic)),
        None => work(),
    })
}

/// Does `work` on each item and passes the results to `finish` in the items' order, until that fails.
pub(super) fn run<I: Sync, T: Send>(
    items: &[I],
    threads: Option<NonZero<usize>>,
    show_progress: bool,
    work: impl Fn(&I) -> T + Sync,
    mut finish: impl FnMut(T) -> Result,
) -> Result {
    if let [only] = items {
        return finish(work(only));
    }
    let threads = threads.or(thread::available_parallelism().ok()).map_or(1, NonZero::get).min(items.len());
    let next = AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let worker = |sender: mpsc::Sender<_>| {
            let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len());
            std::iter::from_fn(claim).try_for_each(|index| sender.send((index, work(&items[index])))).ok()
        };
        let started = (0..threads).filter_map(|_| {
            let sender = sender.clone();
            spawn(scope, move || worker(sender))
        });
        if started.count() == 0 {
            worker(sender.clone());
        }
        drop(sender);
        let (mut waiting, mut finished) = (BTreeMap::new(), 0);
        for (done, (index, result)) in results.into_iter().enumerate() {
            waiting.insert(index, result);
            progress(show_progress, "");
            while let Some(result) = waiting.remove(&finished) {
                finish(result)?;
                finished += 1;
            }
            let bar = "=".repeat(30 * (done + 1) / items.len());
            progress(show_progress && finished < items.len(), &format!("[{bar:30}] {}/{}", done + 1, items.len()));
        }
        Ok(())
    })
}

fn progress(show: bool, line: &str) {
    if show {
        _ = write!(std::io::stderr(), "\r\x1b[K{line}");
    }
}
