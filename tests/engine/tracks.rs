//! Settings that change with time.

use pliant::glam::{Quat, Vec3};
use pliant::{Backend, Color, Ease, Error, Gpu, Override, Scene, TrackDef, Value, lab};

use crate::harness::*;

const ANIMATED: &str = include_str!("../fixtures/snapshots/animation.toml");

fn refusal(parts: &[&str]) -> (Option<usize>, String) {
    match Scene::parse(&parts.join("\n"), &[]).and_then(|scene| scene.build()) {
        Err(Error::Scene(error)) => (error.line, format!("{}: {}", error.key, error.problem)),
        _ => panic!("{parts:?} is not refused as a scene"),
    }
}

tests!(
    mod both {
        /// a = 6·(t − ½) for 1 s leaves no speed, and has moved everything by −½ m.
        fn a_step_feels_a_strength_as_it_is_at_its_middle(backend: &Backend) {
            let things = format!("emitter.count = 1\nsoft = {{ shape = {BALL}, position = [3, 0, 0] }}");
            let ball = body("ball", BALL, "position = [-3, 0, 0]");
            let mut world = start(backend, &[WEIGHTLESS, &things, &ball, &track("world.gravity.2", "0, 1", "-3, 3")]);
            near(world.run(1.0).state("ball").position, [-3.0, 0.0, -0.5], 1e-3);
            near(world.state("ball").velocity, Vec3::ZERO, 1e-5);
            near(world.first_emitter().center, [0.0, 0.0, -0.5], 1e-3);
            near(world.first_soft().center, [3.0, 0.0, -0.5], 2e-3);
        }

        fn a_tray_that_a_track_moves_carries_what_sleeps_on_it(backend: &Backend) {
            let loads = "emitter = { count = 1, position = [0, 0.11, -1], friction = 0.9 }
                soft = { shape = { kind = 'box', size = 0.2, resolution = 3 }, position = [0, 0.21, 0], support = 'shape-rotating', friction = 0.9, damping = 10 }";
            let tray = body("tray", "{ kind = 'box', size = [3, 0.2, 3] }", "friction = 0.9");
            let load = body("crate", "{ kind = 'box', size = 0.2 }", "position = [0, 0.2, 1]; friction = 0.9");
            let moves = track("tray.position", "1, 2", "[0, 0, 0], [0.3, 0, 0]") + "ease = 'smooth'";
            let mut world = start(backend, &[VACUUM, loads, &tray, &load, &moves]);
            assert!(world.run(1.0).state("crate").asleep);
            near(world.run(1.1).state("crate").position.x, 0.3, 0.01);
            near(world.first_emitter().center.x, 0.3, 0.01);
            near(world.first_soft().center.x, 0.3, 0.01);
        }

        fn births_follow_the_integral_of_the_rate_and_lie_along_the_emitter_s_way(backend: &Backend) {
            let emitter = "[emitter]\nname = 'p'\ncount = 2000\nrate = 1";
            let tracks = track("p.rate", "0, 0.25, 0.5, 1", "0, 1200, 0, 0") + &track("p.position.0", "0, 1", "0, 6");
            let mut world = start(backend, &[WEIGHTLESS, emitter, &tracks]);
            for (seconds, born) in [(0.0, 0.0), (0.25, 150.0), (0.25, 300.0), (0.5, 300.0)] {
                near(world.run(seconds).first_emitter().born as f64, born, 1.0);
            }
            // Birth n is due at √(n / 2400) s.
            let view = world.emitter(world.emitters()[0]).unwrap();
            for particle in view.particles().filter(|particle| (30..150).contains(&particle.number)) {
                near(particle.position.x, 6.0 * (particle.number as f64 / 2400.0).sqrt(), 0.003);
            }
        }

        fn a_colour_changes_no_motion(backend: &Backend) {
            let jelly = "[[soft]]\nname = 's'\nshape = { kind = 'box', size = 0.5, resolution = 3 }\nposition = [0, 0.26, 0]\nsupport = 'shape-rotating'";
            let things =
                [FLOOR, jelly, &body("b", "{ kind = 'box', size = 0.2 }", "position = [0, 0.63, 0]; mass = 1")]
                    .join("\n");
            let colors = ["s.color", "b.color"].map(|path| track(path, "0, 0.5", "'#ff0000', '#0000ff'")).concat();
            let mut painted = start(backend, &[&things, &colors]);
            assert_eq!(painted.run(0.2).hash().unwrap(), start(backend, &[&things]).run(0.2).hash().unwrap());
            assert_eq!(painted.get("s.color").unwrap(), Color([153, 0, 102]).into());
        }

        fn going_back_to_a_snapshot_and_playing_on_gives_the_same_bits(backend: &Backend) {
            let mut world = start(backend, &[ANIMATED]);
            let stretches = if backend.gpu().is_some() { vec![0.5, 0.1, 0.15] } else { vec![0.05; 30] };
            let mut snapshots = vec![world.snapshot().unwrap()];
            let mut hashes = Vec::new();
            for &seconds in &stretches {
                hashes.push(world.run(seconds).hash().unwrap());
                snapshots.push(world.snapshot().unwrap());
            }
            let first = usize::from(backend.gpu().is_some());
            for index in (first..stretches.len()).rev() {
                world.restore(&snapshots[index]).unwrap();
                assert_eq!(world.run(stretches[index]).hash().unwrap(), hashes[index], "from snapshot {index}");
            }
            assert_eq!(world.warnings(), [""; 0]);
        }
    }

    mod gpu {
        fn tracks_and_clips_make_no_gpu_object() {
            // The count is the device's, so no other test may share this one.
            let gpu = Gpu::new().unwrap();
            // Pins that take hold again are left out.
            let overrides = [
                "animate.10.values=[true, true, true, false]",
                "animate.11.values=[true, true, false]",
                "animate.12.values=[true, true, false]",
            ];
            let scene = Scene::parse(ANIMATED, &overrides.map(|text| text.parse().unwrap())).unwrap();
            let mut world = scene.build().unwrap();
            world.set_backend(Backend::Gpu(gpu.clone())).unwrap();
            world.run(0.45);
            let start = world.snapshot().unwrap();
            // The first run makes the plan of each kind of step that it meets.
            world.run(0.95).restore(&start).unwrap();
            world.run(0.1);
            while world.time() < 1.35 {
                assert_eq!(lab::overhead(&mut world, &gpu).unwrap().allocations, 0, "before {} s", world.time());
            }
        }
    }

    mod plain {
        fn keys_are_eased_held_and_looped() {
            for (more, wanted) in [
                ("", [1.0, 2.0, 4.0, 2.0, 2.0]),
                ("ease = 'smooth'", [1.0, 1.0 + 4.0 * 0.15625, 5.0 - 3.0 * 7.0 / 27.0, 2.0, 2.0]),
                ("ease = 'step'", [1.0, 1.0, 5.0, 2.0, 2.0]),
                ("loop = true", [1.0, 2.0, 4.0, 1.0, 3.0]),
            ] {
                let mut world = rigid(&[&body("b", CUBE, ""), &track("b.position.0", "0.5, 1.5, 3", "1, 5, 2"), more]);
                for (seconds, x) in [0.25, 0.5, 1.25, 1.0, 0.5].into_iter().zip(wanted) {
                    near(world.run(seconds).state("b").position, [x, 0.0, 0.0], 1e-6);
                }
            }
        }

        fn a_rotation_takes_the_shortest_arc_and_one_angle_takes_its_whole_way() {
            let shape = "{ kind = 'lathe', outline = [[0, 1], [1, 1], [0, 2]] }";
            let mut world = rigid(&[
                &body("b", shape, "position = [1, 2, 3]"),
                &track("b.rotation", "0, 1", "[0, 0, 10], [0, 0, 350]"),
            ]);
            let state = world.run(0.25).state("b");
            near(state.orientation.to_scaled_axis(), Vec3::Z * 5f32.to_radians(), 1e-6);
            near(state.spin, Vec3::Z * -20f32.to_radians(), 1e-4);
            near(state.position, [1.0, 2.0, 3.0], 1e-5);

            let mut world =
                rigid(&[&body("b", CUBE, "rotation = [0, 120, 0]"), &track("b.rotation.2", "0, 1", "0, 720")]);
            let wanted = Quat::from_rotation_z(72f32.to_radians()) * Quat::from_rotation_y(120f32.to_radians());
            near(world.run(0.6).state("b").orientation.dot(wanted).abs(), 1.0, 1e-6);
            near(world.state("b").spin.z, 720f64.to_radians(), 1e-3);
        }

        fn copies_keep_their_places_and_a_joint_takes_hold_where_the_track_starts() {
            let row = body("b", CUBE, "repeat = { count = [2, 1, 1], spacing = [3, 0, 0] }");
            let hanging = body("bob", BALL, "position = [3, 3, 0]")
                + "\n[joint]\nkind = 'ball'\na = 'bob'\nb = 'b#1'\nanchor = [3, 4, 0]";
            let mut world =
                rigid(&[&row, &hanging, &track("b.position", "0, 1", "[0, 5, 0], [0, 6, 0]"), "ease = 'smooth'"]);
            near(world.state("b#1").position, [3.0, 5.0, 0.0], 0.0);
            near(world.run(1.5).state("b#1").position, [3.0, 6.0, 0.0], 0.0);
            near(world.state("bob").position, [3.0, 4.0, 0.0], 0.01);
        }

        fn a_dynamic_body_follows_along_one_axis_and_falls_along_another() {
            let mut world =
                rigid(&[VACUUM, &body("b", BALL, "motion = 'dynamic'"), &track("b.position.0", "0, 1", "0, 2")]);
            near(world.run(1.0).state("b").position, [2.0, -G / 2.0, 0.0], 1e-3);
        }

        fn a_program_adds_changes_and_removes_a_track() {
            let mut world = rigid(&[WEIGHTLESS, &body("b", CUBE, "motion = 'kinematic'")]);
            let friction = world.add_track(TrackDef::new("b.friction", [(0.0, 0.25)])).unwrap();
            let way = world.add_track(TrackDef::new("b.position.1", [(0.0, 1.0), (1.0, 3.0)])).unwrap();
            world.set("b.friction", 0.9).unwrap();
            assert_eq!(world.run(0.5).get("b.friction").unwrap(), Value::Number(0.25));
            near(world.state("b").velocity, [0.0, 2.0, 0.0], 1e-4);

            let mut def = TrackDef { ease: Ease::Step, ..world.track_def(friction).unwrap().clone() };
            def.set_key(0.75, 0.5);
            world.set_track(friction, def).and_then(|()| world.remove_track(way)).unwrap();
            assert_eq!(world.run(0.5).get("b.friction").unwrap(), Value::Number(0.5));
            near(world.state("b").position, [0.0, 2.0, 0.0], 1e-6);
            assert!(matches!(world.remove_track(way), Err(Error::StaleHandle)) && world.tracks().count() == 1);

            world.remove_body(world.id("b")).unwrap();
            assert_eq!(world.run(0.1).warnings(), [""; 0]);
        }

        fn substeps_do_not_change_as_a_body_stiffens() {
            let ball = format!("[soft]\nname = 's'\nshape = {BALL}\nstiffness = 1");
            let mut world = rigid(&[&ball, &track("s.stiffness", "0, 0.2", "1, 2e4")]);
            let counts = world.trace(0.3, |world| world.substeps());
            assert!(
                counts[0] > rigid(&[&ball]).substeps() && counts.iter().all(|&count| count == counts[0]),
                "{counts:?}"
            );
        }

        fn a_value_between_keys_that_cannot_be_had_is_a_warning() {
            let vortex = "[force]\nname = 'v'\nkind = 'vortex'";
            let mut world = rigid(&["world.step_rate = 1", vortex, &track("v.axis", "0, 1", "[0, 1, 0], [0, -1, 0]")]);
            let warnings = world.run(2.0).warnings();
            assert!(
                warnings.len() == 1 && warnings[0].contains("`v.axis`") && warnings[0].contains("0.500 s"),
                "{warnings:?}"
            );
            assert_eq!(world.get("v.axis.1").unwrap().as_f64(), Some(-1.0));
        }

        fn a_mistake_is_refused_with_its_line() {
            let ball = format!("soft = {{ name = 's', shape = {BALL}, support = 'pressure-gas' }}");
            for (path, times, values, line, words) in [
                ("s.stifness", "0", "1", 3, "`stiffness`"),
                ("z.stiffness", "0", "1", 3, "nothing is named `z`"),
                ("s.shape.subdivisions", "0", "1", 3, "topology"),
                ("s.mass", "0", "1", 3, "s.mass"),
                ("camera.fow", "0", "1", 3, "`fov`"),
                ("s.stiffness", "1, 1", "1, 2", 4, "times.1"),
                ("s.stiffness", "-1", "1", 4, "times.0"),
                ("s.stiffness", "", "", 4, "at least 1"),
                ("s.stiffness", "0, 1", "1", 5, "one for each of the 2"),
                ("s.stiffness", "0, 1", "1,\n-3", 6, "values.1: s.stiffness"),
                ("s.color", "0, 1", "'#fff', 3", 5, "a colour"),
                ("camera.fov", "0, 1", "40, 400", 5, "values.1"),
                ("camera.follow", "0, 1", "'s', 'ss'", 5, "`ss`"),
            ] {
                let (at, message) = refusal(&[&ball, &track(path, times, values)]);
                assert!(at == Some(line) && message.contains(words), "{path}: line {at:?}: {message}");
            }
            let twice =
                ["s.support.0.volume_ratio", "s.support.pressure-gas.volume_ratio"].map(|path| track(path, "0", "1"));
            assert!(refusal(&[&ball, &twice.concat()]).1.contains("has a track already"));
        }

        fn the_camera_follows_its_tracks_a_soft_body_and_an_emitter() {
            let things = format!(
                "{WEIGHTLESS}camera = {{ position = [0, 0, 5], target = [0, 0, 0], follow = 's' }}
                 soft = {{ name = 's', shape = {BALL}, velocity = [2, 0, 0] }}
                 emitter = {{ name = 'p', count = 3, position = [0, 9, 0], velocity = [0, 1, 0] }}\n"
            );
            let tracks = track("camera.position.2", "0, 1", "5, 9") + &track("camera.follow", "0, 0.75", "'s', 'p'");
            let scene = Scene::parse(&(things + &tracks), &[]).unwrap();
            let mut world = scene.build().unwrap();
            let mut shot = scene.shot(&mut world).unwrap();
            shot.remember(world.run(0.5)).and_then(|()| world.step()).unwrap();
            near(shot.camera(&mut world, 1.0).unwrap().position, [1.0, 0.0, 7.0], 1e-3);
            near(scene.camera(world.run(29.0 / 60.0)).unwrap().target, [0.0, 10.0, 0.0], 1e-3);
        }

        fn overrides_and_scaling_reach_the_tracks() {
            let text = "emitter = { name = 'p', count = 1000, rate = 1 } # Spray.\n".to_owned()
                + &track("p.rate", "0, 1", "0, 200");
            let born = |scene: &Scene| scene.build().unwrap().run(1.0).first_emitter().born as f64;
            let scene = Scene::parse(&text, &["animate.0.values.1=400".parse::<Override>().unwrap()]).unwrap();
            near(born(&scene), 200.0, 1.0);
            near(born(&scene.scaled(0.1).unwrap()), 20.0, 1.0);
            let saved = scene.with_track(&TrackDef::new("p.enabled", [(0.0, true), (0.5, false)])).unwrap().to_toml();
            assert!(saved.contains("# Spray.") && saved.matches("[[animate]]").count() == 2, "{saved}");
            near(born(&Scene::parse(&saved, &[]).unwrap()), 50.0, 1.0);
        }
    }
);
