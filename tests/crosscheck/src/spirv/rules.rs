//! The verdicts that the validator's file tests record, against spirv-val.

use std::fs;

use anyhow::{Result, ensure};
use opsmith_harness::{Context, output, root};
use opsmith_spirv::{assemble, words_to_bytes};

pub(crate) fn run(context: &Context) -> Result<()> {
    let (binary, mut count, mut differences) = (context.scratch("edit.spv"), 0, 0);
    for path in super::files_in(&root().join("tests/spirv/validate"))?
        .iter()
        .filter(|path| path.extension().is_some_and(|it| it == "spvasm"))
    {
        let (source, recorded) = (fs::read_to_string(path)?, fs::read_to_string(path.with_extension("expected"))?);
        let edits = opsmith_tests::edits(&source).map_err(anyhow::Error::msg)?;
        // spirv-val has no verdict that matches a warning.
        for (edit, verdict) in
            edits.iter().zip(recorded.lines().skip(1).step_by(2)).filter(|(_, it)| !it.contains("valid; "))
        {
            fs::write(&binary, words_to_bytes(&assemble(&edit.text, &Default::default())?))?;
            let judged = output(context.tool("spirv-val")?.arg("--target-env").args(&edit.arguments).arg(&binary));
            count += 1;
            if judged.is_ok() != (verdict.trim() == "valid") {
                println!(
                    "{}\n  we say: {}\n  spirv-val says: {}",
                    edit.line,
                    verdict.trim(),
                    judged.map_or_else(|error| error.to_string(), |_| "valid".to_owned())
                );
                differences += 1;
            }
        }
    }
    println!("spirv-val agrees with {} of {count} verdicts", count - differences);
    ensure!(differences == 0, "{differences} differ");
    Ok(())
}
