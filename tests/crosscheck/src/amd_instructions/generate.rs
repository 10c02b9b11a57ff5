//! Makes legal instructions of a given encoding, with random operands of every kind that it accepts.

use fastrand::Rng;
use opsmith_isa::{
    Accept, Encoding, Form, Inst, Operand, OperandInfo, Reg, RegFile, Role, Special, SrcMods, Target, Type,
};

/// How often operands are drawn again before an encoding counts as out of reach.
const MAX_REPAIRS: usize = 20_000;

pub(super) struct Case {
    pub words: Vec<u32>,
    pub text: String,
    /// Whether the text is in the spelling with halves of registers.
    pub is_true16: bool,
}

pub(super) fn cases(encoding: Encoding, target: Target, count: usize, rng: &mut Rng) -> Vec<Case> {
    (0..count).map_while(|_| case(encoding, target, rng)).collect()
}

/// Draws every operand, and then draws again whichever the encoder objects to.
fn case(encoding: Encoding, target: Target, rng: &mut Rng) -> Option<Case> {
    let blank = Inst::new(encoding.opcode());
    let mut inst =
        encoding.partner().map_or(blank, |partner| Inst::dual(&blank, &Inst::new(partner))).in_form(encoding.form());
    let operands: Vec<_> = encoding.operands().collect();
    operands.iter().for_each(|info| draw(&mut inst, info, target, rng));
    for _ in 0..MAX_REPAIRS {
        for (role, other) in operands.iter().filter_map(|info| Some((info.role(), info.tied_to()?))) {
            inst.set(role, inst.get(other)?);
        }
        // Both halves of a pair share one constant.
        if let (Some(constant), true) = (inst.get(Role::Imm), inst.has(Role::ImmY)) {
            inst.set(Role::ImmY, constant);
        }
        let culprit = match encoding.encode(&inst, target) {
            Ok(code) => {
                let mut bytes = Vec::new();
                code.append_to(&mut bytes);
                // Of two encodings with the same text, an assembler can only give the first.
                let has_twin =
                    inst.form == Form::Dual3 && opsmith_isa::check(&inst.in_form(Form::Dual), target).is_ok();
                let is_first = opsmith_isa::encode(&inst, target) == Ok(code) && !has_twin;
                if let Some(decoded) = opsmith_isa::decode(&bytes, target).ok().filter(|_| is_first) {
                    let mut text = String::new();
                    decoded.print(target, &mut text);
                    return Some(Case { words: code.words().to_vec(), text, is_true16: decoded.encoding.is_true16() });
                }
                assert!(!is_first, "{inst:?} encodes to {code:x?}, which does not decode on {target}");
                None
            }
            Err(error) => error.role().and_then(|role| encoding.operand(role)).filter(|_| rng.u8(..4) != 0),
        };
        draw(&mut inst, culprit.or_else(|| rng.choice(&operands).copied())?, target, rng);
    }
    None
}

fn draw(inst: &mut Inst, info: &OperandInfo, target: Target, rng: &mut Rng) {
    let role = info.role();
    inst.remove(role);
    if let Some(special) = info.fixed(target.wave) {
        inst.set(role, special);
    } else if let Some(range) = info.range(target) {
        let (min, max) = (*range.start(), *range.end());
        match rng.u8(..6) {
            _ if min == max => inst.set(role, min),
            0 | 1 => {}
            2 => inst.set(role, if rng.bool() { min } else { max }),
            3 => inst.set(role, rng.i64(min.max(0)..=max.min(80))),
            _ => inst.set(role, rng.i64(range)),
        }
    } else if let Some(operand) = value(info, target, rng).filter(|_| !inst.has(Role::Target) || rng.u8(..4) != 0) {
        let mut maybe = |takes: bool| takes && rng.u8(..3) == 0;
        inst.set(role, operand);
        inst.set_mods(
            role,
            SrcMods { neg: maybe(info.takes_neg()), abs: maybe(info.takes_abs()), sext: maybe(info.takes_sext()) },
        );
    }
}

fn value(info: &OperandInfo, target: Target, rng: &mut Rng) -> Option<Operand> {
    let kinds = [Accept::Vgpr, Accept::Agpr, Accept::Sgpr, Accept::Inline, Accept::Literal];
    let kind = rng.choice(kinds.into_iter().filter(|&kind| info.accepts(kind)).collect::<Vec<_>>())?;
    let dwords = rng.choice(info.widths(target.wave).collect::<Vec<_>>())?;
    let register = |file, count: u16, rng: &mut Rng| {
        let last = count.saturating_sub(dwords.into());
        let index = if rng.u8(..8) == 0 { last } else { rng.u16(..=last) };
        Reg::new(file, if dwords > 1 && rng.bool() { index & !3 } else { index }, dwords)
    };
    Some(match kind {
        Accept::Vgpr if info.accepts(Accept::Half) => {
            let reg = register(RegFile::Vgpr, 256, rng);
            if rng.bool() { reg.high() } else { reg.low() }.into()
        }
        Accept::Vgpr => register(RegFile::Vgpr, 256, rng).into(),
        Accept::Agpr => register(RegFile::Agpr, 256, rng).into(),
        Accept::Sgpr => match rng.u8(..6) {
            0 => register(RegFile::Ttmp, 16, rng).into(),
            1 | 2 => rng
                .choice(Special::all().filter(|special| special.exists_on(target.processor)).collect::<Vec<_>>())?
                .into(),
            _ => register(RegFile::Sgpr, 106, rng).into(),
        },
        Accept::Inline if rng.bool() => rng.i64(-16..=64).into(),
        Accept::Inline => {
            let value = rng.choice([0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_943_091_895_32_f64])?;
            match info.ty() {
                Type::F64 | Type::B64 => value.into(),
                Type::F16 | Type::V2F16 => half::f16::from_f64(value).to_bits().into(),
                Type::Bf16 | Type::V2Bf16 => ((value as f32).to_bits() >> 16).into(),
                _ => (value as f32).into(),
            }
        }
        _ => match rng.u8(..12) {
            0 => Operand::Literal(rng.u32(..=64)),
            1..6 if info.ty().bits() == 64 => (rng.u64(..) & rng.choice([u64::MAX << 32, u32::MAX.into()])?).into(),
            _ => (rng.u64(..) >> (64 - info.ty().bits())).into(),
        },
    })
}
