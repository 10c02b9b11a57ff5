//! File tests of the whole product: `tests/commands` and the manual through the command, and `tests/builtins` through the
//! library.

mod builtins;
mod commands;
mod pages;

datatest_stable::harness! {
    { test = commands::check, root = "../tests/commands", pattern = r"\.(ll|ir|spvasm|vert|frag|comp|glsl|wgsl|hlsl|s|txt)$" },
    { test = builtins::check, root = "../tests/builtins", pattern = r"\.txt$" },
    { test = pages::check, root = "../docs", pattern = r"\.md$" },
    { test = pages::check, root = "../examples", pattern = r"^README\.md$" },
    { test = pages::check, root = "../tests/transcripts", pattern = r"\.md$" },
    { test = pages::readme, root = "../examples", pattern = r"^saxpy\.comp$" },
}

/// The processors on whose simulators programs are run.
const PROCESSORS: [&str; 2] = ["gfx900", "gfx1100"];
