//! What SPIR-V tells apart and the IR does not: signedness, layout and pointees.

use opsmith_ir::{AddressSpace, Arena, Signedness, StructId, Type, TypeData, key};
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

impl Context<'_> {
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
    pub(crate) fn is_block(&self, ty: Type) -> bool {
        match self.pool[ty] {
            TypeData::Array { element, stride: None, .. } => self.is_block(element),
            TypeData::Struct(id) => self.pool[id].is_block,
            _ => false,
        }
    }
}
