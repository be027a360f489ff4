//! Keeps points out of the colliders, and moves them. The twin of `shaders/soft/contact.wgsl`.

use glam::Vec3;

use super::Context;
use super::points::Points;
use crate::contact::{TOUCH, Walk, nearest_surface, slide};
use crate::lanes::*;
use crate::soft::records::{COLLIDES, SOLID};

/// Overlap is removed at this speed (m/s), and never becomes velocity. Faster would throw a body that starts sunk in.
pub const PUSH_OUT_SPEED: f32 = 1.0;
/// A point that lands more slowly (m/s) does not bounce, so that a body can rest.
pub const BOUNCE_SPEED: f32 = 0.5;

/// Ends the substep that began `time` into the step.
#[inline(always)]
pub(super) fn collide_and_move<S: Simd>(context: Context<'_>, origin: Vec3, time: f32, points: &mut Points<S>) {
    if context.body.flags & SOLID == 0 {
        collide(context, origin, time, points);
    }
    points.position += points.velocity * context.step.tick.h;
}

#[inline(always)]
pub fn collide<S: Simd>(context: Context<'_>, origin: Vec3, time: f32, points: &mut Points<S>) {
    let (simd, body, h) = (points.position.simd(), context.body, context.step.tick.h);
    if body.flags & COLLIDES != 0 && !context.step.colliders.is_empty() {
        // The box allows for a turn of the velocity by one collider into the next.
        let (start, speed) = (points.position + origin, points.velocity.abs());
        let reach = (speed.x + speed.y + speed.z) * h + (body.thickness + TOUCH);
        let mut walk = Walk::new(context.step.colliders, start, start, reach, points.inverse_mass.simd_gt(0.0));
        while let Some((collider, near)) = walk.next_collider() {
            let surface =
                nearest_surface(collider, points.position + (origin - collider.position), F::splat(simd, time));
            let (gap, normal) = (surface.distance - body.thickness, surface.normal);
            let relative = points.velocity - surface.velocity;
            let speed = relative.dot(normal);
            let slowest = gap.at_least(0.0) * (-1.0 / h);
            let pressed = near & speed.simd_lt(slowest);
            if (pressed | (near & gap.simd_lt(0.0))).all_false() {
                continue;
            }
            let rebound = speed * (-0.5 * (body.restitution + collider.restitution));
            let bounces = gap.simd_gt(TOUCH) & speed.simd_lt(-BOUNCE_SPEED) & rebound.simd_gt(0.0);
            let leaving = bounces.select(rebound, slowest);
            let along = slide(relative, normal, (leaving - speed) * (body.grip * collider.grip));
            points.velocity = (along + normal * leaving + surface.velocity).or(pressed, points.velocity);
            points.position += normal * (-gap).at_least(0.0).at_most(PUSH_OUT_SPEED * h).only(near);
        }
    }
}
