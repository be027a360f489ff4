//! Keeps every edge from crossing every triangle, as `contact/strict.rs` describes. The twin of
//! `shaders/contact/strict/nodes.wgsl`.

mod pairs;
mod planes;
mod search;
mod vertices;

use glam::Vec3;
use rayon::prelude::*;

use self::pairs::PairList;
use self::vertices::Vertices;
use super::points::ContactPoints;
use super::points_of;
use crate::base::Result;
use crate::contact::Contacts;
use crate::contact::layout::{contact_body, jobs_at};
use crate::contact::strict::{LEAST_SHARES, PROJECTIONS, TRUNCATION_MARGIN};
use crate::kernel::CpuStep;
use crate::lanes::*;
use crate::soft::SoftBodies;

/// The pairs that are worth several threads.
const BUSY_PAIRS: usize = 2048;

/// What a pass asks of a node.
#[derive(Clone, Copy, Default)]
struct Request {
    /// The largest correction up each axis, and the largest down it.
    up: Vec3,
    down: Vec3,
    /// The largest share of its move that is to be cut.
    cut: f32,
    is_made: bool,
}

#[derive(Default)]
pub struct Strict {
    vertices: Vertices,
    search: search::Scratch,
    lists: Vec<PairList>,
    pair_count: usize,
    requests: Vec<Request>,
    /// The nodes that have a request.
    asked: Vec<usize>,
    /// The nodes that have been moved in this substep, each with the share of its velocity that is left. The list may have repeats.
    moved: Vec<(usize, f32)>,
}

impl Strict {
    /// Runs a pass over the pairs, and says whether any is in danger.
    fn pass(&mut self, run: impl Fn(&mut PairList, &Vertices) + Sync) -> bool {
        let run = |list: &mut PairList| run(list, &self.vertices);
        if self.pair_count < BUSY_PAIRS {
            self.lists.iter_mut().for_each(run);
        } else {
            self.lists.par_iter_mut().for_each(run);
        }
        self.lists.iter().any(|list| list.is_endangered)
    }

    /// Hands each node of a vertex, with its weight, to `ask` if it can move.
    fn ask(
        vertices: &Vertices,
        (requests, asked): (&mut [Request], &mut Vec<usize>),
        vertex: u32,
        ask: impl Fn(&mut Request, f32),
    ) {
        vertices.each_node(vertex, |node, weight| {
            if vertices.records[node].inverse_mass > 0.0 {
                asked.extend((!std::mem::replace(&mut requests[node].is_made, true)).then_some(node));
                ask(&mut requests[node], weight);
            }
        });
    }

    /// Pushes apart the pairs that would end too near, and says whether there were any.
    fn project(&mut self, step: &CpuStep<'_>, points: &ContactPoints<'_>) -> bool {
        if !self.pass(|list, vertices| with_simd!(step.level, simd => list.project(simd, vertices))) {
            return false;
        }
        for &(vertex, correction) in self.lists.iter().flat_map(|list| &list.corrections) {
            Self::ask(&self.vertices, (&mut self.requests, &mut self.asked), vertex, |request, weight| {
                if weight > 0.0 {
                    request.up = request.up.max(correction);
                    request.down = request.down.min(correction);
                }
            });
        }
        let mut longest = 0f32;
        for index in self.asked.drain(..) {
            let (node, Request { up, down, .. }) =
                (&mut self.vertices.records[index], std::mem::take(&mut self.requests[index]));
            // A plane has no triangles to keep it out, and the pairs are known only within the reach and a stride.
            let support = points.node_contacts[index / LANES].support_normal(index % LANES);
            let correction = (up + down) - support * (up + down).dot(support).min(0.0);
            let (strayed, most) =
                ((node.end - node.expected) + correction, step.uniforms.strict.reach + node.stride.length());
            let correction = correction - strayed * (1.0 - most / strayed.length()).max(0.0);
            node.end += correction;
            longest = longest.max(correction.length());
            self.moved.push((index, 1.0));
        }
        self.vertices.follow(2.0 * longest);
        true
    }

    /// Shortens the moves so that no pair can come within `least_share` of its floor, if any still would. Says whether one would.
    fn truncate(&mut self, step: &CpuStep<'_>, least_share: f32) -> bool {
        let longest =
            (0..self.vertices.records.len()).map(|vertex| self.vertices.stride_of(vertex)).fold(0.0, f32::max);
        if !self
            .pass(|list, vertices| with_simd!(step.level, simd => list.divide(simd, vertices, longest, least_share)))
        {
            return false;
        }
        for &(vertex, cut) in self.lists.iter().flat_map(|list| &list.cuts) {
            Self::ask(&self.vertices, (&mut self.requests, &mut self.asked), vertex, |request, _| {
                request.cut = request.cut.max(cut)
            });
        }
        let mut longest = 0f32;
        for index in self.asked.drain(..) {
            let (node, left) = (&mut self.vertices.records[index], 1.0 - std::mem::take(&mut self.requests[index]).cut);
            let end = node.start + (node.end - node.start) * (left * TRUNCATION_MARGIN);
            longest = longest.max(std::mem::replace(&mut node.end, end).distance(end));
            self.moved.push((index, left));
        }
        self.vertices.follow(2.0 * longest);
        true
    }
}

impl Contacts {
    /// Notes where every node starts the step.
    pub fn note_positions(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        let (points, strict) = (points_of!(self, soft), &mut self.cpu.strict);
        strict.requests.resize(self.layout.node_count, Request::default());
        strict.vertices.begin_step(&points, &step.uniforms.strict, &self.layout.strict);
        Ok(())
    }

    /// Corrects the move that has ended the substep before `substep`.
    pub fn prevent_crossings(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies, substep: u32) -> Result<()> {
        let (points, strict, jobs) = (points_of!(self, soft), &mut self.cpu.strict, &self.layout.strict);
        let strayed = strict.vertices.track(&points, &step.uniforms.strict, jobs);
        if substep == 1 || strayed > 0.5 * step.uniforms.strict.reach {
            strict.vertices.expect();
            let horizon = (step.uniforms.substeps - substep + 1) as f32;
            search::find_pairs(step, &points, (jobs, &strict.vertices), horizon, &mut strict.search, &mut strict.lists);
            strict.pair_count = strict.lists.iter().map(|list| list.pairs.len()).sum();
        }
        for least_share in LEAST_SHARES {
            let is_endangered = strict.pair_count > 0 && (0..PROJECTIONS).all(|_| strict.project(step, &points));
            if !(is_endangered && strict.truncate(step, least_share)) {
                break;
            }
        }
        if substep == step.uniforms.substeps {
            let crossed = strict.lists.iter_mut().map(|list| std::mem::take(&mut list.crossed));
            self.losses.count_crossing(crossed.fold(0, u32::max));
        }

        strict.moved.sort_by_key(|(node, _)| *node);
        let (tables, frames, pool) = (self.tables.table(), soft.frames.host()?, soft.points.host_mut()?);
        for job in jobs_at(tables, &jobs.nodes).iter().take_while(|_| !strict.moved.is_empty()) {
            let from = &strict.moved[strict.moved.partition_point(|&(node, _)| node < job.place as usize)..];
            for &(node, left) in from.iter().take_while(|&&(node, _)| node < (job.place + job.count) as usize) {
                let origin = frames[contact_body(tables, job.body).frame as usize].origin;
                pool[node].position = strict.vertices.records[node].end - origin;
                pool[node].velocity *= left;
            }
        }
        strict.moved.clear();
        Ok(())
    }
}
