//! Runs the workgroups of a compute shader, one after another.

use opsmith_isa::terascale::{Location, Setting, Stage};
use opsmith_job::{Job, Outcome};

use super::arguments;
use super::bindings::{Bindings, Memory};
use super::machine::Machine;
use super::masks::Masks;
use super::wave::{State, Wave};
use crate::error::{Fault, Result, fault};
use crate::trace::Trace;
use crate::value::{Value, ones};
use crate::{Error, Options, Site, job};

/// The bytes of a control flow instruction.
const WORD_BYTES: u64 = 8;

pub(crate) fn dispatch(file: &[u8], job: &Job, options: &Options, trace: Option<Trace>) -> Result<Outcome, Error> {
    let shader = super::read(file, Stage::Compute)?;
    if let Some(entry) = job.entry.as_ref().filter(|&entry| *entry != shader.meta.entry) {
        return Err(fault!(Job, "there is no kernel `{entry}`; the file has `{}`", shader.meta.entry).into());
    }
    let limits = shader.processor.limits();
    let (size, mut memory) =
        (job::group_size(job, shader.meta.group_size, limits.group_size)?, Memory::new(job, "job")?);
    let mut lds_bytes = 4 * shader.get(Setting::LdsDwords);
    let arguments = arguments::of_dispatch(&shader, job, size, &mut lds_bytes, &memory)?;
    job::check_lds(lds_bytes as usize, shader.processor, limits.lds_bytes)?;
    let mut machine = Machine::new(&shader, Bindings::new(&shader, job, arguments, &[], &mut memory)?, options)?;
    let waves = size.iter().product::<u32>().div_ceil(machine.lanes() as u32);
    trace.iter().try_for_each(|trace| trace.check(job, waves.into()))?;
    machine.trace = trace.map(|Trace { wave, line }| Trace { wave, line });
    for id in job.group_ids() {
        machine.start_group(lds_bytes);
        let waves = start_waves(&mut machine, id, size)?;
        run_group(&mut machine, waves, id, &mut memory)?;
    }
    let mut outcome = memory.outcome(job);
    machine.report(&mut outcome);
    Ok(outcome)
}

/// A lane's id is in r0, and its workgroup's in r1.
fn start_waves(machine: &mut Machine, id: [u32; 3], [width, height, depth]: [u32; 3]) -> Result<Vec<Wave>> {
    let (items, lanes) = (width * height * depth, machine.lanes() as u32);
    let start = |place: u32| {
        let count = (items - place * lanes).min(lanes);
        let mut wave = Wave { place, ..machine.start_wave(Masks::new(ones(count), ones(count)), 1)? };
        for (lane, item) in (place * lanes..).take(count as usize).enumerate() {
            // LLVM declares one register if it does not read the second.
            for (gpr, ids) in [[item % width, item / width % height, item / width / height], id].into_iter().enumerate()
            {
                wave.set(gpr, lane, ids.map(|id| Value::known(id.into())));
            }
        }
        Ok(wave)
    };
    (0..items.div_ceil(lanes)).map(start).collect()
}

fn run_group(machine: &mut Machine, mut waves: Vec<Wave>, group: [u32; 3], memory: &mut Memory) -> Result<(), Error> {
    let locate = |machine: &Machine, wave: &Wave, at: Location, Fault { kind, message, lane }| {
        let (address, instruction) = (WORD_BYTES * wave.next as u64, machine.text(at));
        let site = Site { address, location: Some(at), instruction, group, wave: wave.number, lane };
        Error { kind, message, site: Some(Box::new(site)) }
    };
    loop {
        for wave in waves.iter_mut().filter(|wave| wave.state == State::Running) {
            machine.take_turn(wave, memory).map_err(|fault| locate(machine, wave, machine.at, fault))?;
        }
        let first = |state| waves.iter().find(|wave| wave.state == state);
        match [State::Running, State::AtBarrier, State::Ended].map(first) {
            [Some(_), ..] => {}
            [_, None, _] => return Ok(()),
            [_, Some(waiting), Some(ended)] => {
                let fault = fault!(StepLimit, "its barrier waits for wave {}, which has ended", ended.number);
                return Err(locate(machine, waiting, Location::Cf(waiting.next), fault));
            }
            _ => {
                machine.in_flight.pass_barrier();
                waves.iter_mut().for_each(|wave| wave.state = State::Running);
            }
        }
    }
}
