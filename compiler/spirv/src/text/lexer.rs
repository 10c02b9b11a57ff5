//! Splits assembly into tokens.

/// A word, a quoted string with its quotes, or one of `=(),`. It is empty at the end of the text.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Token<'t> {
    pub(super) text: &'t str,
    pub(super) offset: usize,
}

impl Token<'_> {
    pub(super) fn is_opcode(self) -> bool {
        is_opcode(self.text.as_bytes())
    }
}

/// Whether `text` starts with `Op` and a capital letter, which `OpenCL` does not.
#[inline]
fn is_opcode(text: &[u8]) -> bool {
    matches!(text, [b'O', b'p', b'A'..=b'Z' | b'0'..=b'9', ..])
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Word,
    Space,
    Mark,
}

static CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Word; 256], 0);
    while byte < 128 {
        classes[byte] = match byte as u8 {
            0..=b' ' => Class::Space,
            b'=' | b'(' | b')' | b',' | b';' | b'"' => Class::Mark,
            _ => Class::Word,
        };
        byte += 1;
    }
    classes
};

/// The start and the end of a token. Unlike a [`Token`], it is passed in registers.
type Span = (usize, usize);

/// The tokens of a text, with two in sight: `%name` starts an instruction only if `=` follows.
#[derive(Debug, Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    next: Span,
    after: Span,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let next = span_at(text.as_bytes(), text.len() - text.trim_start_matches('\u{feff}').len());
        Self { text, next, after: span_at(text.as_bytes(), next.1) }
    }

    #[inline(always)]
    pub(super) fn peek(&self) -> Token<'t> {
        Token { text: &self.text[self.next.0..self.next.1], offset: self.next.0 }
    }

    #[inline(always)]
    pub(super) fn take(&mut self) -> Token<'t> {
        let (taken, (start, end)) = (self.peek(), self.after);
        self.after = span_at(self.text.as_bytes(), end);
        self.next = (start, end);
        taken
    }

    /// Whether the text ends here, or an instruction starts with its opcode or its result.
    #[inline]
    pub(super) fn at_boundary(&self) -> bool {
        let bytes = self.text.as_bytes();
        bytes.get(self.after.0) == Some(&b'=') || self.next.0 == bytes.len() || is_opcode(&bytes[self.next.0..])
    }

    /// Whether only blanks are before the next token on its line.
    pub(super) fn at_line_start(&self) -> bool {
        self.text[..self.next.0].trim_end_matches([' ', '\t']).ends_with(['\n', '\r'])
    }
}

/// The first token at or after `offset`.
pub(super) fn token_at(text: &str, offset: usize) -> Token<'_> {
    let (offset, end) = span_at(text.as_bytes(), offset);
    Token { text: &text[offset..end], offset }
}

fn span_at(bytes: &[u8], mut offset: usize) -> Span {
    // Most tokens are ids after one space.
    if bytes[offset..].starts_with(b" %") {
        return (offset + 1, word_end(bytes, offset + 2));
    }
    loop {
        offset = skip(bytes, offset, Class::Space, at_least(b'!'));
        let Some(&first) = bytes.get(offset) else { return (offset, offset) };
        let (class, mut end) = (CLASSES[usize::from(first)], offset + 1);
        if class == Class::Word {
            end = word_end(bytes, end);
        } else if first == b';' {
            offset += bytes[offset..].iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
            continue;
        } else if first == b'"' {
            while bytes.get(end).is_some_and(|byte| *byte != b'"') {
                end += if bytes[end] == b'\\' { 2 } else { 1 };
            }
            end = bytes.len().min(end + 1);
        }
        return (offset, end);
    }
}

#[inline(always)]
fn word_end(bytes: &[u8], offset: usize) -> usize {
    skip(bytes, offset, Class::Word, |chunk| !at_least(b'-')(chunk) | at_least(b';')(chunk) & !at_least(b'>')(chunk))
}

const EACH_BYTE: u64 = u64::MAX / 0xff;
const TOP_BITS: u64 = EACH_BYTE * 0x80;

/// Sets the top bit of each of eight bytes that is `least` or more.
#[inline(always)]
fn at_least(least: u8) -> impl Fn(u64) -> u64 {
    move |chunk| ((chunk | TOP_BITS) - EACH_BYTE * u64::from(least)) | chunk
}

/// The end of the run of `class` at `offset`. It takes eight bytes at a time, since a loop over single bytes ends in a
/// mispredicted branch. `may_end` sets the top bit of at least those bytes that are of another class.
#[inline(always)]
fn skip(bytes: &[u8], mut offset: usize, class: Class, may_end: impl Fn(u64) -> u64) -> usize {
    loop {
        if let Some(chunk) = bytes[offset..].first_chunk() {
            offset += (may_end(u64::from_le_bytes(*chunk)) & TOP_BITS).trailing_zeros() as usize / 8;
        }
        if bytes.get(offset).is_none_or(|byte| CLASSES[usize::from(*byte)] != class) {
            return offset;
        }
        offset += 1;
    }
}
