//! Composites and selects. SPIR-V says in one instruction what the IR says one level or one component at a time.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{self as ir, Inst, Type, TypeData, Value};
use opsmith_spirv::{Op, Version};
use smallvec::SmallVec;

use crate::Context;
use crate::forms::Form;
use crate::values::{Term, Words};

impl Context<'_> {
    /// The composite that `value` was extracted from, and where.
    fn extracted(&self, value: Value) -> Option<(Value, u32)> {
        let inst = self.produced_by(value, ir::Op::Extract)?;
        Some((self.function.operands(inst)[0], self.index(inst)? as u32))
    }

    pub(crate) fn extract(&mut self, inst: Inst) -> Term {
        let mut path = Words::from_slice(&[self.index(inst).unwrap_or(0) as u32]);
        let mut whole = self.function.operands(inst)[0];
        while let Some((outer, index)) = self.extracted(whole) {
            path.push(index);
            whole = outer;
        }
        let whole = self.any(whole);
        let form = path.iter().rev().fold(whole.form, |form, &index| self.value_element(form, index));
        path.push(whole.id.0);
        path.reverse();
        self.compute(Op::CompositeExtract, form, &path)
    }

    pub(crate) fn insert(&mut self, operands: &[Value], index: u32) -> Term {
        let mut whole = self.any(operands[0]);
        if operands[0].is_constant() && self.holds_logical_pointer(whole.form.ty) {
            let form = self.open_form(whole.form.ty);
            whole = self.constant_as(operands[0], form);
        }
        let form = self.value_element(whole.form, index);
        let element = self.value_as(operands[1], form);
        self.compute(Op::CompositeInsert, whole.form, &[element.id.0, whole.id.0, index])
    }

    pub(crate) fn construct(&mut self, ty: Type, parts: &[Value]) -> Term {
        let is_vector = matches!(self.pool[ty], TypeData::Vector { .. });
        if let Some(term) = is_vector.then(|| self.shuffle(ty, parts)).flatten() {
            return term;
        }
        let (form, mut args, mut place) = (self.open_form(ty), Words::new(), 0);
        while let Some(&part) = parts.get(place) {
            let (part, form, count) = match is_vector.then(|| self.whole_vector(&parts[place..])).flatten() {
                Some(vector) => (vector, Form::plain(self.type_of(vector)), self.pool.components(self.type_of(vector))),
                None => (part, self.value_element(form, place as u32), 1),
            };
            args.push(self.value_as(part, form).id.0);
            place += usize::from(count);
        }
        self.compose(form, &args)
    }

    /// The vector whose components are the first of `parts`.
    fn whole_vector(&self, parts: &[Value]) -> Option<Value> {
        let (vector, _) = self.extracted(parts[0])?;
        let count = self.pool.components(self.type_of(vector));
        let mut components = (0..).zip(parts.get(..count.into())?);
        (count > 1 && components.all(|(index, &part)| self.extracted(part) == Some((vector, index)))).then_some(vector)
    }

    /// A vector whose components all come from one or two others.
    fn shuffle(&mut self, ty: Type, parts: &[Value]) -> Option<Term> {
        let (mut sources, mut args) = (SmallVec::<[Value; 2]>::new(), Words::from_slice(&[0, 0]));
        for &part in parts {
            let (source, index) =
                self.extracted(part).filter(|&(source, _)| self.pool.components(self.type_of(source)) > 1)?;
            if !sources.contains(&source) {
                sources.push(source);
            }
            args.push(
                index + if source == sources[0] { 0 } else { self.pool.components(self.type_of(sources[0])).into() },
            );
        }
        let (first, second) = match sources[..] {
            [only] if self.type_of(only) == ty && self.whole_vector(parts).is_some() => return Some(self.any(only)),
            [only] => (self.any(only), only),
            [first, second] => (self.any(first), second),
            _ => return None,
        };
        let second = self.value_as(second, Form { ty: self.type_of(second), ..first.form });
        (args[0], args[1]) = (first.id.0, second.id.0);
        Some(self.compute(Op::VectorShuffle, Form { ty, ..first.form }, &args))
    }

    pub(crate) fn select(&mut self, ty: Type, operands: &[Value]) -> Term {
        let (condition, choices) = (self.any(operands[0]), [operands[1], operands[2]]);
        let variable: SmallVec<[Term; 2]> =
            choices.iter().filter_map(|&choice| self.body.terms.get(choice).copied()).collect();
        let form = match variable[..] {
            _ if self.pool.space(ty).is_some() => {
                let terms = choices.map(|choice| self.own(choice));
                self.common_form(ty, &terms)
            }
            [first, ..] if first.form.ty == ty => first.form,
            _ => Form::plain(ty),
        };
        let choices = choices.map(|choice| {
            let own = if self.type_of(choice).is_scalar() { Form { ty: self.type_of(choice), ..form } } else { form };
            let term = self.value_as(choice, own);
            self.spread(term, ty)
        });
        self.select_terms(condition, choices)
    }

    /// Before SPIR-V 1.4 a condition has a component for each of the result's, and there is no select of aggregates.
    fn select_terms(&mut self, mut condition: Term, choices: [Term; 2]) -> Term {
        let form = choices[0].form;
        if !self.profile.is_at_least(Version::V1_4) {
            condition = self.spread(condition, form.ty);
            let is_aggregate =
                matches!(self.pool[form.ty], TypeData::Array { .. } | TypeData::Struct(_) | TypeData::Matrix { .. });
            if let Some(count) = self.pool.element_count(form.ty).filter(|_| is_aggregate) {
                let element = |index| {
                    let element = self.value_element(form, index);
                    let parts = choices.map(|whole| self.compute(Op::CompositeExtract, element, &[whole.id.0, index]));
                    self.select_terms(condition, parts).id.0
                };
                let parts: Words = (0..count).map(element).collect();
                return self.compose(form, &parts);
            }
        }
        self.compute(Op::Select, form, &[condition.id.0, choices[0].id.0, choices[1].id.0])
    }
}
