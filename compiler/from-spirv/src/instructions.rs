//! The instructions within a block, and how new ones are appended.

use opsmith_ir::{self as ir, Attribute, Constant, Flags, Inst, Type, Value};
use opsmith_spirv::{ExtSet, Id, Instruction, Op, ext};

use crate::ids::{Entry, ValueEntry};
use crate::{Reader, Result, generated};

/// An instruction with a result, in a function or within `OpSpecConstantOp`. Its operands were not counted.
#[derive(Clone, Copy)]
pub(crate) struct Operation<'a> {
    pub op: Op,
    pub id: Id,
    pub ty: Type,
    pub args: &'a [u32],
}

impl Operation<'_> {
    /// The operand at `place`, or else 0, which is no id.
    #[inline]
    pub(crate) fn arg(self, place: usize) -> u32 {
        self.args.get(place).copied().unwrap_or(0)
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub(crate) fn append(&mut self, op: ir::Op, attribute: Attribute, operands: &[Value]) -> Inst {
        let inst = self.function.create(op, attribute, operands, self.position);
        self.function[inst].flags = self.flags;
        self.function[self.flow.region()].insts.push(inst);
        inst
    }

    /// The result of an operation: an instruction's in a function, and a constant expression outside.
    #[inline]
    pub(crate) fn emit(&mut self, op: ir::Op, attribute: Attribute, ty: Type, operands: &[Value]) -> Value {
        if !self.flow.is_in_function() {
            return self.module.pool.constant(ty, Constant::Expression { op, attribute, operands: operands.into() });
        }
        let inst = self.append(op, attribute, operands);
        self.function.add_result(inst, ty)
    }

    /// Reads an instruction of a block, other than a phi, a merge or a terminator.
    #[inline(never)]
    pub(crate) fn instruction(&mut self, inst: Instruction<'a>) -> Result<()> {
        self.visit(inst);
        let op = inst.op();
        let Some(id) = inst.result() else { return self.statement(inst) };
        let (_, ty) = self.typed_result(inst)?;
        self.flags = self.annotations.flags(id);
        let operation = Operation { op, id, ty: ty.ty, args: inst.args() };
        let value = match op {
            Op::Load => self.load_instruction(inst)?,
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                return self.access_chain(inst, operation);
            }
            Op::Variable => return self.variable(inst, id, ty),
            Op::FunctionCall => return self.call(inst),
            Op::CopyObject => return self.copy_object(id, inst.id(0)),
            Op::Undef => Some(self.module.pool.undefined(ty.ty)),
            Op::Phi | Op::Function | Op::FunctionParameter => return Err(self.error("it cannot stand here")),
            _ if self.is_debug_information(inst) => {
                self.debug_line(inst);
                return Ok(());
            }
            Op::ExtInst => self.extended(inst, operation)?,
            _ if let Some(value) = self.image_instruction(operation)? => Some(value),
            _ => self.compute(operation)?,
        };
        match value {
            Some(value) => self.define(id, ty, value),
            None => self.carry(ir::Op::Opaque, inst)?,
        }
        Ok(())
    }

    fn statement(&mut self, inst: Instruction<'a>) -> Result<()> {
        let is_read = match inst.op() {
            Op::Store => self.store_instruction(inst)?,
            Op::CopyMemory | Op::CopyMemorySized => self.copy_memory(inst)?,
            Op::AtomicStore => self.atomic_store(inst)?,
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(inst)?,
            Op::ImageWrite => self.image_write(inst)?,
            Op::Line | Op::NoLine => {
                self.set_line(inst);
                true
            }
            Op::Nop | Op::LifetimeStart | Op::LifetimeStop | Op::AssumeTrueKHR => true,
            op if op.is_terminator() || op.is_annotation() || matches!(op, Op::SelectionMerge | Op::LoopMerge) => {
                return Err(self.error("it cannot stand in the middle of a block"));
            }
            _ => false,
        };
        if is_read { Ok(()) } else { self.carry(ir::Op::Opaque, inst) }
    }

    /// The result of an instruction, if the IR has a form for it.
    #[inline]
    pub(crate) fn compute(&mut self, operation: Operation) -> Result<Option<Value>> {
        let Operation { op, ty, args, .. } = operation;
        if self.has_opaque_types && self.involves_opaque(operation) {
            return Ok(None);
        }
        if let Some(formula) = generated::core(op) {
            return self
                .formula(formula, operation)?
                .map_or_else(|| self.decorated_conversion(operation), |value| Ok(Some(value)));
        }
        match op {
            Op::CompositeExtract => self.extract_path(args),
            Op::CompositeInsert => self.insert_path(args),
            Op::CompositeConstruct => self.construct(ty, args),
            Op::VectorShuffle => self.shuffle(operation).map(Some),
            Op::SatConvertSToU | Op::SatConvertUToS => self.decorated_conversion(operation),
            Op::Bitcast => self.bitcast(ty, operation.arg(0)).map(Some),
            Op::SDot | Op::UDot | Op::SUDot | Op::SDotAccSat | Op::UDotAccSat | Op::SUDotAccSat => {
                self.integer_dot(operation).map(Some)
            }
            _ if !self.flow.is_in_function() => Ok(None),
            Op::ArrayLength => self.array_length(operation).map(Some),
            Op::PtrDiff => self.pointer_difference(operation).map(Some),
            _ if op.is_replicate() => self.replicate(ty, operation.arg(0)),
            _ => self.synchronized(operation),
        }
    }

    /// Whether it is arithmetic on a type that the IR has no form for, such as a cooperative matrix.
    fn involves_opaque(&self, Operation { op, ty, args, .. }: Operation) -> bool {
        let is_opaque =
            |&id: &u32| self.value_entry(Id(id)).is_ok_and(|entry| self.is_opaque(self.type_of(entry.value)));
        match op {
            Op::Select | Op::CompositeExtract | Op::CompositeInsert => false,
            Op::CompositeConstruct => self.is_opaque(ty),
            _ => self.is_opaque(ty) || args.first().is_some_and(is_opaque),
        }
    }

    fn extended(&mut self, inst: Instruction<'a>, operation: Operation<'a>) -> Result<Option<Value>> {
        let (Some(set), number) = (self.source.ext_set(inst.id(0)), inst.arg(1)) else { return Ok(None) };
        let operation = Operation { args: &operation.args[2..], ..operation };
        if self.has_opaque_types && self.involves_opaque(operation) {
            return Ok(None);
        }
        match (generated::extended(set, number), set, ext::Glsl(number)) {
            (Some(formula), ..) => self.formula(formula, operation),
            (_, ExtSet::OpenCl, _) => self.opencl(number, operation),
            (_, ExtSet::Glsl, ext::Glsl::Modf) => self.split_float(ext::Glsl::ModfStruct, operation),
            (_, ExtSet::Glsl, ext::Glsl::Frexp) => self.split_float(ext::Glsl::FrexpStruct, operation),
            _ => Ok(None),
        }
    }

    fn copy_object(&mut self, id: Id, original: Id) -> Result<()> {
        if let entry @ Entry::Builtin { .. } = *self.ids.get(original) {
            self.ids.set(id, entry);
            return Ok(());
        }
        let ValueEntry { pointee, inherited, .. } = self.value_entry(original)?;
        let value = self.value(original.0)?;
        // The copy is not kept, so what makes the handle or the pointer must say that it varies.
        if (pointee != Type::VOID || self.module.pool.is_handle(self.type_of(value)))
            && let Some(inst) = self.function.producer(value)
        {
            self.function[inst].flags |= self.flags & Flags::NON_UNIFORM;
        }
        self.define_pointer(id, value, pointee, inherited | self.flags & Flags::NON_UNIFORM);
        Ok(())
    }

    /// Follows the lines that `NonSemantic.Shader.DebugInfo` gives.
    fn debug_line(&mut self, inst: Instruction) {
        let Some(set) = self.source.ext_set(inst.id(0)) else { return };
        match set.instruction(inst.arg(1)).map(|info| info.name) {
            Some("DebugNoLine") => self.line = None,
            Some("DebugLine") => {
                let file = self.source.def(inst.id(2)).map_or(Id(0), |source| source.id(2));
                let [line, column] = [3, 5].map(|place| self.number(inst.arg(place)).unwrap_or(0) as u32);
                self.line = self.source_position(file, line, column);
            }
            _ => {}
        }
    }
}
