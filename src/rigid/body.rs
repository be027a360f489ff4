//! One rigid body: its state, its mass properties and its collision shape.

use std::f32::consts::PI;

use glam::{Mat3, Quat, Vec3};
use serde::Serialize;

use super::islands::IslandId;
use super::joint::Joint;
use super::narrow::{CollisionShape, Pose};
use super::{BodyDef, BodyId, JointId, Layers, Mass, Motion};
use crate::base::limits;
use crate::base::registry::Registry;
use crate::forces::{Environment, SPHERE_DRAG_COEFFICIENT};
use crate::geometry::{Aabb, DeformingMesh, MassProperties, Shape};

/// The speculative distance (m): contacts are made at up to this separation, or at a quarter of `bounding_radius` for a
/// small body. A wider margin catches more bodies that an impact sets moving within a step, but makes more contacts.
const MARGIN: f32 = 0.02;
/// The drag coefficients of a box, and of every other shape but a sphere.
const DRAG_COEFFICIENTS: [f32; 2] = [1.05, 0.8];

/// Where a rigid body is and how it moves.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct BodyState {
    /// Where its shape's origin is (m).
    pub position: Vec3,
    /// How its shape is turned.
    pub orientation: Quat,
    /// The velocity of its centre of mass (m/s).
    pub velocity: Vec3,
    /// Its angular velocity about the world's axes (rad/s).
    pub spin: Vec3,
    /// kg; 0 for a plane.
    pub mass: f32,
    /// Whether it has come to rest, and is not stepped until something disturbs it.
    pub asleep: bool,
    /// Whether it is outside the active region, and waits with its velocity kept.
    pub parked: bool,
}

/// Whether a body is being stepped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Being stepped, at this index in the list of awake bodies.
    Awake(u32),
    Asleep(IslandId),
    Parked(IslandId),
    /// Static, or kinematic and not moving.
    Fixed,
}

/// A body's definition, and the constants that follow from it. They are boxed because the hot loops seldom read them.
pub struct Properties {
    pub def: BodyDef,
    pub mass: f32,
    /// The rotation from its principal axes of inertia to its shape's axes.
    pub principal: Quat,
    /// The principal moments of inertia (kg·m²).
    pub moments: Vec3,
    /// What the points that are pinned to it raise those to (kg·m²).
    min_moments: Vec3,
    /// The rolling-resistance torque per unit of normal force (m).
    pub rolling_arm: f32,
    /// A point inside the shape, relative to the centre of mass (m). The test for tunnelling follows it.
    pub inner_point: Vec3,
    measures: Measures,
}

/// What a body's mass, inertia and drag take from its shape. It is kept so that an edit need not measure a mesh again.
struct Measures {
    /// m³.
    volume: f32,
    /// The principal axes, and the moments of inertia of 1 kg about them (m²).
    principal: Quat,
    moments: Vec3,
    drag_coefficient: f32,
    /// m².
    drag_area: f32,
    /// m.
    rolling_radius: f32,
}

pub struct Body {
    /// Its centre of mass, in the world (m).
    pub center: Vec3,
    pub rotation: Quat,
    pub velocity: Vec3,
    pub spin: Vec3,
    /// From gravity, the air and the force generators, in this step (m/s²).
    pub acceleration: Vec3,
    /// From contacts and joints, averaged over the last step (m/s²).
    pub constraint_acceleration: Vec3,
    /// How long it has been nearly still (s).
    pub sleep_time: f32,
    pub activity: Activity,
    pub motion: Motion,
    /// As its definition has it.
    pub is_enabled: bool,
    pub collision_shape: CollisionShape,
    /// The centre of mass, relative to the shape's origin and in its axes (m).
    pub local_center: Vec3,
    /// From the centre of mass to the farthest point of the shape (m).
    pub bounding_radius: f32,
    /// The same without the rounding radius of a sphere or capsule (m). A rotation by θ moves the surface by at most θ
    /// times this.
    pub core_extent: f32,
    /// Half the shortest side of the shape's bounding box, or of that of its thickest part (m).
    pub min_extent: f32,
    /// 0 unless it is dynamic (1/kg).
    pub inverse_mass: f32,
    /// The inverse principal moments of inertia (1/(kg·m²)); zero unless it is dynamic and can rotate.
    pub inverse_moments: Vec3,
    /// Whether its inertia is the same about every axis.
    pub isotropic: bool,
    pub air: Air,
    /// The force (N) and the torque (N·m) that the program has applied for the next step.
    pub load: Option<Box<[Vec3; 2]>>,
    pub joints: Vec<JointId>,
    pub properties: Box<Properties>,
}

/// How gravity and the air act on a body.
#[derive(Clone, Copy, Default)]
pub struct Air {
    /// Weight less buoyancy (m/s²).
    pub gravity: Vec3,
    /// The rate of linear drag (1/s).
    pub drag: f32,
    /// The factor on the step that makes implicit linear drag decay exactly: see `Environment::drag_gain`.
    pub drag_gain: f32,
    /// The deceleration over the squared speed (1/m).
    pub quadratic_drag: f32,
    /// The factor by which spin drag scales the spin in one step.
    pub spin_kept: f32,
}

/// The quaternion of a rotation vector: the axis times the angle (rad).
#[inline]
pub fn displacement_by(angle: Vec3) -> Quat {
    let squared = angle.length_squared() / 4.0;
    // sin(x)/x and cos(x) of the half angle. Their series are exact to rounding while that is under 0.2.
    let (sinc, cos) = if squared < 0.04 {
        (
            1.0 - squared / 6.0 * (1.0 - squared / 20.0),
            1.0 - squared / 2.0 * (1.0 - squared / 12.0 * (1.0 - squared / 30.0)),
        )
    } else {
        (libm::sinf(squared.sqrt()) / squared.sqrt(), libm::cosf(squared.sqrt()))
    };
    Quat::from_vec4((angle * (0.5 * sinc)).extend(cos))
}

/// Whether these are all finite, and far from overflowing.
pub fn are_in_range<const N: usize>(vectors: [Vec3; N]) -> bool {
    vectors.into_iter().map(Vec3::length_squared).sum::<f32>() < limits::RUNAWAY * limits::RUNAWAY
}

/// The symmetric tensor R·diag(`values`)·Rᵀ, where R is the rotation `axes`.
pub fn tensor(axes: Quat, values: Vec3) -> Mat3 {
    let axes = Mat3::from_quat(axes);
    Mat3::from_cols(axes.x_axis * values.x, axes.y_axis * values.y, axes.z_axis * values.z) * axes.transpose()
}

/// The smallest box around a `shape` at `pose`. `own` is its collision shape.
fn tight_bounds(shape: &Shape, own: &CollisionShape, pose: &Pose) -> Aabb {
    match (shape, own) {
        (Shape::Compound(compound), CollisionShape::Parts(parts)) => {
            let each = compound.parts().iter().zip(&parts.each);
            each.map(|(part, (own, place))| tight_bounds(&part.shape, own, &pose.then(place)))
                .fold(Aabb::EMPTY, Aabb::union)
        }
        (Shape::Mesh(mesh), _) => Aabb::of(mesh.vertices.iter().map(|&vertex| pose.transform(vertex))),
        (&Shape::Torus { radius, tube }, _) => {
            let across = (1.0 - pose.axes.y_axis * pose.axes.y_axis).max(Vec3::ZERO).map(f32::sqrt);
            Aabb::around(pose.origin, across * radius + tube)
        }
        _ => own.bounds(pose),
    }
}

impl Body {
    pub fn new(
        def: BodyDef,
        collision_shape: CollisionShape,
        mass_properties: &MassProperties,
        environment: &Environment,
    ) -> Self {
        let centroid = if def.deformation.is_some() { Vec3::ZERO } else { mass_properties.center };
        let local_center = def.center_of_mass.unwrap_or(centroid);
        let (core_extent, rounding) = collision_shape.reach_from(local_center);
        let half_width = |shape: &Shape| shape.bounds().size().min_element() / 2.0;
        let thinnest = match &def.shape {
            Shape::Compound(compound) => {
                compound.parts().iter().map(|part| half_width(&part.shape)).fold(0.0, f32::max)
            }
            shape => half_width(shape),
        };
        let (drag_coefficient, drag_area, rolling_radius, inner_point) = match def.shape {
            Shape::Sphere { radius, .. } => (SPHERE_DRAG_COEFFICIENT, PI * radius * radius, radius, Vec3::ZERO),
            // Averaged over all directions, a convex body's projected area is a quarter of its surface area.
            Shape::Box { .. } | Shape::Aabb { .. } => {
                (DRAG_COEFFICIENTS[0], mass_properties.area / 4.0, thinnest, Vec3::ZERO)
            }
            Shape::Capsule { radius, .. } | Shape::Cylinder { radius, .. } => {
                (DRAG_COEFFICIENTS[1], mass_properties.area / 4.0, radius, Vec3::ZERO)
            }
            Shape::Torus { radius, tube } => {
                (DRAG_COEFFICIENTS[1], mass_properties.area / 4.0, radius + tube, Vec3::X * radius)
            }
            Shape::Mesh(_) | Shape::Hull(_) | Shape::Compound(_) => {
                (DRAG_COEFFICIENTS[1], mass_properties.area / 4.0, thinnest, mass_properties.inner_point)
            }
            _ => (0.0, 0.0, 0.0, Vec3::ZERO),
        };
        let MassProperties { volume, principal, moments, .. } = *mass_properties;
        let mut body = Self {
            center: def.position + def.rotation * local_center,
            rotation: def.rotation,
            velocity: def.velocity,
            spin: def.spin,
            acceleration: Vec3::ZERO,
            constraint_acceleration: Vec3::ZERO,
            sleep_time: 0.0,
            activity: Activity::Fixed,
            motion: def.motion(),
            is_enabled: def.enabled,
            local_center,
            bounding_radius: core_extent + rounding,
            core_extent,
            min_extent: thinnest,
            inverse_mass: 0.0,
            inverse_moments: Vec3::ZERO,
            isotropic: true,
            air: Air::default(),
            load: None,
            joints: Vec::new(),
            properties: Box::new(Properties {
                mass: 0.0,
                principal,
                moments,
                min_moments: Vec3::ZERO,
                rolling_arm: 0.0,
                inner_point: inner_point - local_center,
                measures: Measures { volume, principal, moments, drag_coefficient, drag_area, rolling_radius },
                def,
            }),
            collision_shape,
        };
        body.derive_strengths(environment);
        body
    }

    /// Works out its mass, inertia, weight and drag from its definition. The cost does not depend on its shape.
    pub fn derive_strengths(&mut self, environment: &Environment) {
        let is_dynamic = self.is_dynamic();
        let properties = &mut *self.properties;
        let (def, measures) = (&properties.def, &properties.measures);
        let material = &def.material;
        let volume = def.volume.unwrap_or(measures.volume);
        let mass = match def.mass {
            Mass::Total(mass) => mass,
            Mass::Density(density) => (density * volume).clamp(1e-12, 1e18),
        };
        self.air = Air {
            gravity: environment.buoyed_weight(material, mass, volume),
            drag: environment.linear_drag(material),
            drag_gain: environment.drag_gain(material, environment.dt()),
            quadratic_drag: environment.drag_pressure(material, measures.drag_coefficient) * measures.drag_area / mass,
            spin_kept: if environment.effects.drag { libm::expf(-def.spin_drag * environment.dt()) } else { 1.0 },
        };
        properties.mass = if let CollisionShape::Plane { .. } = self.collision_shape { 0.0 } else { mass };
        properties.principal = if def.inertia.is_some() { Quat::IDENTITY } else { measures.principal };
        properties.moments = def.inertia.unwrap_or(measures.moments * mass);
        properties.rolling_arm = if is_dynamic { def.rolling_resistance * measures.rolling_radius } else { 0.0 };
        self.inverse_mass = if is_dynamic { mass.recip() } else { 0.0 };
        self.inverse_moments = Vec3::ZERO;
        self.isotropic = true;
        self.set_min_moments(self.properties.min_moments);
    }

    pub fn is_dynamic(&self) -> bool {
        self.motion == Motion::Dynamic
    }

    #[inline]
    pub fn deforming(&self) -> Option<&DeformingMesh> {
        if let CollisionShape::Deforming(mesh) = &self.collision_shape { Some(mesh) } else { None }
    }

    /// Its layers, and those that it collides with. It has none while it is switched off.
    pub fn layer_masks(&self) -> [u32; 2] {
        [self.properties.def.layers, self.properties.def.collides_with]
            .map(|layers| layers.0 * u32::from(self.is_enabled))
    }

    /// Freezes a body whose numbers have blown up: it stays where it is, as a kinematic obstacle.
    pub fn stop(&mut self) {
        self.motion = Motion::Kinematic;
        self.inverse_mass = 0.0;
        self.isotropic = true;
        [self.inverse_moments, self.velocity, self.spin, self.acceleration, self.constraint_acceleration] =
            [Vec3::ZERO; 5];
    }

    /// Undoes [`stop`](Self::stop).
    pub fn resume(&mut self, environment: &Environment) {
        self.motion = self.properties.def.motion();
        self.derive_strengths(environment);
    }

    pub fn is_stopped(&self) -> bool {
        self.motion != self.properties.def.motion()
    }

    /// Its index in the list of awake bodies, if it is awake.
    pub fn awake_index(&self) -> Option<usize> {
        if let Activity::Awake(index) = self.activity { Some(index as usize) } else { None }
    }

    /// The island that it sleeps or is parked in.
    pub fn island(&self) -> Option<IslandId> {
        if let Activity::Asleep(island) | Activity::Parked(island) = self.activity { Some(island) } else { None }
    }

    pub fn is_in(&self, layers: Layers) -> bool {
        self.is_enabled && self.properties.def.is_solid() && self.properties.def.layers.meets(layers)
    }

    pub fn can_collide_with(&self, other: &Self) -> bool {
        self.is_in(other.properties.def.collides_with) && other.is_in(self.properties.def.collides_with)
    }

    /// Whether a joint between it and `other` turns their collisions off.
    pub fn joint_disables_collision(&self, other: BodyId, joints: &Registry<JointId, Joint>) -> bool {
        self.joints.iter().any(|&joint| joints[joint].disables_collision_with(other))
    }

    /// [`Properties::inner_point`], in the world.
    pub fn inner_point(&self) -> Vec3 {
        self.center + self.rotation * self.properties.inner_point
    }

    /// The pose of its shape, with the origin moved to `about`.
    pub fn pose(&self, about: Vec3) -> Pose {
        self.pose_at(self.center - about, self.rotation, None)
    }

    /// The pose of its shape if its centre of mass were at `center`, with this `rotation`.
    ///
    /// `contact` is the arm and the outward normal of a pair's last contact, and matters only to a torus. That collides
    /// as a ring of capsules, which would bump as it rolled. So the ring is turned about its axis of symmetry to keep a
    /// vertex on a contact at its outer side.
    pub fn pose_at(&self, center: Vec3, rotation: Quat, contact: Option<(Vec3, Vec3)>) -> Pose {
        let axes = Mat3::from_quat(rotation);
        let pose = Pose { axes, origin: center - axes * self.local_center };
        let is_ring = matches!(self.collision_shape, CollisionShape::Compound(_))
            && matches!(self.properties.def.shape, Shape::Torus { .. });
        let Some((arm, normal)) = contact.filter(|_| is_ring) else { return pose };
        let axis = pose.axes.y_axis;
        let outward = normal.reject_from_normalized(pose.axes.y_axis);
        if outward.dot(arm) <= 0.1 * arm.length() {
            return pose;
        }
        Pose { axes: Mat3::from_cols(outward.normalize(), axis, outward.normalize().cross(axis)), ..pose }
    }

    pub fn bounds(&self) -> Aabb {
        match self.collision_shape {
            CollisionShape::Round { radius, .. } if self.core_extent == 0.0 => {
                Aabb::around(self.center, Vec3::splat(radius))
            }
            _ => self.collision_shape.bounds(&self.pose(Vec3::ZERO)),
        }
    }

    /// The smallest box around its shape as that is now. A plane has none.
    pub fn tight_bounds(&self) -> Option<Aabb> {
        let pose = self.pose(Vec3::ZERO);
        Some(match (&self.properties.def.shape, self.deforming()) {
            (Shape::Plane { .. }, _) => return None,
            (_, Some(mesh)) => Aabb::of(mesh.vertices().iter().map(|vertex| pose.transform(vertex.truncate()))),
            (shape, None) => tight_bounds(shape, &self.collision_shape, &pose),
        })
    }

    pub fn margin(&self) -> f32 {
        MARGIN.min(0.25 * self.bounding_radius)
    }

    /// A bound on how far rotation moves any point of its surface in `dt` (m).
    pub fn arc_in(&self, dt: f32) -> f32 {
        self.core_extent * (self.spin.length() * dt).min(2.0)
    }

    /// Its largest principal moment of inertia over its smallest; 1 if it cannot rotate.
    pub fn inertia_ratio(&self) -> f32 {
        if self.isotropic { 1.0 } else { self.inverse_moments.max_element() / self.inverse_moments.min_element() }
    }

    /// Its angular speed (rad/s), without the spin about an axis of symmetry, which moves no surface.
    pub fn tumble_rate(&self) -> f32 {
        match self.properties.def.shape {
            _ if self.core_extent == 0.0 => 0.0,
            Shape::Capsule { .. } | Shape::Cylinder { .. } | Shape::Torus { .. } => {
                self.spin.cross(self.rotation * Vec3::Y).length()
            }
            _ => self.spin.length(),
        }
    }

    /// The tensor of `values` along its principal axes, in the world's axes.
    pub fn tensor(&self, values: Vec3) -> Mat3 {
        self.tensor_at(self.rotation, values)
    }

    /// Its mass (kg), and its inertia tensor in the world's axes at `rotation` (kg·m²). The tensor is zero if it cannot
    /// rotate.
    pub fn mass_properties_at(&self, rotation: Quat) -> (f32, Mat3) {
        let turns = self.inverse_moments != Vec3::ZERO;
        (self.properties.mass, if turns { self.tensor_at(rotation, self.inverse_moments.recip()) } else { Mat3::ZERO })
    }

    /// Raises the principal moments of inertia that the solver uses to at least `minimum` (kg·m²), if it can rotate.
    pub fn set_min_moments(&mut self, minimum: Vec3) {
        self.properties.min_moments = minimum;
        if self.is_dynamic() && self.properties.def.turns() {
            let moments = self.properties.moments.max(minimum);
            self.inverse_moments = moments.max(Vec3::splat(1e-30)).recip();
            self.isotropic = moments.max_element() <= moments.min_element() * (1.0 + 1e-5);
        }
    }

    pub fn tensor_at(&self, rotation: Quat, values: Vec3) -> Mat3 {
        if values.min_element() == values.max_element() {
            return Mat3::from_diagonal(values);
        }
        tensor(rotation * self.properties.principal, values)
    }

    /// Its velocity and spin as others see them: zero while it is parked or switched off.
    pub fn current_velocity(&self) -> [Vec3; 2] {
        let waits = !self.is_enabled || matches!(self.activity, Activity::Parked(_));
        if waits { [Vec3::ZERO; 2] } else { [self.velocity, self.spin] }
    }

    /// The rotation that a kinematic body will have after a step of `dt`.
    pub fn rotation_after(&self, dt: f32) -> Quat {
        match self.current_velocity() {
            [_, Vec3::ZERO] => self.rotation,
            [_, spin] => (displacement_by(spin * dt) * self.rotation).normalize(),
        }
    }

    /// The velocity of the point at `arm` from its centre of mass.
    pub fn velocity_at(&self, arm: Vec3) -> Vec3 {
        self.velocity + self.spin.cross(arm)
    }

    pub fn kinetic_energy(&self) -> f64 {
        let turning = self.spin.dot(self.tensor(self.properties.moments) * self.spin);
        0.5 * (f64::from(self.properties.mass) * f64::from(self.velocity.length_squared()) + f64::from(turning))
    }

    pub fn state(&self) -> BodyState {
        BodyState {
            position: self.pose(Vec3::ZERO).origin,
            orientation: self.rotation,
            velocity: self.velocity,
            spin: self.spin,
            mass: self.properties.mass,
            asleep: matches!(self.activity, Activity::Asleep(_)),
            parked: self.is_enabled && matches!(self.activity, Activity::Parked(_)),
        }
    }
}
