//! Any bytes are read or refused as SPIR-V, and what is read can be printed, reflected, validated and made into IR.

#![no_main]

use opsmith_spirv::{Module, Target, disassemble, reflect, validate, words_from_bytes};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(words) = words_from_bytes(bytes) else { return };
    let Ok(module) = Module::parse(&words) else { return };
    disassemble(&module, &Default::default());
    reflect(&module);
    _ = validate(&module, &Target::parse("vulkan1.3").unwrap(), &Default::default());
    _ = opsmith::Module::read(&opsmith::Source::new("input", bytes), &Default::default());
});
