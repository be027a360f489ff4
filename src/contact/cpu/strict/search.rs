//! Lists the pairs of an edge and a triangle that can meet while every node keeps near its expected path. The twin of
//! `shaders/contact/strict/search.wgsl`.
//!
//! Each box is kept for now and for the step's end. Two things stay apart if one is on the same side of the other in both, so
//! things that move together cost no more than things at rest.

use glam::{UVec4, Vec3, Vec4};
use rayon::prelude::*;

use super::pairs::{Pair, PairList};
use super::planes::Corners;
use super::vertices::{Vertices, is_present};
use crate::collision::{BoxTree, CLUSTER_TRIANGLES, TOUCH};
use crate::contact::cpu::points::ContactPoints;
use crate::contact::layout::jobs_at;
use crate::contact::records::{BodyKind, ContactBody, Job};
use crate::contact::strict::{CROSSING_DEPTH, EMBEDDED, EXEMPT, REST_SHARE, StrictJobs};
use crate::geometry::Aabb;
use crate::gpu::{Address, Arena};
use crate::kernel::{CpuStep, SOFT_NAME, StrictOffsets};
use crate::lanes::*;

/// A vertex now, and on its expected path at the step's end. In `w` is how far from that it may be, and its half of the floor (m).
type Path = [Vec4; 2];

/// A cluster's triangles, now and at the step's end.
#[derive(Clone)]
struct Cluster {
    trees: [BoxTree; 2],
    bounds: [Aabb; 2],
}

/// What is kept from search to search, for its memory.
#[derive(Default)]
pub struct Scratch {
    paths: Vec<Path>,
    clusters: Vec<Cluster>,
}

struct Search<'a> {
    points: &'a ContactPoints<'a>,
    offsets: &'a StrictOffsets,
    vertices: &'a Vertices,
    paths: &'a [Path],
}

/// What a body's core is rounded by (m).
fn radius_of(body: &ContactBody) -> f32 {
    if body.kind == BodyKind::RIGID { (body.radius - 2.0 * TOUCH).max(0.0) } else { 0.0 }
}

fn may_meet(own: &[Aabb; 2], other: &[Aabb; 2]) -> bool {
    let is_below = |a: &[Aabb; 2], b: &[Aabb; 2]| a[0].max.cmplt(b[0].min) & a[1].max.cmplt(b[1].min);
    !(is_below(own, other) | is_below(other, own)).any()
}

#[inline(always)]
fn vertices_of(record: &UVec4) -> [u32; 3] {
    (*record & !(EMBEDDED | EXEMPT)).truncate().to_array()
}

impl Search<'_> {
    /// The records of a job's edges or triangles, whose table is at `table`. There are none if its body takes no part.
    fn records(&self, table: Address, job: &Job) -> &[UVec4] {
        let count = if is_present(self.points, self.points.body(job.body)) { job.count } else { 0 };
        Arena::slice(self.points.tables, table + job.first, count)
    }

    /// The box of an edge or a triangle, at one of the two times.
    #[inline(always)]
    fn bounds(&self, record: &UVec4, radius: f32, time: usize) -> Aabb {
        let [a, b, c] = vertices_of(record).map(|vertex| self.paths[vertex as usize][time]);
        let high = a.max(b).max(c);
        let slack = high.w + radius;
        Aabb { min: (a.min(b).min(c) - slack).truncate(), max: (high + slack).truncate() }
    }

    #[inline(always)]
    fn fitted(&self, records: &[UVec4], radius: f32, mut trees: [BoxTree; 2]) -> [BoxTree; 2] {
        for (time, tree) in trees.iter_mut().enumerate() {
            tree.refit(records.iter().map(|record| self.bounds(record, radius, time)));
        }
        trees
    }

    /// The lanes whose pairs a plane of this normal keeps apart on their paths.
    #[inline(always)]
    fn stay_apart<S: Simd>(
        &self,
        start: &Corners<S>,
        vertices: &[&[u32; 5]; LANES],
        radius: f32,
        normal: V3<S>,
    ) -> Mask<S> {
        let (last, [a, b, c, d, e]) = Corners::gather(normal.simd(), self.paths, vertices, 1);
        let slack = a.at_least(b) + c.at_least(d).at_least(e) + radius;
        start.separation(normal).at_most(last.separation(normal)).simd_gt(slack)
    }

    /// The distance that each edge and triangle of one body are to be kept apart. It is 0 if they touch in its rest shape, as the
    /// springs of a network may.
    #[inline(always)]
    fn own_floors<S: Simd>(&self, vertices: &[&[u32; 5]; LANES], lanes: Mask<S>) -> F<S> {
        let (floor, (rest, _)) =
            (self.offsets.floor, Corners::gather(lanes.token(), &self.vertices.rests, vertices, 0));
        let rough = rest.rough_normal();
        let mut width = rest.separation(rough);
        if (lanes & (width * REST_SHARE).simd_le(floor)).any_true() {
            width = rest.best_plane(rough).1.abs();
        }
        (width * REST_SHARE).at_most(floor).only(width.simd_gt(CROSSING_DEPTH))
    }

    /// Lists those of the `candidates`, which are of the bodies at `addresses`, that can meet.
    #[inline(always)]
    fn test<S: Simd>(&self, simd: S, addresses: [Address; 2], candidates: &mut Vec<[u32; 5]>, pairs: &mut Vec<Pair>) {
        let [own, other] = addresses.map(|address| self.points.body(address));
        let (radius, name) = (radius_of(own) + radius_of(other), own.name.max(other.name) & !SOFT_NAME);
        let mut kept = 0;
        for first in (0..candidates.len()).step_by(LANES) {
            let (vertices, lanes) = batch_at(simd, candidates, first);
            let (start, _) = Corners::gather(simd, self.paths, &vertices, 0);
            for lane in each_lane(lanes & !self.stay_apart(&start, &vertices, radius, start.rough_normal())) {
                candidates[kept] = candidates[first + lane];
                kept += 1;
            }
        }
        for first in (0..kept).step_by(LANES) {
            let (vertices, lanes) = batch_at(simd, &candidates[..kept], first);
            let (start, _) = Corners::gather(simd, self.paths, &vertices, 0);
            let (normal, _) = start.best_plane(start.rough_normal());
            let lanes = lanes & !self.stay_apart(&start, &vertices, radius, normal);
            let is_own = addresses[0] == addresses[1] && lanes.any_true();
            let floors = if is_own { self.own_floors(&vertices, lanes) } else { F::splat(simd, self.offsets.floor) };
            let planes = scatter(normal, floors);
            for lane in each_lane(lanes & floors.simd_gt(0.0)) {
                let (normal, floor) = (Vec3::from_slice(&planes[lane]), planes[lane][3]);
                pairs.push(Pair { normal, floor, radius, name, vertices: *vertices[lane], spare: 0 });
            }
        }
        candidates.clear();
    }

    #[inline(always)]
    fn find<'a, S: Simd>(
        &self,
        simd: S,
        job: &Job,
        clusters: impl Iterator<Item = (&'a Cluster, &'a Job)>,
        pairs: &mut Vec<Pair>,
    ) {
        let (own, edges) = (self.points.body(job.body), self.records(self.offsets.edges, job));
        let trees = self.fitted(edges, radius_of(own), Default::default());
        let all = trees.each_ref().map(BoxTree::bounds);
        let mut candidates = Vec::with_capacity(1024);
        for (cluster, its_job) in clusters.filter(|(cluster, _)| may_meet(&cluster.bounds, &all)) {
            let other = self.points.body(its_job.body);
            if !(own.is_soft() || other.is_soft()) || (job.body != its_job.body && !own.meets(other)) {
                continue;
            }
            // The bit of a vertex that passes through the other body, because its own is pinned to that.
            let exemption = |body: &ContactBody, holder| {
                EXEMPT
                    * u32::from(
                        Arena::slice::<Address>(self.points.tables, body.holders, body.holder_count).contains(holder),
                    )
            };
            let (own_exemption, other_exemption) = (exemption(own, &its_job.body), exemption(other, &job.body));
            let triangles = self.records(self.offsets.triangles, its_job);
            let mut near = [0u8; CLUSTER_TRIANGLES / LANES];
            for leaf in each_bit(BoxTree::leaves_passing(simd, &trees, &cluster.bounds)) {
                near[leaf] = BoxTree::items_passing(simd, &trees, leaf, &cluster.bounds) as u8;
            }
            let words = near.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).enumerate();
            for index in words.flat_map(|(word, bits)| each_bit(bits).map(move |bit| 64 * word + bit)) {
                let (edge, bounds) = (&edges[index], &[trees[0].item(index), trees[1].item(index)]);
                if (edge.x | edge.y) & own_exemption != 0 {
                    continue;
                }
                let [a, b, _] = vertices_of(edge);
                for leaf in each_bit(BoxTree::leaves_passing(simd, &cluster.trees, bounds)) {
                    for item in each_bit(BoxTree::items_passing(simd, &cluster.trees, leaf, bounds)) {
                        let triangle = &triangles[LANES * leaf + item];
                        let shared =
                            (triangle.cmpeq(UVec4::splat(edge.x)) | triangle.cmpeq(UVec4::splat(edge.y))).bitmask();
                        let is_wanted =
                            shared & 0b111 == 0 && (triangle.x | triangle.y | triangle.z) & other_exemption == 0;
                        let [c, d, e] = vertices_of(triangle);
                        // Half are not wanted, which no branch could predict.
                        candidates.push([a, b, c, d, e]);
                        candidates.truncate(candidates.len() - usize::from(!is_wanted));
                    }
                }
            }
            vectorized!(simd, self.test(simd, [job.body, its_job.body], &mut candidates, pairs));
        }
    }
}

/// Fills a list for each job of edges. `horizon` is the substeps that are left, with the one that has just been taken.
pub fn find_pairs(
    step: &CpuStep<'_>,
    points: &ContactPoints<'_>,
    (jobs, vertices): (&StrictJobs, &Vertices),
    horizon: f32,
    Scratch { paths, clusters }: &mut Scratch,
    lists: &mut Vec<PairList>,
) {
    let offsets = &step.uniforms.strict;
    paths.clear();
    paths.extend(vertices.records.iter().enumerate().map(|(vertex, own)| {
        let slack = vertices.stride_of(vertex) + offsets.reach + 0.5 * offsets.floor;
        [own.start.extend(slack), (own.start + (own.end - own.start) * horizon).extend(slack)]
    }));
    let search = Search { points, offsets, vertices, paths };
    let (cluster_jobs, edge_jobs) = (jobs_at(points.tables, &jobs.clusters), jobs_at(points.tables, &jobs.edges));
    clusters.resize(cluster_jobs.len(), Cluster { trees: Default::default(), bounds: [Aabb::EMPTY; 2] });
    clusters.par_iter_mut().zip(cluster_jobs).for_each(|(cluster, job)| {
        let (triangles, radius) = (search.records(offsets.triangles, job), radius_of(points.body(job.body)));
        cluster.trees = search.fitted(triangles, radius, std::mem::take(&mut cluster.trees));
        cluster.bounds = cluster.trees.each_ref().map(BoxTree::bounds);
    });
    lists.resize_with(edge_jobs.len(), PairList::default);
    lists.par_iter_mut().zip(edge_jobs).with_max_len(1).for_each(|(list, job)| {
        list.pairs.clear();
        with_simd!(step.level, simd => search.find(simd, job, clusters.iter().zip(cluster_jobs), &mut list.pairs));
        list.clear_until.clear();
        list.clear_until.resize(list.pairs.len(), f32::NEG_INFINITY);
    });
}
