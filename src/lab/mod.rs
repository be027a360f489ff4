//! Measurements of the engine itself.

mod bench;

pub use bench::{Timing, deviation, time_steps};
