//! One-way collision of points with the colliders, and the position update that ends a substep.
//!
//! The twin of `shaders/soft/contact.wgsl`, and of `end_substep` in `shaders/soft/large.wgsl`.

use super::Context;
use super::points::Points;
use crate::collision::{
    Ball, EXIT_SPEED, Exit, MovingPoint, NodeContacts, ProxyFilter, QueryFilter, Supports, collide_one_way,
    collide_with_support, find_exit,
};
use crate::kernel::CpuStep;
use crate::lanes::*;
use crate::soft::records::{Body, COLLIDES, SOLID, TETHERED};
use crate::soft::tethers::solve_tethers;

/// Collides, and integrates positions over the substep that began `time` seconds into the step. A solid's nodes do not
/// collide: its surface has done so through its cells.
#[inline(always)]
pub(super) fn collide_and_move<S: Simd>(context: Context<'_>, origin: V3<S>, time: f32, points: &mut Points<S>) {
    if context.body.flags & SOLID == 0 {
        collide(context, origin, time, points);
    }
    points.position += points.velocity * context.step.uniforms.h;
}

#[inline(always)]
fn query_filter(body: &Body) -> QueryFilter {
    QueryFilter { layers: body.layers, collides_with: body.collides_with, proxies: ProxyFilter::WithoutProxy, own: 0 }
}

#[inline(always)]
fn ball<S: Simd>(body: &Body, inverse_mass: F<S>) -> Ball<S> {
    let (Body { log_name, thickness, sqrt_friction, restitution, .. }, query_filter) = (*body, query_filter(body));
    Ball {
        radius: F::splat(inverse_mass.token(), thickness),
        sqrt_friction,
        restitution,
        query_filter,
        passes_backs: true,
        log_name,
        inverse_mass,
    }
}

/// In the first substep, sends the points that are inside a deforming mesh toward its surface.
#[inline(always)]
fn leave_deforming<S: Simd>(
    context: Context<'_>,
    origin: V3<S>,
    time: f32,
    lanes: Mask<S>,
    moving: &mut MovingPoint<S>,
) {
    let CpuStep { uniforms, colliders, .. } = context.step;
    if uniforms.has_deforming == 0 || time > 0.0 {
        return;
    }
    let (positions, query_filter) = (moving.position + origin, query_filter(context.body));
    for lane in each_lane(lanes) {
        match find_exit(colliders, uniforms.dt, &query_filter, positions.lane(lane), context.body.thickness) {
            Some(Exit::Free { normal, velocity: carrying }) => {
                let velocity = moving.velocity.lane(lane);
                let lacking = (EXIT_SPEED - (velocity - carrying).dot(normal)).max(0.0);
                moving.velocity.set_lane(lane, velocity + normal * lacking);
            }
            Some(Exit::Blocked(shift)) => moving.position.set_lane(lane, moving.position.lane(lane) + shift),
            None => {}
        }
    }
}

/// The rebound is added to the velocity, and its travel taken off the position, so that it only acts from the next
/// substep.
#[inline(always)]
fn take_rebound<S: Simd>(moving: &MovingPoint<S>, h: f32, points: &mut Points<S>) {
    points.position = moving.position - moving.rebound * h;
    points.velocity = moving.velocity + moving.rebound;
}

#[inline(always)]
pub fn collide<S: Simd>(context: Context<'_>, origin: V3<S>, time: f32, points: &mut Points<S>) {
    if context.body.flags & COLLIDES != 0 && !context.step.colliders.is_empty() {
        let ball = ball(context.body, points.inverse_mass);
        let mut moving = MovingPoint::new(points.position, points.velocity);
        let lanes = points.inverse_mass.simd_gt(0.0);
        leave_deforming(context, origin, time, lanes, &mut moving);
        collide_one_way(context.step, &ball, origin, time, lanes, &mut moving);
        take_rebound(&moving, context.step.uniforms.h, points);
    }
}

/// Ends the substep before `substep` for a block of a body that is in contact, and finds the nodes' supports. The first substep
/// has none before it, and only does the latter.
#[inline(always)]
pub(super) fn end_substep_in_contact<S: Simd>(
    context: Context<'_>,
    origin: V3<S>,
    substep: u32,
    block: usize,
    contacts: &mut NodeContacts,
    points: &mut Points<S>,
) {
    let (simd, body, h) = (origin.simd(), context.body, context.step.uniforms.h);
    let mut added = V3::zero(simd);
    // What the supports have taken of the contacts' push (m/s).
    let mut passed_on = added;
    if substep > 0 {
        let (supports, before) = (contacts.supports(simd), points.velocity);
        let (impulse, weight) = gather(simd, context.contact_sums.as_chunks().0[block].each_ref());
        let is_pushed = weight.simd_gt(0.0);
        if is_pushed.any_true() {
            let pushed = before + impulse * points.inverse_mass;
            points.velocity = supports.bear(pushed).or(is_pushed, before);
            passed_on = (pushed - points.velocity).only(is_pushed);
        }
        added = (points.velocity - before) - supports.normal * supports.reaction(before);
        if body.flags & TETHERED != 0 {
            // Tethers have acted before the contacts, and would now pull nodes through what they touch. Only a pin, which may bear
            // any load, is held back again.
            let is_tethered = F::load_array_ref(simd, &contacts.is_pinned).simd_gt(0.0);
            let untethered = points.velocity;
            solve_tethers(context, block, substep - 1, points);
            points.velocity = points.velocity.or(is_tethered, untethered);
        }
    }
    let mut moving = MovingPoint::new(points.position, points.velocity);
    let mut supports = Supports::none(simd);
    if body.flags & (COLLIDES | SOLID) == COLLIDES {
        let times = if substep > 0 { [(substep - 1) as f32 * h, h] } else { [0.0; 2] };
        let lanes = points.inverse_mass.simd_gt(0.0);
        leave_deforming(context, origin, times[0], lanes, &mut moving);
        let ball = Ball { log_name: if substep > 0 { body.log_name } else { 0 }, ..ball(body, points.inverse_mass) };
        supports = collide_with_support(context.step, &ball, origin, times, lanes, &mut moving);
        if context.step.uniforms.impulse_slots > 0 {
            let (names, point) = (
                [U::splat(simd, ball.log_name), moving.bearer],
                moving.position + origin - supports.normal * ball.radius,
            );
            let bears = lanes & passed_on.dot(passed_on).simd_gt(0.0);
            context.step.impulses.add_lanes(names, passed_on * (1.0 / points.inverse_mass), point, bears);
        }
    }
    contacts.set_supports(&supports);
    if substep > 0 {
        contacts.contact_velocity = (added + (moving.velocity - points.velocity)).to_arrays();
        take_rebound(&moving, h, points);
        points.position += points.velocity * h;
    }
}
