//! The flags of glslc, DXC and GCC, respelled so that the parser takes them.

use std::ffi::OsString;

/// Whole arguments. Those with no respelling ask for what opsmith does anyway.
const RESPELLED: [(&str, Option<&str>); 17] = [
    ("--target-env=vulkan", Some("--target=vulkan1.0")),
    ("--no-color", Some("--color=never")),
    ("-E", Some("--emit=preprocessed")),
    ("-M", Some("--emit=dependencies")),
    ("-MM", Some("--emit=dependencies")),
    ("-MD", Some("--depfile")),
    ("-MMD", Some("--depfile")),
    ("-MP", Some("--depfile-phony")),
    ("-O", Some("-O2")),
    ("-Os", Some("-O2")),
    ("-S", Some("--emit=asm")),
    ("-Werror", Some("--deny-warnings")),
    ("-mfmt=bin", None),
    ("-c", None),
    ("-fauto-bind-uniforms", None),
    ("-fauto-map-locations", None),
    ("-fpreserve-bindings", None),
];

/// Flags with a value, which may be joined to them.
const RENAMED: [(&str, &str); 9] = [
    ("--target-env", "--target"),
    ("-MF", "--depfile-path"),
    ("-MT", "--depfile-target"),
    ("-fdebug-prefix-map", "--prefix-map"),
    ("-ffile-prefix-map", "--prefix-map"),
    ("-fentry-point", "--entry"),
    ("-fshader-stage", "--stage"),
    ("-mfmt", "--emit"),
    ("-std", "--std"),
];

pub(super) fn standardize(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut past_flags = false;
    let respell = |argument: OsString| {
        past_flags |= argument == "--";
        let Some(text) = argument.to_str().filter(|_| !past_flags) else { return Some(argument) };
        if let Some((_, ours)) = RESPELLED.iter().find(|(foreign, _)| *foreign == text) {
            return ours.map(OsString::from);
        }
        Some(match RENAMED.iter().find_map(|(foreign, ours)| Some((ours, text.strip_prefix(foreign)?))) {
            Some((ours, "")) => ours.into(),
            Some((ours, value)) => format!("{ours}={}", value.strip_prefix('=').unwrap_or(value)).into(),
            None if text.starts_with("-fvk-") => format!("-{text}").into(),
            None => argument,
        })
    };
    arguments.filter_map(respell).collect()
}
