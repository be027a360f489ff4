//! Reads the model that a document's default scene shows. Only the meshes and skins that it uses are read.

use glam::{Mat4, Quat, Vec3};
use gltf::scene::Transform;
use rustc_hash::FxHashMap;

use super::compression::DracoMesh;
use super::document::Document;
use super::json::{self, Attributes, Index};
use super::model::{Influence, Model, MorphTarget, NodeIndex, Placement, Pose, Primitive, Skin};
use super::paint::Painter;
use super::{MAX_CORNERS, accessor};
use crate::geometry::import::strip_triangles;

/// The values of a primitive's `mode` that have faces.
const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;

type Tree = Vec<(NodeIndex, Option<NodeIndex>)>;

pub fn model(document: &Document<'_>, painter: &mut Painter) -> Result<Model, String> {
    let nodes = (0..document.count::<json::Node>()).map(|node| document.get::<json::Node>(Index::new(node)));
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
    let (tree, shown) = tree(document, &nodes)?;
    let (mut meshes, mut skins) = (Cache::default(), Cache::default());
    let mut mesh_weights = Vec::new();
    let mut weights = vec![Vec::new(); nodes.len()];
    let mut placements = Vec::new();
    for &(index, _) in &tree[..shown] {
        let node = &nodes[index];
        let Some(mesh_index) = node.mesh else { continue };
        let mesh = meshes.place_of(mesh_index, || {
            let mesh = document.get(mesh_index)?;
            mesh_weights.push(mesh.weights.unwrap_or_default());
            let primitives = mesh.primitives.iter().filter_map(|json| primitive(document, json, painter).transpose());
            primitives.collect::<Result<Vec<_>, _>>().map_err(|problem| format!("{mesh_index}: {problem}"))
        })?;
        let node_weights = node.weights.as_ref().filter(|weights| !weights.is_empty()).unwrap_or(&mesh_weights[mesh]);
        document.reserve(node_weights.len())?;
        weights[index].clone_from(node_weights);
        let has_joints = meshes.items[mesh].iter().any(|primitive| !primitive.influences.is_empty());
        let skin = node.skin.filter(|_| has_joints).map(|at| skins.place_of(at, || skin(document, at))).transpose()?;
        let instancing = node.extensions.as_ref().and_then(|extensions| extensions.instancing.as_ref());
        let instances = instances(document, instancing.map_or(&Attributes::default(), |json| &json.attributes))?;
        placements.push(Placement { node: index, mesh, skin, instances });
    }
    let default_pose = Pose { transforms: nodes.iter().map(transform).collect(), weights };
    let model = Model { tree, placements, meshes: meshes.items, skins: skins.items, default_pose };
    if model.size() > MAX_CORNERS {
        return Err(format!("has more than {MAX_CORNERS} vertices and corners"));
    }
    Ok(model)
}

/// What has been read of one of the file's lists, in the order that it was asked for.
struct Cache<T> {
    items: Vec<T>,
    places: FxHashMap<usize, usize>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { items: Vec::new(), places: FxHashMap::default() }
    }
}

impl<T> Cache<T> {
    fn place_of<J>(&mut self, index: Index<J>, read: impl FnOnce() -> Result<T, String>) -> Result<usize, String> {
        if !self.places.contains_key(&index.0) {
            self.places.insert(index.0, self.items.len());
            self.items.push(read()?);
        }
        Ok(self.places[&index.0])
    }
}

/// Each node and its parent, depth first, and how many of them are in the scene. The others follow, since a skin's
/// joints may be among them. A file with no scene shows every node.
fn tree(document: &Document<'_>, nodes: &[json::Node]) -> Result<(Tree, usize), String> {
    let mut is_root = vec![true; nodes.len()];
    for &child in nodes.iter().flat_map(|node| &node.children) {
        *is_root.get_mut(child.0).ok_or_else(|| format!("names {child}, which is not there"))? = false;
    }
    let roots: Vec<_> = (0..nodes.len()).filter(|&node| is_root[node]).map(Index::new).collect();
    let has_scene = document.count::<json::Scene>() > 0;
    let shown_roots = if has_scene { document.get(document.default_scene())?.nodes } else { roots.clone() };
    let (mut tree, mut seen) = (Tree::new(), vec![false; nodes.len()]);
    let mut walk = |roots: &[Index<json::Node>], is_shown: bool| {
        let mut pending: Vec<_> = roots.iter().rev().map(|&root| (root, None)).collect();
        while let Some((node, parent)) = pending.pop() {
            let seen = seen.get_mut(node.0).ok_or_else(|| format!("names {node}, which is not there"))?;
            if !std::mem::replace(seen, true) {
                tree.push((node.0, parent));
                pending.extend(nodes[node.0].children.iter().rev().map(|&child| (child, Some(node.0))));
            } else if is_shown {
                return Err(format!("{node} has two parents, or is its own"));
            }
        }
        Ok(tree.len())
    };
    let shown = walk(&shown_roots, true)?;
    walk(&roots, false)?;
    Ok((tree, shown))
}

fn transform(node: &json::Node) -> Transform {
    match node.matrix {
        Some(matrix) => Transform::Matrix { matrix: Mat4::from_cols_array(&matrix).to_cols_array_2d() },
        None => Transform::Decomposed {
            translation: node.translation.unwrap_or([0.0; 3]),
            rotation: node.rotation.unwrap_or(Quat::IDENTITY.to_array()),
            scale: node.scale.unwrap_or([1.0; 3]),
        },
    }
}

/// The transforms that the attributes of `EXT_mesh_gpu_instancing` give; the identity if there are none.
fn instances(document: &Document<'_>, attributes: &Attributes) -> Result<Vec<Mat4>, String> {
    let vectors = |name| attributes.get(name)?.map(|index| accessor::floats::<3>(document, index)).transpose();
    let (translations, scales) = (vectors("TRANSLATION")?, vectors("SCALE")?);
    let rotations = attributes.get("ROTATION")?.map(|index| accessor::floats::<4>(document, index)).transpose()?;
    let counts = [translations.as_ref().map(Vec::len), scales.as_ref().map(Vec::len), rotations.as_ref().map(Vec::len)];
    let count = counts.into_iter().flatten().next().unwrap_or(1);
    if counts.into_iter().flatten().any(|other| other != count) {
        return Err("the attributes of `EXT_mesh_gpu_instancing` differ in length".to_owned());
    }
    document.reserve(count.saturating_mul(16))?;
    let instance = |index: usize| {
        let scale = scales.as_ref().map_or(Vec3::ONE, |all| all[index].into());
        let translation = translations.as_ref().map_or(Vec3::ZERO, |all| all[index].into());
        // A quantised rotation is only nearly of unit length.
        let rotation = rotations.as_ref().and_then(|all| glam::Vec4::from(all[index]).try_normalize());
        Mat4::from_scale_rotation_translation(scale, rotation.map_or(Quat::IDENTITY, Quat::from_vec4), translation)
    };
    Ok((0..count).map(instance).collect())
}

fn skin(document: &Document<'_>, index: Index<json::Skin>) -> Result<Skin, String> {
    let json::Skin { joints, inverse_bind_matrices } = document.get(index)?;
    if let Some(stray) = joints.iter().find(|joint| joint.0 >= document.count::<json::Node>()) {
        return Err(format!("{index} names {stray}, which is not there"));
    }
    let matrices = match inverse_bind_matrices {
        Some(matrices) => accessor::floats(document, matrices)?.iter().map(Mat4::from_cols_array).collect(),
        None => vec![Mat4::IDENTITY; joints.len()],
    };
    if matrices.len() < joints.len() {
        return Err(format!("{index} has {} joints, but {} inverse bind matrices", joints.len(), matrices.len()));
    }
    Ok(Skin(joints.iter().map(|joint| joint.0).zip(matrices).collect()))
}

/// Where a primitive's attributes are read from.
pub struct VertexData<'a> {
    pub document: &'a Document<'a>,
    pub attributes: &'a Attributes,
    draco: Option<DracoMesh>,
}

impl VertexData<'_> {
    pub fn get<const N: usize>(&self, name: &str) -> Result<Option<Vec<[f32; N]>>, String> {
        let Some(index) = self.attributes.get(name)? else { return Ok(None) };
        let decoded = self.draco.as_ref().map_or(Ok(None), |draco| draco.attribute::<N>(self.document, name))?;
        let Some(mut values) = decoded else { return accessor::floats(self.document, index).map(Some) };
        let dequantize = accessor::dequantizer(&self.document.get(index)?)?;
        values.as_flattened_mut().iter_mut().for_each(|value| *value = dequantize(f64::from(*value)));
        Ok(Some(values))
    }
}

/// None if it has no faces, as points and lines do.
fn primitive(
    document: &Document<'_>,
    json: &json::Primitive,
    painter: &mut Painter,
) -> Result<Option<Primitive>, String> {
    let mode = json.mode.unwrap_or(TRIANGLES);
    let has_faces = matches!(mode, TRIANGLES | TRIANGLE_STRIP | TRIANGLE_FAN);
    let Some(position_accessor) = json.attributes.get("POSITION")?.filter(|_| has_faces) else { return Ok(None) };
    let is_plain = accessor::has_data(&document.get(position_accessor)?);
    let draco = if is_plain { None } else { DracoMesh::of(document, json)? };
    let data = VertexData { document, attributes: &json.attributes, draco };
    let positions: Vec<Vec3> = data.get::<3>("POSITION")?.into_iter().flatten().map(Vec3::from_array).collect();
    let indices = match (&data.draco, json.indices) {
        (Some(draco), _) => draco.indices(),
        (None, Some(indices)) => accessor::indices(document, indices)?,
        (None, None) => (0..positions.len() as u32).collect(),
    };
    if let Some(stray) = indices.iter().find(|&&index| index as usize >= positions.len()) {
        return Err(format!("a face names vertex {stray}, but there are {}", positions.len()));
    }
    let triangles = match mode {
        TRIANGLE_STRIP if data.draco.is_none() => strip_triangles(&indices).collect(),
        TRIANGLE_FAN if data.draco.is_none() => indices.array_windows().map(|&[_, b, c]| [indices[0], b, c]).collect(),
        _ => indices.as_chunks().0.to_vec(),
    };
    let targets = json.targets.iter().flatten().map(|target| morph_target(document, target, positions.len())).collect();
    let influences = influences(&data, positions.len())?;
    let markings = painter.read(&data, json, positions.len());
    Ok((!positions.is_empty()).then_some(Primitive { positions, triangles, targets, influences, markings }))
}

fn morph_target(document: &Document<'_>, target: &Attributes, vertex_count: usize) -> Result<MorphTarget, String> {
    let Some(index) = target.get("POSITION")? else { return Ok(MorphTarget(Vec::new())) };
    let displacements = accessor::floats::<3>(document, index)?;
    if displacements.len() != vertex_count {
        return Err(format!("{index}: a morph target has {} vertices, for {vertex_count}", displacements.len()));
    }
    let moves = (0..).zip(displacements.into_iter().map(Vec3::from_array));
    Ok(MorphTarget(moves.filter(|(_, displacement)| *displacement != Vec3::ZERO).collect()))
}

/// Every set of `JOINTS_n` and `WEIGHTS_n`, normalised. A vertex with no weight at all follows the first joint it
/// names.
fn influences(data: &VertexData<'_>, vertex_count: usize) -> Result<Vec<Vec<[Influence; 4]>>, String> {
    let mut sets: Vec<Vec<[Influence; 4]>> = Vec::new();
    while let Some(joints) = data.get::<4>(&format!("JOINTS_{}", sets.len()))? {
        let Some(weights) = data.get::<4>(&format!("WEIGHTS_{}", sets.len()))? else { break };
        if joints.len() != vertex_count || weights.len() != vertex_count {
            return Err(format!("JOINTS_{0} and WEIGHTS_{0} must each have {vertex_count} elements", sets.len()));
        }
        let of_vertex = |(joints, weights): ([f32; 4], [f32; 4])| {
            std::array::from_fn(|at| Influence { joint: joints[at] as u32, weight: weights[at].max(0.0) })
        };
        sets.push(joints.into_iter().zip(weights).map(of_vertex).collect());
    }
    for vertex in 0..if sets.is_empty() { 0 } else { vertex_count } {
        let total: f32 = sets.iter().flat_map(|set| set[vertex]).map(|influence| influence.weight).sum();
        if total > 0.0 {
            sets.iter_mut().flat_map(|set| &mut set[vertex]).for_each(|influence| influence.weight /= total);
        } else {
            sets[0][vertex][0].weight = 1.0;
        }
    }
    Ok(sets)
}
