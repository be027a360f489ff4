//! Chooses each island's substeps and impact iterations.
//!
//! Each rule gives a rate of substeps (1/s) that bounds one error: rotation in a substep, vibration under tension, and
//! the sinking and buckling of a stack. The island halves the world's substep until it meets the highest rate, or its
//! budget is spent. Stacks depend on the rate because a soft contact is a spring whose frequency is a fixed share of
//! it.

use glam::{DVec3, Vec3};

use super::body::Body;
use super::contact_mode::ContactMode;
use super::joint::ActiveConstraint;
use super::pair::Pair;
use super::solver::{CONTACT_CYCLES, Constraint, ConstraintKind};
use super::{Bodies, BodyId, geometric_stiffness};

/// What an island may cost in one of the world's substeps, in units of one steady manifold: about half a millisecond.
const BUDGET: u32 = 8192;
/// The cost of a joint; and of a turning pair, by how many of its two shapes are compounds.
const JOINT_COST: u32 = 24;
const TURNING_COSTS: [u32; 3] = [16, 128, 2048];
const MAX_SUBSTEP_FACTOR: u32 = 32;
/// A stack is made stiff enough to buckle only under this many times its load.
const BUCKLING_SAFETY: f32 = 3.0;
/// A body may sink under its load by this share of its height.
const MAX_SINKING: f32 = 0.01;
/// A contact supports weight if the cosine between its normal and the vertical is above this.
const SUPPORT_COSINE: f32 = 0.5;
/// The largest rotations in a substep (rad). For a body in a turning pair: its tumbling, and its whole spin, which
/// includes rolling. For a jointed body: the rotation of a joint's arm.
const IMPACT_TURN: f32 = 0.04;
const ROLLING_TURN: f32 = 0.5;
pub const JOINTED_TURN: f32 = 0.1;
/// The largest ω·h (rad), where ω is the angular frequency at which a body vibrates under tension and h is the substep.
pub const TENSION_PHASE: f32 = 0.5;
/// A mechanism with no contacts has no friction to hide its errors, so it takes this many times the substeps that those
/// two limits ask for.
pub const CONTACT_FREE_FACTOR: f32 = 2.0;
/// The impact iterations in a substep: the minimum, and the number per unit of the island's mass over its lightest
/// body's.
pub const MIN_IMPACT_ITERATIONS: u32 = 16;
const ITERATIONS_PER_MASS_RATIO: f32 = 6.0;
/// The most that impact iterations times the island's cost may come to.
const IMPACT_BUDGET: u32 = 1 << 16;

/// How finely an island is solved. Islands that agree in this can share a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Substepping {
    /// How many times the world's substep is halved.
    halvings: u8,
    /// How many times `MIN_IMPACT_ITERATIONS` is doubled. None if only contacts with restitution need the impact
    /// solver.
    impact_doublings: Option<u8>,
    /// The limit on `halvings` when a step is retried; 0 for an island with no joints.
    max_halvings: u8,
}

impl Substepping {
    /// An island with more contacts and constraints than this gets the default, with no estimate.
    pub const MAX_ISLAND: u32 = BUDGET / 4;

    /// The number of its substeps in one of the world's.
    pub fn substep_factor(self) -> u32 {
        1 << self.halvings
    }

    /// The same with twice the substeps, for a retry. None if the budget does not allow that.
    pub fn doubled(self) -> Option<Self> {
        (self.halvings < self.max_halvings).then(|| Self { halvings: self.halvings + 1, ..self })
    }

    pub fn solves_every_impact(self) -> bool {
        self.impact_doublings.is_some()
    }

    pub fn impact_iterations(self) -> u32 {
        MIN_IMPACT_ITERATIONS << self.impact_doublings.unwrap_or(0)
    }
}

/// One dynamic body of an island.
struct Member {
    id: BodyId,
    /// The height of its centre of mass (m).
    height: f32,
    /// The mass that rests on it, or that is jointed to it (kg).
    load: f32,
    /// The height of the highest centre of mass in that load (m).
    top: f32,
    /// How many bodies it rests on.
    supports: u32,
    is_jointed: bool,
    /// About its principal axes: the geometric stiffness of its constraints (N·m/rad), and the inertia of the masses
    /// attached at its joints (kg·m²).
    stiffness: DVec3,
    attached_moments: DVec3,
}

/// Estimates the [`Substepping`] of one island after another, reusing its memory.
#[derive(Default)]
pub struct Estimator {
    members: Vec<Member>,
    /// Each is the index of a member, and that of a member under it.
    rests: Vec<[usize; 2]>,
}

impl Estimator {
    /// For the island that has these pairs and constraints.
    pub fn estimate<'a>(
        &mut self,
        bodies: &Bodies,
        pairs: impl Iterator<Item = &'a Pair> + Clone,
        active_constraints: impl Iterator<Item = &'a ActiveConstraint> + Clone,
    ) -> Substepping {
        let store = &bodies.store;
        let base_rate = bodies.substeps as f32 / bodies.environment.dt();
        let (up, gravity) = (-bodies.environment.gravity).normalize_and_length();
        let ids = pairs
            .clone()
            .flat_map(|pair| pair.ids)
            .chain(active_constraints.clone().flat_map(|active| active.ids).flatten());
        self.list_members(ids.filter(|&id| store[id].is_dynamic()), bodies, up);

        let (mut cost, mut rate, mut has_impacts) = (0, 0f32, false);
        for pair in pairs.clone() {
            let own = pair.ids.map(|id| &store[id]);
            cost += pair.manifolds.len() as u32;
            has_impacts |= pair.mode != ContactMode::Steady;
            if pair.mode == ContactMode::Turning {
                cost += TURNING_COSTS[own.iter().filter(|body| body.collision_shape.piece_count() > 1).count()];
                for body in own.into_iter().filter(|body| body.core_extent > 0.0) {
                    rate = rate.max(body.tumble_rate() / IMPACT_TURN).max(body.spin.length() / ROLLING_TURN);
                }
            }
        }
        for active in active_constraints {
            cost += if active.constraint.is_joint() { JOINT_COST } else { 4 };
            for (side, id) in (0..2).filter_map(|side| Some((side, active.ids[side]?))) {
                let Some(member) = self.find(id) else { continue };
                let other = active.ids[1 - side].map(|id| &store[id]).filter(|other| other.is_dynamic());
                self.members[member].add_constraint(&store[id], other, &active.constraint, side, base_rate);
                if active.constraint.is_joint() {
                    rate = rate.max(
                        store[id].spin.cross(active.constraint.frames[side].arm.normalize_or_zero()).length()
                            / JOINTED_TURN,
                    );
                }
            }
        }
        let vibrations = self.members.iter().map(|member| member.vibration_frequency(&store[member.id]));
        rate = rate.max(vibrations.fold(0.0, f32::max) / TENSION_PHASE);
        let is_jointed = self.members.iter().any(|member| member.is_jointed);
        if is_jointed && pairs.clone().next().is_none() {
            rate *= CONTACT_FREE_FACTOR;
        }
        self.pass_loads_down(bodies, pairs, up);
        let frequency = self.members.iter().map(|member| member.contact_frequency(&store[member.id], up, gravity));
        rate = rate.max(frequency.fold(0.0, f32::max) / (std::f32::consts::TAU * CONTACT_CYCLES));

        let masses = self.members.iter().map(|member| store[member.id].properties.mass);
        let ratio = masses.clone().sum::<f32>() / masses.fold(f32::INFINITY, f32::min);
        let most = |budget: u32| budget / cost.max(1);
        let substep_factor = if bodies.adaptive_substeps { rate / base_rate } else { 1.0 };
        let iterations = ITERATIONS_PER_MASS_RATIO * ratio / MIN_IMPACT_ITERATIONS as f32;
        let affordable = most(BUDGET).min(MAX_SUBSTEP_FACTOR);
        Substepping {
            halvings: doublings_to(substep_factor, affordable),
            max_halvings: if bodies.adaptive_substeps && is_jointed { affordable.max(1).ilog2() as u8 } else { 0 },
            impact_doublings: (has_impacts && self.members.len() > 1)
                .then(|| doublings_to(iterations, most(IMPACT_BUDGET / MIN_IMPACT_ITERATIONS))),
        }
    }

    fn list_members(&mut self, ids: impl Iterator<Item = BodyId>, bodies: &Bodies, up: Vec3) {
        let member = |id| Member {
            id,
            height: 0.0,
            load: 0.0,
            top: 0.0,
            supports: 0,
            is_jointed: false,
            stiffness: DVec3::ZERO,
            attached_moments: DVec3::ZERO,
        };
        self.members.clear();
        self.members.extend(ids.map(member));
        self.members.sort_unstable_by_key(|member| member.id);
        self.members.dedup_by_key(|member| member.id);
        for member in &mut self.members {
            member.height = bodies.store[member.id].center.dot(up);
            member.top = member.height;
        }
    }

    fn find(&self, id: BodyId) -> Option<usize> {
        self.members.binary_search_by_key(&id, |member| member.id).ok()
    }

    /// Shares each body's weight equally among the bodies that it rests on, from the top down. The loads come from
    /// positions and not from impulses, so a stack that sways does not change its own stiffness.
    fn pass_loads_down<'a>(&mut self, bodies: &Bodies, pairs: impl Iterator<Item = &'a Pair>, up: Vec3) {
        let mass = |member: &Member| bodies.store[member.id].properties.mass;
        let jointed: f32 = self.members.iter().filter(|member| member.is_jointed).map(mass).sum();
        self.rests.clear();
        for pair in pairs {
            let rises = pair.manifolds.iter().map(|manifold| manifold.normal.dot(up));
            let Some(rise) = rises.max_by(|a, b| a.abs().total_cmp(&b.abs())) else { continue };
            let own = pair.ids.map(|id| self.find(id));
            for index in own.into_iter().flatten() {
                let member = &mut self.members[index];
                if member.is_jointed {
                    member.load = jointed - mass(member);
                }
            }
            let [lower, upper] = if rise > 0.0 { own } else { [own[1], own[0]] };
            if let Some(upper) = upper.filter(|_| rise.abs() > SUPPORT_COSINE) {
                self.members[upper].supports += 1;
                self.rests.extend(lower.map(|lower| [upper, lower]));
            }
        }
        let members = &mut self.members;
        self.rests.sort_unstable_by(|a, b| members[b[0]].height.total_cmp(&members[a[0]].height).then(a.cmp(b)));
        for &[upper, lower] in &self.rests {
            let (above, top) = (&members[upper], members[upper].top);
            let share = (above.load + mass(above)) / above.supports as f32;
            members[lower].load += share;
            members[lower].top = members[lower].top.max(top);
        }
    }
}

impl Member {
    /// Adds a constraint in which it is the body on `side`. `substep_rate` (1/s) converts the impulses to forces.
    fn add_constraint(
        &mut self,
        body: &Body,
        other: Option<&Body>,
        constraint: &Constraint,
        side: usize,
        substep_rate: f32,
    ) {
        let impulse = match constraint.kind {
            ConstraintKind::Wheel(_) => return,
            ConstraintKind::Spring { .. } => {
                (constraint.offset + constraint.frames[1].arm - constraint.frames[0].arm).normalize_or_zero()
                    * constraint.impulses.linear.x
            }
            _ => constraint.impulses.linear,
        };
        let own = |vector: Vec3| ((body.rotation * body.properties.principal).conjugate() * vector).as_dvec3();
        let force = own(impulse * if side == 0 { -substep_rate } else { substep_rate });
        let arm = own(constraint.frames[side].arm);
        self.stiffness += geometric_stiffness::about_axes(force, arm);
        if constraint.is_joint() {
            let other = other.map_or(0.0, |other| other.properties.mass);
            let mass = geometric_stiffness::attached_mass(body.properties.mass.into(), other.into(), body.joints.len());
            self.attached_moments += geometric_stiffness::about_axes(arm * mass, arm);
            self.is_jointed = true;
        }
    }

    /// The angular frequency √(K/I) of its fastest vibration under tension (rad/s). K is `stiffness`, and I its inertia
    /// with the attached masses.
    fn vibration_frequency(&self, body: &Body) -> f32 {
        (self.stiffness.abs() / (body.inverse_moments.as_dvec3().recip() + self.attached_moments)).max_element().sqrt()
            as f32
    }

    /// The angular frequency ω (rad/s) that its soft contacts need.
    ///
    /// A block of mass m, width w and height t under n times its own weight sinks by about n·g/ω². A column of such
    /// blocks and of height H buckles under its own weight once n·g·H² is about ω²·w²·t (Greenhill's column, with a
    /// bending stiffness of m·ω²·w²·t/8).
    fn contact_frequency(&self, body: &Body, up: Vec3, gravity: f32) -> f32 {
        if self.load == 0.0 || gravity == 0.0 {
            return 0.0;
        }
        let size = body.bounds().size();
        let height = size.dot(up.abs());
        let width = (size / (1.0 - up * up).max(Vec3::ZERO)).min_element();
        let column = (self.top - self.height + height) / width;
        let pressing = gravity * self.load / (body.properties.mass * height);
        (pressing * (BUCKLING_SAFETY * column * column).max(MAX_SINKING.recip())).sqrt()
    }
}

/// How often 1 must be doubled to reach `wanted`, without passing `most`.
fn doublings_to(wanted: f32, most: u32) -> u8 {
    let enough = (wanted.ceil() as u32).clamp(1, 1 << 16).next_power_of_two();
    enough.min(most.max(1)).ilog2() as u8
}
