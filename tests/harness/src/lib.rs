//! What `cargo xtask crosscheck` and `cargo xtask bench` share: a command line that picks tasks by name, and ways to
//! find and run outside tools.
//!
//! A missing tool fails its task and says what to install. A missing `shared` folder skips it, with a word.

mod process;
mod samples;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context as _, Result};
use clap::{CommandFactory, FromArgMatches, Parser};

pub use process::{Measured, measure, output, parallel};
pub use samples::{Sample, files_in, spirv_samples};

/// One crosscheck or benchmark.
pub struct Task {
    /// What picks it on the command line. So does the part before a dash: `amd` picks `amd-files`.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// Prints its findings, and fails if one is bad.
    pub run: fn(&Context) -> Result<()>,
}

/// What a [`Task`] is told.
#[derive(Parser)]
pub struct Context {
    /// The tasks to run; all of them by default
    names: Vec<String>,
    /// Run the exhaustive forms, which take minutes
    #[arg(long)]
    pub full: bool,
    /// Keep to the cases or processors whose names contain this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// For `spirv-validate`: another number gives other mutants
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The folder of cases, shaders and workloads [default: ../shared]
    #[arg(long, value_name = "DIR")]
    shared: Option<PathBuf>,
    /// Keep what outside compilers make here, between runs [default: target/outside]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// For benchmarks: the AMD processor
    #[arg(long, value_name = "NAME", default_value = "gfx1100")]
    pub target: String,
    /// For `compile-amd`: also run Mesa's ACO, through tools/aco-stats
    #[arg(long, conflicts_with = "compare")]
    pub aco: bool,
    /// For `compile-amd`: write its figures to this file; for `amd-instructions`, every difference
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// For `compile-amd`: show the figures that --save wrote beside today's
    #[arg(long, value_name = "FILE")]
    pub compare: Option<PathBuf>,
    /// For `compile-amd`: plot the comparison in this SVG file
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    #[arg(skip)]
    scratch: PathBuf,
}

/// The error of a task that cannot run here, which is no failure.
#[derive(Debug)]
pub struct Skipped(pub String);

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Skipped {}

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

impl Context {
    /// Whether `--only` lets the case of this name run.
    pub fn selects(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| name.contains(only))
    }

    /// A path in the shared folder. If it is absent, the error skips the task.
    pub fn shared(&self, path: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.shared.clone().unwrap_or_else(|| root().join("../shared")).join(path);
        if path.exists() {
            Ok(path)
        } else {
            Err(Skipped(format!("{} is absent; see --shared", path.display())).into())
        }
    }

    /// A path in a folder that is empty when the task starts, and removed when it ends.
    pub fn scratch(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.join(name)
    }

    /// A file that outlasts the run. `make` is called to write it, elsewhere, only if it is not there yet.
    pub fn cached(&self, name: impl AsRef<Path>, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let path = self.cache.clone().unwrap_or_else(|| root().join("target/outside")).join(name);
        if !path.exists() {
            let folder = path.parent().context("a cached file needs a name")?;
            std::fs::create_dir_all(folder)?;
            let staged = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
            make(&staged)?;
            staged.persist(&path)?;
        }
        Ok(path)
    }

    /// The `opsmith` command, which is built beside this program.
    pub fn opsmith(&self) -> Result<Command> {
        let path = std::env::current_exe()?.with_file_name(format!("opsmith{}", std::env::consts::EXE_SUFFIX));
        anyhow::ensure!(path.is_file(), "{} is not built; start this through `cargo xtask`", path.display());
        Ok(Command::new(path))
    }

    /// An outside program, from `PATH` or from `~/.cache/opsmith-tools/khronos/bin`.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let installed = std::env::home_dir().map(|home| home.join(".cache/opsmith-tools/khronos/bin"));
        let path = std::env::var_os("PATH").unwrap_or_default();
        let found =
            std::env::split_paths(&path).chain(installed).map(|folder| folder.join(name)).find(|it| it.is_file());
        let package = match name {
            "ld.lld-22" => "lld-22 (apt.llvm.org or Debian)",
            "clang-22" => "clang-22 (apt.llvm.org or Debian)",
            _ if name.ends_with("-22") => "llvm-22 (apt.llvm.org or Debian)",
            _ if name.starts_with("spirv-") => "SPIRV-Tools (conda-forge's spirv-tools)",
            _ => name,
        };
        found.map(Command::new).with_context(|| format!("`{name}` is not on the PATH: install {package}"))
    }
}

/// Runs the tasks that the command line picks. `command` is how the user started it.
pub fn main(command: &'static str, tasks: &[Task]) -> ExitCode {
    let list: String = tasks.iter().map(|task| format!("\n  {:<20} {}", task.name, task.about)).collect();
    let mut cli = Context::command().bin_name(command).about(None).after_help(format!("Tasks:{list}"));
    let mut context = Context::from_arg_matches(&cli.get_matches_mut()).unwrap_or_else(|error| error.exit());
    let picks = |name: &str, task: &Task| {
        task.name.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    };
    let names = std::mem::take(&mut context.names);
    if let Some(name) = names.iter().find(|name| !tasks.iter().any(|task| picks(name, task))) {
        cli.error(clap::error::ErrorKind::InvalidValue, format!("there is no task `{name}`; there are:{list}")).exit();
    }
    let mut failed = Vec::new();
    for task in tasks.iter().filter(|task| names.is_empty() || names.iter().any(|name| picks(name, task))) {
        println!("== {}", task.name);
        let start = Instant::now();
        let outcome = tempfile::tempdir().map_err(Into::into).and_then(|scratch| {
            scratch.path().clone_into(&mut context.scratch);
            (task.run)(&context)
        });
        match outcome {
            Ok(()) => println!("ok, in {:.1} s", start.elapsed().as_secs_f64()),
            Err(error) if error.is::<Skipped>() => println!("skipped: {error}"),
            Err(error) => {
                println!("FAILED: {error:#}");
                failed.push(task.name);
            }
        }
    }
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("failed: {}", failed.join(", "));
    ExitCode::FAILURE
}
