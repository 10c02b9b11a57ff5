//! `cargo xtask coverage`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use opsmith_codegen::support::{RECORD, Recorded, Support};
use opsmith_codegen::{Model, Output};

use crate::{cargo, print};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// List each instruction of this processor
    #[arg(long, value_name = "PROCESSOR")]
    target: Option<String>,
    /// Do not run the tests to find the rules that none of them fires
    #[arg(long)]
    no_rules: bool,
    /// Only bring docs/support.json, from which `regen` writes docs/support.md, up to date
    #[arg(long, conflicts_with_all = ["target", "check"])]
    record: bool,
    /// Only fail if docs/support.json is out of date
    #[arg(long, conflicts_with = "target")]
    check: bool,
}

pub(crate) fn run(root: &Path, options: &Options) -> Result<()> {
    let model = Model::read(root)?;
    let mut ask = cargo(root);
    let answer = ask
        .args(["run", "--quiet", "--package", "opsmith-sim", "--example", "simulated"])
        .stderr(Stdio::inherit())
        .output();
    let answer = answer.context("cannot start cargo")?;
    ensure!(answer.status.success(), "the simulator does not build");
    let recorded = Recorded::take(root, &model, &String::from_utf8(answer.stdout)?)?;
    if options.check {
        ensure!(Recorded::read(root)? == recorded, "{RECORD} is out of date; run `cargo xtask coverage --record`");
        return Ok(());
    }
    let mut output = Output::default();
    output.add_text(RECORD, recorded.to_json());
    let support = Support::new(&model, recorded)?;
    if options.record {
        support.emit(&mut output);
        output.write(root)?.iter().for_each(|path| println!("updated {}", path.display()));
        return Ok(());
    }
    if let Some(name) = &options.target {
        return print(&support.instructions(name).with_context(|| format!("`{name}` is not an AMD processor"))?);
    }
    print(&support.summary())?;
    if options.no_rules { Ok(()) } else { print(&unfired(root, &support)?) }
}

/// Runs the tests, whose build logs each rule that fires, and lists the others.
fn unfired(root: &Path, support: &Support) -> Result<String> {
    eprintln!("running the tests, to see which rules they fire");
    let log = std::path::absolute(root.join("target/fired-rules.txt"))?;
    std::fs::create_dir_all(root.join("target"))?;
    std::fs::write(&log, "")?;
    let mut tests = cargo(root);
    tests.args(["test", "--quiet", "--workspace", "--tests", "--no-fail-fast"]).env("OPSMITH_RULE_LOG", &log);
    let passed = tests.stdout(Stdio::null()).status().context("cannot start cargo")?.success();
    let log = std::fs::read_to_string(log)?;
    ensure!(passed || !log.is_empty(), "the tests do not run");
    let fired: BTreeSet<_> = log.lines().collect();
    // The members of a family share a line, which counts as fired when any of them is.
    let mut files: BTreeMap<_, BTreeMap<_, bool>> = BTreeMap::new();
    for rule in &support.rules {
        let is_fired = fired.contains(format!("{}:{}", rule.file, rule.line).as_str());
        files.entry(&rule.file).or_default().insert(rule.line, is_fired);
    }
    let mut text = format!("\n## Rules that no test fires{}\n\n", if passed { "" } else { " (some tests failed)" });
    for (file, lines) in &files {
        let idle: Vec<_> = lines.iter().filter(|(_, is_fired)| !**is_fired).map(|(line, _)| line.to_string()).collect();
        if !idle.is_empty() {
            text += &format!("- {file}, {} of {}: {}\n", idle.len(), lines.len(), idle.join(" "));
        }
    }
    let all = || files.values().flat_map(BTreeMap::values);
    Ok(format!("{text}\nThe tests fire {} of {} rules.\n", all().filter(|is_fired| **is_fired).count(), all().count()))
}
