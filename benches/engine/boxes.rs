//! Ten staggered layers of 20 × 20 unit cubes: against Rapier, and asleep against awake.

use pliant::glam::Vec3;
use pliant::{BodyDef, Shape, World, WorldDef};
use rapier3d::prelude as peer;

use crate::race::{Bench, race, step};

const STEPS: usize = 240;

fn places() -> impl Iterator<Item = Vec3> {
    (0..4000u16).map(|number| {
        let [x, z, layer] = [number % 20, number / 20 % 20, number / 400].map(f32::from);
        Vec3::new(1.1 * x, 0.5 + 1.05 * layer, 1.1 * z) + Vec3::new(0.5, 0.0, 0.5) * (layer % 2.0)
    })
}

fn ours(sleep: bool) -> World {
    let mut world = World::new(WorldDef { sleep, air_density: 0.0, ..WorldDef::default() }).unwrap();
    world.add_body(BodyDef::floor()).unwrap();
    for position in places() {
        world.add_body(BodyDef { shape: Shape::cuboid(Vec3::ONE), position, ..BodyDef::default() }).unwrap();
    }
    world
}

fn rapier() -> peer::PhysicsWorld {
    let mut world = peer::PhysicsWorld::new();
    let floor = peer::RigidBodyBuilder::fixed().translation(peer::Vector::new(10.0, -1.0, 10.0));
    world.insert(floor, peer::ColliderBuilder::cuboid(100.0, 1.0, 100.0));
    for position in places() {
        let body = peer::RigidBodyBuilder::dynamic().translation(position.to_array().into()).can_sleep(false);
        world.insert(body, peer::ColliderBuilder::cuboid(0.5, 0.5, 0.5));
    }
    world
}

pub fn run(bench: &mut Bench) {
    let (mut world, mut peer) = (ours(false), rapier());
    let [pliant, rapier] = race(STEPS, [("Pliant", &mut || step(&mut world)), ("Rapier 0.36", &mut || peer.step())]);
    let heights = world.bodies().map(|(id, _)| world.body(id).unwrap().position.y).sum::<f32>() / 4000.0;
    let theirs =
        peer.bodies.iter().filter(|(_, body)| body.is_dynamic()).map(|(_, body)| body.translation().y).sum::<f32>()
            / 4000.0;
    println!("  mean height after 4 s: {heights:.3} m, and {theirs:.3} m in Rapier");
    bench.target("Pliant over Rapier", pliant / rapier, ..=2.0);

    let mut sleeper = ours(true);
    (0..5 * STEPS).for_each(|_| step(&mut sleeper));
    let [awake, asleep] = race(60, [("awake", &mut || step(&mut world)), ("asleep", &mut || step(&mut sleeper))]);
    bench.target("asleep, as a percentage of awake", 100.0 * asleep / awake, ..2.0);
}
