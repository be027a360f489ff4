//! The device, buffers that follow their data between the paths, and shader composition. Nothing here knows physics.

mod arena;
mod bindings;
mod commands;
mod device;
pub(crate) mod drivers;
mod kernels;
mod launch;
mod mirror;
mod pipeline_cache;
mod ranges;
mod readback;
mod reads;
pub(crate) mod shader;
pub(crate) mod shared;
pub(crate) mod transfer;

pub(crate) use arena::{Address, Arena, Quad, quads};
pub(crate) use bindings::{Access, Bindings, UNIFORM_STRIDE, Uniform};
pub(crate) use commands::{CommandRecorder, Pipeline, Stopwatch};
pub(crate) use device::Milestone;
pub use device::{AdapterSummary, Gpu};
pub(crate) use kernels::Kernels;
pub(crate) use launch::{Launch, WORKGROUP_SIZE};
pub(crate) use mirror::Mirror;
pub(crate) use ranges::Ranges;
pub(crate) use readback::{Fetch, Readback, Spares};
pub(crate) use reads::{Patience, Reads};

/// A browser gives a device's answers only to a page that has returned to its event loop.
pub(crate) const CAN_WAIT: bool = cfg!(not(target_family = "wasm"));
