//! Contacts that begin and end, sensors, and the impulses that points give to rigid bodies.

use pliant::glam::{Quat, Vec3};
use pliant::{Backend, Event, EventKind, Thing, World};

use crate::harness::*;

const GROUND: &str = "[[body]]\nname = 'ground'\nshape = 'plane'\nuser_data = 7\n";

pub fn jelly(name: &str, keys: &str) -> String {
    let shape = "{ kind = 'sphere', radius = 0.3, subdivisions = 1 }";
    format!(
        "[[soft]]\nname = '{name}'\nshape = {shape}\nmass = 2\nsupport = 'shape-rotating'\n{}",
        keys.replace("; ", "\n")
    )
}

fn all_events(world: &mut World) -> Vec<Event> {
    world.wait().unwrap();
    let drained = world.drain_events();
    assert_eq!((drained.lost, drained.crowded_steps), (0, 0));
    drained.events
}

fn kinds(events: &[Event]) -> Vec<EventKind> {
    events.iter().map(|event| event.kind).collect()
}

/// Jellies, crates and grains that fall on each other and through a sensor. `keys` go to all that can report.
pub fn jumble(keys: &str) -> String {
    [
        VACUUM,
        GROUND,
        keys,
        &body("gate", "{ kind = 'box', size = [3, 0.2, 3] }", "position = [0, 1.2, 0]; sensor = true"),
        &body("crate", "{ kind = 'box', size = 0.4 }", &format!("position = [0.1, 1.7, 0]; mass = 1; {keys}")),
        &body("ball", &sphere(0.2), &format!("position = [1, 1.6, 0]; restitution = 0.8; {keys}")),
        &jelly("low", &format!("position = [0, 0.4, 0]; {keys}")),
        &jelly("high", &format!("position = [-0.3, 2.3, 0.1]; {keys}")),
        "[[emitter]]\ncount = 30\nposition = [0, 0.9, 0]\nspread = 0.1\nradius = 0.02\npushes = true\nmass = 0.01",
    ]
    .join("\n")
}

tests!(
    mod plain {
        fn a_bounce_begins_with_its_place_and_impulse_and_ends() {
            let ball = body(
                "ball",
                BALL,
                "position = [1, 1.5, 2]; mass = 3; restitution = 1; report_contacts = true; user_data = 9",
            );
            let mut world = rigid(&[VACUUM, GROUND, &ball]);
            let events = all_events(world.run(0.7));
            assert_eq!(kinds(&events), [EventKind::ContactBegan, EventKind::ContactEnded]);
            let (Event { step, things, user_data, point, impulse, .. }, fall) = (events[0], (2.0 / G).sqrt());
            assert_eq!((things, user_data), (["ground", "ball"].map(|name| Thing::Body(world.id(name))), [7, 9]));
            near(step as f64, 60.0 * fall, 1.01);
            near(point, [1.0, 0.0, 2.0], 0.05);
            near(impulse, [0.0, 1.5 * 3.0 * G * fall, 0.0], 0.5);
        }

        fn a_contact_lasts_through_sleep_and_ends_when_a_body_is_removed() {
            let mut world =
                rigid(&[GROUND, &body("crate", CUBE, "position = [0, 0.5, 0]; report_contacts = true; user_data = 4")]);
            assert_eq!(kinds(&all_events(world.run(3.0))), [EventKind::ContactBegan]);
            assert!(world.state("crate").asleep);
            world.remove_body(world.id("crate")).unwrap();
            let events = all_events(world.run(0.1));
            assert_eq!((kinds(&events), events[0].user_data), (vec![EventKind::ContactEnded], [7, 4]));
        }

        fn a_sensor_tells_of_a_body_that_it_does_not_slow_and_heeds_layers() {
            let gate =
                body("gate", "{ kind = 'cylinder', radius = 0.5, length = 4 }", "sensor = true; collides_with = [0]");
            let flier = |name, keys| body(name, &sphere(0.25), &format!("velocity = [3, 0, 0]; {keys}"));
            let fliers =
                [flier("seen", "position = [-2, 1, 0]"), flier("unseen", "position = [-2, -1, 0]; layers = [1]")];
            let mut world = rigid(&[WEIGHTLESS, &gate, &fliers[0], &fliers[1]]);
            let events = all_events(world.run(1.5));
            assert_eq!(kinds(&events), [EventKind::SensorEntered, EventKind::SensorLeft]);
            assert_eq!(events[0].things, ["gate", "seen"].map(|name| Thing::Body(world.id(name))));
            events.iter().zip([25.0, 55.0]).for_each(|(event, step)| near(event.step as f64, step, 1.01));
            assert_eq!(world.state("seen").velocity, Vec3::X * 3.0);
        }

        fn a_sleeping_body_that_starts_or_stops_reporting_says_so_at_once() {
            let mut world = rigid(&[GROUND, &body("crate", CUBE, "position = [0, 0.5, 0]")]);
            for (reports, kind) in [(true, EventKind::ContactBegan), (false, EventKind::ContactEnded)] {
                assert!(world.run(2.0).state("crate").asleep);
                world.set("crate.report_contacts", reports).unwrap();
                assert_eq!(kinds(&all_events(world.run(0.05))), [kind]);
            }
        }

        fn a_body_that_does_not_report_has_no_impulse_to_drain() {
            let mut world = rigid(&[GROUND]);
            assert!(world.drain_impulse(world.id("ground")).unwrap_err().to_string().contains("report_contacts"));
        }
    }

    mod gpu {
        fn a_steady_step_with_events_makes_nothing_on_the_device() {
            let gpu = pliant::Gpu::new().unwrap();
            let parts = [
                GROUND,
                &body("gate", CUBE, "sensor = true"),
                &jelly("jelly", "position = [0, 0.3, 0]; report_contacts = true"),
            ];
            let mut world = start(&Backend::Gpu(gpu.clone()), &parts);
            assert!(all_events(world.run(0.5)).len() >= 2);
            assert_eq!(pliant::lab::overhead(&mut world, &gpu).unwrap().allocations, 0);
        }
    }

    mod both {
        fn a_jelly_falls_through_a_sensor_lands_and_leaps_off(backend: &Backend) {
            let gate = body("gate", "{ kind = 'box', size = [3, 0.2, 3] }", "position = [0, 1.2, 0]; sensor = true");
            let jelly = jelly("jelly", "position = [0.5, 2, 0]; report_contacts = true; user_data = 5");
            let mut world = start(backend, &[VACUUM, GROUND, &gate, &jelly]);
            let (events, id) = (all_events(world.run(2.0)), world.soft_bodies()[0]);
            assert_eq!(kinds(&events[..3]), [EventKind::SensorEntered, EventKind::SensorLeft, EventKind::ContactBegan]);
            events
                .iter()
                .zip([0.4, 1.2, 1.7])
                .for_each(|(own, fall)| near(own.step as f64, 60.0 * (2.0 * fall / G).sqrt(), 1.6));
            assert_eq!(
                (events[2].things, events[2].user_data),
                ([Thing::Body(world.id("ground")), Thing::Soft(id)], [7, 5])
            );
            near(events[2].point, [0.5, 0.0, 0.0], 0.1);
            assert!(events[2].impulse.y > 0.0, "{events:?}");
            world.set("jelly.drag", 8).unwrap();
            all_events(world.run(1.0));
            assert_eq!(all_events(world.run(2.0)), []);
            world.set("jelly.drag", 0).and_then(|()| world.push_soft(id, Vec3::Y * 5.0, None)).unwrap();
            assert_eq!(kinds(&all_events(world.run(0.2))), [EventKind::ContactEnded]);
        }

        fn two_jellies_tell_of_each_other(backend: &Backend) {
            let pair = [jelly("a", "velocity = [2, 0, 0]; report_contacts = true"), jelly("b", "position = [1, 0, 0]")];
            let events = all_events(start(backend, &[WEIGHTLESS, &pair[0], &pair[1]]).run(1.0));
            assert_eq!(
                (events[0].kind, events.last().unwrap().kind),
                (EventKind::ContactBegan, EventKind::ContactEnded)
            );
            near(events[0].point, [0.7, 0.0, 0.0], 0.1);
            assert!(events[0].impulse.x > 0.0, "{events:?}");
        }

        fn events_do_not_depend_on_when_they_are_drained_and_change_no_bit(backend: &Backend) {
            let scene = jumble("report_contacts = true");
            let [mut once, mut often] = [(); 2].map(|()| start(backend, &[&scene]));
            let mut drained = often.trace(1.2, |world| world.drain_events().events).concat();
            drained.extend(all_events(&mut often));
            assert_eq!(drained, all_events(once.run(1.2)));
            assert!(drained.len() > 12 && drained.is_sorted_by_key(|event| event.step));
            assert!(drained.iter().any(|event| matches!(event.things[1], Thing::Emitter(_))));
            assert_eq!(start(backend, &[&jumble("")]).run(1.2).hash().unwrap(), once.hash().unwrap());
        }

        fn a_snapshot_keeps_what_touches(backend: &Backend) {
            let [mut first, mut second] = [(); 2].map(|()| start(backend, &[&jumble("report_contacts = true")]));
            second.restore(&first.run(0.5).snapshot().unwrap()).unwrap();
            all_events(&mut first);
            assert_eq!(all_events(second.run(0.5)), all_events(first.run(0.5)));
        }

        /// Whatever the body's motion, it is given the momentum that gravity gave, with that's moment about its centre.
        fn a_body_bears_the_weight_of_what_lies_or_hangs_on_it(backend: &Backend) {
            let rope = "[[soft]]\nshape = { kind = 'rope', from = [0.5, -0.1, 0], to = [0.5, -1, 0], points = 6 }\nmass = 2\n\
                pins = { points = 0, body = 'tray' }";
            let sand = "[[emitter]]\nposition = [0.5, 0.13, 0]\nspread = [0.1, 0.025, 0.1]\nfill = true\nradius = 0.025\nmass = 0.125\npushes = true";
            for load in [&jelly("jelly", "position = [0.5, 0.4, 0]; drag = 20"), rope, sand] {
                for keys in ["motion = 'static'", "motion = 'kinematic'", "mass = 1e6; gravity_scale = 0"] {
                    // Points that are pinned to a static body are simply fixed.
                    if load == rope && keys.contains("static") {
                        continue;
                    }
                    let tray = body(
                        "tray",
                        "{ kind = 'box', size = [3, 0.2, 3] }",
                        &format!("report_contacts = true; {keys}"),
                    );
                    let mut world = start(backend, &["world = { air_density = 0, sleep = false }", &tray, load]);
                    let mut given_in = |seconds| {
                        world.run(seconds).wait().and_then(|()| world.drain_impulse(world.id("tray"))).unwrap()
                    };
                    let [_, given] = [0.7, 0.5].map(&mut given_in);
                    near(given.linear, [0.0, -G, 0.0], 0.03 * G);
                    near(given.angular, [0.0, 0.0, -0.5 * G], 0.04 * G);
                }
            }
        }

        fn a_kinematic_paddle_is_pushed_back_by_the_momentum_that_it_gives(backend: &Backend) {
            let paddle = body("paddle", CUBE, "position = [-1, 0, 0]; motion = 'kinematic'; report_contacts = true");
            let mut world = start(backend, &[WEIGHTLESS, &paddle, &jelly("jelly", "")]);
            let id = world.id("paddle");
            for step in 1..=30 {
                world
                    .move_to(id, Vec3::X * (step as f32 / 30.0 - 1.0), Quat::IDENTITY)
                    .and_then(|()| world.step())
                    .unwrap();
            }
            let soft = world.soft_bodies()[0];
            let momentum: Vec3 = world.soft(soft).unwrap().points().map(|point| point.velocity * point.mass).sum();
            assert!(momentum.x > 3.9, "{momentum}");
            near(world.wait().and_then(|()| world.drain_impulse(id)).unwrap().linear, -momentum, 0.02);
        }

        fn a_kinematic_block_in_water_is_buoyed(backend: &Backend) {
            let wall = |x: f32, z: f32| {
                format!(
                    "[[body]]\nshape = {{ kind = 'plane', normal = [{x}, 0, {z}] }}\nposition = [{}, 0, {}]",
                    -0.2 * x,
                    -0.2 * z
                )
            };
            let walls = [wall(1.0, 0.0), wall(-1.0, 0.0), wall(0.0, 1.0), wall(0.0, -1.0)].join("\n");
            let water = "[[emitter]]\nspread = [0.2, 0.16, 0.2]\nposition = [0, 0.16, 0]\nfill = true\nradius = 0.02\nliquid = { viscosity = 5 }";
            let block = body(
                "block",
                "{ kind = 'box', size = 0.16 }",
                "position = [0, 0.42, 0]; motion = 'kinematic'; report_contacts = true",
            );
            let mut world =
                start(backend, &["world = { air_density = 0, sleep = false }", FLOOR, &walls, &block, water]);
            let id = world.id("block");
            for step in 1..=30 {
                world
                    .move_to(id, Vec3::Y * (0.42 - 0.008 * step as f32), Quat::IDENTITY)
                    .and_then(|()| world.step())
                    .unwrap();
            }
            let [_, given] =
                [0.5, 0.5].map(|seconds| world.run(seconds).wait().and_then(|()| world.drain_impulse(id)).unwrap());
            let buoyancy = 1000.0 * 0.16f64.powi(3) * G;
            near(given.linear * 2.0, [0.0, buoyancy, 0.0], 0.3 * buoyancy);
        }
    }
);
