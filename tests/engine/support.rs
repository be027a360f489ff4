//! Every support method, alone and together.

use pliant::glam::{DVec3, Vec3};
use pliant::{Backend, Scene, SoftReport, Support, World};

use crate::harness::*;

fn methods() -> impl Iterator<Item = &'static str> {
    Support::all().into_iter().map(|support| support.method())
}

fn ball(support: &str, keys: &str) -> String {
    format!("[[soft]]\nshape = {BALL}\nmass = 2\nsupport = {support}\n{}", keys.replace(';', "\n"))
}

/// A body of `shape` for each of `methods`, named after it, far enough apart never to touch.
fn row<'a>(methods: impl Iterator<Item = &'a str>, shape: &str, height: f32, keys: &str) -> String {
    let one = |(index, method)| {
        format!(
            "[[soft]]\nname = '{method}'\nshape = {shape}\nsupport = '{method}'\nposition = [{}, {height}, 0]\n{keys}\n",
            20 * index
        )
    };
    methods.enumerate().map(one).collect::<String>().replace(';', "\n")
}

fn all(world: &mut World) -> Vec<(String, SoftReport)> {
    world.report().unwrap().soft
}

fn size(body: &SoftReport) -> Vec3 {
    body.max - body.min
}

/// Uneven, and of several patches.
const LUMP: &str =
    "{ kind = 'blob', resolution = 14, limbs = [{ from = [0, 0, 0], to = [0.8, 0.3, 0.1], radius = [0.4, 0.2] }] }";

fn refusal(scene: &str) -> String {
    Scene::parse(scene, &[]).and_then(|scene| scene.build()).err().expect("it was accepted").to_string()
}

tests!(
    mod both {
        fn every_method_holds_up_a_ball_that_would_collapse(backend: &Backend) {
            let balls = row(["none"].into_iter().chain(methods()), BALL, 0.52, "mass = 2; stiffness = 40; damping = 5");
            for (method, ball) in all(start(backend, &[VACUUM, FLOOR, &balls]).run(1.5)) {
                let stands = (0.6..1.2).contains(&size(&ball).y);
                assert!(stands == (method != "none") && ball.min.y > 0.0, "{method}: {ball:?}");
            }
        }

        fn no_method_propels_a_body_or_stirs_one_at_rest(backend: &Backend) {
            let mut world = start(backend, &[WEIGHTLESS, &row(methods(), LUMP, 0.0, "stretch = [1, 0.8, 1]")]);
            for ((method, before), (_, after)) in all(&mut world).into_iter().zip(all(world.run(0.15))) {
                assert!(before.center.distance(after.center) < 1e-4 && after.max_speed > 0.01, "{method}: {after:?}");
            }
            let calm = methods().filter(|method| *method != "pressure-constant");
            for (method, body) in
                all(start(backend, &[WEIGHTLESS, &row(calm, LUMP, 0.0, "rotation = [10, 80, 170]")]).run(0.15))
            {
                assert!(body.max_speed < 2e-3, "{method}: {body:?}");
            }
        }

        fn all_the_methods_work_on_one_body(backend: &Backend) {
            let list = format!("{:?}", methods().collect::<Vec<_>>())
                .replace("\"tetrahedra\"", "{ method = 'tetrahedra', resolution = 4 }");
            let mut world = start(backend, &[VACUUM, FLOOR, &ball(&list, "position = [0, 0.52, 0]; drag = 20")]);
            let (rest, end) = (world.first_soft(), world.run(0.7).first_soft());
            near(end.volume / rest.volume, 1.0, 0.03);
            near(end.min.y, 0.01, 0.012);
            assert_eq!(end.springs, 125 * 124 / 2);
        }

        fn fixed_matching_turns_back(backend: &Backend) {
            let keys = "stiffness = 50; spin = [0, 3, 0]; drag = 4";
            let mut world = start(backend, &[WEIGHTLESS, &ball("{ method = 'shape-fixed', frequency = 2 }", keys)]);
            let first =
                |world: &mut World| world.soft(world.soft_bodies()[0]).unwrap().points().next().unwrap().position;
            let rest = first(&mut world);
            assert!(first(world.run(0.1)).distance(rest) > 0.03);
            near(first(world.run(2.0)), rest, 0.003);
        }

        fn clusters_let_a_beam_bow_and_one_fit_does_not(backend: &Backend) {
            let bow = |support: &str| {
                let beam = format!(
                    "[soft]\nshape = {{ kind = 'box', size = [2, 0.2, 0.2], resolution = [21, 3, 3] }}\nstiffness = 0\ndrag = 10
                     support = {{ method = '{support}', frequency = 15 }}
                     pins = [{{ min = [-2, -1, -1], max = [-0.95, 1, 1] }}, {{ min = [0.95, -1, -1], max = [2, 1, 1] }}]"
                );
                let mut world = start(backend, &[VACUUM, &beam]);
                let id = world.run(1.0).soft_bodies()[0];
                let view = world.soft(id).unwrap();
                let level = |x: f32| {
                    view.points()
                        .filter(|point| (point.position.x - x).abs() < 0.05)
                        .map(|point| point.position.y)
                        .sum::<f32>()
                        / 8.0
                };
                level(0.7) - level(0.0)
            };
            near(bow("shape-rotating"), 0.0, 1e-3);
            assert!(bow("shape-clusters") > 0.01);
        }

        fn constant_pressure_gives_momentum_at_a_steady_rate(backend: &Backend) {
            // Σ F·x₀ = 3·p·V₀.
            let mut world = start(
                backend,
                &[WEIGHTLESS, &ball("{ method = 'pressure-constant', pressure = 2 }", "stiffness = 0; damping = 0")],
            );
            let id = world.soft_bodies()[0];
            let (volume, rest): (_, Vec<_>) = (world.first_soft().volume, world.soft(id).unwrap().points().collect());
            let points = world.run(0.5).soft(id).unwrap().points();
            near(
                points.zip(rest).map(|(now, rest)| now.velocity.dot(rest.position) * now.mass).sum::<f32>(),
                3.0 * volume,
                0.01,
            );
        }

        fn box_pressure_restores_the_volume_and_axis_pressure_each_side(backend: &Backend) {
            let sides = |method: &str| {
                let ball = ball(
                    &format!("{{ method = '{method}', bulk_modulus = 50 }}"),
                    "stiffness = 0; drag = 15; stretch = [1.25, 0.7, 1]",
                );
                size(&start(backend, &[WEIGHTLESS, &ball]).run(1.0).first_soft())
            };
            let boxed = sides("pressure-box");
            near(boxed.element_product(), 1.0, 0.02);
            assert!(boxed.x > 1.25);
            near(sides("pressure-axes"), Vec3::ONE, 0.02);
        }

        fn a_solid_bar_stretches_and_narrows_by_its_modulus_and_ratio(backend: &Backend) {
            // 1 kPa of tension in 100 kPa. The finer one is too large for one workgroup.
            for (resolution, seconds) in [(4, 0.5), (34, 0.3)] {
                let bar = format!(
                    "[soft]\nshape = {{ kind = 'box', size = [0.4, 0.2, 0.2], resolution = [3, 3, 3] }}\nmass = 16\ndamping = 100
                     loads = [{{ min = [0.199, -1, -1], max = [1, 1, 1], force = [40, 0, 0] }},
                              {{ min = [-1, -1, -1], max = [-0.199, 1, 1], force = [-40, 0, 0] }}]
                     support = {{ method = 'tetrahedra', young = 1e5, poisson = 0.3, resolution = {resolution} }}"
                );
                let mut world = start(backend, &[WEIGHTLESS, &bar]);
                let end = world.run(seconds).report().unwrap();
                near(end.soft[0].1.volume / 0.016 - 1.0, 0.01 * (1.0 - 0.6), 4e-4);
                near(end.energy.elastic, 0.5 * 1e3 * 0.01 * 0.016, 0.012);
            }
        }

        fn a_solid_rests_on_its_surface_and_holds_on_a_slope(backend: &Backend) {
            let solid = "[soft]\nshape = { kind = 'torus', radius = 0.4, tube = 0.15 }\nposition = [0, 0.17, 0]\ndamping = 10\nsupport = 'tetrahedra'";
            let end = start(backend, &[&slope(10.0), FLOOR, solid]).run(1.5).first_soft();
            near(end.min.y, 0.01, 0.006);
            near(end.velocity, DVec3::ZERO, 0.01);
        }

        fn an_inflated_body_does_not_spin_itself_up(backend: &Backend) {
            for under in ["", "'tetrahedra', "] {
                let balloon = format!(
                    "soft = {{ shape = {BALL}, support = [{under}{{ method = 'pressure-gas', volume_ratio = 1.5 }}] }}"
                );
                let mut world = start(backend, &[WEIGHTLESS, &balloon]);
                let id = world.run(1.0).soft_bodies()[0];
                let momentum: Vec3 =
                    world.soft(id).unwrap().nodes().map(|node| node.position.cross(node.velocity) * node.mass).sum();
                assert!(momentum.length() < 0.3, "{under}{momentum}");
            }
        }

        fn a_solid_of_twelve_triangles_stands_on_its_whole_face(backend: &Backend) {
            let cube = "soft = { shape = { kind = 'box', size = 1, resolution = 2 }, position = [0, 0.51, 0], support = 'tetrahedra', drag = 10 }";
            near(start(backend, &[VACUUM, cube, FLOOR]).run(0.6).first_soft().center.y, 0.507, 0.004);
        }

        fn crushed_or_pulled_long_it_recovers(backend: &Backend) {
            for stretch in ["[1, 0.01, 1]", "[6, 1, 1]", "[0.05, 0.05, 0.05]"] {
                let balls = row(
                    ["shape-clusters", "tetrahedra"].into_iter(),
                    BALL,
                    0.0,
                    &format!("damping = 20; stretch = {stretch}"),
                );
                for (method, ball) in all(start(backend, &[WEIGHTLESS, &balls]).run(1.0)) {
                    assert!((ball.volume / 0.506 - 1.0).abs() < 0.03, "{method} from {stretch}: {ball:?}");
                }
            }
        }
    }

    mod gpu {
        fn every_method_agrees_across_the_paths() {
            let bodies = row(methods(), LUMP, 0.5, "stiffness = 20; stretch = [1.03, 0.96, 1]; velocity = [0, -1, 0]");
            let [mut cpu, mut gpu] =
                [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| start(&backend, &[FLOOR, &bodies]));
            for id in cpu.run(0.1).soft_bodies() {
                let (ours, theirs) =
                    (cpu.soft(id).unwrap(), if gpu.steps() == 0 { gpu.run(0.1) } else { &mut gpu }.soft(id).unwrap());
                let apart = ours
                    .points()
                    .zip(theirs.points())
                    .map(|(a, b)| a.position.distance(b.position))
                    .fold(0.0, f32::max);
                assert!(apart < 1e-3, "{}: {apart}", ours.def().name);
            }
        }
    }

    mod plain {
        fn support_springs_are_counted() {
            let springs = |support| start(&Backend::CPU, &[&ball(support, "")]).first_soft().springs;
            assert_eq!(
                ["'springs-all-pairs'", "'springs-farthest'", "'springs-selective'"].map(springs),
                [162 * 161 / 2, 480 + 81, 480 + 91]
            );
        }

        fn defaults_hold_whatever_the_size_mass_and_points() {
            for (radius, mass, subdivisions) in [(0.025, 0.01, 1), (2.5, 5e3, 1), (0.025, 10.0, 3), (2.5, 1.0, 3)] {
                let shape = format!("{{ kind = 'sphere', radius = {radius}, subdivisions = {subdivisions} }}");
                let balls = row(methods(), &shape, 1.05 * radius, &format!("mass = {mass}"));
                for (method, ball) in all(start(&Backend::CPU, &[VACUUM, FLOOR, &balls]).run(2.0)) {
                    assert!((0.5..1.3).contains(&(size(&ball).y / radius / 2.0)), "{method}, {shape}: {ball:?}");
                }
            }
        }

        fn a_balloon_of_springs_that_do_not_stretch_does_not_shake() {
            let balloon =
                ball("{ method = 'pressure-gas', bulk_modulus = 100, volume_ratio = 1.1 }", "stiffness = inf");
            assert!(rigid(&[WEIGHTLESS, &balloon]).run(1.0).first_soft().max_speed < 0.3);
        }

        fn the_stiffest_setting_of_every_method_stays_finite() {
            let keys = [
                ("springs", "stiffness"),
                ("shape", "frequency"),
                ("tetrahedra", "young"),
                ("hexahedra", "young"),
                ("pressure", "bulk_modulus"),
            ];
            for method in methods().filter(|method| *method != "pressure-constant") {
                let (_, key) = keys.iter().find(|(family, _)| method.starts_with(family)).unwrap();
                let support =
                    format!("{{ method = '{method}', {key} = {} }}", if *key == "frequency" { 1e6 } else { 1e9 });
                let report =
                    start(&Backend::CPU, &[FLOOR, &ball(&support, "position = [0, 1, 0]")]).run(2.0).report().unwrap();
                assert!(
                    report.soft[0].1.max_speed < 20.0 && size(&report.soft[0].1).max_element() < 2.0,
                    "{method}: {report:?}"
                );
                assert_eq!(
                    report.warnings.iter().any(|warning| warning.contains(key)),
                    *key != "bulk_modulus",
                    "{method}"
                );
            }
        }

        fn what_a_method_cannot_hold_is_refused_with_the_count() {
            let fine = refusal(
                "soft = { shape = { kind = 'sphere', radius = 1, subdivisions = 6 }, support = 'springs-all-pairs' }",
            );
            assert!(
                fine.contains("40962 points") && fine.contains(&(40962 * 40961 / 2 - 122880).to_string()),
                "{fine}"
            );
            for method in
                ["pressure-constant", "pressure-box", "pressure-axes", "pressure-gas", "tetrahedra", "hexahedra"]
            {
                let open = refusal(&format!(
                    "soft = {{ name = 'rag', shape = {{ kind = 'sheet', size = 1, resolution = 3 }}, support = '{method}' }}"
                ));
                assert!(open.contains("`rag` has 8 open edges") && open.contains(method), "{open}");
            }
        }
    }
);
