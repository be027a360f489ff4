//! The ways to keep a soft body from collapsing. Each method has a file here, with its settings and its CPU kernel,
//! and one in `shaders/soft/support/`.
//!
//! In each substep, after the springs, the methods *measure* sums over the whole body, *fit* their answer to those
//! sums, and then *hold* each point to it.

pub(super) mod gas;
pub(super) mod matching;

pub use gas::Gas;
pub use matching::Matching;

use super::records::Body;
use super::topology::Topology;
use crate::base::check::Checked;
pub(super) use crate::forces::STANDARD_GRAVITY;

/// A way to keep a soft body from collapsing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Support {
    /// A gas in the enclosed volume. It needs a closed surface.
    PressureGas(Gas),
    /// A pull toward the best-fit rotation of the rest shape.
    ShapeRotating(Matching),
}

/// What a method's default strength scales with.
#[derive(Clone, Copy)]
pub(crate) struct Build<'a> {
    pub topology: &'a Topology,
    /// kg.
    pub mass: f32,
}

/// The fastest vibration that a setting makes, which the substeps must resolve.
pub(crate) struct Vibration {
    /// The square of its angular frequency (1/s²).
    pub omega_squared: f32,
    /// The key that set it, unless it is a default.
    pub set_by: Option<&'static str>,
}

impl Support {
    /// A gas of the default strength.
    pub fn gas() -> Self {
        Self::PressureGas(Gas::default())
    }

    /// Rotating shape matching of the default strength.
    pub fn matching() -> Self {
        Self::ShapeRotating(Matching::default())
    }

    /// Its `method` in a scene.
    pub fn method(&self) -> &'static str {
        match self {
            Self::PressureGas(_) => "pressure-gas",
            Self::ShapeRotating(_) => "shape-rotating",
        }
    }

    pub(crate) fn validate(&self) -> Checked {
        match self {
            Self::PressureGas(gas) => gas.validate(),
            Self::ShapeRotating(matching) => matching.validate(),
        }
    }

    pub(crate) fn needs_closed_surface(&self) -> bool {
        matches!(self, Self::PressureGas(_))
    }

    /// A gas has none: it is solved exactly at any step.
    pub(crate) fn vibration(&self, build: Build<'_>) -> Option<Vibration> {
        match self {
            Self::PressureGas(_) => None,
            Self::ShapeRotating(matching) => Some(matching.vibration(build)),
        }
    }

    /// Writes its settings into a body's record, for substeps of `h` seconds.
    pub(crate) fn configure(&self, build: Build<'_>, h: f32, body: &mut Body) {
        match self {
            Self::PressureGas(gas) => gas.configure(build, body),
            Self::ShapeRotating(matching) => matching.configure(build, h, body),
        }
    }
}
