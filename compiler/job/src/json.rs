//! Reads parts of a JSON text, and says where in the whole text a fault lies.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Error;

/// The version of the format, which a file may state as `"format"`.
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Version<'a> {
    #[serde(borrow)]
    format: Option<&'a RawValue>,
}

pub(crate) struct Reader<'a> {
    pub(crate) text: &'a str,
}

impl<'a> Reader<'a> {
    pub(crate) fn error(&self, at: &RawValue, message: String) -> Error {
        self.error_at(self.offset_of(at.get()), message)
    }

    /// Refuses another version of the format, before its fields can cause stranger errors.
    pub(crate) fn check_format(&self, part: &'a str, what: &str) -> Result<(), Error> {
        match self.json::<Version>(part)?.format {
            Some(format) if self.json::<u32>(format.get())? != FORMAT => {
                Err(self.error(format, format!("the {what} has format {format}, and this version reads {FORMAT}")))
            }
            _ => Ok(()),
        }
    }

    fn offset_of(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn error_at(&self, offset: usize, message: String) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = 1 + before.matches('\n').count();
        let column = 1 + before.chars().rev().take_while(|&c| c != '\n').count();
        Error { message, position: Some((line, column)) }
    }

    /// Parses `part`, a slice of the text.
    pub(crate) fn json<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, Error> {
        serde_json::from_str(part).map_err(|error| {
            let lines: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
            self.error_at(self.offset_of(part) + lines + error.column().saturating_sub(1), cause.into())
        })
    }
}
