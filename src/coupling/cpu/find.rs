//! Finds the contacts that may be needed before the next look. The twin of `shaders/coupling/find.wgsl`.

use glam::Vec3;
use rayon::prelude::*;

use super::ends::{End, Ends};
use super::ends_of;
use super::grains::Entry;
use super::skin::facet_bounds;
use crate::base::Result;
use crate::contact::{
    Obstacle, Parties, Piece, Reach, Sieve, Skin, Visitor, nearest_on_triangle, visit_colliders, visit_skin,
};
use crate::coupling::Coupling;
use crate::coupling::records::{COLLIDES, FOLDS, GRAINS, JOLT, Job, NEIGHBOURHOOD, PUSHES, Party, RIGID, SOFT, SWERVE};
use crate::gpu::{Address, Arena};
use crate::lanes::*;
use crate::points::CpuStep;
use crate::soft::SoftBodies;

const TASK_GRAINS: usize = 512;

/// A contact's party and end, and the other party and its piece.
pub type Key = [u32; 4];

/// What one look is for.
#[derive(Clone, Copy)]
struct Look {
    /// How far into the step it is (s).
    time: f32,
    /// Until the next (s).
    span: f32,
}

impl Look {
    /// The widest gap that may close, along a normal that an end and what it faces move along at `own` and `other`.
    #[inline(always)]
    fn closing(self, own: f32, other: f32, radius: f32) -> f32 {
        ((other - own).max(0.0) + 2.0 * SWERVE * own.abs().max(other.abs()) + JOLT * self.span) * self.span
            + SWERVE * radius
    }
}

fn is_held_by(ends: &Ends<'_>, soft: &Party, holder: Address) -> bool {
    Arena::slice::<Address>(ends.tables, soft.holders, soft.holder_count).contains(&holder)
}

fn is_wanted(ends: &Ends<'_>, [party, end, other, piece]: Key, radius: f32) -> bool {
    let (own, theirs) = (ends.party(party), ends.party(other));
    if theirs.kind == RIGID {
        return !is_held_by(ends, own, other);
    }
    if own.kind != RIGID && party != other {
        return true;
    }
    let [a, b, c] = ends.corners(theirs, piece).map(|vertex| ends.at_rest(theirs, vertex));
    if own.kind == RIGID {
        // What cannot move would fight a pin for ever.
        let is_pinned =
            |vertex: &u32| theirs.kind == SOFT && ends.points[(theirs.first + vertex) as usize].inverse_mass == 0.0;
        let is_stuck = ends.proxy(own).is_some_and(|proxy| proxy.inverse_mass == 0.0)
            && ends.corners(theirs, piece).iter().any(is_pinned);
        // A facet that is much smaller than a probe is kept out by its vertices.
        return !is_stuck && !is_held_by(ends, theirs, party) && 2.0 * a.distance(b).max(a.distance(c)) >= radius;
    }
    let offset = ends.at_rest(own, end) - a;
    let (at, _) = nearest_on_triangle(offset, b - a, c - a);
    offset.distance((b - a) * at.x + (c - a) * at.y) > NEIGHBOURHOOD * radius + 1e-3 * a.distance(b)
}

struct Finder<'a, S: Simd> {
    ends: &'a Ends<'a>,
    look: Look,
    party: Address,
    first: u32,
    position: V3<S>,
    velocity: V3<S>,
    radius: F<S>,
    found: &'a mut Vec<Key>,
}

impl<S: Simd> Visitor<S> for Finder<'_, S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, lanes: Mask<S>) {
        let surface = obstacle.nearest(self.position - obstacle.position(), F::splat(lanes.token(), self.look.time));
        let (own, other) = (self.velocity.dot(surface.normal), surface.velocity.dot(surface.normal));
        let speeds =
            (other - own).at_least(0.0) + own.abs().at_least(other.abs()) * (2.0 * SWERVE) + JOLT * self.look.span;
        let near = (surface.distance - self.radius).simd_lt(speeds * self.look.span + self.radius * SWERVE);
        let mut bits = (lanes & near).to_bitmask();
        while bits != 0 {
            let key = [self.party, self.first + bits.trailing_zeros(), piece.party, piece.index];
            if is_wanted(self.ends, key, self.radius[bits.trailing_zeros() as usize]) {
                self.found.push(key);
            }
            bits &= bits - 1;
        }
    }
}

#[inline(always)]
fn find_obstacles<S: Simd>(
    simd: S,
    step: &CpuStep<'_>,
    ends: &Ends<'_>,
    skin: &Skin,
    job: &Job,
    look: Look,
    found: &mut Vec<Key>,
) {
    let (party, dt) = (ends.party(job.party), step.tick.dt);
    let own = if party.flags & FOLDS == 0 { job.party } else { 0 };
    let sieve = Sieve { layers: party.layers, collides_with: party.collides_with, parties: Parties::Only, own };
    let pushes_bodies = party.kind != RIGID && party.flags & PUSHES != 0 && ends.stage.proxies.len() > 1;
    for first in (job.first..job.first + job.count).step_by(LANES).take_while(|_| pushes_bodies || !skin.is_empty()) {
        let mut rows = [[[0.0, 0.0, 0.0, -1.0]; LANES]; 2];
        for (lane, end) in (0..LANES).zip(first..job.first + job.count) {
            let End { position, radius, velocity, .. } = ends.load(party, end, look.time);
            (rows[0][lane], rows[1][lane]) = (position.extend(radius).to_array(), velocity.extend(0.0).to_array());
        }
        let ((position, radius), (velocity, _)) = (gather(simd, rows[0].each_ref()), gather(simd, rows[1].each_ref()));
        let (end, spare) =
            (position + velocity * look.span, (velocity.length() * SWERVE + JOLT * look.span) * look.span);
        let reach =
            Reach::new(position.min(end), position.max(end), radius * (1.0 + SWERVE) + spare, radius.simd_ge(0.0));
        let mut finder = Finder { ends, look, party: job.party, first, position, velocity, radius, found };
        if pushes_bodies {
            visit_colliders(step.colliders, dt, &reach, &sieve, &mut finder);
        }
        visit_skin(skin, |facet| facet_bounds(facet, dt, SWERVE), &reach, &sieve, &mut finder);
    }
}

fn pair_of(ends: &Ends<'_>, look: Look, cell: f32, a: &Entry, b: &Entry) -> Option<Key> {
    let (apart, order) = (a.position - b.position, |entry: &Entry| (entry.party, entry.index));
    if apart.length_squared() > cell * cell {
        return None;
    }
    let (normal, distance) = (apart.normalize_or(Vec3::Y), apart.length());
    let (own, theirs) = (ends.party(a.party), ends.party(b.party));
    let meet = own.layers & theirs.collides_with != 0 && theirs.layers & own.collides_with != 0;
    let widest = look.closing(a.velocity.dot(normal), b.velocity.dot(normal), a.radius.min(b.radius));
    let (first, second) = (order(a).min(order(b)), order(a).max(order(b)));
    (meet && distance - a.radius - b.radius < widest).then_some([first.0, first.1, second.0, second.1])
}

impl Coupling {
    pub(super) fn find(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies, substep: u32) -> Result<()> {
        let (Some(layout), rooms, h) = (&self.layout, &step.tick.rooms, step.tick.h) else { return Ok(()) };
        let (ends, look) =
            (ends_of!(self, soft), Look { time: substep as f32 * h, span: (rooms.round_substeps + 1) as f32 * h });
        let (skin, lively) = (&self.cpu.skin, &self.cpu.lively);
        let is_due = |job: &&Job| match ends.party(job.party) {
            party if party.kind == RIGID => ends.proxy(party).is_some(),
            party => party.flags & COLLIDES != 0 && (party.kind == GRAINS || lively[party.frame as usize]),
        };
        let jobs: Vec<&Job> =
            Arena::slice(ends.tables, layout.ends.start, layout.ends.len() as u32).iter().filter(is_due).collect();
        let of_job = |job: &Job| {
            let mut found = Vec::new();
            with_simd!(step.level, simd => find_obstacles(simd, step, &ends, skin, job, look, &mut found));
            found
        };
        let mut keys: Vec<Key> = jobs.into_par_iter().flat_map_iter(of_job).collect();
        if rooms.bucket_count > 0 {
            self.cpu.grid.sort(
                &ends,
                Arena::slice(ends.tables, layout.grains.start, layout.grains.len() as u32),
                rooms,
                look.time,
            );
            let grid = &self.cpu.grid;
            keys.par_extend(grid.entries().par_chunks(TASK_GRAINS).flat_map_iter(|entries| {
                let mut found = Vec::new();
                for own in entries {
                    grid.each_neighbour(own, rooms, |other| found.extend(pair_of(&ends, look, rooms.cell, own, other)));
                }
                found
            }));
        }
        let keys = crate::base::sort::by_index(
            keys.iter().map(|&key| (ends.party(key[0]).first_head + key[1], key)),
            |(mark, _)| *mark,
        );
        for party in keys.iter().flat_map(|(_, key)| [key[0], key[2]]).map(|party| ends.party(party)) {
            if party.kind < GRAINS {
                self.cpu.engaged[party.frame as usize] = true;
            }
        }
        self.cpu.solver.renew(self.tables.table(), &self.stage, &mut self.cpu.marks, rooms, &keys);
        Ok(())
    }
}
