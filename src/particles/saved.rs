//! What a saved game holds of the emitters besides their state: their definitions, their seeds, and how they ride on bodies.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::carrier::Mount;
use super::records::Carrier;
use super::{EmitterDef, EmitterId, MAX_GENERATIONS, Particles};
use crate::base::registry::{Registry, Saved};
use crate::base::{Error, Result, check};
use crate::forces::ForceDef;

/// As `Mount`. The last pose matters once the body is gone.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ride {
    first_rotation: Quat,
    anchor: Vec3,
    position: Vec3,
    rotation: Quat,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Emitter {
    def: EmitterDef,
    key: u32,
    generation: u32,
    schedule: (f64, bool),
    ride: Option<Ride>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Definitions(Saved<EmitterId, Emitter>);

impl Definitions {
    pub fn forces_mut(&mut self) -> impl Iterator<Item = &mut ForceDef> {
        self.0.things.iter_mut().flat_map(|(_, emitter)| &mut emitter.def.forces)
    }
}

impl Particles {
    pub fn definitions(&self) -> Definitions {
        let ride = |&Mount { first_rotation, carrier: Carrier { anchor, position, rotation, .. }, .. }: &Mount| Ride {
            first_rotation,
            anchor,
            position,
            rotation,
        };
        Definitions(self.emitters.save(|_, state| Emitter {
            def: state.def.clone(),
            key: state.key,
            generation: state.generation,
            schedule: state.schedule,
            ride: state.mount.as_ref().map(ride),
        }))
    }

    /// Fills an empty set of emitters.
    pub fn define(&mut self, Definitions(saved): &Definitions, step_rate: f64) -> Result<()> {
        self.emitters = Registry::awaiting(saved).ok_or(Error::StaleHandle)?;
        for (_, Emitter { def, key, generation, schedule, ride }) in &saved.things {
            def.validate()?;
            check::that(
                *generation < MAX_GENERATIONS && (*generation > 0) == def.parent.is_some(),
                "parent",
                "is not of its generation",
            )?;
            let mount =
                def.body.zip(ride.clone()).map(|(body, Ride { first_rotation, anchor, position, rotation })| Mount {
                    body,
                    first_rotation,
                    carrier: Carrier { anchor, position, rotation, ..Carrier::default() },
                });
            let id = self.insert(def.clone(), *key, *generation, mount, step_rate)?;
            self.emitters[id].schedule = *schedule;
        }
        Ok(())
    }
}
