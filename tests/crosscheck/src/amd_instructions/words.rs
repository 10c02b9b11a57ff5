//! Random words: whatever decodes and encodes to the same bytes must have text that does too.

use anyhow::{Result, ensure};
use fastrand::Rng;
use opsmith_harness::{Context, parallel};
use opsmith_isa::Target;

const WORDS: usize = 1_000_000;

/// How many instructions were printed, and the text of those that did not come back the same.
fn round_trip(target: Target) -> (usize, Vec<String>) {
    let mut rng = Rng::with_seed(target.processor.index() as u64);
    // Wholly random words rarely leave the unused bits of a long instruction clear, so a third of them are sparse.
    let word = |_| if rng.u8(..3) == 0 { rng.u32(..) & rng.u32(..) & rng.u32(..) } else { rng.u32(..) };
    let words: Vec<u32> = (0..WORDS).map(word).collect();
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let (mut at, mut printed, mut failures, mut text) = (0, 0, Vec::new(), String::new());
    while at < words.len() {
        let decoded = opsmith_isa::decode(&bytes[at * 4..], target).ok();
        let exact = decoded.and_then(|decoded| {
            let own = &words[at..at + decoded.size / 4];
            opsmith_isa::encode(&decoded.inst, target).is_ok_and(|code| code.words() == own).then_some((decoded, own))
        });
        if let Some((decoded, own)) = exact {
            text.clear();
            decoded.print(target, &mut text);
            printed += 1;
            match super::assemble(&text, target) {
                Ok(again) if again == own => {}
                other => failures.push(format!("{}: {text} gives {other:x?}", super::hex(own))),
            }
        }
        at += exact.map_or(1, |(_, own)| own.len());
    }
    (printed, failures)
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut targets = super::targets(context);
    if !context.full {
        targets.dedup_by_key(|target| (target.processor.version().major, target.processor.version().minor));
    }
    let mut failed = 0;
    for (&target, (printed, failures)) in targets.iter().zip(parallel(&targets, |&target| round_trip(target))) {
        println!("{:<22} {WORDS} words, {printed} instructions, {} differ", super::label(target), failures.len());
        failures.iter().take(10).for_each(|failure| println!("  {failure}"));
        failed += failures.len();
    }
    ensure!(failed == 0, "{failed} instructions did not come back the same");
    Ok(())
}
