//! Prints an instruction as LLVM does, except where LLVM's text would assemble to other bytes.

use std::fmt;

use super::sources::integer_operand;
use super::text::Short;
use super::{Text, fields};
use crate::codec::{Constant, canonical, float_text, inline_integer};
use crate::generated::symbols::{INTEGER_CONSTANTS, class};
use crate::inst::Usual;
use crate::tables::{Kind, Piece, Style};
use crate::{Decoded, Encoding, Form, Half, Inst, Operand, OperandInfo, Reg, SrcMods, Target, Type};

/// Appends an instruction's text. One that has no encoding on the target is shown by its roles instead.
pub fn print(inst: &Inst, target: Target, text: &mut String) {
    print_any(inst, target, text, None);
}

/// The same as [`print()`], with `label` in place of a branch's offset or, in any other instruction, of its literal.
pub fn print_with(inst: &Inst, target: Target, text: &mut String, label: &str) {
    print_any(inst, target, text, Some(label));
}

fn print_any(inst: &Inst, target: Target, text: &mut String, label: Option<&str>) {
    match canonical(inst, target) {
        Some(decoded) => decoded.append(target, text, label),
        None => text.push_str(&format!("{inst:?}")),
    }
}

impl Decoded {
    /// Appends its text. This is faster than [`print()`], which has to find the encoding.
    pub fn print(&self, target: Target, text: &mut String) {
        self.append(target, text, None);
    }

    /// The same, with `label` in place of a branch's offset or, in any other instruction, of its literal.
    pub fn print_with(&self, target: Target, text: &mut String, label: &str) {
        self.append(target, text, Some(label));
    }

    fn append(&self, target: Target, text: &mut String, label: Option<&str>) {
        const USUAL_LENGTH: usize = 120;
        let mut line = Text::default();
        line.reserve(USUAL_LENGTH);
        self.write(target, &mut line, label);
        text.push_str(&line.into_string());
    }
}

impl Inst {
    /// Its text on a target, as [`print()`] gives it.
    pub fn display(&self, target: Target) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let mut text = String::new();
            print(self, target, &mut text);
            f.pad(&text)
        })
    }
}

const BLANK: Short = Short::new(" ");
const COMMA: Short = Short::new(", ");

/// Lays out an encoding's syntax after its mnemonic. `positional` prints an operand after a separator, and gives the next
/// separator; `named` prints one of the remaining operands.
#[inline]
fn lay_out(
    encoding: Encoding,
    text: &mut Text,
    mut positional: impl FnMut(Short, &'static OperandInfo, &mut Text) -> Short,
    mut named: impl FnMut(&'static OperandInfo, &mut Text),
) {
    let (mut operands, mut separator) = (encoding.operands(), BLANK);
    for &piece in encoding.pieces() {
        separator = match piece {
            Piece::Next => positional(separator, operands.next().expect("each piece has an operand"), text),
            _ => print_piece(separator, piece, encoding, text),
        };
    }
    operands.for_each(|info| named(info, text));
}

/// Prints a piece that is no operand, and gives the next separator.
#[inline(never)]
fn print_piece(separator: Short, piece: Piece, encoding: Encoding, text: &mut Text) -> Short {
    match piece {
        Piece::Next => {}
        Piece::Off => text.push_short(separator.join(const { Short::new("off") })),
        Piece::Open => {
            text.push_short(separator.join(const { Short::new("[") }));
            return const { Short::new("") };
        }
        Piece::Close => text.push(']'),
        Piece::Partner => {
            text.extend([" :: ", encoding.partner_mnemonic()]);
            return BLANK;
        }
    }
    COMMA
}

/// Prints the separator before an operand, and gives that after it. Some fields have their own.
#[inline]
fn separate(separator: Short, style: Option<Style>, text: &mut Text) -> Short {
    text.push_short(if style == Some(Style::Channel) { const { Short::new(".") } } else { separator });
    if style == Some(Style::ExportTarget) { BLANK } else { COMMA }
}

impl Decoded {
    /// Appends its text, with a label as in [`Self::print_with`].
    pub(crate) fn write(&self, target: Target, text: &mut Text, label: Option<&str>) {
        let Self { inst, encoding, .. } = self;
        let positional = |separator: Short, info: &OperandInfo, text: &mut Text| match inst.usual_source(info.role()) {
            Some((register, 0)) => {
                print_usual(separator, register, text);
                COMMA
            }
            _ => print_positional(separator, inst, info, target, text, label),
        };
        let named = |info: &OperandInfo, text: &mut Text| {
            if !info.is_quiet || inst.has(info.role()) {
                print_modifier(inst, info, target, text);
            }
        };
        text.push_str(encoding.mnemonic());
        match encoding.suffix().as_bytes() {
            [] if inst.form == Form::Native => {}
            [] => text.push_str(needed_suffix(inst, target)),
            [_, _, _, _] => text.push_str(&encoding.suffix()[..4]),
            _ => text.push_str(encoding.suffix()),
        }
        lay_out(*encoding, text, positional, named);
    }
}

#[inline(always)]
fn print_usual(separator: Short, register: Usual, text: &mut Text) {
    if register.dwords() == 1 {
        return text.push_short(separator.join(Short::register(register)));
    }
    let number = |value: usize| Short::number(value).unwrap_or(BLANK);
    let (first, last) =
        (usize::from(register.index()), usize::from(register.index()) + usize::from(register.dwords()) - 1);
    let opening = if register.is_vector() { const { Short::new("v[") } } else { const { Short::new("s[") } };
    text.push_short(separator.join(opening.join(number(first))));
    text.push_short(const { Short::new(":") }.join(number(last)).join(const { Short::new("]") }));
}

/// An assembler takes the shortest form that fits, so a longer one needs a suffix even where LLVM prints none.
#[inline]
fn needed_suffix(inst: &Inst, target: Target) -> &'static str {
    let (shorter, suffix) = match inst.form {
        Form::E64 => (Form::E32, "_e64"),
        Form::Sdwa => (Form::E32, "_sdwa"),
        Form::Dual3 => (Form::Dual, "_e64"),
        _ => return "",
    };
    let fits = target.encoding(inst.opcode, shorter).is_some() && crate::check(&inst.in_form(shorter), target).is_ok();
    if fits { suffix } else { "" }
}

#[inline(never)]
fn print_positional(
    separator: Short,
    inst: &Inst,
    info: &OperandInfo,
    target: Target,
    text: &mut Text,
    label: Option<&str>,
) -> Short {
    let field = info.field(target.processor);
    let next = separate(separator, field.map(|field| field.style), text);
    match (field, label) {
        (Some(field), Some(label)) if field.style == Style::Branch => text.push_str(label),
        (Some(field), _) => {
            fields::print_value(inst.imm(info.role()), info, field, inst, target, text);
            // An optional operand that is left out leaves its separator behind.
            text.trim_blank();
        }
        (None, _) => match inst.source(info.role()) {
            Some((Operand::Imm(value), SrcMods::NONE)) if info.allows(class::INLINE) && is_small(value) => {
                text.decimal(value)
            }
            Some((Operand::Special(special), SrcMods::NONE)) => text.push_str(special.name()),
            Some(source) => print_source(source, info, inst.form, target, text, label),
            None => text.push_str("off"),
        },
    }
    next
}

/// Whether a value is an inline integer in any type.
#[inline]
fn is_small(value: i64) -> bool {
    INTEGER_CONSTANTS.iter().any(|&(_, first, last)| first >= 0 && (first.into()..=last.into()).contains(&value))
}

#[inline(never)]
fn print_modifier(inst: &Inst, info: &OperandInfo, target: Target, text: &mut Text) {
    let value = inst.imm(info.role());
    if let Some(field) = info.field(target.processor)
        && field.omitted.is_none_or(|omitted| value != i64::from(omitted))
    {
        text.push(' ');
        fields::print_named(value, info, field, inst, target, text);
    }
}

/// An encoding's syntax, with the names of its operands, and brackets around what is optional.
pub(crate) fn template(encoding: Encoding, target: Target) -> String {
    let mut text = Text::default();
    text.extend([encoding.mnemonic(), encoding.suffix()]);
    let positional = |separator, info: &OperandInfo, text: &mut Text| {
        let next = separate(separator, info.field(target.processor).map(|field| field.style), text);
        text.push_str(&info.fixed(target.wave).map_or(info.role().name(), |special| special.name().into()));
        next
    };
    let named = |info: &OperandInfo, text: &mut Text| {
        let Some(field) = info.field(target.processor) else { return };
        let argument =
            if matches!(field.style, Style::Flag | Style::DppCtrl | Style::OutputModifier) { "" } else { ":…" };
        let is_required = field.required || info.covered == 0 || info.marks_result();
        text.extend(if is_required { [" ", field.name, argument, ""] } else { [" [", field.name, argument, "]"] });
    };
    lay_out(encoding, &mut text, positional, named);
    text.into_string()
}

fn print_source(
    (operand, mods): (Operand, SrcMods),
    info: &OperandInfo,
    form: Form,
    target: Target,
    text: &mut Text,
    label: Option<&str>,
) {
    // A minus before a constant would be read as its sign.
    let is_constant = !matches!(operand, Operand::Reg(_) | Operand::Special(_));
    let [before, after] = match (mods.sext, mods.neg, mods.abs) {
        (true, ..) => const { [Short::new("sext("), Short::new(")")] },
        (_, true, true) => const { [Short::new("-|"), Short::new("|")] },
        (_, true, false) if is_constant => const { [Short::new("neg("), Short::new(")")] },
        (_, true, false) => const { [Short::new("-"), Short::new("")] },
        (_, false, true) => const { [Short::new("|"); 2] },
        (_, false, false) => const { [Short::new(""); 2] },
    };
    text.push_short(before);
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
                text.hex(bits as u64)
            }
            (Ok(constant), _) => print_constant(constant, matches!(operand, Operand::Imm(_)), info, form, target, text),
            (Err(_), _) => text.push_str(&format!("{operand:?}")),
        },
    }
    text.push_short(after);
}

pub(crate) fn print_register(reg: Reg, text: &mut Text) {
    reg.file.prefix().chars().for_each(|letter| text.push(letter));
    if reg.dwords == 1 {
        text.decimal(reg.index.into());
    } else {
        text.push('[');
        text.decimal(reg.index.into());
        text.push(':');
        text.decimal(i64::from(reg.end()) - 1);
        text.push(']');
    }
    if let Some(half) = reg.half {
        text.push_str(if half == Half::Low { ".l" } else { ".h" });
    }
}

/// Uses the plainest spelling that reads back as the same bits.
fn print_constant(constant: Constant, is_plain: bool, info: &OperandInfo, form: Form, target: Target, text: &mut Text) {
    let reads_back = |value: i64| {
        integer_operand(value, info, form, target).and_then(|operand| Constant::choose(operand, info, target))
            == Ok(constant)
    };
    let (wrapper, bits) = match constant {
        Constant::Inline(code) => return print_inline(code, info.ty(), text),
        // Most literals are in 32-bit operands, where only a value that could be inline needs `lit()`.
        Constant::Literal(word) if is_plain && info.ty().bits() == 32 => (None, word.into()),
        Constant::Literal(word) if reads_back(word.into()) => (None, word.into()),
        Constant::Literal(word) if reads_back((word as i32).into()) => return text.decimal((word as i32).into()),
        Constant::Literal(word) => (Some("lit("), word.into()),
        Constant::Literal64(words) if matches!(info.kind, Kind::Constant) && words as u32 == 0 => (None, words >> 32),
        Constant::Literal64(words) if words >> 32 != 0 && reads_back(words as i64) => (None, words),
        Constant::Literal64(words) => (Some("lit64("), words),
    };
    wrapper.inspect(|opening| text.push_str(opening));
    text.hex(bits);
    wrapper.inspect(|_| text.push(')'));
}

pub(super) fn print_inline(code: u8, ty: Type, text: &mut Text) {
    match inline_integer(code) {
        Some(value) => text.decimal(value),
        None => text.push_str(float_text(code, ty).unwrap_or_default()),
    }
}
