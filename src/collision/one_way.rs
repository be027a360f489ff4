//! Keeps points that take substeps out of the colliders that they cannot move. The twin of `shaders/collision/one_way.wgsl`.

use glam::Vec3;

use super::pinch::{EASE_OUT_SPEED, THICKNESS_SLACK, Touches};
use super::{Obstacle, Piece, QueryBounds, QueryFilter, Supports, Surface, TOUCH, Visitor, slide, visit_colliders};
use crate::kernel::{CpuStep, HIT_SPEED, StepImpulses, is_logged};
use crate::lanes::*;

/// Overlap is removed at this speed (m/s), and never becomes velocity. Faster would throw a body that starts sunk in.
pub const PUSH_OUT_SPEED: f32 = 1.0;
/// A point that lands more slowly (m/s) does not bounce, so that a body can rest.
pub const BOUNCE_SPEED: f32 = 0.5;

/// What a point collides as.
#[derive(Clone, Copy)]
pub struct Ball<S: Simd> {
    pub radius: F<S>,
    pub sqrt_friction: f32,
    pub restitution: f32,
    pub query_filter: QueryFilter,
    /// Whether it meets a one-sided face only from the front, as a soft body's point does.
    pub passes_backs: bool,
    /// What the log of impulses calls its owner, or 0 if it is not to be logged; and its inverse mass (1/kg).
    pub log_name: u32,
    pub inverse_mass: F<S>,
}

pub struct MovingPoint<S: Simd> {
    /// From the `origin` that it is collided with.
    pub position: V3<S>,
    pub velocity: V3<S>,
    /// What bounces add to that, after the move. A point that left at once would work against the springs behind it.
    pub rebound: V3<S>,
    /// The speed of its hardest impact, or 0 (m/s); then that impact's normal, and the name of what it struck.
    pub speed: F<S>,
    pub normal: V3<S>,
    pub struck: U<S>,
    /// The name of its support, if that is looked for and found; else 0.
    pub bearer: U<S>,
}

impl<S: Simd> MovingPoint<S> {
    #[inline(always)]
    pub fn new(position: V3<S>, velocity: V3<S>) -> Self {
        let nothing = V3::zero(position.simd());
        Self {
            position,
            velocity,
            rebound: nothing,
            speed: nothing.x,
            normal: nothing,
            struck: U::splat(position.simd(), 0),
            bearer: U::splat(position.simd(), 0),
        }
    }
}

struct OneWayContact<'a, S: Simd> {
    ball: &'a Ball<S>,
    moving: &'a mut MovingPoint<S>,
    log: &'a StepImpulses,
    origin: V3<S>,
    time: f32,
    h: f32,
    /// `None` until a one-sided face is near.
    touches: Option<Touches<S>>,
    /// Whether the walk is the second, for the points that are pinched.
    passes_limbs: bool,
}

impl<S: Simd> Visitor<S> for OneWayContact<'_, S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, near: Mask<S>) {
        if self.may_reach(obstacle, self.ball.radius, near) {
            let surface = self.surface(obstacle, piece);
            let near = self.in_front(obstacle, piece, &surface, near);
            self.stop(obstacle, piece, &surface, near);
        }
    }
}

impl<S: Simd> OneWayContact<'_, S> {
    /// False if the obstacle is a plane that no point comes within `distance` of in a substep. No box can tell that of a plane.
    #[inline(always)]
    fn may_reach(&self, obstacle: &impl Obstacle, distance: F<S>, near: Mask<S>) -> bool {
        let Some(normal) = obstacle.plane() else { return true };
        let normal = V3::splat(near.token(), normal);
        let height = (self.moving.position + (self.origin - obstacle.position())).dot(normal);
        let lowest = height + self.moving.velocity.dot(normal).at_most(0.0) * self.h;
        (near & !lowest.simd_gt(distance + 2.0 * TOUCH)).any_true()
    }

    #[inline(always)]
    fn is_limb(&self, piece: Piece) -> bool {
        piece.is_one_sided && self.ball.passes_backs
    }

    /// The lanes of `near` that do not pass through the obstacle.
    #[inline(always)]
    fn in_front(&mut self, obstacle: &impl Obstacle, piece: Piece, surface: &Surface<S>, near: Mask<S>) -> Mask<S> {
        if !self.is_limb(piece) {
            return near;
        }
        let (simd, facing) = (near.token(), obstacle.facing(self.time));
        let touching = near & surface.distance.simd_lt(self.ball.radius * THICKNESS_SLACK);
        if touching.any_true() {
            let from_centers = Surface { distance: surface.distance + self.ball.radius, ..*surface };
            self.touches.get_or_insert(Touches::none(simd)).add(
                V3::splat(simd, facing).unit(),
                &from_centers,
                touching,
            );
        }
        near & surface.normal.dot(V3::splat(simd, facing)).simd_ge(0.0) & Mask::splat(simd, !self.passes_limbs)
    }

    /// After the first walk, puts the points that are pinched back to this `start`, and gives their lanes if there are any.
    #[inline(always)]
    fn restart_pinched(&mut self, start: [V3<S>; 2]) -> Option<Mask<S>> {
        let touches = self.touches.as_ref().filter(|touches| touches.is_pinched.any_true() && !self.passes_limbs)?;
        let (lanes, moving) = (touches.is_pinched, &mut *self.moving);
        moving.position = start[0].or(lanes, moving.position);
        moving.velocity = touches.hold(start[1]).or(lanes, moving.velocity);
        moving.rebound = moving.rebound.only(!lanes);
        self.passes_limbs = true;
        Some(lanes)
    }

    /// The nearest surface, with the gap for its distance, and the velocity of a point that it carries.
    #[inline(always)]
    fn surface(&self, obstacle: &impl Obstacle, piece: Piece) -> Surface<S> {
        let offset = self.moving.position + (self.origin - obstacle.position());
        let mut surface = obstacle.nearest(offset, F::splat(offset.simd(), self.time));
        surface.distance -= self.ball.radius;
        if obstacle.spin().0 != Vec3::ZERO {
            // What a turning surface carries must follow the chord of its circle, and not the tangent.
            let centripetal = obstacle.surface_acceleration(surface.velocity);
            let inward = centripetal.dot(surface.normal);
            let mut acceleration = centripetal - surface.normal * inward;
            if piece.is_triangle {
                // A face that turns closes on a point in straight flight with this acceleration, as the wall of a drum does.
                let turning = V3::splat(offset.simd(), obstacle.spin().0).cross(surface.normal);
                let closing = inward - turning.dot(self.moving.velocity - surface.velocity) * 2.0;
                acceleration += surface.normal * closing.at_least(0.0);
            }
            surface.velocity += acceleration * (0.5 * self.h);
        }
        surface
    }

    #[inline(always)]
    fn stop(&mut self, obstacle: &impl Obstacle, piece: Piece, surface: &Surface<S>, near: Mask<S>) {
        let is_limb = self.is_limb(piece);
        let (simd, ball, moving, material) = (near.token(), self.ball, &mut *self.moving, obstacle.material());
        let Surface { distance: gap, normal, velocity: carrying, .. } = *surface;
        let relative = moving.velocity - carrying;
        let speed = relative.dot(normal);
        let least_normal_speed = gap.at_least(0.0) * (-1.0 / self.h);
        let is_hit = near & gap.simd_gt(TOUCH) & (gap + speed * self.h).simd_le(TOUCH) & speed.simd_lt(-BOUNCE_SPEED);
        let pressed = is_hit | (near & speed.simd_lt(least_normal_speed));
        if (pressed | (near & gap.simd_lt(0.0))).all_false() {
            return;
        }
        let (bounce, leaving) =
            (speed * (-0.5 * (ball.restitution + material.restitution)), least_normal_speed.at_least(speed));
        let rebound = (bounce - leaving - moving.rebound.dot(normal)).at_least(0.0).only(is_hit & bounce.simd_gt(0.0));
        let grip = (leaving - speed + rebound) * (ball.sqrt_friction * material.sqrt_friction);
        let along = slide(
            relative,
            normal,
            if is_limb { grip.only(gap.simd_ge(ball.radius * -THICKNESS_SLACK)) } else { grip },
        );
        if is_logged(ball.log_name, material.name) {
            let given = (relative - along - normal * (leaving + rebound)) * (1.0 / ball.inverse_mass);
            let point = moving.position + self.origin - normal * ball.radius;
            self.log.add_lanes([U::splat(simd, ball.log_name), U::splat(simd, material.name)], given, point, pressed);
        }
        moving.velocity = (along + normal * leaving + carrying).or(pressed, moving.velocity);
        moving.rebound += normal * rebound;
        moving.position += normal
            * (-gap).at_least(0.0).at_most(if is_limb { EASE_OUT_SPEED } else { PUSH_OUT_SPEED } * self.h).only(near);
        let hardest = is_hit & (-speed).simd_gt(moving.speed.at_least(HIT_SPEED));
        (moving.speed, moving.normal) = (hardest.select(-speed, moving.speed), normal.or(hardest, moving.normal));
        moving.struck = hardest.select(U::splat(simd, material.name), moving.struck);
    }
}

/// The box has a margin all round, since one collider may deflect the point into the next.
#[inline(always)]
fn reach<S: Simd>(contact: &OneWayContact<'_, S>, lanes: Mask<S>) -> QueryBounds<S> {
    let (start, speed) = (contact.moving.position + contact.origin, contact.moving.velocity.abs());
    QueryBounds::new(start, start, (speed.x + speed.y + speed.z) * contact.h + (contact.ball.radius + TOUCH), lanes)
}

/// Leaves `lanes` of `moving` with velocities that do not cross a collider in the substep that begins `time` into the step.
#[inline(always)]
pub fn collide_one_way<S: Simd>(
    step: &CpuStep<'_>,
    ball: &Ball<S>,
    origin: V3<S>,
    time: f32,
    lanes: Mask<S>,
    moving: &mut MovingPoint<S>,
) {
    let (start, mut left) = ([moving.position, moving.velocity], Some(lanes));
    let mut contact = OneWayContact {
        ball,
        moving,
        log: step.impulses,
        origin,
        time,
        h: step.uniforms.h,
        touches: None,
        passes_limbs: false,
    };
    while let Some(lanes) = left {
        visit_colliders(step.colliders, step.uniforms.dt, &reach(&contact, lanes), &ball.query_filter, &mut contact);
        left = contact.restart_pinched(start);
    }
}

/// A one-way contact that also keeps the surface that will be nearest after `lookahead` seconds.
struct SupportFinder<'a, S: Simd> {
    contact: OneWayContact<'a, S>,
    lookahead: f32,
    gap: F<S>,
    supports: Supports<S>,
}

impl<S: Simd> Visitor<S> for SupportFinder<'_, S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, piece: Piece, near: Mask<S>) {
        let (contact, supports) = (&mut self.contact, &mut self.supports);
        if !contact.may_reach(obstacle, contact.ball.radius * 2.0, near) {
            return;
        }
        let surface = contact.surface(obstacle, piece);
        let near = contact.in_front(obstacle, piece, &surface, near);
        let speed = (contact.moving.velocity - surface.velocity).dot(surface.normal);
        let gap = (surface.distance + speed * self.lookahead).at_least(0.0);
        let is_nearest = near & gap.simd_lt(self.gap);
        let least_speed = surface.velocity.dot(surface.normal) - gap * (1.0 / contact.h);
        let friction = F::splat(near.token(), contact.ball.sqrt_friction * obstacle.material().sqrt_friction);
        self.gap = is_nearest.select(gap, self.gap);
        supports.normal = surface.normal.or(is_nearest, supports.normal);
        supports.least_speed = is_nearest.select(least_speed, supports.least_speed);
        supports.velocity = surface.velocity.or(is_nearest, supports.velocity);
        supports.friction = is_nearest.select(friction, supports.friction);
        contact.moving.bearer =
            is_nearest.select(U::splat(near.token(), obstacle.material().name), contact.moving.bearer);
        contact.stop(obstacle, piece, &surface, near);
    }
}

/// As `collide_one_way`, and gives the points' supports after they have moved for `lookahead` seconds.
#[inline(always)]
pub fn collide_with_support<S: Simd>(
    step: &CpuStep<'_>,
    ball: &Ball<S>,
    origin: V3<S>,
    [time, lookahead]: [f32; 2],
    lanes: Mask<S>,
    moving: &mut MovingPoint<S>,
) -> Supports<S> {
    let (start, none, widest) =
        ([moving.position, moving.velocity], Supports::none(lanes.token()), ball.radius + TOUCH);
    let contact = OneWayContact {
        ball,
        moving,
        log: step.impulses,
        origin,
        time,
        h: step.uniforms.h,
        touches: None,
        passes_limbs: false,
    };
    let (mut finder, mut lanes) = (SupportFinder { contact, lookahead, gap: widest, supports: none }, lanes);
    loop {
        visit_colliders(
            step.colliders,
            step.uniforms.dt,
            &reach(&finder.contact, lanes),
            &ball.query_filter,
            &mut finder,
        );
        let Some(pinched) = finder.contact.restart_pinched(start) else { return finder.supports };
        lanes = pinched;
        finder.gap = lanes.select(widest, finder.gap);
        finder.supports.normal = none.normal.or(lanes, finder.supports.normal);
        finder.supports.least_speed = lanes.select(none.least_speed, finder.supports.least_speed);
    }
}
