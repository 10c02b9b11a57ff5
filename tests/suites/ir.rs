//! IR to IR, IR to a diagnostic, and programs to their results.

use std::path::Path;

use opsmith_ir::{Diagnostic, Module, text, verify};
use opsmith_job::Job;
use opsmith_opt::Level;
use opsmith_random::{Machine, Stage, check_passes};

fn read(source: &str) -> Result<Module, Diagnostic> {
    text::parse(source).and_then(|module| verify(&module).map(|()| module))
}

/// The job in a line that starts with `// job:`.
fn job(source: &str) -> datatest_stable::Result<Job> {
    let Some(json) = source.lines().find_map(|line| line.strip_prefix("// job:")) else { return Ok(Job::new([1; 3])) };
    Ok(Job::parse(json, |_| Err(std::io::ErrorKind::Unsupported.into()))?)
}

/// A file's folder says how far it is taken. What is printed must read back as itself.
fn transform(path: &Path, source: String) -> datatest_stable::Result<()> {
    let stage = match path.parent().and_then(Path::file_name).and_then(|folder| folder.to_str()) {
        Some("text") => Stage::Text,
        Some("optimize") => Stage::Optimized(Level::Full),
        _ => Stage::Lowered,
    };
    let job = job(&source)?;
    let actual = match read(&source).and_then(|module| stage.apply(&module, &job, 32)) {
        Ok(module) => {
            let printed = text::print(&module);
            assert_eq!(text::print(&read(&printed)?), printed);
            printed
        }
        Err(fault) => format!("error: {fault}\n"),
    };
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

/// Each paragraph is a module, less its first line, that must be refused.
fn refuse(path: &Path, source: String) -> datatest_stable::Result<()> {
    let mut actual = String::new();
    for paragraph in source.split("\n\n") {
        let module = read(&format!("opsmith-ir 1 {paragraph}"));
        let fault = module.and_then(|module| Stage::Lowered.apply(&module, &Job::new([1; 3]), 32)).err();
        actual +=
            &format!("{}\n{}\n", paragraph.lines().next().unwrap_or_default(), fault.ok_or("a module was accepted")?);
    }
    opsmith_tests::expect(&path.with_extension("expected"), &actual)
}

/// The interpreter gives the expected words, and so do the passes and the code for each generation.
fn run(path: &Path, source: String) -> datatest_stable::Result<()> {
    let (module, job) = (read(&source)?, job(&source)?);
    let mut options = opsmith_interp::Options::default();
    options.step_limit = 100_000;
    let outcome = match opsmith_interp::run(&module, &job, &options) {
        Ok(outcome) => outcome,
        Err(fault) => return opsmith_tests::expect(&path.with_extension("expected"), &format!("error: {fault}\n")),
    };
    let mut actual = String::new();
    for (index, bytes) in outcome.buffers.iter().filter(|(index, bytes)| job.args[**index].bytes != **bytes) {
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).to_string()).collect();
        actual += &format!("argument {index}:\n");
        words.chunks(16).for_each(|line| actual += &format!("  {}\n", line.join(" ")));
    }
    opsmith_tests::expect(&path.with_extension("expected"), &actual)?;
    [-1, 1].into_iter().try_for_each(|nudge| check_passes(&module, &job, 32, nudge))?;
    if path.parent().is_some_and(|folder| folder.ends_with("terascale")) {
        return Ok((0..2).try_for_each(|number| Machine::terascale(number).check(&module, &job))?);
    }
    Ok((0..Machine::PROCESSORS).try_for_each(|number| Machine::numbered(number).check(&module, &job))?)
}

datatest_stable::harness! {
    { test = transform, root = "ir", pattern = r"^(text|optimize|lower)/.*\.ir$" },
    { test = refuse, root = "ir", pattern = r"^refused/.*\.ir$" },
    { test = run, root = "programs", pattern = r"\.ir$" },
}
