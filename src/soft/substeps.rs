//! Chooses the substeps of soft bodies, and says when they are too few.
//!
//! One sweep over the springs acts softer than asked by about ω²·h², with ω² = k/m and h the substep.

use super::body::Live;
use crate::base::limits;

/// The softening that automatic substeps aim to stay under.
const AIMED_ERROR: f64 = 0.02;
/// Softening past this is reported.
const REPORTED_ERROR: f64 = 0.1;
/// Automatic substeps a second: enough for contact and friction, and no more than a frame can pay for.
const RATES: std::ops::RangeInclusive<f64> = 600.0..=2400.0;
/// The substeps a second for springs that do not stretch.
const RIGID_RATE: f64 = 1200.0;

/// How many substeps make a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Substeps {
    /// As many as are needed: for soft bodies, enough for the stiffest, within 600 to 2,400 a second.
    #[default]
    Auto,
    /// This many.
    Fixed(u32),
}

impl Substeps {
    pub(super) fn count<'a>(self, bodies: impl Iterator<Item = &'a Live>, step_rate: f64) -> u32 {
        let Self::Fixed(count) = self else {
            let rate = |omega_squared: f32| match omega_squared.is_finite() {
                true => (f64::from(omega_squared) / AIMED_ERROR).sqrt(),
                false => RIGID_RATE,
            };
            let rates = bodies.flat_map(Live::vibrations).map(|vibration| rate(vibration.omega_squared));
            let rate = rates.fold(*RATES.start(), f64::max).min(*RATES.end());
            return ((rate / step_rate).ceil() as u32).clamp(1, limits::SUBSTEPS);
        };
        count
    }
}

/// A warning for each strength that the user set and `substeps` cannot resolve.
pub fn warnings(body: &Live, substeps: u32, step_rate: f64) -> impl Iterator<Item = String> {
    body.vibrations().filter_map(move |vibration| {
        let (key, omega_squared) = (vibration.set_by?, f64::from(vibration.omega_squared));
        let error = omega_squared / (f64::from(substeps) * step_rate).powi(2);
        (error.is_finite() && error > REPORTED_ERROR).then(|| {
            let needed = ((omega_squared / AIMED_ERROR).sqrt() / step_rate).ceil();
            let remedy = match needed <= f64::from(limits::SUBSTEPS) {
                true => format!("set world.substeps to {needed}, or lower it"),
                false => "no number of substeps is enough, so lower it".to_owned(),
            };
            let felt = 100.0 / (1.0 + error);
            format!("`{}` acts with about {felt:.1}% of its `{key}` at {substeps} substeps: {remedy}", body.def.name)
        })
    })
}
