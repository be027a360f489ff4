//! What makes an emitter's particles a liquid.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::base::setting::{FRACTION, LENGTH, Number, Optional, Setting, Table, field};
use crate::base::{Color, Growth};

pub const WATER_COLOR: Color = Color([0x6c, 0xc4, 0xe6]);
/// By default a liquid has its colour where it is this many particles deep.
pub const COLOR_DEPTH: f32 = 6.0;

/// A liquid. Each of its particles stands for a cube whose side is twice the emitter's `radius`. The default is water.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Liquid {
    /// kg/m³.
    pub density: f32,
    /// Pa·s. It clings to a surface by this, unless the friction of either is 0.
    pub viscosity: f32,
    /// From 0 to 1: how strongly it draws together into drops and strands.
    pub cohesion: f32,
    /// From 0, which is clear, to 1, which is milk.
    pub cloudiness: f32,
    /// The depth (m) through which white takes on the emitter's colour. By default that is six particles.
    pub color_depth: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Liquid {
    fn default() -> Self {
        Self { density: 1000.0, viscosity: 0.001, cohesion: 0.0, cloudiness: 0.0, color_depth: None, _growth: Growth }
    }
}

pub static LIQUID: LazyLock<Table<Liquid>> = LazyLock::new(|| {
    type LiquidSetting = Setting<Liquid>;
    let settings = [
        LiquidSetting::strength("density", field!(density), Number(1.0..=1e5))
            .unit("kg/m³")
            .doc("it gives each particle's mass, in place of `mass`"),
        LiquidSetting::strength("viscosity", field!(viscosity), Number(0.0..=1e6))
            .unit("Pa·s")
            .doc("water is 0.001, oil 0.1 and honey 10"),
        LiquidSetting::strength("cohesion", field!(cohesion), FRACTION).doc("draws it into drops and strands"),
        LiquidSetting::looks("cloudiness", field!(cloudiness), FRACTION).doc("0 is clear, and 1 is milk"),
        LiquidSetting::looks("color_depth", field!(color_depth), Optional(LENGTH))
            .unit("m")
            .default_from("12 · `radius`")
            .doc("white that is seen through this much of it takes on the emitter's `color`"),
    ];
    Table::new("liquid", Liquid::default(), settings)
});
