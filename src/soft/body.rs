//! One soft body: its defaults, its first points, the substeps that it needs and its record.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use super::records::{Body, COLLIDES, FIELDS, FREE, Point, SPRINGS};
use super::support::{Build, STANDARD_GRAVITY, Vibration};
use super::topology::Topology;
use super::{Pin, SoftDef};
use crate::base::{Color, Invalid};
use crate::forces::Environment;
use crate::geometry::Shape;

/// The default mass of a closed body (kg/m³), an open surface (kg/m²), and a rope or network (kg/m of its diagonal).
const DEFAULT_DENSITIES: [f32; 3] = [200.0, 0.3, 0.2];
/// The default stiffness of a spring, in weights over the body's size.
const DEFAULT_STIFFNESS: f32 = 20.0;
/// The drag coefficient of a flat face. A closed surface has two in the way, so each gets half.
const FACE_DRAG_COEFFICIENT: f32 = 1.0;
const DEFAULT_COLOR: Color = Color([0x35, 0xb5, 0x9b]);

pub struct Live {
    pub def: SoftDef,
    pub topology: Arc<Topology>,
    /// kg.
    pub mass: f32,
    /// N/m.
    pub stiffness: f32,
    /// The mean inverse mass at the ends of its springs (1/kg).
    spring_inverse_mass: f32,
    pinned: bool,
    pub points: Range<usize>,
    pub frame: usize,
}

impl Live {
    /// The body, not yet in the pools; its origin; and its points.
    pub fn new(def: SoftDef, topology: Arc<Topology>) -> Result<(Self, Vec3, Vec<Point>), Invalid> {
        check_closed(&def, &topology)?;
        let measures = [topology.volume, topology.area, topology.size()];
        let mut masses = measures.into_iter().zip(DEFAULT_DENSITIES).map(|(measure, density)| measure * density);
        let mass = def.mass.or(masses.find(|&mass| mass > 0.0)).unwrap_or(1.0).clamp(1e-12, 1e12);
        let stiffness = def.stiffness.unwrap_or(match def.shape {
            Shape::Sheet { .. } | Shape::Rope { .. } => f32::INFINITY,
            _ => DEFAULT_STIFFNESS * mass * STANDARD_GRAVITY / topology.size(),
        });
        let origin = def.position + def.rotation * topology.center;
        let mut points = place(&def, &topology, mass);
        let inverse_masses = topology.springs.as_flattened().iter().map(|&end| points[end as usize].inverse_mass);
        let spring_inverse_mass =
            inverse_masses.map(f64::from).sum::<f64>() / (2 * topology.springs.len()).max(1) as f64;
        let pinned = pin(&def.pins, &topology, origin, &mut points)?;
        let spring_inverse_mass = spring_inverse_mass as f32;
        Ok((
            Self { def, topology, mass, stiffness, spring_inverse_mass, pinned, points: 0..0, frame: 0 },
            origin,
            points,
        ))
    }

    pub fn build(&self) -> Build<'_> {
        Build { topology: &self.topology, mass: self.mass }
    }

    /// What the substeps must resolve. Springs that do not stretch vibrate infinitely fast.
    pub fn vibrations(&self) -> impl Iterator<Item = Vibration> {
        let springs = (!self.topology.springs.is_empty()).then(|| Vibration {
            omega_squared: self.stiffness * self.spring_inverse_mass,
            set_by: self.def.stiffness.map(|_| "stiffness"),
        });
        springs.into_iter().chain(self.def.support.iter().filter_map(|support| support.vibration(self.build())))
    }

    /// Its record for substeps of `h` seconds, but for the addresses.
    pub fn record(&self, environment: &Environment, h: f32, feels_forces: bool) -> Body {
        let (def, topology) = (&self.def, &self.topology);
        let sides = if topology.triangles.is_empty() { 0.0 } else { 1.0 / (1.0 + f32::from(topology.is_closed())) };
        let face_drag = environment.drag_pressure(&def.material, FACE_DRAG_COEFFICIENT) * sides;
        let thickness = def.thickness.unwrap_or((0.01 * topology.diagonal).min(0.01));
        let flags = [
            (SPRINGS, self.stiffness > 0.0),
            (FIELDS, feels_forces || face_drag > 0.0),
            (COLLIDES, def.material.collides),
            (FREE, !self.pinned),
        ];
        let mut body = Body {
            gravity: environment.weight(&def.material),
            flags: flags.into_iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum(),
            first_point: self.points.start as u32,
            slot_count: self.points.len() as u32,
            frame: self.frame as u32,
            rings: topology.rings,
            patch_count: topology.patches(0).len() as u32,
            softness: (self.stiffness * h * h).recip().min(1e30),
            damping: -libm::expm1f(-def.damping * environment.dt()),
            drag: environment.linear_drag(&def.material),
            drag_gain: environment.drag_gain(&def.material, h),
            face_drag,
            thickness,
            grip: environment.grip(&def.material),
            restitution: def.material.restitution,
            rest_volume: topology.volume,
            line_radius: thickness.max(0.002 * topology.size()),
            color: def.color.unwrap_or(DEFAULT_COLOR).linear(),
            ..Body::default()
        };
        def.support.iter().for_each(|support| support.configure(self.build(), h, &mut body));
        body
    }
}

fn check_closed(def: &SoftDef, topology: &Topology) -> Result<(), Invalid> {
    let needy = def.support.iter().position(|support| support.needs_closed_surface());
    let Some(index) = needy.filter(|_| !topology.is_closed()) else { return Ok(()) };
    let reason = match topology.open_edges {
        0 => "encloses no volume".to_owned(),
        edges => format!("has {edges} open edges"),
    };
    let problem = format!("`{}` needs a closed surface, and `{}` {reason}", def.support[index].method(), def.name);
    Err(Invalid::new(format!("support.{index}"), problem))
}

fn place(def: &SoftDef, topology: &Topology, mass: f32) -> Vec<Point> {
    let point = |rest: &glam::Vec4| {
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

/// Fixes the pinned points, and says whether there are any.
fn pin(pins: &[Pin], topology: &Topology, origin: Vec3, points: &mut [Point]) -> Result<bool, Invalid> {
    let mut any = false;
    for (index, pin) in pins.iter().enumerate() {
        let slots: Vec<u32> = match pin {
            Pin::Points(listed) => listed.iter().map(|&point| topology.slots[point as usize]).collect(),
            Pin::Region(region) => {
                // A point that lies on the region's face is inside, however it was rounded.
                let region = region.grown(1e-6 * (topology.diagonal + origin.length()));
                let inside = |&slot: &u32| region.holds(origin + points[slot as usize].position);
                let slots: Vec<u32> = topology.slots.iter().copied().filter(inside).collect();
                if slots.is_empty() {
                    return Err(Invalid::new(format!("pins.{index}"), "no point starts in this region of the world"));
                }
                slots
            }
        };
        any |= !slots.is_empty();
        for slot in slots {
            let point = &mut points[slot as usize];
            (point.inverse_mass, point.velocity) = (0.0, Vec3::ZERO);
        }
    }
    Ok(any)
}
