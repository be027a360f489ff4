//! Compares support methods. A *study* puts each shape with each method through each trial, and each such *cell* is a scene, which replays it.

mod blend;
mod cell;
mod columns;
mod def;
mod laboratory;
mod lineup;
mod measurement;
mod memo;
mod own_trial;
mod reference;
mod specimen;
mod surface;
mod trial;
mod tuning;

pub use blend::Blend;
pub use cell::{Cell, Outcome, Status};
pub use def::Study;
pub use laboratory::{Entry, Laboratory};
#[cfg(feature = "viewer")]
pub(crate) use lineup::lineup;
pub use measurement::{Estimate, Measure, Measurement};
pub use own_trial::OwnTrial;
#[cfg(feature = "viewer")]
pub(crate) use specimen::KINDS;
pub use specimen::Specimen;
pub use trial::{Procedure, Trial};

/// The name of the soft body in a study's scenes.
const BODY: &str = "body";
