//! Shapes, triangle meshes and bounding volumes. Nothing here knows about time.

mod aabb;
mod blob;
mod bvh;
pub(crate) mod closest;
pub(crate) mod compact;
pub(crate) mod edges;
pub(crate) mod holes;
mod import;
mod keys;
pub(crate) mod lattice;
mod lettering;
mod mass_properties;
mod mesh;
mod octree;
mod outline;
mod recipe;
mod repair;
mod repeat;
pub(crate) mod sets;
mod shape;
mod source;
mod tessellate;
pub mod vectors;
pub(crate) mod voxels;

pub use aabb::Aabb;
pub use blob::Limb;
pub(crate) use bvh::Bvh;
pub(crate) use mass_properties::MassProperties;
pub use mesh::TriMesh;
pub(crate) use mesh::enclosed_volume;
pub(crate) use octree::Octree;
pub(crate) use recipe::{RECIPE, Recipe};
pub use repair::Repairs;
pub(crate) use repeat::{REPEAT, Repeat};
pub use shape::Shape;
