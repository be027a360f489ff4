//! Reading points back without waiting for the device.

use std::sync::Arc;

use super::World;
use crate::base::{Error, Result};
use crate::gpu::Fetch;
use crate::particles::{EmitterId, Particle, ParticleParams, Tally, living_particles};
use crate::soft::{ComingSurface, SoftId, SoftPoint, SoftSurface};

trait Delivery<T>: Send {
    fn is_ready(&self) -> bool;
    fn finish(self: Box<Self>) -> Result<Vec<T>>;
}

/// Something on its way, how to tell that it has come, and what to make of it.
struct Parcel<P, Open>(P, fn(&P) -> bool, Open);

impl<T, P: Send, Open: Send + FnOnce(P) -> Result<Vec<T>>> Delivery<T> for Parcel<P, Open> {
    fn is_ready(&self) -> bool {
        (self.1)(&self.0)
    }

    fn finish(self: Box<Self>) -> Result<Vec<T>> {
        (self.2)(self.0)
    }
}

/// Points as they were after one step, on their way from the device. The world can go on meanwhile.
#[must_use]
pub struct Reading<T> {
    step: u64,
    delivery: Box<dyn Delivery<T>>,
}

impl<T> Reading<T> {
    /// The steps that the world had taken.
    pub fn step(&self) -> u64 {
        self.step
    }

    /// Whether [`finish`](Self::finish) would not wait. On the CPU path it always is.
    pub fn is_ready(&self) -> bool {
        self.delivery.is_ready()
    }

    /// The points, once they have come.
    pub fn finish(self) -> Result<Vec<T>> {
        self.delivery.finish()
    }
}

impl World {
    /// Starts to read an emitter's living particles, oldest first. Only that emitter's are moved.
    pub fn read_emitter(&mut self, id: EmitterId) -> Result<Reading<Particle>> {
        self.prepare()?;
        let particles = &mut self.systems.particles;
        let emitter = particles.emitters.get(id).ok_or(Error::StaleHandle)?;
        let params = ParticleParams::from(&emitter.def);
        let (scheduled, place) = (emitter.clock.born, id.name() as usize);
        let tallies = if emitter.def.parent.is_some() { place..place + 1 } else { 0..0 };
        let both = (particles.tallies.fetch(tallies)?, particles.pool.fetch(emitter.blocks.clone())?);
        let open = move |(tally, blocks): (Fetch<Tally>, Fetch<_>)| {
            let numbered = tally.finish()?.first().map_or(scheduled, |tally| tally.numbered);
            Ok(living_particles(params, &blocks.finish()?, numbered).collect())
        };
        let parcel = Parcel(both, |(tally, blocks)| tally.is_ready() && blocks.is_ready(), open);
        Ok(Reading { step: self.steps, delivery: Box::new(parcel) })
    }

    /// Starts to read the surfaces of all soft bodies that can be touched, for a [`SoftFilter::Read`](super::SoftFilter::Read).
    pub fn read_surfaces(&mut self) -> Result<Reading<SoftSurface>> {
        self.finish_step();
        let soft = &mut self.systems.soft;
        let ids = Vec::from_iter(soft.bodies.iter().filter(|(_, body)| body.is_solid()).map(|(id, _)| id));
        let all =
            ids.into_iter().map(|id| soft.fetch_surface(id, &mut Default::default())).collect::<Result<Vec<_>>>()?;
        let open = |all: Vec<ComingSurface>| all.into_iter().map(|own| own.finish(&mut Default::default())).collect();
        let parcel = Parcel(all, |all| all.iter().all(ComingSurface::is_ready), open);
        Ok(Reading { step: self.steps, delivery: Box::new(parcel) })
    }

    /// Starts to read a soft body's points, in the order of its shape.
    pub fn read_soft(&mut self, id: SoftId) -> Result<Reading<SoftPoint>> {
        use crate::soft::records::{Frame, Point};
        self.finish_step();
        let soft = &mut self.systems.soft;
        let body = soft.bodies.get(id).ok_or(Error::StaleHandle)?;
        let both = (soft.frames.fetch(body.frames.clone())?, soft.points.fetch(body.points.clone())?);
        let (topology, mass) = (Arc::clone(&body.topology), body.mass);
        let open = move |(frames, points): (Fetch<Frame>, Fetch<Point>)| {
            let (origin, points) = (frames.finish()?[0].origin, points.finish()?);
            Ok(topology.slots.iter().map(|&slot| topology.point(slot as usize, mass, origin, &points)).collect())
        };
        let parcel = Parcel(both, |(frames, points)| frames.is_ready() && points.is_ready(), open);
        Ok(Reading { step: self.steps, delivery: Box::new(parcel) })
    }
}
