//! The broad phase, queries and the active region.

use pliant::glam::{Quat, Vec3};
use pliant::{ActiveRegion, BodyDef, Layers, Scene, Shape, Target, World};

use crate::harness::*;

const PILE: &str = "rotation = [10, 20, 30]; repeat = { count = [3, 3, 3], spacing = [1.3, 1.6, 1.3] }";

fn states(world: &mut World, prefix: &str) -> Vec<(Vec3, Quat, Vec3, Vec3)> {
    let bodies = world.report().unwrap().bodies.into_iter().filter(|(name, _)| name.starts_with(prefix));
    bodies.map(|(_, body)| (body.position, body.orientation, body.velocity, body.spin)).collect()
}

tests!(
    mod plain {
        fn the_broad_phase_the_threads_and_queries_change_no_bit() {
            let variants = [
                ("world.seed=0", 1),
                ("world.seed=0", 3),
                ("world.broad_phase=all-pairs", 2),
                ("world.octree_depth=1", 2),
            ];
            let hashes = variants.map(|(change, threads)| {
                let mut world = Scene::built_in("heap", &[change.parse().unwrap()]).unwrap().build().unwrap();
                let ask = |world: &mut World| {
                    (threads == 3).then(|| world.cast_ray(Vec3::Y * 30.0, -Vec3::Y, 99.0, Layers::ALL).unwrap())
                };
                rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| world.trace(2.5, ask));
                world.hash().unwrap()
            });
            assert_eq!(hashes, [hashes[0]; 4]);
        }

        fn a_ray_meets_the_nearest_body_in_its_layers() {
            let hills = body(
                "hills",
                "{ kind = 'terrain', size = 20, height = 1 }",
                "motion = 'static'; position = [0, -2, 0]; layers = 1",
            );
            let mut world = rigid(&[
                WEIGHTLESS,
                FLOOR,
                "position = [0, -9, 0]",
                &hills,
                &body("b", BALL, "position = [-3, 0, 0]; velocity = [3, 0, 0]"),
            ]);
            let first = |world: &mut World, reach, layers| {
                world
                    .cast_ray(Vec3::Y * 5.0, Vec3::Y * -2.0, reach, layers)
                    .unwrap()
                    .map(|hit| (hit.body, (hit.distance * 1e3).round()))
            };
            assert_eq!(first(&mut world, 99.0, Layers::ALL), Some((world.id("hills"), 7000.0)));
            assert_eq!(first(&mut world, 99.0, Layers::only(0)), Some((world.id("body0"), 14000.0)));
            assert_eq!(first(world.run(1.0), f32::INFINITY, Layers::ALL), Some((world.id("b"), 4500.0)));
            assert_eq!(first(&mut world, 4.0, Layers::ALL), None);
        }

        fn an_overlap_is_of_shapes_and_not_of_their_boxes() {
            let grid = body("b", BALL, "position = [0, 0.5, 0]; repeat = { count = [30, 1, 30], spacing = [2, 0, 2] }");
            let mut world = rigid(&[FLOOR, &grid]);
            let around = |world: &mut World, radius| {
                world
                    .overlapping(&Shape::sphere(radius), Vec3::new(1.0, 0.5, 1.0), Quat::IDENTITY, Layers::ALL)
                    .unwrap()
            };
            assert_eq!(around(&mut world, 0.9), [world.id("body0")]);
            assert_eq!(
                around(world.run(1.0), 0.93),
                ["body0", "b#0", "b#1", "b#30", "b#31"].map(|name| world.id(name))
            );
        }

        fn a_parked_pile_waits_and_then_goes_on_exactly_as_it_would_have() {
            let piles = [("near", 0), ("far", 100)]
                .map(|(name, x)| body(name, CUBE, &format!("position = [{x}, 1, 0]; {PILE}")));
            let [mut parked, mut free] = [(); 2].map(|()| rigid(&[FLOOR, &piles[0], &piles[1]]));
            let region =
                |x| Some(ActiveRegion { center: Target::Point(Vec3::X * x), radius: 30.0, ..Default::default() });
            let midway = states(parked.run(0.9), "far");
            parked.set_active_region(region(0.0)).unwrap();
            assert_eq!(states(parked.run(1.0), "far"), midway);
            assert!(parked.state("far#26").parked && !parked.state("near#0").parked);
            parked.set_active_region(region(90.0)).unwrap();
            assert_eq!(states(parked.run(1.0), "far"), states(free.run(1.9), "far"));
        }

        fn the_region_follows_a_body() {
            let settings = "world = { air_density = 0, active_region = { center = 'rover', radius = 8 } }";
            let rover = body("rover", BALL, "motion = 'kinematic'; velocity = [10, 0, 0]");
            let mut world = rigid(&[settings, &rover, &body("b", BALL, "position = [30, 3, 3]")]);
            assert_eq!(world.run(1.9).state("b").position.y, 3.0);
            assert!(world.run(0.6).state("b").position.y < 2.5);
        }

        fn bodies_come_and_go_in_any_order_and_none_sinks() {
            let mut world = rigid(&[FLOOR]);
            let mut ids = Vec::new();
            for turn in 0..400usize {
                let shape = if turn % 3 == 0 { Shape::sphere(0.4) } else { Shape::cuboid(Vec3::splat(0.8)) };
                let position = Vec3::new((turn * 7 % 5) as f32, 4.0, (turn * 3 % 4) as f32);
                ids.push(
                    world.add_body(BodyDef { shape, position, rolling_resistance: 0.3, ..Default::default() }).unwrap(),
                );
                if turn % 4 > 0 {
                    world.remove_body(ids.swap_remove(turn * 13 % ids.len())).unwrap();
                }
                world.run(if turn % 50 == 0 { 4.0 } else { 0.05 });
            }
            world.run(20.0);
            assert_eq!(
                ids.iter().map(|&id| world.body(id).unwrap()).find(|body| !body.asleep || body.position.y < 0.39),
                None
            );
        }
    }
);
