//! `dis` and `as` on real modules.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use opsmith_harness::{Context, parallel};
use opsmith_spirv::{AssembleOptions, DisassembleOptions, Module, Target, assemble, disassemble};

use super::{Sample, same_tokens, same_words, samples, spirv_as, spirv_dis};

pub(crate) fn run(context: &Context) -> Result<()> {
    let samples = samples(context)?;
    let results = parallel(&samples, |sample| compare(context, sample).with_context(|| sample.name.clone()));
    let failures =
        results.iter().filter_map(|result| result.as_ref().err()).inspect(|error| println!("{error:#}")).count();
    println!("{} of {} modules print and assemble as with SPIRV-Tools", samples.len() - failures, samples.len());
    ensure!(failures == 0, "{failures} modules differ");
    Ok(())
}

fn compare(context: &Context, sample: &Sample) -> Result<()> {
    let module = Module::parse(&sample.words)?;
    let target = format!("spv{}", module.header().version);
    for raw_id in [false, true] {
        let (mut printing, mut assembling) = (DisassembleOptions::default(), AssembleOptions::default());
        (printing.raw_id, assembling.preserve_numeric_ids) = (raw_id, raw_id);
        let theirs = spirv_dis(context, &sample.binary, if raw_id { &["--raw-id"] } else { &[] })?;
        same_tokens(&disassemble(&module, &printing), &theirs)?;

        let path = context.scratch(format!("{}.spvasm", sample.name));
        fs::write(&path, &theirs)?;
        let flags = ["--target-env", &target, "--preserve-numeric-ids"];
        same_words(&assemble(&theirs, &assembling)?, &spirv_as(context, &path, &flags[..2 + usize::from(raw_id)])?)?;
    }
    let mut printing = DisassembleOptions::default();
    (printing.comments, printing.offsets, printing.nested_indent, printing.reorder_blocks) = (true, true, true, true);
    let theirs =
        spirv_dis(context, &sample.binary, &["--comment", "--offsets", "--nested-indent", "--reorder-blocks"])?;
    let ours = disassemble(&module, &printing);
    same_tokens(&ours, &theirs)?;
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        ensure!(ours.find("Op") == theirs.find("Op"), "we indent `{ours}`, and spirv-dis `{theirs}`");
    }
    if let Some((path, target)) = &sample.assembly {
        let mut options = AssembleOptions::default();
        options.version = Some(Target::parse(target)?.version());
        same_words(&assemble(&fs::read_to_string(path)?, &options)?, &sample.words).context("from its source")?;
    }
    Ok(())
}
