//! Debug lines. They are made on the CPU, so on the GPU path those of soft bodies need a read-back.

use glam::{Quat, Vec3};

use crate::base::{Color, Result};
use crate::geometry::{Aabb, Shape};
use crate::render::lines::Segment;
use crate::rigid::Motion;
use crate::world::World;

/// The most lines of one overlay.
pub const MAX_LINES: usize = 300_000;
/// A spring is fully red when it is stretched by this share, and fully blue when it is squeezed by it.
const FULL_STRAIN: f32 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlay {
    Springs,
    Goals,
    Contacts,
    Colliders,
    Octree,
}

fn strain_color(strain: f32) -> Color {
    let end = if strain > 0.0 { Vec3::new(255.0, 40.0, 20.0) } else { Vec3::new(20.0, 110.0, 255.0) };
    Color(
        Vec3::splat(235.0).lerp(end, (strain.abs() / FULL_STRAIN).min(1.0).sqrt()).to_array().map(|level| level as u8),
    )
}

fn box_edges(bounds: Aabb) -> impl Iterator<Item = [Vec3; 2]> {
    let corner = move |bits: u32| {
        Vec3::select(glam::BVec3::from_array([1, 2, 4].map(|bit| bits & bit != 0)), bounds.max, bounds.min)
    };
    (0..8).flat_map(move |from| {
        [1, 2, 4].into_iter().filter(move |bit| from & bit == 0).map(move |bit| [corner(from), corner(from | bit)])
    })
}

/// A shape's wireframe, relative to its origin. A plane is a square of half side `size`.
fn wires(shape: &Shape, size: f32) -> Vec<[Vec3; 2]> {
    match shape {
        Shape::Plane { normal } => {
            let turn = Quat::from_rotation_arc(Vec3::Y, normal.normalize());
            let square = box_edges(Aabb::around(Vec3::ZERO, Vec3::new(size, 0.0, size)));
            square.chain([[Vec3::ZERO, Vec3::Y * size / 4.0]]).map(|ends| ends.map(|end| turn * end)).collect()
        }
        Shape::Box { .. } | Shape::Aabb { .. } => box_edges(shape.bounds()).collect(),
        _ => shape.drawn_surface(1).map_or(Vec::new(), |mesh| {
            mesh.edges().into_iter().map(|ends| ends.map(|end| mesh.vertices[end as usize])).collect()
        }),
    }
}

impl Overlay {
    pub const ALL: [Self; 5] = [Self::Springs, Self::Goals, Self::Contacts, Self::Colliders, Self::Octree];

    /// Its name, and what it shows.
    pub fn label(self) -> [&'static str; 2] {
        match self {
            Self::Springs => ["springs", "Red is stretched and blue squeezed, fully at 10%"],
            Self::Goals => ["goals", "Where shape matching pulls each point to"],
            Self::Contacts => ["contacts", "Those of rigid bodies, and those in which a soft body pushes or is pushed"],
            Self::Colliders => ["colliders", "Green is awake, blue asleep and grey fixed"],
            Self::Octree => ["octree", "The cells that the rigid bodies are sorted into"],
        }
    }

    /// `distance` is the camera's from its target, which markers are scaled by.
    pub fn segments(self, world: &mut World, distance: f32) -> Result<Vec<Segment>> {
        world.prepare()?;
        let mut segments = Vec::new();
        match self {
            Self::Springs | Self::Goals => {
                for id in world.soft_bodies() {
                    let view = world.soft(id)?;
                    if !view.def().enabled {
                        continue;
                    }
                    let room = MAX_LINES.saturating_sub(segments.len());
                    if self == Self::Springs {
                        segments.extend(
                            view.strains()
                                .take(room)
                                .map(|(ends, strain)| Segment::new(ends, strain_color(strain), 0.9)),
                        );
                        continue;
                    }
                    let (color, half) = (Color([0xff, 0xf0, 0x60]), Vec3::Y * 0.002 * distance);
                    let markers = |ends @ [_, goal]: [Vec3; 2]| {
                        [Segment::new(ends, color, 0.8), Segment::new([goal - half, goal + half], color, 2.5)]
                    };
                    segments.extend(view.goals().flat_map(markers).take(room));
                }
            }
            Self::Contacts => {
                let step = world.steps();
                let soft = world.systems.contacts.contacts(step, &mut world.systems.soft)?;
                let marker = |[point, normal]: [Vec3; 2]| {
                    Segment::new(
                        [-1.0, 1.0].map(|side| point + normal * (side * 0.008 * distance)),
                        Color([0xff, 0x30, 0xc8]),
                        2.5,
                    )
                };
                segments.extend(world.bodies.contacts().chain(soft).map(marker).take(MAX_LINES));
            }
            Self::Colliders => {
                let mut last: Option<(&Shape, Vec<[Vec3; 2]>)> = None;
                for (id, def, state) in world.bodies.iter().filter(|(_, def, _)| def.material.collides && def.enabled) {
                    last.take_if(|(shape, _)| !shape.is_same_as(&def.shape));
                    let posed: Vec<_>;
                    let wires = match (&def.shape, world.vertices(id)?) {
                        (Shape::Mesh(mesh), Some(vertices)) => {
                            posed =
                                mesh.edges().into_iter().map(|ends| ends.map(|end| vertices[end as usize])).collect();
                            &posed
                        }
                        _ => &last.get_or_insert_with(|| (&def.shape, wires(&def.shape, distance / 2.0))).1,
                    };
                    let color = match def.motion() {
                        Motion::Dynamic if state.asleep || state.parked => Color([0x50, 0x90, 0xff]),
                        Motion::Static => Color([0xb0, 0xb0, 0xb0]),
                        _ => Color([0x50, 0xff, 0x80]),
                    };
                    let placed = wires.iter().map(|ends| ends.map(|end| state.position + state.orientation * end));
                    segments.extend(placed.take(MAX_LINES - segments.len()).map(|ends| Segment::new(ends, color, 1.0)));
                }
            }
            Self::Octree => {
                let edges = world.bodies.cells().flat_map(box_edges).take(MAX_LINES);
                segments.extend(edges.map(|ends| Segment::new(ends, Color([0x40, 0xe0, 0xf0]), 1.0)));
            }
        }
        Ok(segments)
    }
}
