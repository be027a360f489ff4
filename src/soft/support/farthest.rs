//! A spring from each point to the one farthest from it.

use glam::Vec3;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::method::{BodyInfo, Kernel, MethodInstance};
use super::{Method, springs};
use crate::base::Growth;
use crate::base::Invalid;
use crate::base::setting::{Setting, field};
use crate::geometry::{Aabb, Bvh};

/// `springs-farthest`: a spring from each point to the one farthest from it, unless that spring exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Farthest {
    /// Of each spring (N/m).
    pub stiffness: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// The point farthest from `from`, by branch and bound over `tree`. A good `guess` prunes most of it.
fn farthest(tree: &Bvh, points: &[Vec3], from: Vec3, guess: usize) -> usize {
    let mut best = guess;
    let mut best_squared = from.distance_squared(points[guess]);
    let mut cursor = 0;
    while let Some(node) = tree.nodes.get(cursor) {
        let bound_squared = (from - node.bounds.min).max(node.bounds.max - from).length_squared();
        cursor = if bound_squared > best_squared { cursor + 1 } else { node.skip as usize };
        if let Some(point) = node.item().filter(|_| bound_squared > best_squared) {
            (best, best_squared) = (point, bound_squared);
        }
    }
    best
}

impl Method for Farthest {
    const NAME: &str = "springs-farthest";
    const DOC: &str = "a spring from each point to the one farthest from it";
    const ADDS_SPRINGS: bool = true;
    const KERNELS: &[&Kernel] = &[&springs::KERNEL];

    fn settings() -> Vec<Setting<Self>> {
        vec![springs::stiffness_setting::<Self>(field!(stiffness))]
    }

    fn instantiate(&self, info: &BodyInfo<'_>) -> Result<MethodInstance, Invalid> {
        /// Consecutive slots are near each other, so within a run of this many each answer is the guess for the next.
        const RUN: usize = 256;
        let points: Vec<Vec3> = info.topology.nodes().iter().map(|rest| rest.truncate()).collect();
        let tree = Bvh::new(&points.iter().map(|&point| Aabb::of([point])).collect::<Vec<_>>());
        let search = |guess: &mut usize, &from: &Vec3| {
            *guess = farthest(&tree, &points, from, *guess);
            Some(*guess as u32)
        };
        let ends: Vec<u32> = points.par_chunks(RUN).flat_map_iter(|run| run.iter().scan(0, search)).collect();
        Ok(springs::instantiate(info, self.stiffness, (0..).zip(ends).map(Into::into)))
    }

    fn set_strengths(&self, info: &BodyInfo<'_>, instance: &mut MethodInstance) {
        springs::set_stiffness(info, self.stiffness, instance);
    }
}
