//! The JSON form of images and samplers, and their texels from PNG files.

use std::io::Cursor;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::Reader;
use crate::{Border, Compare, Dimension, Error, Filter, Image, Numeric, Sampler, TexelFormat, Wrap};

/// The most bytes that a PNG file may unpack to.
const MAX_PNG_BYTES: usize = 1 << 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an image: an object such as {\"size\": [64, 64]}")]
struct RawImage<'a> {
    #[serde(borrow)]
    format: Option<&'a RawValue>,
    size: Option<Vec<u32>>,
    #[serde(default)]
    cube: bool,
    layers: Option<u32>,
    levels: Option<&'a RawValue>,
    samples: Option<u32>,
    #[serde(default)]
    first_level: u32,
    #[serde(default)]
    first_layer: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a sampler: an object such as {\"filter\": \"nearest\"}")]
struct RawSampler<'a> {
    filter: Filter,
    mag_filter: Option<Filter>,
    min_filter: Option<Filter>,
    level_filter: Option<Filter>,
    #[serde(borrow)]
    wrap: Option<&'a RawValue>,
    border: Border,
    compare: Option<Compare>,
    lod_bias: f32,
    min_lod: f32,
    max_lod: Option<f32>,
    unnormalized: bool,
}

/// What an image starts with.
pub(crate) enum Texels {
    Zeros,
    Raw(Vec<u8>),
    Pictures(Vec<Png>),
}

/// A PNG file, unpacked to channels of 8 or 16 bits.
pub(crate) struct Png {
    info: png::OutputInfo,
    bytes: Vec<u8>,
}

impl Png {
    pub(crate) fn decode(file: &[u8]) -> Result<Self, png::DecodingError> {
        let mut decoder = png::Decoder::new(Cursor::new(file));
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        let size = reader.output_buffer_size().filter(|&size| size <= MAX_PNG_BYTES);
        let mut bytes = vec![0; size.ok_or(png::DecodingError::LimitsExceeded)?];
        let info = reader.next_frame(&mut bytes)?;
        bytes.truncate(info.buffer_size());
        Ok(Self { info, bytes })
    }

    /// Appends its pixels. An integer format takes a channel's number, and any other its fraction, with no gamma.
    fn append_to(&self, texels: &mut Vec<u8>, format: TexelFormat) {
        let (format, channels) = (format.without_srgb(), self.info.color_type.samples());
        let (width, most) = if self.info.bit_depth == png::BitDepth::Sixteen { (2, 0xFFFF) } else { (1, 0xFF) };
        let number = |value: u64| match format.numeric() {
            Numeric::Uint | Numeric::Sint => value,
            _ => (value as f32 / most as f32).to_bits().into(),
        };
        for pixel in self.bytes.chunks_exact(channels * width) {
            let at = |channel: usize| pixel[channel * width..][..width].iter().fold(0, |all, &it| all << 8 | it as u64);
            let [red, green, blue] = if channels < 3 { [0; 3] } else { [0, 1, 2] }.map(at);
            let alpha = if channels.is_multiple_of(2) { at(channels - 1) } else { most };
            texels.extend(format.encode([red, green, blue, alpha].map(number)));
        }
    }
}

impl<'a> Reader<'a> {
    /// Reads a list, or one value that stands for a list of itself.
    pub(crate) fn one_or_more<T: Deserialize<'a>>(&self, raw: &'a RawValue) -> Result<Vec<T>, Error> {
        if raw.get().starts_with('[') { self.json(raw.get()) } else { Ok(vec![self.json(raw.get())?]) }
    }

    pub(crate) fn sampler(&self, at: &'a RawValue) -> Result<Sampler, Error> {
        let (raw, usual): (RawSampler, _) = (self.json(at.get())?, Sampler::default());
        let wrap = match raw.wrap.map_or(Ok(usual.wrap.into()), |wrap| self.one_or_more::<Wrap>(wrap))?[..] {
            [all] => [all; 3],
            [x, y] => [x, y, y],
            [x, y, z] => [x, y, z],
            _ => return Err(self.error(at, "\"wrap\" takes one mode, or one for each axis".into())),
        };
        let [mag_filter, min_filter, level_filter] =
            [raw.mag_filter, raw.min_filter, raw.level_filter].map(|own| own.unwrap_or(raw.filter));
        let RawSampler { border, lod_bias, min_lod, unnormalized, .. } = raw;
        let (compare, max_lod) = (raw.compare.unwrap_or(usual.compare), raw.max_lod.unwrap_or(usual.max_lod));
        Ok(Sampler {
            mag_filter,
            min_filter,
            level_filter,
            wrap,
            border,
            compare,
            lod_bias,
            min_lod,
            max_lod,
            unnormalized,
        })
    }

    /// An image, and the texels of all its levels.
    pub(crate) fn image(
        &self,
        at: Option<&'a RawValue>,
        arg: &RawValue,
        texels: Texels,
    ) -> Result<(Image, Vec<u8>), Error> {
        let fail = |cause: String| self.error(at.unwrap_or(arg), cause);
        let raw: RawImage = self.json(at.map_or("{}", RawValue::get))?;
        let name = raw.format.map_or(Ok("r8g8b8a8_unorm".to_owned()), |name| self.json(name.get()))?;
        let (name, is_depth) = match name.to_ascii_lowercase().as_str() {
            "d16_unorm" => ("r16_unorm", true),
            "d32_sfloat" => ("r32_sfloat", true),
            _ => (name.as_str(), false),
        };
        let format = name.parse().map_err(|cause| self.error(raw.format.unwrap_or(arg), cause))?;
        let (dimension, size) = match (raw.size.as_deref(), &texels, raw.cube) {
            (Some(&[x]), _, false) => (Dimension::D1, [x, 1, 1]),
            (Some(&[x, y]), ..) => (Dimension::D2, [x, y, 1]),
            (Some(&[x, y, z]), _, false) => (Dimension::D3, [x, y, z]),
            (Some(_), ..) => return Err(fail("\"size\" takes one to three numbers, and a cube's two".into())),
            (None, Texels::Pictures(all), _) if let [first, rest @ ..] = &all[..] => {
                let slices = raw.layers.unwrap_or(1).saturating_mul(if raw.cube { 6 } else { 1 });
                let stacked = if rest.is_empty() { slices.max(1) } else { 1 };
                (Dimension::D2, [first.info.width, first.info.height / stacked, 1])
            }
            (None, ..) => return Err(fail("an image needs a \"size\", unless it comes from a \"png\"".into())),
        };
        let RawImage { layers, first_level, first_layer, .. } = raw;
        let plain = Image::new(format, if raw.cube { Dimension::Cube } else { dimension }, size);
        let levels = match raw.levels {
            None => 1,
            Some(all) if all.get() == "\"all\"" => plain.most_levels(),
            Some(count) => {
                count.get().parse().map_err(|_| self.error(count, "\"levels\" takes a number, or \"all\"".into()))?
            }
        };
        let image =
            Image { is_depth, layers, levels, samples: raw.samples.unwrap_or(1), first_level, first_layer, ..plain };
        image.check().map_err(fail)?;

        let mut bytes = match texels {
            Texels::Zeros => vec![0; image.offset(levels) as usize],
            Texels::Raw(bytes) => bytes,
            Texels::Pictures(all) => {
                let mut bytes = Vec::new();
                for Png { info: png::OutputInfo { width, .. }, .. } in &all {
                    if image.samples == 1 && !(0..levels).any(|level| image.extent(level)[0] == *width) {
                        return Err(fail(format!("a PNG file is {width} wide, and no level of the image is")));
                    }
                }
                all.iter().for_each(|png| png.append_to(&mut bytes, format));
                bytes
            }
        };
        if bytes.len() as u64 == image.offset(1) {
            image.add_levels(&mut bytes);
        }
        Ok((image, bytes))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Arg, Job};

    /// The file `grey.png` is 2 by 4, and holds 0, 10, 20 and so on.
    fn parse(arg: &str) -> Result<Arg, String> {
        let mut file = Vec::new();
        let grey = [0, 10, 20, 30, 40, 50, 60, 70];
        png::Encoder::new(&mut file, 2, 4).write_header().unwrap().write_image_data(&grey).unwrap();
        let read = |name: &str| Ok(file[..if name == "grey.png" { file.len() } else { 40 }].to_vec());
        let job = Job::parse(&format!(r#"{{"groups": [1], "args": [{{"binding": 0, {arg}}}]}}"#), read);
        job.map(|mut job| job.args.remove(0)).map_err(|error| error.to_string())
    }

    #[test]
    fn texels_come_from_pictures_and_levels_from_the_first() {
        for (arg, expected) in [
            (r#""png": "grey.png", "image": {"format": "r8_unorm", "levels": "all"}"#, &[15, 55, 35][..]),
            (r#""png": "grey.png", "image": {"format": "r8_unorm", "layers": 2, "levels": 2}"#, &[70, 15, 55]),
            (r#""png": "grey.png", "image": {"format": "r8_unorm", "size": [2, 2, 2], "levels": 2}"#, &[70, 35]),
            (r#""png": "grey.png", "image": {"format": "r16_uint", "levels": 2}"#, &[70, 0, 0, 0, 40, 0]),
            (r#""png": "grey.png""#, &[70, 70, 70, 255]),
            (r#""type": "u8", "data": [0, 255], "image": {"format": "r8_srgb", "size": [2], "levels": 2}"#, &[188]),
            (r#""type": "u8", "data": [3, 6, 30], "image": {"format": "r8_unorm", "size": [3], "levels": 2}"#, &[13]),
        ] {
            let bytes = parse(arg).unwrap().bytes;
            assert!(bytes.ends_with(expected), "{arg}: {bytes:?}");
        }
    }

    #[test]
    fn refusals_name_the_cause() {
        for (arg, cause) in [
            (r#""image": {}"#, "column 50: argument 0: an image needs a \"size\""),
            (r#""image": {"size": [0]}"#, "is empty"),
            (r#""image": {"size": [4, 2], "cube": true}"#, "not square"),
            (r#""image": {"size": [4, 4], "levels": 4}"#, "has 1 to 3"),
            (r#""image": {"size": [4, 4], "levels": 2, "samples": 4}"#, "of one level has samples"),
            (r#""image": {"size": [4, 4, 4], "layers": 2}"#, "only 1D, 2D and cube images have layers"),
            (r#""image": {"size": [4], "layers": 4294967295}"#, "from 1 to 8192"),
            (r#""image": {"size": [16384, 16384], "layers": 8}"#, "over the limit"),
            (r#""image": {"size": [4], "format": "r8g8b8_unorm"}"#, "cannot be the format of an image"),
            (r#""image": {"size": [4], "format": "bc1_rgb_unorm_block"}"#, "is not a supported format"),
            (r#""image": {"size": [4], "levels": 2}, "size": 15"#, "takes 24 bytes, or 16 for level 0, and has 15"),
            (r#""png": "cut.png""#, "cannot read \"cut.png\""),
            (r#""png": "grey.png", "image": {"size": [4, 2]}"#, "is 2 wide"),
            (r#""png": "grey.png", "size": 4"#, "at most one of"),
            (r#""texel_buffer": "r32_uint", "size": 6"#, "no whole number of texels"),
            (r#""sampler": {"wrap": "clamp"}"#, "unknown variant `clamp`"),
            (r#""sampler": {"min_lod": 3, "max_lod": 2}"#, "from 0 to \"max_lod\""),
            (r#""sampler": {}, "size": 4"#, "a sampler by itself takes no contents"),
        ] {
            let error = parse(arg).unwrap_err();
            assert!(error.contains(cause), "{arg}: {error}");
        }
    }
}
