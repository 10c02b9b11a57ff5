//! `cargo xtask regen`.

use std::path::Path;

use anyhow::{Result, ensure};
use opsmith_codegen::Model;
use opsmith_codegen::support::{Recorded, Support};

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Change nothing, and fail if a generated file is out of date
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
    } else {
        for path in output.write(root)? {
            println!("updated {}", path.display());
        }
    }
    Ok(())
}
