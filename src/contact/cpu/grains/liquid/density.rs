//! Finds each particle's density and pressure, and what walls do to it.

use rayon::prelude::*;

use super::forces::Substances;
use super::walls::{Wall, Walls};
use super::{Sorted, TASK_BLOCKS, Window};
use crate::contact::Contacts;
use crate::contact::cpu::grains::Grains;
use crate::contact::cpu::task::Task;
use crate::contact::layout::contact_body;
use crate::contact::liquid::*;
use crate::contact::records::{FAR, LIQUID};
use crate::gpu::Quad;
use crate::kernel::CpuStep;
use crate::lanes::*;

/// What all blocks read.
#[derive(Clone, Copy)]
struct Weighing<'a> {
    step: &'a CpuStep<'a>,
    tables: &'a [Quad],
    grains: &'a Grains,
    scales: Scales,
    substep: u32,
}

impl Sorted {
    /// The sum of the kernel over a block's neighbours. If the grains are `MIXED`, some may not meet.
    #[inline(always)]
    fn sum_kernel<S: Simd, const MIXED: bool>(
        &self,
        tables: &[Quad],
        own: &Substances<S>,
        position: V3<S>,
        windows: &[Window],
    ) -> F<S> {
        let (mut sum, mut last_body) = (F::splat(position.simd(), 0.0), own.bodies[0]);
        let mut meets = own.meets(tables, last_body);
        for &window in windows {
            let balls = window.items(&self.balls);
            for bit in window.bits() {
                if MIXED && window.items(&self.bodies)[bit] != last_body {
                    last_body = window.items(&self.bodies)[bit];
                    meets = own.meets(tables, last_body);
                }
                let [x, y, z, share] = balls[bit];
                let rest = (1.0 - (position - glam::Vec3::new(x, y, z)).length()).at_least(0.0);
                let term = (rest * rest) * (rest * rest) * ((1.25 - rest) * share);
                sum += if MIXED { term.only(meets) } else { term };
            }
        }
        (sum * 4.0).only(if MIXED { own.is_liquid } else { meets })
    }
}

/// The byte of nearness that follows the `last`, when this much is `found`.
fn follow_nearness(last: u32, found: f32) -> u32 {
    let (last, highest) = (last as f32, found * (255.0 + 2.0 * NEARNESS_PLAY));
    let wanted = last.clamp(highest - 2.0 * NEARNESS_PLAY, highest);
    (wanted.clamp(last - NEARNESS_CHANGE, last + NEARNESS_CHANGE) + 0.5) as u32
}

impl Weighing<'_> {
    /// Writes a block's densities, pressures and changes of velocity.
    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        simd: S,
        block: usize,
        windows: &[Window],
        densities: &mut [f32; LANES],
        flows: &mut [Row; LANES],
    ) -> V3<S> {
        let Self { step, tables, grains, scales, substep } = *self;
        let (sorted, h, spacing) = (&grains.liquid, step.uniforms.h, step.uniforms.liquid.spacing);
        let places = &sorted.places.as_chunks().0[block];
        let own = Substances::of(simd, tables, grains, places);
        let (center, share) = gather(simd, sorted.balls.as_chunks().0[block].each_ref());
        let mut density = match sorted.bodies.is_empty() {
            true => sorted.sum_kernel::<S, false>(tables, &own, center, windows),
            false => sorted.sum_kernel::<S, true>(tables, &own, center, windows),
        };

        let motions = map_lanes(places, |place| &grains.motions.as_flattened()[place as usize]);
        let ((position, radius), (velocity, _)) = (gather_at(simd, &motions, 0), gather_at(simd, &motions, 1));
        let mut walls = Walls::new(position, substep as f32 * h, spacing);
        let mut left = own.is_liquid;
        while let Some(lane) = each_lane(left).next() {
            let lanes = left & U::load_array(simd, own.bodies).simd_eq(own.bodies[lane]);
            vectorized!(simd, walls.find(step, contact_body(tables, own.bodies[lane]), lanes));
            left &= !lanes;
        }
        let radius = (radius.abs() * (1.0 / spacing)).at_least(1e-6);
        // `away` is the gradient of the walls' density, negated, in one spacing.
        let (mut open, mut away) = (F::splat(simd, 1.0), V3::zero(simd));
        if !sorted.near_bodies.is_empty() {
            let nearness = F::load_array(
                simd,
                map_lanes(places, |place| sorted.near_bodies[grains.indices[place as usize] as usize]),
            );
            open -= nearness * nearness * nearness * WALL_SHARE;
        }
        for wall in walls.faded() {
            let nearness = wall.nearness(radius);
            open *= 1.0 - nearness * nearness * nearness * WALL_SHARE;
            away += wall.normal * (nearness * nearness * (3.0 * WALL_SHARE));
        }
        density += 1.0 - open;
        let last = F::load_array(simd, std::mem::replace(densities, density.to_array()));
        let growth = density - if substep.is_multiple_of(SORT_INTERVAL) { density } else { last };
        let excess = (density - 1.0 + growth * step.uniforms.liquid.foresight).at_least(0.0);
        let pressure = (excess.at_most(MAX_COMPRESSION) * step.uniforms.liquid.modulus).only(own.is_liquid);
        *flows = scatter(velocity, pressure);

        let (nearness, per_force) = (walls.rough.nearness(radius), grains.inverse_masses(simd, places) * h);
        let drag = own.cling * per_force * (nearness * nearness * nearness);
        let relative = velocity - walls.velocity;
        let slip = relative - walls.rough.normal * relative.dot(walls.rough.normal);
        let push = pressure * share * per_force * (1.0 / (scales.per_volume * spacing));
        if step.uniforms.impulse_slots > 0 {
            let givers = U::load_array(simd, map_lanes(&own.bodies, |body| contact_body(tables, body).log_name));
            let log = |wall: Wall<S>, lost: V3<S>| {
                let (point, acts) =
                    (position - wall.normal * (radius * spacing), share.simd_gt(0.0) & lost.dot(lost).simd_gt(0.0));
                step.impulses.add_lanes([givers, wall.name], lost * (h / per_force), point, acts & own.is_liquid);
            };
            for wall in walls.faded() {
                log(wall, wall.normal * (wall.nearness(radius) * wall.nearness(radius) * push * (-3.0 * WALL_SHARE)));
            }
            log(walls.rough, slip * (drag / (drag + 1.0)));
        }
        (away * push - slip * (drag / (drag + 1.0))).only(share.simd_gt(0.0))
    }
}

impl Grains {
    #[inline(always)]
    pub(super) fn inverse_masses<S: Simd>(&self, simd: S, places: &[u32; LANES]) -> F<S> {
        F::load_array(
            simd,
            map_lanes(places, |place| self.blocks[place as usize / LANES].inverse_mass[place as usize % LANES]),
        )
    }

    /// Writes the sorted `balls`, as they are `time` into the step.
    fn load_balls(&mut self, step: &CpuStep<'_>, tables: &[Quad], time: f32) {
        let (scales, motions, Sorted { balls, places, .. }) =
            (Scales::of(&step.uniforms), self.motions.as_flattened(), &mut self.liquid);
        let tasks = balls
            .as_chunks_mut::<LANES>()
            .0
            .par_chunks_mut(TASK_BLOCKS)
            .zip(places.as_chunks::<LANES>().0.par_chunks(TASK_BLOCKS));
        tasks.for_each(|(balls, places)| with_simd!(step.level, simd => for (balls, places) in balls.iter_mut().zip(places) {
            let (position, radius) = gather_at(simd, &map_lanes(places, |place| &motions[place as usize]), 0);
            let substances = map_lanes(places, |place| Substance::of(tables, self.bodies[place as usize / LANES]));
            let is_liquid = gather_at(simd, &substances, 1).0.y.to_bits().simd_eq(1);
            let birth_times = map_lanes(places, |place| self.blocks[place as usize / LANES].birth_time[place as usize % LANES]);
            let swelling = ((time - F::load_array(simd, birth_times)) * (1.0 / SWELLING_TIME)).at_least(0.0).at_most(1.0);
            let volume = (radius * radius * radius).at_least(0.0) * gather_at(simd, &substances, 0).0.x;
            *balls = scatter(position * scales.per_radius, is_liquid.select(volume * swelling, volume) * scales.per_volume);
        }));
    }

    /// Finds how near each particle is to a body that it pushes, as its contacts were last measured.
    fn note_near_bodies(&mut self, tables: &[Quad], tasks: &[Task]) {
        let near = &mut self.liquid.near_bodies;
        near.clear();
        near.resize(self.records.len(), 0.0);
        for task in tasks.iter().take_while(|task| !task.contacts.is_empty()) {
            let body = contact_body(tables, task.job.body);
            let contacts = task.contacts.iter().take_while(|_| body.has(LIQUID));
            for contact in contacts.filter(|contact| contact.allowed_overlap <= 0.5 * FAR) {
                let index = (body.first + contact.point) as usize;
                let gap = (contact.gap - contact.allowed_overlap) / self.records[index].radius;
                near[index] =
                    near[index].max((1.0 - gap * (1.0 / BODY_REACH)).clamp(0.0, 1.0) * (1.0 + gap).clamp(0.0, 1.0));
            }
        }
    }

    /// Writes each liquid particle's `Grain::next`. Gives the summed compression of a sample of them, and its size.
    fn keep_densities(&mut self, tables: &[Quad]) -> (f32, u32) {
        let (sorted, mut sample) = (&self.liquid, (0.0, 0));
        let all = (0..).zip(&sorted.places[..sorted.count]).zip(sorted.densities.as_flattened());
        for ((rank, &place), &density) in all {
            if contact_body(tables, self.bodies[place as usize / LANES]).has(LIQUID) {
                let index = self.indices[place as usize] as usize;
                let found = sorted.near_bodies.get(index).copied().unwrap_or(0.0);
                let near_body = follow_nearness(self.records[index].next & 255, found);
                self.records[index].next = ((density.min(1.0) * 255.0) as u32) << 8 | near_body;
                if rank % SAMPLE_STRIDE == 0 {
                    sample = (sample.0 + (density - 1.0).clamp(0.0, MAX_COMPRESSION), sample.1 + 1);
                }
            }
        }
        sample
    }
}

impl Contacts {
    pub fn weigh_liquid(&mut self, step: &CpuStep<'_>, substep: u32) {
        let (tables, grains) = (self.tables.table(), &mut self.cpu.grains);
        grains.load_balls(step, tables, substep as f32 * step.uniforms.h);
        match self.layout.needs.has_obstacles {
            true if substep == 0 => {
                let kept = grains.records.iter().map(|grain| (grain.next & 255) as f32 * (1.0 / 255.0));
                grains.liquid.near_bodies.clear();
                grains.liquid.near_bodies.extend(kept);
            }
            true => {}
            false => grains.liquid.near_bodies.clear(),
        }
        let Sorted { flows, densities, changes, .. } = &mut grains.liquid;
        let (mut flows, mut densities, mut changes) =
            (std::mem::take(flows), std::mem::take(densities), std::mem::take(changes));
        let weighing = Weighing { step, tables, grains, scales: Scales::of(&step.uniforms), substep };
        let written = (
            flows.as_chunks_mut().0.par_chunks_mut(TASK_BLOCKS),
            densities.par_chunks_mut(TASK_BLOCKS),
            changes.par_chunks_mut(TASK_BLOCKS),
            &grains.liquid.lists,
        );
        written.into_par_iter().enumerate().with_max_len(1).for_each(|(task, (flows, densities, changes, list))| {
            with_simd!(step.level, simd => for (own, block) in weighing.grains.liquid.blocks_of(task).enumerate() {
                list.prefetch_after(simd, own, &weighing.grains.liquid.balls);
                changes[own] = weighing.weigh(simd, block, list.of(own), &mut densities[own], &mut flows[own]).to_arrays();
            });
        });
        grains.liquid = Sorted { flows, densities, changes, ..std::mem::take(&mut grains.liquid) };
        if substep + 1 == step.uniforms.substeps {
            if self.layout.needs.has_obstacles {
                grains.note_near_bodies(tables, &self.cpu.solver.tasks);
            }
            let (sum, count) = grains.keep_densities(tables);
            self.losses.count_compression(sum, count);
        }
    }
}
