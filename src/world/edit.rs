//! Adding, changing and removing emitters and soft bodies between steps. A refused edit leaves the world as it was.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{ThingId, World};
use crate::base::{Change, Editor, Error, Result, check};
use crate::contact::{Owner, Things};
use crate::forces::Customs;
use crate::lanes::random::mix_one;
use crate::particles::records::EmitRequest;
use crate::particles::{EmitterDef, EmitterId};
use crate::rigid::BodyId;
use crate::soft::{SoftDef, SoftId};
use crate::step::Systems;

/// How many things of each kind have ever been added.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub bodies: u32,
    pub vehicles: u32,
    emitters: u32,
    soft: u32,
}

pub fn name_by_default(name: &mut String, kind: &str, number: u32) {
    if name.is_empty() {
        *name = format!("{kind}{number}");
    }
}

impl World {
    /// Adds an emitter. Its own time starts now.
    pub fn add_emitter(&mut self, mut def: EmitterDef) -> Result<EmitterId> {
        self.finish_step();
        name_by_default(&mut def.name, "emitter", self.added.emitters);
        let words = [self.def.seed as u32, (self.def.seed >> 32) as u32, self.added.emitters];
        let key = words.into_iter().fold(1, |key, word| mix_one(key ^ word));
        let reports = def.report_hits;
        let id = self.systems.particles.add(def, key, &self.bodies, self.def.step_rate)?;
        self.invalidate_for_points();
        if reports {
            self.systems.hits.open(id.name()).inspect_err(|_| drop(self.systems.particles.remove(id)))?;
        }
        self.added.emitters += 1;
        self.index_name(ThingId::Emitter(id));
        Ok(id)
    }

    /// What an emitter was made from, or last set to.
    pub fn emitter_def(&self, id: EmitterId) -> Result<&EmitterDef> {
        self.systems.particles.emitters.get(id).map(|state| &state.def).ok_or(Error::StaleHandle)
    }

    /// Gives an emitter another definition, and keeps its particles. Its `count`, `body`, `trail` and parent cannot change. If the times
    /// of its births do, its own time starts again.
    pub fn set_emitter(&mut self, id: EmitterId, def: EmitterDef) -> Result<()> {
        self.edit_emitter(id, def, Editor::Program)
    }

    pub(super) fn edit_emitter(&mut self, id: EmitterId, def: EmitterDef, editor: Editor) -> Result<()> {
        self.finish_step();
        let emitter = self.systems.particles.emitters.get(id).ok_or(Error::StaleHandle)?;
        let change = emitter.def.change_to(&def);
        let starts_to_report = def.report_hits && !emitter.def.report_hits;
        let are_customs_new = Customs::differ(&emitter.def.forces, &def.forces);
        // Births that `emit` has asked for are made by the definition that it saw.
        if change != Change::Looks && !emitter.requests.is_empty() {
            self.prepare()?;
        }
        if starts_to_report {
            self.systems.hits.open(id.name())?;
        }
        self.systems.particles.change(id, def, &self.def.environment(), editor)?;
        self.customs_are_stale |= are_customs_new;
        self.follow_change(Owner::Emitter(id), change);
        self.note_edit(ThingId::Emitter(id), editor);
        Ok(())
    }

    /// Has `count` particles born now, as if the emitter were at `position` (m) and moving at `velocity` (m/s). The
    /// oldest give way if it is full. Up to 1,024 calls for each emitter between two steps share one pass over the particles.
    pub fn emit(&mut self, id: EmitterId, count: u32, position: Vec3, velocity: Vec3) -> Result<()> {
        /// The calls in one pass. Each birth looks through them.
        const MAX_REQUESTS: usize = 1024;
        check::vector("position", position).and(check::vector("velocity", velocity))?;
        self.finish_step();
        let state = self.systems.particles.emitters.get(id).ok_or(Error::StaleHandle)?;
        check::that(state.def.parent.is_none(), "parent", "an emitter that has one takes no other births")?;
        // The births that a new schedule has due at once come first.
        if state.requests.len() == MAX_REQUESTS || (state.clock.steps == 0 && state.requests.is_empty()) {
            self.prepare()?;
        }
        let state = &mut self.systems.particles.emitters[id];
        state.requests.push(EmitRequest { shift: position - state.def.position, end: count, velocity, spare: 0 });
        self.systems.particles.births_pending = true;
        Ok(())
    }

    /// Removes an emitter and its particles.
    pub fn remove_emitter(&mut self, id: EmitterId) -> Result<()> {
        self.collect_hits()?;
        self.wake_around(Owner::Emitter(id));
        self.invalidate_for_points();
        self.systems.particles.remove(id)
    }

    /// Adds a soft body.
    pub fn add_soft(&mut self, mut def: SoftDef) -> Result<SoftId> {
        self.finish_step();
        name_by_default(&mut def.name, "soft", self.added.soft);
        def.forces.iter_mut().for_each(|force| force.fire_by_default_at(self.time()));
        let id = self.systems.soft.add(def, &self.bodies, self.steps)?;
        self.invalidate_for_points();
        self.switch_pins(id, Editor::Program)?;
        self.added.soft += 1;
        self.index_name(ThingId::Soft(id));
        Ok(id)
    }

    /// What a soft body was made from, or last set to.
    pub fn soft_def(&self, id: SoftId) -> Result<&SoftDef> {
        self.systems.soft.bodies.get(id).map(|state| &state.def).ok_or(Error::StaleHandle)
    }

    /// Gives a soft body other strengths, forces, material or colour, and keeps its points as they are. Its shape, mass,
    /// placing, pinned points and list of methods cannot change.
    pub fn set_soft(&mut self, id: SoftId, def: SoftDef) -> Result<()> {
        self.edit_soft(id, def, Editor::Program)
    }

    pub(super) fn edit_soft(&mut self, id: SoftId, mut def: SoftDef, editor: Editor) -> Result<()> {
        self.finish_step();
        def.forces.iter_mut().for_each(|force| force.fire_by_default_at(self.time()));
        let old = self.soft_def(id)?;
        let are_customs_new = Customs::differ(&old.forces, &def.forces);
        let switched_to = (def.enabled != old.enabled).then_some(def.enabled);
        let change = self.systems.soft.change(id, def, &self.def.environment(), editor)?;
        self.customs_are_stale |= are_customs_new;
        self.follow_change(Owner::Soft(id), change);
        if let Some(is_enabled) = switched_to {
            self.wake_around(Owner::Soft(id));
            self.systems.contacts.switch(id, is_enabled);
            self.weigh_pins_of(id);
        }
        self.note_edit(ThingId::Soft(id), editor);
        self.switch_pins(id, editor)
    }

    /// Has a soft body's pins let go or take hold, as its definition says.
    pub(super) fn switch_pins(&mut self, id: SoftId, editor: Editor) -> Result<()> {
        if self.systems.soft.switch_pins(id, &self.bodies, editor, self.steps)? {
            self.follow_pins(id);
        }
        Ok(())
    }

    /// Has the pins take hold that tracks have switched on two steps ago.
    pub(super) fn catch_pins(&mut self) -> Result<()> {
        for id in self.systems.soft.due_to_hold(self.steps)? {
            self.systems.soft.take_hold(id, &self.bodies, self.steps)?;
            self.follow_pins(id);
        }
        Ok(())
    }

    fn follow_pins(&mut self, id: SoftId) {
        let Systems { soft, contacts, .. } = &mut self.systems;
        soft.rewrite_pins(id, &self.def.environment());
        contacts.rewrite_pins(id, &soft.bodies[id]);
        self.weigh_pins_of(id);
        self.wake_around(Owner::Soft(id));
    }

    fn weigh_pins_of(&mut self, id: SoftId) {
        if !self.systems.contacts.is_stale() && !self.systems.soft.bodies[id].attachments.is_empty() {
            self.weigh_pins();
        }
    }

    /// Pins a soft body's point, by its index in the shape, to a dynamic or kinematic body, where the two now are.
    /// On the GPU path this waits.
    pub fn attach(&mut self, soft: SoftId, point: u32, body: BodyId) -> Result<()> {
        self.finish_step();
        self.systems.soft.attach(soft, point, body, &self.bodies)?;
        self.wake_around(Owner::Soft(soft));
        self.systems.contacts.invalidate();
        self.switch_pins(soft, Editor::Program)
    }

    /// Frees all of a soft body's points that are pinned to `body`.
    pub fn detach(&mut self, soft: SoftId, body: BodyId) -> Result<()> {
        self.finish_step();
        self.wake_around(Owner::Soft(soft));
        let state = self.systems.soft.bodies.get_mut(soft).ok_or(Error::StaleHandle)?;
        state.attachments.retain(|attachment| attachment.body != body);
        state.holders.retain(|(holder, _)| *holder != body);
        state.pins.detach(body);
        self.systems.contacts.invalidate();
        self.systems.soft.invalidate();
        self.switch_pins(soft, Editor::Program)
    }

    /// Removes a soft body.
    pub fn remove_soft(&mut self, id: SoftId) -> Result<()> {
        self.collect_hits()?;
        self.wake_around(Owner::Soft(id));
        self.invalidate_for_points();
        self.systems.soft.remove(id)
    }

    /// Has the collider and contact tables follow an edit of one thing, whose own records are up to date.
    pub(super) fn follow_change(&mut self, owner: Owner, change: Change) {
        let environment = self.def.environment();
        let (Systems { particles, soft, colliders, contacts, .. }, bodies) = (&mut self.systems, &self.bodies);
        match (change, owner) {
            (Change::Looks, _) => {}
            (Change::Strengths, _) => {
                contacts.wake(owner, &environment);
                contacts.rewrite_material(owner, &Things { soft, particles, bodies }, &environment);
                if let Owner::Rigid(id) = owner {
                    colliders.rewrite_material(id, &bodies.store[id], &environment);
                }
            }
            (Change::Rebuild, Owner::Rigid(_)) => self.bodies_change(),
            (Change::Rebuild, _) => {
                contacts.invalidate();
                self.wake_around(owner);
            }
        }
    }

    /// Wakes a soft body or an emitter, and all that may rest on it or holds its pins.
    pub(super) fn wake_around(&mut self, owner: Owner) {
        let (Systems { soft, contacts, .. }, environment) = (&mut self.systems, self.def.environment());
        if let Some(bounds) = contacts.wake(owner, &environment) {
            contacts.disturb(&bounds, &environment);
            self.bodies.stir(&bounds);
        }
        let pinned = if let Owner::Soft(id) = owner { soft.bodies.get(id) } else { None };
        for &(holder, _) in pinned.iter().flat_map(|body| &body.holders) {
            if self.bodies.get(holder).is_ok() {
                self.bodies.keep_awake(holder);
            }
        }
    }

    /// To be called when an emitter or a soft body comes or goes.
    fn invalidate_for_points(&mut self) {
        self.systems.contacts.invalidate();
        self.customs_are_stale = true;
    }
}
