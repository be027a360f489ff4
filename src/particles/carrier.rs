//! Emitters that are mounted on rigid bodies. A particle is spawned as if the emitter had never moved, and then
//! transformed by the body's motion since the emitter was mounted.

use glam::{Quat, Vec3};

use super::Particles;
use super::records::{CARRIER_OFFSET, Carrier};
use crate::base::Result;
use crate::rigid::{Bodies, Body, BodyId};

pub struct Mount {
    pub body: BodyId,
    /// The body's rotation when the emitter was mounted.
    pub first_rotation: Quat,
    pub carrier: Carrier,
}

impl Mount {
    pub fn new(id: BodyId, body: &Body) -> Self {
        let carrier = Carrier { anchor: body.center, position: body.center, ..Carrier::default() };
        Self { body: id, first_rotation: body.rotation, carrier }
    }

    /// Takes the body's pose and velocity. If the body has been removed, the emitter stays where it last was.
    fn follow(&mut self, bodies: &Bodies) {
        (self.carrier.velocity, self.carrier.spin) = (Vec3::ZERO, Vec3::ZERO);
        if let Ok(body) = bodies.get(self.body) {
            self.carrier.position = body.center;
            self.carrier.rotation = body.rotation * self.first_rotation.conjugate();
            [self.carrier.velocity, self.carrier.spin] = body.current_velocity();
        }
    }
}

impl Particles {
    /// Updates the `Carrier` of each mounted emitter in the tables.
    pub fn follow(&mut self, bodies: &Bodies) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        for run in layout.runs.iter().filter(|run| run.carried) {
            let Some(mount) = &mut self.emitters[run.id].mount else { continue };
            mount.follow(bodies);
            self.tables.write((run.emitter + CARRIER_OFFSET) as usize, bytemuck::cast_slice(&[mount.carrier]))?;
        }
        Ok(())
    }
}
