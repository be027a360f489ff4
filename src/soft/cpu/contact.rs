//! Keeps points out of the colliders, and moves them. The twin of `shaders/soft/contact.wgsl`.

use super::Context;
use super::points::Points;
use crate::contact::{Ball, Mover, Parties, Sieve, press};
use crate::lanes::*;
use crate::soft::records::{COLLIDES, SOLID};

/// Ends the substep that began `time` into the step.
#[inline(always)]
pub(super) fn collide_and_move<S: Simd>(context: Context<'_>, origin: V3<S>, time: f32, points: &mut Points<S>) {
    if context.body.flags & SOLID == 0 {
        collide(context, origin, time, points);
    }
    points.position += points.velocity * context.step.tick.h;
}

#[inline(always)]
pub fn collide<S: Simd>(context: Context<'_>, origin: V3<S>, time: f32, points: &mut Points<S>) {
    let body = context.body;
    if body.flags & COLLIDES != 0 && !context.step.colliders.is_empty() {
        let sieve = Sieve { layers: body.layers, collides_with: body.collides_with, parties: Parties::None, own: 0 };
        let radius = F::splat(points.position.simd(), body.thickness);
        let (ball, mut mover) = (
            Ball { radius, grip: body.grip, restitution: body.restitution, sieve },
            Mover::new(points.position, points.velocity),
        );
        press(context.step, &ball, origin, time, points.inverse_mass.simd_gt(0.0), &mut mover);
        (points.position, points.velocity) =
            (mover.position - mover.rebound * context.step.tick.h, mover.velocity + mover.rebound);
    }
}
