//! A spring between every two points, in O(n²) time and O(n) memory.
//!
//! No pair is stored. Each point loops over all the others, and sums k·(L/|d| − 1)·d, where d is their predicted offset
//! and L its length at rest (m), and k the stiffness (N/m). The pairs that already have a spring are then subtracted.
//!
//! The twin of `shaders/soft/support/all_pairs.wgsl`.

use glam::Vec4;
use serde::{Deserialize, Serialize};

use super::method::{BodyInfo, Kernel, MethodInstance, MethodView};
use super::{Method, springs};
use crate::base::Growth;
use crate::base::setting::{Setting, field};
use crate::base::{Invalid, limits};
use crate::gpu::shader::wgsl;
use crate::lanes::*;
use crate::soft::cpu::points::{Points, load_rest};
use crate::soft::cpu::solver::PointFunction;

const KERNEL: Kernel = Kernel::new(
    "springs between all pairs",
    |shader| shader.file(wgsl!("soft/support/springs.wgsl")).file(wgsl!("soft/support/all_pairs.wgsl")),
    &["gather_all_pairs", "apply_forces"],
    |solver| solver.apply_forces(&AllPairsForce),
);

/// `springs-all-pairs`: a spring between every two points that have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AllPairs {
    /// Of each spring (N/m).
    pub stiffness: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for AllPairs {
    const NAME: &str = "springs-all-pairs";
    const DOC: &str = "a spring between every two points that have none";
    const ADDS_SPRINGS: bool = true;
    const KERNELS: &[&Kernel] = &[&KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![springs::stiffness_setting::<Self>(field!(stiffness))]
    }

    /// `params` are the stiffness, the limit on stiffness·h² that keeps it stable, and the number of points.
    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let (points, most) = (info.topology.node_count, limits::ALL_PAIRS_POINTS);
        let spring_count = points * (points - 1) / 2 - info.springs.len();
        if points > most {
            let problem = format!(
                "`{}` would make {spring_count} springs among {points} points, and takes at most {most} points: \
                 use a coarser shape, or `tetrahedra`",
                Self::NAME
            );
            return Err(Invalid::new("method", problem));
        }
        let lightest = (0..points as u32).map(|slot| info.inverse_mass(slot)).fold(0.0, f32::max);
        let inverse_effective_mass = 2.0 * lightest * points as f32;
        let mut joined =
            crate::gpu::Arena(springs::spring_table(info, &info.springs, |_| inverse_effective_mass.recip()));
        let mut instance = MethodInstance {
            list: joined.extend(&info.springs),
            count: info.springs.len() as u32,
            data: joined.0,
            spring_count,
            inverse_effective_mass,
            energy,
            ..MethodInstance::over_points(
                &KERNEL,
                info,
                Vec4::new(0.0, inverse_effective_mass.recip(), points as f32, 0.0),
            )
        };
        self.set_strengths(info, &mut instance);
        Ok(instance)
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        springs::set_stiffness(info, self.stiffness, instance);
    }
}

fn energy(view: &MethodView<'_>) -> f64 {
    let (method, points) = (view.method, view.topology.node_count as u32);
    let joined: &[[u32; 2]] = crate::gpu::Arena::slice(&method.data, method.list, method.count);
    let all = springs::energy(view, (0..points).flat_map(|a| (0..a).map(move |b| [a, b])));
    (all - springs::energy(view, joined.iter().copied())).max(0.0)
}

struct AllPairsForce;

impl PointFunction for AllPairsForce {
    const TASK_BLOCKS: usize = 8;

    #[inline(always)]
    fn evaluate<S: Simd>(&self, view: &MethodView<'_>, block: usize, own: &Points<S>) -> V3<S> {
        let (simd, h) = (own.position.simd(), view.h);
        let [stiffness, limit, ..] = view.method.params.to_array();
        let x = own.predicted(h);
        let rest = load_rest(simd, view.topology, block).0;
        let mut sum = V3::zero(simd);
        for (other, other_rest) in view.points.iter().zip(view.topology.nodes()) {
            let delta = x - (other.position + other.velocity * h);
            let at_rest = rest - other_rest.truncate();
            sum += delta * ((at_rest.dot(at_rest) / (delta.dot(delta) + TINY)).sqrt() - 1.0);
        }
        sum * (limit * (1.0 / (h * h))).min(stiffness) - springs::SpringForce.evaluate(view, block, own)
    }
}
