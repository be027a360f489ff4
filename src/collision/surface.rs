//! The nearest surface of a collider. The twin of `shaders/collision/surface.wgsl`.
//!
//! Every obstacle is convex, so the tangent plane at the nearest point has the whole of it on one side: a point that
//! is kept from crossing that plane cannot pass through, however fast it goes.

use glam::Vec3;

use super::table::{CYLINDER, Collider, PLANE};
use crate::lanes::*;

/// A gap this small (m) is a touch. It is ten times the rounding of a position 100 m from the origin.
pub const TOUCH: f32 = 1e-4;

/// A point counts as over a face while it is no more than this (m) farther from the box than from that face's plane.
pub const SEAM: f32 = 3.0 * TOUCH;

/// What an obstacle is made of.
pub struct SurfaceMaterial {
    /// The square root of its friction.
    pub sqrt_friction: f32,
    pub restitution: f32,
    pub name: u32,
}

/// Something convex that moves steadily through a step. Its methods must be `#[inline(always)]`.
pub trait Obstacle {
    /// Where it begins the step.
    fn position(&self) -> Vec3;
    fn material(&self) -> SurfaceMaterial;
    /// The surface nearest a point at `offset` from `position`, `time` into the step.
    fn nearest<S: Simd>(&self, offset: V3<S>, time: F<S>) -> Surface<S>;
    /// Its normal, if it is a plane that does not turn.
    #[inline(always)]
    fn plane(&self) -> Option<Vec3> {
        None
    }
    /// If it is a triangle, a vector along its normal, `time` into the step.
    #[inline(always)]
    fn facing(&self, _time: f32) -> Vec3 {
        Vec3::ZERO
    }
    /// Its spin, and the size of that if it moves its surface (rad/s).
    fn spin(&self) -> (Vec3, f32);
    /// The acceleration of its surface where that has this velocity.
    fn surface_acceleration<S: Simd>(&self, velocity: V3<S>) -> V3<S>;
}

impl Obstacle for Collider {
    #[inline(always)]
    fn position(&self) -> Vec3 {
        self.position
    }

    #[inline(always)]
    fn material(&self) -> SurfaceMaterial {
        SurfaceMaterial { sqrt_friction: self.sqrt_friction, restitution: self.restitution, name: self.name }
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, offset: V3<S>, time: F<S>) -> Surface<S> {
        if self.turn_rate == 0.0 {
            return nearest_on_collider(self, offset, time);
        }
        let turn = Turn::new(self, offset, time);
        turn.apply(self, nearest_on_collider(self, turn.undone() - self.origin, F::splat(time.token(), 0.0)))
    }

    #[inline(always)]
    fn plane(&self) -> Option<Vec3> {
        (self.kind == PLANE && self.turn_rate == 0.0).then_some(self.extent)
    }

    #[inline(always)]
    fn spin(&self) -> (Vec3, f32) {
        (self.spin, self.turn_rate)
    }

    #[inline(always)]
    fn surface_acceleration<S: Simd>(&self, velocity: V3<S>) -> V3<S> {
        V3::splat(velocity.simd(), self.spin).cross(velocity - self.velocity)
    }
}

#[derive(Clone, Copy)]
pub struct Surface<S: Simd> {
    /// Negative inside (m).
    pub distance: F<S>,
    pub normal: V3<S>,
    pub velocity: V3<S>,
    /// How fast the normal of a triangle or of a turning collider turns (1/s).
    pub tilt: V3<S>,
}

/// How far a collider has turned at some time in the step. A point is tested against it by turning the point back, so that
/// the collider can stay as it began the step.
pub struct Turn<S: Simd> {
    /// From the collider's centre as that is now.
    arm: V3<S>,
    axis: V3<S>,
    w: F<S>,
}

impl<S: Simd> Turn<S> {
    #[inline(always)]
    pub fn new(collider: &Collider, offset: V3<S>, time: F<S>) -> Self {
        let (axis, w) = (V3::splat(offset.simd(), collider.spin) * time).to_rotation();
        Self { arm: offset - V3::splat(offset.simd(), collider.velocity) * time, axis, w }
    }

    /// The point, turned back.
    #[inline(always)]
    pub fn undone(&self) -> V3<S> {
        self.arm + self.arm.displacement(self.axis, -self.w)
    }

    /// Turns forward again the surface that was found for the turned-back point.
    #[inline(always)]
    pub fn apply(&self, collider: &Collider, Surface { distance, normal, .. }: Surface<S>) -> Surface<S> {
        let (spin, normal) = (V3::splat(normal.simd(), collider.spin), normal + normal.displacement(self.axis, self.w));
        let velocity = spin.cross(self.arm - normal * distance) + collider.velocity;
        Surface { distance, normal, velocity, tilt: spin.cross(normal) }
    }
}

/// The turn about y that takes the x-y plane through a point. A cylinder that is turned so meets the point as a box does.
#[derive(Clone, Copy)]
pub struct Meridian<S: Simd> {
    cos: F<S>,
    sin: F<S>,
}

impl<S: Simd> Meridian<S> {
    /// There is no turn but in `lanes`.
    #[inline(always)]
    pub fn through(point: V3<S>, lanes: Mask<S>) -> Self {
        let radius = (point.x * point.x + point.z * point.z).sqrt();
        let turns = lanes & radius.simd_gt(1e-9);
        Self { cos: turns.select(point.x / radius, F::splat(point.simd(), 1.0)), sin: (point.z / radius).only(turns) }
    }

    #[inline(always)]
    pub fn enter(self, V3 { x, y, z }: V3<S>) -> V3<S> {
        V3::new(x * self.cos + z * self.sin, y, z * self.cos - x * self.sin)
    }

    #[inline(always)]
    pub fn leave(self, vector: V3<S>) -> V3<S> {
        Self { sin: -self.sin, ..self }.enter(vector)
    }
}

#[inline(always)]
fn nearest_on_collider<S: Simd>(collider: &Collider, offset: V3<S>, time: F<S>) -> Surface<S> {
    let simd = offset.simd();
    let zero = V3::zero(simd);
    if collider.kind == PLANE {
        let normal = V3::splat(simd, collider.extent);
        return Surface { distance: offset.dot(normal), normal, velocity: zero, tilt: zero };
    }
    let (velocity, spin) = (V3::splat(simd, collider.velocity), V3::splat(simd, collider.spin));
    let arm = offset - velocity * time;
    let mut local = arm.rotate(collider.rotation.conjugate());
    let mut meridian = None;
    if collider.kind == CYLINDER {
        local = meridian.insert(Meridian::through(local, Mask::splat(simd, true))).enter(local);
    }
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
    if let Some(meridian) = meridian {
        normal = meridian.leave(normal);
    }
    let normal = normal.rotate(collider.rotation);
    let distance = clearance + deepest.at_most(0.0) - collider.rounding;
    Surface { distance, normal, velocity: velocity + spin.cross(arm - normal * distance), tilt: zero }
}

/// The part of `velocity` along the surface, after Coulomb friction has taken up to `budget` (m/s) from it.
#[inline(always)]
pub fn slide<S: Simd>(velocity: V3<S>, normal: V3<S>, budget: F<S>) -> V3<S> {
    let along = velocity - normal * velocity.dot(normal);
    along * (1.0 - budget / along.safe_length()).at_least(0.0)
}
