//! SPIR-V's types, of which there may be several for one type of the IR.

use opsmith_ir::{
    AddressSpace, Arena, Key, Layout, MatrixLayout, Member, OpaqueId, Signedness, StructId, Type, TypeData, key,
};
use opsmith_spirv::{Decoration, Id, StorageClass};
use rustc_hash::FxHashMap;

use crate::Context;

/// A type of the IR, and all else that decides its SPIR-V type. Its elements inherit all that, but for a struct's
/// members, which have their own signedness.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub ty: Type,
    pub signedness: Signedness,
    pub placement: Placement,
    pub pointee: Pointee,
}

impl Form {
    /// The form of what the IR's operations give.
    #[inline]
    pub(crate) const fn plain(ty: Type) -> Self {
        Self { ty, signedness: Signedness::Unsigned, placement: Placement::Plain, pointee: Pointee::Default }
    }

    /// The form that the input gave a type.
    pub(crate) fn declared(ty: Type, signedness: Signedness) -> Self {
        Self { signedness, placement: Placement::Declared, ..Self::plain(ty) }
    }
}

/// Which decorations an aggregate gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Placement {
    /// None, as Vulkan demands of an invocation's own memory.
    Plain,
    /// Those that the IR states.
    Declared,
    /// Every offset and stride, stated or not.
    Explicit,
    /// The same, in a storage buffer of the kind before SPIR-V 1.3.
    BufferBlock,
}

key!(pub(crate) PointeeId);

/// What a pointer is declared to point to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Pointee {
    /// A word, or in a kernel a byte. An address is cast from that when it is used.
    Default,
    Known(PointeeId),
    /// It is the null constant, which takes any pointer type.
    Null,
    /// Its first use will show. This is its place among such pointers.
    Unknown(u32),
}

/// The pointees that forms name. They outlive one attempt at a module, so that the next can use what it learnt.
#[derive(Default)]
pub(crate) struct Pointees {
    /// Each with the stride by which its pointer steps, if it does.
    known: Arena<PointeeId, (Form, Option<u32>)>,
    places: FxHashMap<(Form, Option<u32>), PointeeId>,
    /// What was learnt of each unknown pointee, and whether from another pointer rather than from an access.
    learnt: FxHashMap<u32, (PointeeId, bool)>,
    unknown_count: u32,
    has_learnt: bool,
}

impl Pointees {
    pub(crate) fn intern(&mut self, form: Form, stride: Option<u32>) -> PointeeId {
        *self.places.entry((form, stride)).or_insert_with(|| self.known.push((form, stride)))
    }

    pub(crate) fn get(&self, pointee: Pointee) -> Option<(Form, Option<u32>)> {
        match pointee {
            Pointee::Known(id) => Some(self.known[id]),
            Pointee::Unknown(place) => self.learnt.get(&place).map(|&(id, _)| self.known[id]),
            Pointee::Default | Pointee::Null => None,
        }
    }

    fn unknown(&mut self) -> Pointee {
        self.unknown_count += 1;
        Pointee::Unknown(self.unknown_count)
    }

    /// Notes that `pointee` is `form`, if it is unknown. What is certain overrules what is not.
    pub(crate) fn learn(&mut self, pointee: Pointee, (form, stride): (Form, Option<u32>), is_certain: bool) {
        if let Pointee::Unknown(place) = pointee
            && self.learnt.get(&place).is_none_or(|&(_, was_certain)| is_certain && !was_certain)
        {
            let id = self.intern(form, stride);
            self.learnt.insert(place, (id, is_certain));
            self.has_learnt = true;
        }
    }

    /// Ends an attempt, and says whether another would do better.
    pub(crate) fn has_learnt(&mut self) -> bool {
        self.unknown_count = 0;
        std::mem::take(&mut self.has_learnt)
    }
}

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

    /// The form of one element of a composite in memory.
    pub(crate) fn element_form(&mut self, form: Form, index: u32) -> Form {
        let ty = self.pool.element(form.ty, index).unwrap_or(Type::VOID);
        let signedness = match self.pool[form.ty] {
            TypeData::Struct(id) if !self.profile.is_kernel => {
                self.pool[id].members.get(index as usize).map_or(form.signedness, |member| member.signedness)
            }
            _ => form.signedness,
        };
        let pointee = match self.pool[form.ty] {
            TypeData::Struct(id) if !self.holds_logical_pointer(ty) => self.member_pointee(id, index),
            _ => form.pointee,
        };
        self.normal(Form { ty, signedness, pointee, ..form })
    }

    fn member_pointee(&mut self, id: StructId, index: u32) -> Pointee {
        let stated = self.declared.pointees.iter().find(|stated| (stated.0, stated.1) == (id, index));
        stated.map_or(Pointee::Default, |&(.., ty, signedness)| {
            let pointee = self.normal(Form { signedness, ..self.memory_form(ty, AddressSpace::Global) });
            Pointee::Known(self.pointees.intern(pointee, None))
        })
    }

    /// The form of what is loaded from memory of this form.
    pub(crate) fn value_form(&mut self, form: Form) -> Form {
        match self.pool[form.ty] {
            TypeData::Column { .. } | TypeData::Matrix { .. } => Form::plain(self.pool.value_type(form.ty)),
            _ => self.normal(form),
        }
    }

    /// Drops what makes no difference to a type without aggregates, so that equal forms compare equal.
    fn normal(&self, form: Form) -> Form {
        match self.pool[self.pool.component(form.ty)] {
            TypeData::Int(_) => Form { signedness: form.signedness, ..Form::plain(form.ty) },
            TypeData::Array { .. } => form,
            TypeData::Struct(_) if self.holds_logical_pointer(form.ty) => form,
            TypeData::Struct(_) => Form { signedness: Signedness::Unsigned, pointee: Pointee::Default, ..form },
            TypeData::Pointer(_) => Form { pointee: form.pointee, ..Form::plain(form.ty) },
            _ => Form::plain(form.ty),
        }
    }

    /// The form of a pointer of type `ty` to `pointee`.
    pub(crate) fn pointer_form(&mut self, ty: Type, pointee: Form) -> Form {
        let pointee = self.normal(pointee);
        Form { pointee: Pointee::Known(self.pointees.intern(pointee, None)), ..Form::plain(ty) }
    }

    /// The plain form of `ty`, with any logical pointers in it left to their uses.
    pub(crate) fn open_form(&mut self, ty: Type) -> Form {
        let pointee = if self.holds_logical_pointer(ty) { self.pointees.unknown() } else { Pointee::Default };
        Form { pointee, ..Form::plain(ty) }
    }

    pub(crate) fn holds_logical_pointer(&self, ty: Type) -> bool {
        match self.pool[ty] {
            TypeData::Pointer(space) => !self.profile.is_physical(space),
            TypeData::Array { element, .. } => self.holds_logical_pointer(element),
            TypeData::Struct(id) => self.pool[id].members.iter().any(|member| self.holds_logical_pointer(member.ty)),
            _ => false,
        }
    }

    /// The form of memory of type `ty` in `space`.
    pub(crate) fn memory_form(&self, ty: Type, space: AddressSpace) -> Form {
        let placement = match space {
            _ if self.profile.is_kernel => Placement::Plain,
            AddressSpace::Storage if self.profile.has_buffer_blocks => Placement::BufferBlock,
            AddressSpace::Storage | AddressSpace::Uniform | AddressSpace::PushConstant | AddressSpace::Global => {
                Placement::Explicit
            }
            AddressSpace::Workgroup if self.is_block(ty) => Placement::Explicit,
            AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup | AddressSpace::Constant => {
                Placement::Plain
            }
            _ => Placement::Declared,
        };
        Form { placement, ..Form::plain(ty) }
    }

    /// Whether it is a block, or an array of them.
    fn is_block(&self, ty: Type) -> bool {
        match self.pool[ty] {
            TypeData::Array { element, stride: None, .. } => self.is_block(element),
            TypeData::Struct(id) => self.pool[id].is_block,
            _ => false,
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

    fn is_packed(&mut self, ty: Type, id: StructId) -> bool {
        let is_packed = self.placed(ty, id, false).is_none();
        if is_packed && self.placed(ty, id, true).is_none() {
            self.refuse(format!("a kernel cannot give the members of {} their offsets", self.type_name(ty)));
        }
        is_packed
    }

    /// An anonymous struct of these types, as an instruction with two results gives.
    pub(crate) fn pair_form(&mut self, members: [Type; 2]) -> Form {
        let declare = || opsmith_ir::Struct { members: members.map(Member::new).into(), ..Default::default() };
        Form::plain(*self.types.pairs.entry(members).or_insert_with(|| self.pool.declare_struct(declare())))
    }
}
