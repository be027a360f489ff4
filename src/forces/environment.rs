//! The world's gravity, air and step length, combined with a material and the switches of `Effects`.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::base::Growth;
use crate::base::Material;

/// The gravity (m/s²) that default stiffnesses are scaled for, whatever the world's is.
pub const STANDARD_GRAVITY: f32 = 9.81;
/// The drag coefficient of a smooth sphere.
pub const SPHERE_DRAG_COEFFICIENT: f32 = 0.47;

/// Effects that can each be switched off for the whole world, to find which one misbehaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    /// Weight. Buoyancy has its own switch.
    pub gravity: bool,
    /// Both kinds of drag, and so wind.
    pub drag: bool,
    /// The lift of displaced air.
    pub buoyancy: bool,
    /// Friction at every contact.
    pub friction: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Effects {
    fn default() -> Self {
        Self { gravity: true, drag: true, buoyancy: true, friction: true, _growth: Growth }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// m/s².
    pub gravity: Vec3,
    /// kg/m³.
    pub air_density: f32,
    pub effects: Effects,
    /// Steps a second.
    pub step_rate: f64,
}

/// 1 or 0, to multiply an effect by its switch.
fn when(on: bool) -> f32 {
    f32::from(u8::from(on))
}

impl Environment {
    /// The length of a step (s).
    pub fn dt(&self) -> f32 {
        self.step_rate.recip() as f32
    }

    /// The acceleration of a material by gravity (m/s²).
    pub fn weight(&self, material: &Material) -> Vec3 {
        self.gravity * material.gravity_scale * when(self.effects.gravity)
    }

    /// The same, less the buoyancy of `volume` (m³) of air on this `mass` (kg).
    pub fn buoyed_weight(&self, material: &Material, mass: f32, volume: f32) -> Vec3 {
        let displaced = self.air_density * volume / mass * when(self.effects.buoyancy);
        self.weight(material) - self.gravity * material.gravity_scale * displaced
    }

    /// The rate c (1/s) in dv/dt = −c·(v − v_air).
    pub fn linear_drag(&self, material: &Material) -> f32 {
        material.drag * when(self.effects.drag)
    }

    /// The factor g = (exp(c·h) − 1) / (c·h) for a step `h` (s). An implicit step of length g·h scales the velocity by
    /// 1 / (1 + c·g·h), which is the exact decay exp(−c·h).
    pub fn drag_gain(&self, material: &Material, h: f32) -> f32 {
        /// c·h is capped here, where the decay is all but complete.
        const SATURATED: f32 = 12.0;
        let decay = (self.linear_drag(material) * h).min(SATURATED);
        if decay > 0.0 { libm::expm1f(decay) / decay } else { 1.0 }
    }

    /// ½·ρ·C_d (kg/m³), for the air's density ρ and the drag coefficient C_d. Quadratic drag is this times area times
    /// speed².
    pub fn drag_pressure(&self, material: &Material, default_coefficient: f32) -> f32 {
        0.5 * self.air_density * material.drag_coefficient.unwrap_or(default_coefficient) * when(self.effects.drag)
    }

    /// The square root of a material's friction coefficient. A contact's coefficient is the product of two of these:
    /// their geometric mean.
    pub fn sqrt_friction(&self, material: &Material) -> f32 {
        material.friction.sqrt() * when(self.effects.friction)
    }
}
