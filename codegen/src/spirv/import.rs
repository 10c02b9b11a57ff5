//! One release of the Khronos files, byte for byte, with the manifest that records it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{GRAMMAR_SUFFIX, KHRONOS};
use crate::release::{Release, sha256};
use crate::source::FORMAT;
use crate::{Error, Result, Source};

/// The name of the file that records the release, its origin and the checksums.
pub(super) const MANIFEST: &str = "release.json";

pub(super) const CORE: &str = "spirv.core.grammar.json";
pub(super) const REGISTRY: &str = "spir-v.xml";
const LICENSE: &str = "LICENSE";

/// The imported files of one release.
#[derive(Debug, Clone)]
pub struct Import {
    /// The release of SPIRV-Headers, such as `1.4.350.0`.
    pub release: String,
    /// Each file's bytes, by its name.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The folder that errors name.
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    format: u32,
    release: String,
    origin: String,
    sha256: BTreeMap<String, String>,
}

impl Import {
    /// Gathers the files from a checkout of SPIRV-Headers, an include folder or the grammars' own folder. Nothing
    /// in them says which `release` they are, so it is asked for if it is absent.
    pub fn gather(folder: &Path, release: Option<&str>) -> Result<Self> {
        let inner = ["", "unified1", "spirv/unified1", "include/spirv/unified1"].map(|inner| folder.join(inner));
        let grammars = inner.into_iter().find(|inner| inner.join(CORE).is_file());
        let grammars = grammars.ok_or_else(|| Error::in_file(folder, format!("found no {CORE} here")))?;
        let release = release.map(str::to_owned);
        let release = release.ok_or_else(|| Error::in_file(folder, "name its release, as in `--release 1.4.350.0`"))?;
        Release::parse(&release).map_err(|cause| Error::in_file(folder, cause))?;

        let mut files = BTreeMap::new();
        for name in names_in(&grammars)?.into_iter().filter(|name| name.ends_with(GRAMMAR_SUFFIX)) {
            files.insert(name.clone(), read(&grammars.join(name))?);
        }
        // A checkout keeps the registry one folder up, and the licence three.
        for (name, up) in [(REGISTRY, ".."), (LICENSE, "../../..")] {
            let places = [grammars.join(name), grammars.join(up).join(name)];
            if let Some(path) = places.iter().find(|path| path.is_file()) {
                files.insert(name.to_owned(), read(path)?);
            }
        }
        Ok(Self { release, files, folder: grammars })
    }

    /// Reads the files that are vendored under `root`, and checks that none was edited.
    pub fn vendored(root: &Path) -> Result<Self> {
        let folder = PathBuf::from(KHRONOS);
        let source = Source::read(root, folder.join(MANIFEST))?;
        let manifest: Manifest = source.json()?;
        source.check_format(manifest.format)?;
        Release::parse(&manifest.release).map_err(|cause| Error::in_file(source.path(), cause))?;
        let stray = |name: &String| name.ends_with(GRAMMAR_SUFFIX) && !manifest.sha256.contains_key(name);
        if let Some(name) = names_in(&root.join(KHRONOS))?.into_iter().find(stray) {
            return Err(Error::in_file(folder.join(name), "it was not imported; a fragment goes one folder up"));
        }
        let mut files = BTreeMap::new();
        for (name, expected) in manifest.sha256 {
            let bytes = read(&root.join(KHRONOS).join(&name))?;
            if sha256(&bytes) != expected {
                let cause = "it was edited after its import; import it again, and correct it in corrections.json";
                return Err(Error::in_file(folder.join(name), cause));
            }
            files.insert(name, bytes);
        }
        Ok(Self { release: manifest.release, files, folder })
    }

    /// Keeps the licence and the registry that are under `root` if this lacks them, as an installed include folder may.
    pub(super) fn complete_from(&mut self, root: &Path) {
        for name in [LICENSE, REGISTRY] {
            if let (false, Ok(bytes)) = (self.files.contains_key(name), read(&root.join(KHRONOS).join(name))) {
                self.files.insert(name.to_owned(), bytes);
            }
        }
    }

    pub(super) fn manifest(&self) -> String {
        let manifest = Manifest {
            format: FORMAT,
            release: self.release.clone(),
            origin: "https://github.com/KhronosGroup/SPIRV-Headers".to_owned(),
            sha256: self.files.iter().map(|(name, bytes)| (name.clone(), sha256(bytes))).collect(),
        };
        serde_json::to_string_pretty(&manifest).expect("a manifest is strings and numbers") + "\n"
    }

    pub(super) fn source(&self, name: &str) -> Option<Source> {
        let bytes = self.files.get(name)?;
        Some(Source::new(self.folder.join(name), encoding_rs::UTF_8.decode(bytes).0))
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let list = || std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().display().to_string())).collect();
    let names: std::io::Result<_> = list();
    names.map_err(|error| Error::in_file(folder, error))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::in_file(path, error))
}
