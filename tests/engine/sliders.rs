//! Fixed and sliding joints.

use pliant::glam::Vec3;
use pliant::{Backend, Value};

use crate::harness::*;

fn joint(kind: &str, keys: &str) -> String {
    format!("[[joint]]\nname = 'j'\nkind = '{kind}'\na = 'a'\n{}\n", keys.replace("; ", "\n"))
}

fn bar(name: &str, size: [f32; 3], keys: &str) -> String {
    body(name, &format!("{{ kind = 'box', size = {size:?} }}"), keys)
}

tests!(
    mod plain {
        fn a_fixed_joint_holds_a_beam_level_under_a_load() {
            let beam = bar("a", [2.0, 0.1, 0.1], "position = [1, 0, 0]; mass = 1");
            let load = body("load", CUBE, "position = [1.7, 0.56, 0]; mass = 50");
            let mut world = rigid(&[VACUUM, &beam, &load, &joint("fixed", "anchor = [0, 0, 0]")]);
            near(world.run(3.0).state("a").position, [1.0, 0.0, 0.0], 1e-3);
            near(world.state("load").position, [1.7, 0.55, 0.0], 0.01);
            assert_eq!(world.warnings(), [""; 0]);
        }

        fn two_fixed_halves_tumble_as_the_whole_does() {
            let (spin, size) = (Vec3::new(1.0, 3.0, 2.0), [1.0, 0.6, 0.3]);
            let half = |name, x: f32| {
                bar(
                    name,
                    size,
                    &format!("position = [{x}, 0, 0]; spin = {spin}; velocity = {}", spin.cross(Vec3::X * x)),
                )
            };
            let mut halves = rigid(&[
                WEIGHTLESS,
                &half("a", 0.5),
                &half("b", -0.5),
                &joint("fixed", "b = 'b'; anchor = [0, 0.2, 0]"),
            ]);
            let whole = rigid(&[WEIGHTLESS, &bar("a", [2.0, 0.6, 0.3], &format!("spin = {spin}"))]).run(3.0).state("a");
            near(halves.run(3.0).state("a").position, whole.orientation * Vec3::X * 0.5, 0.005);
            near(halves.state("b").spin, whole.spin, 0.03);
        }

        fn a_slider_falls_along_its_axis_to_its_stop() {
            let slider = joint("slider", "anchor = [0.3, 0, 0.2]; axis = [1, -1, 0]; limits = [-1, 3]");
            let mut world = rigid(&[VACUUM, &body("a", CUBE, "spin = [0, 0, 0]"), &slider]);
            near(world.run(0.5).state("a").velocity, [G / 4.0, -G / 4.0, 0.0], 0.01);
            near(world.run(2.5).state("a").position, Vec3::new(3.0, -3.0, 0.0) / 2f32.sqrt(), 1e-3);
            near(world.state("a").orientation * Vec3::ONE, Vec3::ONE, 1e-3);
        }

        fn a_bead_on_a_turning_rod_flies_out_by_the_hyperbolic_cosine() {
            let rod = bar("rod", [0.1; 3], "motion = 'kinematic'; spin = [0, 2, 0]");
            let bead = bar("a", [0.1; 3], "position = [0.5, 0, 0]; velocity = [0, 0, -1]; spin = [0, 2, 0]");
            let end =
                rigid(&[VACUUM, &rod, &bead, &joint("slider", "b = 'rod'; anchor = [0.5, 0, 0]; axis = [1, 0, 0]")])
                    .run(1.0)
                    .state("a");
            near(end.position, Vec3::new(2f32.cos(), 0.0, -2f32.sin()) * 0.5 * 2f32.cosh(), 0.01);
        }

        fn a_free_pair_on_a_slider_keeps_its_energy_and_its_momentum() {
            let bodies = [
                bar("a", [0.5, 0.2, 0.3], "position = [0.6, 0.3, 0]; velocity = [0, 1, 0.5]; mass = 1"),
                bar("b", [1.0, 0.2, 0.4], "spin = [1, 0, 2]; mass = 3"),
            ];
            let slider = joint("slider", "b = 'b'; anchor = [0.3, 0.1, 0]; axis = [1, 0, 0]");
            let mut world = rigid(&[
                WEIGHTLESS,
                &bodies[0],
                &bodies[1],
                &slider,
                "[[spring]]\na = 'a'\nb = 'b'\nstiffness = 10\ncollides = false",
            ]);
            let energy =
                |world: &mut pliant::World| world.report().map(|own| own.energy.kinetic + own.energy.elastic).unwrap();
            let first = energy(world.run(0.1));
            near(energy(world.run(10.0)) / first, 1.0, 0.01);
            let [a, b] = ["a", "b"].map(|name| world.state(name));
            near(a.velocity + 3.0 * b.velocity, [0.0, 1.0, 0.5], 1e-3);
            near((b.orientation.conjugate() * (a.position - b.position)).with_x(0.0), [0.0, 0.3, 0.0], 1e-3);
        }

        fn a_motor_lifts_what_its_force_can_and_can_be_changed() {
            let slider = joint(
                "slider",
                "anchor = [0, 0, 0]; axis = [0, 1, 0]; limits = [-9, 0.8]; motor = { speed = 0.5, torque = 30 }",
            );
            let mut world = rigid(&[VACUUM, &body("a", CUBE, "mass = 2"), &slider]);
            near(world.run(1.0).state("a").velocity, [0.0, 0.5, 0.0], 1e-3);
            near(world.run(1.0).state("a").position, [0.0, 0.8, 0.0], 1e-3);
            world.set("j.motor", Value::table([("speed", 0.5), ("torque", 10.0)])).unwrap();
            near(world.run(1.0).state("a").velocity, [0.0, 5.0 - G, 0.0], 0.02);
        }

        fn one_that_is_switched_on_again_holds_the_body_as_it_then_is_and_survives_a_snapshot() {
            for (kind, axis) in [("fixed", ""), ("slider", "axis = [0, 0, 1]")] {
                let scene = [
                    VACUUM,
                    &body("a", CUBE, "spin = [0, 0, 1]"),
                    &joint(kind, &format!("anchor = [0.5, 0, 0]; enabled = false; {axis}")),
                ];
                let (mut world, mut resumed) = (rigid(&scene), rigid(&scene));
                let caught = world.run(0.5).state("a");
                [&mut world, &mut resumed].into_iter().for_each(|own| own.set("j.enabled", true).unwrap());
                resumed.restore(&world.run(0.1).snapshot().unwrap()).unwrap();
                let end = world.run(1.0).state("a");
                near(end.position, caught.position, 0.01);
                near(end.orientation * Vec3::X, caught.orientation * Vec3::X, 0.01);
                assert_eq!(resumed.run(1.0).state("a").position, end.position);
            }
        }

        fn a_slider_s_limits_must_hold_its_start() {
            let said = refusal(&[
                &body("a", CUBE, ""),
                &joint("slider", "anchor = [0, 0, 0]; axis = [0, 1, 0]; limits = [1, 2]"),
            ]);
            assert!(said.contains("limits") && said.contains("around 0"), "{said}");
        }
    }

    mod both {
        fn a_jelly_weighs_down_a_sprung_slider_and_not_a_fixed_shelf(backend: &Backend) {
            let jelly = "[[soft]]\nshape = { kind = 'box', size = 0.3 }\nposition = [0.3, 0.21, 0]\nmass = 2\nsupport = 'shape-rotating'\n";
            let spring = "[[spring]]\na = 'a'\nanchor = [0, 1, 0]\nstiffness = 200\ndamping = 40";
            let shelf = bar("a", [1.0, 0.1, 1.0], "mass = 1");
            for (kind, axis, drop) in [
                ("slider", "axis = [0, 1, 0]", 3.0 * G / 200.0),
                ("slider", "axis = [0, 1, 0]; limits = [-0.1, 1]", 0.1),
                ("fixed", "", 0.0),
            ] {
                let mut world = start(
                    backend,
                    &[VACUUM, &shelf, jelly, spring, &joint(kind, &format!("anchor = [-0.5, 0, 0]; {axis}"))],
                );
                near(world.run(1.5).state("a").position, [0.0, -drop, 0.0], 0.004);
                near(world.report().unwrap().soft[0].1.center, [0.3, 0.2 - drop, 0.0], 0.02);
            }
        }
    }
);
