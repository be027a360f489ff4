//! Springs, ball joints, hinges and routes.

use std::f64::consts::TAU;

use pliant::glam::Vec3;

use crate::harness::*;

const DOOR: &str =
    "[[body]]\nname = 'door'\nshape = { kind = 'box', size = [1, 2, 0.1] }\nposition = [0.5, 0, 0]\nmass = 12";
const HINGE: &str = "[[joint]]\nkind = 'hinge'\na = 'door'\nanchor = [0, 0, 0]\naxis = [0, 1, 0]";

tests!(
    mod plain {
        fn two_sprung_bodies_ring_at_their_reduced_mass_and_keep_their_energy() {
            let spring = "[[spring]]\na = 'a'\nb = 'b'\nstiffness = 30\nlength = 2";
            let mut world = rigid(&[
                WEIGHTLESS,
                &body("a", BALL, "mass = 2"),
                &body("b", BALL, "mass = 3; position = [2.5, 0, 0]"),
                spring,
            ]);
            let lengths =
                world.trace(10.0, |world| f64::from(world.state("b").position.x - world.state("a").position.x));
            near(period(&lengths, 2.0) / 60.0, TAU / 5.0, 1e-3);
            let energy = world.report().unwrap().energy;
            near(energy.kinetic + energy.elastic, 3.75, 0.05);
        }

        fn a_body_hangs_under_the_point_that_a_spring_holds_by_its_stiffness() {
            for stiffness in [200.0, 1e10] {
                let spring = format!(
                    "[[spring]]\na = 'b'\na_point = [0.5, 0, 0]\nanchor = [0.5, 1, 0]\nstiffness = {stiffness}\ndamping = 40"
                );
                let end = rigid(&[VACUUM, &body("b", CUBE, "mass = 2; drag = 3; spin_drag = 6"), &spring])
                    .run(10.0)
                    .state("b");
                near(end.position, [0.5, -0.5 - 2.0 * G / stiffness, 0.0], 0.004);
            }
        }

        fn a_ball_joint_makes_a_pendulum_of_the_right_period() {
            let joint = "[[joint]]\nkind = 'ball'\na = 'b'\nanchor = [0, 0, 0]";
            let mut world = rigid(&[VACUUM, &body("b", BALL, "position = [0.1, -1.9975, 0]"), joint]);
            let swings = world.trace(12.0, |world| f64::from(world.state("b").position.x));
            near(period(&swings, 0.0) / 60.0, TAU * (4.1 / (2.0 * G)).sqrt(), 0.003);
            near(swings[500..].iter().copied().fold(0.0, f64::max), 0.1, 0.003);
        }

        fn a_chain_with_a_heavy_end_holds_together() {
            let links = body(
                "link",
                "{ kind = 'box', size = [0.5, 0.1, 0.1] }",
                "position = [0.25, 0, 0]; repeat = { count = [10, 1, 1], spacing = [0.5, 0, 0] }",
            );
            let joints = (0..=10).map(|index: i32| {
                let a = if index < 10 { format!("link#{index}") } else { "weight".to_owned() };
                let b = if index > 0 { format!("b = 'link#{}'", index - 1) } else { String::new() };
                format!("[[joint]]\nkind = 'ball'\na = '{a}'\n{b}\nanchor = [{}, 0, 0]\n", 0.5 * f64::from(index))
            });
            let mut world = rigid(&[
                VACUUM,
                &links,
                &body("weight", BALL, "position = [5.5, 0, 0]; mass = 50"),
                &joints.collect::<String>(),
            ]);
            let places = world.trace(6.0, |world| world.state("weight").position);
            assert!(places.iter().all(|place| place.length() < 5.55));
            let energy = world.report().unwrap().energy;
            assert!(energy.kinetic + energy.potential < 0.0);
            assert!(places.iter().any(|place| place.x < -5.0));
        }

        fn a_hinge_bears_a_door_and_stops_it_at_its_limit() {
            let mut world =
                rigid(&[VACUUM, DOOR, "velocity = [0, 0, -0.5]\nspin = [0, 1, 0]", HINGE, "limits = [-10, 90]"]);
            near(world.run(1.0).state("door").position, [0.5 * 1f64.cos(), 0.0, -0.5 * 1f64.sin()], 0.003);
            near(world.run(2.0).state("door").position, [0.0, 0.0, -0.5], 0.01);
        }

        fn a_motor_turns_a_door_with_its_torque_up_to_its_speed() {
            let mut world = rigid(&[VACUUM, DOOR, HINGE, "motor = { speed = -3, torque = 8 }"]);
            near(world.run(1.0).state("door").spin.y, -8.0 / 4.01, 0.01);
            near(world.run(2.0).state("door").spin, [0.0, -3.0, 0.0], 0.01);
        }

        fn a_motor_runs_on_however_slow_or_fast() {
            for speed in [0.003, 100.0] {
                let mut world = rigid(&[VACUUM, DOOR, HINGE, &format!("motor = {{ speed = {speed}, torque = 1e4 }}")]);
                near(world.run(3.0).state("door").spin, [0.0, speed, 0.0], 0.02 * speed);
            }
        }

        fn a_gyroscope_precesses_and_does_not_fall() {
            let keys = "position = [0.1, 0, 0]; mass = 1; inertia = [0.01, 0.006, 0.006]; spin = [100, 0.981, 0]; velocity = [0, 0, -0.0981]";
            let mut world =
                rigid(&[VACUUM, &body("b", BALL, keys), "[[joint]]\nkind = 'ball'\na = 'b'\nanchor = [0, 0, 0]"]);
            let (sin, cos) = (3.0 * G * 0.1 / (0.01 * 100.0)).sin_cos();
            near(world.run(3.0).state("b").position, [0.1 * cos, 0.0, -0.1 * sin], 0.01);
        }

        fn joined_bodies_overlap_until_the_joint_is_removed() {
            let joint = "[[joint]]\nkind = 'ball'\na = 'a'\nb = 'b'\nanchor = [0.25, 0, 0]";
            let mut world =
                rigid(&[WEIGHTLESS, &body("a", BALL, ""), &body("b", BALL, "position = [0.5, 0, 0]"), joint]);
            assert_eq!(world.run(1.0).state("a").position, Vec3::ZERO);
            let (id, _) = world.joints().next().unwrap();
            world.remove_joint(id).unwrap();
            near(world.run(1.0).state("a").position.x, -0.25, 0.005);
        }

        fn a_route_keeps_its_speed_and_circles_each_waypoint() {
            let route =
                "position = [-3, 0, 0]; route = { waypoints = [[0, 0, 0], 'post'], speed = 3, orbit_radius = 1 }";
            let mut world =
                rigid(&[&body("b", BALL, route), &body("post", BALL, "position = [6, 2, 0]; motion = 'static'")]);
            let path = world.trace(12.0, |world| world.state("b").position);
            assert!(path.windows(2).all(|pair| pair[0].distance(pair[1]) < 0.0501));
            let on_circle = |center: Vec3, path: &[Vec3]| {
                path.iter().filter(|at| (at.distance(center) - 1.0).abs() < 1e-3).count() as f64 * 0.05
            };
            near(on_circle(Vec3::ZERO, &path[..200]), TAU, 0.11);
            near(on_circle(Vec3::new(6.0, 2.0, 0.0), &path[..500]), TAU, 0.11);
            assert!(on_circle(Vec3::ZERO, &path[500..]) > 6.0);
        }
    }
);
