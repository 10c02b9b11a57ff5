//! What the dispatch gives a wave: registers that the hardware sets, and the kernel's arguments.
//!
//! The body asks for these as it goes. The prologue is selected last, when it is known which are wanted.

use opsmith_ir::{self as ir, Attribute, Builtin, Type};
use opsmith_isa::object::{ArgumentKind, Input};
use opsmith_isa::{Feature, HwReg, Opcode, Role, Special};

use super::address::Address;
use super::term::Words;
use super::{Frame, Route, Selector, Term, Word};
use crate::machine::{BlockId, Constraint, File, Kind, Operand, Place, Tuple};
use crate::prepare::Home;
use crate::rules;

/// The prologue loads the arguments that are used in chunks of up to this many dwords.
const CHUNK: u32 = 8;
/// Arguments past these are loaded where they are used, so that they do not crowd the scalar registers.
const CHUNKS: usize = 6;

#[derive(Default)]
pub(super) struct Inputs {
    scalars: Vec<(Input, Tuple)>,
    local_ids: [Option<Tuple>; 3],
    /// Each chunk's registers, and a bit for each dword of it that is used.
    chunks: [Option<(Tuple, u8)>; CHUNKS],
    data: Option<Tuple>,
}

impl Selector<'_> {
    pub(super) fn input(&mut self, input: Input) -> Term {
        let known = self.inputs.scalars.iter().find(|(other, _)| *other == input).map(|&(_, tuple)| tuple);
        let tuple = known.unwrap_or_else(|| {
            self.inputs.scalars.push_mut((input, self.code.fresh(File::Scalar, input.width() as u8))).1
        });
        Term::of(tuple, Type::VOID)
    }

    pub(super) fn scratch_descriptor(&mut self) -> Term {
        self.input(Input::PrivateSegmentBuffer)
    }

    /// The dword of the kernel's arguments at `offset`.
    fn argument_word(&mut self, offset: u32) -> Word {
        let (chunk, index) = ((offset / 4 / CHUNK) as usize, (offset / 4 % CHUNK) as u8);
        let Some(chunk) = self.inputs.chunks.get_mut(chunk) else {
            let (segment, word) = (self.input(Input::KernargSegmentPtr), self.fresh(File::Scalar, 1));
            self.load_scalars(segment, offset & !3, word);
            return Word::Reg(word.first);
        };
        let (tuple, used) = chunk.get_or_insert_with(|| (self.code.fresh(File::Scalar, CHUNK as u8), 0));
        *used |= 1 << index;
        Word::Reg(tuple.at(index))
    }

    fn argument(&mut self, offset: u32, bytes: u32) -> Term {
        let words: Words = (0..bytes.div_ceil(4)).map(|index| self.argument_word(offset + 4 * index)).collect();
        let whole = self.gathered(&words, File::Scalar);
        match offset % 4 {
            0 => whole,
            bytes => self.on_unit_of(&[], |this| rules::emit_lshr(this, whole, Term::int(8 * bytes))),
        }
    }

    /// The bytes at `address`, if that is a known place among the kernel's arguments.
    pub(super) fn argument_at(&mut self, address: &Address, bytes: u32, align: u32) -> Option<Term> {
        let (_, segment) = *self.inputs.scalars.iter().find(|(input, _)| *input == Input::KernargSegmentPtr)?;
        let offset = u32::try_from(address.constant)
            .ok()
            .filter(|&offset| offset % bytes.min(4) == 0 && align >= bytes.min(4))?;
        let is_known = address.offset.is_none() && address.base?.at(0) == Word::Reg(segment.first);
        (is_known && offset.saturating_add(bytes) <= self.arguments_end()).then(|| self.argument(offset, bytes))
    }

    fn arguments_end(&self) -> u32 {
        self.kernel
            .arguments
            .iter()
            .map(|argument| argument.offset + argument.size)
            .max()
            .unwrap_or(0)
            .next_multiple_of(4)
    }

    fn hidden(&mut self, kind: ArgumentKind, bytes: u32) -> Term {
        let Some(offset) = self.kernel.push_hidden(kind) else {
            return self.refuse(format!("there is no argument {}", kind.name()));
        };
        let word = self.argument(offset, bytes);
        if bytes == 4 {
            word
        } else {
            self.on_unit_of(&[], |this| rules::emit_and(this, word, Term::int(!(u32::MAX << (8 * bytes)))))
        }
    }

    pub(super) fn address_of(&mut self, home: Option<Home>) -> Term {
        match home {
            Some(Home::PointerArgument { offset, bytes }) => self.argument(offset, bytes),
            Some(Home::Arguments) => self.input(Input::KernargSegmentPtr),
            Some(Home::Local(offset)) => Term::int(offset),
            Some(Home::Data(offset)) => {
                let data =
                    Term::of(*self.inputs.data.get_or_insert_with(|| self.code.fresh(File::Scalar, 2)), Type::I64);
                if offset == 0 {
                    data
                } else {
                    self.on_unit_of(&[], |this| rules::emit_add_long(this, data, Term::long(offset.into())))
                }
            }
            None => self.refuse("this variable has no place in a compute kernel"),
        }
    }

    pub(crate) fn variable(&mut self) -> Term {
        self.address_of(self.program.memory.variables.get(&self.root).map(|&offset| Home::Local(offset)))
    }

    pub(crate) fn builtin(&mut self) -> Term {
        use ArgumentKind::*;
        let Attribute::Builtin(builtin, axis) = self.function[self.root].attribute else { return Term::NOTHING };
        let axis = usize::from(axis);
        match builtin {
            Builtin::LocalId => self.local_id(axis),
            Builtin::GroupId => self.group_id(axis),
            Builtin::Lane => rules::emit_lane(self),
            Builtin::GroupCount => self.hidden([HiddenBlockCountX, HiddenBlockCountY, HiddenBlockCountZ][axis], 4),
            Builtin::GroupSize => self.hidden([HiddenGroupSizeX, HiddenGroupSizeY, HiddenGroupSizeZ][axis], 2),
            Builtin::GlobalOffset => {
                self.hidden([HiddenGlobalOffsetX, HiddenGlobalOffsetY, HiddenGlobalOffsetZ][axis], 4)
            }
            Builtin::Dimensions => self.hidden(HiddenGridDims, 2),
            _ => self.refuse(self.program.cannot_compile(self.root)),
        }
    }

    fn local_id(&mut self, axis: usize) -> Term {
        self.kernel.workitem_id_axes = self.kernel.workitem_id_axes.max(axis as u32 + 1);
        let is_packed = self.target.has(Feature::PackedTid);
        let register = self.inputs.local_ids[if is_packed { 0 } else { axis }]
            .get_or_insert_with(|| self.code.fresh(File::Vector, 1));
        let ids = Term::of(*register, Type::I32);
        // The hardware packs only the ids that are asked for.
        if !is_packed || axis == 0 && !self.program.survey.reads_higher_local_id {
            return ids;
        }
        rules::emit_packed_local_id(self, ids, axis as u64)
    }

    fn group_id(&mut self, axis: usize) -> Term {
        let input = [Input::WorkgroupIdX, Input::WorkgroupIdY, Input::WorkgroupIdZ][axis];
        if !self.target.has(Feature::ArchitectedSgprs) {
            return self.input(input);
        }
        self.kernel.inputs.insert(input);
        rules::emit_architected_group_id(self, axis as u64)
    }

    pub(crate) fn trap(&mut self, register: u64) -> Term {
        let copy = self.fresh(File::Scalar, 1);
        let operands = [Operand::write(Role::Sdst, copy), Operand::read(Role::Src0, Place::Trap(register as u16))];
        self.push(Kind::Machine(Opcode::SMovB32), &operands);
        Term::of(copy, Type::I32)
    }

    /// Binds the kernel's parameters, and gives private globals their first values.
    pub(super) fn enter_kernel(&mut self) {
        let program = self.program;
        for (&parameter, &home) in
            self.function.parameters(ir::Function::BODY).iter().zip(&program.arguments.parameters)
        {
            self.terms[parameter] = Term { ty: self.type_of(parameter), ..self.address_of(Some(home)) };
        }
        for (offset, bytes) in &program.memory.private_initializers {
            let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| Word::Const(u32::from_le_bytes(word))).collect();
            let address = Address { base: None, offset: None, constant: (*offset).into(), may_wrap: false };
            self.store_bytes(self.scratch_route(), address, &words, bytes.len() as u32, 4);
        }
    }

    pub(super) fn prologue(&mut self, has_scratch: bool) -> Frame {
        let stage = self.program.stage;
        stage.into_iter().for_each(|abi| self.enter_stage(abi, has_scratch));
        let descriptor = has_scratch.then(|| self.set_up_scratch()).flatten();
        if self.program.survey.uses_lds && self.target.has(Feature::LdsLimitInM0) {
            self.push(
                Kind::Machine(Opcode::SMovB32),
                &[Operand::write(Role::Sdst, Special::M0), Operand::read(Role::Src0, -1)],
            );
        }
        self.load_arguments();
        if let Some(data) = self.inputs.data {
            self.find_data(data);
        }

        self.inputs.scalars.iter().for_each(|&(input, _)| self.kernel.inputs.insert(input));
        if has_scratch {
            self.kernel.inputs.insert(Input::ScratchWaveOffset);
        }
        let layout = self.kernel.inputs.layout(self.target);
        let register_of = |input| stage.map_or(layout.sgpr(input), |abi| abi.register_of(input));
        let scalars =
            self.inputs.scalars.iter().filter_map(|&(input, tuple)| Some((tuple, register_of(input)? as u16)));
        let vectors =
            self.inputs.local_ids.into_iter().zip(0..).filter_map(|(tuple, register)| Some((tuple?, register)));
        let mut given = Vec::new();
        for (tuple, register) in scalars.chain(vectors).chain(self.stage.registers.iter().copied()) {
            self.code.constrain(tuple, Constraint::Input(register));
            given.push(Operand::write(Role::Vdst, tuple));
        }
        self.insts.insert(0, self.code.create(Kind::Mention, &given, true));
        self.code.blocks[BlockId(0)].insts = std::mem::take(&mut self.insts);
        // Spill code may need the descriptor anywhere.
        let kept = descriptor
            .map(|descriptor| self.code.create(Kind::Mention, &[Operand::read(Role::Srsrc, descriptor)], true));
        self.code.blocks.values_mut().last_mut().into_iter().for_each(|last| last.insts.extend(kept));
        let scratch_descriptor = descriptor.and(register_of(Input::PrivateSegmentBuffer)).map(|first| first as u16);
        Frame { scratch_bytes: self.program.memory.scratch_bytes, has_scratch, scratch_descriptor }
    }

    fn load_arguments(&mut self) {
        let end = self.arguments_end() / 4;
        for (chunk, first) in self.inputs.chunks.into_iter().zip((0..).step_by(CHUNK as usize)) {
            let Some((tuple, mut used)) = chunk else { continue };
            let segment = self.input(Input::KernargSegmentPtr);
            while used != 0 {
                // The smallest aligned run that has all used dwords, or else the largest from the first that stays in bounds.
                let (low, high) = (used.trailing_zeros(), used.ilog2());
                let runs = (0..=CHUNK.ilog2())
                    .map(|power| (low >> power << power, 1 << power))
                    .filter(|(start, len)| first + start + len <= end);
                let (start, len) = runs
                    .clone()
                    .find(|(start, len)| start + len > high)
                    .or(runs.clone().next_back())
                    .unwrap_or((low, 1));
                self.load_scalars(segment, 4 * (first + start), tuple.part(start as u8, len as u8));
                used &= u8::MAX.unbounded_shl(start + len);
            }
        }
    }

    /// Adds the distance from here to the kernel's data, which the assembler fills in, to the program counter.
    fn find_data(&mut self, data: Tuple) {
        let [here] = self.machine(Opcode::SGetpcB64, &[], &[]);
        // Nothing may pass it, since the distance is counted from the last one.
        self.insts.last_mut().into_iter().for_each(|last| last.has_effect = true);
        let low = self.fresh(File::Scalar, 1);
        let distance = [Operand::write(Role::Sdst, low), Operand::read(Role::Src0, Place::DataOffset)];
        self.push(Kind::Machine(Opcode::SMovB32), &distance);
        let sum = self.on_unit_of(&[], |this| rules::emit_add_long(this, here, Term::of(low, Type::I32).part(0, 2)));
        data.iter().zip(sum.words()).for_each(|(to, from)| self.copy(to, from));
    }

    /// Points the wave's scratch accesses at its own part of scratch. Gives the descriptor, if they use one.
    fn set_up_scratch(&mut self) -> Option<Tuple> {
        if self.target.has(Feature::ArchitectedFlatScratch) {
            return None;
        }
        let is_buffer = self.scratch_route() == Route::ScratchBuffer;
        let start = self.input(if is_buffer { Input::PrivateSegmentBuffer } else { Input::FlatScratchInit });
        let offset = self.input(Input::ScratchWaveOffset).part(0, 2);
        let own = self.on_unit_of(&[], |this| rules::emit_add_long(this, start.part(0, 2), offset));
        if is_buffer {
            let descriptor = self.as_tuple(&start.words())?;
            descriptor.iter().zip(own.words()).for_each(|(to, from)| self.copy(to, from));
            return Some(descriptor);
        }
        self.kernel.uses_flat_scratch = true;
        for (special, word) in [Special::FlatScratchLo, Special::FlatScratchHi].into_iter().zip(own.words()) {
            let (opcode, operands) = match HwReg::of_special(special, self.target.processor) {
                Some(register) => (
                    Opcode::SSetregB32,
                    [Operand::read(Role::Simm16, i64::from(register.pack())), Operand::read(Role::Src0, word.place())],
                ),
                None => {
                    (Opcode::SMovB32, [Operand::write(Role::Sdst, special), Operand::read(Role::Src0, word.place())])
                }
            };
            self.push(Kind::Machine(opcode), &operands);
        }
        None
    }
}
