//! Stands in for `guard.rs` where there are no signals.

use std::sync::Arc;

use super::console::Console;

pub(super) fn watch<T>(_: &Arc<Console>, _file: &str, _source_bytes: usize, read: impl FnOnce() -> T) -> T {
    read()
}

pub(super) fn add_source(_bytes: usize) {}

pub(super) fn allow_restart() {}

pub(super) fn survive_large_files() {}

pub(super) fn let_stack_grow(_bytes: usize) -> bool {
    false
}
