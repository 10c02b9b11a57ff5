//! Loads, stores, atomics and barriers.
//!
//! | Memory | Is read | Is written |
//! |---|---|---|
//! | Uniforms and tables | As operands; by vertex fetch if the offset is computed | |
//! | Buffers | By vertex fetch | Through a RAT |
//! | Workgroup | By LDS operations | The same |

use opsmith_backend::survey::root_of;
use opsmith_ir::{AddressSpace, Attribute, Constant, Flags, GlobalId, Op, Scope, Type, Value};
use opsmith_isa::terascale::{
    self as isa, Chan, Content, Feature, FetchType, Field, NumFormat, Opcode, RatOp, Special, Src, WriteType,
};
use smallvec::SmallVec;

use super::arrays::Element;
use super::{Selector, Term};
use crate::machine::{Inst, Kind, Operand, State, Word};
use crate::prepare::{Home, data_format, descriptor};
use crate::rules::{LDS_READS, LDS_WRITES};

/// The bytes that an ALU operand reaches in a constant buffer, and that a fetch's own offset does. No buffer has an
/// address below this, so taking such an offset off an address never wraps it.
const REACH: u32 = 1 << 16;
/// Where the results of a wave's atomics go: so many dwords for each wave, and for each shader engine.
const RETURNS_APART: [u32; 2] = [64, 1 << 14];

/// Each atomic's operation in a buffer, and the one that returns the old value.
const RAT_OPS: [(Op, RatOp, RatOp); 11] = {
    use RatOp::*;
    [
        (Op::AtomicIadd, Add, AddRtn),
        (Op::AtomicIsub, Sub, SubRtn),
        (Op::AtomicAnd, And, AndRtn),
        (Op::AtomicOr, Or, OrRtn),
        (Op::AtomicXor, Xor, XorRtn),
        (Op::AtomicUmin, MinUint, MinUintRtn),
        (Op::AtomicUmax, MaxUint, MaxUintRtn),
        (Op::AtomicSmin, MinInt, MinIntRtn),
        (Op::AtomicSmax, MaxInt, MaxIntRtn),
        (Op::AtomicExchange, StoreTyped, XchgRtn),
        (Op::AtomicCompareExchange, CmpxchgInt, CmpxchgIntRtn),
    ]
};

/// A pointer as lowering leaves it.
#[derive(Clone, Copy)]
struct Address {
    root: Value,
    dynamic: Option<Value>,
    constant: u32,
}

/// What a load or a store moves.
#[derive(Clone, Copy)]
struct Access {
    pointer: Value,
    bytes: u32,
    dwords: usize,
}

/// Addresses.
impl Selector<'_> {
    fn address(&self, pointer: Value) -> Address {
        let step = |pointer| {
            let inst = self.function.producer(pointer).filter(|&inst| self.function[inst].op == Op::PtrOffset)?;
            self.function.operands(inst).split_first().map(|(&base, bytes)| (base, bytes[0]))
        };
        let constant = step(pointer).and_then(|(base, bytes)| Some((base, self.pool.bits(bytes)? as u32)));
        let (base, constant) = constant.unwrap_or((pointer, 0));
        let (root, dynamic) = step(base).map_or((base, None), |(root, bytes)| (root, Some(bytes)));
        Address { root, dynamic, constant }
    }

    fn global(&self, pointer: Value) -> Option<GlobalId> {
        if let Some(&Constant::Global(global)) = self.pool.get(pointer) { Some(global) } else { None }
    }

    /// The global, and its element if it is an array of buffers, where `pointer` points into a constant buffer.
    pub(super) fn constants_at(&self, pointer: Value) -> Option<(GlobalId, u32)> {
        let root = self.address(pointer).root;
        let chain = self.function.producer(root).filter(|&inst| self.function[inst].op == Op::Chain);
        let (global, element) = match chain.map(|chain| self.function.operands(chain)) {
            Some(&[array, index]) => (self.global(array)?, self.pool.bits(index)? as u32),
            _ => (self.global(root)?, 0),
        };
        let is_table = matches!(self.program.memory.homes[global], Some(Home::Table(_)));
        (is_table || matches!(self.space_of(pointer)?, AddressSpace::Uniform | AddressSpace::PushConstant))
            .then_some((global, element))
    }

    pub(super) fn address_of(&mut self, global: GlobalId) -> Term {
        match (self.program.memory.homes[global], self.program.buffers.get(&global)) {
            (Some(Home::Local(offset)), _) => Term::int(offset),
            (_, Some(buffer)) => self.constant_word(&Content::Arguments, buffer.offset).into(),
            _ => {
                let global = &self.program.module.globals[global];
                let name = global.name.as_ref().map_or(String::new(), |name| format!(" `{name}`"));
                self.unsupported(&format!("the {:?} variable{name}", global.space))
            }
        }
    }

    pub(super) fn cast_space(&mut self) -> Term {
        let pointers = [self.function.operands(self.root)[0], self.function.result(self.root)];
        if pointers
            .iter()
            .any(|&pointer| self.is_private(pointer) || self.space_of(pointer) == Some(AddressSpace::Workgroup))
        {
            return self.unsupported("a generic pointer that may point to private or workgroup memory");
        }
        self.value(pointers[0])
    }

    fn is_private(&self, pointer: Value) -> bool {
        matches!(self.space_of(pointer), Some(AddressSpace::Function | AddressSpace::Private))
    }

    /// An address as one term and a constant. A root whose address is known counts towards the constant.
    fn split(&mut self, pointer: Value) -> (Term, u32) {
        let Address { root, dynamic, constant } = self.address(pointer);
        let (root, dynamic) = (self.value(root), dynamic.map(|bytes| self.value(bytes)));
        match (root.words[0], dynamic) {
            (Word::Bits(start), _) => (dynamic.unwrap_or(Term::int(0)), constant.wrapping_add(start)),
            (_, Some(bytes)) => (self.alu(Opcode::AddInt, &[root, bytes]), constant),
            (_, None) => (root, constant),
        }
    }

    /// An offset as an integer, how far that is shifted left, and a constant, all modulo 2^32.
    fn peel(&self, mut value: Value) -> (Value, u32, u32) {
        let (mut shift, mut addend) = (0, 0u32);
        while let Some(inst) = self.function.producer(value) {
            let operands = self.function.operands(inst);
            match (self.function[inst].op, operands.get(1).and_then(|&second| self.pool.bits(second))) {
                (Op::Sext | Op::Zext, _) if self.type_of(operands[0]) == Type::I32 => {}
                (Op::Iadd, Some(bits)) => addend = addend.wrapping_add((bits as u32) << shift),
                (Op::Or, Some(bits)) if self.possible(operands[0]) & bits == 0 => {
                    addend = addend.wrapping_add((bits as u32) << shift)
                }
                (Op::Shl, Some(count)) if count < (24 - shift).into() => shift += count as u32,
                _ => break,
            }
            value = operands[0];
        }
        (value, shift, addend)
    }

    /// Like [`Self::split`], for a buffer. Addresses have 32 bits here, so more constants can leave the offset than
    /// lowering dares to take.
    fn split_global(&mut self, pointer: Value) -> (Term, u32) {
        let Address { root, dynamic: Some(bytes), constant } = self.address(pointer) else {
            return self.split(pointer);
        };
        let (index, shift, addend) = self.peel(bytes);
        let Some(constant) = Some(constant.wrapping_add(addend)).filter(|&sum| sum < REACH) else {
            return self.split(pointer);
        };
        let (is_short, root, index) = (self.fits(index, 24), self.value(root), self.value(index));
        if shift > 0 && is_short {
            return (self.alu(Opcode::MuladdUint24, &[index, Term::int(1 << shift), root]), constant);
        }
        let bytes = if shift > 0 { self.alu(Opcode::LshlInt, &[index, Term::int(shift)]) } else { index };
        (self.alu(Opcode::AddInt, &[root, bytes]), constant)
    }

    fn element(&mut self, pointer: Value) -> Element {
        let (Address { root, dynamic, .. }, (bytes, constant)) = (self.address(pointer), self.split(pointer));
        let is_aligned =
            matches!(self.value(root).words[0], Word::Bits(_)) && dynamic.is_none_or(|it| self.possible(it) & 15 == 0);
        match bytes.words[0] {
            Word::Bits(bits) => Element { dynamic: None, constant: constant.wrapping_add(bits) },
            _ => Element { dynamic: Some((bytes, is_aligned)), constant },
        }
    }

    /// How far the bytes at an address are shifted in their dword.
    fn shift_at(&mut self, bytes: Term, constant: u32) -> Term {
        let address = self.plus(bytes, constant);
        if let Word::Bits(address) = address.words[0] {
            return Term::int(address % 4 * 8);
        }
        let bits = self.alu(Opcode::LshlInt, &[address, Term::int(3)]);
        self.alu(Opcode::AndInt, &[bits, Term::int(24)])
    }

    /// The access of the current instruction, whose value has the type `ty`.
    fn access(&mut self, ty: Type) -> Access {
        let (pointer, bytes) = (self.function.operands(self.root)[0], self.pool.layout(ty).size);
        match self.function[self.root].attribute {
            Attribute::Access(access) if access.align != 0 && access.align < bytes.min(4) => {
                self.unsupported(&format!("an access of {bytes} bytes that is aligned to {}", access.align));
            }
            Attribute::Sync(_) if bytes != 4 => _ = self.unsupported(&format!("an atomic access of {bytes} bytes")),
            _ => {}
        }
        Access { pointer, bytes, dwords: bytes.div_ceil(4).min(4) as usize }
    }
}

/// Loads.
impl Selector<'_> {
    pub(super) fn constant_word(&mut self, content: &Content, offset: u32) -> Word {
        let slot = self.resources.constants(content);
        Word::Fixed(Src::constant(self.granted(slot), (offset / 16) as u16, Chan::ALL[offset as usize / 4 % 4]))
    }

    pub(super) fn load(&mut self) -> Term {
        let access @ Access { pointer, bytes, dwords } = self.access(self.type_of(self.function.result(self.root)));
        if let Some((global, element)) = self.constants_at(pointer) {
            return self.load_constants(global, element, access);
        }
        let (base, constant) = self.split(pointer);
        match self.space_of(pointer) {
            Some(AddressSpace::Workgroup) => {
                let read = |place| {
                    let (address, result) =
                        (self.plus(base, constant.wrapping_add(4 * place as u32)), self.registers.fresh(None));
                    let kind = Kind::Lds { opcode: LDS_READS[bytes.min(4) as usize / 2], returns: true };
                    self.insts.push(Inst { reads: State::LDS, ..Inst::new(kind, Some(result), &[address.operand()]) });
                    Word::Register(result)
                };
                Term::of(Type::I32, &(0..dwords).map(read).collect::<SmallVec<[Word; 4]>>())
            }
            _ if self.is_private(pointer) => {
                let element = self.element(pointer);
                let loaded = self.read_array(element, dwords);
                if bytes >= 4 {
                    return loaded;
                }
                let shift = self.shift_at(base, constant);
                self.alu(Opcode::LshrInt, &[loaded, shift])
            }
            _ => {
                let (may_change, (base, constant)) = (self.may_change(pointer), self.split_global(pointer));
                if may_change {
                    self.await_writes();
                }
                self.fetch_bytes(
                    &Content::Global,
                    base,
                    constant,
                    bytes,
                    if may_change { State::MEMORY } else { State::NONE },
                )
            }
        }
    }

    /// Whether anything may write what `pointer` points to while the shader runs.
    fn may_change(&self, pointer: Value) -> bool {
        let buffer = |root| self.global(root).and_then(|global| self.program.buffers.get(&global));
        let own = buffer(root_of(self.function, pointer));
        let is_apart = |&root: &Value| {
            own.zip(buffer(root)).is_some_and(|(a, b)| a.offset != b.offset && (a.is_restrict || b.is_restrict))
        };
        let data = self.function[self.root];
        data.op != Op::Load
            || data.flags.intersects(Flags::VOLATILE | Flags::COHERENT)
            || !self.program.survey.written.iter().all(is_apart)
    }

    fn load_constants(&mut self, global: GlobalId, element: u32, Access { pointer, bytes, dwords }: Access) -> Term {
        let (declared, Address { dynamic, constant, .. }) =
            (&self.program.module.globals[global], self.address(pointer));
        let (content, offset) = match self.program.memory.homes[global] {
            Some(Home::Table(start)) => {
                (Content::Words(self.program.memory.tables.clone()), constant.wrapping_add(start))
            }
            _ if global == self.program.segment => (Content::Arguments, constant),
            _ if declared.space == AddressSpace::PushConstant => (Content::PushConstants, constant),
            _ => (Content::Buffer(descriptor(declared, element)), constant),
        };
        if dynamic.is_none() && offset <= REACH - bytes.min(REACH) {
            let words: SmallVec<[Word; 4]> =
                (offset..).step_by(4).take(dwords).map(|at| self.constant_word(&content, at)).collect();
            let loaded = Term::of(Type::I32, &words);
            return if offset % 4 == 0 {
                loaded
            } else {
                self.alu(Opcode::LshrInt, &[loaded, Term::int(offset % 4 * 8)])
            };
        }
        let base = dynamic.map_or(Term::int(0), |bytes| self.value(bytes));
        let may_be_negative = dynamic.is_some_and(|it| self.type_of(it) != Type::I32 && !self.fits(it, 31));
        let (base, offset) = if may_be_negative { (self.plus(base, offset), 0) } else { (base, offset) };
        self.fetch_bytes(&content, base, offset, bytes, State::NONE)
    }

    fn fetch_bytes(&mut self, content: &Content, base: Term, offset: u32, bytes: u32, reads: State) -> Term {
        let (base, offset) = if offset < REACH { (base, offset) } else { (self.plus(base, offset), 0) };
        let (index, dwords) = (self.in_register(base.words[0]), bytes.div_ceil(4));
        match (
            self.resources.vertex_fetch(content, FetchType::NoIndexOffset, bytes),
            data_format(dwords, 8 * bytes.min(4), false),
        ) {
            (Ok(fetch), Some(format)) => {
                let fetch = fetch
                    .with(Field::Offset, offset)
                    .with(Field::DataFormat, format)
                    .with(Field::NumFormat, NumFormat::Int);
                self.fetch(vec![fetch], &[index.into()], dwords as usize, reads)
            }
            (Err(cause), _) => self.refuse(cause),
            _ => self.unsupported(&format!("a load of {bytes} bytes")),
        }
    }
}

/// Writes.
impl Selector<'_> {
    pub(super) fn store(&mut self) -> Term {
        let value = self.function.operands(self.root)[1];
        let (Access { pointer, bytes, dwords }, term) = (self.access(self.type_of(value)), self.value(value));
        let mut words = self.plain(term).words;
        if self.space_of(value).is_some() {
            words[1] = Word::Bits(0);
        }
        let (words, (base, constant)) = (&words[..dwords], self.split(pointer));
        if self.space_of(pointer) == Some(AddressSpace::Workgroup) {
            for (offset, &word) in (0..).step_by(4).zip(words) {
                let address = self.plus(base, constant.wrapping_add(offset));
                self.lds(LDS_WRITES[bytes.min(4) as usize / 2], false, &[address.words[0], word]);
            }
        } else if bytes < 4 {
            let (shift, ones) = (self.shift_at(base, constant), Term::int((1 << (8 * bytes)) - 1));
            let own = self.alu(Opcode::AndInt, &[words[0].into(), ones]);
            let [bits, mask] = [own, ones].map(|low| self.alu(Opcode::LshlInt, &[low, shift]));
            if self.is_private(pointer) {
                let element = self.element(pointer);
                self.update_array(element, mask, bits);
            } else {
                self.write(
                    Opcode::MemRat,
                    RatOp::Mskor,
                    [bits.words[0], Word::Undefined, Word::Undefined, mask.words[0]],
                    15,
                );
            }
        } else if self.is_private(pointer) {
            let element = self.element(pointer);
            self.write_array(element, words);
        } else {
            let operation =
                if self.program.processor.has(Feature::Trans) { RatOp::StoreRaw } else { RatOp::StoreDword };
            self.write(Opcode::MemRatNocache, operation, Term::of(Type::I32, words).words, (1 << dwords) - 1);
        }
        Term::NOTHING
    }

    fn lds(&mut self, opcode: Opcode, returns: bool, words: &[Word]) -> Term {
        let mut sources: SmallVec<[Operand; 3]> = words.iter().map(|&word| word.into()).collect();
        self.share_constant_ports(&mut sources);
        let result = returns.then(|| self.registers.fresh(None));
        self.effect(Inst::new(Kind::Lds { opcode, returns }, result, &sources), State::LDS)
    }

    /// Writes through the RAT, at the current instruction's pointer.
    fn write(&mut self, opcode: Opcode, operation: RatOp, data: [Word; 4], channels: u8) {
        let (base, constant) = self.split_global(self.function.operands(self.root)[0]);
        // Writes near each other share the shift.
        let whole = if constant < REACH { constant & !3 } else { 0 };
        let base = self.plus(base, constant - whole);
        let first = self.alu(Opcode::LshrInt, &[base, Term::int(2)]);
        let (index, rat) = (self.plus(first, whole / 4), self.resources.rat(&Content::Global));
        let write = isa::Inst::new(opcode).with(Field::Rat, self.granted(rat)).with(Field::RatOp, operation);
        let write =
            write.with(Field::Write, WriteType::IndexedAck).with(Field::Mark, true).with(Field::CompMask, channels);
        let write = write.with(Field::ValidPixel, self.resources.meta.stage == isa::Stage::Fragment);
        let [x, y, z, w] = data.map(Operand::from);
        self.effect(Inst::new(Kind::Write(Box::new(write)), None, &[x, y, z, w, index.operand()]), State::MEMORY);
        (self.is_writing, self.has_written) = (true, true);
    }

    fn await_writes(&mut self) {
        if std::mem::take(&mut self.is_writing) {
            self.effect(Inst::new(Kind::Control(Opcode::WaitAck), None, &[]), State::MEMORY);
        }
    }

    /// A wave's own accesses of LDS happen in order, so a fence has only writes to buffers to wait for.
    pub(super) fn barrier(&mut self) -> Term {
        self.await_writes();
        let waits =
            matches!(self.function[self.root].attribute, Attribute::Barrier(scope, _) if scope >= Scope::Workgroup);
        let kind = if waits { Kind::Alone(Opcode::GroupBarrier) } else { Kind::Fence };
        self.effect(Inst::new(kind, None, &[]), State::LDS.with(State::MEMORY))
    }

    pub(crate) fn atomic(&mut self, plain: Opcode, returning: Opcode) -> Term {
        let (function, root) = (self.function, self.root);
        let (operands, returns) = (function.operands(root), self.program.survey.uses[function.result(root)] > 0);
        let words: SmallVec<[Word; 3]> = operands.iter().map(|&operand| self.word_of(operand)).collect();
        if self.space_of(operands[0]) == Some(AddressSpace::Workgroup) {
            return self.lds(if returns { returning } else { plain }, returns, &words);
        }
        let Some(&(_, plain, returning)) = RAT_OPS.iter().find(|it| it.0 == function[root].op) else {
            return Term::NOTHING;
        };
        if matches!(function[root].attribute, Attribute::Sync(sync) if sync.ordering.releases()) {
            self.await_writes();
        }
        let mut data = Term::from(words[words.len() - 1]).words;
        if let [_, expected, _] = words[..] {
            data[if self.program.processor.has(Feature::CompareInZ) { 2 } else { 3 }] = expected;
        }
        if !returns {
            self.write(Opcode::MemRat, plain, data, 15);
            return Term::NOTHING;
        }
        data[1] = self.return_index();
        self.write(Opcode::MemRat, returning, data, 15);
        self.await_writes();
        self.fetch_bytes(&Content::Returns, data[1].into(), 0, 4, State::MEMORY)
    }

    /// A dword of the buffer of results that no other lane on the chip has.
    fn return_index(&mut self) -> Word {
        let all = Operand::from(Word::Bits(u32::MAX));
        let lane = self.wide(&[Opcode::Mbcnt32loAccumPrevInt, Opcode::Mbcnt32hiInt], &[all, all])[0];
        let places = [Special::HwWaveId, Special::SeId].into_iter().zip(RETURNS_APART);
        places.fold(Word::Register(lane), |index, (place, apart)| {
            let place = Word::Fixed(Src::special(place, Chan::X));
            self.alu(Opcode::MuladdUint24, &[place.into(), Term::int(apart), index.into()]).words[0]
        })
    }
}
