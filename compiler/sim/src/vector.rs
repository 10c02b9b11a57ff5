//! Vector arithmetic in all its forms: plain, SDWA, DPP, packed, mixed and dual.

use opsmith_isa::{Feature, Form, Half, Implicit, Opcode, Role};

use crate::Nudge;
use crate::alu::{self, Behaviour, Format, Function, Lane, Rounding, Shape, Type};
use crate::cross_lane::Dpp;
use crate::error::{Result, fault};
use crate::operand::{Operands, Source, Use};
use crate::value::{Column, Lanes, MAX_LANES, Value, ones, signed};
use crate::wave::{EXEC, Place, VCC, Wave};

/// What becomes of the bits of a register that a narrow result does not fill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Rest {
    Zero,
    /// Zero below the result, and its sign above.
    Sign,
    Keep,
}

#[derive(Debug, Clone, Copy)]
struct Destination {
    place: Place,
    low: u32,
    bits: u32,
    rest: Rest,
}

/// One computation over the lanes. Packed and dual instructions have two.
#[derive(Debug, Clone)]
struct Part {
    function: Function,
    sources: [Source; 3],
    /// The lane mask that gives each lane its flag.
    flags_in: Place,
    destination: Destination,
    /// Those that take the flags.
    flags_out: [Place; 2],
}

#[derive(Debug)]
pub(crate) struct Op {
    parts: Vec<Part>,
    dpp: Option<Dpp>,
}

/// Room for an instruction's operands, kept from one to the next.
pub(crate) struct Columns {
    pub sources: [Column; 3],
    pub results: [Column; 2],
}

impl Columns {
    pub(crate) fn new() -> Box<Self> {
        Box::new(Self { sources: [[Value::ZERO; MAX_LANES]; 3], results: [[Value::ZERO; MAX_LANES]; 2] })
    }
}

impl Op {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let inst = operands.inst;
        let mut parts = Vec::new();
        for half in inst.halves().map_or(vec![inst], Vec::from) {
            operands.inst = half;
            parts.extend(Part::all(operands)?);
        }
        operands.inst = inst;
        let dpp = Dpp::of(&inst)?;
        let halves_apart = operands.kernel.target.has(Feature::IndependentHalves);
        for Part { sources, flags_in, destination, flags_out, .. } in &parts {
            for source in sources {
                operands.note(Use { half: source.half(), ..Use::read(source.place) });
            }
            operands.note(Use::read(*flags_in));
            let field = Source { low: destination.low, bits: destination.bits, ..Source::NONE };
            let half = field.half().filter(|_| halves_apart && destination.rest == Rest::Keep);
            operands.note(Use { half, ..Use::write(destination.place) });
            for place in flags_out {
                operands.note(Use::write(*place));
            }
        }
        if dpp.as_ref().is_some_and(Dpp::fetches_inactive_lanes) {
            operands.read_every_lane(Role::Src0)?;
        }
        Ok(Self { parts, dpp })
    }

    pub(crate) fn run(&self, wave: &mut Wave, columns: &mut Columns, nudge: Nudge) {
        let exec = wave.exec();
        let (mut active, mut flags) = (exec, [Value::ZERO; 2]);
        for (index, part) in self.parts.iter().enumerate() {
            for (at, (source, column)) in part.sources.iter().zip(&mut columns.sources).enumerate() {
                wave.read_column(source.place, column);
                if let (0, Some(dpp)) = (at, &self.dpp) {
                    active = dpp.shuffle(column, exec, wave.lanes);
                }
                if !source.is_plain() {
                    Lanes(active).for_each(|lane| column[lane] = source.shape(column[lane]));
                }
            }
            let lane = Lane::new(part.function, wave.mode, nudge);
            flags[index] =
                compute(lane, active, &columns.sources, wave.scalar(part.flags_in), &mut columns.results[index]);
        }
        for (index, part) in self.parts.iter().enumerate() {
            part.destination.write(wave, active, &columns.results[index]);
            wave.set_scalar(part.flags_out[0], flags[index]);
            wave.set_scalar(part.flags_out[1], flags[index]);
        }
    }
}

/// Fills `results` in the active lanes, and gives their flags as a mask.
fn compute(mut lane: Lane, mut active: u64, [a, b, c]: &[Column; 3], flags: Value, results: &mut Column) -> Value {
    let mut flags_out = Value::ZERO;
    while active != 0 {
        let at = active.trailing_zeros() as usize;
        active &= active - 1;
        lane.index = at;
        let flag = Value { bits: flags.bits >> at & 1, undefined: flags.undefined >> at & 1 };
        let (result, flag) = lane.evaluate(a[at], b[at], c[at], flag);
        results[at] = result;
        flags_out.bits |= flag.bits << at;
        flags_out.undefined |= flag.undefined << at;
    }
    flags_out
}

impl Destination {
    fn whole(place: Place) -> Self {
        Self { place, low: 0, bits: 32 * place.dwords() as u32, rest: Rest::Zero }
    }

    fn half(place: Place, half: Half) -> Self {
        Self { place, low: if half == Half::High { 16 } else { 0 }, bits: 16, rest: Rest::Keep }
    }

    fn write(&self, wave: &mut Wave, active: u64, results: &Column) {
        if self.place == Place::NONE {
            return;
        }
        for lane in Lanes(active) {
            let result = results[lane];
            let value = match self.rest {
                _ if self.bits >= 32 => result,
                Rest::Zero => Value::ZERO.with_field(self.low, self.bits, result),
                Rest::Sign => Value::ZERO.with_field(self.low, 32 - self.low, result.sign_extended(self.bits)),
                Rest::Keep => wave.read(self.place, lane).with_field(self.low, self.bits, result),
            };
            wave.write(self.place, lane, value);
        }
    }
}

impl Part {
    fn all(operands: &Operands) -> Result<Vec<Self>> {
        let behaviour = alu::behaviour(&operands.inst)?;
        let mut part = Self::plain(operands, &behaviour)?;
        match behaviour.shape {
            Shape::Plain if operands.inst.form == Form::Sdwa => part.select_fields(operands)?,
            Shape::Plain => {}
            Shape::Packed => return Ok(vec![part.packed(operands, Half::Low)?, part.packed(operands, Half::High)?]),
            Shape::PackedMove => {
                let select = |at: usize| {
                    let low = 32 * (operands.inst.imm(Role::OpSel) >> at & 1) as u32;
                    let source = Source { low, bits: 32, ..Source::whole(part.sources[at].place) };
                    let destination = Destination::whole(part.destination.place.part(at, 1));
                    Self { sources: [source, Source::NONE, Source::NONE], destination, ..part.clone() }
                };
                return Ok(vec![select(0), select(1)]);
            }
            Shape::Swap => {
                let (source, destination) = (part.sources[0], part.destination);
                let mut back = part.clone();
                back.sources[0] = Source { place: destination.place, low: destination.low, ..source };
                back.destination = Destination { place: source.place, low: source.low, ..destination };
                return Ok(vec![part, back]);
            }
            Shape::Mixed(half) => part.mix(operands, half),
            Shape::Dot => part.negate_halves(operands)?,
        }
        Ok(vec![part])
    }

    fn plain(operands: &Operands, behaviour: &Behaviour) -> Result<Self> {
        let inst = &operands.inst;
        let mut sources = [Source::NONE; 3];
        for ((source, &role), ty) in sources.iter_mut().zip(behaviour.roles).zip(behaviour.function.sources) {
            *source = operands.source(role, ty)?;
        }
        let flags_in = match behaviour.flag_role {
            Some(role) => operands.place(role)?,
            None if inst.opcode.implicit_uses().contains(Implicit::VCC) => operands.mask(VCC),
            None => Place::NONE,
        };
        let mut destination = Destination::whole(operands.place(Role::Vdst)?);
        if behaviour.function.result.bits() == 16 {
            destination =
                Destination::half(destination.place, if inst.high_half(Role::Vdst) { Half::High } else { Half::Low });
            if destination.low == 0 && clears_high_half(operands) {
                destination.rest = Rest::Zero;
            }
        }
        let sets_exec = inst.opcode.implicit_defs().contains(Implicit::EXEC);
        let flags_out = [operands.place(Role::Sdst)?, if sets_exec { operands.mask(EXEC) } else { Place::NONE }];
        Ok(Self { function: behaviour.function, sources, flags_in, destination, flags_out })
    }

    /// SDWA.
    fn select_fields(&mut self, operands: &Operands) -> Result {
        let inst = &operands.inst;
        let field = |role| match inst.imm(role) as u32 {
            byte @ 0..=3 => Ok((8 * byte, 8)),
            word @ 4..=5 => Ok((16 * (word - 4), 16)),
            6 => Ok((0, 32)),
            other => Err(fault!(Unsupported, "the SDWA selector {other} is reserved")),
        };
        for (source, (role, selector)) in
            self.sources.iter_mut().zip([(Role::Src0, Role::Src0Sel), (Role::Src1, Role::Src1Sel)])
        {
            let (low, bits) = field(selector)?;
            source.extend = (inst.mods(role).sext && bits < source.bits).then_some(ones(source.bits));
            (source.low, source.bits) = (low, bits.min(source.bits));
        }
        let (low, bits) = field(Role::DstSel)?;
        let rest = match inst.imm(Role::DstUnused) {
            _ if bits == 32 => Rest::Zero,
            0 => Rest::Zero,
            1 => Rest::Sign,
            _ => Rest::Keep,
        };
        self.destination = Destination { low, bits: bits.min(self.destination.bits), rest, ..self.destination };
        Ok(())
    }

    /// One half of a packed instruction.
    fn packed(&self, operands: &Operands, half: Half) -> Result<Self> {
        let inst = &operands.inst;
        let high = half == Half::High;
        let (select, negate) = if high { (Role::OpSelHi, Role::NegHi) } else { (Role::OpSel, Role::NegLo) };
        // The short form of v_pk_fmac_f16 has no selectors.
        let selectors = inst.get(select).map_or(-i64::from(high), |_| inst.imm(select));
        let mut part = self.clone();
        for (at, source) in part.sources.iter_mut().enumerate() {
            source.low = source.bits * (selectors >> at & 1) as u32;
            let is_float = matches!(self.function.sources[at], Type::Float(_));
            source.flip = u64::from(is_float && inst.imm(negate) >> at & 1 != 0) << (source.bits - 1);
        }
        part.destination = match self.function.result.bits() {
            16 => Destination::half(self.destination.place, half),
            _ => Destination::whole(self.destination.place.part(high.into(), 1)),
        };
        Ok(part)
    }

    /// A multiply-add whose sources are each f32 or either half of a register.
    fn mix(&mut self, operands: &Operands, half: Option<Half>) {
        let inst = &operands.inst;
        for (at, role) in [Role::Src0, Role::Src1, Role::Src2].into_iter().enumerate() {
            let bit = |role| inst.imm(role) >> at & 1 != 0;
            let (ty, low) =
                if bit(Role::OpSelHi) { (Type::F16, 16 * u32::from(bit(Role::OpSel))) } else { (Type::F32, 0) };
            let place = match self.sources[at].place {
                // The tables read an inline constant as f16, and the hardware as the source's own type.
                Place::Constant(bits) if ty == Type::F32 && is_inline_half(bits, operands) => {
                    Place::Constant(match signed(bits, 16) {
                        integer @ -16..=64 => u64::from(integer as u32),
                        _ if bits == INVERSE_TWO_PI_F16 => (0.5 * std::f32::consts::FRAC_1_PI).to_bits().into(),
                        _ => Format::F32.encode(Format::F16.decode(bits), Rounding::NearestEven),
                    })
                }
                place => place,
            };
            let (mods, sign) = (inst.mods(role), ty.format().sign());
            let clear = sign * u64::from(mods.abs || bit(Role::NegHi));
            let flip = sign * u64::from(mods.neg || bit(Role::NegLo));
            self.sources[at] = Source { place, low, bits: ty.bits(), extend: None, clear, flip };
            self.function.sources[at] = ty;
        }
        let place = self.destination.place;
        self.destination = half.map_or(Destination::whole(place), |half| Destination::half(place, half));
    }

    /// The modifiers of a dot product of two pairs of floats.
    fn negate_halves(&mut self, operands: &Operands) -> Result {
        let inst = &operands.inst;
        if inst.get(Role::OpSelHi).is_some() && (inst.imm(Role::OpSel) & 3 != 0 || inst.imm(Role::OpSelHi) & 3 != 3) {
            return Err(fault!(Unsupported, "op_sel on the factors of a dot product is not simulated"));
        }
        let [low, high] = [Role::NegLo, Role::NegHi].map(|role| inst.imm(role) as u64);
        for (at, source) in self.sources[..2].iter_mut().enumerate() {
            source.clear |= source.clear >> 16;
            source.flip |= source.flip >> 16 | (low >> at & 1) << 15 | (high >> at & 1) << 31;
        }
        self.sources[2].flip |= (low >> 2 & 1) << 31;
        Ok(())
    }
}

const INVERSE_TWO_PI_F16: u64 = 0x3118;

/// Whether an operand that the decoder gave as these bits was an inline constant of 16 bits.
fn is_inline_half(bits: u64, operands: &Operands) -> bool {
    let sent_as_literal =
        operands.inst.operands().any(|(_, operand)| operand == opsmith_isa::Operand::Literal(bits as u32));
    bits >> 16 == 0
        && !sent_as_literal
        && opsmith_isa::is_inline(bits, opsmith_isa::Type::F16, operands.kernel.target.processor)
}

/// Whether a 16-bit result zeroes the rest of its register.
fn clears_high_half(operands: &Operands) -> bool {
    let (target, opcode) = (operands.kernel.target, operands.inst.opcode);
    if !target.has(Feature::OldShortResultsClear) {
        return target.has(Feature::ShortResultsClear);
    }
    let is_old = target.encoding(opcode, Form::E32).is_some() || opcode.name().contains("_legacy_");
    is_old && !matches!(opcode, Opcode::VMacF16 | Opcode::VMadakF16 | Opcode::VMadmkF16)
}
