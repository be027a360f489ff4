//! How a triangle mesh is to be shaded, and the draw calls that this takes.

use glam::{Vec2, Vec3};

use super::model::Model;
use super::pipeline::{Draw, RenderQueue, Technique};
use super::textures::{Textures, Wrap};
use crate::appearance::{Finish, Texture};
use crate::base::Color;
use crate::geometry::Shape;
use crate::gpu::Gpu;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::{Member, shared};

/// Flags of a `Coat`. A sphere has a band, to show its rotation.
pub const BANDED: u32 = 1;
/// It fades into the haze.
pub const GROUND: u32 = 2;
/// Its colour takes the place of its model's base colours.
const OWN_COLOR: u32 = 4;
/// Its back has `back_color`.
pub const TWO_SIDED: u32 = 8;
/// It has an inside, so its back faces add nothing if it is clear.
pub const CLOSED: u32 = 16;
/// Its opacity is under 1.
const CLEAR: u32 = 32;
/// A plane has a grid.
pub const GRID: u32 = 64;
/// A plane shows the sky, darkened by the shadows on it.
pub const SHADOWS_ONLY: u32 = 128;
/// It is dense, and what is behind it has been tinted.
const TINTS: u32 = 256;

/// From this opacity on, a thing hides the particles behind it, and casts contact shadows.
const DENSE: f32 = 0.5;

shared! {
    /// One thing's material, as the shaders take it.
    pub struct Coat {
        pub color: Vec3,
        pub opacity: f32,
        pub back_color: Vec3,
        /// How far light goes through it (m).
        pub thickness: f32,
        pub roughness: f32,
        pub metalness: f32,
        pub sheen: f32,
        pub translucency: f32,
        pub texture_repeat: Vec2,
        pub flags: u32,
        pub spare: u32,
    }
}

impl Member for Coat {
    const WGSL: &'static str = "Coat";
}

/// Declares the fragment shaders of meshes.
pub fn declare(shader: Shader) -> Shader {
    let flags = [
        ("BANDED", BANDED),
        ("GROUND", GROUND),
        ("OWN_COLOR", OWN_COLOR),
        ("TWO_SIDED", TWO_SIDED),
        ("CLOSED", CLOSED),
        ("CLEAR", CLEAR),
        ("TINTS", TINTS),
        ("GRID", GRID),
        ("SHADOWS_ONLY", SHADOWS_ONLY),
    ];
    shader.declare::<Coat>().constants("", &flags).file(wgsl!("render/texture.wgsl")).file(wgsl!("render/model.wgsl"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Clarity {
    #[default]
    Opaque,
    /// All its layers tint what is behind them, in any order, and then the nearest is blended over that.
    Dense,
    Clear,
}

/// What decides a thing's draw calls. Things of one shape and one style are instances of the same calls.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style<'a> {
    pub texture: Option<&'a Texture>,
    /// Whether it has a texture, or its mesh has colours.
    pub is_painted: bool,
    wrap: Wrap,
    clarity: Clarity,
}

impl<'a> Style<'a> {
    pub fn of(shape: &Shape, finish: &'a Finish, opacity: f32) -> Self {
        let is_fitted = matches!(shape, Shape::Sheet { .. } | Shape::Box { .. } | Shape::Aabb { .. });
        Self {
            texture: finish.texture.as_ref(),
            is_painted: finish.texture.is_some() || shape.is_painted(),
            wrap: if is_fitted && finish.texture_repeat == Vec2::ONE { Wrap::Clamp } else { Wrap::Repeat },
            clarity: match opacity {
                1.0 => Clarity::Opaque,
                DENSE.. => Clarity::Dense,
                _ => Clarity::Clear,
            },
        }
    }

    pub fn order(&self) -> impl Ord + use<> {
        (self.texture.map(Texture::address), self.is_painted, self.wrap, self.clarity)
    }

    /// The coat of a thing of this style that has been given `color`, or else would have `usual`.
    pub fn coat(&self, color: Option<Color>, usual: Color, finish: &Finish, roughness: f32, opacity: f32) -> Coat {
        let flag = |holds: bool, flag: u32| if holds { flag } else { 0 };
        Coat {
            color: color.unwrap_or(if self.is_painted { Color::WHITE } else { usual }).linear(),
            opacity,
            roughness: finish.roughness.unwrap_or(roughness),
            metalness: finish.metalness,
            texture_repeat: if self.texture.is_some() { finish.texture_repeat } else { Vec2::ONE },
            flags: flag(color.is_some(), OWN_COLOR)
                | flag(self.clarity != Clarity::Opaque, CLEAR)
                | flag(self.clarity == Clarity::Dense, TINTS),
            ..Coat::default()
        }
    }

    /// The techniques that draw it, given the opaque ones of a bare and of a painted mesh.
    pub fn techniques(&self, [bare, painted]: [Technique; 2]) -> impl Iterator<Item = Technique> {
        let opaque = if self.is_painted { painted } else { bare };
        let clear = Technique { queue: RenderQueue::Clear, shadow_fragment: Some("clear_shadow_fragment"), ..opaque };
        let tint = Technique { queue: RenderQueue::Tint, fragment: "tint_fragment", ..clear };
        let depth = Technique { queue: RenderQueue::ClearDepth, fragment: "depth_fragment", ..opaque };
        let nearest = Technique { queue: RenderQueue::ClearNearest, ..opaque };
        let all = match self.clarity {
            Clarity::Opaque => [Some(opaque), None, None],
            Clarity::Dense => [tint, depth, nearest].map(Some),
            Clarity::Clear => [Some(clear), None, None],
        };
        all.into_iter().flatten()
    }

    /// Adds `draw` with its texture: once, or for each material of `shape`.
    pub fn push(&self, gpu: &Gpu, textures: &mut Textures, shape: &Shape, mut draw: Draw, draws: &mut Vec<Draw>) {
        let Some(paint) = shape.paint().filter(|_| self.is_painted && self.texture.is_none()) else {
            draw.texture = self.is_painted.then(|| textures.group(gpu, self.texture, self.wrap));
            return draws.push(draw);
        };
        for (material, indices) in draw.model.parts.iter() {
            let base = &paint.materials[*material as usize];
            let mut part = Draw { model: Model { range: indices.clone(), ..draw.model.clone() }, ..draw.clone() };
            part.texture = Some(textures.group(gpu, base.texture.as_ref(), Wrap::Repeat));
            part.call.factor = base.factor.unwrap_or(Vec3::ONE);
            draws.push(part);
        }
    }
}
