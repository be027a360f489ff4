//! The keys of one property of one node, and the three ways in which glTF 2.0 goes between them.

use glam::{DQuat, Vec4};
use serde::{Deserialize, Serialize};

use crate::base::slerp::slerp;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Property {
    Translation,
    Rotation,
    Scale,
    /// Of the morph target with this index.
    Weight(usize),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Interpolation {
    Step,
    Linear,
    /// A cubic Hermite spline. Each key has three values: the slope into it, itself, and the slope out of it.
    CubicSpline,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Channel {
    pub node: usize,
    pub property: Property,
    pub interpolation: Interpolation,
    /// At least one, and none before the one before it (s).
    pub times: Vec<f32>,
    pub values: Vec<Vec4>,
}

impl Channel {
    /// Whether it can be of a rig with so many nodes.
    pub fn fits(&self, nodes: usize) -> bool {
        let each = if self.interpolation == Interpolation::CubicSpline { 3 } else { 1 };
        self.node < nodes && !self.times.is_empty() && self.values.len() >= each * self.times.len()
    }

    /// Before the first key and after the last, the value holds.
    pub fn sample(&self, time: f64) -> Vec4 {
        let is_cubic = self.interpolation == Interpolation::CubicSpline;
        let value = |key: usize| self.values[if is_cubic { 3 * key + 1 } else { key }];
        let next = self.times.partition_point(|&key| f64::from(key) <= time);
        let Some(key) = next.checked_sub(1) else { return value(0) };
        let Some(&end) = self.times.get(next) else { return value(key) };
        let (start, span) = (f64::from(self.times[key]), end - self.times[key]);
        let share = (time - start) / f64::from(span);
        let u = share as f32;
        match self.interpolation {
            Interpolation::Step => value(key),
            Interpolation::Linear if self.property == Property::Rotation => {
                let [from, to] = [key, next].map(|key| DQuat::from_vec4(value(key).as_dvec4()));
                slerp(from, to, share).as_quat().into()
            }
            Interpolation::Linear => value(key).lerp(value(next), u),
            Interpolation::CubicSpline => {
                let slopes = self.values[3 * key + 2] * (1.0 - u) - self.values[3 * next] * u;
                value(key).lerp(value(next), u * u * (3.0 - 2.0 * u)) + slopes * (span * u * (1.0 - u))
            }
        }
    }
}
