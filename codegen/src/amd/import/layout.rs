//! Turns a record's `Inst` bits into fixed bits and fields.

use super::records::{Record, Records};
use crate::Result;
use crate::amd::tables::LayoutRow;

/// The layout, and the value of its fixed bits. A bit that comes from no operand is ignored by the decoder.
pub(super) fn layout(records: &Records, record: &Record, operands: &[&str]) -> Result<(LayoutRow, u128)> {
    let size = record.text("Size").parse().ok().filter(|size| matches!(size, 4 | 8 | 12 | 16));
    let size: u8 = size.ok_or_else(|| records.error(record, "its Size is not 4, 8, 12 or 16"))?;
    let bits = split(record.text("Inst").trim_start_matches('{').trim_end_matches('}'));
    if bits.len() < usize::from(size) * 8 {
        return Err(records.error(record, format!("it has {size} bytes, but only {} bits", bits.len())));
    }
    let (mut mask, mut value) = (0_u128, 0);
    // Operand, its first bit, the length, and the position in the instruction.
    let mut runs: Vec<(&str, usize, usize, usize)> = Vec::new();
    for (position, bit) in bits.iter().rev().take(usize::from(size) * 8).enumerate() {
        match *bit {
            "0" | "1" => {
                mask |= 1 << position;
                value |= u128::from(*bit == "1") << position;
            }
            "?" => {}
            _ => {
                let (name, index) = bit.strip_suffix('}').and_then(|bit| bit.rsplit_once('{')).unwrap_or((bit, "0"));
                let index = index.parse().map_err(|_| records.error(record, format!("cannot read the bit {bit}")))?;
                match runs.last_mut() {
                    Some((last, first, length, start))
                        if *last == name && *first + *length == index && *start + *length == position =>
                    {
                        *length += 1;
                    }
                    _ if operands.contains(&name) => runs.push((name, index, 1, position)),
                    _ => {}
                }
            }
        }
    }
    let field = |&(name, first, length, position): &(&str, usize, usize, usize)| match length {
        1 => format!("{name}[{first}]@{position}"),
        _ => format!("{name}[{first}-{}]@{position}", first + length - 1),
    };
    Ok((LayoutRow(size, format!("{mask:x}"), runs.iter().map(field).collect::<Vec<_>>().join(" ")), value))
}

/// Splits at the commas that are outside any brackets.
fn split(list: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::with_capacity(128), 0, 0);
    for (index, byte) in list.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' => depth -= 1,
            b',' if depth == 0 => items.push(list[std::mem::replace(&mut start, index + 1)..index].trim_ascii()),
            _ => {}
        }
    }
    items.push(list[start..].trim_ascii());
    items
}
