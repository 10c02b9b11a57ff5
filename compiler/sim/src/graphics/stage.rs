//! Starts and runs the waves of one stage.

use opsmith_isa::Feature;
use opsmith_isa::object::pal::{Stage, UserData};

use super::instructions::{Exported, Port};
use crate::error::{Fault, Result, fault};
use crate::machine::Machine;
use crate::value::Value;
use crate::wave::{EXEC, FLAT_SCRATCH, Place, State, Wave};

pub(super) struct Runner<'a> {
    pub machine: Machine<'a, 'static>,
    pub stage: Stage,
    /// What each user SGPR gets.
    pub user_data: Vec<Value>,
}

/// The application's and the draw's values, which user SGPRs may ask for.
pub(super) struct UserValues {
    pub entries: [u64; 4],
    pub others: [(UserData, u64); 5],
}

impl UserValues {
    pub(super) fn get(&self, source: Option<UserData>) -> Value {
        let other = |source| self.others.iter().find(|(other, _)| *other == source).map(|(_, value)| value);
        let found = source.and_then(|source| self.entries.get(source.0 as usize).or(other(source)));
        found.map_or(Value::UNDEFINED, |&bits| Value::known(bits).field(0, 32))
    }
}

pub(super) fn set_sgpr(wave: &mut Wave, slot: usize, value: Value) {
    wave.set_scalar(Place::Scalar { slot, dwords: 1 }, value);
}

impl Runner<'_> {
    pub(super) fn port(&mut self) -> &mut Port {
        self.machine.context.port.get_or_insert_default()
    }

    pub(super) fn lanes(&self) -> usize {
        self.machine.context.kernel.lanes
    }

    /// The SGPR after the user data.
    pub(super) fn first_system_sgpr(&self) -> usize {
        self.stage.first_user_sgpr() as usize + self.user_data.len()
    }

    /// A wave that has its user data and its scratch, and room for so many input VGPRs.
    pub(super) fn start(&mut self, exec: u64, input_vgprs: usize) -> Result<Wave> {
        let context = &mut self.machine.context;
        let kernel = context.kernel;
        if input_vgprs > kernel.vgprs {
            return Err(fault!(Object, "a stage's inputs take {input_vgprs} VGPRs, and it allocates {}", kernel.vgprs));
        }
        let mut wave = kernel.blank_wave(0, context.stats.waves);
        context.stats.waves += 1;
        wave.set_scalar(Place::Scalar { slot: EXEC, dwords: 2 }, Value::known(exec));
        (self.stage.first_user_sgpr() as usize..)
            .zip(&self.user_data)
            .for_each(|(slot, &value)| set_sgpr(&mut wave, slot, value));
        let offset = wave.scratch_offset;
        if kernel.private_bytes > 0 && kernel.target.has(Feature::ArchitectedFlatScratch) {
            wave.set_scalar(Place::Scalar { slot: FLAT_SCRATCH, dwords: 2 }, Value::known(kernel.flat_scratch(offset)));
        } else if kernel.private_bytes > 0 {
            set_sgpr(
                &mut wave,
                self.first_system_sgpr() + usize::from(self.stage == Stage::Pixel),
                Value::known(offset),
            );
        }
        Ok(wave)
    }

    /// Runs a wave to its end, and gives its exports. `describe` says what a lane works on.
    pub(super) fn run(&mut self, mut wave: Wave, describe: impl Fn(usize) -> String) -> Result<Vec<Exported>> {
        let last_step = self.machine.context.stats.instructions.saturating_add(self.machine.step_limit);
        while wave.state != State::Ended {
            wave.state = State::Running;
            if let Err(Fault { kind, message, lane }) = self.machine.take_turn(&mut wave, last_step) {
                let address = self.machine.context.address;
                let (instruction, subject) = (self.machine.program.text(address), describe(lane.unwrap_or(0)));
                return Err(Fault::new(kind, format!("`{instruction}` at {address:#x}, {subject}: {message}")));
            }
        }
        *self.machine.context.stats.cycles.get_or_insert(0) += wave.waits.clock.now();
        Ok(std::mem::take(&mut self.port().exports))
    }
}

/// Checks that exactly the last of these exports says that it is.
pub(super) fn check_last<'a>(exports: impl DoubleEndedIterator<Item = &'a Exported>, what: &str) -> Result {
    let mut backwards = exports.rev();
    if backwards.next().is_some_and(|last| last.is_last) && backwards.all(|earlier| !earlier.is_last) {
        return Ok(());
    }
    Err(fault!(Trap, "a wave must export {what}, and mark exactly the last such export `done`"))
}
