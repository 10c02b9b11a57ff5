//! What each decoration may be applied to.

use super::types::{Type, class, holds, shape};
use super::{Checked, Validator};
pub(super) use crate::decorations::{Decorated, Decorations};
use crate::{BuiltIn, Category, Decoration as D, FPFastMathMode, Id, Instruction, Op, StorageClass as S, Version};

/// Decorations of which a target can have only one.
const EXCLUSIVE: [(D, D); 5] = [
    (D::FPFastMathMode, D::NoContraction),
    (D::Block, D::BufferBlock),
    (D::RowMajor, D::ColMajor),
    (D::Restrict, D::Aliased),
    (D::RestrictPointer, D::AliasedPointer),
];

impl<'a> Validator<'_, 'a> {
    /// Checks the form of an annotation. What it says is checked once groups have been applied.
    pub(super) fn check_annotation(&self, instruction: Instruction<'a>) -> Checked {
        let (op, target) = (instruction.op(), instruction.id(0));
        if matches!(op, Op::GroupDecorate | Op::GroupMemberDecorate) {
            ensure!(self.op_of(target) == Op::DecorationGroup, instruction.at(0), "{target} is not a decoration group");
            for operand in self.module.operands(instruction).skip(1).filter(|operand| operand.kind.is_id()) {
                let is_group = self.op_of(Id(operand.word())) == Op::DecorationGroup;
                ensure!(!is_group, instruction.word(operand.index), "a group cannot be applied to a group");
            }
        } else if op != Op::DecorationGroup && !op.is_member_decoration() {
            let decoration = D(instruction.arg(1));
            let parameters = decoration.info().map_or(&[][..], |info| info.parameters);
            let takes_ids = parameters.iter().any(|parameter| parameter.kind.category() == Category::Id);
            ensure!(
                takes_ids == (op == Op::DecorateId),
                instruction.whole(),
                "OpDecorateId is for the decorations that take ids, and only for those"
            );
        }
        Ok(())
    }

    pub(super) fn check_decorations(&self) -> Checked {
        let mut previous: Option<&Decorated> = None;
        for decorated in self.decorations.all() {
            let &Decorated { target, member, decoration, instruction, .. } = decorated;
            if self.op_of(target) == Op::DecorationGroup
                || self.unknown_ids.contains(&target)
                || decoration.info().is_none()
            {
                continue;
            }
            let is_repeat = previous.replace(decorated).is_some_and(|other| other.key() == decorated.key());
            ensure!(!is_repeat || decoration.is_repeatable(), instruction.whole(), "{target} already has {decoration}");
            for (_, other) in EXCLUSIVE.iter().filter(|(first, _)| *first == decoration) {
                ensure!(
                    self.decorations.find(target, member, *other).is_none(),
                    instruction.whole(),
                    "{decoration} and {other} exclude each other"
                );
            }
            let is_glsl = matches!(decoration, D::GLSLShared | D::GLSLPacked);
            ensure!(!is_glsl || !self.is_vulkan, instruction.whole(), "Vulkan has no {decoration}");
            match member {
                Some(member) => {
                    self.check_member(instruction, target, member)?;
                    ensure!(
                        !decoration.is_never_for_members(),
                        instruction.whole(),
                        "{decoration} does not apply to a member"
                    );
                }
                None => self.check_target(decorated)?,
            }
            self.check_decoration_value(decorated)?;
        }
        Ok(())
    }

    fn check_target(&self, decorated: &Decorated) -> Checked {
        let &Decorated { target, decoration, instruction, .. } = decorated;
        let (op, ty, at) = (self.op_of(target), self.types.of(target), instruction.at(0));
        let is_object = op.is_variable() || op.is_declaring_memory() && ty.is_pointer();
        let (is_suited, suited) = match decoration {
            D::SpecId => (
                op.is_spec_constant() && !op.is_composite_constant() && !op.is_replicate() && op != Op::SpecConstantOp,
                "a scalar specialization constant",
            ),
            D::ArrayStride => (op.is_pointer_type() || self.types.get(target).is_array(), "an array or a pointer type"),
            D::BuiltIn if BuiltIn(decorated.value) == BuiltIn::WorkgroupSize && self.is_shader => {
                (op.is_constant(), "a constant")
            }
            D::BuiltIn => (op.is_variable(), "a variable or a member"),

            D::RelaxedPrecision => (!op.is_type() || op == Op::TypeStruct, "a value or a member"),
            D::Uniform | D::UniformId => (!matches!(ty.op, Op::Nop | Op::TypeVoid), "a value"),
            D::NoSignedWrap | D::NoUnsignedWrap => (op.is_wrapping(), "integer arithmetic"),
            D::FPRoundingMode => (op.is_float_conversion() || !self.is_shader, "a conversion"),
            _ if decoration.is_only_for_members() => (false, "a member"),
            _ if decoration.is_for_structures() => (op == Op::TypeStruct, "a structure type"),
            _ if decoration.is_for_variables() => (op.is_variable(), "a variable"),
            _ if decoration.is_for_memory_objects() => (is_object, "a variable or a pointer parameter"),
            _ => (true, ""),
        };
        ensure!(is_suited, at, "{decoration} applies to {suited}, and {target} is an {op}");
        let (storage, is_varying) = (ty.storage, matches!(ty.storage, S::Input | S::Output));
        let is_in_place = match decoration {
            D::NonWritable | D::NonReadable => self.can_restrict(ty, decoration),
            D::Component => is_varying,
            _ if !self.is_vulkan => true,
            D::Location => storage.is_located(),
            D::Index => storage == S::Output,
            D::Binding | D::DescriptorSet => storage.is_descriptor(),
            D::InputAttachmentIndex => storage == S::UniformConstant,
            D::PerVertexKHR => storage == S::Input,
            _ => is_varying || !decoration.is_interpolation() && decoration != D::Invariant,
        };
        ensure!(is_in_place, at, "{decoration} does not apply to this variable in {storage} memory");
        Ok(())
    }

    fn can_restrict(&self, pointer: &Type, decoration: D) -> bool {
        let pointee = self.types.innermost(self.types.get(pointer.element));
        let is_storage_image =
            pointee.op == Op::TypeImage && self.module.def(pointee.id).is_some_and(|image| image.arg(5) != 1);
        match pointer.storage {
            _ if is_storage_image
                || pointer.op != Op::TypePointer
                || pointee.has(holds::UNKNOWN)
                || !self.is_shader =>
            {
                true
            }
            S::Function | S::Private => decoration == D::NonWritable && self.version >= Version::V1_4,
            S::UniformConstant => pointee.op.is_other_composite_type(),
            storage => storage.is_explicitly_laid_out() && storage != S::PushConstant,
        }
    }

    /// The type of the value, the pointee or the member that is decorated.
    pub(super) fn decorated_type(&self, decorated: &Decorated) -> &Type {
        let ty = self.types.of(decorated.target);
        let member =
            decorated.member.and_then(|member| self.part_of(self.types.get(decorated.target), Some(member.into())));
        member.unwrap_or(if ty.is_pointer() { self.types.get(ty.element) } else { ty })
    }

    fn check_decoration_value(&self, decorated: &Decorated) -> Checked {
        let (value, whole) = (decorated.value, decorated.instruction.whole());
        match decorated.decoration {
            D::Component if self.is_vulkan => {
                let ty = self.types.innermost(self.decorated_type(decorated));
                ensure!(
                    ty.is(class::INT | class::FLOAT, shape::SCALAR | shape::VECTOR),
                    whole,
                    "only scalars and vectors have a Component"
                );
                let each = if ty.width == 64 { 2 } else { 1 };
                let fits = value % each == 0 && u64::from(value) + u64::from(ty.count) * u64::from(each) <= 4;
                ensure!(fits, whole, "a {} that starts at component {value} does not fit in a location", ty.id);
            }
            D::FPFastMathMode => {
                let (mode, prerequisites) =
                    (FPFastMathMode(value), FPFastMathMode::AllowContractFastINTEL | FPFastMathMode::AllowReassocINTEL);
                ensure!(
                    !mode.bits().any(FPFastMathMode::is_transforming) || mode.contains(prerequisites),
                    whole,
                    "{mode} also needs {prerequisites}"
                );
            }
            D::BuiltIn if self.is_vulkan => self.check_built_in(decorated)?,
            _ => {}
        }
        Ok(())
    }
}
