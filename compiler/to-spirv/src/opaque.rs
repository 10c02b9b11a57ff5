//! SPIR-V that the IR carried as it was.

use opsmith_ir::matching::Matcher;
use opsmith_ir::{Inst, OpaqueId, OpaqueOperand, Signedness, Type, Value};
use opsmith_spirv::{Id, Op, Section, StorageClass, encode_string};

use crate::Context;
use crate::forms::Form;
use crate::rules::Opcode;
use crate::values::Term;

impl Context<'_> {
    /// Appends the words of `operands`. `values` are the instruction's operands in the IR.
    pub(crate) fn opaque_operands(&mut self, operands: &[OpaqueOperand], values: &[Value], words: &mut Vec<u32>) {
        let mut values = values.iter().copied();
        for operand in operands {
            let id = match *operand {
                OpaqueOperand::Word(word) => Id(word),
                OpaqueOperand::Text(ref text) => {
                    encode_string(words, text);
                    continue;
                }
                OpaqueOperand::StringId(ref text) => self.out.string(text.as_str()),
                OpaqueOperand::Type(ty, signedness) => self.type_id(Form::declared(ty, signedness)),
                OpaqueOperand::Constant(value, signedness) => self.declared_value(value, signedness),
                OpaqueOperand::Value(signedness) => {
                    values.next().map_or(Id(0), |value| self.declared_value(value, signedness))
                }
                OpaqueOperand::Function(function) => {
                    self.body.callees.insert(function);
                    self.function_ids.get(function).map_or(Id(0), |signature| signature.id)
                }
                _ => Id(0),
            };
            words.push(id.0);
        }
    }

    /// The id of an operand whose integers must be declared in one way.
    pub(crate) fn declared_value(&mut self, value: Value, signedness: Signedness) -> Id {
        // A sampled image may be used only in the block that makes it.
        if self.body.sampled_images.get(&value).is_some_and(|&block| block != self.flow.block)
            && let Some(inst) = self.function.producer(value)
        {
            let flags = std::mem::replace(&mut self.flags, self.function[inst].flags);
            self.instruction(inst);
            self.flags = flags;
        }
        let ty = self.type_of(value);
        if self.pool.space(ty).is_some() {
            return self.any(value).id;
        }
        let form = self.value_form(Form::declared(ty, signedness));
        self.value_as(value, form).id
    }

    pub(crate) fn opaque_result_form(&mut self, id: OpaqueId, ty: Type) -> Form {
        let (signedness, pointee) = (self.pool[id].signedness, self.pool[id].pointee);
        match pointee.zip(self.pool.space(ty)) {
            Some((pointee, space)) => self.pointer_form(ty, Form { signedness, ..self.memory_form(pointee, space) }),
            None => self.value_form(Form::declared(ty, signedness)),
        }
    }

    /// The opcode of an opaque, and all its operands.
    fn opaque_words(&mut self, id: OpaqueId, values: &[Value]) -> (Op, Vec<u32>) {
        let (opaque, mut words) = (self.pool[id].clone(), Vec::new());
        if let Some(set) = &opaque.set {
            words.extend([self.out.ext_inst_import(set.as_str()).0, opaque.opcode]);
        }
        self.opaque_operands(&opaque.operands, values, &mut words);
        (if opaque.set.is_some() { Op::ExtInst } else { Op(opaque.opcode as u16) }, words)
    }

    /// Declares a type, or a constant of this form.
    pub(crate) fn opaque_global(&mut self, id: OpaqueId, form: Option<Form>) -> Id {
        let (op, words) = self.globally(|cx| cx.opaque_words(id, &[]));
        let (ty, decorations) = (form.map(|form| self.type_id(form)), self.pool[id].decorations.clone());
        // What a decoration names must be declared before what it decorates.
        for decoration in &decorations {
            self.globally(|cx| cx.opaque_operands(&decoration.operands, &[], &mut Vec::new()));
        }
        let result = if op.is_type() && decorations.is_empty() {
            self.out.emit_result(op, None, &words)
        } else {
            let result = self.out.reserve();
            let operands: Vec<_> = ty.into_iter().chain([result]).map(|id| id.0).chain(words.iter().copied()).collect();
            self.out.emit_in(Section::Globals, op, &operands);
            result
        };
        if let (true, Some(&class)) = (op.is_variable(), words.first()) {
            self.variables.add(result, StorageClass(class));
        }
        self.decorate_all(result, None, &decorations);
        result
    }

    pub(crate) fn opaque(&mut self, inst: Inst, id: OpaqueId) -> Option<Term> {
        let (mut op, words) = self.opaque_words(id, self.function.operands(inst));
        if op == Op::TerminateInvocation && !self.supports(Opcode::Core(op)) {
            op = Op::Kill;
        }
        let result = self.function.results(inst).first().copied();
        if result.is_none() && !op.has_result() {
            self.statement(op, &words);
            return None;
        }
        let form = self.opaque_result_form(id, result.map_or(Type::VOID, |result| self.type_of(result)));
        let (effects, decorations) = (self.pool[id].effects, self.pool[id].decorations.clone());
        let stays = effects.writes || result.is_none() || !decorations.is_empty();
        let term = if stays { self.perform(op, form, &words) } else { self.compute(op, form, &words) };
        self.decorate_all(term.id, None, &decorations);
        if op == Op::SampledImage {
            self.body.sampled_images.extend(result.map(|result| (result, self.flow.block)));
        }
        Some(term)
    }
}
