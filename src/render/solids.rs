//! Draws rigid bodies, their fittings, planes and the sky. Bodies of one shape are one call, and so are all spheres and all boxes.

use std::borrow::Cow;

use glam::{Quat, Vec3};

use super::model::{Model, Models, ShapeKey};
use super::painter::{Draw, Layer, Painter, Studio, Style};
use super::past::Past;
use super::view::{self, Call};
use crate::base::{Color, Result};
use crate::geometry::Shape;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::{Gpu, Mirror};
use crate::rigid::{Bodies, BodyDef, BodyId, BodyState, Motion};
use crate::world::World;

const SOLID: Style = Style::model("place_solid");
const PLANE: Style = Style::new("place_plane", "paint_plane", Layer::Backdrop);
const SKY: Style = Style::new("place_sky", "paint_sky", Layer::Backdrop);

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

/// A band shows how it turns.
const BANDED: u32 = 1;
const GROUND: u32 = 2;

shared! {
    pub struct Solid {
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
    view::shader("solids")
        .declare::<Solid>()
        .constant("BANDED", BANDED)
        .constant("GROUND", GROUND)
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("render/model.wgsl"))
        .file(wgsl!("render/solids.wgsl"))
}

/// The colour of the body of this `number`.
pub fn color_of(number: usize, def: &BodyDef) -> Color {
    def.color.unwrap_or(match def.shape {
        Shape::Plane { .. } => PLANE_COLOR,
        _ if def.motion() == Motion::Static => STATIC_COLOR,
        _ => PALETTE[number % PALETTE.len()],
    })
}

/// The shape to draw for the body of this `number`, and how to place it.
fn solid<'a>(number: usize, def: &'a BodyDef, state: &BodyState) -> (Cow<'a, Shape>, Solid) {
    let moves = def.motion() != Motion::Static;
    let mut solid =
        Solid { rotation: state.orientation, position: state.position, scale: Vec3::ONE, ..Solid::default() };
    let shape = match def.draw.as_ref().unwrap_or(&def.shape) {
        Shape::Sphere { radius, .. } => {
            (solid.scale, solid.marking) = (Vec3::splat(*radius), if def.turns() { BANDED } else { 0 });
            Cow::Owned(Shape::sphere(1.0))
        }
        Shape::Box { size, .. } | Shape::Aabb { size } => {
            solid.scale = *size;
            Cow::Owned(Shape::cuboid(Vec3::ONE))
        }
        Shape::Plane { normal } => {
            solid.rotation *= Quat::from_rotation_arc(Vec3::Y, normal.normalize());
            Cow::Owned(Shape::floor())
        }
        other => {
            solid.marking = if !moves && matches!(other, Shape::Mesh(_)) { GROUND } else { 0 };
            Cow::Borrowed(other)
        }
    };
    (shape, Solid { color: color_of(number, def).linear(), ..solid })
}

/// A rod for each spring, rods from each joint to its bodies, and the wheels.
fn fittings<'a>(bodies: &'a Bodies, past: &'a Past) -> impl Iterator<Item = (Cow<'a, Shape>, Solid)> {
    let rods = bodies.joints.values().flat_map(|joint| {
        let (ends, held) = (joint.ends(&bodies.store), &bodies.store[joint.def.a]);
        // A point that is fixed to a body, where that is drawn.
        let drawn = |id: Option<BodyId>, point: Vec3| {
            let Some((now, shown)) = id.map(|id| (bodies.store[id].state(), past.pose(id, bodies.store[id].state())))
            else {
                return point;
            };
            shown.position + shown.orientation * (now.orientation.conjugate() * (point - now.position))
        };
        let ends = [0, 1].map(|side| drawn(joint.ids()[side], ends[side]));
        let (spans, color) = match joint.is_spring() {
            true => ([Some(ends), None], SPRING_COLOR),
            false => (
                joint.ids().map(|id| {
                    id.filter(|&id| bodies.store[id].is_dynamic())
                        .map(|id| [ends[1], drawn(Some(id), bodies.store[id].center)])
                }),
                STATIC_COLOR,
            ),
        };
        let width = 0.1 * held.reach.min(0.3);
        spans.into_iter().flatten().map(move |[from, to]| {
            let (direction, length) = (to - from).normalize_and_length();
            let (rotation, scale) = (Quat::from_rotation_arc(Vec3::X, direction), Vec3::new(length, width, width));
            let rod = Solid { rotation, position: from.midpoint(to), scale, color: color.linear(), ..Solid::default() };
            (Cow::Owned(Shape::cuboid(Vec3::ONE)), rod)
        })
    });
    let wheels = bodies.vehicles.values().flat_map(|vehicle| {
        let (chassis, radius) =
            (past.pose(vehicle.def.body, bodies.store[vehicle.def.body].state()), vehicle.def.wheel_radius);
        vehicle.wheel_poses(chassis.position, chassis.orientation).flat_map(move |(position, rotation)| {
            let rotation = rotation * Quat::from_rotation_x(std::f32::consts::FRAC_PI_2);
            let part = |scale: Vec3, color: Color| Solid {
                rotation,
                position,
                scale: scale * radius,
                color: color.linear(),
                ..Solid::default()
            };
            let tyre =
                (Cow::Owned(Shape::Torus { radius: 0.72, tube: 0.28 }), part(Vec3::new(1.0, 1.5, 1.0), TYRE_COLOR));
            [
                tyre,
                (
                    Cow::Owned(Shape::sphere(1.0)),
                    Solid { marking: BANDED, ..part(Vec3::new(0.6, 0.36, 0.6), STATIC_COLOR) },
                ),
            ]
        })
    });
    rods.chain(wheels)
}

pub struct Solids {
    painter: Painter,
    records: Mirror<Solid>,
}

impl Solids {
    pub fn new(gpu: &Gpu) -> Self {
        Self { painter: Painter::new(gpu, &shader(), 1), records: Mirror::new("drawn bodies") }
    }

    pub fn plan(
        &mut self,
        studio: &Studio,
        models: &mut Models,
        world: &World,
        past: &Past,
        draws: &mut Vec<Draw>,
    ) -> Result<()> {
        let gpu = &studio.gpu;
        let bodies = world.bodies.iter().enumerate().filter(|(_, (_, def, _))| def.visible);
        let bodies = bodies.map(|(number, (id, def, state))| solid(number, def, &past.pose(id, state)));
        let solids = bodies.chain(fittings(&world.bodies, past));
        let mut solids: Vec<_> = solids.map(|(shape, solid)| (ShapeKey::of(&shape), shape, solid)).collect();
        solids.sort_by_key(|(key, ..)| *key);
        self.records.replace(solids.iter().map(|(.., solid)| *solid).collect());
        let storage = self.painter.storage.group(gpu, 0, &[&self.records.buffer(gpu)?]);
        let mut first = 0;
        let mut push = |style, model, instances: usize| {
            let (pipelines, call) = (self.painter.pipelines(studio, style), Call { first, ..Call::default() });
            draws.push(Draw { pipelines, storage: storage.clone(), model, call, instances: instances as u32 });
            first += instances as u32;
        };
        for alike in solids.chunk_by(|a, b| a.0 == b.0) {
            match &*alike[0].1 {
                Shape::Plane { .. } => push(&PLANE, Model::numbered(12), alike.len()),
                shape => push(&SOLID, models.of(gpu, shape, alike.len()), alike.len()),
            }
        }
        push(&SKY, Model::numbered(3), 1);
        Ok(())
    }
}
