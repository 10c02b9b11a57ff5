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
    link_statically("libgcc_eh.a", "libgcc_s.a");
    if is("CARGO_FEATURE_GLSL", "1") {
        // See src/cli/builtins.rs.
        link("-Wl,--wrap=_ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb");
        println!("cargo::rustc-cfg=wraps_glslang");
        link_statically("libstdc++.a", "libstdc++.a");
    }
}

fn link(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

/// Loading a shared library takes as long as compiling a small kernel. The linker takes the first `name` that it finds.
fn link_statically(archive: &str, name: &str) {
    if let (Some(archive), Ok(folder)) = (find_archive(archive), var("OUT_DIR"))
        && std::fs::copy(archive, Path::new(&folder).join(name)).is_ok()
    {
        link(&format!("-L{folder}"));
    }
}

/// An archive that belongs to the C++ compiler, if both are installed.
fn find_archive(name: &str) -> Option<PathBuf> {
    let compiler = var("CXX").unwrap_or_else(|_| "c++".to_owned());
    let mut words = compiler.split_whitespace();
    let answer = Command::new(words.next()?).args(words).arg(format!("-print-file-name={name}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
