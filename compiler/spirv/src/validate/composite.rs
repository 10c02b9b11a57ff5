//! Composites, selections and casts: the rules that a signature cannot state.

use rustc_hash::FxHashSet;

use super::types::{Type, class, holds, shape};
use super::{Checked, Validator};
use crate::{AddressingModel, Capability, Id, Instruction, Op, StorageClass, Version};

impl<'a> Validator<'_, 'a> {
    /// Checks the operands of `instruction` from `skip` on as those of `op`.
    #[inline]
    pub(super) fn check_value(&self, instruction: Instruction<'a>, op: Op, skip: usize) -> Checked {
        let result = self.types.result_of(instruction);
        let operand = |index: usize| self.types.of(instruction.id(skip + index));
        let (at, at_type) = (|index: usize| instruction.at(skip + index), instruction.at_type());
        if result.shape == shape::COOPERATIVE && op.is_numeric_conversion() {
            self.check_matrix_conversion(instruction, operand(0), result)?;
        }
        match op {
            Op::CompositeExtract => {
                let part = self.extract(instruction, operand(0), skip + 1)?;
                ensure!(part.id == result.id, at_type, "the part that is extracted is a {}", part.id);
            }
            Op::CompositeInsert => {
                ensure!(operand(1).id == result.id, at(1), "the composite must have the result's type");
                let part = self.extract(instruction, result, skip + 2)?;
                ensure!(part.id == operand(0).id, at(0), "the part that is replaced is a {}", part.id);
            }
            Op::CompositeConstruct => self.check_constituents(instruction, true)?,
            Op::VectorShuffle => {
                let (components, available) =
                    (instruction.args_from(skip + 2), operand(0).count.saturating_add(operand(1).count));
                let is_open = [result, operand(0), operand(1)].iter().any(|ty| ty.count == 0);
                ensure!(
                    is_open || components.len() == result.count as usize,
                    at_type,
                    "{} components are selected",
                    components.len()
                );
                for (index, component) in (2..).zip(components) {
                    let exists = is_open || *component < available || *component == u32::MAX;
                    ensure!(exists, at(index), "the two vectors have only {available} components");
                }
            }
            Op::Select => self.check_select(instruction, result, operand(0), skip)?,
            Op::CopyObject | Op::Undef => {
                ensure!(!matches!(result.op, Op::TypeVoid | Op::TypeFunction), at_type, "no value has this type")
            }
            Op::CopyLogical => {
                ensure!(result.id != operand(0).id, at_type, "the result's type must differ from the operand's");
                ensure!(
                    self.match_logically(result, operand(0)),
                    at(0),
                    "{} does not logically match {}",
                    operand(0).id,
                    result.id
                );
            }
            Op::Bitcast => self.check_bitcast(instruction, result, operand(0), skip)?,
            Op::ConvertPtrToU => self.check_address(instruction, operand(0), result)?,
            Op::ConvertUToPtr => self.check_address(instruction, result, operand(0))?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit => {
                ensure!(result.element == operand(0).element, at(0), "both pointers must point to the same type");
            }
            _ if op.is_replicate() => self.check_constituents(instruction, false)?,
            _ if op.is_matrix_multiply_add() => self.check_multiply_add(instruction)?,
            _ if op.is_integer_dot() => {
                let is_packed =
                    instruction.args().len() > op.info().map_or(0, |info| usize::from(info.shape.least) - 2);
                let is_valid = if is_packed { operand(0).is_int32() } else { operand(0).shape == shape::VECTOR };
                ensure!(is_valid, at(0), "the factors are vectors, or 32-bit integers with a packed format");
            }
            _ => {}
        }
        Ok(())
    }

    /// The type of part `index` of a composite, if it has one.
    pub(super) fn part_of(&self, ty: &Type, index: Option<u64>) -> Option<&Type> {
        if ty.op == Op::TypeStruct {
            return Some(self.types.get(Id(*self.members(ty).get(usize::try_from(index?).ok()?)?)));
        }
        let is_indexed = ty.element != Id(0) && !ty.is_pointer() && !ty.has(holds::OPAQUE) && ty.op != Op::TypeFunction;
        (is_indexed || ty.is_array()).then(|| self.types.get(ty.element))
    }

    fn extract<'s>(&'s self, instruction: Instruction, mut ty: &'s Type, first: usize) -> Checked<&'s Type> {
        let indices = instruction.args_from(first);
        ensure!((1..=255).contains(&indices.len()), instruction.whole(), "there must be 1 to 255 indexes");
        for (place, index) in (first..).zip(indices) {
            let is_within = (ty.count == 0 || *index < ty.count) && ty.op != Op::TypeRuntimeArray;
            match self.part_of(ty, Some((*index).into())).filter(|_| is_within) {
                Some(part) => ty = part,
                None => return Err(instruction.at(place).fault(format_args!("{} has no part {index}", ty.id))),
            }
        }
        Ok(ty)
    }

    /// Checks the operands that make up a composite. If `flatten`, a vector may be made of smaller vectors.
    pub(super) fn check_constituents(&self, instruction: Instruction<'a>, flatten: bool) -> Checked {
        let (ty, constituents) = (self.types.result_of(instruction), instruction.args());
        let is_composite = ty.op == Op::TypeStruct || ty.op != Op::TypeRuntimeArray && self.part_of(ty, None).is_some();
        if !is_composite {
            ensure!(ty.op.is_other_composite_type(), instruction.at_type(), "{} is not a composite type", ty.id);
            return Ok(());
        }
        let mut count = 0_u64;
        for (index, found) in constituents.iter().map(|id| self.types.of(Id(*id))).enumerate() {
            let Some(expected) = self.part_of(ty, Some(index as u64)) else {
                return Err(instruction.at(index).fault(format_args!("{} has only {} members", ty.id, ty.count)));
            };
            let is_run =
                flatten && ty.shape == shape::VECTOR && found.shape == shape::VECTOR && found.element == expected.id;
            ensure!(
                is_run || found.id == expected.id,
                instruction.at(index),
                "this constituent must be a {}, not a {}",
                expected.id,
                found.id
            );
            count += if is_run { found.count.into() } else { 1 };
        }
        let expected = if ty.shape == shape::COOPERATIVE { 1 } else { u64::from(ty.count) };
        let is_open = instruction.op().is_replicate()
            || expected == 0 && ty.op != Op::TypeStruct
            || self.is_continued(instruction);
        ensure!(
            is_open || count == expected,
            instruction.whole(),
            "{} has {expected} parts, and {count} are given",
            ty.id
        );
        let is_copy = flatten && ty.op == Op::TypeVector && constituents.len() < 2;
        ensure!(!is_copy, instruction.whole(), "a vector is constructed from at least two constituents");
        Ok(())
    }

    fn is_continued(&self, instruction: Instruction<'a>) -> bool {
        self.module.instructions_from(instruction).nth(1).is_some_and(|next| next.op().is_continuation())
    }

    fn check_select(&self, select: Instruction, result: &Type, condition: &Type, skip: usize) -> Checked {
        let is_simple = result.shape & (shape::SCALAR | shape::VECTOR) != 0 || result.is_pointer();
        let is_composite =
            matches!(result.op, Op::TypeStruct | Op::TypeArray | Op::TypeMatrix) || result.shape == shape::COOPERATIVE;
        let is_handle = result.has(holds::OPAQUE) && self.has(Capability::BindlessTextureNV);
        let is_modern = self.version >= Version::V1_4;
        ensure!(is_simple || is_composite || is_handle, select.at_type(), "a {} cannot be selected", result.id);
        ensure!(is_modern || !is_composite, select.at_type(), "selecting a composite needs SPIR-V 1.4");
        let count = if result.shape == shape::VECTOR { result.count } else { 1 };
        ensure!(
            condition.count == count || is_modern && condition.count == 1,
            select.at(skip),
            "the condition must have {count} components"
        );
        Ok(())
    }

    /// Whether two types differ only in their decorations, at any depth.
    pub(super) fn match_logically(&self, a: &Type, b: &Type) -> bool {
        let (mut pending, mut seen) = (vec![(a.id, b.id)], FxHashSet::default());
        while let Some((a, b)) = pending.pop() {
            if a == b || !seen.insert((a, b)) {
                continue;
            }
            let (a, b) = (self.types.get(a), self.types.get(b));
            match a.op {
                _ if a.op != b.op || a.count != b.count => return false,
                Op::TypeArray => pending.push((a.element, b.element)),
                Op::TypeStruct => {
                    pending.extend(self.members(a).iter().zip(self.members(b)).map(|(a, b)| (Id(*a), Id(*b))))
                }
                _ => return false,
            }
        }
        true
    }

    fn check_bitcast(&self, bitcast: Instruction, result: &Type, operand: &Type, skip: usize) -> Checked {
        let is_numeric = |ty: &Type| ty.is(class::INT | class::FLOAT, !shape::MATRIX);
        for (ty, spot) in [(result, bitcast.at_type()), (operand, bitcast.at(skip))] {
            ensure!(
                is_numeric(ty) || ty.is_pointer(),
                spot,
                "only numeric scalars and vectors, and pointers, can be cast"
            );
            ensure!(!self.is_logical_pointer(ty), spot, "a logical pointer cannot be cast");
        }
        let bits = |ty: &Type| u64::from(ty.width) * u64::from(ty.count);
        match (result.is_pointer(), operand.is_pointer()) {
            (true, true) => ensure!(
                result.storage == operand.storage || !self.is_shader,
                bitcast.at(skip),
                "the storage classes must be the same"
            ),
            (false, false) => {
                let is_open = result.count == 0 && operand.count == 0;
                ensure!(
                    bits(result) == bits(operand) || is_open,
                    bitcast.at(skip),
                    "{} and {} differ in size",
                    operand.id,
                    result.id
                );
            }
            (is_to_pointer, _) => {
                let number = if is_to_pointer { operand } else { result };
                let is_address =
                    number.is(class::INT, shape::SCALAR) || number.is(class::INT, shape::VECTOR) && number.width == 32;
                ensure!(
                    is_address,
                    bitcast.whole(),
                    "a pointer can only be cast to or from an integer, or a vector of 32-bit ones"
                );
            }
        }
        Ok(())
    }

    fn check_address(&self, conversion: Instruction, pointer: &Type, integer: &Type) -> Checked {
        let (pointer, whole) = (self.types.get(pointer.component), conversion.whole());
        ensure!(pointer.is_pointer(), whole, "{} is not a pointer type", pointer.id);
        ensure!(self.addressing != AddressingModel::Logical, whole, "logical pointers have no addresses");
        if self.addressing == AddressingModel::PhysicalStorageBuffer64 {
            ensure!(
                pointer.storage == StorageClass::PhysicalStorageBuffer,
                whole,
                "only pointers into PhysicalStorageBuffer have addresses"
            );
            ensure!(integer.width == 64 || !self.is_vulkan, whole, "under Vulkan, an address has 64 bits");
        }
        Ok(())
    }
}
