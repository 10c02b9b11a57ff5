//! The two by two pixels that are shaded together, and their depth tests.

use std::rc::Rc;

use super::{Framebuffer, Shape};
use crate::value::Lanes;

const CENTER: [u8; 2] = [8, 8];

/// How a fragment shader is run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shading {
    /// Depth is tested before it.
    pub tests_first: bool,
    /// It runs once for each sample.
    pub per_sample: bool,
}

/// Where in a pixel an input is taken.
#[derive(Clone, Copy)]
pub(crate) enum Spot {
    Center,
    Centroid,
    Sample,
}

/// Two by two pixels of one shape. A lane's pixel goes by its lowest two bits.
#[derive(Clone)]
pub(crate) struct Quad {
    corner: [u32; 2],
    offsets: &'static [[u8; 2]],
    pub shape: Rc<Shape>,
    /// The sample that is shaded, if each is by itself.
    pub sample: usize,
    /// For each pixel, the samples that the shape covers.
    pub covered: [u8; 4],
    /// Those of them for which the result counts.
    pub shaded: [u8; 4],
}

impl Quad {
    pub(crate) fn pixel(&self, lane: usize) -> [u32; 2] {
        [self.corner[0] + (lane & 1) as u32, self.corner[1] + (lane >> 1 & 1) as u32]
    }

    /// A spot of a lane's pixel, in sixteenths of a pixel from the picture's corner.
    pub(crate) fn place(&self, lane: usize, spot: Spot) -> [u32; 2] {
        let covered = self.covered[lane % 4];
        let is_partial = covered != 0 && covered.count_ones() as usize != self.offsets.len();
        let offset = match spot {
            Spot::Sample => self.offsets[self.sample],
            Spot::Centroid if is_partial => self.offsets[covered.trailing_zeros() as usize],
            _ => CENTER,
        };
        self.within(lane, offset)
    }

    fn within(&self, lane: usize, offset: [u8; 2]) -> [u32; 2] {
        let [x, y] = self.pixel(lane);
        [16 * x + u32::from(offset[0]), 16 * y + u32::from(offset[1])]
    }
}

impl Framebuffer<'_> {
    /// What is to be shaded at one of [`Shape::quad_corners`]: nothing, one quad, or one for each sample.
    pub(crate) fn quads(
        &mut self,
        shape: &Rc<Shape>,
        corner: [u32; 2],
        shading: Shading,
    ) -> impl Iterator<Item = Quad> + use<> {
        let offsets = self.offsets;
        let mut quad = Quad { corner, offsets, shape: shape.clone(), sample: 0, covered: [0; 4], shaded: [0; 4] };
        for lane in 0..4 {
            let covers = |&offset| u8::from(shape.covers(quad.within(lane, offset)));
            let covered = offsets.iter().map(covers).rfold(0, |mask, bit| mask << 1 | bit);
            quad.covered[lane] = covered;
            quad.shaded[lane] = if shading.tests_first { self.test(&quad, lane, covered, None) } else { covered };
        }
        (0..if shading.per_sample { offsets.len() } else { 1 }).filter_map(move |sample| {
            let shaded = quad.shaded.map(|samples| if shading.per_sample { samples & 1 << sample } else { samples });
            (shaded != [0; 4]).then(|| Quad { sample, shaded, ..quad.clone() })
        })
    }

    /// Those of a lane's samples that pass the depth test, at the shader's depth or else the shape's.
    pub(crate) fn test(&mut self, quad: &Quad, lane: usize, samples: u8, depth: Option<f32>) -> u8 {
        let passes = |&sample: &usize| {
            let own = || quad.shape.at(quad.within(lane, quad.offsets[sample])).depth as f32;
            self.test_depth(quad.pixel(lane), sample, || depth.unwrap_or_else(own))
        };
        Lanes(samples.into()).filter(passes).map(|sample| 1 << sample).sum()
    }
}
