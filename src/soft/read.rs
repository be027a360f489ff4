//! Reads soft bodies out of the pool.

use glam::{DVec3, Vec3};

use super::body::Live;
use super::records::{Frame, Point};
use super::{SoftBodies, SoftDef, SoftId, Support};
use crate::base::{Error, Result};
use crate::geometry::enclosed_volume;

/// A point of a soft body.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SoftPoint {
    /// In the world (m).
    pub position: Vec3,
    /// m/s.
    pub velocity: Vec3,
    /// kg.
    pub mass: f32,
}

/// A soft body after a finished step.
#[derive(Clone, Copy)]
pub struct SoftView<'a> {
    live: &'a Live,
    frame: &'a Frame,
    points: &'a [Point],
}

impl<'a> SoftView<'a> {
    /// What it was made from.
    pub fn def(&self) -> &'a SoftDef {
        &self.live.def
    }

    /// Its mass (kg).
    pub fn mass(&self) -> f32 {
        self.live.mass
    }

    /// The number of its springs.
    pub fn spring_count(&self) -> usize {
        self.live.topology.springs.len()
    }

    /// Its points, in the order of its shape.
    pub fn points(&self) -> impl ExactSizeIterator<Item = SoftPoint> + use<'a> {
        let Self { live, frame, points } = *self;
        live.topology.slots.iter().map(move |&slot| {
            let (point, share) = (&points[slot as usize], live.topology.rest()[slot as usize].w);
            SoftPoint { position: frame.origin + point.position, velocity: point.velocity, mass: share * live.mass }
        })
    }

    /// The volume that it encloses (m³); 0 if it is not closed.
    pub fn volume(&self) -> f64 {
        let topology = &self.live.topology;
        let faces = topology.triangles.iter().map(|face| face.map(|slot| self.local(slot)));
        if topology.is_closed() { enclosed_volume(faces) } else { 0.0 }
    }

    /// The energy in its springs and its support (J). Springs that do not stretch hold none.
    pub fn elastic_energy(&self) -> f64 {
        let live = self.live;
        let rest = |slot: u32| live.topology.rest()[slot as usize].truncate().as_dvec3();
        let stretch = |&[a, b]: &[u32; 2]| self.local(a).distance(self.local(b)) - rest(a).distance(rest(b));
        let stiffness = if live.stiffness.is_finite() { f64::from(live.stiffness) } else { 0.0 };
        let springs = 0.5 * stiffness * live.topology.springs.iter().map(|ends| stretch(ends).powi(2)).sum::<f64>();
        let held = |support: &Support| match support {
            Support::PressureGas(gas) => gas.energy(live.build(), self.volume()),
            Support::ShapeRotating(matching) => {
                0.5 * f64::from(matching.vibration(live.build()).omega_squared * live.mass) * self.mean_squared_misfit()
            }
        };
        springs + live.def.support.iter().map(held).sum::<f64>()
    }

    fn local(&self, slot: u32) -> DVec3 {
        self.points[slot as usize].position.as_dvec3()
    }

    /// Of the points from the fitted rest shape, weighted by mass (m²).
    fn mean_squared_misfit(&self) -> f64 {
        let misfits = self.points.iter().zip(self.live.topology.rest()).map(|(point, rest)| {
            ((point.position - self.frame.rotation * rest.truncate()).as_dvec3(), f64::from(rest.w))
        });
        let mean: DVec3 = misfits.clone().map(|(misfit, share)| misfit * share).sum();
        misfits.map(|(misfit, share)| misfit.distance_squared(mean) * share).sum()
    }
}

impl SoftBodies {
    pub fn view(&mut self, id: SoftId) -> Result<SoftView<'_>> {
        let live = self.bodies.get(id).ok_or(Error::StaleHandle)?;
        Ok(SoftView {
            live,
            frame: &self.frames.host()?[live.frame],
            points: &self.points.host()?[live.points.clone()],
        })
    }
}
