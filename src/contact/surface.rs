//! Finds the colliders near a point, and the nearest surface of each. The twin of `shaders/contact/surface.wgsl`.
//!
//! Every collider is convex, so the tangent plane at the nearest point has the whole of it on one side: a point that
//! is kept from crossing that plane cannot pass through, however fast it goes.

use glam::Vec3;

use super::table::{Collider, Node, PLANE, SPINNING_BOX};
use crate::gpu::{Address, Arena, Quad, quads};
use crate::lanes::*;

/// A gap this small (m) is a touch. It is ten times the rounding of a position 100 m from the origin.
pub const TOUCH: f32 = 1e-4;

/// A point counts as over a face while it is no more than this (m) farther from the box than from that face's plane.
pub const SEAM: f32 = 3.0 * TOUCH;

/// A walk over the colliders whose bounds meet a box in each lane.
pub struct Walk<'a, S: Simd> {
    table: &'a [Quad],
    cursor: Address,
    low: V3<S>,
    high: V3<S>,
    lanes: Mask<S>,
}

impl<'a, S: Simd> Walk<'a, S> {
    /// The box is that between `low` and `high`, grown by `margin`.
    #[inline(always)]
    pub fn new(table: &'a [Quad], low: V3<S>, high: V3<S>, margin: F<S>, lanes: Mask<S>) -> Self {
        let margin = V3::new(margin, margin, margin);
        Self { table, cursor: 0, low: low - margin, high: high + margin, lanes }
    }

    /// The next collider, and the lanes that are near it.
    #[inline(always)]
    pub fn next_collider(&mut self) -> Option<(&'a Collider, Mask<S>)> {
        while (self.cursor as usize) < self.table.len() {
            let node: &Node = Arena::get(self.table, self.cursor);
            let (low, high, inside) = (self.low, self.high, self.cursor + quads::<Node>());
            let near = self.lanes
                & (low.x.simd_le(node.high.x) & low.y.simd_le(node.high.y) & low.z.simd_le(node.high.z))
                & (high.x.simd_ge(node.low.x) & high.y.simd_ge(node.low.y) & high.z.simd_ge(node.low.z));
            self.cursor = node.skip;
            if near.any_true() {
                if node.leaf != 0 {
                    return Some((Arena::get(self.table, inside), near));
                }
                self.cursor = inside;
            }
        }
        None
    }
}

#[derive(Clone, Copy)]
pub struct Surface<S: Simd> {
    /// Negative inside (m).
    pub distance: F<S>,
    pub normal: V3<S>,
    pub velocity: V3<S>,
}

/// The surface nearest a point at `offset` from where the collider began the step, `time` into it.
#[inline(always)]
pub fn nearest_surface<S: Simd>(collider: &Collider, offset: V3<S>, time: F<S>) -> Surface<S> {
    let simd = offset.simd();
    let zero = V3::zero(simd);
    if collider.kind == PLANE {
        let normal = V3::splat(simd, collider.extent);
        return Surface { distance: offset.dot(normal), normal, velocity: zero };
    }
    let (velocity, spin) = (V3::splat(simd, collider.velocity), V3::splat(simd, collider.spin));
    let arm = offset - velocity * time;
    let (mut axis, mut w, mut unturned) = (zero, F::splat(simd, 1.0), arm);
    if collider.kind == SPINNING_BOX {
        axis = spin * (time * 0.5);
        w = 1.0 / (axis.dot(axis) + 1.0).sqrt();
        axis = axis * w;
        unturned += arm.turn(axis, -w);
    }
    let local = unturned.rotate(collider.rotation.conjugate());
    let beyond = local.abs() - collider.extent;
    let deepest = beyond.x.at_least(beyond.y).at_least(beyond.z);
    let face = V3::splat(simd, Vec3::X).or(beyond.x.simd_eq(deepest), V3::splat(simd, Vec3::Z));
    let face = V3::splat(simd, Vec3::Y).or(beyond.y.simd_eq(deepest), face);
    let outside = beyond.max(zero);
    let clearance = outside.safe_length();
    // Just past a sharp edge the face goes on, so that a point slides over the seam between two boxes.
    let past_face = (clearance - deepest).simd_gt(if collider.rounding > 0.0 { f32::NEG_INFINITY } else { SEAM });
    let away = (outside * (1.0 / clearance)).or(deepest.simd_gt(1e-9) & past_face, face);
    let mut normal = V3::new(away.x.copysign(local.x), away.y.copysign(local.y), away.z.copysign(local.z));
    normal = normal.rotate(collider.rotation);
    if collider.kind == SPINNING_BOX {
        normal += normal.turn(axis, w);
    }
    let distance = clearance + deepest.at_most(0.0) - collider.rounding;
    Surface { distance, normal, velocity: velocity + spin.cross(arm - normal * distance) }
}

/// The part of `velocity` along the surface, after Coulomb friction has taken up to `budget` (m/s) from it.
#[inline(always)]
pub fn slide<S: Simd>(velocity: V3<S>, normal: V3<S>, budget: F<S>) -> V3<S> {
    let along = velocity - normal * velocity.dot(normal);
    along * (1.0 - budget / along.safe_length()).at_least(0.0)
}
