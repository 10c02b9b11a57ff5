//! Splits text into tokens.

use crate::{Diagnostic, Position};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    Number,
    String,
    /// A name after this sigil.
    Name(char),
    Punctuation,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// As written, with any sigil and quotes.
    pub text: &'a str,
    pub position: Position,
    pub starts_line: bool,
}

pub(super) fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Every token, and then [`Kind::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut tokens = Vec::new();
    let mut position = Position::Text { line: 1, column: 1 };
    for (line, mut rest) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        let (mut column, mut starts_line) = (1usize, true);
        loop {
            let trimmed = rest.trim_start();
            column += rest[..rest.len() - trimmed.len()].chars().count();
            position = Position::Text { line, column: column.try_into().unwrap_or(0) };
            if trimmed.is_empty() || trimmed.starts_with("//") {
                break;
            }
            let (kind, len) = measure(trimmed).map_err(|cause| Diagnostic::new(position, cause))?;
            let text;
            (text, rest) = trimmed.split_at(len);
            tokens.push(Token { kind, text, position, starts_line });
            column += text.chars().count();
            starts_line = false;
        }
    }
    tokens.push(Token { kind: Kind::End, text: "", position, starts_line: true });
    Ok(tokens)
}

/// The kind and length of the token that starts `text`.
fn measure(text: &str) -> Result<(Kind, usize), String> {
    let run = |from: usize, part: fn(char) -> bool| text[from..].find(|c| !part(c)).map_or(text.len(), |n| from + n);
    let first = text.chars().next().unwrap_or(' ');
    Ok(match first {
        '"' => (Kind::String, string_len(text)?),
        '%' | '@' | '$' | '#' | '!' | '^' => {
            let end = if text[1..].starts_with('"') { 1 + string_len(&text[1..])? } else { run(1, is_word_part) };
            if end == 1 {
                return Err(format!("expected a name after `{first}`"));
            }
            let has_suffix = text[end..].starts_with('.');
            (Kind::Name(first), if has_suffix { run(end + 1, |c| c.is_ascii_digit()) } else { end })
        }
        '-' if text.starts_with("->") => (Kind::Punctuation, 2),
        '-' | '0'..='9' => (Kind::Number, run(1, |c| c.is_ascii_alphanumeric() || "_.+-".contains(c))),
        '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | ',' | ':' | ';' | '=' => (Kind::Punctuation, 1),
        _ if is_word_part(first) => (Kind::Word, run(0, |c| is_word_part(c) || c == '-')),
        _ => return Err(format!("unexpected character {first:?}")),
    })
}

fn string_len(text: &str) -> Result<usize, String> {
    let mut escaped = true;
    for (at, c) in text.char_indices() {
        if c == '"' && !escaped {
            return Ok(at + 1);
        }
        escaped = c == '\\' && !escaped;
    }
    Err("the string has no closing quote".to_owned())
}

/// What a quoted string stands for. Its escapes are Rust's.
pub(super) fn unquote(quoted: &str) -> Option<String> {
    let mut rest = quoted.strip_prefix('"')?.strip_suffix('"')?;
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        rest = escape.get(1..)?;
        text.push(match escape.chars().next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            'u' => {
                let digits;
                (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            c @ ('\\' | '"' | '\'') => c,
            _ => return None,
        });
    }
    Some(text + rest)
}
