//! A binary in the form that `--emit` asks for, and its figures.

use std::path::{Path, PathBuf};
use std::time::Duration;

use opsmith::{Compiled, EntryPoint};

use super::{Emit, Options};
use crate::cli::Result;
use crate::cli::console::Console;
use crate::cli::files::{self, Contents};

impl Options {
    pub(super) fn render(&self, compiled: Compiled, console: &Console) -> Result<Vec<u8>> {
        let text_of = |recorded: &str| {
            let originals = self
                .prefix_map
                .iter()
                .rev()
                .filter_map(|(old, new)| Some(format!("{old}{}", recorded.strip_prefix(new)?)));
            originals.chain([recorded.to_owned()]).find_map(|name| console.text_of(&name))
        };
        Ok(match self.emit {
            Emit::Asm => compiled.disassemble_with_source(text_of)?.into_bytes(),
            Emit::Num => format!("{}\n", words(compiled.bytes)).into_bytes(),
            Emit::C => format!("{{{}}}\n", words(compiled.bytes)).into_bytes(),
            _ => compiled.bytes,
        })
    }

    /// Writes one output, after its depfile: a build that is cut short between the two then makes it again.
    pub(super) fn write(&self, output: &Path, bytes: &[u8], inputs: &[&Path], included: &[PathBuf]) -> Result {
        files::protect(inputs.iter().copied().chain(included.iter().map(PathBuf::as_path)), [output])?;
        self.depfile.write(output, inputs, included)?;
        match self.emit {
            Emit::Binary => files::write(output, Contents::Binary(bytes)),
            _ => files::write(output, Contents::Text(&String::from_utf8_lossy(bytes))),
        }
    }
}

/// Little-endian words in hexadecimal, four to a line.
fn words(mut bytes: Vec<u8>) -> String {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
    words.chunks(4).map(|line| line.join(",")).collect::<Vec<_>>().join(",\n")
}

/// One line of JSON. A figure that the target lacks is null.
pub(super) fn stats(entry: &EntryPoint, time: Duration) -> String {
    let resources = entry.resources.as_ref();
    let mut figures = serde_json::json!({
        "input": entry.module,
        "entry": entry.name,
        "compile_ms": time.as_micros() as f64 / 1000.0,
        "instructions": entry.instructions,
        "code_bytes": entry.code_bytes,
        "vgprs": resources.map(|resources| resources.vgprs),
        "sgprs": resources.map(|resources| resources.sgprs),
        "scratch_bytes": resources.map(|resources| resources.scratch_bytes),
        "lds_bytes": resources.map(|resources| resources.lds_bytes),
        "waves_per_simd": resources.map(|resources| resources.waves_per_simd),
    });
    if let Some(groups) = entry.alu_groups {
        figures["alu_groups"] = groups.into();
    }
    format!("{figures}\n")
}
