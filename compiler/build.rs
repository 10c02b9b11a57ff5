//! Tells the linker how to make the command start sooner, where it is known to understand. The library is not affected.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

const GLIBC: [&str; 2] = ["libc.a", "libm.a"];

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
    println!("cargo::rerun-if-env-changed=OPSMITH_SHARED_LIBRARIES");
    let is_shared = var("OPSMITH_SHARED_LIBRARIES").is_ok();
    let has_libstdcxx = !is("CARGO_FEATURE_GLSL", "1") || !is_shared && link_statically("libstdc++.a", "libstdc++.a");
    let has_libgcc = !is_shared && link_statically("libgcc_eh.a", "libgcc_s.a");
    if has_libstdcxx && has_libgcc && is("CARGO_CFG_TARGET_ARCH", "x86_64") && has_static_glibc() {
        GLIBC.iter().for_each(|archive| _ = link_statically(archive, archive));
        ["-static", "-Wl,--start-group", "-lgcc_eh", "-lgcc", "-lc", "-Wl,--end-group"].into_iter().for_each(link);
    }
    if is("CARGO_FEATURE_GLSL", "1") {
        // See src/cli/builtins.rs.
        link("-Wl,--wrap=_ZN7glslang10TPpContext8setInputERNS_13TInputScannerEb");
        println!("cargo::rustc-cfg=wraps_glslang");
    }
}

/// Whether glibc's archives are installed, and of 2.34 or later. Before that, static C++ programs lost their threads.
fn has_static_glibc() -> bool {
    let is_empty = |archive: PathBuf| std::fs::read(archive).is_ok_and(|bytes| bytes == b"!<arch>\n");
    GLIBC.iter().all(|archive| find_archive(archive).is_some()) && find_archive("libpthread.a").is_some_and(is_empty)
}

fn link(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

/// Loading a shared library takes as long as compiling a small kernel. The linker takes the first `name` that it finds.
fn link_statically(archive: &str, name: &str) -> bool {
    let (Some(archive), Ok(folder)) = (find_archive(archive), var("OUT_DIR")) else { return false };
    link(&format!("-L{folder}"));
    std::fs::copy(archive, Path::new(&folder).join(name)).is_ok()
}

/// An archive that belongs to the C++ compiler, if both are installed.
fn find_archive(name: &str) -> Option<PathBuf> {
    let compiler = var("CXX").unwrap_or_else(|_| "c++".to_owned());
    let mut words = compiler.split_whitespace();
    let answer = Command::new(words.next()?).args(words).arg(format!("-print-file-name={name}")).output().ok()?;
    Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim())).filter(|path| path.is_absolute())
}
