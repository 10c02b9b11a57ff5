//! Rules to generated code, or to a diagnostic. A file's folder says which kind of rules it holds.

use std::path::Path;
use std::sync::LazyLock;

use opsmith_codegen::{Model, Output, Source, rules};

static MODEL: LazyLock<Model> = LazyLock::new(|| Model::read(Path::new("..")).expect("the grammars are sound"));

fn compile(path: &Path, text: String) -> datatest_stable::Result<()> {
    let folder = path.parent().and_then(Path::file_name).ok_or("no folder")?.to_string_lossy();
    let source = Source::new(path.file_name().ok_or("no name")?, text);
    let mut output = Output::default();
    let actual = match rules::compile(&folder, &[source], &MODEL) {
        Ok(file) => {
            output.add(file);
            output.files().map(|(_, text)| text).collect()
        }
        Err(error) => format!("error: {error}\n"),
    };
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

datatest_stable::harness! { { test = compile, root = "rules", pattern = r"\.rules$" } }
