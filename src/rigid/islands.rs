//! Islands: the connected components of the graph whose nodes are dynamic bodies, and whose edges are contacts and
//! constraints. An island wakes, sleeps, parks and is solved as a whole.
//!
//! The awake islands are found anew in each step by union-find, one of the methods in Catto, "Simulation Islands"
//! (2023). Only those that are asleep or parked are stored.

use glam::Vec3;
use rayon::prelude::*;

use super::body::{Activity, Body};
use super::contact_mode::ContactMode;
use super::joint::{ActiveConstraint, Owner};
use super::pair::{Move, Pair, StepMotion};
use super::solver::Batch;
use super::substepping::{Estimator, Substepping};
use super::{Bodies, BodyId, Motion};
use crate::geometry::{Aabb, DeformingMesh};

/// An island sleeps once all its bodies have been nearly still for this long (s).
pub const TIME_TO_SLEEP: f32 = 0.5;
/// A batch takes islands until it has this many contacts and constraints: enough to fill its SIMD lanes and to be worth
/// a task.
const BATCH_SIZE: u32 = 256;

/// The fewest bodies, and islands, that are worth a task.
const TASK_BODIES: usize = 4096;
const TASK_ISLANDS: usize = 256;

slotmap::new_key_type! {
    pub struct IslandId;
}

/// An island that is asleep or parked, with the contacts that it will resume from.
#[derive(Default)]
pub struct Island {
    pub bodies: Vec<BodyId>,
    pub pairs: Vec<Pair>,
}

/// An awake body in the union-find forest. All but `parent` describes its island, and is valid only at the root.
#[derive(Clone, Copy)]
struct IslandNode {
    parent: u32,
    /// The number of contacts and constraints.
    size: u32,
    /// Whether a body is not yet due to sleep, or something drives the island: a motor, a kinematic body, or points.
    stays_awake: bool,
    /// Whether a body is in the active region.
    in_region: bool,
    /// Whether it may need more substeps. A lone body that lies or slides on immovable things never does.
    needs_estimate: bool,
    substepping: Substepping,
    assignment: Assignment,
}

/// What becomes of an island in this step.
#[derive(Clone, Copy, PartialEq)]
enum Assignment {
    Undecided,
    /// A lone body that needs no solver.
    Free,
    /// It goes to the batch with this index.
    Solved(u32),
    /// It leaves the list of awake bodies.
    Inactive(Activity),
}

/// Indexed like the list of awake bodies.
struct UnionFind(Vec<IslandNode>);

impl UnionFind {
    fn root(&mut self, mut body_index: usize) -> usize {
        while self.0[body_index].parent as usize != body_index {
            self.0[body_index].parent = self.0[self.0[body_index].parent as usize].parent;
            body_index = self.0[body_index].parent as usize;
        }
        body_index
    }

    /// Adds an edge between two bodies, and returns the root of their island. None if neither is dynamic and awake.
    fn join(&mut self, bodies: [Option<&Body>; 2], needs_estimate: bool) -> Option<u32> {
        let [a, b] = bodies.map(|body| {
            body.filter(|body| body.is_dynamic()).and_then(Body::awake_index).map(|body_index| self.root(body_index))
        });
        let (first, second) = (a.or(b)?, b.or(a)?);
        let (root, other) = (first.min(second), self.0[first.max(second)]);
        self.0[first.max(second)].parent = root as u32;
        let node = &mut self.0[root];
        node.size += 1 + if first != second { other.size } else { 0 };
        node.in_region |= other.in_region;
        node.needs_estimate |= other.needs_estimate || needs_estimate || first != second;
        node.stays_awake |= other.stays_awake
            || bodies.into_iter().flatten().any(|body| !body.is_dynamic() && body.awake_index().is_some());
        Some(root as u32)
    }

    /// The batch that solves the awake body at `index`.
    fn batch(&mut self, body_index: u32) -> Option<usize> {
        let root = self.root(body_index as usize);
        if let Assignment::Solved(batch) = self.0[root].assignment { Some(batch as usize) } else { None }
    }
}

/// The indices that go with `root`, in a sorted list of (root, index).
fn indices_of(items: &[(u32, u32)], root: u32) -> impl Iterator<Item = usize> + Clone {
    let own = items[items.partition_point(|item| item.0 < root)..].iter().take_while(move |item| item.0 == root);
    own.map(|&(_, index)| index as usize)
}

impl Bodies {
    pub(super) fn make_awake(&mut self, id: BodyId) {
        self.store[id].activity = Activity::Awake(self.awake.len() as u32);
        self.awake.push(id);
        self.broad.mark_moved(id);
    }

    /// Wakes a body's whole island, if it is asleep or parked.
    pub(super) fn wake(&mut self, id: BodyId) {
        let (Activity::Asleep(island) | Activity::Parked(island)) = self.store[id].activity else { return };
        let Island { bodies, pairs } = self.islands.remove(island).unwrap_or_default();
        for id in bodies {
            if let Activity::Asleep(_) = self.store[id].activity {
                self.store[id].sleep_time = 0.0;
            }
            self.make_awake(id);
        }
        for mut pair in pairs {
            let [Some(a), Some(b)] = pair.ids.map(|id| self.store.get(id)) else { continue };
            let is_near = !pair.manifolds.is_empty();
            pair.mode = if is_near {
                ContactMode::of([a, b], &pair.manifolds, self.environment.dt())
            } else {
                ContactMode::Steady
            };
            self.pairs.push(pair);
        }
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

    /// Wakes whatever an awake body touches, is joined to or has a wheel on, until nothing more wakes. Also lists the
    /// active constraints of this step: the wheels, and then the joints in order of id.
    pub(super) fn wake_neighbours(&mut self, dt: f32) {
        let known_pairs = self.pairs.len();
        let mut next_pair = 0;
        let mut next_body = 0;
        let mut next_constraint = 0;
        let running = self.vehicles.iter().filter(|(_, vehicle)| self.store[vehicle.def.body].is_enabled);
        let mut uncast: Vec<_> = running.map(|(id, _)| id).collect();
        let mut joints = Vec::new();
        self.active_constraints.clear();
        loop {
            if let Some(pair) = self.pairs.get(next_pair).filter(|_| !self.islands.is_empty()) {
                next_pair += 1;
                if pair.is_touching() && pair.ids.iter().any(|&id| self.store[id].awake_index().is_some()) {
                    pair.ids.into_iter().for_each(|id| self.wake(id));
                }
            } else if let Some(&id) = self.awake.get(next_body).filter(|_| !self.joints.is_empty()) {
                next_body += 1;
                let first = joints.len();
                joints.extend_from_slice(&self.store[id].joints);
                joints[first..]
                    .iter()
                    .for_each(|&joint| self.joints[joint].ids().into_iter().flatten().for_each(|id| self.wake(id)));
            } else if let Some(active) = self.active_constraints.get(next_constraint) {
                next_constraint += 1;
                active.ids.into_iter().flatten().for_each(|id| self.wake(id));
            } else {
                let ready: Vec<_> = uncast
                    .extract_if(.., |id| self.store[self.vehicles[*id].def.body].awake_index().is_some())
                    .collect();
                if ready.is_empty() {
                    break;
                }
                self.refresh_trees();
                ready.into_iter().for_each(|id| self.add_wheel_constraints(id, dt));
            }
        }
        joints.sort_unstable();
        joints.dedup();
        let active = |id| ActiveConstraint {
            ids: self.joints[id].ids(),
            constraint: self.joints[id].constraint(&self.store),
            owner: Owner::Joint(id),
        };
        self.active_constraints.extend(joints.into_iter().map(active));
        if self.pairs.len() > known_pairs {
            self.sort_pairs();
        }
    }

    /// Builds the islands. Those that are due to sleep or park are deactivated, and the rest go to the batches and to
    /// `free`.
    pub(super) fn plan_islands(&mut self) {
        let node = |(body_index, &id): (u32, &BodyId)| {
            let body = &self.store[id];
            // One that is switched off is parked, which keeps its velocity.
            let stays_awake = !self.sleep || body.sleep_time < TIME_TO_SLEEP || !body.is_enabled;
            let assignment = match body.motion {
                Motion::Dynamic => Assignment::Undecided,
                _ if !body.is_enabled => Assignment::Inactive(Activity::Fixed),
                _ if body.velocity != Vec3::ZERO
                    || body.deforming().is_some_and(DeformingMesh::is_moving)
                    || body.spin != Vec3::ZERO
                    || self.route_followers.contains_key(&id) =>
                {
                    Assignment::Free
                }
                _ => Assignment::Inactive(Activity::Fixed),
            };
            let in_region = body.is_enabled && self.active_cells.holds(body.center);
            IslandNode {
                parent: body_index,
                size: 0,
                stays_awake,
                in_region,
                needs_estimate: false,
                substepping: Substepping::default(),
                assignment,
            }
        };
        let mut forest = UnionFind(
            (0..self.awake.len() as u32).into_par_iter().zip(&self.awake).with_min_len(TASK_BODIES).map(node).collect(),
        );
        // The index of each touching pair and each constraint, with a node of its island.
        let mut pairs = Vec::with_capacity(self.pairs.len());
        let mut active_constraints = Vec::new();
        for (index, pair) in (0..).zip(&self.pairs).filter(|(_, pair)| pair.is_touching()) {
            let body_index = forest.join(pair.ids.map(|id| Some(&self.store[id])), pair.mode == ContactMode::Turning);
            pairs.extend(body_index.map(|body_index| (index, body_index)));
        }
        for (index, active) in (0..).zip(&self.active_constraints) {
            let body_index = forest.join(active.ids.map(|id| id.map(|id| &self.store[id])), true);
            active_constraints.extend(body_index.map(|body_index| (index, body_index)));
        }
        for active in self.active_constraints.iter().filter(|active| active.constraint.is_driven()) {
            for body_index in active.ids.into_iter().flatten().filter_map(|id| self.store[id].awake_index()) {
                let root = forest.root(body_index);
                forest.0[root].stays_awake = true;
            }
        }
        for body_index in self.engaged.iter().filter_map(|&id| self.store[id].awake_index()) {
            let root = forest.root(body_index);
            forest.0[root].size += 1;
            forest.0[root].stays_awake = true;
        }
        self.choose_substepping(&mut forest, &pairs, &active_constraints);
        if self.assign(&mut forest) {
            self.deactivate(&mut forest);
            return self.plan_islands();
        }
        for (index, body_index) in pairs {
            forest.batch(body_index).into_iter().for_each(|batch| self.batches[batch].pairs.push(index));
        }
        for (index, body_index) in active_constraints {
            forest.batch(body_index).into_iter().for_each(|batch| self.batches[batch].constraints.push(index));
        }
    }

    /// Estimates the substepping of the islands that need that. Each of `pairs` and `active_constraints` is an index,
    /// and a node of its island.
    fn choose_substepping(&self, forest: &mut UnionFind, pairs: &[(u32, u32)], active_constraints: &[(u32, u32)]) {
        let mut by_root = |items: &[(u32, u32)]| {
            let with_roots = items.iter().filter_map(|&(index, body_index)| {
                let root = forest.root(body_index as usize);
                let node = &forest.0[root];
                (node.needs_estimate && node.size <= Substepping::MAX_ISLAND).then_some((root as u32, index))
            });
            let mut sorted: Vec<_> = with_roots.collect();
            sorted.sort_unstable();
            sorted
        };
        let pairs = by_root(pairs);
        let active_constraints = by_root(active_constraints);
        let mut roots: Vec<u32> = pairs.iter().chain(&active_constraints).map(|&(root, _)| root).collect();
        roots.sort_unstable();
        roots.dedup();
        let substepping = |estimator: &mut Estimator, &root: &u32| {
            let pairs = indices_of(&pairs, root).map(|index| &self.pairs[index]);
            estimator.estimate(
                self,
                pairs,
                indices_of(&active_constraints, root).map(|index| &self.active_constraints[index]),
            )
        };
        let estimates: Vec<_> =
            roots.par_iter().with_min_len(TASK_ISLANDS).map_init(Estimator::default, substepping).collect();
        roots
            .into_iter()
            .zip(estimates)
            .for_each(|(root, substepping)| forest.0[root as usize].substepping = substepping);
    }

    /// Gives each island its assignment and fills the batches. Returns whether any island is to be deactivated.
    fn assign(&mut self, forest: &mut UnionFind) -> bool {
        self.batches.iter_mut().for_each(Batch::clear);
        self.free.clear();
        self.slots.clear();
        let (mut batches, mut any_inactive) = (0, false);
        // For each substepping, the batch that is being filled and its size so far.
        let mut open = rustc_hash::FxHashMap::<Substepping, (u32, u32)>::default();
        for (body_index, &id) in self.awake.iter().enumerate() {
            let root = forest.root(body_index);
            let node = &mut forest.0[root];
            node.assignment = match node.assignment {
                Assignment::Undecided if !node.stays_awake => {
                    Assignment::Inactive(Activity::Asleep(self.islands.insert(Island::default())))
                }
                Assignment::Undecided if !node.in_region => {
                    Assignment::Inactive(Activity::Parked(self.islands.insert(Island::default())))
                }
                Assignment::Undecided if node.size == 0 => Assignment::Free,
                Assignment::Undecided => {
                    let (batch, filled) = open.entry(node.substepping).or_insert((0, BATCH_SIZE));
                    if *filled >= BATCH_SIZE {
                        (*batch, *filled) = (batches as u32, 0);
                        batches += 1;
                        self.batches.resize_with(self.batches.len().max(batches), Batch::default);
                        self.batches[*batch as usize].substepping = node.substepping;
                    }
                    *filled += node.size;
                    Assignment::Solved(*batch)
                }
                decided => decided,
            };
            self.slots.push(0);
            match node.assignment {
                Assignment::Solved(batch) => {
                    let members = &mut self.batches[batch as usize].members;
                    members.push(id);
                    self.slots[body_index] = members.len() as u32;
                }
                Assignment::Inactive(_) => any_inactive = true,
                _ => self.free.push(id),
            }
        }
        self.batches.truncate(batches);
        any_inactive
    }

    /// Takes the inactive islands, with their pairs and constraints, out of the step.
    fn deactivate(&mut self, forest: &mut UnionFind) {
        for (body_index, id) in std::mem::take(&mut self.awake).into_iter().enumerate() {
            let (root, body) = (forest.root(body_index), &mut self.store[id]);
            let Assignment::Inactive(activity) = forest.0[root].assignment else {
                body.activity = Activity::Awake(self.awake.len() as u32);
                self.awake.push(id);
                continue;
            };
            body.activity = activity;
            self.step_motions[id] = StepMotion::new(body, Move::default(), 0.0);
            if let Activity::Asleep(_) = activity {
                (body.velocity, body.spin) = (Vec3::ZERO, Vec3::ZERO);
            }
            body.island().into_iter().for_each(|island| self.islands[island].bodies.push(id));
        }
        let bodies = &self.store;
        self.active_constraints
            .retain(|active| active.ids.into_iter().flatten().any(|id| bodies[id].awake_index().is_some()));
        for pair in self.pairs.extract_if(.., |pair| pair.ids.iter().all(|&id| bodies[id].awake_index().is_none())) {
            // A pair between two islands is dropped. The broad phase finds it again when either wakes.
            let [a, b] = pair.ids.map(|id| &bodies[id]);
            let is_own =
                a.island() == b.island() || pair.is_touching() || [a.motion, b.motion].contains(&Motion::Static);
            if let Some(island) = a.island().or(b.island()).filter(|_| is_own) {
                self.islands[island].pairs.push(pair);
            }
        }
    }
}
