//! A scratch copy of the checkout. It and its build folder outlast a run, so that the next rebuilds only what differs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, anyhow, ensure};
use opsmith_harness::{Context, output, root};
use serde_json::Value;

use super::made_up;

/// What import and regen may take together.
const MOST_SECONDS: f64 = 60.0;
const MOST_MEGABYTES: f64 = 1000.0;

pub(super) type Contents = BTreeMap<PathBuf, Vec<u8>>;

pub(super) struct Checkout<'a> {
    context: &'a Context,
    pub(super) path: PathBuf,
    /// The files as they were copied.
    pub(super) original: Contents,
}

impl<'a> Checkout<'a> {
    pub(super) fn new(context: &'a Context) -> Result<Self> {
        let path = context.cached("update/marker", |_| Ok(()))?.with_file_name("checkout");
        fs::create_dir_all(&path)?;
        let checkout = Self { context, path, original: contents(root())? };
        checkout.restore()?;
        Ok(checkout)
    }

    /// Undoes every change. The other files keep their times, by which cargo knows that they are built.
    pub(super) fn restore(&self) -> Result<()> {
        for name in differences(&self.original, &contents(&self.path)?) {
            let path = self.path.join(&name);
            fs::create_dir_all(path.parent().context("a file has a folder")?)?;
            self.original.get(&name).map_or_else(|| fs::remove_file(&path), |bytes| fs::write(&path, bytes))?;
        }
        Ok(())
    }

    pub(super) fn xtask(&self) -> Result<Command> {
        let mut command = Command::new(debug_folder()?.join("xtask"));
        command.arg("--root").arg(&self.path);
        Ok(command)
    }

    /// The output of `command`, the seconds of processor time that it took, and its peak memory in MB.
    fn timed(&self, command: &Command) -> Result<(Vec<u8>, f64, f64)> {
        let (mut timed, figures) = (self.context.tool("time")?, self.context.scratch("time"));
        timed.args(["-f", "%U %S %M", "-o"]).arg(&figures).arg(command.get_program()).args(command.get_args());
        let printed = output(&mut timed)?;
        let figures =
            fs::read_to_string(figures)?.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        let &[user, system, kilobytes] = figures.as_slice() else { anyhow::bail!("this is not GNU time") };
        Ok((printed, user + system, kilobytes * 1024.0 / 1e6))
    }

    /// Imports a release and regenerates, and returns the report. `between` is what a person would do between the two.
    pub(super) fn update(
        &self,
        set: &str,
        input: &Path,
        release: &str,
        between: impl FnOnce() -> made_up::Outcome,
    ) -> Result<Value> {
        let import =
            self.timed(self.xtask()?.args(["import", set, "--format", "json", "--release", release]).arg(input))?;
        between().map_err(|error| anyhow!(error))?;
        let regen = self.timed(self.xtask()?.arg("regen"))?;
        let (seconds, megabytes) = (import.1 + regen.1, import.2.max(regen.2));
        println!("{set} {release}: imported and regenerated in {seconds:.1} s of processor time and {megabytes:.0} MB");
        ensure!(seconds < MOST_SECONDS && megabytes < MOST_MEGABYTES, "that is over a minute or 1 GB");
        Ok(serde_json::from_slice(&import.0)?)
    }

    pub(super) fn cargo(&self, arguments: &str) -> Result<String> {
        let target = self.path.with_file_name("target");
        if !target.exists() {
            copy_dependencies(&debug_folder()?, &target.join("debug"))?;
        }
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(&self.path).env("CARGO_TARGET_DIR", target).arg("--quiet");
        Ok(String::from_utf8(output(cargo.args(arguments.split(' ')))?)?)
    }

    pub(super) fn round_trip(&self, name: &str) -> Result<()> {
        let folder = self.path.join("compiler").join(name).join("examples");
        let example = folder.join("after_update.rs");
        fs::create_dir_all(&folder)?;
        fs::copy(root().join(format!("tests/updates/round_trip_{name}.rs")), &example)?;
        self.cargo(&format!("run --package opsmith-{name} --example after_update"))?;
        fs::remove_file(example)?;
        println!("  opsmith-{name} builds and round-trips");
        Ok(())
    }

    pub(super) fn check_unchanged(&self) -> Result<()> {
        let differing = differences(&self.original, &contents(&self.path)?);
        ensure!(differing.is_empty(), "the tree did not end as it began: {differing:?}");
        println!("the tree ends as it began: {} files", self.original.len());
        Ok(())
    }
}

/// Where `cargo xtask` built itself.
fn debug_folder() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("../debug"))
}

/// Starts a build folder with the outside crates that another has built. One folder cannot serve both checkouts, since
/// cargo would take the crates of one for those of the other.
fn copy_dependencies(from: &Path, to: &Path) -> Result<()> {
    let mut pending = Vec::from(["deps", "build", ".fingerprint"].map(PathBuf::from));
    while let Some(folder) = pending.pop() {
        fs::create_dir_all(to.join(&folder))?;
        for entry in fs::read_dir(from.join(&folder))? {
            let entry = entry?;
            let (path, name) = (folder.join(entry.file_name()), entry.file_name().display().to_string());
            let is_program = folder == Path::new("deps") && !name.starts_with("lib") && !name.ends_with(".d");
            if name.contains("opsmith") || is_program {
                continue;
            } else if entry.file_type()?.is_dir() {
                pending.push(path);
            } else {
                fs::copy(entry.path(), to.join(&path))?;
                fs::File::open(to.join(&path))?.set_modified(entry.metadata()?.modified()?)?;
            }
        }
    }
    Ok(())
}

pub(super) fn differences(a: &Contents, b: &Contents) -> BTreeSet<PathBuf> {
    a.keys().chain(b.keys()).filter(|&path| a.get(path) != b.get(path)).cloned().collect()
}

pub(super) fn contents(root: &Path) -> Result<Contents> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            // A module may be called `target` too.
            let is_build_folder = path.ends_with("target") && path.with_file_name("Cargo.toml").exists();
            if !path.is_dir() {
                files.insert(path.strip_prefix(root)?.to_owned(), fs::read(&path)?);
            } else if !is_build_folder && !path.ends_with(".git") {
                folders.push(path);
            }
        }
    }
    Ok(files)
}
