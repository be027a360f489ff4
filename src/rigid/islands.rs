//! Islands: groups of bodies that touch or are joined. They wake, sleep, park and are solved together.

use glam::Vec3;
use rayon::prelude::*;

use super::body::{Activity, Body};
use super::joint::{Owner, Tie};
use super::pair::{Move, Pair, Stir};
use super::solver::Batch;
use super::{Bodies, BodyId, Motion};
use crate::geometry::Aabb;

/// An island sleeps once all its bodies have been nearly still for this long (s).
const SLEEP_TIME: f32 = 0.5;
/// A batch takes islands until it has this many contacts and links: enough to fill its lanes and to be worth a task.
const BATCH_SIZE: u32 = 256;

/// The fewest bodies that are worth a task.
const TASK_BODIES: usize = 4096;

slotmap::new_key_type! {
    pub struct IslandId;
}

/// An island that is not being stepped, with the contacts that it will go on from.
#[derive(Default)]
pub struct Island {
    pub bodies: Vec<BodyId>,
    pub pairs: Vec<Pair>,
}

/// What is known of a group of awake bodies. It is right only at the group's root.
#[derive(Clone, Copy)]
struct Group {
    parent: u32,
    /// Its contacts and links.
    size: u32,
    restless: bool,
    in_region: bool,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Undecided,
    Free,
    Solved(u32),
    Stopped(Activity),
}

struct Groups(Vec<Group>);

impl Groups {
    fn root(&mut self, mut place: usize) -> usize {
        while self.0[place].parent as usize != place {
            self.0[place].parent = self.0[self.0[place].parent as usize].parent;
            place = self.0[place].parent as usize;
        }
        place
    }

    /// Notes a contact or a link between two bodies.
    fn join(&mut self, bodies: [Option<&Body>; 2]) {
        let [a, b] = bodies
            .map(|body| body.filter(|body| body.is_dynamic()).and_then(Body::place).map(|place| self.root(place)));
        let (Some(first), Some(second)) = (a.or(b), b.or(a)) else { return };
        let (root, other) = (first.min(second), self.0[first.max(second)]);
        self.0[first.max(second)].parent = root as u32;
        let group = &mut self.0[root];
        group.size += 1 + if first != second { other.size } else { 0 };
        group.in_region |= other.in_region;
        group.restless |=
            other.restless || bodies.into_iter().flatten().any(|body| !body.is_dynamic() && body.place().is_some());
    }

    fn fate(&mut self, body: &Body) -> Option<Fate> {
        let root = self.root(body.place().filter(|_| body.is_dynamic())?);
        Some(self.0[root].fate)
    }
}

impl Bodies {
    pub(super) fn make_awake(&mut self, id: BodyId) {
        self.store[id].activity = Activity::Awake(self.awake.len() as u32);
        self.awake.push(id);
        self.broad.look_again(id);
    }

    /// Has a body stepped again, with its island, if it is asleep or parked.
    pub(super) fn wake(&mut self, id: BodyId) {
        let (Activity::Asleep(island) | Activity::Parked(island)) = self.store[id].activity else { return };
        let Island { bodies, pairs } = self.islands.remove(island).unwrap_or_default();
        for id in bodies {
            if let Activity::Asleep(_) = self.store[id].activity {
                self.store[id].still_for = 0.0;
            }
            self.make_awake(id);
        }
        self.pairs.extend(pairs.into_iter().filter(|pair| pair.ids.iter().all(|&id| self.store.contains_key(id))));
    }

    pub(super) fn wake_within(&mut self, bounds: &Aabb, wanted: impl Fn(&Body) -> bool) {
        if self.islands.is_empty() {
            return;
        }
        self.refresh_trees();
        let mut found = Vec::new();
        self.broad.overlapping(&self.store, bounds, |id| found.extend(wanted(&self.store[id]).then_some(id)));
        found.sort_unstable();
        found.into_iter().for_each(|id| self.wake(id));
    }

    /// Wakes whatever an awake body touches, is joined to or stands on, and lists the links of this step.
    pub(super) fn wake_neighbours(&mut self, dt: f32) {
        let (known_pairs, mut next_pair, mut next_body, mut next_tie) = (self.pairs.len(), 0, 0, 0);
        let mut uncast: Vec<_> = self.vehicles.keys().collect();
        let mut joints = Vec::new();
        self.ties.clear();
        loop {
            if let Some(pair) = self.pairs.get(next_pair).filter(|_| !self.islands.is_empty()) {
                next_pair += 1;
                if !pair.manifolds.is_empty() && pair.ids.iter().any(|&id| self.store[id].place().is_some()) {
                    pair.ids.into_iter().for_each(|id| self.wake(id));
                }
            } else if let Some(&id) = self.awake.get(next_body).filter(|_| !self.joints.is_empty()) {
                next_body += 1;
                let first = joints.len();
                joints.extend_from_slice(&self.store[id].joints);
                joints[first..]
                    .iter()
                    .for_each(|&joint| self.joints[joint].ids().into_iter().flatten().for_each(|id| self.wake(id)));
            } else if let Some(tie) = self.ties.get(next_tie) {
                next_tie += 1;
                tie.ids.into_iter().flatten().for_each(|id| self.wake(id));
            } else {
                let ready: Vec<_> =
                    uncast.extract_if(.., |id| self.store[self.vehicles[*id].def.body].place().is_some()).collect();
                if ready.is_empty() {
                    break;
                }
                self.refresh_trees();
                ready.into_iter().for_each(|id| self.tie_wheels(id, dt));
            }
        }
        joints.sort_unstable();
        joints.dedup();
        let tie =
            |id| Tie { ids: self.joints[id].ids(), link: self.joints[id].link(&self.store), owner: Owner::Joint(id) };
        self.ties.extend(joints.into_iter().map(tie));
        if self.pairs.len() > known_pairs {
            self.sort_pairs();
        }
    }

    /// Stops the islands that are due to sleep or park, and shares the rest out among the batches and `free`.
    pub(super) fn plan_islands(&mut self) {
        let group = |(place, &id): (u32, &BodyId)| {
            let body = &self.store[id];
            let restless = !self.sleep || body.still_for < SLEEP_TIME;
            let fate = match body.motion {
                Motion::Dynamic => Fate::Undecided,
                _ if body.velocity != Vec3::ZERO || body.spin != Vec3::ZERO || self.tours.contains_key(&id) => {
                    Fate::Free
                }
                _ => Fate::Stopped(Activity::Fixed),
            };
            Group { parent: place, size: 0, restless, in_region: self.active_cells.holds(body.center), fate }
        };
        let mut groups = Groups(
            (0..self.awake.len() as u32)
                .into_par_iter()
                .zip(&self.awake)
                .with_min_len(TASK_BODIES)
                .map(group)
                .collect(),
        );
        let touching = self.pairs.iter().filter(|pair| !pair.manifolds.is_empty()).map(|pair| pair.ids.map(Some));
        for ids in touching.chain(self.ties.iter().map(|tie| tie.ids)) {
            groups.join(ids.map(|id| id.map(|id| &self.store[id])));
        }
        for tie in self.ties.iter().filter(|tie| tie.link.is_driven()) {
            for place in tie.ids.into_iter().flatten().filter_map(|id| self.store[id].place()) {
                let root = groups.root(place);
                groups.0[root].restless = true;
            }
        }
        for place in self.engaged.iter().filter_map(|&id| self.store[id].place()) {
            let root = groups.root(place);
            groups.0[root].size += 1;
        }
        if self.decide(&mut groups) {
            self.stop(&mut groups);
            return self.plan_islands();
        }
        let mut batch_of =
            |ids: [Option<BodyId>; 2]| match ids.into_iter().flatten().find_map(|id| groups.fate(&self.store[id])) {
                Some(Fate::Solved(batch)) => Some(batch as usize),
                _ => None,
            };
        for (index, pair) in (0..).zip(&self.pairs).filter(|(_, pair)| !pair.manifolds.is_empty()) {
            batch_of(pair.ids.map(Some)).into_iter().for_each(|batch| self.batches[batch].pairs.push(index));
        }
        for (index, tie) in (0..).zip(&self.ties) {
            batch_of(tie.ids).into_iter().for_each(|batch| self.batches[batch].ties.push(index));
        }
    }

    /// Gives each group its fate, and says whether any is to stop.
    fn decide(&mut self, groups: &mut Groups) -> bool {
        self.batches.iter_mut().for_each(Batch::clear);
        self.free.clear();
        self.slots.clear();
        let (mut batches, mut filled, mut any_stops) = (0, BATCH_SIZE, false);
        for (place, &id) in self.awake.iter().enumerate() {
            let root = groups.root(place);
            let group = &mut groups.0[root];
            group.fate = match group.fate {
                Fate::Undecided if !group.restless => {
                    Fate::Stopped(Activity::Asleep(self.islands.insert(Island::default())))
                }
                Fate::Undecided if !group.in_region => {
                    Fate::Stopped(Activity::Parked(self.islands.insert(Island::default())))
                }
                Fate::Undecided if group.size == 0 => Fate::Free,
                Fate::Undecided => {
                    if filled >= BATCH_SIZE {
                        (batches, filled) = (batches + 1, 0);
                    }
                    filled += group.size;
                    Fate::Solved(batches as u32 - 1)
                }
                decided => decided,
            };
            self.batches.resize_with(self.batches.len().max(batches), Batch::default);
            self.slots.push(0);
            match group.fate {
                Fate::Solved(batch) => {
                    let members = &mut self.batches[batch as usize].members;
                    members.push(id);
                    self.slots[place] = members.len() as u32;
                }
                Fate::Stopped(_) => any_stops = true,
                _ => self.free.push(id),
            }
        }
        self.batches.truncate(batches);
        any_stops
    }

    /// Takes the groups that are to stop, and their pairs and links, out of the step.
    fn stop(&mut self, groups: &mut Groups) {
        for (place, id) in std::mem::take(&mut self.awake).into_iter().enumerate() {
            let (root, body) = (groups.root(place), &mut self.store[id]);
            let Fate::Stopped(activity) = groups.0[root].fate else {
                body.activity = Activity::Awake(self.awake.len() as u32);
                self.awake.push(id);
                continue;
            };
            (body.activity, self.stirs[id]) = (activity, Stir::new(body, Move::default(), 0.0));
            if let Activity::Asleep(_) = activity {
                (body.velocity, body.spin) = (Vec3::ZERO, Vec3::ZERO);
            }
            body.island().into_iter().for_each(|island| self.islands[island].bodies.push(id));
        }
        let bodies = &self.store;
        self.ties.retain(|tie| tie.ids.into_iter().flatten().any(|id| bodies[id].place().is_some()));
        for pair in self.pairs.extract_if(.., |pair| pair.ids.iter().all(|&id| bodies[id].place().is_none())) {
            // A pair between two islands is found again when either wakes.
            let [a, b] = pair.ids.map(|id| &bodies[id]);
            let is_own = a.island() == b.island()
                || !pair.manifolds.is_empty()
                || [a.motion, b.motion].contains(&Motion::Static);
            if let Some(island) = a.island().or(b.island()).filter(|_| is_own) {
                self.islands[island].pairs.push(pair);
            }
        }
    }
}
