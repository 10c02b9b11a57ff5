//! The single-dash flags of glslc and DXC, respelled so that the parser takes them.

use std::ffi::OsString;

const RESPELLED: [(&str, &str); 11] = [
    ("-fshader-stage", "--stage"),
    ("-fentry-point", "--entry"),
    ("--target-env", "--target"),
    ("--no-color", "--color=never"),
    ("-MD", "--depfile"),
    ("-MF", "--depfile-path"),
    ("-MT", "--depfile-target"),
    ("-Werror", "--deny-warnings"),
    ("-O", "-O2"),
    ("-Os", "-O2"),
    ("-S", "--emit=asm"),
];

/// These ask for what opsmith does anyway.
const IMPLIED: [&str; 3] = ["-c", "-fauto-bind-uniforms", "-fauto-map-locations"];

pub(super) fn standardize(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut past_flags = false;
    let respell = |argument: OsString| {
        past_flags |= argument == "--";
        let Some(text) = argument.to_str().filter(|_| !past_flags) else { return Some(argument) };
        let (flag, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        match RESPELLED.iter().find(|(foreign, _)| *foreign == flag) {
            Some((_, ours)) => Some(format!("{ours}{value}").into()),
            None if flag.starts_with("-fvk-") => Some(format!("-{text}").into()),
            None => (!IMPLIED.contains(&text)).then_some(argument),
        }
    };
    arguments.filter_map(respell).collect()
}
