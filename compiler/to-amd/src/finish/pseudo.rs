//! Turns copies, spills and reloads into real instructions.

use opsmith_isa::{Feature, Opcode, Role, Target};

use crate::allocate::Usage;
use crate::machine::{Access, File, Function, Inst, Kind, Operand, Place};
use crate::select::{Frame, offset_range};

struct Expander<'a> {
    function: &'a mut Function,
    target: Target,
    frame: &'a Frame,
    usage: &'a Usage,
    out: Vec<Inst>,
}

pub(super) fn expand(function: &mut Function, target: Target, frame: &Frame, usage: &Usage) {
    let mut expander = Expander { function, target, frame, usage, out: Vec::new() };
    for block in expander.function.blocks.keys() {
        let mut insts = std::mem::take(&mut expander.function.blocks[block].insts);
        for inst in insts.drain(..) {
            match (inst.kind, expander.function.operands(&inst)) {
                (Kind::Mention, _) => {}
                (Kind::Copy, &[to, from]) => expander.copy(to, from),
                (Kind::Spill(slot) | Kind::Reload(slot), &[operand]) => expander.transfer(slot, operand),
                _ => expander.out.push(inst),
            }
        }
        insts.append(&mut expander.out);
        expander.function.blocks[block].insts = insts;
    }
}

impl Expander<'_> {
    fn push(&mut self, opcode: Opcode, operands: &[Operand]) {
        self.out.push(self.function.create(Kind::Machine(opcode), operands, false));
    }

    fn file(&self, operand: Operand) -> Option<File> {
        operand.tuple().map(|tuple| self.function.file(tuple))
    }

    fn register(&mut self, role: Role, access: Access, file: File, physical: u16, len: u8) -> Operand {
        Operand { physical, ..Operand::new(role, access, self.function.fresh(file, len)) }
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        let from = Operand { role: Role::Src0, ..from };
        match (self.file(to), self.file(from)) {
            (a, b) if a == b && to.physical == from.physical => {}
            (Some(File::Vector), _) => self.push(Opcode::VMovB32, &[Operand { role: Role::Vdst, ..to }, from]),
            (_, Some(File::Vector)) => {
                self.push(Opcode::VReadfirstlaneB32, &[Operand { role: Role::Sdst, ..to }, from])
            }
            _ => match self.as_high_half(to, from) {
                Some(source) => {
                    self.out.pop();
                    let pair = self.register(Role::Sdst, Access::Write, File::Scalar, to.physical - 1, 2);
                    self.push(Opcode::SMovB64, &[pair, source]);
                }
                None => self.push(Opcode::SMovB32, &[Operand { role: Role::Sdst, ..to }, from]),
            },
        }
    }

    /// The source of one 64-bit move that does the last instruction's scalar copy and this one.
    fn as_high_half(&mut self, to: Operand, from: Operand) -> Option<Operand> {
        let last = self.out.last().filter(|last| last.kind == Kind::Machine(Opcode::SMovB32))?;
        let &[low_to @ Operand { access: Access::Write, .. }, low_from] = self.function.operands(last) else {
            return None;
        };
        let is_pair = |low: Operand, high: Operand| {
            low.tuple().is_some() && low.physical.is_multiple_of(2) && low.physical + 1 == high.physical
        };
        match (low_from.place, from.place) {
            _ if !is_pair(low_to, to) => None,
            (Place::Imm(0), Place::Imm(0)) => Some(low_from),
            (_, Place::Virtual(_)) if is_pair(low_from, from) => {
                Some(self.register(Role::Src0, Access::Read, File::Scalar, low_from.physical, 2))
            }
            _ => None,
        }
    }

    /// Spills `operand` if it is read, and reloads it if it is written.
    fn transfer(&mut self, first_slot: u16, operand: Operand) {
        for ((vreg, physical), slot) in operand.vregs().zip(operand.physical..).zip(u32::from(first_slot)..) {
            let dword = Operand { physical, place: vreg.into(), ..operand };
            if self.function.file(vreg) == File::Vector {
                self.through_scratch(slot, dword)
            } else {
                self.through_lane(slot, dword)
            }
        }
    }

    fn through_lane(&mut self, slot: u32, dword: Operand) {
        let lanes = self.target.wave.lanes();
        let (holder, lane) =
            (self.usage.first_lane_vgpr + (slot / lanes) as u16, Operand::read(Role::Src1, i64::from(slot % lanes)));
        if dword.access.reads() {
            let holder = self.register(Role::Vdst, Access::Update, File::Vector, holder, 1);
            self.push(Opcode::VWritelaneB32, &[holder, Operand { role: Role::Src0, ..dword }, lane]);
        } else {
            let holder = self.register(Role::Src0, Access::Read, File::Vector, holder, 1);
            self.push(Opcode::VReadlaneB32, &[Operand { role: Role::Sdst, ..dword }, holder, lane]);
        }
    }

    fn through_scratch(&mut self, slot: u32, dword: Operand) {
        let descriptor =
            self.frame.scratch_descriptor.map(|first| self.register(Role::Srsrc, Access::Read, File::Scalar, first, 4));
        let (opcode, role) = match (descriptor, dword.access.reads()) {
            (None, true) => (Opcode::ScratchStoreDword, Role::Vdata),
            (None, false) => (Opcode::ScratchLoadDword, Role::Vdst),
            (Some(_), true) => (Opcode::BufferStoreDword, Role::Vdata),
            (Some(_), false) => (Opcode::BufferLoadDword, Role::Vdst),
        };
        let offset = i64::from(self.frame.scratch_bytes + 4 * slot);
        let near = offset % (offset_range(self.target, opcode).end() + 1);
        // A descriptor's offset register counts the bytes of all lanes together.
        let (base_role, base) = match descriptor {
            Some(_) => (Role::Soffset, (offset - near) * i64::from(self.target.wave.lanes())),
            None => (Role::Saddr, offset - near),
        };
        let mut operands = vec![Operand { role, ..dword }, Operand::read(Role::Offset, near)];
        operands.extend(descriptor);
        if base != 0 || descriptor.is_none() && !self.target.has(Feature::AddresslessScratch) {
            let register = self.register(Role::Sdst, Access::Write, File::Scalar, self.usage.offset_sgpr, 1);
            self.push(Opcode::SMovB32, &[register, Operand::read(Role::Src0, base)]);
            operands.push(Operand { role: base_role, access: Access::Read, ..register });
        } else if descriptor.is_some() {
            operands.push(Operand::read(base_role, 0));
        }
        self.push(opcode, &operands);
    }
}
