//! A gas in the true enclosed volume. The twin of `shaders/soft/support/gas.wgsl`.

use super::{Build, STANDARD_GRAVITY};
use crate::base::check::{self, Checked};
use crate::soft::records::{Body, GAS};

/// The default bulk modulus, in weights over the surface's area. The body then loses about 1% of its volume at rest.
const DEFAULT_MODULUS: f32 = 300.0;

/// The settings of `pressure-gas`: p = `bulk_modulus` · (`volume_ratio` · V₀ / V − 1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gas {
    /// The pressure outside (Pa). By default it is enough for the body's weight.
    pub bulk_modulus: Option<f32>,
    /// The volume that the gas would fill at that pressure, over the rest shape's.
    pub volume_ratio: f32,
}

impl Default for Gas {
    fn default() -> Self {
        Self { bulk_modulus: None, volume_ratio: 1.0 }
    }
}

impl Gas {
    pub(super) fn validate(&self) -> Checked {
        check::some("bulk_modulus", self.bulk_modulus, check::strength)?;
        check::range("volume_ratio", self.volume_ratio, 1e-3..=1e3)
    }

    fn modulus(&self, build: Build<'_>) -> f32 {
        self.bulk_modulus.unwrap_or(DEFAULT_MODULUS * build.mass * STANDARD_GRAVITY / build.topology.area)
    }

    pub(super) fn configure(&self, build: Build<'_>, body: &mut Body) {
        body.flags |= GAS;
        body.bulk_modulus = self.modulus(build);
        body.gas_volume = self.volume_ratio * build.topology.volume;
    }

    /// The work (J) that it took to bring the gas to `volume`.
    pub(crate) fn energy(&self, build: Build<'_>, volume: f64) -> f64 {
        let relaxed = f64::from(self.volume_ratio * build.topology.volume);
        let ratio = (volume / relaxed).max(1e-9);
        f64::from(self.modulus(build)) * relaxed * (ratio - 1.0 - ratio.ln())
    }
}

/// The pressure p (Pa) at the end of a substep: the root of (p + P)·(V + s·p) = P·V₁, where P is the bulk modulus,
/// V₁ the gas's own volume, V the `volume` without it, and s = h²·Σ w·|∇V|² the volume that a pascal adds.
/// Being implicit, it is stable at any modulus.
pub fn fit_pressure(body: &Body, volume: f32, mobility: f32, h: f32) -> f32 {
    // Shape matching acts in the same substep, and takes its share of both the error and the answer.
    let volume = (volume + body.matching * (body.rest_volume - volume)) / body.gas_volume;
    let give = h * h * mobility * (1.0 - body.matching) * body.bulk_modulus / body.gas_volume;
    let root = ((volume - give) * (volume - give) + 4.0 * give).sqrt();
    2.0 * body.bulk_modulus * (1.0 - volume) / (volume + give + root).max(1e-6)
}
