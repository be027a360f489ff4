//! Resistance to bending. Ropes and plain sheets, which are straight at rest, have a quadratic energy that is the cheaper by far. Any
//! other surface has hinges.

pub(super) mod hinges;
pub(super) mod quadratic;

use super::support::method::{BodyInfo, MethodInstance};
use crate::geometry::Shape;

fn has_hinges(info: &BodyInfo<'_>) -> bool {
    match info.topology.shape {
        Shape::Rope { .. } => false,
        Shape::Sheet { .. } => info.inelastic.any() || info.topology.torn.is_some(),
        _ => true,
    }
}

pub fn instantiate(info: &BodyInfo<'_>) -> MethodInstance {
    let mut instance = if has_hinges(info) { hinges::instantiate(info) } else { quadratic::instantiate(info) };
    set_strengths(info, &mut instance);
    instance
}

pub fn set_strengths(info: &BodyInfo<'_>, instance: &mut MethodInstance) {
    instance.params.x = info.def.bending.unwrap_or_default();
    if has_hinges(info) { hinges::follow_strengths(info, instance) } else { quadratic::follow_strengths(instance) }
}
