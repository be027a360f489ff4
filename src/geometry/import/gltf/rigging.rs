//! Makes a rig of a model. Vertices are welded only if they move alike, so lips and lids that touch at rest can still part.

use std::hash::{Hash, Hasher};

use glam::{Mat4, Quat, Vec3, Vec4};
use gltf::scene::Transform;
use rustc_hash::{FxHashMap, FxHasher};

use super::model::{Influence, Model, Part};
use crate::geometry::clip::rig::{BoundVertex, FurtherInfluence, Morph, Node, Rig};

fn node(transform: &Transform, weights: &[f32]) -> Node {
    let (translation, rotation, scale) = transform.clone().decomposed();
    Node {
        translation: translation.into(),
        rotation: Quat::from_vec4(Vec4::from(rotation).normalize_or(Vec4::W)),
        scale: scale.into(),
        matrix: Some(Mat4::from_cols_array_2d(&transform.clone().matrix())),
        weights: weights.to_vec(),
    }
}

/// What the joints of a part follow.
#[derive(PartialEq, Eq, Hash)]
enum Mover {
    Skin(Option<usize>),
    Node(usize),
}

struct Builder {
    rig: Rig,
    /// By the mover and the bits of the instance's transform.
    first_joints: FxHashMap<(Mover, [u32; 16]), u32>,
    /// By the bits of a vertex, and a hash of its further influences and its morphs.
    welded: FxHashMap<([u32; 12], u64), u32>,
}

impl Builder {
    fn first_joint(&mut self, part: &Part<'_>) -> u32 {
        let mover = part.skin.map_or(Mover::Node(part.placement.node), |_| Mover::Skin(part.placement.skin));
        *self.first_joints.entry((mover, part.instance.to_cols_array().map(f32::to_bits))).or_insert_with(|| {
            let (first, alone) = (self.rig.joints.len() as u32, [(part.placement.node, Mat4::IDENTITY)]);
            let joints = part.skin.map_or(&alone[..], |skin| &skin.0).iter();
            self.rig.joints.extend(joints.map(|&(node, inverse_bind)| (node, inverse_bind * part.instance)));
            first
        })
    }

    /// Adds a part's vertices, and gives the rig's index of each. One that no face uses gets 0.
    fn add(&mut self, part: &Part<'_>) -> Result<Vec<u32>, String> {
        let (primitive, first_joint) = (part.primitive, self.first_joint(part));
        let targets = primitive.targets.iter().map(Result::as_ref).collect::<Result<Vec<_>, _>>()?;
        let mut hashers = vec![FxHasher::default(); primitive.positions.len()];
        for (index, target) in targets.iter().enumerate() {
            for (vertex, displacement) in &target.0 {
                (part.placement.node, index, displacement.to_array().map(f32::to_bits))
                    .hash(&mut hashers[*vertex as usize]);
            }
        }
        let mut is_used = vec![false; hashers.len()];
        primitive.triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        let (mut indices, mut is_new) = (vec![0; hashers.len()], vec![false; hashers.len()]);
        for (vertex, mut hasher) in hashers.into_iter().enumerate().filter(|(vertex, _)| is_used[*vertex]) {
            let influences = influences_on(part, vertex)?;
            let heaviest = |place: usize| influences.get(place).map_or((0, 0.0), |own| (own.joint, own.weight));
            let bound = BoundVertex {
                // Adding zero turns -0 into 0.
                position: (primitive.positions[vertex] + 0.0).extend(1.0),
                joints: std::array::from_fn(|place| first_joint + heaviest(place).0),
                weights: std::array::from_fn(|place| heaviest(place).1),
            };
            let further = influences.get(4..).unwrap_or_default();
            further.iter().for_each(|own| (own.joint, own.weight.to_bits()).hash(&mut hasher));
            indices[vertex] = *self.welded.entry((bytemuck::cast(bound), hasher.finish())).or_insert_with(|| {
                let index = self.rig.vertices.len() as u32;
                is_new[vertex] = true;
                self.rig.vertices.push(bound);
                self.rig.further_influences.extend(further.iter().map(|own| FurtherInfluence {
                    vertex: index,
                    joint: first_joint + own.joint,
                    weight: own.weight,
                }));
                index
            });
        }
        for (target, own) in targets.into_iter().enumerate() {
            let kept = own.0.iter().filter(|(vertex, _)| is_new[*vertex as usize]);
            let displacements = Vec::from_iter(kept.map(|&(vertex, by)| (indices[vertex as usize], by)));
            if !displacements.iter().all(|(_, by)| by.is_finite()) {
                return Err(format!("morph target {target} moves a vertex by what is not a number"));
            }
            self.rig.morphs.push(Morph { node: part.placement.node, target, displacements });
        }
        Ok(indices)
    }
}

/// Heaviest first.
fn influences_on(part: &Part<'_>, vertex: usize) -> Result<Vec<Influence>, String> {
    let Some(skin) = part.skin else { return Ok(vec![Influence { joint: 0, weight: 1.0 }]) };
    let all = part.primitive.influences.iter().flat_map(|set| set[vertex]);
    let mut influences = Vec::from_iter(all.filter(|influence| influence.weight > 0.0));
    influences.sort_by(|a, b| b.weight.total_cmp(&a.weight).then(a.joint.cmp(&b.joint)));
    match influences.iter().find(|influence| influence.joint as usize >= skin.0.len()) {
        Some(stray) => Err(format!("a vertex follows joint {}, but its skin has {}", stray.joint, skin.0.len())),
        None if influences.is_empty() => Err("a vertex has weights that are not numbers".to_owned()),
        None => Ok(influences),
    }
}

/// The rig, and its index for each vertex of the model.
pub fn rig(model: &Model) -> Result<(Rig, Vec<u32>), String> {
    let pose = &model.default_pose;
    let rig = Rig {
        nodes: pose.transforms.iter().zip(&pose.weights).map(|(transform, weights)| node(transform, weights)).collect(),
        tree: model.tree.clone(),
        joints: Vec::new(),
        vertices: Vec::new(),
        further_influences: Vec::new(),
        morphs: Vec::new(),
        scale: Vec3::ONE,
    };
    let mut builder = Builder { rig, first_joints: FxHashMap::default(), welded: FxHashMap::default() };
    let indices = model.parts().map(|part| builder.add(&part)).collect::<Result<Vec<_>, _>>()?.concat();
    Ok((builder.rig, indices))
}
