//! Variables, access chains, loads and stores. An address is cast to the type that each use wants; a logical pointer
//! has that type already.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{self as ir, Access, AddressSpace, Attribute, Flags, Inst, Type, TypeData, Value};
use opsmith_spirv::{Capability, MemoryAccess, MemoryModel, Op, Scope, StorageClass};
use smallvec::SmallVec;

use crate::Context;
use crate::forms::{Form, Pointee};
use crate::values::{Term, Words};

impl Context<'_> {
    fn space_of(&self, pointer: Value) -> AddressSpace {
        self.pool.space(self.type_of(pointer)).unwrap_or(AddressSpace::Generic)
    }

    /// A pointer that points to `ty`, and the form of what it points to.
    pub(crate) fn pointer_to(&mut self, pointer: Value, ty: Type) -> (Term, Form) {
        let (term, space) = (self.own(pointer), self.space_of(pointer));
        let wanted = match self.pointees.get(term.form.pointee) {
            Some((pointee, _)) if pointee.ty == ty => return (term, pointee),
            _ => self.memory_form(ty, space),
        };
        self.pointees.learn(term.form.pointee, (wanted, None), false);
        let form = self.pointer_form(term.form.ty, wanted);
        match term.form.pointee {
            Pointee::Unknown(_) => (term, wanted),
            _ => (self.convert(term, form), wanted),
        }
    }

    /// A new variable of the function.
    pub(crate) fn local(&mut self, pointee: Form) -> Term {
        let pointer = self.pool.pointer(AddressSpace::Function);
        let form = self.pointer_form(pointer, pointee);
        self.compute(Op::Variable, form, &[StorageClass::Function.0])
    }

    /// An instruction that carries an [`Access`].
    pub(crate) fn access(&mut self, inst: Inst, access: Access) -> Option<Term> {
        let (op, operands) = (self.function[inst].op, self.function.operands(inst));
        if op == ir::Op::Variable {
            let pointee = self.open_form(access.ty);
            let variable = self.local(pointee);
            self.body.locals.push((variable.id, self.function.result(inst), access.align));
            return Some(variable);
        }
        self.check_stored_pointer(access.ty);
        let (pointer, pointee) = self.pointer_to(operands[0], access.ty);
        let (form, mut args) = (self.value_form(pointee), Words::from_slice(&[pointer.id.0]));
        match op {
            ir::Op::Load => {
                self.memory_operands(operands[0], access, MemoryAccess::MakePointerVisible, &mut args);
                let is_volatile = self.flags.contains(Flags::VOLATILE);
                return Some(if is_volatile {
                    self.perform(Op::Load, form, &args)
                } else {
                    self.compute(Op::Load, form, &args)
                });
            }
            ir::Op::Store => args.push(self.value_as(operands[1], form).id.0),
            _ => args.extend([self.pointer_to(operands[1], access.ty).0.id.0, self.any(operands[2]).id.0]),
        }
        self.memory_operands(operands[0], access, MemoryAccess::MakePointerAvailable, &mut args);
        self.statement(if op == ir::Op::Store { Op::Store } else { Op::CopyMemorySized }, &args);
        None
    }

    /// Refuses a pointer in memory that would not have the width which the module's offsets count on.
    fn check_stored_pointer(&mut self, ty: Type) {
        let Some(space) = self.pool.space(ty).filter(|_| self.profile.is_kernel) else { return };
        let (own, wanted) = (self.pool.addressing.pointer_size(space) * 8, self.profile.address_type().bits());
        if own != wanted {
            self.refuse(format!(
                "the module keeps a {own}-bit pointer in memory, and those of {} have {wanted}",
                self.profile.target
            ));
        }
    }

    /// The scope of a coherent access under Vulkan's memory model.
    pub(crate) fn widest_scope(&self) -> Scope {
        let has_device = self.declared.capabilities.contains(&Capability::VulkanMemoryModelDeviceScope.0);
        if has_device { Scope::Device } else { Scope::QueueFamily }
    }

    fn memory_operands(&mut self, pointer: Value, access: Access, coherence: MemoryAccess, args: &mut Words) {
        let (space, start) = (self.space_of(pointer), args.len());
        let mut mask = MemoryAccess::None;
        args.push(0);
        if self.flags.contains(Flags::VOLATILE) {
            mask |= MemoryAccess::Volatile;
        }
        if self.flags.contains(Flags::NONTEMPORAL) {
            mask |= MemoryAccess::Nontemporal;
        }
        if self.profile.is_physical(space) {
            mask |= MemoryAccess::Aligned;
            args.push(if access.align == 0 { self.pool.layout(access.ty).align } else { access.align });
        }
        let is_shared = matches!(space, AddressSpace::Storage | AddressSpace::Global | AddressSpace::Workgroup);
        if is_shared && self.profile.memory_model == MemoryModel::Vulkan {
            mask |= MemoryAccess::NonPrivatePointer;
            if self.flags.contains(Flags::COHERENT) {
                let widest = self.widest_scope();
                mask |= coherence;
                args.push(self.word(if space == AddressSpace::Workgroup { Scope::Workgroup } else { widest }.0));
            }
        }
        args[start] = mask.0;
        if mask == MemoryAccess::None {
            args.truncate(start);
        }
    }

    /// A chain, together with those that only lead up to it.
    pub(crate) fn chain(&mut self, inst: Inst) -> Term {
        let function = self.function;
        let walked = |inst: Inst| if let Attribute::Type(ty) = function[inst].attribute { ty } else { Type::VOID };
        let mut chains = SmallVec::<[Inst; 4]>::from_slice(&[inst]);
        let (mut base, mut ty) = (function.operands(inst)[0], walked(inst));
        while let Some(outer) = self.produced_by(base, ir::Op::Chain).filter(|_| self.is_used_once(base))
            && self.pointees.get(self.body.terms[base].form.pointee).is_some_and(|(pointee, _)| pointee.ty == ty)
        {
            chains.push(outer);
            self.flags |= function[outer].flags & Flags::NON_UNIFORM;
            (base, ty) = (function.operands(outer)[0], walked(outer));
        }
        let (pointer, mut pointee) = self.pointer_to(base, ty);
        let mut args = Words::from_slice(&[pointer.id.0]);
        for &index in chains.iter().rev().flat_map(|&chain| &function.operands(chain)[1..]) {
            let member = self.pool.bits(index).unwrap_or(0) as u32;
            args.push(if let TypeData::Struct(_) = self.pool[pointee.ty] {
                self.word(member)
            } else {
                self.any(index).id.0
            });
            pointee = self.element_form(pointee, member);
        }
        let form = self.pointer_form(pointer.form.ty, pointee);
        self.compute(Op::AccessChain, form, &args)
    }

    pub(crate) fn array_length(&mut self, pointer: Value, block: Type, ty: Type) -> Term {
        let last = self.pool.element_count(block).unwrap_or(1) - 1;
        let (pointer, _) = self.pointer_to(pointer, block);
        let length = self.compute(Op::ArrayLength, Form::plain(Type::I32), &[pointer.id.0, last]);
        self.resize(length, ty, Op::UConvert)
    }

    /// A physical pointer as an integer.
    pub(crate) fn address(&mut self, pointer: Value) -> Term {
        let pointer = self.any(pointer);
        self.compute(Op::ConvertPtrToU, Form::plain(self.profile.address_type()), &[pointer.id.0])
    }

    /// A pointer so many elements further.
    pub(crate) fn step(&mut self, operands: &[Value], element: Type, stride: u32) -> Term {
        let (space, mut index) = (self.space_of(operands[0]), self.any(operands[1]));
        let is_shader_address = self.profile.is_physical(space) && !self.profile.is_kernel;
        let has_stride = !self.profile.is_kernel || self.kernel_layout(element).size == stride;
        // Bytes would need a capability of their own in a shader.
        if has_stride && !(is_shader_address && element == Type::I8) {
            let (mut pointer, pointee) = self.pointer_to(operands[0], element);
            if is_shader_address {
                let pointee = Pointee::Known(self.pointees.intern(pointee, Some(stride)));
                pointer = self.convert(pointer, Form { pointee, ..pointer.form });
            } else if space == AddressSpace::Storage && self.profile.strides.get(&element) != Some(&stride) {
                self.refuse(format!("pointers to {} step by two different strides", self.type_name(element)));
            }
            return self.compute(Op::PtrAccessChain, pointer.form, &[pointer.id.0, index.id.0]);
        }
        let address = self.profile.address_type();
        index = self.resize(index, address, Op::SConvert);
        if stride != 1 {
            let stride = self.pool.scalar(address, stride.into());
            let stride = self.constant_term(stride);
            index = self.compute(Op::IMul, Form::plain(address), &[index.id.0, stride.id.0]);
        }
        if self.profile.is_kernel {
            let (bytes, _) = self.pointer_to(operands[0], Type::I8);
            return self.compute(Op::PtrAccessChain, bytes.form, &[bytes.id.0, index.id.0]);
        }
        let start = self.address(operands[0]);
        let sum = self.compute(Op::IAdd, start.form, &[start.id.0, index.id.0]);
        self.compute(Op::ConvertUToPtr, Form::plain(self.type_of(operands[0])), &[sum.id.0])
    }

    pub(crate) fn pointer_difference(&mut self, operands: &[Value], (element, stride): (Type, u32), ty: Type) -> Term {
        if !self.profile.is_physical(self.space_of(operands[0])) {
            let (first, _) = self.pointer_to(operands[0], element);
            let second = self.value_as(operands[1], first.form);
            return self.compute(Op::PtrDiff, Form::plain(ty), &[first.id.0, second.id.0]);
        }
        let [first, second] = [operands[0], operands[1]].map(|pointer| self.address(pointer));
        let bytes = self.compute(Op::ISub, first.form, &[first.id.0, second.id.0]);
        let stride = self.pool.scalar(first.form.ty, stride.into());
        let stride = self.constant_term(stride);
        let elements = self.compute(Op::SDiv, first.form, &[bytes.id.0, stride.id.0]);
        self.resize(elements, ty, Op::SConvert)
    }

    pub(crate) fn cast_space(&mut self, value: Value, ty: Type) -> Term {
        let (pointer, from) = (self.any(value), self.space_of(value));
        let op = match (from, self.pool.space(ty)) {
            _ if pointer.form.ty == ty => return pointer,
            (AddressSpace::Constant, _) | (_, Some(AddressSpace::Constant)) => Op::ConvertUToPtr,
            (_, Some(AddressSpace::Generic)) => Op::PtrCastToGeneric,
            (AddressSpace::Generic, _) => Op::GenericCastToPtr,
            _ => Op::ConvertUToPtr,
        };
        let operand = if op == Op::ConvertUToPtr { self.address(value) } else { pointer };
        self.compute(op, Form { ty, ..pointer.form }, &[operand.id.0])
    }
}
