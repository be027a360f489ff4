//! A world's settings.

use glam::Vec3;

use crate::base::check::{self, Checked};
use crate::base::limits;
use crate::forces::{Effects, Environment};
use crate::soft::Substeps;

/// What holds for everything in a world.
#[derive(Clone, Debug, PartialEq)]
pub struct WorldDef {
    /// m/s².
    pub gravity: Vec3,
    /// Steps a second.
    pub step_rate: f64,
    /// The substeps of soft bodies in a step.
    pub substeps: Substeps,
    /// kg/m³.
    pub air_density: f32,
    /// Seeds all randomness.
    pub seed: u64,
    /// Which effects act.
    pub effects: Effects,
}

impl Default for WorldDef {
    fn default() -> Self {
        Self {
            gravity: Vec3::new(0.0, -9.81, 0.0),
            step_rate: 60.0,
            substeps: Substeps::Auto,
            air_density: 1.2,
            seed: 0,
            effects: Effects::default(),
        }
    }
}

impl WorldDef {
    pub(crate) fn validate(&self) -> Checked {
        check::vector("gravity", self.gravity)?;
        check::range("step_rate", self.step_rate, 1.0..=1e5)?;
        if let Substeps::Fixed(count) = self.substeps {
            check::range("substeps", count, 1..=limits::SUBSTEPS)?;
        }
        check::range("air_density", self.air_density, 0.0..=1e5)
    }

    pub(crate) fn environment(&self) -> Environment {
        let Self { gravity, air_density, effects, step_rate, .. } = *self;
        Environment { gravity, air_density, effects, step_rate }
    }
}
