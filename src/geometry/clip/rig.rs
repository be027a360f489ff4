//! Poses a mesh by linear blend skinning. A part that only rides on a node is a skin of one joint.

use glam::{Mat4, Quat, Vec3, Vec4};
use serde::{Deserialize, Serialize};

use super::channel::{Channel, Property};
use crate::base::limits::RUNAWAY;
use crate::base::tasks::in_tasks;

/// The vertices that are worth a task.
const TASK_VERTICES: usize = 2048;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Node {
    pub translation: Vec3,
    pub rotation: Quat,
    pub scale: Vec3,
    /// What stands for those three, unless a channel moves the node.
    pub matrix: Option<Mat4>,
    /// Of the morph targets of its mesh.
    pub weights: Vec<f32>,
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable, Serialize, Deserialize)]
#[repr(C)]
#[serde(deny_unknown_fields)]
pub struct BoundVertex {
    /// With 1 in `w`.
    pub position: Vec4,
    /// Its heaviest four, heaviest first.
    pub joints: [u32; 4],
    pub weights: [f32; 4],
}

/// What moves a vertex besides its first four joints.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FurtherInfluence {
    pub vertex: u32,
    pub joint: u32,
    pub weight: f32,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Morph {
    pub node: usize,
    /// Among that node's weights.
    pub target: usize,
    pub displacements: Vec<(u32, Vec3)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rig {
    pub nodes: Vec<Node>,
    /// Each node and its parent, parents first.
    pub tree: Vec<(usize, Option<usize>)>,
    /// Each joint's node, and its inverse bind matrix.
    pub joints: Vec<(usize, Mat4)>,
    pub vertices: Vec<BoundVertex>,
    pub further_influences: Vec<FurtherInfluence>,
    pub morphs: Vec<Morph>,
    /// Of the whole.
    pub scale: Vec3,
}

impl Rig {
    /// Whether all of its indices are in range.
    pub fn is_sound(&self) -> bool {
        let (is_joint, is_vertex) =
            (|joint: u32| (joint as usize) < self.joints.len(), |vertex: u32| (vertex as usize) < self.vertices.len());
        let nodes = self.tree.iter().flat_map(|&(node, parent)| [node, parent.unwrap_or(node)]);
        nodes
            .chain(self.joints.iter().map(|joint| joint.0))
            .chain(self.morphs.iter().map(|morph| morph.node))
            .all(|node| node < self.nodes.len())
            && self.vertices.iter().flat_map(|vertex| vertex.joints).all(is_joint)
            && self.further_influences.iter().all(|own| is_joint(own.joint) && is_vertex(own.vertex))
            && self.morphs.iter().flat_map(|morph| &morph.displacements).all(|own| is_vertex(own.0))
    }

    fn nodes_at(&self, channels: &[Channel], time: f64) -> Vec<Node> {
        let mut nodes = self.nodes.clone();
        for channel in channels {
            let (node, value) = (&mut nodes[channel.node], channel.sample(time));
            match channel.property {
                Property::Translation => node.translation = value.truncate(),
                Property::Rotation => node.rotation = Quat::from_vec4(value.normalize_or(Vec4::W)),
                Property::Scale => node.scale = value.truncate(),
                Property::Weight(target) => {
                    node.weights.resize(node.weights.len().max(target + 1), 0.0);
                    node.weights[target] = value.x;
                    continue;
                }
            }
            node.matrix = None;
        }
        nodes
    }

    fn joint_matrices(&self, nodes: &[Node]) -> Vec<Mat4> {
        let local = |node: &Node| {
            let composed = || Mat4::from_scale_rotation_translation(node.scale, node.rotation, node.translation);
            node.matrix.unwrap_or_else(composed)
        };
        let mut globals = Vec::from_iter(nodes.iter().map(local));
        for &(node, parent) in &self.tree {
            globals[node] = parent.map_or(Mat4::from_scale(self.scale), |parent| globals[parent]) * globals[node];
        }
        self.joints.iter().map(|&(node, inverse_bind)| globals[node] * inverse_bind).collect()
    }

    /// Writes the vertices as `channels` have them at `time`, unless that is past the range of numbers. Says whether it did.
    pub fn pose(&self, channels: &[Channel], time: f64, posed: &mut [Vec4]) -> bool {
        let nodes = self.nodes_at(channels, time);
        let matrices = self.joint_matrices(&nodes);
        if !matrices.iter().flat_map(Mat4::to_cols_array).all(|entry| entry.abs() < RUNAWAY) {
            return false;
        }
        let is_morphed = !self.morphs.is_empty();
        if is_morphed {
            posed.iter_mut().zip(&self.vertices).for_each(|(posed, vertex)| *posed = vertex.position);
        }
        for morph in &self.morphs {
            let Some(&weight) = nodes[morph.node].weights.get(morph.target).filter(|&&weight| weight != 0.0) else {
                continue;
            };
            for &(vertex, displacement) in &morph.displacements {
                posed[vertex as usize] += displacement.extend(0.0) * weight;
            }
        }
        let further = self.further_influences.iter().map(|&FurtherInfluence { vertex, joint, weight }| {
            let position = if is_morphed { posed[vertex as usize] } else { self.vertices[vertex as usize].position };
            (vertex, matrices[joint as usize] * position * weight)
        });
        let further = Vec::from_iter(further);
        in_tasks(posed, TASK_VERTICES, &|first, posed| {
            for (posed, vertex) in posed.iter_mut().zip(&self.vertices[first..]) {
                let position = if is_morphed { *posed } else { vertex.position };
                let moved = |index: usize| matrices[vertex.joints[index] as usize] * position * vertex.weights[index];
                *posed =
                    (1..4).take_while(|&index| vertex.weights[index] > 0.0).map(moved).fold(moved(0), |a, b| a + b);
            }
        });
        further.into_iter().for_each(|(vertex, share)| posed[vertex as usize] += share);
        true
    }
}
