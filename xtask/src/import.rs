//! `cargo xtask import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use opsmith_codegen::{amd, spirv};

#[derive(clap::Args)]
pub(crate) struct Options {
    #[command(subcommand)]
    set: Set,
}

#[derive(clap::Subcommand)]
enum Set {
    /// Vendor a release of the Khronos grammars
    Spirv {
        /// A checkout of SPIRV-Headers, an installed include folder, or the folder of the grammars
        folder: PathBuf,
        /// The release, such as 1.4.350.0, unless the folder's name ends in it
        #[arg(long)]
        release: Option<String>,
    },
    /// Make the AMD tables from LLVM's TableGen records
    Amd {
        /// The output of `llvm-tblgen --print-records` for AMDGPU.td, plain or compressed with zstd
        records: PathBuf,
        /// LLVM's version, such as 22.1.8
        #[arg(long)]
        release: String,
    },
}

pub(crate) fn run(root: &Path, options: &Options) -> Result<()> {
    match &options.set {
        Set::Spirv { folder, release } => import_spirv(root, folder, release.as_deref()),
        Set::Amd { records, release } => import_amd(root, records, release),
    }
}

fn import_spirv(root: &Path, folder: &Path, release: Option<&str>) -> Result<()> {
    let mut import = spirv::Import::gather(folder, release)?;
    if let Ok(previous) = spirv::Import::vendored(root) {
        import.complete_from(&previous);
    }
    for field in spirv::Model::without_overlays(&import)?.unknown_fields {
        eprintln!("warning: {field}");
    }
    import.write(root)?;
    println!("imported {} files of release {} into {}", import.files.len(), import.release, spirv::KHRONOS);
    Ok(())
}

fn import_amd(root: &Path, records: &Path, release: &str) -> Result<()> {
    let input = std::fs::File::open(records).with_context(|| records.display().to_string())?;
    for path in amd::import(records, input, release)?.write(root)? {
        println!("updated {}", path.display());
    }
    Ok(())
}
