//! A binary as assembly, with the lines of its source as comments.

use std::collections::HashMap;

use opsmith_isa::{dis, terascale};
use opsmith_spirv::{Decoded, Module};

use super::Compiled;
use crate::{Diagnostic, Result};

/// Quotes lines, and asks for each file once.
struct Quoter<F> {
    text_of: F,
    files: HashMap<String, Vec<String>>,
}

impl<F: FnMut(&str) -> Option<String>> Quoter<F> {
    fn quote(&mut self, file: &str, line: u32) -> String {
        let lines = self.files.entry(file.to_owned()).or_insert_with(|| {
            (self.text_of)(file).unwrap_or_default().lines().map(|line| line.trim().to_owned()).collect()
        });
        let text = lines.get((line as usize).wrapping_sub(1)).map_or("", String::as_str);
        format!("{file}:{line}  {text}").replace(char::is_control, " ").trim_end().to_owned()
    }
}

impl Compiled {
    /// The binary as assembly that assembles to it again.
    pub fn disassemble(&self) -> Result<String> {
        self.disassemble_with_source(|_| None)
    }

    /// The same, with the text of each line that the line information names. `text_of` gives the file of a name.
    pub fn disassemble_with_source(&self, text_of: impl FnMut(&str) -> Option<String>) -> Result<String> {
        let mut quoter = Quoter { text_of, files: HashMap::new() };
        let mut quote = |file: &str, line| quoter.quote(file, line);
        if opsmith_spirv::is_binary(&self.bytes) {
            return spirv(&self.bytes, quote);
        } else if terascale::is_object(&self.bytes) {
            let shader = terascale::Shader::from_elf(&self.bytes);
            return Ok(shader.and_then(|shader| shader.disassemble()).map_err(Diagnostic::error)?);
        }
        let lines = self.entry_points.iter().flat_map(|entry| entry.lines.iter().map(move |line| (entry, line)));
        let comments: Vec<_> = lines.map(|(entry, it)| (&*entry.name, it.offset, quote(&it.file, it.line))).collect();
        let comments = comments.iter().map(|(symbol, offset, text)| (*symbol, *offset, text.as_str()));
        Ok(dis::disassemble_with_comments(&self.bytes, &Default::default(), comments).map_err(Diagnostic::error)?)
    }
}

fn spirv(bytes: &[u8], mut quote: impl FnMut(&str, u32) -> String) -> Result<String> {
    let words = opsmith_spirv::words_from_bytes(bytes)?;
    let module = Module::parse(&words)?;
    let text = opsmith_spirv::disassemble(&module, &Default::default());
    let (mut files, mut comments) = (HashMap::new(), Vec::new());
    for instruction in module.instructions() {
        match module.decode(instruction) {
            Decoded::String { result, string, .. } => _ = files.insert(result, string.to_string()),
            Decoded::Line { file, line, .. } => comments.push(quote(files.get(&file).map_or("", |name| name), line)),
            _ => {}
        }
    }
    let (mut comments, mut listing) = (comments.into_iter(), String::with_capacity(text.len()));
    // A user's string may span lines, and hold anything.
    let (mut in_string, mut is_escaped) = (false, false);
    for line in text.split_inclusive('\n') {
        if !in_string && line.trim_start().starts_with("OpLine ") {
            listing.extend(comments.next().map(|comment| format!("; {comment}\n")));
        }
        for byte in line.bytes() {
            in_string ^= byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
        }
        listing.push_str(line);
    }
    Ok(listing)
}
