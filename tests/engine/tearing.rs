//! Tearing and cutting.

use pliant::glam::{DVec3, Vec3};
use pliant::{Backend, Blade, Error, InstructionSet, World};
use proptest::prelude::*;

use crate::harness::*;

const START: &str = "{ min = [-9, -9, -9], max = [-0.4999, 9, 9] }";
const END: &str = "min = [0.4999, -9, -9], max = [9, 9, 9]";
const ACROSS: Blade = Blade::Plane { position: Vec3::new(0.01, 0.0, 0.0), normal: Vec3::X };

/// The force (N) at which a body that reaches from x = −0.5 to 0.5 first breaks, as that rises to `most` in `seconds`.
fn breaking_load(backend: &Backend, keys: &str, most: f64, seconds: f64) -> (f64, World) {
    let body = format!("[soft]\nname = 's'\n{keys}\ndrag = 30\npins = {START}\nloads = {{ {END}, force = [0, 0, 0] }}");
    let mut world = start(
        backend,
        &[WEIGHTLESS, &body, &track("s.loads.0.force.0", &format!("0, {seconds}"), &format!("0, {most}"))],
    );
    while world.first_soft().broken == 0 {
        assert!(world.run(1.0 / 60.0).time() < seconds, "it never tears");
    }
    (most * world.time() / seconds, world)
}

/// A shot at a sheet of this many points along each side.
fn shot(points: u32, keys: &str) -> String {
    let ball = body("ball", &sphere(0.15), "position = [0.03, 0.3, 0.02]; velocity = [0, -15, 0]; mass = 5");
    format!(
        "{ball}\n[[soft]]\nshape = {{ kind = 'sheet', size = 1, resolution = {points} }}\nmass = 2\nstiffness = 1000\ntear_strength = 100\n{keys}"
    )
}

/// The mass and the momentum of the first soft body, and the most that an edge of its triangles is stretched from `rest`.
fn measure(world: &mut World, rest: &[Vec3]) -> (f64, DVec3, f32) {
    let view = world.soft(world.soft_bodies()[0]).unwrap();
    let (points, sources) = (Vec::from_iter(view.points()), view.sources());
    let stretch = |[a, b]: [usize; 2]| {
        points[a].position.distance(points[b].position) / rest[sources[a] as usize].distance(rest[sources[b] as usize])
    };
    let edges = view.triangles().into_iter().flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]);
    let most = edges.map(|ends| stretch(ends.map(|end| end as usize))).fold(0.0, f32::max);
    let momentum = points.iter().map(|point| point.velocity.as_dvec3() * f64::from(point.mass)).sum();
    (points.iter().map(|point| f64::from(point.mass)).sum(), momentum, most)
}

fn positions(world: &mut World) -> Vec<Vec3> {
    world.soft(world.soft_bodies()[0]).unwrap().points().map(|point| point.position).collect()
}

tests!(
    mod both {
        fn a_rope_breaks_at_its_strength_and_a_program_hears_of_it(backend: &Backend) {
            for stiffness in ["2e4", "inf"] {
                let rope = format!(
                    "shape = {{ kind = 'rope', from = [-0.5, 0, 0], to = [0.5, 0, 0], points = 6 }}\nmass = 1\nstiffness = {stiffness}\ntear_strength = 40"
                );
                let (load, mut world) = breaking_load(backend, &rope, 50.0, 1.0);
                near(load, 40.0, 2.5);
                let step = world.steps();
                let (rope, tears) = (world.run(0.3).first_soft(), world.drain_tears());
                assert!(
                    rope.pieces == rope.broken + 1 && rope.max.x > 1.0 && tears.len() as u64 == rope.broken,
                    "{rope:?}"
                );
                assert!(tears[0].step == step + 1 && tears[0].points[0].abs_diff(tears[0].points[1]) == 1, "{tears:?}");
                assert_eq!(world.drain_tears(), []);
            }
        }

        fn springs_between_pins_do_not_break_by_rounding(backend: &Backend) {
            let sheet = "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 9 }\nrotation = [13, 27, 41]\ntear_strength = 1e3
                         pins = { min = [-9, -9, -9], max = [0, 9, 9] }";
            assert_eq!(start(backend, &[sheet]).run(0.1).first_soft().broken, 0);
        }

        fn a_shot_leaves_a_hole_and_loses_nothing(backend: &Backend) {
            let mut world = start(backend, &[WEIGHTLESS, &shot(17, "")]);
            let rest = positions(&mut world);
            let (mass, momentum, stretch) = measure(world.run(0.4), &rest);
            near(mass, 2.0, 1e-5);
            near(momentum + 5.0 * world.state("ball").velocity.as_dvec3(), [0.0, -75.0, 0.0], 0.05);
            let (sheet, id) = (world.first_soft(), world.soft_bodies()[0]);
            assert!(stretch < 2.5 && sheet.points > 289 && sheet.center.y > -2.0, "{stretch} {sheet:?}");
            assert!(world.state("ball").position.y < -4.0 && world.soft(id).unwrap().triangles().len() == 512);
            assert!(world.report().unwrap().energy.kinetic < 0.5 * 5.0 * 15.0 * 15.0);
        }

        /// A sphere's skin bears p·r/2.
        fn a_balloon_bursts_at_the_laplace_pressure(backend: &Backend) {
            let balloon = format!(
                "[soft]\nname = 's'\nshape = {BALL}\nmass = 1\nstiffness = 500\ndrag = 10\ntear_strength = 30
                 support = {{ method = 'pressure-gas', bulk_modulus = 100 }}"
            );
            let mut world = start(backend, &[WEIGHTLESS, &balloon, &track("s.support.0.volume_ratio", "0, 1", "1, 4")]);
            let (rest, run) = (world.first_soft().volume, world.trace(1.5, |world| (world.time(), world.first_soft())));
            let (time, before) = run.iter().take_while(|(_, balloon)| balloon.broken == 0).last().unwrap();
            let pressure = 100.0 * ((1.0 + 3.0 * time) * rest / before.volume - 1.0);
            near(pressure * (0.75 * before.volume / std::f64::consts::PI).cbrt() / 2.0, 30.0, 6.0);
            assert!(world.first_soft().volume == 0.0 && world.first_soft().max_speed < 0.5);
        }

        /// Tethers and bending that still reached across the cut would hold it up, and damping as a whole would hold it back.
        fn what_is_cut_off_falls_freely(backend: &Backend) {
            for shape in [
                "kind = 'sheet', size = 1, resolution = 9",
                "kind = 'rope', from = [-0.5, 0, 0], to = [0.5, 0, 0], points = 9",
            ] {
                let hung = format!(
                    "[soft]\nshape = {{ {shape} }}\nbending = 0.01\ndamping = 20\npins = {START}\ncuts = {{ position = [0.01, 0, 0] }}"
                );
                let mut world = start(backend, &[VACUUM, &hung]);
                let (id, rest) = (world.soft_bodies()[0], positions(&mut world));
                let tip = world.run(0.3).soft(id).unwrap().points().nth(8).unwrap();
                near(tip.velocity, [0.0, -0.3 * G, 0.0], 0.01);
                assert_eq!((world.first_soft().pieces, positions(&mut world)[0]), (2, rest[0]));
            }
        }

        fn the_new_edges_of_a_cut_collide(backend: &Backend) {
            let sheet = "[[soft]]\nshape = { kind = 'sheet', size = 1, resolution = 3 }\ndrag = 3\nmass = 1
                         pins = [{ min = [-1, -1, -1], max = [-0.49, 1, 1] }, { min = [0.49, -1, -1], max = [1, 1, 1] }]";
            // It is under the middle of an edge that is inside the sheet until that is cut, and under no vertex.
            let post = body(
                "post",
                "{ kind = 'box', size = [0.3, 0.4, 0.1] }",
                "position = [0, -0.215, 0.25]; motion = 'static'",
            );
            let other = post.replace("'post'", "'other'").replace("0.25]", "-0.25]");
            let mut world = start(backend, &[VACUUM, sheet, &post, &other]);
            world.cut(world.soft_bodies()[0], ACROSS).unwrap();
            let after = world.run(0.6).first_soft();
            assert!(after.pieces == 2 && after.min.y > -0.15, "{after:?}");
        }

        fn a_run_that_tears_resumes_from_any_step(backend: &Backend) {
            let keys = format!("pins = {START}\nbending = 0.002\nyield_strength = 60");
            let second = "[[soft]]\nshape = { kind = 'sphere', radius = 0.2, subdivisions = 1 }\nposition = [0.1, -0.6, 0]\nsupport = 'pressure-gas'\nmass = 1\ntear_strength = 20";
            let scene = [&shot(9, &keys), second];
            let (mut world, mut again) = (start(backend, &scene), start(backend, &scene));
            let snapshots = world.trace(0.15, |world| world.snapshot().unwrap());
            assert!(world.report().unwrap().soft.iter().all(|(_, body)| body.broken > 0));
            // Going backward also takes a torn world to one that is less so.
            for (step, snapshot) in
                snapshots.iter().enumerate().rev().step_by(if backend.gpu().is_some() { 3 } else { 1 })
            {
                again.restore(snapshot).unwrap();
                assert_eq!(again.run((8 - step) as f64 / 60.0).hash().unwrap(), world.hash().unwrap(), "{step}");
            }
        }
    }

    mod gpu {
        /// Such a sheet's first patches keep their words side by side, and its later rounds do not.
        fn the_paths_break_and_stretch_the_same_springs_of_a_large_sheet() {
            let sheet = "world = { air_density = 0, gravity = [0, 0, 0], substeps = 1 }
                [soft]\nshape = { kind = 'sheet', size = 1, resolution = [70, 35] }\nmass = 1000\nstiffness = 100\nstretch = [1.2, 1, 1]";
            for keys in ["tear_strength = 20", "yield_strength = 10"] {
                let [mut cpu, mut device] =
                    [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| start(&backend, &[sheet, keys]));
                let before = cpu.report().unwrap().energy.elastic;
                let [here, there] = [&mut cpu, &mut device].map(|world| world.run(1.0 / 60.0).report().unwrap());
                assert!(
                    here.energy.elastic < 0.5 * before && here.soft[0].1.broken.abs_diff(there.soft[0].1.broken) < 3
                );
                near(there.energy.elastic, here.energy.elastic, 1e-3 * before);
            }
        }
    }

    mod plain {
        fn a_surface_tears_at_its_strength_however_fine() {
            for points in [5, 11, 25] {
                let sheet = format!(
                    "shape = {{ kind = 'sheet', size = [1, 0.5], resolution = [{}, {points}] }}\nmass = 2\nstiffness = 2000\ntear_strength = 200",
                    2 * points - 1
                );
                near(breaking_load(&Backend::CPU, &sheet, 150.0, 2.0).0, 100.0, 20.0);
                let mesh = sheet.replace("'sheet'", "'terrain', height = 0");
                // Each row of points is as strong as any other, the rims too.
                let rows_over_cells = f64::from(points) / f64::from(points - 1);
                near(breaking_load(&Backend::CPU, &mesh, 150.0, 2.0).0 / rows_over_cells, 100.0, 25.0);
            }
        }

        fn springs_that_do_not_stretch_tear_at_the_same_load() {
            for shape in ["'sheet'", "'terrain', height = 0"] {
                for points in [7, 15] {
                    let keys = format!(
                        "shape = {{ kind = {shape}, size = [1, 0.5], resolution = [{}, {points}] }}\nstiffness = inf\ntear_strength = 200",
                        2 * points - 1
                    );
                    near(breaking_load(&Backend::CPU, &keys, 150.0, 3.0).0, 100.0, 30.0);
                }
            }
        }

        fn two_bodies_that_tear_in_contact_resume_with_the_same_hash() {
            let pair = "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 10 }\nposition = [0, 1, 0]\ntear_strength = 8\nself_collides = true
                        repeat = { count = [1, 1, 2], spacing = [0, 0, 3] }\npins = { min = [-1, 0, -1], max = [-0.45, 2, 1] }
                        loads = { min = [0.45, 0, -1], max = [1, 2, 1], force = [30, 0, 0] }\ncuts = { time = 0.2, normal = [0, 0, 1] }";
            let mut world = rigid(&[FLOOR, pair]);
            for _ in 0..6 {
                let mut again = rigid(&[FLOOR, pair]);
                again.restore(&world.run(0.15).snapshot().unwrap()).unwrap();
                assert_eq!(again.run(0.05).hash().unwrap(), world.run(0.05).hash().unwrap());
            }
        }

        fn a_run_resumes_while_its_scraps_are_near_a_body() {
            let scene = shot(17, &format!("pins = [{START}, {{ {END} }}]"));
            let (mut world, mut again) = (rigid(&[&scene]), rigid(&[&scene]));
            again.restore(&world.run(0.1).snapshot().unwrap()).unwrap();
            assert_eq!(
                again.trace(0.4, |world| world.hash().unwrap()),
                world.trace(0.4, |world| world.hash().unwrap())
            );
        }

        fn a_rope_that_also_flows_is_drawn_out_by_half_and_breaks_at_its_strength() {
            let rope = "shape = { kind = 'rope', from = [-0.5, 0, 0], to = [0.5, 0, 0], points = 4 }\nmass = 0.1\nyield_strength = 20\ntear_strength = 40";
            let (load, mut world) = breaking_load(&Backend::CPU, rope, 50.0, 4.0);
            near(load, 40.0, 1.0);
            let points = positions(&mut world);
            near(points[0].distance(points[1]) * 3.0, 1.5, 0.03);
        }

        fn a_strength_that_is_not_reached_changes_no_bit() {
            let large = "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 50 }\nstiffness = 300\npins = { points = [0, 49] }";
            let copies = format!(
                "[soft]\nshape = {BALL}\nsupport = 'pressure-gas'\nposition = [0, 0.6, 0]\nrepeat = {{ count = [5, 1, 1], spacing = [9, 0, 0] }}"
            );
            for body in [large, &copies] {
                let [plain, tearing, flowing] = ["", "tear_strength = 1e9", "yield_strength = 1e9"]
                    .map(|key| positions(rigid(&[FLOOR, body, key]).run(0.3)));
                assert!(plain == tearing && plain == flowing);
            }
        }

        fn copies_that_are_stepped_together_tear_as_one_alone_does() {
            let ball = format!(
                "[soft]\nshape = {BALL}\nmass = 1\nstiffness = 300\nstretch = [1.3, 1, 1]\ncollides = false\ntear_strength = 40"
            );
            for key in ["", "yield_strength = 39"] {
                let mut alone = rigid(&[WEIGHTLESS, &ball, key]);
                let mut together =
                    rigid(&[WEIGHTLESS, &ball, key, "repeat = { count = [5, 1, 1], spacing = [9, 0, 0] }"]);
                assert!(positions(alone.run(0.2)) == positions(together.run(0.2)));
                assert!(key.starts_with("yield") || alone.first_soft().broken > 0);
            }
        }

        fn threads_and_instruction_sets_change_no_bit_of_a_tear() {
            let scene = shot(48, &format!("pins = {START}\nbending = 1e-4\nyield_strength = 80"));
            let run = |threads, set| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| start(&Backend::Cpu(set), &[&scene]).run(0.1).hash().unwrap())
            };
            assert_eq!(run(1, InstructionSet::Baseline), run(3, InstructionSet::Best));
        }

        fn strokes_cut_only_where_they_pass_and_add_up_to_a_cut() {
            let mut world = rigid(&[WEIGHTLESS, "[soft]\nshape = { kind = 'sheet', size = 1, resolution = 21 }"]);
            let (id, rest) = (world.soft_bodies()[0], positions(&mut world));
            let tip = |step: i32| Vec3::new(0.013 + 0.004 * step as f32, -1.0, 0.031 * step as f32);
            for step in -40..40 {
                world.cut(id, Blade::Stroke { handle: Vec3::Y, tips: [tip(step), tip(step + 1)] }).unwrap();
                assert!(step > 20 || world.first_soft().pieces == 1);
            }
            assert!(
                world.first_soft().pieces == 2 && world.drain_tears().iter().all(|tear| tear.position.x.abs() < 0.15)
            );
            let (mass, momentum, stretch) = measure(world.run(0.1), &rest);
            near(mass, 0.3, 1e-6);
            assert!(momentum.length() < 1e-6 && stretch < 1.0001);
        }

        fn a_cut_that_cannot_be_made_changes_nothing() {
            let mut world = rigid(&[&format!(
                "[[soft]]\nshape = {BALL}\nsupport = 'hexahedra'\n[[soft]]\nshape = {BALL}\nposition = [0, 3, 0]"
            )]);
            let (&[solid, shell], hash) = (&world.soft_bodies()[..], world.hash().unwrap()) else { unreachable!() };
            assert!(world.cut(solid, ACROSS).unwrap_err().to_string().contains("solid"));
            assert!(
                world.cut(shell, Blade::Plane { position: Vec3::NAN, normal: Vec3::X }).unwrap_err().is_bad_input()
            );
            assert_eq!(
                world.cut(shell, Blade::Disc { position: Vec3::ZERO, normal: Vec3::X, radius: 1.0 }).unwrap(),
                0
            );
            assert_eq!(world.hash().unwrap(), hash);
            world.remove_soft(shell).unwrap();
            assert!(matches!(world.cut(shell, ACROSS), Err(Error::StaleHandle)));
        }

        fn a_body_can_be_given_its_strength_as_it_runs() {
            let mut world = rigid(&[&format!(
                "[soft]\nname = 's'\nshape = {{ kind = 'sheet', size = 1, resolution = 9 }}\nmass = 5\npins = {START}"
            )]);
            assert_eq!(world.run(0.5).first_soft().broken, 0);
            world.set("s.tear_strength", 5.0).unwrap();
            assert!(world.run(0.5).first_soft().pieces > 1);
        }

        fn any_cuts_and_tears_keep_mass_and_momentum_and_resume() {
            let shapes = [
                "{ kind = 'sheet', size = 1, resolution = [7, 5] }",
                "{ kind = 'sphere', radius = 0.5, subdivisions = 1 }",
                "{ kind = 'box', size = 0.8, resolution = 3 }",
                "{ kind = 'torus', radius = 0.4, tube = 0.1 }",
            ];
            let vector = || prop::array::uniform3(-1.0f32..1.0).prop_map(Vec3::from);
            let blade = (vector(), vector(), 0.1f32..1.0).prop_map(|(position, normal, radius)| Blade::Disc {
                position: 0.3 * position,
                normal: normal + 1.1 * Vec3::X,
                radius,
            });
            let keys =
                prop::sample::subsequence(vec!["bending = 0.001", "yield_strength = 3", "tear_strength = 5"], 0..=3);
            let cases = (prop::sample::select(shapes.to_vec()), keys, vector(), prop::collection::vec(blade, 0..5));
            crate::random::try_many(40, cases, |(shape, keys, spin, blades)| {
                let text = format!(
                    "[soft]\nshape = {shape}\nmass = 1\nstiffness = 200\nvelocity = [0.1, 0, 0]\nspin = {}\n{}",
                    15.0 * spin,
                    keys.join("\n")
                );
                let (mut world, mut again) = (rigid(&[WEIGHTLESS, &text]), rigid(&[WEIGHTLESS, &text]));
                let (id, rest, energy) = (world.soft_bodies()[0], positions(&mut world), total_energy(&mut world));
                blades.into_iter().for_each(|blade| _ = world.run(0.05).cut(id, blade).unwrap());
                again.restore(&world.run(0.05).snapshot().unwrap()).unwrap();
                assert_eq!(again.run(0.2).hash().unwrap(), world.run(0.2).hash().unwrap());
                let (mass, momentum, _) = measure(&mut world, &rest);
                near(mass, 1.0, 1e-5);
                near(momentum, [0.1, 0.0, 0.0], 1e-3);
                assert!(total_energy(&mut world) < 1.05 * energy, "{} from {energy}", total_energy(&mut world));
            });
        }
    }
);
