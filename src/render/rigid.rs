//! Draws rigid bodies, joints, wheels, planes and the sky. Bodies of one shape are instances of one draw call, and so
//! are all spheres and all boxes.

use std::borrow::Cow;

use glam::{Quat, Vec3};

use super::coat::{self, BANDED, CLOSED, Coat, GRID, GROUND, SHADOWS_ONLY, Style};
use super::model::{Model, ShapeKey};
use super::pipeline::{Draw, Frame, PipelineSet, RenderQueue, Technique};
use super::posed::PosedModels;
use super::previous::PreviousState;
use super::textures::Textures;
use super::view;
use crate::appearance::Finish;
use crate::base::{Color, Result};
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Gpu, Mirror};
use crate::rigid::{Bodies, BodyDef, BodyId, BodyState, Motion};
use crate::world::World;

const RIGID: [Technique; 2] = Technique::models("rigid_vertex", "painted_rigid_vertex");
const PLANE: Technique = Technique::new("plane_vertex", "plane_fragment", RenderQueue::Backdrop);
const PAINTED_PLANE: Technique = Technique { fragment: "painted_plane_fragment", has_texture: true, ..PLANE };
const SKY: Technique = Technique::new("sky_vertex", "sky_fragment", RenderQueue::Backdrop);

const PLANE_COLOR: Color = Color([0x4a, 0x4f, 0x5c]);
const STATIC_COLOR: Color = Color([0x8a, 0x91, 0xa0]);
const SPRING_COLOR: Color = Color([0xd9, 0xb4, 0x5a]);
const TYRE_COLOR: Color = Color([0x24, 0x25, 0x2a]);
const HUB_COLOR: Color = Color([0xd0, 0xd4, 0xdc]);
/// Moving bodies that were given no colour take these in turn.
const PALETTE: [Color; 6] = [
    Color([0xe8, 0x6a, 0x4f]),
    Color([0xf2, 0xb8, 0x4b]),
    Color([0x4f, 0xb3, 0x8a]),
    Color([0x4a, 0x8f, 0xd9]),
    Color([0x9b, 0x72, 0xcf]),
    Color([0xe3, 0xd9, 0xc6]),
];
/// Of a body, and of a static mesh. A plane's is 1.
const ROUGHNESS: f32 = 0.45;
const GROUND_ROUGHNESS: f32 = 0.8;
/// A plane is a floor if its normal is at least this steep.
const LEVEL: f32 = 0.7;

shared! {
    pub struct Object {
        pub rotation: Quat,
        pub position: Vec3,
        pub spare: u32,
        pub scale: Vec3,
        pub more_spare: u32,
        pub coat: Coat,
    }
}

pub fn shader() -> Shader {
    view::shader("drawn rigid bodies")
        .with(coat::declare)
        .declare::<Object>()
        .file(wgsl!("common/random.wgsl"))
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("render/rigid.wgsl"))
        .file(wgsl!("render/backdrop.wgsl"))
}

/// A body's colour if it has none of its own, and no paint. `number`, its index in the world, picks it.
pub fn usual_color(number: usize, def: &BodyDef) -> Color {
    match def.shape {
        Shape::Plane { .. } => PLANE_COLOR,
        _ if def.motion() == Motion::Static => STATIC_COLOR,
        _ => PALETTE[number % PALETTE.len()],
    }
}

/// One shape to draw.
struct Instance<'a> {
    shape: Cow<'a, Shape>,
    style: Style<'a>,
    object: Object,
}

/// What the look says of planes.
#[derive(Clone, Copy)]
struct Floor {
    color: Option<Color>,
    has_grid: bool,
}

impl<'a> Instance<'a> {
    fn of(number: usize, def: &'a BodyDef, state: &BodyState, floor: Floor) -> Self {
        let drawn = def.draw.as_ref().unwrap_or(&def.shape);
        let style = Style::of(drawn, &def.finish, def.opacity);
        let coat = |usual, roughness| style.coat(def.color, usual, &def.finish, roughness, def.opacity);
        let mut object = Object {
            rotation: state.orientation,
            position: state.position,
            scale: Vec3::ONE,
            coat: coat(usual_color(number, def), ROUGHNESS),
            ..Object::default()
        };
        object.coat.flags |= if matches!(drawn, Shape::Mesh(_)) { 0 } else { CLOSED };
        let shape = match drawn {
            Shape::Sphere { radius, .. } => {
                object.scale = Vec3::splat(*radius);
                let is_bare = def.finish.metalness == 0.0 && def.opacity == 1.0;
                object.coat.flags |= if def.turns() && is_bare { BANDED } else { 0 };
                Cow::Owned(Shape::sphere(1.0))
            }
            Shape::Box { size, .. } | Shape::Aabb { size } => {
                object.scale = *size;
                Cow::Owned(Shape::cuboid(Vec3::ONE))
            }
            Shape::Plane { normal } => {
                object.rotation *= Quat::from_rotation_arc(Vec3::Y, normal.normalize());
                object.coat = Coat { opacity: def.opacity, ..coat(floor.color.unwrap_or(PLANE_COLOR), 1.0) };
                if !style.is_painted {
                    object.coat.flags |= if floor.has_grid && (object.rotation * Vec3::Y).y > LEVEL { GRID } else { 0 };
                    object.coat.flags |= if def.color.or(floor.color).is_none() { SHADOWS_ONLY } else { 0 };
                }
                Cow::Owned(Shape::floor())
            }
            Shape::Mesh(_) if def.motion() == Motion::Static => {
                object.coat = coat(STATIC_COLOR, GROUND_ROUGHNESS);
                object.coat.flags |= GROUND;
                Cow::Borrowed(drawn)
            }
            other => Cow::Borrowed(other),
        };
        Self { shape, style, object }
    }

    /// A part of a joint or of a wheel. `finish` is its roughness and its metalness.
    fn part(shape: Shape, (position, rotation): (Vec3, Quat), scale: Vec3, color: Color, finish: [f32; 2]) -> Self {
        let (style, [roughness, metalness]) = (Style::default(), finish);
        let coat = Coat { metalness, ..style.coat(None, color, &Finish::default(), roughness, 1.0) };
        Self {
            shape: Cow::Owned(shape),
            style,
            object: Object { rotation, position, scale, coat, ..Object::default() },
        }
    }
}

/// A rod for each spring, rods from each joint to its bodies, and the wheels.
fn joints_and_wheels<'a>(bodies: &'a Bodies, previous: &'a PreviousState) -> impl Iterator<Item = Instance<'a>> {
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
            Instance::part(Shape::cuboid(Vec3::ONE), (from.midpoint(to), rotation), scale, color, [0.4, 0.5])
        })
    });
    let wheels =
        bodies.vehicles.values().filter(|vehicle| bodies.store[vehicle.def.body].is_enabled).flat_map(|vehicle| {
            let chassis = previous.pose(vehicle.def.body, bodies.store[vehicle.def.body].state());
            let radius = vehicle.def.wheel_radius;
            vehicle.wheel_poses(chassis.position, chassis.orientation).flat_map(move |(position, rotation)| {
                let rotation = rotation * Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
                let part = |shape, turn: f32, scale: Vec3, color, finish| {
                    Instance::part(
                        shape,
                        (position, rotation * Quat::from_rotation_y(turn)),
                        scale * radius,
                        color,
                        finish,
                    )
                };
                let tyre = part(
                    Shape::Torus { radius: 0.72, tube: 0.28 },
                    0.0,
                    Vec3::new(1.0, 1.5, 1.0),
                    TYRE_COLOR,
                    [0.8, 0.0],
                );
                let spokes = [0.0, 1.0, 2.0].map(|number| {
                    let turn = number * std::f32::consts::FRAC_PI_3;
                    part(Shape::cuboid(Vec3::ONE), turn, Vec3::new(1.1, 0.55, 0.14), HUB_COLOR, [0.35, 0.8])
                });
                spokes
                    .into_iter()
                    .chain([tyre, part(Shape::sphere(1.0), 0.0, Vec3::new(0.6, 0.2, 0.6), TYRE_COLOR, [0.6, 0.0])])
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
    pub fn new(gpu: &Gpu, textures: &Textures) -> Self {
        Self {
            pipeline_set: PipelineSet::new(gpu, &shader(), 1, Some(&textures.layout)),
            records: Mirror::new("drawn bodies"),
            posed: PosedModels::default(),
        }
    }

    pub fn collect_calls(
        &mut self,
        frame: &mut Frame<'_>,
        world: &World,
        previous: &PreviousState,
        floor: Option<Color>,
    ) -> Result<()> {
        let (gpu, floor) = (&frame.context.gpu, Floor { color: floor, has_grid: world.look().grid });
        let mut posed = Vec::new();
        let bodies = world.bodies.iter().enumerate().filter(|(_, (_, def, _))| def.is_shown());
        let bodies = bodies.filter_map(|(number, (id, def, state))| {
            let instance = Instance::of(number, def, &previous.pose(id, state), floor);
            let (Some(pose), Shape::Mesh(mesh), None) = (world.bodies.store[id].deforming(), &def.shape, &def.draw)
            else {
                return Some(instance);
            };
            posed.push((self.posed.of(gpu, id, mesh, pose, previous.lag, instance.style.is_painted), instance));
            None
        });
        let instances = Vec::from_iter(bodies.chain(joints_and_wheels(&world.bodies, previous)));
        let mut order = Vec::from_iter(instances.iter().map(|own| (ShapeKey::of(&own.shape), own)));
        order.sort_by_key(|(key, own)| (*key, own.style.order()));
        self.posed.end_frame();
        let all = order.iter().map(|(_, own)| *own).chain(posed.iter().map(|(_, own)| own));
        self.records.replace(all.map(|own| own.object).collect());
        let storage = self.pipeline_set.storage.group(gpu, 0, &[&self.records.buffer(gpu)?]);

        let runs =
            order.chunk_by(|a, b| (a.0, a.1.style) == (b.0, b.1.style)).map(|alike| (None, alike[0].1, alike.len()));
        let mut first = 0;
        for (model, Instance { shape, style, .. }, count) in
            runs.chain(posed.iter().map(|(model, own)| (Some(model), own, 1)))
        {
            let (model, techniques) = match &**shape {
                Shape::Plane { .. } => {
                    (Model::numbered(12), vec![if style.is_painted { PAINTED_PLANE } else { PLANE }])
                }
                shape => {
                    let model = model.cloned().unwrap_or_else(|| frame.models.of(gpu, shape, count, style.is_painted));
                    (model, style.techniques(RIGID).collect())
                }
            };
            for technique in &techniques {
                let pipelines = self.pipeline_set.pipelines(frame.context, technique);
                let draw = Draw::new(pipelines, &storage, model.clone(), first, count as u32);
                style.push(gpu, frame.textures, shape, draw, &mut frame.draws);
            }
            first += count as u32;
        }
        frame.draws.push(Draw::new(
            self.pipeline_set.pipelines(frame.context, &SKY),
            &storage,
            Model::numbered(3),
            0,
            1,
        ));
        Ok(())
    }
}
