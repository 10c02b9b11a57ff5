//! File tests of the whole product: `tests/commands` through the command, and `tests/builtins` through the library.

mod builtins;
mod commands;

datatest_stable::harness! {
    { test = commands::check, root = "../tests/commands", pattern = r"\.(ll|ir|spvasm|vert|frag|comp|glsl|wgsl|hlsl|txt)$" },
    { test = builtins::check, root = "../tests/builtins", pattern = r"\.txt$" },
}

/// The processors on whose simulators programs are run.
const PROCESSORS: [&str; 2] = ["gfx900", "gfx1100"];
