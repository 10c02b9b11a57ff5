//! The symbolic constants of scalar instructions: waits, delays, hardware registers, messages and the like.
//!
//! Each may also be a plain number, and is printed as one when its symbolic form would lose bits.

use super::Text;
use super::cursor::{Cursor, Parse};
use super::failure::Reason;
use crate::generated::symbols::{
    DELAY, HWREG, INDEX_MODE, MESSAGE, OPERATION, SKIP, STREAM_OPERATION, VERSION, VERSION_FLAG, parts,
};
use crate::inst::{DELAY_PARTS, DEPCTR_PARTS, WAITCNT_PARTS};
use crate::tables::{Part, Symbol, Symbols, join};
use crate::{HwReg, Processor};

/// A plain 16-bit number, signed or not.
fn read_bits(cursor: &mut Cursor) -> Parse<i64> {
    Ok(cursor.integer_in(i16::MIN.into()..=u16::MAX.into())? & i64::from(u16::MAX))
}

fn mask(parts: &[Part], processor: Processor) -> i64 {
    parts.iter().fold(0, |mask, part| mask | part.on(processor).mask())
}

/// Whether `name(` comes next.
fn at_call(cursor: &mut Cursor) -> bool {
    let (start, word) = (cursor.start(), cursor.word());
    let found = !word.is_empty() && cursor.peek() == b'(';
    cursor.at = start;
    found
}

/// Reads `name(value)` until the line ends, with an optional separator between two. Parts that are not named keep
/// their bits of `initial`.
fn read_parts(
    cursor: &mut Cursor,
    parts: &[Part],
    initial: i64,
    mut read_value: impl FnMut(&mut Cursor, Part, bool) -> Parse<i64>,
) -> Parse<i64> {
    if !at_call(cursor) {
        return read_bits(cursor);
    }
    let (processor, mut value, mut seen) = (cursor.target.processor, initial, 0);
    let known = || parts.iter().filter(|part| part.on(processor).max() != 0);
    loop {
        let word = cursor.peek_word();
        let name = word.strip_suffix("_sat").unwrap_or(word);
        let Some(&part) = known().find(|part| part.0 == name) else {
            return Err(cursor.here(Reason::Message(format!("expected {}", join(known().map(|part| part.0), "or")))));
        };
        let bits = part.on(processor);
        if seen & bits.mask() != 0 {
            return Err(cursor.here(Reason::Repeated));
        }
        cursor.at += word.len();
        cursor.expect(b'(')?;
        (value, seen) = (bits.replace(value, read_value(cursor, part, name != word)?), seen | bits.mask());
        cursor.expect(b')')?;
        if !(cursor.eat(b'&') || cursor.eat(b',') || cursor.eat(b'|')) && cursor.at_end() {
            return Ok(value);
        }
    }
}

/// A counter that is not named does not wait, and one whose name ends in `_sat` takes any count.
fn read_counters(cursor: &mut Cursor, parts: &[Part]) -> Parse<i64> {
    let processor = cursor.target.processor;
    read_parts(cursor, parts, mask(parts, processor), |cursor, part, saturates| {
        let max = part.on(processor).max();
        Ok(cursor.integer_in(0..=if saturates { i64::MAX } else { max })?.min(max))
    })
}

/// Prints the counters that wait, or all of them if none does.
fn print_counters(value: i64, parts: &[Part], processor: Processor, text: &mut Text) {
    let all = mask(parts, processor);
    if value & !all != 0 {
        return text.hex(value as u64);
    }
    let mut separator = "";
    for part in parts {
        let bits = part.on(processor);
        if bits.get(value) != bits.max() || value == all && bits.max() != 0 {
            text.extend([std::mem::replace(&mut separator, " "), part.0, "("]);
            text.decimal(bits.get(value));
            text.push(')');
        }
    }
}

pub(super) fn read_waitcnt(cursor: &mut Cursor) -> Parse<i64> {
    read_counters(cursor, &WAITCNT_PARTS)
}

pub(super) fn print_waitcnt(value: i64, processor: Processor, text: &mut Text) {
    print_counters(value, &WAITCNT_PARTS, processor, text);
}

pub(super) fn read_depctr(cursor: &mut Cursor) -> Parse<i64> {
    read_counters(cursor, &DEPCTR_PARTS)
}

pub(super) fn print_depctr(value: i64, processor: Processor, text: &mut Text) {
    print_counters(value, &DEPCTR_PARTS, processor, text);
}

fn delay_symbols(part: Part) -> Symbols {
    if part.0 == parts::INSTSKIP.0 { SKIP } else { DELAY }
}

pub(super) fn read_delay(cursor: &mut Cursor) -> Parse<i64> {
    read_parts(cursor, &DELAY_PARTS, 0, |cursor, part, _| Ok(cursor.symbol(delay_symbols(part))?.value.into()))
}

pub(super) fn print_delay(value: i64, processor: Processor, text: &mut Text) {
    let symbols = DELAY_PARTS.map(|part| delay_symbols(part).valued(part.bits().get(value), processor));
    if value == 0 {
        return text.push('0');
    }
    if value & !mask(&DELAY_PARTS, processor) != 0 || symbols.iter().any(Option::is_none) {
        return text.hex(value as u64);
    }
    let mut separator = "";
    for (part, symbol) in DELAY_PARTS.iter().zip(symbols.into_iter().flatten()).filter(|(_, symbol)| symbol.value != 0)
    {
        text.extend([std::mem::replace(&mut separator, " | "), part.0, "(", symbol.name, ")"]);
    }
}

/// `hwreg(ID)`, `hwreg(ID, OFFSET, SIZE)` or `{id: ID, offset: OFFSET, size: SIZE}`.
pub(super) fn read_hwreg(cursor: &mut Cursor) -> Parse<i64> {
    let id = |cursor: &mut Cursor| Ok(cursor.symbol_or_integer(HWREG, 0..=parts::HWREG_ID.bits().max())? as u8);
    let offset = |cursor: &mut Cursor| Ok(cursor.integer_in(0..=31)? as u8);
    let size = |cursor: &mut Cursor| Ok(cursor.integer_in(1..=32)? as u8);
    let mut register = HwReg { id: 0, offset: 0, size: 32 };
    if cursor.eat_call("hwreg") {
        register.id = id(cursor)?;
        if cursor.eat(b',') {
            register.offset = offset(cursor)?;
            register.size = cursor.expect(b',').and_then(|()| size(cursor))?;
        }
        cursor.expect(b')')?;
    } else if cursor.eat(b'{') {
        while !cursor.eat(b'}') {
            let (slot, read): (_, fn(&mut Cursor) -> _) = match cursor.peek_word() {
                "id" => (&mut register.id, id),
                "offset" => (&mut register.offset, offset),
                "size" => (&mut register.size, size),
                _ => return Err(cursor.here(Reason::Expected("id, offset or size"))),
            };
            cursor.word();
            *slot = cursor.expect(b':').and_then(|()| read(cursor))?;
            cursor.eat(b',');
        }
    } else {
        return cursor.integer();
    }
    Ok(register.pack().into())
}

pub(super) fn print_hwreg(value: i64, processor: Processor, text: &mut Text) {
    let register = HwReg::unpack(value as u16);
    text.push_str("hwreg(");
    match register.name(processor) {
        Some(name) => text.push_str(name),
        None => text.decimal(register.id.into()),
    }
    for number in [register.offset, register.size].into_iter().filter(|_| (register.offset, register.size) != (0, 32)) {
        text.push_str(", ");
        text.decimal(number.into());
    }
    text.push(')');
}

const MESSAGE_PARTS: [Part; 3] = [parts::MESSAGE_ID, parts::MESSAGE_OPERATION, parts::MESSAGE_STREAM];

/// The operations of a message, and for each whether it takes a stream.
fn operations(message: i64, processor: Processor) -> impl Iterator<Item = (&'static Symbol, bool)> {
    let plain = OPERATION.on(processor).map(|symbol| (symbol, false));
    plain
        .chain(STREAM_OPERATION.on(processor).map(|symbol| (symbol, true)))
        .filter(move |(symbol, _)| symbol.spans(message))
}

/// Whether a message that has a name takes this operation and stream.
fn is_complete([message, operation, stream]: [i64; 3], processor: Processor) -> bool {
    let mut known = operations(message, processor).peekable();
    match known.peek() {
        None => operation == 0 && stream == 0,
        Some(_) => {
            known.any(|(symbol, has_stream)| i64::from(symbol.value) == operation && (has_stream || stream == 0))
        }
    }
}

/// `sendmsg(MESSAGE[, OPERATION[, STREAM]])`. A message that is given by its name is checked.
pub(super) fn read_message(cursor: &mut Cursor) -> Parse<i64> {
    let (start, processor) = (cursor.start(), cursor.target.processor);
    if !cursor.eat_call("sendmsg") {
        return cursor.integer();
    }
    let bits = MESSAGE_PARTS.map(|part| part.on(processor));
    let is_named = MESSAGE.named(cursor.peek_word(), processor).is_some();
    let mut values = [cursor.symbol_or_integer(MESSAGE, 0..=bits[0].max())?, 0, 0];
    let has_operation = cursor.eat(b',');
    if has_operation {
        let word = cursor.peek_word();
        values[1] = match operations(values[0], processor).find(|(symbol, _)| symbol.name == word) {
            Some((symbol, _)) => {
                cursor.word();
                symbol.value.into()
            }
            None => cursor.integer_in(0..=bits[1].max())?,
        };
        values[2] = if cursor.eat(b',') { cursor.integer_in(0..=bits[2].max())? } else { 0 };
    }
    cursor.expect(b')')?;
    let names = || join(operations(values[0], processor).map(|(symbol, _)| symbol.name), "or");
    if is_named && (!is_complete(values, processor) || has_operation == names().is_empty()) {
        let legal = if has_operation && names().is_empty() { "no operation".into() } else { names() };
        return Err(cursor
            .since(start, Reason::Message(format!("this message takes {legal}; only cut and emit take a stream"))));
    }
    Ok(bits.iter().zip(values).fold(0, |packed, (bits, value)| packed | bits.place(value)))
}

pub(super) fn print_message(value: i64, processor: Processor, text: &mut Text) {
    if value & !mask(&MESSAGE_PARTS, processor) != 0 {
        return text.decimal(value);
    }
    let values = MESSAGE_PARTS.map(|part| part.on(processor).get(value));
    let operation = operations(values[0], processor).find(|(symbol, _)| i64::from(symbol.value) == values[1]);
    text.push_str(
        &match (MESSAGE.valued(values[0], processor).filter(|_| is_complete(values, processor)), operation) {
            (Some(message), Some((operation, true))) => {
                format!("sendmsg({}, {}, {})", message.name, operation.name, values[2])
            }
            (Some(message), Some((operation, false))) => format!("sendmsg({}, {})", message.name, operation.name),
            (Some(message), None) => format!("sendmsg({})", message.name),
            (None, _) => format!("sendmsg({}, {}, {})", values[0], values[1], values[2]),
        },
    );
}

pub(super) fn read_index_mode(cursor: &mut Cursor) -> Parse<i64> {
    if !cursor.eat_call("gpr_idx") {
        return cursor.integer();
    }
    let mut value = 0;
    while !cursor.eat(b')') {
        if value != 0 {
            cursor.expect(b',')?;
        }
        let (start, bit) = (cursor.start(), i64::from(cursor.symbol(INDEX_MODE)?.value));
        if value & bit != 0 {
            return Err(cursor.since(start, Reason::Repeated));
        }
        value |= bit;
    }
    Ok(value)
}

pub(super) fn print_index_mode(value: i64, text: &mut Text) {
    let modes: Vec<_> = INDEX_MODE.0.iter().filter(|symbol| value & i64::from(symbol.value) != 0).collect();
    if modes.iter().map(|symbol| i64::from(symbol.value)).sum::<i64>() != value {
        return text.hex(value as u64);
    }
    text.extend(["gpr_idx(", &modes.iter().map(|symbol| symbol.name).collect::<Vec<_>>().join(","), ")"]);
}

/// A version and flags joined by `|`. Parentheses change nothing, as there is no other operator.
pub(super) fn read_version(cursor: &mut Cursor) -> Parse<i64> {
    if !VERSION.0.iter().chain(VERSION_FLAG.0).any(|symbol| cursor.text[cursor.at..].contains(symbol.name)) {
        return read_bits(cursor);
    }
    let (mut value, mut depth) = (0, 0);
    loop {
        while cursor.eat(b'(') {
            depth += 1;
        }
        let symbol = cursor.eat_symbol(VERSION).or_else(|| cursor.eat_symbol(VERSION_FLAG));
        let number = cursor.peek_word().parse::<u16>().ok().filter(|_| symbol.is_none()).inspect(|_| _ = cursor.word());
        value |= symbol.map(|symbol| symbol.value).or(number).ok_or_else(|| cursor.here(Reason::Symbol(VERSION)))?;
        while depth > 0 && cursor.eat(b')') {
            depth -= 1;
        }
        if !cursor.eat(b'|') {
            return if depth == 0 { Ok(value.into()) } else { Err(cursor.here(Reason::Punctuation(')'))) };
        }
    }
}

pub(super) fn print_version(value: i64, processor: Processor, text: &mut Text) {
    let code = parts::VERSION_CODE.bits().get(value);
    let flags: Vec<_> = VERSION_FLAG.0.iter().filter(|flag| value & i64::from(flag.value) != 0).collect();
    if code + flags.iter().map(|flag| i64::from(flag.value)).sum::<i64>() != value {
        return text.hex(value as u64);
    }
    text.push_str(&"(".repeat(flags.len().saturating_sub(1)));
    match VERSION.valued(code, processor) {
        Some(version) => text.push_str(version.name),
        None => text.decimal(code),
    }
    for (index, flag) in flags.iter().enumerate() {
        text.extend([if index == 0 { "|" } else { ")|" }, flag.name]);
    }
}
