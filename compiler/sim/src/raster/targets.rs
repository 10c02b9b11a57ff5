//! The colour targets and the depth buffer.

use opsmith_job::{Blend, Compare, Numeric, Outcome, Scene, TexelFormat, sample_offsets};

use super::{Drawing, Picture};
use crate::error::{Result, fault};
use crate::texture::{from_srgb, passes, to_srgb};
use crate::value::{Lanes, Value, float};

pub(crate) struct Target {
    location: u32,
    format: TexelFormat,
    /// A bit for each channel that the shader gives.
    channels: u32,
    /// Linear values that the format can hold. An integer is its low byte over 255.
    samples: Vec<[f32; 4]>,
}

pub(crate) struct Framebuffer<'a> {
    scene: &'a Scene,
    pub(super) offsets: &'static [[u8; 2]],
    /// In the order of their exports.
    pub targets: Vec<Target>,
    depths: Vec<f32>,
    /// The first pixel that was given an undefined colour.
    undefined: Option<[u32; 2]>,
}

impl<'a> Framebuffer<'a> {
    /// Each of `outputs` is a location, its format, and a bit for each channel that the shader gives.
    pub(crate) fn new(scene: &'a Scene, samples: u32, outputs: &[(u32, TexelFormat, u32)]) -> Result<Self> {
        let offsets =
            sample_offsets(samples).ok_or_else(|| fault!(Object, "{samples} samples a pixel are not simulated"))?;
        scene.check_size(samples).map_err(|error| fault!(Job, "{error}"))?;
        let count = (scene.size[0] * scene.size[1] * samples) as usize;
        let mut targets = Vec::new();
        for &(location, format, channels) in outputs {
            let mut target = Target { location, format, channels, samples: Vec::new() };
            let clear = scene
                .clear
                .map(|it| if target.format.numeric().is_integer() { low_byte(it as i32 as u64) } else { it });
            target.samples = vec![target.rounded(clear); count];
            targets.push(target);
        }
        let depths = vec![1.0; if scene.depth_test == Compare::Always { 0 } else { count }];
        Ok(Self { scene, offsets, targets, depths, undefined: None })
    }

    fn index(&self, [x, y]: [u32; 2], sample: usize) -> usize {
        (y * self.scene.size[0] + x) as usize * self.offsets.len() + sample
    }

    /// Says whether a sample passes, and if so keeps its depth.
    pub(super) fn test_depth(&mut self, pixel: [u32; 2], sample: usize, depth: impl Fn() -> f32) -> bool {
        let index = self.index(pixel, sample);
        let Some(stored) = self.depths.get_mut(index) else { return true };
        let depth = depth().clamp(0.0, 1.0);
        let passes = passes(self.scene.depth_test, depth, *stored);
        if passes {
            *stored = depth;
        }
        passes
    }

    pub(crate) fn write(&mut self, target: usize, pixel: [u32; 2], samples: u8, color: [Value; 4]) {
        let (first, target) = (self.index(pixel, 0), &mut self.targets[target]);
        let (numeric, channels) = (target.format.numeric(), target.channels);
        if samples != 0 && Lanes(channels.into()).any(|channel| color[channel].undefined != 0) {
            self.undefined.get_or_insert(pixel);
        }
        let mut new = color.map(|value| match numeric {
            Numeric::Uint | Numeric::Sint => low_byte(value.bits),
            Numeric::Sfloat => float(value),
            _ => float(value).max(if numeric.is_signed() { -1.0 } else { 0.0 }).min(1.0),
        });
        new[3] = if channels & 8 == 0 { 1.0 } else { new[3] };
        let (own, other) = match self.scene.blend {
            Blend::Alpha if !numeric.is_integer() => (new[3], Some(1.0 - new[3])),
            Blend::Add if !numeric.is_integer() => (1.0, Some(1.0)),
            _ => (1.0, None),
        };
        for sample in Lanes(samples.into()) {
            let mut blended = target.samples[first + sample];
            for channel in Lanes(channels.into()) {
                let own = if channel == 3 { 1.0 } else { own };
                blended[channel] = other.map_or(new[channel], |other| new[channel] * own + blended[channel] * other);
            }
            target.samples[first + sample] = target.rounded(blended);
        }
    }

    /// The draw's result, with a warning if a colour was undefined.
    pub(crate) fn finish(&self, mut outcome: Outcome) -> Drawing {
        let warning =
            |[x, y]: [u32; 2]| format!("the fragment shader gives an undefined colour, first at pixel ({x}, {y})");
        outcome.warnings.extend(self.undefined.map(warning));
        Drawing { pictures: self.pictures(), outcome }
    }

    /// Each target's picture: the mean of its samples, or of integers the first.
    fn pictures(&self) -> Vec<Picture> {
        let picture = |target: &Target| {
            let numeric = target.format.numeric();
            let pixel = |samples: &[[f32; 4]]| {
                let samples = if numeric.is_integer() { &samples[..1] } else { samples };
                [0, 1, 2, 3].map(|channel| {
                    let mean = samples.iter().map(|sample| sample[channel]).sum::<f32>() / samples.len() as f32;
                    let shown = if numeric == Numeric::Srgb && channel < 3 { to_srgb(mean) } else { mean };
                    (shown * 255.0).round() as u8
                })
            };
            Picture {
                location: target.location,
                size: self.scene.size,
                pixels: target.samples.chunks(self.offsets.len()).map(pixel).collect(),
            }
        };
        self.targets.iter().map(picture).collect()
    }
}

impl Target {
    /// The nearest colour that the format holds.
    fn rounded(&self, color: [f32; 4]) -> [f32; 4] {
        let numeric = self.format.numeric();
        [0, 1, 2, 3].map(|index| {
            let Some(channel) = self.format.channel(index) else { return f32::from(index == 3) };
            let (value, steps) =
                (color[index as usize], ((1u64 << (channel.bits.min(32) - u32::from(numeric.is_signed()))) - 1) as f32);
            let nearest = |value: f32, lowest: f32| (value.max(lowest).min(1.0) * steps).round() / steps;
            match numeric {
                Numeric::Srgb if index < 3 => from_srgb(nearest(to_srgb(value), 0.0)),
                Numeric::Unorm | Numeric::Srgb => nearest(value, 0.0),
                Numeric::Snorm => nearest(value, -1.0),
                Numeric::Sfloat if channel.bits == 16 => half::f16::from_f32(value).to_f32(),
                _ => value,
            }
        })
    }
}

fn low_byte(bits: u64) -> f32 {
    f32::from(bits as u8) / 255.0
}
