//! The tables by which the kernels solve a body's springs, and the word that each spring has among its body's.

use std::ops::Range;

use glam::Vec4;

use super::patches::{PATCH_POINTS, Patch as ColoredPatch};
use super::records::{Patch, SpringBatch, SpringColor};
use super::topology::Topology;
use crate::gpu::{Address, Arena, quads};
use crate::lanes::LANES;

pub struct SpringTables {
    /// Where each round's `Patch` records are.
    pub rounds: Vec<Range<Address>>,
    /// The leading patches of the first round, in groups of eight that have identical springs.
    pub patch_batches: Vec<PatchBatch>,
    /// The rows of eight words that hold a number for every spring. They are in the order in which the CPU loads them: one for each
    /// spring of a `PatchBatch`, and then one for each `SpringBatch` of the other patches.
    pub row_count: usize,
}

/// Eight full patches whose springs join the same indices, which the CPU solves with a patch in each lane.
pub struct PatchBatch {
    /// The two ends of each spring, in order of colour.
    pub ends: Vec<[u8; 2]>,
    /// Each spring's length at rest in each patch (m).
    pub lengths: Vec<[f32; LANES]>,
}

impl PatchBatch {
    fn new(rest: &[Vec4], colored_patches: &[ColoredPatch; LANES]) -> Option<Self> {
        let alike = colored_patches
            .iter()
            .all(|colored| colored.slots.len() == PATCH_POINTS && colored.colors == colored_patches[0].colors);
        let ends = alike.then(|| colored_patches[0].colors.concat())?;
        let lengths = ends
            .iter()
            .map(|&ends| colored_patches.each_ref().map(|colored| rest_length(rest, colored, ends)))
            .collect();
        Some(Self { ends, lengths })
    }
}

fn rest_length(rest: &[Vec4], colored: &ColoredPatch, ends: [u8; 2]) -> f32 {
    let [a, b] = ends.map(|end| rest[colored.slots[usize::from(end)] as usize].truncate());
    a.distance(b)
}

impl SpringTables {
    /// A closed surface gets no patch batches, because one cannot be solved in reverse order.
    pub fn push(arena: &mut Arena, rest: &[Vec4], rounds: &[Vec<ColoredPatch>], is_closed: bool) -> Self {
        let eights = rounds[0].as_chunks().0.iter().take_while(|_| !is_closed);
        let patch_batches = Vec::from_iter(eights.map_while(|eight| PatchBatch::new(rest, eight)));
        let (mut lanes_left, mut row_count) = (patch_batches.len() * LANES, 0);
        let mut push_round = |round: &Vec<ColoredPatch>| {
            let mut patches = Vec::new();
            for (index, colored) in round.iter().enumerate() {
                let lane = (lanes_left > 0).then_some(index % LANES);
                lanes_left = lanes_left.saturating_sub(1);
                let mut row = row_count;
                patches.push(push_patch(arena, rest, colored, lane, &mut row));
                if lane.is_none_or(|lane| lane == LANES - 1) {
                    row_count = row;
                }
            }
            arena.extend(&patches)..arena.end()
        };
        let rounds = rounds.iter().map(&mut push_round).collect();
        Self { rounds, patch_batches, row_count }
    }
}

/// `lane` is its place in a `PatchBatch`, if it is in one. `row` is moved past its words.
fn push_patch(arena: &mut Arena, rest: &[Vec4], colored: &ColoredPatch, lane: Option<usize>, row: &mut usize) -> Patch {
    let (mut colors, stride) = (Vec::new(), if lane.is_some() { LANES } else { 1 });
    for springs in &colored.colors {
        colors.push(SpringColor {
            address: arena.end(),
            count: springs.len() as u32,
            first_word: (*row * LANES + lane.unwrap_or(0)) as u32,
            stride: stride as u32,
        });
        *row += (springs.len() * stride).div_ceil(LANES);
        for springs in springs.chunks(LANES) {
            // A short batch is filled with its last spring, so that every lane has points to read.
            let lanes: [[u8; 2]; LANES] = std::array::from_fn(|lane| springs[lane.min(springs.len() - 1)]);
            let length = lanes.map(|ends| rest_length(rest, colored, ends));
            arena.push(SpringBatch { a: lanes.map(|ends| ends[0]), b: lanes.map(|ends| ends[1]), length });
        }
    }
    Patch {
        colors: arena.extend(&colors),
        color_count: colors.len() as u32,
        slots: arena.extend(&colored.slots),
        slot_count: colored.slots.len() as u32,
    }
}

impl Topology {
    pub fn round_count(&self) -> usize {
        self.tables.rounds.len()
    }

    pub fn patches(&self, round: usize) -> &[Patch] {
        let range = &self.tables.rounds[round];
        Arena::slice(&self.quads, range.start, range.len() as u32 / quads::<Patch>())
    }

    #[inline(always)]
    pub fn colors(&self, patch: &Patch) -> &[SpringColor] {
        Arena::slice(&self.quads, patch.colors, patch.color_count)
    }

    #[inline(always)]
    pub fn batches(&self, color: &SpringColor) -> &[SpringBatch] {
        Arena::slice(&self.quads, color.address, color.count.div_ceil(LANES as u32))
    }

    /// The rows of words that a patch has; or if it is in a `PatchBatch`, that this has.
    pub fn rows_of(&self, patch: &Patch) -> usize {
        self.colors(patch).iter().map(|color| (color.count * color.stride).div_ceil(LANES as u32) as usize).sum()
    }

    /// The word of each of its `springs`.
    pub(super) fn find_spring_words(&self) -> Vec<u32> {
        let mut placed = Vec::with_capacity(self.springs.len());
        for patch in (0..self.round_count()).flat_map(|round| self.patches(round)) {
            let slots: &[u32] = Arena::slice(&self.quads, patch.slots, patch.slot_count);
            for color in self.colors(patch) {
                let springs = self.batches(color).iter().flat_map(|batch| batch.a.into_iter().zip(batch.b));
                placed.extend((0..color.count).zip(springs).map(|(index, (a, b))| {
                    ([a, b].map(|end| slots[usize::from(end)]), color.first_word + index * color.stride)
                }));
            }
        }
        let by_ends = |pairs: &mut dyn Iterator<Item = ([u32; 2], u32)>| {
            crate::base::sort::by_index(Vec::from_iter(pairs).iter().copied(), |(ends, _)| ends[0])
        };
        let numbered = by_ends(&mut self.springs.iter().copied().zip(0..));
        let mut words = vec![0; self.springs.len()];
        for ((_, spring), (_, word)) in numbered.into_iter().zip(by_ends(&mut placed.into_iter())) {
            words[spring as usize] = word;
        }
        words
    }
}
