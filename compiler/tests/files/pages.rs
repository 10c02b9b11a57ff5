//! Runs the commands that a Markdown page shows, with `sh`, in one folder that starts with a copy of `examples/`.
//!
//! - In a `console` block, each line that starts with `$ ` must print the lines after it, where `…` stands for any text.
//!   It may fail only if they hold `error`. A word after `console` marks a block that needs more than the page has done.
//! - In any other block, a line that starts with `opsmith` must succeed if it names `examples/`. Otherwise its files are
//!   made up, and only its usage must be right.
//!
//! `cargo run` stands for the command that was built, and other uses of Cargo and CMake are left to `crosscheck builds`.

use std::path::Path;
use std::process::Command;

use datatest_stable::Result;

pub(crate) fn check(path: &Path, text: String) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
    copy(&examples, &folder.path().join("examples"))?;
    let (mut lines, mut fence) = ((1..).zip(text.lines()).peekable(), None);
    while let Some((number, line)) = lines.next() {
        if let Some(kind) = line.strip_prefix("```") {
            fence = fence.xor(Some(kind));
            continue;
        }
        let verdict = match (fence, line.strip_prefix("$ ")) {
            (Some("console"), Some(command)) => {
                let shown = std::iter::from_fn(|| lines.next_if(|(_, line)| !line.starts_with("$ ") && *line != "```"));
                transcript(folder.path(), command, &shown.map(|(_, line)| format!("{line}\n")).collect::<String>())
            }
            (Some(_), _) => synopsis(folder.path(), line),
            (None, _) => line.strip_prefix("    ").map_or(Ok(()), |line| synopsis(folder.path(), line)),
        };
        verdict.map_err(|error| format!("{}:{number}: {error}", path.display()))?;
    }
    Ok(())
}

/// The README, which builds `_example`. Finding it by a pattern would mean walking the whole checkout.
pub(crate) fn readme(_example: &Path) -> Result<()> {
    check(Path::new("README.md"), std::fs::read_to_string("../README.md")?)
}

fn transcript(folder: &Path, command: &str, shown: &str) -> Result<()> {
    let Some(command) = ours(command) else { return Ok(()) };
    let (status, printed) = run(folder, &command)?;
    if (status == Some(0) || shown.contains("error")) && matches(shown, &printed) {
        return Ok(());
    }
    eprintln!("{printed}");
    Err(format!("`{command}` ended with {status:?}, and did not print what is shown").into())
}

fn synopsis(folder: &Path, line: &str) -> Result<()> {
    let Some(command) = ours(line).filter(|command| command.starts_with("opsmith ")) else { return Ok(()) };
    let (status, printed) = run(folder, &command.replace(['[', ']'], ""))?;
    match status {
        Some(0) => Ok(()),
        Some(1) if !command.contains("examples/") => Ok(()),
        _ => Err(format!("`{command}` ended with {status:?}: {printed}").into()),
    }
}

/// The command as it is run here, unless it would build something.
fn ours(command: &str) -> Option<String> {
    match command.split_once("cargo run ").and_then(|(_, rest)| rest.split_once("-- ")) {
        Some((_, arguments)) => Some(format!("opsmith {arguments}")),
        None => (!["cargo ", "cmake "].iter().any(|tool| command.starts_with(tool))).then(|| command.to_owned()),
    }
}

fn run(folder: &Path, command: &str) -> Result<(Option<i32>, String)> {
    let beside = Path::new(env!("CARGO_BIN_EXE_opsmith")).parent().ok_or("no folder")?;
    let script = format!("exec 2>&1; PATH=\"$1:$PATH\"; unset CLICOLOR_FORCE; {command}");
    let done = Command::new("sh").args(["-c", &script, "sh"]).arg(beside).current_dir(folder).output()?;
    Ok((done.status.code(), String::from_utf8_lossy(&done.stdout).into_owned()))
}

fn matches(shown: &str, printed: &str) -> bool {
    // A line that is only a gap may stand for no line at all.
    let shown = format!("\n{shown}").replace("\n…\n", "…\n");
    let mut pieces = shown.split('…');
    let (printed, first, last) = (format!("\n{printed}"), pieces.next().unwrap_or(""), pieces.next_back());
    let rest = printed.strip_prefix(first);
    let rest = rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)));
    rest.is_some_and(|rest| last.map_or(rest.is_empty(), |last| rest.ends_with(last)))
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.is_file() {
        return std::fs::copy(from, to).map(drop);
    }
    std::fs::create_dir(to)?;
    let names = std::fs::read_dir(from)?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    names.iter().filter(|name| *name != "target").try_for_each(|name| copy(&from.join(name), &to.join(name)))
}
