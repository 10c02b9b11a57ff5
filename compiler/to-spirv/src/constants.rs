//! Constants. Each is declared when it is first used, in the form that the use wants.

use opsmith_ir::{Constant, Flags, Function, Inst, Pool, Position, Signedness, Type, Value};
use opsmith_spirv::{Decoration, Id, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::forms::{Form, Pointee};
use crate::values::{Term, Words};

/// Every specialization expression as an instruction, so that it is selected like one.
pub(crate) struct Expressions {
    pub function: Function,
    insts: FxHashMap<Value, Inst>,
}

impl Expressions {
    pub(crate) fn new(pool: &Pool) -> Self {
        let (mut function, mut insts) = (Function::default(), FxHashMap::default());
        for value in pool.constants() {
            if let (Some(Constant::Expression { op, attribute, operands }), Some(ty)) =
                (pool.get(value), pool.type_of(value))
            {
                let inst = function.create(*op, *attribute, operands, Position::Unknown);
                function[inst].flags = Flags::IN_RANGE | Flags::FLOAT;
                function.add_result(inst, ty);
                insts.insert(value, inst);
            }
        }
        Self { function, insts }
    }
}

pub(crate) struct Constants<'a> {
    expressions: &'a Expressions,
    /// Each constant in its own form, by its index.
    own: Vec<Option<Term>>,
    converted: FxHashMap<(Value, Form), Id>,
    /// The constants that no specialization changes.
    fixed: FxHashSet<Id>,
    /// How many constants are being declared, one within another.
    depth: usize,
}

impl<'a> Constants<'a> {
    pub(crate) fn new(expressions: &'a Expressions) -> Self {
        let (own, converted, fixed) = Default::default();
        Self { expressions, own, converted, fixed, depth: 0 }
    }

    #[inline]
    pub(crate) fn is_evaluating(&self) -> bool {
        self.depth > 0
    }

    pub(crate) fn is_fixed(&self, id: Id) -> bool {
        self.fixed.contains(&id)
    }
}

impl Context<'_> {
    pub(crate) fn word(&mut self, number: u32) -> u32 {
        let value = self.pool.i32(number);
        self.constant_term(value).id.0
    }

    /// Runs `declare` as if outside functions.
    pub(crate) fn globally<T>(&mut self, declare: impl FnOnce(&mut Self) -> T) -> T {
        self.constants.depth += 1;
        let result = declare(self);
        self.constants.depth -= 1;
        result
    }

    /// A constant in its own form.
    #[inline]
    pub(crate) fn constant_term(&mut self, value: Value) -> Term {
        let index = value.constant_index().unwrap_or(0);
        let term = self.constants.own.get(index).copied().flatten().unwrap_or_else(|| {
            let term = self.globally(|cx| cx.declare_constant(value));
            self.constants.own.resize(self.pool.constant_count(), None);
            *self.constants.own[index].insert(term)
        });
        if self.variables.is_variable(term.id) {
            self.body.variables.insert(term.id);
        }
        term
    }

    pub(crate) fn constant_as(&mut self, value: Value, form: Form) -> Term {
        let is_literal = matches!(
            self.pool.get(value),
            Some(Constant::Scalar(_) | Constant::Composite(_) | Constant::Zero | Constant::Undefined)
        );
        if !is_literal || self.pool.type_of(value).map(Form::plain) == Some(form) {
            let term = self.constant_term(value);
            return self.globally_if(self.pool.space(form.ty).is_none(), |cx| cx.convert(term, form));
        }
        let id = self.constants.converted.get(&(value, form)).copied().unwrap_or_else(|| {
            let id = self.globally(|cx| cx.literal(value, form)).id;
            *self.constants.converted.entry((value, form)).or_insert(id)
        });
        Term { id, form }
    }

    fn globally_if<T>(&mut self, is_global: bool, declare: impl FnOnce(&mut Self) -> T) -> T {
        if is_global { self.globally(declare) } else { declare(self) }
    }

    fn declare_constant(&mut self, value: Value) -> Term {
        let ty = self.pool.type_of(value).unwrap_or(Type::VOID);
        let term = match self.pool.get(value) {
            Some(&Constant::Global(global)) => return self.declare_global(global),
            Some(Constant::Zero | Constant::Undefined) if self.pool.space(ty).is_some() => {
                return Term { id: Id(0), form: Form { pointee: Pointee::Null, ..Form::plain(ty) } };
            }
            Some(&Constant::Spec { id, default }) => self.specialization_constant(ty, id, default),
            Some(Constant::Expression { .. }) => self.expression(value),
            Some(&Constant::Opaque(opaque)) => {
                let form = self.opaque_result_form(opaque, ty);
                Term { id: self.opaque_global(opaque, Some(form)), form }
            }
            _ => return self.literal(value, Form::plain(ty)),
        };
        let name = self.constant_names.iter().find(|(named, _)| *named == value);
        self.name(term.id, name.map(|(_, name)| name.as_str()));
        term
    }

    fn expression(&mut self, value: Value) -> Term {
        let expressions = self.constants.expressions;
        let Some(&inst) = expressions.insts.get(&value) else { return Term::NOTHING };
        let outer = (std::mem::replace(&mut self.function, &expressions.function), self.flags);
        self.flags = self.function[inst].flags;
        let term = self.operation(inst).unwrap_or(Term::NOTHING);
        (self.function, self.flags) = outer;
        term
    }

    fn literal(&mut self, value: Value, form: Form) -> Term {
        let ty = self.type_id(form);
        let id = match self.pool.get(value) {
            Some(&Constant::Scalar(0)) if form.ty == Type::BOOL => self.out.constant_false(ty),
            Some(&Constant::Scalar(_)) if form.ty == Type::BOOL => self.out.constant_true(ty),
            Some(&Constant::Scalar(bits)) => self.out.constant(ty, bits),
            Some(Constant::Composite(parts)) => {
                let parts = parts.clone();
                let part = |(index, part)| {
                    let element = self.value_element(form, index);
                    self.constant_as(part, element).id.0
                };
                let parts: Words = (0..).zip(parts).map(part).collect();
                return self.constant_composite(form, &parts);
            }
            Some(Constant::Undefined) => self.out.undef(ty),
            _ => self.out.constant_null(ty),
        };
        self.constants.fixed.insert(id);
        Term { id, form }
    }

    pub(crate) fn constant_composite(&mut self, form: Form, parts: &[u32]) -> Term {
        let (ty, is_fixed) = (self.type_id(form), parts.iter().all(|&part| self.constants.is_fixed(Id(part))));
        let op = if is_fixed { Op::ConstantComposite } else { Op::SpecConstantComposite };
        let id = self.out.emit_result(op, Some(ty), parts);
        if is_fixed {
            self.constants.fixed.insert(id);
        }
        Term { id, form }
    }

    fn specialization_constant(&mut self, ty: Type, spec_id: u32, default: u64) -> Term {
        let is_signed = self.declared.signed_constants.contains(&spec_id) && ty.is_int() && !self.profile.is_kernel;
        let form =
            Form { signedness: if is_signed { Signedness::Signed } else { Signedness::Unsigned }, ..Form::plain(ty) };
        let type_id = self.type_id(form);
        let id = match (ty, default) {
            (Type::BOOL, 0) => self.out.spec_constant_false(type_id),
            (Type::BOOL, _) => self.out.spec_constant_true(type_id),
            _ => self.out.spec_constant(type_id, default),
        };
        self.out.decorate(id, Decoration::spec_id(spec_id));
        Term { id, form }
    }

    pub(crate) fn specialization_op(&mut self, op: Op, form: Form, args: &[u32]) -> Term {
        let ty = self.type_id(form);
        let args: Words = std::iter::once(op.0.into()).chain(args.iter().copied()).collect();
        Term { id: self.out.emit_result(Op::SpecConstantOp, Some(ty), &args), form }
    }

    /// Declares the specialization constants that can still be set, so that the interface stays as it was.
    pub(crate) fn declare_specialization_constants(&mut self) {
        for value in self.pool.constants() {
            let is_settable = match self.pool.get(value) {
                Some(Constant::Spec { id, .. }) => !self.options.specialized.contains(id),
                Some(&Constant::Opaque(id)) => {
                    self.pool[id].decorations.iter().any(|it| it.kind == Decoration::SpecId.0)
                }
                _ => false,
            };
            if is_settable {
                self.constant_term(value);
            }
        }
    }
}
