//! Instructions, types and constants that the IR carries as they are.

use opsmith_ir::{self as ir, Attribute, Diagnostic, Flags, Opaque, OpaqueOperand, Signedness, Type, Value};
use opsmith_spirv::{Category, Decoration, ExtSet, Id, ImageOperands, Instruction, Kind, Op};

use crate::ids::Entry;
use crate::{Reader, Result, generated};

impl<'a> Reader<'a> {
    #[cold]
    pub(crate) fn unknown_opcode(&self) -> Diagnostic {
        let opcode = self.subject.0.0;
        let message = format_args!("the grammar has no opcode {opcode}, so its ids cannot be told from its literals");
        Diagnostic::new(self.place(), message)
    }

    /// The import name of the set that an extended instruction belongs to.
    fn set_name(&self, inst: Instruction) -> Option<String> {
        let import = self.source.def(inst.id(0)).filter(|def| def.op() == Op::ExtInstImport);
        Some(import?.string(0).0.into_owned())
    }

    /// Whether `inst` is an extended instruction that only describes the program.
    #[inline]
    pub(crate) fn is_debug_information(&self, inst: Instruction) -> bool {
        inst.op().is_ext_inst()
            && match self.source.ext_set(inst.id(0)) {
                Some(ExtSet::DebugPrintf) => false,
                Some(ExtSet::DebugInfo | ExtSet::OpenClDebugInfo) => true,
                _ => self.source.is_non_semantic(inst.id(0)),
            }
    }

    /// Describes `inst`. Operands that are values of the function are appended to `values`, and refused without it.
    pub(crate) fn opaque(&mut self, inst: Instruction<'a>, values: Option<&mut Vec<Value>>) -> Result<Opaque> {
        let op = inst.op();
        let name = op.name().ok_or_else(|| self.unknown_opcode())?;
        let mut opaque = Opaque { name: name.to_owned(), opcode: op.0.into(), ..Opaque::default() };
        opaque.effects = generated::effects(op).unwrap_or_default();
        let mut start = 0;
        if op == Op::ExtInst {
            let info = self.source.ext_set(inst.id(0)).and_then(|set| set.instruction(inst.arg(1)));
            opaque.name = info.map_or("", |info| info.name).to_owned();
            opaque.set = Some(self.set_name(inst).ok_or_else(|| self.error("its set is not an import"))?);
            (opaque.opcode, start) = (inst.arg(1), 2);
        }
        opaque.operands = self.opaque_operands(inst, start, values)?;
        if let Some(ty) = inst.result_type() {
            let ty = self.type_entry(ty)?;
            let pointee = ty.pointee.map(|id| self.type_entry(id)).transpose()?;
            (opaque.signedness, opaque.pointee) = (pointee.unwrap_or(ty).signedness, pointee.map(|entry| entry.ty));
        }
        for note in inst.result().map(|id| self.annotations.of(id)).unwrap_or_default() {
            if !matches!(note.kind(), None | Some(Decoration::RelaxedPrecision | Decoration::NonUniform)) {
                opaque.decorations.push(self.carried(note)?);
            }
        }
        Ok(opaque)
    }

    /// The operands of `inst` from the one at `start`, not counting the result and its type.
    pub(crate) fn opaque_operands(
        &mut self,
        inst: Instruction<'a>,
        start: usize,
        mut values: Option<&mut Vec<Value>>,
    ) -> Result<Vec<OpaqueOperand>> {
        let skipped = usize::from(inst.result().is_some()) + usize::from(inst.result_type().is_some()) + start;
        let mut operands = Vec::new();
        for operand in self.source.operands(inst).skip(skipped) {
            match (operand.id(), operand.kind.category()) {
                (Some(id), _) => operands.push(self.opaque_id(id, values.as_deref_mut())?),
                _ if operand.kind == Kind::ImageOperands => {
                    operands.push(OpaqueOperand::Word(operand.word() & !self.implied_extension(inst.id(0)).0));
                }
                (_, Category::String) => operands.push(OpaqueOperand::Text(operand.string().into_owned())),
                (_, Category::Unknown)
                    if !matches!(inst.op(), Op::Decorate | Op::MemberDecorate | Op::ExecutionMode) =>
                {
                    return Err(
                        self.error("the grammar does not explain its operands, so ids cannot be told from literals")
                    );
                }
                _ => operands.extend(operand.words.iter().copied().map(OpaqueOperand::Word)),
            }
        }
        Ok(operands)
    }

    /// The image operand that says no more than the type of `image` does. Versions before 1.4 lack it.
    pub(crate) fn implied_extension(&self, image: Id) -> ImageOperands {
        let declaration = self.source.type_of(image).and_then(|ty| self.source.def(ty));
        let parts = std::iter::successors(declaration, |ty| self.source.def(ty.id(0)));
        match parts.take(3).find(|ty| ty.op() == Op::TypeInt).map(|texel| texel.arg(1)) {
            Some(0) => ImageOperands::ZeroExtend,
            Some(_) => ImageOperands::SignExtend,
            None => ImageOperands::None,
        }
    }

    fn opaque_id(&mut self, id: Id, values: Option<&mut Vec<Value>>) -> Result<OpaqueOperand> {
        if let Entry::Type(entry) = self.ids.get(id) {
            return Ok(OpaqueOperand::Type(entry.ty, entry.signedness));
        }
        if let Some(text) = self.string(id) {
            return Ok(OpaqueOperand::StringId(text));
        }
        if self.source.def(id).is_some_and(|def| def.op() == Op::Function) {
            return self.function_id(id).map(OpaqueOperand::Function);
        }
        let value = if values.is_some() { self.value(id.0)? } else { self.constant(id.0)? };
        let signedness = self.type_entry_of(id).map_or(Signedness::Unsigned, |entry| entry.signedness);
        self.flags |= self.value_entry(id)?.inherited & Flags::NON_UNIFORM;
        match values {
            Some(values) if !value.is_constant() => values.push(value),
            _ => return Ok(OpaqueOperand::Constant(value, signedness)),
        }
        Ok(OpaqueOperand::Value(signedness))
    }

    /// Appends `inst` as `op`, which is `opaque` or `opaque_terminator`.
    pub(crate) fn carry(&mut self, op: ir::Op, inst: Instruction<'a>) -> Result<()> {
        let (mut values, declared) = (Vec::new(), self.flags);
        let opaque = self.opaque(inst, Some(&mut values))?;
        let result = inst.result().map(|_| self.typed_result(inst)).transpose()?;
        // Only a handle or a pointer passes on that its operands differ between lanes.
        if !result
            .is_some_and(|(_, ty)| self.is_opaque(ty.ty) || self.module.pool.is_handle(ty.ty) || ty.pointee.is_some())
        {
            self.flags = declared;
        }
        let attribute = Attribute::Opaque(self.module.pool.intern_opaque(opaque));
        let carried = self.append(op, attribute, &values);
        if let Some((id, ty)) = result.filter(|(_, ty)| ty.ty != Type::VOID) {
            let value = self.function.add_result(carried, ty.ty);
            self.define(id, ty, value);
        }
        Ok(())
    }
}
