//! What `run` and `draw` share: reading jobs, scenes and pipelines, and writing what came of them.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use opsmith::Diagnostic;
use opsmith::job::{self, Dimension, Job, Outcome, Pipeline};

use super::console::Console;
use super::files::{self, Contents};
use super::{Failure, Result};

/// Reads a file that a job names.
type Open<'a> = &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>;

/// A file that is yet to be written.
pub(super) type Output<'a> = (PathBuf, Cow<'a, [u8]>);

/// Reads a job or a scene, and adds it and the files that it names to `inputs`.
pub(super) fn read<T>(
    path: &Path,
    inputs: &mut Vec<PathBuf>,
    console: &Console,
    parse: impl FnOnce(&str, Open<'_>) -> Result<T, job::Error>,
) -> Result<T> {
    let (source, folder) = (console.read(path)?, path.parent().unwrap_or(Path::new("")));
    inputs.push(path.to_owned());
    let mut open = |name: &str| {
        inputs.push(folder.join(name));
        std::fs::read(folder.join(name))
    };
    parse(&source.text(), &mut open).map_err(|error| Failure::from(error).in_file(source.name()))
}

pub(super) fn read_pipeline(path: &Path, console: &Console) -> Result<Pipeline> {
    read(path, &mut Vec::new(), console, |text, _| Pipeline::parse(text))
}

/// The files for the buffers and images of `outcome`, in `folder`, which this creates.
pub(super) fn results<'a>(outcome: &'a Outcome, job: &Job, folder: Option<&Path>) -> Result<Vec<Output<'a>>> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    files::create_folder(folder)?;
    let mut outputs = Vec::new();
    for (index, bytes) in &outcome.buffers {
        outputs.push((folder.join(format!("arg{index}.bin")), Cow::Borrowed(&bytes[..])));
        if let Some(image) = job.args[*index].image().filter(|image| image.dimension != Dimension::Buffer) {
            let ([width, height, slices], pixels) = (image.extent(0), image.pixels(bytes).collect::<Vec<_>>());
            outputs.push((folder.join(format!("arg{index}.png")), png([width, height * slices], &pixels)?.into()));
        }
    }
    Ok(outputs)
}

/// Writes `outputs`, or none of them if one is among `inputs`.
pub(super) fn write(outputs: &[Output<'_>], inputs: &[PathBuf]) -> Result {
    files::protect(inputs.iter().map(PathBuf::as_path), outputs.iter().map(|(path, _)| path.as_path()))?;
    outputs.iter().try_for_each(|(path, bytes)| files::write(path, Contents::Binary(bytes)))
}

/// The line of `--stats json`.
pub(super) fn stats(outcome: &Outcome) -> String {
    format!("{}\n", serde_json::json!(outcome.stats))
}

pub(super) fn png([width, height]: [u32; 2], pixels: &[[u8; 4]]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    let encoded = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish()
    });
    encoded.map_err(Diagnostic::error)?;
    Ok(bytes)
}
