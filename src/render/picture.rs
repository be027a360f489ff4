//! A finished picture in main memory.

use std::path::Path;

use glam::UVec2;

use crate::base::output::write_atomically;
use crate::base::{Invalid, Result};
use crate::gpu::Gpu;

/// An sRGB picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub(super) size: UVec2,
    pub(super) pixels: Vec<[u8; 3]>,
    pub(super) alpha: Option<Vec<u8>>,
}

impl Picture {
    /// Waits, and brings back a texture of 8-bit RGBA or BGRA that can be copied from.
    pub fn read(gpu: &Gpu, texture: &wgpu::Texture) -> Result<Self> {
        Self::read_with(gpu, texture, false)
    }

    pub(super) fn read_with(gpu: &Gpu, texture: &wgpu::Texture, has_alpha: bool) -> Result<Self> {
        let blue_first = match texture.format().remove_srgb_suffix() {
            wgpu::TextureFormat::Rgba8Unorm => false,
            wgpu::TextureFormat::Bgra8Unorm => true,
            other => return Err(Invalid::new("format", format!("a picture cannot be read from {other:?}")).into()),
        };
        let size = UVec2::new(texture.width(), texture.height());
        let row_bytes = (4 * size.x).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let layout = wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(row_bytes), rows_per_image: None };
        let (mut pixels, mut alpha) = (Vec::new(), None);
        gpu.read_back(
            u64::from(row_bytes) * u64::from(size.y),
            |encoder, buffer| {
                encoder.copy_texture_to_buffer(
                    texture.as_image_copy(),
                    wgpu::TexelCopyBufferInfo { buffer, layout },
                    texture.size(),
                );
            },
            |bytes| {
                let all = bytes.chunks(row_bytes as usize).flat_map(|row| &row.as_chunks().0[..size.x as usize]);
                alpha = has_alpha.then(|| all.clone().map(|pixel: &[u8; 4]| pixel[3]).collect());
                pixels.extend(all.map(|&[a, b, c, _]| if blue_first { [c, b, a] } else { [a, b, c] }));
            },
        )?;
        Ok(Self { size, pixels, alpha })
    }

    /// Its width and height.
    pub fn size(&self) -> UVec2 {
        self.size
    }

    /// Red, green and blue, row by row from the top left.
    pub fn pixels(&self) -> &[[u8; 3]] {
        &self.pixels
    }

    /// How opaque each pixel is, if it was drawn with no sky. Their colours are not multiplied by that.
    pub fn alpha(&self) -> Option<&[u8]> {
        self.alpha.as_deref()
    }

    /// Writes it as an 8-bit PNG. If that fails, any earlier file of the name is whole.
    pub fn save_png(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), |file| self.write_png(file))
    }

    /// Encodes it as an 8-bit PNG.
    pub fn write_png(&self, to: &mut dyn std::io::Write) -> std::io::Result<()> {
        let mut encoder = png::Encoder::new(to, self.size.x, self.size.y);
        encoder.set_color(if self.alpha.is_some() { png::ColorType::Rgba } else { png::ColorType::Rgb });
        encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
        let mut writer = encoder.write_header()?;
        match &self.alpha {
            Some(alpha) => {
                let pixels =
                    self.pixels.iter().zip(alpha).flat_map(|(&[red, green, blue], &alpha)| [red, green, blue, alpha]);
                writer.write_image_data(&Vec::from_iter(pixels))
            }
            None => writer.write_image_data(self.pixels.as_flattened()),
        }?;
        Ok(writer.finish()?)
    }
}
