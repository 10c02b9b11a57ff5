//! `cargo xtask regen`.

use std::path::Path;

use anyhow::{Result, ensure};
use opsmith_codegen::Model;
use opsmith_codegen::support::{Recorded, Support};

/// More than this slows every build, and makes an update too large to review.
const MAX_RUST_BYTES: usize = 5_000_000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Change nothing, and fail if a generated file is out of date or the generated Rust is too large
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(root: &Path, options: &Options) -> Result<()> {
    let model = Model::read(root)?;
    let mut output = model.emit()?;
    Support::new(&model, Recorded::read(root)?)?.emit(&mut output);
    if options.check {
        let outdated: Vec<_> = output.outdated(root).iter().map(|path| format!("\n  {}", path.display())).collect();
        ensure!(outdated.is_empty(), "run `cargo xtask regen`; these files are out of date:{}", outdated.concat());
        let rust = output.files().filter(|(path, _)| path.extension().is_some_and(|extension| extension == "rs"));
        let bytes: usize = rust.map(|(_, text)| text.len()).sum();
        ensure!(bytes < MAX_RUST_BYTES, "the generated Rust has {bytes} bytes, and must stay under {MAX_RUST_BYTES}");
    } else {
        for path in output.write(root)? {
            println!("updated {}", path.display());
        }
    }
    Ok(())
}
