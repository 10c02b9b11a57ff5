//! The patterns of `ds_swizzle_b32`.

use super::Text;
use super::cursor::{Cursor, Parse};
use super::failure::Reason;
use crate::Processor;
use crate::generated::symbols::{SWIZZLE, parts};

/// A lane's number has five bits, and a pattern says what is done to each.
const LANE_BITS: usize = 5;
const ALL_BITS: i64 = (1 << LANE_BITS) - 1;
/// A letter of a pattern, and its bits of the masks that are anded, ored and exclusive-ored.
const LETTERS: [(char, [i64; 3]); 4] = [('0', [0, 0, 0]), ('1', [0, 1, 0]), ('p', [1, 0, 0]), ('i', [1, 0, 1])];
const MASKS: [crate::tables::Part; 3] = [parts::SWIZZLE_AND, parts::SWIZZLE_OR, parts::SWIZZLE_XOR];

fn pack_masks(masks: [i64; 3]) -> i64 {
    MASKS.iter().zip(masks).fold(0, |value, (part, mask)| value | part.bits().place(mask))
}

fn argument(cursor: &mut Cursor, range: std::ops::RangeInclusive<i64>) -> Parse<i64> {
    cursor.expect(b',').and_then(|()| cursor.integer_in(range))
}

fn group_size(cursor: &mut Cursor, range: std::ops::RangeInclusive<i64>) -> Parse<i64> {
    cursor.expect(b',')?;
    let (start, size) = (cursor.start(), cursor.integer_in(range)?);
    if size.count_ones() == 1 { Ok(size) } else { Err(cursor.since(start, Reason::Expected("a power of two"))) }
}

fn read_pattern(cursor: &mut Cursor) -> Parse<i64> {
    cursor.expect(b',').and_then(|()| cursor.expect(b'"'))?;
    let mut masks = [0; 3];
    let bits = |letter| LETTERS.iter().find(|&&(known, _)| known == letter).map(|&(_, bits)| bits);
    let letters: Option<Vec<_>> = cursor.peek_word().chars().map(bits).collect();
    let wrong = cursor.here(Reason::Expected("five letters, each 0, 1, p or i"));
    for bits in letters.filter(|letters| letters.len() == LANE_BITS).ok_or(wrong)? {
        masks = [0, 1, 2].map(|index| masks[index] << 1 | bits[index]);
    }
    cursor.word();
    cursor.expect(b'"').map(|()| pack_masks(masks))
}

pub(super) fn read(cursor: &mut Cursor) -> Parse<i64> {
    if !cursor.eat_call("swizzle") {
        return cursor.integer();
    }
    let value = if cursor.eat_word("SWAP") {
        pack_masks([ALL_BITS, 0, group_size(cursor, 1..=16)?])
    } else if cursor.eat_word("REVERSE") {
        pack_masks([ALL_BITS, 0, group_size(cursor, 2..=32)? - 1])
    } else if cursor.eat_word("BROADCAST") {
        let size = group_size(cursor, 2..=32)?;
        pack_masks([ALL_BITS + 1 - size, argument(cursor, 0..=size - 1)?, 0])
    } else {
        let mode = cursor.symbol(SWIZZLE)?;
        i64::from(mode.value)
            | match mode.name {
                "QUAD_PERM" => (0..4).try_fold(0, |lanes, lane| Ok(lanes | argument(cursor, 0..=3)? << (lane * 2)))?,
                "FFT" => argument(cursor, 0..=ALL_BITS)?,
                "ROTATE" => {
                    parts::SWIZZLE_DIRECTION.bits().place(argument(cursor, 0..=1)?)
                        | parts::SWIZZLE_ROTATION.bits().place(argument(cursor, 0..=ALL_BITS)?)
                }
                _ => read_pattern(cursor)?,
            }
    };
    cursor.expect(b')').map(|()| value)
}

/// A pattern's mode and arguments, if they say all of its bits.
fn describe(value: i64, processor: Processor) -> Option<String> {
    let mode = SWIZZLE.on(processor).filter(|mode| i64::from(mode.value) <= value).max_by_key(|mode| mode.value)?;
    let (name, rest) = (mode.name, value - i64::from(mode.value));
    let only = |parts: &[crate::tables::Part]| {
        (parts.iter().fold(rest, |rest, part| rest & !part.bits().mask()) == 0).then_some(())
    };
    match name {
        "QUAD_PERM" => only(&[parts::SWIZZLE_LANES]).map(|()| {
            let [a, b, c, d] = [0, 2, 4, 6].map(|shift| rest >> shift & 3);
            format!("{name},{a},{b},{c},{d}")
        }),
        "FFT" => only(&[parts::SWIZZLE_FFT]).map(|()| format!("{name},{rest}")),
        "ROTATE" => {
            let parts = [parts::SWIZZLE_DIRECTION, parts::SWIZZLE_ROTATION];
            only(&parts).map(|()| format!("{name},{},{}", parts[0].bits().get(rest), parts[1].bits().get(rest)))
        }
        _ => {
            let masks @ [and, or, xor] = MASKS.map(|part| part.bits().get(rest));
            let size = ALL_BITS + 1 - and;
            Some(match () {
                () if (and, or) == (ALL_BITS, 0) && xor.count_ones() == 1 => format!("SWAP,{xor}"),
                () if (and, or) == (ALL_BITS, 0) && xor > 0 && (xor + 1).count_ones() == 1 => {
                    format!("REVERSE,{}", xor + 1)
                }
                () if size > 1 && size.count_ones() == 1 && or < size && xor == 0 => format!("BROADCAST,{size},{or}"),
                () => {
                    let letter = |bit| LETTERS.iter().find(|(_, bits)| *bits == masks.map(|mask| mask >> bit & 1));
                    let pattern: Option<String> = (0..LANE_BITS).rev().map(|bit| Some(letter(bit)?.0)).collect();
                    format!("{name},\"{}\"", pattern?)
                }
            })
        }
    }
}

pub(super) fn print(value: i64, processor: Processor, text: &mut Text) {
    match describe(value, processor) {
        Some(pattern) => text.extend(["swizzle(", &pattern, ")"]),
        None => text.decimal(value),
    }
}
