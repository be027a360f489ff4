//! The overlays, their legends, and the lines of those that are of what the CPU holds. `render/overlays.rs` draws the others.

use glam::{Quat, Vec3};

use crate::base::{Color, Result};
use crate::geometry::{Aabb, Shape};
use crate::render::lines::Segment;
use crate::render::overlays::{
    CONTACT_COLOR, CONTACT_LENGTH, FULL_STRAIN, GOAL_COLOR, MAX_LINES, SLACK_COLOR, SQUEEZED_COLOR, STRETCHED_COLOR,
    Shown,
};
use crate::rigid::Motion;
use crate::world::World;

const AWAKE_COLOR: Color = Color([0x50, 0xff, 0x80]);
const ASLEEP_COLOR: Color = Color([0x50, 0x90, 0xff]);
const STATIC_COLOR: Color = Color([0xb0; 3]);
const CELL_COLOR: Color = Color([0x40, 0xe0, 0xf0]);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlay {
    Springs,
    Goals,
    Contacts,
    Colliders,
    Octree,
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
            Self::Springs => ["springs", "Each spring, coloured by its strain"],
            Self::Goals => ["goals", "Where shape matching pulls each point to"],
            Self::Contacts => ["contacts", "Those of rigid bodies, and those in which a soft body pushes or is pushed"],
            Self::Colliders => ["colliders", "The shapes that rigid bodies collide as"],
            Self::Octree => ["octree", "The cells that the rigid bodies are sorted into"],
        }
    }

    /// Its colours, and what each stands for.
    pub fn legend(self) -> Vec<(Color, String)> {
        let (percent, entry) = (100.0 * FULL_STRAIN, |color, meaning: &str| (color, meaning.to_owned()));
        match self {
            Self::Springs => vec![
                (SQUEEZED_COLOR, format!("{percent:.0}% squeezed")),
                entry(SLACK_COLOR, "at rest"),
                (STRETCHED_COLOR, format!("{percent:.0}% stretched")),
            ],
            Self::Goals => vec![entry(GOAL_COLOR, "from a point to where it is pulled")],
            Self::Contacts => vec![entry(CONTACT_COLOR, "along the normal")],
            Self::Colliders => {
                vec![entry(AWAKE_COLOR, "awake"), entry(ASLEEP_COLOR, "asleep"), entry(STATIC_COLOR, "static")]
            }
            Self::Octree => vec![entry(CELL_COLOR, "a cell")],
        }
    }

    /// Those of `overlays` that the renderer draws from the device's buffers.
    pub fn on_device(overlays: &[Self]) -> Shown {
        let [springs, goals, contacts] =
            [Self::Springs, Self::Goals, Self::Contacts].map(|own| overlays.contains(&own));
        Shown { springs, goals, contacts }
    }

    /// Its other lines. `distance` is the camera's from its target, which markers are scaled by.
    pub fn segments(self, world: &mut World, distance: f32) -> Result<Vec<Segment>> {
        world.prepare()?;
        let mut segments = Vec::new();
        match self {
            Self::Springs | Self::Goals => {}
            Self::Contacts => {
                let (step, is_on_cpu) = (world.steps(), world.backend().gpu().is_none());
                let soft = if is_on_cpu {
                    world.systems.contacts.contacts(step, &mut world.systems.soft)?
                } else {
                    Vec::new()
                };
                let marker = |[point, normal]: [Vec3; 2]| {
                    Segment::new(
                        [-1.0, 1.0].map(|side| point + normal * (side * CONTACT_LENGTH * distance)),
                        CONTACT_COLOR,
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
                        Motion::Dynamic if state.asleep || state.parked => ASLEEP_COLOR,
                        Motion::Static => STATIC_COLOR,
                        _ => AWAKE_COLOR,
                    };
                    let placed = wires.iter().map(|ends| ends.map(|end| state.position + state.orientation * end));
                    segments.extend(placed.take(MAX_LINES - segments.len()).map(|ends| Segment::new(ends, color, 1.0)));
                }
            }
            Self::Octree => {
                let edges = world.bodies.cells().flat_map(box_edges).take(MAX_LINES);
                segments.extend(edges.map(|ends| Segment::new(ends, CELL_COLOR, 1.0)));
            }
        }
        Ok(segments)
    }
}
