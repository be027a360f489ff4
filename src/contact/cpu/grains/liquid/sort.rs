//! Sorts the particles into upright columns, two spacings wide, that run up and down in turn; and lists each block's neighbours.

use std::ops::Range;

use glam::Vec3;
use rayon::prelude::*;

use super::{List, NO_RANK, Sorted, TASK_BLOCKS, WINDOW, Window};
use crate::base::{Result, memory};
use crate::contact::Contacts;
use crate::contact::cpu::grains::Grains;
use crate::contact::layout::contact_body;
use crate::contact::liquid::{LIST_RADIUS, LONGEST_ROW, SORT_INTERVAL, SUPPORT, Scales};
use crate::contact::records::LIQUID;
use crate::gpu::{Address, Quad};
use crate::kernel::CpuStep;
use crate::lanes::*;

/// The columns in a kernel radius.
const COLUMNS: f32 = SUPPORT / 2.0;
/// About what a particle takes here.
const BYTES_PER_PARTICLE: usize = 80;

/// A column's x and z, and then the height along it and the index. Each is biased, so that they sort as whole numbers.
type Key = [u32; 4];

fn column_of(along: f32) -> u32 {
    let scaled = (along * COLUMNS).clamp(-1e9, 1e9);
    (scaled as i32 - i32::from(scaled < scaled as i32 as f32)).cast_unsigned() ^ 1 << 31
}

/// How far along the column `[x, z]` a height is.
#[inline(always)]
fn height_in([x, z]: [u32; 2], height: f32) -> u32 {
    let bits = height.to_bits();
    let rising = if bits >> 31 == 0 { bits | 1 << 31 } else { !bits };
    if (x ^ z) & 1 == 0 { rising } else { !rising }
}

/// The sorted keys, and where each column starts among them.
struct Columns<'a> {
    keys: &'a [Key],
    starts: Vec<([u32; 2], u32)>,
}

impl<'a> Columns<'a> {
    fn new(keys: &'a [Key]) -> Self {
        let (mut starts, mut end) = (Vec::new(), 0);
        for column in keys.chunk_by(|a, b| a[..2] == b[..2]) {
            starts.push(([column[0][0], column[0][1]], end));
            end += column.len() as u32;
        }
        starts.push(([u32::MAX; 2], end));
        Self { keys, starts }
    }

    /// Adds the ranks of all that is within the list's radius of a box, and of little else, in order.
    #[inline(always)]
    fn find(&self, low: Vec3, high: Vec3, ranges: &mut Vec<Range<u32>>) {
        let aside = |column: u32, low: f32, high: f32| {
            let start = (column ^ 1 << 31).cast_signed() as f32 / COLUMNS;
            (start - high).max(low - start - 1.0 / COLUMNS).max(0.0)
        };
        let [first_z, last_z] = [low.z - LIST_RADIUS, high.z + LIST_RADIUS].map(column_of);
        for x in (column_of(low.x - LIST_RADIUS)..=column_of(high.x + LIST_RADIUS)).take(8) {
            let row = &self.starts[self.starts.partition_point(|(column, _)| *column < [x, first_z])..];
            for &[(column, start), (_, end)] in
                row.array_windows().take_while(|[(column, _), _]| *column <= [x, last_z])
            {
                let left = LIST_RADIUS * LIST_RADIUS
                    - aside(x, low.x, high.x).powi(2)
                    - aside(column[1], low.z, high.z).powi(2);
                if left > 0.0 {
                    let [a, b] = [low.y - left.sqrt(), high.y + left.sqrt()].map(|height| height_in(column, height));
                    let keys = &self.keys[start as usize..end as usize];
                    let first = start + keys.partition_point(|key| key[2] < a.min(b)) as u32;
                    let end = start + keys.partition_point(|key| key[2] <= a.max(b)) as u32;
                    ranges.push(first..end.min(first + LONGEST_ROW));
                }
            }
        }
    }
}

impl Sorted {
    /// Adds a block's windows. The `balls` are where the particles were sorted by.
    #[inline(always)]
    fn list_block<S: Simd>(
        &self,
        simd: S,
        columns: &Columns<'_>,
        block: usize,
        ranges: &mut Vec<Range<u32>>,
        windows: &mut Vec<Window>,
    ) {
        let own = self.balls.as_chunks::<LANES>().0[block].map(|ball| Vec3::from_slice(&ball));
        ranges.clear();
        // Those of a block that are far apart, as in spray, look about them separately.
        let (mut low, mut high, mut is_split) = (own[0], own[0], false);
        for position in own {
            if (high.max(position) - low.min(position)).max_element() > 2.0 * LIST_RADIUS {
                columns.find(low, high, ranges);
                (low, high, is_split) = (position, position, true);
            }
            (low, high) = (low.min(position), high.max(position));
        }
        columns.find(low, high, ranges);
        if is_split {
            ranges.sort_unstable_by_key(|range| range.start);
        }
        let (mut done, first_window) = (0, windows.len());
        for range in ranges.iter() {
            for first in (range.start.max(done)..range.end).step_by(LANES) {
                let others: &[Row; LANES] =
                    self.balls[first as usize..].first_chunk().expect("there is room for a window");
                let (others, mut least) = (gather(simd, others.each_ref()).0, F::splat(simd, f32::MAX));
                for position in own {
                    least = least.at_most((others - position).dot(others - position));
                }
                let is_near = least.simd_lt(LIST_RADIUS * LIST_RADIUS) & count_from(simd, first).simd_lt(range.end);
                let mask = is_near.to_bitmask() as u32;
                match windows[first_window..].last_mut() {
                    _ if mask == 0 => {}
                    Some(last) if first - last.first <= (WINDOW - LANES) as u32 => {
                        last.mask |= mask << (first - last.first)
                    }
                    _ => windows.push(Window { first, mask }),
                }
            }
            done = done.max(range.end);
        }
    }
}

impl Sorted {
    /// Turns the last step's places into indices, for [`Grains::order_liquids`]. `indices` are those of that step, and `count` is of this one.
    pub fn keep_order(&mut self, indices: &[u32], count: usize) {
        self.places.truncate(if indices.len() == count { self.count } else { 0 });
        self.places.iter_mut().for_each(|place| *place = indices[*place as usize]);
        self.count = 0;
    }
}

impl Grains {
    /// Gives the liquids' particles their places, in the order that was kept, so that the kernels read them in turn. No result depends on it.
    pub(in super::super) fn order_liquids(&mut self, tables: &[Quad]) {
        if self.liquid.places.is_empty() {
            return;
        }
        let first_of = |&body: &Address| {
            (body != 0 && contact_body(tables, body).has(LIQUID)).then(|| contact_body(tables, body).first)
        };
        let firsts = Vec::from_iter(self.bodies.iter().map(first_of));
        // An emitter's next place is kept at its first block. Those that were not sorted come last.
        let (mut next, mut is_placed) =
            (Vec::from_iter((0..).step_by(LANES).take(firsts.len())), vec![false; self.indices.len()]);
        for index in self.liquid.places.drain(..).chain(0..self.indices.len() as u32) {
            if let Some(first) = firsts[index as usize / LANES]
                && !std::mem::replace(&mut is_placed[index as usize], true)
            {
                let place: &mut u32 = &mut next[first as usize / LANES];
                (self.indices[*place as usize], self.places[index as usize]) = (index, *place);
                *place += 1;
            }
        }
    }

    /// Puts the grains that exist in order, and leaves their keys at the start of the `flows`.
    fn order_by_column(&mut self, step: &CpuStep<'_>) {
        let (motions, sorted) = (self.motions.as_flattened(), &mut self.liquid);
        let (ahead, per_radius) = ((SORT_INTERVAL / 2) as f32 * step.uniforms.h, Scales::of(&step.uniforms).per_radius);
        let midway = |place: u32| {
            let [position, velocity, _] = &motions[place as usize];
            (Vec3::from_slice(position) + Vec3::from_slice(velocity) * ahead) * per_radius
        };
        let keys: &mut [Key] = bytemuck::cast_slice_mut(&mut sorted.flows[..motions.len()]);
        keys.par_iter_mut().enumerate().with_min_len(TASK_BLOCKS * LANES).for_each(|(place, key)| {
            let position = midway(place as u32);
            let exists = self.bodies[place / LANES] != 0 && motions[place][0][3] != 0.0 && position.is_finite();
            let column = [column_of(position.x), column_of(position.z)];
            *key = if exists {
                [column[0], column[1], height_in(column, position.y), self.indices[place]]
            } else {
                [u32::MAX; 4]
            };
        });
        keys.par_sort_unstable_by_key(|key| key.iter().fold(0, |order, &word| order << 32 | u128::from(word)));
        sorted.count = keys.partition_point(|key| key[3] != u32::MAX);
        sorted.places.clear();
        sorted.places.extend(keys[..sorted.count].iter().map(|key| self.places[key[3] as usize]));
        sorted.ranks.fill(NO_RANK);
        (0..).zip(&sorted.places).for_each(|(rank, &place)| sorted.ranks[place as usize] = rank);
        sorted.places.resize(sorted.count.next_multiple_of(LANES), sorted.places.last().copied().unwrap_or(0));
        let balls = sorted.balls.par_iter_mut().zip(&sorted.places).with_min_len(TASK_BLOCKS * LANES);
        balls.for_each(|(ball, &place)| *ball = midway(place).extend(0.0).into());
        sorted.bodies.clear();
        let mut awake = self.bodies.iter().filter(|&&body| body != 0);
        if awake.next().is_some_and(|first| awake.any(|body| body != first)) {
            sorted.bodies.extend(sorted.places.iter().map(|&place| self.bodies[place as usize / LANES]));
            sorted.bodies.resize(sorted.places.len() + WINDOW, 0);
        }
    }
}

impl Contacts {
    pub fn sort_liquid(&mut self, step: &CpuStep<'_>) -> Result<()> {
        let grains = &mut self.cpu.grains;
        let (count, sorted) = (grains.motions.len() * LANES, &mut grains.liquid);
        memory::check(count.saturating_sub(sorted.ranks.len()) * BYTES_PER_PARTICLE)?;
        sorted.places.reserve_exact(count.saturating_sub(sorted.places.len()));
        sorted.ranks.resize(count, NO_RANK);
        sorted.balls.resize(count + WINDOW, Row::default());
        sorted.flows.resize(count + WINDOW, Row::default());
        sorted.densities.resize(count / LANES, Default::default());
        sorted.changes.resize(count / LANES, Default::default());
        grains.order_by_column(step);

        let mut lists = std::mem::take(&mut grains.liquid.lists);
        let sorted = &grains.liquid;
        let columns = Columns::new(bytemuck::cast_slice(&sorted.flows[..sorted.count]));
        lists.resize(sorted.block_count().div_ceil(TASK_BLOCKS), List::default());
        lists.par_iter_mut().enumerate().for_each(|(task, List { windows, starts })| {
            let mut ranges = Vec::new();
            windows.clear();
            starts.clear();
            starts.push(0);
            with_simd!(step.level, simd => for block in sorted.blocks_of(task) {
                sorted.list_block(simd, &columns, block, &mut ranges, windows);
                starts.push(windows.len() as u32);
            });
        });
        grains.liquid.lists = lists;
        Ok(())
    }
}
