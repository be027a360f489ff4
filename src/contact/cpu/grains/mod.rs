//! The grains in the substeps of the CPU path.
//!
//! For the length of a step each grain has a *place*: within its emitter's range, those that pile up are in the order of their cells,
//! and a liquid's in the order that it was last sorted in, so that neighbours are near in memory, and a block of eight meets the same colliders.

mod advance;
mod grid;
mod liquid;
mod neighbours;
mod pairs;

use glam::Vec3;
use rayon::prelude::*;

pub use self::advance::Impact;
use self::grid::{Grid, NO_BUCKET};
use self::neighbours::Neighbours;
use super::states::PointState;
use super::task::Task;
use crate::collision::{Grain, GrainFate, set_lane};
use crate::contact::layout::{Entry, Layout, Owner, contact_body};
use crate::contact::neighbours::Neighbour;
use crate::contact::records::*;
use crate::geometry::Aabb;
use crate::gpu::{Address, Quad};
use crate::lanes::*;

/// The blocks of eight grains in a task.
const TASK_BLOCKS: usize = 64;

/// What a grain's neighbours read. Its rows are:
/// - its position, and its radius; that is negated before its birth, and 0 in an empty slot;
/// - its velocity, and its inverse mass once the mass is split among its contacts;
/// - what contacts added to that velocity in the previous substep, and the square root of its friction.
type Motion = [Row; 3];

/// The rest of eight grains.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Block {
    acceleration: [[f32; LANES]; 3],
    birth_time: [f32; LANES],
    inverse_mass: [f32; LANES],
    /// Of their neighbours, in the previous substep (N·s).
    impulse: [[f32; LANES]; 3],
    /// The summed weight of their neighbours, and the number of those.
    weight: [f32; LANES],
    neighbour_count: [f32; LANES],
    /// 1 for a grain that has had a contact with a body in this step.
    has_obstacle: [f32; LANES],
    fate: [GrainFate; LANES],
    /// A bit for each grain whose bucket is crowded.
    crowded: u8,
}

#[derive(Default)]
pub struct Grains {
    /// By index. They are out of date during the substeps.
    pub records: Vec<Grain>,
    /// The index of the grain at each place, and the place of each index.
    indices: Vec<u32>,
    places: Vec<u32>,
    motions: Vec<[Motion; LANES]>,
    blocks: Vec<Block>,
    /// Of each block; 0 if it sleeps.
    bodies: Vec<Address>,
    grid: Grid,
    neighbours: Neighbours,
    liquid: liquid::Sorted,
}

/// The emitters that are awake.
fn emitters<'a>(layout: &'a Layout, tables: &'a [Quad]) -> impl Iterator<Item = (&'a Entry, &'a ContactBody)> + Clone {
    let entries = layout.entries.iter().rev().take_while(|entry| matches!(entry.owner, Owner::Emitter(_)));
    entries.map(|entry| (entry, contact_body(tables, entry.address))).filter(|(_, body)| !body.has(ASLEEP))
}

/// Whether the grains of a block's body are in the grid.
fn piles_up(tables: &[Quad], body: Address) -> bool {
    body != 0 && contact_body(tables, body).has(SELF_COLLIDES)
}

impl Grains {
    /// Takes the released `records`. `contact_velocities` go by accumulators.
    pub fn begin_step(&mut self, layout: &Layout, tables: &[Quad], contact_velocities: &[Vec3]) {
        let count = if layout.grain_jobs.is_empty() { 0 } else { self.records.len() };
        self.bodies.clear();
        self.bodies.resize(count / LANES, 0);
        for (entry, body) in emitters(layout, tables) {
            self.bodies[body.first as usize / LANES..][..(entry.point_count as usize).div_ceil(LANES)]
                .fill(entry.address);
        }
        self.liquid.keep_order(&self.indices, count);
        for list in [&mut self.indices, &mut self.places] {
            list.clear();
            list.extend(0..count as u32);
        }
        if layout.offsets.bucket_count > 0 {
            self.order_by_cell(layout, tables);
        }
        self.order_liquids(tables);
        self.motions.resize(count / LANES, Default::default());
        self.blocks.resize(count / LANES, Block::default());
        let own = self
            .blocks
            .par_iter_mut()
            .zip(&mut self.motions)
            .zip(self.indices.as_chunks::<LANES>().0)
            .zip(&self.bodies);
        own.with_min_len(TASK_BLOCKS).filter(|(_, body)| **body != 0).for_each(
            |(((block, motions), indices), &body)| {
                let body = contact_body(tables, body);
                *block = Block::default();
                for (lane, (motion, &index)) in motions.iter_mut().zip(indices).enumerate() {
                    let grain = &self.records[index as usize];
                    let contact_velocity = contact_velocities[(body.first_accumulator + index - body.first) as usize];
                    let radius = if grain.birth_time > 0.0 { -grain.radius } else { grain.radius };
                    *motion = [grain.position.extend(radius), grain.velocity.extend(0.0), contact_velocity.extend(0.0)]
                        .map(Row::from);
                    set_lane(&mut block.acceleration, lane, grain.acceleration);
                    block.birth_time[lane] = grain.birth_time;
                    block.inverse_mass[lane] = grain.inverse_mass;
                }
            },
        );
    }

    fn order_by_cell(&mut self, layout: &Layout, tables: &[Quad]) {
        let piling = || {
            let blocks = self.records.par_chunks(LANES).zip(&self.bodies).with_min_len(TASK_BLOCKS);
            blocks.map(|(grains, &body)| (grains, piles_up(tables, body)))
        };
        let bounds_of = |(grains, piles): (&[Grain], bool)| {
            Aabb::of(grains.iter().filter(|grain| piles && grain.radius > 0.0).map(|grain| grain.position))
        };
        let cells = Grid::cells(&layout.offsets, piling().map(bounds_of).reduce(|| Aabb::EMPTY, Aabb::union));
        self.grid.sort(
            cells,
            piling().map(|(grains, piles)| {
                std::array::from_fn(|lane| {
                    if piles && grains[lane].radius > 0.0 { cells.bucket_of(grains[lane].position) } else { NO_BUCKET }
                })
            }),
        );
        // An emitter's next place is kept at its first block. Those that are not in the grid come last.
        let mut next = Vec::from_iter((0..self.indices.len() as u32).step_by(LANES));
        let is_left_out = |&index: &u32| {
            self.grid.bucket(index) == NO_BUCKET && piles_up(tables, self.bodies[index as usize / LANES])
        };
        for index in self.grid.order().iter().copied().chain((0..self.indices.len() as u32).filter(is_left_out)) {
            let place = &mut next[contact_body(tables, self.bodies[index as usize / LANES]).first as usize / LANES];
            self.indices[*place as usize] = index;
            self.places[index as usize] = *place;
            *place += 1;
        }
    }

    /// Brings the `records` and the `contact_velocities` up to date.
    fn finish_step(&mut self, layout: &Layout, tables: &[Quad], contact_velocities: &mut [Vec3]) {
        for (entry, body) in emitters(layout, tables) {
            let range = body.first as usize..(body.first + entry.point_count) as usize;
            let own = self.records[range.clone()].par_iter_mut().zip(&self.places[range]);
            let own = own.zip(&mut contact_velocities[body.first_accumulator as usize..]);
            own.with_min_len(TASK_BLOCKS * LANES).for_each(|((grain, &place), contact_velocity)| {
                let rows = &self.motions.as_flattened()[place as usize];
                [grain.position, grain.velocity, *contact_velocity] = rows.each_ref().map(|row| Vec3::from_slice(row));
                grain.radius = rows[0][3].abs();
            });
        }
    }

    /// A grain as it is `time` into the step.
    #[inline(always)]
    pub fn state(&self, index: u32, time: f32) -> PointState {
        let place = self.places[index as usize] as usize;
        let (block, lane) = (&self.blocks[place / LANES], place % LANES);
        let [mut position, mut velocity, mut contact_velocity] = self.motions[place / LANES][lane];
        position[3] = if position[3] != 0.0 && block.birth_time[lane] <= time { position[3].abs() } else { -1.0 };
        velocity[3] = block.inverse_mass[lane];
        contact_velocity[3] = block.weight[lane];
        [position, velocity, contact_velocity, [0.0; 4]]
    }

    /// Notes which grains have contacts with bodies.
    pub fn note_obstacles(&mut self, tables: &[Quad], tasks: &[Task]) {
        for task in tasks.iter().take_while(|task| !task.contacts.is_empty()) {
            let body = contact_body(tables, task.job.body);
            for contact in task.contacts.iter().take_while(|_| body.kind == BodyKind::GRAINS) {
                let place = self.places[(body.first + contact.point) as usize] as usize;
                self.blocks[place / LANES].has_obstacle[place % LANES] = 1.0;
            }
        }
    }

    /// Each grain's neighbours, after its index.
    pub fn neighbours(&self) -> impl Iterator<Item = (u32, Neighbour)> {
        self.neighbours.all()
    }

    /// Has the next search inherit from these, which are in the order of their grains.
    pub fn start_from(&mut self, neighbours: Vec<(u32, Neighbour)>) {
        self.neighbours = Neighbours::inheriting(neighbours);
    }
}
