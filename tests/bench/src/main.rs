//! Measures opsmith beside its peers, in the same run. Each module is one task of `cargo xtask bench`.

use opsmith_harness::Task;

#[rustfmt::skip]
const TASKS: &[Task] = &[
];

fn main() -> std::process::ExitCode {
    opsmith_harness::main("cargo xtask bench", TASKS)
}
