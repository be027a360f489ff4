//! Rigid bodies. They live on the CPU whichever path the points take.

mod def;

pub use def::{BodyDef, Motion};
use glam::{Quat, Vec3};
use serde::Serialize;
use slotmap::SlotMap;

use crate::base::{Error, Result};
use crate::forces::Environment;

slotmap::new_key_type! {
    /// Names a rigid body in its world. It goes stale when the body is removed.
    pub struct BodyId;
}

/// Where a rigid body is and how it moves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BodyState {
    /// Where its shape's origin is (m).
    pub position: Vec3,
    /// How its shape is turned.
    pub orientation: Quat,
    /// The velocity of its centre of mass (m/s).
    pub velocity: Vec3,
    /// Its angular velocity about the world's axes (rad/s).
    pub spin: Vec3,
}

#[derive(Default)]
pub(crate) struct Bodies {
    bodies: SlotMap<BodyId, (BodyDef, BodyState)>,
}

impl Bodies {
    pub fn add(&mut self, def: BodyDef) -> Result<BodyId> {
        def.validate()?;
        let state =
            BodyState { position: def.position, orientation: def.rotation, velocity: def.velocity, spin: def.spin };
        Ok(self.bodies.insert((def, state)))
    }

    pub fn remove(&mut self, id: BodyId) -> Result<()> {
        self.bodies.remove(id).map(drop).ok_or(Error::StaleHandle)
    }

    pub fn iter(&self) -> impl Iterator<Item = (BodyId, &BodyDef, BodyState)> {
        self.bodies.iter().map(|(id, (def, state))| (id, def, *state))
    }

    pub fn state(&self, id: BodyId) -> Result<BodyState> {
        self.bodies.get(id).map(|(_, state)| *state).ok_or(Error::StaleHandle)
    }

    pub fn step(&mut self, environment: &Environment) {
        let dt = environment.dt();
        for (_, state) in self.bodies.values_mut().filter(|(def, _)| def.motion() == Motion::Kinematic) {
            state.position += state.velocity * dt;
            state.orientation = (Quat::from_scaled_axis(state.spin * dt) * state.orientation).normalize();
        }
    }

    pub fn hash(&self, hasher: &mut xxhash_rust::xxh3::Xxh3) {
        for (_, _, state) in self.iter() {
            hasher.update(bytemuck::bytes_of(&[state.position, state.velocity, state.spin]));
            hasher.update(bytemuck::bytes_of(&state.orientation));
        }
    }
}
