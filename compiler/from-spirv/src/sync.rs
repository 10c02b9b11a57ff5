//! Atomics, barriers, and the subgroup operations that carry something.

use opsmith_ir::{AddressSpace, Attribute, Flags, MemoryKinds, Op, Ordering, Scope, Sync, Type, Value};
use opsmith_spirv::{self as spv, GroupOperation, Id, Instruction, MemorySemantics};

use crate::instructions::Operation;
use crate::{Reader, Result, generated};

impl Reader<'_> {
    fn scope(&self, id: u32) -> Option<Scope> {
        generated::scope(spv::Scope(self.number(id)? as u32))
    }

    pub(crate) fn is_subgroup(&self, id: u32) -> bool {
        self.scope(id) == Some(Scope::Subgroup)
    }

    /// A scope and memory semantics. Where they are not constants, the strongest serve.
    fn sync(&self, scope: u32, semantics: u32) -> Sync {
        let scope = self.scope(scope).unwrap_or(Scope::Device);
        let Some(bits) = self.number(semantics) else {
            return Sync { scope, ordering: Ordering::Sequential, memory: MemoryKinds::SHARED };
        };
        let has = |mask| MemorySemantics(bits as u32).intersects(mask);
        let ordering = match (has(MemorySemantics::Acquire), has(MemorySemantics::Release)) {
            _ if has(MemorySemantics::SequentiallyConsistent) => Ordering::Sequential,
            _ if has(MemorySemantics::AcquireRelease) => Ordering::AcquireRelease,
            (true, true) => Ordering::AcquireRelease,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (false, false) => Ordering::Relaxed,
        };
        let memory = MemoryKinds {
            global: has(MemorySemantics::UniformMemory | MemorySemantics::CrossWorkgroupMemory),
            workgroup: has(MemorySemantics::WorkgroupMemory),
            image: has(MemorySemantics::ImageMemory),
            output: has(MemorySemantics::OutputMemory),
        };
        Sync { scope, ordering, memory }
    }

    pub(crate) fn barrier(&mut self, inst: Instruction) -> Result<bool> {
        if inst.op() == spv::Op::MemoryBarrier {
            self.append(Op::Fence, Attribute::Sync(self.sync(inst.arg(0), inst.arg(1))), &[]);
        } else if let Some(scope) = self.scope(inst.arg(0)) {
            self.append(Op::Barrier, Attribute::Barrier(scope, self.sync(inst.arg(1), inst.arg(2))), &[]);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The pointer of an atomic access, and its ordering, which always covers the memory that it points into.
    fn atomic_access(&mut self, args: &[u32]) -> Result<(Value, Attribute)> {
        let &[pointer, scope, semantics, ..] = args else { return Err(self.error("it has too few operands")) };
        let (value, mut sync) = (self.value(pointer)?, self.sync(scope, semantics));
        self.flags |= self.value_entry(Id(pointer))?.inherited & Flags::VOLATILE;
        if self.number(semantics).is_some_and(|bits| MemorySemantics(bits as u32).contains(MemorySemantics::Volatile)) {
            self.flags |= Flags::VOLATILE;
        }
        match self.module.pool.space(self.type_of(value)) {
            _ if sync.ordering == Ordering::Relaxed => {}
            Some(AddressSpace::Workgroup) => sync.memory.workgroup = true,
            Some(AddressSpace::Storage | AddressSpace::Global) => sync.memory.global = true,
            Some(AddressSpace::Image) => sync.memory.image = true,
            _ => {}
        }
        Ok((value, Attribute::Sync(sync)))
    }

    pub(crate) fn atomic_store(&mut self, inst: Instruction) -> Result<bool> {
        if self.is_opaque_pointer(inst.id(0)) {
            return Ok(false);
        }
        let ((pointer, sync), value) = (self.atomic_access(inst.args())?, self.value(inst.arg(3))?);
        self.append(Op::AtomicStore, sync, &[pointer, value]);
        Ok(true)
    }

    fn atomic(&mut self, op: Op, operation: Operation) -> Result<Value> {
        let ((pointer, sync), ty) = (self.atomic_access(operation.args)?, operation.ty);
        Ok(match (op, operation.args.get(3)) {
            (Op::AtomicLoad, _) => self.emit(op, sync, ty, &[pointer]),
            (Op::AtomicCompareExchange, _) => {
                let (new, expected) = (self.value(operation.arg(4))?, self.value(operation.arg(5))?);
                self.emit(op, sync, ty, &[pointer, expected, new])
            }
            (_, Some(&operand)) => {
                let operand = self.value(operand)?;
                self.emit(op, sync, ty, &[pointer, operand])
            }
            (_, None) => {
                let one = self.module.pool.scalar(ty, 1);
                self.emit(op, sync, ty, &[pointer, one])
            }
        })
    }

    /// An atomic or a subgroup operation, if the IR has a form for it.
    pub(crate) fn synchronized(&mut self, operation: Operation) -> Result<Option<Value>> {
        let Operation { op, ty, .. } = operation;
        if let Some(atomic) = generated::atomic(op) {
            return if self.module.pool.components(ty) == 1 {
                self.atomic(atomic, operation).map(Some)
            } else {
                Ok(None)
            };
        }
        if !self.is_subgroup(operation.arg(0)) {
            return Ok(None);
        }
        let kind = GroupOperation(operation.arg(1));
        if let Some(combiner) = generated::reduction(op) {
            let (op, cluster) = match kind {
                GroupOperation::Reduce => (Op::Reduce, 0),
                GroupOperation::InclusiveScan => (Op::ScanInclusive, 0),
                GroupOperation::ExclusiveScan => (Op::ScanExclusive, 0),
                GroupOperation::ClusteredReduce => match self.cluster_size(operation.arg(3)) {
                    Some(size) => (Op::Reduce, size),
                    None => return Ok(None),
                },
                _ => return Ok(None),
            };
            let value = self.value(operation.arg(2))?;
            return Ok(Some(self.emit(op, Attribute::Group(combiner, cluster), ty, &[value])));
        }
        match op {
            spv::Op::GroupNonUniformBallotBitCount => {
                let op = match kind {
                    GroupOperation::Reduce => Op::BallotCount,
                    GroupOperation::InclusiveScan => Op::BallotCountInclusive,
                    GroupOperation::ExclusiveScan => Op::BallotCountExclusive,
                    _ => return Ok(None),
                };
                let mask = self.value(operation.arg(2))?;
                let count = self.apply_as(op, Type::I32, &[mask]);
                self.resize(count, ty, false).map(Some)
            }
            spv::Op::GroupNonUniformQuadSwap => {
                let Some(direction @ 0..3) = self.number(operation.arg(2)) else { return Ok(None) };
                let value = self.value(operation.arg(1))?;
                Ok(Some(self.emit(Op::QuadSwap, Attribute::Index(direction as u32), ty, &[value])))
            }
            spv::Op::GroupNonUniformRotateKHR => {
                let Some(cluster) = operation.args.get(3).map_or(Some(0), |&id| self.cluster_size(id)) else {
                    return Ok(None);
                };
                let (value, delta) = (self.value(operation.arg(1))?, self.value(operation.arg(2))?);
                let delta = self.resize(delta, Type::I32, false)?;
                Ok(Some(self.emit(Op::Rotate, Attribute::Index(cluster.into()), ty, &[value, delta])))
            }
            _ => Ok(None),
        }
    }

    fn cluster_size(&self, id: u32) -> Option<u8> {
        u8::try_from(self.number(id)?).ok().filter(|size| size.is_power_of_two())
    }
}
