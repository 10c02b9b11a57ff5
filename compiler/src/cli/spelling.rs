//! The flags of glslc, DXC and GCC, respelled so that the parser takes them.

use std::ffi::OsString;

/// Whole arguments. Those that ask for what opsmith does anyway become a flag too: if one were dropped, a flag before
/// it that lacks its value would take an input for that.
const RESPELLED: [(&str, &str); 17] = [
    ("--target-env=vulkan", "--target=vulkan1.0"),
    ("--no-color", "--color=never"),
    ("-E", "--emit=preprocessed"),
    ("-M", "--emit=dependencies"),
    ("-MM", "--emit=dependencies"),
    ("-MD", "--depfile"),
    ("-MMD", "--depfile"),
    ("-MP", "--depfile-phony"),
    ("-O", "-O2"),
    ("-Os", "-O2"),
    ("-S", "--emit=asm"),
    ("-Werror", "--deny-warnings"),
    ("-mfmt=bin", "--as-usual"),
    ("-c", "--as-usual"),
    ("-fauto-bind-uniforms", "--as-usual"),
    ("-fauto-map-locations", "--as-usual"),
    ("-fpreserve-bindings", "--as-usual"),
];

/// Flags with a value, which may be joined to them.
const RENAMED: [(&str, &str); 10] = [
    ("--target-env", "--target"),
    ("-MF", "--depfile-path"),
    ("-MQ", "--depfile-target"),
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
        let Some(text) = argument.to_str().filter(|_| !past_flags) else { return argument };
        if let Some((_, ours)) = RESPELLED.iter().find(|(foreign, _)| *foreign == text) {
            return OsString::from(ours);
        }
        match RENAMED.iter().find_map(|(foreign, ours)| Some((ours, text.strip_prefix(foreign)?))) {
            Some((ours, "")) => ours.into(),
            Some((ours, value)) => format!("{ours}={}", value.strip_prefix('=').unwrap_or(value)).into(),
            // DXC's shifts are ours but for a dash, and any other is then refused by its whole name.
            None if text.starts_with("-f") => format!("-{text}").into(),
            None => argument,
        }
    };
    arguments.map(respell).collect()
}
