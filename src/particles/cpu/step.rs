//! One step of one emitter's particles. The twin of `shaders/particles/step.wgsl`.

use super::birth::give_birth;
use super::flight::{Ball, Flight, fly};
use crate::forces::{Forces, Probe, field};
use crate::gpu::{Address, Arena, Quad};
use crate::lanes::*;
use crate::particles::records::{Births, Block, Emitter, NOZZLE_OFFSET};
use crate::points::CpuStep;

/// The factor from 1 - `variance` to 1 + `variance` that 16 random bits stand for.
#[inline(always)]
fn varied<S: Simd>(bits: U<S>, variance: f32) -> F<S> {
    if variance == 0.0 {
        return F::splat(bits.token(), 1.0);
    }
    (to_float(bits) * (2.0 / 65536.0) - 1.0) * variance + 1.0
}

#[inline(always)]
pub fn step_particles<S: Simd>(
    simd: S,
    step: &CpuStep<'_>,
    tables: &[Quad],
    address: Address,
    first_slot: u32,
    blocks: &mut [Block],
) {
    let emitter: &Emitter = Arena::get(tables, address);
    let births: &Births = Arena::get(tables, emitter.births);
    let forces = Forces::new(tables, emitter.forces);
    let (births_end, wrapped) = (births.first_slot + births.count, births.first_slot + births.count > emitter.count);
    for (slot, block) in (first_slot..).step_by(LANES).zip(blocks) {
        if births.clear != 0 {
            block.traits = [0; LANES];
        }
        let mut span = F::splat(simd, step.tick.dt);
        if (slot < births_end && slot + LANES as u32 > births.first_slot)
            || (wrapped && slot < births_end - emitter.count)
        {
            let nozzle = Arena::get(tables, address + NOZZLE_OFFSET);
            span = vectorized!(simd, give_birth(tables, emitter, nozzle, births, count_from(simd, slot), span, block));
        }
        advance(step, emitter, forces, span, block);
    }
}

/// Ages and moves a block's particles, each for its `span` of the step.
#[inline(always)]
fn advance<S: Simd>(step: &CpuStep<'_>, emitter: &Emitter, forces: Forces<'_>, span: F<S>, block: &mut Block) {
    let simd = span.token();
    let traits = U::load_array_ref(simd, &block.traits);
    let held = traits.simd_ne(0);
    if held.all_false() {
        return;
    }
    let age = F::load_array_ref(simd, &block.age) + span.only(held);
    let alive = held & age.simd_lt(varied(traits & 0xffff, emitter.lifetime_variance) * emitter.lifetime);
    block.age = age.to_array();
    block.traits = alive.select(traits, U::splat(simd, 0)).to_array();

    let span = span.only(alive);
    let size = varied(traits >> 16, emitter.size_variance);
    let (position, velocity) = (V3::load(simd, &block.position), V3::load(simd, &block.velocity));
    let probe = Probe { start: position, middle: position + velocity * (span * 0.5), span, number: traits };
    let field = field(forces, &probe, step.tick.step, step.tick.time);
    let velocity = velocity + field.kick;

    // Drag is implicit, so it never overshoots the air, and terminal speed is exact at any step.
    let through_air = velocity - field.air;
    let mut quadratic = through_air.length() * emitter.quadratic_drag;
    if emitter.size_variance > 0.0 {
        quadratic /= size;
    }
    let drag = quadratic + emitter.drag;
    let gain = emitter.drag_gain / (drag * (span * emitter.drag_gain) + 1.0);
    let acceleration = (field.acceleration + emitter.gravity - through_air * drag) * gain;

    let mut flight = Flight { position, velocity, acceleration, left: span };
    if emitter.collides != 0 && !step.colliders.is_empty() {
        let ball = Ball { radius: size * emitter.radius, grip: emitter.grip, restitution: emitter.restitution };
        fly(step, &ball, &mut flight);
    } else {
        flight.advance(span);
    }
    (block.position, block.velocity) = (flight.position.to_arrays(), flight.velocity.to_arrays());
}
