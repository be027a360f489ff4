//! Gathers each grain's impulses from its neighbours, with a grain in each lane. The twin of `shaders/contact/grains/pairs.wgsl`.
//!
//! A pair is solved as any other contact is. Every operation gives exactly the opposite from the other side, so momentum is kept.

use glam::Vec3;
use rayon::prelude::*;

use super::neighbours::NeighbourRow;
use super::{Block, Grains, Motion, TASK_BLOCKS};
use crate::contact::cpu::impulse::friction_impulse;
use crate::contact::cpu::measure::{is_impact, least_normal_speed};
use crate::contact::layout::contact_body;
use crate::contact::neighbours::{GRAIN_INDEX, OVERLAPPING, PUSHING, STACKED_SHARE, STACKED_TILT, WEIGHT_GAP};
use crate::contact::records::INITIAL_OVERLAP_SPEED;
use crate::gpu::{Address, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

/// What all blocks read.
struct Pile<'a> {
    tables: &'a [Quad],
    motions: &'a [Motion],
    indices: &'a [u32],
    bodies: &'a [Address],
    h: f32,
    /// If not, only the weights are found.
    solves: bool,
}

impl Pile<'_> {
    /// Two that are born at one place part along a line that their indices choose.
    fn any_direction(&self, own: u32, other: u32) -> Vec3 {
        let (own, other) = (self.indices[own as usize], self.indices[other as usize]);
        let seed = (own.min(other).wrapping_add(own.max(other).wrapping_mul(3)) % 1024 + 1) as f32;
        ((Vec3::new(0.618, 0.414, 0.732) * seed).fract() - 0.5).normalize() * if own < other { 1.0 } else { -1.0 }
    }

    fn restitution(&self, place: u32) -> f32 {
        contact_body(self.tables, self.bodies[place as usize / LANES]).restitution
    }

    #[inline(always)]
    fn gather<S: Simd>(&self, simd: S, first: u32, rows: &mut [NeighbourRow], block: &mut Block) {
        let (h, zero, own_places) = (self.h, V3::zero(simd), count_from(simd, first));
        let own = self.motions.as_chunks::<LANES>().0[first as usize / LANES].each_ref();
        let (position, radius) = gather_at(simd, &own, 0);
        let (own_velocity, own_inverse_mass) = gather_at(simd, &own, 1);
        let (own_change, own_sqrt_friction) = gather_at(simd, &own, 2);
        let (mut impulse, mut weight, mut count) = (zero, zero.x, zero.x);
        for row in rows {
            let links = U::load_array_ref(simd, &row.links);
            let others = map_lanes(&row.links, |link| &self.motions[(link & GRAIN_INDEX) as usize]);
            let (other_position, other_radius) = gather_at(simd, &others, 0);
            let (other_velocity, other_inverse_mass) = gather_at(simd, &others, 1);
            let is_listed = !links.simd_eq(own_places);
            let is_present = is_listed & radius.at_most(other_radius).simd_gt(0.0);
            let (apart, velocity, radii) =
                (position - other_position, own_velocity - other_velocity, radius + other_radius);
            let distance = apart.safe_length();
            let mut normal = apart * (1.0 / distance);
            let is_deep = is_present & distance.simd_lt(radii * STACKED_SHARE);
            if is_deep.any_true() {
                let (V3 { x, y, z }, tiny) = (apart.abs(), radii * 1e-6);
                let sideways = (x + y).at_most(y + z).at_most(z + x);
                for lane in each_lane(is_deep & sideways.simd_le(tiny)) {
                    let tilt = self.any_direction(first + lane as u32, row.links[lane] & GRAIN_INDEX) * STACKED_TILT;
                    let along = if distance[lane] > tiny[lane] { normal.lane(lane) } else { Vec3::ZERO };
                    normal.set_lane(lane, (along + tilt).normalize());
                }
            }
            let (gap, speed) = (distance - radii, velocity.dot(normal));
            let later_gap = gap + speed.at_most(0.0) * (2.0 * h);
            let own_weight = (1.0 - later_gap / (radii * WEIGHT_GAP)).at_least(0.0).at_most(1.0).only(is_present);
            weight += own_weight;
            count += F::splat(simd, 1.0).only(is_listed);
            if !self.solves || (own_weight.simd_gt(0.0) | has_bits(links, PUSHING | OVERLAPPING)).all_false() {
                continue;
            }

            let (history, had_overlap) = (V3::load(simd, &row.history), has_bits(links, OVERLAPPING));
            let allowed = (history.x.only(had_overlap) - INITIAL_OVERLAP_SPEED * h).at_most(-gap).at_least(0.0);
            let allowed = is_present.select(allowed, history.x.only(had_overlap));
            let (gap, has_overlap) = (gap + allowed, allowed.simd_gt(0.0));
            let (mut target, is_hit) = (least_normal_speed(gap, h), is_present & is_impact(gap, speed, h));
            let is_active = is_hit | (is_present & speed.simd_lt(target));
            // Only a pair that did not push before can bounce.
            for lane in each_lane(is_hit & !has_bits(links, PUSHING)) {
                let restitution = 0.5 * (self.restitution(first) + self.restitution(row.links[lane] & GRAIN_INDEX));
                target[lane] = if restitution > 0.0 { -speed[lane] * restitution } else { target[lane] };
            }
            let (other_change, other_sqrt_friction) = gather_at(simd, &others, 2);
            let mass = 1.0 / (own_inverse_mass + other_inverse_mass);
            let normal_impulse = (target - speed).at_least(0.0) * mass;
            let slip = (velocity + (own_change - other_change)) * mass;
            let limit = normal_impulse * (own_sqrt_friction * other_sqrt_friction);
            let friction =
                friction_impulse(history.only(!had_overlap), slip, normal, limit).only(is_active & !has_overlap);
            impulse += (normal * normal_impulse + friction).only(is_active);

            row.history = V3::new(has_overlap.select(allowed, friction.x), friction.y, friction.z).to_arrays();
            let (none, index) = (U::splat(simd, 0), links & GRAIN_INDEX);
            row.links =
                (is_active.select(index | PUSHING, index) | has_overlap.select(none | OVERLAPPING, none)).to_array();
        }
        block.impulse = impulse.to_arrays();
        block.weight = weight.to_array();
        block.neighbour_count = count.to_array();
    }
}

impl Grains {
    /// Finds the impulses of the substep before `substep`, if there is one, and the weights for `substep`.
    pub(super) fn gather_pairs(&mut self, step: &CpuStep<'_>, tables: &[Quad], substep: u32) {
        let (motions, h) = (self.motions.as_flattened(), step.uniforms.h);
        let pile = Pile { tables, motions, indices: &self.indices, bodies: &self.bodies, h, solves: substep > 0 };
        let tasks = self.neighbours.lists.par_iter_mut().zip(self.blocks.par_chunks_mut(TASK_BLOCKS));
        tasks.enumerate().with_max_len(2).for_each(|(task, (list, blocks))| {
            let firsts = ((task * TASK_BLOCKS * LANES) as u32..).step_by(LANES);
            with_simd!(step.level, simd => for ((first, block), ends) in firsts.zip(blocks).zip(list.starts.windows(2)) {
                pile.gather(simd, first, &mut list.rows[ends[0] as usize..ends[1] as usize], block);
            });
        });
    }
}
