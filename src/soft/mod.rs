//! Soft bodies: XPBD (Macklin et al. 2016) with one iteration in each of many substeps (Macklin et al. 2019).
//!
//! A step fits the body's rigid motion, samples the external forces and damps. Each substep, of length h, then applies
//! those forces, solves the springs, the support methods and contact, and updates the positions. Constraints are
//! evaluated at the predicted positions x + h·v, and correct the velocities v. `cpu/` and `shaders/soft/` hold the twin
//! kernels.

mod bending;
mod body;
mod change;
mod collision_mesh;
mod control;
mod cpu;
mod def;
pub(crate) mod gpu;
mod holders;
mod inelastic;
mod keys;
mod layout;
mod network;
mod parts;
mod patches;
mod pieces;
mod pins;
mod read;
pub(crate) mod records;
mod rings;
mod sample;
pub(crate) mod saved;
mod spring_tables;
mod substeps;
pub mod support;
mod surface;
mod switching;
mod tearing;
mod tethers;
mod topology;
pub(crate) mod transfer;
mod widths;

use std::sync::{Arc, Weak};

pub(crate) use body::{DEFAULT_COLOR, SoftBody};
pub(crate) use collision_mesh::{EmbeddedVertex, FEATURE_SIDE, OWNS_SIDE, in_compact_order};
pub(crate) use control::{Nudge, NudgeKind};
pub(crate) use cpu::Phase;
pub use def::{Cut, Load, Part, Pin, SoftDef};
pub(crate) use inelastic::{Inelastic, MaterialState};
pub(crate) use keys::SOFT;
pub(crate) use layout::Layout;
pub(crate) use pins::{Attachment, Hold, Holder};
pub use read::{SoftPoint, SoftView};
use records::{Frame, Point};
use slotmap::SecondaryMap;
pub(crate) use substeps::SubstepPolicy;
pub use substeps::Substeps;
pub use support::Support;
pub(crate) use surface::ComingSurface;
pub use surface::SoftSurface;
pub use tearing::{Blade, Tear};
use topology::Structure;
pub(crate) use topology::{Topology, Torn};

use crate::base::check::{self, Checked};
use crate::base::registry::Registry;
use crate::base::{Error, Result, limits, memory};
use crate::forces::{Environment, ForceDef};
use crate::geometry::Shape;
use crate::gpu::{Arena, Mirror, Quad, Ranges};
use crate::lanes::LANES;
use crate::rigid::{Bodies, BodyId, Motion};

/// A new body looks among this many of the latest shapes for a topology to share.
const REMEMBERED_SHAPES: usize = 64;
/// About the most memory that is in use for each point of a new shape, while its springs are coloured.
const BYTES_PER_POINT: usize = 500;

slotmap::new_key_type! {
    /// Names a soft body in its world. It goes stale when the body is removed.
    pub struct SoftId;
}

impl SoftId {
    /// The number that stands for it in records and in the log of impacts.
    pub(crate) fn name(self) -> u32 {
        slotmap::Key::data(&self).as_ffi() as u32 | crate::kernel::SOFT_NAME
    }
}

pub(crate) struct SoftBodies {
    pub bodies: Registry<SoftId, SoftBody>,
    pub points: Mirror<Point>,
    pub frames: Mirror<Frame>,
    pub tables: Mirror<Quad>,
    /// Every topology in `packed`, end to end. Only the GPU path uses it.
    topologies: Mirror<Quad>,
    packed: Vec<Arc<Topology>>,
    recent: Vec<Weak<Topology>>,
    /// The body added or rebuilt last. The next may share its methods.
    latest: SoftId,
    /// What is where in `tables`. It is `None` from an edit of structure until the next `prepare`.
    layout: Option<Layout>,
    point_ranges: Ranges,
    /// Whether a body has come to have other slots since the last `pack`.
    has_resized: bool,
    frame_ranges: Ranges,
    /// The slots of `points` that are in use.
    pub slots: u64,
    scratch: SecondaryMap<SoftId, cpu::Scratch>,
    passes: Option<gpu::Passes>,
    notes: tearing::Notes,
    tear_log: tearing::Log,
    /// The pins that wait to hear where their nodes are; and the bodies that have a pin which is yet to take hold.
    catches: Vec<switching::Catch>,
    catching: Vec<SoftId>,
    /// Made when the device first has to move a body's state.
    transfer: Option<crate::gpu::transfer::Transfer>,
}

impl Default for SoftBodies {
    fn default() -> Self {
        Self {
            bodies: Registry::default(),
            points: Mirror::new("soft points"),
            frames: Mirror::new("soft frames"),
            tables: Mirror::new("soft-body tables"),
            topologies: Mirror::new("springs and faces"),
            packed: Vec::new(),
            recent: Vec::new(),
            latest: SoftId::default(),
            layout: None,
            point_ranges: Ranges::default(),
            has_resized: false,
            frame_ranges: Ranges::default(),
            slots: 0,
            scratch: SecondaryMap::new(),
            passes: None,
            notes: tearing::Notes::default(),
            tear_log: tearing::Log::default(),
            catches: Vec::new(),
            catching: Vec::new(),
            transfer: None,
        }
    }
}

/// The slots that a soft body of this shape takes.
pub(crate) fn slots_for(shape: &Shape) -> u64 {
    shape.point_count().next_multiple_of(LANES as u64)
}

impl SoftBodies {
    /// `step` is the number of steps that the world has taken.
    pub fn add(&mut self, def: SoftDef, bodies: &Bodies, step: u64) -> Result<SoftId> {
        def.validate()?;
        self.check_room(slots_for(&def.shape))?;
        let topology = self.topology_of(&def.shape, def.structure())?;
        self.check_room(topology.rest().len() as u64)?;
        let (mut soft_body, frames, points) = SoftBody::new(def, topology, bodies, self.bodies.get(self.latest))?;
        soft_body.first_step = step;
        soft_body.points = self.point_ranges.allocate(points.len());
        soft_body.frames = self.frame_ranges.allocate(frames.len());
        self.slots += points.len() as u64;
        self.invalidate();
        let written =
            self.points.write(soft_body.points.start, &points).and(self.frames.write(soft_body.frames.start, &frames));
        let written = written.and(self.notes.add(&soft_body, &mut self.frame_ranges, &mut self.frames));
        self.latest = self.bodies.insert(soft_body);
        written.map(|()| self.latest).inspect_err(|_| drop(self.remove(self.latest)))
    }

    /// Pins a point of the shape to a body, where the two now are. On a deforming mesh, that is done by the next `switch_pins`.
    pub fn attach(&mut self, id: SoftId, point: u32, holder: BodyId, bodies: &Bodies) -> Result<()> {
        let (soft_body, body) = (self.bodies.get_mut(id).ok_or(Error::StaleHandle)?, bodies.get(holder)?);
        check::range("point", point, 0..=soft_body.topology.slots.len() as u32 - 1)?;
        check::that(body.motion != Motion::Static, "body", "must be dynamic or kinematic")?;
        let origin = self.frames.host()?[soft_body.frames.start].origin;
        let points = &self.points.host()?[soft_body.points.clone()];
        let slots = parts::nodes_of(&soft_body.topology, point).into_iter();
        let free = slots.filter(|&slot| points[slot as usize].inverse_mass > 0.0);
        match body.deforming() {
            Some(_) => soft_body.pins.add_riding(free.collect(), holder),
            None => soft_body.attachments.extend(free.map(|slot| Attachment::new(slot, origin, points, holder, body))),
        }
        soft_body.note_holders(origin, points, bodies);
        self.invalidate();
        Ok(())
    }

    /// Has the kernels leave a body as it is, or step it again. The tables must be prepared.
    pub fn set_asleep(&mut self, id: SoftId, is_asleep: bool) {
        if std::mem::replace(&mut self.bodies[id].is_asleep, is_asleep) != is_asleep {
            let address = self.layout().addresses[id].record;
            let body: records::Body = *Arena::get(self.tables.table(), address);
            let flags = body.flags & !records::ASLEEP | (records::ASLEEP * u32::from(self.bodies[id].is_idle()));
            self.tables.update(address, &[records::Body { flags, ..body }]);
        }
    }

    fn check_room(&self, slots: u64) -> Checked {
        let (most, room) = (limits::SOFT_POINTS, limits::SOFT_POINTS - self.slots);
        check::that(
            slots <= room,
            "shape",
            format_args!("has {slots} points; a world holds {most}, and has room for {room}"),
        )
    }

    fn topology_of(&mut self, shape: &Shape, structure: Structure) -> Result<Arc<Topology>> {
        let mut recent = self.recent.iter().rev().filter_map(Weak::upgrade);
        let known = recent.find(|topology| topology.structure == structure && topology.shape.is_same_as(shape));
        if let Some(known) = known {
            return Ok(known);
        }
        memory::check(shape.point_count() as usize * BYTES_PER_POINT)?;
        let topology = Arc::new(Topology::new(shape, structure));
        self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED_SHAPES));
        self.recent.push(Arc::downgrade(&topology));
        Ok(topology)
    }

    pub fn remove(&mut self, id: SoftId) -> Result<()> {
        let soft_body = self.bodies.remove(id).ok_or(Error::StaleHandle)?;
        self.scratch.remove(id);
        self.notes.remove(&soft_body);
        self.slots -= soft_body.points.len() as u64;
        self.point_ranges.free(soft_body.points);
        self.frame_ranges.free(soft_body.frames);
        self.invalidate();
        Ok(())
    }

    /// Puts `body` in the place of an earlier form of itself, with frames that hold `state`. Its poses stay, and so do its points if it
    /// has as many slots as before. If not, the caller writes them.
    fn replace(&mut self, id: SoftId, body: SoftBody, state: &MaterialState) -> Result<()> {
        let old = &self.bodies[id];
        let old_frames = &self.frames.host()?[old.frames.clone()];
        let mut frames = body.first_frames(old_frames[0]);
        body.pose_frames().zip(old.pose_frames()).for_each(|(new, old)| frames[new] = old_frames[old]);
        self.put_in_place(id, body, frames, state)
    }

    /// The same, with its poses given in its first `frames`.
    fn put_in_place(
        &mut self,
        id: SoftId,
        mut body: SoftBody,
        mut frames: Vec<Frame>,
        state: &MaterialState,
    ) -> Result<()> {
        let old = &self.bodies[id];
        body.frames = self.frame_ranges.allocate(frames.len());
        body.write_material_state(state, &mut frames);
        self.frames.write(body.frames.start, &frames)?;
        self.notes.add(&body, &mut self.frame_ranges, &mut self.frames)?;
        if body.topology.rest().len() != old.points.len() {
            body.points = self.point_ranges.allocate(body.topology.rest().len());
            self.points.zero(body.points.clone())?;
            self.slots = self.slots + body.points.len() as u64 - old.points.len() as u64;
            self.point_ranges.free(old.points.clone());
            self.has_resized = true;
        }
        self.frame_ranges.free(old.frames.clone());
        self.notes.remove(old);
        self.bodies[id] = body;
        self.invalidate();
        Ok(())
    }

    /// Lays the bodies' points end to end again, if any has been resized. How often an open contact is measured depends on its
    /// neighbours in the pool, so a run would not resume bit for bit if their places depended on when each had grown.
    pub fn pack(&mut self) -> Result<()> {
        if !self.has_resized {
            return Ok(());
        }
        let (pool, mut packed) = (self.points.host()?, Vec::new());
        memory::reserve(&mut packed, self.slots as usize)?;
        self.point_ranges = Ranges::default();
        for body in self.bodies.values_mut() {
            packed.extend_from_slice(&pool[body.points.clone()]);
            body.points = self.point_ranges.allocate(body.points.len());
        }
        self.points.replace(packed);
        self.has_resized = false;
        self.invalidate();
        Ok(())
    }

    /// Gives a body the form and the state that a snapshot has of it. Its points and poses are left to be written.
    pub fn restore_material(
        &mut self,
        id: SoftId,
        inelastic: Inelastic,
        torn: Option<Torn>,
        state: &MaterialState,
    ) -> Result<()> {
        let old = &self.bodies[id];
        let topology = torn.map_or_else(|| Arc::clone(&old.intact), |torn| Arc::new(old.intact.torn(torn)));
        let mut body = SoftBody { inelastic: inelastic.and(&old.def), topology, ..old.clone() };
        body.forget_nodes_past(body.topology.node_count as u32);
        body.equip(Some(old))?;
        self.replace(id, body, state)
    }

    /// Has the next `prepare` make the tables again. An edit that cannot be written in place calls this.
    pub fn invalidate(&mut self) {
        self.layout = None;
    }

    /// Rebuilds the tables if they are out of date.
    pub fn prepare<'a>(
        &mut self,
        environment: &Environment,
        policy: SubstepPolicy,
        forces: impl IntoIterator<Item = &'a ForceDef>,
    ) {
        if self.layout.as_ref().is_none_or(|layout| layout.policy != policy) {
            let (layout, tables) = Layout::new(&self.bodies, environment, policy, forces, self.notes.first_word());
            self.tables.replace(tables);
            self.layout = Some(layout);
        }
    }

    pub fn layout(&self) -> &Layout {
        self.layout.as_ref().expect("the world prepares its soft bodies before it uses them")
    }

    pub fn warnings(&self, environment: &Environment) -> impl Iterator<Item = String> {
        let (substeps, step_rate) = (self.layout().substeps, environment.step_rate);
        // Copies of one body would all say the same.
        let firsts = self.bodies.values().scan(None, |last: &mut Option<&SoftBody>, body| {
            let alike = |last: &SoftBody| last.stiffness == body.stiffness && last.has_methods_of(body);
            Some((!last.replace(body).is_some_and(alike)).then_some(body))
        });
        let each = move |body| substeps::warnings(body, substeps, step_rate).chain(SoftBody::shape_warnings(body));
        firsts.flatten().flat_map(each).chain(self.bodies.values().filter_map(SoftBody::room_warning))
    }

    pub fn hash(&mut self, hasher: &mut xxhash_rust::xxh3::Xxh3) -> Result<()> {
        self.receive_notes(u64::MAX)?;
        let (points, frames) = (self.points.host()?, self.frames.host()?);
        for soft_body in self.bodies.values() {
            let own = &frames[soft_body.frames.clone()];
            soft_body.pose_frames().for_each(|frame| hasher.update(bytemuck::bytes_of(&own[frame])));
            let MaterialState { lengths, broken, hinges, cells } = soft_body.material_state(own);
            [lengths, hinges, cells].iter().for_each(|numbers| hasher.update(bytemuck::cast_slice(numbers)));
            hasher.update(bytemuck::cast_slice(&broken));
            hasher.update(bytemuck::cast_slice(soft_body.tearing.parts_at.as_slice()));
            hasher.update(bytemuck::cast_slice(&soft_body.tearing.noted));
            hasher.update(bytemuck::cast_slice(&points[soft_body.points.clone()]));
        }
        Ok(())
    }
}
