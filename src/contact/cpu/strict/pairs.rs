//! Keeps each edge and each triangle on its side of the plane between them. The twin of `shaders/contact/strict/pairs.wgsl`.
//!
//! As with contacts, a pair is left alone until the vertices may have closed by all that it had to spare.

use glam::Vec3;

use super::planes::Corners;
use super::vertices::{END, START, Vertices};
use crate::contact::strict::*;
use crate::lanes::*;

/// The corners of a pair's edge, and of its triangle.
const SIDES: [std::ops::Range<usize>; 2] = [0..2, 2..5];

/// A `StrictPair`, with its vertices looked up.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Pair {
    pub normal: Vec3,
    pub floor: f32,
    /// What a rigid side's core is rounded by (m).
    pub radius: f32,
    /// That of a soft side, without `SOFT_NAME`.
    pub name: u32,
    pub vertices: [u32; 5],
    pub spare: u32,
}

/// The pairs of one job of edges, and what the last pass found in them.
#[derive(Default)]
pub struct PairList {
    pub pairs: Vec<Pair>,
    /// For each, the vertices' travel up to which its plane leaves it its floor.
    pub clear_until: Vec<f32>,
    /// Those that a pass must look at; and of those, the ones that need a new plane.
    due: Vec<u32>,
    doubtful: Vec<u32>,
    /// A vertex and where it is to be moved; or the share of its move that is to be cut.
    pub corrections: Vec<(u32, Vec3)>,
    pub cuts: Vec<(u32, f32)>,
    pub is_endangered: bool,
    pub crossed: u32,
}

/// Eight pairs, before and after the move.
struct Batch<'a, S: Simd> {
    vertices: [&'a [u32; 5]; LANES],
    start: Corners<S>,
    end: Corners<S>,
    /// The mean of each side's vertices' (1/kg).
    inverse_masses: [F<S>; 2],
    normal: V3<S>,
    floor: F<S>,
    radius: F<S>,
}

impl<'a, S: Simd> Batch<'a, S> {
    #[inline(always)]
    fn gather(simd: S, all: &Vertices, pairs: &'a [Pair], indices: &[&u32; LANES]) -> Self {
        let pairs = map_lanes(indices, |&index| &pairs[index as usize]);
        let vertices = map_lanes(&pairs, |pair| &pair.vertices);
        let (start, [a, b, c, d, e]) = Corners::gather(simd, &all.records, &vertices, START);
        let (end, (normal, floor)) =
            (Corners::gather(simd, &all.records, &vertices, END).0, gather_at(simd, &pairs, 0));
        let inverse_masses = [(a + b + b) * (1.0 / 3.0), (c + d + e) * (1.0 / 3.0)];
        Self { vertices, start, end, inverse_masses, normal, floor, radius: gather_at(simd, &pairs, 1).0.x }
    }

    /// How far each vertex could come toward the other side, if any of its nodes' moves were cut short; and the most of each side.
    #[inline(always)]
    fn approaches(&self, all: &Vertices, normal: V3<S>) -> ([F<S>; 5], [F<S>; 2]) {
        let mut approaches = [normal.x; 5];
        for (corner, approach) in approaches.iter_mut().enumerate() {
            let away = if SIDES[0].contains(&corner) { normal } else { -normal };
            *approach = (self.start.0[corner] - self.end.0[corner]).dot(away).at_least(0.0);
            for lane in (0..LANES).take_while(|_| all.has_embedded()) {
                approach[lane] = all.approach(self.vertices[lane][corner], away.lane(lane));
            }
        }
        let [a, b, c, d, e] = approaches;
        (approaches, [a.at_least(b), c.at_least(d).at_least(e)])
    }
}

/// How far each corner is behind the foremost of its side.
#[inline(always)]
fn depths<S: Simd>(corners: &Corners<S>, normal: V3<S>) -> [F<S>; 5] {
    let [a, b, c, d, e] = corners.heights(normal);
    let (lowest, highest) = (a.at_most(b), c.at_least(d).at_least(e));
    [a - lowest, b - lowest, highest - c, highest - d, highest - e]
}

impl PairList {
    /// Begins a pass over the pairs that may have used up what they had to spare, once the travel is `reach`.
    #[inline(always)]
    fn begin_pass<S: Simd>(&mut self, simd: S, reach: f32) {
        self.due.clear();
        for first in (0..self.clear_until.len() / LANES * LANES).step_by(LANES) {
            let is_due = !F::from_slice(simd, &self.clear_until[first..first + LANES]).simd_gt(reach);
            let count = self.due.len() + is_due.to_bitmask().count_ones() as usize;
            self.due.extend_from_slice(count_from(simd, first as u32).compress(is_due).as_slice());
            self.due.truncate(count);
        }
        self.due.extend((self.clear_until.len() / LANES * LANES) as u32..self.clear_until.len() as u32);
        self.doubtful.clear();
        self.corrections.clear();
        self.cuts.clear();
        self.is_endangered = false;
    }

    /// Gives some doubtful pairs a new plane. The next pass is to look at them again.
    #[inline(always)]
    fn set_normals<S: Simd>(&mut self, first: usize, normal: V3<S>) {
        for (&index, normal) in self.doubtful[first..].iter().zip(scatter(normal, normal.x)) {
            self.pairs[index as usize].normal = Vec3::from_slice(&normal);
            self.clear_until[index as usize] = f32::NEG_INFINITY;
        }
    }

    /// Finds the corrections that leave each pair its floor apart.
    #[inline(always)]
    pub fn project<S: Simd>(&mut self, simd: S, all: &Vertices) {
        self.begin_pass(simd, all.travel);
        for first in (0..self.due.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, &self.due, first);
            let Batch { start, end, normal, floor, radius, .. } = Batch::gather(simd, all, &self.pairs, &indices);
            let spare = end.separation(normal) - radius - floor;
            let is_apart = spare.simd_ge(0.0) & start.separation(normal).simd_gt(radius);
            for (&index, clear_until) in indices.into_iter().zip((spare + (all.travel - CROSSING_DEPTH)).to_array()) {
                self.clear_until[index as usize] = clear_until;
            }
            self.doubtful.extend(each_lane(lanes & !is_apart).map(|lane| *indices[lane]));
        }
        for first in (0..self.doubtful.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, &self.doubtful, first);
            let batch = Batch::gather(simd, all, &self.pairs, &indices);
            let (normal, width) = batch.start.best_plane(batch.normal);
            for lane in each_lane((width - batch.radius).simd_lt(-CROSSING_DEPTH)) {
                self.crossed = self.crossed.max(self.pairs[*indices[lane] as usize].name);
            }
            let deficit = batch.floor - (batch.end.separation(normal) - batch.radius);
            let total = batch.inverse_masses[0] + batch.inverse_masses[1];
            let is_endangered = lanes & width.simd_gt(batch.radius) & deficit.simd_gt(0.0) & total.simd_gt(0.0);
            if is_endangered.any_true() {
                self.is_endangered = true;
                let depths = depths(&batch.end, normal);
                for ((corners, away), inverse_mass) in
                    SIDES.into_iter().zip([normal, -normal]).zip(batch.inverse_masses)
                {
                    let lift = deficit * (inverse_mass * OVER_RELAXATION / total).at_most(1.0);
                    for corner in corners {
                        let lift = lift - depths[corner];
                        for lane in each_lane(is_endangered & lift.simd_gt(0.0)) {
                            self.corrections.push((batch.vertices[lane][corner], away.lane(lane) * lift[lane]));
                        }
                    }
                }
            }
            self.set_normals(first, normal);
        }
    }

    /// Finds whether any pair is still in danger, and the share of each vertex's move that must be cut for none to be. No move is
    /// longer than `longest_move` (m).
    #[inline(always)]
    pub fn divide<S: Simd>(&mut self, simd: S, all: &Vertices, longest_move: f32, least_share: f32) {
        self.begin_pass(simd, all.travel + 4.0 * longest_move);
        for first in (0..self.due.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, &self.due, first);
            let batch = Batch::gather(simd, all, &self.pairs, &indices);
            let (_, [own, other]) = batch.approaches(all, batch.normal);
            let is_apart = (batch.start.separation(batch.normal) - batch.radius - (own + other)).simd_ge(batch.floor);
            self.doubtful.extend(each_lane(lanes & !is_apart).map(|lane| *indices[lane]));
        }
        for first in (0..self.doubtful.len()).step_by(LANES) {
            let (indices, lanes) = batch_at(simd, &self.doubtful, first);
            let batch = Batch::gather(simd, all, &self.pairs, &indices);
            let (normal, width) = batch.start.best_plane(batch.normal);
            let (distance, floor) = (width - batch.radius, batch.floor);
            let are_fixed = [batch.inverse_masses[0].simd_eq(0.0), batch.inverse_masses[1].simd_eq(0.0)];
            let lanes = lanes & distance.simd_gt(0.0) & !(are_fixed[0] & are_fixed[1]);
            let least = (distance.at_most(floor) * CLOSING_SHARE).at_least(distance.at_most(floor * least_share));
            self.is_endangered |= (lanes & (batch.end.separation(normal) - batch.radius).simd_lt(least)).any_true();
            let ((approaches, most), room, depths) =
                (batch.approaches(all, normal), distance - least, depths(&batch.start, normal));
            for (own, corners) in SIDES.into_iter().enumerate() {
                // What cannot be held back takes all the room that it needs.
                let share =
                    are_fixed[1 - own].select(room - most[1 - own], room * most[own] / (most[0] + most[1] + TINY));
                for corner in corners {
                    let allowed = (depths[corner] + share).at_least(0.0);
                    for lane in each_lane(lanes & approaches[corner].simd_gt(allowed)) {
                        self.cuts.push((batch.vertices[lane][corner], 1.0 - allowed[lane] / approaches[corner][lane]));
                    }
                }
            }
            self.set_normals(first, normal);
        }
    }
}
