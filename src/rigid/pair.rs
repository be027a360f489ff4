//! Two bodies that are near each other, and their contacts.

use glam::Vec3;
use rayon::prelude::*;

use super::body::Body;
use super::narrow::{self, Manifold, Reach, Solid, Touch};
use super::{Bodies, BodyId, Store};

/// Contacts are found again once the bodies have moved by this share of the margin. Until then the solver's own
/// account of each gap is good to second order.
const REUSE: f32 = 0.1;
/// A manifold inherits from one whose normal was within this cosine of its own.
const SAME_CONTACT: f32 = 0.9;
/// The pairs in one task.
const TASK_PAIRS: usize = 256;

pub struct Pair {
    /// The lower first.
    pub ids: [BodyId; 2],
    /// How much more they may move against each other before their contacts are found again (m).
    slack: f32,
    pub manifolds: Vec<Manifold>,
}

/// What one task reuses from pair to pair.
#[derive(Default)]
struct Scratch {
    touches: Vec<Touch>,
    old: Vec<Manifold>,
}

impl Pair {
    fn update(&mut self, bodies: &Store, dt: f32, scratch: &mut Scratch) {
        let [a, b] = self.ids.map(|id| &bodies[id]);
        let (travel, swing) = ((b.velocity - a.velocity) * dt, a.swing_in(dt) + b.swing_in(dt));
        self.slack -= a.moved.0.distance(b.moved.0) + a.moved.1 + b.moved.1;
        if self.slack > travel.length() + swing {
            return;
        }
        // A support can stop either body, so their accelerations do not cancel.
        let pull = a.acceleration.length().max(b.acceleration.length()) * dt * dt;
        let reach = Reach { margin: a.margin().min(b.margin()), travel, swing: swing + pull };
        // Near the smaller body, numbers are small and so exact.
        let (smaller, about) = if a.reach <= b.reach { (0, a.center) } else { (1, b.center) };
        let clearance =
            narrow::collide((&a.solid, &a.pose(about)), (&b.solid, &b.pose(about)), &reach, &mut scratch.touches);
        scratch.old.clear();
        scratch.old.append(&mut self.manifolds);
        narrow::gather(&mut scratch.touches, [a.center - about, b.center - about], &reach, &mut self.manifolds);
        for old in &scratch.old {
            let likeness = |new: &Manifold| new.normal.dot(old.normal);
            let heir = self.manifolds.iter_mut().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            heir.filter(|heir| likeness(heir) > SAME_CONTACT).into_iter().for_each(|heir| heir.inherit(old, smaller));
        }
        let free = if self.manifolds.is_empty() { clearance - reach.margin - pull } else { 0.0 };
        // What was found for a fast approach is not for keeping.
        self.slack = if travel.length() > REUSE * reach.margin { free } else { free.max(REUSE * reach.margin) };
    }
}

fn boxes_meet(a: &Body, b: &Body) -> bool {
    let reaches_plane = |body: &Body, plane: &Body| {
        let Solid::Plane { normal } = plane.solid else { return true };
        let normal: Vec3 = plane.rotation * normal;
        (body.fat.center() - plane.center).dot(normal) <= normal.abs().dot(body.fat.size()) / 2.0
    };
    a.fat.overlaps(&b.fat) && reaches_plane(a, b) && reaches_plane(b, a)
}

impl Bodies {
    /// Brings the list of pairs up to date with the boxes.
    pub(super) fn find_pairs(&mut self) {
        if !self.broad.has_news() {
            return;
        }
        let joints = &self.joints;
        let wanted = |a: &Body, b_id: BodyId, b: &Body| {
            (a.is_dynamic() || b.is_dynamic())
                && (a.place().is_some() || b.place().is_some())
                && boxes_meet(a, b)
                && a.may_touch(b)
                && !a.is_kept_from(b_id, joints)
        };
        let bodies = &self.store;
        self.pairs.retain(|pair| match pair.ids.map(|id| bodies.get(id)) {
            [Some(a), Some(b)] => !(a.is_new || b.is_new) || wanted(a, pair.ids[1], b),
            _ => false,
        });
        let found = self.broad.new_pairs(&mut self.store, wanted);
        self.pairs.extend(found.into_iter().map(|ids| Pair { ids, slack: 0.0, manifolds: Vec::new() }));
        self.sort_pairs();
    }

    /// Of two entries for one pair, the earlier is kept.
    pub(super) fn sort_pairs(&mut self) {
        self.pairs.sort_by_key(|pair| pair.ids);
        self.pairs.dedup_by_key(|pair| pair.ids);
    }

    pub(super) fn find_contacts(&mut self, dt: f32) {
        let bodies = &self.store;
        self.pairs.par_chunks_mut(TASK_PAIRS).for_each(|pairs| {
            let mut scratch = Scratch::default();
            pairs.iter_mut().for_each(|pair| pair.update(bodies, dt, &mut scratch));
        });
    }
}
