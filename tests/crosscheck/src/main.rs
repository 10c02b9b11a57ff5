//! Compares opsmith with outside tools, live. Each module is one task of `cargo xtask crosscheck`.

mod amd_files;
mod amd_images;
mod amd_shaders;
mod builds;
mod damage;
mod front_ends;
mod simulator;
mod spirv_compile;
mod terascale;
mod terascale_compile;
mod updates;

mod draw;
mod passes;
mod random;
mod spirv;

mod amd_instructions;

use opsmith_harness::Task;

#[rustfmt::skip]
const TASKS: &[Task] = &[
    Task { name: "source-glsl", about: "GLSL of every stage and age, against spirv-val", run: front_ends::glsl },
    Task { name: "source-wgsl", about: "WGSL, against spirv-val, and for gfx1100", run: front_ends::wgsl },
    Task { name: "source-inline-types", about: "Inline SPIR-V types, through spirv-val and spirv-as", run: front_ends::inline_types },
    Task { name: "source-triples", about: "Triples, extension lists and the translator mode, against llc", run: front_ends::triples },
    Task { name: "damage", about: "The cases, cut short or with bytes changed: a result or a diagnostic, within 10 s and 1 GB", run: damage::run },
    Task { name: "builds-ninja", about: "The CMake example rebuilds just the shaders that include an edited file", run: builds::ninja },
    Task { name: "builds-script", about: "With --full, the example of a Cargo build script", run: builds::build_script },
    Task { name: "builds-libraries", about: "With --full, a new project on each library alone, with no C or C++", run: builds::libraries },
    Task { name: "builds-install", about: "With --full, installing from git and from the packaged crates", run: builds::install },
    Task { name: "passes", about: "The cases on the interpreter after lowering; with --full, after each stage", run: passes::run },
    Task { name: "random", about: "Random programs through the passes and on the simulator; with --full, 10,000", run: random::run },
    Task { name: "random-terascale", about: "The same with no subgroups or doubles, on cypress and cayman", run: random::terascale },
    Task { name: "compile-terascale", about: "The vertex and fragment shaders that OpenGL 3.3 could run, for each TeraScale generation", run: terascale_compile::run },
    Task { name: "compile-spirv-shaders", about: "The shaders compiled for each Vulkan: spirv-val, and the same interface", run: spirv_compile::shaders },
    Task { name: "compile-spirv-own", about: "The file tests and random programs as SPIR-V, through spirv-val", run: spirv_compile::own },
    Task { name: "compile-spirv-triples", about: "What each triple and extension list decides, against llc", run: spirv_compile::triples },
    Task { name: "amd-files", about: "Hand-written AMD assembly, against llvm-mc and ld.lld", run: amd_files::files },
    Task { name: "amd-descriptors", about: "Every directive of a kernel descriptor, against llvm-mc", run: amd_files::descriptors },
    Task { name: "amd-compiled", about: "llc's assembly and LLVM's code objects, through as and dis", run: amd_files::compiled },
    Task { name: "amd-shaders", about: "The shaders and the WGSL workloads compiled for each generation, through llvm-objdump", run: amd_shaders::run },
    Task { name: "amd-images", about: "The instruction for each dimension and variant of an image access, against llc", run: amd_images::run },
    Task { name: "draw-lavapipe", about: "Scenes on the simulator, against lavapipe's pictures", run: draw::lavapipe },
    Task { name: "draw-compute", about: "Compute shaders with images on the interpreter and the simulator, against lavapipe", run: draw::jobs },
    Task { name: "draw-variants", about: "llc's code for each image intrinsic on the simulator, against lavapipe", run: draw::variants },
    Task { name: "draw-llc", about: "llc's code for interpolation and exports, on the simulator", run: draw::llc },
    Task { name: "draw-aco", about: "Vertex set-up and exports, against ACO's", run: draw::aco },
    Task { name: "sim-tinygrad", about: "llc's code for tinygrad's kernels, on the simulator", run: simulator::tinygrad },
    Task { name: "sim-opencl", about: "llc's code for the OpenCL cases that need no library, on the simulator", run: simulator::opencl },
    Task { name: "sim-operations", about: "llc's code for each operation and type on the simulator, against lli", run: simulator::operations },
    Task { name: "sim-hazards", about: "The hazard tracker, against where llc puts its gaps", run: simulator::hazards },
    Task { name: "sim-sequences", about: "The same on random sequences of instructions", run: simulator::sequences },
    Task { name: "sim-removals", about: "Working code with one wait or gap removed, which the simulator must catch", run: simulator::removals },
    Task { name: "terascale-llc", about: "llc's code for R600 to Cayman: its listing, its bytes, and lli's results on the simulator", run: terascale::run },
    Task { name: "amd-random", about: "Random words for each processor, through dis and as", run: amd_files::random_words },
    Task { name: "updates-spirv", about: "Three releases of the SPIR-V grammars, through import and regen", run: updates::spirv },
    Task { name: "updates-amd", about: "Two releases of LLVM's records, through import and regen", run: updates::amd },
    Task { name: "updates-inputs", about: "Import from a source tree and from compressed records, and a killed import", run: updates::inputs::run },
    Task { name: "updates-made-up", about: "Made-up releases, through to the rebuilt command", run: updates::made_up },
    Task { name: "amd-instructions", about: "Every AMD encoding, and illegal operands, against llvm-mc and llvm-objdump", run: amd_instructions::run },
    Task { name: "amd-words", about: "Random words decode to text that gives the same words", run: amd_instructions::words::run },
    Task { name: "spirv-text", about: "dis and as on real modules, against SPIRV-Tools", run: spirv::text::run },
    Task { name: "spirv-grammar", about: "dis and as on every opcode and enumerant, against SPIRV-Tools", run: spirv::grammar::run },
    Task { name: "spirv-validate", about: "validate on real modules and their mutants, against spirv-val", run: spirv::mutants::run },
    Task { name: "spirv-rules", about: "The verdicts of the validator's file tests, against spirv-val", run: spirv::rules::run },
];

fn main() -> std::process::ExitCode {
    if let Some(result) = draw::as_child() {
        return u8::from(result.inspect_err(|error| eprintln!("{error:#}")).is_err()).into();
    }
    opsmith_harness::main("cargo xtask crosscheck", TASKS)
}
