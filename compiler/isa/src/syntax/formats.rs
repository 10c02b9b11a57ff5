//! The formats of typed buffer accesses: a data format and a number format, which GFX10 unified.

use super::Text;
use super::cursor::{Cursor, Parse};
use super::failure::Reason;
use crate::generated::symbols::{BUFFER_FORMAT, DATA_FORMAT, NUMBER_FORMAT, parts};
use crate::tables::{Part, Symbols};
use crate::{Feature, Role, Target};

const PARTS: [(Part, Symbols); 2] = [(parts::DATA_FORMAT, DATA_FORMAT), (parts::NUMBER_FORMAT, NUMBER_FORMAT)];

/// `dfmt:N` or `nfmt:N`, after its name.
pub(super) fn read_part(cursor: &mut Cursor, is_data: bool, format: i64) -> Parse<i64> {
    if cursor.target.has(Feature::UnifiedBufferFormats) {
        return Err(cursor.here(Reason::Expected("`format:`, which replaces dfmt and nfmt from GFX10")));
    }
    let bits = PARTS[usize::from(!is_data)].0.bits();
    cursor.expect(b':')?;
    Ok(bits.replace(format, cursor.integer_in(0..=bits.max())?))
}

/// A number, `[UNIFIED]`, or one or both of `[DATA, NUMBER]` in either order.
pub(super) fn read(cursor: &mut Cursor) -> Parse<i64> {
    let (start, target) = (cursor.start(), cursor.target);
    if !cursor.eat(b'[') {
        return cursor.integer();
    }
    if let Some(unified) = cursor.eat_symbol(BUFFER_FORMAT) {
        return cursor.expect(b']').map(|()| unified.value.into());
    }
    let is_unified = target.has(Feature::UnifiedBufferFormats);
    let (mut format, mut unread) = (Role::Format.default_value(), PARTS.to_vec());
    while unread.len() == PARTS.len() || !unread.is_empty() && cursor.eat(b',') {
        let found =
            unread.iter().enumerate().find_map(|(index, &(_, symbols))| Some((index, cursor.eat_symbol(symbols)?)));
        let (index, symbol) =
            found.ok_or_else(|| cursor.here(Reason::Symbol(if is_unified { BUFFER_FORMAT } else { unread[0].1 })))?;
        format = unread.remove(index).0.bits().replace(format, symbol.value.into());
    }
    cursor.expect(b']')?;
    if !is_unified {
        return Ok(format);
    }
    let [data, number] = PARTS.map(|(part, symbols)| {
        let symbol = symbols.valued(part.bits().get(format), target.processor);
        symbol.and_then(|symbol| symbol.name.split_once("FORMAT_")).map_or("", |(_, tail)| tail)
    });
    let unified = BUFFER_FORMAT.named(&format!("BUF_FMT_{data}_{number}"), target.processor);
    unified.map(|symbol| symbol.value.into()).ok_or_else(|| cursor.since(start, Reason::Symbol(BUFFER_FORMAT)))
}

pub(super) fn print(format: i64, target: Target, text: &mut Text) {
    let names: Option<Vec<_>> = if target.has(Feature::UnifiedBufferFormats) {
        BUFFER_FORMAT.valued(format, target.processor).map(|symbol| vec![symbol.name])
    } else {
        let given =
            PARTS.iter().filter(|(part, _)| part.bits().get(format) != part.bits().get(Role::Format.default_value()));
        given.map(|(part, symbols)| Some(symbols.valued(part.bits().get(format), target.processor)?.name)).collect()
    };
    match names {
        Some(names) => text.extend(["[", &names.join(","), "]"]),
        None => text.decimal(format),
    }
}
