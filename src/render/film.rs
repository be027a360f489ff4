//! The mean of several pictures, and of blocks of their pixels: motion blur and supersampling.

use glam::{UVec2, Vec3, Vec4};
use rayon::prelude::*;

use super::Picture;
use crate::base::{Color, Result, check};

/// Gathers the light of pictures, as a film does while its shutter is open.
#[derive(Clone, Debug)]
pub struct Film {
    size: UVec2,
    /// Linear, and premultiplied.
    sums: Vec<Vec4>,
    exposures: u32,
    has_alpha: bool,
}

impl Film {
    /// A blank one of this width and height.
    pub fn new(size: UVec2) -> Self {
        Self { size, sums: Vec::new(), exposures: 0, has_alpha: false }
    }

    /// Adds a picture of its size, or of a whole multiple of that.
    pub fn expose(&mut self, picture: &Picture) -> Result<()> {
        let scale = picture.size.x.checked_div(self.size.x).unwrap_or(0);
        let fits = scale > 0 && picture.size.as_u64vec2() == self.size.as_u64vec2() * u64::from(scale);
        check::that(fits, "size", "must be a whole multiple of the film's")?;
        self.sums.resize(self.size.element_product() as usize, Vec4::ZERO);
        self.exposures += 1;
        self.has_alpha |= picture.alpha.is_some();
        let linear: [f32; 256] = std::array::from_fn(|level| Color([level as u8; 3]).linear().x);
        let (scale, width) = (scale as usize, picture.size.x as usize);
        self.sums.par_chunks_mut(self.size.x as usize).enumerate().for_each(|(row, sums)| {
            for index in row * scale * width..(row + 1) * scale * width {
                let alpha = picture.alpha.as_ref().map_or(1.0, |alpha| f32::from(alpha[index]) / 255.0);
                let light = Vec3::from_array(picture.pixels[index].map(|level| linear[usize::from(level)]));
                sums[index % width / scale] += light.extend(1.0) * (alpha / (scale * scale) as f32);
            }
        });
        Ok(())
    }

    /// The mean of what it has been exposed to. With no exposure that is black.
    pub fn develop(mut self) -> Picture {
        self.sums.resize(self.size.element_product() as usize, Vec4::ZERO);
        let color = |sum: &Vec4| Color::from_linear(sum.truncate() / sum.w.max(1e-9)).0;
        let alpha = |sum: &Vec4| (255.0 * sum.w / self.exposures as f32).round() as u8;
        Picture {
            size: self.size,
            pixels: self.sums.par_iter().map(color).collect(),
            alpha: self.has_alpha.then(|| self.sums.iter().map(alpha).collect()),
        }
    }
}
