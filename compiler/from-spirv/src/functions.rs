//! Functions: where their blocks lie, their parameters, and calls.

use std::ops::Range;

use opsmith_ir::{self as ir, Access, Attribute, Function, Linkage, Parameter, Type};
use opsmith_spirv::{Decoration, FunctionParameterAttribute, Id, Instruction, Op};
use smallvec::SmallVec;

use crate::flow::BlockId;
use crate::ids::Entry;
use crate::{Reader, Result};

/// A function that the first pass has found.
pub(crate) struct Body<'a> {
    header: Instruction<'a>,
    parameters: Range<usize>,
    /// How many instructions it has.
    len: usize,
    entry: Option<BlockId>,
}

impl<'a> Reader<'a> {
    /// Notes the instructions up to `OpFunctionEnd`, and the blocks that they form.
    pub(crate) fn scan_function(
        &mut self,
        header: Instruction<'a>,
        instructions: &mut impl Iterator<Item = Instruction<'a>>,
    ) -> Result<Body<'a>> {
        let mut body = Body { header, parameters: self.code.len()..self.code.len(), len: 0, entry: None };
        let mut label = None;
        for inst in instructions {
            match inst.op() {
                op @ (Op::Label | Op::FunctionEnd) => {
                    if let Some((id, start)) = label.replace((inst.result(), self.code.len())) {
                        let block = self.flow.add_block(header, self.outline(start..self.code.len()));
                        self.ids.set(id.unwrap_or(Id(0)), Entry::Block(block));
                        body.entry.get_or_insert(block);
                    } else {
                        body.parameters.end = self.code.len();
                    }
                    if op == Op::FunctionEnd {
                        (self.line, body.len) = (None, self.code.len() - body.parameters.start);
                        return Ok(body);
                    }
                }
                _ => self.code.push(inst),
            }
        }
        Err(self.error("the function has no OpFunctionEnd"))
    }

    pub(crate) fn body(&mut self, body: &Body<'a>) -> Result<()> {
        self.line = None;
        self.visit(body.header);
        let (id, result) = self.typed_result(body.header)?;
        let function = self.function_id(id)?;
        self.function.reserve(body.len);
        self.function.name = self.annotations.name(id);
        self.function.position = self.position;
        self.function.result_types.extend(Some(result.ty).filter(|&ty| ty != Type::VOID));
        for note in self.annotations.of(id) {
            match note.kind() {
                None | Some(Decoration::RelaxedPrecision) => {}
                Some(Decoration::LinkageAttributes) => self.function.linkage = note.linkage(),
                _ => {
                    let decoration = self.carried(note)?;
                    self.function.decorations.push(decoration);
                }
            }
        }
        if body.entry.is_none() != matches!(self.function.linkage, Linkage::Import(_)) {
            return Err(self.error("a function has either a body or the Import linkage"));
        }
        let is_entry = self.is_kernel && self.entries.points.iter().any(|point| point.id(1) == id);
        self.flow.open_function(body.header);
        for place in body.parameters.clone() {
            self.parameter(self.code[place], body.entry.is_some() && !is_entry)?;
        }
        if let Some(entry) = body.entry {
            self.function_body(entry)?;
        }
        self.flow.close_function(&mut self.function);
        self.module.functions[function] = std::mem::take(&mut self.function);
        Ok(())
    }

    fn parameter(&mut self, inst: Instruction<'a>, makes_copies: bool) -> Result<()> {
        self.visit(inst);
        match inst.op() {
            Op::FunctionParameter => {}
            Op::Line | Op::NoLine => return Ok(()),
            _ if self.is_debug_information(inst) => return Ok(()),
            _ => return Err(self.error("it stands before the function's first block")),
        }
        let (id, ty) = self.typed_result(inst)?;
        let mut details = Parameter::default();
        details.name = self.annotations.name(id);
        details.pointee = ty.pointee.map(|id| self.type_entry(id)).transpose()?.map(|entry| Access::of(entry.ty));
        for note in self.annotations.of(id) {
            match (note.kind(), FunctionParameterAttribute(note.word())) {
                (Some(Decoration::FuncParamAttr), FunctionParameterAttribute::ByVal) => details.by_value = true,
                (Some(Decoration::FuncParamAttr), FunctionParameterAttribute::NoAlias) => {
                    details.qualifiers.restrict = true
                }
                (Some(Decoration::FuncParamAttr), FunctionParameterAttribute::NoWrite) => {
                    details.qualifiers.read_only = true
                }
                (Some(Decoration::Alignment), _) => {
                    let align = self.alignment(note.word())?;
                    details.pointee.iter_mut().for_each(|access| access.align = align);
                }
                _ => _ = note.qualifies(&mut details.qualifiers),
            }
        }
        let mut value = self.function.add_parameter(Function::BODY, ty.ty);
        // A dispatch makes a kernel's copy, and any other function makes its own.
        if let Some(access) = details.pointee.filter(|_| details.by_value && makes_copies) {
            let contents = self.emit(ir::Op::Load, Attribute::Access(access), access.ty, &[value]);
            value = self.emit(ir::Op::Variable, Attribute::Access(access), ty.ty, &[]);
            self.append(ir::Op::Store, Attribute::Access(access), &[value, contents]);
            details.by_value = false;
        }
        let pointee = details.pointee.map_or(Type::VOID, |access| access.ty);
        self.define_pointer(id, value, pointee, crate::globals::access_flags(details.qualifiers));
        self.function.parameter_details.push(details);
        Ok(())
    }

    pub(crate) fn call(&mut self, inst: Instruction) -> Result<()> {
        let (id, ty) = self.typed_result(inst)?;
        let callee = self.function_id(inst.id(0))?;
        let arguments = self.values(&inst.args()[1..])?;
        let call = self.append(ir::Op::Call, Attribute::Callee(callee), &arguments);
        if ty.ty != Type::VOID {
            let value = self.function.add_result(call, ty.ty);
            self.define(id, ty, value);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn values(&mut self, ids: &[u32]) -> Result<SmallVec<[ir::Value; 8]>> {
        let mut values = SmallVec::new();
        for &id in ids {
            values.push(self.value(id)?);
        }
        Ok(values)
    }
}
