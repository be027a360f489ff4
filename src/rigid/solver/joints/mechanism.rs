//! A mechanism is a set of bodies that joints connect. It is integrated by RATTLE (Andersen, "Rattle: a
//! velocity version of the Shake algorithm", 1983).
//!
//! For the poses q, the velocities v, the joints' error C(q) and its Jacobian J(q), a substep of h seconds has two
//! solves:
//!
//! 1. Before the bodies move, `solve_for_positions` finds impulses along J(q)ᵀ such that C does not change over the
//!    move. That is nonlinear in the rotations, so it iterates.
//! 2. After the move to q′, `solve_velocities` finds impulses along J(q′)ᵀ such that J(q′)·v = 0.
//!
//! The method is symplectic, so energy does not drift. Any error that is left in C is removed by `correct_positions`,
//! which adds no velocity.

use glam::{DVec3, Quat, Vec3};

use super::joint::{DSpatialVector, MechanismJoint};
use super::node::Node;
use super::system::System;
use crate::geometry::Aabb;
use crate::rigid::body::displacement_by;
use crate::rigid::geometric_stiffness;
use crate::rigid::solver::body_states::{BodyStates, Jacobian, SpatialVector};
use crate::rigid::substepping::{CONTACT_FREE_FACTOR, JOINTED_TURN, TENSION_PHASE};

/// The most solves in which limits, motors and damping may change.
const MAX_ACTIVE_SET_SOLVES: usize = 8;
/// The most Newton iterations in `solve_for_positions`, and the drift that ends them, as a share of a joint's size.
const MAX_ITERATIONS: usize = 8;
const POSITION_TOLERANCE: f64 = 3e-8;
/// If the drift ends above `NEARLY_CLOSED`, the iterations are undone unless they have reduced it, and their change of
/// velocity has at most `MAX_CORRECTION_ENERGY` of the kinetic energy.
const NEARLY_CLOSED: f64 = 1e-6;
const MAX_CORRECTION_ENERGY: f64 = 0.1;
/// A joint may stay open by this share of its size. A chain that starts taut needs that in order to sag.
const SLOP: f64 = 1e-4;
/// A position correction rotates no body by more than this in a substep (rad).
const MAX_CORRECTION: f64 = 0.2;
/// How many times a correction is halved while it increases the error.
const MAX_HALVINGS: usize = 4;
/// After a correction that rotates a body by more than this (rad), the Jacobians are computed again.
const SMALL_CORRECTION: f64 = 1e-4;
/// Damping is reported once it removes this share of the kinetic energy per second.
const NOTABLE_DAMPING: f64 = 0.2;

#[derive(Default)]
pub struct Mechanism {
    /// Its bodies, with the dynamic ones first.
    pub nodes: Vec<Node>,
    pub joints: Vec<MechanismJoint>,
    /// Whether any of its bodies has a contact.
    is_touched: bool,
    /// The energy that damping has removed in this step (J).
    damped_energy: f64,
    /// Whether any substep of this step was too long to follow its motion.
    substep_too_long: bool,
    dynamic_count: usize,
    system: System,
    /// Each joint's impulse in the last substep, if the system needs warm starting.
    last_impulses: Vec<DSpatialVector>,
    /// Scratch: a change of velocity or pose for each node.
    deltas: Vec<DSpatialVector>,
    /// The joints as they were before the Newton iterations.
    saved: Vec<MechanismJoint>,
}

/// A joint's error at the end of a step, for the warnings.
pub struct JointOutcome {
    /// Its index in its batch's constraints.
    pub index: u32,
    /// What `gap` is to be measured against (m).
    pub size: f32,
    /// Between its anchors, or past a slider's limit (m).
    pub gap: f32,
    /// Between its axes, or past a limit (rad).
    pub angle: f32,
    /// If its mechanism is notably damped, the larger [`Node::phase`] of its bodies (rad).
    pub damped_phase: Option<f32>,
}

fn widen(vector: SpatialVector) -> DSpatialVector {
    vector.map(|part| part.truncate().as_dvec3())
}

fn narrow(delta: DSpatialVector) -> SpatialVector {
    delta.map(|part| part.as_vec3().extend(0.0))
}

impl Mechanism {
    /// To be called once `nodes` and `joints` are filled. `centers` is the box around the bodies' centres.
    pub fn set_up(&mut self, states: &BodyStates, centers: Aabb, h: f32) {
        self.dynamic_count = self.nodes.partition_point(|node| node.mass > 0.0);
        self.damped_energy = 0.0;
        self.substep_too_long = false;
        self.measure(states, 0.0);
        let mut degrees = vec![0; self.nodes.len()];
        self.joints.iter().flat_map(|joint| joint.nodes).for_each(|node| degrees[node as usize] += 1);
        let mut longest_arm = 0f64;
        for joint in &mut self.joints {
            let nodes = joint.nodes.map(|node| node as usize);
            joint.turns = nodes.map(|node| self.nodes[node].turns());
            for side in 0..2 {
                let other_mass = self.nodes[nodes[1 - side]].mass;
                let own = &mut self.nodes[nodes[side]];
                own.add_attached_mass(
                    joint.arms[side],
                    geometric_stiffness::attached_mass(own.mass, other_mass, degrees[nodes[side]]),
                );
                if own.mass > 0.0 {
                    longest_arm = longest_arm.max(joint.arms[side].length()).max(joint.size);
                }
            }
        }
        let extent = f64::from(centers.size().length()) + longest_arm;
        self.system.set_up(&self.nodes, self.dynamic_count, &self.joints, extent);
        self.choose_damping(h);
    }

    /// The substep `h` over the longest one that would follow its present vibrations and rotations.
    fn substep_excess(&self, states: &BodyStates, h: f32) -> f64 {
        let phase = self.nodes[..self.dynamic_count].iter().map(Node::phase).fold(0.0, f64::max);
        let nodes = self.joints.iter().flat_map(|joint| joint.nodes.into_iter().zip(joint.arms));
        let turns = nodes.filter(|&(node, _)| (node as usize) < self.dynamic_count).map(|(node, arm)| {
            widen(states.velocities[self.nodes[node as usize].slot as usize])[1].cross(arm.normalize_or_zero()).length()
        });
        (phase / f64::from(TENSION_PHASE)).max(turns.fold(0.0, f64::max) * f64::from(h / JOINTED_TURN))
    }

    fn measure(&mut self, states: &BodyStates, elapsed: f32) {
        self.nodes.iter_mut().for_each(|node| node.measure(states));
        self.joints.iter_mut().for_each(|joint| joint.measure(states, elapsed.into()));
        self.system.is_stale = true;
    }

    fn measure_stiffness(&mut self, h: f32) {
        self.nodes.iter_mut().for_each(|node| node.stiffness = DVec3::ZERO);
        for joint in &self.joints {
            for (side, sign) in [(0, -1.0), (1, 1.0)] {
                self.nodes[joint.nodes[side] as usize].add_tension(joint.impulse[0] * sign, joint.arms[side], h.into());
            }
        }
    }

    fn choose_damping(&mut self, h: f32) {
        self.measure_stiffness(h);
        self.nodes.iter_mut().for_each(Node::choose_damping);
    }

    /// Whether one solve satisfies every joint.
    pub fn is_exact(&self) -> bool {
        self.system.is_exact()
    }

    /// `touched` says, for each dynamic body's slot, whether that has a contact.
    pub fn find_touched(&mut self, touched: &[bool]) {
        self.is_touched = self.nodes[..self.dynamic_count].iter().any(|node| touched[node.slot as usize]);
    }

    /// Marks all its bodies as supported if any is, or if it has a motor, since the joints pass forces on to all of
    /// them.
    pub fn share_support(&self, states: &mut BodyStates) {
        let own = &self.nodes[..self.dynamic_count];
        let has_motor = self.joints.iter().any(|joint| joint.axial.is_some_and(|axial| axial.has_motor()));
        if has_motor || own.iter().any(|node| states.is_supported(node.slot)) {
            own.iter().for_each(|node| states.mark_supported([node.slot; 2]));
        }
    }

    pub fn begin_substep(&mut self, h: f32) {
        self.nodes.iter_mut().for_each(Node::begin_substep);
        self.last_impulses.clear();
        for joint in &mut self.joints {
            self.last_impulses.extend((!self.system.is_exact()).then(|| joint.total_impulse()));
            joint.set_speed_bounds(h.into(), true);
            joint.clear_impulse();
        }
    }

    /// Applies the last substep's impulses, if one solve is not exact.
    pub fn warm_start(&mut self, states: &mut BodyStates) {
        for (joint, &impulse) in self.joints.iter_mut().zip(&self.last_impulses) {
            let [linear, angular] = impulse.map(|part| part.as_vec3());
            let angular = joint.arms.map(|arm| arm.as_vec3().cross(linear) + angular);
            states.apply_impulse(joint.slots, &Jacobian { linear, angular }, 1.0);
            joint.add_impulse(impulse);
        }
    }

    /// Updates the limits, motors and damping that the last solve contradicts, and returns whether any changed.
    fn update_active_set(&mut self, states: &BodyStates, h: f32) -> bool {
        let mut changed = false;
        for joint in &mut self.joints {
            let speed = joint.axial_speed(states);
            changed |= joint.axial.as_mut().is_some_and(|axial| axial.update_active_set(speed));
        }
        self.measure_stiffness(h);
        self.nodes.iter_mut().for_each(|node| changed |= node.revise_damping());
        self.system.is_stale |= changed;
        changed
    }

    /// Projects the velocities onto J·v = 0, solving again while the active set changes.
    pub fn solve_velocities(&mut self, states: &mut BodyStates, h: f32) {
        self.joints.iter_mut().for_each(|joint| joint.target = DSpatialVector::default());
        for _ in 0..MAX_ACTIVE_SET_SOLVES {
            self.system.solve(&mut self.nodes, &mut self.joints, states);
            if !self.update_active_set(states, h) {
                break;
            }
        }
    }

    /// The same in one solve, with the active set and the damping as they are.
    pub fn solve_velocities_once(&mut self, states: &mut BodyStates) {
        self.system.solve(&mut self.nodes, &mut self.joints, states);
    }

    /// Projects a spatial vector for each node onto the motions that the joints allow.
    pub fn project(&mut self, deltas: &mut [DSpatialVector]) {
        self.system.project(&self.nodes, &self.joints, deltas, |_| DSpatialVector::default());
    }

    /// If it has contacts, solves its velocities first, so that the contacts see a motion that the joints allow.
    pub fn solve_velocities_if_touched(&mut self, states: &mut BodyStates, h: f32) {
        if self.is_touched {
            self.solve_velocities(states, h);
        }
    }

    /// If impacts have struck any of its bodies, passes their changes of velocity and position on through the joints.
    pub fn absorb_impacts(&mut self, states: &mut BodyStates, h: f32) {
        let own = &self.nodes[..self.dynamic_count];
        if own.iter().filter(|node| states.take_struck(node.slot)).count() == 0 {
            return;
        }
        self.solve_velocities(states, h);
        self.deltas.clear();
        let offsets = self.nodes.iter().map(|node| (node, widen(states.impact_offset(node.slot))));
        self.deltas.extend(offsets.map(|(node, [linear, angular])| [linear, node.damped(angular)]));
        self.system.project(&self.nodes, &self.joints, &mut self.deltas, |_| DSpatialVector::default());
        for (node, &delta) in self.nodes[..self.dynamic_count].iter().zip(&self.deltas) {
            states.set_impact_offset(node.slot, narrow(delta));
        }
    }

    /// Predicts how each joint's error would drift in the coming move, and sets its target to cancel that. Returns the
    /// largest drift.
    fn predict(&mut self, states: &BodyStates, h: f32) -> f64 {
        self.nodes.iter_mut().for_each(|node| node.displacement = states.displacement(node.slot, h));
        let (rate, mut worst) = (f64::from(h).recip(), 0f64);
        for joint in &mut self.joints {
            let drift = joint.drift(joint.nodes.map(|node| self.nodes[node as usize].displacement));
            let velocity = joint.velocity(states);
            joint.target = joint.across([velocity[0] - drift[0] * rate, velocity[1] - drift[1] * rate]);
            worst = worst.max(joint.norm(drift));
        }
        worst
    }

    /// RATTLE's first solve: finds the velocities with which the move opens no joint. If the iterations fail, it falls
    /// back on J·v = 0, and notes that the substep is too long.
    pub fn solve_for_positions(&mut self, states: &mut BodyStates, h: f32) {
        self.solve_velocities(states, h);
        self.nodes.iter_mut().for_each(|node| node.saved = states.save(node.slot));
        self.saved.clone_from(&self.joints);
        let first = self.predict(states, h);
        let mut last = first;
        for _ in 0..if self.system.is_exact() { MAX_ITERATIONS } else { 1 } {
            self.system.solve(&mut self.nodes, &mut self.joints, states);
            let changed = self.update_active_set(states, h);
            let drift = self.predict(states, h);
            let has_stalled = drift > 0.9 * std::mem::replace(&mut last, drift);
            if !changed && (drift < POSITION_TOLERANCE || has_stalled) {
                break;
            }
        }
        let (mut energy, mut correction_energy) = (0.0, 0.0);
        for node in &self.nodes[..self.dynamic_count] {
            let (now, before) = (states.velocities[node.slot as usize], node.saved[0]);
            energy += node.energy(before);
            correction_energy += node.energy([now[0] - before[0], now[1] - before[1]]);
        }
        let has_converged =
            last < NEARLY_CLOSED || (last <= first && correction_energy <= MAX_CORRECTION_ENERGY * energy);
        if !has_converged && self.system.is_exact() {
            for node in &mut self.nodes[..self.dynamic_count] {
                states.restore(node.slot, node.saved);
                node.note_spin(states);
            }
            self.joints.clone_from(&self.saved);
            self.substep_too_long = true;
            self.system.is_stale = true;
        }
    }

    /// After the move: updates the Jacobians and the damping, and corrects the positions if a joint is open.
    pub fn finish_move(&mut self, states: &mut BodyStates, h: f32) {
        self.damped_energy += self.nodes.iter().map(Node::damped_energy).sum::<f64>();
        self.measure(states, h);
        self.choose_damping(h);
        self.substep_too_long |=
            !self.is_touched && self.substep_excess(states, h) * f64::from(CONTACT_FREE_FACTOR) > 1.0;
        if self.joints.iter().any(|joint| joint.norm(joint.error) > 2.0 * SLOP) {
            self.correct_positions(states);
        }
        self.joints.iter_mut().for_each(|joint| joint.set_speed_bounds(h.into(), false));
    }

    /// One Gauss-Newton step on the positions, with a backtracking line search.
    fn correct_positions(&mut self, states: &mut BodyStates) {
        self.deltas.clear();
        self.deltas.resize(self.nodes.len(), DSpatialVector::default());
        let excess =
            |joint: &MechanismJoint| joint.error.map(|part| part * (SLOP / joint.norm(joint.error) - 1.0).min(0.0));
        self.system.project(&self.nodes, &self.joints, &mut self.deltas, excess);
        let largest_turn = self.deltas.iter().map(|delta| delta[1].length()).fold(0.0, f64::max);
        self.nodes.iter_mut().for_each(|node| node.displacement = (Vec3::ZERO, Quat::IDENTITY));
        let before = self.squared_error();
        let mut share = (MAX_CORRECTION / largest_turn).min(1.0);
        for _ in 0..=MAX_HALVINGS {
            for (node, delta) in self.nodes.iter_mut().zip(&self.deltas) {
                node.displacement = ((delta[0] * share).as_vec3(), displacement_by((delta[1] * share).as_vec3()));
            }
            if self.squared_error() < before {
                for (node, delta) in self.nodes[..self.dynamic_count].iter().zip(&self.deltas) {
                    states.displace(node.slot, narrow(delta.map(|part| part * share)));
                }
                if largest_turn * share > SMALL_CORRECTION {
                    self.measure(states, 0.0);
                }
                return;
            }
            share /= 2.0;
        }
    }

    /// The sum over the joints, if each node made its `displacement`.
    fn squared_error(&self) -> f64 {
        let each = self.joints.iter().map(|joint| {
            let drift = joint.drift(joint.nodes.map(|node| self.nodes[node as usize].displacement));
            joint.norm([joint.error[0] + drift[0], joint.error[1] + drift[1]]).powi(2)
        });
        each.sum()
    }

    /// Whether the step must be retried with more substeps to conserve energy. With contacts it never is, since those
    /// lose far more.
    pub fn needs_retry(&self) -> bool {
        self.substep_too_long && !self.is_touched
    }

    /// Each joint's outcome, after a step of `dt`.
    pub fn outcomes(&self, states: &BodyStates, dt: f32) -> impl Iterator<Item = JointOutcome> {
        let energy =
            || self.nodes[..self.dynamic_count].iter().map(|node| node.energy(states.velocities[node.slot as usize]));
        let is_damped =
            self.damped_energy > 0.0 && self.damped_energy > NOTABLE_DAMPING * f64::from(dt) * energy().sum::<f64>();
        let phase = |joint: &MechanismJoint| {
            joint.nodes.map(|node| self.nodes[node as usize].phase()).into_iter().fold(0.0, f64::max)
        };
        self.joints.iter().map(move |joint| JointOutcome {
            index: joint.index,
            size: joint.size as f32,
            gap: joint.violations()[0] as f32,
            angle: joint.violations()[1] as f32,
            damped_phase: is_damped.then(|| phase(joint) as f32),
        })
    }

    /// Unsupported bodies end a step with half a substep of free fall (see [`BodyStates::end`]). This removes the part
    /// of that which would open a joint.
    pub fn end(&mut self, states: &mut BodyStates, h: f32) {
        if states.is_supported(self.nodes[0].slot) {
            return;
        }
        self.deltas.clear();
        self.deltas.extend(self.nodes.iter().map(|node| widen(states.half_fall(node.slot, h))));
        self.system.project(&self.nodes, &self.joints, &mut self.deltas, |_| DSpatialVector::default());
        for (node, &delta) in self.nodes[..self.dynamic_count].iter().zip(&self.deltas) {
            let fall = widen(states.half_fall(node.slot, h));
            states.add_velocity(node.slot, narrow([delta[0] - fall[0], delta[1]]));
        }
    }
}
