//! A world's settings.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::WORLD;
use crate::base::Growth;
use crate::base::check::Checked;
use crate::contact::Strictness;
use crate::forces::{Effects, Environment};
use crate::rigid::BroadPhase;
use crate::soft::Substeps;

/// What holds for everything in a world.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorldDef {
    /// m/s².
    pub gravity: Vec3,
    /// Steps a second.
    pub step_rate: f64,
    /// The substeps of soft bodies, and of particles that push or pile up, in a step.
    pub substeps: Substeps,
    /// Multiplies the room that the GPU path first has for contacts that push both ways. It grows by itself.
    pub contact_room: f32,
    /// Whether soft bodies are guaranteed never to cross anything.
    pub contact: Strictness,
    /// kg/m³.
    pub air_density: f32,
    /// Seeds all randomness.
    pub seed: u64,
    /// Which effects act.
    pub effects: Effects,
    /// The substeps of rigid bodies in a step. Automatic ones make 480 a second, and up to 32 times that for a group
    /// of bodies that needs more. A fixed number holds for every group.
    pub rigid_substeps: Substeps,
    /// Whether bodies and grains that have come to rest are put to sleep.
    pub sleep: bool,
    /// How the rigid bodies that may touch are found.
    pub broad_phase: BroadPhase,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for WorldDef {
    fn default() -> Self {
        Self {
            gravity: Vec3::new(0.0, -9.81, 0.0),
            step_rate: 60.0,
            substeps: Substeps::Auto,
            contact_room: 1.0,
            contact: Strictness::default(),
            air_density: 1.2,
            seed: 0,
            effects: Effects::default(),
            rigid_substeps: Substeps::Auto,
            sleep: true,
            broad_phase: BroadPhase::default(),
            _growth: Growth,
        }
    }
}

impl WorldDef {
    pub(crate) fn validate(&self) -> Checked {
        WORLD.check(self)
    }

    pub(crate) fn rigid_substeps(&self) -> u32 {
        /// Automatic substeps a second. With half as many, a body sinks into one of a hundredth of its mass.
        const RATE: f64 = 480.0;
        if let Substeps::Fixed(count) = self.rigid_substeps { count } else { (RATE / self.step_rate).ceil() as u32 }
    }

    pub(crate) fn environment(&self) -> Environment {
        let Self { gravity, air_density, effects, step_rate, .. } = *self;
        Environment { gravity, air_density, effects, step_rate }
    }
}
