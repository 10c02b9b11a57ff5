//! A kernel's instructions, each decoded and prepared when a wave first reaches it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use opsmith_isa::hazard::Tracker;
use opsmith_isa::object::{CodeObject, Field, SectionKind};
use opsmith_isa::timing::Cost;
use opsmith_isa::{Decoded, Inst, Opcode, Operand, Reg, RegFile, Role, Unit};

use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::operand::{Operands, Use};
use crate::wave::{EXEC, FLAT_SCRATCH, Place, VCC, Wave};
use crate::{access, alu, control, cross_lane, errata, graphics, scalar, vector, waits};

/// How many hazard states are remembered in all, and at each instruction.
const MAX_STATES: usize = 1 << 16;
const MAX_TRANSITIONS: usize = 8;

pub(crate) enum Action {
    Control(control::Op),
    Scalar(scalar::Op),
    Vector(vector::Op),
    CrossLane(cross_lane::Op),
    ScalarLoad(access::ScalarLoad),
    Access(access::Op),
    Formatted(access::Formatted),
    Image(access::Image),
    Graphics(graphics::Op),
    /// A move whose registers depend on m0.
    Relative,
}

impl Action {
    pub(crate) fn prepare(operands: &mut Operands) -> Result<Self> {
        let inst = operands.inst;
        let is_vector = !inst.opcode.name().starts_with("v_s_");
        Ok(if relative_move(inst.opcode).is_some() {
            operands.note(Use::read(Place::M0));
            Self::Relative
        } else if let Some(op) = control::Op::prepare(operands)? {
            Self::Control(op)
        } else if let Some(op) = cross_lane::Op::prepare(operands)? {
            Self::CrossLane(op)
        } else {
            match inst.opcode.unit() {
                Unit::Valu if is_vector => Self::Vector(vector::Op::prepare(operands)?),
                Unit::Salu | Unit::Valu => Self::Scalar(scalar::Op::prepare(operands)?),
                Unit::Smem => Self::ScalarLoad(access::ScalarLoad::prepare(operands)?),
                Unit::Image => Self::Image(access::Image::prepare(operands)?),
                Unit::Buffer if let Some(op) = access::Formatted::prepare(operands)? => Self::Formatted(op),
                Unit::Lds | Unit::Buffer | Unit::Flat | Unit::Global | Unit::Scratch => {
                    Self::Access(access::Op::prepare(operands)?)
                }
                Unit::Export | Unit::Interp | Unit::LdsDirect => Self::Graphics(graphics::Op::prepare(operands)?),
                _ => return Err(alu::unsupported(&inst)),
            }
        })
    }
}

pub(crate) struct Op {
    pub decoded: Decoded,
    pub action: Action,
    pub uses: Vec<Use>,
    /// The union of [`waits::filter`] over `uses`.
    pub filter: u64,
    pub writes_exec: bool,
    pub cost: Cost,
    /// The hazard states in which it has run, each with the state after it.
    transitions: RefCell<Vec<[Rc<Tracker>; 2]>>,
}

pub(crate) struct Program<'a> {
    kernel: &'a Kernel,
    image: &'a [u8],
    code: Vec<Range<u64>>,
    /// By the address, in dwords.
    ops: Vec<Option<Rc<Op>>>,
    /// Equal states are one allocation, so that a transition is found by its pointer.
    states: HashSet<Rc<Tracker>>,
    /// The numbered SGPRs in use, and those that VCC and FLAT_SCRATCH take from the same allocation.
    sgprs: [usize; 2],
}

impl<'a> Program<'a> {
    pub(crate) fn new(kernel: &'a Kernel, object: &CodeObject, image: &'a [u8]) -> Self {
        let code = object.sections().iter().filter(|section| section.kind == SectionKind::Code);
        let code = code
            .map(|section| section.address..section.address.saturating_add(section.size).min(image.len() as u64))
            .collect();
        Self { kernel, image, code, ops: vec![None; image.len() / 4 + 1], states: HashSet::new(), sgprs: [0; 2] }
    }

    fn decode(&self, address: u64) -> Result<Decoded> {
        let section = self.code.iter().find(|code| code.contains(&address) && address.is_multiple_of(4));
        let section = section.ok_or_else(|| fault!(Trap, "the wave left the code"))?;
        let bytes = &self.image[address as usize..section.end as usize];
        opsmith_isa::decode(bytes, self.kernel.target).map_err(|error| fault!(Object, "{error}"))
    }

    /// The instruction at an address, for a message.
    pub(crate) fn text(&self, address: u64) -> String {
        self.decode(address).map_or("?".into(), |decoded| decoded.inst.display(self.kernel.target).to_string())
    }

    #[inline]
    pub(crate) fn fetch(&mut self, address: u64) -> Result<Rc<Op>> {
        if let Some(Some(op)) = self.ops.get(address as usize / 4)
            && address & 3 == 0
        {
            return Ok(op.clone());
        }
        let op = Rc::new(self.prepare(self.decode(address)?)?);
        self.ops[address as usize / 4] = Some(op.clone());
        Ok(op)
    }

    fn prepare(&mut self, decoded: Decoded) -> Result<Op> {
        let inst = decoded.inst;
        let mut operands = Operands { kernel: self.kernel, inst, uses: Vec::new() };
        errata::check(&operands)?;
        let action = Action::prepare(&mut operands)?;
        let uses = operands.uses;
        self.count_sgprs(&inst, &uses)?;
        let filter = uses.iter().fold(0, |all, used| all | waits::filter(used.place));
        let writes_exec = uses
            .iter()
            .any(|used| used.writes && matches!(used.place, Place::Scalar { slot, .. } if slot & !1 == EXEC));
        let mut cost = Cost::of(inst.opcode, self.kernel.target);
        if inst.opcode == Opcode::SNop {
            cost.issue *= 1 + (inst.imm(Role::Simm16) as u32 & 0xF);
        }
        Ok(Op { decoded, action, uses, filter, writes_exec, cost, transitions: RefCell::default() })
    }

    /// Where SGPRs are allocated, VCC, XNACK_MASK and FLAT_SCRATCH are the last of them, in that order from the end.
    fn count_sgprs(&mut self, inst: &Inst, uses: &[Use]) -> Result {
        let processor = self.kernel.target.processor;
        if !Field::GranulatedSgprCount.exists_on(processor) {
            return Ok(());
        }
        let [numbered, special] = &mut self.sgprs;
        for (_, operand) in inst.operands() {
            if let Operand::Reg(Reg { file: RegFile::Sgpr, index, dwords, .. }) = operand {
                *numbered = (usize::from(index) + usize::from(dwords)).max(*numbered);
            }
        }
        for used in uses {
            let reach = match used.place {
                Place::Scalar { slot, .. } if slot & !1 == VCC => 2,
                Place::Scalar { slot: FLAT_SCRATCH.., .. } if Field::ReserveXnackMask.exists_on(processor) => 6,
                Place::Scalar { slot: FLAT_SCRATCH.., .. } => 4,
                _ => 0,
            };
            *special = reach.max(*special);
        }
        let allocated = self.kernel.descriptor.sgprs() as usize;
        if *numbered + *special > allocated {
            return Err(fault!(
                Register,
                "{numbered} SGPRs and {special} special ones exceed the {allocated} that the kernel descriptor allocates"
            ));
        }
        Ok(())
    }

    /// The instruction that `op` amounts to once m0 is added to its registers, if it is indexed.
    pub(crate) fn indexed(&mut self, op: &Op, wave: &Wave) -> Result<Op> {
        let (mut decoded, m0) = (op.decoded, wave.scalar(Place::M0));
        let field = |low, count| m0.field(low, count).defined("the index in m0");
        let mut moves = Vec::new();
        if let Some((plain, roles)) = relative_move(decoded.inst.opcode) {
            let apart =
                matches!(decoded.inst.opcode, Opcode::SMovrelsd2B32 | Opcode::VMovrelsd2B32 | Opcode::VSwaprelB32);
            for &role in roles {
                moves.push((
                    role,
                    if apart { field(if role == Role::Src0 { 0 } else { 16 }, 10)? } else { field(0, 32)? },
                ));
            }
            decoded.inst.opcode = plain;
        } else {
            let roles = [Role::Src0, Role::Src1, Role::Src2, Role::Vdst].into_iter().enumerate();
            let (index, enabled) = (field(0, 8)?, field(12, 4)?);
            let is_vector = |role| decoded.inst.reg(role).is_some_and(|reg| reg.file == RegFile::Vgpr);
            moves.extend(
                roles.filter(|&(bit, role)| enabled >> bit & 1 != 0 && is_vector(role)).map(|(_, role)| (role, index)),
            );
        }
        for (role, by) in moves {
            let mut reg =
                decoded.inst.reg(role).ok_or_else(|| fault!(Unsupported, "only a numbered register can be indexed"))?;
            reg.index = (u32::from(reg.index).wrapping_add(by as u32)).try_into().unwrap_or(u16::MAX);
            decoded.inst.set(role, reg);
        }
        self.prepare(decoded)
    }

    /// Checks that no hazard stands between the wave's past and `op`, and moves the wave's state on.
    pub(crate) fn pass_hazards(&mut self, op: &Op, wave: &mut Wave) -> Result {
        let mut transitions = op.transitions.borrow_mut();
        if let Some([_, after]) = transitions.iter().find(|[before, _]| Rc::ptr_eq(before, &wave.hazards)) {
            wave.hazards = after.clone();
            return Ok(());
        }
        if let Some(gap) = wave.hazards.required(&op.decoded.inst) {
            let (hazard, fix) = (gap.hazard, gap.fix.display(self.kernel.target));
            return Err(fault!(Hazard, "{} (hazard {}): `{fix}` must come first", hazard.reason(), hazard.name()));
        }
        let mut after = Tracker::clone(&wave.hazards);
        after.advance(&op.decoded.inst);
        if self.states.len() == MAX_STATES {
            self.states.clear();
        }
        let after = self.states.get(&after).cloned().unwrap_or_else(|| Rc::new(after));
        self.states.insert(after.clone());
        transitions.truncate(MAX_TRANSITIONS - 1);
        transitions.insert(0, [std::mem::replace(&mut wave.hazards, after.clone()), after]);
        Ok(())
    }
}

/// The plain move that a relative one is, and the operands that m0 moves.
fn relative_move(opcode: Opcode) -> Option<(Opcode, &'static [Role])> {
    use Opcode::*;
    Some(match opcode {
        SMovrelsB32 => (SMovB32, &[Role::Src0]),
        SMovrelsB64 => (SMovB64, &[Role::Src0]),
        SMovreldB32 => (SMovB32, &[Role::Sdst]),
        SMovreldB64 => (SMovB64, &[Role::Sdst]),
        SMovrelsd2B32 => (SMovB32, &[Role::Src0, Role::Sdst]),
        VMovrelsB32 => (VMovB32, &[Role::Src0]),
        VMovreldB32 => (VMovB32, &[Role::Vdst]),
        VMovrelsdB32 | VMovrelsd2B32 => (VMovB32, &[Role::Src0, Role::Vdst]),
        VSwaprelB32 => (VSwapB32, &[Role::Src0, Role::Vdst]),
        _ => return None,
    })
}
