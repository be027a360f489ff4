//! What a rigid body is.

use std::sync::Arc;

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::keys::{BODY, CLIP};
use crate::appearance::Finish;
use crate::base::check::{self, Checked};
use crate::base::{Color, Growth, Material};
use crate::geometry::{Clip, Shape};

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Motion {
    /// Forces and contacts.
    Dynamic,
    /// It keeps its velocity and spin, or follows its route, whatever it meets.
    Kinematic,
    /// Nothing.
    Static,
}

/// What moves the vertices of a kinematic body's mesh.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Deformation {
    /// A clip, whose [`mesh`](Clip::mesh) is the body's shape. It starts when the body is added, and loops.
    Clip(#[serde(with = "crate::base::saving::shared")] Arc<Clip>),
    /// The program, by [`World::set_vertices`](crate::World::set_vertices).
    Program,
}

/// Two clips are equal if they are one.
impl PartialEq for Deformation {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Clip(own), Self::Clip(other)) => Arc::ptr_eq(own, other),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

/// How heavy a body is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Mass {
    /// kg.
    Total(f32),
    /// kg/m³.
    Density(f32),
}

/// A set of the collision layers, which are numbered from 0 to 31.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layers(pub u32);

impl Layers {
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);

    /// One layer; or none, if there is no such layer.
    pub fn only(layer: u32) -> Self {
        Self(1u32.checked_shl(layer).unwrap_or(0))
    }

    /// Whether the two sets share a layer.
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// A rigid body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BodyDef {
    /// A name for people. One is made up if this is empty.
    pub name: String,
    /// What it collides as.
    pub shape: Shape,
    /// What is drawn in its place.
    pub draw: Option<Shape>,
    /// What moves it. By default a plane or a sensor is static, a body that deforms is kinematic, and anything else is dynamic.
    pub motion: Option<Motion>,
    /// What moves the vertices of its mesh, if anything does.
    pub deformation: Option<Deformation>,
    /// Multiplies the time of its clip.
    pub clip_speed: f32,
    /// If not, it waits with its velocity kept, unseen and untouched, and its joints are off.
    pub enabled: bool,
    /// Where its shape's origin starts (m).
    pub position: Vec3,
    /// How it starts turned.
    pub rotation: Quat,
    /// The first velocity of its centre of mass (m/s).
    pub velocity: Vec3,
    /// Its first angular velocity, about the world's axes (rad/s).
    pub spin: Vec3,
    /// How heavy it is.
    pub mass: Mass,
    /// The volume (m³) that its density fills and that the air buoys. By default that is its shape's.
    pub volume: Option<f32>,
    /// Its centre of mass, from its shape's origin (m). By default that is the shape's centroid, or its origin if it deforms.
    pub center_of_mass: Option<Vec3>,
    /// Its moments of inertia about its shape's axes (kg·m²). By default they are those of the filled shape.
    pub inertia: Option<Vec3>,
    /// Whether it never turns.
    pub lock_rotation: bool,
    /// Its friction while it does not slip. By default that is its material's, which is then its sliding friction too.
    pub static_friction: Option<f32>,
    /// Rolling is resisted by a torque of this × the normal force × its radius.
    pub rolling_resistance: f32,
    /// The rate (1/s) at which its spin decays.
    pub spin_drag: f32,
    /// The layers that it is in.
    pub layers: Layers,
    /// Two bodies collide only if each is in a layer that the other collides with.
    pub collides_with: Layers,
    /// Whether it is drawn, framed by a camera and exported.
    pub visible: bool,
    /// Its colour.
    pub color: Option<Color>,
    /// How its surface takes the light.
    pub finish: Finish,
    /// The share of what is behind it that it hides.
    pub opacity: f32,
    /// How it answers to gravity, the air and contact.
    pub material: Material,
    /// Whether it touches nothing, and only tells of the rigid and soft bodies that enter and leave it: see
    /// [`World::drain_events`](crate::World::drain_events). By default such a body is static.
    pub sensor: bool,
    /// Whether its contacts are [events](crate::World::drain_events), and what points give it is [summed](crate::World::drain_impulse).
    pub report_contacts: bool,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for BodyDef {
    fn default() -> Self {
        Self {
            name: String::new(),
            shape: Shape::default(),
            draw: None,
            motion: None,
            deformation: None,
            clip_speed: 1.0,
            enabled: true,
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            velocity: Vec3::ZERO,
            spin: Vec3::ZERO,
            mass: Mass::Density(1000.0),
            volume: None,
            center_of_mass: None,
            inertia: None,
            lock_rotation: false,
            static_friction: None,
            rolling_resistance: 0.0,
            spin_drag: 0.0,
            layers: Layers::only(0),
            collides_with: Layers::ALL,
            visible: true,
            color: None,
            finish: Finish::default(),
            opacity: 1.0,
            material: Material::default(),
            sensor: false,
            report_contacts: false,
            user_data: 0,
            _growth: Growth,
        }
    }
}

impl BodyDef {
    /// A level floor through the origin.
    pub fn floor() -> Self {
        Self { name: "floor".to_owned(), shape: Shape::floor(), ..Self::default() }
    }

    /// A body that plays `clip`.
    pub fn playing(clip: impl Into<Arc<Clip>>) -> Self {
        let clip = clip.into();
        Self {
            shape: Shape::Mesh(Arc::clone(clip.mesh())),
            deformation: Some(Deformation::Clip(clip)),
            ..Self::default()
        }
    }

    pub(crate) fn motion(&self) -> Motion {
        self.motion.unwrap_or(match self.shape {
            Shape::Plane { .. } => Motion::Static,
            _ if self.deformation.is_some() => Motion::Kinematic,
            _ if self.sensor => Motion::Static,
            _ => Motion::Dynamic,
        })
    }

    /// Whether anything can touch it.
    pub(crate) fn is_solid(&self) -> bool {
        self.material.collides && !self.sensor
    }

    pub(crate) fn is_shown(&self) -> bool {
        self.visible && self.enabled
    }

    pub(crate) fn turns(&self) -> bool {
        !(self.lock_rotation || self.motion() == Motion::Static || matches!(self.shape, Shape::Aabb { .. }))
    }

    pub(crate) fn validate(&self) -> Checked {
        self.shape.validate_solid().map_err(|fault| fault.under("shape"))?;
        self.draw.iter().try_for_each(Shape::validate_bounded_solid).map_err(|fault| fault.under("draw"))?;
        match (&self.deformation, &self.shape) {
            (Some(Deformation::Clip(clip)), Shape::Mesh(mesh)) => {
                check::that(Arc::ptr_eq(clip.mesh(), mesh), "shape", "must be the mesh of its clip")?;
            }
            (None, _) | (_, Shape::Mesh(_)) => {}
            _ => check::that(false, "shape", "only a mesh can deform")?,
        }
        self.validate_values()
    }

    /// The checks that do not read its shapes, and so cost the same for a mesh of any size.
    pub(crate) fn validate_values(&self) -> Checked {
        let plane = matches!(self.shape, Shape::Plane { .. });
        check::that(!plane || self.motion() == Motion::Static, "motion", "a plane can only be static")?;
        let is_driven = self.deformation.is_none() || self.motion() == Motion::Kinematic;
        check::that(is_driven, "motion", "a body that plays a clip, or is posed, can only be kinematic")?;
        BODY.check(self)?;
        CLIP.check(self).map_err(|invalid| invalid.under("shape"))?;
        self.validate_pose(self.position, self.rotation)?;
        self.validate_rules()
    }

    /// The checks between keys that an edit can fail.
    pub(super) fn validate_rules(&self) -> Checked {
        self.validate_velocity(self.velocity, self.spin)?;
        let possible = self.inertia.is_none_or(|moments| 1.99 * moments.max_element() <= moments.element_sum());
        check::that(possible, "inertia", "no moment of a real body is more than the other two together")?;
        let sliding = self.material.friction;
        let holds = self.static_friction.is_none_or(|at_rest| at_rest >= sliding);
        check::that(holds, "static_friction", format_args!("must be at least `friction`, which is {sliding}"))
    }

    pub(crate) fn validate_pose(&self, position: Vec3, rotation: Quat) -> Checked {
        check::placement(position, rotation, Vec3::ZERO)?;
        let aligned = !matches!(self.shape, Shape::Aabb { .. }) || rotation.xyz().length() < 1e-6;
        check::that(aligned, "rotation", "an `aabb` cannot be turned; make it a `box`")
    }

    pub(crate) fn validate_velocity(&self, velocity: Vec3, spin: Vec3) -> Checked {
        check::vector("velocity", velocity)?;
        check::vector("spin", spin)?;
        let moves = self.motion() != Motion::Static;
        check::that(moves || velocity == Vec3::ZERO, "velocity", "a plane or a static body cannot move")?;
        check::that(
            self.turns() || spin == Vec3::ZERO,
            "spin",
            "a body that is static, an `aabb` or locked cannot turn",
        )
    }
}

/// How the pairs of bodies that may touch are found. Each way gives the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum BroadPhase {
    /// A loose octree.
    Octree {
        /// The most levels below its root, up to 19. By default a cell is split for as long as it is crowded.
        depth: Option<u32>,
    },
    /// Every body against every other: the baseline.
    AllPairs,
}

impl Default for BroadPhase {
    fn default() -> Self {
        Self::Octree { depth: None }
    }
}
