//! Support for the file tests: one file is one test, and `BLESS=1` rewrites expectations.

use std::path::Path;

/// Compares `actual` with the file at `expectation`, or writes it there when `BLESS=1` is set.
pub fn expect(expectation: &Path, actual: &str) -> Result<(), Box<dyn std::error::Error>> {
    if std::env::var_os("BLESS").is_some_and(|value| value == "1") {
        return Ok(std::fs::write(expectation, actual)?);
    }
    let name = expectation.display().to_string();
    let expected = std::fs::read_to_string(expectation).map_err(|error| format!("{name}: {error}; try BLESS=1"))?;
    if expected == actual {
        return Ok(());
    }
    eprintln!("{}", similar::TextDiff::from_lines(expected.as_str(), actual).unified_diff().header(&name, "actual"));
    Err(format!("{name} differs; if the change is right, run the test with BLESS=1").into())
}

/// One variation on a module in SPIR-V assembly.
#[derive(Debug)]
pub struct Edit<'t> {
    /// The line that states it.
    pub line: &'t str,
    /// The target, and then flags of spirv-val.
    pub arguments: Vec<&'t str>,
    /// The module after it.
    pub text: String,
}

/// The edits that a module lists in lines such as `;; vulkan1.3 --flag: OLD => NEW && OLD => NEW`. Each `OLD` is replaced
/// where it first occurs, and a line with none stands for the module as it is.
pub fn edits(file: &str) -> Result<Vec<Edit<'_>>, String> {
    let module = file.split("\n;; ").next().unwrap_or_default();
    let edit = |line| {
        let (arguments, changes) = str::split_once(line, ':').ok_or(format!("`{line}` has no colon"))?;
        let mut text = module.to_owned();
        for (old, new) in changes.split("&&").filter_map(|change| change.split_once("=>")) {
            let start = text.find(old.trim()).ok_or(format!("the module has no `{}`", old.trim()))?;
            text.replace_range(start..start + old.trim().len(), new.trim());
        }
        Ok(Edit { line, arguments: arguments.split_whitespace().collect(), text })
    };
    file.lines().filter_map(|line| line.strip_prefix(";; ")).map(edit).collect()
}
