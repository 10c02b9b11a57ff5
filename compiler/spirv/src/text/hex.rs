//! A binary that is written as hexadecimal numbers, as in a C header or a bug report.

use super::source_map::position;
use crate::binary::MAGIC;
use crate::{Error, words_from_bytes};

/// The words of a list of hexadecimal words or bytes, such as `0x07230203, 0x00010000`, if `text` starts with the magic
/// number in one of those forms. Commas, spaces and braces separate them, and `0x` or `x` may be left out.
pub fn words_from_hex(text: &str) -> Option<Result<Vec<u32>, Error>> {
    let code = text.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    let tokens = code.flat_map(|line| line.split(|c: char| c.is_whitespace() || ",{}".contains(c)));
    let mut tokens = tokens.filter(|token| !token.is_empty()).peekable();
    let size = match number(tokens.peek()?)? {
        MAGIC => 4,
        0x03 | 0x07 => 1,
        _ => return None,
    };
    let mut bytes = Vec::new();
    for token in tokens {
        let Some(value) = number(token).filter(|value| size == 4 || *value <= 0xff) else {
            let (shown, unit) = (&token[..token.floor_char_boundary(40)], if size == 4 { "word" } else { "byte" });
            let place = position(text, token.as_ptr().addr() - text.as_ptr().addr());
            return Some(Err(Error::new(place, format!("`{shown}` is not a hexadecimal {unit}"))));
        };
        bytes.extend_from_slice(&value.to_le_bytes()[..size]);
    }
    Some(words_from_bytes(&bytes))
}

fn number(token: &str) -> Option<u32> {
    let digits = ["0x", "0X", "x", "X"].iter().find_map(|prefix| token.strip_prefix(prefix)).unwrap_or(token);
    u32::from_str_radix(digits, 16).ok()
}
