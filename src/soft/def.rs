//! What a soft body is.

use glam::{Quat, Vec3};
use serde::{Deserialize, Serialize};

use super::topology::{Structure, Topology};
use super::{SOFT, Support};
use crate::appearance::Finish;
use crate::base::check::{self, Checked};
use crate::base::{Color, Growth, Invalid, Material};
use crate::forces::ForceDef;
use crate::geometry::{Aabb, Shape};
use crate::rigid::{BodyId, Layers};

pub(super) const SOLIDS_DO_NOT_PART: &str = "is for a rope, a network or a surface, and not for a solid";

/// Some of a soft body's points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[serde(deny_unknown_fields)]
pub enum Part {
    /// These points, by their index in the shape. For a mesh that is an index into its
    /// [`vertices`](crate::TriMesh::vertices), which [`vertex_from_source`](crate::TriMesh::vertex_from_source) gives
    /// for an index in its file.
    Points(Vec<u32>),
    /// The points that start in this box of the world. In a solid that includes the nodes inside it.
    Region(Aabb),
}

impl Default for Part {
    fn default() -> Self {
        Self::Points(Vec::new())
    }
}

/// Holds points where they start, in the world or on a rigid body.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pin {
    /// The points.
    pub part: Part,
    /// The body that they ride on and pull on. The soft body collides with it, except right at the pins. If it deforms, each
    /// rides on the nearest point of its surface.
    pub body: Option<BodyId>,
    /// Whether it holds. One that is switched on again takes hold where its points then are.
    pub enabled: bool,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Pin {
    fn default() -> Self {
        Self { part: Part::default(), body: None, enabled: true, _growth: Growth }
    }
}

/// A steady force on some points, which share it by mass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// The points.
    pub part: Part,
    /// In all (N).
    pub force: Vec3,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

/// A cut along a plane, at a set time. [`World::cut`](crate::World::cut) makes one at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cut {
    /// It is made at the start of the step that this world time falls in (s).
    pub time: f64,
    /// A point of the plane, in the world (m).
    pub position: Vec3,
    /// Across the plane.
    pub normal: Vec3,
    /// How far from `position` it reaches (m). By default it has no end.
    pub range: Option<f32>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for Cut {
    fn default() -> Self {
        Self { time: 0.0, position: Vec3::ZERO, normal: Vec3::X, range: None, _growth: Growth }
    }
}

/// A network of point masses and springs, and what holds it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SoftDef {
    /// A name for people. One is made up if this is empty.
    pub name: String,
    /// Its rest shape. The edges of a surface are its springs.
    pub shape: Shape,
    /// Where the shape's origin starts (m).
    pub position: Vec3,
    /// How it starts turned.
    pub rotation: Quat,
    /// Its first velocity (m/s).
    pub velocity: Vec3,
    /// Its first angular velocity about its centre of mass (rad/s).
    pub spin: Vec3,
    /// It starts scaled by this about its centre of mass, along the world's axes. Its rest shape does not.
    pub stretch: Vec3,
    /// Its total mass (kg). By default that follows its size.
    pub mass: Option<f32>,
    /// The stiffness of each spring (N/m), from 0 to infinity. By default sheets and ropes do not stretch, and
    /// anything else is stiff enough for its weight.
    pub stiffness: Option<f32>,
    /// The bending stiffness of a surface about its angles at rest (N·m), or of a rope (N·m²); 0 is none. By default there is none, but
    /// that a sheet has springs past each point, which resist only sharp folds.
    pub bending: Option<f32>,
    /// Past this it flows, and keeps the change: N in a rope or a network, N/m in a surface, and Pa (von Mises) in a solid.
    pub yield_strength: Option<f32>,
    /// Past this it tears: N in a rope or a network, and N/m in a surface. A solid cannot have one.
    pub tear_strength: Option<f32>,
    /// When and where it is cut.
    pub cuts: Vec<Cut>,
    /// Whether, if its springs do not stretch, each point is also kept within its rest distance of the nearest pin. A body that
    /// can flow or tear has none, since they would bear its load.
    pub tethers: bool,
    /// The rate (1/s) at which each point's velocity is pulled toward the body's rigid motion.
    pub damping: f32,
    /// How far it keeps from what it touches, on each side (m). By default 1% of its diagonal, and at most 1 cm.
    pub thickness: Option<f32>,
    /// What keeps it from collapsing, besides its springs.
    pub support: Vec<Support>,
    /// Its points that do not move.
    pub pins: Vec<Pin>,
    /// Steady forces on parts of it.
    pub loads: Vec<Load>,
    /// Generators that act on this body alone.
    pub forces: Vec<ForceDef>,
    /// How it answers to gravity, the air and contact.
    pub material: Material,
    /// The collision layers that it is in.
    pub layers: Layers,
    /// The layers that it collides with.
    pub collides_with: Layers,
    /// Whether it collides with itself.
    pub self_collides: bool,
    /// If not, it waits as it is, unseen and untouched.
    pub enabled: bool,
    /// Its colour.
    pub color: Option<Color>,
    /// How its surface takes the light.
    pub finish: Finish,
    /// The share of what is behind it that it hides.
    pub opacity: f32,
    /// The colour of the back of its surface, which has no texture. By default that looks like the front.
    pub back_color: Option<Color>,
    /// From 0 to 1: how brightly its fibres shine at a grazing angle. By default only an open surface has any.
    pub sheen: Option<f32>,
    /// From 0 to 1: how much light passes into it and out again.
    pub translucency: Option<f32>,
    /// Whether its contacts are [events](crate::World::drain_events).
    pub report_contacts: bool,
    /// A number for the program's own use. The engine only keeps it and hands it back.
    pub user_data: u64,
    #[doc(hidden)]
    #[serde(skip)]
    pub _growth: Growth,
}

impl Default for SoftDef {
    fn default() -> Self {
        Self {
            name: String::new(),
            shape: Shape::default(),
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            velocity: Vec3::ZERO,
            spin: Vec3::ZERO,
            stretch: Vec3::ONE,
            mass: None,
            stiffness: None,
            bending: None,
            yield_strength: None,
            tear_strength: None,
            cuts: Vec::new(),
            tethers: true,
            damping: 2.0,
            thickness: None,
            support: Vec::new(),
            pins: Vec::new(),
            loads: Vec::new(),
            forces: Vec::new(),
            material: Material::default(),
            layers: Layers::only(0),
            collides_with: Layers::ALL,
            self_collides: false,
            enabled: true,
            color: None,
            finish: Finish::default(),
            opacity: 1.0,
            back_color: None,
            sheen: None,
            translucency: None,
            report_contacts: false,
            user_data: 0,
            _growth: Growth,
        }
    }
}

impl SoftDef {
    pub(crate) fn validate(&self) -> Checked {
        let rigid_only = matches!(self.shape, Shape::Plane { .. } | Shape::Aabb { .. } | Shape::Compound(_));
        check::that(!rigid_only, "shape.kind", format_args!("a soft body cannot be a `{}`", self.shape.kind()))?;
        self.shape.validate().map_err(|fault| fault.under("shape"))?;
        self.validate_values()
    }

    /// The checks that do not read its shape, and so cost the same for a mesh of any size.
    pub(crate) fn validate_values(&self) -> Checked {
        SOFT.check(self).and_then(|()| self.validate_rules())
    }

    /// The checks between keys.
    pub(super) fn validate_rules(&self) -> Checked {
        let is_solid = self.support.iter().any(|support| support.lattice().is_some());
        let bends = self.bending.unwrap_or(0.0) != 0.0;
        check::that(!bends || !matches!(self.shape, Shape::Points { .. }), "bending", "is for a surface or a `rope`")?;
        check::that(!bends || !is_solid, "bending", "is for a surface or a `rope`; a solid bends by its `young`")?;
        check::that(self.tear_strength.is_none() || !is_solid, "tear_strength", SOLIDS_DO_NOT_PART)?;
        check::that(self.cuts.is_empty() || !is_solid, "cuts", SOLIDS_DO_NOT_PART)?;
        for (index, support) in self.support.iter().enumerate() {
            let first = self.support[..index].iter().all(|earlier| earlier.method() != support.method());
            if !first {
                return Err(Invalid::new(
                    format!("support.{index}"),
                    format!("`{}` is listed twice", support.method()),
                ));
            }
        }
        let point_count = self.shape.point_count();
        check::each("pins", &self.pins, |pin| pin.part.check_indices(point_count))?;
        check::each("loads", &self.loads, |load| load.part.check_indices(point_count))
    }

    /// How far a body of it keeps from what it touches, on each side (m).
    pub(super) fn thickness(&self, topology: &Topology) -> f32 {
        self.thickness.unwrap_or((0.01 * topology.diagonal).min(0.01))
    }

    /// That, but never so little that it cannot be seen or would have no strength.
    pub(super) fn radius(&self, topology: &Topology) -> f32 {
        self.thickness(topology).max(0.002 * topology.size())
    }

    pub(super) fn structure(&self) -> Structure {
        match self.support.iter().find_map(Support::lattice) {
            Some(resolution) => Structure::Solid(resolution),
            None if self.bending.is_some() && matches!(self.shape, Shape::Sheet { .. }) => Structure::NoBendSprings,
            None => Structure::Springs,
        }
    }
}

impl Part {
    fn check_indices(&self, point_count: u64) -> Checked {
        let Self::Points(points) = self else { return Ok(()) };
        let Some(stray) = points.iter().find(|&&point| u64::from(point) >= point_count) else { return Ok(()) };
        Err(Invalid::new("points", format!("there is no point {stray}: they run from 0 to {}", point_count - 1)))
    }
}
