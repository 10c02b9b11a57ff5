//! What brings in more text: macros, repeats and includes, and the limits that they share.

use std::cell::Cell;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::cursor::Cursor;
use super::directives::lower_case;
use super::source::{Buffer, Lines, Outcome, fault, offset_in, string_length};
use super::state::{Assembler, Flow};
use super::{MAX_EXPANDED_BYTES, MAX_EXPANDED_STATEMENTS, MAX_NESTING};
use crate::syntax::is_word_byte;

struct Parameter {
    name: String,
    default: String,
    is_required: bool,
    /// It takes all the arguments that are left.
    is_rest: bool,
}

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    body: String,
    file: Rc<str>,
    first_line: usize,
    calls: Cell<u64>,
}

impl Assembler<'_> {
    pub(super) fn define_macro<'a>(
        &mut self,
        directive: &'a str,
        cursor: &mut Cursor<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = block(directive, lines, &[".macro"], &[".endm", ".endmacro"])?;
        let start = cursor.rest;
        let name = cursor.name()?;
        if self.macros.contains_key(&*name) {
            return fault(cursor.since(start), format!("the macro `{name}` is already defined; `.purgem` removes it"));
        }
        let mut parameters: Vec<Parameter> = Vec::new();
        while cursor.eat(",") || !cursor.is_empty() {
            let (at, name) = (*cursor, cursor.word());
            if name.is_empty() || parameters.iter().any(|other| other.name == name || other.is_rest) {
                return at.expected("the name of another parameter, of which only the last may be `:vararg`");
            }
            let (is_required, is_rest) = match cursor.eat(":").then(|| cursor.word()) {
                None => (false, false),
                Some("req") => (true, false),
                Some("vararg") => (false, true),
                Some(other) => return fault(other, "expected `req` or `vararg`"),
            };
            let default = if cursor.eat("=") { argument(cursor).to_owned() } else { String::new() };
            parameters.push(Parameter { name: name.to_owned(), default, is_required, is_rest });
        }
        let (file, first_line) = (Rc::clone(&self.buffer.file), self.buffer.site(body).line().0);
        let definition = Macro { parameters, body: body.to_owned(), file, first_line, calls: Cell::new(0) };
        self.macros.insert(name.into_owned(), Rc::new(definition));
        Ok(())
    }

    pub(super) fn call_macro<'a>(&mut self, called: &Macro, name: &'a str, mut cursor: Cursor<'a>) -> Outcome<'a> {
        let parameters = &called.parameters;
        let mut values: Vec<(&str, &str)> = parameters.iter().map(|it| (&*it.name, &*it.default)).collect();
        let mut next = 0;
        while !cursor.is_empty() {
            let mut after_name = cursor;
            let keyword = after_name.word();
            if !keyword.is_empty() && !after_name.rest.starts_with("==") && after_name.eat("=") {
                let index = parameters.iter().position(|parameter| parameter.name == keyword);
                let Some(index) = index else {
                    return fault(keyword, format!("`{name}` has no parameter `{keyword}`"));
                };
                (cursor, next) = (after_name, index);
            }
            let Some(parameter) = parameters.get(next) else {
                return fault(cursor.rest, format!("too many arguments: `{name}` takes {}", parameters.len()));
            };
            let value = if parameter.is_rest { cursor.take_rest() } else { argument(&mut cursor) };
            if !value.is_empty() {
                values[next].1 = if parameter.is_rest { value } else { unquoted(value) };
            }
            next += 1;
            cursor.eat(",");
        }
        if let Some((missing, _)) =
            parameters.iter().zip(&values).find(|(it, value)| it.is_required && value.1.is_empty())
        {
            return fault(name, format!("`{name}` needs a value for `{}`", missing.name));
        }
        let text = substitute(&called.body, &values, self.macro_calls, called.calls.get());
        self.macro_calls += 1;
        called.calls.set(called.calls.get() + 1);
        self.expand(name, text, &called.file, called.first_line)?;
        self.leave_macro();
        Ok(())
    }

    /// `.rept`
    pub(super) fn repeat<'a>(
        &mut self,
        directive: &'a str,
        cursor: &mut Cursor<'a>,
        lines: &mut Lines<'a>,
    ) -> Outcome<'a> {
        let body = repeated_block(directive, lines)?;
        let count = self.number(cursor, 0..=i64::MAX)? as u64;
        cursor.end()?;
        let buffer = Rc::clone(&self.buffer);
        if body.contains("\\+") {
            return self.expand_each(directive, body, "", (0..count).map(|_| ""));
        }
        self.enter(directive, body, count)?;
        for _ in 0..count {
            if self.flow != Flow::Go {
                break;
            }
            self.run(&buffer, body);
        }
        self.depth -= 1;
        self.leave_macro();
        Ok(())
    }

    /// `.irp`, or `.irpc` if `by_character`.
    pub(super) fn repeat_over<'a>(
        &mut self,
        directive: &'a str,
        cursor: &mut Cursor<'a>,
        lines: &mut Lines<'a>,
        by_character: bool,
    ) -> Outcome<'a> {
        let body = repeated_block(directive, lines)?;
        let name = cursor.name()?;
        cursor.eat(",");
        let mut values = Vec::new();
        if by_character {
            values.extend(unquoted(cursor.take_rest()).split_inclusive(|_| true));
        }
        while !cursor.is_empty() {
            values.push(unquoted(argument(cursor)));
            cursor.eat(",");
        }
        self.expand_each(directive, body, &name, values.into_iter())
    }

    fn expand_each<'a>(
        &mut self,
        at: &'a str,
        body: &'a str,
        name: &str,
        values: impl Iterator<Item = &'a str>,
    ) -> Outcome<'a> {
        let (file, first_line) = (Rc::clone(&self.buffer.file), self.buffer.site(body).line().0);
        for (value, index) in values.zip(0..) {
            if self.flow != Flow::Go {
                break;
            }
            self.expand(at, substitute(body, &[(name, value)], self.macro_calls, index), &file, first_line)?;
        }
        self.leave_macro();
        Ok(())
    }

    fn expand<'a>(&mut self, at: &'a str, text: String, file: &Rc<str>, first_line: usize) -> Outcome<'a> {
        self.enter(at, &text, 1)?;
        let buffer = Buffer::expansion(text, Rc::clone(file), first_line, self.buffer.site(at));
        self.run(&buffer, &buffer.text);
        self.depth -= 1;
        Ok(())
    }

    fn leave_macro(&mut self) {
        if self.flow == Flow::LeaveMacro {
            self.flow = Flow::Go;
        }
    }

    /// Goes one level deeper, to read `text` so many times.
    fn enter<'a>(&mut self, at: &'a str, text: &str, times: u64) -> Outcome<'a> {
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count().max(1) as u64;
        self.expanded_statements = self.expanded_statements.saturating_add(lines.saturating_mul(times));
        self.expanded_bytes = self.expanded_bytes.saturating_add((text.len() as u64).saturating_mul(times));
        let passed = if self.depth == MAX_NESTING {
            format!("nest more than {MAX_NESTING} deep")
        } else if self.expanded_statements > MAX_EXPANDED_STATEMENTS {
            format!("add more than {MAX_EXPANDED_STATEMENTS} statements")
        } else if self.expanded_bytes > MAX_EXPANDED_BYTES {
            format!("add more than {} MiB of text", MAX_EXPANDED_BYTES >> 20)
        } else {
            self.depth += 1;
            return Ok(());
        };
        self.give_up(at, format!("macros, repeats and includes {passed}, which is the limit"))
    }

    /// `.include`
    pub(super) fn include<'a>(&mut self, cursor: &mut Cursor<'a>) -> Outcome<'a> {
        let start = cursor.rest;
        // Without the file, each use of what it defines would be an error too.
        let (path, bytes) = self.read_file(cursor).inspect_err(|_| self.flow = Flow::GiveUp)?;
        let at = cursor.since(start);
        cursor.end()?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        self.enter(at, &text, 1)?;
        self.run_file(&Buffer::file(text.into(), &path.to_string_lossy(), Some(self.buffer.site(at))));
        self.depth -= 1;
        Ok(())
    }

    /// Reads a file's name, and then the file.
    pub(super) fn read_file<'a>(&self, cursor: &mut Cursor<'a>) -> Outcome<'a, (PathBuf, Vec<u8>)> {
        let start = cursor.rest;
        let (name, at) = (cursor.text()?, cursor.since(start));
        if self.options.include_folders.is_empty() {
            return fault(at, "no file is opened unless a folder to include from is given");
        }
        let beside = Path::new(&*self.buffer.file).parent().filter(|_| *self.buffer.file != *self.options.name);
        let folders = || beside.into_iter().chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let Some(path) = folders().map(|folder| folder.join(&name)).find(|path| path.is_file()) else {
            let shown = |folder: &Path| {
                format!("`{}`", if folder.as_os_str().is_empty() { Path::new(".") } else { folder }.display())
            };
            return fault(at, format!("no such file in {}", folders().map(shown).collect::<Vec<_>>().join(" or ")));
        };
        if path.metadata().is_ok_and(|file| file.len() > MAX_EXPANDED_BYTES) {
            return fault(at, format!("the file is larger than the limit of {} MiB", MAX_EXPANDED_BYTES >> 20));
        }
        match std::fs::read(&path) {
            Ok(bytes) => Ok((path, bytes)),
            Err(error) => fault(at, format!("cannot read `{}`: {error}", path.display())),
        }
    }
}

fn repeated_block<'a>(directive: &'a str, lines: &mut Lines<'a>) -> Outcome<'a, &'a str> {
    block(directive, lines, &[".rept", ".rep", ".irp", ".irpc"], &[".endr"])
}

/// Takes the lines up to the one that closes `directive`, and that one.
pub(super) fn block<'a>(
    directive: &'a str,
    lines: &mut Lines<'a>,
    opening: &[&str],
    closing: &[&str],
) -> Outcome<'a, &'a str> {
    let (start, mut depth) = (lines.rest, 0usize);
    loop {
        let body = &start[..offset_in(start, lines.rest)];
        let Some(statement) = lines.next() else { return fault(directive, format!("this has no `{}`", closing[0])) };
        let mut cursor = Cursor::new(statement);
        let mut word = cursor.word();
        while cursor.eat(":") {
            word = cursor.word();
        }
        let word = &*lower_case(word);
        if opening.contains(&word) {
            depth += 1;
        } else if closing.contains(&word) {
            let Some(outer) = depth.checked_sub(1) else { return Ok(body) };
            depth = outer;
        }
    }
}

/// One argument. It ends at a comma or a blank outside brackets, but blanks beside an operator are a part of it.
fn argument<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    let is_operator = |byte: &u8| b"+-*/%~!&|^<>=".contains(byte);
    let (text, mut at, mut depth) = (cursor.rest, 0, 0usize);
    while let Some(&byte) = text.as_bytes().get(at) {
        let mut length = 1;
        match byte {
            b'"' => length = string_length(&text[at..]).unwrap_or(text.len() - at),
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => break,
            _ if byte.is_ascii_whitespace() && depth == 0 => {
                let after = text[at..].trim_ascii_start();
                if ![text.as_bytes()[..at].last(), after.as_bytes().first()].into_iter().flatten().any(is_operator) {
                    break;
                }
                length = text.len() - at - after.len();
            }
            _ => {}
        }
        at += length;
    }
    cursor.take(at).trim_ascii_end()
}

fn unquoted(text: &str) -> &str {
    if text.starts_with('"') && string_length(text) == Some(text.len()) { &text[1..text.len() - 1] } else { text }
}

/// Fills in `\name`, `\@` (a count of all macro calls) and `\+` (of this one's), and drops `\()`.
fn substitute(mut body: &str, values: &[(&str, &str)], all_calls: u64, own_calls: u64) -> String {
    let mut text = String::with_capacity(body.len() + 32);
    // Past the limit, the caller refuses the text.
    while let Some((before, after)) = body.split_once('\\').filter(|_| text.len() as u64 <= MAX_EXPANDED_BYTES) {
        text.push_str(before);
        let name = &after[..after.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(after.len())];
        let length = match (values.iter().find(|value| value.0 == name && !name.is_empty()), after.as_bytes()) {
            (Some((_, value)), _) => {
                text.push_str(value);
                name.len()
            }
            (_, [sign @ (b'@' | b'+'), ..]) => {
                write!(text, "{}", if *sign == b'@' { all_calls } else { own_calls }).ok();
                1
            }
            (_, [b'(', b')', ..]) => 2,
            _ => {
                text.push('\\');
                0
            }
        };
        body = &after[length..];
    }
    text + body
}
