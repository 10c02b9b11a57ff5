//! Where a kernel's types put their parts. A kernel states no offsets, so they must come out as the IR has them.

use opsmith_ir::{Layout, StructId, Type, TypeData};

use crate::Context;

impl Context<'_> {
    /// The room that a type takes in a kernel, which states no offsets: OpenCL's rules decide.
    pub(crate) fn kernel_layout(&self, ty: Type) -> Layout {
        let natural = |size| Layout { size, align: size };
        match self.pool[ty] {
            TypeData::Vector { .. } => natural(self.pool.layout(ty).size.next_power_of_two()),
            TypeData::Pointer(_) => natural(self.profile.address_type().bits() / 8),
            TypeData::Array { element, .. } => {
                Layout { size: self.pool.layout(ty).size, ..self.kernel_layout(element) }
            }
            TypeData::Struct(id) => self.placed(ty, id, false).unwrap_or(Layout { align: 1, ..self.pool.layout(ty) }),
            _ => self.pool.layout(ty),
        }
    }

    /// A struct's layout by OpenCL's rules, if those put each member where the IR has it.
    fn placed(&self, ty: Type, id: StructId, is_packed: bool) -> Option<Layout> {
        let mut whole = Layout { size: 0, align: 1 };
        for (index, member) in (0..).zip(&self.pool[id].members) {
            let layout = self.kernel_layout(member.ty);
            let align = if is_packed { 1 } else { layout.align };
            let offset =
                whole.size.checked_next_multiple_of(align).filter(|&it| it == self.pool.element_offset(ty, index))?;
            whole = Layout { size: offset.checked_add(layout.size)?, align: whole.align.max(align) };
        }
        whole.size = whole.size.checked_next_multiple_of(whole.align)?;
        let stated = self.pool.layout(ty);
        (whole.size == stated.size && (stated.align > 1 || whole.align == 1)).then_some(whole)
    }

    pub(crate) fn is_packed(&mut self, ty: Type, id: StructId) -> bool {
        let is_packed = self.placed(ty, id, false).is_none();
        if is_packed && self.placed(ty, id, true).is_none() {
            self.refuse(format!("a kernel cannot give the members of {} their offsets", self.type_name(ty)));
        }
        is_packed
    }
}
