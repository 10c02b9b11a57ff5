//! Offsets and strides in buffers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::{Type, holds, shape};
use super::{Checked, Spot, Validator};
use crate::{Api, Decoration as D, Id, Op, StorageClass as S, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Rules {
    /// Offsets and strides must be given, and may be anything.
    Present,
    Scalar,
    /// As in a storage buffer.
    Base,
    /// As in a uniform buffer: arrays, structures and matrices are aligned to 16 bytes.
    Extended,
}

/// What a member says of the matrices in it.
#[derive(Debug, Clone, Copy, Default)]
struct Matrices {
    stride: Option<u32>,
    row_major: bool,
    has_order: bool,
}

struct Layouts<'v, 'm, 'a> {
    validator: &'v Validator<'m, 'a>,
    is_relaxed: bool,
    /// The alignment and size of each structure.
    measured: FxHashMap<(Id, Rules), (u64, u64)>,
    /// Each structure, with its offset within 16 bytes.
    checked: FxHashSet<(Id, Rules, u64)>,
}

impl Validator<'_, '_> {
    pub(super) fn check_block_layouts(&self) -> Checked {
        if !self.is_vulkan || self.binds_heaps() {
            return Ok(());
        }
        let is_relaxed =
            self.options.relax_block_layout || matches!(self.target.api(), Api::Vulkan(api) if api > Version::V1_0);
        let mut layouts =
            Layouts { validator: self, is_relaxed, measured: FxHashMap::default(), checked: FxHashSet::default() };
        let variables = self.global_variables.iter().map(|variable| self.types.result_of(*variable));
        for pointer in variables.chain(self.types.iter().filter(|ty| ty.storage == S::PhysicalStorageBuffer)) {
            let pointee = self.types.get(pointer.element);
            let block = self.types.innermost(pointee);
            let is_laid_out = pointer.storage.is_explicitly_laid_out() || pointer.storage == S::Workgroup;
            if block.op == Op::TypeStruct
                && !block.has(holds::UNKNOWN)
                && is_laid_out
                && (self.is_block(block) || pointer.storage == S::PhysicalStorageBuffer)
            {
                layouts.check_structure(block, self.rules(pointer.storage, block), 0)?;
            }
            let is_plain_array = pointee.is_array() && !pointee.has(holds::BLOCK | holds::UNKNOWN);
            if let Some(array) =
                self.module.def(pointee.id).filter(|_| is_plain_array && pointer.storage == S::PhysicalStorageBuffer)
            {
                ensure!(
                    layouts.stride(pointee).is_some(),
                    array.whole(),
                    "an array in PhysicalStorageBuffer memory needs an ArrayStride"
                );
            }
        }
        Ok(())
    }

    fn rules(&self, storage: S, block: &Type) -> Rules {
        let options = self.options;
        let is_scalar =
            if storage == S::Workgroup { options.workgroup_scalar_block_layout } else { options.scalar_block_layout };
        match storage {
            _ if options.skip_block_layout => Rules::Present,
            _ if is_scalar => Rules::Scalar,
            S::Uniform if self.decorations.has(block.id, D::Block) && !options.uniform_buffer_standard_layout => {
                Rules::Extended
            }
            _ => Rules::Base,
        }
    }
}

impl<'v> Layouts<'v, '_, '_> {
    /// Each member's index, type, offset and matrix layout.
    fn members(&self, structure: &Type) -> Vec<(u32, &'v Type, Option<u32>, Matrices)> {
        let validator = self.validator;
        let types = validator.members(structure).iter().map(|member| validator.types.get(Id(*member)));
        let mut members: Vec<_> = (0..).zip(types).map(|(index, ty)| (index, ty, None, Matrices::default())).collect();
        for decorated in validator.decorations.of(structure.id) {
            let Some((_, _, offset, matrices)) = decorated.member.and_then(|index| members.get_mut(index as usize))
            else {
                continue;
            };
            match decorated.decoration {
                D::Offset => *offset = Some(decorated.value),
                D::MatrixStride => matrices.stride = Some(decorated.value),
                D::RowMajor | D::ColMajor => {
                    (matrices.row_major, matrices.has_order) = (decorated.decoration == D::RowMajor, true)
                }
                _ => {}
            }
        }
        members
    }

    /// The vectors that a matrix's stride separates: how many there are, and their length.
    fn vectors(&self, matrix: &Type, matrices: Matrices) -> (u64, u64) {
        let (columns, rows) = (matrix.count.into(), self.validator.types.get(matrix.element).count.into());
        if matrices.row_major { (rows, columns) } else { (columns, rows) }
    }

    fn stride(&self, array: &Type) -> Option<u64> {
        self.validator.decorations.value(array.id, None, D::ArrayStride).map(u64::from)
    }

    /// The alignment and the size of a type. An array of unknown length takes no room.
    fn measure(&mut self, ty: &Type, matrices: Matrices, rules: Rules) -> (u64, u64) {
        let scalar = u64::from(ty.width / 8).max(1);
        let vector_alignment =
            |length: u64| if rules == Rules::Scalar { scalar } else { scalar * length.next_power_of_two().min(4) };
        let extend = |alignment: u64| if rules == Rules::Extended { alignment.max(16) } else { alignment };
        match ty.op {
            Op::TypeMatrix => {
                let ((count, length), stride) = (self.vectors(ty, matrices), u64::from(matrices.stride.unwrap_or(0)));
                (extend(vector_alignment(length)), count.saturating_sub(1) * stride + length * scalar)
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let (alignment, size) = self.measure(self.validator.types.get(ty.element), matrices, rules);
                let last = u64::from(ty.count).checked_sub(1).map(|last| last * self.stride(ty).unwrap_or(0));
                (extend(alignment), last.map_or(0, |last| last.saturating_add(size)))
            }
            Op::TypeStruct => self.measured.get(&(ty.id, rules)).copied().unwrap_or_else(|| {
                let mut whole = (extend(1), 0);
                for (_, member, offset, matrices) in self.members(ty) {
                    let (alignment, size) = self.measure(member, matrices, rules);
                    whole = (whole.0.max(alignment), size.saturating_add(offset.unwrap_or(0).into()).max(whole.1));
                }
                self.measured.insert((ty.id, rules), whole);
                whole
            }),
            _ if ty.is_pointer() => (8, 8),
            _ => (vector_alignment(ty.count.into()), scalar * u64::from(ty.count)),
        }
    }

    fn check_structure(&mut self, structure: &Type, rules: Rules, base: u64) -> Checked {
        let Some(declaration) = self.validator.module.def(structure.id) else { return Ok(()) };
        if !self.checked.insert((structure.id, rules, base % 16)) {
            return Ok(());
        }
        let (mut members, mut free) = (self.members(structure), 0);
        members.sort_by_key(|member| member.2);
        for (place, &(index, ty, offset, matrices)) in members.iter().enumerate() {
            let at = declaration.at(index as usize);
            let Some(offset) = offset.map(u64::from) else {
                return Err(at.fault(format_args!("member {index} needs an Offset")));
            };
            self.check_within(ty, matrices, rules, base + offset, at)?;
            if rules == Rules::Present {
                continue;
            }
            ensure!(
                ty.op != Op::TypeRuntimeArray || place + 1 == members.len(),
                at,
                "a runtime array must have the highest offset"
            );
            let (mut alignment, size) = self.measure(ty, matrices, rules);
            if self.is_relaxed && rules != Rules::Scalar && ty.shape == shape::VECTOR {
                alignment = u64::from(ty.width / 8).max(1);
                let start = (base + offset) % 16;
                ensure!(
                    start == 0 || start + size <= 16,
                    at,
                    "member {index} at offset {offset} straddles a multiple of 16 bytes{}",
                    remedy(rules)
                );
            }
            ensure!(
                offset % alignment == 0,
                at,
                "member {index} at offset {offset} is not aligned to {alignment} bytes{}",
                remedy(rules)
            );
            ensure!(offset >= free, at, "member {index} at offset {offset} overlaps the member that reaches to {free}");
            free = offset.saturating_add(size);
            if rules != Rules::Scalar && (ty.is_array() || ty.op == Op::TypeStruct) {
                free = free.checked_next_multiple_of(alignment).unwrap_or(free);
            }
        }
        Ok(())
    }

    /// Checks the strides of a member's type, and the structures in it.
    fn check_within(&mut self, mut ty: &'v Type, matrices: Matrices, rules: Rules, offset: u64, at: Spot) -> Checked {
        // A bit for each offset within 16 bytes at which an element lies.
        let mut starts = 1_u16 << (offset % 16);
        while ty.is_array() {
            let element = self.validator.types.get(ty.element);
            let Some(stride) = self.stride(ty) else {
                return Err(at.fault(format_args!("{} needs an ArrayStride", ty.id)));
            };
            if rules != Rules::Present {
                let (alignment, size) = (self.measure(ty, matrices, rules).0, self.measure(element, matrices, rules).1);
                ensure!(
                    stride % alignment == 0,
                    at,
                    "the stride {stride} of {} is not a multiple of {alignment}{}",
                    ty.id,
                    remedy(rules)
                );
                ensure!(
                    stride >= size.max(1),
                    at,
                    "the stride {stride} of {} is less than its elements' size of {size}",
                    ty.id
                );
            }
            starts = (1..ty.count.clamp(1, 16)).fold(starts, |all, _| all | all.rotate_left((stride % 16) as u32));
            ty = element;
        }
        if ty.op == Op::TypeMatrix {
            let stride = matrices.stride.filter(|_| matrices.has_order).map(u64::from);
            let Some(stride) = stride else {
                return Err(at.fault(format_args!("a matrix needs a MatrixStride, and RowMajor or ColMajor")));
            };
            let (alignment, size) =
                (self.measure(ty, matrices, rules).0, self.vectors(ty, matrices).1 * u64::from(ty.width / 8));
            let fits = rules == Rules::Present || stride % alignment == 0 && stride >= size;
            ensure!(
                fits,
                at,
                "the matrix stride {stride} must be a multiple of {alignment}, and at least {size}{}",
                remedy(rules)
            );
        } else if ty.op == Op::TypeStruct {
            (0..16)
                .filter(|start| starts >> start & 1 == 1)
                .try_for_each(|start| self.check_structure(ty, rules, start))?;
        }
        Ok(())
    }
}

fn remedy(rules: Rules) -> &'static str {
    if rules == Rules::Scalar { "" } else { ", which the scalar block layout may allow" }
}
