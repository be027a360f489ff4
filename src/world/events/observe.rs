//! Notes what a step shows of contacts and sensors, while the world is still as that step left it.

use std::sync::Arc;

use glam::Vec3;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Thing;
use crate::base::Result;
use crate::contact::Owner;
use crate::kernel::{EMITTER_NAME, LoggedImpulses, REPORTED};
use crate::rigid::{self, BodyId, Layers, PlacedShape, RigidTouch};
use crate::soft::{ComingSurface, SoftId};
use crate::world::{ThingId, World};

/// The things that a world has while its contact tables stay the same.
#[derive(Clone, Default)]
pub struct Roster {
    /// That of the tables.
    serial: u64,
    /// By their names in the log of impulses, without `REPORTED`.
    pub named: FxHashMap<u32, Thing>,
    pub user_data: FxHashMap<Thing, u64>,
    sensors: Vec<BodyId>,
    /// The soft bodies whose layers meet those of a sensor.
    sensed: Vec<SoftId>,
    /// The rigid bodies that report their contacts.
    reporters: Vec<BodyId>,
}

pub struct Sensor {
    pub id: BodyId,
    pub shape: PlacedShape,
    /// Its layers, and those that it collides with.
    pub masks: [Layers; 2],
}

pub struct Observation {
    pub step: u64,
    /// Whether nothing of it is on a device.
    pub is_whole: bool,
    pub roster: Arc<Roster>,
    pub impulses: Option<LoggedImpulses>,
    pub surfaces: Vec<ComingSurface>,
    /// Those that `surfaces` are to be tested against.
    pub sensors: Vec<Sensor>,
    pub rigid: Vec<RigidTouch>,
    /// Each sensor with a rigid body that is in it, and that's centre.
    pub sensed: Vec<([BodyId; 2], Vec3)>,
    /// The centre of mass of each rigid body that reports, in the middle of the step.
    pub centers: FxHashMap<BodyId, Vec3>,
    /// What slept, or is parked: its contacts were not solved, and stay as they were.
    pub resting: FxHashSet<Thing>,
    /// What is switched off, or does not collide.
    pub absent: FxHashSet<Thing>,
}

impl Roster {
    fn of(world: &World, serial: u64) -> Self {
        let mut roster = Self { serial, ..Self::default() };
        let mut enter = |name: u32, thing: Thing, user_data: u64| {
            roster.named.insert(name & !REPORTED, thing);
            roster.user_data.insert(thing, user_data);
        };
        let soft = &world.systems.soft.bodies;
        world.bodies().for_each(|(id, def)| enter(rigid::number(id), Thing::Body(id), def.user_data));
        soft.iter().for_each(|(id, body)| enter(body.log_name(), Thing::Soft(id), body.def.user_data));
        world
            .systems
            .particles
            .emitters
            .iter()
            .for_each(|(id, own)| enter(id.name() | EMITTER_NAME, Thing::Emitter(id), own.def.user_data));
        let sensors = Vec::from_iter(world.bodies().filter(|(_, def)| def.sensor));
        let is_sensed = |layers: Layers, collides_with: Layers| {
            sensors.iter().any(|(_, own)| own.layers.meets(collides_with) && layers.meets(own.collides_with))
        };
        roster.sensed.extend(
            soft.iter().filter(|(_, body)| is_sensed(body.def.layers, body.def.collides_with)).map(|(id, _)| id),
        );
        roster.sensors.extend(sensors.iter().map(|(id, _)| *id));
        roster.reporters.extend(world.bodies().filter(|(_, def)| def.report_contacts).map(|(id, _)| id));
        roster
    }
}

impl World {
    /// Has events carry the `user_data` that a thing now has.
    pub(in crate::world) fn note_user_data(&mut self, thing: ThingId) {
        let thing = match thing {
            _ if self.events.roster.is_none() => return,
            ThingId::Body(id) => Thing::Body(id),
            ThingId::Soft(id) => Thing::Soft(id),
            ThingId::Emitter(id) => Thing::Emitter(id),
            _ => return,
        };
        if let (Ok(user_data), Some(roster)) = (self.identify(thing).map(|own| own.1), &mut self.events.roster)
            && roster.user_data.get(&thing).is_some_and(|known| *known != user_data)
        {
            Arc::make_mut(roster).user_data.insert(thing, user_data);
        }
    }

    /// To be called once the points' part of a step is under way. It starts the reads.
    pub(in crate::world) fn begin_observing(&mut self) -> Result<()> {
        let (layout, log) = (self.systems.contacts.layout(), &self.events);
        if layout.needs.reporters == 0 && !layout.needs.has_sensors && log.touches.is_empty() && log.waiting.is_empty()
        {
            self.events.roster = None;
            return Ok(());
        }
        let known = log.roster.clone().filter(|roster| roster.serial == layout.serial);
        let roster = known.unwrap_or_else(|| Roster::of(self, layout.serial).into());
        self.events.roster = Some(Arc::clone(&roster));
        let (soft, spares) = (&mut self.systems.soft, &mut self.systems.event_spares);
        let sensed = Vec::from_iter(roster.sensed.iter().copied().filter(|&id| soft.bodies[id].is_solid()));
        let surfaces = sensed.into_iter().map(|id| soft.fetch_surface(id, spares)).collect::<Result<Vec<_>>>()?;
        let impulses = self.systems.impulses.take();
        self.events.begun = Some(Observation {
            step: self.steps,
            is_whole: self.backend.gpu().is_none() || (impulses.is_none() && surfaces.is_empty()),
            centers: roster.reporters.iter().map(|&id| (id, self.bodies.store[id].center)).collect(),
            roster,
            impulses,
            surfaces,
            sensors: Vec::new(),
            rigid: Vec::new(),
            sensed: Vec::new(),
            resting: FxHashSet::default(),
            absent: FxHashSet::default(),
        });
        Ok(())
    }

    /// To be called when that step has ended.
    pub(in crate::world) fn finish_observing(&mut self) -> Result<()> {
        let Some(mut seen) = self.events.begun.take() else { return Ok(()) };
        seen.rigid.extend(self.bodies.touches());
        seen.centers.iter_mut().for_each(|(&id, center)| *center = center.midpoint(self.bodies.store[id].center));
        if !seen.roster.sensors.is_empty() {
            self.bodies.refresh_trees();
        }
        for (id, body) in
            seen.roster.sensors.iter().map(|&id| (id, &self.bodies.store[id])).filter(|(_, body)| body.is_enabled)
        {
            let (shape, masks) = (PlacedShape::of(body), body.layer_masks());
            self.bodies.within_sensor(&shape, masks, |other, body| seen.sensed.push(([id, other], body.center)));
            seen.sensors.extend((!seen.surfaces.is_empty()).then(|| Sensor { id, shape, masks: masks.map(Layers) }));
        }
        for (id, body) in &self.systems.soft.bodies {
            seen.resting.extend(self.systems.contacts.is_asleep(Owner::Soft(id)).then_some(Thing::Soft(id)));
            seen.absent.extend((!body.is_solid()).then_some(Thing::Soft(id)));
        }
        let emitters =
            self.systems.particles.emitters.keys().filter(|&id| self.systems.contacts.is_asleep(Owner::Emitter(id)));
        seen.resting.extend(emitters.map(Thing::Emitter));
        // Only what may already touch need be looked at.
        let earlier = self.events.waiting.iter().flat_map(|own| &own.rigid).flat_map(|touch| touch.ids);
        for (id, body) in
            self.events.touches.bodies().chain(earlier).filter_map(|id| Some((id, self.bodies.store.get(id)?)))
        {
            seen.resting.extend((!body.is_dynamic() || body.awake_index().is_none()).then_some(Thing::Body(id)));
            seen.absent.extend((!body.is_in(Layers::ALL)).then_some(Thing::Body(id)));
        }
        self.events.waiting.push_back(seen);
        self.receive_events(0)
    }
}
