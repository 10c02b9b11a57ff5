//! Follows handles and pointers through a shader's memory, where clang keeps them until it optimizes.
//!
//! A shader cannot store either, so each load must be seen to give one value. That holds if all the stores to its place
//! agree, or if the last one has replaced the others in the region that the load is in.

use std::collections::BTreeMap;

use opsmith_ir::{Constant, Region, Type, Value};
use rustc_hash::FxHashSet;

use crate::Result;
use crate::translate::Body;

#[derive(Clone, Copy)]
struct Stored {
    value: Value,
    region: Region,
    /// Whether it is the only value that the place has had.
    is_only: bool,
}

#[derive(Default)]
pub(in crate::translate) struct Handles {
    /// By the variable or global, and the offset in it.
    stored: BTreeMap<(Value, i64), Stored>,
    /// The indices that went through `NonUniformResourceIndex`.
    pub(super) non_uniform: FxHashSet<Value>,
}

impl Body<'_, '_> {
    #[cold]
    fn unresolved<T>(&self) -> Result<T> {
        Err(self.cx.error("cannot tell which resource this place in memory holds; let clang optimize the shader"))
    }

    pub(super) fn is_undefined(&self, value: Value) -> bool {
        self.cx.ir.pool.get(value) == Some(&Constant::Undefined)
    }

    fn still_holds(&self, stored: Stored) -> Result<Value> {
        let holds = self.scopes.is_open(stored.region) || stored.is_only && stored.value.is_constant();
        if holds { Ok(stored.value) } else { self.unresolved() }
    }

    pub(in crate::translate) fn load_handle(&mut self, pointer: Value, ty: Type) -> Result<Value> {
        match self.handles.stored.get(&self.base_of(pointer)) {
            Some(&stored) if self.cx.ir.pool.space(ty).is_some() => self.still_holds(stored),
            _ => self.unresolved(),
        }
    }

    pub(in crate::translate) fn store_handle(&mut self, pointer: Value, value: Value) -> Result<()> {
        let place = self.base_of(pointer);
        let is_variable =
            self.function.producer(place.0).is_some_and(|inst| self.function[inst].op == opsmith_ir::Op::Variable);
        if !(is_variable || place.0.is_constant()) || self.cx.ir.pool.space(self.type_of(value)).is_none() {
            return if self.is_undefined(value) { Ok(()) } else { self.unresolved() };
        }
        self.remember(place, value)
    }

    fn remember(&mut self, place: (Value, i64), value: Value) -> Result<()> {
        let is_only = match self.handles.stored.get(&place).copied() {
            Some(old) if self.is_undefined(value) || old.value == value && self.scopes.is_open(old.region) => {
                return Ok(());
            }
            Some(old) if old.value == value => old.is_only,
            Some(old) if old.region == self.region => self.is_undefined(old.value),
            Some(_) => return self.unresolved(),
            None => true,
        };
        self.handles.stored.insert(place, Stored { value, region: self.region, is_only });
        Ok(())
    }

    /// Copies what is known of these bytes, and says whether that is all there is in them.
    pub(in crate::translate) fn copy_handles(&mut self, to: Value, from: Value, size: Value) -> Result<bool> {
        let ((to, to_start), (from, start)) = (self.base_of(to), self.base_of(from));
        let size = self.cx.ir.pool.bits(size).map_or(0, |size| i64::from(size as u32));
        let range = (from, start)..(from, start.saturating_add(size));
        let found: Vec<_> =
            self.handles.stored.range(range).map(|(place, stored)| (place.1 - start, *stored)).collect();
        for &(offset, stored) in &found {
            self.remember((to, to_start.wrapping_add(offset)), self.still_holds(stored)?)?;
        }
        let handle_bytes = self.cx.pointer_info(opsmith_ir::AddressSpace::Storage).size;
        Ok(!found.is_empty() && found.len() as i64 * i64::from(handle_bytes) == size)
    }
}
