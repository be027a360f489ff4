//! What points collide with: a table of the rigid world's shapes under a bounding-volume hierarchy.

mod surface;
mod table;

pub use surface::{Surface, TOUCH, Walk, nearest_surface, slide};
pub use table::{Collider, Colliders, declare};
