//! Made-up releases, which the test `updates` and the crosscheck of that name share.

use std::error::Error;
use std::path::Path;

use serde_json::Value;

pub(crate) type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

pub(crate) const SPIRV_RELEASE: &str = "9.0.0.0";
pub(crate) const SET_ROW: &str = r#"{"file": "extinst.madeup.grammar.json", "rust": "MadeUp", "import": "MadeUp.1"}"#;

pub(crate) const AMD_RELEASE: &str = "99.0.0";
pub(crate) const PROCESSOR_ROW: &str = r#"{"name": "gfx1109", "elf_machine": 250, "reviewed": true}"#;

/// Copies the files under `from`, but for those in `target` and `.git`.
pub(crate) fn copy(from: &Path, to: &Path) -> Outcome {
    std::fs::create_dir_all(to)?;
    for entry in std::fs::read_dir(from)? {
        let (entry, to) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        match entry.is_dir() {
            true if entry.ends_with("target") || entry.ends_with(".git") => {}
            true => copy(&entry, &to)?,
            false => std::fs::write(to, std::fs::read(entry)?)?,
        }
    }
    Ok(())
}

/// Puts `row` first in a table of an overlay.
pub(crate) fn add_row(overlay: &Path, table: &str, row: &str) -> Outcome {
    let (text, opening) = (std::fs::read_to_string(overlay)?, format!("\"{table}\": ["));
    let (before, after) = text.split_once(&opening).ok_or("no such table")?;
    let comma = if after.trim_start().starts_with(']') { "" } else { "," };
    Ok(std::fs::write(overlay, format!("{before}{opening}\n{row}{comma}{after}"))?)
}

/// Changes the core grammar in `folder`.
pub(crate) fn edit_core(folder: &Path, edit: impl FnOnce(&mut Value) -> Option<()>) -> Outcome {
    let path = folder.join("spirv.core.grammar.json");
    let mut core = serde_json::from_slice(&std::fs::read(&path)?)?;
    edit(&mut core).ok_or("the core grammar has another shape")?;
    Ok(std::fs::write(path, serde_json::to_string_pretty(&core)?)?)
}

/// The member of `list` whose `key` is `name`.
pub(crate) fn find<'a>(list: &'a mut Value, key: &str, name: &str) -> Option<&'a mut Value> {
    list.as_array_mut()?.iter_mut().find(|member| member[key] == name)
}

/// Writes to `folder` the release that `root` has, with an instruction, a mask, a capability and an extended set more.
pub(crate) fn spirv_release(root: &Path, folder: &Path) -> Outcome {
    let fixtures = root.join("tests/updates/spirv");
    copy(&root.join("grammars/spirv/khronos"), folder)?;
    std::fs::copy(fixtures.join("extinst.madeup.grammar.json"), folder.join("extinst.madeup.grammar.json"))?;
    let additions: Value = serde_json::from_slice(&std::fs::read(fixtures.join("core-additions.json"))?)?;
    let extend = |list: &mut Value, name: &str| {
        list.as_array_mut().zip(additions[name].as_array()).map(|(list, more)| list.extend_from_slice(more))
    };
    edit_core(folder, |core| {
        extend(&mut core["instructions"], "instructions")?;
        extend(&mut core["operand_kinds"], "operand_kinds")?;
        extend(&mut find(&mut core["operand_kinds"], "kind", "Capability")?["enumerants"], "capabilities")
    })
}
