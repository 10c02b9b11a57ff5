//! Any bytes are read or refused as a code object, or printed as the bare code of a processor.

#![no_main]

use opsmith_isa::object::{self, CodeObject};
use opsmith_isa::{Processor, Target, dis};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if object::is_amd(bytes) {
        _ = dis::disassemble(bytes, &Default::default());
        if let Ok(object) = CodeObject::read(bytes) {
            object.validate();
            object.info().to_string();
        }
    } else if let Some((&choice, code)) = bytes.split_first()
        && let Some(processor) = Processor::all().nth(choice.into())
    {
        dis::disassemble_raw(code, Target::new(processor), &Default::default());
    }
});
