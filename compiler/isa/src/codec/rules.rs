//! The constraints that span several operands of an instruction.

use super::pack::Reads;
use super::{Cause, Fault, widths};
use crate::generated::symbols::MULTISAMPLED;
use crate::tables::Kind;
use crate::{
    DppCtrl, Encoding, Feature, Form, Format, Implicit, Inst, Operand, Property, Reg, RegFile, Role, Special, Target,
    Type, Unit,
};

const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];
const SECOND_SOURCES: [Role; 3] = [Role::Src0Y, Role::Src1Y, Role::Src2Y];

/// Into how many banks the vector registers fall for each source of a 64-bit pair.
pub(super) const PORT_BANKS: [u32; 3] = [4, 4, 2];

type Checked = Result<(), Fault>;

fn fault(role: Role, cause: Cause) -> Checked {
    Err(Fault { role: Some(role), cause, progress: Fault::PACKED })
}

#[inline]
fn require(holds: bool, role: Role, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { fault(role, Cause::Rule(rule)) }
}

pub(super) fn check(inst: &Inst, encoding: Encoding, target: Target, reads: Reads) -> Checked {
    let context = Context { inst, encoding, target };
    if widths::vary(encoding) {
        context.widths()?;
    }
    match inst.opcode.unit() {
        Unit::Valu | Unit::Interp => context.vector(reads),
        Unit::Salu => context.scalar(),
        Unit::Branch | Unit::Control | Unit::Export | Unit::LdsDirect => Ok(()),
        _ => context.memory(),
    }
}

struct Context<'a> {
    inst: &'a Inst,
    encoding: Encoding,
    target: Target,
}

fn is_scalar(operand: Operand) -> bool {
    match operand {
        Operand::Reg(reg) => !reg.file.is_vector(),
        Operand::Special(special) => !matches!(special, Special::Null | Special::LdsDirect),
        _ => false,
    }
}

impl Context<'_> {
    #[inline]
    fn is(&self, property: Property) -> bool {
        self.inst.opcode.is(property)
    }

    fn is_vgpr(&self, role: Role) -> bool {
        self.inst.reg(role).is_some_and(|reg| reg.file == RegFile::Vgpr)
    }

    #[inline(never)]
    fn widths(&self) -> Checked {
        for info in self.encoding.operands() {
            let (role, required) = (info.role(), widths::required(self.inst, self.encoding, info, self.target));
            let (Some(reg), Some(required)) = (self.inst.reg(role), required) else { continue };

            if !widths::fits(role, reg.dwords, required) {
                let address = widths::image_address(self.inst, self.target).filter(|_| role.is_address());
                return fault(role, Cause::Width(address.unwrap_or(required)));
            }
        }
        Ok(())
    }

    fn scalar(&self) -> Checked {
        let is_null = self.inst.names(Role::Src0, Special::Null);
        let needs_null = self.is(Property::WaitsOnRegister) && self.target.has(Feature::Gfx11Insts);
        require(is_null || !needs_null, Role::Src0, "from GFX11 the register of a wait must be null")
    }

    fn vector(&self, reads: Reads) -> Checked {
        let Self { inst, target, .. } = *self;
        let implicit = || u32::from(self.encoding.implicit_uses().intersects(Implicit::VCC | Implicit::M0));
        if reads.scalars > 0 && reads.scalars + implicit() > target.constant_bus_limit(inst.opcode) {
            self.constant_bus(reads.literal)?;
        }
        let reads_lds = |role| inst.names(role, Special::LdsDirect);
        if reads.scalars > 0
            && let Some(role) = SOURCES.into_iter().find(|&role| reads_lds(role))
        {
            let is_legal = role == Role::Src0 && !reads_lds(Role::Src1) && !reads_lds(Role::Src2);
            let is_legal = is_legal && inst.form != Form::Sdwa && !self.is(Property::Reversed);
            require(is_legal, role, "lds_direct can only be the first source, without SDWA or reversed operands")?;
        }
        match inst.form {
            Form::Sdwa if self.is(Property::RelativeSource) => require(
                self.is_vgpr(Role::Src0),
                Role::Src0,
                "a source that is relative to m0 must be a vector register",
            ),
            Form::Sdwa if self.is(Property::Accumulates) && !target.has(Feature::Gfx9Insts) => require(
                inst.imm(Role::DstSel) == Role::DstSel.default_value(),
                Role::DstSel,
                "an accumulator is a whole register",
            ),
            Form::Dpp16 | Form::Dpp8 | Form::E64Dpp16 | Form::E64Dpp8 => self.dpp().and_then(|()| self.selections()),
            Form::Dual | Form::Dual3 => self.pair(),
            Form::E64 if self.is(Property::Mfma) => self.matrix(),
            Form::E64 if self.is(Property::WritesAccumulator) && !target.has(Feature::ScalarAccumulatorWrite) => {
                require(
                    !inst.get(Role::Src0).is_some_and(is_scalar),
                    Role::Src0,
                    "before gfx90a the source cannot be scalar",
                )
            }
            Form::E64 if self.is(Property::Packed) || self.is(Property::Dot) => self.selections(),
            _ => Ok(()),
        }
    }

    /// Each different scalar register counts once, and the literal once for each size at which it is read.
    #[inline(never)]
    fn constant_bus(&self, literal_readers: u32) -> Checked {
        let Self { inst, encoding, target } = *self;
        let selects_by_m0 = self.is(Property::WritesLane) && inst.get(Role::Src1) == Some(Special::M0.into());
        if selects_by_m0 && target.has(Feature::LaneSelectOffBus) {
            return Ok(());
        }
        let limit = target.constant_bus_limit(inst.opcode) as usize;
        let mut reads = [Operand::Imm(0); 8];
        let mut count = 0;
        let mut read = |operand: Operand| {
            if !reads[..count].contains(&operand) && count < reads.len() {
                reads[count] = operand;
                count += 1;
            }
            count <= limit
        };
        let implicit = [(Implicit::VCC, Special::Vcc), (Implicit::M0, Special::M0)];
        if let Some(&(_, special)) = implicit.iter().find(|&&(register, _)| encoding.implicit_uses().contains(register))
        {
            read(special.into());
        }
        if encoding.operands().any(|info| matches!(info.kind, Kind::Vcc) && info.is_use()) {
            // As in LLVM, it is not the same read as a `vcc_lo` among the sources.
            read(Special::Vcc.into());
        }
        for info in encoding.operands() {
            let role = info.role();
            let operand = match inst.get(role) {
                _ if matches!(info.kind, Kind::Vcc) => continue,
                _ if literal_readers & inst.bit(role) != 0 => Operand::Imm(info.ty().bits().max(32).into()),
                Some(operand) if is_scalar(operand) && (role <= Role::Src2 || SECOND_SOURCES.contains(&role)) => {
                    operand
                }
                _ => continue,
            };
            if !read(operand) {
                return fault(role, Cause::ConstantBus(limit as u8));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn dpp(&self) -> Checked {
        let Self { inst, target, .. } = *self;
        let has_second = self.encoding.operand(Role::Src1).is_some_and(|info| info.tied_to().is_none());
        if has_second && !self.is_vgpr(Role::Src1) {
            require(
                target.has(Feature::DppSrc1Sgpr),
                Role::Src1,
                "with DPP, the second source must be a vector register",
            )?;
        }
        let is_wide = |role| inst.reg(role).is_some_and(|reg| reg.file.is_vector() && reg.dwords > 1);
        if self.is(Property::WideLanes) || is_wide(Role::Vdst) || SOURCES.into_iter().any(is_wide) {
            let control = inst.has(Role::DppCtrl).then(|| DppCtrl::unpack(inst.imm(Role::DppCtrl) as u16)).flatten();
            let role = if inst.has(Role::Dpp8) { Role::Dpp8 } else { Role::DppCtrl };
            require(
                matches!(control, Some(DppCtrl::RowShare(_))),
                role,
                "64-bit DPP takes only row_share or row_newbcast",
            )?;
        }
        Ok(())
    }

    /// The selections of halves that the fields have room for, and the hardware does not support.
    #[inline(never)]
    fn selections(&self) -> Checked {
        let Self { inst, encoding, target } = *self;
        if self.is(Property::Packed) && target.has(Feature::Gfx12Insts) {
            for (bit, role) in SOURCES.into_iter().enumerate() {
                let is_pair = encoding.operand(role).is_some_and(|info| info.ty() == Type::V2F32);
                let is_scalar =
                    inst.get(role).is_some_and(|operand| is_scalar(operand) || operand == Special::Null.into());
                let high = if inst.has(Role::OpSelHi) { inst.imm(Role::OpSelHi) } else { -1 };
                let rule = "both halves read the first of two scalar registers, so its op_sel and op_sel_hi must be 0";
                require(!is_pair || !is_scalar || (inst.imm(Role::OpSel) | high) >> bit & 1 == 0, role, rule)?;
            }
        }
        if !self.is(Property::Dot) {
            return Ok(());
        }
        if target.has(Feature::Gfx940Insts) {
            let rule = "dot products cannot select halves on this processor";
            require(!inst.flag(Role::OpSel), Role::OpSel, rule)?;
            require(!inst.has(Role::OpSelHi) || inst.imm(Role::OpSelHi) == 7, Role::OpSelHi, rule)?;
        }
        let is_unpacked = encoding.format() == Format::Vop3 && target.has(Feature::Gfx11Insts);
        require(
            !is_unpacked || inst.imm(Role::OpSel) & 3 == 0,
            Role::OpSel,
            "the packed sources have no halves to select",
        )
    }

    #[inline(never)]
    fn matrix(&self) -> Checked {
        let Self { inst, target, .. } = *self;
        match (inst.reg(Role::Vdst), inst.get(Role::Src2)) {
            (Some(result), Some(Operand::Reg(sum))) => require(
                result.dwords <= 4 || result == sum || !result.overlaps(sum),
                Role::Src2,
                "the third source must be the destination, or apart from it",
            ),
            (_, Some(Operand::Imm(_))) => require(
                !target.has(Feature::MfmaInlineLiteralBug),
                Role::Src2,
                "this processor misreads a constant here",
            ),
            _ => Ok(()),
        }
    }

    /// The two halves of a pair read through shared ports, one for each position of a source.
    #[inline(never)]
    fn pair(&self) -> Checked {
        let Self { inst, encoding, target } = *self;
        let is_long = inst.form == Form::Dual3;
        if let (true, Some(first), Some(second)) = (is_long, inst.reg(Role::Vdst), inst.reg(Role::VdstY)) {
            require(!first.overlaps(second), Role::VdstY, "the results of a pair must be in different registers")?;
        }
        let moves = self.is(Property::Moves) && encoding.partner().is_some_and(|partner| partner.is(Property::Moves));
        if moves && target.has(Feature::DualMoveBypass) {
            return Ok(());
        }
        // The constant of v_dual_fmamk_f32 takes a position too.
        let ports = |sources: [Role; 3], constant: Role| {
            let own = encoding.operands().filter(move |info| sources.contains(&info.role()) || info.role() == constant);
            own.map(|info| {
                (info.role(), inst.reg(info.tied_to().unwrap_or(info.role())).filter(|reg| reg.file.is_vector()))
            })
        };
        let banks = if is_long { [PORT_BANKS[0]; 3] } else { PORT_BANKS };
        for (((_, first), (role, second)), banks) in
            ports(SOURCES, Role::Imm).zip(ports(SECOND_SOURCES, Role::ImmY)).zip(banks)
        {
            let (Some(first), Some(second)) = (first, second) else { continue };
            let used = |reg: Reg| (u32::from(reg.index)..reg.end()).fold(0, |used, index| used | 1 << (index % banks));
            let is_shared = first == second && target.has(Feature::DualSharedReads);
            if used(first) & used(second) != 0 && !is_shared {
                return fault(role, Cause::Bank(banks as u8));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn memory(&self) -> Checked {
        let Self { inst, encoding, target } = *self;
        if target.processor.limits().addressable_agprs > 0 && !target.has(Feature::VectorMemoryAgprs) {
            for role in [Role::Vdst, Role::Vdata, Role::Data0] {
                let is_accumulator = inst.reg(role).is_some_and(|reg| reg.file == RegFile::Agpr);
                require(!is_accumulator, role, "before gfx90a, loads and stores cannot use accumulation registers")?;
            }
        }
        require(!inst.names(Role::Saddr, Special::Null), Role::Saddr, "null here means no register; write off")?;
        if self.is(Property::Gws) && target.processor.limits().vgpr_alignment > 1 {
            let is_even = inst.reg(Role::Data0).is_none_or(|reg| reg.index % 2 == 0);
            require(is_even, Role::Data0, "this processor reads the value from an even register")?;
        }
        if inst.flag(Role::ScaleOffset) {
            let has_index = inst.has(Role::Vaddr) && (inst.has(Role::Saddr) || inst.opcode.unit() == Unit::Scratch);
            let is_legal = !self.is(Property::Unscaled) && (has_index || encoding.format() == Format::Smem);
            require(is_legal, Role::ScaleOffset, "this address has no index to scale")?;
        }
        if inst.opcode.image_address().is_some() {
            let channels = inst.imm(Role::Dmask);
            let is_whole = matches!(channels, 1 | 3 | 15);
            let is_restricted =
                self.is(Property::Atomic) || self.is(Property::Sampler) && !inst.has(Role::Vdst) && channels != 0;
            require(is_whole || !is_restricted, Role::Dmask, "the dmask must be 0x1, 0x3 or 0xf")?;
            let is_single = channels.count_ones() == 1;
            require(is_single || !self.is(Property::Gather4), Role::Dmask, "the dmask of a gather must have one bit")?;
            let has_samples = MULTISAMPLED.valued(inst.imm(Role::Dim), target.processor).is_some();
            require(has_samples || !self.is(Property::Multisampled), Role::Dim, "the image must be multisampled")?;
        }
        Ok(())
    }
}
