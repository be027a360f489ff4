//! The device, buffers that follow their data between the paths, and shader composition. Nothing here knows physics.

mod arena;
mod bindings;
mod device;
mod kernels;
mod launches;
mod mirror;
mod ranges;
mod readback;
pub(crate) mod shader;
pub(crate) mod shared;
mod shelf;
mod tape;

pub(crate) use arena::{Address, Arena, Quad, quads};
pub(crate) use bindings::{Access, Bindings, UNIFORM_STRIDE, Uniform};
pub use device::{AdapterSummary, Gpu};
pub(crate) use kernels::Kernels;
pub(crate) use launches::{Dispatch, Launch, Launches, Recorder, WORKGROUP_SIZE};
pub(crate) use mirror::Mirror;
pub(crate) use ranges::Ranges;
pub(crate) use readback::{Fetch, Readback};
pub(crate) use tape::{Stopwatch, Tape};
