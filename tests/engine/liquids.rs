//! Liquids, against hydrostatics, wave theory and a measured dam break.

use std::f64::consts::PI;

use pliant::glam::{UVec2, Vec3};
use pliant::{Backend, Camera, EmitterDef, InstructionSet, Liquid, Renderer, RendererDef, Scene, Shape, Source, World};

use crate::harness::*;

/// A slippery floor and four walls, from the origin.
fn tank(long: f64, wide: f64) -> String {
    let sides = [
        ("0, 1, 0", 0.0, 0.0),
        ("1, 0, 0", 0.0, 0.0),
        ("0, 0, 1", 0.0, 0.0),
        ("-1, 0, 0", long, 0.0),
        ("0, 0, -1", 0.0, wide),
    ];
    let side = |(normal, x, z)| {
        format!("[[body]]\nshape = {{ kind = 'plane', normal = [{normal}] }}\nposition = [{x}, 0, {z}]\nfriction = 0\n")
    };
    sides.map(side).concat()
}

/// A block of particles 2 cm apart, whose low corner is `height` over the origin.
fn block([x, y, z]: [f64; 3], height: f64, liquid: &str) -> String {
    format!(
        "[[emitter]]\nshape = {{ kind = 'box', size = [{x}, {y}, {z}] }}\nposition = [{}, {}, {}]\nfill = true\nliquid = {{ {liquid} }}\n",
        x / 2.0,
        height + y / 2.0,
        z / 2.0
    )
}

fn particles(world: &mut World) -> Vec<pliant::Particle> {
    world.emitter(world.emitters()[0]).unwrap().particles().collect()
}

fn mean_speed(world: &mut World) -> f32 {
    let all = particles(world);
    all.iter().map(|particle| particle.velocity.length()).sum::<f32>() / all.len() as f32
}

fn heights(world: &mut World) -> Vec<f64> {
    world.report().unwrap().emitters.iter().map(|(_, emitter)| emitter.center.y).collect()
}

/// Water that is poured on a crate, a jelly, oil and grains.
fn mixture() -> String {
    let things = body("crate", "{ kind = 'box', size = 0.06 }", "position = [0.05, 0.12, 0.05]; density = 500");
    let jelly = "[[soft]]\nshape = { kind = 'sphere', radius = 0.03, subdivisions = 1 }\nposition = [0.13, 0.11, 0.08]\nmass = 0.1\nsupport = 'shape-rotating'";
    let poured = "[[emitter]]\nname = 'tap'\ncount = 60\nrate = 300\nposition = [0.1, 0.2, 0.06]\nvelocity = [0, -1, 0]\nliquid = { viscosity = 2, cohesion = 0.2 }
                  [[emitter]]\ncount = 9\nposition = [0.1, 0.1, 0.03]\nspread = 0.02\nself_collides = true\nmass = 0.006";
    [&tank(0.16, 0.12), &things, jelly, &block([0.16, 0.06, 0.12], 0.0, "density = 800"), poured].join("\n")
}

tests!(
    mod both {
        fn water_keeps_its_level_and_lies_still(backend: &Backend) {
            let mut world = start(backend, &[VACUUM, &tank(0.12, 0.1), &block([0.12, 0.2, 0.1], 0.0, "")]);
            let water = world.run(1.5).first_emitter();
            near(water.center.y, 0.1, 0.003);
            assert!(water.alive == 300 && mean_speed(&mut world) < 0.02 && world.warnings().is_empty(), "{water:?}");
            near(particles(&mut world)[0].mass, 0.008, 1e-8);
            assert!(backend.gpu().is_none() || world.dispatches() <= 2 * 20 + 6 * 4 + 4);
        }

        fn a_drop_flies_on_its_parabola(backend: &Backend) {
            let mut world = start(backend, &[VACUUM, &block([0.06; 3], 0.0, ""), "velocity = [2, 0, 0]"]);
            near(world.run(0.2).first_emitter().center, [0.43, 0.03 - 0.5 * G * 0.04, 0.03], 0.001);
        }

        fn a_stream_leaves_its_nozzle_whole(backend: &Backend) {
            let tap = "[emitter]\ncount = 400\nrate = 2000\nvelocity = [2, 0, 0]\nliquid = {}";
            let all = particles(start(backend, &[WEIGHTLESS, tap]).run(0.3));
            // Its section is 2000 · (2 cm)³ / 2 m/s, and so 5 cm in radius.
            let widest = all.iter().map(|own| own.position.y.hypot(own.position.z)).fold(0.0, f32::max);
            assert!((0.045..0.09).contains(&widest), "{widest}");
        }

        fn a_raft_displaces_its_weight(backend: &Backend) {
            let raft = body(
                "raft",
                "{ kind = 'box', size = [0.12, 0.06, 0.12] }",
                "position = [0.1, 0.131, 0.1]; density = 500; drag = 5",
            );
            let mut world =
                start(backend, &[VACUUM, &tank(0.2, 0.2), &raft, &block([0.2, 0.1, 0.2], 0.0, "viscosity = 1")]);
            near(world.run(1.2).state("raft").position.y, 0.1 + 0.03 * 0.36, 0.008);
        }

        fn a_light_ball_comes_to_rest_on_water(backend: &Backend) {
            let ball =
                "[[soft]]\nshape = { kind = 'sphere', radius = 0.06, subdivisions = 1 }\nposition = [0.1, 0.15, 0.1]
                        mass = 0.01\nsupport = 'pressure-gas'";
            let mut world = start(backend, &[&tank(0.2, 0.2), ball, &block([0.2, 0.08, 0.2], 0.0, "")]);
            let heights = world.run(0.8).trace(0.4, |world| world.first_soft().center.y);
            heights.into_iter().for_each(|height| near(height, 0.125, 0.015));
        }

        fn a_splash_keeps_its_momentum_and_gains_no_energy(backend: &Backend) {
            let ball = body("ball", &sphere(0.06), "position = [0.2, 0.06, 0.05]; mass = 1");
            let mut world = start(backend, &[WEIGHTLESS, &ball, &block([0.1; 3], 0.0, ""), "velocity = [2, 0, 0]"]);
            assert!(world.trace(0.2, total_energy).into_iter().all(|energy| energy < 2.001));
            let (water, ball) = (world.first_emitter().velocity, world.state("ball").velocity);
            near(water + ball.as_dvec3(), [2.0, 0.0, 0.0], 0.005);
            assert!(ball.x > 0.3);
        }

        /// The mean speed of a film of depth d on a slope is g·sin θ·d²/3ν. This one is only four particles deep.
        fn a_viscous_film_flows_as_nusselt_says(backend: &Backend) {
            let walls = tank(9.0, 0.06).replacen("friction = 0", "", 1);
            let mut world = start(backend, &[&slope(10.0), &walls, &block([1.0, 0.08, 0.06], 0.0, "viscosity = 30")]);
            let middle = Vec::from_iter(
                particles(world.run(0.3)).into_iter().filter(|own| (0.45..0.55).contains(&own.position.x)),
            );
            let speed = middle.iter().map(|own| f64::from(own.velocity.x)).sum::<f64>() / middle.len() as f64;
            near(speed / (G * 10f64.to_radians().sin() * 0.08 * 0.08 / 0.09), 1.0, 0.15);
        }

        fn light_grains_rise_and_heavy_ones_sink(backend: &Backend) {
            let grain = |x: f64, density: f64| {
                format!(
                    "[[emitter]]\ncount = 1\nposition = [{x}, 0.06, 0.04]\nself_collides = true\nmass = {}",
                    density * 4.19e-6
                )
            };
            let water = block([0.12, 0.12, 0.08], 0.0, "");
            let mut world =
                start(backend, &[VACUUM, &tank(0.12, 0.08), &water, &grain(0.04, 400.0), &grain(0.08, 3000.0)]);
            let heights = heights(world.run(1.2));
            assert!(heights[1] > 0.1 && heights[2] < 0.025, "{heights:?}");
        }

        fn liquids_on_other_layers_pass_through_each_other(backend: &Backend) {
            let other = block([0.08; 3], 0.0, "") + "layers = 1\ncollides_with = [0, 1]";
            let own = block([0.08; 3], 0.0, "") + "layers = 2\ncollides_with = [0, 2]";
            let mut world = start(backend, &[VACUUM, &tank(0.08, 0.08), &own, &other]);
            heights(world.run(0.3)).into_iter().for_each(|height| near(height, 0.04, 0.002));
        }

        fn a_mixture_repeats_and_resumes_bit_for_bit(backend: &Backend) {
            let (mut world, mut again) = (start(backend, &[&mixture()]), start(backend, &[&mixture()]));
            again.restore(&world.run(0.15).snapshot().unwrap()).unwrap();
            [&mut world, &mut again].into_iter().for_each(|world| world.set("tap.liquid.viscosity", 0.5).unwrap());
            assert_eq!(again.run(0.1).hash().unwrap(), world.run(0.1).hash().unwrap());
        }

        fn a_liquid_that_is_squeezed_says_what_to_set(backend: &Backend) {
            // Its definitions do not tell how deep it will stand.
            let layers = block([0.06, 0.06, 0.06], 0.0, "viscosity = 1")
                + "repeat = { count = [1, 8, 1], spacing = [0, 0.06, 0] }";
            let mut world = start(backend, &["world.substeps = 7", &tank(0.06, 0.06), &layers]);
            assert_eq!(world.warnings(), [""; 0]);
            world.run(1.0).wait().unwrap();
            let warnings = world.warnings();
            assert!(matches!(&warnings[..], [only] if only.contains("set world.substeps to")), "{warnings:?}");
        }
    }

    mod gpu {
        fn water_shows_what_is_behind_it_in_its_own_colour_and_milk_does_not() {
            let wall =
                body("wall", "{ kind = 'box', size = [2, 2, 0.1] }", "position = [0, 0, -0.3]; motion = 'static'");
            let camera = Camera { position: Vec3::new(0.1, 0.1, 1.0), target: Vec3::splat(0.1), fov: 0.5 };
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let mut middle = |behind: &str, liquid: &str, color: &str| {
                let parts = [
                    WEIGHTLESS,
                    &wall,
                    &format!("color = '{behind}'"),
                    &block([0.2; 3], 0.0, liquid),
                    &format!("color = '{color}'"),
                ];
                let picture = renderer.picture(&mut rigid(&parts), &camera, UVec2::splat(65)).unwrap();
                picture.pixels()[32 * 65 + 32].map(i32::from)
            };
            let [on_white, on_black] = ["#fff", "#000"].map(|behind| middle(behind, "", "#40a0ff"));
            assert!(on_white[2] > on_white[0] + 60 && on_white[2] > on_black[2] + 30, "{on_white:?} {on_black:?}");
            let [on_white, on_black] = ["#fff", "#000"].map(|behind| middle(behind, "cloudiness = 1", "#fff"));
            assert!(on_black[0] > 150 && (on_white[0] - on_black[0]).abs() < 4, "{on_white:?} {on_black:?}");
        }
    }

    mod plain {
        /// Martin and Moyce (1952). With a slippery floor and no gate, solvers run about a tenth ahead.
        fn a_dam_breaks_as_measured() {
            let mut world = rigid(&[
                "world = { air_density = 0, step_rate = 240 }",
                &tank(9.0, 0.08),
                &block([0.3, 0.6, 0.08], 0.0, ""),
            ]);
            for (when, measured) in [(2.2, 2.56), (2.98, 3.67)] {
                let seconds = when / (2.0 * G / 0.3).sqrt() - world.time();
                near(f64::from(world.run(seconds).first_emitter().max.x) / 0.3 / measured, 1.08, 0.07);
            }
        }

        /// ω² = g·k·tanh(k·depth).
        fn a_tank_sloshes_at_its_period() {
            let mut world = rigid(&[&slope(4.0), &tank(0.5, 0.1), &block([0.5, 0.16, 0.1], 0.0, "")]);
            let (xs, k) = (world.trace(2.5, |world| world.first_emitter().center.x), PI / 0.5);
            let expected = 2.0 * PI / (G * k * (k * 0.16).tanh()).sqrt();
            near(period(&xs, xs.iter().sum::<f64>() / xs.len() as f64) / 60.0 / expected, 1.0, 0.05);
        }

        fn oil_rises_through_water() {
            let (oil, water) = (block([0.2, 0.08, 0.08], 0.0, "density = 600"), block([0.2, 0.08, 0.08], 0.08, ""));
            let heights = heights(rigid(&[&slope(5.0), &tank(0.2, 0.08), &oil, &water]).run(4.0));
            assert!(heights[0] > heights[1] + 0.04, "{heights:?}");
        }

        fn what_is_poured_takes_the_room_of_what_is_placed_and_does_not_burst() {
            for source in ["rate = 500\nvelocity = [0, -1, 0]", ""] {
                let tap = format!("[[emitter]]\ncount = 512\nposition = [0.08, 0.25, 0.08]\nliquid = {{}}\n{source}");
                let mut world = rigid(&[VACUUM, &tank(0.16, 0.16), &tap]);
                let falling = world.trace(0.15, |world| world.first_emitter().max.y);
                assert!(falling.iter().all(|&top| top < 0.35), "{falling:?}");
                near(world.run(2.3).first_emitter().center.y, 0.08, 0.005);
            }
        }

        fn a_cup_of_no_thickness_and_a_sheet_hold_water() {
            let water = block([0.12; 3], 0.05, "viscosity = 0.5");
            let cup = body(
                "cup",
                "{ kind = 'lathe', outline = [[0, 0], [0.1, 0], [0.12, 0.4]] }",
                "position = [0.06, 0, 0.06]; motion = 'static'",
            );
            let held = rigid(&[VACUUM, &cup, &water]).run(1.5).first_emitter();
            assert!(held.min.y > 0.0 && (held.center.y - 0.027).abs() < 0.004, "{held:?}");
            let sheet = "[[soft]]\nshape = { kind = 'sheet', size = 0.8, resolution = 13 }\nmass = 0.4\nstiffness = 20\ndrag = 3
                         pins = [{ min = [-1, -1, -1], max = [-0.39, 1, 1] }, { min = [0.39, -1, -1], max = [1, 1, 1] },
                                 { min = [-1, -1, -1], max = [1, 1, -0.39] }, { min = [-1, -1, 0.39], max = [1, 1, 1] }]";
            let (mut wet, mut dry) = (rigid(&[VACUUM, sheet, &water]), rigid(&[VACUUM, sheet]));
            let (bottom, water) = (wet.run(1.5).first_soft().min.y, wet.first_emitter());
            assert!(bottom < 1.5 * dry.run(1.5).first_soft().min.y && water.min.y > bottom, "{bottom} {water:?}");
        }

        fn water_lies_still_in_a_round_cup_at_any_substeps() {
            let outline = "{ kind = 'lathe', outline = [[0, 0], [0.1, 0], [0.1, 0.4]] }";
            let cup = body("cup", outline, "position = [0.06, 0, 0.06]; motion = 'static'");
            for substeps in ["world.substeps = 20", "world.substeps = 160"] {
                let speed = mean_speed(rigid(&[substeps, &cup, &block([0.12, 0.2, 0.12], 0.0, "")]).run(3.0));
                assert!(speed < 0.01, "{substeps}: {speed}");
            }
        }

        fn cohesion_keeps_a_puddle_together() {
            let depth = |cohesion: f64| {
                rigid(&[VACUUM, FLOOR, &block([0.12; 3], 0.0, &format!("viscosity = 1, cohesion = {cohesion}"))])
                    .run(2.0)
                    .first_emitter()
                    .center
                    .y
            };
            assert!(depth(0.0) < 0.0105 && depth(1.0) > 0.015, "{} {}", depth(0.0), depth(1.0));
        }

        fn threads_and_instruction_sets_change_no_bit_of_a_liquid() {
            let scene = mixture() + "\n" + &block([0.16, 0.4, 0.12], 0.3, "");
            let run = |threads, set| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| start(&Backend::Cpu(set), &[&scene]).run(0.25).hash().unwrap())
            };
            assert_eq!(run(1, InstructionSet::Baseline), run(3, InstructionSet::Best));
        }

        fn any_shape_is_filled_with_its_volume() {
            for (shape, volume) in [
                (BALL, PI / 6.0),
                (MESH_CUBE, 1.0),
                ("{ kind = 'torus', radius = 0.4, tube = 0.2 }", 2.0 * PI * PI * 0.4 * 0.04),
                ("{ kind = 'capsule', radius = 0.3, length = 0.4 }", PI * 0.09 * 0.8),
            ] {
                let mut world = rigid(&[&format!(
                    "[emitter]\nshape = {shape}\nfill = true\nradius = 0.0125\nposition = [1, 2, 3]"
                )]);
                let grains = world.first_emitter();
                near(grains.alive as f64 * 0.025f64.powi(3) / volume, 1.0, 0.02);
                near(grains.center, [1.0, 2.0, 3.0], 1e-3);
            }
        }

        fn a_program_fills_a_shape_and_cannot_then_change_its_grid() {
            let mut world = rigid(&[]);
            let source = Source::Inside(Shape::cuboid(Vec3::new(0.1, 0.04, 0.06)));
            let def = EmitterDef { source, fill: true, liquid: Some(Liquid::default()), ..EmitterDef::default() };
            let id = world.add_emitter(def.clone()).unwrap();
            assert_eq!(world.emitter_def(id).unwrap().count, 30);
            assert!(
                world
                    .set_emitter(id, EmitterDef { radius: 0.02, ..def.clone() })
                    .unwrap_err()
                    .to_string()
                    .contains("radius")
            );
            world.set_emitter(id, EmitterDef { liquid: None, ..def }).unwrap();
            near(world.run(0.5).first_emitter().velocity.y, -G / 2.0, 0.5);
        }

        fn what_a_liquid_cannot_have_is_refused_or_warned_of() {
            for (keys, words) in [
                ("liquid = { density = 0 }", "liquid.density"),
                ("liquid = { viscocity = 1 }", "`viscosity`"),
                ("liquid = {}\nsize_variance = 0.1", "size_variance"),
                ("fill = true", "no room"),
                ("fill = true\nspread = 1000", "radius"),
            ] {
                let refusal = Scene::parse(&format!("[emitter]\n{keys}"), &[]).err().unwrap().to_string();
                assert!(refusal.contains(words), "{refusal}");
            }
            let boulder = "[[emitter]]\ncount = 1\nradius = 0.05\npushes = true";
            for (scene, words) in [
                ("world.substeps = 5\n".to_owned() + &block([0.1, 1.0, 0.1], 0.0, ""), "set world.substeps to 17"),
                (block([0.1; 3], 0.0, "viscosity = 2000"), "of its `viscosity`"),
                (block([0.1; 3], 0.0, "") + boulder, "displace too little"),
                (block([0.1; 3], 0.0, "") + &body("cork", &sphere(0.01), ""), "`cork` is lighter than 8 particles"),
            ] {
                let warnings = rigid(&[&scene]).warnings();
                assert!(matches!(&warnings[..], [only] if only.contains(words)), "{warnings:?}");
            }
        }
    }
);
