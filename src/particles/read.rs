//! Reads particles out of the pool.

use glam::Vec3;

use super::records::{Block, varied};
use super::{EmitterDef, EmitterId, EmitterState, Particles, Tally};
use crate::base::{Error, Result};
use crate::lanes::LANES;

/// A living particle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Particle {
    /// Its place among its emitter's births, from 0. If a child finds no room, the particle in its slot takes on its number.
    pub number: u64,
    /// Its centre (m).
    pub position: Vec3,
    /// m/s.
    pub velocity: Vec3,
    /// The time since its birth (s).
    pub age: f32,
    /// m.
    pub radius: f32,
    /// kg.
    pub mass: f32,
}

/// An emitter's particles after a finished step.
#[derive(Clone, Copy)]
pub struct EmitterView<'a> {
    state: &'a EmitterState,
    blocks: &'a [Block],
    tally: Tally,
}

impl<'a> EmitterView<'a> {
    /// What it was made from.
    pub fn def(&self) -> &'a EmitterDef {
        &self.state.def
    }

    /// The particles born so far, the dead included.
    pub fn born(&self) -> u64 {
        self.tally.born()
    }

    /// The children of its parent's particles that found no room, and were not born.
    pub fn dropped(&self) -> u64 {
        self.tally.dropped()
    }

    /// The living particles, oldest first.
    pub fn particles(&self) -> impl Iterator<Item = Particle> + use<'a> {
        living_particles(self.def().into(), self.blocks, self.tally.numbered)
    }
}

/// The settings of an emitter that are needed to decode its particles.
#[derive(Clone, Copy)]
pub struct ParticleParams {
    count: u32,
    radius: f32,
    mass: f32,
    size_variance: f32,
}

impl From<&EmitterDef> for ParticleParams {
    fn from(def: &EmitterDef) -> Self {
        Self { count: def.count, radius: def.radius, mass: def.particle_mass(), size_variance: def.size_variance }
    }
}

/// The living particles in an emitter's blocks after `born` births, oldest first.
pub fn living_particles(def: ParticleParams, blocks: &[Block], born: u64) -> impl Iterator<Item = Particle> {
    let first = born.saturating_sub(def.count.into());
    let first_slot = first.checked_rem(def.count.into()).unwrap_or(0) as usize;
    (first..born).zip((first_slot..def.count as usize).chain(0..first_slot)).filter_map(move |(number, slot)| {
        let (block, lane) = (&blocks[slot / LANES], slot % LANES);
        let size = varied(block.traits[lane] >> 16, def.size_variance);
        let vector = |[x, y, z]: &[[f32; LANES]; 3]| Vec3::new(x[lane], y[lane], z[lane]);
        (block.traits[lane] != 0).then(|| Particle {
            number,
            position: vector(&block.position),
            velocity: vector(&block.velocity),
            age: block.age[lane],
            radius: def.radius * size,
            mass: def.mass * size * size * size,
        })
    })
}

impl Particles {
    pub fn view(&mut self, id: EmitterId) -> Result<EmitterView<'_>> {
        self.emitters.get(id).ok_or(Error::StaleHandle)?;
        let (tally, state) = (self.tally(id)?, &self.emitters[id]);
        Ok(EmitterView { state, tally, blocks: &self.pool.host()?[state.blocks.clone()] })
    }
}
