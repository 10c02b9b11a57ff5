//! The TeraScale (R600 to Cayman) back end of the opsmith GPU compiler: optimized IR to one shader for each stage.
//!
//! | Stage | Module |
//! |---|---|
//! | Vertex and fragment shaders, as IR with their inputs and exports | `graphics` |
//! | Resources, and IR that rules can match | `prepare` |
//! | Scalar instructions with virtual registers | `select`, `rules` |
//! | Control flow that the hardware has | `structure` |
//! | Dead code, vector operands and copies | `tidy`, `bundle`, `coalesce` |
//! | Groups, channels and clauses | `pack` |
//! | GPRs | `allocate`, `check` |
//! | The program | `emit` |
//!
//! # Invariants
//! - Which instruction does an operation is in `grammars/rules/terascale`, and what a group may hold is for
//!   `opsmith-isa` to say. Code here asks a processor for features and opcodes, never for its name.
//! - What cannot be compiled is refused by name.

mod allocate;
mod bundle;
mod check;
mod coalesce;
mod emit;
#[rustfmt::skip]
mod generated {
    pub(crate) mod select;
}
mod graphics;
mod live;
mod machine;
mod pack;
mod prepare;
mod rules;
mod select;
mod structure;
mod tidy;

pub use graphics::compile_pipeline;
pub use opsmith_backend::pipeline::PipelineError;
use opsmith_ir::{Denormals, Diagnostic, Module, Position, Stage};
use opsmith_isa::terascale::{self as isa, Group, Processor, Setting, Shader};

use pack::Freedom;
use prepare::{Program, Resources};

/// The GPRs of a SIMD's lane, which the waves of a workgroup must share, less two sets of clause temporaries.
const SIMD_GPRS: u32 = 248;

/// Tried in turn, until the registers suffice.
const FREEDOMS: [Freedom; 3] = [
    Freedom { gprs: 20, reach: 24, is_lazy: false },
    Freedom { gprs: 0, reach: 0, is_lazy: false },
    Freedom { gprs: 0, reach: 0, is_lazy: true },
];

/// How to compile.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Makes a load outside its buffer give zero, and drops a store there.
    pub robust_buffers: bool,
    /// Refuses a shader rather than use more GPRs than this.
    pub max_gprs: Option<u32>,
    /// Proves the register allocation right with a slow, independent checker.
    pub check_allocation: bool,
    /// The vertex and target formats that graphics stages are compiled for.
    pub pipeline: opsmith_job::Pipeline,
    /// Is shown each entry point once it is lowered.
    pub observer: opsmith_opt::Observer,
}

/// A shader, and what it takes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// Its code, register settings and bindings.
    pub shader: Shader,
    /// Control-flow instructions, fetches and ALU operations together.
    pub instructions: usize,
    /// Groups of ALU operations, which issue one at a time.
    pub alu_groups: usize,
    /// Registers of four channels.
    pub gprs: u32,
    /// Workgroup memory.
    pub lds_bytes: u32,
    /// The occupancy, as registers limit it.
    pub waves_per_simd: u32,
}

/// Compiles the compute shader or kernel of a specialized module whose calls are inlined.
pub fn compile(module: Module, processor: Processor, options: &Options) -> Result<Output, Diagnostic> {
    let [entry] = &module.entry_points[..] else {
        let count = module.entry_points.len();
        let message = format!("a file for {processor} holds one entry point, and the module has {count}");
        return Err(Diagnostic::new(Position::Unknown, message));
    };
    let refuse = |message: String| Diagnostic::new(module.functions[entry.function].position, message);
    if !matches!(entry.stage, Stage::Compute | Stage::Kernel) {
        let (name, stage) = (&entry.name, entry.stage);
        return Err(refuse(format!("`{name}` is a {stage:?} shader, which cannot be compiled for {processor}")));
    } else if !processor.has(isa::Feature::Compute) {
        return Err(refuse(format!("compute shaders cannot be compiled for {processor}")));
    }
    prepare::check_features(&module, processor)?;
    let keeps_denormals = match entry.float_controls[1].denormals {
        Denormals::Unspecified => entry.stage == Stage::Kernel,
        asked => asked == Denormals::Preserve,
    };
    let mut resources = Resources::new(processor, isa::Stage::Compute, &entry.name);
    let mut program = Program::new(module, &mut resources, options)?;
    // The local id, and the workgroup's.
    program.input_gprs = 2;
    let mut output = compile_program(&program, resources, options)?;
    output.shader.set(Setting::LdsDwords, output.lds_bytes.div_ceil(4));
    output.shader.set(Setting::CsDenormalsIn, keeps_denormals.into());
    output.shader.set(Setting::CsDenormalsOut, keeps_denormals.into());
    Ok(output)
}

fn compile_program(program: &Program, mut resources: Resources, options: &Options) -> Result<Output, Diagnostic> {
    options.observer.after(opsmith_opt::Pass::Lower, &program.module);
    let (processor, limits, name) = (program.processor, program.processor.limits(), resources.meta.entry.clone());
    let refuse = |message: String| Diagnostic::new(program.function().position, message);
    let fault = |cause: String| refuse(format!("internal error, please report it: {cause}"));
    let waves = program.invocations.div_ceil(limits.wave_size);
    let budget = limits.gprs.min(SIMD_GPRS / waves).min(options.max_gprs.unwrap_or(u32::MAX));
    let too_many = |gprs| {
        let sharing = if SIMD_GPRS / waves < limits.gprs {
            format!(" for a workgroup of {}", program.invocations)
        } else {
            String::new()
        };
        refuse(format!("`{name}` needs {gprs} registers, and {processor} has {budget}{sharing}"))
    };
    let arrays = program.input_gprs..program.input_gprs + program.memory.private_bytes.div_ceil(16);
    if arrays.end > budget {
        return Err(too_many(arrays.end));
    }

    let (mut blocks, mut registers) = select::select(program, &mut resources)?;
    tidy::remove_dead_code(&mut blocks, &registers);
    bundle::bundle(&mut blocks, &mut registers);
    coalesce::coalesce(&mut blocks, &registers);
    tidy::remove_empty_arms(&mut blocks);
    let mut fewest = u32::MAX;
    for freedom in FREEDOMS {
        let mut registers = registers.clone();
        let mut packed = pack::pack(&blocks, &mut registers, processor, freedom).map_err(fault)?;
        let gprs = allocate::allocate(&mut packed, &mut registers, arrays.clone());
        if gprs > budget {
            fewest = fewest.min(gprs);
            continue;
        }
        if options.check_allocation {
            check::check(&packed, &registers, arrays).map_err(fault)?;
        }
        let code = emit::emit(packed, &registers, processor).map_err(fault)?;
        let (depth, most) = (code.stack_depth(processor), limits.stack_entries);
        if depth > most {
            return Err(refuse(format!(
                "the control flow of `{name}` needs {depth} stack entries, and {processor} has {most}"
            )));
        }
        let mut shader = Shader::new(processor, resources.meta, &code).map_err(|error| fault(error.to_string()))?;
        // An array may reach further than any instruction says.
        shader.set(shader.meta.stage.settings()[0], gprs.max(shader.gprs()));
        let (alu_groups, operations) = (code.groups().count(), code.groups().flat_map(Group::iter).count());
        let instructions = operations + code.cf.iter().map(|cf| 1 + cf.fetches().len()).sum::<usize>();
        let (lds_bytes, waves_per_simd) = (program.memory.lds_bytes, SIMD_GPRS / gprs.max(1));
        return Ok(Output { shader, instructions, alu_groups, gprs, lds_bytes, waves_per_simd });
    }
    Err(too_many(fewest))
}
