//! Finds a world's things by name, without a search.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{ForceId, World};
use crate::base::Editor;
use crate::base::setting::path;
use crate::particles::EmitterId;
use crate::rigid::{BodyId, JointId, VehicleId};
use crate::soft::SoftId;

/// The handle of anything that has a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum ThingId {
    Body(BodyId),
    Joint(JointId),
    Vehicle(VehicleId),
    Force(ForceId),
    Emitter(EmitterId),
    Soft(SoftId),
}

/// The order of the fields puts the copies of a repeated thing side by side, by number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// Of the name without its copy's number.
    family_hash: u64,
    copy: Option<u32>,
    /// `None` only in a search's lower bound.
    thing: Option<ThingId>,
}

impl Entry {
    fn new(name: &str, thing: Option<ThingId>) -> Self {
        let copy = path::split_copy(name).map(|(_, number)| number);
        Self { family_hash: xxh3_64(path::family(name).as_bytes()), copy, thing }
    }
}

/// An entry for each named thing. Those of things that were removed or renamed stay for a while, so every entry that a
/// search finds is checked against the thing's name.
#[derive(Default)]
pub struct NameIndex(BTreeSet<Entry>);

impl World {
    /// To be called when a thing has been added, or may have been renamed.
    pub(super) fn index_name(&mut self, thing: ThingId) {
        /// Spares a small world from clearing its index all the time.
        const SPARE_ENTRIES: usize = 64;
        let Some(entry) = self.entry(thing) else { return };
        if self.names.0.insert(entry) && self.names.0.len() > 2 * self.thing_count() + SPARE_ENTRIES {
            self.index_all_names();
        }
    }

    pub(super) fn index_all_names(&mut self) {
        self.names = NameIndex(self.things().filter_map(|thing| self.entry(thing)).collect());
    }

    /// To be called when a thing has been given another definition.
    pub(super) fn note_edit(&mut self, thing: ThingId, editor: Editor) {
        self.note_user_data(thing);
        if editor == Editor::Program {
            self.timeline.is_overridden = true;
            self.index_name(thing);
        }
    }

    /// The things that have exactly this name.
    pub(crate) fn named(&self, name: &str) -> Vec<ThingId> {
        let first = Entry::new(name, None);
        let entries = self.names.0.range(first..).take_while(|entry| Entry { thing: None, ..**entry } == first);
        entries.filter_map(|entry| entry.thing).filter(|&thing| self.name_of(thing) == Some(name)).collect()
    }

    /// The things called `family#0`, `family#1` and so on, in that order.
    pub(super) fn copies_of(&self, family: &str) -> Vec<ThingId> {
        let first = Entry { family_hash: xxh3_64(family.as_bytes()), copy: Some(0), thing: None };
        let entries = self.names.0.range(first..).take_while(|entry| entry.family_hash == first.family_hash);
        let current = |entry: &Entry| {
            let thing = entry.thing?;
            (path::split_copy(self.name_of(thing)?)? == (family, entry.copy?)).then_some(thing)
        };
        entries.filter_map(current).collect()
    }

    /// The name of every thing that has one. This looks at them all.
    pub(crate) fn all_names(&self) -> impl Iterator<Item = &str> {
        self.things().filter_map(|thing| self.name_of(thing))
    }

    fn entry(&self, thing: ThingId) -> Option<Entry> {
        self.name_of(thing).map(|name| Entry::new(name, Some(thing)))
    }

    /// `None` if it has no name, or has been removed.
    fn name_of(&self, thing: ThingId) -> Option<&str> {
        let name = match thing {
            ThingId::Body(id) => &self.body_def(id).ok()?.name,
            ThingId::Joint(id) => &self.joint_def(id).ok()?.name,
            ThingId::Vehicle(id) => &self.vehicle_def(id).ok()?.name,
            ThingId::Force(id) => &self.forces.get(id)?.name,
            ThingId::Emitter(id) => &self.emitter_def(id).ok()?.name,
            ThingId::Soft(id) => &self.soft_def(id).ok()?.name,
        };
        (!name.is_empty()).then_some(name)
    }

    fn things(&self) -> impl Iterator<Item = ThingId> {
        let bodies = self.bodies.store.keys().map(ThingId::Body);
        let joints = self.bodies.joints.keys().map(ThingId::Joint);
        let vehicles = self.bodies.vehicles.keys().map(ThingId::Vehicle);
        let forces = self.forces.keys().map(ThingId::Force);
        let emitters = self.systems.particles.emitters.keys().map(ThingId::Emitter);
        let soft = self.systems.soft.bodies.keys().map(ThingId::Soft);
        bodies.chain(joints).chain(vehicles).chain(forces).chain(emitters).chain(soft)
    }

    fn thing_count(&self) -> usize {
        let rigid = self.bodies.store.len() + self.bodies.joints.len() + self.bodies.vehicles.len();
        rigid + self.forces.len() + self.systems.particles.emitters.len() + self.systems.soft.bodies.len()
    }
}

#[test]
fn the_index_does_not_grow_with_things_that_are_gone() {
    let mut world = World::new(super::WorldDef::default()).unwrap();
    let floor = world.add_body(crate::BodyDef::floor()).unwrap();
    for _ in 0..1000 {
        let id = world.add_body(crate::BodyDef::default()).unwrap();
        world.remove_body(id).unwrap();
    }
    assert!(world.names.0.len() < 100);
    assert_eq!(world.named("floor"), [ThingId::Body(floor)]);
    assert_eq!(world.named("body1000"), []);
}
