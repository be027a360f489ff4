//! Chooses the number of substeps, and warns when it is too small.
//!
//! With one solver iteration a substep, a spring acts softer than asked by a share of about ω²·h². Here ω² = k/m (1/s²)
//! for a stiffness k and a mass m, and h is the substep (s).

use serde::{Deserialize, Serialize};

use super::body::SoftBody;
use crate::base::limits;

/// The ω²·h² that automatic substeps aim to stay under, for an implicit stiffness.
const TARGET_ERROR: f64 = 0.02;
/// The same for an explicit stiffness, which is clamped at ω²·h² = 1.
const TARGET_CLAMPED: f64 = 0.25;
/// The same for a solid that collides. At `TARGET_CLAMPED` an impact strains it to 6% more energy than it came with.
const TARGET_IMPACT: f64 = 0.16;
/// Softening past this is reported.
const REPORTED_ERROR: f64 = 0.1;
/// The range of automatic substeps a second. The least is what contact and friction need, and the most bounds the cost.
const RATES: std::ops::RangeInclusive<f64> = 600.0..=2400.0;
/// The substeps a second for springs that do not stretch.
const RIGID_RATE: f64 = 1200.0;

/// What happens to a stiffness when the substep is too long for it.
#[derive(Clone, Copy)]
pub enum Underresolved {
    /// Implicit: it acts as if divided by 1 + ω²·h². That is reported only if the user has `chosen` the stiffness.
    Softens { chosen: bool },
    /// Explicit: it acts in full up to ω²·h² = 1, and is clamped there.
    Clamps,
    /// An impact strains it too far. That is not reported.
    Overshoots,
}

/// The fastest vibration that a setting makes, which the substeps must resolve.
#[derive(Clone, Copy)]
pub struct Vibration {
    /// The square of its angular frequency (1/s²).
    pub omega_squared: f32,
    /// The setting's key in a scene, for the warning.
    pub key: &'static str,
    pub underresolved: Underresolved,
}

impl Vibration {
    /// The substeps a second that resolve it well.
    fn rate(self) -> f64 {
        let target = match self.underresolved {
            Underresolved::Softens { .. } => TARGET_ERROR,
            Underresolved::Clamps => TARGET_CLAMPED,
            Underresolved::Overshoots => TARGET_IMPACT,
        };
        if self.omega_squared.is_finite() { (f64::from(self.omega_squared) / target).sqrt() } else { RIGID_RATE }
    }
}

/// How many substeps make a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Substeps {
    /// As many as are needed: for soft bodies, enough for the stiffest, within 600 to 2,400 a second, and up to
    /// 9,600 while something heavy is near something light.
    #[default]
    Auto,
    /// This many.
    Fixed(u32),
}

/// What decides the number of substeps, besides the bodies' stiffness.
#[derive(Clone, Copy, PartialEq)]
pub struct SubstepPolicy {
    pub substeps: Substeps,
    /// The substeps a second that two-way contacts need, if there can be any.
    pub coupled_rate: Option<f64>,
}

impl SoftBody {
    /// The substeps a second that resolve it well.
    pub fn substep_rate(&self) -> f64 {
        self.vibrations().map(Vibration::rate).fold(self.reserved_rate, f64::max)
    }
}

impl SubstepPolicy {
    pub(super) fn count<'a>(self, bodies: impl Iterator<Item = &'a SoftBody>, step_rate: f64) -> u32 {
        let Substeps::Fixed(count) = self.substeps else {
            let rates = bodies.map(SoftBody::substep_rate);
            let rate = rates.fold(*RATES.start(), f64::max).min(*RATES.end()).max(self.coupled_rate.unwrap_or(0.0));
            return ((rate / step_rate).ceil() as u32).clamp(1, limits::SUBSTEPS);
        };
        count
    }
}

/// A warning for each strength that `substeps` cannot resolve.
pub fn warnings(body: &SoftBody, substeps: u32, step_rate: f64) -> impl Iterator<Item = String> {
    body.vibrations().filter_map(move |vibration| {
        let error = f64::from(vibration.omega_squared) / (f64::from(substeps) * step_rate).powi(2);
        let (acting, rate) = match vibration.underresolved {
            Underresolved::Softens { chosen: true } if error.is_finite() && error > REPORTED_ERROR => {
                (format!("about {:.1}%", 100.0 / (1.0 + error)), vibration.rate())
            }
            Underresolved::Clamps if error > 1.0 => {
                (format!("as little as {:.1}%", 100.0 / error), f64::from(vibration.omega_squared).sqrt())
            }
            _ => return None,
        };
        let needed = (rate / step_rate).ceil();
        let remedy = match needed <= f64::from(limits::SUBSTEPS) {
            true => format!("set world.substeps to {needed}, or lower it"),
            false => "no number of substeps is enough, so lower it".to_owned(),
        };
        Some(format!(
            "`{}` acts with {acting} of its `{}` at {substeps} substeps: {remedy}",
            body.def.name, vibration.key
        ))
    })
}
