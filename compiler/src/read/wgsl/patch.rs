//! Puts specialization constants into naga's SPIR-V, where [`super::overrides`] took overrides out.

use std::collections::HashMap;

use naga::{
    BinaryOperator, Expression, Handle, Literal, MathFunction, Override, Scalar, ScalarKind, TypeInner, UnaryOperator,
};
use opsmith_spirv::{Decoration, ExecutionMode, Instruction, Op, encode, encode_string};

use super::overrides::{Uses, dependence};
use super::position;
use crate::{Diagnostic, Result};

/// The words before the first instruction. The id bound is the fourth.
const HEADER_WORDS: usize = 5;

/// A constant's id, and its type.
type Typed = (u32, Scalar);

struct Patch<'a> {
    module: &'a naga::Module,
    text: &'a str,
    depends: Vec<bool>,
    bound: u32,
    /// What is added to each of three sections.
    names: Vec<u32>,
    decorations: Vec<u32>,
    constants: Vec<u32>,
    /// Scalar types by their instructions, less the id. They all move in front of the new constants.
    types: HashMap<(Op, Vec<u32>), u32>,
    overrides: HashMap<Handle<Override>, Typed>,
    /// An override with no default is 0, or 1 where it gives a size.
    unset: u64,
}

pub(super) fn apply(words: &[u32], uses: &Uses, text: &str) -> Result<Vec<u32>> {
    let spirv = opsmith_spirv::Module::parse(words)?;
    let (module, bound) = (&uses.module, spirv.header().bound);
    let (names, decorations, constants, types, overrides) = Default::default();
    let depends = dependence(&module.global_expressions);
    let mut patch = Patch { module, text, depends, bound, names, decorations, constants, types, overrides, unset: 1 };
    let is_scalar_type = |inst: &Instruction<'_>| matches!(inst.op(), Op::TypeBool | Op::TypeInt | Op::TypeFloat);
    for inst in spirv.instructions().filter(is_scalar_type) {
        patch.constants.extend_from_slice(inst.words());
        patch.types.extend(inst.result().map(|id| ((inst.op(), inst.args().to_vec()), id.0)));
    }

    // What stands in for an instruction, by its offset.
    let mut replaced = HashMap::new();
    let unsigned = patch.ty(Scalar::U32)?;
    for inst in spirv.instructions() {
        let mut words = Vec::new();
        if inst.op() == Op::Constant && inst.words()[1] == unsigned {
            let Some(&(stand_in, length)) =
                uses.lengths.iter().find(|(number, _)| number.wrapping_sub(inst.arg(0)) < 2)
            else {
                continue;
            };
            let (length, less) =
                (patch.declared(length)?.0, patch.literal(Scalar::U32, (stand_in - inst.arg(0)).into())?.0);
            encode(&mut words, Op::SpecConstantOp, &[unsigned, inst.words()[2], Op::ISub.0.into(), length, less])?;
        } else if inst.op() == Op::ExecutionMode && inst.arg(1) == ExecutionMode::LocalSize.0 {
            let is_named = |entry: Instruction<'_>, name: &str| {
                entry.op() == Op::EntryPoint && entry.arg(1) == inst.arg(0) && entry.string(2).0 == name
            };
            let entry =
                module.entry_points.iter().find(|entry| spirv.instructions().any(|other| is_named(other, &entry.name)));
            let Some(sizes) = entry.and_then(|entry| entry.workgroup_size_overrides) else { continue };
            let mut operands = vec![inst.arg(0), ExecutionMode::LocalSizeId.0];
            for (size, fixed) in sizes.into_iter().zip(&inst.args()[2..]) {
                operands.push(match size {
                    Some(size) => patch.expression(size)?.0,
                    None => patch.literal(Scalar::U32, (*fixed).into())?.0,
                });
            }
            encode(&mut words, Op::ExecutionModeId, &operands)?;
        } else if !is_scalar_type(&inst) {
            continue;
        }
        replaced.insert(inst.offset(), words);
    }
    patch.unset = 0;
    for name in spirv.instructions().filter(|inst| inst.op() == Op::Name) {
        let initializer = uses.initializers.iter().find(|(variable, _)| *variable == name.string(1).0);
        let variable = spirv
            .def(name.id(0))
            .filter(|def| def.op() == Op::Variable && def.arg(0) == opsmith_spirv::StorageClass::Private.0);
        if let Some((variable, &(_, initializer))) = variable.zip(initializer) {
            let operands = [&variable.words()[1..4], &[patch.expression(initializer)?.0]].concat();
            encode(replaced.entry(variable.offset()).or_default(), Op::Variable, &operands)?;
        }
    }

    let mut patched = words[..HEADER_WORDS].to_vec();
    patched[3] = patch.bound;
    for inst in spirv.instructions() {
        if inst.op().is_annotation() || inst.op().is_type() {
            patched.append(&mut patch.names);
            patched.append(&mut patch.decorations);
        }
        if inst.op().is_type() {
            patched.append(&mut patch.constants);
        }
        patched.extend_from_slice(replaced.get(&inst.offset()).map_or(inst.words(), Vec::as_slice));
    }
    Ok(patched)
}

impl Patch<'_> {
    fn define(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> Result<u32> {
        self.bound += 1;
        encode(&mut self.constants, op, &[ty.as_slice(), &[self.bound - 1], operands].concat())?;
        Ok(self.bound - 1)
    }

    fn ty(&mut self, scalar: Scalar) -> Result<u32> {
        let bits = 8 * u32::from(scalar.width);
        let key = match scalar.kind {
            ScalarKind::Bool => (Op::TypeBool, Vec::new()),
            ScalarKind::Float => (Op::TypeFloat, vec![bits]),
            kind => (Op::TypeInt, vec![bits, (kind == ScalarKind::Sint).into()]),
        };
        if let Some(&id) = self.types.get(&key) {
            return Ok(id);
        }
        let id = self.define(key.0, None, &key.1)?;
        self.types.insert(key, id);
        Ok(id)
    }

    /// `ops` are the instructions for false, for true and for a number.
    fn scalar(&mut self, ops: [Op; 3], scalar: Scalar, bits: u64) -> Result<Typed> {
        let (ty, words) = (Some(self.ty(scalar)?), [bits as u32, (bits >> 32) as u32]);
        let id = match scalar.kind {
            ScalarKind::Bool => self.define(ops[usize::from(bits != 0)], ty, &[])?,
            _ => self.define(ops[2], ty, &words[..usize::from(scalar.width).div_ceil(4)])?,
        };
        Ok((id, scalar))
    }

    fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<Typed> {
        self.scalar([Op::ConstantFalse, Op::ConstantTrue, Op::Constant], scalar, bits)
    }

    fn operation(&mut self, op: Op, scalar: Scalar, operands: &[u32]) -> Result<Typed> {
        let ty = Some(self.ty(scalar)?);
        Ok((self.define(Op::SpecConstantOp, ty, &[&[op.0.into()], operands].concat())?, scalar))
    }

    fn declared(&mut self, handle: Handle<Override>) -> Result<Typed> {
        if let Some(&known) = self.overrides.get(&handle) {
            return Ok(known);
        }
        let (module, declared) = (self.module, &self.module.overrides[handle]);
        let constant = match (declared.init, &module.types[declared.ty].inner, &declared.name) {
            (Some(init), _, name) if self.depends[init.index()] || name.is_none() => self.expression(init)?,
            (init, &TypeInner::Scalar(scalar), name) => {
                let bits = init.and_then(|init| self.bits(init)).map_or(self.unset, |(_, bits)| bits);
                let constant =
                    self.scalar([Op::SpecConstantFalse, Op::SpecConstantTrue, Op::SpecConstant], scalar, bits)?;
                let (id, mut operands) = (self.id_of(handle), vec![constant.0]);
                encode(&mut self.decorations, Op::Decorate, &[constant.0, Decoration::SpecId.0, id])?;
                encode_string(&mut operands, name.as_deref().unwrap_or_default());
                encode(&mut self.names, Op::Name, &operands)?;
                constant
            }
            _ => return Err(Diagnostic::error("an override must be a scalar").into()),
        };
        self.overrides.insert(handle, constant);
        Ok(constant)
    }

    /// Overrides without `@id` take the free ids, in the order of the source.
    fn id_of(&self, handle: Handle<Override>) -> u32 {
        let overrides = &self.module.overrides;
        let start = |handle| overrides.get_span(handle).to_range().map(|range| range.start);
        let needs_id = |other: &Override| {
            other.id.is_none() && other.name.is_some() && !other.init.is_some_and(|init| self.depends[init.index()])
        };
        let earlier =
            overrides.iter().filter(|(other, declared)| needs_id(declared) && start(*other) < start(handle)).count();
        let mut free = (0..).filter(|id| overrides.iter().all(|(_, other)| other.id.map(u32::from) != Some(*id)));
        overrides[handle].id.map(u32::from).or_else(|| free.nth(earlier)).unwrap_or_default()
    }

    fn bits(&self, handle: Handle<Expression>) -> Option<(Scalar, u64)> {
        let literal = match self.module.global_expressions[handle] {
            Expression::Literal(literal) => literal,
            Expression::Constant(constant) => return self.bits(self.module.constants[constant].init),
            Expression::ZeroValue(ty) => Literal::zero(self.module.types[ty].inner.scalar()?)?,
            _ => return None,
        };
        let bits = match literal {
            Literal::Bool(truth) => truth.into(),
            Literal::U32(number) => number.into(),
            Literal::I32(number) => number.cast_unsigned().into(),
            Literal::U64(number) => number,
            Literal::I64(number) => number.cast_unsigned(),
            Literal::F16(number) => number.to_bits().into(),
            Literal::F32(number) => number.to_bits().into(),
            Literal::F64(number) => number.to_bits(),
            _ => return None,
        };
        Some((literal.scalar(), bits))
    }

    fn expression(&mut self, handle: Handle<Expression>) -> Result<Typed> {
        if let Some((scalar, bits)) = self.bits(handle) {
            return self.literal(scalar, bits);
        }
        let (expressions, text) = (&self.module.global_expressions, self.text);
        let unsupported = || {
            let message = "outside functions, overrides may be combined only by 32-bit integer arithmetic, min and max";
            Diagnostic::error(message).at(position(expressions.get_span(handle), text))
        };
        let mut integer = |operand| match self.expression(operand)? {
            typed @ (_, Scalar::I32 | Scalar::U32) => Ok(typed),
            _ => Err(crate::Error::from(unsupported())),
        };
        match expressions[handle] {
            Expression::Override(declared) => self.declared(declared),
            Expression::Unary { op, expr } => {
                let (operand, scalar) = integer(expr)?;
                self.operation(if op == UnaryOperator::Negate { Op::SNegate } else { Op::Not }, scalar, &[operand])
            }
            Expression::As { expr, target: target @ (Scalar::I32 | Scalar::U32) } => {
                let operands = [integer(expr)?.0, self.literal(Scalar::U32, 0)?.0];
                self.operation(Op::IAdd, target, &operands)
            }
            Expression::Binary { op, left, right } => {
                let ((left, scalar), (right, _)) = (integer(left)?, integer(right)?);
                self.operation(binary(op, scalar == Scalar::I32).ok_or_else(unsupported)?, scalar, &[left, right])
            }
            Expression::Math { fun: fun @ (MathFunction::Min | MathFunction::Max), arg, arg1: Some(other), .. } => {
                let ((left, scalar), (right, _)) = (integer(arg)?, integer(other)?);
                let less = if scalar == Scalar::I32 { Op::SLessThan } else { Op::ULessThan };
                let is_less = self.operation(less, Scalar::BOOL, &[left, right])?.0;
                self.operation(
                    Op::Select,
                    scalar,
                    &if fun == MathFunction::Min { [is_less, left, right] } else { [is_less, right, left] },
                )
            }
            _ => Err(unsupported().into()),
        }
    }
}

fn binary(op: BinaryOperator, is_signed: bool) -> Option<Op> {
    Some(match (op, is_signed) {
        (BinaryOperator::Add, _) => Op::IAdd,
        (BinaryOperator::Subtract, _) => Op::ISub,
        (BinaryOperator::Multiply, _) => Op::IMul,
        (BinaryOperator::Divide, true) => Op::SDiv,
        (BinaryOperator::Divide, false) => Op::UDiv,
        (BinaryOperator::Modulo, true) => Op::SRem,
        (BinaryOperator::Modulo, false) => Op::UMod,
        (BinaryOperator::And, _) => Op::BitwiseAnd,
        (BinaryOperator::InclusiveOr, _) => Op::BitwiseOr,
        (BinaryOperator::ExclusiveOr, _) => Op::BitwiseXor,
        (BinaryOperator::ShiftLeft, _) => Op::ShiftLeftLogical,
        (BinaryOperator::ShiftRight, true) => Op::ShiftRightArithmetic,
        (BinaryOperator::ShiftRight, false) => Op::ShiftRightLogical,
        _ => return None,
    })
}
