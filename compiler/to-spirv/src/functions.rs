//! Functions, calls, and the choice of who writes each instruction.

use std::collections::BTreeSet;

use opsmith_ir::{self as ir, Arena, Attribute, Flags, Function, FunctionId, Inst, Linkage, Parameter, Type, Value};
use opsmith_spirv::{Decoration, FunctionControl, FunctionParameterAttribute, Id, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::forms::Form;
use crate::generated::select;
use crate::values::{Term, Words};

/// What callers and entry points need to know of a function.
#[derive(Clone)]
pub(crate) struct Signature {
    pub id: Id,
    result: Form,
    parameters: Vec<Form>,
    /// The global variables that it uses itself, and the functions that it calls.
    pub variables: Vec<Id>,
    pub callees: BTreeSet<FunctionId>,
}

/// What is known while one function is written.
#[derive(Default)]
pub(crate) struct Body {
    pub terms: Arena<Value, Term>,
    pub uses: Arena<Value, u32>,
    /// The constructs that a `break` names.
    pub broken: FxHashSet<Inst>,
    /// The loops that a `continue` names.
    pub continued: FxHashSet<Inst>,
    /// What a value is as another type, within one block.
    pub conversions: FxHashMap<(Id, Id, Id), Id>,
    /// The block in which each sampled image was last made.
    pub sampled_images: FxHashMap<Value, Id>,
    pub variables: FxHashSet<Id>,
    pub callees: BTreeSet<FunctionId>,
    pub result: Option<Form>,
    pub workgroup_size: Option<[Value; 3]>,
    /// Each local variable's id and value, and its alignment.
    pub locals: Vec<(Id, Value, u32)>,
    /// Whether the line that was written last is a merge.
    pub has_merged: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn declare_functions(&mut self) {
        for function in self.functions.values() {
            self.position = function.position;
            if function.result_types.len() > 1 {
                self.refuse("a SPIR-V function returns at most one value");
            }
            let result = self.open_form(function.result_types.first().copied().unwrap_or(Type::VOID));
            let parameter = |(place, &value): (usize, &Value)| {
                self.parameter_form(function.type_of(self.pool, value), function.parameter_details.get(place))
            };
            let parameters = function.parameters(Function::BODY).iter().enumerate().map(parameter).collect();
            let (id, variables, callees) = (self.out.reserve(), Vec::new(), BTreeSet::new());
            self.function_ids.push(Signature { id, result, parameters, variables, callees });
        }
    }

    fn parameter_form(&mut self, ty: Type, details: Option<&Parameter>) -> Form {
        match details.and_then(|details| details.pointee).zip(self.pool.space(ty)) {
            Some((access, space)) => {
                let pointee = self.memory_form(access.ty, space);
                self.pointer_form(ty, pointee)
            }
            None => self.open_form(ty),
        }
    }

    pub(crate) fn write_function(&mut self, id: FunctionId) {
        let (function, signature) = (&self.functions[id], self.function_ids[id].clone());
        let is_import = matches!(function.linkage, Linkage::Import(_));
        if is_import && !self.has_linkage() {
            return;
        }
        self.start_body(id);
        self.body.result = Some(signature.result);
        let result = self.type_id(signature.result);
        let parameter_types: Vec<_> = signature.parameters.iter().map(|&form| self.type_id(form)).collect();
        let ty = self.out.type_function(result, &parameter_types);
        self.out.defining(signature.id).function(result, FunctionControl::None, ty);
        self.name(signature.id, function.name.as_deref());
        self.decorate_all(signature.id, None, &function.decorations);
        if self.entry_points.iter().all(|entry| entry.function != id) {
            self.link(signature.id, &function.linkage);
        }
        for (place, &value) in function.parameters(Function::BODY).iter().enumerate() {
            let term =
                Term { id: self.out.function_parameter(parameter_types[place]), form: signature.parameters[place] };
            self.body.terms[value] = term;
            function
                .parameter_details
                .get(place)
                .into_iter()
                .for_each(|details| self.decorate_parameter(term, details));
        }
        if !is_import {
            self.function_body();
            self.flush();
            self.decorate_locals();
        }
        self.out.function_end();
        let body = std::mem::take(&mut self.body);
        (self.function_ids[id].variables, self.function_ids[id].callees) =
            (Vec::from_iter(body.variables), body.callees);
    }

    fn start_body(&mut self, id: FunctionId) {
        let function = &self.functions[id];
        let mut body = Body {
            terms: Arena::filled(function.value_count(), Term::NOTHING),
            uses: Arena::filled(function.value_count(), 0),
            workgroup_size: self.workgroup_size_in(id),
            ..Body::default()
        };
        function.walk(Function::BODY, &mut |inst| {
            function
                .operands(inst)
                .iter()
                .filter(|value| !value.is_constant())
                .for_each(|&value| body.uses[value] += 1);
            if let Attribute::Target(construct) = function[inst].attribute {
                if function[inst].op == ir::Op::Break { &mut body.broken } else { &mut body.continued }
                    .insert(construct);
            }
        });
        (self.function, self.body, self.position) = (function, body, function.position);
    }

    /// The workgroup size of the entry point whose function this is, or else the one that all of them have.
    fn workgroup_size_in(&self, function: FunctionId) -> Option<[Value; 3]> {
        let own = self.entry_points.iter().find(|entry| entry.function == function);
        let is_shared =
            |first: &&ir::EntryPoint| self.entry_points.iter().all(|it| it.workgroup_size == first.workgroup_size);
        own.or(self.entry_points.first().filter(is_shared))?.workgroup_size
    }

    fn decorate_parameter(&mut self, term: Term, details: &Parameter) {
        self.name(term.id, details.name.as_deref());
        let Some(space) = self.pool.space(term.form.ty) else { return };
        if self.profile.is_kernel {
            let attributes = [
                (details.by_value, FunctionParameterAttribute::ByVal),
                (details.qualifiers.restrict, FunctionParameterAttribute::NoAlias),
                (details.qualifiers.read_only, FunctionParameterAttribute::NoWrite),
            ];
            for (_, attribute) in attributes.into_iter().filter(|(is_set, _)| *is_set) {
                self.out.decorate(term.id, Decoration::func_param_attr(attribute));
            }
            self.align(term.id, details.pointee.map_or(0, |access| access.align));
        } else if self.profile.is_physical(space) {
            self.out.decorate(
                term.id,
                if details.qualifiers.restrict { Decoration::Restrict } else { Decoration::Aliased },
            );
        }
    }

    fn decorate_locals(&mut self) {
        let names: FxHashMap<_, _> =
            self.function.value_names.iter().map(|(value, name)| (*value, name.as_str())).collect();
        for (id, value, align) in std::mem::take(&mut self.body.locals) {
            if self.code.is_used(id) {
                self.name(id, names.get(&value).copied());
                self.align(id, align);
            }
        }
    }

    /// Writes an instruction that neither holds nor ends a region.
    #[inline(never)]
    pub(crate) fn instruction(&mut self, inst: Inst) {
        let first_line = self.code.lines.len();
        let Some(term) = self.operation(inst) else { return };
        let flags = self.flags & (Flags::RELAXED | Flags::NON_UNIFORM);
        if let Some(line) = self.code.lines[first_line..].last_mut().filter(|line| line.result == Some(term.id)) {
            line.flags = flags;
        }
        if let Some(&result) = self.function.results(inst).first() {
            self.body.terms[result] = term;
        }
    }

    /// Writes an instruction or a specialization expression, and gives its result if it has one.
    pub(crate) fn operation(&mut self, inst: Inst) -> Option<Term> {
        let function = self.function;
        let (op, operands) = (function[inst].op, function.operands(inst));
        let ty = function.results(inst).first().map_or(Type::VOID, |&result| function.type_of(self.pool, result));
        Some(match (op, function[inst].attribute) {
            (_, Attribute::Access(access)) => return self.access(inst, access),
            (_, Attribute::Sync(_) | Attribute::Barrier(..)) => return self.synchronize(inst, ty),
            (_, Attribute::Opaque(opaque)) => return self.opaque(inst, opaque),
            (_, Attribute::Image(_)) => return self.image_operation(inst, ty),
            (ir::Op::SampledImage | ir::Op::ImageOf, _) => self.handle(inst, ty),
            (_, Attribute::Callee(callee)) => self.call(callee, operands),
            (_, Attribute::Builtin(builtin, component)) => self.builtin(builtin, component),
            (_, Attribute::Group(combiner, cluster)) => self.reduce(op, combiner, cluster, operands[0]),
            (ir::Op::Chain, Attribute::Type(_)) => self.chain(inst),
            (ir::Op::ArrayLength, Attribute::Type(block)) => self.array_length(operands[0], block, ty),
            (ir::Op::PtrIndex, Attribute::Element(element, stride)) => self.step(operands, element, stride),
            (ir::Op::PtrDiff, Attribute::Element(element, stride)) => {
                self.pointer_difference(operands, (element, stride), ty)
            }
            (ir::Op::PtrOffset, _) => self.step(operands, Type::I8, 1),
            (ir::Op::CastSpace, _) => self.cast_space(operands[0], ty),
            (ir::Op::Construct, _) => self.construct(ty, operands),
            (ir::Op::Extract, _) => self.extract(inst),
            (ir::Op::Insert, Attribute::Index(index)) => self.insert(operands, index),
            (ir::Op::CopyLogical, _) => self.value_as(operands[0], Form::plain(ty)),
            (ir::Op::Select, _) => self.select(ty, operands),
            (ir::Op::Rotate | ir::Op::QuadSwap, Attribute::Index(index)) => self.permute(op, index, operands),
            (ir::Op::BallotCount | ir::Op::BallotCountInclusive | ir::Op::BallotCountExclusive, _) => {
                self.count_ballot(op, ty, operands[0])
            }
            _ => select::apply(self, inst).unwrap_or_else(|| {
                self.refuse(format!("{} has no instruction for `{op}` on {}", self.profile.target, self.type_name(ty)));
                Term::NOTHING
            }),
        })
    }

    fn call(&mut self, callee: FunctionId, arguments: &[Value]) -> Term {
        if let (Linkage::Import(name), false) = (&self.functions[callee].linkage, self.has_linkage()) {
            self.refuse(format!("the function `{name}` is not defined, and {} cannot import it", self.profile.target));
        }
        self.body.callees.insert(callee);
        let mut args = Words::from_slice(&[self.function_ids[callee].id.0]);
        for (place, &argument) in arguments.iter().enumerate() {
            args.push(self.value_as(argument, self.function_ids[callee].parameters[place]).id.0);
        }
        self.perform(Op::FunctionCall, self.function_ids[callee].result, &args)
    }

    pub(crate) fn is_used_once(&self, value: Value) -> bool {
        !self.constants.is_evaluating() && self.body.uses.get(value) == Some(&1)
    }
}
