//! Compares opsmith with outside tools, live. Each module is one task of `cargo xtask crosscheck`.

use opsmith_harness::Task;

#[rustfmt::skip]
const TASKS: &[Task] = &[
];

fn main() -> std::process::ExitCode {
    opsmith_harness::main("cargo xtask crosscheck", TASKS)
}
