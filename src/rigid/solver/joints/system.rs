//! The linear system of a mechanism: the smallest change of velocity Δv, weighted by mass, that satisfies all its
//! joints.
//!
//! It solves (M + Jᵀ·ρ·J)·Δv = Jᵀ·ρ·r. M is the mass matrix (kg, kg·m²), J the joints' Jacobian, r the residual of J·v
//! (m/s, rad/s), and ρ a penalty far above any mass. The impulse is then ρ·(r − J·Δv). Unlike the usual J·M⁻¹·Jᵀ, this
//! matrix has the sparsity of the bodies' graph, and redundant joints do not make it singular. The next solve removes
//! the residual that the finite penalty leaves.

use glam::DVec3;

use super::cholesky::{Cholesky, Vector};
use super::joint::{DSpatialVector, MechanismJoint, Penalty};
use super::node::Node;
use crate::rigid::solver::body_states::BodyStates;

/// A mechanism is factored whole if that takes up to this many products of blocks for each joint, as a net of 30 × 30 does.
const WORK_PER_JOINT: usize = 48;
/// ρ is this times the mechanism's mass times its number of joints. It must be large, since a lever multiplies the
/// effective mass at a joint.
const PENALTY: f64 = 1e4;
/// ρ is lowered to keep the matrix's condition number under this, but to no less than `MIN_PENALTY` times the mass.
const CONDITION: f64 = 1e13;
const MIN_PENALTY: f64 = 1e2;

/// Joints that are solved at once, and their matrix.
struct Subsystem {
    joints: Vec<usize>,
    matrix: Cholesky,
}

#[derive(Default)]
pub struct System {
    /// The graph that `subsystems` were made for: the number of dynamic nodes, and each joint's nodes.
    dynamic_count: usize,
    edges: Vec<[u32; 2]>,
    /// There is one, unless the graph has too many loops. It is then split into forests, which are solved in turn, as
    /// in block Gauss-Seidel.
    subsystems: Vec<Subsystem>,
    penalty: Penalty,
    /// Whether the matrices must be factored again.
    pub is_stale: bool,
    /// For each node, the right side and then the solution.
    values: Vec<Vector>,
    /// For each joint of a subsystem.
    residuals: Vec<DSpatialVector>,
}

/// Union-find's root of `node`, with path halving.
pub fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        parents[node as usize] = parents[parents[node as usize] as usize];
        node = parents[node as usize];
    }
    node
}

fn to_spatial([x, y, z, a, b, c]: Vector) -> DSpatialVector {
    [DVec3::new(x, y, z), DVec3::new(a, b, c)]
}

fn add(to: &mut Vector, [linear, angular]: DSpatialVector) {
    let from = [linear.x, linear.y, linear.z, angular.x, angular.y, angular.z];
    (0..6).for_each(|index| to[index] += from[index]);
}

impl System {
    /// The first `dynamic_count` of `nodes` are dynamic. `extent` is the mechanism's size (m).
    pub fn set_up(&mut self, nodes: &[Node], dynamic_count: usize, joints: &[MechanismJoint], extent: f64) {
        if dynamic_count != self.dynamic_count || !self.edges.iter().eq(joints.iter().map(|joint| &joint.nodes)) {
            self.dynamic_count = dynamic_count;
            self.edges = joints.iter().map(|joint| joint.nodes).collect();
            let whole = self.subsystem((0..joints.len()).collect(), WORK_PER_JOINT * joints.len());
            self.subsystems = whole.map_or_else(|| self.forests(), |whole| vec![whole]);
        }
        let mass: f64 = nodes.iter().map(|node| node.mass).sum();
        let moments = nodes.iter().filter(|node| node.turns()).map(|node| node.moments.min_element());
        let most = CONDITION * moments.fold(f64::INFINITY, f64::min) / (extent * extent);
        let linear = (PENALTY * mass * joints.len() as f64).min(most).max(MIN_PENALTY * mass);
        self.penalty = Penalty { linear, angular: linear * extent * extent };
        self.values.resize(nodes.len(), Vector::default());
        self.is_stale = true;
    }

    fn couples(&self, edge: [u32; 2]) -> bool {
        edge.iter().all(|&node| (node as usize) < self.dynamic_count)
    }

    fn subsystem(&self, joints: Vec<usize>, max_work: usize) -> Option<Subsystem> {
        let edges = joints.iter().map(|&joint| self.edges[joint]).filter(|&edge| self.couples(edge));
        Some(Subsystem { matrix: Cholesky::new(self.dynamic_count, edges, max_work)?, joints })
    }

    fn forests(&self) -> Vec<Subsystem> {
        let (mut left, mut subsystems): (Vec<usize>, _) = ((0..self.edges.len()).collect(), Vec::new());
        while !left.is_empty() {
            let mut parents: Vec<u32> = (0..self.dynamic_count as u32).collect();
            let closes_no_loop = |joint: &mut usize| {
                if !self.couples(self.edges[*joint]) {
                    return true;
                }
                let [first, second] = self.edges[*joint].map(|node| root(&mut parents, node));
                parents[first as usize] = second;
                first != second
            };
            subsystems.extend(self.subsystem(left.extract_if(.., closes_no_loop).collect(), usize::MAX));
        }
        subsystems
    }

    /// Whether one solve satisfies every joint.
    pub fn is_exact(&self) -> bool {
        self.subsystems.len() == 1
    }

    fn factor(&mut self, nodes: &[Node], joints: &[MechanismJoint]) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        for Subsystem { joints: own, matrix } in &mut self.subsystems {
            matrix.reset(nodes.iter().map(Node::block));
            for joint in own.iter().map(|&joint| &joints[joint]) {
                for sides in [[0, 0], [0, 1], [1, 0], [1, 1]] {
                    let [row, column] = sides.map(|side| joint.nodes[side]);
                    if (row.max(column) as usize) < self.dynamic_count && matrix.stores(row, column) {
                        joint.add_block(matrix.block(row, column), sides, self.penalty);
                    }
                }
            }
            matrix.factor();
        }
    }

    /// Adds Jᵀ·`impulse` of one joint to the right side.
    fn add_to_right_side(values: &mut [Vector], joint: &MechanismJoint, impulse: DSpatialVector) {
        (0..2).for_each(|side| add(&mut values[joint.nodes[side] as usize], joint.on_body(side, impulse)));
    }

    fn substitute(values: &mut [Vector], matrix: &Cholesky, dynamic_count: usize) {
        values[dynamic_count..].fill(Vector::default());
        matrix.solve(values);
    }

    /// Brings J·v to each joint's target, and accumulates the impulses. Saturated motors and damping act too.
    pub fn solve(&mut self, nodes: &mut [Node], joints: &mut [MechanismJoint], states: &mut BodyStates) {
        self.factor(nodes, joints);
        let Self { subsystems, values, residuals, penalty, dynamic_count, .. } = self;
        for Subsystem { joints: own, matrix } in subsystems {
            for (value, node) in values.iter_mut().zip(&*nodes) {
                *value = Vector::default();
                add(value, [DVec3::ZERO, node.damping_impulse(states)]);
            }
            residuals.clear();
            for joint in own.iter().map(|&joint| &joints[joint]) {
                let impulse = joint.penalty_impulse(*residuals.push_mut(joint.residual(states)), *penalty);
                Self::add_to_right_side(values, joint, joint.with_missing(impulse));
            }
            Self::substitute(values, matrix, *dynamic_count);
            for (&joint, residual) in own.iter().zip(&*residuals) {
                let joint = &mut joints[joint];
                let change = joint.relative(joint.nodes.map(|node| to_spatial(values[node as usize])));
                let impulse = joint.penalty_impulse([residual[0] - change[0], residual[1] - change[1]], *penalty);
                joint.add_impulse(joint.with_missing(impulse));
            }
            for (node, &value) in nodes[..*dynamic_count].iter_mut().zip(&*values) {
                states.add_velocity(node.slot, to_spatial(value).map(|part| part.as_vec3().extend(0.0)));
                node.note_spin(states);
            }
        }
    }

    /// Adds to `deltas`, which has one vector for each node, the smallest change that makes J times them what is
    /// `wanted` of each joint. No velocity or impulse changes.
    pub fn project(
        &mut self,
        nodes: &[Node],
        joints: &[MechanismJoint],
        deltas: &mut [DSpatialVector],
        wanted: impl Fn(&MechanismJoint) -> DSpatialVector,
    ) {
        self.factor(nodes, joints);
        for Subsystem { joints: own, matrix } in &self.subsystems {
            self.values.fill(Vector::default());
            for joint in own.iter().map(|&joint| &joints[joint]) {
                let now = joint.relative(joint.nodes.map(|node| deltas[node as usize]));
                let wanted = wanted(joint);
                let impulse = joint.penalty_impulse([wanted[0] - now[0], wanted[1] - now[1]], self.penalty);
                Self::add_to_right_side(&mut self.values, joint, impulse);
            }
            Self::substitute(&mut self.values, matrix, self.dynamic_count);
            for (to, change) in deltas.iter_mut().zip(self.values.iter().copied().map(to_spatial)) {
                *to = [to[0] + change[0], to[1] + change[1]];
            }
        }
    }
}
