//! Maintainers' commands, run as `cargo xtask`.
//!
//! This package never links `compiler/`, so that `regen` can mend generated code that does not build.

mod coverage;
mod import;
mod regen;

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Maintainers' commands")]
struct Cli {
    /// The checkout to work on
    #[arg(long, global = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/.."), hide_default_value = true)]
    root: PathBuf,
    #[command(subcommand)]
    task: Task,
}

#[derive(Subcommand)]
enum Task {
    /// Generate Rust and reference pages from grammars/
    Regen(regen::Options),
    /// Bring a release of instruction descriptions into grammars/
    Import(import::Options),
    /// Show what each target can encode, select and simulate, and which rules no test fires
    Coverage(coverage::Options),
    /// Compare opsmith with outside tools
    #[command(disable_help_flag = true)]
    Crosscheck(Forwarded),
    /// Measure opsmith beside its peers
    #[command(disable_help_flag = true)]
    Bench(Forwarded),
}

#[derive(Args)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

fn main() -> ExitCode {
    let Cli { root, task } = Cli::parse();
    let result = match task {
        Task::Regen(options) => regen::run(&root, &options),
        Task::Import(options) => import::run(&root, &options),
        Task::Coverage(options) => coverage::run(&root, &options),
        Task::Crosscheck(forwarded) => start(&root, "opsmith-crosscheck", "checks", &forwarded),
        Task::Bench(forwarded) => start(&root, "opsmith-bench", "release", &forwarded),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn cargo(root: &Path) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root);
    command
}

/// Prints a long text. A reader that stops early, such as `head`, is no error.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error).context("cannot print"),
        _ => Ok(()),
    }
}

/// Builds a package under `tests/` together with the `opsmith` command, which it finds beside itself, and runs it.
fn start(root: &Path, package: &str, profile: &str, forwarded: &Forwarded) -> Result<()> {
    let build = ["build", "--profile", profile, "--package", "opsmith", "--package", package];
    let built = cargo(root).args(build).status().context("cannot start cargo")?;
    ensure!(built.success(), "{package} does not build");
    // The profile's folder is a sibling of the one that holds this program.
    let program = std::env::current_exe()?.with_file_name("..").join(profile).join(package);
    let status = Command::new(program).args(&forwarded.arguments).status().context(package.to_owned())?;
    ensure!(status.success(), "{package} failed");
    Ok(())
}
