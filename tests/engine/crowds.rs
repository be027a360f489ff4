//! Many things that touch: grains among themselves, fine meshes, and what such scenes ask of a device.

use std::f32::consts::TAU;

use pliant::glam::{DVec3, Vec3};
use pliant::{Backend, World};

use crate::harness::*;
use crate::holding::{particles, positions};

const JELLY: &str = "[[soft]]\nshape = { kind = 'sphere', radius = 0.2, subdivisions = 1 }\nsupport = 'shape-rotating'";

fn velocities(world: &mut World, index: usize) -> Vec<Vec3> {
    world.emitter(world.emitters()[index]).unwrap().particles().map(|grain| grain.velocity).collect()
}

/// A torus about y with a tube of radius 0.15, as 2,304 triangles.
fn fine_ring() -> String {
    let [around, across] = [48u16, 24];
    let cells = || (0..around).flat_map(|i| (0..across).map(move |j| (i, j)));
    let vertices = Vec::from_iter(cells().map(|(i, j)| {
        let [turn, twist] = [(i, around), (j, across)].map(|(step, steps)| TAU * f32::from(step) / f32::from(steps));
        let radius = 0.4 + 0.15 * twist.cos();
        [radius * turn.cos(), 0.15 * twist.sin(), -radius * turn.sin()]
    }));
    let at = |i, j| i % around * across + j % across;
    let halves = |(i, j)| [[at(i, j), at(i + 1, j), at(i + 1, j + 1)], [at(i, j), at(i + 1, j + 1), at(i, j + 1)]];
    format!("{{ kind = 'mesh', vertices = {vertices:?}, triangles = {:?} }}", Vec::from_iter(cells().flat_map(halves)))
}

/// The dispatches that each further substep costs, which leaves out those of the search.
fn dispatches_a_substep(scene: &str) -> f64 {
    let [few, many] = [20, 40].map(|substeps| {
        let mut world = start(&Backend::Gpu(gpu().clone()), &[&format!("world.substeps = {substeps}"), scene]);
        [world.run(0.04).dispatches(), world.substeps()].map(f64::from)
    });
    (many[0] - few[0]) / (many[1] - few[1])
}

tests! {
    mod both {
        fn two_clouds_of_grains_trade_momentum_and_gain_no_energy(backend: &Backend) {
            let cloud = |x: f32, mass: f32| {
                format!("[[emitter]]\ncount = 150\nposition = [{x}, 0, 0]\nspread = 0.15\nvelocity = [{}, 0, 0]\nradius = 0.01
                         mass = {mass}\nself_collides = true\npushes = true", -8.0 * x)
            };
            let mut world = start(backend, &[WEIGHTLESS, &cloud(-0.2, 0.003), &cloud(0.2, 0.001)]);
            let first = total_energy(world.run(0.02));
            assert!(world.trace(0.3, total_energy).into_iter().all(|energy| energy < 1.01 * first));
            let [heavy, light] = [0, 1].map(|index| velocities(&mut world, index).iter().sum::<Vec3>() / 150.0);
            near(3.0 * heavy + light, DVec3::X * 3.2, 2e-3);
            assert!(light.x > -1.2, "{light}");
        }

        fn two_grains_part_at_their_restitution(backend: &Backend) {
            for restitution in [0.0, 0.6] {
                let grain = |x: f32| {
                    format!("[[emitter]]\ncount = 1\nposition = [{x}, 0, 0]\nvelocity = [{}, 0, 0]\nradius = 0.02
                             restitution = {restitution}\nself_collides = true\npushes = true", -20.0 * x)
                };
                let mut world = start(backend, &[WEIGHTLESS, &grain(-0.1), &grain(0.1)]);
                near(velocities(world.run(0.1), 1)[0], DVec3::X * 2.0 * restitution, 0.05);
            }
        }

        fn grains_that_are_poured_from_one_point_make_no_jet(backend: &Backend) {
            let spout = "[[emitter]]\ncount = 100\nrate = 200\nposition = [0, 0.5, 0]\nself_collides = true";
            let tops = start(backend, &[FLOOR, spout]).trace(0.6, |world| world.first_emitter().max.y);
            assert!(tops.iter().all(|&top| top < 0.6), "{tops:?}");
        }

        fn a_column_of_grains_carries_its_weight(backend: &Backend) {
            let grains = Vec::from_iter((0..10u8).map(|layer| {
                let height = 0.02 + 0.04 * f32::from(layer);
                format!("[[emitter]]\ncount = 1\nposition = [0, {height}, 0]\nradius = 0.02\nself_collides = true\npushes = true")
            }));
            let mut world = start(backend, &["world = { air_density = 0, sleep = false }", FLOOR, &grains.join("\n")]);
            let top = world.run(0.5).report().unwrap().emitters[9].1;
            near(top.max.y, 0.38, 2e-3);
            assert!(top.max_speed < 0.01, "{top:?}");
        }
    }

    mod plain {
        fn no_fine_grain_crosses_a_light_sheet_at_a_slant() {
            let sheet = crate::holding::held_sheet(4.0, 33, "mass = 2");
            let grains = "[[emitter]]\ncount = 1000\nposition = [-0.93, 2, 0]\nspread = [0.5, 0.5, 1]\nvelocity = [42, -91, 0]\nradius = 0.002\npushes = true\nreport_hits = true";
            let mut world = rigid(&[WEIGHTLESS, &sheet, grains]);
            for _ in 0..4 {
                let lowest = world.run(1.0 / 60.0).first_soft().min.y - 0.02;
                let is_under = |grain: &&Vec3| grain.y < lowest && grain.x.abs().max(grain.z.abs()) < 1.9;
                assert_eq!(particles(&mut world).iter().filter(is_under).count(), 0);
            }
            assert!(world.first_emitter().hits > 500);
        }

        fn fine_rings_land_on_each_other_and_rest_tube_on_tube() {
            let ring = fine_ring();
            let rings = [0u8, 1, 2].map(|layer| {
                let place = format!("position = [0, {}, 0]; rotation = [0, {}, 0]", 0.15 + 0.45 * f32::from(layer), 11 * layer);
                body(&format!("ring{layer}"), &ring, &place)
            });
            let mut world = rigid(&[VACUUM, FLOOR, &rings.join("\n")]);
            let lowest = world.trace(1.5, |world| world.state("ring2").position.y).into_iter().fold(f32::MAX, f32::min);
            near(lowest, 0.75, 0.01);
            near(world.state("ring2").position, [0.0, 0.75, 0.0], 5e-3);
        }

        fn a_fine_ring_hangs_from_another_that_it_is_linked_with() {
            let ring = fine_ring();
            let upper = body("upper", &ring, "rotation = [90, 0, 0]; motion = 'static'");
            let lower = body("lower", &ring, "position = [0, -0.4, 0]; rotation = [0, 0, 90]; velocity = [0, -6, 0]");
            // Each hole has a radius of 0.25.
            near(rigid(&[VACUUM, &upper, &lower]).run(1.0).state("lower").position.y, -0.5, 0.01);
        }

        fn asking_for_warnings_within_a_step_changes_nothing() {
            let scene = [FLOOR, JELLY, "position = [0, 0.25, 0]", JELLY, "position = [0.02, 0.7, 0]\nvelocity = [0, -3, 0]"];
            let mut asked = rigid(&scene);
            for _ in 0..18 {
                asked.begin_step().unwrap();
                assert!(asked.warnings().is_empty());
                asked.finish_step();
            }
            assert_eq!(asked.hash().unwrap(), rigid(&scene).run(0.3).hash().unwrap());
        }
    }

    mod gpu {
        fn grains_take_one_dispatch_a_substep_and_jellies_that_touch_three() {
            let sand = "[[emitter]]\ncount = 200\nposition = [0, 0.1, 0]\nspread = 0.08\nradius = 0.015\nself_collides = true";
            let heap = "position = [0, 0.21, 0]\nrepeat = { count = [1, 3, 1], spacing = [0, 0.41, 0] }";
            near(dispatches_a_substep(&format!("{FLOOR}{sand}")), 1.0, 0.0);
            near(dispatches_a_substep(&format!("{FLOOR}{JELLY}\n{heap}")), 3.0, 0.0);
        }

        fn one_near_pair_moves_as_it_does_alone_and_leaves_the_rest_as_they_were() {
            let pair = format!("{JELLY}\nvelocity = [1, 0, 0]\n{JELLY}\nposition = [0.43, 0.03, 0]");
            let rest = format!("{JELLY}\nposition = [0, 3, 0]\nspin = [1, 2, 3]\nrepeat = {{ count = [18, 1, 18], spacing = [2, 0, 2] }}");
            let [mut all, mut pair, mut rest] = [[&*pair, &rest], [&pair, ""], ["", &rest]].map(|[pair, rest]| {
                start(&Backend::Gpu(gpu().clone()), &[WEIGHTLESS, "", pair, rest])
            });
            [&mut all, &mut pair, &mut rest].into_iter().for_each(|world| _ = world.run(0.1));
            assert!(pair.report().unwrap().soft[1].1.velocity.x > 0.2);
            for (own, mut alone, index) in [(1, pair, 1), (300, rest, 298)] {
                positions(&mut all, own).into_iter().zip(positions(&mut alone, index)).for_each(|(own, alone)| near(own, alone, 2e-3));
            }
        }

        fn the_paths_agree_on_three_hundred_boxes_that_grains_strike() {
            let rows = "repeat = { count = [20, 1, 15], spacing = [0.3, 0, 0.3] }";
            let boxes = body("box", "{ kind = 'box', size = 0.2 }", &format!("mass = 0.5; {rows}"));
            let hail = "[[emitter]]\ncount = 3000\nposition = [2.85, 0.2, 2.1]\nspread = [3, 0.03, 2.25]\nvelocity = [0, -3, 0]\nmass = 0.02\npushes = true";
            let [cpu, gpu] = [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| {
                let bodies = start(&backend, &[WEIGHTLESS, &boxes, hail]).run(0.07).report().unwrap().bodies;
                Vec::from_iter(bodies.into_iter().map(|(_, body)| body.velocity))
            });
            assert!(cpu.iter().filter(|velocity| velocity.y < -0.1).count() > 270);
            assert!(cpu.iter().zip(&gpu).filter(|(cpu, gpu)| cpu.distance(**gpu) < 0.01).count() > 290);
        }
    }
}
