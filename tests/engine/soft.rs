//! Springs, pins, damping, gas and shape matching.

use std::f64::consts::TAU;

use pliant::glam::{DVec3, Vec3};
use pliant::{Backend, SoftPoint, World};

use crate::harness::*;

/// A mass of 0.5 kg, a metre from a pin.
const PENDULUM: &str = "[soft]\nshape = { kind = 'points', positions = [[0, 0, 0], [0, -1, 0]], springs = [[0, 1]] }\n\
                        pins = [{ points = [0] }]\nmass = 1";

fn points(world: &mut World) -> Vec<SoftPoint> {
    world.soft(world.soft_bodies()[0]).unwrap().points().collect()
}

/// A ball of one patch, and one of several, which other kernels step.
fn balls() -> [String; 2] {
    [2, 3].map(|n| format!("[soft]\nshape = {{ kind = 'sphere', radius = 0.5, subdivisions = {n} }}\nmass = 2"))
}

fn angular_momentum(world: &mut World) -> DVec3 {
    let center = world.first_soft().center.as_vec3();
    points(world).iter().map(|point| ((point.position - center).cross(point.velocity) * point.mass).as_dvec3()).sum()
}

tests!(
    mod both {
        fn a_mass_on_a_spring_keeps_time_about_its_sag(backend: &Backend) {
            let mut world = start(backend, &[VACUUM, PENDULUM, "stiffness = 50\ndamping = 0"]);
            let heights = world.trace(2.5, |world| f64::from(points(world)[1].position.y));
            near(period(&heights, -1.0 - 0.5 * G / 50.0) / 60.0, TAU * 0.1, 0.003);
            near(heights.iter().copied().fold(0.0, f64::min), -1.0 - G / 50.0, 0.005);
            assert_eq!(points(&mut world)[0].position, Vec3::ZERO);
        }

        fn a_rope_hangs_as_a_catenary(backend: &Backend) {
            // 2 m of rope between pins 1.6 m apart: 2a·sinh(0.8/a) = 2 gives a = 0.6764, and a sag of 0.5309 m.
            let rope = "[soft]\nshape = { kind = 'rope', from = [-1, 0, 0], to = [1, 0, 0], points = 31 }\n\
                        stretch = [0.8, 1, 1]\npins = [{ points = [0, 30] }]\ndrag = 4";
            near(start(backend, &[VACUUM, rope]).run(4.0).first_soft().min.y, -0.5309, 0.005);
        }

        fn damping_stills_vibration_but_not_flight_or_spin(backend: &Backend) {
            for ball in balls() {
                let keys = "stiffness = 50\ndamping = 20\nvelocity = [1, 2, 3]\nspin = [0, 1, 0]\nsupport = 'shape-rotating'\nstretch = [1, 0.8, 1]";
                let mut world = start(backend, &[WEIGHTLESS, &ball, keys]);
                let (before, strain) = (angular_momentum(&mut world), world.report().unwrap().energy.elastic);
                near(world.run(0.6).first_soft().velocity, [1.0, 2.0, 3.0], 1e-3);
                near(angular_momentum(&mut world), before, 0.01 * before.length());
                assert!(world.report().unwrap().energy.elastic < 1e-3 * strain);
            }
        }

        fn a_spinning_body_keeps_its_angular_momentum(backend: &Backend) {
            for ball in balls() {
                let mut world = start(backend, &[WEIGHTLESS, &ball, "spin = [0, 12, 0]\nsupport = 'shape-rotating'"]);
                let before = angular_momentum(&mut world);
                near(angular_momentum(world.run(1.0)), before, 0.005 * before.length());
            }
        }

        fn a_body_far_from_the_origin_falls_as_one_near_it(backend: &Backend) {
            let end = start(backend, &[VACUUM, &balls()[0], "position = [3000, 3000, 0]\nsupport = 'pressure-gas'"])
                .run(1.0)
                .first_soft();
            near(end.velocity, [0.0, -G, 0.0], 2e-3);
            near(end.center.y, 3000.0 - G / 2.0, 0.02);
        }

        fn a_gas_with_no_springs_reaches_its_volume_ratio(backend: &Backend) {
            for ball in balls() {
                let keys = "stiffness = 0\ndrag = 20\nsupport = { method = 'pressure-gas', bulk_modulus = 500, volume_ratio = 1.5 }";
                let mut world = start(backend, &[WEIGHTLESS, &ball, keys]);
                let rest = world.first_soft().volume;
                near(world.run(0.6).first_soft().volume / rest, 1.5, 0.01);
            }
        }

        fn gas_pressure_balances_the_springs(backend: &Backend) {
            // Under a uniform stretch s the springs hold E ∝ (s − 1)², so 3·p·V = s·dE/ds = 2·E·s / (s − 1).
            let ball = "[soft]\nshape = { kind = 'sphere', radius = 1, subdivisions = 0 }\nmass = 1\nstiffness = 100\ndrag = 15\n\
                        support = { method = 'pressure-gas', bulk_modulus = 100, volume_ratio = 2 }";
            let mut world = start(backend, &[WEIGHTLESS, ball]);
            let rest = world.first_soft().volume;
            let volume = world.run(2.0).first_soft().volume;
            let (stretch, edge) = ((volume / rest).cbrt(), 1.0 / (TAU / 5.0).sin());
            let tension = 30.0 * 100.0 * edge * edge * (stretch - 1.0) * stretch;
            near(3.0 * 100.0 * (2.0 * rest - volume) / tension, 1.0, 0.02);
        }

        fn shape_matching_rings_at_its_frequency(backend: &Backend) {
            for ball in balls() {
                let keys = "stiffness = 0\ndamping = 0\nstretch = [1, 0.8, 1]\nsupport = { method = 'shape-rotating', frequency = 3 }";
                let heights =
                    start(backend, &[WEIGHTLESS, &ball, keys]).trace(0.7, |world| f64::from(world.first_soft().max.y));
                near(period(&heights, 0.5), 20.0, 0.2);
            }
        }

        fn friction_holds_a_soft_box_on_a_gentle_slope_and_not_on_a_steep_one(backend: &Backend) {
            let slab = "[soft]\nshape = { kind = 'box', size = [1, 0.2, 1] }\nposition = [0, 0.11, 0]\nsupport = 'shape-rotating'";
            let speed = |degrees| start(backend, &[&slope(degrees), FLOOR, slab]).run(1.5).first_soft().velocity.x;
            near(speed(15.0), 0.0, 0.01);
            near(speed(45.0), 1.5 * G * 0.5f64.sqrt() * 0.5, 0.1);
        }

        fn a_dropped_ball_squashes_and_recovers(backend: &Backend) {
            let keys = "position = [0, 2, 0]\ndamping = 8\nsupport = ['pressure-gas', 'shape-rotating']";
            let mut world = start(backend, &[VACUUM, FLOOR, &balls()[0], keys]);
            let samples = world.trace(2.5, Run::first_soft);
            let heights: Vec<f32> = samples.iter().map(|ball| ball.max.y - ball.min.y).collect();
            assert!(samples.iter().all(|ball| ball.min.y > 0.009));
            assert!(heights.iter().any(|&height| height < 0.88));
            near(heights[heights.len() - 1], 1.0, 0.05);
        }

        fn a_body_that_starts_sunk_in_the_floor_is_not_thrown(backend: &Backend) {
            let mut world =
                start(backend, &[VACUUM, FLOOR, &balls()[0], "position = [0, 0.3, 0]\nsupport = 'pressure-gas'"]);
            assert!(world.trace(1.0, |world| world.first_soft().center.y).iter().all(|&height| height < 0.75));
            assert!(world.first_soft().min.y > 0.0);
        }

        fn light_stiff_cloth_stays_finite_and_is_reported(backend: &Backend) {
            let cloth = "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 20 }\nmass = 1e-3\nstiffness = 1e9\n\
                         pins = [{ min = [-1, -1, -0.5], max = [1, 1, -0.5] }]";
            let report = start(backend, &["world.substeps = 8", cloth]).run(0.5).report().unwrap();
            assert!(report.soft[0].1.max_speed < 10.0 && report.soft[0].1.min.y > -1.1);
            assert!(report.warnings.len() == 1 && report.warnings[0].contains("stiffness"), "{:?}", report.warnings);
        }

        fn a_level_sheet_falls_at_its_terminal_speed(backend: &Backend) {
            let sheet = "soft = { shape = { kind = 'sheet', size = 1, resolution = 2 }, mass = 0.1 }";
            near(start(backend, &[sheet]).run(1.0).first_soft().velocity.y, -(0.1 * G / 0.6).sqrt(), 0.1);
        }
    }

    mod plain {
        fn substeps_follow_stiffness() {
            let substeps =
                |stiffness| start(&Backend::CPU, &[PENDULUM, &format!("stiffness = {stiffness}")]).substeps();
            assert_eq!(["1", "1e4", "1e9", "inf"].map(substeps), [10, 17, 40, 20]);
        }
    }
);
