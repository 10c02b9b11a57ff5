//! Splits assembly into tokens.

/// A word, a quoted string with its quotes, or one of `=(),`. It is empty at the end of the text.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Token<'t> {
    pub(super) text: &'t str,
    pub(super) offset: usize,
}

impl Token<'_> {
    /// Whether it is `Op` and a capital letter, which `OpenCL` is not.
    #[inline]
    pub(super) fn is_opcode(self) -> bool {
        matches!(self.text.as_bytes(), [b'O', b'p', b'A'..=b'Z' | b'0'..=b'9', ..])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Word,
    Space,
    Comment,
    Mark,
    Quote,
}

static CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Word; 256], 0);
    while byte < 128 {
        classes[byte] = match byte as u8 {
            0..=b' ' => Class::Space,
            b';' => Class::Comment,
            b'=' | b'(' | b')' | b',' => Class::Mark,
            b'"' => Class::Quote,
            _ => Class::Word,
        };
        byte += 1;
    }
    classes
};

/// The tokens of a text, with two in sight: `%name` starts an instruction only if `=` follows.
#[derive(Debug, Clone)]
pub(super) struct Lexer<'t> {
    text: &'t str,
    pub(super) next: Token<'t>,
    after: Token<'t>,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let next = token_at(text, text.len() - text.trim_start_matches('\u{feff}').len());
        Self { text, next, after: token_at(text, next.offset + next.text.len()) }
    }

    #[inline]
    pub(super) fn take(&mut self) -> Token<'t> {
        let taken = self.next;
        self.next = self.after;
        self.after = token_at(self.text, self.next.offset + self.next.text.len());
        taken
    }

    /// Whether the text ends here, or an instruction starts with its opcode or its result.
    #[inline]
    pub(super) fn at_boundary(&self) -> bool {
        self.after.text == "=" || self.next.is_opcode() || self.next.text.is_empty()
    }

    /// Whether only blanks are before the next token on its line.
    pub(super) fn at_line_start(&self) -> bool {
        self.text[..self.next.offset].trim_end_matches([' ', '\t']).ends_with('\n')
    }
}

/// The first token at or after `offset`.
#[inline]
pub(super) fn token_at(text: &str, mut offset: usize) -> Token<'_> {
    let bytes = text.as_bytes();
    let class = |offset: usize| bytes.get(offset).map(|byte| CLASSES[usize::from(*byte)]);
    loop {
        let mut end = offset + 1;
        match class(offset) {
            None => return Token { text: "", offset: bytes.len() },
            Some(Class::Space) => {
                offset = end;
                continue;
            }
            Some(Class::Comment) => {
                offset = text[offset..].find('\n').map_or(bytes.len(), |length| offset + length);
                continue;
            }
            Some(Class::Mark) => {}
            Some(Class::Word) => {
                while class(end) == Some(Class::Word) {
                    end += 1;
                }
            }
            Some(Class::Quote) => {
                while bytes.get(end).is_some_and(|byte| *byte != b'"') {
                    end += if bytes[end] == b'\\' { 2 } else { 1 };
                }
                end = bytes.len().min(end + 1);
            }
        }
        return Token { text: &text[offset..end], offset };
    }
}
