//! Finds the walls near eight particles: the colliders that they cannot push. Each stands for the liquid that would be beyond it.

use crate::collision::{Obstacle, Piece, ProxyFilter, QueryBounds, QueryFilter, Visitor, visit_colliders};
use crate::contact::liquid::FLUSH;
use crate::contact::records::ContactBody;
use crate::kernel::CpuStep;
use crate::lanes::*;

/// A wall that is this many spacings from a particle's centre is out of its reach.
const WALL_REACH: f32 = 1.5;

#[derive(Clone, Copy)]
pub struct Wall<S: Simd> {
    pub normal: V3<S>,
    /// In spacings.
    distance: F<S>,
    pub name: U<S>,
}

impl<S: Simd> Wall<S> {
    #[inline(always)]
    fn none(simd: S) -> Self {
        Self { normal: V3::zero(simd), distance: F::splat(simd, WALL_REACH), name: U::splat(simd, 0) }
    }

    #[inline(always)]
    fn or(self, mask: Mask<S>, other: Self) -> Self {
        Self {
            normal: self.normal.or(mask, other.normal),
            distance: mask.select(self.distance, other.distance),
            name: mask.select(self.name, other.name),
        }
    }

    /// How far `far` is a part of the same surface: 0 if it is nearer or at a right angle, and 1 or more if it is hidden.
    #[inline(always)]
    fn cover(self, far: Self) -> F<S> {
        (far.distance * self.normal.dot(far.normal) / (self.distance * FLUSH).at_least(1e-6))
            .only(self.distance.simd_le(far.distance))
    }

    #[inline(always)]
    fn hides(self, far: Self) -> Mask<S> {
        self.cover(far).simd_ge(1.0)
    }

    /// From 0 at the end of its reach, to 1 for a particle of the coarsest liquid that lies on it. It falls to 0 again for one that is
    /// sunk in it, which would else burst out. `radius` is in spacings too.
    #[inline(always)]
    pub fn nearness(self, radius: F<S>) -> F<S> {
        (WALL_REACH - self.distance.at_least(radius)).at_least(0.0)
            * (self.distance / radius).at_least(0.0).at_most(1.0)
    }
}

pub struct Walls<S: Simd> {
    position: V3<S>,
    time: f32,
    spacing: f32,
    pub planes: [Wall<S>; 3],
    /// The nearest that a liquid clings to, and its velocity.
    pub rough: Wall<S>,
    pub velocity: V3<S>,
}

impl<S: Simd> Walls<S> {
    /// None yet, for particles at `position`, `time` into the step.
    #[inline(always)]
    pub fn new(position: V3<S>, time: f32, spacing: f32) -> Self {
        let none = Wall::none(position.simd());
        Self { position, time, spacing, planes: [none; 3], rough: none, velocity: none.normal }
    }

    /// The planes, each moved out of reach as far as a nearer one covers it. So the density does not jump on a mesh that is curved.
    #[inline(always)]
    pub fn faded(&self) -> [Wall<S>; 3] {
        let [a, b, c] = self.planes;
        let faded = |wall: Wall<S>, first: F<S>, second: F<S>| Wall {
            distance: wall.distance + (WALL_REACH - wall.distance) * first.at_least(second).at_least(0.0).at_most(1.0),
            ..wall
        };
        // Of two that are as near, the later gives way.
        let by_later = |later: Wall<S>, wall: Wall<S>| later.cover(wall).only(later.distance.simd_lt(wall.distance));
        [
            faded(a, by_later(b, a), by_later(c, a)),
            faded(b, a.cover(b), by_later(c, b)),
            faded(c, a.cover(c), b.cover(c)),
        ]
    }

    /// Finds those of the `lanes` that are of `body`.
    #[inline(always)]
    pub fn find(&mut self, step: &CpuStep<'_>, body: &ContactBody, lanes: Mask<S>) {
        let ContactBody { layers, collides_with, .. } = *body;
        let filter = QueryFilter { layers, collides_with, proxies: ProxyFilter::WithoutProxy, own: 0 };
        let query =
            QueryBounds::new(self.position, self.position, F::splat(lanes.token(), WALL_REACH * self.spacing), lanes);
        visit_colliders(step.colliders, step.uniforms.dt, &query, &filter, self);
    }
}

impl<S: Simd> Visitor<S> for Walls<S> {
    #[inline(always)]
    fn visit(&mut self, obstacle: &impl Obstacle, _: Piece, lanes: Mask<S>) {
        let simd = lanes.token();
        let surface = obstacle.nearest(self.position - obstacle.position(), F::splat(simd, self.time));
        let wall = Wall {
            normal: surface.normal,
            distance: surface.distance * (1.0 / self.spacing),
            name: U::splat(simd, obstacle.material().name),
        };
        let is_near = lanes & wall.distance.simd_lt(WALL_REACH);
        if is_near.all_false() {
            return;
        }
        if obstacle.material().sqrt_friction > 0.0 {
            let is_nearest = is_near & wall.distance.simd_lt(self.rough.distance);
            self.rough = wall.or(is_nearest, self.rough);
            self.velocity = surface.velocity.or(is_nearest, self.velocity);
        }
        let [a, b, c] = self.planes;
        let (mut is_new, mut farthest) = (is_near & !(a.hides(wall) | b.hides(wall) | c.hides(wall)), wall.distance);
        for plane in &mut self.planes {
            *plane = Wall::none(simd).or(is_new & wall.hides(*plane), *plane);
            farthest = farthest.at_least(plane.distance);
        }
        // It takes the place of the farthest.
        for plane in &mut self.planes {
            let is_replaced = is_new & plane.distance.simd_eq(farthest);
            *plane = wall.or(is_replaced, *plane);
            is_new &= !is_replaced;
        }
    }
}
