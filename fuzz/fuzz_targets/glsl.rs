//! GLSL of any age is raised and compiled, or refused with an error. Only our part of that guides the search.

#![no_main]

use opsmith_glsl::{Severity, Stage, Unit, compile};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let by_contents = match () {
        _ if text.contains("local_size") => Stage::Compute,
        _ if text.contains("gl_Position") => Stage::Vertex,
        _ => Stage::Fragment,
    };
    let unit = Unit { name: "input", text, stage: Stage::from_pragma(text).unwrap_or(by_contents) };
    if let Err(messages) = compile(&[unit], &Default::default(), &mut |_| None) {
        assert!(messages.iter().any(|message| message.severity == Severity::Error));
    }
});
