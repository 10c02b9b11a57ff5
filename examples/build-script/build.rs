//! Compiles a shader while the crate is built, and again whenever it or a file that it includes changes.

use std::path::Path;

use opsmith::{Includer, Module, ReadOptions, Source};

fn open(path: &Path) -> Option<Source> {
    let source = Source::new(path.to_str()?, std::fs::read(path).ok()?);
    println!("cargo::rerun-if-changed={}", source.name());
    Some(source)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut options = ReadOptions::default();
    options.includer = Some(Includer::new(|include| open(&Path::new("shaders").join(include.name))));
    let source = open("shaders/double.comp".as_ref()).ok_or("cannot read the shader")?;
    let target = "vulkan1.3".parse()?;
    match Module::read(&source, &options).and_then(|module| module.compile(&target, &Default::default())) {
        Ok(compiled) => std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("double.spv"), compiled.bytes)?,
        Err(error) => error.to_string().lines().for_each(|line| println!("cargo::error={line}")),
    }
    Ok(())
}
