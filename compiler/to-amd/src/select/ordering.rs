//! The memory model: cache policies, fences and barriers, after the sequences in LLVM's AMDGPUUsage.
//!
//! A workgroup whose waves meet in device memory runs on one compute unit, where they share their first cache. So only
//! wider scopes touch caches.

use opsmith_ir::{AddressSpace, Attribute, Flags, Inst, Scope, Sync, Value};
use opsmith_isa::cache::{self, Access, Reach};
use opsmith_isa::{Feature, Opcode, Property};

use super::address::Operands;
use super::{Route, Selector, Term};
use crate::machine::{Drain, Kind, Operand};
use crate::rules;

/// Whether the scalar cache, which sees no stores, may serve memory that the kernel writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScalarCache {
    /// No wave can have written anything yet that this one may read.
    Fresh,
    /// The same, and a load has relied on that.
    Used,
    Stale,
}

impl Selector<'_> {
    /// Whether `inst` writes device memory, or lets the writes of others be seen.
    fn changes_device_memory(&self, inst: Inst) -> bool {
        let first = self.function.operands(inst).first();
        let is_in_device = first.map(|&pointer| {
            let space = self.pool.space(self.type_of(pointer));
            !matches!(space, Some(AddressSpace::Workgroup | AddressSpace::Function | AddressSpace::Private))
        });
        match self.function[inst].attribute {
            Attribute::Sync(sync) | Attribute::Barrier(_, sync) => {
                sync.memory.global || sync.memory.image || is_in_device == Some(true)
            }
            _ => self.function[inst].op.writes() && is_in_device != Some(false),
        }
    }

    /// Called before each instruction of the outermost region.
    pub(super) fn watch_scalar_cache(&mut self, inst: Inst) {
        if self.scalar_cache == ScalarCache::Stale {
            return;
        }
        let mut changes = self.changes_device_memory(inst);
        for region in self.function.regions(inst).iter() {
            self.function.walk(region, &mut |inner| changes = changes || self.changes_device_memory(inner));
        }
        // A store could overtake a scalar load of its place.
        if changes && std::mem::replace(&mut self.scalar_cache, ScalarCache::Stale) == ScalarCache::Used {
            self.push(Kind::WaitForScalars, &[]);
        }
    }

    /// Keeps the workgroup on one compute unit, if the current instruction relies on a cache that its waves share.
    pub(super) fn watch_shared_cache(&mut self) {
        let is_for_workgroup = self.sync().is_some_and(|sync| sync.scope == Scope::Workgroup);
        if is_for_workgroup && self.changes_device_memory(self.root) {
            self.kernel.wgp_mode = false;
        }
    }

    fn sync(&self) -> Option<Sync> {
        match self.function[self.root].attribute {
            Attribute::Sync(sync) | Attribute::Barrier(_, sync) => Some(sync),
            _ => None,
        }
    }

    /// Whether other waves belong to `scope`.
    fn spans_waves(&self, scope: Scope) -> bool {
        scope > Scope::Workgroup || scope == Scope::Workgroup && self.program.max_group_size > self.target.wave.lanes()
    }

    /// Whether the current instruction must be seen beyond the device.
    pub(crate) fn is_system_wide(&self) -> bool {
        self.sync().is_some_and(|sync| sync.scope == Scope::System)
    }

    /// Adds the fields that make the current access pass the caches which other compute units do not see.
    pub(super) fn add_cache_policy(&self, route: Route, opcode: Opcode, operands: &mut Operands) {
        if !matches!(route, Route::Global | Route::Flat | Route::Buffer) {
            return;
        }
        let is_coherent = self.function[self.root].flags.intersects(Flags::VOLATILE | Flags::COHERENT);
        let reach = match self.sync().map(|sync| sync.scope) {
            Some(Scope::System) => Reach::System,
            scope if is_coherent || scope > Some(Scope::Workgroup) => Reach::Device,
            _ => Reach::Unit,
        };
        let access = match opcode.access_bytes() {
            _ if opcode.is(Property::Atomic) => Access::Atomic,
            _ if !opcode.is(Property::MayStore) => Access::Load,
            Some(4..) => Access::Store,
            _ => Access::NarrowStore,
        };
        self.add_fields_for(access, reach, operands);
    }

    pub(super) fn add_fields_for(&self, access: Access, reach: Reach, operands: &mut Operands) {
        let fields = cache::policy(self.target.processor, access, reach);
        operands.extend(fields.iter().map(|&(role, value)| Operand::read(role, value)));
    }

    /// Emits `access` between the fences that the current instruction's ordering asks for.
    pub(super) fn ordered(&mut self, pointer: Value, access: impl FnOnce(&mut Self) -> Term) -> Term {
        let Some(sync) = self.sync() else { return access(self) };
        self.release(sync);
        let result = access(self);
        if sync.ordering.acquires() && self.spans_waves(sync.scope) {
            let lds = self.route(pointer) == Route::Lds;
            self.push(Kind::Wait(Drain { global: !lds, lds }), &[]);
        }
        self.acquire(sync);
        result
    }

    fn drain(&mut self, sync: Sync) {
        if self.spans_waves(sync.scope) {
            self.push(
                Kind::Wait(Drain { global: sync.memory.global || sync.memory.image, lds: sync.memory.workgroup }),
                &[],
            );
        }
    }

    fn touches_caches(sync: Sync) -> bool {
        sync.scope > Scope::Workgroup && (sync.memory.global || sync.memory.image)
    }

    fn release(&mut self, sync: Sync) {
        if sync.ordering.releases() {
            self.drain(sync);
            if Self::touches_caches(sync) {
                rules::emit_write_back_caches(self);
                self.drain(sync);
            }
        }
    }

    fn acquire(&mut self, sync: Sync) {
        if sync.ordering.acquires() && Self::touches_caches(sync) {
            rules::emit_invalidate_caches(self);
        }
    }

    /// A `fence` or a `barrier`.
    pub(crate) fn synchronize(&mut self) -> Term {
        let Some(sync) = self.sync() else { return Term::NOTHING };
        self.release(sync);
        if sync.ordering.acquires() {
            self.drain(sync);
        }
        if let Attribute::Barrier(scope, _) = self.function[self.root].attribute {
            if scope > Scope::Workgroup {
                return self.refuse("a barrier cannot wait for more than a workgroup");
            }
            if self.spans_waves(scope) {
                // A wave that waits at one of these barriers cannot be interrupted to mend a fault of an earlier access.
                let is_unyielding = !self.target.has(Feature::BackOffBarrier);
                self.push(Kind::Wait(Drain { global: is_unyielding, lds: is_unyielding }), &[]);
                rules::emit_wait_for_workgroup(self);
            }
        }
        self.acquire(sync);
        Term::NOTHING
    }
}
