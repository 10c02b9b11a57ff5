//! Accesses to images and texel buffers. Each loads its own descriptors, which only scalar registers can hold.

use opsmith_ir::{Attribute, Flags, Op, Type, Value};
use opsmith_isa::resource::{BUFFER_BYTES, IMAGE_BYTES, Kind as ImageKind, SAMPLER_BYTES};
use opsmith_isa::{Encoding, Feature, Opcode, Property, Role, Setting};
use smallvec::SmallVec;

use super::address::{Address, Operands};
use super::control::{AND, AND_NOT, MOVE};
use super::term::{Memo, Words};
use super::{Route, Selector, Term, Word};
use crate::machine::{Access, Exit, File, Kind, Operand, Test, Tuple};
use crate::prepare::{Level, Variant};
use crate::rules;

/// Descriptors are kept for later accesses until so many bytes of them have been loaded. Loading one again costs far less
/// than spilling it.
const KEPT_BYTES: u32 = 192;

/// How many channels a texel buffer is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Two,
    Three,
    Four,
}

/// What the rules ask.
impl Selector<'_> {
    fn variant(&self) -> Variant {
        let number = if let Attribute::Index(number) = self.function[self.root].attribute { number } else { 0 };
        self.program.images[number as usize]
    }

    pub(crate) fn action(&self) -> Op {
        self.variant().op
    }

    pub(crate) fn level(&self) -> Level {
        self.variant().level
    }

    pub(crate) fn channel_count(&self) -> Count {
        [Count::One, Count::Two, Count::Three, Count::Four][self.variant().channels.ilog2() as usize]
    }

    pub(crate) fn compares(&self) -> bool {
        self.variant().compares
    }

    pub(crate) fn has_offset(&self) -> bool {
        self.variant().has_offset
    }

    pub(crate) fn has_least_level(&self) -> bool {
        self.variant().has_least_level
    }

    pub(crate) fn is_wide_texel(&self) -> bool {
        self.len_of(self.type_of(self.function.result(self.root))) == 2
    }

    pub(crate) fn no_such_access(&mut self) -> Term {
        self.refuse(format!("{} has no instruction for this `{}` of an image", self.target, self.action()))
    }
}

impl Selector<'_> {
    pub(super) fn image_operation(&mut self) -> Term {
        if self.variant().kind.is_some() {
            rules::emit_image_access(self)
        } else {
            rules::emit_texel_buffer_access(self)
        }
    }

    pub(crate) fn image(&mut self, opcode: Opcode) -> Term {
        let (variant, flags) = (self.variant(), self.function[self.root].flags);
        let (places, rest) = self.function.operands(self.root).split_at(if variant.sampler.is_some() { 4 } else { 2 });
        let word = |&value: &Value| {
            let term = self.value(value);
            self.plain(term).at(0)
        };
        let words: Words = rest.iter().map(word).collect();
        let (data, address) = words.split_at(variant.data_words.into());
        let mut operands = match variant.kind {
            Some(kind) => self.image_address(opcode, kind, address),
            None => {
                let index = Operand::read(Role::Vaddr, self.in_file(address, File::Vector));
                Operands::from_iter([index, Operand::read(Role::Idxen, 1), self.no_scalar_offset()])
            }
        };
        let result = self.image_data(opcode, data, &mut operands);
        self.add_cache_policy(Route::Buffer, opcode, &mut operands);

        if self.descriptor_bytes > KEPT_BYTES {
            self.memos.retain(|memo, _| !matches!(memo, Memo::Resource(..)));
            self.descriptor_bytes = 0;
        }
        let image = (Role::Srsrc, 0, if variant.kind.is_some() { IMAGE_BYTES } else { BUFFER_BYTES });
        let descriptors = [Some(image), variant.sampler.map(|start| (Role::Ssamp, start, SAMPLER_BYTES))];
        let offsets: SmallVec<[Value; 2]> = places.chunks(2).map(|place| place[1]).collect();
        self.for_each_value(&offsets, |this, offsets| {
            for ((role, start, bytes), (place, &offset)) in
                descriptors.into_iter().flatten().zip(places.chunks(2).zip(offsets))
            {
                operands.push(Operand::read(role, this.resource(place[0], offset, start, bytes)));
            }
            this.push(Kind::Machine(opcode), &operands);
            if let Some(inst) = this.insts.last_mut() {
                inst.has_effect |= flags.contains(Flags::VOLATILE);
                inst.is_invariant = !variant.is_storage;
            }
        });
        result
    }

    /// Adds what is written and what is read, and gives the latter.
    fn image_data(&mut self, opcode: Opcode, data: &[Word], operands: &mut Operands) -> Term {
        if data.is_empty() {
            let len = if opcode.is(Property::Gather4) { 4 } else { self.variant().channels.count_ones() };
            let to = self.fresh(File::Vector, len as u8);
            let is_replayed = self.target.has(Feature::XnackSupport) && self.target.xnack != Setting::Off;
            operands.push(Operand::new(Role::Vdst, if is_replayed { Access::EarlyWrite } else { Access::Write }, to));
            return Term::of(to, Type::VOID);
        }
        let Some(&old) = self.function.results(self.root).first().filter(|_| self.is_used()) else {
            operands.push(Operand::read(Role::Vdata, self.in_file(data, File::Vector)));
            return Term::NOTHING;
        };
        // The old value takes the place of the data.
        let both = self.copied(data, File::Vector);
        operands.push(Operand::new(Role::Vdata, Access::Update, both));
        Term::of(both.part(0, self.len_of(self.type_of(old))), Type::VOID)
    }

    /// The address in as many separate registers as an encoding has room for, and the fields that explain it.
    fn image_address(&mut self, opcode: Opcode, kind: ImageKind, words: &[Word]) -> Operands {
        let target = self.target;
        let has = |role| target.encodings(opcode).any(|encoding| encoding.operand(role).is_some());
        let parts = |encoding: Encoding| encoding.operands().filter(|it| it.role().is_address()).count();
        let most = target
            .encodings(opcode)
            .map(parts)
            .max()
            .unwrap_or(1)
            .min(target.processor.limits().nsa_max_size.max(1) as usize);
        let is_in_order = self.as_tuple(words).is_some_and(|tuple| self.code.file(tuple) == File::Vector);
        let is_too_long = words.len() > most && !target.has(Feature::PartialNsaEncoding);
        let count =
            if is_too_long || is_in_order && !target.has(Feature::Gfx12Insts) { 1 } else { most.min(words.len()) };

        let (singles, mut last) = (&words[..count - 1], Words::from_slice(&words[count - 1..]));
        if !has(Role::Dim) {
            // Here the bytes do not hold the address's length, and the tables have only some lengths.
            let widths =
                target.encodings(opcode).filter_map(|it| it.operand(Role::Vaddr)).flat_map(|it| it.widths(target.wave));
            let len = widths.map(usize::from).filter(|&len| len >= words.len()).min();
            last.resize(len.unwrap_or(words.len()), Word::Undefined);
        }
        let registers = singles.chunks(1).chain([&last[..]]).enumerate();
        let mut operands: Operands = registers
            .map(|(index, part)| Operand::read(Role::address(index), self.in_file(part, File::Vector)))
            .collect();
        let has_layers = !matches!(kind, ImageKind::D1 | ImageKind::D2 | ImageKind::D3 | ImageKind::D2Samples);
        let fields = [
            (Role::Dmask, self.variant().channels.into()),
            (Role::Dim, (kind.code() - ImageKind::D1.code()) as i64),
            (Role::Da, has_layers.into()),
            (Role::Unorm, (!opcode.is(Property::Sampler)).into()),
        ];
        operands
            .extend(fields.into_iter().filter(|&(role, _)| has(role)).map(|(role, value)| Operand::read(role, value)));
        operands
    }

    /// The descriptor at `start` past a uniform `offset` in `table`.
    fn resource(&mut self, table: Value, offset: Term, start: u32, bytes: u32) -> Tuple {
        let table = self.value(table);
        let load = |this: &mut Self| {
            let base = Term::of(this.in_file(&table.words(), File::Scalar), Type::I64);
            let constant = i64::from(start) + offset.bits().unwrap_or(0) as i64;
            let offset =
                offset.bits().is_none().then(|| Term::of(this.in_file(&offset.words(), File::Scalar), Type::I32));
            let (address, first) = (Address { base: Some(base), offset, constant, may_wrap: false }, this.insts.len());
            this.descriptor_bytes += bytes;
            let loaded = this.load_bytes(Route::Scalar, address, bytes, 4);
            this.insts[first..].iter_mut().for_each(|inst| inst.is_invariant = true);
            loaded
        };
        let words = self.remember(Memo::Resource(table.at(0), offset.at(0), start, bytes), load).words();
        self.in_file(&words, File::Scalar)
    }

    /// Runs `emit` once if `values` are uniform, and otherwise in a loop, for each set of lanes that agree on them. What
    /// the source promises is not relied on, since many shaders forget to say `nonuniformEXT`.
    fn for_each_value(&mut self, values: &[Value], emit: impl FnOnce(&mut Self, &[Term])) {
        let mut terms: SmallVec<[Term; 2]> = values.iter().map(|&value| self.value(value)).collect();
        let is_divergent = |&place: &usize| self.divergence.is_divergent(values[place]) && self.is_vector(terms[place]);
        let divergent: SmallVec<[usize; 2]> = (0..values.len()).filter(is_divergent).collect();
        if divergent.is_empty() {
            return emit(self, &terms);
        }
        let (all, header) = (self.new_mask(MOVE, &[self.exec_place()]), self.name_block());
        self.cut(Exit::Next, &[header], header);
        self.flow.depth += 1;
        self.is_scalar = false;
        let pending = self.new_mask(MOVE, &[self.exec_place()]);
        for place in divergent {
            if place > 0 && values[place] == values[0] {
                terms[place] = terms[0];
                continue;
            }
            let [first, alike] = rules::emit_first_and_alike(self, terms[place]);
            let alike = self.mask_place(alike);
            self.set_exec(AND, &[self.exec_place(), alike]);
            terms[place] = first;
        }
        emit(self, &terms);
        self.set_exec(AND_NOT, &[pending.into(), self.exec_place()]);
        self.cut_and_go_on(Exit::Branch(Test::SomeLanes, header), Some(header));
        self.flow.depth -= 1;
        self.set_exec(MOVE, &[all.into()]);
    }
}
