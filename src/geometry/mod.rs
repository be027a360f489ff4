//! Shapes, triangle meshes and bounding volumes. Nothing here knows about time.

mod aabb;
mod bvh;
mod import;
mod mesh;
mod repair;
mod shape;
mod tessellate;
pub(crate) mod voxels;

pub use aabb::Aabb;
pub(crate) use bvh::Bvh;
pub use mesh::TriMesh;
pub(crate) use mesh::enclosed_volume;
pub use shape::Shape;
