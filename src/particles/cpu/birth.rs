//! Spawns particles. Each draws its random numbers from a stream that its emitter's seed and its birth number fix.
//!
//! The twin of `shaders/particles/birth.wgsl`.

use std::ops::Range;

use crate::forces::Forces;
use crate::gpu::{Address, Arena, Quad};
use crate::lanes::random::{CUBE_STRIDES, Random, SQUARE_STRIDES, around_y, evenly_in_cube};
use crate::lanes::*;
use crate::particles::records::{
    Births, Block, CARRIED, CARRIER_OFFSET, Carrier, EVENLY_IN_BOX, EmitRequest, Emitter, IN_BOX, IN_CAPSULE,
    IN_NOZZLE, IN_TORUS, ON_GRID, SPAWNER_OFFSET, Spawner,
};

/// A uniform point in a capsule along y.
#[inline(always)]
fn in_capsule<S: Simd>(spawner: &Spawner, random: &mut Random<S>) -> V3<S> {
    let [radius, half_length, cylinder_share] = spawner.extent.to_array();
    // The greatest of three uniform numbers is distributed as the cube root of one, as a ball's radius must be.
    let radial = random.uniform().at_least(random.uniform()).at_least(random.uniform());
    let mut in_caps = random.in_cap(2.0) * (radial * radius);
    in_caps.y += F::splat(radial.token(), half_length).copysign(in_caps.y);
    let across = random.uniform().sqrt() * radius;
    let along = random.signed() * half_length;
    random.around(across, along).or(random.uniform().simd_lt(cylinder_share), in_caps)
}

/// A uniform point in a torus around y.
#[inline(always)]
fn in_torus<S: Simd>(spawner: &Spawner, random: &mut Random<S>) -> V3<S> {
    let [radius, tube, _] = spawner.extent.to_array();
    let radial = random.uniform().sqrt() * tube;
    let disc = random.around(radial, radial);
    // Volume grows with the distance from the axis, so the outer side of the tube is chosen more often.
    let outward = (random.signed() * radius).simd_lt(disc.x).select(disc.x, -disc.x);
    random.around(outward + radius, disc.z)
}

/// A uniform point in the voxels of a mesh's interior.
#[inline(always)]
fn in_cells<S: Simd>(tables: &[Quad], spawner: &Spawner, random: &mut Random<S>) -> V3<S> {
    let cells: &[u32] = Arena::slice(tables, spawner.cells, spawner.cell_count);
    let picks = random.bits();
    let cell = U::load_array(picks.token(), picks.to_array().map(|pick| cells[(pick % spawner.cell_count) as usize]));
    let place = V3::new(to_float(cell & 255), to_float((cell >> 8) & 255), to_float(cell >> 16));
    (place + random.in_cube() * 0.5 + glam::Vec3::splat(0.5)) * spawner.extent + spawner.corner
}

/// The centre of the cell that each slot fills, on a grid of this `spacing`.
fn on_grid(tables: &[Quad], spawner: &Spawner, spacing: f32, slots: [u32; LANES]) -> [[f32; LANES]; 3] {
    let (cells, counts) = (Arena::slice::<u32>(tables, spawner.cells, spawner.cell_count), spawner.extent.as_uvec3());
    let centers = slots.map(|slot| {
        let number = cells.get(slot as usize).copied().unwrap_or(slot);
        let cell = glam::UVec3::new(number % counts.x, number / counts.x / counts.z, number / counts.x % counts.z);
        spawner.corner + cell.as_vec3() * spacing
    });
    [0, 1, 2].map(|axis| centers.map(|center| center[axis]))
}

/// The index of each of `slots` among this step's births, and whether it has one.
#[inline(always)]
pub fn order_of<S: Simd>(emitter: &Emitter, births: &Births, slots: U<S>) -> (U<S>, Mask<S>) {
    let order = slots.simd_lt(births.first_slot).select(slots + emitter.count, slots) - births.first_slot;
    (order, order.simd_lt(births.count) & slots.simd_lt(emitter.count))
}

/// Whether any of `slots` has a birth in this step.
#[inline(always)]
pub fn any_born(emitter: &Emitter, births: &Births, slots: Range<u32>) -> bool {
    let end = births.first_slot + births.count;
    (slots.start < end && slots.end > births.first_slot) || slots.start + emitter.count < end
}

/// An emitter, at its `address` in the `tables`, and its births in this step.
#[derive(Clone, Copy)]
pub struct Cradle<'a> {
    pub tables: &'a [Quad],
    pub address: Address,
    pub births: &'a Births,
}

/// Spawns a particle in each of a block's `slots` that is due in this step of length `dt`. Returns the time that each
/// lane is to be simulated for: since its birth, or else the whole step.
#[inline(always)]
pub fn spawn<S: Simd>(forces: &Forces<'_>, cradle: Cradle<'_>, slots: U<S>, dt: F<S>, block: &mut Block) -> F<S> {
    let (Cradle { tables, address, births }, simd) = (cradle, slots.token());
    let emitter = Arena::get::<Emitter>(tables, address);
    let spawner: &Spawner = Arena::get(tables, address + SPAWNER_OFFSET);
    let (order, due) = order_of(emitter, births, slots);
    let mut random = Random::new(spawner.key, order + births.first_number);
    let earlier = to_float(births.count.wrapping_sub(1) - order) - random.up_to(spawner.spawn_variance);
    let age = (earlier * spawner.spawn_delay + births.last_age).at_least(0.0).at_most(dt);
    let traits = random.bits() | 1;
    let speed = random.within(spawner.speed_variance) + 1.0;
    let mut velocity = V3::splat(simd, spawner.velocity);
    if spawner.cone_depth > 0.0 {
        velocity = random.in_cap(spawner.cone_depth).rotate(spawner.aim) * spawner.velocity.length();
    }
    let offset = match spawner.source {
        IN_BOX if spawner.extent == glam::Vec3::ZERO => V3::zero(simd),
        IN_BOX => random.in_cube() * spawner.extent,
        EVENLY_IN_BOX => evenly_in_cube(CUBE_STRIDES, order + births.first_number + spawner.key) * spawner.extent,
        IN_NOZZLE => {
            let V3 { x, y, z } = evenly_in_cube(SQUARE_STRIDES, order + births.first_number + spawner.key);
            around_y(x, (y * 0.5 + 0.5).sqrt() * spawner.extent.x, z * spawner.extent.y)
        }
        IN_CAPSULE => in_capsule(spawner, &mut random),
        IN_TORUS => in_torus(spawner, &mut random),
        ON_GRID => V3::load(simd, &on_grid(tables, spawner, 2.0 * emitter.radius, slots.to_array())),
        _ => in_cells(tables, spawner, &mut random),
    };
    let mut position = offset.rotate(spawner.rotation) + spawner.position;
    velocity = (velocity + forces.birth_bursts(position, traits)) * speed;
    if births.drift != glam::Vec3::ZERO {
        position += V3::splat(simd, births.drift) * (0.5 * dt - age);
    }
    let mut start = 0;
    for request in Arena::slice::<EmitRequest>(tables, births.requests, births.request_count) {
        let own = order.simd_ge(start) & order.simd_lt(request.end);
        position = (position + request.shift).or(own, position);
        velocity = (velocity + request.velocity).or(own, velocity);
        start = request.end;
    }
    if emitter.flags & CARRIED != 0 && births.request_count == 0 {
        let carrier: &Carrier = Arena::get(tables, address + CARRIER_OFFSET);
        let spin = V3::splat(simd, carrier.spin);
        let drift = V3::splat(simd, carrier.velocity);
        let elapsed = dt - age;
        let (axis, w) = (spin * elapsed).to_rotation();
        let arm = (position - carrier.anchor).rotate(carrier.rotation);
        let own = velocity.rotate(carrier.rotation);
        let arm = arm + arm.displacement(axis, w);
        position = arm + carrier.position + drift * elapsed;
        velocity = own + own.displacement(axis, w) + spin.cross(arm) + drift;
    }

    block.position = position.or(due, V3::load(simd, &block.position)).to_arrays();
    block.velocity = velocity.or(due, V3::load(simd, &block.velocity)).to_arrays();
    block.age = F::load_array_ref(simd, &block.age).only(!due).to_array();
    block.traits = due.select(traits, U::load_array_ref(simd, &block.traits)).to_array();
    due.select(age, dt)
}
