//! The constraint solver. It is Box2D's Soft Step (Catto, "Solver2D", 2024): many substeps, each with one iteration of
//! soft contacts and one of relaxation. `Batch::substep` has the order. Impacts and joints have solvers of their own.
//!
//! Islands with the same substepping are gathered into batches, and a batch is one task. An island's order of solving
//! depends on nothing outside it, so neither the threads nor the other islands change a bit of its result.

mod body_states;
mod coloring;
mod constraint;
mod contacts;
mod impacts;
mod joints;
mod softness;
mod split_island;
mod transfers;
mod turning;
mod wide;

pub use body_states::Jacobian;
use body_states::{BodyStates, Slot, SpatialVector};
use coloring::{BatchSettings, ColoredContacts, ManifoldIndex};
use constraint::Pass;
pub use constraint::{Constraint, ConstraintKind, Impulses, JointFrame, Spring, WheelContact};
use glam::{Quat, Vec3};
pub use joints::Response;
use joints::{BatchConstraint, JointOutcome, Mechanism};
use rayon::prelude::*;
use turning::{Turning, TurningPair};

use super::contact_mode::ContactMode;
use super::joint::ActiveConstraint;
use super::narrow::Manifold;
use super::pair::Pair;
use super::proxy_impulses::ProxyImpulses;
use super::substepping::Substepping;
use super::{BodyId, Store};
use crate::forces::Environment;
use crate::lanes::*;

/// A soft contact's frequency, in cycles per substep: 60 Hz by default, and twice that against a static or kinematic
/// body. A softer contact lets a heavy body sink into a light one, and a stiffer one makes a stack jitter.
pub const CONTACT_CYCLES: f32 = 0.125;

/// What every batch reads.
#[derive(Clone, Copy)]
pub struct StepContext<'a> {
    pub level: Level,
    pub environment: &'a Environment,
    /// The world's substeps in a step. The impulses that pairs and constraints store are scaled to these.
    pub substeps: u32,
    pub bodies: &'a Store,
    pub pairs: &'a [Pair],
    pub constraints: &'a [ActiveConstraint],
    /// For each awake body, its slot in its batch.
    pub slots: &'a [Slot],
    pub proxy_impulses: &'a ProxyImpulses,
    /// Whether any body reports its contacts.
    pub has_reporters: bool,
}

/// A body that has proxy impulses in this step.
struct PushedBody {
    slot: Slot,
    /// Its index in `ProxyImpulses::bodies`.
    entry: usize,
    /// Its proxy impulse in this substep.
    impulse: SpatialVector,
    /// The work that those have done on it in this step (J).
    work: f32,
}

impl PushedBody {
    /// An impulse's work is its product with the mean of the velocities before and after it. This adds one of the two
    /// halves.
    fn add_half_work(&mut self, states: &BodyStates) {
        let [velocity, spin] = states.velocities[self.slot as usize];
        self.work += 0.5 * (self.impulse[0].dot(velocity) + self.impulse[1].dot(spin));
    }
}

/// Some islands that are solved together.
#[derive(Default)]
pub struct Batch {
    /// The dynamic bodies, from slot 1 on.
    pub members: Vec<BodyId>,
    /// Indices into the step's pairs, and into its active constraints.
    pub pairs: Vec<u32>,
    pub constraints: Vec<u32>,
    pub substepping: Substepping,
    states: BodyStates,
    /// The springs and wheels.
    compliant: Vec<BatchConstraint>,
    mechanisms: Vec<Mechanism>,
    pushed: Vec<PushedBody>,
    /// The contacts that are kept for the whole step.
    steady: ColoredContacts,
    turning: Turning,
    /// For each pair that reports. It is empty if no body of the world does.
    transfers: Vec<Option<transfers::Transfer>>,
    /// If the batch is one large island, the parts that solve it in its place.
    split: Option<Box<split_island::SplitIsland>>,
}

impl Batch {
    pub fn clear(&mut self) {
        self.members.clear();
        self.pairs.clear();
        self.constraints.clear();
    }

    /// Solves the step. The substepping was estimated at the step's start, which cannot foresee the crack of a whip, so
    /// the step is retried with twice the substeps for as long as a mechanism needs that.
    pub fn solve(&mut self, context: &StepContext<'_>) {
        self.try_step(context);
        while let Some(doubled) = self.substepping.doubled()
            && self.mechanisms.iter().any(Mechanism::needs_retry)
        {
            self.substepping = doubled;
            self.try_step(context);
        }
    }

    fn try_step(&mut self, context: &StepContext<'_>) {
        let substeps = context.substeps * self.substepping.substep_factor();
        let h = context.environment.dt() / substeps as f32;
        if split_island::should_split(self, context) {
            self.compliant.clear();
            self.mechanisms.clear();
            self.pushed.clear();
            return self.split.get_or_insert_default().solve(&self.members, &self.pairs, context, h);
        }
        self.split = None;
        self.set_up(context, h);
        self.states.begin(h);
        let has_impacts = self.substepping.solves_every_impact()
            || !self.turning.pairs.is_empty()
            || self.steady.wides.iter().any(|wide| wide.bounces);
        with_simd!(context.level, simd => for substep in 0..substeps as usize {
            self.substep(simd, context, substep, has_impacts, h);
        });
        self.find_supported();
        self.states.end(h);
        self.each_mechanism(|mechanism, states| mechanism.end(states, h));
    }

    #[inline(always)]
    fn substep<S: Simd>(&mut self, simd: S, context: &StepContext<'_>, substep: usize, has_impacts: bool, h: f32) {
        // Integrate velocities, and resolve impacts.
        self.accelerate(context, substep, h);
        self.each_mechanism(|mechanism, _| mechanism.begin_substep(h));
        if has_impacts {
            vectorized!(simd, self.solve_impacts(simd, h));
        }
        // Warm start.
        self.warm_start(simd, substep);
        self.each_mechanism(|mechanism, states| mechanism.warm_start(states));
        self.solve_compliant(Pass::WarmStart, h);
        // Solve, with the bias that pushes overlap out.
        self.solve_compliant(Pass::Solve, h);
        self.each_mechanism(|mechanism, states| mechanism.solve_velocities_if_touched(states, h));
        self.solve_contacts(simd, h);
        self.each_mechanism(|mechanism, states| mechanism.solve_for_positions(states, h));
        self.pushed.iter_mut().for_each(|pushed| pushed.add_half_work(&self.states));
        // Integrate positions.
        self.states.integrate_positions(h);
        self.each_mechanism(|mechanism, states| mechanism.finish_move(states, h));
        self.find_turning(context, h);
        // Relax: solve again without the bias.
        self.solve_compliant(Pass::Relax, h);
        self.relax(simd, h);
        self.each_mechanism(|mechanism, states| mechanism.solve_velocities(states, h));
        self.states.store_contact_changes();
    }

    /// The length of its substep, as a share of the world's.
    fn share(&self) -> f32 {
        (self.substepping.substep_factor() as f32).recip()
    }

    fn set_up(&mut self, context: &StepContext<'_>, h: f32) {
        self.states.reset();
        self.members.iter().for_each(|&id| _ = self.states.add(&context.bodies[id]));
        self.set_up_constraints(context, h);
        self.find_pushed(context);
        self.begin_transfers(context);
        self.set_up_contacts(context, h);
        self.each_mechanism(|mechanism, states| mechanism.share_support(states));
    }

    fn set_up_constraints(&mut self, context: &StepContext<'_>, h: f32) {
        let (mut joints, share) = (Vec::new(), self.share());
        self.compliant.clear();
        for (rank, active) in (0..).zip(self.constraints.iter().map(|&index| &context.constraints[index as usize])) {
            let slots = active.ids.map(|id| id.map_or(0, |id| slot_of(&mut self.states, context, id)));
            let constraint = Constraint { impulses: active.constraint.impulses.scaled(share), ..active.constraint };
            if constraint.is_joint() {
                self.states.track_inertias(slots);
                joints.push(BatchConstraint { index: rank, slots, constraint });
            } else {
                self.states.mark_always_supported(slots);
                self.compliant.push(BatchConstraint { index: rank, slots, constraint });
            }
        }
        joints::assemble(&mut self.mechanisms, &mut joints, (&self.members, context.bodies), &self.states, h);
    }

    fn find_pushed(&mut self, context: &StepContext<'_>) {
        self.pushed.clear();
        let pushed = &context.proxy_impulses.bodies;
        for (slot, id) in (1..).zip(&self.members).take_while(|_| !pushed.is_empty()) {
            if let Ok(entry) = pushed.binary_search_by_key(id, |own| own.0) {
                self.states.mark_always_supported([slot; 2]);
                self.pushed.push(PushedBody { slot, entry, impulse: SpatialVector::default(), work: 0.0 });
            }
        }
    }

    fn set_up_contacts(&mut self, context: &StepContext<'_>, h: f32) {
        let (batch_settings, share) = (BatchSettings::new(context, h), self.share());
        let mut touched = vec![false; if self.mechanisms.is_empty() { 0 } else { self.members.len() + 1 }];
        self.steady.clear(self.members.len());
        self.turning.pairs.clear();
        for (rank, pair) in (0..).zip(self.pairs.iter().map(|&index| &context.pairs[index as usize])) {
            let slots = pair.ids.map(|id| slot_of(&mut self.states, context, id));
            slots.into_iter().for_each(|slot| touched.get_mut(slot as usize).into_iter().for_each(|own| *own = true));
            if pair.manifolds.iter().any(Manifold::has_impulse) {
                self.states.mark_supported(slots);
            }
            if pair.mode == ContactMode::Turning {
                let manifolds = pair.manifolds.iter().map(|manifold| manifold.scaled(share)).collect();
                self.turning.pairs.push(TurningPair { rank, ids: pair.ids, slots, manifolds, clearance: 0.0 });
                self.states.track_inertias(slots);
            } else if let Some(velocities) = &pair.surface_velocities {
                let side = usize::from(context.bodies[pair.ids[0]].is_dynamic());
                for (index, &velocity) in velocities[..pair.manifolds.len()].iter().enumerate() {
                    let mut own = slots;
                    own[side] = self.states.add(&context.bodies[pair.ids[side]]);
                    self.states.velocities[own[side] as usize][0] += velocity.extend(0.0);
                    self.steady.add(rank, index..index + 1, own);
                }
            } else {
                self.steady.add(rank, 0..pair.manifolds.len(), slots);
            }
        }
        let pair_of = |rank: u32| &context.pairs[self.pairs[rank as usize] as usize];
        let manifold_of = |[rank, index]: ManifoldIndex| &pair_of(rank).manifolds[index as usize];
        self.steady.fill(context.level, &self.states, manifold_of, |rank, manifold| {
            let bodies @ [a, b] = pair_of(rank).ids.map(|id| &context.bodies[id]);
            let slip = || b.velocity_at(manifold.arms[1]) - a.velocity_at(manifold.arms[0]);
            batch_settings.contact_settings(bodies, manifold.normal, slip)
        });
        if share != 1.0 {
            self.steady.wides.iter_mut().for_each(|wide| wide.scale_impulses(share));
        }
        self.turning.find(context, &self.states, self.members.len(), h);
        self.mechanisms.iter_mut().for_each(|mechanism| mechanism.find_touched(&touched));
    }

    fn each_mechanism(&mut self, mut work: impl FnMut(&mut Mechanism, &mut BodyStates)) {
        self.mechanisms.iter_mut().for_each(|mechanism| work(mechanism, &mut self.states));
    }

    /// Applies the external accelerations and the proxy impulses of one substep.
    fn accelerate(&mut self, context: &StepContext<'_>, substep: usize, h: f32) {
        let share = self.share();
        let coarse = substep / self.substepping.substep_factor() as usize;
        for pushed in &mut self.pushed {
            let (_, first, rotation) = context.proxy_impulses.bodies[pushed.entry];
            let [linear, angular] = context.proxy_impulses.each[first + coarse].map(|part| part.truncate() * share);
            // The angular impulse rotates with the body. Otherwise a thin body would take some of it about its long
            // axis.
            let turn = rotation.map_or(Quat::IDENTITY, |then| self.states.rotation(pushed.slot) * then.conjugate());
            pushed.impulse = [linear, turn * angular].map(|part| part.extend(0.0));
            pushed.add_half_work(&self.states);
        }
        self.states.integrate_velocities(h);
        self.pushed.iter().for_each(|pushed| self.states.apply_external_impulse(pushed.slot, pushed.impulse));
    }

    /// Iterates over the impacts until nothing hits. What is still approaching after the last iteration is stopped by
    /// the contact solver, with no bounce.
    #[inline(always)]
    fn solve_impacts<S: Simd>(&mut self, simd: S, h: f32) {
        let all = self.substepping.solves_every_impact();
        let mut iterations = 0;
        while iterations < self.substepping.impact_iterations() {
            let mut any = false;
            for wide in self.steady.wides.iter_mut().chain(&mut self.turning.colored.wides) {
                any |= (all || wide.bounces) && wide.impact(simd, &mut self.states, h, all);
            }
            if !any {
                break;
            }
            self.each_mechanism(|mechanism, states| mechanism.absorb_impacts(states, h));
            iterations += 1;
        }
        if iterations > 0 {
            self.note_impacts();
            for wide in self.steady.wides.iter_mut().chain(&mut self.turning.colored.wides) {
                wide.update_separations(simd, &self.states);
            }
        }
    }

    fn solve_compliant(&mut self, pass: Pass, h: f32) {
        self.compliant
            .iter_mut()
            .for_each(|BatchConstraint { slots, constraint, .. }| constraint.solve(&mut self.states, *slots, pass, h));
    }

    #[inline(always)]
    fn warm_start<S: Simd>(&mut self, simd: S, substep: usize) {
        self.states.warm_start_contacts();
        if substep == 0 {
            self.steady.warm_start(simd, &mut self.states);
        }
        self.turning.solve(simd, &mut self.states, Pass::WarmStart, 1.0);
    }

    #[inline(always)]
    fn solve_contacts<S: Simd>(&mut self, simd: S, h: f32) {
        for wide in &mut self.steady.wides {
            wide.solve(simd, &mut self.states, h.recip(), true);
        }
        self.turning.solve(simd, &mut self.states, Pass::Solve, h);
    }

    /// Runs the narrow phase again for the turning pairs.
    fn find_turning(&mut self, context: &StepContext<'_>, h: f32) {
        if !self.turning.pairs.is_empty() {
            self.turning.unpack();
            self.turning.carry_friction(&self.states, h);
            self.turning.find(context, &self.states, self.members.len(), h);
        }
    }

    #[inline(always)]
    fn relax<S: Simd>(&mut self, simd: S, h: f32) {
        for wide in &mut self.steady.wides {
            wide.update_separations(simd, &self.states);
            wide.solve(simd, &mut self.states, h.recip(), false);
        }
        self.turning.solve(simd, &mut self.states, Pass::Relax, h);
        self.note_contacts();
    }

    /// After the last substep, finds which bodies are supported and which are in free fall.
    fn find_supported(&mut self) {
        self.states.find_supported();
        self.turning.unpack();
        self.turning.supporting().for_each(|slots| self.states.mark_supported(slots));
        self.each_mechanism(|mechanism, states| mechanism.share_support(states));
    }

    /// The batches that hold its bodies' results: itself, or its parts if it was split.
    fn moving_batches(&self) -> &[Self] {
        self.split.as_ref().map_or(std::slice::from_ref(self), |split| &split.parts)
    }

    /// For each member: its id; its velocity and spin, then its translation and rotation vector over the step; and its
    /// new rotation.
    pub fn outcomes(&self) -> impl Iterator<Item = (BodyId, [[Vec3; 2]; 2], Quat)> {
        self.moving_batches().iter().flat_map(|Self { members, states, .. }| {
            members.iter().zip(1..).map(|(&id, slot)| {
                let vectors = [&states.velocities, &states.displacements]
                    .map(|vectors| vectors[slot as usize].map(glam::Vec4::truncate));
                (id, vectors, states.rotation(slot).normalize())
            })
        })
    }

    /// For each body that had proxy impulses, its index in `ProxyImpulses::bodies` and their work on it (J).
    pub fn impulse_works(&self) -> impl Iterator<Item = (usize, f32)> {
        self.pushed.iter().map(|pushed| (pushed.entry, pushed.work))
    }

    /// Each joint's outcome, after a step of `dt`.
    pub fn joint_outcomes(&self, dt: f32) -> impl Iterator<Item = JointOutcome> {
        self.mechanisms.iter().flat_map(move |mechanism| mechanism.outcomes(&self.states, dt))
    }

    /// The batches that hold its contacts' results: those above, and the boundary if it was split.
    fn solving_batches(&self) -> impl Iterator<Item = &Self> {
        self.moving_batches().iter().chain(self.split.as_ref().map(|split| &split.boundary))
    }

    /// Writes the separations and impulses back to `pairs`, which are its own, in its order.
    fn store(&self, level: Level, pairs: &mut [&mut Pair]) {
        let substep_factor = self.substepping.substep_factor() as f32;
        let mut ahead = self.steady.lanes().skip(LANES);
        for (wide, lane, [rank, manifold_index]) in self.steady.lanes() {
            if lane == 0 {
                with_simd!(level, simd => for (.., [rank, index]) in ahead.by_ref().take(LANES) {
                    prefetch(simd, &pairs[rank as usize].manifolds[index as usize]);
                });
            }
            let manifold = &mut pairs[rank as usize].manifolds[manifold_index as usize];
            wide.store(lane, manifold);
            if substep_factor != 1.0 {
                *manifold = manifold.scaled(substep_factor);
            }
        }
        for turning in &self.turning.pairs {
            let pair = &mut *pairs[turning.rank as usize];
            pair.reuse_distance = 0.0;
            pair.manifolds.clear();
            pair.manifolds.extend(turning.manifolds.iter().map(|manifold| manifold.scaled(substep_factor)));
        }
    }
}

/// Stores the accumulated impulses in the pairs and constraints, for the next step's warm start.
pub fn store(level: Level, batches: &[Batch], pairs: &mut [Pair], constraints: &mut [ActiveConstraint]) {
    let mut untaken: Vec<_> = pairs.iter_mut().map(Some).collect();
    let mut take =
        |batch: &Batch| -> Vec<_> { batch.pairs.iter().filter_map(|&index| untaken[index as usize].take()).collect() };
    let shares: Vec<_> = batches.iter().flat_map(Batch::solving_batches).map(|batch| (batch, take(batch))).collect();
    shares.into_par_iter().for_each(|(batch, mut own)| batch.store(level, &mut own));
    for batch in batches {
        let joints = batch.mechanisms.iter().flat_map(|mechanism| &mechanism.joints);
        let joints = joints.map(|joint| (joint.index, joint.outcome()));
        for (rank, constraint) in batch.compliant.iter().map(|entry| (entry.index, entry.constraint)).chain(joints) {
            let impulses = constraint.impulses.scaled(batch.substepping.substep_factor() as f32);
            constraints[batch.constraints[rank as usize] as usize].constraint = Constraint { impulses, ..constraint };
        }
    }
}

/// A body's slot. A moving kinematic body gets a new one for each use, so that no two lanes share it.
fn slot_of(states: &mut BodyStates, context: &StepContext<'_>, id: BodyId) -> Slot {
    let body = &context.bodies[id];
    body.awake_index().map_or(0, |index| if body.is_dynamic() { context.slots[index] } else { states.add(body) })
}
