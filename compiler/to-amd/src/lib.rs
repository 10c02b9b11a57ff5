//! The AMD back end of the opsmith GPU compiler: optimized IR to a loadable HSA code object.
//!
//! | Stage | Module |
//! |---|---|
//! | Vertex and fragment shaders, as IR with their inputs and exports | `graphics` |
//! | The kernel ABI, and IR that rules can match | `prepare` |
//! | Which values and branches differ between lanes | `divergence` |
//! | Machine instructions with virtual registers | `select`, `rules` |
//! | An order that hides latency | `schedule` |
//! | Registers and spills | `allocate` |
//! | Waits, dual issue, hazards, clauses, encodings and branches | `finish` |
//!
//! # Invariants
//! - Which instruction does an operation is in `grammars/rules/amd`, and what an instruction accepts is in the tables of
//!   `opsmith-isa`. Code here asks a processor for features and opcodes, never for its name.
//! - What cannot be compiled is refused by name.

mod allocate;
mod by_opcode;
mod dead_code;
mod divergence;
mod finish;
#[rustfmt::skip]
mod generated {
    pub(crate) mod select;
}
mod graphics;
mod live;
mod machine;
mod prepare;
mod rules;
mod schedule;
mod select;

use opsmith_ir::{Diagnostic, Module, Position};
use opsmith_isa::object::{self, Kernel};
use opsmith_isa::{Target, occupancy};

use allocate::{Budget, Exhausted, Usage};
pub use graphics::{PipelineError, compile_pipeline};
use machine::File;
use prepare::Program;

/// How to compile.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// Makes a load outside its buffer give zero, and drops a store there.
    pub robust_buffers: bool,
    /// Spills rather than use more vector registers than this.
    pub max_vgprs: Option<u32>,
    /// Spills rather than use more scalar registers than this.
    pub max_sgprs: Option<u32>,
    /// Spills rather than let registers limit a SIMD to fewer waves than this.
    pub min_waves: Option<u32>,
    /// Proves the register allocation right with a slow, independent checker.
    pub check_allocation: bool,
    /// The vertex and target formats that graphics stages are compiled for.
    pub pipeline: opsmith_job::Pipeline,
    /// Whether to fill [`Report::positions`]. The code is the same either way.
    #[doc(hidden)]
    pub keep_positions: bool,
    /// Is shown each entry point once it is lowered.
    #[doc(hidden)]
    pub observer: opsmith_opt::Observer,
}

/// A code object, and its kernels as they were written into it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// The loadable ELF file.
    pub bytes: Vec<u8>,
    /// One for each entry point, with what the file does not say about it.
    pub kernels: Vec<(Kernel, Report)>,
}

/// What compiling one entry point found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Report {
    /// How many instructions it has.
    pub instructions: usize,
    /// Where its instructions came from, by their offsets in bytes. Spills, waits and the like are left out.
    pub positions: Vec<(usize, Position)>,
}

/// Compiles each entry point of a specialized module whose calls are inlined.
pub fn compile(module: Module, target: Target, options: &Options) -> Result<Output, Diagnostic> {
    let refuse = |message: String| Diagnostic::new(Position::Unknown, message);
    check_target(target)?;
    if module.entry_points.is_empty() {
        return Err(refuse("the module has no entry point".to_owned()));
    }
    let (mut kernels, mut reports) = (Vec::new(), Vec::new());
    let count = module.entry_points.len();
    for (index, mut module) in std::iter::repeat_n(module, count).enumerate() {
        module.entry_points = vec![module.entry_points.swap_remove(index)];
        let (kernel, report) = compile_kernel(&Program::new(module, None, target, options)?, options)?;
        kernels.push(kernel);
        reports.push(report);
    }
    let bytes = object::write(target, &kernels).map_err(|error| refuse(error.to_string()))?;
    Ok(Output { bytes, kernels: kernels.into_iter().zip(reports).collect() })
}

fn check_target(target: Target) -> Result<(), Diagnostic> {
    if target.processor.is_reviewed() {
        return Ok(());
    }
    let cause = "its hazards and features have not been reviewed";
    Err(Diagnostic::new(Position::Unknown, format!("{target} can be assembled for, but not compiled for: {cause}")))
}

fn compile_kernel(program: &Program, options: &Options) -> Result<(Kernel, Report), Diagnostic> {
    options.observer.after(opsmith_opt::Pass::Lower, &program.module);
    let (target, position) = (program.target, program.function().position);
    let fault = |cause: String| Diagnostic::new(position, format!("internal error, please report it: {cause}"));
    let budget = budget(program, options).map_err(|cause| Diagnostic::new(position, cause))?;
    // Scratch costs registers and a prologue, so a kernel gets it only once it is known to spill.
    for with_scratch in [false, true] {
        let mut kernel = program.kernel();
        let (mut code, frame) = select::select(program, &mut kernel, with_scratch)?;
        dead_code::remove(&mut code);
        let usage = fit(&mut code, target, &kernel, budget).map_err(|Exhausted(file)| {
            let (count, kind) = if file == File::Vector { (budget.vgprs, "vector") } else { (budget.sgprs, "scalar") };
            Diagnostic::new(
                position,
                format!("`{}` does not fit in {count} {kind} registers, even with spills", kernel.name),
            )
        })?;
        if usage.vector_slots > 0 && !frame.has_scratch {
            continue;
        }
        if options.check_allocation {
            allocate::check::check(&code).map_err(fault)?;
        }
        let code = finish::finish(code, target, &frame, &usage).map_err(fault)?;
        (kernel.code, kernel.data_references) = (code.words, code.data_reference.into_iter().collect());
        (kernel.sgprs, kernel.vgprs) = (usage.sgprs, usage.vgprs);
        (kernel.sgpr_spills, kernel.vgpr_spills) = (usage.scalar_slots, usage.vector_slots);
        kernel.scratch_bytes = frame.scratch_bytes + 4 * usage.vector_slots;
        let waves = occupancy::waves_per_simd(target, &kernel.resources(target));
        // A workgroup is spread over a pair of compute units only to fit more waves: LDS is further away there.
        let mut on_one_unit = kernel.resources(target);
        on_one_unit.wgp_mode = false;
        kernel.wgp_mode &= occupancy::waves_per_simd(target, &on_one_unit) < waves;
        let waves = occupancy::waves_per_simd(target, &kernel.resources(target));
        if let Some(wanted) = options.min_waves.filter(|&wanted| waves < wanted) {
            let cause = format!(
                "its workgroup's size and memory leave `{}` {waves} waves on a SIMD, not {wanted}",
                kernel.name
            );
            return Err(Diagnostic::new(position, cause));
        }
        let positions = code.positions.into_iter().map(|(word, position)| (4 * word, position)).collect();
        return Ok((kernel, Report { instructions: code.instructions, positions }));
    }
    Err(fault("a kernel with scratch has none".to_owned()))
}

/// Schedules and allocates `code`, for the best occupancy that its live values allow.
fn fit(code: &mut machine::Function, target: Target, kernel: &Kernel, budget: Budget) -> Result<Usage, Exhausted> {
    let pressure = schedule::Pressure::of(code);
    let (peak, ideal) = (pressure.peak(), free_registers(target, kernel, 0, budget));
    // Both sides of a copy count towards the peak, though most come to share a register.
    let needed =
        if peak > ideal.vgprs { allocate::allocate(code, target, budget)?.usage.all_vgprs().min(peak) } else { peak };
    let aim = free_registers(target, kernel, needed, budget);
    let schedule = |code: &machine::Function, vgprs| {
        schedule::schedule(code, &pressure, target, Budget { vgprs: vgprs + (peak - needed), ..aim })
    };
    let mut order = schedule(code, aim.vgprs);
    order.swap(code);
    let mut allocation = allocate::allocate(code, target, budget)?;
    // Tuples left more gaps than the scheduler allowed for.
    let excess = allocation.usage.all_vgprs().saturating_sub(aim.vgprs);
    if excess > 0 && needed < aim.vgprs {
        order.swap(code);
        schedule(code, aim.vgprs.saturating_sub(2 * excess).min(needed)).swap(code);
        allocation = allocate::allocate(code, target, budget)?;
    }
    Ok(allocation.apply(code))
}

/// The most registers within `budget` that cost no more occupancy than `vgprs` do.
fn free_registers(target: Target, kernel: &Kernel, vgprs: u32, budget: Budget) -> Budget {
    let mut resources = kernel.resources(target);
    resources.vgprs = vgprs;
    let waves = occupancy::waves_per_simd(target, &resources).max(1);
    Budget {
        sgprs: occupancy::sgpr_budget(target, waves).min(budget.sgprs),
        vgprs: occupancy::vgpr_budget(target, waves).min(budget.vgprs),
    }
}

/// The registers with which one workgroup still fits, and which the options allow.
fn budget(program: &Program, options: &Options) -> Result<Budget, String> {
    let (target, most) = (program.target, occupancy::max_waves(program.target));
    let waves = occupancy::min_waves(target, program.max_group_size, false).max(options.min_waves.unwrap_or(1));
    if waves > most {
        return Err(format!("{target} runs at most {most} waves on a SIMD, not {waves}"));
    }
    Ok(Budget {
        sgprs: occupancy::sgpr_budget(target, waves).min(options.max_sgprs.unwrap_or(u32::MAX)),
        vgprs: occupancy::vgpr_budget(target, waves).min(options.max_vgprs.unwrap_or(u32::MAX)),
    })
}
