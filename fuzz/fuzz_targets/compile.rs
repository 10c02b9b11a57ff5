//! Whatever the readers accept is compiled or refused by name, and never fails one of the compiler's own checks.

#![no_main]

use opsmith::{CompileOptions, Module, Source};

const TARGETS: [&str; 9] = ["r600", "cayman", "gfx600", "gfx900", "gfx942", "gfx1100", "gfx1200", "spv1.6", "spirv64"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(module) = Module::read(&Source::new("input", bytes), &Default::default()) else { return };
    let choice = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>();
    let mut options = CompileOptions::default();
    (options.optimize, options.amd.check_allocation) = (choice % 4 > 0, true);
    if let Err(error) = module.into_compiled(&TARGETS[choice % TARGETS.len()].parse().unwrap(), &options) {
        assert!(!error.to_string().contains("internal error"), "{error}");
    }
});
