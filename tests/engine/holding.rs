//! Contact under load, at speed and at corners, with the default settings.

use pliant::glam::{DVec3, Quat, Vec3, Vec3Swizzles};
use pliant::{Backend, World};

use crate::harness::*;

/// A square sheet that is pinned all round.
pub fn held_sheet(side: f32, points: u32, keys: &str) -> String {
    let is_on_rim = |point: &u32| [point % points, point / points].iter().any(|along| [0, points - 1].contains(along));
    let rim: Vec<_> = (0..points * points).filter(is_on_rim).collect();
    format!(
        "[[soft]]\nshape = {{ kind = 'sheet', size = {side}, resolution = {points} }}\npins = [{{ points = {rim:?} }}]\n{keys}"
    )
}

pub fn positions(world: &mut World, index: usize) -> Vec<Vec3> {
    world.soft(world.soft_bodies()[index]).unwrap().points().map(|point| point.position).collect()
}

pub fn particles(world: &mut World) -> Vec<Vec3> {
    world.emitter(world.emitters()[0]).unwrap().particles().map(|particle| particle.position).collect()
}

fn most(values: Vec<f32>) -> f32 {
    values.into_iter().fold(f32::MIN, f32::max)
}

tests! {
    mod both {
        fn a_light_sheet_catches_a_heavy_ball_and_then_takes_its_usual_substeps(backend: &Backend) {
            let ball = body("ball", &sphere(0.06), "position = [0.01, 0.37, 0.02]; mass = 4");
            let mut world = start(backend, &[VACUUM, &ball, &held_sheet(1.0, 17, "")]);
            let usual = world.substeps();
            let depth = most(world.trace(0.45, |world| -world.state("ball").position.y));
            assert!((-0.06..0.2).contains(&depth) && world.substeps() > usual, "{depth}");
            world.remove_body(world.id("ball")).unwrap();
            assert_eq!(world.run(0.55).substeps(), usual);
        }

        fn a_weight_does_not_sink_into_a_cloth_on_the_floor_or_creep_on_it(backend: &Backend) {
            let weight = body("weight", "{ kind = 'box', size = 0.2 }", "position = [0.01, 0.11, 0.02]; mass = 10");
            let cloth = "[[soft]]\nshape = { kind = 'sheet', size = 0.6, resolution = 9 }\nposition = [0, 0.005, 0]\nthickness = 0.005";
            let mut world = start(backend, &[&slope(10.0), FLOOR, &weight, cloth]);
            // It is 7,500 times as heavy as a point.
            let settled = world.run(0.4).state("weight").position;
            near(settled.y, 0.11, 5e-4);
            near(world.run(0.4).state("weight").position, settled, 5e-4);
        }

        fn a_slick_cloth_is_pulled_from_under_a_bottle_and_leaves_it_standing(backend: &Backend) {
            let outline = "[[0, -0.15], [0.04, -0.15], [0.04, 0.03], [0.015, 0.09], [0.015, 0.15], [0, 0.15]]";
            let bottle = body("bottle", &format!("{{ kind = 'lathe', outline = {outline} }}"), "position = [0.01, 0.156, 0.013]; mass = 1");
            let hand = body("hand", &sphere(0.01), "position = [0.6, 0.1, 0]; motion = 'kinematic'; velocity = [2.5, 0, 0]; collides = false");
            let cloth = "[[soft]]\nshape = { kind = 'sheet', size = 0.7, resolution = 15 }\nposition = [0, 0.003, 0]\nthickness = 0.003
                         friction = 0\npins = [{ min = [0.34, 0, -1], max = [1, 1, 1], body = 'hand' }]";
            let mut world = start(backend, &[VACUUM, FLOOR, &bottle, &hand, cloth]);
            // All that it can gain is from dropping off the cloth.
            let fastest = most(world.trace(0.5, |world| world.state("bottle").velocity.length()));
            assert!(f64::from(fastest) < 1.1 * (2.0 * G * 0.006).sqrt(), "{fastest}");
            near(world.state("bottle").position, [0.01, 0.15, 0.013], 0.01);
            assert!(world.first_soft().min.x > 0.5);
        }

        fn a_table_s_corners_and_edges_stay_under_a_coarse_cloth(backend: &Backend) {
            let cloth = "[[soft]]\nshape = { kind = 'sheet', size = 2, resolution = 7 }\nposition = [0, 0.55, 0]\nthickness = 0.01\ndrag = 2
                         bending = 0\nstiffness = 30";
            for shape in [CUBE, MESH_CUBE] {
                let mut world = start(backend, &[&body("table", shape, "rotation = [0, 25, 0]; motion = 'static'"), cloth]);
                let (corners, back) = (positions(world.run(0.8), 0), Quat::from_rotation_y(-25f32.to_radians()));
                let shares = (0..=24).flat_map(|i| (0..=24 - i).map(move |j| [i, j, 24 - i - j].map(|part| part as f32 / 24.0)));
                for triangle in world.soft(world.soft_bodies()[0]).unwrap().triangles() {
                    for share in shares.clone() {
                        let place: Vec3 = (0..3).map(|corner| corners[triangle[corner] as usize] * share[corner]).sum();
                        assert!((back * place).abs().max_element() > 0.5, "{place} is in the table");
                    }
                }
                assert!(world.first_soft().min.y < 0.2);
            }
        }

        fn a_rope_and_a_strip_catch_on_a_rope_between_its_points(backend: &Backend) {
            let line = "[[soft]]\nshape = { kind = 'rope', from = [-1, 0, 0], to = [1, 0, 0], points = 6 }\npins = [{ points = [0, 5] }]";
            for shape in ["{ kind = 'rope', from = [0, 0, -1], to = [0, 0, 1], points = 10 }", "{ kind = 'sheet', size = [0.1, 2], resolution = [2, 10] }"] {
                let dropped = format!("[[soft]]\nshape = {shape}\nposition = [0, 0.1, 0]\ndrag = 2\nbending = 0");
                let [(_, line), (_, dropped)] = start(backend, &[VACUUM, line, &dropped]).run(0.9).report().unwrap().soft[..] else { panic!() };
                assert!(dropped.max.y > line.min.y && dropped.min.y < -0.7, "{dropped:?}");
            }
        }

        fn what_starts_inside_a_closed_body_is_pushed_out_gently(backend: &Backend) {
            let ball = |radius: f32, x: f32| {
                format!("[[soft]]\nshape = {{ kind = 'sphere', radius = {radius}, subdivisions = 1 }}\nposition = [{x}, 0.01, 0]\nsupport = 'shape-rotating'")
            };
            // The small one touches no triangle of the other.
            for radius in [0.25, 0.08] {
                let mut world = start(backend, &[WEIGHTLESS, &ball(0.25, 0.0), &ball(radius, 0.07)]);
                let fastest = most(world.trace(1.6, |world| world.report().unwrap().soft[1].1.max_speed));
                let [(_, first), (_, second)] = world.report().unwrap().soft[..] else { panic!() };
                assert!(first.center.distance(second.center) > f64::from(0.25 + radius) && fastest < 1.0, "{radius}: {fastest}");
                near(first.velocity * f64::from(first.mass) + second.velocity * f64::from(second.mass), DVec3::ZERO, 1e-2);
            }
        }

        fn a_cape_stays_outside_its_wearer_and_a_rope_from_its_centre_does_not_fight_it(backend: &Backend) {
            let wearer = body("wearer", &sphere(0.3), "motion = 'kinematic'; velocity = [0.5, 0, 0]");
            let cape = "[[soft]]\nshape = { kind = 'sheet', size = 1, resolution = 11 }\nposition = [0, 0.31, 0]\nvelocity = [0.5, 0, 0]
                        pins = [{ points = [60], body = 'wearer' }]";
            let rope = "[[soft]]\nshape = { kind = 'rope', from = [0, 0, 0], to = [0, -1, 0], points = 11 }\nvelocity = [0.5, 0, 0]
                        layers = [1]\ncollides_with = [0]\npins = [{ points = [0], body = 'wearer' }]";
            let mut world = start(backend, &[VACUUM, &wearer, cape, rope]);
            let center = world.run(0.6).state("wearer").position;
            near(-most(positions(&mut world, 0).iter().map(|point| -point.distance(center)).collect()), 0.31, 0.004);
            assert!(world.first_soft().min.y < 0.1);
            for (point, index) in positions(&mut world, 1).into_iter().zip(0u8..) {
                near(point, center - Vec3::Y * 0.1 * f32::from(index), 2e-3);
            }
        }

        fn no_fast_grain_crosses_a_sheet(backend: &Backend) {
            let grains = "[[emitter]]\ncount = 1500\nposition = [0, 2, 0]\nspread = [1, 1, 1]\nvelocity = [0, -120, 0]\npushes = true";
            let mut world = start(backend, &[WEIGHTLESS, &held_sheet(4.0, 17, "mass = 20"), grains]);
            assert_eq!(particles(world.run(0.15)).iter().filter(|grain| grain.y > -1.0).count(), 1500);
        }

        fn no_grain_that_is_born_just_above_a_sheet_crosses_it(backend: &Backend) {
            let grains = "[[emitter]]\ncount = 80\nrate = 1000\nposition = [0, 0.1, 0]\nspread = [0.3, 0, 0.3]\nvelocity = [0, -10, 0]\nmass = 1e-4\npushes = true";
            let mut world = start(backend, &[WEIGHTLESS, &held_sheet(1.0, 9, ""), grains]);
            assert_eq!(particles(world.run(0.15)).iter().filter(|grain| grain.y > -0.1).count(), 80);
        }

        fn no_grain_leaks_from_a_wide_drum_that_spins_fast(backend: &Backend) {
            let lathe = "{ kind = 'lathe', outline = [[0, -0.1], [1, -0.1], [1, 0.1], [0, 0.1]] }";
            let drum = body("drum", lathe, "motion = 'kinematic'; spin = [0, 140, 0]");
            let grains = "[[emitter]]\ncount = 16\nposition = [0.8, 0, 0]\nspread = [0.1, 0.08, 0.1]\nself_collides = true";
            let mut world = start(backend, &[VACUUM, &drum, grains]);
            assert_eq!(particles(world.run(0.5)).iter().filter(|own| own.xz().length() < 1.0 && own.y.abs() < 0.1).count(), 16);
            assert!(world.first_emitter().max_speed > 100.0);
        }

        fn no_particle_leaks_from_a_drum_that_turns_a_radian_in_a_step(backend: &Backend) {
            let drum = body("drum", MESH_CUBE, "motion = 'kinematic'; spin = [0, 0, 65]");
            let mut world = start(backend, &[VACUUM, &drum, "[[emitter]]\ncount = 300\nspread = [0.4, 0.4, 0.4]\nradius = 0.001"]);
            assert_eq!(particles(world.run(1.0)).iter().filter(|own| own.xy().length() < 0.71 && own.z.abs() < 0.5).count(), 300);
        }

        fn a_lively_solid_gains_no_energy_from_the_floor(backend: &Backend) {
            let solid = "[[soft]]\nshape = { kind = 'sphere', radius = 0.2 }\nposition = [0, 0.6, 0]\nsupport = 'tetrahedra'\nrestitution = 1";
            let mut world = start(backend, &[VACUUM, FLOOR, "restitution = 1", solid]);
            let first = total_energy(&mut world);
            assert!(world.trace(0.45, total_energy).into_iter().all(|energy| energy < 1.01 * first));
            assert!(world.first_soft().velocity.y > 0.5);
        }

        fn grains_that_are_born_at_one_point_drift_apart(backend: &Backend) {
            let mut world = start(backend, &[WEIGHTLESS, "[[emitter]]\ncount = 1500\nradius = 0.004\nself_collides = true"]);
            let grains = world.run(0.1).first_emitter();
            // They would fill a cube of 9 cm.
            assert!((grains.max - grains.min).min_element() > 0.03 && grains.max_speed < 5.0, "{grains:?}");
            assert_eq!(world.report().unwrap().warnings, [""; 0]);
        }
    }

    mod plain {
        fn a_heavy_ball_never_bounces_off_a_sheet_higher_than_it_fell() {
            for mass in [5, 20] {
                let ball = body("ball", &sphere(0.1), &format!("position = [0, 0.2, 0]; mass = {mass}"));
                let heights = rigid(&[&ball, &held_sheet(1.0, 16, "")]).trace(2.5, |world| world.state("ball").position.y);
                assert!(most(heights[30..].to_vec()) < 0.2, "{mass}");
            }
        }

        fn a_hundred_thousand_grains_at_one_point_take_no_more_than_their_own_memory() {
            // Each pair's contact would be 5·10⁹ of them, which no machine holds.
            let mut world = rigid(&["[[emitter]]\ncount = 100_000\nself_collides = true"]);
            assert_eq!(world.run(0.03).first_emitter().alive, 100_000);
        }

        fn a_scene_that_needs_more_memory_than_there_is_gets_an_error() {
            if !cfg!(target_os = "linux") {
                return;
            }
            let cloth = "[[soft]]\nshape = { kind = 'sheet', size = 2, resolution = 2000 }";
            let grains = |count| format!("[[emitter]]\ncount = {count}\nspread = [9, 9, 9]\nself_collides = true");
            let dense = "[[soft]]\nshape = { kind = 'sheet', size = 0.1, resolution = 150 }\nthickness = 1e-4\nself_collides = true";
            let folder = tempfile::tempdir().unwrap();
            for scene in [cloth, &grains(10_000_000), &grains(2_000_000), &grains(1_000_000), dense] {
                std::fs::write(folder.path().join("large.toml"), scene).unwrap();
                let limited = "ulimit -d 200000 && exec \"$0\" run large.toml --backend cpu --threads 1 --steps 1";
                let mut command = std::process::Command::new("sh");
                let output = command.args(["-c", limited, env!("CARGO_BIN_EXE_pliant")]).current_dir(&folder).output().unwrap();
                let said = String::from_utf8_lossy(&output.stderr);
                assert!(output.status.code() == Some(1) && said.contains("out of memory"), "{scene}: {said}");
            }
        }
    }
}
