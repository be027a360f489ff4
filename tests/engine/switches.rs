//! `enabled`, on everything that has it.

use pliant::Backend;
use pliant::glam::Vec3;

use crate::harness::*;

const ROPE: &str =
    "[[soft]]\nname = 'rope'\nshape = { kind = 'rope', from = [0, 0, 0], to = [0, -1, 0], points = 6 }\nmass = 0.1\n";

tests!(
    mod both {
        fn a_pin_lets_go_and_takes_hold_again_where_its_points_are(backend: &Backend) {
            let switch = track("rope.pins.0.enabled", "0, 0.2, 0.5", "true, false, true");
            let mut world = start(backend, &[VACUUM, ROPE, "pins = { points = 0 }", &switch]);
            near(world.run(0.2).first_soft().max.y, 0.0, 0.0);
            near(world.run(0.3).first_soft().velocity.y, -G * 0.3, 0.05);
            let top = world.first_soft().max.y;
            near(world.run(0.3).first_soft().max.y, top, 1e-6);
            near(world.first_soft().min.y, top - 1.0, 0.05);
        }

        fn a_track_has_a_moving_body_take_hold_and_a_snapshot_keeps_that(backend: &Backend) {
            let hands = [
                body("hand", &sphere(0.02), "position = [0.1, -1, 0]; motion = 'kinematic'"),
                body("hand", "{ kind = 'figure', height = 0.05, resolution = 64, clip = 'dance', clip_speed = 0 }", ""),
            ];
            for hand in hands {
                let pins = "pins = [{ points = 0 }, { points = 5, body = 'hand', enabled = false }]";
                let tracks = track("rope.pins.1.enabled", "0, 0.2", "false, true")
                    + &track(
                        "hand.position",
                        "0, 0.1, 0.3, 0.5",
                        "[0.1, -1, 0], [0.3, -1, 0], [0.3, -1, 0], [0.6, -0.5, 0]",
                    );
                let scene = [VACUUM, &hand, ROPE, pins, &tracks];
                let (mut world, mut again) = (start(backend, &scene), start(backend, &scene));
                again.restore(&world.run(13.0 / 60.0).snapshot().unwrap()).unwrap();
                assert_eq!(again.run(0.4).hash().unwrap(), world.run(0.4).hash().unwrap());
                let end = world.soft(world.soft_bodies()[0]).unwrap().points().nth(5).unwrap();
                near(end.position, [0.3, -0.5, 0.0], 0.01);
            }
        }

        fn a_load_falls_freely_once_its_pin_lets_go(backend: &Backend) {
            let load = body("load", "{ kind = 'box', size = 0.1 }", "position = [0, -1.07, 0]; mass = 1");
            let pins = "pins = [{ points = 0 }, { points = 5, body = 'load' }]";
            let mut world =
                start(backend, &[VACUUM, &load, ROPE, pins, &track("rope.pins.1.enabled", "0, 0.5", "true, false")]);
            let held = world.run(0.5).state("load");
            near(held.position.y, -1.07, 0.02);
            near(world.run(0.3).state("load").velocity.y, f64::from(held.velocity.y) - G * 0.3, 0.02);
            near(world.first_soft().min.y, -1.0, 0.02);
        }

        fn a_body_waits_untouched_and_then_is_hit(backend: &Backend) {
            let drop = |height: f64| {
                format!(
                    "[[emitter]]\ncount = 1\nposition = [1, {height}, 0]\nrestitution = 0\n[[soft]]\nshape = {{ kind = 'box', size = 0.1, resolution = 2 }}
                     position = [0, {height}, 0]\nsupport = 'shape-rotating'\n{}",
                    body(&format!("ball{}", height as u32), &sphere(0.05), &format!("position = [-1, {height}, 0]; restitution = 0; mass = 1"))
                )
            };
            let shelf = body("shelf", "{ kind = 'box', size = [3, 0.2, 1] }", "motion = 'static'");
            let mut world = start(
                backend,
                &[VACUUM, &shelf, &drop(0.2), &drop(1.2), &track("shelf.enabled", "0, 0.4", "false, true")],
            );
            let report = world.run(0.7).report().unwrap();
            let heights = |index: usize| {
                [
                    report.emitters[index].1.center.y,
                    report.soft[index].1.center.y,
                    report.bodies[1 + index].1.position.y.into(),
                ]
            };
            heights(0).into_iter().for_each(|height| near(height, 0.2 - G * 0.7 * 0.7 / 2.0, 0.01));
            assert!(heights(1).iter().all(|&height| height > 0.1), "{:?}", heights(1));
        }

        fn a_soft_body_waits_as_it_is_and_what_lay_on_it_falls(backend: &Backend) {
            let sheet = "[[soft]]\nname = 's'\nshape = { kind = 'sheet', size = 1, resolution = 6 }\npins = { points = [0, 5, 30, 35] }";
            let load = body("load", "{ kind = 'box', size = 0.2 }", "position = [0, 0.11, 0]; mass = 0.1");
            let mut world =
                start(backend, &[VACUUM, sheet, &load, &track("s.enabled", "0, 0.3, 0.7", "true, false, true")]);
            let (before, lying) = (world.run(0.3).first_soft(), world.state("load"));
            assert!(lying.position.y > -0.1);
            assert_eq!(world.run(0.4).first_soft(), before);
            near(world.state("load").velocity.y, f64::from(lying.velocity.y) - G * 0.4, 0.02);
            assert_ne!(world.run(0.1).first_soft().center, before.center);
        }

        fn an_emitter_s_births_pause_and_its_particles_fly_on(backend: &Backend) {
            let emitter = "[emitter]\nname = 'p'\ncount = 100\nrate = 60\nvelocity = [1, 0, 0]";
            let mut world =
                start(backend, &[WEIGHTLESS, emitter, &track("p.enabled", "0, 0.5, 1", "true, false, true")]);
            let born = world.run(0.5).first_emitter().born;
            assert_eq!(world.run(0.5).first_emitter().born, born);
            near(world.first_emitter().max.x, 1.0, 1e-4);
            assert_eq!(world.run(0.5).first_emitter().born, born + 30);
        }
    }

    mod plain {
        fn a_rigid_body_keeps_its_velocity_while_it_waits() {
            let mut world = rigid(&[VACUUM, &body("b", BALL, "velocity = [2, 0, 0]; enabled = false")]);
            near(world.run(1.0).state("b").position, Vec3::ZERO, 0.0);
            assert!(world.cast_ray(Vec3::Y * 5.0, Vec3::NEG_Y, 9.0, pliant::Layers::ALL).unwrap().is_none());
            world.set("b.enabled", true).unwrap();
            near(world.run(0.5).state("b").position, [1.0, -G / 8.0, 0.0], 1e-4);
        }

        fn a_joint_and_a_spring_let_go() {
            for holder in ["[joint]\nkind = 'ball'", "[spring]\nstiffness = 1e4\ndamping = 100"] {
                let holder = format!("{holder}\nname = 'holder'\na = 'b'\nanchor = [0, 1, 0]");
                let mut world = rigid(&[
                    VACUUM,
                    &body("b", BALL, "mass = 1"),
                    &holder,
                    &track("holder.enabled", "0, 1", "true, false"),
                ]);
                assert!(world.run(1.0).state("b").asleep);
                near(world.run(0.5).state("b").velocity.y, -G * 0.5, 0.01);
            }
        }

        fn a_joint_takes_hold_again_where_its_bodies_are() {
            let joint = "[joint]\nname = 'j'\nkind = 'ball'\na = 'b'\nanchor = [0, 1, 0]";
            let mut world =
                rigid(&[VACUUM, &body("b", BALL, "mass = 1"), joint, &track("j.enabled", "0, 0.5", "false, true")]);
            near(world.run(1.5).state("b").position, [0.0, -G / 8.0, 0.0], 1e-3);
        }
    }
);
