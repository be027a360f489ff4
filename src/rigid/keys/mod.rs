//! The keys of rigid bodies, joints and vehicles, and those that bodies share with emitters and soft bodies.

mod body;
mod joint;
mod shared;
mod target;
mod vehicle;

pub use body::{BODY, CLIP};
pub use joint::{JOINT, SPRING};
pub use shared::{SharedFields, name};
pub use target::{ACTIVE_REGION, ROUTE};
pub use vehicle::VEHICLE;
