//! The mechanisms that points may push in a step, reduced to their linear response.
//!
//! Iterating over a mechanism's joints on the points' side would leave them soft. So the response of its joints is
//! worked out here, with the direct solver, between the few bodies that anything else pushes: its *interface*. The
//! proxies of those bodies apply that matrix, and the joints hold as firmly there as they do in the rigid step.

use glam::{Mat3, Vec3};
use rustc_hash::FxHashSet;

use super::joint::{ActiveConstraint, Owner};
use super::solver::Response;
use super::{Bodies, BodyId};

/// A mechanism gets no response if its interface bodies times all its bodies are more than this. Its joints are then
/// solved one at a time on the points' side, and give under a heavy load.
const MAX_RESPONSE: usize = 64 * 64;

/// A body of a mechanism that something other than its joints may push: points, a contact, a spring, a limit or a
/// motor.
pub struct InterfaceBody {
    pub id: BodyId,
    /// Its index in the response's members.
    pub(super) member: usize,
    /// In the world's axes, at the middle of the step (1/(kg·m²)).
    pub inverse_inertia: Mat3,
    /// Linear (m/s²) and angular (rad/s²), under the external forces and the joints alone.
    pub acceleration: [Vec3; 2],
}

pub struct CoupledMechanism {
    pub interface: Vec<InterfaceBody>,
    /// A square matrix over the interface, by rows. Entry (i, j) is what the joints add to the velocity and spin of
    /// body i, for a unit change in each of the six components of body j's.
    pub reactions: Vec<[[Vec3; 2]; 6]>,
    pub(super) response: Response,
}

impl CoupledMechanism {
    fn new(mut response: Response, interface: Vec<usize>, bodies: &Bodies) -> Self {
        let mut reactions = vec![[[Vec3::ZERO; 2]; 6]; interface.len() * interface.len()];
        let mut changes = Vec::new();
        for (column, &changed) in interface.iter().enumerate() {
            for part in 0..6 {
                let mut unit = [Vec3::ZERO; 2];
                unit[part / 3][part % 3] = 1.0;
                changes.clear();
                changes.extend(response.project([(changed, unit)].into_iter()));
                changes[changed][part / 3][part % 3] -= 1.0;
                interface
                    .iter()
                    .enumerate()
                    .for_each(|(row, &own)| reactions[row * interface.len() + column][part] = changes[own]);
            }
        }
        let interface_body = |member: usize| {
            let id = response.members[member];
            let acceleration = response.accelerations[member];
            let body = &bodies.store[id];
            let inverse_inertia = body.tensor_at(response.rotations[member], body.inverse_moments);
            InterfaceBody { id, member, inverse_inertia, acceleration }
        };
        Self { interface: interface.into_iter().map(interface_body).collect(), reactions, response }
    }
}

impl Bodies {
    /// The dynamic bodies that ball joints and hinges connect to `first`, including it, sorted.
    pub(super) fn mechanism_of(&self, first: BodyId) -> Vec<BodyId> {
        let mut members = vec![first];
        let mut known = FxHashSet::from_iter([first]);
        let mut next = 0;
        while let Some(&id) = members.get(next) {
            next += 1;
            let joints =
                self.store[id].joints.iter().map(|&joint| &self.joints[joint]).filter(|joint| !joint.is_spring());
            let others = joints.flat_map(|joint| joint.ids()).flatten();
            members.extend(others.filter(|&other| self.store[other].is_dynamic() && known.insert(other)));
        }
        members.sort_unstable();
        members
    }

    /// The active constraints of the ball joints and hinges on any of `members`.
    pub(super) fn joint_constraints(&self, members: &[BodyId]) -> impl Iterator<Item = &ActiveConstraint> {
        let mut joints: Vec<_> = members.iter().flat_map(|&id| &self.store[id].joints).copied().collect();
        joints.sort_unstable();
        joints.dedup();
        // The list has the wheels first, and then the joints in order of id.
        let owner = |active: &ActiveConstraint| if let Owner::Joint(id) = active.owner { Some(id) } else { None };
        let active_constraints = joints
            .into_iter()
            .filter_map(move |id| self.active_constraints.binary_search_by_key(&Some(id), owner).ok());
        active_constraints.map(|index| &self.active_constraints[index]).filter(|active| active.constraint.is_joint())
    }

    /// Finds this step's coupled mechanisms: those with a body that is engaged, or is a neighbour of an engaged one.
    pub(super) fn find_coupled_mechanisms(&mut self) {
        self.coupled_mechanisms.clear();
        if self.engaged.is_empty() || self.joints.is_empty() {
            return;
        }
        let is_engaged = |id| self.engaged.binary_search(&id).is_ok();
        let mut seeds = [self.neighbours(is_engaged), self.engaged.clone()].concat();
        seeds.retain(|&id| {
            self.store[id].is_dynamic() && self.store[id].awake_index().is_some() && !self.store[id].joints.is_empty()
        });
        let is_bare =
            |active: &ActiveConstraint| active.constraint.is_joint() && active.constraint.kind.axial() == (None, None);
        let touched = self.pairs.iter().filter(|pair| !pair.manifolds.is_empty()).flat_map(|pair| pair.ids);
        let constrained =
            self.active_constraints.iter().filter(|active| !is_bare(active)).flat_map(|active| active.ids).flatten();
        let pushed: FxHashSet<_> = touched.chain(constrained).filter(|&id| !self.store[id].joints.is_empty()).collect();

        let (mut known, mut coupled_mechanisms) = (FxHashSet::default(), Vec::new());
        for seed in seeds {
            if known.contains(&seed) {
                continue;
            }
            let members = self.mechanism_of(seed);
            known.extend(members.iter().copied());
            let is_interface = |&member: &usize| is_engaged(members[member]) || pushed.contains(&members[member]);
            let (interface, joints): (Vec<_>, Vec<_>) =
                ((0..members.len()).filter(is_interface).collect(), self.joint_constraints(&members).collect());
            if interface.len() * members.len() <= MAX_RESPONSE {
                let response = Response::new(members, joints.into_iter(), &self.store, self.environment.dt());
                coupled_mechanisms.extend(response.map(|response| CoupledMechanism::new(response, interface, self)));
            }
        }
        self.coupled_members =
            coupled_mechanisms.iter().flat_map(|mechanism| &mechanism.response.members).copied().collect();
        self.coupled_mechanisms = coupled_mechanisms;
    }

    pub fn coupled_mechanisms(&self) -> &[CoupledMechanism] {
        &self.coupled_mechanisms
    }

    /// Whether a body is in one of the [coupled mechanisms](Self::coupled_mechanisms).
    pub fn is_in_coupled_mechanism(&self, id: BodyId) -> bool {
        !self.coupled_mechanisms.is_empty() && self.coupled_members.contains(&id)
    }
}
