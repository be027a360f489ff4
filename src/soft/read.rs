//! Reads soft bodies out of the pool.

use glam::{DVec3, Vec3};

use super::body::SoftBody;
use super::records::{Frame, Point};
use super::support::method::MethodView;
use super::{SoftBodies, SoftDef, SoftId, Topology};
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
    soft_body: &'a SoftBody,
    frames: &'a [Frame],
    points: &'a [Point],
}

impl<'a> SoftView<'a> {
    /// What it was made from.
    pub fn def(&self) -> &'a SoftDef {
        &self.soft_body.def
    }

    /// Its mass (kg).
    pub fn mass(&self) -> f32 {
        self.soft_body.mass
    }

    /// The springs of its shape that have broken or been cut.
    pub fn broken(&self) -> u64 {
        let (body, [widths, _]) = (self.soft_body, self.soft_body.spring_ranges());
        let widths = bytemuck::cast_slice::<Frame, f32>(self.frames)[widths].iter();
        body.topology.torn.as_ref().map_or(0, |torn| torn.broken) + widths.filter(|&&width| width < 0.0).count() as u64
    }

    /// The parts of it that its own springs or cells connect. A tear counts once the body has parted there.
    pub fn pieces(&self) -> usize {
        self.soft_body.topology.piece_count()
    }

    /// For each of its points, the point of its shape that it is, or that tearing has split it from.
    pub fn sources(&self) -> Vec<u32> {
        let (topology, count) = (&self.soft_body.topology, self.soft_body.intact.slots.len() as u32);
        let points = topology.points_by_slot();
        (0..count)
            .chain(topology.torn.iter().flat_map(|torn| &torn.sources).map(|&slot| points[slot as usize]))
            .collect()
    }

    /// The number of springs that its shape was made with, and those of its support.
    pub fn spring_count(&self) -> usize {
        self.soft_body.intact.springs.len()
            + self.soft_body.methods.iter().map(|method| method.spring_count).sum::<usize>()
    }

    /// The strength of each of its support methods, defaults included, in the unit of that method's first setting.
    pub fn strengths(&self) -> impl Iterator<Item = f32> + use<'a> {
        let methods = &self.soft_body.methods;
        self.soft_body
            .def
            .support
            .iter()
            .filter_map(|support| methods.iter().find(|method| method.rank == support.rank()))
            .map(|method| method.params.x)
    }

    /// The bytes of its points and of the tables that step them. Copies of a body share most of those tables.
    pub fn bytes(&self) -> usize {
        let soft_body = self.soft_body;
        let tables = soft_body.topology.quads.len()
            + soft_body.tethers.records.len()
            + soft_body.methods.iter().map(|method| method.data.len()).sum::<usize>();
        size_of_val(self.points) + size_of_val(self.frames) + tables * size_of::<crate::gpu::Quad>()
    }

    /// Its points, in the order of its shape, and then any that tearing has added. Those of a solid are interpolated from its nodes, and are reported with a
    /// share of its mass by area.
    pub fn points(&self) -> impl ExactSizeIterator<Item = SoftPoint> + use<'a> {
        let view = *self;
        self.soft_body.topology.slots.iter().map(move |&slot| view.point(slot as usize))
    }

    /// The masses that are simulated, in no useful order: the nodes of a solid, and else the same as its points.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = SoftPoint> + use<'a> {
        let view = *self;
        (0..self.soft_body.topology.node_count).map(move |slot| view.point(slot))
    }

    fn point(&self, slot: usize) -> SoftPoint {
        self.soft_body.topology.point(slot, self.soft_body.mass, self.frames[0].origin, self.points)
    }

    /// The triangles of its surface, as indices of its points, anticlockwise from outside.
    pub fn triangles(&self) -> Vec<[u32; 3]> {
        let points = self.soft_body.topology.points_by_slot();
        self.soft_body.topology.triangles.iter().map(|face| face.map(|slot| points[slot as usize])).collect()
    }

    /// The springs of its shape, as indices of its points. A solid has none.
    pub fn springs(&self) -> Vec<[u32; 2]> {
        let points = self.soft_body.topology.points_by_slot();
        self.soft_body.topology.springs.iter().map(|ends| ends.map(|slot| points[slot as usize])).collect()
    }

    /// Whether it has been stopped where it was, because its motion passed [`RUNAWAY`](crate::limits::RUNAWAY).
    pub fn is_stopped(&self) -> bool {
        let nodes = &self.points[..self.soft_body.topology.node_count];
        self.soft_body.pinned < nodes.len() && nodes.iter().all(|node| node.inverse_mass == 0.0)
    }

    fn method_views(&self) -> impl Iterator<Item = MethodView<'a>> + use<'a> {
        let Self { soft_body, frames, points } = *self;
        let (topology, rotation) = (&*soft_body.topology, frames[0].rotation);
        soft_body.methods().map(move |(method, own)| MethodView {
            topology,
            method,
            points,
            frames: &frames[own],
            rotation,
            h: 0.0,
        })
    }

    /// The volume that it encloses (m³); 0 if it is not closed. The holes of a solid count as capped.
    pub fn volume(&self) -> f64 {
        let topology = &self.soft_body.topology;
        let faces = topology.triangles.iter().chain(&topology.caps).map(|face| face.map(|slot| self.local(slot)));
        if topology.is_closed() { enclosed_volume(faces) } else { 0.0 }
    }

    /// The energy in its springs and its support (J). Springs that do not stretch hold none.
    pub fn elastic_energy(&self) -> f64 {
        let soft_body = self.soft_body;
        let rest = |slot: u32| soft_body.topology.rest()[slot as usize].truncate().as_dvec3();
        let states = soft_body.spring_states(self.frames).chain(std::iter::repeat((false, None)));
        let stretches = soft_body.topology.springs.iter().zip(states).filter(|(_, (is_broken, _))| !is_broken);
        let stretches = stretches.map(|(&[a, b], (_, length))| {
            self.local(a).distance(self.local(b)) - length.map_or_else(|| rest(a).distance(rest(b)), f64::from)
        });
        let stiffness = if soft_body.stiffness.is_finite() { f64::from(soft_body.stiffness) } else { 0.0 };
        let springs = 0.5 * stiffness * stretches.map(|stretch| stretch.powi(2)).sum::<f64>();
        springs + self.method_views().map(|view| (view.method.energy)(&view)).sum::<f64>()
    }

    fn local(&self, slot: u32) -> DVec3 {
        self.points[slot as usize].position.as_dvec3()
    }
}

impl Topology {
    /// The point in a slot of a body of this `mass` (kg), whose `points` are relative to `origin`.
    pub fn point(&self, slot: usize, mass: f32, origin: Vec3, points: &[Point]) -> SoftPoint {
        let Point { position, velocity, .. } = points[slot];
        SoftPoint { position: origin + position, velocity, mass: self.rest()[slot].w * mass }
    }

    pub(super) fn points_by_slot(&self) -> Vec<u32> {
        let mut points = vec![0; self.rest().len()];
        (0..).zip(&self.slots).for_each(|(point, &slot)| points[slot as usize] = point);
        points
    }
}

impl SoftBodies {
    pub fn view(&mut self, id: SoftId) -> Result<SoftView<'_>> {
        let soft_body = self.bodies.get(id).ok_or(Error::StaleHandle)?;
        Ok(SoftView {
            soft_body,
            frames: &self.frames.host()?[soft_body.frames.clone()],
            points: &self.points.host()?[soft_body.points.clone()],
        })
    }
}
