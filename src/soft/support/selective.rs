//! Springs among fourteen points that stand for the bounding box.

use glam::Vec3;
use serde::{Deserialize, Serialize};

use super::method::{BodyInfo, Kernel, MethodInstance};
use super::{Method, springs};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Setting, field};
use crate::geometry::Aabb;

/// `springs-selective`: 91 springs among the points nearest the 8 corners and 6 face centres of the bounding box, less
/// any that exist.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selective {
    /// Of each spring (N/m).
    pub stiffness: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Method for Selective {
    const NAME: &str = "springs-selective";
    const DOC: &str = "91 springs among the 14 points nearest the bounding box's corners and face centres";
    const ADDS_SPRINGS: bool = true;
    const KERNELS: &[&Kernel] = &[&springs::KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![springs::stiffness_setting::<Self>(field!(stiffness))]
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        let nodes = info.topology.nodes();
        let bounds = Aabb::of(nodes.iter().map(|rest| rest.truncate()));
        let corners = (0..8).map(|bits| Vec3::from_array([0, 1, 2].map(|axis| (bits >> axis & 1) as f32 * 2.0 - 1.0)));
        let mut chosen: Vec<u32> = Vec::new();
        for direction in corners.chain(Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis])) {
            let target = bounds.center() + direction * bounds.size() * 0.5;
            let distance = |slot: &u32| nodes[*slot as usize].truncate().distance_squared(target);
            let free = (0..nodes.len() as u32).filter(|slot| !chosen.contains(slot));
            chosen.extend(free.min_by(|a, b| distance(a).total_cmp(&distance(b))));
        }
        Ok(springs::instantiate(info, self.stiffness, chosen.iter().flat_map(|&a| chosen.iter().map(move |&b| [a, b]))))
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        springs::set_stiffness(info, self.stiffness, instance);
    }
}
