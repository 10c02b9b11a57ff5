//! Makes one dual-issued pair of two short vector instructions.

use super::rules::PORT_BANKS;
use super::{Code, first_fit};
use crate::generated::encodings::DUAL_HALVES;
use crate::{Form, Inst, Opcode, Operand, Property, Reg, RegFile, Role, Special, Target, WaveSize};

/// An instruction that may be a half of a dual-issued pair, in a form that makes most other halves quick to rule out.
///
/// ```
/// use opsmith_isa::{Pairable, Target, encode, parse};
///
/// let target: Target = "gfx1100".parse()?;
/// let [mask, product] = ["v_and_b32 v0, 15, v2", "v_mul_f32 v1, v3, v6"].map(|text| {
///     let inst = parse(text, target).unwrap();
///     Pairable::of(&inst, &encode(&inst, target).unwrap(), target).unwrap()
/// });
/// let (pair, _) = mask.pair(&product, target).unwrap();
/// assert_eq!(pair.display(target).to_string(), "v_dual_mul_f32 v1, v6, v3 :: v_dual_and_b32 v0, 15, v2");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Pairable {
    opcode: Opcode,
    /// Whether it may come first, and whether second.
    sides: [bool; 2],
    result: u16,
    first_source: Operand,
    /// The vector registers of `Src0` and `Src1`.
    ports: [Option<u16>; 2],
    literal: Option<u32>,
    reads_scalar: bool,
}

fn sides(opcode: Opcode, target: Target) -> Option<[bool; 2]> {
    let (_, on) = DUAL_HALVES.iter().find(|&&(half, _)| half == opcode)?;
    Some(on.each_ref().map(|on| on.contains(target.processor))).filter(|sides| sides.contains(&true))
}

impl Pairable {
    /// Whether a target issues any instructions in pairs.
    pub fn exists_on(target: Target) -> bool {
        target.wave == WaveSize::Wave32 && DUAL_HALVES.iter().any(|(_, [first, _])| first.contains(target.processor))
    }

    /// Describes a legal instruction whose words are `code`, unless it cannot be in any pair.
    #[inline]
    pub fn of(inst: &Inst, code: &Code, target: Target) -> Option<Self> {
        if inst.form != Form::E32 || target.wave != WaveSize::Wave32 || inst.has(Role::Imm) {
            return None;
        }
        let (opcode, sides) = (inst.opcode, sides(inst.opcode, target)?);
        let vector = |role| inst.reg(role).filter(|reg| reg.file == RegFile::Vgpr).map(|reg| reg.index);
        let (first_source, ports) = (inst.get(Role::Src0)?, [vector(Role::Src0), vector(Role::Src1)]);
        let is_scalar = matches!(first_source, Operand::Reg(_) | Operand::Special(_)) && ports[0].is_none();
        // Each half may read one scalar register, and the `vcc` of a selection is one.
        let selects = opcode.is(Property::Selects);
        (!is_scalar || !selects).then_some(Self {
            opcode,
            sides,
            result: vector(Role::Vdst)?,
            first_source,
            ports,
            literal: code.literal_offset().map(|offset| code.words[offset / 4]),
            reads_scalar: is_scalar || selects,
        })
    }

    /// The pair that does what this instruction and then `later` do, and its words.
    #[inline]
    pub fn pair(&self, later: &Self, target: Target) -> Option<(Inst, Code)> {
        // One result must be even and the other odd, which also keeps two accumulators in different banks.
        if (self.result ^ later.result) & 1 == 0 || later.reads(self.result) {
            return None;
        }
        let has_two_literals = self.literal.zip(later.literal).is_some_and(|(own, other)| own != other);
        let has_literal = self.literal.or(later.literal).is_some();
        let bus = u32::from(self.reads_scalar) + u32::from(later.reads_scalar) + u32::from(has_literal);
        if has_two_literals || bus > target.processor.limits().constant_bus {
            return None;
        }
        let (earlier, later) = if self.shares_a_port(later) {
            let apart = |half: &Self, other: &Self| half.commuted(target).filter(|half| !half.shares_a_port(other));
            apart(later, self).map(|later| (*self, later)).or_else(|| Some((apart(self, later)?, *later)))?
        } else {
            (*self, *later)
        };
        // From GFX12 the first half must not write what the second reads.
        let fits = |(first, second): &(Self, Self)| first.sides[0] && second.sides[1] && !second.reads(first.result);
        let (first, second) = [(earlier, later), (later, earlier)].into_iter().find(fits)?;
        let mut pair = Inst::new(first.opcode);
        (pair.form, pair.partner) = (Form::Dual, Some(second.opcode));
        first.put(&mut pair, [Role::Vdst, Role::Src0, Role::Src1, Role::Src2], target);
        second.put(&mut pair, [Role::VdstY, Role::Src0Y, Role::Src1Y, Role::Src2Y], target);
        first_fit(&pair, target).map(|(_, code)| (pair, code))
    }

    #[inline]
    fn reads(&self, register: u16) -> bool {
        self.ports.contains(&Some(register))
    }

    fn shares_a_port(&self, other: &Self) -> bool {
        let mut ports = self.ports.into_iter().zip(other.ports).zip(PORT_BANKS);
        ports.any(|((own, other), banks)| own.zip(other).is_some_and(|(a, b)| u32::from(a ^ b) % banks == 0))
    }

    fn commuted(&self, target: Target) -> Option<Self> {
        let (opcode, [first, second]) = (self.opcode.commuted()?, self.ports);
        let (first_source, ports) = (Reg::v(second?).into(), [second, Some(first?)]);
        Some(Self { opcode, sides: sides(opcode, target)?, first_source, ports, ..*self })
    }

    fn put(&self, pair: &mut Inst, [result, first, second, third]: [Role; 4], target: Target) {
        pair.set(result, Reg::v(self.result));
        pair.set(first, self.first_source);
        if let Some(index) = self.ports[1] {
            pair.set(second, Reg::v(index));
        }
        if self.opcode.is(Property::Selects) {
            pair.set(third, Special::vcc(target.wave));
        } else if self.opcode.is(Property::Accumulates) {
            pair.set(third, Reg::v(self.result));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Pairable;
    use crate::{Target, encode, parse};

    fn paired(earlier: &str, later: &str) -> Option<String> {
        let target: Target = "gfx1200".parse().unwrap();
        let [earlier, later] = [earlier, later].map(|text| {
            let inst = parse(text, target).unwrap();
            Pairable::of(&inst, &encode(&inst, target).unwrap(), target)
        });
        Some(earlier?.pair(&later?, target)?.0.display(target).to_string().replace("v_dual_", ""))
    }

    #[test]
    fn halves_are_ordered_and_commuted_to_fit() {
        for (earlier, later, pair) in [
            ("v_fmac_f32 v0, v2, v3", "v_fmac_f32 v1, v6, v7", "fmac_f32 v0, v2, v3 :: fmac_f32 v1, v7, v6"),
            ("v_mov_b32 v0, v2", "v_sub_f32 v1, v6, v3", "mov_b32 v0, v2 :: subrev_f32 v1, v3, v6"),
            ("v_add_nc_u32 v0, 4, v2", "v_mov_b32 v1, s0", "mov_b32 v1, s0 :: add_nc_u32 v0, 4, v2"),
            ("v_mov_b32 v0, v1", "v_mov_b32 v1, 0x1234", "mov_b32 v0, v1 :: mov_b32 v1, 0x1234"),
            ("v_mov_b32 v0, 0x99", "v_and_b32 v1, 0x99, v1", "mov_b32 v0, 0x99 :: and_b32 v1, 0x99, v1"),
            ("v_mov_b32 v0, 0", "v_cndmask_b32 v1, 0, v1, vcc_lo", "mov_b32 v0, 0 :: cndmask_b32 v1, 0, v1"),
        ] {
            assert_eq!(paired(earlier, later).as_deref(), Some(pair));
        }
    }

    #[test]
    fn what_the_guides_forbid_stays_apart() {
        for (earlier, later, reason) in [
            ("v_mov_b32 v0, 0", "v_mov_b32 v2, 0", "two even results"),
            ("v_mov_b32 v0, 0", "v_add_f32 v1, v3, v0", "the later reads the earlier's result"),
            ("v_and_b32 v0, 7, v1", "v_mov_b32 v1, 0", "the first half would overwrite a source of the second"),
            ("v_and_b32 v0, 7, v2", "v_lshlrev_b32 v1, 1, v3", "neither can come first"),
            ("v_mul_f32 v0, 2.0, v2", "v_mul_f32 v1, 2.0, v6", "one bank"),
            ("v_mov_b32 v0, 0x98", "v_mov_b32 v1, 0x99", "two literals"),
            ("v_mov_b32 v0, s0", "v_cndmask_b32 v1, 0x99, v1, vcc_lo", "three scalars"),
            ("v_mov_b32 v0, 0", "v_cndmask_b32 v1, s0, v1, vcc_lo", "two scalars in one half"),
            ("v_mov_b32 v0, 0", "v_add_f32_e64 v1, -v2, v3", "a modifier"),
            ("v_mov_b32 v0, 0", "v_xor_b32 v1, v2, v3", "no such half"),
        ] {
            assert_eq!(paired(earlier, later), None, "{reason}");
        }
    }
}
