//! The broad phase: finds the pairs of bodies whose fat boxes overlap.
//!
//! As in Box2D, a fat box is a bounding box with room to spare, so that it seldom changes, and only the boxes that have
//! changed are queried. There are two loose octrees. That of the moving bodies is rebuilt whenever a box changes. That
//! of the resting ones (static, asleep or parked) is rebuilt rarely: a body that comes to rest stays in the moving tree
//! until such bodies have cost as much there as rebuilding the resting tree would.

use std::sync::OnceLock;

use glam::Vec3;
use rayon::prelude::*;
use slotmap::SecondaryMap;

use super::body::Body;
use super::narrow::CollisionShape;
use super::{BodyId, BroadPhase, Store};
use crate::geometry::{Aabb, Octree};

/// A fat box has room for this many more steps at the body's velocity, and for this many contact margins on each side.
const STEPS_AHEAD: f32 = 4.0;
const SPARE_MARGINS: f32 = 2.0;
/// The boxes that one task queries.
const TASK_BOXES: usize = 1024;

/// Bodies, their fat boxes, and an octree over those.
#[derive(Default)]
struct BoxTree {
    ids: Vec<BodyId>,
    boxes: Vec<Aabb>,
    tree: Octree,
}

impl BoxTree {
    /// Drops the bodies whose location is no longer `wanted`, and rebuilds the tree from the others' present boxes.
    fn rebuild(&mut self, method: BroadPhase, entries: &Entries, wanted: Location) {
        self.boxes.clear();
        let entry = |id: &BodyId| entries.get(*id).filter(|entry| entry.location == wanted);
        self.ids.retain(|id| entry(id).inspect(|entry| self.boxes.push(entry.fat)).is_some());
        if let BroadPhase::Octree { depth } = method {
            self.tree.rebuild(&self.boxes, depth.unwrap_or(Octree::DEEPEST));
        }
    }

    fn overlapping(&self, method: BroadPhase, bounds: &Aabb, visit: impl FnMut(usize)) {
        match method {
            BroadPhase::Octree { .. } => self.tree.overlapping(bounds, visit),
            BroadPhase::AllPairs => {
                (0..self.boxes.len()).filter(|&item| self.boxes[item].overlaps(bounds)).for_each(visit)
            }
        }
    }
}

/// Which list holds a body. Planes are unbounded, so they are in no tree.
#[derive(Clone, Copy, PartialEq)]
enum Location {
    Moving,
    Resting,
    Planes,
}

/// A body's entry in the broad phase. It is stored apart from the body so that the search for pairs stays in the cache.
#[derive(Clone, Copy)]
struct Entry {
    /// Its fat box.
    fat: Aabb,
    location: Location,
    /// Whether the box has changed since the last search for pairs.
    has_moved: bool,
}

type Entries = SecondaryMap<BodyId, Entry>;

#[derive(Default)]
pub struct Broad {
    method: BroadPhase,
    entries: Entries,
    moving: BoxTree,
    /// What a query makes of `moving` while that is stale.
    fresh_moving: OnceLock<BoxTree>,
    /// May still list bodies that have been removed or have started to move. `body_at` skips those.
    resting: BoxTree,
    planes: Vec<BodyId>,
    /// Whether the tree of `moving` must be rebuilt.
    stale: bool,
    /// Whether any pair may have begun or ended since the last search.
    pub pairs_are_stale: bool,
    /// The number of resting bodies in `moving`, summed over its rebuilds since `resting` was last rebuilt.
    idle_rebuilds: usize,
}

/// Whether a box reaches the solid side of `body`, if that is a plane. True for any other body.
fn crosses_plane(bounds: &Aabb, body: &Body) -> bool {
    let CollisionShape::Plane { normal } = body.collision_shape else { return true };
    let normal = body.rotation * normal;
    (bounds.center() - body.center).dot(normal) <= normal.abs().dot(bounds.size()) / 2.0
}

impl Broad {
    pub fn new(method: BroadPhase) -> Self {
        Self { method, ..Self::default() }
    }

    pub fn add(&mut self, id: BodyId, body: &Body) {
        let (fat, location, list) = match body.collision_shape {
            CollisionShape::Plane { .. } => (Aabb::EVERYTHING, Location::Planes, &mut self.planes),
            _ => (Aabb::EMPTY, Location::Moving, &mut self.moving.ids),
        };
        list.push(id);
        self.entries.insert(id, Entry { fat, location, has_moved: true });
    }

    pub fn remove(&mut self, id: BodyId) {
        self.planes.retain(|&plane| plane != id);
        self.entries.remove(id);
        self.pairs_are_stale = true;
    }

    /// A body's fat box and its `has_moved`, for a snapshot.
    pub fn saved_entry(&self, id: BodyId) -> (Aabb, bool) {
        (self.entries[id].fat, self.entries[id].has_moved)
    }

    /// Starts again from what [`saved_entry`](Self::saved_entry) gave for each body.
    pub fn restore(&mut self, bodies: &Store, boxes: impl Iterator<Item = (Aabb, bool)>) {
        *self = Self { stale: true, pairs_are_stale: true, ..Self::new(self.method) };
        for ((id, body), (fat, has_moved)) in bodies.iter().zip(boxes) {
            self.add(id, body);
            self.entries[id] = Entry { fat, has_moved, ..self.entries[id] };
        }
    }

    /// The cells of the two trees that hold anything.
    #[cfg(feature = "viewer")]
    pub fn cells(&self) -> impl Iterator<Item = Aabb> {
        self.moving.tree.cells().into_iter().chain(self.resting.tree.cells())
    }

    pub fn fat(&self, id: BodyId) -> Aabb {
        self.entries[id].fat
    }

    /// Makes a body's fat box enclose its expected motion over a step of `dt`.
    pub fn enclose(&mut self, id: BodyId, body: &Body, dt: f32) {
        let travel = (body.velocity + body.acceleration * dt) * dt;
        let fat = &mut self.entries[id].fat;
        let needed = body.bounds().swept(travel).grown(body.margin() + body.arc_in(dt));
        // The box is also replaced when it is far too large, as after the body has slowed down.
        let fattened = needed.swept(travel * STEPS_AHEAD).grown(SPARE_MARGINS * body.margin());
        if !fat.contains(&needed) || fat.size().element_sum() > 2.0 * fattened.size().element_sum() {
            *fat = fattened;
            self.mark_moved(id);
        }
    }

    /// After a step, renews the fat box of a body that contacts or joints have pushed out of it.
    pub fn keep_enclosed(&mut self, id: BodyId, body: &Body, dt: f32) {
        if !self.fat(id).contains(&body.bounds()) {
            self.enclose(id, body, dt);
        }
    }

    /// Queues a body for the next search for pairs.
    pub fn mark_moved(&mut self, id: BodyId) {
        let entry = &mut self.entries[id];
        if entry.location == Location::Resting {
            entry.location = Location::Moving;
            self.moving.ids.push(id);
        }
        entry.has_moved = true;
        self.stale = true;
        self.fresh_moving.take();
        self.pairs_are_stale = true;
    }

    /// Brings the trees up to date. `awake` is the number of awake bodies.
    pub fn refresh(&mut self, bodies: &Store, awake: usize) {
        if !std::mem::take(&mut self.stale) {
            return;
        }
        self.idle_rebuilds += self.moving.ids.len().saturating_sub(awake);
        if self.idle_rebuilds > self.resting.ids.len() {
            self.resting
                .ids
                .retain(|&id| self.entries.get(id).is_some_and(|entry| entry.location == Location::Resting));
            for &id in &self.moving.ids {
                if let Some(entry) =
                    self.entries.get_mut(id).filter(|entry| !entry.has_moved && bodies[id].awake_index().is_none())
                {
                    entry.location = Location::Resting;
                    self.resting.ids.push(id);
                }
            }
            self.resting.rebuild(self.method, &self.entries, Location::Resting);
            self.idle_rebuilds = 0;
        }
        self.moving.rebuild(self.method, &self.entries, Location::Moving);
    }

    fn moving_now(&self) -> &BoxTree {
        let made = || {
            let mut tree = BoxTree { ids: self.moving.ids.clone(), ..BoxTree::default() };
            tree.rebuild(self.method, &self.entries, Location::Moving);
            tree
        };
        if self.stale { self.fresh_moving.get_or_init(made) } else { &self.moving }
    }

    /// Visits each body whose fat box overlaps `bounds`, and each plane that `bounds` crosses.
    pub fn overlapping(&self, bodies: &Store, bounds: &Aabb, mut visit: impl FnMut(BodyId)) {
        self.planes.iter().filter(|&&id| crosses_plane(bounds, &bodies[id])).for_each(|&id| visit(id));
        for (index, location) in [(self.moving_now(), Location::Moving), (&self.resting, Location::Resting)] {
            index.overlapping(self.method, bounds, |item| {
                self.body_at(index, item, location).into_iter().for_each(&mut visit)
            });
        }
    }

    /// The body of a tree's item, unless it has been removed or is now in the other tree.
    fn body_at(&self, index: &BoxTree, item: usize, location: Location) -> Option<BodyId> {
        Some(index.ids[item]).filter(|&id| self.entries.get(id).is_some_and(|entry| entry.location == location))
    }

    /// Visits each body that a ray may hit within `max_distance`. `visit` returns the new `max_distance`.
    pub fn cast_ray(&self, origin: Vec3, direction: Vec3, mut max_distance: f32, mut visit: impl FnMut(BodyId) -> f32) {
        self.planes.iter().for_each(|&id| max_distance = visit(id));
        for (index, location) in [(self.moving_now(), Location::Moving), (&self.resting, Location::Resting)] {
            let so_far = max_distance;
            let mut visit_item = |item: usize| {
                max_distance = self.body_at(index, item, location).map_or(max_distance, &mut visit);
                max_distance
            };
            match self.method {
                BroadPhase::Octree { .. } => index.tree.cast_ray(origin, direction, so_far, visit_item),
                BroadPhase::AllPairs => (0..index.ids.len()).for_each(|item| _ = visit_item(item)),
            }
        }
    }

    /// Whether both bodies still exist, and their fat boxes overlap.
    pub fn still_overlap(&self, bodies: &Store, [a, b]: [BodyId; 2]) -> bool {
        let (Some(first), Some(second)) = (self.entries.get(a), self.entries.get(b)) else { return false };
        match (first.location, second.location) {
            _ if !(first.has_moved || second.has_moved) => true,
            (Location::Planes, _) => crosses_plane(&second.fat, &bodies[a]),
            (_, Location::Planes) => crosses_plane(&first.fat, &bodies[b]),
            _ => first.fat.overlaps(&second.fat),
        }
    }

    /// The overlapping pairs in which a box has changed, sorted by [`pair_key`]. The trees must be up to date.
    pub fn new_pairs(&mut self, bodies: &Store) -> Vec<[BodyId; 2]> {
        let look_up = |id: BodyId, pairs: &mut Vec<[BodyId; 2]>| {
            let Some(entry) = self.entries.get(id).filter(|entry| entry.has_moved) else { return };
            self.overlapping(bodies, &entry.fat, |other| {
                let is_reported_here = id < other || !self.entries[other].has_moved;
                pairs.extend(
                    (is_reported_here
                        && (entry.location != Location::Planes || self.still_overlap(bodies, [id, other])))
                    .then_some([id.min(other), id.max(other)]),
                );
            });
        };
        // Querying in Morton order is kinder to the cache: each query visits much the same nodes as the last.
        let count = self.moving.ids.len();
        let moving_body = |rank| {
            self.moving.ids[if self.method == BroadPhase::AllPairs { rank } else { self.moving.tree.item_at(rank) }]
        };
        let task = |first: usize| {
            let mut pairs = Vec::new();
            (first..count.min(first + TASK_BOXES)).for_each(|rank| look_up(moving_body(rank), &mut pairs));
            pairs
        };
        let mut pairs: Vec<[BodyId; 2]> = (0..count).into_par_iter().step_by(TASK_BOXES).flat_map_iter(task).collect();
        self.planes.iter().for_each(|&id| look_up(id, &mut pairs));
        pairs.par_sort_unstable_by_key(|&ids| pair_key(ids));
        for &id in self.moving.ids.iter().chain(&self.planes) {
            self.entries.get_mut(id).into_iter().for_each(|entry| entry.has_moved = false);
        }
        self.pairs_are_stale = false;
        pairs
    }
}

/// A body's index in the store. It is unique among the bodies that exist at one time.
pub fn number(id: BodyId) -> u32 {
    slotmap::Key::data(&id).as_ffi() as u32
}

/// The sort key of a pair, whose lower id is first.
pub fn pair_key(ids: [BodyId; 2]) -> u64 {
    u64::from(number(ids[0])) << 32 | u64::from(number(ids[1]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Boxes of every awkward kind: on a coarse grid, so coincident and just touching; huge; flat; and far off.
    fn boxes() -> impl Strategy<Value = Aabb> {
        let coordinate = prop_oneof![6 => -20f32..20.0, 3 => (-2..2).prop_map(|whole| whole as f32), 1 => -1e7f32..1e7];
        let half = prop_oneof![6 => 0f32..3.0, 2 => Just(0.5f32), 1 => Just(0f32), 1 => 0f32..1e7];
        let near = (prop::array::uniform3(-20f32..20.0), 0f32..2.0).prop_map(|(center, half)| (center, [half; 3]));
        let any = (prop::array::uniform3(coordinate), prop::array::uniform3(half));
        prop_oneof![4 => near, 1 => any, 1 => Just(([1.0; 3], [0.5; 3]))]
            .prop_map(|(center, half)| Aabb::around(center.into(), half.into()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_octree_finds_the_same_pairs_as_all_pairs(boxes in prop::collection::vec(boxes(), 0..400), depth in 0..=Octree::DEEPEST) {
            let mut keys = slotmap::SlotMap::<BodyId, ()>::default();
            let mut index = BoxTree { ids: boxes.iter().map(|_| keys.insert(())).collect(), boxes, tree: Octree::default() };
            index.tree.rebuild(&index.boxes, depth);
            for bounds in &index.boxes {
                let [found, wanted] = [BroadPhase::default(), BroadPhase::AllPairs].map(|method| {
                    let mut ids = Vec::new();
                    index.overlapping(method, bounds, |item| ids.push(index.ids[item]));
                    ids.sort_unstable();
                    ids
                });
                prop_assert_eq!(found, wanted);
            }
        }
    }
}
