//! Spheres scattered at one density, flying at up to 5 m/s along each axis: how the cost grows with their number.

use pliant::glam::Vec3;
use pliant::{ActiveRegion, BodyDef, BroadPhase, Shape, Target, World, WorldDef};

use crate::race::{Bench, race, step};

/// m³. The spheres fill 2% of the space.
const ROOM_EACH: f32 = 27.0;

pub fn scattered(count: u32, broad_phase: BroadPhase) -> World {
    let def = WorldDef { gravity: Vec3::ZERO, air_density: 0.0, sleep: false, broad_phase, ..WorldDef::default() };
    let (mut world, mut state) = (World::new(def).unwrap(), 1u64);
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 24) as f32 - 0.5
    };
    for _ in 0..count {
        let [position, velocity] =
            [(count as f32 * ROOM_EACH).cbrt(), 10.0].map(|size| Vec3::new(random(), random(), random()) * size);
        world.add_body(BodyDef { shape: Shape::sphere(0.5), position, velocity, ..BodyDef::default() }).unwrap();
    }
    world
}

pub fn run(bench: &mut Bench) {
    let [mut few, mut many] = [4_000, 40_000].map(|count| scattered(count, BroadPhase::default()));
    let [small, large] = race(60, [("4,000", &mut || step(&mut few)), ("40,000", &mut || step(&mut many))]);
    bench.target("40,000 over 4,000", large / small, ..=13.0);

    many.set_active_region(Some(ActiveRegion {
        center: Target::Point(Vec3::splat(1e4)),
        radius: 1.0,
        ..Default::default()
    }))
    .unwrap();
    race(60, [("40,000, parked", &mut || step(&mut many))]);

    for count in [100, 300, 1_000, 3_000, 10_000] {
        let [mut octree, mut all] =
            [BroadPhase::default(), BroadPhase::AllPairs].map(|method| scattered(count, method));
        let names = ["octree", "all pairs"].map(|method| format!("{count}, {method}"));
        race(40, [(&names[0], &mut || step(&mut octree)), (&names[1], &mut || step(&mut all))]);
        assert_eq!(octree.hash().unwrap(), all.hash().unwrap());
    }
}
