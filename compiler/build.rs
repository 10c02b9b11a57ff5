//! Tells the linker how to make the command start sooner, where it is known to understand. The library is not affected.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(wraps_glslang)");
    let is = |name: &str, value: &str| var(name).is_ok_and(|actual| actual == value);
    let is_native = var("HOST") == var("TARGET");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if !(is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && is_native) || is_static {
        return;
    }
    // The tables are full of pointers, which a position-independent program must patch at each start.
    link("-no-pie");
    if is("CARGO_FEATURE_GLSL", "1") {
        // See src/cli/builtins.rs.
        link("-Wl,--wrap=_ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb");
        println!("cargo::rustc-cfg=wraps_glslang");
        // Loading libstdc++ takes longer than compiling a small kernel. The linker takes the first one that it finds.
        if let (Some(archive), Ok(folder)) = (static_libstdcxx(), var("OUT_DIR"))
            && std::fs::copy(archive, Path::new(&folder).join("libstdc++.a")).is_ok()
        {
            link(&format!("-L{folder}"));
        }
    }
}

fn link(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

/// The archive that belongs to the C++ compiler, if it is installed.
fn static_libstdcxx() -> Option<PathBuf> {
    let compiler = var("CXX").unwrap_or_else(|_| "c++".to_owned());
    let mut words = compiler.split_whitespace();
    let answer = Command::new(words.next()?).args(words).arg("-print-file-name=libstdc++.a").output().ok()?;
    Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
