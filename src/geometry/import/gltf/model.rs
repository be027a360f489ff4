//! A tree of nodes, with meshes, skins and morph targets, and the surface that it has in a pose.
//!
//! A vertex is first morphed: moved by each target times that target's weight. If it has a skin it is then moved by the
//! weighted mean of its joints' matrices, and its own node's transform does not count. Otherwise that transform places
//! it.

use glam::{Mat4, Vec3};
use gltf::scene::Transform;

use super::paint::Markings;

/// A node's place in the file's list of nodes.
pub type NodeIndex = usize;

pub struct Model {
    /// Each node and its parent, parents first.
    pub tree: Vec<(NodeIndex, Option<NodeIndex>)>,
    /// The meshes that the scene shows, in its order.
    pub placements: Vec<Placement>,
    pub meshes: Vec<Vec<Primitive>>,
    pub skins: Vec<Skin>,
    pub default_pose: Pose,
}

/// All that an animation can change, for each node.
pub struct Pose {
    /// From the node's parent.
    pub transforms: Vec<Transform>,
    /// Of the morph targets of the node's mesh.
    pub weights: Vec<Vec<f32>>,
}

/// A mesh on a node.
pub struct Placement {
    pub node: NodeIndex,
    /// In `Model::meshes`.
    pub mesh: usize,
    /// In `Model::skins`.
    pub skin: Option<usize>,
    /// The transform of each copy within the node. A mesh that is not instanced has the identity.
    pub instances: Vec<Mat4>,
}

/// Each joint's node, and its inverse bind matrix.
pub struct Skin(pub Vec<(NodeIndex, Mat4)>);

pub struct Primitive {
    pub positions: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    /// A target that cannot be read is a fault only in a pose that gives it weight.
    pub targets: Vec<Result<MorphTarget, String>>,
    /// For each set of four joints, those of each vertex. A vertex's weights add up to 1 over all the sets.
    pub influences: Vec<Vec<[Influence; 4]>>,
    pub markings: Markings,
}

/// The vertices that it moves, and how far.
pub struct MorphTarget(pub Vec<(u32, Vec3)>);

#[derive(Clone, Copy)]
pub struct Influence {
    /// In the skin's list.
    pub joint: u32,
    pub weight: f32,
}

/// One copy of one primitive.
pub struct Part<'a> {
    pub placement: &'a Placement,
    pub instance: Mat4,
    pub primitive: &'a Primitive,
    /// None too if the primitive names no joints.
    pub skin: Option<&'a Skin>,
}

impl Model {
    /// The vertices of every copy of every primitive.
    pub fn vertices(&self, pose: &Pose) -> Result<Vec<Vec3>, String> {
        let globals = self.global_transforms(pose);
        let mut vertices = Vec::new();
        for part in self.parts() {
            let first = vertices.len();
            vertices.extend(&part.primitive.positions);
            let own = &mut vertices[first..];
            part.primitive.morph(&pose.weights[part.placement.node], own)?;
            match part.skin {
                Some(skin) => part.primitive.skin(skin, &globals, part.instance, own)?,
                None => {
                    let transform = part.transform(&globals);
                    own.iter_mut().for_each(|vertex| *vertex = transform.transform_point3(*vertex));
                }
            }
        }
        Ok(vertices)
    }

    /// The vertices as their nodes alone would place them. None if that is how they are placed.
    pub fn undeformed_vertices(&self, pose: &Pose) -> Option<Vec<Vec3>> {
        let is_morphed = |part: &Part<'_>| pose.weights[part.placement.node].iter().any(|&weight| weight != 0.0);
        self.parts().find(|part| part.skin.is_some() || is_morphed(part))?;
        let globals = self.global_transforms(pose);
        let placed = self.parts().flat_map(|part| {
            let transform = part.transform(&globals);
            part.primitive.positions.iter().map(move |&position| transform.transform_point3(position))
        });
        Some(placed.collect())
    }

    /// The faces between those vertices. Those that `pose` mirrors are turned back.
    pub fn triangles(&self, pose: &Pose) -> Vec<[u32; 3]> {
        let globals = self.global_transforms(pose);
        let (mut triangles, mut first) = (Vec::new(), 0);
        for part in self.parts() {
            let first_joint = part.skin.and_then(|skin| skin.joint_matrix(0, &globals));
            let transform = first_joint.map_or_else(|| part.transform(&globals), |joint| joint * part.instance);
            let mirrored = transform.determinant() < 0.0;
            let wound = part.primitive.triangles.iter().map(|&[a, b, c]| if mirrored { [a, c, b] } else { [a, b, c] });
            triangles.extend(wound.map(|face| face.map(|vertex| first + vertex)));
            first += part.primitive.positions.len() as u32;
        }
        triangles
    }

    /// The number of vertices and corners that it has, found without making them.
    pub fn size(&self) -> usize {
        let size = |primitive: &Primitive| primitive.positions.len() + 3 * primitive.triangles.len();
        let sizes: Vec<usize> = self.meshes.iter().map(|mesh| mesh.iter().map(size).sum()).collect();
        let placed =
            self.placements.iter().map(|placement| sizes[placement.mesh].saturating_mul(placement.instances.len()));
        placed.fold(0, usize::saturating_add)
    }

    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        self.placements.iter().flat_map(move |placement| {
            placement.instances.iter().flat_map(move |&instance| {
                self.meshes[placement.mesh].iter().map(move |primitive| {
                    let skin = placement.skin.filter(|_| !primitive.influences.is_empty());
                    Part { placement, instance, primitive, skin: skin.map(|skin| &self.skins[skin]) }
                })
            })
        })
    }

    /// Each node's transform to the scene.
    fn global_transforms(&self, pose: &Pose) -> Vec<Mat4> {
        let local = |transform: &Transform| Mat4::from_cols_array_2d(&transform.clone().matrix());
        let mut globals: Vec<Mat4> = pose.transforms.iter().map(local).collect();
        for &(node, parent) in &self.tree {
            globals[node] = parent.map_or(Mat4::IDENTITY, |parent| globals[parent]) * globals[node];
        }
        globals
    }
}

impl Part<'_> {
    fn transform(&self, globals: &[Mat4]) -> Mat4 {
        globals[self.placement.node] * self.instance
    }
}

impl Skin {
    /// What moves a vertex that follows `joint` alone.
    fn joint_matrix(&self, joint: u32, globals: &[Mat4]) -> Option<Mat4> {
        self.0.get(joint as usize).map(|&(node, inverse_bind)| globals[node] * inverse_bind)
    }
}

impl Primitive {
    fn morph(&self, weights: &[f32], vertices: &mut [Vec3]) -> Result<(), String> {
        for (target, &weight) in self.targets.iter().zip(weights).filter(|(_, weight)| **weight != 0.0) {
            for &(vertex, displacement) in &target.as_ref()?.0 {
                vertices[vertex as usize] += displacement * weight;
            }
        }
        Ok(())
    }

    fn skin(&self, skin: &Skin, globals: &[Mat4], instance: Mat4, vertices: &mut [Vec3]) -> Result<(), String> {
        let matrices: Vec<Mat4> = (0..).map_while(|joint| skin.joint_matrix(joint, globals)).collect();
        for (index, vertex) in vertices.iter_mut().enumerate() {
            let bound = instance.transform_point3(*vertex);
            *vertex = Vec3::ZERO;
            let influences = self.influences.iter().flat_map(|set| set[index]);
            for Influence { joint, weight } in influences.filter(|influence| influence.weight != 0.0) {
                let stray = || format!("a vertex follows joint {joint}, but its skin has {}", matrices.len());
                *vertex += matrices.get(joint as usize).ok_or_else(stray)?.transform_point3(bound) * weight;
            }
        }
        Ok(())
    }
}
