//! Reading files, and writing them whole or not at all.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use opsmith::{Diagnostic, Source};
#[cfg(target_os = "linux")]
use rustix::fs::{CWD, RenameFlags, renameat_with};

use super::{Failure, Result, batch};

/// An endless stream meets this limit.
const MAX_INPUT_BYTES: u64 = 1 << 30;
/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// What is to be written.
#[derive(Clone, Copy)]
pub(super) enum Contents<'a> {
    Text(&'a str),
    Binary(&'a [u8]),
}

impl<'a> Contents<'a> {
    fn bytes(self) -> &'a [u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Binary(bytes) => bytes,
        }
    }
}

pub(super) fn is_standard_stream(path: &Path) -> bool {
    path == Path::new("-")
}

/// The name that diagnostics give an input.
pub(super) fn name_of(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub(super) fn read(path: &Path) -> opsmith::Result<Source> {
    let mut bytes = Vec::new();
    let read = if is_standard_stream(path) {
        io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| {
            bytes.reserve(file.metadata()?.len().min(MAX_INPUT_BYTES) as usize + 1);
            file.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes)
        })
    };
    let name = name_of(path);
    match read {
        Ok(size) if size as u64 <= MAX_INPUT_BYTES => Ok(Source::new(name, bytes)),
        Ok(_) => Err(Diagnostic::error("the input is over the limit of 1 GiB").in_file(&name).into()),
        Err(error) => Err(Diagnostic::error(format!("cannot read `{name}`: {error}")).into()),
    }
}

/// Writes text to standard output.
pub(super) fn print(text: &str) -> Result {
    write(Path::new("-"), Contents::Text(text))
}

/// Writes a file, or standard output for `-`. After a failure the old file is as it was.
pub(super) fn write(path: &Path, contents: Contents<'_>) -> Result {
    let failure = |error: io::Error| {
        let name =
            if is_standard_stream(path) { "standard output".to_owned() } else { format!("`{}`", path.display()) };
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Diagnostic::error(format!("cannot write {name}: {error}")).into(),
        }
    };
    if is_standard_stream(path) {
        return stream(io::stdout().lock(), contents)?.map_err(failure);
    }
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        old => Some(old.map_err(failure)?),
    };
    let real = behind_links(path);
    // A device, a pipe or an open file that has lost its name is written to, not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file() || real != path && !real.exists()) {
        return stream(File::create(path).map_err(failure)?, contents)?.map_err(failure);
    }
    batch::steadily(|| replace(&real, old, contents.bytes())).map_err(failure)
}

fn stream(mut sink: impl Write + IsTerminal, contents: Contents<'_>) -> Result<io::Result<()>> {
    if matches!(contents, Contents::Binary(_)) && sink.is_terminal() {
        return Err(Failure::usage("binary output is not written to a terminal; name a file with -o"));
    }
    Ok(sink.write_all(contents.bytes()).and_then(|()| sink.flush()))
}

/// Where symbolic links lead from `path`, even if nothing is there yet.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), follow).take(MAX_LINKS).last().unwrap_or_default()
}

fn replace(path: &Path, old: Option<fs::Metadata>, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    // `File::create_new` gives the usual permissions, where a plain temporary file would be private.
    let mut file = tempfile::Builder::new().prefix(".opsmith").make_in(folder, |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
        // Before it renames over a file, ext4 writes to the disk, which takes as long as compiling a small kernel. After
        // an exchange, dropping the temporary file removes the old one.
        #[cfg(target_os = "linux")]
        if renameat_with(CWD, file.path(), CWD, path, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

pub(super) fn create_folder(path: &Path) -> Result {
    let refuse = |error| Diagnostic::error(format!("cannot create the folder `{}`: {error}", path.display())).into();
    fs::create_dir_all(path).map_err(refuse)
}

/// Refuses an output that is one of the inputs.
pub(super) fn protect<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result {
    let existing = |path: &Path| (!is_standard_stream(path) && path.is_file()).then(|| fs::canonicalize(path).ok())?;
    let mut outputs = outputs.into_iter().filter_map(|output| Some((output, existing(output)?))).peekable();
    // Most outputs are new, and then no input need be looked at.
    let inputs = inputs.into_iter().take(if outputs.peek().is_some() { usize::MAX } else { 0 });
    let inputs: std::collections::HashSet<_> = inputs.filter_map(existing).collect();
    match outputs.find(|(_, real)| inputs.contains(real)) {
        Some((output, _)) => Err(Failure::usage(format!("the output `{}` would replace an input", output.display()))),
        None => Ok(()),
    }
}
