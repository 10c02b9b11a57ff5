//! Composites, which the IR builds and takes apart one level at a time.

use opsmith_ir::{Attribute, Op, Type, TypeData, Value};
use smallvec::SmallVec;

use crate::instructions::Operation;
use crate::{Reader, Result};

/// A replicated array that is longer than this stays one opaque instruction.
const MAX_REPLICAS: u32 = 1 << 12;

impl Reader<'_> {
    pub(crate) fn extract(&mut self, composite: Value, index: u32) -> Result<Value> {
        let ty = self.element_type(self.type_of(composite), index)?;
        match self.module.pool.constant_element(composite, index) {
            Some(element) => Ok(element),
            None => Ok(self.emit(Op::Extract, Attribute::Index(index), ty, &[composite])),
        }
    }

    fn element_type(&mut self, ty: Type, index: u32) -> Result<Type> {
        let is_within = self.module.pool.element_count(ty).is_none_or(|count| index < count);
        let element = self.module.pool.value_element(ty, index).filter(|_| is_within);
        element.ok_or_else(|| self.error(format_args!("the composite has no element {index}")))
    }

    /// Whether `path` stays out of opaque types, from a composite of type `ty`.
    fn is_transparent(&mut self, mut ty: Type, path: &[u32]) -> Result<bool> {
        for &index in if self.has_opaque_types { path } else { &[] } {
            if self.is_opaque(ty) {
                return Ok(false);
            }
            ty = self.element_type(ty, index)?;
        }
        Ok(true)
    }

    pub(crate) fn extract_path(&mut self, args: &[u32]) -> Result<Option<Value>> {
        let [composite, path @ ..] = args else { return Err(self.error("it has no operands")) };
        let composite = self.value(*composite)?;
        if !self.is_transparent(self.type_of(composite), path)? {
            return Ok(None);
        }
        path.iter().try_fold(composite, |value, &index| self.extract(value, index)).map(Some)
    }

    pub(crate) fn insert_path(&mut self, args: &[u32]) -> Result<Option<Value>> {
        let [element, composite, path @ ..] = args else { return Err(self.error("it has too few operands")) };
        let (mut value, composite) = (self.value(*element)?, self.value(*composite)?);
        if !self.is_transparent(self.type_of(composite), path)? {
            return Ok(None);
        }
        let mut levels = SmallVec::<[Value; 4]>::from_slice(&[composite]);
        for (depth, &index) in path.iter().enumerate().take(path.len().saturating_sub(1)) {
            levels.push(self.extract(levels[depth], index)?);
        }
        for (&level, &index) in levels.iter().zip(path).rev() {
            let ty = self.type_of(level);
            self.element_type(ty, index)?;
            value = self.emit(Op::Insert, Attribute::Index(index), ty, &[level, value]);
        }
        Ok(Some(value))
    }

    /// A composite of these parts. Those of a vector may be shorter vectors.
    pub(crate) fn construct(&mut self, ty: Type, ids: &[u32]) -> Result<Option<Value>> {
        let is_vector = matches!(self.module.pool[ty], TypeData::Vector { .. });
        let mut parts = SmallVec::<[Value; 8]>::new();
        for &id in ids {
            let part = self.value(id)?;
            match self.module.pool.components(self.type_of(part)) {
                len @ 2.. if is_vector => {
                    for index in 0..len {
                        parts.push(self.extract(part, index.into())?);
                    }
                }
                _ => parts.push(part),
            }
        }
        self.assemble(ty, &parts).map(Some)
    }

    pub(crate) fn assemble(&mut self, ty: Type, parts: &[Value]) -> Result<Value> {
        let pool = &mut self.module.pool;
        let is_sized_later = matches!(pool[ty], TypeData::Array { len: Some(len), .. } if pool.bits(len).is_none());
        if !is_sized_later && pool.element_count(ty) != Some(parts.len() as u32) {
            return Err(self.error(format_args!("its type is not a composite of {} parts", parts.len())));
        }
        if parts.iter().all(|part| part.is_constant()) {
            return Ok(pool.composite(ty, parts));
        }
        Ok(self.apply_as(Op::Construct, ty, parts))
    }

    pub(crate) fn replicate(&mut self, ty: Type, id: u32) -> Result<Option<Value>> {
        let Some(count) = self.module.pool.element_count(ty).filter(|&count| count <= MAX_REPLICAS) else {
            return Ok(None);
        };
        let parts = vec![self.value(id)?; count as usize];
        self.assemble(ty, &parts).map(Some)
    }

    pub(crate) fn shuffle(&mut self, operation: Operation) -> Result<Value> {
        const UNDEFINED: u32 = u32::MAX;
        let (first, second) = (self.value(operation.arg(0))?, self.value(operation.arg(1))?);
        let first_len = u32::from(self.module.pool.components(self.type_of(first)));
        let mut parts = SmallVec::<[Value; 8]>::new();
        for &index in operation.args.iter().skip(2) {
            parts.push(match index {
                UNDEFINED => self.module.pool.undefined(self.module.pool.component(operation.ty)),
                _ if index < first_len => self.extract(first, index)?,
                _ => self.extract(second, index - first_len)?,
            });
        }
        self.assemble(operation.ty, &parts)
    }
}
