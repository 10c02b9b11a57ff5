//! Why a line does not fit an encoding. Several encodings may be tried, so the message is made only for the closest.

use std::ops::{Range, RangeInclusive};

use super::ParseError;
use crate::codec::{EncodeError, Fault};
use crate::tables::{Mnemonic, Set, Style, Symbols, closest, join};
use crate::{Encoding, Form, Target};

pub(super) enum Reason {
    Expected(&'static str),
    Punctuation(char),
    Range(RangeInclusive<i64>),
    Symbol(Symbols),
    UnknownModifier,
    Repeated,
    TooFew,
    /// The operands are well formed, and do not fit the encoding.
    Fault(Fault),
    Message(String),
}

pub(super) struct Failure {
    pub span: Range<usize>,
    pub reason: Reason,
}

impl Failure {
    pub(super) fn into_error(self, line: &str, encoding: Encoding, target: Target) -> ParseError {
        let found = line.get(self.span.clone()).unwrap_or_default();
        let message = match self.reason {
            Reason::Expected(what) => format!("expected {what}"),
            Reason::Punctuation(symbol) => format!("expected `{symbol}`"),
            Reason::Range(range) => format!("expected a value from {} to {}", range.start(), range.end()),
            Reason::Symbol(symbols) => {
                let on =
                    Set(symbols.0.iter().filter(|symbol| symbol.name == found).fold(0, |on, symbol| on | symbol.on.0));
                match on.0 {
                    0 => format!("expected {}", join(symbols.on(target.processor).map(|symbol| symbol.name), "or")),
                    _ => format!("{} has no {found}; it is on {on}", target.processor),
                }
            }
            Reason::UnknownModifier => unknown_modifier(found, encoding, target),
            Reason::Repeated => format!("`{found}` repeats an earlier modifier"),
            Reason::TooFew => format!("too few operands; the syntax is `{}`", super::template(encoding, target)),
            Reason::Fault(fault) => EncodeError::new(fault, encoding, target).to_string(),
            Reason::Message(message) => message,
        };
        ParseError { span: self.span, message }
    }
}

fn unknown_modifier(found: &str, encoding: Encoding, target: Target) -> String {
    let mut names = Vec::new();
    let siblings = target
        .encodings(encoding.opcode())
        .filter(|other| other.form() == encoding.form() || other.form() == Form::E64);
    for field in siblings.flat_map(Encoding::operands).filter_map(|info| info.field(target.processor)) {
        let name = if field.style == Style::OutputModifier { "mul, div" } else { field.name };
        if !name.is_empty() && !names.contains(&name) {
            names.push(name);
        }
    }
    let mnemonic = encoding.mnemonic();
    match found.starts_with(|c: char| c.is_ascii_alphabetic()) && super::registers::file_and_number(found).is_none() {
        _ if names.contains(&found) => format!("`{found}` does not go with these operands of {mnemonic}"),
        true if !names.is_empty() => {
            format!("{mnemonic} has no modifier `{found}` on {}; it has {}", target.processor, join(names, "and"))
        }
        _ => format!("unexpected `{found}`; the syntax is `{}`", super::template(encoding, target)),
    }
}

/// Why a name means no encoding on a target. `word` is `name` with its suffix.
pub(super) fn unknown_mnemonic(word: &str, name: &str, target: Target) -> String {
    let processor = target.processor;
    if Mnemonic::find(name).next().is_none() {
        let known = Mnemonic::all().filter(|mnemonic| mnemonic.encodings_on(target, None).next().is_some());
        let hint = closest(name, known.map(|mnemonic| mnemonic.name)).map(|other| format!("; the closest is {other}"));
        return format!("there is no instruction `{word}`{}", hint.unwrap_or_default());
    }
    if Mnemonic::encodings_of(name, target).next().is_some() {
        return format!("{processor} has {name}, but not its form {}", &word[name.len()..]);
    }
    let meanings =
        || Mnemonic::find(name).flat_map(|found| found.encodings().map(move |encoding| (encoding, found.on)));
    let on = Set(meanings().fold(0, |on, (encoding, named)| on | encoding.processor_set().0 & named.0));
    if on.contains(processor) {
        return format!("{processor} has no {name} in wave{}", target.wave.lanes());
    }
    match meanings().find_map(|(encoding, _)| target.encodings(encoding.opcode()).find(|own| own.partner().is_none())) {
        Some(own) if !name.starts_with("v_dual_") => {
            format!("{processor} calls this {}; {name} is its name on {on}", own.mnemonic())
        }
        _ => format!("{processor} has no {name}; it is on {on}"),
    }
}
