//! Rules in each dialect, and conditions on processors, are compiled or refused.

#![no_main]

use std::cell::LazyCell;

use opsmith_codegen::{Model, Source, rules};

thread_local! {
    static MODEL: LazyCell<Model> = LazyCell::new(|| Model::read(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref()).unwrap());
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    MODEL.with(|model| {
        _ = model.amd.select(text);
        for folder in ["simplify", "spirv", "amd"] {
            _ = rules::compile(folder, &[Source::new("input.rules", text)], model);
        }
    })
});
