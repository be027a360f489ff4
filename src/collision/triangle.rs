//! A triangle whose corners move in straight lines, with a thickness on each side. With two corners alike it is a
//! capsule. The twin of `shaders/collision/triangle.wgsl`.

use glam::{Vec2, Vec3};

use super::surface::{Obstacle, SEAM, Surface, SurfaceMaterial, Turn};
use super::table::Collider;
use crate::geometry::Aabb;
use crate::gpu::shared::shared;
use crate::lanes::*;

/// A triangle is degenerate, and collides only by its edges, if the squared sine of its first corner is under this.
pub const SLIVER: f32 = 1e-9;

shared! {
    /// At the start of a step, in the world.
    pub struct Triangle {
        pub corner: Vec3,
        pub rounding: f32,
        /// The edges from that corner.
        pub first: Vec3,
        /// The square root of its friction.
        pub sqrt_friction: f32,
        pub second: Vec3,
        pub restitution: f32,
        pub velocity: Vec3,
        pub layers: u32,
        /// How fast the edges change (m/s).
        pub first_rate: Vec3,
        pub collides_with: u32,
        pub second_rate: Vec3,
        pub name: u32,
    }
}

impl Triangle {
    #[inline(always)]
    pub fn placed<V: Copy + Into<Vec3> + std::ops::Sub<Output = V>>(
        self,
        [a, b, c]: [V; 3],
        [u, v, w]: [V; 3],
    ) -> Self {
        let (corner, first, second) = (a.into(), (b - a).into(), (c - a).into());
        Self {
            corner,
            first,
            second,
            velocity: u.into(),
            first_rate: (v - u).into(),
            second_rate: (w - u).into(),
            ..self
        }
    }

    #[inline(always)]
    pub fn corners(&self) -> [Vec3; 3] {
        [self.corner, self.corner + self.first, self.corner + self.second]
    }

    /// The box around its corners throughout a step of `dt`, and the speed of the fastest.
    #[inline(always)]
    pub fn sweep(&self, dt: f32) -> (Aabb, f32) {
        let velocities =
            [self.velocity, self.velocity + self.first_rate, self.velocity + self.second_rate].map(glam::Vec3A::from);
        let (mut low, mut high, mut squared) = (glam::Vec3A::MAX, glam::Vec3A::MIN, 0f32);
        for (start, velocity) in self.corners().map(glam::Vec3A::from).into_iter().zip(velocities) {
            let end = start + velocity * dt;
            (low, high, squared) =
                (low.min(start.min(end)), high.max(start.max(end)), squared.max(velocity.length_squared()));
        }
        (Aabb { min: low.into(), max: high.into() }, squared.sqrt())
    }
}

/// The point of a triangle that is nearest to `offset`, as barycentric weights along the edges `first` and `second`; and
/// whether `offset` is over the face, and not beside it.
#[inline]
pub fn nearest_on_triangle(offset: Vec3, first: Vec3, second: Vec3) -> (Vec2, bool) {
    let normal = first.cross(second);
    let (area, u, v) = (normal.length_squared(), offset.cross(second).dot(normal), first.cross(offset).dot(normal));
    if area > SLIVER * first.length_squared() * second.length_squared() && u >= 0.0 && v >= 0.0 && u + v <= area {
        return (Vec2::new(u, v) / area, true);
    }
    let along = |offset: Vec3, edge: Vec3| {
        let share = (offset.dot(edge) / (edge.length_squared() + TINY)).clamp(0.0, 1.0);
        (share, offset.distance_squared(edge * share))
    };
    let ((u, by_first), (v, by_second), (w, by_third)) =
        (along(offset, first), along(offset, second), along(offset - first, second - first));
    let near = if by_first <= by_second { Vec2::new(u, 0.0) } else { Vec2::new(0.0, v) };
    (if by_third < by_first.min(by_second) { Vec2::new(1.0 - w, w) } else { near }, false)
}

#[inline(always)]
fn along<S: Simd>(offset: V3<S>, edge: V3<S>) -> (F<S>, F<S>) {
    let share = (offset.dot(edge) / (edge.dot(edge) + TINY)).at_least(0.0).at_most(1.0);
    let rest = offset - edge * share;
    (share, rest.dot(rest))
}

/// What `nearest_on_triangle` gives, for a triangle in each lane.
pub struct TrianglePoint<S: Simd> {
    pub weights: [F<S>; 2],
    pub is_over_face: Mask<S>,
    /// From it to the point that it is nearest to.
    pub away: V3<S>,
    /// The triangle's unit normal, or zero if two corners are alike.
    pub face: V3<S>,
    has_face: Mask<S>,
    /// 1 over twice the triangle's area.
    per_area: F<S>,
}

impl<S: Simd> TrianglePoint<S> {
    #[inline(always)]
    pub fn nearest(offset: V3<S>, first: V3<S>, second: V3<S>) -> Self {
        let normal = first.cross(second);
        let (area, u, v) = (normal.dot(normal), offset.cross(second).dot(normal), first.cross(offset).dot(normal));
        let has_face = area.simd_gt(first.dot(first) * second.dot(second) * SLIVER);
        let is_over_face = has_face & u.simd_ge(0.0) & v.simd_ge(0.0) & (u + v).simd_le(area);
        let ((s, by_first), (t, by_second), (w, by_third)) =
            (along(offset, first), along(offset, second), along(offset - first, second - first));
        let (on_first, on_third) = (by_first.simd_le(by_second), by_third.simd_lt(by_first.at_most(by_second)));
        let per_square = 1.0 / area.at_least(f32::MIN_POSITIVE);
        let u = is_over_face.select(u * per_square, on_third.select(1.0 - w, s.only(on_first)));
        let v = is_over_face.select(v * per_square, on_third.select(w, t.only(!on_first)));
        let (away, per_area) = (offset - first * u - second * v, per_square.sqrt());
        Self { weights: [u, v], is_over_face, away, face: normal * per_area, has_face, per_area }
    }
}

/// The shape and the motion of a `Triangle` in each lane.
#[derive(Clone, Copy)]
pub struct Triangles<S: Simd> {
    pub corner: V3<S>,
    pub rounding: F<S>,
    pub first: V3<S>,
    pub second: V3<S>,
    pub velocity: V3<S>,
    pub first_rate: V3<S>,
    pub second_rate: V3<S>,
}

impl<S: Simd> Triangles<S> {
    #[inline(always)]
    pub fn gather(simd: S, triangles: &[&Triangle; LANES]) -> Self {
        let (corner, rounding) = gather_at(simd, triangles, 0);
        Self {
            corner,
            rounding,
            first: gather_at(simd, triangles, 1).0,
            second: gather_at(simd, triangles, 2).0,
            velocity: gather_at(simd, triangles, 3).0,
            first_rate: gather_at(simd, triangles, 4).0,
            second_rate: gather_at(simd, triangles, 5).0,
        }
    }

    #[inline(always)]
    fn splat(simd: S, triangle: &Triangle) -> Self {
        Self {
            corner: V3::splat(simd, triangle.corner),
            rounding: F::splat(simd, triangle.rounding),
            first: V3::splat(simd, triangle.first),
            second: V3::splat(simd, triangle.second),
            velocity: V3::splat(simd, triangle.velocity),
            first_rate: V3::splat(simd, triangle.first_rate),
            second_rate: V3::splat(simd, triangle.second_rate),
        }
    }

    /// As `Obstacle::nearest`.
    #[inline(always)]
    pub fn nearest(&self, offset: V3<S>, time: F<S>) -> Surface<S> {
        let Self { velocity, first_rate, second_rate, .. } = *self;
        let (offset, first, second) =
            (offset - velocity * time, first_rate * time + self.first, second_rate * time + self.second);
        let TrianglePoint { weights: [u, v], is_over_face, away, face, has_face, per_area } =
            TrianglePoint::nearest(offset, first, second);
        let (distance, height) = (away.safe_length(), offset.dot(face));
        // Just past an edge the face goes on, so that a point slides over the seam to the next.
        let over = is_over_face | (has_face & (distance - height.abs()).simd_lt((distance * 0.1).at_most(SEAM)));
        let turning = (first_rate.cross(second) + first.cross(second_rate)) * per_area.copysign(height);
        Surface {
            tilt: (turning - face * face.dot(turning)).only(over),
            distance: distance - self.rounding,
            normal: (face * F::splat(offset.simd(), 1.0).copysign(height)).or(over, away * (1.0 / distance)),
            velocity: velocity + first_rate * u + second_rate * v,
        }
    }
}

impl Obstacle for Triangle {
    #[inline(always)]
    fn position(&self) -> Vec3 {
        self.corner
    }

    #[inline(always)]
    fn material(&self) -> SurfaceMaterial {
        SurfaceMaterial { sqrt_friction: self.sqrt_friction, restitution: self.restitution, name: self.name }
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, offset: V3<S>, time: F<S>) -> Surface<S> {
        Triangles::splat(offset.simd(), self).nearest(offset, time)
    }

    #[inline(always)]
    fn facing(&self, time: f32) -> Vec3 {
        (self.first + self.first_rate * time).cross(self.second + self.second_rate * time)
    }

    #[inline(always)]
    fn spin(&self) -> (Vec3, f32) {
        (Vec3::ZERO, 0.0)
    }

    #[inline(always)]
    fn surface_acceleration<S: Simd>(&self, velocity: V3<S>) -> V3<S> {
        V3::zero(velocity.simd())
    }
}

/// A triangle of a mesh that turns.
pub struct TurningTriangle<'a> {
    pub mesh: &'a Collider,
    /// As it begins the step, from the mesh's centre.
    pub triangle: Triangle,
}

impl Obstacle for TurningTriangle<'_> {
    #[inline(always)]
    fn position(&self) -> Vec3 {
        self.mesh.position
    }

    #[inline(always)]
    fn material(&self) -> SurfaceMaterial {
        self.mesh.material()
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, offset: V3<S>, time: F<S>) -> Surface<S> {
        let turn = Turn::new(self.mesh, offset, time);
        turn.apply(self.mesh, self.triangle.nearest(turn.undone() - self.triangle.corner, F::splat(time.token(), 0.0)))
    }

    #[inline(always)]
    fn spin(&self) -> (Vec3, f32) {
        self.mesh.spin()
    }

    #[inline(always)]
    fn surface_acceleration<S: Simd>(&self, velocity: V3<S>) -> V3<S> {
        self.mesh.surface_acceleration(velocity)
    }
}
