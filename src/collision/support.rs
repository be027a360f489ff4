//! What a soft body's node and the contact solver tell each other in a substep. The twin of `shaders/collision/support.wgsl`.
//!
//! A node's *support* is the tangent plane of the nearest collider that it cannot push, if that is within its thickness. A
//! contact that presses the node onto it meets that collider's mass and not the node's, so a weight does not sink into a cloth
//! that lies on a table.

use glam::Vec3;

use super::slide;
use crate::gpu::shared::shared;
use crate::lanes::*;

shared! {
    /// All zeros if there is none.
    pub struct Support {
        pub normal: Vec3,
        /// The least velocity along `normal` that keeps the node out of it in the next substep (m/s).
        pub least_speed: f32,
        /// Of the surface.
        pub velocity: Vec3,
        /// The pair's coefficient.
        pub friction: f32,
    }
}

/// Eight nodes' supports.
#[derive(Clone, Copy)]
pub struct Supports<S: Simd> {
    pub normal: V3<S>,
    pub least_speed: F<S>,
    pub velocity: V3<S>,
    pub friction: F<S>,
}

impl<S: Simd> Supports<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        let nothing = V3::zero(simd);
        Self { normal: nothing, least_speed: nothing.x, velocity: nothing, friction: nothing.x }
    }

    /// The speed that they must add to nodes of this velocity.
    #[inline(always)]
    pub fn reaction(&self, velocity: V3<S>) -> F<S> {
        (self.least_speed - velocity.dot(self.normal)).at_least(0.0)
    }

    /// The velocity that is left once they have stopped the nodes, with Coulomb friction.
    #[inline(always)]
    pub fn bear(&self, velocity: V3<S>) -> V3<S> {
        let (reaction, relative) = (self.reaction(velocity), velocity - self.velocity);
        let along = slide(relative, self.normal, reaction * self.friction);
        let leaving = self.least_speed - self.velocity.dot(self.normal);
        (along + self.normal * leaving + self.velocity).or(reaction.simd_gt(0.0), velocity)
    }
}

type Vectors = [[f32; LANES]; 3];

/// Eight nodes on the CPU path. On the device these are in their point accumulators and their `Support`s.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub struct NodeContacts {
    /// What contacts, pins and the colliders added to each velocity in the previous substep.
    pub contact_velocity: Vectors,
    /// 1 for a node that is pinned to a moving body.
    pub is_pinned: [f32; LANES],
    normal: Vectors,
    least_speed: [f32; LANES],
    velocity: Vectors,
    friction: [f32; LANES],
}

/// What the contact solver and the soft bodies share on the CPU path. The last two are empty unless some body is in contact.
pub struct SoftContacts<'a> {
    /// By a soft body's first frame: whether it takes its substeps in time with the contacts.
    pub in_contact: &'a [bool],
    /// For each block of the pool.
    pub nodes: &'a mut [NodeContacts],
    /// For each node: the impulse of its contacts and pins in this substep (N·s), and in `w` their summed weight.
    pub sums: &'a [Row],
}

#[inline(always)]
pub fn lane_of([x, y, z]: &Vectors, lane: usize) -> Vec3 {
    Vec3::new(x[lane], y[lane], z[lane])
}

#[inline(always)]
pub fn set_lane([x, y, z]: &mut Vectors, lane: usize, vector: Vec3) {
    [x[lane], y[lane], z[lane]] = vector.to_array();
}

impl NodeContacts {
    /// The `normal` of one node's support.
    pub fn support_normal(&self, lane: usize) -> Vec3 {
        lane_of(&self.normal, lane)
    }

    #[inline(always)]
    pub fn supports<S: Simd>(&self, simd: S) -> Supports<S> {
        Supports {
            normal: V3::load(simd, &self.normal),
            least_speed: F::load_array_ref(simd, &self.least_speed),
            velocity: V3::load(simd, &self.velocity),
            friction: F::load_array_ref(simd, &self.friction),
        }
    }

    #[inline(always)]
    pub fn set_supports<S: Simd>(&mut self, supports: &Supports<S>) {
        self.normal = supports.normal.to_arrays();
        self.least_speed = supports.least_speed.to_array();
        self.velocity = supports.velocity.to_arrays();
        self.friction = supports.friction.to_array();
    }
}
