//! Adding, changing and removing force generators.

use super::{ThingId, World};
use crate::base::{Editor, Error, Invalid, Result, limits};
use crate::forces::{Customs, ForceDef, ForceListShape};
use crate::geometry::Aabb;
use crate::particles::EmitterId;
use crate::soft::SoftId;

slotmap::new_key_type! {
    /// Names a force generator that acts on a whole world. It goes stale when the generator is removed.
    pub struct ForceId;
}

/// Names any force generator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ForceRef {
    /// One of the world's.
    World(ForceId),
    /// One of an emitter's, by its place in `forces`.
    Emitter(EmitterId, usize),
    /// One of a soft body's, by its place in `forces`.
    Soft(SoftId, usize),
}

impl World {
    /// Adds a force generator that acts on everything. It wakes what is in its range.
    pub fn add_force(&mut self, mut def: ForceDef) -> Result<ForceId> {
        def.validate()?;
        if self.forces.len() >= limits::FORCES {
            return Err(Invalid::new("kind", format!("a world holds at most {} forces", limits::FORCES)).into());
        }
        self.finish_step();
        def.fire_by_default_at(self.time());
        self.wake_for_force(&def);
        self.invalidate_forces();
        let id = self.forces.insert(def);
        self.index_name(ThingId::Force(id));
        Ok(id)
    }

    /// Removes one of the world's force generators, and wakes what is in its range.
    pub fn remove_force(&mut self, id: ForceId) -> Result<()> {
        self.finish_step();
        let def = self.forces.remove(id).ok_or(Error::StaleHandle)?;
        self.wake_for_force(&def);
        self.invalidate_forces();
        Ok(())
    }

    /// Every force generator, the world's and those of each emitter and soft body.
    pub fn forces(&self) -> impl Iterator<Item = (ForceRef, &ForceDef)> {
        let world = self.forces.iter().map(|(id, def)| (ForceRef::World(id), def));
        let emitters = self.systems.particles.emitters.iter().flat_map(|(id, emitter)| {
            emitter.def.forces.iter().enumerate().map(move |(index, def)| (ForceRef::Emitter(id, index), def))
        });
        let soft = self.systems.soft.bodies.iter().flat_map(|(id, body)| {
            body.def.forces.iter().enumerate().map(move |(index, def)| (ForceRef::Soft(id, index), def))
        });
        world.chain(emitters).chain(soft)
    }

    /// What one force generator was made from, or last set to.
    pub fn force_def(&self, force: ForceRef) -> Result<&ForceDef> {
        let def = match force {
            ForceRef::World(id) => self.forces.get(id),
            ForceRef::Emitter(id, index) => self.emitter_def(id)?.forces.get(index),
            ForceRef::Soft(id, index) => self.soft_def(id)?.forces.get(index),
        };
        def.ok_or(Error::StaleHandle)
    }

    /// Replaces one force generator. One of the world's wakes what is in its old and its new range, and one of
    /// an emitter or a soft body wakes only that.
    pub fn set_force(&mut self, force: ForceRef, def: ForceDef) -> Result<()> {
        def.validate()?;
        self.force_def(force)?;
        match force {
            ForceRef::World(id) => self.edit_world_force(id, def, Editor::Program),
            ForceRef::Emitter(id, index) => {
                let mut emitter = self.emitter_def(id)?.clone();
                emitter.forces[index] = def;
                self.set_emitter(id, emitter)
            }
            ForceRef::Soft(id, index) => {
                let mut body = self.soft_def(id)?.clone();
                body.forces[index] = def;
                self.set_soft(id, body)
            }
        }
    }

    /// Switches one force generator on or off.
    pub fn set_force_enabled(&mut self, force: ForceRef, enabled: bool) -> Result<()> {
        self.set_force(force, ForceDef { enabled, ..self.force_def(force)?.clone() })
    }

    /// `id` must not be stale.
    pub(super) fn edit_world_force(&mut self, id: ForceId, def: ForceDef, editor: Editor) -> Result<()> {
        def.validate()?;
        self.replace_force(id, def);
        self.note_edit(ThingId::Force(id), editor);
        Ok(())
    }

    fn replace_force(&mut self, id: ForceId, mut def: ForceDef) {
        self.finish_step();
        def.fire_by_default_at(self.time());
        let old = std::mem::replace(&mut self.forces[id], def.clone());
        if def.acts_like(&old) {
            return;
        }
        self.wake_for_force(&old);
        self.wake_for_force(&def);
        if ForceListShape::of([&old]) != ForceListShape::of([&def]) || Customs::differ([&old], [&def]) {
            return self.invalidate_forces();
        }
        let environment = self.def.environment();
        self.force_table = None;
        self.systems.particles.rewrite_world_forces(self.forces.values(), &environment);
        self.systems.soft.rewrite_world_forces(self.forces.values(), &environment);
    }

    fn wake_for_force(&mut self, def: &ForceDef) {
        if let Some(reach) = def.reach() {
            self.bodies.disturb(reach);
        } else if def.enabled && def.needs_gpu() {
            self.systems.contacts.disturb(&Aabb::EVERYTHING, &self.def.environment());
        }
    }

    /// Keeps awake the soft bodies and grains that a force may reach, if that changes by itself in the next step.
    pub(super) fn wake_for_changing_forces(&mut self) {
        let times = [self.time(), self.time() + self.def.step_rate.recip()];
        for force in self.forces.values().filter(|force| !force.is_steady(times)) {
            self.systems.contacts.disturb(&force.reach().unwrap_or(Aabb::EVERYTHING), &self.def.environment());
        }
    }

    /// Has everything that lists the world's forces made again. The contact tables do not.
    fn invalidate_forces(&mut self) {
        self.force_table = None;
        self.customs_are_stale = true;
        self.systems.particles.invalidate();
        self.systems.soft.invalidate();
    }
}
