//! The broad phase: which bodies' fat boxes overlap.
//!
//! There are two trees: one of the movers, built again whenever a box changes, and one of all that stays where it is.
//! A body that stops lingers among the movers until such bodies have cost as much as building the other tree again.

use glam::Vec3;
use rayon::prelude::*;

use super::body::Body;
use super::narrow::Solid;
use super::{BodyId, BroadPhase, Store};
use crate::geometry::{Aabb, Octree};

/// A fat box has room for this many more steps at the body's velocity, and for this many margins all round.
const STEPS_AHEAD: f32 = 4.0;
const SPARE_MARGINS: f32 = 2.0;
/// The boxes that one task looks up.
const TASK_BOXES: usize = 512;

/// Bodies, their boxes, and a tree over those.
#[derive(Default)]
struct Index {
    ids: Vec<BodyId>,
    boxes: Vec<Aabb>,
    tree: Octree,
}

impl Index {
    fn rebuild(&mut self, method: BroadPhase, bodies: &Store) {
        self.boxes.clear();
        self.boxes.extend(self.ids.iter().map(|&id| bodies[id].fat));
        if let BroadPhase::Octree { depth } = method {
            self.tree.rebuild(&self.boxes, depth.unwrap_or(Octree::DEEPEST));
        }
    }

    fn overlapping(&self, method: BroadPhase, bounds: &Aabb, mut visit: impl FnMut(BodyId)) {
        match method {
            BroadPhase::Octree { .. } => self.tree.overlapping(bounds, |index| visit(self.ids[index])),
            BroadPhase::AllPairs => self
                .boxes
                .iter()
                .zip(&self.ids)
                .filter(|(other, _)| other.overlaps(bounds))
                .for_each(|(_, &id)| visit(id)),
        }
    }
}

#[derive(Default)]
pub struct Broad {
    method: BroadPhase,
    movers: Index,
    /// Also holds bodies that have since been removed or become movers.
    stayers: Index,
    planes: Vec<BodyId>,
    /// Whether `movers` is out of date.
    stale: bool,
    /// The bodies that have been built into `movers` while still, since `stayers` was built.
    wasted: usize,
    /// The bodies whose pairs have yet to be looked for.
    new: Vec<BodyId>,
}

impl Broad {
    pub fn new(method: BroadPhase) -> Self {
        Self { method, ..Self::default() }
    }

    /// Makes a body's fat box hold it throughout a step of `dt`.
    pub fn enclose(&mut self, id: BodyId, body: &mut Body, dt: f32) {
        let travel = (body.velocity + body.acceleration * dt) * dt;
        let needed = body.solid.bounds(&body.pose(Vec3::ZERO)).swept(travel).grown(body.margin() + body.swing_in(dt));
        // One that has slowed is not left with the box of its top speed.
        let roomy = needed.swept(travel * STEPS_AHEAD).grown(SPARE_MARGINS * body.margin());
        if !body.fat.contains(&needed) || body.fat.size().element_sum() > 2.0 * roomy.size().element_sum() {
            body.fat = roomy;
            self.look_again(id, body);
        }
    }

    /// Makes sure that a body which has left its expected way is still in its fat box.
    pub fn hold(&mut self, id: BodyId, body: &mut Body, dt: f32) {
        if !body.fat.contains(&body.solid.bounds(&body.pose(Vec3::ZERO))) {
            self.enclose(id, body, dt);
        }
    }

    /// Has a body's pairs looked for in the next step.
    pub fn look_again(&mut self, id: BodyId, body: &mut Body) {
        if !std::mem::replace(&mut body.is_mover, true) {
            if let Solid::Plane { .. } = body.solid { self.planes.push(id) } else { self.movers.ids.push(id) }
        }
        if !std::mem::replace(&mut body.is_new, true) {
            self.new.push(id);
        }
        self.stale = true;
    }

    pub fn forget(&mut self, id: BodyId) {
        self.planes.retain(|&plane| plane != id);
        self.new.push(id);
    }

    /// Whether any pair may have begun or ended.
    pub fn has_news(&self) -> bool {
        !self.new.is_empty()
    }

    /// Brings the trees up to date.
    pub fn refresh(&mut self, bodies: &mut Store) {
        if !std::mem::take(&mut self.stale) {
            return;
        }
        self.movers
            .ids
            .retain(|&id| bodies.get(id).inspect(|body| self.wasted += usize::from(body.place().is_none())).is_some());
        if self.wasted > self.stayers.ids.len() {
            self.stayers.ids.retain(|&id| bodies.get(id).is_some_and(|body| !body.is_mover));
            for id in self.movers.ids.extract_if(.., |id| bodies[*id].place().is_none()).collect::<Vec<_>>() {
                bodies[id].is_mover = false;
                self.stayers.ids.push(id);
            }
            self.stayers.rebuild(self.method, bodies);
            self.wasted = 0;
        }
        self.movers.rebuild(self.method, bodies);
    }

    /// Visits each body whose fat box meets `bounds`, and every plane. The trees must be up to date.
    pub fn overlapping<'a>(&self, bodies: &'a Store, bounds: &Aabb, mut visit: impl FnMut(BodyId, &'a Body)) {
        self.planes.iter().for_each(|&id| visit(id, &bodies[id]));
        for (index, of_movers) in [(&self.movers, true), (&self.stayers, false)] {
            index.overlapping(self.method, bounds, |id| {
                bodies.get(id).into_iter().filter(|body| body.is_mover == of_movers).for_each(|body| visit(id, body));
            });
        }
    }

    /// Visits each body that a ray may meet within its reach. `visit` gives the reach from then on.
    pub fn along(
        &self,
        bodies: &Store,
        origin: Vec3,
        direction: Vec3,
        mut reach: f32,
        mut visit: impl FnMut(BodyId, &Body) -> f32,
    ) {
        self.planes.iter().for_each(|&id| reach = visit(id, &bodies[id]));
        for (index, of_movers) in [(&self.movers, true), (&self.stayers, false)] {
            let so_far = reach;
            let mut meet = |item: usize| {
                let body = bodies.get(index.ids[item]).filter(|body| body.is_mover == of_movers);
                reach = body.map_or(reach, |body| visit(index.ids[item], body));
                reach
            };
            match self.method {
                BroadPhase::Octree { .. } => index.tree.along(origin, direction, so_far, meet),
                BroadPhase::AllPairs => (0..index.ids.len()).for_each(|item| _ = meet(item)),
            }
        }
    }

    /// The pairs that `wanted` accepts among those with a box that has changed: sorted, and the lower body first.
    pub fn new_pairs(
        &mut self,
        bodies: &mut Store,
        wanted: impl Fn(&Body, BodyId, &Body) -> bool + Sync,
    ) -> Vec<[BodyId; 2]> {
        self.refresh(bodies);
        let (store, broad) = (&*bodies, &*self);
        let look_up = |ids: &[BodyId]| {
            let mut pairs = Vec::new();
            for (id, body) in ids.iter().filter_map(|&id| Some((id, store.get(id)?))) {
                broad.overlapping(store, &body.fat, |other_id, other| {
                    if (id < other_id || !other.is_new) && id != other_id && wanted(body, other_id, other) {
                        pairs.push([id.min(other_id), id.max(other_id)]);
                    }
                });
            }
            pairs
        };
        let mut pairs: Vec<[BodyId; 2]> = self.new.par_chunks(TASK_BOXES).flat_map_iter(look_up).collect();
        pairs.sort_unstable();
        for id in self.new.drain(..) {
            bodies.get_mut(id).into_iter().for_each(|body| body.is_new = false);
        }
        pairs
    }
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
            let mut index = Index { ids: boxes.iter().map(|_| keys.insert(())).collect(), boxes, tree: Octree::default() };
            index.tree.rebuild(&index.boxes, depth);
            for bounds in &index.boxes {
                let [found, wanted] = [BroadPhase::default(), BroadPhase::AllPairs].map(|method| {
                    let mut ids = Vec::new();
                    index.overlapping(method, bounds, |id| ids.push(id));
                    ids.sort_unstable();
                    ids
                });
                prop_assert_eq!(found, wanted);
            }
        }
    }
}
