//! An isothermal ideal gas in the enclosed volume (Matyka and Ollila 2003, "Pressure Model of Soft Body Simulation").
//!
//! (p + P)·V = P·V₁, where p is the gauge pressure and P the pressure outside, which is also the bulk modulus (Pa). V
//! is the volume, and V₁ the volume at p = 0 (m³). The force on a point is p·∇V. Unlike the paper, p is solved
//! implicitly.
//!
//! The twin of `shaders/soft/support/gas.wgsl`.

use glam::Vec4;
use serde::{Deserialize, Serialize};

use super::Method;
use super::method::{Action, BodyInfo, Kernel, MethodInstance, MethodView};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Field, Number, Optional, STRENGTH, Setting, Slider, field};
use crate::geometry::enclosed_volume;
use crate::soft::records::{Body, GAS};

/// The default bulk modulus, in weights over the surface's area. The body then loses about 1% of its volume at rest.
const DEFAULT_MODULUS: f32 = 300.0;

/// `pressure-gas`: p = `bulk_modulus` · (`volume_ratio` · V₀ / V − 1), on the volume that the surface encloses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Gas {
    /// The pressure outside (Pa).
    pub bulk_modulus: Option<f32>,
    /// The volume that the gas would fill at that pressure, over the rest shape's. By default 1.
    pub volume_ratio: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// The keys of a method that follows the gas law. `default_modulus` is in weights over the surface's area.
pub(super) fn pressure_settings<D: 'static>(
    modulus: Field<D, Option<f32>>,
    default_modulus: f32,
    ratio: Field<D, Option<f32>>,
) -> Vec<Setting<D>> {
    vec![
        Setting::strength("bulk_modulus", modulus, Optional(STRENGTH))
            .unit("Pa")
            .default_from(format!("{default_modulus} W/A"))
            .slider(Slider::Logarithmic(100.0))
            .doc("for a gas, the pressure outside"),
        Setting::strength("volume_ratio", ratio, Optional(Number(1e-3..=1e3)))
            .default_value(1.0)
            .slider(Slider::Logarithmic(4.0))
            .doc("the volume that it aims for, over V₀, that at rest"),
    ]
}

impl Method for Gas {
    const NAME: &str = "pressure-gas";
    const DOC: &str = "a gas in the true volume V: p = `bulk_modulus` · (`volume_ratio` · V₀/V − 1)";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[];

    fn settings() -> Vec<Setting<Self>> {
        pressure_settings::<Self>(field!(bulk_modulus), DEFAULT_MODULUS, field!(volume_ratio))
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let modulus = self.bulk_modulus.unwrap_or(DEFAULT_MODULUS * info.weight() / info.topology.area);
        let volume = self.volume_ratio.unwrap_or(1.0) * info.topology.hull_volume;
        Ok(MethodInstance {
            energy,
            ..MethodInstance::new(Action::Fused(configure), Vec4::new(modulus, volume, 0.0, 0.0))
        })
    }
}

fn configure(method: &MethodInstance, _: f32, body: &mut Body) {
    body.flags |= GAS;
    (body.bulk_modulus, body.gas_volume) = (method.params.x, method.params.y);
}

/// The work done on the gas to bring it from V₁ to V: P·V₁·(V/V₁ − 1 − ln(V/V₁)).
fn energy(view: &MethodView<'_>) -> f64 {
    let volume = enclosed_volume(view.topology.hull().iter().map(|face| face.map(|slot| view.position(slot))));
    let params = view.method.params.as_dvec4();
    let ratio = (volume / params.y).max(1e-9);
    params.x * params.y * (ratio - 1.0 - ratio.ln())
}

/// The pressure at the end of a substep, in bulk moduli: the root p of (p + 1)·(`volume` + `expansion`·p) = 1. `volume`
/// is the predicted volume and `expansion` what p = 1 would add to it, both over V₁. It is stable at any modulus.
pub(super) fn implicit_pressure(volume: f32, expansion: f32) -> f32 {
    let root = ((volume - expansion) * (volume - expansion) + 4.0 * expansion).sqrt();
    2.0 * (1.0 - volume) / (volume + expansion + root).max(1e-6)
}

/// The gas's pressure (Pa). `inverse_effective_mass` is Σ w·|∇V|² (m⁴/kg), for inverse masses w. One pascal adds h²
/// times that to the volume.
pub fn fit_pressure(body: &Body, volume: f32, inverse_effective_mass: f32, h: f32) -> f32 {
    // Shape matching in the same substep removes its share of the volume's error, and of the pressure's effect.
    let volume = (volume + body.matching * (body.rest_volume - volume)) / body.gas_volume;
    let expansion = h * h * inverse_effective_mass * (1.0 - body.matching) * body.bulk_modulus / body.gas_volume;
    body.bulk_modulus * implicit_pressure(volume, expansion)
}
