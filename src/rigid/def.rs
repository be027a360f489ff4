//! What a rigid body is.

use glam::{Quat, Vec3};

use crate::base::check::{self, Checked};
use crate::base::{Color, Material};
use crate::geometry::Shape;

/// What moves a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Motion {
    /// It keeps its velocity and spin, whatever it meets.
    Kinematic,
    /// Nothing.
    Static,
}

/// A rigid body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BodyDef {
    /// A name for people. One is made up if this is empty.
    pub name: String,
    /// What it collides as.
    pub shape: Shape,
    /// What is drawn in its place.
    pub draw: Option<Shape>,
    /// What moves it. A plane is static.
    pub motion: Option<Motion>,
    /// Where its shape's origin starts (m).
    pub position: Vec3,
    /// How it starts turned.
    pub rotation: Quat,
    /// Its first velocity (m/s).
    pub velocity: Vec3,
    /// Its first angular velocity, about the world's axes (rad/s).
    pub spin: Vec3,
    /// Its colour.
    pub color: Option<Color>,
    /// How it answers to contact.
    pub material: Material,
}

impl BodyDef {
    /// A level floor through the origin.
    pub fn floor() -> Self {
        Self { name: "floor".to_owned(), shape: Shape::floor(), ..Self::default() }
    }

    pub(crate) fn motion(&self) -> Motion {
        self.motion.unwrap_or(Motion::Static)
    }

    pub(crate) fn turns(&self) -> bool {
        self.spin != Vec3::ZERO
    }

    pub(crate) fn validate(&self) -> Checked {
        self.shape.validate_solid().map_err(|fault| fault.under("shape"))?;
        self.draw.iter().try_for_each(Shape::validate_bounded_solid).map_err(|fault| fault.under("draw"))?;
        check::placement(self.position, self.rotation, self.velocity)?;
        check::vector("spin", self.spin)?;
        let (plane, fixed) = (matches!(self.shape, Shape::Plane { .. }), self.motion() == Motion::Static);
        check::that(plane || self.motion.is_some(), "motion", "must be \"static\" or \"kinematic\"")?;
        check::that(fixed || !plane, "motion", "a plane can only be static")?;
        check::that(!fixed || self.velocity == Vec3::ZERO, "velocity", "a static body cannot move; set `motion`")?;
        check::that(!fixed || self.spin == Vec3::ZERO, "spin", "a static body cannot turn; set `motion`")?;
        self.material.validate()
    }
}
