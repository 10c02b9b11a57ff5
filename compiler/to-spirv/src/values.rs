//! The ids of values, and conversions between the forms of one type.

use opsmith_ir::{Type, TypeData, Value};
use opsmith_spirv::{Id, Op, Version};
use smallvec::SmallVec;

use crate::Context;
use crate::forms::{Form, Pointee};

/// A SPIR-V value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Term {
    pub id: Id,
    pub form: Form,
}

impl Term {
    /// What stands for a value once the module is refused.
    pub(crate) const NOTHING: Self = Self { id: Id(0), form: Form::plain(Type::VOID) };
}

pub(crate) type Words = SmallVec<[u32; 8]>;

/// The longest array that is converted element by element.
const MAX_ELEMENTS: u32 = 1 << 14;

impl Context<'_> {
    /// A value in the form that it has. A null pointer has none yet, and must be [converted](Self::convert).
    #[inline]
    pub(crate) fn own(&mut self, value: Value) -> Term {
        match self.body.terms.get(value) {
            Some(&term) => term,
            None => self.constant_term(value),
        }
    }

    /// A value in some form.
    #[inline]
    pub(crate) fn any(&mut self, value: Value) -> Term {
        let term = self.own(value);
        if term.form.pointee == Pointee::Null { self.convert(term, Form::plain(term.form.ty)) } else { term }
    }

    /// A value in the form that is wanted.
    pub(crate) fn value_as(&mut self, value: Value, form: Form) -> Term {
        if value.is_constant() {
            return self.constant_as(value, form);
        }
        self.convert(self.body.terms[value], form)
    }

    /// The form in which `terms` can meet in a phi or a select.
    pub(crate) fn common_form(&mut self, ty: Type, terms: &[Term]) -> Form {
        if !self.holds_logical_pointer(ty) && self.pool.space(ty).is_none() {
            return Form::plain(ty);
        }
        let typed = terms.iter().find(|term| !matches!(term.form.pointee, Pointee::Null | Pointee::Default));
        typed.map_or_else(|| self.open_form(ty), |term| term.form)
    }

    #[inline]
    pub(crate) fn convert(&mut self, term: Term, form: Form) -> Term {
        if term.form == form { term } else { self.convert_type(term, form) }
    }

    fn convert_type(&mut self, term: Term, form: Form) -> Term {
        if term.form.pointee == Pointee::Null {
            let ty = self.type_id(form);
            return Term { id: self.out.constant_null(ty), form };
        }
        for (one, other) in [(term.form.pointee, form.pointee), (form.pointee, term.form.pointee)] {
            if let Some(known) = self.pointees.get(other) {
                self.pointees.learn(one, known, matches!(other, Pointee::Known(_)));
            }
        }
        let ty = self.type_id(form);
        if self.type_id(term.form) == ty {
            return Term { form, ..term };
        }
        let key = (term.id, ty, self.flow.block);
        if let Some(&id) = self.body.conversions.get(&key).filter(|_| !self.constants.is_evaluating()) {
            return Term { id, form };
        }
        let converted = self.rebuild(term, form);
        self.body.conversions.insert(key, converted.id);
        converted
    }

    fn rebuild(&mut self, term: Term, form: Form) -> Term {
        match self.pool[form.ty] {
            TypeData::Pointer(space) if !self.profile.is_physical(space) => {
                self.refuse("two pointers of different types meet, and a shader cannot cast them");
                Term { form, ..term }
            }
            TypeData::Array { .. } | TypeData::Struct(_) => self.convert_aggregate(term, form),
            // A specialization expression has no bitcast.
            _ if self.constants.is_evaluating() && self.pool.space(form.ty).is_none() => {
                let zero = self.pool.zero(form.ty);
                let zero = self.constant_as(zero, form);
                self.compute(Op::IAdd, form, &[term.id.0, zero.id.0])
            }
            _ => self.compute(Op::Bitcast, form, &[term.id.0]),
        }
    }

    fn convert_aggregate(&mut self, term: Term, form: Form) -> Term {
        let has_copy = self.profile.is_at_least(Version::V1_4) && !self.constants.is_evaluating();
        if has_copy && self.match_logically(term.form, form) {
            return self.compute(Op::CopyLogical, form, &[term.id.0]);
        }
        let Some(count) = self.pool.element_count(form.ty).filter(|&count| count <= MAX_ELEMENTS) else {
            let (name, target) = (self.type_name(form.ty), &self.profile.target);
            self.refuse(format!(
                "{name} would have to be copied element by element on {target}, but is too long for that"
            ));
            return Term { form, ..term };
        };
        let element = |index| {
            let [from, to] = [term.form, form].map(|whole| self.value_element(whole, index));
            let element = self.compute(Op::CompositeExtract, from, &[term.id.0, index]);
            self.convert(element, to).id.0
        };
        let parts: Words = (0..count).map(element).collect();
        self.compose(form, &parts)
    }

    /// The form of what `OpCompositeExtract` takes from a value.
    pub(crate) fn value_element(&mut self, form: Form, index: u32) -> Form {
        let element = self.element_form(form, index);
        self.value_form(element)
    }

    /// Whether `OpCopyLogical` converts between two forms.
    fn match_logically(&mut self, one: Form, other: Form) -> bool {
        let count = match (self.pool[one.ty], self.pool[other.ty]) {
            (TypeData::Array { len, .. }, TypeData::Array { len: other, .. }) if len == other => 1,
            (TypeData::Struct(id), TypeData::Struct(_)) => self.pool[id].members.len() as u32,
            _ => return self.type_id(one) == self.type_id(other),
        };
        (0..count).all(|index| {
            let [one, other] = [one, other].map(|whole| self.element_form(whole, index));
            self.match_logically(one, other)
        })
    }

    /// A composite of parts that have the forms of its elements.
    pub(crate) fn compose(&mut self, form: Form, parts: &[u32]) -> Term {
        if !self.constants.is_evaluating() {
            return self.compute(Op::CompositeConstruct, form, parts);
        }
        self.constant_composite(form, parts)
    }

    /// A scalar in every component of a vector like `shape`. A vector stays as it is.
    pub(crate) fn spread(&mut self, term: Term, shape: Type) -> Term {
        let count = self.pool.components(shape);
        if count == 1 || !term.form.ty.is_scalar() {
            return term;
        }
        let form = Form { ty: self.pool.vector(term.form.ty, count), ..term.form };
        let parts = Words::from_elem(term.id.0, count.into());
        if self.constants.is_fixed(term.id) {
            self.constant_composite(form, &parts)
        } else {
            self.compose(form, &parts)
        }
    }

    /// The integer `term` at the width of `ty`.
    pub(crate) fn resize(&mut self, term: Term, ty: Type, conversion: Op) -> Term {
        if term.form.ty == ty { term } else { self.compute(conversion, Form::plain(ty), &[term.id.0]) }
    }
}
