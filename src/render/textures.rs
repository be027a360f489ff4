//! Textures on the device, with their mipmaps, kept while they are in use.

use glam::UVec2;
use image::imageops;

use super::model::Cache;
use super::targets::{FILTERED, FILTERING, bind, group_layout};
use crate::appearance::Texture;
use crate::base::Color;
use crate::gpu::{Gpu, drivers};

const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
/// The longest side of the layers that sprites' textures are fitted into (pixels).
const SPRITE_SIDE: u32 = 2048;

/// What lies beyond a texture's edges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wrap {
    #[default]
    Repeat,
    Clamp,
}

#[derive(Clone)]
struct Uploaded {
    view: wgpu::TextureView,
    /// For each `Wrap`.
    groups: [wgpu::BindGroup; 2],
}

pub struct Textures {
    pub layout: wgpu::BindGroupLayout,
    /// For each `Wrap`.
    samplers: [wgpu::Sampler; 2],
    blitter: Option<wgpu::util::TextureBlitter>,
    /// By address. 0 is plain white.
    uploaded: Cache<usize, Option<Texture>, Uploaded>,
}

pub fn sampler(gpu: &Gpu, wrap: Wrap, anisotropy_clamp: u16) -> wgpu::Sampler {
    let address = if wrap == Wrap::Repeat { wgpu::AddressMode::Repeat } else { wgpu::AddressMode::ClampToEdge };
    gpu.device().create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: address,
        address_mode_v: address,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        mipmap_filter: wgpu::MipmapFilterMode::Linear,
        anisotropy_clamp,
        ..Default::default()
    })
}

fn with_mipmaps(gpu: &Gpu, size: UVec2, layers: u32) -> wgpu::Texture {
    use wgpu::TextureUsages as Usage;
    gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some("texture"),
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: layers },
        mip_level_count: size.max_element().ilog2() + 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: FORMAT,
        usage: Usage::TEXTURE_BINDING | Usage::RENDER_ATTACHMENT | Usage::COPY_DST,
        view_formats: &[],
    })
}

fn level_of(texture: &wgpu::Texture, layer: u32, level: u32) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        dimension: Some(wgpu::TextureViewDimension::D2),
        base_mip_level: level,
        mip_level_count: Some(1),
        base_array_layer: layer,
        array_layer_count: Some(1),
        ..Default::default()
    })
}

/// Its pixels with their alpha premultiplied, and no larger than the device takes.
fn premultiplied(gpu: &Gpu, texture: Option<&Texture>) -> image::RgbaImage {
    let Some(texture) = texture else { return image::RgbaImage::from_pixel(1, 1, [255; 4].into()) };
    let mut pixels = texture.pixels().into_owned();
    for image::Rgba([red, green, blue, alpha]) in pixels.pixels_mut().filter(|pixel| pixel[3] < 255) {
        [*red, *green, *blue] =
            Color::from_linear(Color([*red, *green, *blue]).linear() * (f32::from(*alpha) / 255.0)).0;
    }
    let size = UVec2::from(pixels.dimensions());
    let fitted = size.min(UVec2::splat(gpu.device().limits().max_texture_dimension_2d));
    if fitted == size { pixels } else { imageops::thumbnail(&pixels, fitted.x, fitted.y) }
}

impl Textures {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            layout: group_layout(gpu, &[FILTERED, FILTERING]),
            samplers: [Wrap::Repeat, Wrap::Clamp].map(|wrap| sampler(gpu, wrap, drivers::anisotropy(gpu))),
            blitter: None,
            uploaded: Cache::default(),
        }
    }

    /// Draws each source over the whole of its target, in order.
    fn blit(&mut self, gpu: &Gpu, pairs: impl Iterator<Item = [wgpu::TextureView; 2]>) {
        let make = || {
            wgpu::util::TextureBlitterBuilder::new(gpu.device(), FORMAT).sample_type(wgpu::FilterMode::Linear).build()
        };
        let mut encoder = gpu.encoder();
        for [source, target] in pairs {
            self.blitter.get_or_insert_with(make).copy(gpu.device(), &mut encoder, &source, &target);
        }
        gpu.queue().submit([encoder.finish()]);
    }

    fn upload(&mut self, gpu: &Gpu, texture: Option<&Texture>) -> Uploaded {
        use wgpu::BindingResource::{Sampler, TextureView};
        let (key, mut new) = (texture.map_or(0, Texture::address), None);
        let uploaded = self.uploaded.get(key, &texture.cloned(), || {
            let pixels = premultiplied(gpu, texture);
            let made = new.insert(with_mipmaps(gpu, pixels.dimensions().into(), 1));
            let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * pixels.width()), ..Default::default() };
            gpu.queue().write_texture(made.as_image_copy(), &pixels, layout, made.size());
            let view = made.create_view(&Default::default());
            let group = |sampler| bind(gpu, &self.layout, &[TextureView(&view), Sampler(sampler)]);
            Uploaded { groups: self.samplers.each_ref().map(group), view: view.clone() }
        });
        if let Some(made) = new {
            self.blit(
                gpu,
                (1..made.mip_level_count()).map(|level| [level - 1, level].map(|own| level_of(&made, 0, own))),
            );
        }
        uploaded
    }

    /// Binds `texture`, or else plain white.
    pub fn group(&mut self, gpu: &Gpu, texture: Option<&Texture>, wrap: Wrap) -> wgpu::BindGroup {
        self.upload(gpu, texture).groups[wrap as usize].clone()
    }

    /// An array with a layer for each of `textures`, as large as the largest.
    pub fn layers(&mut self, gpu: &Gpu, textures: &[Texture]) -> wgpu::TextureView {
        let sources = Vec::from_iter(textures.iter().map(|texture| self.upload(gpu, Some(texture)).view));
        let sizes = sources.iter().map(|view| UVec2::new(view.texture().width(), view.texture().height()));
        let size = sizes.fold(UVec2::ONE, UVec2::max).min(UVec2::splat(SPRITE_SIDE));
        // The GL back end takes a texture of one layer for no array.
        let array = &with_mipmaps(gpu, size, textures.len().max(2) as u32);
        let each = (0..).zip(&sources).flat_map(|(layer, source)| {
            (0..array.mip_level_count()).map(move |level| [source.clone(), level_of(array, layer, level)])
        });
        self.blit(gpu, each);
        array.create_view(&wgpu::TextureViewDescriptor {
            dimension: Some(wgpu::TextureViewDimension::D2Array),
            ..Default::default()
        })
    }

    pub fn end_frame(&mut self) {
        self.uploaded.end_frame();
    }
}
