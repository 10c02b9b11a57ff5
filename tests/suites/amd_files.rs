//! Whole files of AMD assembly. The expectation of one in `bad` is its diagnostics. That of one in `good` is what
//! `validate`, `info` and `dis` say of its code object; `cargo xtask crosscheck amd-files` compares those with LLVM's.

use std::fmt::Write;
use std::path::Path;

use opsmith_isa::asm::{self, Options};
use opsmith_isa::object::CodeObject;
use opsmith_tests::expect;

fn options(path: &Path) -> Options {
    let mut options = Options::default();
    options.name = path.file_name().unwrap_or_default().display().to_string();
    options.include_folders.extend(path.parent().map(Path::to_owned));
    options
}

fn good(path: &Path, text: String) -> datatest_stable::Result<()> {
    let assembled = asm::assemble(&text, &options(path)).map_err(|errors| errors.to_string())?;
    let (object, mut report) = (CodeObject::read(&assembled.bytes)?, String::new());
    assembled.warnings.iter().try_for_each(|warning| writeln!(report, "{warning}"))?;
    object.validate().iter().try_for_each(|problem| writeln!(report, "invalid: {problem}"))?;
    let listing = opsmith_isa::dis::disassemble(&assembled.bytes, &Default::default())?;
    expect(&path.with_extension("expected"), &format!("{report}{}\n{listing}", object.info()))?;

    let again = asm::assemble(&listing, &Options::default()).map_err(|errors| errors.to_string())?;
    assert_eq!(opsmith_isa::dis::disassemble(&again.bytes, &Default::default())?, listing);
    let contents = |object: &CodeObject| {
        let content = |it: &opsmith_isa::object::Section| {
            object.load(1 << 40)[it.address as usize..][..it.size as usize].to_vec()
        };
        object.sections().iter().map(content).collect::<Vec<_>>()
    };
    assert_eq!(contents(&CodeObject::read(&again.bytes)?), contents(&object), "the listing assembles to other bytes");
    let saved_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(asm::assemble(&saved_on_windows, &options(path))?.bytes, assembled.bytes);
    Ok(())
}

fn bad(path: &Path, text: String) -> datatest_stable::Result<()> {
    let errors = asm::assemble(&text, &options(path)).err().ok_or("it assembles")?;
    expect(&path.with_extension("expected"), &format!("{errors}\n"))
}

datatest_stable::harness! {
    { test = good, root = "amd-files/good", pattern = r"\.s$" },
    { test = bad, root = "amd-files/bad", pattern = r"\.s$" },
}
