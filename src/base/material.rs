//! The properties that bodies, particles and soft bodies share.

use serde::{Deserialize, Serialize};

use super::setting::{FRACTION, Number, Optional, Setting, Switch, field};
use crate::base::Growth;

/// How a thing responds to gravity, the air and contact.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Material {
    /// The coefficient of friction. A contact uses the geometric mean of the two.
    pub friction: f32,
    /// The coefficient of restitution, from 0 to 1. A contact uses the mean of the two.
    pub restitution: f32,
    /// Multiplies gravity: 0 is off, -1 is inverted.
    pub gravity_scale: f32,
    /// The rate (1/s) at which its velocity is pulled toward the air's, whatever the air's density.
    pub drag: f32,
    /// The coefficient of drag that grows with the square of speed. By default it follows the shape.
    pub drag_coefficient: Option<f32>,
    /// Whether it touches anything.
    pub collides: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            friction: 0.5,
            restitution: 0.0,
            gravity_scale: 1.0,
            drag: 0.0,
            drag_coefficient: None,
            collides: true,
            _growth: Growth,
        }
    }
}

impl Material {
    pub(crate) fn settings() -> [Setting<Self>; 6] {
        type MaterialSetting = Setting<Material>;
        [
            MaterialSetting::strength("friction", field!(friction), Number(0.0..=1e3))
                .doc("a contact uses the geometric mean of the two"),
            MaterialSetting::strength("restitution", field!(restitution), FRACTION)
                .doc("how well it bounces; a contact uses the mean of the two"),
            MaterialSetting::strength("gravity_scale", field!(gravity_scale), Number(-1e3..=1e3))
                .doc("multiplies gravity: 0 is off, and -1 inverted"),
            MaterialSetting::strength("drag", field!(drag), Number(0.0..=1e6))
                .unit("1/s")
                .doc("the rate at which it takes on the velocity of the [air](scenes.md#air)"),
            MaterialSetting::strength("drag_coefficient", field!(drag_coefficient), Optional(Number(0.0..=1e3)))
                .default_from("[by its shape](scenes.md#air)")
                .doc("of drag that grows with the square of speed"),
            MaterialSetting::strength("collides", field!(collides), Switch).doc("whether it touches anything"),
        ]
    }
}
