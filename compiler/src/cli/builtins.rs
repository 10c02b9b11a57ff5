//! Puts [`opsmith_glsl::trim_builtins`] in the way of the text that glslang is about to scan.
//!
//! glslang has no hook there, so the build script has the linker send the calls of one method here. The version of
//! `glslang-sys` is pinned for the sake of that method's name and of [`Scanner`].

#![expect(unsafe_code, reason = "a small shader compiles ten times as fast; see docs/performance.md")]

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

/// The first fields of `glslang::TInputScanner`.
#[repr(C)]
struct Scanner {
    vtable: *const c_void,
    count: c_int,
    texts: *mut *const u8,
    lengths: *mut usize,
}

unsafe extern "C" {
    /// `glslang::TPpContext::setInput`.
    #[link_name = "__real__ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb"]
    fn set_input(preprocessor: *mut c_void, scanner: *mut Scanner, version_is_error: bool);
}

thread_local! {
    /// What glslang is scanning. It finishes one text before it starts the next.
    static TRIMMED: RefCell<String> = const { RefCell::new(String::new()) };
}

#[unsafe(export_name = "__wrap__ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb")]
unsafe extern "C" fn set_trimmed_input(preprocessor: *mut c_void, scanner: *mut Scanner, version_is_error: bool) {
    // SAFETY: glslang passes a scanner that has read nothing yet. A shader comes with preambles, so a lone text is the
    // built-in one, whose address and length are in two writable arrays on the caller's stack.
    unsafe {
        let Scanner { count, texts, lengths, .. } = *scanner;
        if count == 1
            && let Ok(text) = str::from_utf8(std::slice::from_raw_parts(*texts, *lengths))
            && let Some(trimmed) = opsmith_glsl::trim_builtins(text)
        {
            (*texts, *lengths) = (trimmed.as_ptr(), trimmed.len());
            TRIMMED.set(trimmed);
        }
        set_input(preprocessor, scanner, version_is_error);
    }
}
