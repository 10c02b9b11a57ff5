//! Runs a dispatch: one workgroup after another, and the waves of each in turns.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use opsmith_isa::Role;
use opsmith_isa::object::{CodeObject, LoadedKernel, SectionKind};
use opsmith_job::{Job, Outcome, Stats};

use crate::arguments::Launch;
use crate::error::{Fault, Result, fault};
use crate::graphics::Port;
use crate::kernel::Kernel;
use crate::memory::{Lds, Memory, Region};
use crate::operand::Operands;
use crate::program::{Action, Op, Program};
use crate::value::{Bytes, Lanes};
use crate::vector::Columns;
use crate::wave::{Place, State, Wave};
use crate::{Error, Nudge, Options, Site};

/// The instructions in a wave's turn. Turns let a wave spin on a flag that another one sets.
const TURN: u64 = 10_000;

pub(crate) struct Trace<'a> {
    pub wave: u64,
    pub line: &'a mut dyn FnMut(&str),
}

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
    unsettled: HashMap<usize, (u64, u64)>,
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
    trace: Option<Trace<'b>>,
    pub step_limit: u64,
}

pub(crate) fn dispatch(bytes: &[u8], job: &Job, options: &Options, trace: Option<Trace>) -> Result<Outcome, Error> {
    let object = CodeObject::read(bytes).map_err(|error| fault!(Object, "{error}"))?;
    let loaded = entry_point(&object, job)?;
    let metadata = loaded
        .metadata
        .as_ref()
        .ok_or_else(|| fault!(Object, "the kernel `{}` has no metadata, so its arguments are unknown", loaded.name))?;
    let kernel = Kernel::new(loaded.descriptor, loaded.entry)?;

    let mut memory = Memory::default();
    let image = object.load(Memory::base(0));
    let writable =
        object.sections().iter().any(|section| matches!(section.kind, SectionKind::Writable | SectionKind::Zeroed));
    memory.add(Region {
        name: "the code object".into(),
        bytes: Bytes::known(image.clone()),
        writable,
        argument: None,
    })?;
    let launch = Launch::new(&kernel, metadata, job, &mut memory)?;
    let waves = launch.items().div_ceil(kernel.lanes) as u64;
    let total = job.groups.iter().fold(waves, |total, &groups| total.saturating_mul(groups.into()));
    if let Some(trace) = trace.as_ref().filter(|trace| trace.wave >= total) {
        return Err(
            fault!(Job, "there is no wave {} to trace: the dispatch has {total}, counted from 0", trace.wave).into()
        );
    }

    let mut machine = Machine { trace, ..Machine::new(&kernel, &object, &image, memory, options) };
    for group in job.group_ids() {
        machine.run_group(&launch, group, waves)?;
    }
    Ok(machine.outcome())
}

fn entry_point<'a>(object: &'a CodeObject, job: &Job) -> Result<&'a LoadedKernel> {
    let names = || object.kernels().iter().map(|kernel| format!("`{}`", kernel.name)).collect::<Vec<_>>().join(", ");
    match (&job.entry, object.kernels()) {
        (_, []) => Err(fault!(Object, "the code object has no kernel")),
        (None, [only]) => Ok(only),
        (None, _) => Err(fault!(Job, "the job needs an \"entry\", one of {}", names())),
        (Some(name), _) => {
            object.kernel(name).ok_or_else(|| fault!(Job, "there is no kernel `{name}`, only {}", names()))
        }
    }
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

    fn run_group(&mut self, launch: &Launch, group: [u32; 3], count: u64) -> Result<(), Error> {
        let context = &mut self.context;
        let start = |index| context.kernel.start_wave(launch, group, index as usize, context.stats.waves + index);
        let mut waves: Vec<_> = (0..count).map(start).collect();
        context.stats.waves += count;
        (context.lds, context.barrier) = (Lds::new(launch.lds_bytes), Barrier::default());
        let (last_step, mut opened) = (context.stats.instructions.saturating_add(self.step_limit), 0);
        while !waves.is_empty() {
            for wave in &mut waves {
                self.take_turn(wave, last_step).map_err(|fault| self.locate(fault, group, wave))?;
            }
            let ended = waves.iter().filter(|wave| wave.state == State::Ended);
            *self.context.stats.cycles.get_or_insert(0) += ended.map(|wave| wave.waits.clock.now()).sum::<u64>();
            waves.retain(|wave| wave.state != State::Ended);
            let arrived = waves.iter().map(|wave| wave.arrivals).min().unwrap_or(0);
            if arrived > opened {
                opened = arrived;
                self.context.lds.unsettled = std::mem::take(&mut self.context.barrier.unsettled);
            }
            // Those that have arrived least often always go on, so the workgroup cannot stand still.
            for wave in waves.iter_mut().filter(|wave| wave.state == State::Sleeping || wave.arrivals <= opened) {
                wave.state = State::Running;
            }
        }
        Ok(())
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

    fn locate(&self, Fault { kind, message, lane }: Fault, group: [u32; 3], wave: &Wave) -> Error {
        let address = self.context.address;
        let site =
            Site { address, location: None, instruction: self.program.text(address), group, wave: wave.number, lane };
        Error { kind, message, site: Some(Box::new(site)) }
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

/// An executed instruction, and the new value of each register that it wrote.
fn describe(op: &Op, wave: &Wave, context: &Context) -> String {
    let (kernel, inst) = (context.kernel, op.decoded.inst);
    let mut written: Vec<_> = op.uses.iter().filter(|used| used.writes).map(|used| used.place).collect();
    if written.is_empty() {
        let operands = Operands { kernel, inst, uses: Vec::new() };
        written.extend([Role::Vdst, Role::Sdst].into_iter().filter_map(|role| operands.place(role).ok()));
    }
    if inst.opcode.implicit_defs().contains(opsmith_isa::Implicit::SCC) {
        written.push(Place::Scc);
    }
    written.retain(|place| !matches!(place, Place::Constant(_)));
    written.dedup();
    let mut line = format!("{:6x}: {}", context.address, inst.display(kernel.target));
    for register in written.iter().flat_map(|place| (0..place.dwords()).map(|dword| place.part(dword, 1))) {
        let lanes = if matches!(register, Place::Vector { .. }) { wave.exec() } else { 1 };
        let mut values: Vec<_> = Lanes(lanes).map(|lane| wave.read(register, lane)).collect();
        if values.iter().all(|value| *value == values[0]) {
            values.truncate(1);
        }
        _ = write!(line, "\n          {} =", kernel.register_name(register));
        values.iter().for_each(|value| _ = write!(line, " {value:x}"));
    }
    line
}
