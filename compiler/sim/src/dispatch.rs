//! Runs a dispatch: one workgroup after another, and the waves of each in turns.

use opsmith_isa::object::{CodeObject, LoadedKernel, SectionKind};
use opsmith_job::{Job, Outcome};

use crate::error::{Fault, Result, fault};
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::machine::{Barrier, Machine};
use crate::memory::{Lds, Memory, Region};
use crate::trace::Trace;
use crate::value::Bytes;
use crate::wave::{State, Wave};
use crate::{Error, Options, Site};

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
    trace.iter().try_for_each(|trace| trace.check(job, waves))?;

    let mut machine = Machine::new(&kernel, &object, &image, memory, options);
    machine.trace = trace;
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

impl Machine<'_, '_> {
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

    fn locate(&self, Fault { kind, message, lane }: Fault, group: [u32; 3], wave: &Wave) -> Error {
        let address = self.context.address;
        let site =
            Site { address, location: None, instruction: self.program.text(address), group, wave: wave.number, lane };
        Error { kind, message, site: Some(Box::new(site)) }
    }
}
