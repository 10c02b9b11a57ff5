//! An input, as bytes and as text.

use std::borrow::Cow;

/// The contents of an input file, and the name that diagnostics give it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    bytes: Vec<u8>,
}

impl Source {
    /// An input. The extension of `name` matters where the contents do not tell the language or the stage.
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    /// The name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The contents as text: UTF-8, unless a byte-order mark says UTF-16. Where no line ends in a line feed, each
    /// carriage return becomes one.
    pub fn text(&self) -> Cow<'_, str> {
        let text = encoding_rs::UTF_8.decode(&self.bytes).0;
        if text.contains('\n') { text } else { text.replace('\r', "\n").into() }
    }
}
