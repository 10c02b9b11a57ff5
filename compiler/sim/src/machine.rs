//! Executes a wave's instructions, for a dispatch or for a stage of a draw.

use std::collections::{BTreeMap, HashMap};

use opsmith_isa::object::CodeObject;
use opsmith_job::{Outcome, Stats};

use crate::error::{Result, fault};
use crate::graphics::Port;
use crate::kernel::Kernel;
use crate::memory::{Lds, Memory};
use crate::program::{Action, Op, Program};
use crate::trace::{Trace, describe};
use crate::vector::Columns;
use crate::wave::{State, Wave};
use crate::{Nudge, Options};

/// The instructions in a wave's turn. Turns let a wave spin on a flag that another one sets.
const TURN: u64 = 10_000;

/// Everything outside a wave that an instruction can reach.
pub(crate) struct Context<'a> {
    pub kernel: &'a Kernel,
    pub nudge: Nudge,
    pub memory: Memory,
    pub lds: Lds,
    pub barrier: Barrier,
    /// Where the code object is loaded.
    pub image: u64,
    /// The running instruction, as an offset into the image.
    pub address: u64,
    /// The first warning of each instruction, by its address.
    pub warnings: BTreeMap<u64, String>,
    pub stats: Stats,
    /// The hardware around a graphics stage.
    pub port: Option<Port>,
}

/// The workgroup's barrier. A wave that has ended counts as having arrived.
#[derive(Default)]
pub(crate) struct Barrier {
    /// The most times that any wave has arrived.
    arrivals: u64,
    /// What becomes [`Lds::unsettled`] when the barrier opens.
    pub unsettled: HashMap<usize, (u64, u64)>,
}

impl Barrier {
    /// Tells whether the wave is the first.
    pub(crate) fn arrive(&mut self, wave: &mut Wave) -> bool {
        self.unsettled.extend(wave.waits.lds_stores().map(|(dword, address)| (dword, (wave.number, address))));
        wave.arrivals += 1;
        let first = wave.arrivals > self.arrivals;
        self.arrivals = self.arrivals.max(wave.arrivals);
        first
    }
}

pub(crate) struct Machine<'a, 'b> {
    pub context: Context<'a>,
    pub program: Program<'a>,
    columns: Box<Columns>,
    pub trace: Option<Trace<'b>>,
    pub step_limit: u64,
}

impl<'a> Machine<'a, '_> {
    /// The first region of `memory` is `image`.
    pub(crate) fn new(
        kernel: &'a Kernel,
        object: &CodeObject,
        image: &'a [u8],
        memory: Memory,
        options: &Options,
    ) -> Self {
        let context = Context {
            kernel,
            nudge: options.nudge,
            memory,
            lds: Lds::new(0),
            barrier: Barrier::default(),
            image: Memory::base(0),
            address: 0,
            warnings: BTreeMap::new(),
            stats: Stats::default(),
            port: None,
        };
        let program = Program::new(kernel, object, image);
        Self { context, program, columns: Columns::new(), trace: None, step_limit: options.step_limit }
    }

    pub(crate) fn take_turn(&mut self, wave: &mut Wave, last_step: u64) -> Result {
        let end = self.context.stats.instructions + TURN;
        while matches!(wave.state, State::Running) && self.context.stats.instructions < end {
            self.context.address = wave.pc;
            if self.context.stats.instructions == last_step {
                return Err(fault!(
                    StepLimit,
                    "the workgroup is still running at the step limit of {} instructions",
                    self.step_limit
                ));
            }
            self.context.stats.instructions += 1;
            let op = self.program.fetch(wave.pc)?;
            wave.pc += op.decoded.size as u64;
            self.program.pass_hazards(&op, wave)?;
            wave.waits.check(&op.uses, op.filter, wave.exec(), self.context.kernel)?;
            wave.waits.clock.issue(op.cost, &op.uses);
            match op.action {
                Action::Vector(_) if wave.mode.indexes_registers() => self.execute_indexed(&op, wave)?,
                _ => self.execute(&op, wave)?,
            }
        }
        Ok(())
    }

    fn execute_indexed(&mut self, op: &Op, wave: &mut Wave) -> Result {
        let op = self.program.indexed(op, wave)?;
        wave.waits.check(&op.uses, op.filter, wave.exec(), self.context.kernel)?;
        self.execute(&op, wave)
    }

    fn execute(&mut self, op: &Op, wave: &mut Wave) -> Result {
        let context = &mut self.context;
        match &op.action {
            Action::Control(op) => op.run(wave, context)?,
            Action::Scalar(op) => op.run(wave, context.nudge),
            Action::Vector(op) => op.run(wave, &mut self.columns, context.nudge),
            Action::CrossLane(op) => op.run(wave, &mut self.columns, context.kernel, context.address)?,
            Action::ScalarLoad(op) => op.run(wave, context)?,
            Action::Access(op) => op.run(wave, context)?,
            Action::Formatted(op) => op.run(wave, context)?,
            Action::Image(op) => op.run(wave, context)?,
            Action::Graphics(op) => op.run(wave, context)?,
            Action::Relative => return self.execute_indexed(op, wave),
        }
        context.stats.memory_operations +=
            matches!(op.action, Action::ScalarLoad(_) | Action::Access(_) | Action::Formatted(_) | Action::Image(_))
                as u64;
        if let Some(trace) = &mut self.trace
            && trace.wave == wave.number
        {
            (trace.line)(&describe(op, wave, context));
        }
        if op.writes_exec { wave.check_exec() } else { Ok(()) }
    }

    pub(crate) fn outcome(self) -> Outcome {
        let Context { memory, warnings, stats, .. } = self.context;
        let mut outcome = Outcome::default();
        outcome.stats = stats;
        outcome.buffers = memory
            .regions
            .into_iter()
            .filter_map(|region| Some((region.argument?, region.bytes.into_data())))
            .collect();
        let warning = |(address, text)| format!("`{}` at {address:#x}: {text}", self.program.text(address));
        outcome.warnings = warnings.into_iter().map(warning).collect();
        outcome
    }
}
