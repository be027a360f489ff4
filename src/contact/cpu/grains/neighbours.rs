//! Lists each grain's neighbours. The twin of `shaders/contact/grains/neighbours.wgsl`.
//!
//! The lists have a *skin*: even at rest they hold all that is within an eighth of the two radii. So within a step they are made again
//! only once some grain may leave its share of that.

use glam::Vec3;
use rayon::prelude::*;

use super::grid::NO_BUCKET;
use super::{Block, Grains, TASK_BLOCKS, piles_up};
use crate::base::Result;
use crate::collision::{lane_of, set_lane};
use crate::contact::cpu::budget::Budget;
use crate::contact::cpu::find::Search;
use crate::contact::layout::contact_body;
use crate::contact::neighbours::{GRAIN_INDEX, Neighbour, OVERLAPPING, WEIGHT_GAP};
use crate::contact::records::*;
use crate::gpu::Quad;
use crate::kernel::CpuStep;
use crate::lanes::*;

/// A `Neighbour` of each grain of a block, by its place. A grain that has no more has itself.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct NeighbourRow {
    pub history: [[f32; LANES]; 3],
    pub links: [u32; LANES],
}

/// The neighbours of a task's blocks.
#[derive(Clone, Default)]
pub struct List {
    pub rows: Vec<NeighbourRow>,
    /// Where each block's rows start, and where the last one's end.
    pub starts: Vec<u32>,
}

#[derive(Default)]
pub struct Neighbours {
    pub lists: Vec<List>,
    /// Those of the search before. They are kept for their memory.
    previous: Vec<List>,
    /// As `Grains` had them when the lists were made.
    indices: Vec<u32>,
    places: Vec<u32>,
    /// What the next search inherits from, if there are no lists.
    inherited: Vec<(u32, Neighbour)>,
    /// Where the grains were in the last search, and how far into the step that was (s).
    anchors: Vec<[[f32; LANES]; 3]>,
    time: f32,
}

impl Neighbours {
    pub fn inheriting(inherited: Vec<(u32, Neighbour)>) -> Self {
        Self { inherited, ..Self::default() }
    }

    /// Those of the grain that was at `place`, by their indices.
    #[inline(always)]
    fn listed(&self, place: usize) -> impl Iterator<Item = Neighbour> {
        let (block, lane) = (place / LANES, place % LANES);
        let (List { rows, starts }, block) = (&self.lists[block / TASK_BLOCKS], block % TASK_BLOCKS);
        let rows = rows[starts[block] as usize..starts[block + 1] as usize].iter();
        rows.take_while(move |row| row.links[lane] != place as u32).map(move |row| Neighbour {
            history: lane_of(&row.history, lane),
            link: self.indices[(row.links[lane] & GRAIN_INDEX) as usize] | row.links[lane] & !GRAIN_INDEX,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = (u32, Neighbour)> {
        let listed =
            self.indices.iter().enumerate().flat_map(|(place, &index)| self.listed(place).map(move |own| (index, own)));
        listed.chain(self.inherited.iter().copied())
    }

    /// Replaces `found` with the last neighbours of the grain that has this `index`.
    #[inline(always)]
    fn recall(&self, index: u32, found: &mut Vec<Neighbour>) {
        found.clear();
        if let Some(&place) = self.places.get(index as usize) {
            self.listed(place as usize).for_each(|neighbour| found.push(neighbour));
        } else {
            let from = &self.inherited[self.inherited.partition_point(|(grain, _)| *grain < index)..];
            found.extend(from.iter().take_while(|(grain, _)| *grain == index).map(|(_, neighbour)| neighbour));
        }
    }
}

/// What one thread reuses from grain to grain.
#[derive(Default)]
struct Scratch {
    candidates: Vec<u32>,
    /// Those that touch or nearly do, and the others. A block's last rows then need no solving.
    near: Vec<u32>,
    far: Vec<u32>,
    old: Vec<Neighbour>,
    old_indices: Vec<[u32; LANES]>,
}

impl Grains {
    /// Fills the starts of `scratch.near` and `scratch.far` with the links of the grain at `place`, and gives their numbers.
    #[inline(always)]
    fn find_links<S: Simd>(&self, simd: S, search: Search, place: u32, scratch: &mut Scratch) -> [usize; 2] {
        let motions = self.motions.as_flattened();
        let [own, own_velocity, _] = motions[place as usize];
        let (position, radius) = (Vec3::from_slice(&own), own[3].abs());
        let count = self.grid.candidates(simd, self.grid.bucket(place), position, &mut scratch.candidates);
        scratch.candidates[count..count + LANES].fill(place);
        scratch.near.resize(scratch.candidates.len(), 0);
        scratch.far.resize(scratch.candidates.len(), 0);
        let mut counts = [0; 2];
        for places in &scratch.candidates.as_chunks::<LANES>().0[..count.div_ceil(LANES)] {
            let others = map_lanes(places, |other| &motions[other as usize]);
            let ((other, other_radius), (other_velocity, _)) =
                (gather_at(simd, &others, 0), gather_at(simd, &others, 1));
            let (apart, radii) = (V3::splat(simd, position) - other, other_radius.abs() + radius);
            let (distance, places) = (apart.safe_length(), U::load_array_ref(simd, places));
            let (normal, gap) = (apart * (1.0 / distance), distance - radii);
            let own_speed = V3::splat(simd, Vec3::from_slice(&own_velocity)).dot(normal);
            let margin = search.speculative_margin(own_speed, other_velocity.dot(normal), radii * 0.5);
            let is_listed = gap.simd_lt(margin) & !places.simd_eq(place);
            let is_near = gap.simd_lt(radii * (2.0 * WEIGHT_GAP));
            let links = gap.simd_lt(0.0).select(places | OVERLAPPING, places);
            for ((list, count), lanes) in
                [&mut scratch.near, &mut scratch.far].into_iter().zip(&mut counts).zip([is_near, !is_near])
            {
                links.compress(is_listed & lanes).store_slice(&mut list[*count..*count + LANES]);
                *count += (is_listed & lanes).to_bitmask().count_ones() as usize;
            }
        }
        counts
    }

    /// Adds a block's rows to `rows`. A neighbour that the last search found too keeps its history.
    #[inline(always)]
    fn list_block<S: Simd>(
        &self,
        simd: S,
        tables: &[Quad],
        search: Search,
        block: usize,
        rows: &mut Vec<NeighbourRow>,
        scratch: &mut Scratch,
    ) {
        let (first_row, address) = (rows.len(), self.bodies[block]);
        let empty =
            NeighbourRow { history: Default::default(), links: count_from(simd, (block * LANES) as u32).to_array() };
        let meets = |link: &&u32| {
            let other = self.bodies[(**link & GRAIN_INDEX) as usize / LANES];
            other == address || contact_body(tables, address).meets(contact_body(tables, other))
        };
        for (lane, place) in
            empty.links.into_iter().enumerate().filter(|&(_, place)| self.grid.bucket(place) != NO_BUCKET)
        {
            let [near, far] = self.find_links(simd, search, place, scratch);
            self.neighbours.recall(self.indices[place as usize], &mut scratch.old);
            scratch.old_indices.clear();
            scratch.old_indices.resize(scratch.old.len() / LANES + 1, [u32::MAX; LANES]);
            for (index, old) in scratch.old_indices.as_flattened_mut().iter_mut().zip(&scratch.old) {
                *index = old.link & GRAIN_INDEX;
            }
            for (row, &link) in (first_row..).zip(scratch.near[..near].iter().chain(&scratch.far[..far]).filter(meets))
            {
                let (index, mut at) = (self.indices[(link & GRAIN_INDEX) as usize], usize::MAX);
                for (group, indices) in scratch.old_indices.iter().enumerate() {
                    let same = U::load_array_ref(simd, indices).simd_eq(index).to_bitmask();
                    at = if same == 0 { at } else { group * LANES + same.trailing_zeros() as usize };
                }
                let new = Neighbour { history: Vec3::X * if link & OVERLAPPING == 0 { 0.0 } else { FAR }, link };
                let known = scratch.old.get(at).unwrap_or(&new);
                if row == rows.len() {
                    rows.push(empty);
                }
                rows[row].links[lane] = link & GRAIN_INDEX | known.link & !GRAIN_INDEX;
                set_lane(&mut rows[row].history, lane, known.history);
            }
        }
    }

    /// Whether the lists may lack a pair that touches before the next search.
    fn may_have_strayed(&self, step: &CpuStep<'_>, tables: &[Quad], search: Search) -> bool {
        let blocks = self.blocks.par_chunks(TASK_BLOCKS).zip(self.motions.par_chunks(TASK_BLOCKS));
        let tasks =
            blocks.zip(self.neighbours.anchors.par_chunks(TASK_BLOCKS)).zip(self.bodies.par_chunks(TASK_BLOCKS));
        tasks.any(|(((blocks, motions), anchors), bodies)| with_simd!(step.level, simd => {
            let mut has_strayed = false;
            for (((block, motions), anchors), _) in blocks.iter().zip(motions).zip(anchors).zip(bodies).filter(|(_, body)| piles_up(tables, **body)) {
                let (position, radius) = gather_at(simd, &motions.each_ref(), 0);
                let speed = gather_at(simd, &motions.each_ref(), 1).0.length() * (1.0 + 2.0 * MARGIN_SPEED_SHARE);
                let reach = (position - V3::load(simd, anchors)).length() + speed * search.span;
                let is_new = F::load_array_ref(simd, &block.birth_time).simd_gt(self.neighbours.time);
                let strays = is_new | reach.simd_gt(radius * (0.5 * MARGIN_SPEED_SHARE - WEIGHT_GAP));
                has_strayed |= block.crowded != 0 || (strays & !radius.simd_eq(0.0)).any_true();
            }
            has_strayed
        }))
    }

    /// Sorts the grains that pile up and exist now into the grid, and marks those that are crowded.
    fn fill_grid(&mut self, tables: &[Quad], time: f32) {
        let (cells, anchors) = (self.grid.cells, &mut self.neighbours.anchors);
        anchors.resize(self.blocks.len(), Default::default());
        let blocks = (&mut self.blocks, &self.motions, &self.bodies, anchors).into_par_iter().with_min_len(TASK_BLOCKS);
        self.grid.sort(
            cells,
            blocks.map(|(block, motions, &body, anchors): (&mut Block, _, _, _)| {
                let mut buckets = [NO_BUCKET; LANES];
                block.crowded = 0;
                for (lane, [ball, ..]) in motions.iter().enumerate().take_while(|_| piles_up(tables, body)) {
                    set_lane(anchors, lane, Vec3::from_slice(ball));
                    if ball[3] != 0.0 && block.birth_time[lane] <= time {
                        buckets[lane] = cells.bucket_of(Vec3::from_slice(ball));
                    }
                }
                buckets
            }),
        );
        for place in self.grid.remove_crowded(self.motions.as_flattened()) {
            self.blocks[place as usize / LANES].crowded |= 1 << (place as usize % LANES);
        }
        self.grid.place(self.motions.as_flattened());
    }

    /// Lists the neighbours that may touch before the next search.
    pub fn find_neighbours(&mut self, step: &CpuStep<'_>, tables: &[Quad], search: Search) -> Result<()> {
        if search.time > 0.0 && !self.may_have_strayed(step, tables, search) {
            return Ok(());
        }
        self.fill_grid(tables, search.time);
        let (mut lists, budget) = (std::mem::take(&mut self.neighbours.previous), Budget::default());
        lists.resize(self.blocks.len().div_ceil(TASK_BLOCKS), List::default());
        lists.par_iter_mut().enumerate().with_max_len(1).for_each(|(task, List { rows, starts })| {
            budget.admit(|| {
                let (mut scratch, held) = (Scratch::default(), rows.capacity());
                rows.clear();
                starts.clear();
                starts.push(0);
                with_simd!(step.level, simd => for block in (task * TASK_BLOCKS..self.blocks.len()).take(TASK_BLOCKS) {
                    self.list_block(simd, tables, search, block, rows, &mut scratch);
                    starts.push(rows.len() as u32);
                });
                (rows.capacity() - held) * size_of::<NeighbourRow>()
            })
        });
        budget.finish()?;
        let neighbours = &mut self.neighbours;
        neighbours.previous = std::mem::replace(&mut neighbours.lists, lists);
        neighbours.indices.clone_from(&self.indices);
        neighbours.places.clone_from(&self.places);
        neighbours.inherited = Vec::new();
        neighbours.time = search.time;
        Ok(())
    }
}
