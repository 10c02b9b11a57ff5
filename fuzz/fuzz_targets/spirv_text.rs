//! SPIR-V assembly is assembled or refused, and what is assembled can be printed and validated.

#![no_main]

use opsmith_spirv::{Module, Target, Version, assemble_with_lines, disassemble, validate};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok((words, lines)) = assemble_with_lines(text, &Default::default()) else { return };
    let checked = Module::parse(&words).and_then(|module| {
        disassemble(&module, &Default::default());
        validate(&module, &Target::universal(Version::LATEST), &Default::default())
    });
    _ = checked.map_err(|error| error.in_source(&lines));
});
