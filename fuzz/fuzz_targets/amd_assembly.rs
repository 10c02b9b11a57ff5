//! AMD assembly is assembled or refused, and what is assembled can be checked.

#![no_main]

use opsmith_isa::{Target, asm};

const PROCESSORS: [&str; 7] = ["gfx600", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = match text.contains(".amdgcn_target") {
        true => asm::Options::default(),
        false => PROCESSORS[text.len() % PROCESSORS.len()].parse::<Target>().unwrap().into(),
    };
    // A short text may ask for megabytes of filler, which teach nothing.
    if let Some(assembled) = asm::assemble(text, &options).ok().filter(|assembled| assembled.bytes.len() < 1 << 17) {
        opsmith_isa::validate(&assembled.bytes);
    }
});
