//! TeraScale's assembly and files are read or refused, and what is read can be checked, described and printed.

#![no_main]

use opsmith_isa::terascale::{Shader, assemble, is_object};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let shader = match is_object(bytes) {
        true => Shader::from_elf(bytes).ok(),
        false => assemble(&String::from_utf8_lossy(bytes), None).ok().map(|assembly| assembly.shader),
    };
    if let Some(shader) = shader {
        shader.validate();
        _ = (shader.info(), shader.disassemble(), shader.to_elf());
    }
});
