//! Draws rigid bodies, joints, wheels, planes and the sky. Bodies of one shape are instances of one draw call, and so
//! are all spheres and all boxes.

use std::borrow::Cow;

use glam::{Quat, Vec3};

use super::model::{Model, Models, ShapeKey};
use super::pipeline::{Draw, PipelineSet, RenderContext, RenderQueue, Technique};
use super::posed::PosedModels;
use super::previous::PreviousState;
use super::view::{self, CallUniforms};
use crate::base::{Color, Result};
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Gpu, Mirror};
use crate::rigid::{Bodies, BodyDef, BodyId, BodyState, Motion};
use crate::world::World;

const RIGID: Technique = Technique::model("rigid_vertex");
const PLANE: Technique = Technique::new("plane_vertex", "plane_fragment", RenderQueue::Backdrop);
const SKY: Technique = Technique::new("sky_vertex", "sky_fragment", RenderQueue::Backdrop);

const PLANE_COLOR: Color = Color([0x4a, 0x4f, 0x5c]);
const STATIC_COLOR: Color = Color([0x8a, 0x91, 0xa0]);
const SPRING_COLOR: Color = Color([0xd9, 0xb4, 0x5a]);
const TYRE_COLOR: Color = Color([0x24, 0x25, 0x2a]);
/// Moving bodies that were given no colour take these in turn.
const PALETTE: [Color; 6] = [
    Color([0xe8, 0x6a, 0x4f]),
    Color([0xf2, 0xb8, 0x4b]),
    Color([0x4f, 0xb3, 0x8a]),
    Color([0x4a, 0x8f, 0xd9]),
    Color([0x9b, 0x72, 0xcf]),
    Color([0xe3, 0xd9, 0xc6]),
];

/// Marks a sphere with a band, to show its rotation.
const BANDED: u32 = 1;
/// Marks a static mesh, which is matt and has a grid.
const GROUND: u32 = 2;

shared! {
    pub struct Object {
        pub rotation: Quat,
        pub position: Vec3,
        /// `BANDED`, `GROUND` or 0.
        pub marking: u32,
        pub scale: Vec3,
        pub spare: u32,
        pub color: Vec3,
        pub more_spare: u32,
    }
}

pub fn shader() -> Shader {
    view::shader("drawn rigid bodies")
        .declare::<Object>()
        .constant("BANDED", BANDED)
        .constant("GROUND", GROUND)
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("render/model.wgsl"))
        .file(wgsl!("render/rigid.wgsl"))
}

/// A body's colour. `number`, its index in the world, picks the default.
pub fn color_of(number: usize, def: &BodyDef) -> Color {
    def.color.unwrap_or(match def.shape {
        Shape::Plane { .. } => PLANE_COLOR,
        _ if def.motion() == Motion::Static => STATIC_COLOR,
        _ => PALETTE[number % PALETTE.len()],
    })
}

/// The shape to draw for the body of this `number`, and how to place it.
fn object<'a>(number: usize, def: &'a BodyDef, state: &BodyState) -> (Cow<'a, Shape>, Object) {
    let moves = def.motion() != Motion::Static;
    let mut object =
        Object { rotation: state.orientation, position: state.position, scale: Vec3::ONE, ..Object::default() };
    let shape = match def.draw.as_ref().unwrap_or(&def.shape) {
        Shape::Sphere { radius, .. } => {
            object.scale = Vec3::splat(*radius);
            object.marking = if def.turns() { BANDED } else { 0 };
            Cow::Owned(Shape::sphere(1.0))
        }
        Shape::Box { size, .. } | Shape::Aabb { size } => {
            object.scale = *size;
            Cow::Owned(Shape::cuboid(Vec3::ONE))
        }
        Shape::Plane { normal } => {
            object.rotation *= Quat::from_rotation_arc(Vec3::Y, normal.normalize());
            Cow::Owned(Shape::floor())
        }
        other => {
            object.marking = if !moves && matches!(other, Shape::Mesh(_)) { GROUND } else { 0 };
            Cow::Borrowed(other)
        }
    };
    (shape, Object { color: color_of(number, def).linear(), ..object })
}

/// A rod for each spring, rods from each joint to its bodies, and the wheels.
fn joints_and_wheels<'a>(
    bodies: &'a Bodies,
    previous: &'a PreviousState,
) -> impl Iterator<Item = (Cow<'a, Shape>, Object)> {
    let rods = bodies.joints.values().filter(|joint| joint.holds).flat_map(|joint| {
        let (ends, held) = (joint.ends(&bodies.store), &bodies.store[joint.def.a]);
        // A point that is fixed to a body, where that is drawn.
        let drawn = |id: Option<BodyId>, point: Vec3| {
            let Some((now, shown)) =
                id.map(|id| (bodies.store[id].state(), previous.pose(id, bodies.store[id].state())))
            else {
                return point;
            };
            shown.position + shown.orientation * (now.orientation.conjugate() * (point - now.position))
        };
        let ends = [0, 1].map(|side| drawn(joint.ids()[side], ends[side]));
        let (segments, color) = match joint.is_spring() {
            true => ([Some(ends), None], SPRING_COLOR),
            false => (
                joint.ids().map(|id| {
                    id.filter(|&id| bodies.store[id].is_dynamic())
                        .map(|id| [ends[1], drawn(Some(id), bodies.store[id].center)])
                }),
                STATIC_COLOR,
            ),
        };
        let width = 0.1 * held.bounding_radius.min(0.3);
        segments.into_iter().flatten().map(move |[from, to]| {
            let (direction, length) = (to - from).normalize_and_length();
            let rotation = Quat::from_rotation_arc(Vec3::X, direction);
            let scale = Vec3::new(length, width, width);
            let rod =
                Object { rotation, position: from.midpoint(to), scale, color: color.linear(), ..Object::default() };
            (Cow::Owned(Shape::cuboid(Vec3::ONE)), rod)
        })
    });
    let wheels =
        bodies.vehicles.values().filter(|vehicle| bodies.store[vehicle.def.body].is_enabled).flat_map(|vehicle| {
            let chassis = previous.pose(vehicle.def.body, bodies.store[vehicle.def.body].state());
            let radius = vehicle.def.wheel_radius;
            vehicle.wheel_poses(chassis.position, chassis.orientation).flat_map(move |(position, rotation)| {
                let rotation = rotation * Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
                let part = |scale: Vec3, color: Color| Object {
                    rotation,
                    position,
                    scale: scale * radius,
                    color: color.linear(),
                    ..Object::default()
                };
                let tyre =
                    (Cow::Owned(Shape::Torus { radius: 0.72, tube: 0.28 }), part(Vec3::new(1.0, 1.5, 1.0), TYRE_COLOR));
                [
                    tyre,
                    (
                        Cow::Owned(Shape::sphere(1.0)),
                        Object { marking: BANDED, ..part(Vec3::new(0.6, 0.36, 0.6), STATIC_COLOR) },
                    ),
                ]
            })
        });
    rods.chain(wheels)
}

pub struct RigidDrawer {
    pipeline_set: PipelineSet,
    records: Mirror<Object>,
    posed: PosedModels,
}

impl RigidDrawer {
    pub fn new(gpu: &Gpu) -> Self {
        Self {
            pipeline_set: PipelineSet::new(gpu, &shader(), 1),
            records: Mirror::new("drawn bodies"),
            posed: PosedModels::default(),
        }
    }

    pub fn collect_calls(
        &mut self,
        context: &RenderContext,
        models: &mut Models,
        world: &World,
        previous: &PreviousState,
        draws: &mut Vec<Draw>,
    ) -> Result<()> {
        let gpu = &context.gpu;
        let mut posed = Vec::new();
        let bodies = world.bodies.iter().enumerate().filter(|(_, (_, def, _))| def.is_shown());
        let bodies = bodies.filter_map(|(number, (id, def, state))| {
            let (shape, object) = object(number, def, &previous.pose(id, state));
            let (Some(pose), Shape::Mesh(mesh), None) = (world.bodies.store[id].deforming(), &def.shape, &def.draw)
            else {
                return Some((shape, object));
            };
            posed.push((self.posed.of(gpu, id, mesh, pose, previous.lag), object));
            None
        });
        let objects = bodies.chain(joints_and_wheels(&world.bodies, previous));
        let mut objects: Vec<_> = objects.map(|(shape, object)| (ShapeKey::of(&shape), shape, object)).collect();
        objects.sort_by_key(|(key, ..)| *key);
        self.posed.end_frame();
        self.records.replace(
            objects.iter().map(|(.., object)| *object).chain(posed.iter().map(|(_, object)| *object)).collect(),
        );
        let storage = self.pipeline_set.storage.group(gpu, 0, &[&self.records.buffer(gpu)?]);
        let mut first = 0;
        let mut push = |technique, model, instances: usize| {
            let pipelines = self.pipeline_set.pipelines(context, technique);
            let call = CallUniforms { first, ..CallUniforms::default() };
            draws.push(Draw { pipelines, storage: storage.clone(), model, call, instances: instances as u32 });
            first += instances as u32;
        };
        for alike in objects.chunk_by(|a, b| a.0 == b.0) {
            match &*alike[0].1 {
                Shape::Plane { .. } => push(&PLANE, Model::numbered(12), alike.len()),
                shape => push(&RIGID, models.of(gpu, shape, alike.len()), alike.len()),
            }
        }
        posed.into_iter().for_each(|(model, _)| push(&RIGID, model, 1));
        push(&SKY, Model::numbered(3), 1);
        Ok(())
    }
}
