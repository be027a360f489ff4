//! One soft body: its defaults, its first points, the substeps that it needs and its record.

use std::ops::Range;
use std::sync::Arc;

use glam::{UVec4, Vec4};

use super::inelastic::{ELONGATION_AT_BREAK, Inelastic, strength};
use super::pins::{Attachment, Pins};
use super::records::{
    ALTERNATES, ASLEEP, ATTACHED, Body, COLLIDES, FIELDS, FREE, Frame, HAS_PASSES, IN_PIECES, MOVING_TETHERS, Point,
    SMALL, SOLID, SPRINGS, TEARS, TETHERED, YIELDS,
};
use super::substeps::{Underresolved, Vibration};
use super::support::method::{self, Action, BodyInfo, MethodInstance};
use super::tearing::Tearing;
use super::tethers::{Tethers, UNTIED};
use super::topology::Topology;
use super::{SoftDef, SubstepPolicy, Substeps, Support, parts, widths};
use crate::base::{Color, Invalid};
use crate::forces::{Environment, STANDARD_GRAVITY};
use crate::geometry::{Aabb, Shape};
use crate::kernel::{REPORTED, SOFT_NAME};
use crate::lanes::LANES;
use crate::rigid::{Bodies, BodyId};

/// The default mass of a closed body (kg/m³), an open surface (kg/m²), and a rope or network (kg/m of its diagonal).
const DEFAULT_DENSITIES: [f32; 3] = [200.0, 0.3, 0.2];
/// The default stiffness of a spring is this times the body's weight over its size.
const DEFAULT_STIFFNESS: f32 = 20.0;
/// The drag coefficient of a flat face. A closed surface has two in the way, so each gets half.
const FACE_DRAG_COEFFICIENT: f32 = 1.0;
/// A restitution that leaves no pair any. A solid bounces by its own elasticity, and a rebound of its surface would add energy.
const NO_BOUNCE: f32 = -1.0;
/// Tetrahedra that an impact has flattened for good are about this many times as stiff, and shake if the substeps clamp that.
const FLATTENED_STIFFENING: f32 = 9.0;
/// Springs that are solved forward and backward in turn resonate with that, unless α̃ is at least this share of their ends' inverse mass.
const MIN_ALTERNATING_COMPLIANCE: f32 = 2.0 / 3.0;
pub const DEFAULT_COLOR: Color = Color([0x35, 0xb5, 0x9b]);

#[derive(Clone)]
pub struct SoftBody {
    pub def: SoftDef,
    pub topology: Arc<Topology>,
    /// The same until it tears.
    pub intact: Arc<Topology>,
    pub inelastic: Inelastic,
    pub tearing: Tearing,
    /// How many of its frames are poses while it is intact.
    pub pose_count: usize,
    /// kg.
    pub mass: f32,
    /// N/m.
    pub stiffness: f32,
    /// The mean inverse mass at the ends of its springs (1/kg).
    pub spring_inverse_mass: f32,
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
    /// Its own, then those of its methods, and then its springs' words.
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
        let pins = Pins::new(&def.pins, &topology, origin, &mut points, bodies)?;
        let start = Aabb::of(points.iter().map(|point| origin + point.position));
        let own = Frame { origin, spare: 0.0, rotation: def.rotation };
        let pinned = points[..topology.node_count].iter().filter(|point| point.inverse_mass == 0.0).count();
        let mut soft_body = Self {
            inelastic: Inelastic::default().and(&def),
            tearing: Tearing::default(),
            pose_count: 0,
            def,
            intact: Arc::clone(&topology),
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
            tethers: Tethers::default(),
            methods: Arc::default(),
            points: 0..0,
            frames: 0..0,
        };
        soft_body.equip(last)?;
        soft_body.pose_count = soft_body.pose_frames().count();
        soft_body.note_holders(origin, &points, bodies);
        let frames = soft_body.first_frames(own);
        Ok((soft_body, frames, points))
    }

    /// Makes its tethers and methods for its definition and its topology. It shares what it can with the `last` body made.
    pub fn equip(&mut self, last: Option<&Self>) -> Result<(), Invalid> {
        self.stiffness = spring_stiffness(&self.def, &self.intact, self.mass);
        self.methods = match last.filter(|last| last.has_methods_of(self)) {
            Some(last) => Arc::clone(&last.methods),
            None => method::all(self.info(&self.def), self.loads(&self.def)?)?.into(),
        };
        let is_tethered = self.is_tethered(&self.def);
        self.tethers =
            if is_tethered { Tethers::new(&self.topology, self.pins.any_rides()) } else { Tethers::default() };
        self.follow_pins();
        Ok(())
    }

    fn info<'a>(&'a self, def: &'a SoftDef) -> BodyInfo<'a> {
        BodyInfo { topology: &self.topology, mass: self.mass, def, inelastic: self.inelastic, springs: Vec::new() }
    }

    /// The force (N) on each slot; empty if `def` has no loads. The nodes that tearing has added bear none.
    fn loads(&self, def: &SoftDef) -> Result<Vec<Vec4>, Invalid> {
        if def.loads.is_empty() {
            return Ok(Vec::new());
        }
        let origin = def.position + def.rotation * self.intact.center;
        let mut loads = parts::loads(&def.loads, &self.intact, origin, &place(def, &self.intact, self.mass))?;
        loads.resize(self.topology.slot_count(), Vec4::ZERO);
        Ok(loads)
    }

    fn is_tethered(&self, def: &SoftDef) -> bool {
        let is_rigid = spring_stiffness(def, &self.intact, self.mass) == f32::INFINITY && !self.inelastic.any();
        def.tethers && is_rigid && self.most_pinned > 0 && !self.topology.springs.is_empty()
    }

    /// Whether its methods are just what `other` would make.
    pub fn has_methods_of(&self, other: &Self) -> bool {
        let is_unloaded = other.def.loads.is_empty() && self.def.loads.is_empty();
        let is_alike =
            (self.mass, self.def.rotation, self.inelastic) == (other.mass, other.def.rotation, other.inelastic);
        is_alike
            && is_unloaded
            && method_strengths(&self.def) == method_strengths(&other.def)
            && Arc::ptr_eq(&self.topology, &other.topology)
    }

    /// Whether its tethers, its words and its methods' tables serve for `def`, which has the same points and list of methods.
    pub fn has_tables_for(&self, def: &SoftDef) -> bool {
        let bends = |def: &SoftDef| def.bending.is_some_and(|stiffness| stiffness > 0.0);
        self.is_tethered(def) != self.tethers.records.is_empty()
            && self.inelastic.and(def) == self.inelastic
            && bends(def) == bends(&self.def)
            && def.loads.is_empty() == self.def.loads.is_empty()
            && def.cuts.is_empty() == self.def.cuts.is_empty()
            && def.support.iter().map(Support::part_count).eq(self.def.support.iter().map(Support::part_count))
    }

    /// Takes a definition that it [has the tables for](Self::has_tables_for). If that fails, nothing has changed.
    pub fn set_strengths(&mut self, def: SoftDef) -> Result<(), Invalid> {
        let loads = (def.loads != self.def.loads).then(|| self.loads(&def)).transpose()?;
        if loads.is_some() || method_strengths(&def) != method_strengths(&self.def) {
            let mut methods = std::mem::take(&mut self.methods);
            method::set_strengths(Arc::make_mut(&mut methods), &self.info(&def), loads);
            self.methods = methods;
        }
        self.stiffness = spring_stiffness(&def, &self.intact, self.mass);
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

    /// What the log of impulses calls it.
    pub fn log_name(&self) -> u32 {
        self.frames.start as u32 | SOFT_NAME | (REPORTED * u32::from(self.def.report_contacts))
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
        let springs = (!self.intact.springs.is_empty()).then(|| Vibration {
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
        let flattens =
            self.inelastic.yields && self.def.support.iter().any(|own| matches!(own, Support::Tetrahedra(_)));
        let stiffening = if flattens { FLATTENED_STIFFENING } else { 1.0 };
        let is_struck = self.topology.solid.is_some() && self.def.material.collides;
        let struck = own.clone().filter(move |_| is_struck).map(move |own| Vibration {
            omega_squared: own.omega_squared * stiffening,
            underresolved: Underresolved::Overshoots,
            ..own
        });
        springs.into_iter().chain(own).chain(finer).chain(struck)
    }

    /// What is not simulated as asked because of its shape.
    pub fn shape_warnings(&self) -> impl Iterator<Item = String> {
        let caveats = self.methods.iter().filter_map(|method| method.caveat.as_ref());
        self.hole_warning().into_iter().chain(caveats.map(|caveat| format!("`{}` {caveat}", self.def.name)))
    }

    /// A warning, if it is a solid whose surface is not closed.
    fn hole_warning(&self) -> Option<String> {
        let topology = &self.topology;
        (topology.hole_count > 0).then(|| {
            format!(
                "`{}` has {} with {}, and `{}` fills it as if it were closed: \
                 close the mesh if that is not its shape",
                self.def.name,
                counted(topology.hole_count, "hole"),
                counted(topology.open_edges, "open edge"),
                self.def.support.iter().find(|support| support.lattice().is_some()).map_or("", Support::method)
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
        self.def.thickness(&self.topology)
    }

    /// Its record for substeps of `h` seconds, with these lists of forces. Its other addresses are left 0.
    pub fn record(&self, environment: &Environment, h: f32, forces: UVec4) -> Body {
        let (def, topology) = (&self.def, &self.topology);
        let sides = if topology.triangles.is_empty() { 0.0 } else { 1.0 / (1.0 + f32::from(topology.is_closed())) };
        let face_drag = environment.drag_pressure(&def.material, FACE_DRAG_COEFFICIENT) * sides;
        let ([widths, lengths], first_word) = (self.spring_ranges(), self.frames.start * LANES);
        let alternates = topology.is_closed() && def.support.iter().any(|support| support.needs_closed_surface());
        let ends_inverse_mass = (2.0 * self.spring_inverse_mass).max(f32::MIN_POSITIVE);
        let least_compliance = if alternates { MIN_ALTERNATING_COMPLIANCE * ends_inverse_mass } else { 0.0 };
        let scaled_compliance = (self.stiffness * h * h).recip().min(1e30).max(least_compliance);
        let unresolved = 1.0 / (1.0 + scaled_compliance / ends_inverse_mass);
        let [yield_share, tear_share] = widths::shares(topology, unresolved, def.yield_strength.is_some());
        let yield_impulse = strength(def.yield_strength, yield_share * h);
        let tear_impulse = strength(def.tear_strength, tear_share * h);
        let hardens = def.yield_strength.is_some() && def.tear_strength.is_some();
        let flags = [
            (SPRINGS, self.stiffness > 0.0 && !topology.springs.is_empty()),
            (FIELDS, forces.y + forces.w > 0 || face_drag > 0.0),
            (COLLIDES, def.material.collides),
            (FREE, self.pinned == 0),
            (ATTACHED, self.holding().next().is_some()),
            (TETHERED, !self.tethers.records.is_empty()),
            (MOVING_TETHERS, self.tethers.can_move()),
            (TEARS, !widths.is_empty()),
            (YIELDS, !lengths.is_empty()),
            (IN_PIECES, topology.torn.is_some() && topology.piece_count() > 1),
            (ALTERNATES, alternates),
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
            scaled_compliance,
            damping: -libm::expm1f(-def.damping * environment.dt()),
            drag: environment.linear_drag(&def.material),
            drag_gain: environment.drag_gain(&def.material, h),
            face_drag,
            thickness: self.thickness(),
            sqrt_friction: environment.sqrt_friction(&def.material),
            restitution: if topology.solid.is_some() { NO_BOUNCE } else { def.material.restitution },
            rest_volume: topology.hull_volume,
            line_radius: def.radius(topology),
            log_name: self.log_name(),
            layers: def.layers.0,
            collides_with: def.collides_with.0,
            widths: (first_word + widths.start) as u32,
            lengths: (first_word + lengths.start) as u32,
            yield_impulse,
            tear_impulse,
            hardening: if hardens { (tear_impulse - yield_impulse).max(0.0) / ELONGATION_AT_BREAK } else { 0.0 },
            lookahead: self.methods.iter().map(|method| (method.lookahead)(method, h)).fold(1.0, f32::min),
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

/// All of a definition that its methods' strengths follow, but for its loads. Only creases depend on its thickness.
fn method_strengths(def: &SoftDef) -> impl PartialEq {
    (def.bending, &def.support, def.yield_strength, def.yield_strength.and(def.thickness))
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
