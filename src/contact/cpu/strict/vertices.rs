//! The nodes that strict contact follows, and after them the solids' vertices, which are made of those.

use glam::{Vec3, Vec3A, Vec4};

use crate::contact::cpu::points::ContactPoints;
use crate::contact::cpu::states::Spread;
use crate::contact::layout::jobs_at;
use crate::contact::records::{ASLEEP, BodyKind, ContactBody, Job};
use crate::contact::strict::{Embedding, StrictJobs, StrictNode};
use crate::gpu::Arena;
use crate::kernel::StrictOffsets;

/// The rows of a `StrictNode`. The `w` of `END` is an embedded vertex's own: how far it could move, if any of its nodes' moves were
/// cut short (m).
pub const START: usize = 0;
pub const END: usize = 1;
const EXPECTED: usize = 2;
const STRIDE: usize = 3;

#[derive(Default)]
pub struct Vertices {
    pub records: Vec<StrictNode>,
    /// Where each vertex of a soft body is in its rest shape.
    pub rests: Vec<Vec4>,
    embeddings: Vec<Embedding>,
    node_count: usize,
    /// How far any two of them may have closed in this step (m).
    pub travel: f32,
}

/// Whether a body takes part in this step. One that sleeps, or has no proxy, is far from all that moves.
pub fn is_present(points: &ContactPoints<'_>, body: &ContactBody) -> bool {
    if body.kind == BodyKind::RIGID { points.proxy(body).is_some() } else { !body.has(ASLEEP) }
}

#[inline(always)]
fn rows(node: &mut StrictNode) -> &mut [Vec4; 4] {
    bytemuck::cast_mut(node)
}

impl Vertices {
    /// Calls `visit` with each node of a job, and where it is now with its inverse mass in `w`.
    #[inline(always)]
    fn locate(
        &mut self,
        points: &ContactPoints<'_>,
        offsets: &StrictOffsets,
        job: &Job,
        mut visit: impl FnMut(&mut [Vec4; 4], Vec4),
    ) {
        let (body, range) = (points.body(job.body), job.place as usize..(job.place + job.count) as usize);
        if body.is_soft() {
            let origin = points.frames[body.frame as usize].origin.extend(0.0);
            for (node, point) in self.records[range.clone()].iter_mut().zip(&points.nodes[range]) {
                visit(rows(node), origin + point.position.extend(point.inverse_mass));
            }
        } else if let Some(proxy) = points.proxy(body) {
            let vertices = &points.tables[(offsets.rigid_vertices + job.place - offsets.first_rigid_node) as usize..];
            for (node, vertex) in self.records[range].iter_mut().zip(vertices) {
                visit(rows(node), (proxy.center + proxy.rotation * vertex.truncate()).extend(0.0));
            }
        }
    }

    /// Notes where every node starts the step.
    pub fn begin_step(&mut self, points: &ContactPoints<'_>, offsets: &StrictOffsets, jobs: &StrictJobs) {
        if self.records.is_empty() {
            self.node_count = jobs.node_count;
            self.embeddings = Arena::slice(points.tables, offsets.embeddings, jobs.embedding_count).to_vec();
            self.rests = vec![Vec4::ZERO; self.node_count];
            self.rests.extend(self.embeddings.iter().map(|embedding| embedding.rest));
            self.records = vec![StrictNode::default(); self.rests.len()];
            for job in
                jobs_at(points.tables, &jobs.nodes).iter().filter(|job| points.body(job.body).kind == BodyKind::SOFT)
            {
                for (rest, vertex) in self.rests[job.place as usize..].iter_mut().zip(job.first..job.first + job.count)
                {
                    *rest = *points.at_rest(points.body(job.body), vertex);
                }
            }
        }
        self.travel = 0.0;
        for job in jobs_at(points.tables, &jobs.nodes) {
            self.locate(points, offsets, job, |node, end| *node = [end, end, Vec4::ZERO, Vec4::ZERO]);
        }
        self.embed();
    }

    /// Takes each node's move. Gives how far any has strayed from its expected path (m).
    pub fn track(&mut self, points: &ContactPoints<'_>, offsets: &StrictOffsets, jobs: &StrictJobs) -> f32 {
        let (mut strayed, mut moves) = (0f32, Spread::NONE);
        for job in jobs_at(points.tables, &jobs.nodes) {
            self.locate(points, offsets, job, |node, end| {
                let (start, expected) = (node[END], node[EXPECTED] + node[STRIDE]);
                let before = Vec3A::from_vec4(start - node[EXPECTED]).length_squared();
                let after = Vec3A::from_vec4(end - expected).length_squared();
                let most = if before > after { before } else { after };
                strayed = if most > strayed { most } else { strayed };
                moves.add(Spread::around(Vec3A::from_vec4(end - start), 0.0));
                [node[START], node[END], node[EXPECTED]] = [start, end, expected];
            });
        }
        self.follow(moves.width());
        strayed.sqrt()
    }

    /// Starts each node's expected path anew.
    pub fn expect(&mut self) {
        for node in &mut self.records[..self.node_count] {
            node.expected = node.end;
            node.stride = node.end - node.start;
        }
    }

    /// To be called when nodes have moved, by vectors that differ by at most `spread` (m).
    pub fn follow(&mut self, spread: f32) {
        self.travel += spread * self.embed();
    }

    /// Places the embedded vertices. Gives the most by which one can move further than its nodes, as a factor.
    fn embed(&mut self) -> f32 {
        let (nodes, vertices) = self.records.split_at_mut(self.node_count);
        let mut most = 1f32;
        for (vertex, Embedding { nodes: indices, weights, .. }) in vertices.iter_mut().zip(&self.embeddings) {
            *vertex = StrictNode::default();
            for (node, &weight) in indices.iter().map(|&index| &nodes[index as usize]).zip(weights) {
                vertex.start += node.start * weight;
                vertex.inverse_mass += node.inverse_mass * weight.abs();
                vertex.end += node.end * weight;
                vertex.spare += node.start.distance(node.end) * weight.abs();
            }
            most = most.max(weights.iter().map(|weight| weight.abs()).sum());
        }
        most
    }

    #[inline(always)]
    pub fn has_embedded(&self) -> bool {
        !self.embeddings.is_empty()
    }

    /// Calls `visit` with the index and the weight of each node that a vertex is made of.
    #[inline(always)]
    pub fn each_node(&self, vertex: u32, mut visit: impl FnMut(usize, f32)) {
        match self.embeddings.get((vertex as usize).wrapping_sub(self.node_count)) {
            Some(Embedding { nodes, weights, .. }) => {
                (0..8).for_each(|corner| visit(nodes[corner] as usize, weights[corner]))
            }
            None => visit(vertex as usize, 1.0),
        }
    }

    /// How far a vertex could move, if any of its nodes' moves were cut short (m).
    #[inline(always)]
    pub fn stride_of(&self, vertex: usize) -> f32 {
        let own = &self.records[vertex];
        if vertex < self.node_count { own.start.distance(own.end) } else { own.spare }
    }

    /// How far it could come against `away`, likewise.
    pub fn approach(&self, vertex: u32, away: Vec3) -> f32 {
        let mut sum = 0.0;
        self.each_node(vertex, |node, weight| {
            let StrictNode { start, end, .. } = self.records[node];
            sum += ((start - end).dot(away) * weight).max(0.0);
        });
        sum
    }
}
