//! What every other folder needs: errors, limits, input checks, the declarations of settings, and the properties common to all things.

mod change;
pub(crate) mod check;
mod color;
#[cfg(target_family = "wasm")]
pub mod dropped;
mod error;
mod growth;
#[cfg(not(target_family = "wasm"))]
mod input;
pub mod limits;
mod material;
pub(crate) mod memory;
pub(crate) mod output;
pub(crate) mod registry;
pub(crate) mod saving;
pub(crate) mod setting;
pub(crate) mod slerp;
pub(crate) mod sort;
pub(crate) mod tasks;
pub(crate) mod text;

pub(crate) use change::{Change, Editor};
pub use color::Color;
pub use error::{Error, Invalid, Result, SceneError};
pub use growth::Growth;
pub use material::Material;
