//! Measures opsmith beside its peers, in the same run. Each module is one task of `cargo xtask bench`.

mod amd_assembler;

use opsmith_harness::Task;

#[rustfmt::skip]
const TASKS: &[Task] = &[
    Task { name: "amd-assembler", about: "as and dis, beside llvm-mc and llvm-objdump", run: amd_assembler::run },
];

fn main() -> std::process::ExitCode {
    opsmith_harness::main("cargo xtask bench", TASKS)
}
