//! The data of eight contact manifolds that share no dynamic body, one in each SIMD lane. `contacts` solves them.

use glam::Vec3;

use super::body_states::{BodyStates, Slot, WidePairs, gather_row};
use super::softness::Softness;
use crate::lanes::*;
use crate::rigid::narrow::{MAX_POINTS, Manifold};

pub type Lanes = [f32; LANES];
pub type Vectors = [Lanes; 3];

/// The angular part of a constraint row, for each of the two bodies.
#[derive(Clone, Copy, Default)]
pub struct AngularJacobian {
    /// r × d, for the arm r and the row's direction d (m). Before `prepare` it holds r.
    pub arm_cross: [Vectors; 2],
    /// I⁻¹·(r × d): the spin from a unit impulse.
    pub response: [Vectors; 2],
}

#[derive(Clone, Copy, Default)]
pub struct Point {
    pub jacobian: AngularJacobian,
    /// The effective mass along the normal (kg); 0 in a lane that lacks this point.
    pub mass: Lanes,
    pub impulse: Lanes,
    /// The present separation (m).
    pub separation: Lanes,
    /// From the centre of friction (m).
    pub distance: Lanes,
    /// The separation at zero displacement, which is the start of the step (m).
    pub base_separation: Lanes,
}

/// A row that resists relative rotation about one axis: twisting friction, or rolling resistance.
#[derive(Clone, Copy, Default)]
pub struct AngularFriction {
    pub response: [Vectors; 2],
    pub mass: Lanes,
    pub impulse: Lanes,
}

/// The combined material and softness of one contact.
#[derive(Clone, Copy)]
pub struct ContactSettings {
    pub friction: f32,
    pub restitution: f32,
    /// A slower approach does not bounce (m/s).
    pub bounce_speed: f32,
    /// The rolling-resistance torque per unit of normal force (m).
    pub rolling_arm: f32,
    pub softness: Softness,
    /// In a turning pair, what the carrying body's rotation adds to the relative velocity over a substep (m/s).
    pub drift: Vec3,
}

#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct WideContact {
    pub slots: [[Slot; LANES]; 2],
    pub inverse_masses: [Lanes; 2],
    /// The normal, then two tangents.
    pub axes: [Vectors; 3],
    /// [`ContactSettings::drift`] along each of those axes.
    pub drift: [Lanes; 3],
    pub bias_rate: Lanes,
    pub mass_scale: Lanes,
    pub friction: Lanes,
    pub rolling_arm: Lanes,
    /// The two rows of sliding friction.
    pub tangents: [AngularJacobian; 2],
    /// Their symmetric 2 × 2 effective mass: the two diagonal entries, and then the other (kg).
    pub tangent_mass: [Lanes; 3],
    pub friction_impulse: [Lanes; 2],
    pub points: [Point; MAX_POINTS],
    /// About each of `axes`.
    pub angular_friction: [AngularFriction; 3],
    pub restitution: Lanes,
    pub bounce_speed: Lanes,
    /// The impulses of impacts, which no row keeps (N·s).
    pub impacts: Vectors,
    /// The largest number of points in any lane.
    pub count: usize,
    /// Whether any lane has restitution.
    pub bounces: bool,
    /// Whether any lane has rolling resistance.
    pub rolls: bool,
}

fn put(vectors: &mut Vectors, lane: usize, value: Vec3) {
    (vectors[0][lane], vectors[1][lane], vectors[2][lane]) = value.into();
}

/// 1 / `value`, or 0 where nothing can move.
#[inline(always)]
fn inverse<S: Simd>(value: F<S>) -> F<S> {
    (1.0 / value).only(value.simd_gt(1e-30))
}

/// The inverse inertia tensor of each of the two bodies, by columns.
struct Inertias<S: Simd>([[V3<S>; 3]; 2]);

impl<S: Simd> Inertias<S> {
    /// For the angular part a of a row, I⁻¹·a of each body, and the sum of their a·I⁻¹·a.
    #[inline(always)]
    fn respond(&self, arm_crosses: [V3<S>; 2]) -> ([Vectors; 2], F<S>) {
        let ([a, b], [first, second]) = (&self.0, arm_crosses);
        let spins =
            [a[0] * first.x + a[1] * first.y + a[2] * first.z, b[0] * second.x + b[1] * second.y + b[2] * second.z];
        ([spins[0].to_arrays(), spins[1].to_arrays()], spins[0].dot(first) + spins[1].dot(second))
    }

    #[inline(always)]
    fn prepare(&self, jacobian: &mut AngularJacobian, direction: V3<S>) -> F<S> {
        let simd = direction.simd();
        let arm_crosses = [
            V3::load(simd, &jacobian.arm_cross[0]).cross(direction),
            V3::load(simd, &jacobian.arm_cross[1]).cross(direction),
        ];
        let (response, mobility) = self.respond(arm_crosses);
        *jacobian = AngularJacobian { arm_cross: [arm_crosses[0].to_arrays(), arm_crosses[1].to_arrays()], response };
        mobility
    }
}

impl AngularJacobian {
    /// The angular part of the row's speed or displacement: the second body's minus the first's.
    #[inline(always)]
    pub fn of<S: Simd>(&self, vectors: &WidePairs<S>) -> F<S> {
        let simd = vectors.linear[0].simd();
        V3::load(simd, &self.arm_cross[1]).dot(vectors.angular[1])
            - V3::load(simd, &self.arm_cross[0]).dot(vectors.angular[0])
    }
}

impl WideContact {
    /// Copies a manifold into one lane.
    pub fn fill(&mut self, lane: usize, slots: [Slot; 2], manifold: &Manifold, settings: &ContactSettings) {
        let (first, second) = manifold.normal.any_orthonormal_pair();
        for (index, axis) in [manifold.normal, first, second].into_iter().enumerate() {
            put(&mut self.axes[index], lane, axis);
            self.angular_friction[index].impulse[lane] = manifold.angular_impulse.dot(axis);
            self.drift[index][lane] = settings.drift.dot(axis);
        }
        self.friction_impulse[0][lane] = manifold.friction_impulse.dot(first);
        self.friction_impulse[1][lane] = manifold.friction_impulse.dot(second);
        for (side, slot) in slots.into_iter().enumerate() {
            self.slots[side][lane] = slot;
            put(&mut self.tangents[0].arm_cross[side], lane, manifold.arms[side]);
        }
        for (to, from) in self.points.iter_mut().zip(manifold.points()) {
            (0..2).for_each(|side| put(&mut to.jacobian.arm_cross[side], lane, from.arms[side]));
            to.mass[lane] = 1.0;
            to.impulse[lane] = from.impulse;
            to.base_separation[lane] = from.separation;
        }
        self.bias_rate[lane] = settings.softness.bias_rate;
        self.mass_scale[lane] = settings.softness.mass_scale;
        self.friction[lane] = settings.friction;
        self.rolling_arm[lane] = settings.rolling_arm;
        self.restitution[lane] = settings.restitution;
        self.bounce_speed[lane] = settings.bounce_speed;
        self.count = self.count.max(manifold.count);
        self.bounces |= settings.restitution > 0.0;
        self.rolls |= settings.rolling_arm > 0.0;
    }

    /// Computes the Jacobians and the effective masses, once the lanes are filled.
    #[inline(always)]
    pub fn prepare<S: Simd>(&mut self, simd: S, states: &BodyStates) {
        let mut inertias = Inertias([[V3::zero(simd); 3]; 2]);
        let mut linear = F::splat(simd, 0.0);
        for side in 0..2 {
            let inverse_mass;
            (inertias.0[side][0], inverse_mass) = gather_row(simd, &states.inverse_inertias, &self.slots[side], 0);
            inertias.0[side][1] = gather_row(simd, &states.inverse_inertias, &self.slots[side], 1).0;
            inertias.0[side][2] = gather_row(simd, &states.inverse_inertias, &self.slots[side], 2).0;
            self.inverse_masses[side] = inverse_mass.to_array();
            linear += inverse_mass;
        }
        let axes = [V3::load(simd, &self.axes[0]), V3::load(simd, &self.axes[1]), V3::load(simd, &self.axes[2])];
        let middle = V3::load(simd, &self.tangents[0].arm_cross[0]);
        for point in &mut self.points[..self.count] {
            point.distance = (V3::load(simd, &point.jacobian.arm_cross[0]) - middle).cross(axes[0]).length().to_array();
            let mobility = inertias.prepare(&mut point.jacobian, axes[0]) + linear;
            point.mass = (inverse(mobility) * F::load_array_ref(simd, &point.mass)).to_array();
            point.separation = point.base_separation;
        }
        self.tangents[1].arm_cross = self.tangents[0].arm_cross;
        let first = inertias.prepare(&mut self.tangents[0], axes[1]) + linear;
        let second = inertias.prepare(&mut self.tangents[1], axes[2]) + linear;
        let [one, other] = &self.tangents;
        let across = V3::load(simd, &one.arm_cross[0]).dot(V3::load(simd, &other.response[0]))
            + V3::load(simd, &one.arm_cross[1]).dot(V3::load(simd, &other.response[1]));
        // Divided first, since the determinant would overflow `f32` for a tiny body.
        let ratio = across * inverse(first);
        let last = inverse(second - across * ratio);
        self.tangent_mass =
            [(inverse(first) + ratio * ratio * last).to_array(), last.to_array(), (-ratio * last).to_array()];
        for (row, axis) in self.angular_friction.iter_mut().zip(axes).take(if self.rolls { 3 } else { 1 }) {
            let (response, mobility) = inertias.respond([axis; 2]);
            row.response = response;
            row.mass = inverse(mobility).to_array();
        }
    }

    pub fn scale_impulses(&mut self, by: f32) {
        let points = self.points.iter_mut();
        let angular_friction = self.angular_friction.iter_mut();
        let all = points.map(|point| &mut point.impulse).chain(angular_friction.map(|row| &mut row.impulse));
        all.chain(&mut self.friction_impulse).flatten().for_each(|impulse| *impulse *= by);
    }

    /// One lane's impulse on its second body in this substep, without that of impacts (N·s).
    pub fn impulse(&self, lane: usize) -> Vec3 {
        let sizes = [
            self.points.iter().map(|point| point.impulse[lane]).sum(),
            self.friction_impulse[0][lane],
            self.friction_impulse[1][lane],
        ];
        self.axes.iter().zip(sizes).map(|(axis, size)| Vec3::from_array(axis.map(|row| row[lane])) * size).sum()
    }

    /// Writes one lane's separations and impulses back to its manifold.
    pub fn store(&self, lane: usize, manifold: &mut Manifold) {
        let axis = |index: usize| Vec3::from_array(self.axes[index].map(|row| row[lane]));
        for (to, from) in manifold.points.iter_mut().zip(&self.points).take(manifold.count) {
            to.separation = from.separation[lane];
            to.impulse = from.impulse[lane];
        }
        manifold.friction_impulse = axis(1) * self.friction_impulse[0][lane] + axis(2) * self.friction_impulse[1][lane];
        manifold.angular_impulse = (0..3).map(|index| axis(index) * self.angular_friction[index].impulse[lane]).sum();
    }
}
