//! What holds a soft body's points, and how that lets go and takes hold again.
//!
//! A node that is pinned to the world or to a deforming mesh has an inverse mass of 0, so the kernels keep its velocity. For the
//! second kind the CPU writes that in each step. A node on any other moving body is an [`Attachment`], which contact solves.

use std::borrow::Borrow;

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::body::SoftBody;
use super::records::Point;
use super::topology::Topology;
use super::{Pin, SoftBodies, parts};
use crate::base::{Invalid, Result};
use crate::geometry::{Binding, DeformingMesh, Shape};
use crate::gpu::Mirror;
use crate::rigid::{Bodies, Body, BodyId, Motion};

/// A node that is pinned to a rigid body that can move.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    pub slot: u32,
    pub body: BodyId,
    /// From the body's centre of mass, in its axes (m).
    pub arm: Vec3,
    /// The index of its pin, unless a program has attached it.
    pub pin: Option<usize>,
}

/// A point's place from a body's centre of mass, in its axes. `position` is from `origin`.
fn arm_on(body: &Body, origin: Vec3, position: Vec3) -> Vec3 {
    body.rotation.conjugate() * (origin - body.center + position)
}

impl Attachment {
    /// Attaches a slot to `body` where both now are. `points` are relative to `origin`.
    pub fn new(slot: u32, origin: Vec3, points: &[Point], id: BodyId, body: &Body) -> Self {
        Self { slot, body: id, arm: arm_on(body, origin, points[slot as usize].position), pin: None }
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Holder {
    /// Or a static body.
    World,
    Rigid(BodyId),
    Deforming(BodyId),
}

/// What a pin keeps from when it last took hold. A snapshot has it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hold {
    pub holds: bool,
    /// For each node, if the holder is rigid: as `Attachment::arm`.
    pub arms: Vec<Vec3>,
    /// For each node, if the holder deforms.
    pub bindings: Vec<Binding>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinState {
    pub holder: Holder,
    pub slots: Vec<u32>,
    pub hold: Hold,
    /// Its nodes, unless the holder is rigid. Those that ride are as the last step began.
    #[serde(with = "crate::base::saving::records")]
    pub points: Vec<Point>,
    /// The step before which it takes hold, if it is waiting to hear where its nodes are. Those of a pin to the world already
    /// stand still, but no tether is tied to them yet.
    pub holds_at: Option<u64>,
    /// Whether a program has freed it from its holder for good.
    is_detached: bool,
}

/// A moving body as a pin finds it.
pub struct HolderPose<M> {
    center: Vec3,
    rotation: Quat,
    local_center: Vec3,
    mesh: Option<M>,
}

impl Holder {
    /// As it is now, unless it is the world or is gone. `keep` borrows or copies its mesh.
    pub fn pose<'a, M>(self, bodies: &'a Bodies, keep: fn(&'a DeformingMesh) -> M) -> Option<HolderPose<M>> {
        let (Self::Rigid(id) | Self::Deforming(id)) = self else { return None };
        let body = bodies.store.get(id)?;
        let mesh = body.deforming().map(keep);
        Some(HolderPose { center: body.center, rotation: body.rotation, local_center: body.local_center, mesh })
    }
}

impl PinState {
    /// One that has taken hold. `points` are relative to `origin`.
    pub fn new(holder: Holder, slots: Vec<u32>, origin: Vec3, points: &[Point], bodies: &Bodies) -> Self {
        let positions = Vec::from_iter(slots.iter().map(|&slot| points[slot as usize].position));
        let hold = Hold { holds: true, ..Hold::default() };
        let mut pin = Self { holder, slots, hold, points: Vec::new(), holds_at: None, is_detached: false };
        pin.place(origin, &positions, holder.pose(bodies, |mesh| mesh));
        pin
    }

    /// Takes the places of its nodes, which are at `positions` from `origin`.
    pub fn place(&mut self, origin: Vec3, positions: &[Vec3], holder: Option<HolderPose<impl Borrow<DeformingMesh>>>) {
        if let Some(HolderPose { center, rotation, local_center, mesh }) = holder {
            let arms = positions.iter().map(|&position| rotation.conjugate() * (origin - center + position));
            match mesh {
                Some(mesh) => self.hold.bindings = arms.map(|arm| mesh.borrow().bind(arm + local_center)).collect(),
                None => self.hold.arms = arms.collect(),
            }
        }
        if !matches!(self.holder, Holder::Rigid(_)) {
            self.points = positions.iter().map(|&position| Point { position, ..Point::default() }).collect();
        }
    }

    /// Whether it holds, or is about to.
    pub fn is_on(&self) -> bool {
        self.hold.holds || self.holds_at.is_some()
    }

    /// Whether its body's origin must stand still for it.
    fn keeps_origin(&self) -> bool {
        self.is_on() && !matches!(self.holder, Holder::Rigid(_))
    }

    /// Whether its nodes have an inverse mass of 0.
    pub fn is_fixing(&self) -> bool {
        self.hold.holds && !matches!(self.holder, Holder::Rigid(_))
    }

    /// Where its nodes are from `origin` if they ride on a mesh: at the start of the step of `dt` that is begun, and at its end.
    /// Between steps, with a `dt` of 0, the first is where they are now.
    pub(super) fn ride(&self, origin: Vec3, bodies: &Bodies, dt: f32) -> Option<impl Iterator<Item = [Vec3; 2]>> {
        let Holder::Deforming(id) = self.holder else { return None };
        let body = bodies.store.get(id)?;
        let (mesh, Shape::Mesh(source)) = (body.deforming()?, &body.properties.def.shape) else { return None };
        let start = (mesh.vertices(), body.center - origin, body.rotation);
        let end = (&mesh.poses[1][..], body.center - origin + body.current_velocity()[0] * dt, body.rotation_after(dt));
        Some(self.hold.bindings.iter().map(move |binding| {
            [start, end].map(|(vertices, center, rotation)| {
                let corners =
                    source.triangles[binding.triangle as usize].map(|vertex| vertices[vertex as usize].truncate());
                center + rotation * (binding.position(corners) - body.local_center)
            })
        }))
    }

    pub(super) fn write(&self, pool: &mut Mirror<Point>, first: usize) -> Result<()> {
        self.slots.iter().zip(&self.points).try_for_each(|(&slot, &point)| pool.write(first + slot as usize, &[point]))
    }
}

/// A body's pins: those of its definition, and then those that a program has put on deforming meshes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pins {
    pub each: Vec<PinState>,
    /// The body's origin, which stands still while any node is fixed.
    pub origin: Vec3,
    /// How each held when the body was added, once any has been switched.
    pub first_holds: Option<Vec<Hold>>,
}

impl Pins {
    /// Has every pin take hold, whether or not it is enabled, and fixes the nodes. `points` are relative to `origin`.
    pub fn new(
        pins: &[Pin],
        topology: &Topology,
        origin: Vec3,
        points: &mut [Point],
        bodies: &Bodies,
    ) -> Result<Self, Invalid> {
        let mut each = Vec::new();
        for (index, pin) in pins.iter().enumerate() {
            let slots = parts::slots(&pin.part, topology, origin, points).ok_or_else(|| parts::empty("pins", index))?;
            let gone = |_| Invalid::new(format!("pins.{index}.body"), "is not in this world");
            let holder = match pin.body.map(|id| bodies.get(id).map(|body| (id, body))).transpose().map_err(gone)? {
                Some((id, body)) if body.deforming().is_some() => Holder::Deforming(id),
                Some((id, body)) if body.motion != Motion::Static => Holder::Rigid(id),
                _ => Holder::World,
            };
            each.push(PinState::new(holder, slots, origin, points, bodies));
        }
        let pins = Self { each, origin, first_holds: None };
        pins.fixed().for_each(|(slot, point)| points[slot as usize] = point);
        Ok(pins)
    }

    /// The nodes that have an inverse mass of 0. It may list one twice.
    pub fn fixed_slots(&self) -> impl Iterator<Item = u32> {
        self.each.iter().filter(|pin| pin.is_fixing()).flat_map(|pin| pin.slots.iter().copied())
    }

    /// The slot and the state of each of those whose place is known.
    pub fn fixed(&self) -> impl Iterator<Item = (u32, Point)> {
        self.each
            .iter()
            .filter(|pin| pin.is_fixing() && pin.holds_at.is_none())
            .flat_map(|pin| pin.slots.iter().copied().zip(pin.points.iter().copied()))
    }

    pub fn attachments(&self) -> Vec<Attachment> {
        let mut attachments = Vec::new();
        for (index, pin) in self.each.iter().enumerate().filter(|(_, pin)| !pin.is_detached) {
            let Holder::Rigid(body) = pin.holder else { continue };
            let nodes = pin.slots.iter().zip(&pin.hold.arms);
            attachments.extend(nodes.map(|(&slot, &arm)| Attachment { slot, body, arm, pin: Some(index) }));
        }
        attachments
    }

    pub fn any_rides(&self) -> bool {
        self.each.iter().any(|pin| matches!(pin.holder, Holder::Deforming(_)))
    }

    pub fn holds(&self, attachment: &Attachment) -> bool {
        attachment.pin.is_none_or(|index| self.each[index].hold.holds)
    }

    pub(super) fn note_first_holds(&mut self) {
        self.first_holds.get_or_insert_with(|| self.each.iter().map(|pin| pin.hold.clone()).collect());
    }

    /// Adds one of some slots on a deforming mesh. It takes hold at the next `switch_pins`.
    pub fn add_riding(&mut self, slots: Vec<u32>, body: BodyId) {
        let holder = Holder::Deforming(body);
        self.first_holds.iter_mut().for_each(|holds| holds.push(Hold::default()));
        self.each.push(PinState {
            holder,
            slots,
            hold: Hold::default(),
            points: Vec::new(),
            holds_at: None,
            is_detached: false,
        });
    }

    /// Frees for good those that are on `body`. They let go at the next `switch_pins`.
    pub fn detach(&mut self, body: BodyId) {
        let on_it =
            self.each.iter_mut().filter(|pin| [Holder::Rigid(body), Holder::Deforming(body)].contains(&pin.holder));
        on_it.for_each(|pin| pin.is_detached = true);
    }
}

impl SoftBody {
    /// Brings all that follows from its pins' holds up to date.
    pub(super) fn follow_pins(&mut self) {
        let mut slots =
            Vec::from_iter(self.pins.each.iter().filter(|pin| pin.keeps_origin()).flat_map(|pin| &pin.slots));
        slots.sort_unstable();
        slots.dedup();
        self.pinned = slots.len();
        self.attachments.retain(|attachment| attachment.pin.is_none());
        self.attachments.splice(..0, self.pins.attachments());
        self.tethers.tie(&self.topology, &self.pins);
    }

    /// Lets go of the nodes from this slot on, which a program may have attached after tearing made them.
    pub(super) fn forget_nodes_past(&mut self, end: u32) {
        self.attachments.retain(|attachment| attachment.slot < end);
        self.holders
            .iter_mut()
            .for_each(|(_, inside)| inside.retain(|&vertex| vertex < end || self.topology.solid.is_some()));
        for pin in self.pins.each.iter_mut().filter(|pin| pin.slots.iter().any(|&slot| slot >= end)) {
            *pin = PinState {
                slots: Vec::new(),
                hold: Hold::default(),
                points: Vec::new(),
                holds_at: None,
                is_detached: true,
                ..*pin
            };
        }
    }

    pub(super) fn should_hold(&self, index: usize) -> bool {
        !self.pins.each[index].is_detached && self.def.pins.get(index).is_none_or(|pin| pin.enabled)
    }

    /// Takes the holds of a snapshot, or else those that it was added with. `points`, `origin` and each `holds_at` are the snapshot's.
    pub fn restore_pins(&mut self, holds: Option<Vec<Hold>>, origin: Vec3, points: &[Point]) {
        if holds.is_some() {
            self.pins.note_first_holds();
        }
        let holds = holds.or_else(|| self.pins.first_holds.take());
        let has_switched = holds.is_some();
        self.pins.each.iter_mut().zip(holds.into_iter().flatten()).for_each(|(pin, hold)| pin.hold = hold);
        for pin in self.pins.each.iter_mut().filter(|pin| pin.keeps_origin()) {
            pin.points = pin.slots.iter().map(|&slot| points[slot as usize]).collect();
            self.pins.origin = origin;
        }
        if has_switched {
            self.follow_pins();
        }
    }
}

impl SoftBodies {
    /// Puts the nodes that ride on deforming meshes where those begin the step of `dt`, with the velocity that takes them to its end.
    pub fn carry_pins(&mut self, bodies: &Bodies, dt: f32) -> Result<()> {
        let Some(layout) = &self.layout else { return Ok(()) };
        for &id in &layout.riding {
            let body = &mut self.bodies[id];
            if body.is_idle() {
                continue;
            }
            for pin in body.pins.each.iter_mut().filter(|pin| pin.hold.holds) {
                let Some(ends) = pin.ride(body.pins.origin, bodies, dt).map(Vec::from_iter) else { continue };
                for (point, [start, end]) in pin.points.iter_mut().zip(ends) {
                    *point = Point { position: start, velocity: (end - start) / dt, ..Point::default() };
                }
                pin.write(&mut self.points, body.points.start)?;
            }
            body.tethers.follow(&body.pins);
            self.tables.update(layout.addresses[id].tethers, &body.tethers.records);
        }
        Ok(())
    }
}
