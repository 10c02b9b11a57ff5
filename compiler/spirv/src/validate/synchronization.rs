//! Atomics, barriers and group operations: their scopes and their memory semantics.

use super::signature::Stages;
use super::types::{class, shape};
use super::{Checked, Reach, Validator};
use crate::{
    Api, Capability, GroupOperation, Instruction, Kind, MemorySemantics as M, Op, Scope, StorageClass, Version,
};

const ORDERS: M = M(M::Acquire.0 | M::Release.0 | M::AcquireRelease.0 | M::SequentiallyConsistent.0);
const ACQUIRING: M = M(M::Acquire.0 | M::AcquireRelease.0);
const RELEASING: M = M(M::Release.0 | M::AcquireRelease.0);
const VULKAN_MEMORY: M = M(M::UniformMemory.0 | M::WorkgroupMemory.0 | M::ImageMemory.0 | M::OutputMemory.0);

impl<'a> Validator<'_, 'a> {
    pub(super) fn check_synchronization(&self, instruction: Instruction<'a>) -> Checked {
        let op = instruction.op();
        let operands = op.info().map_or(&[][..], |info| info.args());
        for (index, operand) in operands.iter().enumerate().take(instruction.args().len()) {
            match operand.kind {
                Kind::IdScope if op == Op::ReadClockKHR => {
                    let scope = self.scope(instruction, index)?;
                    let is_valid =
                        scope.is_none_or(|scope| matches!(scope, Scope::Subgroup | Scope::Device) || !self.is_shader);
                    ensure!(is_valid, instruction.at(index), "a clock's scope is Subgroup or Device");
                }
                Kind::IdScope if operand.name == "Memory" => self.check_memory_scope(instruction, index)?,
                Kind::IdScope => self.check_execution_scope(instruction, index)?,
                Kind::IdMemorySemantics => self.check_semantics(instruction, index)?,
                _ => {}
            }
        }
        if op.is_atomic() { self.check_atomic(instruction) } else { self.check_group(instruction) }
    }

    /// The value of an operand that is a 32-bit integer, and in a shader a constant.
    fn setting(&self, instruction: Instruction, index: usize, what: &str) -> Checked<Option<u32>> {
        let (id, at) = (instruction.id(index), instruction.at(index));
        ensure!(self.types.of(id).is_int32(), at, "{what} must be a 32-bit integer");
        let value = self.constant(id).map(|value| value as u32);
        let may_specialize = || self.capabilities.iter().any(|capability| capability.is_specializing_scopes());
        let is_fixed = value.is_some() || !self.is_shader || self.op_of(id).is_constant() && may_specialize();
        ensure!(is_fixed, at, "in a shader, {what} must be an OpConstant");
        Ok(value)
    }

    fn scope(&self, instruction: Instruction, index: usize) -> Checked<Option<Scope>> {
        let scope = self.setting(instruction, index, "a scope")?.map(Scope);
        ensure!(
            scope.is_none_or(|scope| scope.info().is_some()),
            instruction.at(index),
            "this is the value of no scope"
        );
        Ok(scope)
    }

    fn limit_scope(&self, instruction: Instruction, index: usize, scope: Scope) {
        let subject = if scope == Scope::Workgroup { "the Workgroup scope" } else { "this scope" };
        self.limit(instruction.at(index), subject, Reach::Only(Stages::of(Kind::Scope, scope.0)));
    }

    fn check_execution_scope(&self, instruction: Instruction, index: usize) -> Checked {
        let (Some(scope), at) = (self.scope(instruction, index)?, instruction.at(index)) else { return Ok(()) };
        let (is_group, is_local) =
            (instruction.op().is_non_uniform(), matches!(scope, Scope::Subgroup | Scope::Workgroup));
        ensure!(
            is_local || !is_group && !self.is_vulkan,
            at,
            "the execution scope must be Subgroup or Workgroup, not {scope}"
        );
        if self.is_vulkan {
            ensure!(!is_group || scope == Scope::Subgroup, at, "under Vulkan, the execution scope must be Subgroup");
            self.limit_scope(instruction, index, scope);
        }
        Ok(())
    }

    pub(super) fn check_memory_scope(&self, instruction: Instruction, index: usize) -> Checked {
        let (Some(scope), Api::Vulkan(vulkan)) = (self.scope(instruction, index)?, self.target.api()) else {
            return Ok(());
        };
        let has_subgroups =
            vulkan > Version::V1_0 || self.has(Capability::SubgroupBallotKHR) || self.has(Capability::SubgroupVoteKHR);
        let exists = scope != Scope::CrossDevice && (scope != Scope::Subgroup || has_subgroups);
        ensure!(exists, instruction.at(index), "{} has no {scope} memory scope", self.target);
        self.limit_scope(instruction, index, scope);
        Ok(())
    }

    fn check_semantics(&self, instruction: Instruction, index: usize) -> Checked {
        let Some(semantics) = self.setting(instruction, index, "memory semantics")?.map(M) else { return Ok(()) };
        let (op, at, is_ordered) = (instruction.op(), instruction.at(index), semantics.intersects(ORDERS));
        ensure!((semantics.0 & ORDERS.0).count_ones() <= 1, at, "{semantics} has more than one memory order");
        ensure!(
            !semantics.contains(M::UniformMemory) || self.is_shader,
            at,
            "UniformMemory needs the capability Shader"
        );
        ensure!(!semantics.contains(M::Volatile) || op.is_atomic(), at, "only an atomic can be Volatile");
        ensure!(
            !semantics.contains(M::MakeAvailable) || semantics.intersects(RELEASING),
            at,
            "MakeAvailable needs a release"
        );
        ensure!(
            !semantics.contains(M::MakeVisible) || semantics.intersects(ACQUIRING),
            at,
            "MakeVisible needs an acquire"
        );
        let only_reads = op == Op::AtomicLoad || op.is_atomic() && index == 3;
        let only_writes = matches!(op, Op::AtomicStore | Op::AtomicFlagClear);
        ensure!(!only_reads || !semantics.intersects(RELEASING), at, "what only reads cannot release");
        ensure!(!only_writes || !semantics.intersects(ACQUIRING), at, "what only writes cannot acquire");
        if self.is_vulkan {
            ensure!(!semantics.contains(M::SequentiallyConsistent), at, "Vulkan has no sequential consistency");
            ensure!(
                is_ordered || op != Op::MemoryBarrier,
                at,
                "under Vulkan, a memory barrier must have a memory order"
            );
            ensure!(
                is_ordered == semantics.intersects(VULKAN_MEMORY),
                at,
                "under Vulkan, a memory order and a class of memory need each other"
            );
            let scope = self.constant(instruction.id(if op == Op::MemoryBarrier { 0 } else { 1 }));
            ensure!(
                !is_ordered || scope != Some(Scope::Invocation.0.into()),
                at,
                "under Vulkan, the Invocation scope must be Relaxed"
            );
        }
        Ok(())
    }

    fn check_atomic(&self, atomic: Instruction) -> Checked {
        let (pointer, at) = (self.types.of(atomic.id(0)), atomic.at(0));
        let (storage, value) = (pointer.storage, self.types.get(pointer.element));
        let is_private = storage == StorageClass::Function && self.is_shader;
        ensure!(storage.is_atomic() && !is_private, at, "{storage} memory has no atomics");
        let is_narrow = value.is(class::INT, shape::SCALAR) && value.width < 32;
        ensure!(!is_narrow || !self.is_vulkan, at, "under Vulkan, an atomic integer has 32 or 64 bits");
        let is_vector = value.shape == shape::VECTOR && !(value.class == class::FLOAT && value.width == 16);
        ensure!(!is_vector, at, "only 16-bit floats have atomic vectors");
        Ok(())
    }

    fn check_group(&self, instruction: Instruction) -> Checked {
        let (op, operation) = (instruction.op(), GroupOperation(instruction.arg(1)));
        if op.is_non_uniform_arithmetic() {
            let (has_fourth, size) = (instruction.args().len() > 3, instruction.id(3));
            ensure!(
                has_fourth || operation <= GroupOperation::ExclusiveScan,
                instruction.whole(),
                "{operation} needs one more operand"
            );
            if operation == GroupOperation::ClusteredReduce {
                let is_size = self.op_of(size).is_constant() && self.types.of(size).is(class::UINT, shape::SCALAR);
                ensure!(is_size, instruction.at(3), "a cluster's size must be an unsigned constant");
            }
        } else if op == Op::GroupNonUniformBallotBitCount {
            let is_plain = operation <= GroupOperation::ExclusiveScan;
            ensure!(is_plain || !self.is_vulkan, instruction.at(1), "under Vulkan, bits are only reduced or scanned");
        } else if matches!(op, Op::GroupNonUniformBroadcast | Op::GroupNonUniformQuadBroadcast) {
            let is_fixed = self.version >= Version::V1_5 || self.op_of(instruction.id(2)).is_constant();
            ensure!(is_fixed, instruction.at(2), "before SPIR-V 1.5, the invocation must be a constant");
        }
        Ok(())
    }
}
