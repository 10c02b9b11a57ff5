//! Diagnostics on standard error, beside the lines that they point at.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use clap::{Args, ColorChoice, ValueEnum};
use opsmith::{Diagnostic, Position, Severity, Source};

use super::{Failure, Result, files};

#[derive(Args, Clone, Copy)]
#[group(skip)]
#[command(next_help_heading = "Diagnostics")]
pub(super) struct Options {
    /// How to print errors and warnings; JSON is one object a line
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    diagnostics: Format,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
    /// Print no warnings
    #[arg(short = 'w', long, global = true)]
    no_warnings: bool,
    /// Refuse an input that has warnings (also -Werror)
    #[arg(long, global = true)]
    deny_warnings: bool,
}

#[derive(ValueEnum, Clone, Copy, PartialEq, Eq)]
enum Format {
    Human,
    Short,
    Json,
}

/// Reads the inputs, and reports on them.
pub(super) struct Console {
    options: Options,
    /// The inputs by name, so that their lines can be shown. Files are read again once they have been dropped.
    inputs: Mutex<HashMap<String, Weak<Source>>>,
    standard_input: Mutex<Option<Arc<Source>>>,
}

impl Console {
    pub(super) fn new(options: Options) -> Self {
        Self { options, inputs: Mutex::default(), standard_input: Mutex::default() }
    }

    /// Reads a file, or standard input for `-`.
    pub(super) fn read(&self, path: &Path) -> opsmith::Result<Arc<Source>> {
        let source = Arc::new(files::read(path)?);
        if files::is_standard_stream(path) {
            *self.standard_input.lock().unwrap_or_else(PoisonError::into_inner) = Some(source.clone());
        }
        let mut inputs = self.inputs.lock().unwrap_or_else(PoisonError::into_inner);
        inputs.insert(source.name().to_owned(), Arc::downgrade(&source));
        Ok(source)
    }

    /// Under `--deny-warnings`, turns warnings into a refusal.
    pub(super) fn accept(&self, warnings: &[Diagnostic]) -> Result {
        let deny = |warning: &Diagnostic| {
            let mut error = warning.clone().with_note("warnings are denied");
            error.severity = Severity::Error;
            error
        };
        if self.options.deny_warnings && !warnings.is_empty() {
            return Err(Failure::Refused(warnings.iter().map(deny).collect()));
        }
        Ok(())
    }

    /// Reports warnings, or refuses because of them.
    pub(super) fn warn(&self, warnings: &[Diagnostic]) -> Result {
        self.accept(warnings)?;
        self.report(warnings);
        Ok(())
    }

    pub(super) fn report(&self, diagnostics: &[Diagnostic]) {
        let wanted = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error || !self.options.no_warnings;
        let mut shown = None;
        for diagnostic in diagnostics.iter().filter(wanted) {
            print(self.format(diagnostic, &mut shown));
        }
    }

    /// A diagnostic as it is printed. `shown` keeps the last file's name and lines from one to the next.
    pub(super) fn format(&self, diagnostic: &Diagnostic, shown: &mut Option<(String, Vec<String>)>) -> String {
        let text = match self.options.diagnostics {
            Format::Human => self.render(diagnostic, shown),
            Format::Short => diagnostic.to_string(),
            Format::Json => serde_json::to_string(diagnostic).unwrap_or_default(),
        };
        text + "\n"
    }

    /// Whether to colour an output that is a terminal, or is not.
    pub(super) fn uses_color(&self, is_terminal: bool) -> bool {
        match self.options.color {
            ColorChoice::Auto => is_terminal && !is_set("NO_COLOR"),
            choice => choice == ColorChoice::Always,
        }
    }

    pub(super) fn colors_diagnostics(&self) -> bool {
        self.uses_color(is_set("CLICOLOR_FORCE") || is_capable_terminal())
    }

    /// Whether a progress bar would reach a person.
    pub(super) fn is_watched(&self) -> bool {
        self.options.diagnostics == Format::Human && is_capable_terminal()
    }

    /// The text of an input, or of a file that one included.
    pub(super) fn text_of(&self, name: &str) -> Option<String> {
        // A name from debug information is not ours to open.
        let known = self.inputs.lock().unwrap_or_else(PoisonError::into_inner).get(name)?.upgrade();
        let path = Path::new(name);
        let source = known.or_else(|| path.is_file().then(|| files::read(path).ok().map(Arc::new))?)?;
        Some(source.text().into_owned())
    }

    fn render(&self, diagnostic: &Diagnostic, shown: &mut Option<(String, Vec<String>)>) -> String {
        let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&diagnostic.message));
        let mut quoted = false;
        if let (Some(file), Some(Position::Text { line, column })) = (&diagnostic.file, diagnostic.position) {
            if shown.as_ref().is_none_or(|(name, _)| name != file) {
                *shown = self.text_of(file).map(|text| (file.clone(), text.lines().map(str::to_owned).collect()));
            }
            if let Some(text) = shown.as_ref().and_then(|(_, lines)| lines.get((line as usize).checked_sub(1)?)) {
                let mark = AnnotationKind::Primary.span(span(text, column));
                group = group.element(Snippet::source(text).path(file).line_start(line as usize).annotation(mark));
                quoted = true;
            }
        }
        if let Some(place) = diagnostic.place().filter(|_| !quoted) {
            group = group.element(Origin::path(place));
        }
        let group = group.elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(note)));
        if self.colors_diagnostics() { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// Writes to standard error. There is nowhere left to say that this failed.
pub(super) fn print(text: impl AsRef<[u8]>) {
    _ = std::io::stderr().write_all(text.as_ref());
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn is_capable_terminal() -> bool {
    std::io::stderr().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb")
}

/// The bytes to underline: the word at `column`, or the whole line.
fn span(line: &str, column: Option<u32>) -> Range<usize> {
    let Some(column) = column else {
        let start = line.len() - line.trim_start().len();
        return start..line.trim_end().len().max(start);
    };
    let Some((start, first)) = line.char_indices().nth(column.saturating_sub(1) as usize) else {
        return line.len()..line.len();
    };
    let rest = start + first.len_utf8();
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let length = line[rest..].find(|c| !in_word(c)).unwrap_or(line.len() - rest);
    start..if in_word(first) || "%@".contains(first) { rest + length } else { rest }
}
