//! Support for the file tests: one file is one test, and `BLESS=1` rewrites expectations.

use std::path::Path;

/// Compares `actual` with the file at `expectation`, or writes it there when `BLESS=1` is set.
pub fn expect(expectation: &Path, actual: &str) -> datatest_stable::Result<()> {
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
