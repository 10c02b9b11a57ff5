//! Rules, and grammars of the IR, to generated code or to a diagnostic.

use std::path::Path;
use std::sync::LazyLock;

use opsmith_codegen::{Model, Output, Result, Source, ir, rules};

static MODEL: LazyLock<Model> = LazyLock::new(|| Model::read(Path::new("..")).expect("the grammars are sound"));

fn check(
    path: &Path,
    text: String,
    generate: impl FnOnce(Source, &mut Output) -> Result<()>,
) -> datatest_stable::Result<()> {
    let mut output = Output::default();
    let actual = match generate(Source::new(path.file_name().ok_or("no name")?, text), &mut output) {
        Ok(()) => output.files().map(|(_, text)| text).collect(),
        Err(error) => format!("error: {error}\n"),
    };
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

/// A file's folder says which kind of rules it holds.
fn compile(path: &Path, text: String) -> datatest_stable::Result<()> {
    let folder = path.parent().and_then(Path::file_name).ok_or("no folder")?.to_string_lossy();
    check(path, text, |source, output| rules::compile(&folder, &[source], &MODEL).map(|file| output.add(file)))
}

fn grammar(path: &Path, text: String) -> datatest_stable::Result<()> {
    check(path, text, |source, output| ir::Model::parse(&source)?.emit(output))
}

datatest_stable::harness! {
    { test = compile, root = "rules", pattern = r"\.rules$" },
    { test = grammar, root = "grammars/ir", pattern = r"\.json$" },
}
