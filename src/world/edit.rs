//! Adding, changing and removing things between steps. A refused edit leaves the world as it was.

use super::World;
use crate::base::{Error, Invalid, Result, limits};
use crate::forces::ForceDef;
use crate::lanes::random::mix_one;
use crate::particles::{EmitterDef, EmitterId};
use crate::soft::{SoftDef, SoftId};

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

#[derive(Default)]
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
        let (key, reports) = (words.into_iter().fold(1, |key, word| mix_one(key ^ word)), def.report_hits);
        let id = self.systems.particles.add(def, key, &self.bodies)?;
        self.systems.coupling.invalidate();
        if reports {
            self.systems.hits.open(id.name()).inspect_err(|_| drop(self.systems.particles.remove(id)))?;
        }
        self.added.emitters += 1;
        Ok(id)
    }

    /// Removes an emitter and its particles.
    pub fn remove_emitter(&mut self, id: EmitterId) -> Result<()> {
        self.collect_hits()?;
        self.systems.coupling.invalidate();
        self.systems.particles.remove(id)
    }

    /// Adds a soft body.
    pub fn add_soft(&mut self, mut def: SoftDef) -> Result<SoftId> {
        self.finish_step();
        name_by_default(&mut def.name, "soft", self.added.soft);
        def.forces.iter_mut().for_each(|force| force.fire_by_default_at(self.time()));
        let id = self.systems.soft.add(def, &self.bodies, self.steps)?;
        self.systems.coupling.invalidate();
        self.added.soft += 1;
        Ok(id)
    }

    /// Removes a soft body.
    pub fn remove_soft(&mut self, id: SoftId) -> Result<()> {
        self.collect_hits()?;
        self.systems.coupling.invalidate();
        self.systems.soft.remove(id)
    }

    /// Adds a force generator that acts on everything.
    pub fn add_force(&mut self, mut def: ForceDef) -> Result<ForceId> {
        def.validate()?;
        if self.forces.len() >= limits::FORCES {
            return Err(Invalid::new("kind", format!("a world holds at most {} forces", limits::FORCES)).into());
        }
        self.forces_change();
        def.fire_by_default_at(self.time());
        Ok(self.forces.insert(def))
    }

    /// Removes one of the world's force generators.
    pub fn remove_force(&mut self, id: ForceId) -> Result<()> {
        self.forces_change();
        self.forces.remove(id).map(drop).ok_or(Error::StaleHandle)
    }

    /// Every force generator, the world's and those of each emitter and soft body.
    pub fn forces(&self) -> impl Iterator<Item = (ForceRef, &ForceDef)> {
        let world = self.forces.iter().map(|(id, def)| (ForceRef::World(id), def));
        let emitters = self.systems.particles.emitters.iter().flat_map(|(id, live)| {
            live.def.forces.iter().enumerate().map(move |(index, def)| (ForceRef::Emitter(id, index), def))
        });
        let soft = self.systems.soft.bodies.iter().flat_map(|(id, live)| {
            live.def.forces.iter().enumerate().map(move |(index, def)| (ForceRef::Soft(id, index), def))
        });
        world.chain(emitters).chain(soft)
    }

    /// Switches one force generator on or off.
    pub fn set_force_enabled(&mut self, force: ForceRef, enabled: bool) -> Result<()> {
        self.forces_change();
        let (emitters, soft) = (&mut self.systems.particles.emitters, &mut self.systems.soft.bodies);
        let def = match force {
            ForceRef::World(id) => self.forces.get_mut(id),
            ForceRef::Emitter(id, index) => emitters.get_mut(id).and_then(|live| live.def.forces.get_mut(index)),
            ForceRef::Soft(id, index) => soft.get_mut(id).and_then(|live| live.def.forces.get_mut(index)),
        };
        def.map(|def| def.enabled = enabled).ok_or(Error::StaleHandle)
    }

    fn forces_change(&mut self) {
        self.finish_step();
        self.force_table = None;
        self.bodies.disturb_all();
        self.systems.particles.invalidate();
        self.systems.soft.invalidate();
    }
}
