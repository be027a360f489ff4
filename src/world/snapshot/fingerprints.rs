//! What tells whether a snapshot is of a world: for each thing, a hash of what its state presumes. Strengths, forces
//! and looks are left out.
//!
//! Every version holds the XXH3 of these records in postcard's encoding, so none of them may change.

use glam::Vec3;
use serde::Serialize;

use super::Refusal;
use crate::geometry::Shape;
use crate::world::World;

#[derive(Serialize)]
struct Settings {
    step_rate: f64,
    seed: u64,
}

#[derive(Serialize)]
struct Body<'a> {
    name: &'a str,
    outline: Outline,
    position: Vec3,
}

#[derive(Serialize)]
struct Emitter<'a> {
    name: &'a str,
    count: u32,
    spawn_delay: f64,
    looping: bool,
}

#[derive(Serialize)]
struct SoftBody<'a> {
    name: &'a str,
    outline: Outline,
    position: Vec3,
    mass: Option<f32>,
    pinned_nodes: usize,
    methods: Vec<&'static str>,
}

/// What tells a shape from another, and does not depend on how a mesh was repaired.
#[derive(Serialize)]
struct Outline {
    kind: &'static str,
    bounds: Option<[Vec3; 2]>,
    faces: usize,
}

impl Outline {
    fn of(shape: &Shape) -> Self {
        let (kind, bounds) = (shape.kind(), || shape.bounds());
        match shape {
            Shape::Compound(compound) => Self { kind, bounds: None, faces: compound.parts().len() },
            Shape::Mesh(mesh) => Self { kind, bounds: None, faces: mesh.distinct_face_count() },
            _ => Self { kind, bounds: Some([bounds().min, bounds().max]), faces: 0 },
        }
    }
}

fn hash(record: &impl Serialize) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&postcard::to_stdvec(record).unwrap_or_default())
}

/// The name and the fingerprint of the world, and then of each body, emitter and soft body.
pub fn of(world: &World) -> impl Iterator<Item = (&str, u64)> {
    let settings = Settings { step_rate: world.def.step_rate, seed: world.def.seed };
    let bodies = world.bodies().map(|(_, def)| {
        let body = Body { name: &def.name, outline: Outline::of(&def.shape), position: def.position };
        (body.name, hash(&body))
    });
    let emitters = world.systems.particles.emitters.values().map(|live| {
        let (def, (spawn_delay, looping)) = (&live.def, live.schedule);
        let emitter = Emitter { name: &def.name, count: def.count, spawn_delay, looping };
        (emitter.name, hash(&emitter))
    });
    let soft_bodies = world.systems.soft.bodies.values().map(|live| {
        let body = SoftBody {
            name: &live.def.name,
            outline: Outline::of(&live.def.shape),
            position: live.def.position,
            mass: live.def.mass,
            pinned_nodes: live.most_pinned,
            methods: live.def.support.iter().map(|support| support.method()).collect(),
        };
        (body.name, hash(&body))
    });
    [("world", hash(&settings))].into_iter().chain(bodies).chain(emitters).chain(soft_bodies)
}

/// Refuses `saved` unless they are the world's.
pub fn check(world: &World, saved: &[u64]) -> Result<(), Refusal> {
    let mut saved = saved.iter();
    match of(world).find(|(_, own)| saved.next() != Some(own)) {
        Some((name, _)) => Err(Refusal::Differs(name.to_owned())),
        None if saved.next().is_some() => Err(Refusal::MoreThings),
        None => Ok(()),
    }
}
