//! Emitters and their particles, to and from a snapshot's records.

use rayon::prelude::*;

use super::sections::Writer;
use super::v2::{self, Emitter, Particle};
use crate::base::Result;
use crate::kernel::HitLog;
use crate::lanes::LANES;
use crate::particles::records::Block;
use crate::particles::{Clock, Pace, Particles};

/// What one block's particles take in a file.
const BLOCK_BYTES: usize = LANES * size_of::<Particle>();
/// The fewest blocks that are worth a task.
const TASK_BLOCKS: usize = 4096;

fn to_records(block: &Block) -> [Particle; LANES] {
    let ([x, y, z], [u, v, w]) = (&block.position, &block.velocity);
    std::array::from_fn(|lane| Particle {
        position: [x[lane], y[lane], z[lane]],
        velocity: [u[lane], v[lane], w[lane]],
        age: block.age[lane],
        variation: block.traits[lane],
    })
}

fn set_from_records(block: &mut Block, particles: &[Particle; LANES]) {
    for (lane, particle) in particles.iter().enumerate() {
        for axis in 0..3 {
            block.position[axis][lane] = particle.position[axis];
            block.velocity[axis][lane] = particle.velocity[axis];
        }
        block.age[lane] = particle.age;
        block.traits[lane] = particle.variation;
    }
}

fn array_size(particles: &Particles) -> usize {
    particles.emitters.values().map(|emitter| emitter.blocks.len() * BLOCK_BYTES).sum()
}

pub fn save_emitters(particles: &Particles, hits: &mut HitLog) -> Result<Vec<Emitter>> {
    let emitters = particles.emitters.iter().map(|(id, emitter)| {
        let Clock { steps, born, era, extra, fired_at, pace: _ } = emitter.clock;
        Ok(Emitter {
            slots: (emitter.blocks.len() * LANES) as u64,
            steps,
            births: born,
            unscheduled_births: extra,
            last_demand: fired_at,
            resets: era,
            hits: if emitter.def.report_hits { hits.count(id.name())? } else { 0 },
        })
    });
    emitters.collect()
}

pub fn write_particles<'a>(particles: &'a mut Particles, sections: &mut Writer<'a>) -> Result<()> {
    let size = array_size(particles);
    let (emitters, pool) = (&particles.emitters, particles.pool.host()?);
    sections.bytes(v2::PARTICLES, size, move |mut array| {
        for emitter in emitters.values() {
            let (own, rest) = array.split_at_mut(emitter.blocks.len() * BLOCK_BYTES);
            let pairs =
                own.par_chunks_exact_mut(BLOCK_BYTES).zip(&pool[emitter.blocks.clone()]).with_min_len(TASK_BLOCKS);
            pairs.for_each(|(bytes, block)| bytes.copy_from_slice(bytemuck::bytes_of(&to_records(block))));
            array = rest;
        }
    });
    Ok(())
}

pub fn can_take(particles: &Particles, emitters: &[Emitter], array: &[u8]) -> bool {
    let slots = particles.emitters.values().map(|emitter| (emitter.blocks.len() * LANES) as u64);
    slots.eq(emitters.iter().map(|emitter| emitter.slots)) && array.len() == array_size(particles)
}

/// The records must be ones that it [can take](can_take).
pub fn restore(particles: &mut Particles, hits: &mut HitLog, emitters: &[Emitter], mut array: &[u8]) -> Result<()> {
    for ((id, emitter), saved) in particles.emitters.iter_mut().zip(emitters) {
        emitter.clock = Clock {
            steps: saved.steps,
            born: saved.births,
            era: saved.resets,
            extra: saved.unscheduled_births,
            fired_at: saved.last_demand,
            pace: None,
        };
        let (own, rest) = array.split_at(emitter.blocks.len() * BLOCK_BYTES);
        let blocks = particles.pool.overwrite(emitter.blocks.clone());
        let pairs = own.par_chunks_exact(BLOCK_BYTES).zip(blocks).with_min_len(TASK_BLOCKS);
        pairs.for_each(|(bytes, block)| set_from_records(block, &bytemuck::pod_read_unaligned(bytes)));
        array = rest;
        if emitter.def.report_hits {
            hits.set_count(id.name(), saved.hits)?;
        }
    }
    Ok(())
}

pub fn save_paces(particles: &Particles) -> Vec<v2::Pace> {
    let paces = particles.emitters.values().enumerate().filter_map(|(emitter, live)| {
        live.clock.pace.map(|Pace { steps, due, last_birth }| v2::Pace { emitter, steps, due, last_birth })
    });
    paces.collect()
}

pub fn can_take_paces(emitters: &[Emitter], paces: &[v2::Pace]) -> bool {
    paces.is_sorted_by(|a, b| a.emitter < b.emitter)
        && paces.iter().all(|pace| {
            let latest = pace.steps.max(pace.last_birth);
            emitters.get(pace.emitter).is_some_and(|emitter| latest <= emitter.steps) && (0.0..1e30).contains(&pace.due)
        })
}

/// To be called after [`restore`], with paces that it [can take](can_take_paces).
pub fn restore_paces(particles: &mut Particles, paces: &[v2::Pace], step_rate: f64) {
    let mut paces = paces.iter().peekable();
    for (rank, emitter) in particles.emitters.values_mut().enumerate() {
        let saved = paces.next_if(|pace| pace.emitter == rank);
        emitter.clock.pace = saved.map(|&v2::Pace { steps, due, last_birth, .. }| Pace { steps, due, last_birth });
        if !emitter.def.enabled || emitter.schedule != (emitter.def.spawn_delay, emitter.def.looping) {
            emitter.clock.start_pacing(&emitter.def, step_rate);
        }
    }
}
