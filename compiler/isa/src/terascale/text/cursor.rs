//! Reads the words of one line.

use crate::terascale::tables::unknown;

/// A fault of assembly text.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct SyntaxError {
    /// Its line, from 1.
    pub line: usize,
    /// Its column, in characters from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

pub(super) type Result<T, E = SyntaxError> = std::result::Result<T, E>;

/// A place in a line, which is never at a space.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cursor<'a> {
    number: usize,
    line: &'a str,
    rest: &'a str,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Cursor<'_>> {
    let lines = text.strip_prefix('\u{feff}').unwrap_or(text).lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines).map(|(number, line)| Cursor { number, line, rest: line.trim_start() })
}

impl<'a> Cursor<'a> {
    pub(super) fn error(self, message: impl ToString) -> SyntaxError {
        let column = self.line[..self.line.len() - self.rest.len()].chars().count() + 1;
        SyntaxError { line: self.number, column, message: message.to_string() }
    }

    pub(super) fn expected(self, what: &str) -> SyntaxError {
        match self.rest.split_whitespace().next().filter(|_| !self.is_done()) {
            Some(found) => {
                self.error(format!("expected {what}, and found `{}`", &found[..found.floor_char_boundary(40)]))
            }
            None => self.error(format!("expected {what} before the end of the line")),
        }
    }

    /// Whether nothing is left but a comment.
    pub(super) fn is_done(self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(';') || self.rest.starts_with("//")
    }

    pub(super) fn finish(self) -> Result<()> {
        if self.is_done() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.rest.starts_with(text) && !self.take(text.len()).is_empty()
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Letters, digits and underscores, which may be none.
    pub(super) fn word(&mut self) -> &'a str {
        self.take_while(|c| c.is_alphanumeric() || c == '_')
    }

    /// One of the `known` names of a `kind` of thing.
    pub(super) fn choice<T>(
        &mut self,
        kind: &str,
        known: impl Iterator<Item = (&'static str, T)> + Clone,
    ) -> Result<T> {
        let (start, word) = (*self, self.word());
        match known.clone().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            Some((_, value)) => Ok(value),
            None if word.is_empty() => Err(start.expected(&format!("the {kind}"))),
            None => Err(start.error(unknown(kind, word, known.map(|(name, _)| name)))),
        }
    }

    pub(super) fn is_at_number(self) -> bool {
        self.rest.strip_prefix('-').unwrap_or(self.rest).starts_with(|c: char| c.is_ascii_digit())
    }

    fn numeral(&mut self) -> &'a str {
        let mut previous = 'e';
        let ends = |c: char| {
            let is_sign = "+-".contains(c) && "eE".contains(std::mem::replace(&mut previous, c));
            previous = c;
            !(is_sign || c.is_ascii_alphanumeric() || c == '.')
        };
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    /// A decimal or hex integer that fits in `T`.
    pub(super) fn number<T: TryFrom<i64>>(&mut self) -> Result<T> {
        let (start, text) = (*self, self.numeral());
        let value = integer(text).ok_or_else(|| start.expected("an integer"))?;
        T::try_from(value).map_err(|_| start.error(format!("{text} is out of range")))
    }

    /// The 32 bits of an integer, or of a float if it has a point or an exponent.
    pub(super) fn bits(&mut self) -> Result<u32> {
        let (start, text) = (*self, self.numeral());
        let bits = match (integer(text), text.parse::<f32>()) {
            (Some(value), _) => u32::try_from(value).ok().or(i32::try_from(value).ok().map(i32::cast_unsigned)),
            (None, Ok(value)) if start.is_at_number() => {
                (value.is_finite() && text.contains(['.', 'e', 'E'])).then_some(value.to_bits())
            }
            _ => return Err(start.expected("a number")),
        };
        bits.ok_or_else(|| start.error(format!("{text} does not fit in 32 bits")))
    }

    /// `name:N`, if that comes next.
    pub(super) fn optional<T: TryFrom<i64>>(&mut self, name: &str) -> Result<Option<T>> {
        let mut ahead = *self;
        if ahead.word() != name || !ahead.eat(":") {
            return Ok(None);
        }
        *self = ahead;
        self.number().map(Some)
    }

    /// `name:N`.
    pub(super) fn named<T: TryFrom<i64>>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?.ok_or_else(|| self.expected(&format!("`{name}:`")))
    }

    /// A word, or text in quotes as [`quoted`] writes it.
    pub(super) fn name(&mut self) -> Result<String> {
        let start = *self;
        let Some(mut rest) = self.rest.strip_prefix('"') else {
            return Some(self.word().to_owned())
                .filter(|word| !word.is_empty())
                .ok_or_else(|| start.expected("a name"));
        };
        let mut name = String::new();
        loop {
            let end = rest.find(['"', '\\']).ok_or_else(|| start.error("these quotes are not closed"))?;
            name.push_str(&rest[..end]);
            if let Some(after) = rest[end..].strip_prefix('"') {
                self.rest = after.trim_start();
                return Ok(name);
            }
            let escape = rest[end..].strip_prefix("\\u{").and_then(|after| after.split_once('}'));
            let escape =
                escape.and_then(|(hex, after)| Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, after)));
            let (letter, after) = escape.ok_or_else(|| start.error("the one escape is `\\u{HEX}`"))?;
            name.push(letter);
            rest = after;
        }
    }
}

fn integer(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((10, digits), |hex| (16, hex));
    Some(sign * i64::try_from(u64::from_str_radix(digits, radix).ok()?).ok()?)
}

/// A name, in quotes unless it is a word.
pub(super) fn quoted(name: &str) -> String {
    if !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return name.to_owned();
    }
    let letter = |c: char| if c.is_control() || "\"\\".contains(c) { c.escape_unicode().to_string() } else { c.into() };
    format!("\"{}\"", name.chars().map(letter).collect::<String>())
}
