//! Cylinders, convex hulls, compounds and height fields.

use pliant::glam::{UVec2, Vec2, Vec3};
use pliant::{Backend, BodyDef, Motion, Shape, TriMesh};

use crate::harness::*;

const CORNERS: &str = "[[-0.5,-0.5,-0.5], [0.5,-0.5,-0.5], [-0.5,0.5,-0.5], [0.5,0.5,-0.5], \
    [-0.5,-0.5,0.5], [0.5,-0.5,0.5], [-0.5,0.5,0.5], [0.5,0.5,0.5], [0.1, 0.2, 0]]";

fn cylinder(radius: f32, length: f32) -> String {
    format!("{{ kind = 'cylinder', radius = {radius}, length = {length} }}")
}

/// A cube of side 1, with one point that is not a corner.
fn hull() -> String {
    format!("{{ kind = 'hull', vertices = {CORNERS} }}")
}

/// A top at a height of 0.5 to 0.6, on legs at x = ±0.9 that stand on y = 0.
const BRIDGE: &str = "{ kind = 'compound', parts = [\
    { shape = { kind = 'box', size = [2, 0.1, 1] }, position = [0, 0.55, 0] }, \
    { shape = { kind = 'box', size = [0.2, 0.5, 1] }, position = [-0.9, 0.25, 0] }, \
    { shape = { kind = 'cylinder', radius = 0.25, length = 1 }, position = [0.9, 0.25, 0], rotation = [90, 0, 0] }] }";

tests!(
    mod plain {
        fn a_cylinder_rolls_down_a_slope_at_two_thirds_of_the_pull() {
            let log = body("log", &cylinder(0.3, 1.0), "position = [0, 0.3, 0]; rotation = [90, 0, 0]");
            let end = rigid(&[&slope(15.0), FLOOR, &log]).run(2.0).state("log");
            let speed = 2.0 / 3.0 * G * 15f64.to_radians().sin() * 2.0;
            near(end.velocity, [speed, 0.0, 0.0], 0.01 * speed);
            near(end.spin, [0.0, 0.0, -speed / 0.3], 0.01 * speed / 0.3);
        }

        fn a_standing_cylinder_tips_when_the_slope_passes_its_radius_over_its_half_length() {
            for (degrees, stands) in [(24.0, true), (29.0, false)] {
                let post = body("post", &cylinder(0.25, 1.0), "position = [0, 0.5, 0]; friction = 4");
                let up = rigid(&[&slope(degrees), FLOOR, &post]).run(2.0).state("post").orientation * Vec3::Y;
                assert_eq!(up.y > 0.999, stands, "{degrees}: {up}");
            }
        }

        fn columns_of_each_shape_stand_and_fall_asleep() {
            let shapes = [cylinder(0.5, 1.0), hull(), CUBE.to_owned()];
            for order in [[0, 0, 0, 0], [1, 1, 1, 1], [0, 1, 2, 0]] {
                let level = |level: usize| {
                    let (x, y, turn) = (0.05 * level as f32, 0.5 + 1.002 * level as f32, 20 * level);
                    body(
                        &format!("b{level}"),
                        &shapes[order[level]],
                        &format!("position = [{x}, {y}, 0]; rotation = [0, {turn}, 0]"),
                    )
                };
                let top = rigid(&[VACUUM, FLOOR, &level(0), &level(1), &level(2), &level(3)]).run(4.0).state("b3");
                near(top.position, [0.15, 3.5, 0.0], 0.01);
                assert!(top.asleep, "{order:?}");
            }
        }

        fn a_log_lies_in_the_groove_between_two_others() {
            let log = |name, keys: &str| body(name, &cylinder(0.5, 3.0), &format!("rotation = [90, 0, 0]; {keys}"));
            let [left, right] = [("l", -0.6), ("r", 0.6)]
                .map(|(name, x)| log(name, &format!("position = [{x}, 0, 0]; motion = 'static'")));
            let top = rigid(&[VACUUM, &left, &right, &log("top", "position = [0.02, 0.9, 0.2]")]).run(3.0).state("top");
            near(top.position, [0.0, 0.8, 0.2], 0.005);
        }

        fn a_hull_and_a_compound_tumble_as_the_box_that_they_fill() {
            let halves = "{ kind = 'compound', parts = [{ shape = { kind = 'box', size = [0.5, 0.6, 0.3] }, position = [-0.25, 0, 0] }, \
                { shape = { kind = 'box', size = [0.6, 0.5, 0.3] }, position = [0.25, 0, 0], rotation = [0, 0, 90] }] }";
            let end = |shape: &str| rigid(&[WEIGHTLESS, &body("a", shape, "spin = [1, 3, 2]")]).run(2.0).state("a");
            let whole = end("{ kind = 'box', size = [1, 0.6, 0.3] }");
            for shape in [halves, &format!("{{ kind = 'hull', vertices = {CORNERS}, scale = [1, 0.6, 0.3] }}")] {
                near(end(shape).mass, whole.mass, 1e-2);
                near(end(shape).spin, whole.spin, 1e-3);
            }
        }

        fn a_ball_passes_under_a_compound_and_another_rests_on_it() {
            let under = body("under", &sphere(0.2), "position = [0, 0.2, -2]; velocity = [0, 0, 2]; spin = [10, 0, 0]");
            let over = body("over", &sphere(0.2), "position = [0.3, 1, 0]");
            let mut world = rigid(&[VACUUM, FLOOR, &body("bridge", BRIDGE, "position = [0, 0.01, 0]"), &under, &over]);
            near(world.run(2.0).state("under").position, [0.0, 0.2, 2.0], 0.02);
            near(world.state("over").position, [0.3, 0.8, 0.0], 0.01);
            near(world.state("bridge").position, Vec3::ZERO, 0.005);
        }

        fn a_fast_cylinder_and_a_fast_hull_stop_at_a_thin_wall() {
            let wall = body("wall", "{ kind = 'box', size = [0.02, 9, 9] }", "motion = 'static'");
            for shape in [cylinder(0.1, 0.3), format!("{{ kind = 'hull', vertices = {CORNERS}, scale = 0.2 }}")] {
                let shot =
                    body("shot", &shape, "position = [-3, 0, 0]; velocity = [200, 0, 0]; rotation = [10, 20, 30]");
                assert!(rigid(&[WEIGHTLESS, &wall, &shot]).run(0.2).state("shot").position.x < 0.0, "{shape}");
            }
        }

        fn a_ball_comes_to_rest_in_a_height_field_s_hollow() {
            let heights =
                Vec::from_iter((0..81).map(|index| 0.3 * ((index % 9 - 5i32).abs() + (index / 9 - 3i32).abs()) as f32));
            let field = TriMesh::height_field(Vec2::splat(8.0), UVec2::splat(9), &heights).unwrap();
            let mut world = rigid(&[&body("ball", BALL, "position = [-1, 3, 1]; drag = 1.5")]);
            world
                .add_body(BodyDef {
                    shape: Shape::Mesh(field.into()),
                    motion: Some(Motion::Static),
                    ..BodyDef::default()
                })
                .unwrap();
            near(world.run(12.0).state("ball").position.with_y(0.0), [1.0, 0.0, -1.0], 0.1);
            assert!(TriMesh::height_field(Vec2::ONE, UVec2::splat(9), &heights[1..]).is_err());
        }

        fn shapes_that_are_no_solid_are_refused_by_their_key() {
            for (shape, words) in [
                ("{ kind = 'hull', vertices = [[0,0,0], [1,0,0], [0,1,0], [1,1,0]] }", "shape.vertices"),
                ("{ kind = 'compound', parts = [] }", "shape.parts"),
                ("{ kind = 'compound', parts = [{ shape = 'plane' }] }", "shape.parts.0.shape"),
                ("{ kind = 'cylinder', radius = 1, length = 0 }", "shape.length"),
            ] {
                let message = refusal(&[&body("a", shape, "")]);
                assert!(message.contains(words), "{message}");
            }
        }
    }

    mod both {
        fn particles_and_cloth_lie_on_each_shape(backend: &Backend) {
            for (shape, top) in [(cylinder(0.7, 1.0), 0.5), (hull(), 0.5), (BRIDGE.to_owned(), 0.6)] {
                for motion in ["static", "dynamic"] {
                    let table = body("table", &shape, &format!("motion = '{motion}'; gravity_scale = 0; mass = 1e6"));
                    let rain =
                        "[[emitter]]\ncount = 100\nposition = [0.3, 1, 0]\nspread = [0.1, 0.1, 0.3]\nradius = 0.02";
                    let cloth = "[[soft]]\nshape = { kind = 'sheet', size = 0.3, resolution = 5 }\nposition = [-0.2, 0.7, 0]\nthickness = 0.01";
                    let mut world = start(backend, &[VACUUM, &table, rain, cloth]);
                    let (rain, cloth) = (world.run(0.7).first_emitter(), world.first_soft());
                    [rain.min.y, rain.max.y].into_iter().for_each(|y| near(y, top + 0.02, 2e-3));
                    [cloth.min.y, cloth.max.y].into_iter().for_each(|y| near(y, top + 0.01, 3e-3));
                }
            }
        }

        fn a_particle_leaves_a_cylinder_s_side_by_the_law_of_reflection(backend: &Backend) {
            let post = body("post", &cylinder(1.0, 2.0), "motion = 'static'; restitution = 1; friction = 0");
            let shot = "[[emitter]]\ncount = 1\nposition = [-3, 0.3, 0.505]\nvelocity = [5, 0, 0]\nradius = 0.01\nrestitution = 1";
            let mut world = start(backend, &[WEIGHTLESS, &post, shot]);
            let id = world.run(1.0).emitters()[0];
            near(world.emitter(id).unwrap().particles().next().unwrap().velocity, [-2.5, 0.0, 2.5 * 3f64.sqrt()], 0.01);
        }

        fn births_fill_a_cylinder(backend: &Backend) {
            let mut world =
                start(backend, &[WEIGHTLESS, &format!("[[emitter]]\ncount = 4000\nshape = {}", cylinder(0.5, 2.0))]);
            let id = world.emitters()[0];
            let places = Vec::from_iter(world.emitter(id).unwrap().particles().map(|own| own.position));
            assert!(places.iter().all(|at| at.with_y(0.0).length() < 0.52 && at.y.abs() < 1.02));
            near(places.iter().map(|at| at.with_y(0.0).length_squared()).sum::<f32>() / 4000.0, 0.125, 0.006);
        }
    }
);
