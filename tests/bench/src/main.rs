//! Measures opsmith beside its peers, in the same run. Each module is one task of `cargo xtask bench`.

mod amd_assembler;
mod compile;
mod graphics;
mod growth;
mod llvm_compile;
mod llvm_reader;
mod plot;
mod ratios;
mod spirv_compile;
mod spirv_tools;
mod start;
mod terascale;

use opsmith_harness::Task;
use ratios::Ratios;

#[rustfmt::skip]
const TASKS: &[Task] = &[
    Task { name: "llvm-reader", about: "How fast LLVM IR is read", run: llvm_reader::speed },
    Task { name: "llvm-growth", about: "What ten times the blocks cost the structurizer", run: llvm_reader::growth },
    Task { name: "llvm-time", about: "Compiling tinygrad's kernels, beside opt -O2 and llc", run: llvm_compile::time },
    Task { name: "llvm-code", about: "What their code costs on the simulator, beside llc's", run: llvm_compile::code },
    Task { name: "growth", about: "What ten times the shader costs", run: growth::run },
    Task { name: "compile-amd", about: "ggml's kernels for AMD; with --aco, beside Mesa's ACO", run: compile::run },
    Task { name: "terascale-groups", about: "The ALU groups of tinygrad's kernels on cypress and cayman, beside llc's", run: terascale::groups },
    Task { name: "terascale-time", about: "Compiling a vertex and a fragment shader for TeraScale", run: terascale::time },
    Task { name: "compile-spirv", about: "The size of our SPIR-V and the time to make it, beside spirv-opt -O", run: spirv_compile::run },
    Task { name: "amd-assembler", about: "as and dis, beside llvm-mc and llvm-objdump", run: amd_assembler::run },
    Task { name: "spirv-tools", about: "as, dis and validate beside SPIRV-Tools, and the library beside rspirv", run: spirv_tools::run },
    Task { name: "graphics", about: "Compiling a vertex and a fragment shader, and drawing with them", run: graphics::run },
    Task { name: "start", about: "A whole process on a small shader, beside glslang", run: start::run },
];

fn main() -> std::process::ExitCode {
    opsmith_harness::main("cargo xtask bench", TASKS)
}
