//! Finds the contacts that may be needed before the next search. They are speculative: each is kept while its gap is still
//! open, and acts only once that would close within a substep. The twin of `shaders/contact/find.wgsl`.
//!
//! Each point walks the trees alone, and what its box meets is then tested eight at a time.

use std::ops::Range;

use rayon::prelude::*;

use super::budget::Budget;
use super::points::{ContactPoint, ContactPoints, corners};
use super::states::Push;
use super::task::{Link, TASK_POINTS, Task};
use super::{buried, edges, points_of};
use crate::base::Result;
use crate::collision::{
    Obstacle, Piece, ProxyFilter, QueryBounds, QueryFilter, SoftMeshes, Surface, TriangleCluster, TrianglePoint,
    Triangles, Visitor, each_near_triangle, visit_colliders,
};
use crate::contact::Contacts;
use crate::contact::liquid::SEARCH_RADII;
use crate::contact::records::*;
use crate::gpu::{Address, Arena};
use crate::kernel::CpuStep;
use crate::lanes::*;
use crate::soft::SoftBodies;

/// A contact is in two searches' lists, and has a key, a link, and perhaps a push. A list that grows may have twice its length.
const BYTES_PER_CONTACT: usize =
    2 * (2 * size_of::<Contact>() + size_of::<Key>() + size_of::<Link>() + size_of::<Push>());
/// Candidates are tested once there are this many.
pub const QUEUE_LENGTH: usize = 512;

/// What tells a contact from every other. The fields are those of `Contact`.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    pub body: Address,
    pub point: u32,
    pub other: Address,
    pub piece: u32,
}

impl Key {
    #[inline(always)]
    pub fn of(&Contact { body, point, other, piece, .. }: &Contact) -> Self {
        Self { body, point, other, piece }
    }

    #[inline(always)]
    pub fn order(&self) -> u128 {
        [self.body, self.point, self.other, self.piece]
            .into_iter()
            .fold(0, |order, word| order << 32 | u128::from(word))
    }
}

/// The time that one search is for.
#[derive(Clone, Copy)]
pub struct Search {
    /// How far into the step it is (s).
    pub time: f32,
    /// Until the next search (s).
    pub span: f32,
}

impl Search {
    /// The widest gap that may close in the span (m), if a point and what it faces move along the normal at `own` and `other`.
    #[inline(always)]
    pub fn speculative_margin<S: Simd>(self, own: F<S>, other: F<S>, radius: F<S>) -> F<S> {
        let speed = (other - own).at_least(0.0)
            + own.abs().at_least(other.abs()) * (2.0 * MARGIN_SPEED_SHARE)
            + MARGIN_ACCELERATION * self.span;
        speed * self.span + radius * MARGIN_SPEED_SHARE
    }

    /// The box that holds the balls about two ends of an edge, or twice about one point, until the next search.
    #[inline(always)]
    pub fn query<S: Simd>(self, from: &Balls<S>, to: &Balls<S>) -> QueryBounds<S> {
        let later = [from.position + from.velocity * self.span, to.position + to.velocity * self.span];
        let speed = from.velocity.length().at_least(to.velocity.length());
        let straying = (speed * MARGIN_SPEED_SHARE + MARGIN_ACCELERATION * self.span) * self.span;
        QueryBounds::new(
            from.position.min(to.position).min(later[0].min(later[1])),
            from.position.max(to.position).max(later[0].max(later[1])),
            from.radius * (1.0 + MARGIN_SPEED_SHARE) + straying,
            from.radius.simd_ge(0.0),
        )
    }
}

/// A contact point: its position and radius, and its velocity.
pub type Ball = [Row; 2];

/// One in each lane.
#[derive(Clone, Copy)]
pub struct Balls<S: Simd> {
    pub position: V3<S>,
    pub radius: F<S>,
    pub velocity: V3<S>,
}

impl<S: Simd> Balls<S> {
    #[inline(always)]
    pub fn gather(simd: S, balls: &[&Ball; LANES]) -> Self {
        let (position, radius) = gather_at(simd, balls, 0);
        Self { position, radius, velocity: gather_at(simd, balls, 1).0 }
    }
}

/// A point or an edge of a task, and a soft triangle that its box meets.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    /// Its place among the points that are searched for together.
    pub own: u8,
    pub cluster: &'a TriangleCluster,
    /// In that.
    pub triangle: u8,
    /// For an edge, the corner that the triangle's side starts from.
    pub corner: u8,
}

/// One body's part in a search.
#[derive(Clone, Copy)]
pub struct Seeker<'a> {
    pub step: &'a CpuStep<'a>,
    pub points: &'a ContactPoints<'a>,
    pub soft_meshes: &'a SoftMeshes,
    pub search: Search,
    pub address: Address,
    pub body: &'a ContactBody,
}

impl Seeker<'_> {
    /// What its contact points look among.
    pub fn query_filter(&self) -> QueryFilter {
        let ContactBody { layers, collides_with, .. } = *self.body;
        let own = if self.body.has(SELF_COLLIDES) { 0 } else { self.address };
        QueryFilter { layers, collides_with, proxies: ProxyFilter::WithProxy, own }
    }

    /// A ball of negative radius if there is no `point`.
    #[inline(always)]
    pub fn ball(&self, point: Option<u32>) -> Ball {
        let Some(point) = point else { return [[0.0, 0.0, 0.0, -1.0], [0.0; 4]] };
        // A grain that is yet to be born in this step looks from where it will be.
        let time = if self.body.kind == BodyKind::GRAINS { f32::INFINITY } else { self.search.time };
        let ContactPoint { position, radius, velocity } = self.points.load(self.body, point, time);
        let radius = if self.body.has(LIQUID) { radius * SEARCH_RADII } else { radius };
        [position.extend(radius).into(), velocity.extend(0.0).into()]
    }

    /// Where one vertex of its own body is at rest, for each candidate that is on that body.
    #[inline(always)]
    pub fn at_rest<S: Simd>(&self, simd: S, vertices: [u32; LANES]) -> V3<S> {
        gather(simd, map_lanes(&vertices, |vertex| self.points.at_rest(self.body, vertex).as_ref())).0
    }

    /// Whether a rigid body's probes meet the triangle or the edge of `other` that has these `vertices`.
    pub fn probes(&self, other: &ContactBody, vertices: &[u32]) -> bool {
        // A probe that cannot move would fight a fixed pin for ever.
        let is_fixed = |vertex: &u32| {
            other.kind == BodyKind::SOFT && self.points.nodes[(other.first + vertex) as usize].inverse_mass == 0.0
        };
        let is_stuck = self.points.proxy(self.body).is_some_and(|proxy| proxy.inverse_mass == 0.0)
            && vertices.iter().any(is_fixed);
        !is_stuck && !other.has(ASLEEP) && !is_exempt(self.points, other, vertices, self.address)
    }
}

/// Whether any of these vertices of a soft body passes through a rigid one, because it is pinned to that.
fn is_exempt(points: &ContactPoints<'_>, soft: &ContactBody, vertices: &[u32], rigid: Address) -> bool {
    let word = |vertex: u32| Arena::slice::<u32>(points.tables, soft.exempt, vertex / 32 + 1)[vertex as usize / 32];
    Arena::slice::<Address>(points.tables, soft.holders, soft.holder_count).contains(&rigid)
        && vertices.iter().any(|&vertex| word(vertex) >> (vertex % 32) & 1 == 1)
}

/// The gaps between some balls and a surface, and the widest that may close before the next search.
#[inline(always)]
fn gap_and_margin<S: Simd>(search: Search, balls: &Balls<S>, surface: &Surface<S>) -> (F<S>, F<S>) {
    let (own, other) = (balls.velocity.dot(surface.normal), surface.velocity.dot(surface.normal));
    (surface.distance - balls.radius, search.speculative_margin(own, other, balls.radius))
}

/// Lists the contacts of eight points with proxies.
struct ProxyFinder<'a, S: Simd> {
    seeker: &'a Seeker<'a>,
    first: u32,
    balls: Balls<S>,
    found: &'a mut Vec<Key>,
}

impl<S: Simd> Visitor<S> for ProxyFinder<'_, S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, lanes: Mask<S>) {
        let Seeker { points, search, address, body, .. } = *self.seeker;
        let surface = obstacle.nearest(self.balls.position - obstacle.position(), F::splat(lanes.token(), search.time));
        let (gap, margin) = gap_and_margin(search, &self.balls, &surface);
        for point in each_lane(lanes & gap.simd_lt(margin)).map(|lane| self.first + lane as u32) {
            if !is_exempt(points, body, &[point], piece.contact_body) {
                self.found.push(Key { body: address, point, other: piece.contact_body, piece: piece.index });
            }
        }
    }
}

/// Lists those of the candidates that are contacts. `balls` are those of the points from `first_point` on.
#[inline(always)]
fn test_candidates<S: Simd>(
    simd: S,
    seeker: &Seeker<'_>,
    first_point: u32,
    balls: &[Ball; TASK_POINTS],
    candidates: &[Candidate<'_>],
    found: &mut Vec<Key>,
) {
    let Seeker { points, search, address, body, .. } = *seeker;
    for first in (0..candidates.len()).step_by(LANES) {
        let (batch, lanes) = batch_at(simd, candidates, first);
        let balls = Balls::gather(simd, &map_lanes(&batch, |own| &balls[usize::from(own.own)]));
        let triangles =
            Triangles::gather(simd, &map_lanes(&batch, |own| &own.cluster.triangles[usize::from(own.triangle)]));
        let surface = triangles.nearest(balls.position - triangles.corner, F::splat(simd, search.time));
        let (gap, margin) = gap_and_margin(search, &balls, &surface);
        let mut is_near = gap.simd_lt(margin);
        if body.kind == BodyKind::GRAINS {
            // A wave throws a surface mostly along its normal.
            let surge = F::load_array(simd, map_lanes(&batch, |own| own.cluster.surge));
            let aside = surface.normal.cross(triangles.first.cross(triangles.second).unit()).length() * gap;
            let sliding = (balls.velocity - surface.velocity).length() * search.span + surge * MARGIN_SPEED_SHARE;
            is_near |= gap.simd_lt(margin + surge) & aside.simd_lt(sliding);
        }
        is_near &= lanes;
        let keys = map_lanes(&batch, |own| Key {
            body: address,
            point: first_point + u32::from(own.own),
            other: own.cluster.contact_body,
            piece: own.cluster.first + u32::from(own.triangle),
        });
        let is_own = U::load_array(simd, map_lanes(&keys, |key| key.other)).simd_eq(address);
        if (is_near & is_own).any_true() {
            // Self-collision leaves out what is near at rest.
            let vertices =
                map_lanes(&keys, |key| corners(points.tables, body, if key.other == address { key.piece } else { 0 }));
            let corner = seeker.at_rest(simd, map_lanes(&vertices, |vertices| vertices[0]));
            let first = seeker.at_rest(simd, map_lanes(&vertices, |vertices| vertices[1])) - corner;
            let second = seeker.at_rest(simd, map_lanes(&vertices, |vertices| vertices[2])) - corner;
            let offset = seeker.at_rest(simd, map_lanes(&keys, |key| key.point)) - corner;
            let distance = TrianglePoint::nearest(offset, first, second).away.length();
            is_near &= !is_own | distance.simd_gt(balls.radius * NEIGHBOURHOOD + first.length() * 1e-3);
        }
        if body.kind == BodyKind::RIGID {
            // A triangle is kept out by its vertices if it is small beside the probe, and sags into it by under half its thickness.
            let side = triangles.first.length().at_least(triangles.second.length());
            is_near &=
                (side * 2.0).simd_ge(balls.radius) | (side * side).simd_gt(balls.radius * triangles.rounding * 2.0);
        }
        for key in each_lane(is_near).map(|lane| keys[lane]) {
            let other = || points.body(key.other);
            if body.kind != BodyKind::RIGID || seeker.probes(other(), &corners(points.tables, other(), key.piece)) {
                found.push(key);
            }
        }
    }
}

/// Finds the contacts of a task's points with proxies and with soft bodies' triangles.
#[inline(always)]
fn find_obstacles<S: Simd>(simd: S, seeker: &Seeker<'_>, range: Range<u32>, found: &mut Vec<Key>) {
    let Seeker { step, points, soft_meshes, search, address, body } = *seeker;
    let pushes_bodies = body.kind != BodyKind::RIGID && body.has(PUSHES) && points.proxies.records.len() > 1;
    if !pushes_bodies && soft_meshes.is_empty() {
        return;
    }
    let (filter, mut candidates) = (seeker.query_filter(), Vec::with_capacity(2 * QUEUE_LENGTH));
    let mut loaded = [seeker.ball(None); TASK_POINTS];
    for first in range.clone().step_by(LANES) {
        let place = (first - range.start) as usize;
        for (ball, point) in loaded[place..].iter_mut().zip(first..range.end).take(LANES) {
            *ball = seeker.ball(Some(point));
        }
        let balls = Balls::gather(simd, &loaded.as_chunks().0[place / LANES].each_ref());
        let query = search.query(&balls, &balls);
        if pushes_bodies {
            let mut finder = ProxyFinder { seeker, first, balls, found };
            vectorized!(simd, visit_colliders(step.colliders, step.uniforms.dt, &query, &filter, &mut finder));
        }
        each_near_triangle(
            soft_meshes,
            &query.with_surges(body.kind == BodyKind::GRAINS),
            &filter,
            |lane, cluster, triangle| {
                let is_its_corner = cluster.contact_body == address
                    && corners(points.tables, body, cluster.first + triangle as u32).contains(&(first + lane as u32));
                if !is_its_corner {
                    candidates.push(Candidate {
                        own: (place + lane) as u8,
                        cluster,
                        triangle: triangle as u8,
                        corner: 0,
                    });
                }
            },
        );
        if candidates.len() >= QUEUE_LENGTH || first + LANES as u32 >= range.end {
            vectorized!(simd, test_candidates(simd, seeker, range.start, &loaded, &candidates, found));
            candidates.clear();
        }
    }
}

impl Task {
    fn find(&mut self, seeker: &Seeker<'_>) {
        let (body, level, Job { first, count, .. }) = (seeker.body, seeker.step.level, self.job);
        let first_edge =
            if body.kind == BodyKind::GRAINS { first + count } else { body.vertex_count.clamp(first, first + count) };
        if first < first_edge {
            with_simd!(level, simd => find_obstacles(simd, seeker, first..first_edge, &mut self.keys));
        }
        if first < first_edge && body.has(MAY_BE_BURIED) {
            let others = self.keys.len();
            with_simd!(level, simd => buried::find(simd, seeker, first..first_edge, &self.contacts, &mut self.keys));
            self.has_exits = self.keys.len() > others;
        }
        if first_edge < first + count {
            with_simd!(level, simd => edges::find(simd, seeker, first_edge..first + count, &mut self.keys));
        }
    }
}

impl Contacts {
    /// Replaces the contacts with those that may be needed from `substep` until the next search, and marks their soft bodies
    /// as in contact.
    pub fn find_contacts(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies, substep: u32) -> Result<()> {
        let (layout, offsets, h) = (&self.layout, &step.uniforms.offsets, step.uniforms.h);
        let search = Search { time: substep as f32 * h, span: (offsets.search_interval + 1) as f32 * h };
        if substep == 0 {
            self.cpu.grains.begin_step(layout, self.tables.table(), &self.cpu.contact_velocities);
        }
        if offsets.bucket_count > 0 {
            self.cpu.grains.find_neighbours(step, self.tables.table(), search)?;
        }

        let points = &points_of!(self, soft);
        let (solver, soft_meshes, has_neighbour) =
            (&mut self.cpu.solver, &self.cpu.soft_meshes, &self.cpu.has_neighbour);
        let may_touch = |task: &&mut Task| match points.body(task.job.body) {
            body if body.kind == BodyKind::RIGID => points.proxy(body).is_some(),
            body => {
                body.has(COLLIDES)
                    && !body.has(ASLEEP)
                    && (body.kind == BodyKind::GRAINS || has_neighbour[body.frame as usize])
            }
        };
        let budget = Budget::default();
        Vec::from_iter(solver.tasks.iter_mut().filter(may_touch)).into_par_iter().with_max_len(4).for_each(|task| {
            let (address, body) = (task.job.body, points.body(task.job.body));
            task.keys.clear();
            budget.admit(|| {
                task.find(&Seeker { step, points, soft_meshes, search, address, body });
                task.keys.len().saturating_sub(task.capacity()) * BYTES_PER_CONTACT
            });
        });
        budget.finish()?;
        buried::untangle(points, &mut self.cpu.tangled, &mut solver.tasks);
        solver.replace_contacts(points.tables, &self.proxies, offsets);
        let bodies = solver.tasks.iter().flat_map(Task::bodies).map(|address| points.body(address));
        for body in bodies.filter(|body| body.is_soft() && !body.has(ASLEEP)) {
            self.cpu.in_contact[body.frame as usize] = true;
        }
        self.cpu.has_substeps = !layout.grain_jobs.is_empty() || self.cpu.in_contact.contains(&true);
        self.cpu.grains.note_obstacles(self.tables.table(), &self.cpu.solver.tasks);
        Ok(())
    }
}
