//! Hexahedra, bending on any surface, and flow.

use pliant::glam::Vec3;
use pliant::{Backend, Scene, World};

use crate::harness::*;
use crate::snapshots::versions::{assembled, sections};

fn positions(world: &mut World) -> Vec<Vec3> {
    world.soft(world.soft_bodies()[0]).unwrap().points().map(|point| point.position).collect()
}

fn size(world: &mut World) -> Vec3 {
    let body = world.first_soft();
    body.max - body.min
}

fn weightless(substeps: u32) -> String {
    format!("world = {{ air_density = 0, gravity = [0, 0, 0], substeps = {substeps} }}")
}

/// A bar of 0.48 × 0.04 × 0.04 m and 5 MPa, clamped at its low end, with `force` (N) down on the other.
fn cantilever(cells: u32, force: f32) -> String {
    format!(
        "[soft]\nname = 's'\nshape = {{ kind = 'box', size = [0.48, 0.04, 0.04], resolution = [{}, 2, 2] }}
         mass = 0.768\ndamping = 0\ndrag = 25\npins = {{ min = [-1, -1, -1], max = [-0.2399, 1, 1] }}
         loads = {{ min = [0.2399, -1, -1], max = [1, 1, 1], force = [0, -{force}, 0] }}
         support = {{ method = 'hexahedra', young = 5e6, poisson = 0.25, resolution = {cells} }}",
        cells + 1
    )
}

/// Which diagonal a cell has.
type Pattern = fn(u32, u32) -> bool;

/// A strip of 13 × 5 points that are 5 cm apart, from x = −0.1. Those inside are moved by up to `jitter` of that, and `pattern`
/// chooses the diagonals. `place` puts each in space.
fn strip(jitter: f32, pattern: Pattern, place: fn(f32, f32) -> [f32; 3]) -> String {
    let grid = |wide: u32, long: u32| (0..long).flat_map(move |j| (0..wide).map(move |i| (i, j)));
    let vertex = |(i, j): (u32, u32)| {
        let shift = jitter * f32::from((3..12).contains(&i) && (1..4).contains(&j));
        let (i, j) = (i as f32, j as f32);
        place(0.05 * (i + shift * (5.0 * i + 2.0 * j).sin()) - 0.1, 0.05 * (j + shift * (3.0 * i + 7.0 * j).cos()))
    };
    let cell = |(i, j)| match (i + 13 * j, pattern(i, j)) {
        (a, true) => [[a, a + 13, a + 1], [a + 1, a + 13, a + 14]],
        (a, false) => [[a, a + 13, a + 14], [a, a + 14, a + 1]],
    };
    let (vertices, triangles) = (Vec::from_iter(grid(13, 5).map(vertex)), Vec::from_iter(grid(12, 4).flat_map(cell)));
    format!(
        "[soft]\nname = 's'\nshape = {{ kind = 'mesh', vertices = {vertices:?}, triangles = {triangles:?} }}\nstiffness = inf\ntethers = false"
    )
}

const CLAMP: &str = "pins = { min = [-1, -1, -1], max = [0.001, 1, 1] }";

tests!(
    mod both {
        fn one_hexahedron_through_a_beam_bends_it_as_theory_says(backend: &Backend) {
            let mut world = start(backend, &[&weightless(50), &cantilever(12, 0.25)]);
            let want = 0.25 * 0.48f64.powi(3) / (3.0 * 5e6 * 0.04f64.powi(4) / 12.0);
            near(-0.02 - world.run(0.7).first_soft().min.y, want, 0.01 * want);
            assert_eq!(world.warnings(), [""; 0]);
        }

        fn hexahedra_that_are_turned_inside_out_recover(backend: &Backend) {
            let cube =
                "[soft]\nshape = { kind = 'box', size = 0.5, resolution = 4 }\nrotation = [10, 20, 30]\ndamping = 5
                        support = { method = 'hexahedra', resolution = 3, young = 1e4 }";
            let mut world = start(backend, &[WEIGHTLESS, cube]);
            let mut mirrored = sections(&world.snapshot().unwrap());
            // The sign of each point's y.
            mirrored.get_mut("soft-points").unwrap().chunks_mut(28).for_each(|point| point[7] ^= 0x80);
            world.restore(&assembled(&mirrored)).unwrap();
            near(world.first_soft().volume, -0.125, 1e-4);
            near(world.run(2.0).first_soft().volume, 0.125, 0.002);
            assert!(world.report().unwrap().energy.elastic < 0.1);
        }

        /// It sags by q·L⁴/8D. The clamp holds it from half a cell behind the last pins.
        fn a_strip_sags_the_same_however_it_is_triangulated(backend: &Backend) {
            let patterns: [(f32, Pattern); 3] =
                [(0.3, |i, j| (i * i + j) % 3 == 0), (0.0, |_, _| true), (0.0, |i, j| (i + j) % 2 == 0)];
            for (jitter, pattern) in patterns.into_iter().take(if backend.gpu().is_some() { 1 } else { 3 }) {
                let keys = "mass = 0.12\nbending = 1\ndrag = 25";
                let air = "world = { air_density = 0, substeps = 120 }";
                let mut world = start(backend, &[air, &strip(jitter, pattern, |x, z| [x, 0.0, z]), keys, CLAMP]);
                let want = G * 0.52f64.powi(4) / 8.0;
                near(-world.run(0.7).first_soft().min.y, want, 0.08 * want);
            }
        }

        /// ½·m·v² = Y²/2k + Y·δ.
        fn a_spring_keeps_what_it_is_stretched_past_its_yield(backend: &Backend) {
            for (strength, lasting) in [(10, 0.175), (100, 0.0)] {
                let spring = format!(
                    "[soft]\nshape = {{ kind = 'points', positions = [[0, 0, 0], [1, 0, 0]], springs = [[0, 1]] }}\nmass = 2\nstiffness = 200
                     damping = 0\nvelocity = [2, 0, 0]\npins = {{ points = 0 }}\nyield_strength = {strength}"
                );
                let ends =
                    start(backend, &[&weightless(40), &spring]).run(0.25).trace(0.5, |world| world.first_soft().max.x);
                let (least, most) =
                    ends.iter().fold((9f32, 0f32), |(least, most), &end| (least.min(end), most.max(end)));
                near((least + most) / 2.0 - 1.0, lasting, 0.005);
            }
        }

        /// It springs back by yield / young.
        fn clay_keeps_its_dent_and_its_volume(backend: &Backend) {
            for method in ["tetrahedra", "hexahedra"] {
                let clay = format!(
                    "[[body]]\nshape = 'plane'\n[[body]]\nname = 'plate'\nshape = {{ kind = 'box', size = [2, 0.2, 2] }}
                     [soft]\nname = 's'\nshape = {{ kind = 'box', size = 0.4 }}\nposition = [0, 0.201, 0]\nmass = 20\nthickness = 0.001\ndamping = 20
                     friction = 0\nyield_strength = 5e3\nsupport = {{ method = '{method}', young = 1e5, poisson = 0.3, resolution = 2 }}"
                );
                let plate = track("plate.position.1", "0, 0.4, 0.7", "0.503, 0.38, 0.5") + "ease = 'smooth'";
                let mut world = start(backend, &[&weightless(15), &clay, &plate]);
                near(size(world.run(0.8)).y / 0.4, 0.695 * 1.05, 0.015);
                near(world.first_soft().volume, 0.064, 0.0006);
                world.set("s.yield_strength", f64::INFINITY).unwrap();
                near(size(world.run(0.1)).y / 0.4, 0.695 * 1.05, 0.015);
                assert!(world.report().unwrap().energy.elastic < 0.2, "{method}");
            }
        }

        /// Its root flows at the moment Y·t/4 for each metre, which is 0.25 N here.
        fn a_surface_keeps_a_crease(backend: &Backend) {
            for (share, is_creased) in [(0.7, false), (1.6, true)] {
                let keys = "mass = 0.6\nbending = 1\ndrag = 10\nthickness = 0.005\nyield_strength = 100
                            loads = { min = [0.49, -1, -1], max = [1, 1, 1], force = [0, 0, 0] }";
                let push = track(
                    "s.loads.0.force.1",
                    "0, 0.3, 1.2, 1.3",
                    &format!("0, {0}, {0}, 0", -share * 0.25 * 0.2 / 0.5),
                );
                let mut world =
                    rigid(&[&weightless(50), &strip(0.2, |i, _| i % 2 == 0, |x, z| [x, 0.0, z]), keys, CLAMP, &push]);
                world.run(0.8).set_backend(backend.clone()).unwrap();
                world.run(0.3).set_backend(Backend::CPU).unwrap();
                let left = -world.run(6.0).first_soft().min.y;
                assert!(if is_creased { left > 0.02 } else { left < 0.001 }, "{share}: {left}");
            }
        }
    }

    mod plain {
        fn hexahedra_recover_from_any_stretch() {
            for stretch in [[1.0, 0.001, 1.0], [0.001; 3], [10.0; 3], [20.0, 0.01, 0.01]] {
                let ball = format!("[soft]\nshape = {BALL}\nsupport = 'hexahedra'\ndamping = 5\nstretch = {stretch:?}");
                near(size(rigid(&[WEIGHTLESS, &ball]).run(6.0)), Vec3::ONE, 0.03);
            }
        }

        /// A rectangular section flows at the moment Y·b·h²/4, which is 0.5 N at the end of this bar.
        fn a_beam_one_cell_thick_keeps_a_bend_past_its_plastic_moment() {
            for (force, is_bent) in [(0.44, false), (0.62, true)] {
                let push = track("s.loads.0.force.1", "0, 1, 2, 2.5", &format!("0, -{force}, -{force}, 0"));
                let mut world = rigid(&[&weightless(60), &cantilever(12, 0.0), "yield_strength = 1.5e4", &push]);
                let left = -0.02 - world.run(3.5).first_soft().min.y;
                assert!(if is_bent { left > 0.01 } else { left < 1e-4 }, "{force}: {left}");
            }
        }

        fn a_ball_of_clay_splats_keeps_its_volume_and_lies_still() {
            for method in ["tetrahedra", "hexahedra"] {
                let ball = format!(
                    "[soft]\nshape = {}\nposition = [0, 0.5, 0]\nvelocity = [0, -6, 0]\nyield_strength = 2000\nsupport = {{ method = '{method}', young = 1e5 }}",
                    sphere(0.3)
                );
                let mut world = rigid(&[FLOOR, &ball]);
                let (before, after) = (world.first_soft(), world.run(2.0).first_soft());
                near(after.volume / before.volume, 1.0, 0.02);
                assert!(after.max.y < 0.3 && after.max_speed < 0.3, "{method}: {after:?}");
            }
        }

        fn a_curved_shell_is_at_rest_as_it_is_made_and_returns_to_that() {
            let arc = strip(0.3, |i, j| (i + j * j) % 3 == 0, |x, z| [0.2 * (x / 0.2).sin(), 0.2 * (x / 0.2).cos(), z]);
            let keys = "mass = 0.12\nbending = 0.01\ndamping = 10";
            let mut world = rigid(&[WEIGHTLESS, &arc, keys]);
            let (rest, chord) = (positions(&mut world), |points: &[Vec3]| points[0].distance(points[12]));
            positions(world.run(0.5)).into_iter().zip(&rest).for_each(|(now, &rest)| near(now, rest, 2e-4));
            let mut opened = rigid(&[WEIGHTLESS, &arc, keys, "stretch = [1.04, 0.9, 1]"]);
            assert!(opened.report().unwrap().energy.elastic > 1e-5);
            near(chord(&positions(opened.run(4.0))), chord(&rest), 0.002);
        }

        fn a_closed_shell_stands_by_its_bending_alone() {
            let height = |bending: f32| {
                let ball = format!(
                    "[soft]\nshape = {BALL}\nposition = [0, 0.52, 0]\nmass = 2\nstiffness = 40\ndamping = 5\nbending = {bending}"
                );
                size(rigid(&[VACUUM, FLOOR, &ball]).run(3.0)).y
            };
            assert!(height(0.0) < 0.3 && height(5.0) > 0.75, "{} {}", height(0.0), height(5.0));
        }

        fn slivers_and_triangles_with_no_area_do_not_shake_a_stiff_shell() {
            let shell = "[soft]\nmass = 1\nstiffness = 1e3\nbending = 1e6\nstretch = [1.001, 1.001, 0.999]\n[soft.shape]\nkind = 'mesh'
                vertices = [[0, 0, 0], [1, 0, 0], [0.5, 0, 0], [0.5, 0.3, 1], [0.5, 0.2, -1], [0.501, 0.3, 1], [1.5, 0.5, 0.5]]
                triangles = [[0, 2, 1], [0, 3, 2], [2, 3, 5], [2, 5, 1], [0, 1, 4], [1, 5, 6]]";
            let mut world = rigid(&[WEIGHTLESS, shell]);
            assert!(world.run(3.0).first_soft().max_speed < 0.05);
            assert!(world.warnings().iter().any(|warning| warning.contains("folds freely")), "{:?}", world.warnings());
        }

        fn a_sheet_flows_at_its_yield_strength_however_fine() {
            for (points, share) in [(9, 0.7), (9, 1.5), (25, 0.7), (25, 1.5)] {
                let sheet = format!(
                    "[soft]\nname = 's'\nshape = {{ kind = 'sheet', size = [1, 0.5], resolution = [{}, {points}] }}\nmass = 5\nstiffness = 2000\ndrag = 30
                     yield_strength = 200\npins = {{ min = [-1, -1, -1], max = [-0.499, 1, 1] }}
                     loads = {{ min = [0.499, -1, -1], max = [1, 1, 1], force = [0, 0, 0] }}",
                    2 * points - 1
                );
                let pull = track("s.loads.0.force.0", "0, 0.5, 1, 1.2", &format!("0, {0}, {0}, 0", share * 100.0));
                let left = size(rigid(&[WEIGHTLESS, &sheet, &pull]).run(1.6)).x - 1.0;
                assert!(if share > 1.0 { left > 0.03 } else { left < 0.001 }, "{points} points at {share}: {left}");
            }
        }

        fn what_a_body_cannot_have_is_refused_by_its_key() {
            let solid = format!("shape = {BALL}\nsupport = 'hexahedra'");
            let network = "shape = { kind = 'points', positions = [[0, 0, 0]] }";
            for (body, key, value) in [
                (&*solid, "tear_strength", "5"),
                (&solid, "bending", "5"),
                (&solid, "cuts", "{ time = 1 }"),
                (network, "bending", "5"),
                (network, "yield_strength", "0"),
                (network, "cuts", "{ normal = [0, 0, 0] }"),
            ] {
                let text = format!("[soft]\nname = 's'\n{key} = {value}\n{body}");
                let said = Scene::parse(&text, &[]).and_then(|scene| scene.build()).err().unwrap().to_string();
                assert!(said.contains(&format!("s.{key}")) && said.contains(":3"), "{said}");
            }
        }
    }
);
