//! IR text is read or refused, and a module that verifies prints as text that verifies too.

#![no_main]

use opsmith::ir::{text, verify};

libfuzzer_sys::fuzz_target!(|source: &str| {
    if let Some(module) = text::parse(source).ok().filter(|module| verify(module).is_ok()) {
        let printed = text::print(&module);
        if let Err(fault) = text::parse(&printed).and_then(|again| verify(&again)) {
            panic!("{fault:?} in\n{printed}");
        }
    }
});
