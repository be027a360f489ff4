//! What a force generator is.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::{CustomForce, FORCE, ForceField};
use crate::base::Growth;
use crate::base::check::Checked;

/// A force generator. It acts on the whole world, or on the one emitter or soft body that lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ForceDef {
    /// A name for people.
    pub name: String,
    /// What it does.
    pub kind: ForceKind,
    /// Whether it acts.
    pub enabled: bool,
    /// Its centre in the world (m). By default that is its owner's position, or the origin.
    pub position: Option<Vec3>,
    /// It fades linearly to nothing at this distance (m), from the axis for a vortex. By default it never does.
    pub range: Option<f32>,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// What a force generator does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum ForceKind {
    /// Adds speed straight away from the centre, once. From the very centre the direction is random.
    Burst {
        /// The speed added (m/s).
        speed: f32,
        /// The world time (s) at which it fires. With none it fires at each birth in an emitter, and otherwise at once.
        time: Option<f64>,
    },
    /// Accelerates around, toward and along an axis.
    Vortex {
        /// Around the axis, by the right-hand rule (m/s²).
        strength: f32,
        /// Toward the axis (m/s²).
        pull: f32,
        /// Along the axis (m/s²).
        lift: f32,
        /// The direction of the axis.
        axis: Vec3,
    },
    /// Moves the air, which things feel through drag.
    Wind {
        /// The air's mean velocity (m/s).
        velocity: Vec3,
        /// The root-mean-square speed of divergence-free gusts (m/s).
        turbulence: f32,
        /// The size of the gusts (m).
        scale: f32,
    },
    /// Accelerates toward the centre.
    Attractor {
        /// The acceleration (m/s²). A negative one repels.
        strength: f32,
    },
    /// An acceleration of your own: see [`ForceDef::custom`] and [`ForceDef::wgsl`].
    Custom(CustomForce),
}

impl ForceKind {
    const DEFAULT_GUST_SCALE: f32 = 2.0;

    /// Its `kind` in a scene.
    pub(crate) fn word(&self) -> &'static str {
        match self {
            Self::Burst { .. } => "burst",
            Self::Vortex { .. } => "vortex",
            Self::Wind { .. } => "wind",
            Self::Attractor { .. } => "attractor",
            Self::Custom(_) => "wgsl",
        }
    }
}

impl Default for ForceDef {
    fn default() -> Self {
        ForceKind::Attractor { strength: 0.0 }.into()
    }
}

impl From<ForceKind> for ForceDef {
    fn from(kind: ForceKind) -> Self {
        Self { name: String::new(), kind, enabled: true, position: None, range: None, user_data: 0, _growth: Growth }
    }
}

impl ForceDef {
    /// A burst of `speed` (m/s), at once or at each birth.
    pub fn burst(speed: f32) -> Self {
        ForceKind::Burst { speed, time: None }.into()
    }

    /// An upright vortex; all in m/s².
    pub fn vortex(strength: f32, pull: f32, lift: f32) -> Self {
        ForceKind::Vortex { strength, pull, lift, axis: Vec3::Y }.into()
    }

    /// A wind of `velocity` with gusts of `turbulence`; both in m/s.
    pub fn wind(velocity: Vec3, turbulence: f32) -> Self {
        ForceKind::Wind { velocity, turbulence, scale: ForceKind::DEFAULT_GUST_SCALE }.into()
    }

    /// An attractor of `strength` (m/s²).
    pub fn attractor(strength: f32) -> Self {
        ForceKind::Attractor { strength }.into()
    }

    /// A generator of your own, which acts on everything on both paths.
    pub fn custom(field: impl ForceField) -> Self {
        ForceKind::Custom(CustomForce::new(&field.wgsl(), Some(std::sync::Arc::new(field)))).into()
    }

    /// A generator from only the WGSL of a [`ForceField`]. It needs the GPU path, and rigid bodies do not feel it.
    pub fn wgsl(code: &str) -> Self {
        ForceKind::Custom(CustomForce::new(code, None)).into()
    }

    /// Whether it runs only on the GPU path.
    pub(crate) fn needs_gpu(&self) -> bool {
        self.enabled && matches!(&self.kind, ForceKind::Custom(force) if !force.has_cpu_form())
    }

    /// Gives a burst that has no time the time `now`.
    pub(crate) fn fire_by_default_at(&mut self, now: f64) {
        if let ForceKind::Burst { time, .. } = &mut self.kind {
            time.get_or_insert(now);
        }
    }

    pub(crate) fn validate(&self) -> Checked {
        FORCE.check(self)
    }
}
