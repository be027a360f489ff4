//! The camera and the sun, as the shaders take them.

use glam::camera::rh::proj::directx::{orthographic, perspective_infinite_reverse};
use glam::{Mat3, Mat4, UVec2, Vec2, Vec3};

use super::PassDef;
use super::lighting::{Light, MAX_LIGHTS, Sky};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::uniform;
use crate::scene::Camera;

/// Texels along a side of the shadow map.
pub const SHADOW_SIDE: u32 = 2048;

uniform! {
    pub struct View {
        /// From world axes with the origin at `eye`, to clip space.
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
        /// The depth of what is infinitely far.
        pub far_depth: f32,
        /// How far behind the last step the world is drawn: in seconds, and as a share of that step.
        pub lag: f32,
        pub lag_share: f32,
        /// Of the largest particles of any liquid (m).
        pub liquid_radius: f32,
        /// Multiplies what glows.
        pub exposure: f32,
        /// The world's steps so far, and the length of one (s).
        pub steps: u32,
        pub step_time: f32,
    }
}

uniform! {
    /// The uniforms of one draw call or dispatch.
    pub struct CallUniforms {
        /// The record of its first instance.
        pub first: u32,
        /// 1 if splatted particles are lit by the scene, and 0 if they emit light.
        pub lit: u32,
        /// That of its first soft body.
        pub first_coat: u32,
        /// The layer of its sprites' texture, plus 1; 0 for none.
        pub sprite: u32,
        /// The base colour of a part of a model. For a rope, x is the reciprocal of its length (1/m).
        pub factor: Vec3,
        /// For glowing particles: their slots, those that make one light, and the first of their lights.
        pub slots: u32,
        pub light_slots: u32,
        pub first_light: u32,
    }
}

/// The right, up and back axes of a camera, given its back axis.
fn axes(back: Vec3) -> Mat3 {
    let right = Vec3::Y.cross(back).normalize_or(Vec3::X);
    Mat3::from_cols(right, back.cross(right), back)
}

/// Where a picture is seen from.
pub struct Viewpoint {
    eye: Vec3,
    /// Right, up and back.
    axes: Mat3,
    projection: Mat4,
    focus: Vec3,
}

impl Viewpoint {
    /// A perspective view with reversed depth and an infinite far plane.
    pub fn of(camera: &Camera, size: UVec2) -> Self {
        let (back, distance) = (camera.position - camera.target).normalize_and_length();
        let projection =
            perspective_infinite_reverse(camera.fov, size.x as f32 / size.y as f32, 1e-3 * distance.max(1e-6));
        Self {
            eye: camera.position,
            axes: axes(if distance > 0.0 { back } else { Vec3::Z }),
            projection,
            focus: camera.target,
        }
    }

    pub fn from_matrices(view: Mat4, projection: Mat4, focus: Vec3) -> Self {
        Self { eye: view.inverse().w_axis.truncate(), axes: Mat3::from_mat4(view).transpose(), projection, focus }
    }
}

impl View {
    /// The camera's view, and the sun's.
    pub fn pair(
        &Viewpoint { eye, axes: own, projection, focus }: &Viewpoint,
        size: UVec2,
        def: &PassDef,
        toward_sun: Vec3,
    ) -> [Self; 2] {
        let size = size.as_vec2();
        let sun = axes(toward_sun);
        let distance = eye.distance(focus).max(1e-6);
        let half_height = projection.y_axis.y.abs().recip();
        // In an orthographic projection `half_height` is a length, and not a tangent.
        let half_angle = if projection.w_axis.w == 0.0 { half_height } else { half_height / distance };

        // The shadow map covers the view around the focus, and snaps to whole texels so that shadows do not shimmer.
        let half_side = distance * (1.7 * half_angle * (size.x / size.y).max(1.0)).max(0.6);
        let shadow_texel = 2.0 * half_side / SHADOW_SIDE as f32;
        let center = sun * ((sun.transpose() * focus / shadow_texel).round() * shadow_texel);
        let to_shadow = orthographic(-half_side, half_side, -half_side, half_side, 4.0 * half_side, -4.0 * half_side)
            * Mat4::from_mat3(sun.transpose())
            * Mat4::from_translation(eye - center);
        let view = Self {
            projection: projection * Mat4::from_mat3(own.transpose()),
            to_shadow,
            eye,
            pixel_angle: 2.0 * half_height / size.y,
            right: own.x_axis,
            shadow_texel,
            up: own.y_axis,
            distance,
            focus,
            grid_step: 10f32.powf((distance / 3.0).log10().floor()),
            size,
            samples: def.samples,
            far_depth: f32::from(!def.reversed_depth),
            ..Self::default()
        };
        [view, Self { projection: to_shadow, pixel_angle: 0.0, right: sun.x_axis, up: sun.y_axis, samples: 1, ..view }]
    }
}

/// The start of every shader that draws a part of the world.
pub fn shader(name: &'static str) -> Shader {
    Shader::new(name)
        .declare::<View>()
        .declare::<CallUniforms>()
        .constant("SHADOW_SIDE", SHADOW_SIDE)
        .declare::<Sky>()
        .declare::<Light>()
        .constant("MAX_LIGHTS", MAX_LIGHTS)
        .file(wgsl!("drivers/render.wgsl"))
        .file(wgsl!("render/view.wgsl"))
        .file(wgsl!("render/sky.wgsl"))
        .file(wgsl!("render/light.wgsl"))
}
