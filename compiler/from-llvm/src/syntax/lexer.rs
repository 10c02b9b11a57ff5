//! Splits the text into tokens, one at a time.

use std::borrow::Cow;

use opsmith_ir::Position;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenKind {
    /// A keyword, a type's name or a number.
    Word,
    /// `NAME:`, without the colon.
    Label,
    /// `%NAME`. Names are held without their sigil and quotes.
    Local,
    /// `@NAME`.
    Global,
    /// `!NAME`.
    Metadata,
    /// `#NAME`.
    Hash,
    /// `"TEXT"`.
    String,
    /// Any other character, by its first byte.
    Mark(u8),
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub(super) kind: TokenKind,
    pub(super) text: &'a str,
    pub(super) is_quoted: bool,
    pub(super) starts_line: bool,
    line: u32,
    column: u32,
}

impl Token<'_> {
    pub(super) fn position(&self) -> Position {
        Position::Text { line: self.line, column: self.column.try_into().unwrap_or(0) }
    }
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    /// Where the line starts, moved on by a byte for each byte in it that starts no character.
    line_start: usize,
}

static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_' | b'+' | b'\\');
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, offset: 0, line: 1, line_start: 0 }
    }

    pub(super) fn next(&mut self) -> Token<'a> {
        let bytes = self.text.as_bytes();
        let previous_line = self.line;
        let first = loop {
            match bytes.get(self.offset) {
                Some(b' ' | b'\t' | b'\r') => self.offset += 1,
                Some(b'\n') => {
                    self.offset += 1;
                    self.line += 1;
                    self.line_start = self.offset;
                }
                Some(b';') => {
                    self.offset = self.text[self.offset..].find('\n').map_or(bytes.len(), |end| self.offset + end)
                }
                Some(b'/') if bytes.get(self.offset + 1) == Some(&b'*') => {
                    let end = self.text[self.offset + 2..].find("*/").map_or(bytes.len(), |end| self.offset + end + 4);
                    self.pass(end);
                }
                other => break other.copied(),
            }
        };
        let (line, column) = (self.line, (self.offset - self.line_start + 1) as u32);
        let starts_line = line != previous_line;
        let next = bytes.get(self.offset + 1).copied().unwrap_or(0);
        let mut kind = match first {
            None => TokenKind::End,
            Some(b'%') => TokenKind::Local,
            Some(b'@') => TokenKind::Global,
            Some(b'!') if IN_NAME[next as usize] => TokenKind::Metadata,
            Some(b'#') => TokenKind::Hash,
            Some(b'"') => TokenKind::String,
            Some(byte) if IN_NAME[byte as usize] => TokenKind::Word,
            Some(byte) => TokenKind::Mark(byte),
        };
        if matches!(kind, TokenKind::Local | TokenKind::Global | TokenKind::Metadata | TokenKind::Hash) {
            self.offset += 1;
        }
        let start = self.offset;
        let is_quoted = bytes.get(start) == Some(&b'"');
        let text = if let TokenKind::Mark(_) = kind {
            self.offset = self.text.ceil_char_boundary(start + 1);
            &self.text[start..self.offset]
        } else if !is_quoted {
            self.offset += bytes[start..].iter().take_while(|byte| IN_NAME[**byte as usize]).count();
            &self.text[start..self.offset]
        } else if let Some(length) = self.text[start + 1..].find('"') {
            self.pass(start + length + 2);
            &self.text[start + 1..start + 1 + length]
        } else {
            (kind, self.offset) = (TokenKind::Mark(b'"'), bytes.len());
            "\""
        };
        if matches!(kind, TokenKind::Word | TokenKind::String) && bytes.get(self.offset) == Some(&b':') {
            kind = TokenKind::Label;
            self.offset += 1;
        }
        Token { kind, text, is_quoted, starts_line, line, column }
    }

    /// Moves to `end` over text that may hold anything.
    fn pass(&mut self, end: usize) {
        for (offset, character) in self.text[self.offset..end].char_indices() {
            self.line_start += character.len_utf8() - 1;
            if character == '\n' {
                self.line += 1;
                self.line_start = self.offset + offset + 1;
            }
        }
        self.offset = end;
    }
}

/// The bytes that quoted text stands for.
pub(crate) fn unescape(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let code = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(code.unwrap_or(b'\\'));
        rest = if code.is_some() { &escaped[2..] } else { escaped.strip_prefix('\\').unwrap_or(escaped) };
    }
    bytes.extend_from_slice(rest.as_bytes());
    bytes
}

pub(super) fn unescape_text(text: &str) -> Cow<'_, str> {
    if text.contains('\\') { String::from_utf8_lossy(&unescape(text)).into_owned().into() } else { text.into() }
}
