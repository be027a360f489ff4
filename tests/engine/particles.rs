//! Emitters, force generators, the air, and particles against solids.

use std::f64::consts::PI;

use pliant::glam::{Vec3, Vec3Swizzles};
use pliant::{Backend, Particle, World};

use crate::harness::*;

fn particles(world: &mut World) -> Vec<Particle> {
    world.emitter(world.emitters()[0]).unwrap().particles().collect()
}

fn share(all: &[Particle], holds: impl Fn(&Particle) -> bool) -> f64 {
    all.iter().filter(|particle| holds(particle)).count() as f64 / all.len() as f64
}

tests!(
    mod both {
        fn flight_is_an_exact_parabola_with_gravity_on_off_and_inverted(backend: &Backend) {
            for scale in [1.0, 0.0, -1.0] {
                let emitter = format!("emitter = {{ count = 1, velocity = [2, 7, -1], gravity_scale = {scale} }}");
                let end =
                    start(backend, &["world = { air_density = 0, step_rate = 24 }", &emitter]).run(1.5).first_emitter();
                near(end.center, [3.0, 10.5 - scale * G * 1.125, -1.5], 1e-4);
            }
        }

        fn a_burst_at_birth_has_one_speed_and_no_favourite_direction(backend: &Backend) {
            let emitter = "emitter = { count = 20000, forces = [{ kind = 'burst', speed = 3 }] }";
            let all = particles(start(backend, &[WEIGHTLESS, emitter]).run(0.1));
            assert!(all.iter().all(|particle| (particle.velocity.length() - 3.0).abs() < 1e-3));
            for axis in Vec3::AXES {
                near(share(&all, |particle| particle.velocity.dot(axis) > 1.5), 0.25, 0.015);
            }
        }

        fn a_timed_burst_fires_once_and_fades_with_distance(backend: &Backend) {
            let force = "force = { kind = 'burst', speed = 8, time = 0.5, range = 4 }";
            let mut world = start(backend, &[WEIGHTLESS, force, "emitter = { count = 1, position = [1, 0, 0] }"]);
            near(world.run(0.45).first_emitter().velocity, Vec3::ZERO, 0.0);
            near(world.run(1.0).first_emitter().velocity, Vec3::X * 6.0, 1e-4);
        }

        fn wind_carries_through_drag(backend: &Backend) {
            let parts =
                [WEIGHTLESS, "force = { kind = 'wind', velocity = [0, 0, 5] }", "emitter = { count = 1, drag = 3 }"];
            near(start(backend, &parts).run(0.5).first_emitter().velocity.z, 5.0 * (1.0 - (-1.5f64).exp()), 1e-3);
        }

        fn gusts_blow_at_their_stated_speed(backend: &Backend) {
            let parts = [
                WEIGHTLESS,
                "force = { kind = 'wind', turbulence = 2 }",
                "emitter = { count = 20000, spread = 40, drag = 500 }",
            ];
            let all = particles(start(backend, &parts).run(0.2));
            let mean_square =
                all.iter().map(|particle| particle.velocity.length_squared()).sum::<f32>() / all.len() as f32;
            near(mean_square.sqrt(), 2.0, 0.1);
        }

        fn terminal_speed_balances_weight_buoyancy_and_drag(backend: &Backend) {
            for mass in [0.02, 0.003] {
                let emitter = format!("emitter = {{ count = 1, radius = 0.1, mass = {mass} }}");
                let excess = (mass - 1.2 * 4.0 / 3.0 * PI * 1e-3) * G;
                let want = -excess.signum() * (excess.abs() / (0.5 * 1.2 * 0.47 * PI * 0.01)).sqrt();
                near(start(backend, &[&emitter]).run(5.0).first_emitter().velocity.y, want, 0.01);
            }
        }

        fn a_vortex_turns_by_the_right_hand_pulls_and_lifts(backend: &Backend) {
            let force = "force = { kind = 'vortex', strength = 3, pull = 2, lift = 1 }";
            let end = start(backend, &[WEIGHTLESS, force, "emitter = { count = 1, position = [100, 0, 0] }"])
                .run(0.5)
                .first_emitter();
            near(end.velocity, [-1.0, 0.5, -1.5], 0.005);
        }

        fn an_orbit_around_an_attractor_keeps_its_radius(backend: &Backend) {
            let emitter = "emitter = { count = 1, position = [2, 0, 0], velocity = [0, 4, 0] }";
            let mut world = start(backend, &[WEIGHTLESS, "force = { kind = 'attractor', strength = 8 }", emitter]);
            near(world.run(10.0).first_emitter().center.length(), 2.0, 0.003);
        }

        fn each_force_can_be_switched_off_alone(backend: &Backend) {
            let own = "emitter = { count = 1, forces = [{ kind = 'vortex', lift = 2, axis = [1, 0, 0] }] }";
            for (off, want) in [(0, Vec3::X * 2.0), (1, Vec3::Y * 3.0)] {
                let mut world = start(backend, &[WEIGHTLESS, "force = { kind = 'vortex', lift = 3 }", own]);
                let (force, _) = world.forces().nth(off).unwrap();
                world.set_force_enabled(force, false).unwrap();
                near(world.run(1.0).first_emitter().velocity, want, 1e-4);
            }
        }

        fn a_stream_is_evenly_spaced_between_steps(backend: &Backend) {
            let all = particles(
                start(backend, &[WEIGHTLESS, "emitter = { count = 900, rate = 700, velocity = [7, 0, 0] }"]).run(1.0),
            );
            assert_eq!(all.len(), 701);
            all.windows(2).for_each(|pair| near(pair[0].position.x - pair[1].position.x, 0.01, 1e-4));
        }

        fn spawn_variance_makes_births_late_but_keeps_their_order(backend: &Backend) {
            let emitter = "emitter = { count = 500, rate = 1000, spawn_variance = 1, velocity = [1, 0, 0] }";
            let all = particles(start(backend, &[WEIGHTLESS, emitter]).run(1.0));
            let lateness = |particle: &Particle| (1.0 - particle.position.x) * 1000.0 - particle.number as f32;
            assert!(all.iter().all(|particle| (-0.01..1.01).contains(&lateness(particle))));
            near(share(&all, |particle| lateness(particle) < 0.5), 0.5, 0.08);
        }

        fn particles_die_loop_reset_and_end(backend: &Backend) {
            for (keys, seconds, alive, born) in [
                ("rate = 100, lifetime = 0.255", 0.5, 26, 51),
                ("rate = 100, lifetime = 0.255", 2.0, 0, 100),
                ("rate = 100, loop = true", 2.0, 100, 201),
                ("lifetime = 0.4, loop = true", 1.0, 100, 300),
                ("rate = 100, reset_after = 0.7", 1.0, 31, 101),
                ("rate = 100, loop = true, destroy_after = 0.5", 1.0, 0, 50),
            ] {
                let end =
                    start(backend, &[&format!("emitter = {{ count = 100, {keys} }}")]).run(seconds).first_emitter();
                assert_eq!((end.alive, end.born), (alive, born), "{keys}");
            }
        }

        fn a_cone_and_the_variances_fill_their_ranges(backend: &Backend) {
            let emitter = "[emitter]\ncount = 20000\nvelocity = [4, 0, 0]\ncone = 60\nspeed_variance = 0.5\nsize_variance = 0.4\n\
                           lifetime = 1\nlifetime_variance = 0.5";
            let mut world = start(backend, &[WEIGHTLESS, emitter]);
            let all = particles(world.run(0.1));
            assert!(
                all.iter().all(|p| p.velocity.normalize().x > 0.499 && (1.99..6.01).contains(&p.velocity.length()))
            );
            near(share(&all, |particle| particle.velocity.normalize().x > 0.75), 0.5, 0.02);
            near(share(&all, |particle| particle.velocity.length() > 5.0), 0.25, 0.02);
            near(share(&all, |particle| particle.radius < 0.008), 0.25, 0.02);
            near(world.run(1.15).first_emitter().alive as f64 / 20000.0, 0.25, 0.02);
        }

        fn births_fill_a_shape_evenly(backend: &Backend) {
            let born = |shape: &str| {
                particles(&mut start(backend, &[&format!("emitter = {{ count = 20000, shape = {shape} }}")]))
            };
            near(
                share(&born("{ kind = 'sphere', radius = 2 }"), |particle| particle.position.length() < 1.0),
                0.125,
                0.01,
            );
            near(
                share(&born("{ kind = 'capsule', radius = 1, length = 2 }"), |particle| {
                    particle.position.y.abs() < 1.0
                }),
                0.6,
                0.015,
            );
            let outer = share(&born("{ kind = 'torus', radius = 2, tube = 1 }"), |particle| {
                particle.position.xz().length() > 2.0
            });
            near(outer, 0.5 + 1.0 / (3.0 * PI), 0.015);
        }

        fn a_bounce_rises_to_restitution_squared_at_any_rate(backend: &Backend) {
            for rate in [30, 240] {
                let world = format!("world = {{ air_density = 0, step_rate = {rate} }}");
                let emitter = "emitter = { count = 1, position = [0, 2.01, 0], restitution = 1 }";
                let mut world = start(backend, &[&world, emitter, FLOOR, "restitution = 0.4"]);
                let energy = world.run(1.0).report().unwrap().energy;
                near((energy.kinetic + energy.potential) / (0.001 * G) - 0.01, 2.0 * 0.49, 0.002);
            }
        }

        fn particles_rest_on_planes_boxes_and_spheres(backend: &Backend) {
            for shape in ["'plane'", "{ kind = 'box', size = 2 }", "{ kind = 'sphere', radius = 1 }"] {
                let sunk = if shape == "'plane'" { 0 } else { -1 };
                let body = format!("body = {{ shape = {shape}, position = [0, {sunk}, 0], motion = 'static' }}");
                let emitter =
                    "emitter = { count = 9, position = [0, 1, 0], spread = [1e-3, 0.5, 1e-3], restitution = 0.6 }";
                let end = start(backend, &[VACUUM, &body, emitter]).run(4.0).first_emitter();
                near(end.max_speed, 0.0, 1e-3);
                near(end.center.y, 0.01, 3e-4);
            }
        }

        fn friction_holds_on_a_gentle_slope_and_slows_on_a_steep_one(backend: &Backend) {
            let end = |degrees| {
                start(backend, &[&slope(degrees), "emitter = { count = 1, position = [0, 0.01, 0] }", FLOOR])
                    .run(1.0)
                    .first_emitter()
            };
            near(end(25.0).center.x, 0.0, 1e-4);
            near(end(45.0).velocity.x, G * 0.5f64.sqrt() * 0.5, 0.01);
        }

        fn a_particle_rides_a_turntable_without_drifting(backend: &Backend) {
            let table = body("table", CUBE, "position = [0, -0.5, 0]; motion = 'kinematic'; spin = [0, 2, 0]");
            let rider = "[emitter]\ncount = 1\nposition = [0.3, 0.01, 0]\nvelocity = [0, 0, -0.6]";
            near(start(backend, &[VACUUM, &table, rider]).run(6.0).first_emitter().center.xz().length(), 0.3, 0.003);
        }

        fn particles_slide_over_the_seams_between_boxes(backend: &Backend) {
            let keys =
                "position = [0, -0.5, 0]; motion = 'static'; repeat = { count = [9, 1, 1], spacing = [1, 0, 0] }";
            let sliders =
                "[emitter]\nposition = [0, 0.01, 0]\nspread = [0.4, 0, 0.4]\nvelocity = [3, 0, 0]\nfriction = 0";
            let end = start(backend, &[VACUUM, &body("tile", CUBE, keys), sliders]).run(2.0).first_emitter();
            near(end.velocity, [3.0, 0.0, 0.0], 1e-3);
        }

        fn the_living_land_beside_the_dead_and_the_newly_born(backend: &Backend) {
            let emitters =
                "emitter = [{ count = 64, lifetime = 0.5, lifetime_variance = 0.9 }, { rate = 480, loop = true }]";
            let report = start(backend, &[emitters, FLOOR, "position = [0, -0.1, 0]"]).run(0.6).report().unwrap();
            report.emitters.iter().for_each(|(_, emitter)| near(emitter.min.y, -0.09, 2e-4));
        }

        fn a_fast_particle_does_not_pass_a_thin_wall(backend: &Backend) {
            let wall =
                "body = { shape = { kind = 'box', size = [0.001, 9, 9] }, position = [3, 0, 0], motion = 'static' }";
            let end =
                start(backend, &[WEIGHTLESS, wall, "emitter = { count = 50, spread = 1, velocity = [900, 0, 0] }"])
                    .run(0.2)
                    .first_emitter();
            near(end.max.x, 2.9895, 1e-3);
        }

        fn a_kinematic_bat_sends_a_particle_off_at_twice_its_speed(backend: &Backend) {
            let bat = "body = { shape = { kind = 'box', size = 1 }, motion = 'kinematic', velocity = [3, 0, 0], restitution = 1 }";
            let emitter = "emitter = { count = 1, position = [1.37, 0, 0], restitution = 1 }";
            near(start(backend, &[WEIGHTLESS, bat, emitter]).run(1.0).first_emitter().velocity, Vec3::X * 6.0, 1e-3);
        }
    }
);
