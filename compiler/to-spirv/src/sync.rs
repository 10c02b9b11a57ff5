//! Atomics, barriers, and the subgroup operations that take literals.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{self as ir, Attribute, Flags, Inst, Ordering, Sync, Type, Value};
use opsmith_spirv::{GroupOperation, MemoryModel, MemorySemantics, Op, Scope};

use crate::Context;
use crate::forms::Form;
use crate::generated::names;
use crate::values::{Term, Words};

impl Context<'_> {
    fn scope(&mut self, scope: ir::Scope) -> u32 {
        let scope = match scope {
            ir::Scope::System if !self.profile.is_kernel => Scope::Device,
            ir::Scope::QueueFamily if self.profile.memory_model != MemoryModel::Vulkan => Scope::Device,
            scope => names::scope(scope).unwrap_or(Scope::Device),
        };
        self.word(scope.0)
    }

    /// The semantics of an operation that can acquire, release or both.
    fn semantics(&self, sync: Sync, may_acquire: bool, may_release: bool) -> MemorySemantics {
        let (is_kernel, is_vulkan) = (self.profile.is_kernel, self.profile.memory_model == MemoryModel::Vulkan);
        let (acquires, releases) = (may_acquire && sync.ordering.acquires(), may_release && sync.ordering.releases());
        let global = if is_kernel { MemorySemantics::CrossWorkgroupMemory } else { MemorySemantics::UniformMemory };
        let union = |bits: &[(bool, MemorySemantics)]| {
            bits.iter().filter(|(is_set, _)| *is_set).fold(MemorySemantics::Relaxed, |all, &(_, bit)| all | bit)
        };
        let memory = union(&[
            (sync.memory.global, global),
            (sync.memory.workgroup, MemorySemantics::WorkgroupMemory),
            (sync.memory.image, MemorySemantics::ImageMemory),
            (sync.memory.output && is_vulkan, MemorySemantics::OutputMemory),
        ]);
        let ordering = match (acquires, releases) {
            (false, false) => return MemorySemantics::Relaxed,
            _ if !is_kernel && (memory.0 == 0 || sync.scope == ir::Scope::Invocation) => {
                return MemorySemantics::Relaxed;
            }
            _ if is_kernel && sync.ordering == Ordering::Sequential => MemorySemantics::SequentiallyConsistent,
            (true, true) => MemorySemantics::AcquireRelease,
            (true, false) => MemorySemantics::Acquire,
            (false, true) => MemorySemantics::Release,
        };
        let visibility = [
            (is_vulkan && acquires, MemorySemantics::MakeVisible),
            (is_vulkan && releases, MemorySemantics::MakeAvailable),
        ];
        ordering | memory | union(&visibility)
    }

    /// A barrier, a fence or an atomic access.
    pub(crate) fn synchronize(&mut self, inst: Inst, ty: Type) -> Option<Term> {
        match (self.function[inst].op, self.function[inst].attribute) {
            (_, Attribute::Barrier(waiting, sync)) => {
                let semantics = self.semantics(sync, true, true);
                let args = [self.scope(waiting), self.scope(sync.scope), self.word(semantics.0)];
                self.statement(Op::ControlBarrier, &args);
            }
            (ir::Op::Fence, Attribute::Sync(sync)) if self.semantics(sync, true, true).0 != 0 => {
                let args = [self.scope(sync.scope), self.word(self.semantics(sync, true, true).0)];
                self.statement(Op::MemoryBarrier, &args);
            }
            (op, Attribute::Sync(sync)) if op.is_atomic() => return self.atomic(inst, sync, ty),
            _ => {}
        }
        None
    }

    fn atomic(&mut self, inst: Inst, sync: Sync, ty: Type) -> Option<Term> {
        let (op, operands) = (self.function[inst].op, self.function.operands(inst));
        let stored = operands.get(1).map_or(ty, |&value| self.type_of(value));
        let (pointer, form) = self.pointer_to(operands[0], stored);
        let is_volatile = self.flags.contains(Flags::VOLATILE) && self.profile.memory_model == MemoryModel::Vulkan;
        let volatile = if is_volatile { MemorySemantics::Volatile } else { MemorySemantics::Relaxed };
        let semantics = self.semantics(sync, op != ir::Op::AtomicStore, op != ir::Op::AtomicLoad) | volatile;
        let mut args = Words::from_slice(&[pointer.id.0, self.scope(sync.scope), self.word(semantics.0)]);
        if op == ir::Op::AtomicCompareExchange {
            args.push(self.word((self.semantics(sync, true, false) | volatile).0));
        }
        // SPIR-V has the new value before the one that it is compared with.
        for &value in operands[1..].iter().rev() {
            args.push(self.value_as(value, form).id.0);
        }
        match names::atomic(op) {
            Some(Op::AtomicStore) => self.statement(Op::AtomicStore, &args),
            Some(opcode) => return Some(self.perform(opcode, form, &args)),
            None => self.refuse(format_args!("SPIR-V has no instruction for `{op}`")),
        }
        None
    }

    pub(crate) fn reduce(&mut self, op: ir::Op, combiner: ir::Op, cluster: u8, value: Value) -> Term {
        let kind = match op {
            ir::Op::Reduce if cluster != 0 => GroupOperation::ClusteredReduce,
            ir::Op::Reduce => GroupOperation::Reduce,
            ir::Op::ScanInclusive => GroupOperation::InclusiveScan,
            _ => GroupOperation::ExclusiveScan,
        };
        let term = self.any(value);
        let opcode = names::reduction(combiner, self.pool.component(term.form.ty) == Type::BOOL);
        let Some(opcode) = opcode.filter(|_| cluster == 0 || op == ir::Op::Reduce) else {
            self.refuse(format_args!("SPIR-V has no instruction for this `{op}` by `{combiner}`"));
            return term;
        };
        let term = self.convert(term, Form::plain(term.form.ty));
        let mut args = Words::from_slice(&[self.word(Scope::Subgroup.0), kind.0, term.id.0]);
        if cluster != 0 {
            args.push(self.word(cluster.into()));
        }
        self.compute(opcode, term.form, &args)
    }

    /// `rotate` or `quad_swap`.
    pub(crate) fn permute(&mut self, op: ir::Op, index: u32, operands: &[Value]) -> Term {
        let term = self.any(operands[0]);
        let mut args = Words::from_slice(&[self.word(Scope::Subgroup.0), term.id.0]);
        if let Some(&delta) = operands.get(1) {
            args.push(self.value_as(delta, Form::plain(Type::I32)).id.0);
        }
        if op == ir::Op::QuadSwap || index != 0 {
            args.push(self.word(index));
        }
        let opcode = if op == ir::Op::QuadSwap { Op::GroupNonUniformQuadSwap } else { Op::GroupNonUniformRotateKHR };
        self.compute(opcode, term.form, &args)
    }

    pub(crate) fn count_ballot(&mut self, op: ir::Op, ty: Type, mask: Value) -> Term {
        let kind = match op {
            ir::Op::BallotCount => GroupOperation::Reduce,
            ir::Op::BallotCountInclusive => GroupOperation::InclusiveScan,
            _ => GroupOperation::ExclusiveScan,
        };
        let args = [self.word(Scope::Subgroup.0), kind.0, self.value_as(mask, Form::plain(self.type_of(mask))).id.0];
        self.compute(Op::GroupNonUniformBallotBitCount, Form::plain(ty), &args)
    }
}
