//! Prints an instruction as LLVM does, except where LLVM's text would assemble to other bytes.

use std::fmt;

use super::fields;
use super::sources::integer_operand;
use crate::codec::{Constant, canonical, float_text, inline_integer};
use crate::generated::symbols::class;
use crate::tables::{Field, Kind, Piece, Style};
use crate::{Decoded, Encoding, Form, Half, Inst, Operand, OperandInfo, Reg, SrcMods, Target, Type};

/// Appends an instruction's text. One that has no encoding on the target is shown by its roles instead.
pub fn print(inst: &Inst, target: Target, text: &mut String) {
    print_any(inst, target, text, None);
}

/// The same as [`print`], with `label` in place of a branch's offset or, in any other instruction, of its literal.
pub fn print_with(inst: &Inst, target: Target, text: &mut String, label: &str) {
    print_any(inst, target, text, Some(label));
}

fn print_any(inst: &Inst, target: Target, text: &mut String, label: Option<&str>) {
    match canonical(inst, target) {
        Some(decoded) => print_as(&decoded.inst, decoded.encoding, target, text, label),
        None => text.push_str(&format!("{inst:?}")),
    }
}

impl Decoded {
    /// Appends its text. This is faster than [`print`], which has to find the encoding.
    pub fn print(&self, target: Target, text: &mut String) {
        print_as(&self.inst, self.encoding, target, text, None);
    }

    /// The same, with `label` in place of a branch's offset or, in any other instruction, of its literal.
    pub fn print_with(&self, target: Target, text: &mut String, label: &str) {
        print_as(&self.inst, self.encoding, target, text, Some(label));
    }
}

impl Inst {
    /// Its text on a target, as [`print`] gives it.
    pub fn display(&self, target: Target) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut text = String::new();
            print(self, target, &mut text);
            f.pad(&text)
        })
    }
}

/// Lays out an encoding's syntax. `positional` and `named` print the operands.
#[inline]
fn lay_out(
    encoding: Encoding,
    target: Target,
    text: &mut String,
    mut positional: impl FnMut(&'static OperandInfo, &mut String),
    mut named: impl FnMut(&'static OperandInfo, &'static Field, &mut String),
) {
    text.push_str(encoding.mnemonic());
    text.push_str(encoding.suffix());
    let (mut operands, mut separator) = (encoding.operands(), " ");
    for piece in encoding.pieces() {
        let before = std::mem::replace(&mut separator, ", ");
        match piece {
            Piece::Next => {
                let info = operands.next().expect("each piece has an operand");
                let style = info.field(target.processor).map(|field| field.style);
                text.push_str(if style == Some(Style::Channel) { "." } else { before });
                positional(info, text);
                separator = if style == Some(Style::ExportTarget) { " " } else { separator };
            }
            Piece::Off => text.extend([before, "off"]),
            Piece::Open => {
                text.extend([before, "["]);
                separator = "";
            }
            Piece::Close => text.push(']'),
            Piece::Partner => {
                text.extend([" :: ", encoding.partner_mnemonic()]);
                separator = " ";
            }
        }
    }
    // An optional operand that is left out leaves its separator behind.
    if text.ends_with(' ') {
        text.pop();
    }
    for info in operands {
        if let Some(field) = info.field(target.processor) {
            named(info, field, text);
        }
    }
}

fn print_as(inst: &Inst, encoding: Encoding, target: Target, text: &mut String, label: Option<&str>) {
    let positional = |info: &OperandInfo, text: &mut String| match (info.field(target.processor), label) {
        (Some(field), Some(label)) if field.style == Style::Branch => text.push_str(label),
        (Some(field), _) => fields::print_value(inst.imm(info.role()), info, field, inst, target, text),
        (None, _) => match inst.source(info.role()) {
            Some((operand, mods)) => print_source((operand, mods), info, inst.form, target, text, label),
            None => text.push_str("off"),
        },
    };
    let named = |info: &OperandInfo, field: &Field, text: &mut String| {
        let value = inst.imm(info.role());
        if field.omitted.is_none_or(|omitted| value != i64::from(omitted)) {
            text.push(' ');
            fields::print_named(value, info, field, inst, target, text);
        }
    };
    let mnemonic_end = text.len() + encoding.mnemonic().len();
    lay_out(encoding, target, text, positional, named);
    // An assembler takes the shortest form that fits, so a longer one needs a suffix even where LLVM prints none.
    let (shorter, suffix) = match inst.form {
        Form::E64 => (Form::E32, "_e64"),
        Form::Sdwa => (Form::E32, "_sdwa"),
        Form::Dual3 => (Form::Dual, "_e64"),
        _ => return,
    };
    if encoding.suffix().is_empty()
        && target.encoding(inst.opcode, shorter).is_some()
        && crate::check(&inst.in_form(shorter), target).is_ok()
    {
        text.insert_str(mnemonic_end, suffix);
    }
}

/// An encoding's syntax, with the names of its operands, and brackets around what is optional.
pub(crate) fn template(encoding: Encoding, target: Target) -> String {
    let mut text = String::new();
    let positional = |info: &OperandInfo, text: &mut String| match info.fixed(target.wave) {
        Some(special) => text.push_str(special.name()),
        None => text.push_str(&info.role().name()),
    };
    let named = |info: &OperandInfo, field: &Field, text: &mut String| {
        let argument =
            if matches!(field.style, Style::Flag | Style::DppCtrl | Style::OutputModifier) { "" } else { ":…" };
        let is_required = field.required || info.covered == 0 || info.marks_result();
        text.extend(if is_required { [" ", field.name, argument, ""] } else { [" [", field.name, argument, "]"] });
    };
    lay_out(encoding, target, &mut text, positional, named);
    text
}

#[inline]
fn print_source(
    (operand, mods): (Operand, SrcMods),
    info: &OperandInfo,
    form: Form,
    target: Target,
    text: &mut String,
    label: Option<&str>,
) {
    // A minus before a constant would be read as its sign.
    let is_constant = !matches!(operand, Operand::Reg(_) | Operand::Special(_));
    let (before, after) = match (mods.sext, mods.neg, mods.abs) {
        (true, ..) => ("sext(", ")"),
        (_, true, true) => ("-|", "|"),
        (_, true, false) if is_constant => ("neg(", ")"),
        (_, true, false) => ("-", ""),
        (_, false, true) => ("|", "|"),
        (_, false, false) => ("", ""),
    };
    text.push_str(before);
    match operand {
        Operand::Reg(reg) => print_register(reg, text),
        Operand::Special(special) => text.push_str(special.name()),
        _ => match (Constant::choose(operand, info, target), label) {
            (Ok(Constant::Literal(_) | Constant::Literal64(_)), Some(label)) => text.push_str(label),
            // A float in the text would give only the low half.
            (Ok(Constant::Inline(code)), _)
                if info.allows(class::SPLAT)
                    && inline_integer(code).is_none()
                    && let Operand::Imm(bits @ 0x1_0000..) = operand =>
            {
                hex(bits as u64, text)
            }
            (Ok(constant), _) => print_constant(constant, info, form, target, text),
            (Err(_), _) => text.push_str(&format!("{operand:?}")),
        },
    }
    text.push_str(after);
}

#[inline]
pub(crate) fn print_register(reg: Reg, text: &mut String) {
    text.push_str(reg.file.prefix());
    if reg.dwords == 1 {
        decimal(reg.index.into(), text);
    } else {
        text.push('[');
        decimal(reg.index.into(), text);
        text.push(':');
        decimal(i64::from(reg.end()) - 1, text);
        text.push(']');
    }
    if let Some(half) = reg.half {
        text.push_str(if half == Half::Low { ".l" } else { ".h" });
    }
}

/// Uses the plainest spelling that reads back as the same bits.
fn print_constant(constant: Constant, info: &OperandInfo, form: Form, target: Target, text: &mut String) {
    let reads_back = |value: i64| {
        integer_operand(value, info, form, target).and_then(|operand| Constant::choose(operand, info, target))
            == Ok(constant)
    };
    let (wrapper, bits) = match constant {
        Constant::Inline(code) => return print_inline(code, info.ty(), text),
        Constant::Literal(word) if reads_back(word.into()) => (None, word.into()),
        Constant::Literal(word) if reads_back((word as i32).into()) => return decimal((word as i32).into(), text),
        Constant::Literal(word) => (Some("lit("), word.into()),
        Constant::Literal64(words) if matches!(info.kind, Kind::Constant) && words as u32 == 0 => (None, words >> 32),
        Constant::Literal64(words) if words >> 32 != 0 && reads_back(words as i64) => (None, words),
        Constant::Literal64(words) => (Some("lit64("), words),
    };
    text.push_str(wrapper.unwrap_or_default());
    hex(bits, text);
    text.push_str(if wrapper.is_some() { ")" } else { "" });
}

pub(super) fn print_inline(code: u8, ty: Type, text: &mut String) {
    match inline_integer(code) {
        Some(value) => decimal(value, text),
        None => text.push_str(float_text(code, ty).unwrap_or_default()),
    }
}

#[inline]
pub(super) fn decimal(value: i64, text: &mut String) {
    if value < 0 {
        text.push('-');
    }
    let (mut digits, mut start, mut rest) = ([0; 20], 20, value.unsigned_abs());
    loop {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
        if rest == 0 {
            return digits[start..].iter().for_each(|&digit| text.push(char::from(digit & 0x7f)));
        }
    }
}

pub(super) fn hex(value: u64, text: &mut String) {
    text.push_str("0x");
    for position in (0..=value.max(1).ilog2() / 4).rev() {
        text.push(char::from(b"0123456789abcdef"[(value >> (position * 4)) as usize & 15]));
    }
}
