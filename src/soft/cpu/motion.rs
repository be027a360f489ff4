//! Fits a rigid motion to a body at the start of a step. Its origin follows that, and its points are damped toward it.
//!
//! The damping is that of Müller et al. 2007, "Position Based Dynamics": v += k·(v_cm + ω × r − v), with ω = I⁻¹·L.
//! Here r is a point's offset from the centre of mass, I the inertia, L the angular momentum, and k the share lost in a
//! step. It conserves linear and angular momentum.
//!
//! The twin of `shaders/soft/motion.wgsl`.

use glam::{Mat4, Vec3};

use super::points::{Points, Sums};
use crate::base::limits::RUNAWAY;
use crate::kernel::StepUniforms;
use crate::lanes::*;
use crate::soft::records::{ATTACHED, Body, FREE, HAS_PASSES, IN_PIECES, MATCHING, SPRINGS};

/// The origin moves by whole multiples of this (m), so that the shift is exact in `f32`.
pub const ORIGIN_GRID: f32 = 1.0 / 1024.0;
/// This share of a matrix's trace is added to its diagonal, so that the inertia of collinear points can be inverted.
pub const REGULARIZATION: f32 = 4e-6;

#[derive(Clone, Copy)]
pub struct RigidMotion {
    /// The centre of mass, from the body's origin (m).
    pub center: Vec3,
    pub velocity: Vec3,
    /// ω (rad/s).
    pub spin: Vec3,
    /// How far the origin moves before this step.
    pub shift: Vec3,
    /// The angular velocity that this step's substeps will lose numerically, which is added in advance (rad/s).
    pub spin_compensation: Vec3,
    /// Whether a point has passed `RUNAWAY` or become NaN, now or earlier. All its points are then pinned.
    pub has_diverged: bool,
}

/// Whether a squared length is a number, and far from overflowing.
#[inline(always)]
fn is_bounded<S: Simd>(squared: F<S>) -> Mask<S> {
    squared.simd_lt(RUNAWAY * RUNAWAY)
}

/// A point's terms of the centre of mass, velocity, angular momentum and second moments, for a total mass of 1. The
/// last term is its share of the mass if it can move; if it has diverged that is −2, which makes the sum negative.
#[inline(always)]
pub fn motion_terms<S: Simd>(sums: &mut Sums<S>, points: &Points<S>, share: F<S>, acceleration: V3<S>) {
    let size =
        points.position.dot(points.position) + points.velocity.dot(points.velocity) + acceleration.dot(acceleration);
    let movable_mass =
        is_bounded(size).select(share, F::splat(share.token(), -2.0)).only(points.inverse_mass.simd_gt(0.0));
    let (x, weighted) = (points.position, points.position * share);
    sums.add(0, weighted, weighted.x * x.y);
    sums.add(1, points.velocity * share, weighted.y * x.z);
    sums.add(2, weighted.cross(points.velocity), weighted.z * x.x);
    sums.add(3, V3::new(weighted.x * x.x, weighted.y * x.y, weighted.z * x.z), movable_mass);
}

/// Solves a symmetric 3 × 3 system by LDLᵀ; none if it is not positive definite. `off_diagonal` is its xy, yz and zx.
pub fn solve_symmetric(diagonal: Vec3, off_diagonal: Vec3, b: Vec3) -> Option<Vec3> {
    let diagonal = diagonal + diagonal.element_sum() * REGULARIZATION;
    let (yx, zx) = (off_diagonal.x / diagonal.x, off_diagonal.z / diagonal.x);
    let second = diagonal.y - yx * off_diagonal.x;
    let zy = (off_diagonal.y - zx * off_diagonal.x) / second;
    let third = diagonal.z - zx * off_diagonal.z - zy * zy * second;
    let forward = b.y - yx * b.x;
    let z = (b.z - zx * b.x - zy * forward) / third;
    let y = forward / second - zy * z;
    (diagonal.x > 1e-30 && second > 1e-30 && third > 1e-30).then(|| Vec3::new(b.x / diagonal.x - yx * y - zx * z, y, z))
}

pub fn fit_motion(body: &Body, sums: Mat4, uniforms: StepUniforms) -> RigidMotion {
    let (center, velocity) = (sums.x_axis.truncate(), sums.y_axis.truncate());
    let squares = sums.w_axis.truncate() - center * center;
    let products =
        Vec3::new(sums.x_axis.w, sums.y_axis.w, sums.z_axis.w) - center * Vec3::new(center.y, center.z, center.x);
    let momentum = sums.z_axis.truncate() - center.cross(velocity);
    let spin = solve_symmetric(squares.element_sum() - squares, -products, momentum).unwrap_or_default();
    let has_diverged = sums.w_axis.w <= 0.0;
    let shift = if body.flags & FREE != 0 && !has_diverged {
        (center / ORIGIN_GRID + 0.5).floor() * ORIGIN_GRID
    } else {
        Vec3::ZERO
    };
    // Constraints act along predicted positions, so a spinning body loses h²·(ω·L)·ω of L in a substep. A pinned body
    // is not compensated: its pins take an unknown share of those forces, and too much compensation would spin it up.
    let needs_compensation = body.flags & (FREE | ATTACHED | IN_PIECES) == FREE
        && body.flags & (SPRINGS | MATCHING | HAS_PASSES) != 0
        && spin.length() * uniforms.dt < 1.0;
    let lookahead = uniforms.h * body.lookahead;
    let lost = if needs_compensation { spin * (spin.dot(momentum) * lookahead * uniforms.dt) } else { Vec3::ZERO };
    let spin_compensation = solve_symmetric(squares.element_sum() - squares, -products, lost).unwrap_or_default();
    RigidMotion { center, velocity, spin, shift, spin_compensation, has_diverged }
}

/// Damps, adds bursts and the spin compensation, and shifts to the new origin.
#[inline(always)]
pub fn begin_step<S: Simd>(body: &Body, motion: &RigidMotion, points: &mut Points<S>, burst_velocity: V3<S>) {
    if motion.has_diverged {
        // A body whose every point is pinned comes here too, and its pins may move.
        let is_carried = points.inverse_mass.simd_eq(0.0) & is_bounded(points.velocity.dot(points.velocity));
        points.velocity = points.velocity.only(is_carried);
        points.inverse_mass = F::splat(burst_velocity.simd(), 0.0);
        points.position = points.position.only(is_bounded(points.position.dot(points.position)));
    }
    let spin = V3::splat(burst_velocity.simd(), motion.spin);
    let arm = points.position - motion.center;
    let rigid = spin.cross(arm) + motion.velocity;
    let compensation = V3::splat(burst_velocity.simd(), motion.spin_compensation).cross(arm);
    let damping = if body.flags & IN_PIECES == 0 { body.damping } else { 0.0 };
    points.set_velocity(points.velocity + ((rigid - points.velocity) * damping + compensation + burst_velocity));
    points.position -= V3::splat(burst_velocity.simd(), motion.shift).only(points.inverse_mass.simd_gt(0.0));
}
