//! Grammars and rules generate the same code however an editor has saved them.

use std::error::Error;
use std::fs;
use std::path::Path;

use opsmith_codegen::Model;

/// Copies a folder. Imported files have checksums and stay as they are; each of ours gets a byte-order mark, CRLF, tabs
/// and no final newline.
fn save(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    let is_imported = from.join("release.json").exists();
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        let (from, to) = (from.join(&name), to.join(&name));
        if from.is_dir() {
            save(&from, &to)?;
        } else if is_imported {
            fs::copy(from, to)?;
        } else {
            let text = fs::read_to_string(&from)?.trim_end().replace("\n  ", "\n\t").replace('\n', "\r\n");
            let comment = if from.extension() == Some("rules".as_ref()) { "\t// größe" } else { "" };
            fs::write(to, format!("\u{feff}{text}{comment}"))?;
        }
    }
    Ok(())
}

#[test]
fn the_committed_code_comes_out() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let root = folder.path().join("größe 1");
    save(Path::new("../grammars"), &root.join("grammars"))?;
    let output = Model::read(&root)?.emit()?;
    for (path, text) in output.files() {
        assert!(fs::read_to_string(Path::new("..").join(path))? == text, "{} differs", path.display());
    }
    assert!(output.files().count() > 20);
    Ok(())
}
