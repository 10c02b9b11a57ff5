//! A conformance case: its program, its job, and the judging of its results.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use opsmith_harness::Context;
use opsmith_job::{Job, Number, Outcome, Scalar};
use serde::Deserialize;
use serde_json::value::RawValue;

pub(super) struct Case {
    /// The suite and the case, as `tinygrad-sum_0`.
    pub name: String,
    pub folder: PathBuf,
    pub job: Job,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Expectation {
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Check {
    arg: usize,
    #[serde(default)]
    offset: usize,
    #[serde(rename = "type")]
    scalar: Scalar,
    #[serde(default)]
    values: Vec<Box<RawValue>>,
    file: Option<String>,
    #[serde(default)]
    ulp: f64,
    #[serde(default)]
    abs: f64,
    #[serde(default)]
    rel: f64,
}

impl Case {
    /// The cases of a suite whose LLVM IR passes `wanted`.
    pub(super) fn suite(context: &Context, suite: &str, wanted: fn(&str) -> bool) -> Result<Vec<Self>> {
        let entries = std::fs::read_dir(context.shared(format!("cases/{suite}"))?)?;
        let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        folders.retain(|folder| std::fs::read_to_string(folder.join("shader.ll")).is_ok_and(|text| wanted(&text)));
        folders.sort();
        folders.iter().map(|folder| Self::read(suite, folder).with_context(|| folder.display().to_string())).collect()
    }

    pub(super) fn read(suite: &str, folder: &Path) -> Result<Self> {
        let text = |name| std::fs::read_to_string(folder.join(name));
        let Expectation { checks } = serde_json::from_str(&text("expect.json")?)?;
        Ok(Self {
            name: format!("{suite}-{}", folder.file_name().unwrap_or_default().display()),
            folder: folder.into(),
            job: Job::parse(&text("job.json")?, |name| std::fs::read(folder.join(name)))?,
            checks,
        })
    }

    /// Fails on the first value that is within none of its tolerances.
    pub(super) fn judge(&self, outcome: &Outcome) -> Result<()> {
        for check in &self.checks {
            let (size, expected) = (check.scalar.size(), check.expected(&self.folder)?);
            let actual = outcome
                .buffers
                .get(&check.arg)
                .and_then(|bytes| bytes.get(check.offset..check.offset + expected.len()));
            let pairs = actual.context("a check lies outside the buffers")?.chunks(size).zip(expected.chunks(size));
            if let Some((index, (actual, expected))) = pairs.enumerate().find(|(_, (a, b))| !check.accepts(a, b)) {
                let [actual, expected] = [actual, expected].map(|bytes| check.scalar.decode(bytes));
                bail!(
                    "argument {} at byte {}: got {actual}, expected {expected}",
                    check.arg,
                    check.offset + index * size
                );
            }
        }
        Ok(())
    }
}

impl Check {
    fn expected(&self, folder: &Path) -> Result<Vec<u8>> {
        let mut bytes = self.file.as_ref().map_or(Ok(Vec::new()), |name| std::fs::read(folder.join(name)))?;
        for value in &self.values {
            let bits = Number::parse(value.get()).and_then(|number| self.scalar.encode(number));
            bytes.extend(
                &bits.with_context(|| format!("{value} is no {}", self.scalar))?.to_le_bytes()[..self.scalar.size()],
            );
        }
        Ok(bytes)
    }

    fn accepts(&self, actual: &[u8], expected: &[u8]) -> bool {
        let [a, b] = [actual, expected].map(|bytes| self.scalar.decode(bytes));
        let (x, y) = (a.to_f64(), b.to_f64());
        if !x.is_finite() || !y.is_finite() {
            return x == y || x.is_nan() && y.is_nan();
        }
        // Numbers the values of a type so that neighbours differ by one.
        let ordinal = |number| match number {
            Number::Int(value) => value,
            Number::Float(value) => {
                i128::from(self.scalar.encode(Number::Float(value.abs())).unwrap_or(0)) * value.signum() as i128
            }
        };
        let tolerance = self.abs.max(self.rel * y.abs());
        ordinal(a).abs_diff(ordinal(b)) as f64 <= self.ulp || tolerance > 0.0 && (x - y).abs() <= tolerance
    }
}
