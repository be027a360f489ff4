//! What every lit shader binds: the shadow map, the sky, and the lights that glowing particles make.

use glam::{UVec2, Vec3};

use super::targets::{DEPTH_FORMAT, bind, group_layout, linear_sampler, texture, texture_type};
use super::view::SHADOW_SIDE;
use crate::appearance::{LookDef, Preset};
use crate::base::Color;
use crate::gpu::shared::{shared, uniform};
use crate::gpu::{Gpu, Uniform};

/// The lights that all glowing particles are summed into.
pub const MAX_LIGHTS: u32 = 24;
/// The light that a sky gives, over what is shown of it.
const SKY_GAIN: f32 = 0.7;
/// The share of the sky's colour that its light keeps. A clear sky is bluer than its shadows look.
const SKY_TINT: f32 = 0.55;
/// The horizon's share of the sky's light on a surface that is level, and on one that is upright.
const HORIZON_SHARES: [f32; 2] = [0.1, 0.27];
/// What a floor that shows only shadows reflects.
const PAPER_ALBEDO: f32 = 0.45;

uniform! {
    /// Colours are linear, and a light of 1 makes a white surface that faces it 1.
    pub struct Sky {
        pub zenith: Vec3,
        pub clouds: f32,
        pub horizon: Vec3,
        pub stars: f32,
        pub sun_direction: Vec3,
        pub bloom: f32,
        pub sun_light: Vec3,
        pub visibility: f32,
        /// On a surface that faces up, sideways and down, from all but the sun.
        pub light_above: Vec3,
        /// s.
        pub time: f32,
        pub light_beside: Vec3,
        /// What the sky is drawn with: 0, unless a program's own pass needs it opaque.
        pub alpha: f32,
        pub light_below: Vec3,
        pub is_transparent: u32,
        /// What the sky gains around the sun.
        pub halo: Vec3,
        pub light_count: u32,
        pub cloud_color: Vec3,
    }
}

shared! {
    /// A cloud of glowing particles.
    pub struct Light {
        pub position: Vec3,
        /// Their root mean square distance from that (m).
        pub spread: f32,
        /// The light that they give at 1 m.
        pub power: Vec3,
        pub spare: u32,
    }
}

impl Sky {
    pub fn of(look: &LookDef) -> Self {
        let Preset {
            zenith,
            horizon,
            sun,
            sun_color,
            sun_strength,
            ambient,
            clouds,
            halo,
            stars,
            bloom,
            floor,
            visibility,
        } = look.filled_in();
        let (zenith, horizon, sun_light) = (zenith.linear(), horizon.linear(), sun_color.linear() * sun_strength);
        let [above, upper_side] = HORIZON_SHARES.map(|share| {
            let shown = zenith.lerp(horizon, share);
            Vec3::splat(shown.element_sum() / 3.0).lerp(shown, SKY_TINT) * SKY_GAIN + ambient
        });
        let albedo = floor.map_or(Vec3::splat(PAPER_ALBEDO), Color::linear);
        let below = albedo * (above + sun_light * (0.7 * sun.y.max(0.0))) + 0.25 * ambient;
        let shown = if look.transparent { 0.0 } else { 1.0 };
        Self {
            zenith: zenith * shown,
            clouds: clouds * shown,
            horizon: horizon * shown,
            stars: stars * shown,
            sun_direction: sun,
            bloom,
            sun_light: sun_light * look.exposure,
            visibility,
            light_above: above * look.exposure,
            light_beside: upper_side.midpoint(below) * look.exposure,
            light_below: below * look.exposure,
            is_transparent: look.transparent.into(),
            halo: sun_color.linear() * (halo * shown),
            cloud_color: horizon + sun_light * (0.6 * sun.y.max(0.0)) * (1.0 - 0.7 * clouds * clouds),
            ..Self::default()
        }
    }
}

pub struct Lighting {
    pub shadow_map: wgpu::TextureView,
    pub sky: Uniform<Sky>,
    pub lights: wgpu::Buffer,
    pub layout: wgpu::BindGroupLayout,
    pub group: wgpu::BindGroup,
}

impl Lighting {
    pub fn new(gpu: &Gpu) -> Self {
        use wgpu::BindingResource::{Sampler, TextureView};
        let shadow_map = texture(gpu, UVec2::splat(SHADOW_SIDE), DEPTH_FORMAT, 1, wgpu::TextureUsages::TEXTURE_BINDING);
        let sampler = linear_sampler(gpu, Some(wgpu::CompareFunction::GreaterEqual));
        let sky = Uniform::new(gpu);
        let bytes = u64::from(MAX_LIGHTS) * size_of::<Light>() as u64;
        let lights = gpu.buffer("lights", bytes, wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST);
        let uniform = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let comparing = wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Comparison);
        let layout =
            group_layout(gpu, &[texture_type(wgpu::TextureSampleType::Depth, false), comparing, uniform, uniform]);
        let resources =
            [TextureView(&shadow_map), Sampler(&sampler), sky.buffer.as_entire_binding(), lights.as_entire_binding()];
        Self { group: bind(gpu, &layout, &resources), shadow_map, sky, lights, layout }
    }
}
