//! A mechanism's linear response to impulses within one step, linearised about its pose at the middle of the step.

use glam::{Quat, Vec3};

use super::joint::DSpatialVector;
use super::{BatchConstraint, Mechanism, assemble};
use crate::rigid::joint::ActiveConstraint;
use crate::rigid::solver::body_states::{BodyStates, Slot};
use crate::rigid::solver::constraint::{Constraint, Impulses};
use crate::rigid::{BodyId, Store};

pub struct Response {
    /// Its bodies, sorted.
    pub members: Vec<BodyId>,
    /// For each body: its rotation at the middle of the step, and its linear and angular acceleration if no impulse
    /// acts.
    pub rotations: Vec<Quat>,
    pub accelerations: Vec<[Vec3; 2]>,
    mechanism: Mechanism,
    deltas: Vec<DSpatialVector>,
}

impl Response {
    /// For the `members` that `joints` connect, in a step of `dt`. Limits and motors are left out. None if the joints
    /// have too many loops to be solved at once.
    pub fn new<'a>(
        members: Vec<BodyId>,
        joints: impl Iterator<Item = &'a ActiveConstraint>,
        bodies: &Store,
        dt: f32,
    ) -> Option<Self> {
        let mut states = BodyStates::default();
        states.reset();
        members.iter().for_each(|&id| _ = states.add(&bodies[id]));
        let mut slot = |id: Option<BodyId>| match id.map(|id| (members.binary_search(&id), &bodies[id])) {
            Some((Ok(index), _)) => index as Slot + 1,
            Some((_, body)) if body.awake_index().is_some() => states.add(body),
            _ => 0,
        };
        let free = |active: &ActiveConstraint| {
            let kind = active.constraint.kind.bare();
            BatchConstraint {
                index: 0,
                slots: active.ids.map(&mut slot),
                constraint: Constraint { kind, impulses: Impulses::default(), ..active.constraint },
            }
        };
        let mut joints = joints.map(free).collect::<Vec<_>>();
        let mut mechanisms = Vec::new();
        let half = 0.5 * dt;
        states.integrate_positions(half);
        states.integrate_velocities(half);
        assemble(&mut mechanisms, &mut joints, (&members, bodies), &states, half);
        let mut mechanism = mechanisms.pop().filter(Mechanism::is_exact)?;
        mechanism.solve_velocities_once(&mut states);
        let acceleration = |(slot, &id): (usize, &BodyId)| {
            let ([velocity, spin], body) = (states.velocities[slot], &bodies[id]);
            [(velocity.truncate() - body.velocity) / half, (spin.truncate() - body.spin) / half]
        };
        Some(Self {
            rotations: (1..=members.len() as Slot).map(|slot| states.rotation(slot).normalize()).collect(),
            accelerations: (1..).zip(&members).map(acceleration).collect(),
            members,
            mechanism,
            deltas: Vec::new(),
        })
    }

    /// Given the `changes` of velocity and spin that some members would have if they were free, returns the change of
    /// every member under the joints.
    pub fn project(&mut self, changes: impl Iterator<Item = (usize, [Vec3; 2])>) -> impl Iterator<Item = [Vec3; 2]> {
        self.deltas.clear();
        self.deltas.resize(self.mechanism.nodes.len(), DSpatialVector::default());
        changes.for_each(|(member, change)| self.deltas[member] = change.map(Into::into));
        self.mechanism.project(&mut self.deltas);
        self.deltas[..self.members.len()].iter().map(|delta| delta.map(|part| part.as_vec3()))
    }
}
