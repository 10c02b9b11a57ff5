//! Addresses: which instructions reach a pointer, and how much of it fits in their offset fields.

use std::ops::RangeInclusive;

use opsmith_ir::{AddressSpace, Flags, Op, Type, Value};
use opsmith_isa::{Feature, Opcode, Role, Target};
use smallvec::{SmallVec, smallvec};

use super::term::Memo;
use super::{Selector, Term, Word};
use crate::machine::{File, Operand};
use crate::rules;

/// The family of instructions that makes an access.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    Scalar,
    Global,
    Flat,
    /// Global memory through a descriptor that covers all of it.
    Buffer,
    Lds,
    Scratch,
    /// Scratch through the descriptor that the dispatch provides.
    ScratchBuffer,
}

/// `base + offset + constant`. LDS and scratch have no base.
#[derive(Debug, Clone, Copy)]
pub(super) struct Address {
    pub(super) base: Option<Term>,
    /// An unsigned 32-bit number.
    pub(super) offset: Option<Term>,
    pub(super) constant: i64,
    /// Whether the offset may be negative, so that only the sum with the constant, wrapped at 32 bits, is right.
    pub(super) may_wrap: bool,
}

pub(super) type Operands = SmallVec<[Operand; 8]>;

/// The byte offsets that `opcode` can hold.
pub(crate) fn offset_range(target: Target, opcode: Opcode) -> RangeInclusive<i64> {
    let field = target.encodings(opcode).filter_map(|encoding| encoding.operand(Role::Offset)).next();
    let scaled = |field: &opsmith_isa::OperandInfo| {
        field.range(target).map(|range| *range.start()..=*range.end() * i64::from(field.scale()))
    };
    field.and_then(scaled).unwrap_or(0..=0)
}

impl Selector<'_> {
    /// The pointer that `pointer` is an offset from, and that offset.
    fn offset_from(&self, pointer: Value) -> Option<(Value, Value)> {
        let inst = self.function.producer(pointer).filter(|&inst| self.function[inst].op == Op::PtrOffset)?;
        Some((self.function.operands(inst)[0], self.function.operands(inst)[1]))
    }

    /// Whether each offset on the way to `pointer` is a multiple of 4. A scalar load drops the low bits of each part.
    pub(super) fn has_whole_steps(&self, pointer: Value) -> bool {
        let steps = std::iter::successors(self.offset_from(pointer), |&(from, _)| self.offset_from(from));
        steps.take(2).all(|(_, offset)| self.program.possible(offset).is_multiple_of(4))
    }

    /// The root and the dynamic offset of `pointer`, if an access takes them apart, and whether that offset may be negative.
    fn split_address(&mut self, pointer: Value) -> Option<(Term, Value, bool)> {
        let (start, offset) = self.offset_from(pointer)?;
        let (root, is_small) = (self.value(start), self.fits(offset, 31));
        let may_wrap = match self.type_of(offset) {
            _ if root.len() == 1 => root.bits().map(|_| !is_small),
            _ if self.is_vector(root) => None,
            Type::I64 => self.fits(offset, 32).then_some(false),
            // An offset from the start of a buffer cannot be negative in the end, so all its 32 bits count upwards.
            Type::I32 => (start.is_constant() || is_small).then_some(!is_small),
            _ => None,
        };
        Some((root, offset, may_wrap?))
    }

    /// Whether the accesses that use a `ptr_offset` leave nothing of it to compute.
    pub(super) fn is_folded(&mut self, pointer: Value) -> bool {
        let is_constant = self.offset_from(pointer).is_some_and(|(_, offset)| self.pool.bits(offset).is_some());
        !self.program.survey.is_needed_whole[pointer] && (is_constant || self.split_address(pointer).is_some())
    }

    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let (mut inner, mut constant) = (pointer, 0i64);
        while let Some((from, offset)) = self.offset_from(inner)
            && let Some(bits) = self.pool.bits(offset)
        {
            (inner, constant) = (from, constant.wrapping_add(self.type_of(offset).sign_extend(bits)));
        }
        let is_narrow = self.len_of(self.type_of(inner)) == 1;
        let (base, offset, may_wrap) = match self.split_address(inner) {
            Some((root, offset, may_wrap)) => (root, Some(self.value(offset)), may_wrap),
            None => match self.value(inner) {
                whole if is_narrow && whole.bits().is_none() => (Term::int(0), Some(whole), true),
                whole => (whole, None, false),
            },
        };
        let offset = offset.map(|offset| offset.part(0, 1));
        match base.bits().filter(|_| is_narrow) {
            Some(start) => Address {
                base: None,
                offset,
                constant: i64::from((start as i32).wrapping_add(constant as i32)),
                may_wrap,
            },
            None => Address { base: Some(base), offset, constant, may_wrap },
        }
    }

    /// The instructions that reach `pointer` with a vector access.
    pub(crate) fn route(&self, pointer: Value) -> Route {
        let has = |opcode| self.target.processor.supports(opcode);
        match self.pool.space(self.type_of(pointer)) {
            Some(AddressSpace::Workgroup) => Route::Lds,
            Some(AddressSpace::Function | AddressSpace::Private) => self.scratch_route(),
            _ if has(Opcode::GlobalLoadDword) => Route::Global,
            _ if self.target.has(Feature::BufferAddresses) => Route::Buffer,
            _ => Route::Flat,
        }
    }

    pub(super) fn scratch_route(&self) -> Route {
        if self.target.processor.supports(Opcode::ScratchLoadDword) { Route::Scratch } else { Route::ScratchBuffer }
    }

    /// Whether the current load is an ordinary one of device memory.
    pub(super) fn is_plain_load(&self, address: &Address) -> bool {
        let load = &self.function[self.root];
        address.base.is_some() && load.op == Op::Load && !load.flags.intersects(Flags::VOLATILE | Flags::COHERENT)
    }

    /// The operands with which `opcode` reaches `address`.
    pub(super) fn locate(&mut self, route: Route, opcode: Opcode, address: Address) -> Operands {
        let range = offset_range(self.target, opcode);
        let needs_register = address.offset.is_some() || !range.contains(&address.constant);
        let range = match route {
            Route::Global => range,
            Route::Scalar if needs_register && !self.target.has(Feature::Gfx9Insts) => 0..=0,
            Route::Flat => 0..=0,
            _ => 0..=*range.end(),
        };
        let Address { base, offset, constant, .. } = self.fitted(route, address, range);
        let mut operands: Operands = smallvec![];
        let mut register = |this: &mut Self, role, term: Term, file| {
            operands.push(Operand::read(role, this.in_file(&term.words(), file)))
        };
        let mut fields = SmallVec::<[(Role, i64); 3]>::new();
        let base = base.unwrap_or(Term::NOTHING);
        match (route, offset) {
            (Route::Scalar, _) => {
                register(self, Role::Sbase, base, File::Scalar);
                offset.into_iter().for_each(|offset| register(self, Role::Soffset, offset, File::Scalar));
            }
            (Route::Global, _) if !self.is_vector(base) => {
                register(self, Role::Saddr, base, File::Scalar);
                register(self, Role::Vaddr, offset.unwrap_or(Term::int(0)), File::Vector);
            }
            (Route::Global | Route::Flat, _) => register(self, Role::Vaddr, base, File::Vector),
            (Route::Lds, _) => register(self, Role::Vaddr, offset.unwrap_or(Term::int(0)), File::Vector),
            (Route::Scratch, Some(offset)) if self.is_vector(offset) => {
                register(self, Role::Vaddr, offset, File::Vector)
            }
            (Route::Scratch, None) if self.target.has(Feature::AddresslessScratch) => {}
            (Route::Scratch, _) => register(self, Role::Saddr, offset.unwrap_or(Term::int(0)), File::Scalar),
            (Route::Buffer | Route::ScratchBuffer, _) => {
                let is_per_lane = self.is_vector(base);
                let descriptor = match route {
                    Route::Buffer => self.descriptor(if is_per_lane { Term::long(0) } else { base }),
                    _ => self.scratch_descriptor(),
                };
                register(self, Role::Srsrc, descriptor, File::Scalar);
                fields.push((Role::Soffset, 0));
                if let Some((address, mode)) =
                    is_per_lane.then_some((base, Role::Addr64)).or(offset.map(|offset| (offset, Role::Offen)))
                {
                    register(self, Role::Vaddr, address, File::Vector);
                    fields.push((mode, 1));
                }
            }
        }
        // GFX9 has two encodings of a scalar load by register. Stating an offset picks the one that later processors kept.
        if constant != 0 || route == Route::Scalar && (offset.is_none() || self.target.has(Feature::Gfx9Insts)) {
            let scale = self
                .target
                .encodings(opcode)
                .find_map(|encoding| encoding.operand(Role::Offset))
                .map_or(1, |field| field.scale());
            fields.push((Role::Offset, constant / i64::from(scale)));
        }
        operands.extend(fields.into_iter().map(|(role, value)| Operand::read(role, value)));
        operands
    }

    /// The same address, with a constant in `range` and an offset that is right by itself.
    pub(super) fn fitted(&mut self, route: Route, address: Address, range: RangeInclusive<i64>) -> Address {
        let Address { mut base, mut offset, constant, may_wrap } = address;
        let hardware_wraps = route == Route::Lds && self.target.has(Feature::LdsOffsetsWrap);
        let near = if may_wrap && !hardware_wraps && constant > 0 {
            // Too much goes into the offset, so that it is not negative, and the field takes it back.
            -((-constant).rem_euclid((-range.start()).max(1)))
        } else if range.contains(&constant) {
            constant
        } else {
            constant.max(0) % (range.end() + 1).max(1)
        };
        let far = constant - near;
        let add_long = |this: &mut Self, base: Term, more: Term| {
            this.on_unit_of(&[base, more], |this| rules::emit_add_long(this, base, more))
        };
        let is_in_offset = base.is_none_or(|base| {
            may_wrap || offset.is_none() && route != Route::Flat && !self.is_vector(base) && u32::try_from(far).is_ok()
        });
        if far != 0 && is_in_offset {
            offset = Some(self.plus(offset, far as u32));
        } else if far != 0 {
            base = base.map(|base| add_long(self, base, Term::long(far as u64)));
        }
        if route == Route::Flat
            && let Some((start, offset)) = base.zip(offset.take())
        {
            base = Some(add_long(self, start, offset.part(0, 2)));
        }
        Address { base, offset, constant: near, may_wrap: false }
    }

    fn plus(&mut self, offset: Option<Term>, more: u32) -> Term {
        let Some(offset) = offset else { return Term::int(more) };
        self.remember(Memo::Sum(offset.at(0), more), |this| {
            this.on_unit_of(&[offset], |this| rules::emit_add(this, offset, Term::int(more)))
        })
    }

    /// A descriptor of all memory from `base` on.
    fn descriptor(&mut self, base: Term) -> Term {
        self.remember(Memo::Descriptor(base.at(0), base.at(1)), |this| {
            let format = rules::emit_raw_buffer_format(this);
            this.gathered(&[base.at(0), base.at(1), Word::Const(u32::MAX), format.at(0)], File::Scalar)
        })
    }
}
