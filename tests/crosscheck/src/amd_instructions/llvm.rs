//! Runs llvm-mc and llvm-objdump on many instructions at once.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use opsmith_harness::{Context, output};
use opsmith_isa::{Generation, Target};

pub(super) struct Llvm<'a> {
    pub context: &'a Context,
    pub target: Target,
    pub true16: bool,
}

pub(super) const CRASHED: &str = "llvm-mc crashed";

impl Llvm<'_> {
    fn options(&self) -> [String; 2] {
        let true16 = if self.true16 { ",+real-true16" } else { "" };
        [
            format!("--mcpu={}", self.target.processor),
            format!("--mattr=+wavefrontsize{}{true16}", self.target.wave.lanes()),
        ]
    }

    fn file(&self, extension: &str) -> std::path::PathBuf {
        self.context.scratch(format!("{}.{extension}", super::label(self.target)))
    }

    /// The words of each line, or why it was refused.
    pub(super) fn assemble(&self, lines: &[&str]) -> Result<Vec<Result<Vec<u32>, String>>> {
        // A label after each line shows where its output ends, and how far llvm-mc came if it crashes.
        let source: String = lines.iter().enumerate().map(|(index, line)| format!("{line}\nend{index}:\n")).collect();
        std::fs::write(self.file("s"), source)?;
        let mut command = self.context.tool("llvm-mc-22")?;
        command
            .args(["--triple=amdgcn", "--show-encoding"])
            .args(self.options())
            .env("LLVM_DISABLE_SYMBOLIZATION", "1");
        let done = command.stdin(std::fs::File::open(self.file("s"))?).output()?;
        if done.status.code().is_none() {
            return Ok(match lines {
                [_] => vec![Err(CRASHED.into())],
                _ => lines
                    .chunks(lines.len().div_ceil(2))
                    .map(|half| self.assemble(half))
                    .collect::<Result<Vec<_>>>()?
                    .concat(),
            });
        }
        let mut results = vec![Err("it needs a fixup".to_owned()); lines.len()];
        let mut index = 0;
        for line in String::from_utf8_lossy(&done.stdout).lines() {
            if let Some(number) = line.strip_prefix("end").and_then(|label| label.strip_suffix(':')) {
                index = number.parse::<usize>()? + 1;
            } else if let Some((_, bytes)) = line.split_once("encoding: [") {
                let byte = |text: &str| u8::from_str_radix(text.strip_prefix("0x")?, 16).ok();
                if let Some(bytes) = bytes.trim_end_matches(']').split(',').map(byte).collect::<Option<Vec<_>>>() {
                    results[index] = Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect());
                }
            }
        }
        for line in String::from_utf8_lossy(&done.stderr).lines().rev() {
            if let Some((position, message)) =
                line.strip_prefix("<stdin>:").and_then(|line| line.split_once(": error: "))
            {
                let number: usize = position.split(':').next().context("an error has a line")?.parse()?;
                results[(number - 1) / 2] = Err(message.into());
            }
        }
        Ok(results)
    }

    /// The text of each instruction, where LLVM has a decoder.
    pub(super) fn disassemble(&self, instructions: &[&[u32]]) -> Result<Option<Vec<String>>> {
        if self.target.processor.generation() < Generation::Gfx8 {
            return Ok(None);
        }
        // After an instruction that LLVM reads at another length, the padding brings it back in step.
        const PADDING: &str = ".long 0xbf800000, 0xbf800000\n";
        let (mut source, mut addresses, mut address) = (String::new(), Vec::new(), 0);
        for words in instructions {
            source.extend(words.iter().map(|word| format!(".long {word}\n")).chain([PADDING.to_owned()]));
            addresses.push(address);
            address += (words.len() + 2) * 4;
        }
        std::fs::write(self.file("s"), source)?;
        let mut command = self.context.tool("llvm-mc-22")?;
        output(
            command
                .args(["--triple=amdgcn", "--filetype=obj"])
                .args(self.options())
                .arg(self.file("s"))
                .arg("-o")
                .arg(self.file("o")),
        )?;
        let listing =
            output(self.context.tool("llvm-objdump-22")?.args(["-d", "-z"]).args(self.options()).arg(self.file("o")))?;
        let listing = String::from_utf8_lossy(&listing);
        let line = |line: &str| {
            let (text, comment) = line.split_once("// ")?;
            Some((usize::from_str_radix(comment.split(':').next()?, 16).ok()?, without_bank_comments(text.trim())))
        };
        let texts: BTreeMap<_, _> = listing.lines().filter_map(line).collect();
        Ok(Some(addresses.iter().map(|address| texts.get(address).cloned().unwrap_or_default()).collect()))
    }
}

/// After `s_set_vgpr_msb`, llvm-objdump adds the full number of each register, as in `v1 /*v257*/`.
fn without_bank_comments(text: &str) -> String {
    let mut parts = text.split(" /*v");
    let first = parts.next().unwrap_or_default();
    parts.fold(first.to_owned(), |text, part| text + part.split_once("*/").map_or(part, |(_, rest)| rest))
}
