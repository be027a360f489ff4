//! One soft body: its defaults, its first points, the substeps that it needs and its record.

use std::ops::Range;
use std::sync::Arc;

use glam::{UVec4, Vec4};

use super::pins::{Attachment, Pins};
use super::records::{
    ALTERNATES, ASLEEP, ATTACHED, Body, COLLIDES, FIELDS, FREE, Frame, HAS_PASSES, MOVING_TETHERS, Point, SMALL, SOLID,
    SPRINGS, TETHERED,
};
use super::substeps::{Underresolved, Vibration};
use super::support::method::{self, Action, MethodInstance};
use super::tethers::{Tethers, UNTIED};
use super::topology::Topology;
use super::{SoftDef, SubstepPolicy, Substeps, Support, parts};
use crate::base::{Color, Invalid};
use crate::forces::{Environment, STANDARD_GRAVITY};
use crate::geometry::{Aabb, Shape};
use crate::rigid::{Bodies, BodyId};

/// The default mass of a closed body (kg/m³), an open surface (kg/m²), and a rope or network (kg/m of its diagonal).
const DEFAULT_DENSITIES: [f32; 3] = [200.0, 0.3, 0.2];
/// The default stiffness of a spring is this times the body's weight over its size.
const DEFAULT_STIFFNESS: f32 = 20.0;
/// The drag coefficient of a flat face. A closed surface has two in the way, so each gets half.
const FACE_DRAG_COEFFICIENT: f32 = 1.0;
/// A restitution that leaves no pair any. A solid bounces by its own elasticity, and a rebound of its surface would add energy.
const NO_BOUNCE: f32 = -1.0;
pub const DEFAULT_COLOR: Color = Color([0x35, 0xb5, 0x9b]);

pub struct SoftBody {
    pub def: SoftDef,
    pub topology: Arc<Topology>,
    /// kg.
    pub mass: f32,
    /// N/m.
    pub stiffness: f32,
    /// The mean inverse mass at the ends of its springs (1/kg).
    spring_inverse_mass: f32,
    pub pins: Pins,
    /// How many of its nodes are pinned to the world or to a deforming mesh; and how many are with every pin enabled.
    pub pinned: usize,
    pub most_pinned: usize,
    /// With those whose pins are switched off.
    pub attachments: Vec<Attachment>,
    /// Each moving body that it is pinned to, and the vertices of the collision mesh that were inside it when it was first pinned to.
    pub holders: Vec<(BodyId, Vec<u32>)>,
    /// The box around it when it was added, and the number of that step.
    pub start: Aabb,
    pub first_step: u64,
    pub is_asleep: bool,
    /// The substeps a second that it takes at the least, for the strengths that its tracks will give it.
    pub reserved_rate: f64,
    pub tethers: Tethers,
    /// What acts on it besides its springs, in the order of a substep. Copies of a body share them.
    pub methods: Arc<[MethodInstance]>,
    pub points: Range<usize>,
    /// Its own, and then those of its methods.
    pub frames: Range<usize>,
}

impl SoftBody {
    /// The body, not yet in the pools; its frames; and its points. It shares what it can with the `last` one made.
    pub fn new(
        def: SoftDef,
        topology: Arc<Topology>,
        bodies: &Bodies,
        last: Option<&Self>,
    ) -> Result<(Self, Vec<Frame>, Vec<Point>), Invalid> {
        check_closed(&def, &topology)?;
        let measures = [topology.volume, topology.area, topology.size()];
        let mut masses = measures.into_iter().zip(DEFAULT_DENSITIES).map(|(measure, density)| measure * density);
        let mass = def.mass.or(masses.find(|&mass| mass > 0.0)).unwrap_or(1.0).clamp(1e-12, 1e12);
        let stiffness = spring_stiffness(&def, &topology, mass);
        let origin = def.position + def.rotation * topology.center;
        let mut points = place(&def, &topology, mass);
        let inverse_masses = topology.springs.as_flattened().iter().map(|&end| points[end as usize].inverse_mass);
        let spring_inverse_mass =
            inverse_masses.map(f64::from).sum::<f64>() / (2 * topology.springs.len()).max(1) as f64;
        let spring_inverse_mass = spring_inverse_mass as f32;
        let loads = parts::loads(&def.loads, &topology, origin, &points)?;
        let pins = Pins::new(&def.pins, &topology, origin, &mut points, bodies)?;
        let start = Aabb::of(points.iter().map(|point| origin + point.position));
        let tethered = is_tethered(&def, &topology, stiffness, pins.fixed().next().is_some());
        let tethers = if tethered { Tethers::new(&topology, pins.any_rides()) } else { Tethers::default() };
        let methods = match last.filter(|last| last.has_methods_for(&def, mass, &topology)) {
            Some(last) => Arc::clone(&last.methods),
            None => method::all(&def, &topology, mass, loads)?.into(),
        };
        let own = Frame { origin, spare: 0.0, rotation: def.rotation };
        let frames = [own].into_iter().chain(methods.iter().flat_map(|method| method.frames.iter().copied())).collect();
        let pinned = points[..topology.node_count].iter().filter(|point| point.inverse_mass == 0.0).count();
        let mut soft_body = Self {
            def,
            topology,
            mass,
            stiffness,
            spring_inverse_mass,
            pins,
            pinned,
            most_pinned: pinned,
            attachments: Vec::new(),
            holders: Vec::new(),
            start,
            first_step: 0,
            is_asleep: false,
            reserved_rate: 0.0,
            tethers,
            methods,
            points: 0..0,
            frames: 0..0,
        };
        soft_body.follow_pins();
        soft_body.note_holders(origin, &points, bodies);
        Ok((soft_body, frames, points))
    }

    /// Whether its methods are just what a body of this definition, mass and topology would make.
    pub fn has_methods_for(&self, def: &SoftDef, mass: f32, topology: &Arc<Topology>) -> bool {
        let is_alike = (self.mass, self.def.rotation, self.def.bending) == (mass, def.rotation, def.bending);
        let is_unloaded = def.loads.is_empty() && self.def.loads.is_empty();
        is_alike && is_unloaded && self.def.support == def.support && Arc::ptr_eq(&self.topology, topology)
    }

    /// Whether its tethers and its methods' tables serve for `def`, which has the same points and list of methods.
    pub fn has_tables_for(&self, def: &SoftDef) -> bool {
        let stiffness = spring_stiffness(def, &self.topology, self.mass);
        let bends = |def: &SoftDef| def.bending.is_some_and(|stiffness| stiffness > 0.0);
        is_tethered(def, &self.topology, stiffness, self.most_pinned > 0) != self.tethers.records.is_empty()
            && bends(def) == bends(&self.def)
            && def.loads.is_empty() == self.def.loads.is_empty()
            && def.support.iter().map(Support::part_count).eq(self.def.support.iter().map(Support::part_count))
    }

    /// Takes a definition that it [has the tables for](Self::has_tables_for). If that fails, nothing has changed.
    pub fn set_strengths(&mut self, def: SoftDef) -> Result<(), Invalid> {
        let (topology, mass) = (&*self.topology, self.mass);
        let origin = def.position + def.rotation * topology.center;
        let loads = match def.loads == self.def.loads {
            true => None,
            false => Some(parts::loads(&def.loads, topology, origin, &place(&def, topology, mass))?),
        };
        if loads.is_some() || def.bending != self.def.bending || def.support != self.def.support {
            method::set_strengths(Arc::make_mut(&mut self.methods), &def, topology, mass, loads);
        }
        self.stiffness = spring_stiffness(&def, topology, mass);
        self.def = def;
        Ok(())
    }

    /// Whether no kernel steps it.
    pub fn is_idle(&self) -> bool {
        self.is_asleep || !self.def.enabled
    }

    /// Its layers, and those that it collides with. It has none while it is switched off.
    pub fn layer_masks(&self) -> [u32; 2] {
        [self.def.layers, self.def.collides_with].map(|layers| layers.0 * u32::from(self.def.enabled))
    }

    /// The attachments that hold.
    pub fn holding(&self) -> impl Iterator<Item = &Attachment> + Clone {
        self.attachments.iter().filter(|attachment| self.pins.holds(attachment))
    }

    /// The automatic substeps that it would take in a world of its own.
    pub fn substeps_needed(&self, step_rate: f64) -> u32 {
        SubstepPolicy { substeps: Substeps::Auto, coupled_rate: None }.count([self].into_iter(), step_rate)
    }

    /// Each method, and which of the body's frames are its own.
    pub fn methods(&self) -> impl Iterator<Item = (&MethodInstance, Range<usize>)> {
        self.methods.iter().scan(1, |end, method| {
            *end += method.frames.len();
            Some((method, *end - method.frames.len()..*end))
        })
    }

    /// What the substeps must resolve. Springs that do not stretch vibrate infinitely fast.
    pub fn vibrations(&self) -> impl Iterator<Item = Vibration> {
        let springs = (!self.topology.springs.is_empty()).then(|| Vibration {
            omega_squared: self.stiffness * self.spring_inverse_mass,
            key: "stiffness",
            underresolved: Underresolved::Softens { chosen: self.def.stiffness.is_some() },
        });
        let own = self.methods.iter().filter_map(|method| method.vibration);
        // A pressure acts after a solid's sweep, which must then be resolved as finely as springs are.
        let pressed = self.topology.solid.is_some()
            && self.def.support.iter().filter(|support| support.needs_closed_surface()).count() > 1;
        let finer = own
            .clone()
            .filter(move |_| pressed)
            .map(|vibration| Vibration { underresolved: Underresolved::Softens { chosen: false }, ..vibration });
        let is_struck = self.topology.solid.is_some() && self.def.material.collides;
        let struck = own
            .clone()
            .filter(move |_| is_struck)
            .map(|own| Vibration { underresolved: Underresolved::Overshoots, ..own });
        springs.into_iter().chain(own).chain(finer).chain(struck)
    }

    /// A warning, if it is a solid whose surface is not closed.
    pub fn hole_warning(&self) -> Option<String> {
        let topology = &self.topology;
        (topology.hole_count > 0).then(|| {
            format!(
                "`{}` has {} with {}, and `tetrahedra` fills it as if it were closed: \
                 close the mesh if that is not its shape",
                self.def.name,
                counted(topology.hole_count, "hole"),
                counted(topology.open_edges, "open edge")
            )
        })
    }

    /// Where a slot's tether is tied in the world, and in `w` its length, which is the largest there is if it has none that stands still.
    pub fn tether(&self, slot: u32) -> Vec4 {
        let tether = self.tethers.records.get(slot as usize).filter(|_| !self.tethers.can_move());
        tether.map_or(UNTIED, |&tether| tether + self.pins.origin.extend(0.0))
    }

    /// How far it keeps from what it touches, on each side (m).
    pub fn thickness(&self) -> f32 {
        self.def.thickness.unwrap_or((0.01 * self.topology.diagonal).min(0.01))
    }

    /// Its record for substeps of `h` seconds, with these lists of forces. Its other addresses are left 0.
    pub fn record(&self, environment: &Environment, h: f32, forces: UVec4) -> Body {
        let (def, topology) = (&self.def, &self.topology);
        let sides = if topology.triangles.is_empty() { 0.0 } else { 1.0 / (1.0 + f32::from(topology.is_closed())) };
        let face_drag = environment.drag_pressure(&def.material, FACE_DRAG_COEFFICIENT) * sides;
        let thickness = self.thickness();
        let flags = [
            (SPRINGS, self.stiffness > 0.0 && !topology.springs.is_empty()),
            (FIELDS, forces.y + forces.w > 0 || face_drag > 0.0),
            (COLLIDES, def.material.collides),
            (FREE, self.pinned == 0),
            (ATTACHED, self.holding().next().is_some()),
            (TETHERED, !self.tethers.records.is_empty()),
            (MOVING_TETHERS, self.tethers.can_move()),
            (ALTERNATES, def.support.iter().any(|support| support.needs_closed_surface())),
            (ASLEEP, self.is_idle()),
            (SOLID, topology.solid.is_some()),
        ];
        let mut body = Body {
            gravity: environment.weight(&def.material),
            flags: flags.into_iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum(),
            forces,
            first_point: self.points.start as u32,
            slot_count: topology.slot_count() as u32,
            frame: self.frames.start as u32,
            rings: topology.rings,
            patch_count: topology.patches(0).len() as u32,
            scaled_compliance: (self.stiffness * h * h).recip().min(1e30),
            damping: -libm::expm1f(-def.damping * environment.dt()),
            drag: environment.linear_drag(&def.material),
            drag_gain: environment.drag_gain(&def.material, h),
            face_drag,
            thickness,
            sqrt_friction: environment.sqrt_friction(&def.material),
            restitution: if topology.solid.is_some() { NO_BOUNCE } else { def.material.restitution },
            rest_volume: topology.hull_volume,
            line_radius: thickness.max(0.002 * topology.size()),
            color: def.color.unwrap_or(DEFAULT_COLOR).linear(),
            layers: def.layers.0,
            collides_with: def.collides_with.0,
            ..Body::default()
        };
        for method in self.methods.iter() {
            match method.action {
                Action::Fused(configure) => configure(method, h, &mut body),
                Action::Passes(..) => body.flags |= HAS_PASSES,
            }
        }
        if body.patch_count == 1 && body.flags & HAS_PASSES == 0 {
            body.flags |= SMALL;
        }
        body
    }
}

/// The stiffness of each of its springs (N/m).
fn spring_stiffness(def: &SoftDef, topology: &Topology, mass: f32) -> f32 {
    def.stiffness.unwrap_or(match def.shape {
        Shape::Sheet { .. } | Shape::Rope { .. } => f32::INFINITY,
        _ => DEFAULT_STIFFNESS * mass * STANDARD_GRAVITY / topology.size(),
    })
}

fn is_tethered(def: &SoftDef, topology: &Topology, stiffness: f32, is_pinned: bool) -> bool {
    def.tethers && stiffness == f32::INFINITY && is_pinned && !topology.springs.is_empty()
}

fn check_closed(def: &SoftDef, topology: &Topology) -> Result<(), Invalid> {
    // A method with a lattice fills a surface that has small holes.
    let is_met = |support: &Support| topology.is_closed() && (topology.open_edges == 0 || support.lattice().is_some());
    let unmet = def.support.iter().position(|support| support.needs_closed_surface() && !is_met(support));
    let Some(index) = unmet else { return Ok(()) };
    let reason = match topology.open_edges {
        0 => "encloses no volume".to_owned(),
        edges if def.support[index].lattice().is_some() => {
            format!("has {}, around more than small holes", counted(edges, "open edge"))
        }
        edges => format!("has {}", counted(edges, "open edge")),
    };
    let problem = format!("`{}` needs a closed surface, and `{}` {reason}", def.support[index].method(), def.name);
    Err(Invalid::new(format!("support.{index}"), problem))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Its first points, from its origin. A slot with no mass is padding.
fn place(def: &SoftDef, topology: &Topology, mass: f32) -> Vec<Point> {
    let point = |rest: &Vec4| {
        let position = def.rotation * rest.truncate() * def.stretch;
        Point {
            position,
            inverse_mass: (mass * rest.w).recip(),
            velocity: def.velocity + def.spin.cross(position),
            spare: 0.0,
        }
    };
    topology.rest().iter().map(|rest| if rest.w > 0.0 { point(rest) } else { Point::default() }).collect()
}
