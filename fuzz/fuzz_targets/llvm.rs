//! LLVM's text IR is read or refused.

#![no_main]

use opsmith::{Language, Module, ReadOptions, Source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = ReadOptions::default();
    options.language = Some(Language::Llvm);
    _ = Module::read(&Source::new("input", bytes), &options);
});
