//! Texts that are being assembled, places in them, and their division into statements.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use memchr::{memchr, memchr_iter, memchr3, memmem};

use super::Position;

/// An error at `at`, which is a slice of the current buffer.
#[derive(Debug)]
pub(super) struct Fault<'a> {
    pub(super) at: &'a str,
    pub(super) message: String,
}

pub(super) type Outcome<'a, T = ()> = Result<T, Fault<'a>>;

pub(super) fn fault<T>(at: &str, message: impl Into<String>) -> Outcome<'_, T> {
    Err(Fault { at, message: message.into() })
}

/// A file, or one expansion of a macro.
#[derive(Debug)]
pub(super) struct Buffer<'t> {
    pub(super) text: Cow<'t, str>,
    pub(super) file: Rc<str>,
    first_line: usize,
    is_expanded: bool,
    /// The statement that brought it in.
    caller: Option<Site<'t>>,
    line_starts: OnceCell<Vec<usize>>,
}

impl<'t> Buffer<'t> {
    pub(super) fn file(text: Cow<'t, str>, name: &str, caller: Option<Site<'t>>) -> Rc<Self> {
        // Text with no line feed at all ends its lines with carriage returns, if with anything.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n").into() };
        let (text, file) = (without_block_comments(text), name.into());
        Rc::new(Self { text, file, first_line: 1, is_expanded: false, caller, line_starts: OnceCell::new() })
    }

    pub(super) fn expansion(text: String, file: Rc<str>, first_line: usize, caller: Site<'t>) -> Rc<Self> {
        let text = text.into();
        Rc::new(Self { text, file, first_line, is_expanded: true, caller: Some(caller), line_starts: OnceCell::new() })
    }

    /// The place of `part`, a slice of this buffer's text.
    pub(super) fn site(self: &Rc<Self>, part: &str) -> Site<'t> {
        let start = offset_in(&self.text, part);
        Site { buffer: Rc::clone(self), span: start..start + part.len() }
    }
}

/// Where `part`, a slice of `whole`, starts in it.
pub(super) fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

/// A place that outlives the reading of its statement.
#[derive(Debug, Clone)]
pub(super) struct Site<'t> {
    buffer: Rc<Buffer<'t>>,
    span: Range<usize>,
}

impl Site<'_> {
    /// The line's number, and where it starts.
    pub(super) fn line(&self) -> (usize, usize) {
        let after_breaks = || memchr_iter(b'\n', self.buffer.text.as_bytes()).map(|at| at + 1);
        let starts = self.buffer.line_starts.get_or_init(|| [0].into_iter().chain(after_breaks()).collect());
        let index = starts.partition_point(|&start| start <= self.span.start) - 1;
        (self.buffer.first_line + index, starts[index])
    }

    pub(super) fn position(&self) -> Position {
        /// Of a longer line, only the part around the span is kept.
        const MARGIN: usize = 200;
        let (whole, (line, start)) = (&*self.buffer.text, self.line());
        let start = whole.floor_char_boundary(start.max(self.span.start.saturating_sub(MARGIN)));
        let text = &whole[start..whole.floor_char_boundary(self.span.start + MARGIN)];
        let text = text.lines().next().unwrap_or("");
        let span = (self.span.start - start).min(text.len())..(self.span.end - start).min(text.len());
        Position {
            file: self.buffer.file.to_string(),
            line,
            text: text.to_owned(),
            is_expanded: self.buffer.is_expanded,
            span,
        }
    }

    pub(super) fn callers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(self.buffer.caller.as_ref(), |site| site.buffer.caller.as_ref())
    }

    /// Offsets that order sites as they are read: that of the outermost caller comes first.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut starts: Vec<_> = [self].into_iter().chain(self.callers()).map(|site| site.span.start).collect();
        starts.reverse();
        starts
    }
}

/// The statements of a text: its lines, trimmed and without comments.
#[derive(Clone)]
pub(super) struct Lines<'a> {
    pub(super) rest: &'a str,
    /// No comment starts, and no string, before only so many bytes are left.
    plain_until: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, plain_until: text.len() }
    }

    /// The next line as it is.
    #[inline]
    pub(super) fn raw(&mut self) -> Option<&'a str> {
        if self.rest.is_empty() {
            return None;
        }
        let end = memchr(b'\n', self.rest.as_bytes()).map_or(self.rest.len(), |at| at + 1);
        let line;
        (line, self.rest) = self.rest.split_at(end);
        Some(line)
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        /// One search serves many lines without comments, and stays within what is about to be read.
        const LOOKAHEAD: usize = 4096;
        if self.plain_until >= self.rest.len() {
            let ahead = &self.rest.as_bytes()[..self.rest.len().min(LOOKAHEAD)];
            self.plain_until = self.rest.len() - memchr3(b';', b'/', b'"', ahead).unwrap_or(ahead.len());
        }
        let line = self.raw()?.trim_ascii();
        let is_visible = |byte: Option<&u8>| byte.is_none_or(|byte| (b'$'..0x80).contains(byte));
        if self.plain_until <= self.rest.len()
            && is_visible(line.as_bytes().first())
            && is_visible(line.as_bytes().last())
        {
            return Some(line);
        }
        let line = line.trim_start();
        let end = if line.starts_with('#') { 0 } else { comment_start(line).unwrap_or(line.len()) };
        Some(line[..end].trim_end())
    }
}

/// Where the first `;`, `//` or `/*` outside quotes is.
fn comment_start(line: &str) -> Option<usize> {
    let (bytes, mut from) = (line.as_bytes(), 0);
    loop {
        let at = from + memchr3(b';', b'/', b'"', bytes.get(from..)?)?;
        let next = bytes.get(at + 1).copied();
        from = at + 1;
        match bytes[at] {
            _ if next == Some(b'\'') && bytes[..at].ends_with(b"'") => {}
            b'"' => from = at + string_length(&line[at..])?,
            b'/' if !matches!(next, Some(b'/' | b'*')) => {}
            _ => return Some(at),
        }
    }
}

/// The length of the quoted string at the start of `text`, with its quotes.
pub(super) fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip(1);
    loop {
        match bytes.next()? {
            (at, b'"') => return Some(at + 1),
            (_, b'\\') => drop(bytes.next()),
            _ => {}
        }
    }
}

/// Overwrites `/* … */` with spaces, so that statements stay slices and keep their places.
fn without_block_comments(text: Cow<'_, str>) -> Cow<'_, str> {
    if memmem::find(text.as_bytes(), b"/*").is_none() {
        return text;
    }
    let (mut clean, mut lines, mut in_metadata) = (String::with_capacity(text.len()), Lines::new(&text), false);
    while let Some(line) = lines.raw() {
        let head = line.trim_start();
        in_metadata = head.starts_with(".amdgpu_metadata") || in_metadata && !head.starts_with(".end_amdgpu_metadata");
        // YAML has strings in single quotes too.
        let is_quoted = |at: usize| in_metadata && line[..at].matches('\'').count() % 2 == 1;
        let start =
            comment_start(line).filter(|&at| line[at..].starts_with("/*") && !head.starts_with('#') && !is_quoted(at));
        let Some(start) = start else {
            clean.push_str(line);
            continue;
        };
        clean.push_str(&line[..start]);
        let comment = &text[offset_in(&text, line) + start..];
        let Some(length) = comment[2..].find("*/").map(|at| at + 4) else {
            // What follows is all comment, and the statement that is left here reports that.
            clean.push_str("\n.error \"a comment that starts above has no end\"");
            break;
        };
        clean.extend(comment[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        lines.rest = &comment[length..];
    }
    clean.into()
}
