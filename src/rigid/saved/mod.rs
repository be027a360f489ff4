//! All that changes about the rigid bodies, to and from a snapshot's `records`.

pub mod definitions;
pub mod records;
mod restore;
mod save;
