//! Single AMD instructions, and the tables and overlays that they come from.

use std::fmt::Write;
use std::path::Path;

use datatest_stable::Result;
use opsmith_codegen::{Output, Source, amd};
use opsmith_isa::{Inst, Target, WaveSize};

/// `gfx1100` or `gfx1100-wave64`.
fn target(name: &str) -> Result<Target> {
    let (id, wave) = name.split_once("-wave").map_or((name, None), |(id, lanes)| (id, lanes.parse().ok()));
    let target: Target = id.parse()?;
    Ok(target.with_wave(wave.and_then(WaveSize::from_lanes).unwrap_or(target.wave))?)
}

/// An instruction's words, and the text that they decode to.
fn round_trip(inst: &Inst, target: Target) -> Result<(String, String)> {
    let (code, mut bytes, mut text) = (opsmith_isa::encode(inst, target)?, Vec::new(), String::new());
    code.append_to(&mut bytes);
    opsmith_isa::decode(&bytes, target)?.print(target, &mut text);
    Ok((code.words().iter().map(|word| format!("{word:08x}")).collect::<Vec<_>>().join(" "), text))
}

/// What LLVM 22 said: `WORDS =` before a line that goes both ways, `WORDS <` before one that only assembles, and
/// `refused <`. `BLESS=1 cargo xtask crosscheck amd-instructions` records them.
fn recorded(path: &Path, text: String) -> Result<()> {
    let target = target(&path.file_stem().ok_or("no name")?.to_string_lossy())?;
    for row in text.lines() {
        let (verdict, line) = row.split_once('\t').ok_or("a row needs a tab")?;
        let ours = match opsmith_isa::parse(line, target) {
            Ok(inst) => {
                let (words, printed) = round_trip(&inst, target)?;
                format!("{words} {}", if verdict.ends_with('=') && printed == line { '=' } else { '<' })
            }
            Err(_) => "refused <".into(),
        };
        assert_eq!(ours, verdict, "{line}");
    }
    Ok(())
}

/// Each line to its words and usual text, or to a diagnostic. `target`, `shortest` and `explain` are commands.
fn lines(path: &Path, text: String) -> Result<()> {
    let (mut current, mut actual) = (target("gfx1100")?, String::new());
    for line in text.lines() {
        writeln!(actual, "{line}")?;
        let (command, argument) = line.split_once(' ').unwrap_or((line, ""));
        let instruction = if command == "shortest" { argument } else { line };
        match (command, opsmith_isa::parse(instruction, current)) {
            ("" | ";", _) => {}
            ("target", _) => current = target(argument)?,
            ("explain", _) => actual += &opsmith_isa::explain(argument, Some(current)).ok_or("no such instruction")?,
            (_, Ok(inst)) => {
                let inst = if command == "shortest" { opsmith_isa::shortest(&inst, current)? } else { inst };
                let (words, printed) = round_trip(&inst, current)?;
                assert_eq!(round_trip(&opsmith_isa::parse(&printed, current)?, current)?.0, words, "{printed}");
                writeln!(actual, "    {words}  {printed}\n    {inst:?}")?;
            }
            (_, Err(error)) => {
                let carets = "^".repeat(error.span.len().max(1));
                writeln!(actual, "{}{carets} {error}", " ".repeat(error.span.start))?;
            }
        }
    }
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

/// Rows that are put at the top of files in grammars/amd, as `FILE ROW`, to a diagnostic or to the generated lines
/// that speak of something made up. With `sealed`, the checksums of imported files still hold.
fn edits(path: &Path, text: String) -> Result<()> {
    let open = |file: &str| {
        let mut content = Source::read(Path::new(".."), file)?.text().to_owned();
        for (name, row) in text.lines().filter_map(|line| line.split_once(' ')) {
            if file.strip_prefix("grammars/amd/") == Some(name) {
                content = content.replacen("[\n", &format!("[\n{row},\n"), 1);
            }
        }
        if file.ends_with("release.json") && !text.lines().any(|line| line == "sealed") {
            content = content.replace(".json\":", ".unchecked\":");
        }
        Ok(Source::new(file, content))
    };
    let mut output = Output::default();
    let actual = match amd::Model::read_with(&open).and_then(|model| model.emit(&mut output)) {
        Ok(()) => {
            let lines = output
                .files()
                .flat_map(|(_, text)| text.lines())
                .filter(|line| line.to_lowercase().replace('_', "").contains("madeup"));
            // Numbers are indices and masks, which any other edit changes.
            let is_stable =
                |word: &&str| !word.trim_start_matches(['(', '[', '&']).starts_with(|c: char| c.is_ascii_digit());
            lines
                .map(|line| {
                    line.split("Run(")
                        .take(1)
                        .flat_map(str::split_whitespace)
                        .filter(is_stable)
                        .collect::<Vec<_>>()
                        .join(" ")
                        + "\n"
                })
                .collect()
        }
        Err(error) => format!("error: {}\n", error.to_string().split(", on line").next().unwrap_or_default()),
    };
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

/// LLVM's records to tables, or to a diagnostic.
fn records(path: &Path, text: String) -> Result<()> {
    let actual = match amd::import(Path::new(path.file_name().ok_or("no name")?), text.as_bytes(), "22.1.8") {
        Ok(output) => {
            let tables = output.files().filter(|(path, _)| !path.ends_with("release.json"));
            tables.map(|(path, text)| format!("== {}\n{text}", path.display())).collect()
        }
        Err(error) => format!("error: {error}\n"),
    };
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

datatest_stable::harness! {
    { test = recorded, root = "amd-instructions/recorded", pattern = r"\.txt$" },
    { test = lines, root = "amd-instructions/lines", pattern = r"\.txt$" },
    { test = edits, root = "amd-tables/edits", pattern = r"\.txt$" },
    { test = records, root = "amd-tables/records", pattern = r"\.txt$" },
}
