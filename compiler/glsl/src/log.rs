//! glslang's log, taken apart into messages.

use crate::raise::PREFIX;

/// How much a message matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// The source was refused.
    Error,
    /// The source was compiled.
    Warning,
}

/// One thing to tell the author.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// How much it matters.
    pub severity: Severity,
    /// A unit's name, or one that the includer gave.
    pub file: String,
    /// The line, counted from 1.
    pub line: Option<u32>,
    /// The text at fault on that line.
    pub token: Option<String>,
    /// What is wrong.
    pub text: String,
}

impl Message {
    pub(crate) fn error(file: &str, line: Option<u32>, text: impl Into<String>) -> Self {
        Self { severity: Severity::Error, file: file.to_owned(), line, token: None, text: text.into() }
    }
}

const SEVERITIES: [(&str, Severity); 7] = [
    ("ERROR: ", Severity::Error),
    ("INTERNAL ERROR: ", Severity::Error),
    ("UNIMPLEMENTED: ", Severity::Error),
    ("Missing functionality: ", Severity::Error),
    ("error: ", Severity::Error),
    ("WARNING: ", Severity::Warning),
    ("warning: ", Severity::Warning),
];

/// Appends the messages of `log`. If the step `failed`, one of them is an error.
pub(crate) fn read(log: &str, unit: &str, failed: bool, messages: &mut Vec<Message>) {
    let start = messages.len();
    for line in log.replace(PREFIX, "").lines().map(str::trim).filter(|line| !line.is_empty()) {
        let found = SEVERITIES.iter().find_map(|(label, severity)| Some((line.strip_prefix(label)?, *severity)));
        match (found, messages[start..].last_mut()) {
            (Some((rest, _)), _) if rest.contains("compilation errors") || rest.contains("compilation terminated") => {}
            (Some((rest, severity)), _) => messages.push(Message { severity, ..message(rest, unit) }),
            (None, Some(last)) => last.text.extend(["\n", line]),
            (None, None) => {}
        }
    }
    if failed && !messages[start..].iter().any(|message| message.severity == Severity::Error) {
        messages.push(Message::error(unit, None, format!("glslang refused the shader. {log}").trim_end()));
    }
    messages.dedup();
}

/// Reads `FILE:LINE: 'TOKEN' : TEXT`, of which only the text is always there.
fn message(entry: &str, unit: &str) -> Message {
    let place = entry.match_indices(": ").find_map(|(at, _)| {
        let (file, line) = entry[..at].rsplit_once(':')?;
        Some((file, line.parse::<u32>().ok()?, &entry[at + 2..]))
    });
    let Some((file, line, rest)) = place else { return Message::error(unit, None, entry) };
    // A number stands for a piece of text that has no name.
    let file = if file.parse::<i32>().is_ok() { unit } else { file };
    let (token, text) = rest.strip_prefix('\'').and_then(|rest| rest.split_once("' :")).unwrap_or(("", rest));
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = (line > 0).then_some(line);
    match token {
        "" => Message::error(file, line, text),
        _ => Message { token: Some(token.to_owned()), ..Message::error(file, line, format!("`{token}`: {text}")) },
    }
}
