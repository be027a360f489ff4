//! Particles that are born of particles, and their ramps, trails, sprites and light.

use pliant::glam::{UVec2, Vec3};
use pliant::{Backend, EmitterDef, EmitterReport, Parent, Particle, Scene, Texture, World, WorldDef};

use crate::harness::*;

const DARK: &str = "look = { sky = '#000' }";

/// An `[[emitter]]`. Its `keys` are parted by semicolons.
fn emitter(name: &str, keys: &str) -> String {
    format!("[[emitter]]\nname = '{name}'\n{}", keys.replace(';', "\n"))
}

fn report(world: &mut World, name: &str) -> EmitterReport {
    world.report().unwrap().emitters.into_iter().find(|(own, _)| own == name).unwrap().1
}

fn particles(world: &mut World, name: &str) -> Vec<Particle> {
    let id = world.emitters().into_iter().find(|&id| world.emitter_def(id).unwrap().name == name).unwrap();
    let all = Vec::from_iter(world.emitter(id).unwrap().particles());
    assert_eq!(world.read_emitter(id).unwrap().finish().unwrap(), all);
    all
}

/// Three generations, with every trigger, and more parents than one group of events holds.
fn display() -> String {
    [
        FLOOR.to_owned(),
        emitter("crackle", "count = 30000; lifetime = 0.2; parent = { emitter = 'star', on = 'hit', count = 0.6 }; trail = 0.5"),
        emitter("shell", "count = 3000; rate = 9000; loop = true; lifetime = 0.25; lifetime_variance = 0.2; position = [0, 0.3, 0]; spread = 0.1"),
        emitter("star", "count = 20000; dies_on_hit = true; velocity = [0, -2, 0]; cone = 30; parent = { emitter = 'shell', count = 3 }"),
        emitter("smoke", "count = 900; loop = true; parent = { emitter = 'shell', on = 'flight', count = 7, inherit = 0.5 }"),
    ]
    .join("\n")
}

tests!(
    mod both {
        fn children_are_born_where_and_when_their_parent_dies(backend: &Backend) {
            let shell = emitter("shell", "count = 7; velocity = [3, 8, 0]; lifetime = 0.508; drag_coefficient = 0");
            let star = emitter(
                "star",
                "position = [50, 0, 0]; velocity = [0, 0, 1]; parent = { emitter = 'shell', count = 11, inherit = 0.5 }",
            );
            let mut world = start(backend, &[VACUUM, &shell, &star]);
            let stars = particles(world.run(1.0), "star");
            let (death, flight) = (0.508, 0.492);
            let height =
                8.0 * death - 0.5 * G * death * death + 0.5 * (8.0 - G * death) * flight - 0.5 * G * flight * flight;
            assert!(stars.iter().map(|star| star.number).eq(0..77));
            for star in stars {
                near(star.position, [3.0 * death + 1.5 * flight, height, flight], 1e-3);
                near(star.age, flight, 1e-4);
            }
        }

        fn a_parent_that_is_replaced_as_it_dies_or_before_still_has_its_children(backend: &Backend) {
            let star = emitter("star", "parent = { emitter = 'shell', count = 5 }");
            for (keys, deaths) in [
                ("count = 3; lifetime = 0.25; loop = true", 12),
                ("count = 2; rate = 10; loop = true", 9),
                ("count = 10; rate = 10; lifetime = 0.001", 10),
                ("count = 3; reset_after = 0.25", 0),
            ] {
                let mut world = start(backend, &[WEIGHTLESS, &emitter("shell", keys), &star]);
                assert_eq!(report(world.run(1.05), "star").born, 5 * deaths, "{keys}");
            }
        }

        fn every_impact_has_its_children_at_the_surface(backend: &Backend) {
            let drop = emitter(
                "drop",
                "count = 200; position = [0, 1, 0]; spread = [1, 0.5, 1]; restitution = 1; report_hits = true",
            );
            let splash = emitter(
                "splash",
                "count = 9000; gravity_scale = 0; parent = { emitter = 'drop', on = 'hit', count = 3 }",
            );
            let mut world = start(backend, &[VACUUM, FLOOR, &drop, &splash]);
            let (splashes, hits) = (report(world.run(2.0), "splash"), report(&mut world, "drop").hits);
            assert!(hits > 400 && splashes.born == 3 * hits, "{} of {hits}", splashes.born);
            near([splashes.min.y as f64, splashes.max.y as f64, 0.0], [0.01, 0.01, 0.0], 1e-3);
        }

        fn children_of_a_flight_are_evenly_spaced_along_it(backend: &Backend) {
            let rocket = emitter("rocket", "count = 1; velocity = [10, 0, 0]; lifetime = 0.5");
            let smoke = emitter("smoke", "parent = { emitter = 'rocket', on = 'flight', count = 250 }");
            let puffs = particles(start(backend, &[WEIGHTLESS, &rocket, &smoke]).run(1.0), "smoke");
            near(puffs.len() as f64, 125.0, 1.0);
            for pair in puffs.windows(2) {
                near(pair[1].position.x - pair[0].position.x, 0.04, 1e-4);
                near(pair[0].age - pair[1].age, 0.004, 1e-5);
            }
        }

        fn a_fraction_of_a_child_is_a_chance(backend: &Backend) {
            let star = emitter("star", "count = 9000; parent = { emitter = 'shell', count = 0.25 }");
            let mut world = start(backend, &[&emitter("shell", "count = 10000; lifetime = 0.02"), &star]);
            near(report(world.run(0.05), "star").born as f64, 2500.0, 150.0);
        }

        fn children_that_find_no_room_are_counted(backend: &Backend) {
            let shells = emitter("shell", "count = 4; rate = 10; lifetime = 0.01");
            for (keys, count, born, dropped) in [
                ("", 30, 100, 20),
                ("loop = true", 30, 120, 0),
                ("loop = true", 130, 400, 120),
                ("lifetime = 0.05", 30, 120, 0),
            ] {
                let star =
                    emitter("star", &format!("count = 100; parent = {{ emitter = 'shell', count = {count} }}; {keys}"));
                let mut world = start(backend, &[&shells, &star]);
                let stars = report(world.run(0.5), "star");
                assert_eq!((stars.born, stars.dropped), (born, dropped), "{keys}");
                assert_eq!(world.warnings().iter().any(|warning| warning.contains("`star` had no room")), dropped > 0);
            }
        }

        fn a_family_repeats_and_goes_on_from_a_snapshot(backend: &Backend) {
            let [mut first, mut second] = [(); 2].map(|()| start(backend, &[&display()]));
            second.restore(&first.run(0.4).snapshot().unwrap()).unwrap();
            let [first, second] = [&mut first, &mut second].map(|world| world.run(0.2).snapshot().unwrap());
            assert!(first.as_bytes() == second.as_bytes());
        }

        fn each_copy_of_a_child_has_the_parent_of_its_own_number(backend: &Backend) {
            let copies = "repeat = { count = [2, 1, 1], spacing = [5, 0, 0] }";
            let star = emitter("star", &format!("parent.emitter = 'shell'; {copies}"));
            let mut world = start(
                backend,
                &[WEIGHTLESS, &emitter("shell", &format!("count = 1; lifetime = 0.1; {copies}")), &star],
            );
            near(report(world.run(0.2), "star#1").center, [5.0, 0.0, 0.0], 1e-5);
        }

        fn a_child_follows_edits_and_outlives_its_parent(backend: &Backend) {
            let mut world = World::new(WorldDef::default()).unwrap();
            world.set_backend(backend.clone()).unwrap();
            let rocket = world.add_emitter(EmitterDef { count: 1, ..Default::default() }).unwrap();
            let parent =
                Some(Parent { emitter: rocket, on: pliant::Trigger::Flight, count: 60.0, ..Default::default() });
            let smoke = world.add_emitter(EmitterDef { name: "smoke".into(), parent, ..Default::default() }).unwrap();
            let mut born_after = |edit: &dyn Fn(&mut World)| {
                edit(&mut world);
                world.run(0.5).emitter(smoke).unwrap().born() as f64
            };
            near(born_after(&|_| ()), 30.0, 1.0);
            near(born_after(&|world| world.set("smoke.enabled", false).unwrap()), 30.0, 1.0);
            near(
                born_after(&|world| {
                    world.set("smoke.enabled", true).and(world.set("smoke.parent.count", 120)).unwrap()
                }),
                90.0,
                2.0,
            );
            near(born_after(&|world| world.remove_emitter(rocket).unwrap()), 90.0, 2.0);
            assert!(world.emit(smoke, 1, Vec3::ZERO, Vec3::ZERO).is_err());
            assert!(world.add_emitter(EmitterDef { parent, ..Default::default() }).is_err());
        }
    }

    mod plain {
        fn a_family_that_cannot_be_is_refused_at_its_line() {
            let of = |name: &str, parent: &str| emitter(name, &format!("parent.emitter = '{parent}'"));
            let plain = emitter("a", "");
            for (parts, wanted) in [
                (
                    [of("a", "b"), of("b", "a")],
                    "scene:6: b.parent.emitter: makes a cycle of parents: `a` is born of `b` is born of `a`",
                ),
                ([of("a", "a"), String::new()], "`a` is born of `a`"),
                ([plain.clone(), of("b", "aa")], "no emitter is named `aa`"),
                ([plain.clone(), of("b", "a") + "\nrate = 5"], "b.parent: is not for an emitter with a `rate`"),
                ([plain + "pushes = true", of("b", "a")], "which cannot have children"),
            ] {
                let message = refusal(&[&parts[0], &parts[1]]);
                assert!(message.contains(wanted), "{message}");
            }
        }

        fn a_family_has_the_same_bits_on_any_threads_and_instructions() {
            let hash = |threads: usize, set| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| start(&Backend::Cpu(set), &[&display()]).run(0.6).hash().unwrap())
            };
            assert_eq!(hash(1, pliant::InstructionSet::Baseline), hash(3, pliant::InstructionSet::Best));
        }

        fn a_scene_is_scaled_by_its_own_key_and_few_parents_keep_their_number() {
            let text = [
                emitter("shell", "count = 2"),
                emitter("star", "count = 100; parent = { emitter = 'shell', count = 50 }"),
            ]
            .join("\n");
            let scene = Scene::parse(&text, &["world.scale=3".parse().unwrap()]).unwrap().scaled(2.0).unwrap();
            for world in [scene.build().unwrap(), Scene::parse(&scene.to_toml(), &[]).unwrap().build().unwrap()] {
                let counts = ["shell.count", "star.count", "star.parent.count"]
                    .map(|path| world.get(path).unwrap().as_f64().unwrap());
                assert_eq!(counts, [2.0, 600.0, 300.0]);
            }
        }
    }

    mod gpu {
        fn both_paths_have_the_same_children() {
            let [mut cpu, mut device] =
                [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| start(&backend, &[&display()]));
            cpu.run(0.5);
            device.run(0.3).set_backend(Backend::CPU).unwrap();
            device.run(0.1).set_backend(Backend::Gpu(gpu().clone())).unwrap();
            device.run(0.1);
            for name in ["star", "smoke", "crackle"] {
                let [own, other] = [&mut cpu, &mut device].map(|world| report(world, name));
                assert!(own.born > 1000, "{name}: {own:?}");
                near(other.born as f64 / own.born as f64, 1.0, 0.03);
                near(other.center, own.center, 5e-3);
            }
        }

        fn ramps_and_textures_cost_no_dispatch() {
            let keys =
                "lifetime = 1; colors = ['#f00', '#00f']; sizes = [1, 2]; opacities = [1, 0]; texture.pattern = 'puff'";
            assert_eq!(start(&Backend::Gpu(gpu().clone()), &[&emitter("a", keys)]).run(0.1).dispatches(), 1);
        }

        fn colour_size_and_opacity_follow_their_ramps() {
            let stream = "count = 5; spawn_delay = 0.5; lifetime = 2.001; position = [-8, 0, 0]; velocity = [8, 0, 0]; radius = 0.5";
            let view = |keys: &str| {
                front_view(start(&Backend::CPU, &[WEIGHTLESS, DARK, &emitter("a", stream), keys]).run(2.0))
            };
            let row = |y| [-8.0, 0.0, 8.0].map(|x| (x, y));
            assert_eq!(hues(&view("colors = ['#f00', '#0f0', '#00f']"), &row(0.0)), "rgb");
            assert_eq!(hues(&view("color = '#f00'\nsizes = [1, 3, 1]"), &row(1.0)), "-r-");
            for glow in ["glow = 0", "glow = 1"] {
                assert_eq!(hues(&view(&format!("color = '#f00'\nopacities = [1, 0, 1]\n{glow}")), &row(0.0)), "r-r");
            }
        }

        fn a_trail_follows_the_way_back_to_the_birth_and_survives_a_snapshot() {
            // It falls along y = 8 − x²/8 from x = −8, which it leaves after 0.11 s.
            let scene = [
                "world = { air_density = 0, gravity = [0, -16, 0] }",
                DARK,
                &emitter(
                    "a",
                    "count = 1; position = [-8, 0, 0]; velocity = [8, 16, 0]; radius = 0.4; color = '#0f0'; trail = 1.2; enabled = false",
                ),
                &track("a.enabled", "0, 0.11", "false, true"),
            ];
            let way = |xs: [f32; 4]| xs.map(|x| (x, 8.0 - x * x / 8.0));
            for backend in [Backend::CPU, Backend::Gpu(gpu().clone())] {
                let mut world = start(&backend, &scene);
                assert_eq!(hues(&front_view(world.run(0.6)), &way([-8.4, -7.8, -6.0, -2.0])), "-gg-");
                let picture = front_view(world.run(1.3));
                assert_eq!(hues(&picture, &way([-4.5, -1.0, 4.0, 8.0])) + &hues(&picture, &[(2.0, 5.5)]), "-gg--");
                let mut resumed = start(&Backend::CPU, &scene);
                resumed.restore(&world.snapshot().unwrap()).unwrap();
                assert!(front_view(&mut resumed) == picture);
            }
        }

        fn a_flip_book_plays_over_a_life_or_at_its_rate() {
            let frames = [[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [0; 4]];
            let pixels = Vec::from_iter((0..256).map(|index| frames[index % 16 / 8 + index / 128 * 2]));
            let texture = Texture::from_pixels(UVec2::splat(16), &pixels).unwrap();
            for (frame_rate, wanted) in [(None, "rgb-"), (Some(2.0), "rbrb")] {
                let mut world = start(&Backend::CPU, &[WEIGHTLESS, DARK]);
                let mut def = EmitterDef {
                    count: 1,
                    radius: 2.0,
                    lifetime: Some(3.0001),
                    frames: Some(UVec2::splat(2)),
                    frame_rate,
                    ..Default::default()
                };
                def.finish.texture = Some(texture.clone());
                world.add_emitter(def).unwrap();
                let seen = [0.0, 1.0, 1.0, 1.0].map(|seconds| hues(&front_view(world.run(seconds)), &[(1.7, 1.7)]));
                assert_eq!(seen.concat(), wanted);
            }
        }

        fn smoke_fades_where_it_meets_a_surface() {
            let wall = body(
                "wall",
                "{ kind = 'box', size = [20, 20, 1] }",
                "position = [0, 0, -0.5]; motion = 'static'; color = '#000'",
            );
            let [deep, half, clear] = [-0.9, -0.2, 1.0].map(|z| {
                let puff = emitter(
                    "a",
                    &format!("count = 1; radius = 1; opacity = 0.9; color = '#fff'; position = [0, 0, {z}]"),
                );
                brightness(&front_view(&mut start(&Backend::CPU, &[DARK, &wall, &puff])), 0.0, 0.0)
            });
            assert!(deep + 100.0 < half && half + 60.0 < clear, "{deep} {half} {clear}");
        }

        fn a_glow_lights_what_is_near_by_the_inverse_square() {
            let wall = body("wall", "{ kind = 'plane', normal = [0, 0, 1] }", "color = '#fff'");
            let dark = "look = { kind = 'daylight', sky = '#000', sun_strength = 0, ambient = 0 }";
            for backend in [Backend::CPU, Backend::Gpu(gpu().clone())] {
                let view = |light: f32| {
                    let keys = format!(
                        "count = 40000; position = [-3, 0, 3]; radius = 0.001; color = '#f00'; glow = 0.05; light = {light}"
                    );
                    front_view(&mut start(&backend, &[dark, &wall, &emitter("a", &keys)]))
                };
                let (lit, unlit) = (view(1000.0), view(0.0));
                // 40,000 · 0.05 · 0.001² · 1,000 = 2, which gives 2 · cos θ / d².
                for (x, distance) in [(-3.0, 3.0), (1.0, 5.0f64)] {
                    let level = f64::from(lit.pixels()[place(x, 0.0)][0]) / 255.0;
                    near(((level + 0.055) / 1.055).powf(2.4) / (2.0 * 3.0 / distance.powi(3)), 1.0, 0.1);
                    assert!(brightness(&unlit, x, 0.0) < 3.0);
                }
            }
        }
    }
);
