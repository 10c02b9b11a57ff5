//! Reads and prints fields, by their styles.

use super::Text;
use super::cursor::{Cursor, Number, Parse};
use super::failure::Reason;
use super::print::print_inline;
use super::{formats, scalar_fields, swizzle};
use crate::codec::inline_code;
use crate::inst::dpp_symbol;
use crate::tables::{Field, Style, Symbol};
use crate::{DppCtrl, Inst, OperandInfo, Processor, Role, Target, Type};

const FORMAT_PARTS: [&str; 2] = ["dfmt", "nfmt"];
/// LLVM prints a truth table in decimal up to this value.
const SMALL_TRUTH_TABLE: i64 = 10;

/// Whether a modifier that starts with `word` gives this field.
#[inline]
pub(super) fn is_named(field: &Field, word: &str, processor: Processor) -> bool {
    match field.style {
        _ if field.name.is_empty() => false,
        Style::DppCtrl => field.symbols.named(word, processor).is_some(),
        Style::OutputModifier => matches!(word, "mul" | "div"),
        Style::BufferFormat => word == field.name || comes_in_parts(word),
        Style::Flag => word == field.name || word.strip_prefix("no") == Some(field.name),
        _ => word == field.name,
    }
}

/// Whether the modifier gives only a part of its field, so that another may give the rest.
#[inline]
pub(super) fn comes_in_parts(word: &str) -> bool {
    FORMAT_PARTS.contains(&word)
}

pub(super) fn at_format(cursor: &mut Cursor) -> bool {
    let word = cursor.peek_word();
    (word == "format" || comes_in_parts(word)) && cursor.byte(cursor.at + word.len()) == b':'
}

/// Reads a modifier that starts with `word`, for which [`is_named`] holds.
pub(super) fn read_named(cursor: &mut Cursor, word: &str, field: &Field, inst: &Inst) -> Parse<i64> {
    let (start, processor) = (cursor.start(), cursor.target.processor);
    cursor.at += word.len();
    match field.style {
        Style::Flag => Ok((word == field.name).into()),
        Style::DppCtrl => {
            let argument = match field.symbols.named(word, processor).map(|symbol| symbol.pair) {
                Some((0, 0)) => 0,
                Some((0, u8::MAX)) => cursor.expect(b':').and_then(|()| cursor.packed_list(4..=4, 2))?.0,
                _ => cursor.expect(b':').and_then(|()| cursor.integer())?,
            };
            // The encoder refuses a negative value, and lists the legal ones.
            Ok(DppCtrl::find(field.symbols.on(processor), word, argument).map_or(-1, i64::from))
        }
        Style::OutputModifier => {
            let factor = cursor.expect(b':').and_then(|()| cursor.integer())?;
            let is_it = |(name, digits): (&str, &str)| name == word && digits.parse() == Ok(factor);
            let symbol = field.symbols.on(processor).find(|symbol| symbol.name.split_once(':').is_some_and(is_it));
            symbol.map(|symbol| symbol.value.into()).ok_or_else(|| cursor.since(start, Reason::Symbol(field.symbols)))
        }
        Style::BufferFormat if comes_in_parts(word) => {
            formats::read_part(cursor, word == FORMAT_PARTS[0], inst.imm(Role::Format))
        }
        _ => cursor.expect(b':').and_then(|()| read_value(cursor, field, inst)),
    }
}

pub(super) fn read_value(cursor: &mut Cursor, field: &Field, inst: &Inst) -> Parse<i64> {
    let start = cursor.start();
    let range = field.range.0..=field.range.1;
    match field.style {
        Style::Constant => match cursor.number(false)? {
            Number::Float(value) if field.range.1 > u16::MAX.into() => Ok((value as f32).to_bits().into()),
            Number::Integer(value) => Ok(value),
            _ => Err(cursor.since(start, Reason::Expected("an integer that is known here"))),
        },
        Style::Bits => {
            // The elements stand for the listed bits in turn. Sources that are left out are zero.
            let (elements, length) = cursor.packed_list(1..=4, 1)?;
            let mut bits = (0..4).filter(|bit| field.listed >> bit & 1 != 0);
            let spread = (0..length).map(|index| (elements >> index & 1, bits.next())).map(|pair| match pair {
                (element, Some(bit)) => element << bit,
                // The encoder refuses an element for which there is no bit, and lists the legal ones.
                (element, None) => element << u8::BITS,
            });
            Ok(spread.fold(0, |value, bit| value | bit))
        }
        // Either value sets the bit: sp3 wrote `bound_ctrl:0` for "out of bounds reads 0".
        Style::BoundCtrl => cursor.integer_in(0..=1).map(|_| 1),
        Style::Symbol => {
            // A dimension may be given without its prefix.
            let word = cursor.peek_word();
            let is_tail =
                |symbol: &&Symbol| symbol.name.strip_suffix(word).is_some_and(|prefix| prefix == "SQ_RSRC_IMG_");
            match field.symbols.on(cursor.target.processor).find(is_tail) {
                Some(symbol) => {
                    cursor.at += word.len();
                    Ok(symbol.value.into())
                }
                None => cursor.symbol_or_integer(field.symbols, range),
            }
        }
        Style::TemporalHint => read_hint(cursor, field, inst),
        Style::ExportTarget | Style::Channel => Ok(cursor.symbol(field.symbols)?.value.into()),
        Style::Attribute => {
            let number = cursor.peek_word().strip_prefix("attr").and_then(|rest| rest.split_once('.'));
            let value = number.and_then(|(digits, _)| Some((digits.parse().ok()?, digits.len())));
            let (value, digits) =
                value.ok_or_else(|| cursor.here(Reason::Expected("an attribute, such as attr0.x")))?;
            cursor.at += "attr.".len() + digits;
            Ok(value)
        }
        Style::Dpp8 => Ok(cursor.packed_list(8..=8, 3)?.0),
        Style::Swizzle => swizzle::read(cursor),
        Style::BufferFormat => formats::read(cursor),
        Style::Waitcnt => scalar_fields::read_waitcnt(cursor),
        Style::DepCtr => scalar_fields::read_depctr(cursor),
        Style::DelayAlu => scalar_fields::read_delay(cursor),
        Style::HwReg => scalar_fields::read_hwreg(cursor),
        Style::Message => scalar_fields::read_message(cursor),
        Style::GprIdx => scalar_fields::read_index_mode(cursor),
        Style::Version => scalar_fields::read_version(cursor),
        _ => cursor.integer(),
    }
}

/// One value of a hint has one name at system scope and another below it, so its name must agree with the scope.
fn read_hint(cursor: &mut Cursor, field: &Field, inst: &Inst) -> Parse<i64> {
    let start = cursor.start();
    let Some(symbol) = cursor.eat_symbol(field.symbols) else { return cursor.symbol_or_integer(field.symbols, 0..=7) };
    let (end, mut scope) = (cursor.at, inst.imm(Role::Scope));
    if let Some(offset) = cursor.text[end..].find("scope:") {
        cursor.at += offset + "scope:".len();
        scope = cursor.symbol_or_integer(crate::generated::symbols::SCOPE, 0..=3)?;
        cursor.at = end;
    }
    match hint(field, symbol.value.into(), scope, cursor.target) {
        Some(other) if !symbol.spans(scope) => {
            Err(cursor.since(start, Reason::Message(format!("at this scope the hint is called {}", other.name))))
        }
        _ => Ok(symbol.value.into()),
    }
}

fn hint(field: &Field, value: i64, scope: i64, target: Target) -> Option<&'static Symbol> {
    field.symbols.on(target.processor).find(|symbol| i64::from(symbol.value) == value && symbol.spans(scope))
}

pub(super) fn print_named(value: i64, info: &OperandInfo, field: &Field, inst: &Inst, target: Target, text: &mut Text) {
    let control = (field.style == Style::DppCtrl).then(|| dpp_symbol(field.symbols.on(target.processor), value));
    match (field.style, control.flatten()) {
        (Style::Flag, _) => text.push_str(field.name),
        (Style::OutputModifier, _) => print_value(value, info, field, inst, target, text),
        (_, Some((symbol, argument))) => {
            text.extend([symbol.name, if symbol.pair == (0, 0) { "" } else { ":" }]);
            match symbol.pair {
                (0, 0) => {}
                (0, u8::MAX) => print_list((0..4).map(|lane| i64::from(argument) >> (lane * 2) & 3), text),
                _ => text.decimal(argument.into()),
            }
        }
        _ => {
            text.push_str(field.name);
            text.push(':');
            print_value(value, info, field, inst, target, text);
        }
    }
}

pub(super) fn print_value(value: i64, info: &OperandInfo, field: &Field, inst: &Inst, target: Target, text: &mut Text) {
    let processor = target.processor;
    // A field that takes both signed and unsigned values is shown unsigned.
    let is_signed = (field.range.1 as u64) < info.covered;
    let unsigned = if value < 0 && !is_signed { value as u64 & info.covered } else { value.unsigned_abs() };
    let mut name_or = |symbol: Option<&Symbol>| match symbol {
        Some(symbol) => text.push_str(symbol.name),
        None => text.hex(unsigned),
    };
    match field.style {
        Style::Symbol | Style::OutputModifier | Style::ExportTarget | Style::Channel => {
            name_or(field.symbols.valued(value, processor))
        }
        Style::TemporalHint => {
            name_or(hint(field, value, inst.imm(Role::Scope), target).or(field.symbols.valued(value, processor)))
        }
        Style::Optional if value == 0 => {}
        Style::Branch => text.decimal(unsigned as i64),
        Style::Hex | Style::DppCtrl => {
            if value < 0 && is_signed {
                text.push('-');
            }
            text.hex(unsigned);
        }
        Style::TruthTable if value > SMALL_TRUTH_TABLE => text.hex(unsigned),
        Style::Constant => match inline_code(unsigned, Type::B32, processor) {
            Some(code) => print_inline(code, Type::B32, text),
            None => text.hex(unsigned),
        },
        Style::Bits => print_list((0..4).filter(|bit| field.listed >> bit & 1 != 0).map(|bit| value >> bit & 1), text),
        Style::Attribute => {
            text.push_str("attr");
            text.decimal(value);
        }
        Style::Dpp8 => print_list((0..8).map(|lane| value >> (lane * 3) & 7), text),
        Style::Swizzle => swizzle::print(value, processor, text),
        Style::BufferFormat => formats::print(value, target, text),
        Style::Waitcnt => scalar_fields::print_waitcnt(value, processor, text),
        Style::DepCtr => scalar_fields::print_depctr(value, processor, text),
        Style::DelayAlu => scalar_fields::print_delay(value, processor, text),
        Style::HwReg => scalar_fields::print_hwreg(value, processor, text),
        Style::Message => scalar_fields::print_message(value, processor, text),
        Style::GprIdx => scalar_fields::print_index_mode(value, text),
        Style::Version => scalar_fields::print_version(value, processor, text),
        Style::Flag | Style::Decimal | Style::Optional | Style::TruthTable | Style::BoundCtrl => text.decimal(value),
    }
}

fn print_list(elements: impl Iterator<Item = i64>, text: &mut Text) {
    let mut separator = '[';
    for element in elements {
        text.push(std::mem::replace(&mut separator, ','));
        text.decimal(element);
    }
    text.push(']');
}
