//! The sequencer: it runs a wave's control flow instructions.

use std::collections::BTreeMap;
use std::rc::Rc;

use opsmith_isa::terascale::{
    Cf, Cond, Field, Inst, Location, Opcode, Processor, Program, Select, Setting, Shader, Stage,
};
use opsmith_job::{Outcome, Stats};

use super::bindings::{Bindings, Memory};
use super::masks::{Masks, whole_quads};
use super::operations::Mode;
use super::wave::{Exported, State, UNDEFINED, Wave};
use super::writes::InFlight;
use crate::Options;
use crate::error::{Fault, Result, fault};
use crate::trace::Trace;
use crate::value::{Bytes, Column, Lanes};

/// The control flow instructions that a wave runs before the next one has its turn.
const TURN: usize = 1024;

/// One shader, ready to run waves.
pub(super) struct Machine<'a> {
    pub shader: &'a Shader,
    pub processor: Processor,
    program: Rc<Program>,
    pub bindings: Bindings,
    pub mode: Mode,
    /// The registers that the shader declares.
    pub gprs: usize,
    /// The current workgroup's shared memory.
    pub lds: Bytes,
    pub in_flight: InFlight,
    /// The instruction that is running.
    pub at: Location,
    pub stats: Stats,
    step_limit: u64,
    /// The count of instructions at which the current workgroup or wave is given up.
    last_step: u64,
    /// The first warning of each instruction.
    pub warnings: BTreeMap<Location, String>,
    pub trace: Option<Trace<'a>>,
}

/// What a control flow instruction does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Nothing,
    FetchShader,
    Alu,
    Fetch,
    Export,
    Write,
    WaitAck,
    Push,
    Pop,
    Jump,
    Else,
    StartLoop,
    EndLoop,
    Break,
    Continue,
    Kill,
}

impl Action {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        use Opcode::*;
        Some(match opcode {
            Nop | CfEnd | AluExt => Self::Nothing,
            CallFs => Self::FetchShader,
            Alu | AluPushBefore | AluPopAfter | AluPop2After | AluElseAfter | AluBreak | AluContinue => Self::Alu,
            Tex | TexAck | Vtx | VtxAck | VtxTc | VtxTcAck => Self::Fetch,
            Export | ExportDone => Self::Export,
            MemRat | MemRatNocache => Self::Write,
            WaitAck => Self::WaitAck,
            Push => Self::Push,
            Pop => Self::Pop,
            Jump => Self::Jump,
            Else => Self::Else,
            LoopStartDx10 => Self::StartLoop,
            LoopEnd => Self::EndLoop,
            LoopBreak => Self::Break,
            LoopContinue => Self::Continue,
            Kill => Self::Kill,
            _ => return None,
        })
    }
}

pub(super) fn unsupported(opcode: Opcode) -> Fault {
    fault!(Unsupported, "`{}` is not simulated", opcode.name())
}

/// Refuses an instruction that sets any of these fields.
pub(super) fn refuse_fields(inst: &Inst, fields: &[Field]) -> Result {
    let set = fields.iter().find(|&&field| inst.is(field));
    set.map_or(Ok(()), |field| Err(fault!(Unsupported, "its field {} is not simulated", field.name())))
}

pub(super) fn selects(inst: &Inst, field: Field) -> [Select; 4] {
    inst.swizzle(field).map_or([Select::Mask; 4], |swizzle| swizzle.0)
}

impl<'a> Machine<'a> {
    pub(super) fn new(shader: &'a Shader, bindings: Bindings, options: &Options) -> Result<Self> {
        let is_on = |setting| shader.meta.stage == Stage::Compute && shader.get(setting) != 0;
        if is_on(Setting::CsRounding) {
            return Err(fault!(Unsupported, "only rounding to nearest is simulated"));
        }
        let mode = Mode {
            reads_denormals: is_on(Setting::CsDenormalsIn),
            gives_denormals: is_on(Setting::CsDenormalsOut),
            clamps_nan: shader.get(shader.meta.stage.settings()[2]) != 0,
            nudge: options.nudge,
        };
        Ok(Self {
            shader,
            processor: shader.processor,
            program: Rc::new(shader.program().map_err(|error| fault!(Object, "{error}"))?),
            bindings,
            mode,
            gprs: shader.gprs() as usize,
            lds: Bytes::default(),
            in_flight: InFlight::default(),
            at: Location::Cf(0),
            stats: Stats::default(),
            step_limit: options.step_limit,
            last_step: 0,
            warnings: BTreeMap::new(),
            trace: None,
        })
    }

    pub(super) fn lanes(&self) -> usize {
        self.processor.limits().wave_size as usize
    }

    /// Starts a workgroup, or a graphics stage's wave, with so much shared memory.
    pub(super) fn start_group(&mut self, lds_bytes: u32) {
        (self.lds, self.in_flight) = (Bytes::undefined(lds_bytes as usize), InFlight::default());
        self.last_step = self.stats.instructions.saturating_add(self.step_limit);
    }

    /// A wave whose first `inputs` registers are about to be filled.
    pub(super) fn start_wave(&mut self, masks: Masks, inputs: usize) -> Result<Wave> {
        if inputs > self.gprs {
            return Err(fault!(Register, "the shader's inputs take {inputs} registers, and it declares {}", self.gprs));
        }
        self.stats.waves += 1;
        Ok(Wave::new(self.stats.waves - 1, self.gprs + self.processor.limits().clause_temporaries as usize, masks))
    }

    /// Runs a graphics stage's wave to its end. `describe` says what a lane works on.
    pub(super) fn finish(
        &mut self,
        wave: &mut Wave,
        memory: &mut Memory,
        describe: impl Fn(usize) -> String,
    ) -> Result {
        self.start_group(0);
        while wave.state != State::Ended {
            self.take_turn(wave, memory).map_err(|Fault { kind, message, lane }| {
                let (text, at, subject) = (self.text(self.at), self.at, describe(lane.unwrap_or(0)));
                Fault::new(kind, format!("`{text}` at {at}, {subject}: {message}"))
            })?;
        }
        Ok(())
    }

    /// Runs a wave until it ends or waits, or its turn is over.
    pub(super) fn take_turn(&mut self, wave: &mut Wave, memory: &mut Memory) -> Result {
        let program = self.program.clone();
        wave.state = State::Running;
        for _ in 0..TURN {
            let cf = program.cf.get(wave.next).ok_or_else(|| fault!(Trap, "the wave runs past the program's end"))?;
            self.control(cf, wave, memory)?;
            if wave.state != State::Running {
                break;
            }
        }
        Ok(())
    }

    /// Makes `at` the running instruction.
    pub(super) fn step(&mut self, at: Location) -> Result {
        (self.at, self.stats.instructions) = (at, self.stats.instructions + 1);
        if self.stats.instructions > self.last_step {
            return Err(fault!(StepLimit, "it has not ended after {} instructions", self.step_limit));
        }
        Ok(())
    }

    fn control(&mut self, cf: &Cf, wave: &mut Wave, memory: &mut Memory) -> Result {
        let (index, inst) = (wave.next, &cf.inst);
        if wave.suspended.is_none() {
            self.step(Location::Cf(index))?;
            self.record(wave, || [(format!("active = {:016x}", wave.masks.active), None)]);
        }
        let action = Action::of(inst.opcode).ok_or_else(|| unsupported(inst.opcode))?;
        refuse_fields(inst, &[Field::AltConst, Field::GprRel])?;
        if inst.symbol(Field::Cond) != Some(Cond::Active) {
            return Err(fault!(Unsupported, "conditions on boolean constants are not simulated"));
        }
        let masks = &wave.masks;
        let lanes = match () {
            _ if inst.is(Field::WholeQuad) && self.shader.meta.stage == Stage::Fragment => whole_quads(masks.active),
            _ if inst.is(Field::ValidPixel) => masks.active & masks.valid,
            _ => masks.active,
        };
        let mut target = None;
        match action {
            Action::Alu => self.alu_clause(cf, self.program.windows(index), lanes, wave, memory)?,
            Action::Fetch => {
                for (place, fetch) in cf.fetches().iter().enumerate().filter(|_| lanes != 0) {
                    self.step(Location::Fetch(index, place))?;
                    self.fetch(fetch, lanes, wave, memory)?;
                }
            }
            Action::FetchShader if !self.shader.meta.attributes.is_empty() => {
                return Err(fault!(
                    Unsupported,
                    "only an empty fetch shader is simulated; fetch attributes with `vfetch`"
                ));
            }
            Action::Export => self.export(inst, lanes & wave.masks.valid, wave),
            Action::Write => self.write(inst, lanes, wave, memory)?,
            Action::WaitAck => self.in_flight.wait(wave.number, inst.get(Field::Addr) as usize),
            _ => target = branch(action, inst, index, lanes, &mut wave.masks)?,
        }
        if wave.state == State::Running {
            wave.next = target.unwrap_or(index + 1);
            wave.state = if inst.ends() { State::Ended } else { State::Running };
        }
        Ok(())
    }

    fn export(&self, inst: &Inst, lanes: u64, wave: &mut Wave) {
        let selects = selects(inst, Field::Sel);
        for (gpr, place) in (inst.get(Field::Gpr) as usize..).zip(inst.exports(self.processor).flatten()) {
            let values = wave.swizzled(gpr, selects);
            let exported = wave.exports.entry(place).or_insert(Exported { lanes: 0, channels: [UNDEFINED; 4] });
            exported.lanes |= lanes;
            for channel in (0..4).filter(|&channel| selects[channel] != Select::Mask) {
                Lanes(lanes).for_each(|lane| exported.channels[channel][lane] = values[channel][lane]);
            }
        }
    }

    /// The assembly of an instruction, or of all of a group.
    pub(super) fn text(&self, at: Location) -> String {
        match at {
            Location::Cf(index) => self.program.cf[index].inst.to_text(self.processor),
            Location::Fetch(index, place) => self.program.cf[index].fetches()[place].to_text(self.processor),
            Location::Group(index, place, slot) => {
                let operations = self.program.cf[index].groups()[place].iter();
                let chosen = operations.filter(|&(own, _)| slot.is_none_or(|slot| slot == own));
                Vec::from_iter(chosen.map(|(_, alu)| alu.to_string())).join(" || ")
            }
        }
    }

    /// Traces the running instruction, with some notes. A note may be the name of a column, with its lanes.
    pub(super) fn record<'c, N>(&mut self, wave: &Wave, notes: impl FnOnce() -> N)
    where
        N: IntoIterator<Item = (String, Option<(&'c Column, u64)>)>,
    {
        if self.trace.as_ref().is_none_or(|trace| trace.wave != wave.number) {
            return;
        }
        let mut text = match self.at {
            Location::Cf(index) => format!("{index}: {}", self.text(self.at)),
            Location::Fetch(index, place) | Location::Group(index, place, _) => {
                format!("{index}.{place}: {}", self.text(self.at))
            }
        };
        for (note, values) in notes() {
            text += &format!("\n    {note}");
            if let Some((column, lanes)) = values {
                text += " =";
                text.extend(Lanes(lanes).map(|lane| format!(" {:x}", column[lane])));
            }
        }
        self.trace.iter_mut().for_each(|trace| (trace.line)(&text));
    }

    /// Adds the work that was done, and the warnings.
    pub(super) fn report(&self, outcome: &mut Outcome) {
        outcome.stats += self.stats;
        outcome.stats.alu_groups.get_or_insert(0);
        outcome.warnings.extend(self.warnings.iter().map(|(&at, text)| format!("`{}` at {at}: {text}", self.text(at))));
    }
}

/// Does what changes only the masks, and gives the target of a jump that is taken. `lanes` pass the instruction's test.
///
/// The manuals' prose has `jump` and `else` pop first. Their tables, LLVM and Mesa have them pop only if they jump.
fn branch(action: Action, inst: &Inst, index: usize, lanes: u64, masks: &mut Masks) -> Result<Option<usize>> {
    refuse_fields(inst, &[Field::WholeQuad])?;
    let pops = inst.get(Field::PopCount) as usize;
    let skips = |masks: &mut Masks, is_taken: bool| {
        masks.pop(if is_taken { pops } else { 0 });
        is_taken
    };
    let jumps = match action {
        Action::Jump => skips(masks, lanes == 0),
        // Drivers aim a lone push at the next instruction, and count on it even when no lane is active.
        Action::Push | Action::StartLoop if lanes == 0 && inst.target() != Some(index + 1) => skips(masks, true),
        Action::Push => {
            masks.push();
            masks.active = lanes;
            false
        }
        Action::StartLoop => {
            masks.start_loop();
            masks.leave(masks.active & !lanes, true);
            false
        }
        Action::Else => {
            masks.invert();
            skips(masks, masks.active == 0)
        }
        Action::Pop => {
            masks.pop(pops);
            masks.active &= if inst.is(Field::ValidPixel) { masks.valid } else { u64::MAX };
            false
        }
        Action::Break | Action::Continue => {
            masks.leave(lanes, action == Action::Break);
            masks.unwind()
        }
        Action::EndLoop => masks.end_turn(),
        Action::Kill => {
            masks.valid &= !lanes;
            false
        }
        _ => false,
    };
    Ok(inst.target().filter(|_| jumps))
}
