//! Loads, stores, copies and fills as accesses of scalars. Neighbours are merged again afterwards.

use opsmith_ir::{Access, Flags, Op, Type, Value};
use smallvec::SmallVec;

use super::Halves;
use crate::place::{self, aligned};
use crate::{Instruction, Rewriter, Values};

/// The most leaves that one load or store is split into, and the most units that are copied without a loop.
const MAX_LEAVES: usize = 1 << 16;
const MAX_STRAIGHT: u64 = 64;

impl Rewriter<'_> {
    fn leaf_places(&mut self, ty: Type, offset: u32, places: &mut SmallVec<[(u32, Type); 4]>) {
        let Some(count) = self.pool.element_count(ty) else { return places.push((offset, ty)) };
        for index in 0..count {
            let element = self.pool.element(ty, index).unwrap_or(Type::VOID);
            self.leaf_places(element, offset.wrapping_add(self.pool.element_offset(ty, index)), places);
        }
    }

    pub(super) fn lower_access(&mut self, new: Instruction<'_>, access: Access) -> Option<Value> {
        let pointer = self.specific_pointer(new.operands[0]);
        if let [_, source, bytes] = *new.operands {
            self.lower_copy(new, access.align.max(1), [pointer, source, bytes]);
            return None;
        }
        if self.pool.leaf_count(access.ty) > MAX_LEAVES {
            self.refuse(format!("a `{}` of more than {MAX_LEAVES} scalars at once is not supported", new.op));
            return (new.op == Op::Load).then(|| self.pool.undefined(new.ty));
        }
        let stated = if access.align == 0 { self.pool.layout(access.ty).align } else { access.align };
        let (stored, mut places, mut loaded) =
            (new.operands.get(1).map(|&it| self.leaves(it)), SmallVec::new(), Values::new());
        self.leaf_places(access.ty, 0, &mut places);
        for (index, (offset, ty)) in places.into_iter().enumerate() {
            let pointer = self.advance(pointer, offset);
            let align = aligned(stated, offset).max(self.alignment(pointer));
            let access = Access { ty: if ty == Type::BOOL { Type::I8 } else { ty }, align };
            match &stored {
                Some(leaves) if self.is_undefined(leaves[index]) => {}
                Some(leaves) => {
                    let leaf =
                        if ty == Type::BOOL { self.typed(Op::Zext, Type::I8, &[leaves[index]]) } else { leaves[index] };
                    self.store(access, new.flags, pointer, leaf);
                }
                None => {
                    let leaf = self.load(access, new.flags, pointer);
                    loaded.push(if ty == Type::BOOL { self.with_constant(Op::Ine, leaf, 0) } else { leaf });
                }
            }
        }
        if stored.is_some() { None } else { self.join_leaves(new.ty, Halves::Apart, &mut loaded.into_iter()) }
    }

    /// `source` is a pointer for a copy, and a byte for a fill.
    fn lower_copy(&mut self, new: Instruction<'_>, align: u32, [to, source, bytes]: [Value; 3]) {
        let unit = aligned(align.min(4), self.possible(bytes) as u32);
        let access = Access { ty: Type::int(8 * unit).unwrap_or(Type::I8), align: unit };
        let pattern = (new.op == Op::FillMemory).then(|| self.reinterpret(&[source; 4][..unit as usize], access.ty)[0]);
        let step = |rewriter: &mut Self, pointer, offset| {
            rewriter.lower_step(Instruction::new(Op::PtrOffset, rewriter.type_of(pointer), &[pointer, offset]))
        };
        let read = |rewriter: &mut Self, offset| {
            pattern.unwrap_or_else(|| {
                let from = step(rewriter, source, offset);
                rewriter.load(access, new.flags, from)
            })
        };
        let write = |rewriter: &mut Self, offset, value| {
            let to = step(rewriter, to, offset);
            rewriter.store(access, new.flags, to, value);
        };
        if let Some(len) = self.pool.bits(bytes).filter(|&len| len <= MAX_STRAIGHT * u64::from(unit)) {
            // All loads come first, so that nothing keeps them from being merged.
            let offsets: Values = (0..len as u32).step_by(unit as usize).map(|offset| self.pool.i32(offset)).collect();
            let values: Values = offsets.iter().map(|&offset| read(self, offset)).collect();
            return offsets.into_iter().zip(values).for_each(|(offset, value)| write(self, offset, value));
        }
        let ty = place::offset_type(self.pool, self.type_of(to));
        let (bytes, zero) = (self.resize(bytes, ty, Op::Zext), self.pool.zero(ty));
        let has_any = self.op(Op::Ine, &[bytes, zero]);
        let label = self.open(Op::If, Flags::NONE, &[has_any], 2);
        self.enter(label, 0);
        self.repeat(&[zero], |rewriter, state| {
            let value = read(rewriter, state[0]);
            write(rewriter, state[0], value);
            let next = rewriter.with_constant(Op::Iadd, state[0], unit.into());
            (Values::from_slice(&[next]), rewriter.op(Op::Ult, &[next, bytes]))
        });
        self.leave(label, &[]);
        self.enter(label, 1);
        self.leave(label, &[]);
        self.close();
    }
}
