//! `cargo xtask import`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use opsmith_codegen::{Output, Source, amd, spirv};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(subcommand)]
    set: Set,
    /// Report what would change, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    /// How to write the report
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Markdown,
    Json,
}

#[derive(clap::Subcommand)]
enum Set {
    /// Vendor a release of the Khronos grammars
    Spirv {
        /// A checkout of SPIRV-Headers, an installed include folder, or the folder of the grammars
        folder: PathBuf,
        /// The release, such as 1.4.350.0, unless the folder's name or its git tag has it
        #[arg(long)]
        release: Option<String>,
    },
    /// Make the AMD tables from LLVM's TableGen records
    Amd {
        /// What `llvm-tblgen --print-records` prints for AMDGPU.td (plain, zstd, gzip, xz or bzip2; `-` is standard
        /// input), or an LLVM source tree
        records: PathBuf,
        /// LLVM's version, such as 22.1.8, unless the file's name or the source tree has it
        #[arg(long)]
        release: Option<String>,
        /// The llvm-tblgen for a source tree [default: llvm-tblgen-MAJOR, or else llvm-tblgen]
        #[arg(long, value_name = "PROGRAM")]
        tblgen: Option<PathBuf>,
    },
    /// Make the TeraScale tables from a list of opcodes and LLVM's TableGen records
    Terascale {
        /// Each opcode's unit, name, sources, numbers and slots, separated by tabs
        opcodes: PathBuf,
        /// What `llvm-tblgen --print-records` prints for R600.td (plain or zstd)
        records: PathBuf,
        /// LLVM's version, such as 22.1.8, unless the file's name has it
        #[arg(long)]
        release: Option<String>,
    },
}

pub(crate) fn run(root: &Path, options: &Options) -> Result<()> {
    let mut update = match &options.set {
        Set::Spirv { folder, release } => {
            let release = release.clone().or_else(|| git_tag(folder)).or_else(|| version_in_name(folder));
            spirv::Import::gather(folder, release.as_deref())?.update(root)?
        }
        Set::Amd { records, release, tblgen } if records.is_dir() => {
            amd::update(root, &from_source_tree(records, release.as_deref(), tblgen.as_deref())?)?
        }
        Set::Amd { records, release, .. } => amd::update(root, &from_records(records, release.as_deref())?)?,
        Set::Terascale { opcodes, records, release } => {
            let file = File::open(records).with_context(|| records.display().to_string())?;
            let release = llvm_release(release.as_deref(), records, version_in_name)?;
            amd::import_terascale(root, &Source::read(Path::new(""), opcodes)?, records, file, &release)?
        }
    };
    if !options.dry_run {
        update.write(root)?;
    }
    let report = match options.format {
        Format::Text => update.report.to_text(),
        Format::Markdown => update.report.to_markdown(),
        Format::Json => update.report.to_json(),
    };
    crate::print(&report)
}

/// The release that was given, or else the one that `find` makes of the input's path.
fn llvm_release(given: Option<&str>, path: &Path, find: impl Fn(&Path) -> Option<String>) -> Result<String> {
    let release = given.map(str::to_owned).or_else(|| find(path));
    release.with_context(|| format!("{}: name LLVM's version, as in `--release 22.1.8`", path.display()))
}

/// The first run of numbers with dots between them.
fn version_in(text: &str) -> Option<String> {
    let runs = text.split(|c: char| !c.is_ascii_digit() && c != '.').map(|run| run.trim_matches('.'));
    runs.into_iter().find(|run| run.contains('.') && run.split('.').all(|number| !number.is_empty())).map(str::to_owned)
}

/// The version in the name of a file or folder, or of the package that an include folder belongs to.
fn version_in_name(path: &Path) -> Option<String> {
    let path = path.canonicalize().ok()?;
    let is_inner = |name: &&std::ffi::OsStr| ["unified1", "spirv", "include"].iter().any(|inner| name == inner);
    version_in(path.iter().rev().find(|name| !is_inner(name))?.to_str()?)
}

/// The SDK release that a checkout of SPIRV-Headers is at.
fn git_tag(folder: &Path) -> Option<String> {
    let mut git = Command::new("git");
    let tag =
        git.arg("-C").arg(folder).args(["describe", "--tags", "--exact-match", "--match", "*sdk-*"]).output().ok()?;
    version_in(std::str::from_utf8(&tag.stdout).ok()?)
}

fn from_records(path: &Path, release: Option<&str>) -> Result<Output> {
    let release = llvm_release(release, path, version_in_name)?;
    if path == Path::new("-") {
        return Ok(amd::import(Path::new("<stdin>"), std::io::stdin(), &release)?);
    }
    let mut file = File::open(path).with_context(|| path.display().to_string())?;
    let mut start = Vec::new();
    Read::take(&mut file, 6).read_to_end(&mut start).with_context(|| path.display().to_string())?;
    // The importer reads Zstandard itself.
    let unpackers = [(&b"\x1f\x8b"[..], "gzip"), (b"\xfd7zXZ\0", "xz"), (b"BZh", "bzip2")];
    match unpackers.into_iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, program)) => from_program(Command::new(program).args(["-dc", "--"]).arg(path), path, &release),
        None => Ok(amd::import(path, start.chain(file), &release)?),
    }
}

fn from_source_tree(tree: &Path, release: Option<&str>, tblgen: Option<&Path>) -> Result<Output> {
    const TARGET: &str = "lib/Target/AMDGPU";
    let main = Path::new(TARGET).join("AMDGPU.td");
    let llvm = [tree.join("llvm"), tree.to_owned()].into_iter().find(|folder| folder.join(&main).is_file());
    let llvm = llvm.with_context(|| {
        format!("{}: this is no LLVM source tree, since it has no {}", tree.display(), main.display())
    })?;
    let release = llvm_release(release, tree, |_| version_of_tree(&llvm))?;
    let names = [format!("llvm-tblgen-{}", release.split('.').next().unwrap_or_default()), "llvm-tblgen".to_owned()];
    let installed =
        || names.iter().map(PathBuf::from).find(|name| Command::new(name).arg("--version").output().is_ok());
    let tblgen = tblgen.map(Path::to_owned).or_else(installed);
    let tblgen = tblgen
        .with_context(|| format!("a source tree needs {}: install it, or name it with --tblgen", names.join(" or ")))?;
    let mut command = Command::new(tblgen);
    command
        .arg("--print-records")
        .arg("-I")
        .arg(llvm.join("include"))
        .arg("-I")
        .arg(llvm.join(TARGET))
        .arg(llvm.join(&main));
    from_program(&mut command, &llvm.join(main), &release)
}

fn version_of_tree(llvm: &Path) -> Option<String> {
    let text = std::fs::read_to_string(llvm.join("../cmake/Modules/LLVMVersion.cmake")).ok()?;
    let part = |name: &str| {
        text.split_once(&format!("set(LLVM_VERSION_{name} "))?.1.split_once(')')?.0.trim().parse::<u32>().ok()
    };
    Some(format!("{}.{}.{}", part("MAJOR")?, part("MINOR")?, part("PATCH")?))
}

/// Imports what `command` prints, as it comes. Errors name `path`.
fn from_program(command: &mut Command, path: &Path, release: &str) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {program}"))?;
    let tables = amd::import(path, child.stdout.take().context("the pipe is missing")?, release);
    let status = child.wait()?;
    // A program that is cut off by a fault in its output has no status of its own.
    ensure!(
        status.success() || tables.is_err() && status.code().is_none(),
        "{}: {program} failed ({status})",
        path.display()
    );
    Ok(tables?)
}
