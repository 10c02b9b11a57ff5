//! Listing folders, and replacing one in a single step.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub(super) const GRAMMARS: &str = "grammars";

/// Every file under `root/folder`, sorted, by its path from `root`.
pub(crate) fn files_under(root: &Path, folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.as_ref().to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
            let list = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { &mut folders } else { &mut files };
            list.push(folder.join(entry.file_name()));
        }
    }
    files.sort();
    files
}

pub(super) fn fill(folder: &Path, files: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    files.iter().try_for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes))
}

pub(super) fn replace(root: &Path, folder: &str, files: &BTreeMap<String, Vec<u8>>) -> io::Result<()> {
    let destination = root.join(folder);
    let is_same =
        |(name, bytes): (&String, &Vec<u8>)| std::fs::read(destination.join(name)).is_ok_and(|old| old == *bytes);
    if files_under(root, folder).len() == files.len() && files.iter().all(is_same) {
        return Ok(());
    }
    let through = |staging: &Path| {
        std::fs::create_dir_all(staging)?;
        let staging = tempfile::Builder::new().prefix(".import-").tempdir_in(staging)?;
        fill(&staging.path().join("new"), files)?;
        std::fs::create_dir_all(&destination)?;
        exchange(&staging.path().join("new"), &destination)
    };
    // What a killed run leaves in `target` is no part of the tree. That folder may be on another disk.
    through(&root.join("target")).or_else(|_| through(root))
}

/// Puts the folder `new` in the place of `destination`, and the old one beside where `new` was.
fn exchange(new: &Path, destination: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new, CWD, destination, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    // Without an exchange, the folder is absent between two renames.
    let old = new.with_file_name("old");
    std::fs::rename(destination, &old)?;
    std::fs::rename(new, destination).inspect_err(|_| drop(std::fs::rename(old, destination)))
}
