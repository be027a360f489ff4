//! The emitters and bodies that an export writes, and their state in each frame.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::surface::Surface;
use crate::base::{Color, Error, Result};
use crate::geometry::{Aabb, Shape, Unwrapper};
use crate::particles::{EmitterId, Particle};
use crate::render::rigid::usual_color;
use crate::rigid::{BodyId, BodyState, Motion};
use crate::soft::{self, SoftId, SoftPoint, SoftView, Topology};
use crate::world::{ThingId, World};

/// Half the side of the square that stands for a plane (m).
const PLANE_HALF_SIDE: f32 = 50.0;

/// One emitter, soft body or rigid body, without what changes in every frame.
pub struct Object<Id> {
    pub id: Id,
    pub name: String,
    /// Its index among those of its kind, which picks a body's default colour.
    number: usize,
    /// The most points that it has.
    pub points: usize,
    /// A rigid body's vertices, relative to its shape's origin.
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
    /// The springs of a soft body that has no triangles.
    pub lines: Vec<[u32; 2]>,
    /// What those two were last read from, if it is a soft body. They change when it tears.
    topology: Option<Arc<Topology>>,
    /// Whether it was one chain of springs at first, which stays a set of chains.
    pub is_rope: bool,
    /// Whether its edges are to be shaded as round.
    pub smooth: bool,
    /// Whether it is a rigid body whose vertices differ from frame to frame.
    pub deforms: bool,
    /// The radius of its lines (m).
    pub radius: f32,
    pub surface: Surface,
}

impl<Id> Object<Id> {
    fn new(id: Id, name: &str, points: usize) -> Self {
        let (vertices, triangles, lines) = Default::default();
        Self {
            id,
            name: name.to_owned(),
            number: 0,
            points,
            vertices,
            triangles,
            lines,
            topology: None,
            is_rope: false,
            smooth: true,
            deforms: false,
            radius: 0.0,
            surface: Surface::default(),
        }
    }
}

pub struct Objects {
    pub emitters: Vec<Object<EmitterId>>,
    pub soft: Vec<Object<SoftId>>,
    pub bodies: Vec<Object<BodyId>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Look {
    pub color: Color,
    pub is_shown: bool,
}

pub struct SoftFrame {
    pub points: Vec<SoftPoint>,
    /// Whether its object's triangles or lines differ from those of the frame before.
    pub has_parted: bool,
}

pub struct BodyFrame {
    pub state: BodyState,
    /// If it deforms: each vertex from its origin and in its axes, and the velocity that it has in those.
    pub posed: Vec<[Vec3; 2]>,
}

/// The state at one time, in the order of `Objects`.
pub struct Frame {
    /// s.
    pub time: f64,
    pub emitters: Vec<Vec<Particle>>,
    pub soft: Vec<SoftFrame>,
    pub bodies: Vec<BodyFrame>,
    /// Of the emitters, then the soft bodies, and then the rigid bodies.
    pub looks: Vec<Look>,
}

fn surface(shape: &Shape, motion: Motion) -> (Vec<Vec3>, Vec<[u32; 3]>) {
    if let Shape::Plane { normal } = shape {
        let corners = [[-1.0, -1.0], [-1.0, 1.0], [1.0, 1.0], [1.0, -1.0]];
        let turn = Quat::from_rotation_arc(Vec3::Y, normal.normalize());
        return (
            corners.map(|[x, z]| turn * Vec3::new(x, 0.0, z) * PLANE_HALF_SIDE).to_vec(),
            vec![[0, 1, 2], [0, 2, 3]],
        );
    }
    let detail = if motion == Motion::Static { 4 } else { 2 };
    shape.drawn_surface(detail).map_or_else(Default::default, |mesh| (mesh.vertices, mesh.triangles))
}

impl Objects {
    pub fn of(world: &mut World) -> Result<Self> {
        let mut objects = Self { emitters: Vec::new(), soft: Vec::new(), bodies: Vec::new() };
        for id in world.emitters() {
            let def = world.emitter_def(id)?;
            objects.emitters.push(Object::new(id, &def.name, def.count as usize));
        }
        for id in world.soft_bodies() {
            let topology = Arc::clone(&world.systems.soft.bodies[id].topology);
            let view = world.soft(id)?;
            let (def, size) = (view.def(), Aabb::of(view.points().map(|point| point.position)).size().length());
            let mut object = Object::new(id, &def.name, 0);
            object.surface =
                Surface::of(&def.shape, &def.finish, def.color, def.opacity, topology.triangles.len(), || {
                    topology.painted_faces()
                });
            object.follow(topology, &view);
            let is_chain =
                object.lines.len() + 1 == object.points && object.lines.iter().all(|[a, b]| a.abs_diff(*b) == 1);
            let is_rope = matches!(def.shape, Shape::Rope { .. }) || (is_chain && object.points > 1);
            objects.soft.push(Object { is_rope, radius: def.thickness.unwrap_or(0.0).max(0.002 * size), ..object });
        }
        for (number, (id, def)) in
            world.bodies().enumerate().filter(|&(_, (id, def))| def.visible || world.is_animated(ThingId::Body(id)))
        {
            let shape = def.draw.as_ref().unwrap_or(&def.shape);
            let smooth = matches!(shape, Shape::Sphere { .. } | Shape::Capsule { .. } | Shape::Torus { .. });
            let (vertices, triangles) = surface(shape, def.motion());
            let faces = || {
                let (unwrapper, vertices, triangles) = (Unwrapper::new(shape), &vertices, &triangles);
                move |face: usize| {
                    unwrapper.face(face, triangles[face], triangles[face].map(|vertex| vertices[vertex as usize]))
                }
            };
            let surface = Surface::of(shape, &def.finish, def.color, def.opacity, triangles.len(), faces);
            let object = Object { surface, ..Object::new(id, &def.name, vertices.len()) };
            let deforms = def.deformation.is_some() && def.draw.is_none();
            objects.bodies.push(Object { number, vertices, triangles, smooth, deforms, ..object });
        }
        Ok(objects)
    }

    pub fn read(&mut self, world: &mut World) -> Result<Frame> {
        world.finish_step();
        Ok(Frame {
            time: world.time(),
            emitters: self
                .emitters
                .iter()
                .map(|object| Ok(world.emitter(object.id)?.particles().collect()))
                .collect::<Result<_>>()?,
            soft: self.soft.iter_mut().map(|object| object.read(world)).collect::<Result<_>>()?,
            bodies: self.bodies.iter().map(|object| object.read(world)).collect::<Result<_>>()?,
            looks: self.looks(world)?,
        })
    }

    pub fn looks(&self, world: &World) -> Result<Vec<Look>> {
        let emitters = self
            .emitters
            .iter()
            .map(|object| world.emitter_def(object.id).map(|def| Look { color: def.first_color(), is_shown: true }));
        let soft = self.soft.iter().map(|object| {
            world.soft_def(object.id).map(|def| Look {
                color: def.color.unwrap_or(object.surface.usual_color(soft::DEFAULT_COLOR)),
                is_shown: def.enabled,
            })
        });
        let bodies = self.bodies.iter().map(|object| {
            world.body_def(object.id).map(|def| Look {
                color: def.color.unwrap_or(object.surface.usual_color(usual_color(object.number, def))),
                is_shown: def.is_shown(),
            })
        });
        emitters.chain(soft).chain(bodies).collect()
    }
}

impl Object<SoftId> {
    fn follow(&mut self, topology: Arc<Topology>, view: &SoftView<'_>) {
        self.points = view.points().len();
        self.triangles = view.triangles();
        self.lines = if self.triangles.is_empty() { view.springs() } else { Vec::new() };
        self.topology = Some(topology);
    }

    fn read(&mut self, world: &mut World) -> Result<SoftFrame> {
        let topology = Arc::clone(&world.systems.soft.bodies.get(self.id).ok_or(Error::StaleHandle)?.topology);
        let has_parted = self.topology.as_ref().is_some_and(|known| !Arc::ptr_eq(known, &topology));
        let view = world.soft(self.id)?;
        if has_parted {
            self.follow(topology, &view);
        }
        Ok(SoftFrame { points: view.points().collect(), has_parted })
    }
}

impl Object<BodyId> {
    fn read(&self, world: &World) -> Result<BodyFrame> {
        let (body, step_rate) = (world.bodies.get(self.id)?, world.def().step_rate as f32);
        let ways = body
            .deforming()
            .filter(|_| self.deforms)
            .into_iter()
            .flat_map(|mesh| mesh.poses[0].iter().zip(&mesh.poses[1]));
        let posed = ways.map(|(&start, &end)| [end.truncate(), (end - start).truncate() * step_rate]).collect();
        Ok(BodyFrame { state: body.state(), posed })
    }
}
