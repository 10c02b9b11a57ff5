//! The tables of operands and of their fields, which shapes share.

use heck::ToUpperCamelCase;

use super::{segments, set};
use crate::File;
use crate::amd::operand::Field;
use crate::amd::{Interner, Operand};

pub(super) fn emit(operands: &[&Operand], file: &mut File) {
    let mut fields = Interner::default();
    let rows = operands.iter().map(|operand| {
        let access = match (operand.def, operand.used) {
            (true, true) => "Both",
            (true, false) => "Def",
            (false, _) => "Use",
        };
        let kind = match &operand.tied_to {
            _ if operand.is_field() => format!("Field(FIELDS_{})", fields.index(&operand.fields)),
            Some(role) => format!("Tied(R::{role})"),
            None => format!("{:?}", operand.kind),
        };
        let ty = match (operand.class.ty, operand.class.widths) {
            ("", 0) if !operand.is_field() => "LaneMask".into(),
            ("", _) => "Untyped".into(),
            (ty, _) => ty.replace("v2", "v2_").to_upper_camel_case(),
        };
        format!(
            "operand(R::{}, Access::{access}, Kind::{kind}, ({:#x}, {:#x}, Type::{ty}), {}, {:#x})",
            operand.role,
            operand.class.flags,
            operand.class.widths,
            segments(&operand.segments),
            operand.implied,
        )
    });
    file.array("OPERANDS", "OperandInfo", rows);
    for (index, variants) in fields.items.iter().enumerate() {
        file.table(&format!("const FIELDS_{index}: &[Field] = &"), variants.iter().map(field));
    }
}

fn field(field: &Field) -> String {
    let Field { on, style, name, symbols, range, default, omitted, required, bias, scale, listed } = field;
    format!(
        "Field {{ on: {}, style: Style::{style:?}, name: {name:?}, symbols: {}, range: {range:?}, default: {default}, \
         omitted: {omitted:?}, required: {required}, bias: {bias}, scale: {scale}, listed: {listed} }}",
        set(*on),
        symbols.as_ref().map_or("Symbols(&[])".into(), |set| format!("symbols::{}", set.to_uppercase())),
    )
}
