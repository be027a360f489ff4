//! The parts of glTF's JSON that bear on a shape and its base colour. Each object is parsed only when it is needed, and only these fields
//! of it, so that nothing else can refuse a file.

use std::collections::BTreeMap;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Something that the root has a list of.
pub trait Object: DeserializeOwned {
    /// The list's key.
    const LIST: &str;
}

macro_rules! objects {
    ($($object:ty => $list:literal,)*) => {
        $(impl Object for $object {
            const LIST: &str = $list;
        })*
    };
}

objects! {
    Scene => "scenes",
    Node => "nodes",
    Mesh => "meshes",
    Skin => "skins",
    Animation => "animations",
    Accessor => "accessors",
    View => "bufferViews",
    Buffer => "buffers",
    Material => "materials",
    Texture => "textures",
    Image => "images",
}

/// A place in the root's list of `T`.
pub struct Index<T>(pub usize, PhantomData<T>);

impl<T> Index<T> {
    pub fn new(place: usize) -> Self {
        Self(place, PhantomData)
    }
}

impl<T> Clone for Index<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Index<T> {}

impl<'de, T> Deserialize<'de> for Index<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        usize::deserialize(deserializer).map(Self::new)
    }
}

impl<T: Object> std::fmt::Display for Index<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}[{}]", T::LIST, self.0)
    }
}

/// Accessors by the name of their attribute.
#[derive(Default, Deserialize)]
pub struct Attributes(BTreeMap<String, Value>);

impl Attributes {
    pub fn get(&self, name: &str) -> Result<Option<Index<Accessor>>, String> {
        self.0.get(name).map(Index::deserialize).transpose().map_err(|_| format!("`{name}` is no accessor's index"))
    }
}

#[derive(Deserialize)]
pub struct Scene {
    #[serde(default)]
    pub nodes: Vec<Index<Node>>,
}

#[derive(Deserialize)]
pub struct Node {
    #[serde(default)]
    pub children: Vec<Index<Node>>,
    pub matrix: Option<[f32; 16]>,
    pub translation: Option<[f32; 3]>,
    pub rotation: Option<[f32; 4]>,
    pub scale: Option<[f32; 3]>,
    pub mesh: Option<Index<Mesh>>,
    pub skin: Option<Index<Skin>>,
    pub weights: Option<Vec<f32>>,
    pub extensions: Option<NodeExtensions>,
}

#[derive(Deserialize)]
pub struct NodeExtensions {
    #[serde(rename = "EXT_mesh_gpu_instancing")]
    pub instancing: Option<Instancing>,
}

#[derive(Deserialize)]
pub struct Instancing {
    #[serde(default)]
    pub attributes: Attributes,
}

#[derive(Deserialize)]
pub struct Mesh {
    #[serde(default)]
    pub primitives: Vec<Primitive>,
    pub weights: Option<Vec<f32>>,
}

#[derive(Deserialize)]
pub struct Primitive {
    #[serde(default)]
    pub attributes: Attributes,
    pub indices: Option<Index<Accessor>>,
    pub mode: Option<u32>,
    /// An index, which is parsed only for the paint.
    pub material: Option<Value>,
    pub targets: Option<Vec<Attributes>>,
    pub extensions: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Skin {
    pub joints: Vec<Index<Node>>,
    pub inverse_bind_matrices: Option<Index<Accessor>>,
}

/// Its lists are parsed only if it is the one that is played.
#[derive(Deserialize)]
pub struct Animation {
    #[serde(default)]
    pub name: Value,
    #[serde(default)]
    pub channels: Value,
    #[serde(default)]
    pub samplers: Value,
}

#[derive(Deserialize)]
pub struct Channel {
    pub sampler: usize,
    pub target: Target,
}

#[derive(Deserialize)]
pub struct Target {
    pub node: Option<Index<Node>>,
    pub path: String,
}

#[derive(Deserialize)]
pub struct Sampler {
    pub input: Index<Accessor>,
    pub output: Index<Accessor>,
    pub interpolation: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accessor {
    pub buffer_view: Option<Index<View>>,
    #[serde(default)]
    pub byte_offset: usize,
    pub component_type: u32,
    #[serde(default)]
    pub normalized: bool,
    pub count: usize,
    #[serde(rename = "type")]
    pub shape: String,
    pub sparse: Option<Sparse>,
}

#[derive(Deserialize)]
pub struct Sparse {
    pub count: usize,
    pub indices: SparseIndices,
    pub values: SparseValues,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparseIndices {
    pub buffer_view: Index<View>,
    #[serde(default)]
    pub byte_offset: usize,
    pub component_type: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SparseValues {
    pub buffer_view: Index<View>,
    #[serde(default)]
    pub byte_offset: usize,
}

/// Some bytes of a buffer.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Slice {
    pub buffer: Index<Buffer>,
    #[serde(default)]
    pub byte_offset: usize,
    pub byte_length: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    #[serde(flatten)]
    pub slice: Slice,
    pub byte_stride: Option<usize>,
    pub extensions: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
pub struct Buffer {
    pub uri: Option<String>,
    pub extensions: Option<BTreeMap<String, Value>>,
}

/// `EXT_meshopt_compression` or `KHR_meshopt_compression`, on a view.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Meshopt {
    #[serde(flatten)]
    pub slice: Slice,
    pub byte_stride: usize,
    pub count: usize,
    pub mode: String,
    pub filter: Option<String>,
}

/// `KHR_draco_mesh_compression`, on a primitive.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Draco {
    pub buffer_view: Index<View>,
    /// The id in the compressed stream of each attribute.
    pub attributes: BTreeMap<String, u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Material {
    pub pbr_metallic_roughness: BaseColor,
    pub extensions: MaterialExtensions,
}

#[derive(Default, Deserialize)]
pub struct MaterialExtensions {
    #[serde(rename = "KHR_materials_pbrSpecularGlossiness")]
    pub specular_glossiness: Option<BaseColor>,
}

#[derive(Default, Deserialize)]
pub struct BaseColor {
    #[serde(rename = "baseColorFactor", alias = "diffuseFactor")]
    pub factor: Option<[f32; 4]>,
    #[serde(rename = "baseColorTexture", alias = "diffuseTexture")]
    pub texture: Option<TextureInfo>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextureInfo {
    pub index: Index<Texture>,
    #[serde(default)]
    pub tex_coord: u32,
    #[serde(default)]
    pub extensions: TextureInfoExtensions,
}

#[derive(Default, Deserialize)]
pub struct TextureInfoExtensions {
    #[serde(rename = "KHR_texture_transform", default)]
    pub transform: TextureTransform,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TextureTransform {
    pub offset: [f32; 2],
    pub rotation: f32,
    pub scale: Option<[f32; 2]>,
    pub tex_coord: Option<u32>,
}

#[derive(Deserialize)]
pub struct Texture {
    pub source: Option<Index<Image>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub uri: Option<String>,
    pub buffer_view: Option<Index<View>>,
}
