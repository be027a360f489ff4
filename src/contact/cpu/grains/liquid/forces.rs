//! Gives each particle the impulses of pressure, viscosity and cohesion. A pair's are opposite, so momentum is kept.

use glam::Vec3;
use rayon::prelude::*;

use super::{NO_RANK, Sorted, TASK_BLOCKS, Window};
use crate::collision::lane_of;
use crate::contact::Contacts;
use crate::contact::cpu::grains::Grains;
use crate::contact::layout::contact_body;
use crate::contact::liquid::{COHESION_RANGE, MAX_VISCOSITY, Scales, Substance};
use crate::contact::records::LIQUID;
use crate::gpu::{Address, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

/// What a block's particles are made of.
pub struct Substances<S: Simd> {
    pub bodies: [Address; LANES],
    pub is_liquid: Mask<S>,
    pub cling: F<S>,
    density: F<S>,
    viscosity: F<S>,
    cohesion: F<S>,
}

/// Between those and the grains of one body.
#[derive(Clone, Copy)]
struct Pair<S: Simd> {
    meets: Mask<S>,
    /// The sum of the two, in Pa·s over a kernel radius.
    viscosity: F<S>,
    /// Pa.
    cohesion: F<S>,
}

impl<S: Simd> Substances<S> {
    #[inline(always)]
    pub fn of(simd: S, tables: &[Quad], grains: &Grains, places: &[u32; LANES]) -> Self {
        let bodies = map_lanes(places, |place| grains.bodies[place as usize / LANES]);
        let substances = map_lanes(&bodies, |body| Substance::of(tables, body));
        let (V3 { y: density, z: viscosity, .. }, cohesion) = gather_at(simd, &substances, 0);
        let V3 { x: cling, y: is_liquid, .. } = gather_at(simd, &substances, 1).0;
        Self { bodies, is_liquid: is_liquid.to_bits().simd_eq(1), cling, density, viscosity, cohesion }
    }

    /// Whether they and the grains of a body act on each other as a liquid.
    #[inline(always)]
    pub fn meets(&self, tables: &[Quad], body: Address) -> Mask<S> {
        let other = contact_body(tables, body);
        let each = map_lanes(&self.bodies, |own| {
            let own = contact_body(tables, own);
            u32::from((own.has(LIQUID) || other.has(LIQUID)) && own.meets(other))
        });
        U::load_array(self.cling.token(), each).simd_eq(1)
    }

    #[inline(always)]
    fn pair(&self, tables: &[Quad], scales: &Scales, body: Address) -> Pair<S> {
        let other = Substance::of(tables, body);
        let scale = self.density.at_most(other.density) * (2.0 * scales.diffusivity);
        let viscosity = (self.viscosity + other.viscosity).at_most(scale * MAX_VISCOSITY);
        Pair {
            meets: self.meets(tables, body),
            viscosity: viscosity * scales.per_radius,
            cohesion: self.cohesion.at_most(other.cohesion),
        }
    }
}

impl Sorted {
    /// The impulses on a block (N·s). Unless the liquid is `PLAIN`, it may be of several emitters, and may have cohesion.
    #[inline(always)]
    fn impulses<S: Simd, const PLAIN: bool>(
        &self,
        tables: &[Quad],
        scales: &Scales,
        own: &Substances<S>,
        block: usize,
        windows: &[Window],
    ) -> V3<S> {
        let (simd, mut last_body) = (own.cling.token(), own.bodies[0]);
        let (position, share) = gather(simd, self.balls.as_chunks().0[block].each_ref());
        let (velocity, pressure) = gather(simd, self.flows.as_chunks().0[block].each_ref());
        let mut pair = own.pair(tables, scales, last_body);
        let (mut pushed, mut dragged) = (V3::zero(simd), V3::zero(simd));
        for &window in windows {
            let (balls, flows) = (window.items(&self.balls), window.items(&self.flows));
            for bit in window.bits() {
                if !PLAIN && !self.bodies.is_empty() && window.items(&self.bodies)[bit] != last_body {
                    pushed -= std::mem::replace(&mut dragged, V3::zero(simd)) * pair.viscosity;
                    last_body = window.items(&self.bodies)[bit];
                    pair = own.pair(tables, scales, last_body);
                }
                let ([x, y, z, their_share], [u, v, w, their_pressure]) = (balls[bit], flows[bit]);
                let apart = position - Vec3::new(x, y, z);
                let size = apart.length();
                let rest = (1.0 - size).at_least(0.0);
                let (mut slope, mut both) = ((rest * rest) * (rest * their_share), pressure + their_pressure);
                if !PLAIN {
                    slope = slope.only(pair.meets);
                    both -= pair.cohesion * (size - COHESION_RANGE);
                }
                pushed += apart * (both * slope);
                dragged += (velocity - Vec3::new(u, v, w)) * slope;
            }
        }
        let impulse = (pushed - dragged * pair.viscosity) * (share * scales.impulse);
        if PLAIN { impulse.only(pair.meets) } else { impulse }
    }
}

impl Contacts {
    pub fn push_liquid(&mut self, step: &CpuStep<'_>) {
        let (tables, scales, grains) = (self.tables.table(), Scales::of(&step.uniforms), &mut self.cpu.grains);
        let mut changes = std::mem::take(&mut grains.liquid.changes);
        let (shared, sorted) = (&*grains, &grains.liquid);
        changes.par_chunks_mut(TASK_BLOCKS).zip(&sorted.lists).enumerate().with_max_len(1).for_each(|(task, (changes, list))| {
            with_simd!(step.level, simd => for ((index, block), change) in sorted.blocks_of(task).enumerate().zip(changes) {
                list.prefetch_after(simd, index, &sorted.balls);
                list.prefetch_after(simd, index, &sorted.flows);
                let places = &sorted.places.as_chunks().0[block];
                let own = Substances::of(simd, tables, shared, places);
                let impulse = match sorted.bodies.is_empty() && own.cohesion[0] == 0.0 {
                    true => sorted.impulses::<_, true>(tables, &scales, &own, block, list.of(index)),
                    false => sorted.impulses::<_, false>(tables, &scales, &own, block, list.of(index)),
                };
                *change = (V3::load(simd, change) + impulse * shared.inverse_masses(simd, places)).to_arrays();
            });
        });
        let each = grains
            .motions
            .as_flattened_mut()
            .par_chunks_mut(TASK_BLOCKS * LANES)
            .zip(grains.liquid.ranks.par_chunks(TASK_BLOCKS * LANES));
        each.for_each(|(motions, ranks)| {
            for ([_, velocity, _], &rank) in motions.iter_mut().zip(ranks).filter(|(_, rank)| **rank != NO_RANK) {
                let change = lane_of(&changes[rank as usize / LANES], rank as usize % LANES);
                (Vec3::from_slice(velocity) + change).write_to_slice(velocity);
            }
        });
        grains.liquid.changes = changes;
    }
}
