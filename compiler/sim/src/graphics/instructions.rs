//! Exports, and the instructions that read a fragment's inputs.

use opsmith_isa::{Opcode, Role};

use crate::alu::{Format, Type, unsupported};
use crate::error::{Result, fault};
use crate::machine::Context;
use crate::operand::{Operands, Source, Use};
use crate::raster::Coefficients;
use crate::value::{Lanes, Value, float, ones};
use crate::waits::Queue;
use crate::wave::{EXEC, Place, Wave};

/// What passes between a wave of a graphics stage and the hardware around it.
#[derive(Default)]
pub(crate) struct Port {
    /// What M0 must hold for the wave's inputs to be found.
    pub(super) primitive_mask: u64,
    /// Each quad's inputs.
    pub(super) quads: Vec<std::rc::Rc<[Coefficients]>>,
    pub(super) exports: Vec<Exported>,
}

/// What one export sent.
pub(super) struct Exported {
    pub target: u32,
    pub lanes: u64,
    pub is_last: bool,
    pub is_compressed: bool,
    pub marks_valid: bool,
    /// For each lane. A channel that was left out is undefined.
    pub data: Vec<[Value; 4]>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Channel {
    input: usize,
    channel: usize,
}

#[derive(Debug)]
pub(crate) enum Op {
    Export {
        target: u32,
        sources: [Option<Place>; 4],
        flags: [bool; 3],
    },
    /// Copies one coefficient.
    Move {
        to: Place,
        from: Channel,
        coefficient: usize,
    },
    /// Adds one change times `weight`: the first to the value at the first vertex, the second to the destination.
    Step {
        to: Place,
        from: Channel,
        coefficient: usize,
        weight: Source,
    },
    /// Spreads the coefficients over each quad's lanes.
    Load {
        to: Place,
        from: Channel,
    },
    /// The same steps, from a register that such a load filled.
    StepInRegisters {
        to: Place,
        coefficient: usize,
        sources: [Source; 3],
        wait: u64,
    },
}

impl Op {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let inst = operands.inst;
        if [Role::Clamp, Role::Omod, Role::RowEn].into_iter().any(|role| inst.flag(role)) {
            return Err(fault!(Unsupported, "this modifier of `{}` is not simulated", inst.opcode.name()));
        }
        let from = Channel { input: inst.imm(Role::Attr) as usize, channel: inst.imm(Role::AttrChan) as usize & 3 };
        let source = |operands: &Operands, role| operands.source(role, Type::Float(Format::F32));
        let second = usize::from(matches!(inst.opcode, Opcode::VInterpP2F32 | Opcode::VInterpP2F32Inreg));
        Ok(match inst.opcode {
            Opcode::Exp => {
                let mut sources = [None; 4];
                for (place, role) in sources.iter_mut().zip([Role::Src0, Role::Src1, Role::Src2, Role::Src3]) {
                    *place = operands.has(role).then(|| operands.read(role)).transpose()?;
                }
                Self::Export {
                    target: inst.imm(Role::Target) as u32,
                    sources,
                    flags: [Role::Done, Role::Compr, Role::Vm].map(|it| inst.flag(it)),
                }
            }
            Opcode::VInterpMovF32 => Self::Move {
                to: operands.write(Role::Vdst)?,
                from,
                coefficient: (inst.imm(Role::Param) as usize + 1) % 3,
            },
            Opcode::VInterpP1F32 | Opcode::VInterpP2F32 => {
                operands.read(Role::Src0)?;
                Self::Step {
                    to: operands.write(Role::Vdst)?,
                    from,
                    coefficient: 1 + second,
                    weight: source(operands, Role::Src0)?,
                }
            }
            Opcode::LdsParamLoad => Self::Load { to: operands.place(Role::Vdst)?, from },
            // Its own wait comes before its reads, so they are checked when it runs.
            Opcode::VInterpP10F32 | Opcode::VInterpP2F32Inreg => Self::StepInRegisters {
                to: operands.place(Role::Vdst)?,
                coefficient: 1 + second,
                sources: [source(operands, Role::Src0)?, source(operands, Role::Src1)?, source(operands, Role::Src2)?],
                wait: inst.imm(Role::WaitExp) as u64,
            },
            _ => return Err(unsupported(&inst)),
        })
    }

    pub(crate) fn run(&self, wave: &mut Wave, context: &mut Context) -> Result {
        let (exec, kernel, address) = (wave.exec(), context.kernel, context.address);
        let port =
            context.port.as_mut().ok_or_else(|| fault!(Trap, "only a graphics stage can run this instruction"))?;
        match *self {
            Self::Export { target, sources, flags: [is_last, is_compressed, marks_valid] } => {
                if port.exports.iter().any(|earlier| earlier.target == target) {
                    return Err(fault!(Trap, "the wave has exported to this target before"));
                }
                let read = |lane| sources.map(|source| source.map_or(Value::UNDEFINED, |place| wave.read(place, lane)));
                let data = (0..wave.lanes).map(read).collect();
                port.exports.push(Exported { target, lanes: exec, is_last, is_compressed, marks_valid, data });
                let ticket = wave.waits.issue(Queue::Export, kernel);
                sources
                    .into_iter()
                    .flatten()
                    .for_each(|place| wave.waits.hold([ticket; 2], Use::read(place), exec, address));
                wave.waits.hold([ticket; 2], Use::read(wave.mask(EXEC)), u64::MAX, address);
            }
            Self::Move { to, from, coefficient } => {
                port.check(from, wave)?;
                Lanes(exec).for_each(|lane| wave.write(to, lane, port.coefficients(from, lane)[coefficient]));
            }
            Self::Step { to, from, coefficient, weight } => {
                port.check(from, wave)?;
                for lane in Lanes(exec) {
                    let all = port.coefficients(from, lane);
                    let start = if coefficient == 1 { all[0] } else { wave.read(to, lane) };
                    wave.write(
                        to,
                        lane,
                        multiply_add(all[coefficient], weight.shape(wave.read(weight.place, lane)), start),
                    );
                }
            }
            Self::Load { to, from } => {
                port.check(from, wave)?;
                let quads = Lanes(exec).fold(0, |quads, lane| quads | 0xf << (lane & !3));
                for lane in Lanes(quads) {
                    wave.write(
                        to,
                        lane,
                        port.coefficients(from, lane).get(lane % 4).copied().unwrap_or(Value::UNDEFINED),
                    );
                }
                let ticket = wave.waits.issue(Queue::Export, kernel);
                wave.waits.expect(ticket, Use::write(to), quads, address, kernel)?;
            }
            Self::StepInRegisters { to, coefficient, sources, wait } => {
                wave.waits.wait(Queue::Export, wait);
                let [changes, weight, start] = sources.map(|source| Use::read(source.place));
                wave.waits.check(&[changes, weight, start, Use::write(to)], u64::MAX, exec, kernel)?;
                let read = |place: usize, lane| sources[place].shape(wave.read(sources[place].place, lane));
                let step = |lane: usize| {
                    let start = read(2, if coefficient == 1 { lane & !3 } else { lane });
                    (lane, multiply_add(read(0, lane & !3 | coefficient), read(1, lane), start))
                };
                let results: Vec<_> = Lanes(exec).map(step).collect();
                results.into_iter().for_each(|(lane, value)| wave.write(to, lane, value));
            }
        }
        Ok(())
    }
}

impl Port {
    fn check(&self, Channel { input, .. }: Channel, wave: &Wave) -> Result {
        let count = self.quads.first().map_or(0, |inputs| inputs.len());
        if input >= count {
            return Err(fault!(Memory, "input {input} is past the {count} that the registers ask for"));
        } else if wave.scalar(Place::M0).defined("m0")? != self.primitive_mask {
            return Err(fault!(Memory, "m0 does not hold the wave's primitive mask"));
        }
        Ok(())
    }

    fn coefficients(&self, from: Channel, lane: usize) -> [Value; 3] {
        self.quads.get(lane / 4).map_or([Value::UNDEFINED; 3], |inputs| inputs[from.input][from.channel])
    }
}

pub(super) fn multiply_add(a: Value, b: Value, c: Value) -> Value {
    let undefined = if a.undefined | b.undefined | c.undefined == 0 { 0 } else { ones(32) };
    Value { undefined, ..Value::from_f32((f64::from(float(a)) * f64::from(float(b)) + f64::from(float(c))) as f32) }
}
