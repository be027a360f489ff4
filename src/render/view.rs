//! The camera and the sun, as the shaders take them.

use glam::camera::rh::proj::directx::{orthographic, perspective_infinite_reverse};
use glam::{Mat3, Mat4, UVec2, Vec2, Vec3};

use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::uniform;
use crate::scene::Camera;

/// Texels along a side of the shadow map.
pub const SHADOW_SIDE: u32 = 2048;
/// Toward the sun.
const SUN_DIRECTION: Vec3 = Vec3::new(-0.48, 0.8, 0.36);

uniform! {
    pub struct View {
        /// From the world's axes about `eye`, to clip space. Depth falls from 1 with distance.
        pub projection: Mat4,
        /// From the same to the sun's clip space.
        pub to_shadow: Mat4,
        pub eye: Vec3,
        /// The size of a pixel (m) where clip w is 1.
        pub pixel_angle: f32,
        pub right: Vec3,
        /// The size of a texel of the shadow map (m).
        pub shadow_texel: f32,
        pub up: Vec3,
        /// From the eye to `focus` (m).
        pub distance: f32,
        pub focus: Vec3,
        /// Between the lines on a plane (m).
        pub grid_step: f32,
        /// Of the picture (pixels).
        pub size: Vec2,
        pub samples: u32,
    }
}

uniform! {
    /// What differs between two draw calls with the same buffers.
    pub struct Call {
        /// The record of its first instance.
        pub first: u32,
        /// The periods in a metre of a cloth's check; 0 for none.
        pub check: f32,
    }
}

/// Right, up and back, for an eye whose back is toward `back`.
fn axes(back: Vec3) -> Mat3 {
    let right = Vec3::Y.cross(back).normalize_or(Vec3::X);
    Mat3::from_cols(right, back.cross(right), back)
}

impl View {
    /// The camera's view, and the sun's.
    pub fn pair(camera: &Camera, size: UVec2, samples: u32) -> [Self; 2] {
        let (eye, size) = (camera.position, size.as_vec2());
        let (own, sun) = (axes((eye - camera.target).normalize_or(Vec3::Z)), axes(SUN_DIRECTION));
        let distance = eye.distance(camera.target).max(1e-6);
        let half_height = (camera.fov / 2.0).tan();
        let lens = perspective_infinite_reverse(camera.fov, size.x / size.y, 1e-3 * distance);

        // The map covers what is in view around the target, and moves by whole texels so that shadows do not crawl.
        let reach = distance * (1.7 * half_height * (size.x / size.y).max(1.0)).max(0.6);
        let shadow_texel = 2.0 * reach / SHADOW_SIDE as f32;
        let center = sun * ((sun.transpose() * camera.target / shadow_texel).round() * shadow_texel);
        let to_shadow = orthographic(-reach, reach, -reach, reach, 4.0 * reach, -4.0 * reach)
            * Mat4::from_mat3(sun.transpose())
            * Mat4::from_translation(eye - center);
        let view = Self {
            projection: lens * Mat4::from_mat3(own.transpose()),
            to_shadow,
            eye,
            pixel_angle: 2.0 * half_height / size.y,
            right: own.x_axis,
            shadow_texel,
            up: own.y_axis,
            distance,
            focus: camera.target,
            grid_step: 10f32.powf((distance / 3.0).log10().floor()),
            size,
            samples,
        };
        [view, Self { projection: to_shadow, pixel_angle: 0.0, right: sun.x_axis, up: sun.y_axis, samples: 1, ..view }]
    }
}

/// The start of every shader that draws a part of the world.
pub fn shader(name: &'static str) -> Shader {
    Shader::new(name)
        .declare::<View>()
        .declare::<Call>()
        .constant("SHADOW_SIDE", SHADOW_SIDE)
        .constant("SUN_DIRECTION", SUN_DIRECTION.extend(0.0))
        .file(wgsl!("render/view.wgsl"))
        .file(wgsl!("render/light.wgsl"))
}
