//! The operations of graphics stages, and their part of the prologue.

use opsmith_ir::{Attribute, Constant, Op, Type, Value};
use opsmith_isa::object::Input;
use opsmith_isa::object::pal::{self, Stage, export};
use opsmith_isa::{Feature, Form, Opcode, Role, Special, cache};
use rustc_hash::FxHashMap;

use super::address::Operands;
use super::control::{AND, MOVE};
use super::{Route, Selector, Term, Word};
use crate::graphics::abi::{self, Abi, Export, InputChannel, User};
use crate::machine::{Access, Drain, File, Kind, Operand, Tuple};
use crate::rules;

const WHOLE_QUADS: [Opcode; 2] = [Opcode::SWqmB32, Opcode::SWqmB64];
/// Says that a swizzle's offset names a lane of the quad for each lane.
const SWIZZLE_IN_QUADS: u64 = 0x8000;
/// The bytes of a buffer's descriptor, and of a parameter.
const FOUR_DWORDS: u32 = 16;

#[derive(Default)]
pub(super) struct StageInputs {
    /// What the hardware sets, each with its register.
    pub(super) registers: Vec<(Tuple, u16)>,
    /// The lanes that were active at the start.
    covered: Option<Tuple>,
    interpolates: bool,
    /// The whole addresses of tables, by the SGPR with the low half.
    tables: Vec<(u32, Tuple)>,
    /// By the table and the offset in it. They are all loaded in one block.
    descriptors: FxHashMap<(u32, u32), Tuple>,
    /// The operands that reach a vertex's place in the attribute ring.
    ring: Option<Operands>,
}

impl Selector<'_> {
    pub(super) fn stage_operation(&mut self, abi: Abi) -> Option<Term> {
        let (data, operands) = (self.function[self.root], self.function.operands(self.root));
        let index = if let Attribute::Index(index) = data.attribute { index } else { 0 };
        Some(match data.op {
            Op::WaveInput => self.given(File::Scalar, index),
            Op::LaneInput => self.given(File::Vector, index),
            Op::FetchVertex => self.fetch_vertex(abi, index, operands),
            Op::Interpolate => self.interpolate(InputChannel::of(index), operands),
            Op::Coefficient => self.coefficient(InputChannel::of(index)),
            Op::QuadPermute => {
                let value = self.value(operands[0]);
                match self.target.has(Feature::Dpp) {
                    true => self.quad_permute(value, index.into()),
                    false => self.crossbar(Opcode::DsSwizzleB32, SWIZZLE_IN_QUADS | u64::from(index), value, value),
                }
            }
            Op::Covered => {
                let len = self.mask_len();
                Term::of(*self.stage.covered.get_or_insert_with(|| self.code.fresh(File::Scalar, len)), Type::BOOL)
            }
            Op::KeepLanes => {
                let truth = self.value(operands[0]);
                let mask = self.mask_place(truth);
                self.set_exec(AND, &[self.exec_place(), mask]);
                Term::NOTHING
            }
            Op::Export => self.export(abi, Export::of(index), operands),
            _ => return None,
        })
    }

    fn given(&mut self, file: File, register: u32) -> Term {
        let known = self
            .stage
            .registers
            .iter()
            .find(|&&(tuple, other)| (self.code.file(tuple), other.into()) == (file, register));
        let tuple = known
            .map(|&(tuple, _)| tuple)
            .unwrap_or_else(|| self.stage.registers.push_mut((self.code.fresh(file, 1), register as u16)).0);
        Term::of(tuple, Type::I32)
    }

    fn vgpr(&mut self, value: Value) -> Tuple {
        let term = self.value(value);
        let words = self.plain(term).words();
        self.in_file(&words, File::Vector)
    }

    fn table(&mut self, sgpr: u32) -> Term {
        let known = self.stage.tables.iter().find(|(other, _)| *other == sgpr).map(|&(_, tuple)| tuple);
        Term::of(
            known.unwrap_or_else(|| self.stage.tables.push_mut((sgpr, self.code.fresh(File::Scalar, 2))).1),
            Type::I64,
        )
    }

    fn descriptor_in(&mut self, sgpr: u32, offset: u32) -> Tuple {
        if let Some(&known) = self.stage.descriptors.get(&(sgpr, offset)) {
            return known;
        }
        let (table, descriptor) = (self.table(sgpr), self.fresh(File::Scalar, 4));
        self.load_scalars(table, offset, descriptor);
        self.stage.descriptors.insert((sgpr, offset), descriptor);
        descriptor
    }

    fn fetch_vertex(&mut self, abi: Abi, index: u32, operands: &[Value]) -> Term {
        let [binding, bytes, ..] = index.to_le_bytes().map(u32::from);
        let Some(&opcode) = rules::BUFFER_LOADS.iter().find(|opcode| opcode.access_bytes() == Some(bytes)) else {
            return self.refuse(self.program.cannot_compile(self.root));
        };
        let descriptor = self.descriptor_in(abi.sgpr(User::VertexBuffers), binding * FOUR_DWORDS);
        let (element, to) = (self.vgpr(operands[0]), self.fresh(File::Vector, bytes.div_ceil(4) as u8));
        let access = if self.target.has(Feature::XnackSupport) { Access::EarlyWrite } else { Access::Write };
        let operands = [
            Operand::new(Role::Vdst, access, to),
            Operand::read(Role::Vaddr, element),
            Operand::read(Role::Idxen, 1),
            Operand::read(Role::Srsrc, descriptor),
            self.no_scalar_offset(),
            Operand::read(Role::Offset, self.pool.bits(operands[1]).unwrap_or(0) as i64),
        ];
        self.push(Kind::Machine(opcode), &operands);
        Term::of(to, Type::VOID)
    }

    /// GFX12 takes no constant there, but has a register that is always zero.
    pub(super) fn no_scalar_offset(&self) -> Operand {
        match self.target.has(Feature::Gfx12Insts) {
            true => Operand::read(Role::Soffset, Special::Null),
            false => Operand::read(Role::Soffset, 0),
        }
    }

    /// An instruction that reads one channel of an input from LDS.
    fn read_input(&mut self, opcode: Opcode, from: InputChannel, more: &[Operand]) {
        self.stage.interpolates = true;
        let fields =
            [Operand::read(Role::Attr, i64::from(from.input)), Operand::read(Role::AttrChan, i64::from(from.channel))];
        let form = self.target.encodings(opcode).next().map_or(Form::Native, |shortest| shortest.form());
        self.push(Kind::Formed(opcode, form), &[more, &fields].concat());
    }

    /// A register in which the first three lanes of each quad have the channel's coefficients, where that is the way.
    fn load_coefficients(&mut self, from: InputChannel) -> Option<Tuple> {
        let to = self.target.processor.supports(Opcode::LdsParamLoad).then(|| self.fresh(File::Vector, 1))?;
        self.read_input(Opcode::LdsParamLoad, from, &[Operand::write(Role::Vdst, to)]);
        Some(to)
    }

    fn coefficient(&mut self, from: InputChannel) -> Term {
        if let Some(all) = self.load_coefficients(from) {
            return self.quad_permute(Term::of(all, Type::I32), u64::from(from.coefficient) * 0x55);
        }
        // The instruction numbers the two changes first.
        let (to, which) = (self.fresh(File::Vector, 1), i64::from(from.coefficient + 2) % 3);
        self.read_input(
            Opcode::VInterpMovF32,
            from,
            &[Operand::write(Role::Vdst, to), Operand::read(Role::Param, which)],
        );
        Term::of(to, Type::F32)
    }

    fn interpolate(&mut self, from: InputChannel, operands: &[Value]) -> Term {
        let [i, j] = [0, 1].map(|place| self.vgpr(operands[place]));
        let Some(all) = self.load_coefficients(from) else {
            let to = self.fresh(File::Vector, 1);
            self.read_input(
                Opcode::VInterpP1F32,
                from,
                &[Operand::new(Role::Vdst, Access::EarlyWrite, to), Operand::read(Role::Src0, i)],
            );
            self.read_input(
                Opcode::VInterpP2F32,
                from,
                &[Operand::new(Role::Vdst, Access::Update, to), Operand::read(Role::Src0, j)],
            );
            return Term::of(to, Type::F32);
        };
        let never = i64::from(opsmith_isa::Waitcnt::max(opsmith_isa::Counter::Exp, self.target.processor));
        let sum = [(Opcode::VInterpP10F32, i), (Opcode::VInterpP2F32Inreg, j)].into_iter().fold(
            all,
            |so_far, (opcode, weight)| {
                let to = self.fresh(File::Vector, 1);
                let sources = [(Role::Src0, all), (Role::Src1, weight), (Role::Src2, so_far)]
                    .map(|(role, from)| Operand::read(role, from));
                self.push(
                    Kind::Machine(opcode),
                    &[&[Operand::write(Role::Vdst, to), Operand::read(Role::WaitExp, never)][..], &sources].concat(),
                );
                to
            },
        );
        Term::of(sum, Type::F32)
    }

    fn export(&mut self, abi: Abi, Export { target, is_last, has_halves }: Export, values: &[Value]) -> Term {
        let channels = [0, 1, 2, 3].map(|place| {
            (self.pool.get(values[place]) != Some(&Constant::Undefined)).then(|| self.value(values[place]))
        });
        if abi.stage == Stage::Primitive && target >= export::PARAMETER {
            return self.store_parameter(abi, target - export::PARAMETER, channels);
        } else if abi.stage == Stage::Primitive && target == export::POSITION {
            self.push(Kind::Wait(Drain { global: true, lds: false }), &[]);
        }
        let is_described = self.target.has(Feature::CompressedExports);
        let sources = if has_halves {
            let [low, high] = [0, 2].map(|first| {
                let any = channels[first].or(channels[first + 1])?;
                let [packed] = self.machine(
                    Opcode::VCvtPkrtzF16F32,
                    &[],
                    &[channels[first].unwrap_or(any), channels[first + 1].unwrap_or(any)],
                );
                Some(packed)
            });
            if is_described { [low, low, high, high] } else { [low, high, None, None] }
        } else {
            channels
        };
        let mut operands = Operands::from_iter([Operand::read(Role::Target, i64::from(target))]);
        for (role, source) in [Role::Src0, Role::Src1, Role::Src2, Role::Src3].into_iter().zip(sources) {
            let Some(words) = source.map(|term| self.plain(term).words()) else { continue };
            operands.push(Operand::read(role, self.in_file(&words, File::Vector)));
        }
        let flags = [
            (Role::Done, is_last),
            (Role::Compr, has_halves && is_described),
            (Role::Vm, is_last && is_described && abi.stage == Stage::Pixel),
        ];
        operands.extend(flags.into_iter().filter(|&(_, is_set)| is_set).map(|(role, _)| Operand::read(role, 1)));
        self.push(Kind::Machine(Opcode::Exp), &operands);
        Term::NOTHING
    }

    fn store_parameter(&mut self, abi: Abi, parameter: u32, channels: [Option<Term>; 4]) -> Term {
        let mut operands = self.stage.ring.take().unwrap_or_else(|| self.reach_ring(abi));
        self.stage.ring = Some(operands.clone());
        let words = channels.map(|channel| channel.map_or(Word::Undefined, |term| self.plain(term).at(0)));
        operands.push(Operand::read(Role::Vdata, self.in_file(&words, File::Vector)));
        operands.push(Operand::read(Role::Offset, i64::from(parameter * FOUR_DWORDS)));
        self.push(Kind::Machine(Opcode::BufferStoreDwordx4), &operands);
        Term::NOTHING
    }

    fn reach_ring(&mut self, abi: Abi) -> Operands {
        let mut words =
            Term::of(self.descriptor_in(abi.sgpr(User::GlobalTable), pal::ATTRIBUTE_RING_DESCRIPTOR), Type::VOID)
                .words();
        let (info, place) = (self.given(File::Scalar, abi::WAVE_INFO), self.given(File::Scalar, abi::RING_OFFSET));
        let (lane, lanes) = (rules::emit_lane(self), self.target.wave.lanes());
        let stride = u64::from(abi.parameters * FOUR_DWORDS);
        let with_stride = self.on_unit_of(&[], |this| rules::emit_with_stride(this, Term::word(words[1]), stride));
        let [first, offset] = self.on_unit_of(&[], |this| rules::emit_ring_place(this, info, place, lanes.into()));
        words[1] = with_stride.at(0);
        let vertex = self.on_unit_of(&[lane], |this| rules::emit_add(this, first, lane));
        let mut operands = Operands::from_iter([
            Operand::read(Role::Vaddr, self.in_file(&vertex.words(), File::Vector)),
            Operand::read(Role::Idxen, 1),
            Operand::read(Role::Srsrc, self.in_file(&words, File::Scalar)),
            Operand::read(Role::Soffset, self.in_file(&offset.words(), File::Scalar)),
        ]);
        self.add_fields_for(cache::Access::Store, cache::Reach::Device, &mut operands);
        operands
    }

    /// Sets EXEC and M0, and finds what a dispatch would have put in registers.
    pub(super) fn enter_stage(&mut self, abi: Abi, has_scratch: bool) {
        if abi.stage == Stage::Primitive {
            self.set_exec(MOVE, &[(-1).into()]);
        }
        if let Some(covered) = self.stage.covered {
            self.mask_op(MOVE, covered.into(), &[self.exec_place()]);
            self.set_exec(WHOLE_QUADS, &[self.exec_place()]);
        }
        if self.stage.interpolates {
            let mask = self.given(File::Scalar, abi.primitive_mask()).at(0).place();
            self.push(
                Kind::Machine(Opcode::SMovB32),
                &[Operand::write(Role::Sdst, Special::M0), Operand::read(Role::Src0, mask)],
            );
        }
        let loads_scratch = has_scratch && !self.target.has(Feature::ArchitectedFlatScratch);
        let driver = loads_scratch.then(|| self.table(abi.sgpr(User::GlobalTable)));
        if !self.stage.tables.is_empty() {
            let [here] = self.machine(Opcode::SGetpcB64, &[], &[]);
            for (sgpr, table) in std::mem::take(&mut self.stage.tables) {
                let low = self.given(File::Scalar, sgpr);
                table.iter().zip([low.at(0), here.at(1)]).for_each(|(to, from)| self.copy(to, from));
            }
        }
        driver.into_iter().for_each(|table| self.find_scratch(table));
    }

    fn find_scratch(&mut self, table: Term) {
        let is_buffer = self.scratch_route() == Route::ScratchBuffer;
        let words = self.input(if is_buffer { Input::PrivateSegmentBuffer } else { Input::FlatScratchInit }).words();
        let Some(start) = self.as_tuple(&words) else { return };
        self.load_scalars(table, pal::SCRATCH_DESCRIPTOR, start);
        if !is_buffer {
            let high = self.on_unit_of(&[], |this| rules::emit_descriptor_address(this, Term::word(words[1])));
            self.copy(start.at(1), high.at(0));
        }
    }
}

impl Abi {
    /// The register in which a stage has what a kernel's dispatch calls `input`.
    pub(super) fn register_of(self, input: Input) -> Option<u32> {
        match input {
            Input::KernargSegmentPtr => Some(self.sgpr(User::Arguments)),
            Input::PrivateSegmentBuffer => Some(abi::SCRATCH_DESCRIPTOR),
            Input::ScratchWaveOffset => Some(self.scratch_offset()),
            _ => None,
        }
    }
}
