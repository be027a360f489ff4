//! Moving a kinematic body to a pose; and pushing, placing and resetting a soft body.

use pliant::glam::{Quat, Vec3};
use pliant::{Backend, Blade, SoftId, SoftPoint, World};

use crate::events::jelly;
use crate::harness::*;

fn points(world: &mut World, id: SoftId) -> Vec<SoftPoint> {
    world.soft(id).unwrap().points().collect()
}

/// The linear one, and the angular one about the origin.
fn momenta(world: &mut World, id: SoftId) -> [Vec3; 2] {
    let points = points(world, id);
    let sum = |of: fn(&SoftPoint) -> Vec3| points.iter().map(|point| of(point) * point.mass).sum();
    [sum(|point| point.velocity), sum(|point| point.position.cross(point.velocity))]
}

tests!(
    mod plain {
        fn a_platform_that_is_moved_to_poses_reaches_each_carries_a_crate_and_then_stands() {
            let platform = body(
                "platform",
                "{ kind = 'box', size = [4, 0.2, 4] }",
                "motion = 'kinematic'; center_of_mass = [0.5, 0, 0]",
            );
            let mut world = rigid(&[VACUUM, &platform, &body("crate", CUBE, "position = [1, 0.6, 0]; friction = 2")]);
            let id = world.id("platform");
            for step in 1..=120 {
                let share = 0.5 - 0.5 * (step as f32 / 120.0 * std::f32::consts::PI).cos();
                let (place, turn) = (Vec3::new(2.0, 1.0, 0.0) * share, Quat::from_rotation_y(share));
                world.move_to(id, place, turn).and_then(|()| world.step()).unwrap();
                near(world.state("platform").position, place, 1e-4);
                near(world.state("platform").orientation * Vec3::X, turn * Vec3::X, 1e-4);
            }
            near(world.run(0.5).state("platform").position, [2.0, 1.0, 0.0], 1e-4);
            near(world.state("crate").position, Vec3::new(2.0, 1.6, 0.0) + Quat::from_rotation_y(1.0) * Vec3::X, 0.02);
            assert!(
                world
                    .move_to(world.id("crate"), Vec3::ZERO, Quat::IDENTITY)
                    .unwrap_err()
                    .to_string()
                    .contains("kinematic")
            );
        }

        fn a_snapshot_keeps_the_pose_that_a_body_is_to_reach() {
            let [mut first, mut second] = [(); 2].map(|()| rigid(&[&body("a", CUBE, "motion = 'kinematic'")]));
            first.move_to(first.id("a"), Vec3::X, Quat::IDENTITY).unwrap();
            second.restore(&first.snapshot().unwrap()).unwrap();
            near(second.run(0.5).state("a").position, Vec3::X, 1e-5);
        }
    }

    mod both {
        fn a_push_and_a_twist_give_their_momenta(backend: &Backend) {
            for shape in [
                "shape = { kind = 'box', size = [1, 0.5, 0.3] }",
                "shape = { kind = 'sphere', radius = 0.4, subdivisions = 3 }",
            ] {
                let mut world = start(
                    backend,
                    &[WEIGHTLESS, "[[soft]]\nposition = [1, 2, 0]\nmass = 3\nsupport = 'shape-rotating'", shape],
                );
                let id = world.run(0.05).soft_bodies()[0];
                let (impulse, at, twist) = (Vec3::new(1.0, 0.5, -2.0), Vec3::new(1.3, 2.1, 0.0), Vec3::Y * 0.2);
                world.push_soft(id, impulse, Some(at)).and_then(|()| world.twist_soft(id, twist)).unwrap();
                world.push_soft(id, Vec3::Z, None).unwrap();
                let wanted = [impulse + Vec3::Z, at.cross(impulse) + twist + Vec3::new(1.0, 2.0, 0.0).cross(Vec3::Z)];
                for (seconds, tolerance) in [(0.0, 1e-3), (0.3, 0.03)] {
                    momenta(world.run(seconds), id)
                        .into_iter()
                        .zip(wanted)
                        .for_each(|(got, wanted)| near(got, wanted, tolerance));
                }
            }
        }

        fn a_push_wakes_a_jelly_and_throws_it_into_a_crate(backend: &Backend) {
            let target = body("crate", "{ kind = 'box', size = 0.4 }", "position = [0.9, 0.2, 0]; mass = 0.5");
            let mut world =
                start(backend, &[VACUUM, FLOOR, &target, &jelly("jelly", "position = [0, 0.3, 0]; drag = 20")]);
            assert!(world.run(3.0).first_soft().asleep);
            world
                .set("jelly.drag", 0)
                .and_then(|()| world.push_soft(world.soft_bodies()[0], Vec3::X * 24.0, None))
                .unwrap();
            assert!(world.run(0.15).state("crate").velocity.x > 4.0);
        }

        fn a_placed_jelly_keeps_its_motion_skips_a_wall_and_meets_what_is_there(backend: &Backend) {
            let wall = body("wall", "{ kind = 'box', size = [0.2, 9, 9] }", "position = [5, 0, 0]; motion = 'static'");
            let target = body("crate", "{ kind = 'box', size = 0.4 }", "position = [20, 0, 0.6]; mass = 1");
            let mut world = start(backend, &[WEIGHTLESS, &wall, &target, &jelly("jelly", "velocity = [0, 0, 3]")]);
            world.place_soft(world.soft_bodies()[0], Vec3::X).unwrap();
            let id = world.run(0.2).soft_bodies()[0];
            world.place_soft(id, Vec3::X * 20.0).unwrap();
            near(world.first_soft().center, [20.0, 0.0, 0.0], 1e-4);
            near(momenta(&mut world, id)[0], [0.0, 0.0, 6.0], 1e-3);
            let pushed = world.run(0.3).state("crate").velocity;
            assert!(pushed.z > 1.9, "{pushed}");
            near(momenta(&mut world, id)[0] + pushed, [0.0, 0.0, 6.0], 0.05);
        }

        fn a_cut_flag_and_a_dented_solid_are_reset_whole_and_go_on_as_new_ones_do(backend: &Backend) {
            let flag = "shape = { kind = 'sheet', size = 1, resolution = 8 }\npins = { points = [0, 7] }";
            let clay = "shape = { kind = 'box', size = 0.5, resolution = 3 }\nsupport = { method = 'tetrahedra', resolution = 2 }\nyield_strength = 300";
            for keys in [flag, clay] {
                let at = |pose: &str| start(backend, &[VACUUM, FLOOR, "[[soft]]", pose, keys]);
                let (mut used, mut new) =
                    (at("position = [0, 1.5, 0]"), at("position = [3, 2, 1]\nrotation = [0, 90, 0]"));
                let id = used.run(0.1).soft_bodies()[0];
                if keys == flag {
                    assert!(used.cut(id, Blade::Plane { position: Vec3::X * 0.03, normal: Vec3::X }).unwrap() > 0);
                    assert!(used.place_soft(id, Vec3::ZERO).unwrap_err().to_string().contains("pins"));
                }
                used.run(0.9)
                    .reset_soft(id, Vec3::new(3.0, 2.0, 1.0), Quat::from_rotation_y(std::f32::consts::FRAC_PI_2))
                    .unwrap();
                for (seconds, tolerance) in [(0.0, 1e-5), (0.3, 2e-3)] {
                    let (got, wanted) = (points(used.run(seconds), id), points(new.run(seconds), id));
                    assert_eq!(got.len(), wanted.len());
                    got.iter().zip(wanted).for_each(|(got, wanted)| near(got.position, wanted.position, tolerance));
                }
                new.restore(&used.snapshot().unwrap()).unwrap_err();
                let mut same = at("position = [0, 1.5, 0]");
                same.restore(&used.snapshot().unwrap()).unwrap();
                assert_eq!(same.run(0.2).hash().unwrap(), used.run(0.2).hash().unwrap());
            }
        }
    }
);
