//! Just enough of a lexer to rewrite source word by word. The tokens of a text add up to the text.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A name, a keyword or a number.
    Word,
    /// A line that starts with `#`.
    Directive,
    /// White space or a comment.
    Blank,
    /// Any other character.
    Mark,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Token<'a> {
    pub(crate) kind: Kind,
    pub(crate) text: &'a str,
}

pub(crate) fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let (kind, end) = match first {
            '#' => (Kind::Directive, rest.find('\n')),
            '/' if rest.starts_with("//") => (Kind::Blank, rest.find('\n')),
            '/' if rest.starts_with("/*") => (Kind::Blank, rest[2..].find("*/").map(|end| end + 4)),
            _ if first.is_whitespace() => (Kind::Blank, rest.find(|c: char| !c.is_whitespace())),
            _ if in_word(first) => (Kind::Word, rest.find(|c| !in_word(c))),
            _ => (Kind::Mark, Some(first.len_utf8())),
        };
        let text;
        (text, rest) = rest.split_at(end.unwrap_or(rest.len()));
        Some(Token { kind, text })
    })
}

/// The words and marks of a text.
pub(crate) fn code(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|token| matches!(token.kind, Kind::Word | Kind::Mark)).map(|token| token.text)
}

/// The directives of a text, without their `#`.
pub(crate) fn directives(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter(|token| token.kind == Kind::Directive).map(|token| token.text[1..].trim())
}

/// A file's name in a form that can stand between the quotes of `#line`, which has no escapes.
pub(crate) fn quotable(name: &str) -> String {
    name.replace(['"', '\n', '\r', '\0'], "?")
}
