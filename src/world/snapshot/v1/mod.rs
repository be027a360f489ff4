//! Reads version 1, and converts it to the records of version 2. tests/fixtures has files that its own program wrote.

mod addresses;
mod records;
mod rigid;

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use glam::Quat;

use self::addresses::Addresses;
use self::records::{BLOCK_SLOTS, Block, Contact, Contacts, Emitter, Extent, Pose, SoftBody, SoftPoint, State};
use super::sections::zeros;
use super::{Refusal, v2};
use crate::base::Result;
use crate::world::World;

/// Reads what follows a file's header.
pub fn read(bytes: &[u8]) -> Result<State<'_>, Refusal> {
    let Ok((state, [])) = postcard::take_from_bytes::<State<'_>>(bytes) else { return Err(Refusal::Malformed) };
    let is_whole = state.emitters.iter().all(|emitter| holds_whole::<Block>(emitter.blocks))
        && state
            .soft_bodies
            .iter()
            .all(|body| holds_whole::<Pose>(body.poses) && holds_whole::<SoftPoint>(body.points))
        && rigid::has_whole_manifolds(&state.rigid);
    is_whole.then_some(state).ok_or(Refusal::Malformed)
}

fn holds_whole<T>(bytes: &[u8]) -> bool {
    bytes.len().is_multiple_of(size_of::<T>())
}

fn items<T: Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(pod_read_unaligned)
}

/// The bytes of `count` records.
fn array<T: Pod>(count: u64, records: impl Iterator<Item = T>) -> Result<Vec<u8>> {
    let mut array = zeros(count as usize * size_of::<T>())?;
    array
        .chunks_exact_mut(size_of::<T>())
        .zip(records)
        .for_each(|(bytes, record)| bytes.copy_from_slice(bytes_of(&record)));
    Ok(array)
}

/// Version 1 knows its contacts by addresses, which only the things of `world` give a meaning to.
pub fn convert(old: State<'_>, world: &World) -> Result<(v2::State, v2::Arrays<'static>)> {
    let state = v2::State {
        steps: old.steps,
        fingerprints: old.fingerprints,
        rigid: rigid::convert(old.rigid),
        emitters: old.emitters.iter().map(emitter).collect(),
        soft_bodies: old.soft_bodies.iter().map(soft_body).collect(),
        paces: Vec::new(),
        children: Vec::new(),
        trails: Vec::new(),
        holds: Vec::new(),
        catches: Vec::new(),
        materials: Vec::new(),
        partings: Vec::new(),
        touches: Vec::new(),
        goals: Vec::new(),
        contacts: contacts(old.contacts, &Addresses::of(world)),
    };
    let particles = old.emitters.iter().flat_map(|emitter| items(emitter.blocks)).flat_map(particles);
    let points = old.soft_bodies.iter().flat_map(|body| items(body.points)).map(soft_point);
    let arrays = v2::Arrays {
        particles: array(state.emitters.iter().map(|emitter| emitter.slots).sum(), particles)?.into(),
        soft_points: array(state.soft_bodies.iter().map(|body| body.slots).sum(), points)?.into(),
    };
    Ok((state, arrays))
}

fn emitter(old: &Emitter<'_>) -> v2::Emitter {
    let &Emitter { steps, births, resets, unscheduled_births, last_demand, hits, blocks } = old;
    let slots = (items::<Block>(blocks).len() * BLOCK_SLOTS) as u64;
    v2::Emitter { slots, steps, births, unscheduled_births, last_demand, resets, hits }
}

fn particles(block: Block) -> [v2::Particle; BLOCK_SLOTS] {
    std::array::from_fn(|slot| v2::Particle {
        position: block.position.each_ref().map(|row| row[slot]),
        velocity: block.velocity.each_ref().map(|row| row[slot]),
        age: block.age[slot],
        variation: block.variation[slot],
    })
}

fn soft_body(old: &SoftBody<'_>) -> v2::SoftBody {
    let pose = |old: Pose| v2::Pose { origin: old.origin.into(), rotation: Quat::from_array(old.rotation) };
    v2::SoftBody {
        slots: items::<SoftPoint>(old.points).len() as u64,
        first_step: old.first_step,
        poses: items(old.poses).map(pose).collect(),
    }
}

fn soft_point(SoftPoint { position, velocity, inverse_mass, .. }: SoftPoint) -> v2::SoftPoint {
    v2::SoftPoint { position, velocity, inverse_mass }
}

/// A world that came to have the same things by other edits had other tables. Version 1 then left its contacts out, and
/// so does this. It held no impulses of pins.
fn contacts(old: Contacts, addresses: &Addresses) -> v2::Contacts {
    let bounds = |(step, extents): (u64, Vec<Option<Extent>>)| {
        let extent = |((thing, _), extent): (&(v2::Thing, _), Option<Extent>)| {
            extent.map(|Extent { bounds, speed }| v2::Extent { thing: *thing, bounds, speed })
        };
        v2::StepBounds { step, extents: addresses.accumulators.iter().zip(extents).filter_map(extent).collect() }
    };
    let bounds = old.bounds.into_iter().map(bounds).collect();
    if old.velocities.len() != addresses.accumulator_count {
        return v2::Contacts { bounds, ..v2::Contacts::default() };
    }
    let contact = |old: Contact| {
        let other = addresses.thing(old.other)?;
        Some(v2::Contact {
            thing: addresses.thing(old.thing)?,
            point: old.point,
            other,
            piece: addresses.piece(other, old.piece)?,
            normal: old.normal.into(),
            friction_impulse: old.friction_impulse.into(),
            allowed_overlap: old.allowed_overlap,
            is_active: old.state != 0,
        })
    };
    let velocities = addresses
        .accumulators
        .iter()
        .map(|(thing, own)| v2::ContactVelocities { thing: *thing, velocities: old.velocities[own.clone()].to_vec() });
    v2::Contacts {
        contacts: old.contacts.iter().copied().map(bytemuck::cast).filter_map(contact).collect(),
        velocities: velocities.collect(),
        bounds,
        ..v2::Contacts::default()
    }
}
