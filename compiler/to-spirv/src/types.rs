//! SPIR-V's types, of which there may be several for one type of the IR.

use opsmith_ir::{AddressSpace, Key, MatrixLayout, Member, OpaqueId, Signedness, StructId, Type, TypeData};
use opsmith_spirv::{Decoration, Id, StorageClass};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::forms::{Form, Placement, Pointee};

#[derive(Default)]
pub(crate) struct Types {
    /// By the index of a type whose form is plain.
    plain: Vec<Option<Id>>,
    others: FxHashMap<Form, Id>,
    /// Forms that come to the same declaration share it.
    declared: FxHashMap<Declaration, Id>,
    pairs: FxHashMap<[Type; 2], Type>,
    /// How many structs are being declared, and the pointers that they have declared ahead.
    open_structs: usize,
    forward: Vec<(Id, Form)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Declaration {
    Array {
        element: Id,
        len: Option<Id>,
        stride: Option<u32>,
    },
    Struct {
        id: StructId,
        members: Vec<Id>,
        style: Style,
    },
    SteppingPointer {
        class: StorageClass,
        pointee: Id,
        stride: u32,
    },
    /// A device address that was declared ahead of its pointee.
    Forward(Form),
    Opaque(OpaqueId),
}

/// The decorations that one declaration of a struct has.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Style {
    block: Option<Decoration>,
    has_offsets: bool,
    has_others: bool,
}

impl Context<'_> {
    #[inline]
    pub(crate) fn plain_type(&mut self, ty: Type) -> Id {
        self.type_id(Form::plain(ty))
    }

    #[inline]
    pub(crate) fn type_id(&mut self, form: Form) -> Id {
        let is_plain = form == Form::plain(form.ty);
        let known = if is_plain {
            self.types.plain.get(form.ty.index()).copied().flatten()
        } else {
            self.types.others.get(&form).copied()
        };
        known.unwrap_or_else(|| {
            let id = self.declare_type(form);
            if is_plain {
                self.types.plain.resize(self.pool.type_count(), None);
                self.types.plain[form.ty.index()] = Some(id);
            } else {
                self.types.others.insert(form, id);
            }
            self.define_forward_pointers();
            id
        })
    }

    fn define_forward_pointers(&mut self) {
        while self.types.open_structs == 0
            && let Some((id, pointee)) = self.types.forward.pop()
        {
            let pointee = self.type_id(pointee);
            self.out.defining(id).type_pointer(self.profile.storage_class(AddressSpace::Global), pointee);
        }
    }

    fn declare_type(&mut self, form: Form) -> Id {
        let is_signed = form.signedness == Signedness::Signed && !self.profile.is_kernel;
        match self.pool[form.ty] {
            TypeData::Bool => self.out.type_bool(),
            TypeData::Int(bits) => self.out.type_int(bits.into(), is_signed.into()),
            TypeData::Float(bits) => self.out.type_float(bits.into()),
            TypeData::Vector { element, len } => {
                let element = self.type_id(Form { ty: element, ..form });
                self.out.type_vector(element, len.into())
            }
            TypeData::Column { vector, .. } => self.plain_type(vector),
            TypeData::Matrix { column, columns, .. } => {
                let column = self.plain_type(column);
                self.out.type_matrix(column, columns.into())
            }
            TypeData::Array { .. } => self.array_type(form),
            TypeData::Struct(id) => self.struct_type(id, form),
            TypeData::Pointer(space) => self.pointer_type(space, form.pointee),
            TypeData::Image(image) => self.image_type(image),
            TypeData::Sampler => self.out.type_sampler(),
            TypeData::SampledImage(image) => {
                let image = self.image_type(image);
                self.out.type_sampled_image(image)
            }
            TypeData::Opaque(id) => self.once(Declaration::Opaque(id), |cx| cx.opaque_global(id, None)),
            _ => self.out.type_void(),
        }
    }

    fn once(&mut self, declaration: Declaration, declare: impl FnOnce(&mut Self) -> Id) -> Id {
        self.types.declared.get(&declaration).copied().unwrap_or_else(|| {
            let id = declare(self);
            self.types.declared.insert(declaration, id);
            id
        })
    }

    fn pointer_type(&mut self, space: AddressSpace, pointee: Pointee) -> Id {
        let default = Form::plain(if self.profile.is_kernel { Type::I8 } else { Type::I32 });
        let (pointee, mut stride) = self.pointees.get(pointee).unwrap_or((default, None));
        if space == AddressSpace::Storage && self.profile.has_variable_pointers {
            stride = stride.or(self.profile.strides.get(&pointee.ty).copied());
        }
        let (class, form) = (self.profile.storage_class(space), pointee);
        let is_undeclared =
            matches!(self.pool[pointee.ty], TypeData::Struct(_)) && !self.types.others.contains_key(&pointee);
        if space == AddressSpace::Global && self.types.open_structs > 0 && is_undeclared {
            return self.once(Declaration::Forward(form), |cx| {
                let id = cx.out.reserve();
                cx.out.type_forward_pointer(id, class);
                cx.types.forward.push((id, form));
                id
            });
        }
        let pointee = self.type_id(form);
        if let (AddressSpace::Global, None, Some(&id)) =
            (space, stride, self.types.declared.get(&Declaration::Forward(form)))
        {
            return id;
        }
        let Some(stride) = stride else { return self.out.type_pointer(class, pointee) };
        self.once(Declaration::SteppingPointer { class, pointee, stride }, |cx| {
            let id = cx.out.distinct().type_pointer(class, pointee);
            cx.out.decorate(id, Decoration::array_stride(stride));
            id
        })
    }

    fn array_type(&mut self, form: Form) -> Id {
        let TypeData::Array { element, len, stride } = self.pool[form.ty] else { return self.out.type_void() };
        if self.profile.is_kernel && self.kernel_layout(element).size != self.pool.stride(form.ty) {
            self.refuse(format!("a kernel cannot give {} its stride", self.type_name(form.ty)));
        }
        let stride = match form.placement {
            Placement::Plain => None,
            _ if self.profile.is_kernel || self.is_block(form.ty) => None,
            Placement::Declared => stride,
            Placement::Explicit | Placement::BufferBlock => Some(self.pool.stride(form.ty)),
        };
        let element = self.type_id(Form { ty: element, ..form });
        let len = len.map(|len| self.constant_term(len).id);
        self.once(Declaration::Array { element, len, stride }, |cx| {
            let id = match len {
                Some(len) => cx.out.distinct().type_array(element, len),
                None => cx.out.distinct().type_runtime_array(element),
            };
            stride.into_iter().for_each(|stride| cx.out.decorate(id, Decoration::array_stride(stride)));
            id
        })
    }

    fn struct_type(&mut self, id: StructId, form: Form) -> Id {
        let declaration = &self.pool[id];
        let is_decorated = form.placement != Placement::Plain && !self.profile.is_kernel;
        let block = if form.placement == Placement::BufferBlock { Decoration::BufferBlock } else { Decoration::Block };
        let has_others = |member: &Member| !member.decorations.is_empty() || member.qualifiers != Default::default();
        let style = Style {
            block: (is_decorated && declaration.is_block).then_some(block),
            has_offsets: is_decorated
                && (form.placement != Placement::Declared || declaration.members.iter().any(|it| it.offset.is_some())),
            has_others: is_decorated
                && (!declaration.decorations.is_empty() || declaration.members.iter().any(has_others)),
        };
        let count = declaration.members.len();
        self.types.open_structs += 1;
        let member_type = |index| {
            let member = self.element_form(form, index as u32);
            self.type_id(member)
        };
        let members: Vec<_> = (0..count).map(member_type).collect();
        self.types.open_structs -= 1;
        self.once(Declaration::Struct { id, members: members.clone(), style }, |cx| {
            let result = cx.out.type_struct(&members);
            cx.decorate_struct(result, id, form, style);
            result
        })
    }

    fn decorate_struct(&mut self, result: Id, id: StructId, form: Form, style: Style) {
        let declaration = self.pool[id].clone();
        self.name(result, declaration.name.as_deref());
        style.block.into_iter().for_each(|block| self.out.decorate(result, block));
        if style.has_others {
            self.decorate_all(result, None, &declaration.decorations);
        }
        if self.profile.is_kernel && self.is_packed(form.ty, id) {
            self.out.decorate(result, Decoration::CPacked);
        }
        for (index, member) in (0..).zip(&declaration.members) {
            if let Some(name) = &member.name {
                self.out.member_name(result, index, name.as_str());
            }
            if style.has_offsets && (member.offset.is_some() || form.placement != Placement::Declared) {
                self.out.member_decorate(result, index, Decoration::offset(self.pool.element_offset(form.ty, index)));
                if let Some(layout) = self.matrix_layout(member.ty, form.placement) {
                    let order = if layout.row_major { Decoration::RowMajor } else { Decoration::ColMajor };
                    self.out.member_decorate(result, index, order);
                    self.out.member_decorate(result, index, Decoration::matrix_stride(layout.stride));
                }
            }
            if style.has_others {
                self.qualify(result, Some(index), member.qualifiers);
                self.decorate_all(result, Some(index), &member.decorations);
            }
        }
    }

    fn matrix_layout(&self, ty: Type, placement: Placement) -> Option<MatrixLayout> {
        match self.pool[ty] {
            TypeData::Array { element, .. } => self.matrix_layout(element, placement),
            TypeData::Matrix { layout, .. } if placement == Placement::Declared => layout,
            TypeData::Matrix { layout, .. } => {
                layout.or(Some(MatrixLayout { stride: self.pool.stride(ty), row_major: false }))
            }
            _ => None,
        }
    }

    /// An anonymous struct of these types, as an instruction with two results gives.
    pub(crate) fn pair_form(&mut self, members: [Type; 2]) -> Form {
        let declare = || opsmith_ir::Struct { members: members.map(Member::new).into(), ..Default::default() };
        Form::plain(*self.types.pairs.entry(members).or_insert_with(|| self.pool.declare_struct(declare())))
    }
}
