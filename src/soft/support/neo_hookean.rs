//! The material of both solids, and its settings.
//!
//! It is the Neo-Hookean one of Smith et al. 2018, "Stable Neo-Hookean Flesh Simulation", without its logarithmic term:
//! Ψ = μ/2·(tr b − 3) − μ·(J − 1) + (λ + μ)/2·(J − 1)². F is the deformation gradient, J = det F, b = F·G·Fᵀ, and μ and λ are Lamé's
//! parameters (Pa). The *metric* G is the inverse of the plastic strain FₚᵀFₚ, and the identity until the material has flowed.
//!
//! The deviator of the stress is μ·dev(b)/J. Where its von Mises norm passes the yield strength, G changes so that it shrinks back to
//! that, along itself. The determinant of G stays 1, so flow keeps the volume.
//!
//! The twin of `shaders/soft/support/neo_hookean.wgsl`.

use glam::{DMat3, DVec3, Vec4};

use super::method::BodyInfo;
use crate::base::limits;
use crate::base::setting::{Field, Number, Optional, STRENGTH, Setting, Slider};
use crate::gpu::shader::{Shader, wgsl};
use crate::lanes::*;
use crate::soft::inelastic::strength;
use crate::soft::records::Words;

/// The default Young's modulus, in the pressure at the foot of a column of the body's size.
const DEFAULT_MODULUS: f32 = 60.0;
const DEFAULT_POISSON: f32 = 0.4;
pub const DEFAULT_RESOLUTION: u32 = 8;
/// Where tr b is under this, an extra spring raises it. Without that, a solid that is squeezed from all sides collapses
/// to a point.
const COLLAPSE_THRESHOLD: f32 = 1.5;
/// It does not flow where J is under this, since F is then too near to having no inverse.
const MIN_FLOWING_VOLUME: f32 = 0.2;
/// Nor does it flow past this trace of G, which is about where a cell has been pressed to an eighth.
const MAX_METRIC: f32 = 64.0;
/// The words of a [`Metric`] that has not flowed.
pub const IDENTITY: [f32; 6] = [1.0, 1.0, 1.0, 0.0, 0.0, 0.0];

/// `IS_PLASTIC` is 1 in the shader for the bodies that can flow.
pub fn declare<const IS_PLASTIC: bool>(shader: Shader) -> Shader {
    shader
        .constant("IS_PLASTIC", u32::from(IS_PLASTIC))
        .constant("COLLAPSE_THRESHOLD", COLLAPSE_THRESHOLD)
        .constant("MIN_FLOWING_VOLUME", MIN_FLOWING_VOLUME)
        .constant("MAX_METRIC", MAX_METRIC)
        .file(wgsl!("soft/support/neo_hookean.wgsl"))
}

pub fn settings<D: 'static>(
    young: Field<D, Option<f32>>,
    poisson: Field<D, Option<f32>>,
    resolution: Field<D, Option<u32>>,
) -> Vec<Setting<D>> {
    vec![
        Setting::strength("young", young, Optional(STRENGTH))
            .unit("Pa")
            .default_from(format!("{DEFAULT_MODULUS} ρgL"))
            .slider(Slider::Logarithmic(100.0))
            .doc("Young's modulus"),
        Setting::strength("poisson", poisson, Optional(Number(0.0..=0.499)))
            .default_value(DEFAULT_POISSON)
            .doc("Poisson's ratio"),
        Setting::structure("resolution", resolution, Optional(Number(1..=limits::LATTICE_CELLS)))
            .default_value(DEFAULT_RESOLUTION)
            .doc("cells along the longest side"),
    ]
}

/// Young's modulus, μ, λ and the yield strength (Pa).
pub fn params(info: &BodyInfo<'_>, young: Option<f32>, poisson: Option<f32>) -> Vec4 {
    let poisson = poisson.unwrap_or(DEFAULT_POISSON);
    let young = young.unwrap_or(DEFAULT_MODULUS * info.weight() / info.topology.volume * info.topology.size());
    let shear = young / (2.0 * (1.0 + poisson));
    Vec4::new(young, shear, 2.0 * shear * poisson / (1.0 - 2.0 * poisson), strength(info.def.yield_strength, 1.0))
}

/// Ψ, with the spring against collapse (J/m³).
pub fn energy_density(params: Vec4, deformation: DMat3, metric: [f32; 6]) -> f64 {
    let ([_, shear, lame, _], [xx, yy, zz, xy, yz, zx]) = (params.as_dvec4().to_array(), metric.map(f64::from));
    let metric = DMat3::from_cols(DVec3::new(xx, xy, zx), DVec3::new(xy, yy, yz), DVec3::new(zx, yz, zz));
    let squares = (deformation * metric * deformation.transpose()).diagonal().element_sum();
    let volume_error = deformation.determinant() - 1.0;
    let collapse = (f64::from(COLLAPSE_THRESHOLD).sqrt() - squares.max(0.0).sqrt()).max(0.0);
    shear * (0.5 * (squares - 3.0 + collapse * collapse) - volume_error)
        + 0.5 * (lame + shear) * volume_error * volume_error
}

/// A matrix, as its columns.
pub type Columns<S> = [V3<S>; 3];

#[inline(always)]
pub fn cofactors<S: Simd>([x, y, z]: Columns<S>) -> Columns<S> {
    [y.cross(z), z.cross(x), x.cross(y)]
}

/// The derivative of Ψ's terms in μ, over μ. `stretched` is F·G.
#[inline(always)]
pub fn shear_stress<S: Simd>(f: Columns<S>, [x, y, z]: Columns<S>, cofactors: Columns<S>) -> Columns<S> {
    // This is 1, unless the spring against collapse acts.
    let factor = (2.0 - (COLLAPSE_THRESHOLD / (x.dot(f[0]) + y.dot(f[1]) + z.dot(f[2]) + TINY)).sqrt()).at_most(1.0);
    [x * factor - cofactors[0], y * factor - cofactors[1], z * factor - cofactors[2]]
}

/// G, which is symmetric.
#[derive(Clone, Copy)]
pub struct Metric<S: Simd> {
    diagonal: V3<S>,
    /// xy, yz and zx.
    off_diagonal: V3<S>,
}

/// Its components in the order y, z, x.
#[inline(always)]
fn rolled<S: Simd>(v: V3<S>) -> V3<S> {
    V3::new(v.y, v.z, v.x)
}

#[inline(always)]
fn product<S: Simd>(a: V3<S>, b: V3<S>) -> V3<S> {
    V3::new(a.x * b.x, a.y * b.y, a.z * b.z)
}

impl<S: Simd> Metric<S> {
    #[inline(always)]
    pub fn load(simd: S, words: &[Words]) -> Self {
        let rows = words.as_chunks().0;
        Self { diagonal: V3::load(simd, &rows[0]), off_diagonal: V3::load(simd, &rows[1]) }
    }

    #[inline(always)]
    pub fn store(self, words: &mut [Words]) {
        let rows = words.as_chunks_mut().0;
        rows[0] = self.diagonal.to_arrays();
        rows[1] = self.off_diagonal.to_arrays();
    }

    /// F·G.
    #[inline(always)]
    pub fn stretch(self, [x, y, z]: Columns<S>) -> Columns<S> {
        let (own, shared) = (self.diagonal, self.off_diagonal);
        [
            x * own.x + y * shared.x + z * shared.z,
            x * shared.x + y * own.y + z * shared.y,
            x * shared.z + y * shared.y + z * own.z,
        ]
    }

    /// At least the factor by which flow has stiffened it: a cell that is pressed thin is as stiff as one that is made so.
    #[inline(always)]
    pub fn stiffening(self) -> F<S> {
        let shared = self.off_diagonal.abs();
        let sums = self.diagonal + shared + rolled(rolled(shared));
        sums.x.at_least(sums.y).at_least(sums.z)
    }

    /// Flows until the stress is within the yield `strength`, and gives the share of the stress that is left. `other_squared` is the
    /// square of what else counts toward it, times J (Pa²).
    #[inline(always)]
    pub fn flow(
        &mut self,
        f: Columns<S>,
        [x, y, z]: Columns<S>,
        [shear, other_squared]: [F<S>; 2],
        strength: f32,
    ) -> F<S> {
        let (stretched, volume) = (self.stretch(f), f[0].dot(x));
        let one = F::splat(volume.token(), 1.0);
        let diagonal = product(stretched[0], f[0]) + product(stretched[1], f[1]) + product(stretched[2], f[2]);
        let off_diagonal = product(stretched[0], rolled(f[0]))
            + product(stretched[1], rolled(f[1]))
            + product(stretched[2], rolled(f[2]));
        let mean = (diagonal.x + diagonal.y + diagonal.z) * (1.0 / 3.0);
        let deviator = diagonal - V3::new(mean, mean, mean);
        let squared =
            (deviator.dot(deviator) * 1.5 + off_diagonal.dot(off_diagonal) * 3.0) * shear * shear + other_squared;
        let flows = squared.simd_gt(volume * volume * strength * strength) & volume.simd_gt(MIN_FLOWING_VOLUME);
        if !flows.any_true() {
            return one;
        }
        let left = volume * strength / squared.sqrt();
        // b is mixed with mean·I, and so G with mean·(FᵀF)⁻¹.
        let weight = (1.0 - left) * mean / (volume * volume);
        let own = self.diagonal * left + V3::new(x.dot(x), y.dot(y), z.dot(z)) * weight;
        let shared = self.off_diagonal * left + V3::new(x.dot(y), y.dot(z), z.dot(x)) * weight;
        let determinant =
            own.x * own.y * own.z + shared.x * shared.y * shared.z * 2.0 - own.dot(rolled(product(shared, shared)));
        // This is 1 over the determinant's cube root, to third order.
        let scale = (determinant + 2.0) / (determinant * 2.0 + 1.0);
        let flows = flows & ((own.x + own.y + own.z) * scale).simd_lt(MAX_METRIC) & determinant.simd_gt(0.0);
        self.diagonal = (own * scale).or(flows, self.diagonal);
        self.off_diagonal = (shared * scale).or(flows, self.off_diagonal);
        flows.select(left, one)
    }
}
