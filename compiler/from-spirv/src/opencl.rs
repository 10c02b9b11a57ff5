//! What only kernels have: the OpenCL.std instructions, and conversions that saturate or round.

use opsmith_ir::{Builder, Flags, Type, Value};
use opsmith_library::{Conversion, Function, Lanes, Rounding};
use opsmith_spirv::{Decoration, ExtSet, FPRoundingMode, Op};

use crate::instructions::Operation;
use crate::{Reader, Result};

fn rounding(mode: u32) -> Rounding {
    match FPRoundingMode(mode) {
        FPRoundingMode::RTZ => Rounding::Zero,
        FPRoundingMode::RTP => Rounding::Up,
        FPRoundingMode::RTN => Rounding::Down,
        _ => Rounding::Nearest,
    }
}

impl Reader<'_> {
    fn builder(&mut self, flags: Flags) -> Builder<'_> {
        let (region, position) = (self.flow.region(), self.position);
        Builder { pool: &mut self.module.pool, function: &mut self.function, region, position, flags }
    }

    /// `None` leaves the instruction opaque.
    pub(crate) fn opencl(&mut self, number: u32, operation: Operation) -> Result<Option<Value>> {
        let Some(info) = ExtSet::OpenCl.instruction(number).filter(|_| self.flow.is_in_function()) else {
            return Ok(None);
        };
        let Some(mut function) = Function::from_opencl_std(info.name).filter(|function| function.special().is_none())
        else {
            return Ok(None);
        };
        let mut arguments = Vec::new();
        for (operand, &word) in info.operands.iter().zip(operation.args) {
            if operand.kind.is_id() {
                arguments.push(self.value(word)?);
            } else if operand.kind == FPRoundingMode::KIND {
                function = function.rounding(rounding(word));
            }
        }
        let flags = self.flags | self.float_flags(operation.id, [operation.ty; 2]);
        let result = function.emit(&mut self.builder(flags), &arguments, operation.ty);
        let result = result.map_err(|cause| self.error(format!("`{}` {cause}", info.name)))?;
        Ok(Some(result.unwrap_or_else(|| self.module.pool.undefined(Type::VOID))))
    }

    /// `None` unless `operation` is a conversion.
    pub(crate) fn decorated_conversion(&mut self, operation: Operation) -> Result<Option<Value>> {
        let (from_signed, to_signed) = match operation.op {
            _ if !self.flow.is_in_function() => return Ok(None),
            Op::SConvert | Op::ConvertSToF | Op::ConvertFToS => (true, true),
            Op::UConvert | Op::ConvertUToF | Op::ConvertFToU | Op::FConvert => (false, false),
            Op::SatConvertSToU => (true, false),
            Op::SatConvertUToS => (false, true),
            _ => return Ok(None),
        };
        let saturate =
            from_signed != to_signed || self.annotations.find(operation.id, Decoration::SaturatedConversion).is_some();
        let rounding =
            self.annotations.find(operation.id, Decoration::FPRoundingMode).map(|note| rounding(note.word()));
        let value = self.value(operation.arg(0))?;
        let mut builder = self.builder(Flags::NONE);
        let to = builder.scalar_of(operation.ty);
        Ok(Conversion { from_signed, to_signed, saturate, rounding }.emit(&mut builder, value, to))
    }
}
