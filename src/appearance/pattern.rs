//! The textures that the engine makes.

use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

use glam::{UVec2, Vec2, Vec3, vec2};
use image::RgbaImage;

use super::Texture;
use crate::base::Color;
use crate::base::setting::{HexColor, List, Setting, Table, Words, field};
use crate::lanes::random::{first_uniform, mix_one};

/// Pixels along a side.
const SIDE: u32 = 512;
/// The columns and the rows of the flame's flip-book.
const FLAME_FRAMES: u32 = 4;

/// A picture in two colours. Those for surfaces tile, and those for sprites are transparent around a figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// Two squares by two.
    Checker,
    /// Two upright bands.
    Stripes,
    /// Bands that cross, as in gingham.
    Plaid,
    /// Two staggered dots.
    Dots,
    /// Four boards, with their grain running across.
    Planks,
    /// The side of a crate: boards in a braced frame.
    Crate,
    /// Two slabs by two, with their joints.
    Tiles,
    /// Mottled at all scales, for stone, earth and grass.
    Mottle,
    /// A sprite: a billow of smoke.
    Puff,
    /// A sprite: a glint with four rays.
    Star,
    /// A sprite: sixteen frames of a flame that flares up and burns out.
    Flame,
}

const NAMES: [(&str, Pattern); 11] = [
    ("checker", Pattern::Checker),
    ("stripes", Pattern::Stripes),
    ("plaid", Pattern::Plaid),
    ("dots", Pattern::Dots),
    ("planks", Pattern::Planks),
    ("crate", Pattern::Crate),
    ("tiles", Pattern::Tiles),
    ("mottle", Pattern::Mottle),
    ("puff", Pattern::Puff),
    ("star", Pattern::Star),
    ("flame", Pattern::Flame),
];

/// A `texture` that is a table.
#[derive(Clone, PartialEq)]
pub struct PatternTable {
    pattern: Pattern,
    colors: Vec<Color>,
}

pub static PATTERN: LazyLock<Table<PatternTable>> = LazyLock::new(|| {
    let settings = [
        Setting::<PatternTable>::structure("pattern", field!(pattern), Words(&NAMES)).required().doc("what it shows"),
        Setting::<PatternTable>::structure("colors", field!(colors), List::of(HexColor).count(2..=2))
            .doc("its light and its dark parts"),
    ];
    let colors = vec![Color([0xff; 3]), Color([0xa0; 3])];
    Table::new("texture", PatternTable { pattern: Pattern::Checker, colors }, settings)
});

impl PatternTable {
    pub fn texture(&self) -> Texture {
        Texture::pattern(self.pattern, [self.colors[0], self.colors[1]])
    }
}

fn smoothstep(from: f32, to: f32, x: f32) -> f32 {
    let share = ((x - from) / (to - from)).clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

/// From 0 to 1 as `x` passes 0, over about a pixel.
fn edge(x: f32) -> f32 {
    smoothstep(-1.0, 1.0, x * SIDE as f32)
}

/// Value noise from 0 to 1, of so many `cells` in the unit square, which it tiles.
fn noise(at: Vec2, cells: UVec2) -> f32 {
    let place = at * cells.as_vec2();
    let corner = |x: f32, y: f32| {
        let cell = (place.floor() + vec2(x, y)).rem_euclid(cells.as_vec2()).as_uvec2();
        first_uniform(mix_one(cells.x << 16 | cell.x), cell.y)
    };
    let share = (place - place.floor()).map(|x| smoothstep(0.0, 1.0, x));
    let row = |y| corner(0.0, y) + (corner(1.0, y) - corner(0.0, y)) * share.x;
    row(0.0) + (row(1.0) - row(0.0)) * share.y
}

/// Octaves of that, each of this share of the last one's strength.
fn fractal(at: Vec2, cells: UVec2, gain: f32) -> f32 {
    let octaves = (0..5).map(|octave| Vec2::new(noise(at, cells * (1 << octave)), 1.0) * gain.powi(octave));
    let sum: Vec2 = octaves.sum();
    sum.x / sum.y
}

/// How far `x` is from the nearest multiple of `period`.
fn from_line(x: f32, period: f32) -> f32 {
    (x - (x / period).round() * period).abs()
}

/// 1 in the middle half of each unit.
fn band(x: f32) -> f32 {
    edge(from_line(x, 1.0) - 0.25)
}

fn wood(at: Vec2, board: u32) -> f32 {
    let tone = first_uniform(7, board);
    1.1 * fractal(at + tone, UVec2::new(2, 40), 0.6) + 0.4 * tone - 0.35
}

fn planks(at: Vec2) -> f32 {
    wood(at, (4.0 * at.y) as u32) + 1.2 * (1.0 - edge(from_line(at.y, 0.25) - 0.004))
}

fn flame(at: Vec2) -> (f32, f32) {
    let place = at * FLAME_FRAMES as f32;
    let age = (place.y.floor() * FLAME_FRAMES as f32 + place.x.floor()) / (FLAME_FRAMES.pow(2) - 1) as f32;
    let disc = (place.fract() - 0.5) * 2.0;
    let licks = fractal(disc * vec2(0.5, 0.3) + vec2(0.0, 0.5 * age), UVec2::splat(4), 0.5);
    let body = smoothstep(1.0, 0.0, disc.length() / (0.7 + 0.3 * age.sqrt()));
    let heat = body * (0.4 + 1.3 * licks) - (0.25 + 0.8 * age) * (1.0 - licks);
    (1.0 - smoothstep(0.1, 0.9, heat), smoothstep(0.0, 0.55, heat))
}

impl Pattern {
    /// The share of the dark colour at a place in the unit square, and the alpha.
    fn at(self, at: Vec2) -> (f32, f32) {
        let disc = (at - 0.5) * 2.0;
        let dark = match self {
            Self::Checker => (band(at.x + 0.25) - band(at.y + 0.25)).abs(),
            Self::Stripes => band(at.x + 0.25),
            Self::Plaid => 0.5 * (band(at.x) + band(at.y)),
            Self::Dots => edge(0.15 - at.distance(Vec2::splat(0.25)).min(at.distance(Vec2::splat(0.75)))),
            Self::Planks => planks(at),
            Self::Crate => {
                // The distance from the frame and its brace.
                let inset = (0.38 - 0.5 * disc.abs().max_element()).min((at.x - at.y).abs() * 0.5f32.sqrt() - 0.06);
                let frame = wood(if disc.x.abs() > 0.76 { vec2(at.y, at.x) } else { at }, 9) - 0.25;
                frame + (planks(at) + 0.25 + smoothstep(0.04, 0.0, inset) - frame) * edge(inset)
            }
            Self::Tiles => {
                let tone = first_uniform(3, (2.0 * at.x) as u32 + 2 * (2.0 * at.y) as u32);
                let joint = 1.0 - edge(from_line(at.x, 0.5).min(from_line(at.y, 0.5)) - 0.005);
                0.25 * tone + 0.5 * fractal(at, UVec2::splat(6), 0.7) - 0.15 + joint
            }
            Self::Mottle => 0.5 + 2.2 * (fractal(at, UVec2::splat(8), 0.85) - 0.5),
            Self::Puff => {
                let billows = |at| fractal(at, UVec2::splat(4), 0.55);
                let density =
                    smoothstep(1.0, 0.0, disc.length()) * (0.5 + 1.2 * billows(at)) - 0.3 * (1.0 - billows(at));
                let relief = 5.0 * (billows(at - vec2(0.01, 0.04)) - billows(at));
                return (0.35 + relief + 0.5 * disc.y, smoothstep(0.0, 0.8, density));
            }
            Self::Star => {
                let ray = (disc.to_angle().rem_euclid(TAU / 4.0) - PI / 4.0).abs() / (PI / 4.0);
                let light = (1.0 - disc.length()).max(0.0).powf(1.5 + 7.0 * (1.0 - ray.powi(12)));
                return (1.0 - light, 1.5 * light);
            }
            Self::Flame => return flame(at),
        };
        (dark, 1.0)
    }
}

impl Texture {
    /// `pattern`, in a light and a dark colour.
    pub fn pattern(pattern: Pattern, colors: [Color; 2]) -> Self {
        let [light, dark] = colors.map(|Color(levels)| Vec3::from_array(levels.map(f32::from)));
        let image = RgbaImage::from_fn(SIDE, SIDE, |x, y| {
            let (share, alpha) = pattern.at((UVec2::new(x, y).as_vec2() + 0.5) / SIDE as f32);
            let levels = light.lerp(dark, share.clamp(-0.2, 1.6)).extend(255.0 * alpha);
            levels.to_array().map(|level| level.round() as u8).into()
        });
        let name = NAMES.iter().find(|(_, known)| *known == pattern).map_or("", |(name, _)| name);
        Self::generated(name, image, UVec2::splat(if pattern == Pattern::Flame { FLAME_FRAMES } else { 1 }))
    }
}
