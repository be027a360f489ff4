//! Moves the grains. The twin of `shaders/contact/grains/advance.wgsl`.

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::{Block, Grains, Motion, TASK_BLOCKS};
use crate::collision::{Ball, Grain, GrainFate, MovingPoint, ProxyFilter, QueryFilter, collide_one_way};
use crate::contact::Contacts;
use crate::contact::layout::contact_body;
use crate::contact::neighbours::WEIGHT_GAP;
use crate::contact::records::*;
use crate::kernel::{CpuStep, HitRecord};
use crate::lanes::*;

pub struct Impact {
    /// The name of the body.
    pub struck: u32,
    pub point: Vec3,
    pub normal: Vec3,
    pub speed: f32,
}

/// Logs an impact and marks the grain to die, as far as its emitter asks for either.
fn record_hit(step: &CpuStep<'_>, body: &ContactBody, grain: &Grain, fate: &mut GrainFate, impact: Impact) {
    if body.has(REPORTS) {
        let Impact { struck, point, normal, speed } = impact;
        let (emitter, number) = (body.name, grain.number);
        step.new_hits.add(HitRecord {
            point,
            speed,
            normal,
            struck,
            step: step.uniforms.step,
            emitter,
            number,
            spare: 0,
        });
    }
    if body.has(DIES) && *fate == GrainFate::ALIVE {
        *fate = GrainFate::STRUCK;
    }
}

/// The velocity at which a crowded grain drifts (m/s). Those of successive births fill a cube evenly.
fn drift(body: &ContactBody, grain: &Grain) -> Vec3 {
    let number = grain.number.wrapping_add(body.name << 20);
    let shares = random::CUBE_STRIDES.map(|step| number.wrapping_mul(step) as i32 >> 8);
    IVec3::from_array(shares).as_vec3() * (INITIAL_OVERLAP_SPEED / (1 << 23) as f32)
}

/// What one block reads besides its own.
struct Surroundings<'a> {
    step: &'a CpuStep<'a>,
    body: &'a ContactBody,
    indices: &'a [u32; LANES],
    records: &'a [Grain],
    /// As `States::sums`.
    sums: &'a [Row],
}

/// Ends the substep before `substep` for eight grains: gives them their contacts' impulses, keeps them out of the colliders that they
/// cannot push, and moves them. Then accelerates them.
#[inline(always)]
fn advance<S: Simd>(
    simd: S,
    around: &Surroundings<'_>,
    substep: u32,
    block: &mut Block,
    motions: &mut [Motion; LANES],
) {
    let Surroundings { step, body, indices, records, sums } = *around;
    let (h, now, grain) =
        (step.uniforms.h, substep as f32 * step.uniforms.h, |lane: usize| &records[indices[lane] as usize]);
    let (mut position, radius) = gather_at(simd, &motions.each_ref(), 0);
    let (mut radius, mut velocity) = (radius.abs(), gather_at(simd, &motions.each_ref(), 1).0);
    if radius.simd_gt(0.0).all_false() {
        return;
    }
    let mut contact_velocity = gather_at(simd, &motions.each_ref(), 2).0;
    let (birth_time, inverse_mass) =
        (F::load_array_ref(simd, &block.birth_time), F::load_array_ref(simd, &block.inverse_mass));
    let has_obstacle = F::load_array_ref(simd, &block.has_obstacle);
    // The part of the previous substep that each has lived through (s).
    let span = (now - birth_time.at_least(0.0)).at_least(0.0).at_most(h);
    let lanes = radius.simd_gt(0.0) & span.simd_gt(0.0);
    if lanes.any_true() {
        for lane in each_bit(block.crowded.into()) {
            position.set_lane(lane, position.lane(lane) + drift(body, grain(lane)) * h);
        }
        let mut impulse = V3::load(simd, &block.impulse);
        if has_obstacle.simd_gt(0.0).any_true() {
            impulse +=
                gather(simd, map_lanes(indices, |index| &sums[(body.first_list + index - body.first) as usize])).0;
        }
        let mut moving = MovingPoint::new(position, velocity + impulse * inverse_mass);
        let proxies = if body.has(PUSHES) { ProxyFilter::WithoutProxy } else { ProxyFilter::Any };
        let query_filter = QueryFilter { layers: body.layers, collides_with: body.collides_with, proxies, own: 0 };
        let ball = Ball {
            radius,
            sqrt_friction: body.sqrt_friction,
            restitution: body.restitution,
            query_filter,
            passes_backs: false,
            log_name: body.log_name,
            inverse_mass,
        };
        collide_one_way(step, &ball, V3::zero(simd), (substep - 1) as f32 * h, lanes, &mut moving);
        position = (moving.position + moving.velocity * span).or(lanes, position);
        contact_velocity = (moving.velocity + moving.rebound - velocity).or(lanes, contact_velocity);
        velocity = (moving.velocity + moving.rebound).or(lanes, velocity);
        for lane in each_lane(lanes).take_while(|_| body.has(REPORTS | DIES)) {
            let (fate, normal, speed) = (&mut block.fate[lane], moving.normal.lane(lane), moving.speed[lane]);
            if speed > 0.0 {
                let point = position.lane(lane) - normal * radius[lane];
                record_hit(step, body, grain(lane), fate, Impact { struck: moving.struck[lane], point, normal, speed });
            }
            if *fate == GrainFate::DYING || (*fate == GrainFate::STRUCK && substep == step.uniforms.substeps) {
                radius[lane] = 0.0;
            }
            if *fate == GrainFate::STRUCK {
                *fate = GrainFate::DYING;
            }
        }
    }
    if substep < step.uniforms.substeps {
        velocity += V3::load(simd, &block.acceleration) * (now + h - birth_time).at_least(0.0).at_most(h);
    }
    // One that has just been knocked may reach any of its neighbours.
    let is_knocked = (contact_velocity.length() * h).simd_gt(radius * (2.0 * WEIGHT_GAP));
    let weight =
        is_knocked.select(F::load_array_ref(simd, &block.neighbour_count), F::load_array_ref(simd, &block.weight));
    block.weight = weight.to_array();
    let rows = [
        scatter(position, birth_time.simd_le(now).select(radius, -radius)),
        scatter(velocity, inverse_mass * (weight + has_obstacle).at_least(1.0)),
        scatter(contact_velocity, F::splat(simd, body.sqrt_friction)),
    ];
    for (lane, motion) in motions.iter_mut().enumerate() {
        *motion = [rows[0][lane], rows[1][lane], rows[2][lane]];
    }
}

impl Grains {
    /// For an impact on a body that the grain `point` of `body` pushes, or that is soft.
    pub fn record_hit(&mut self, step: &CpuStep<'_>, body: &ContactBody, point: u32, impact: Impact) {
        let index = (body.first + point) as usize;
        let place = self.places[index] as usize;
        record_hit(step, body, &self.records[index], &mut self.blocks[place / LANES].fate[place % LANES], impact);
    }
}

impl Contacts {
    /// Ends the substep before `substep` for the grains, if there is one, and accelerates them for `substep`, if there is one.
    pub fn advance_grains(&mut self, step: &CpuStep<'_>, substep: u32) {
        let (tables, grains, sums) = (self.tables.table(), &mut self.cpu.grains, &self.cpu.solver.states.sums[..]);
        if grains.blocks.is_empty() {
            return;
        }
        grains.gather_pairs(step, tables, substep);
        let tasks = grains.blocks.par_chunks_mut(TASK_BLOCKS).zip(grains.motions.par_chunks_mut(TASK_BLOCKS));
        let shared = grains.indices.as_chunks().0.par_chunks(TASK_BLOCKS).zip(grains.bodies.par_chunks(TASK_BLOCKS));
        tasks.zip(shared).for_each(|((blocks, motions), (indices, bodies))| {
            let own = blocks.iter_mut().zip(motions).zip(indices.iter().zip(bodies));
            with_simd!(step.level, simd => for ((block, motions), (indices, &body)) in own.filter(|(_, (_, body))| **body != 0) {
                let around = Surroundings { step, body: contact_body(tables, body), indices, records: &grains.records, sums };
                advance(simd, &around, substep, block, motions);
            });
        });
        if substep == step.uniforms.substeps {
            grains.finish_step(&self.layout, tables, &mut self.cpu.contact_velocities);
        }
    }
}
