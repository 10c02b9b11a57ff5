//! Runs the conformance cases on the interpreter after each stage of the passes, judged by the cases' own expectations.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, ensure};
use opsmith_harness::{Context, parallel};
use opsmith_job::{Job, Number, Outcome, Scalar};
use opsmith_random::Stage;
use serde::Deserialize;

#[derive(Deserialize)]
struct Expectations {
    checks: Vec<Check>,
    #[serde(default)]
    wave: Vec<u32>,
}

#[derive(Deserialize)]
struct Check {
    arg: usize,
    #[serde(default)]
    offset: usize,
    #[serde(rename = "type")]
    scalar: Scalar,
    values: Option<Vec<serde_json::Value>>,
    file: Option<String>,
    #[serde(default)]
    ulp: f64,
    #[serde(default)]
    abs: f64,
    #[serde(default)]
    rel: f64,
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut cases = Vec::new();
    for suite in std::fs::read_dir(context.shared("cases")?)?.flatten().filter(|suite| suite.path().is_dir()) {
        cases.extend(std::fs::read_dir(suite.path())?.flatten().map(|case| case.path()));
    }
    cases.retain(|case| case.is_dir() && context.selects(&case.to_string_lossy()));
    cases.sort();
    let stages = if context.full { &Stage::ALL[..] } else { &[Stage::Lowered] };
    let report =
        |case: &std::path::PathBuf| check(case, stages).inspect_err(|error| println!("{}: {error:#}", case.display()));
    let failed = parallel(&cases, report).into_iter().filter(Result::is_err).count();
    println!("{} of {} cases pass at {stages:?}", cases.len() - failed, cases.len());
    ensure!(failed == 0, "{failed} cases fail");
    Ok(())
}

fn check(case: &Path, stages: &[Stage]) -> Result<()> {
    let mut files = std::fs::read_dir(case)?.flatten().map(|file| file.path());
    let shader = files.find(|file| file.file_stem().is_some_and(|stem| stem == "shader")).context("no shader")?;
    let source = opsmith::Source::new(shader.to_string_lossy(), std::fs::read(&shader)?);
    let module = opsmith::Module::read(&source, &Default::default())?.into_ir();
    let job = Job::parse(&std::fs::read_to_string(case.join("job.json"))?, |name| std::fs::read(case.join(name)))?;
    let expectations: Expectations = serde_json::from_str(&std::fs::read_to_string(case.join("expect.json"))?)?;
    let mut options = opsmith_interp::Options::default();
    options.subgroup_size = expectations.wave.iter().copied().find(|&size| size >= 32).unwrap_or(32);
    for &stage in stages {
        let outcome =
            stage.apply(&module, &job, options.subgroup_size).and_then(|it| opsmith_interp::run(&it, &job, &options));
        let outcome = outcome.with_context(|| format!("{stage:?}"))?;
        expectations
            .checks
            .iter()
            .try_for_each(|check| check.judge(case, &outcome))
            .with_context(|| format!("{stage:?}"))?;
    }
    Ok(())
}

impl Check {
    fn judge(&self, case: &Path, outcome: &Outcome) -> Result<()> {
        let (scalar, size) = (self.scalar, self.scalar.size());
        let mut expected = self.file.as_ref().map_or(Ok(Vec::new()), |file| std::fs::read(case.join(file)))?;
        for value in self.values.iter().flatten() {
            let bits = Number::parse(value.to_string().trim_matches('"')).and_then(|number| scalar.encode(number));
            expected.extend(&bits.ok_or_else(|| anyhow!("{value} is no {scalar}"))?.to_le_bytes()[..size]);
        }
        let actual =
            outcome.buffers.get(&self.arg).and_then(|buffer| buffer.get(self.offset..self.offset + expected.len()));
        for (place, (wanted, got)) in
            expected.chunks(size).zip(actual.context("no such bytes")?.chunks(size)).enumerate()
        {
            // Floats in the order of their values.
            let rank = |bytes: &[u8]| {
                let (bits, sign) =
                    (bytes.iter().rfold(0, |bits, &byte| bits << 8 | i128::from(byte)), 1 << (8 * size - 1));
                if bits >= sign && scalar.is_float() { sign - bits } else { bits }
            };
            let (x, y) = (scalar.decode(wanted).to_f64(), scalar.decode(got).to_f64());
            let is_near = (scalar.is_float() || self.abs > 0.0) && (x - y).abs() <= self.abs.max(self.rel * x.abs());
            let passes = rank(wanted).abs_diff(rank(got)) as f64 <= self.ulp || is_near || (x.is_nan() && y.is_nan());
            ensure!(passes, "argument {} has {y} at byte {}, not {x}", self.arg, self.offset + place * size);
        }
        Ok(())
    }
}
