//! A constant force on each point, from a table. It serves `pressure-constant` and a body's loads.
//!
//! The twin of `shaders/soft/support/constant.wgsl`.

use glam::{DVec3, Vec4};
use serde::{Deserialize, Serialize};

use super::Method;
use super::method::{BodyInfo, Kernel, MethodInstance, MethodView};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Number, Optional, Setting, Slider, field};
use crate::gpu::Arena;
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::Points;
use crate::soft::cpu::solver::PointFunction;

/// The default pressure, in weights over the surface's area.
const DEFAULT_PRESSURE: f32 = 6.0;

const KERNEL: Kernel = Kernel::new(
    "steady forces",
    |shader| shader.file(wgsl!("soft/support/constant.wgsl")),
    &["apply_constant_forces"],
    |solver| solver.apply_forces(&ConstantForce),
);

/// `pressure-constant`: a force on each point that never changes, along its normal in the rest shape as placed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConstantPressure {
    /// Pa.
    pub pressure: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for ConstantPressure {
    const NAME: &str = "pressure-constant";
    const DOC: &str = "a force on each point that never changes";
    const NEEDS_CLOSED_SURFACE: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![
            Setting::<Self>::strength("pressure", field!(pressure), Optional(Number(-1e12..=1e12)))
                .unit("Pa")
                .default_from(format!("{DEFAULT_PRESSURE} W/A"))
                .slider(Slider::Logarithmic(100.0))
                .doc("multiplies each point's area vector in the rest shape as placed"),
        ]
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let topology = info.topology;
        let pressure = self.pressure.unwrap_or(DEFAULT_PRESSURE * info.weight() / topology.area);
        let mut areas = vec![DVec3::ZERO; topology.slot_count()];
        for face in topology.hull() {
            let [a, b, c] = face.map(|slot| topology.rest()[slot as usize].truncate().as_dvec3());
            face.iter().for_each(|&slot| areas[slot as usize] += (b - a).cross(c - a) / 6.0);
        }
        let forces = areas.iter().map(|area| (info.def.rotation * area.as_vec3() * pressure).extend(0.0));
        Ok(MethodInstance { energy, ..constant_forces(info, pressure, forces.collect()) })
    }
}

/// A method that applies a force (N) to each slot. `more_params` is the body's first rotation, for the energy.
pub fn constant_forces(info: &BodyInfo<'_>, strength: f32, forces: Vec<Vec4>) -> MethodInstance {
    MethodInstance {
        data: forces,
        data_holds_forces: true,
        more_params: info.def.rotation.into(),
        ..MethodInstance::over_points(&KERNEL, info, Vec4::X * strength)
    }
}

/// The work done against the forces since the rest shape.
fn energy(view: &MethodView<'_>) -> f64 {
    let placed = |rest: &Vec4| (glam::Quat::from_vec4(view.method.more_params) * rest.truncate()).as_dvec3();
    let nodes = (0..).zip(view.topology.nodes()).zip(&view.method.data);
    nodes.map(|((slot, rest), force)| force.truncate().as_dvec3().dot(placed(rest) - view.position(slot))).sum()
}

struct ConstantForce;

impl PointFunction for ConstantForce {
    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        gather(own.position.simd(), Arena::get::<[Row; LANES]>(&view.method.data, (block * LANES) as u32).each_ref()).0
    }
}
