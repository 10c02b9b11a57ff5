//! The tokens of rules.

use std::fmt;

use super::syntax::{Literal, Place};
use crate::Result;

/// Longer ones first, so that each is found before its prefix.
const SYMBOLS: [&str; 32] = [
    "=>", "->", "<<", ">>", "<=", ">=", "==", "!=", "(", ")", "[", "]", "{", "}", ",", ";", ":", "@", "#", "=", "<",
    ">", "+", "-", "*", "/", "%", "&", "|", "^", "~", "!",
];

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    /// A name or a number, perhaps with `$NAME` in it.
    Word(String),
    Text(String),
    Symbol(&'static str),
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => f.write_str(word),
            Self::Text(text) => write!(f, "\"{text}\""),
            Self::Symbol(symbol) => f.write_str(symbol),
        }
    }
}

/// Appends the tokens of one line.
pub(super) fn line<'a>(text: &str, place: Place<'a>, tokens: &mut Vec<(Token, Place<'a>)>) -> Result<()> {
    let mut rest = text.trim_start();
    while !rest.is_empty() && !rest.starts_with("//") {
        let (token, len) = if let Some(quoted) = rest.strip_prefix('"') {
            let end = quoted.find('"').ok_or_else(|| place.error("this string does not end"))?;
            (Token::Text(quoted[..end].to_owned()), end + 2)
        } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            (Token::Symbol(symbol), symbol.len())
        } else if let len @ 1.. = word_len(rest) {
            (Token::Word(rest[..len].to_owned()), len)
        } else {
            return Err(place.error(format!("unexpected `{}`", rest.chars().next().unwrap_or_default())));
        };
        tokens.push((token, place));
        rest = rest[len..].trim_start();
    }
    Ok(())
}

fn word_len(text: &str) -> usize {
    let is_decimal = text.starts_with(|first: char| first.is_ascii_digit()) && !text.starts_with("0x");
    let (mut previous, mut in_braces) = (' ', false);
    let ends = |character: char| {
        let continues = match character {
            '{' => previous == '$',
            '}' => in_braces,
            '-' | '+' => is_decimal && previous == 'e',
            _ => character.is_ascii_alphanumeric() || matches!(character, '_' | '$' | '.'),
        };
        in_braces = character == '{' || in_braces && character != '}';
        previous = character;
        !continues
    };
    text.find(ends).unwrap_or(text.len())
}

/// The literal that a word spells, if it does.
pub(super) fn literal(word: &str) -> Option<Literal> {
    if let Ok(truth) = word.parse() {
        return Some(Literal::Bool(truth));
    }
    let digits = word.starts_with(|first: char| first.is_ascii_digit()).then(|| word.replace('_', ""))?;
    match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(Literal::Int),
        None if digits.contains(['.', 'e']) => digits.parse().ok().map(Literal::Float),
        None => digits.parse().ok().map(Literal::Int),
    }
}

/// Replaces `${name}`, and `$name` where no capital or digit follows, by `value`.
pub(super) fn substitute(text: &str, name: &str, value: &str) -> String {
    let text = text.replace(&format!("${{{name}}}"), value);
    let bare = format!("${name}");
    let mut pieces = text.split(&bare);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let is_longer_name = piece.starts_with(|next: char| next.is_ascii_uppercase() || next.is_ascii_digit());
        done + if is_longer_name { &bare } else { value } + piece
    })
}
