//! Pairs of bodies whose fat boxes overlap, and their contact manifolds, which persist from step to step.

use glam::{Quat, Vec3};
use rayon::prelude::*;

use slotmap::SecondaryMap;

use super::body::Body;
use super::broad::pair_key;
use super::contact_mode::ContactMode;
use super::deforming_pair::{self, SurfaceVelocities};
use super::narrow::{self, CandidatePoint, Lookahead, Manifold};
use super::{Bodies, BodyId, Store};
use crate::geometry::closest::on_segment;
use crate::lanes::Level;

/// A pair's manifolds are reused until its bodies have moved by this share of the margin. Up to then, the solver's
/// linear update of each separation is good to second order.
const REUSE: f32 = 0.1;
/// A new manifold is warm started from an old one if the cosine between their normals is above this.
const SAME_CONTACT: f32 = 0.9;
/// The pairs in one task; and those of a world with compounds, each of which costs as much as hundreds of convex pairs.
const TASK_PAIRS: usize = 256;
const TASK_COMPOUND_PAIRS: usize = 8;

pub struct Pair {
    /// The lower id is first.
    pub ids: [BodyId; 2],
    /// How much more relative motion is allowed before the narrow phase runs again (m).
    pub reuse_distance: f32,
    pub manifolds: Vec<Manifold>,
    /// In this step.
    pub mode: ContactMode,
    /// In this step, if one of the bodies deforms.
    pub surface_velocities: Option<Box<SurfaceVelocities>>,
}

/// What one task reuses from pair to pair.
#[derive(Default)]
pub struct Scratch {
    candidates: Vec<CandidatePoint>,
    old: Vec<Manifold>,
}

/// A body's displacement over one step.
#[derive(Clone, Copy, Default)]
pub struct Move {
    pub shift: Vec3,
    /// A bound on how far rotation moves any point of its surface (m).
    pub arc: f32,
}

impl Move {
    /// A move so large that every pair of the body runs its narrow phase again.
    pub const TELEPORT: Self = Self { shift: Vec3::ZERO, arc: f32::INFINITY };

    /// A bound on how much it changes any gap to a body that makes the `other` move (m).
    fn max_gap_change(self, other: Self) -> f32 {
        self.shift.distance(other.shift) + self.arc + other.arc
    }
}

/// The little of a body that a pair needs in order to skip the narrow phase. It is stored apart from the body, for the
/// cache.
#[derive(Clone, Copy)]
pub struct StepMotion {
    /// Its move in the last step.
    pub last: Move,
    /// Its move in this step, predicted from its velocity.
    pub next: Move,
    pub center: Vec3,
    /// The radius around `center` outside which nothing can get a contact with it (m).
    pub range: f32,
}

impl StepMotion {
    /// For a body that is about to take a step of `dt`. That is 0 for one that is not awake.
    pub fn new(body: &Body, last: Move, dt: f32) -> Self {
        let range = body.bounding_radius + body.margin() + body.acceleration.length() * dt * dt;
        Self { last, next: Move { shift: body.velocity * dt, arc: body.arc_in(dt) }, center: body.center, range }
    }
}

/// Two bodies at given poses, which may be those of a later substep. The narrow phase puts the smaller body at the
/// origin, where `f32` is most precise.
pub struct PosedPair<'a> {
    pub bodies: [&'a Body; 2],
    /// From the first's centre of mass to the second's.
    pub offset: Vec3,
    pub rotations: [Quat; 2],
}

impl PosedPair<'_> {
    /// The lookahead over `dt`, given the second's relative `travel` and the `arc` that rotation adds.
    pub fn lookahead(&self, travel: Vec3, arc: f32, dt: f32) -> Lookahead {
        let [a, b] = self.bodies;
        // A contact may hold either body still, so their accelerations are not taken to cancel.
        let pull = a.acceleration.length().max(b.acceleration.length()) * dt * dt;
        Lookahead { margin: a.margin().min(b.margin()), travel, arc: arc + pull }
    }

    /// Runs the narrow phase and replaces `manifolds`, carrying their impulses over. Returns a lower bound on the
    /// distance between the bodies (m).
    pub fn collide(
        &self,
        level: Level,
        lookahead: &Lookahead,
        manifolds: &mut Vec<Manifold>,
        scratch: &mut Scratch,
    ) -> f32 {
        let [a, b] = self.bodies;
        let (smaller, centers) = if a.bounding_radius <= b.bounding_radius {
            (0, [Vec3::ZERO, self.offset])
        } else {
            (1, [-self.offset, Vec3::ZERO])
        };
        let pose = |side: usize, sign: f32| {
            let last = manifolds.first().map(|old| (old.arms[side], old.normal * sign));
            self.bodies[side].pose_at(centers[side], self.rotations[side], last)
        };
        let clearance = narrow::collide(
            level,
            (&a.collision_shape, &pose(0, 1.0)),
            (&b.collision_shape, &pose(1, -1.0)),
            lookahead,
            &mut scratch.candidates,
        );
        scratch.old.clear();
        scratch.old.append(manifolds);
        narrow::build_manifolds(&mut scratch.candidates, centers, lookahead, manifolds);
        inherit_impulses(manifolds, &scratch.old, smaller);
        clearance
    }
}

/// Warm starts each of the `new` manifolds from the `old` ones that it is most like. Points are matched on the body of `side`.
fn inherit_impulses(new: &mut [Manifold], old: &[Manifold], side: usize) {
    for old in old {
        let likeness = |new: &Manifold| new.normal.dot(old.normal);
        let heir = new.iter_mut().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        heir.filter(|heir| likeness(heir) > SAME_CONTACT).into_iter().for_each(|heir| heir.inherit(old, side));
    }
}

impl Pair {
    pub fn new(ids: [BodyId; 2], reuse_distance: f32, manifolds: Vec<Manifold>) -> Self {
        Self { ids, reuse_distance, manifolds, mode: ContactMode::Steady, surface_velocities: None }
    }

    /// Finds the manifolds of a pair in which one body deforms. They are never reused. Several may have one normal, so the nearest of
    /// those takes an old one's impulses.
    fn update_deforming(&mut self, bodies: [&Body; 2], lookahead: &Lookahead, dt: f32, old: &mut Vec<Manifold>) {
        old.clear();
        old.append(&mut self.manifolds);
        **self.surface_velocities.get_or_insert_default() =
            deforming_pair::collide(bodies, lookahead, dt, &mut self.manifolds);
        let side = usize::from(bodies[0].deforming().is_some());
        for old in &*old {
            let distance = |new: &Manifold| new.arms[side].distance_squared(old.arms[side]);
            let alike = self.manifolds.iter_mut().filter(|new| new.normal.dot(old.normal) > SAME_CONTACT);
            alike
                .min_by(|a, b| distance(a).total_cmp(&distance(b)))
                .into_iter()
                .for_each(|heir| heir.inherit(old, side));
        }
        self.mode = ContactMode::of(bodies, &self.manifolds, dt);
        self.reuse_distance = 0.0;
    }

    /// Whether the two may push each other in this step.
    pub fn is_touching(&self) -> bool {
        !self.manifolds.is_empty() || self.mode == ContactMode::Turning
    }

    fn update(
        &mut self,
        level: Level,
        bodies: &Store,
        step_motions: &SecondaryMap<BodyId, StepMotion>,
        dt: f32,
        scratch: &mut Scratch,
    ) {
        let [first, second] = self.ids.map(|id| &step_motions[id]);
        self.mode = ContactMode::Steady;
        self.reuse_distance -= first.last.max_gap_change(second.last);
        if self.reuse_distance > first.next.max_gap_change(second.next) {
            return;
        }
        let travel = second.next.shift - first.next.shift;
        let arc = first.next.arc + second.next.arc;
        let offset = second.center - first.center;
        if on_segment([offset, offset + travel], Vec3::ZERO).length() > first.range + second.range {
            self.reuse_distance = 0.0;
            return self.manifolds.clear();
        }
        let [a, b] = self.ids.map(|id| &bodies[id]);
        let posed = PosedPair { bodies: [a, b], offset: b.center - a.center, rotations: [a.rotation, b.rotation] };
        let lookahead = posed.lookahead(travel, arc, dt);
        if a.deforming().or(b.deforming()).is_some() {
            return self.update_deforming([a, b], &lookahead, dt, &mut scratch.old);
        }
        let clearance = posed.collide(level, &lookahead, &mut self.manifolds, scratch);
        // For compounds, the clearance covers only the pieces that lie in each other's path.
        let is_convex = a.collision_shape.piece_count() == 1 && b.collision_shape.piece_count() == 1;
        let range = lookahead.margin + lookahead.arc + if is_convex { travel.length() } else { 0.0 };
        if !self.manifolds.is_empty() || clearance < range {
            self.mode = ContactMode::of([a, b], &self.manifolds, dt);
        }
        let free = if self.manifolds.is_empty() { clearance - lookahead.margin - (lookahead.arc - arc) } else { 0.0 };
        // The contacts of a fast approach are those of the time of impact, so they are not reused.
        self.reuse_distance =
            if travel.length() > REUSE * lookahead.margin { free } else { free.max(REUSE * lookahead.margin) };
    }
}

impl Bodies {
    pub fn refresh_trees(&mut self) {
        self.broad.refresh(&self.store, self.awake.len());
    }

    /// Drops the pairs whose fat boxes have parted, and adds the new ones.
    pub(super) fn find_pairs(&mut self) {
        if !self.broad.pairs_are_stale {
            return;
        }
        self.refresh_trees();
        self.pairs.retain(|pair| self.broad.still_overlap(&self.store, pair.ids));
        self.sort_pairs();
        let mut found = self.broad.new_pairs(&self.store);
        let mut known = self.pairs.iter().map(|pair| pair_key(pair.ids)).peekable();
        found.retain(|&ids| {
            while known.next_if(|&known| known < pair_key(ids)).is_some() {}
            known.peek() != Some(&pair_key(ids))
        });
        let wanted: Vec<_> =
            found.into_par_iter().with_min_len(4 * TASK_PAIRS).filter(|&ids| self.is_wanted(ids)).collect();
        self.pairs.extend(wanted.into_iter().map(|ids| Pair::new(ids, 0.0, Vec::new())));
        self.sort_pairs();
    }

    fn is_wanted(&self, ids: [BodyId; 2]) -> bool {
        let [a, b] = ids.map(|id| &self.store[id]);
        let can_move = (a.is_dynamic() || b.is_dynamic()) && (a.awake_index().is_some() || b.awake_index().is_some());
        can_move && a.can_collide_with(b) && !a.joint_disables_collision(ids[1], &self.joints)
    }

    /// Sorts the pairs and removes repeats, keeping the earlier entry.
    pub(super) fn sort_pairs(&mut self) {
        self.pairs.sort_by_key(|pair| pair_key(pair.ids));
        self.pairs.dedup_by_key(|pair| pair.ids);
    }

    /// Forgets the pair of two awake bodies. The broad phase adds it again if they may still collide.
    pub(super) fn drop_pair(&mut self, a: BodyId, b: BodyId) {
        self.pairs.retain(|pair| pair.ids != [a.min(b), a.max(b)]);
    }

    pub(super) fn find_contacts(&mut self, level: Level, dt: f32) {
        let (bodies, step_motions) = (&self.store, &self.step_motions);
        let task = if self.has_awake_compounds { TASK_COMPOUND_PAIRS } else { TASK_PAIRS };
        self.pairs.par_chunks_mut(task).for_each(|pairs| {
            let mut scratch = Scratch::default();
            pairs.iter_mut().for_each(|pair| pair.update(level, bodies, step_motions, dt, &mut scratch));
        });
    }
}
