//! Rays, shape casts, overlaps and sliding.

use pliant::glam::{Quat, Vec3};
use pliant::{Backend, Filter, Layers, Shape, SoftFilter, Thing, World};

use crate::harness::*;

const UPRIGHT: Quat = Quat::IDENTITY;
const JELLY: &str = "[[soft]]\nshape = { kind = 'box', size = 1, resolution = 4 }\nposition = [-3, 0, 0]\nvelocity = [0, 0, 1]\n\
    support = 'shape-rotating'\nuser_data = 8";

/// A sensor, a ball, a cylinder and a cube along +x, 3 m apart from the origin on.
fn row() -> World {
    rigid(&[
        WEIGHTLESS,
        &body("gate", CUBE, "sensor = true"),
        &body("ball", BALL, "position = [3, 0, 0]; user_data = 1"),
        &body(
            "post",
            "{ kind = 'cylinder', radius = 0.5, length = 1 }",
            "position = [6, 0, 0]; layers = [2]; user_data = 2",
        ),
        &body("cube", MESH_CUBE, "position = [9, 0, 0]; motion = 'static'; user_data = 3"),
    ])
}

tests!(
    mod plain {
        fn a_filter_chooses_what_a_ray_and_a_shape_meet() {
            let (world, all) = (row(), Filter::default());
            let ball = [Thing::Body(world.id("ball"))];
            for (filter, name, x) in [
                (all, "ball", 2.5),
                (Filter { sensors: true, ..all }, "gate", -0.5),
                (Filter { except: &ball, ..all }, "post", 5.5),
                (Filter { layers: Layers::only(2), ..all }, "post", 5.5),
                (Filter { accepts: Some(&|_, user_data| user_data == 3), ..all }, "cube", 8.5),
            ] {
                let (query, from) = (world.query(filter), Vec3::X * -2.0);
                let hits = [
                    query.ray(from, Vec3::X, f32::INFINITY),
                    query.cast(&Shape::sphere(0.2), from, UPRIGHT, Vec3::X * 5.0, 20.0),
                ];
                for (hit, radius) in hits.into_iter().map(|hit| hit.unwrap().unwrap()).zip([0.0, 0.2]) {
                    assert_eq!(world.identify(hit.thing).unwrap(), (name, hit.user_data));
                    near(hit.distance, x + 2.0 - radius, 1e-3);
                    near(hit.point, [x, 0.0, 0.0], 5e-3);
                    near(hit.normal, Vec3::NEG_X, 0.01);
                }
            }
            assert_eq!(world.query(all).ray(Vec3::ZERO, Vec3::X, 2.4).unwrap(), None);
            assert!(world.query(all).ray(Vec3::ZERO, Vec3::ZERO, 1.0).is_err());
        }

        fn a_turned_box_is_stopped_by_its_edge_and_overlaps_what_it_reaches() {
            let (world, turn) = (row(), Quat::from_rotation_z(std::f32::consts::FRAC_PI_4));
            let (query, cube) = (world.query(Filter::default()), Shape::cuboid(Vec3::ONE));
            let hit = query.cast(&cube, Vec3::new(6.0, 5.0, 0.0), turn, Vec3::NEG_Y, 9.0).unwrap().unwrap();
            near(hit.distance, 4.5 - 0.5f64.sqrt(), 1e-3);
            let bar =
                |length| query.overlaps(&Shape::cuboid(Vec3::new(length, 0.1, 0.1)), Vec3::X * 4.5, UPRIGHT).unwrap();
            assert_eq!(
                (bar(1.9), bar(2.1)),
                (vec![], ["ball", "post"].map(|name| Thing::Body(world.id(name))).to_vec())
            );
        }

        fn a_character_slides_along_a_floor_and_into_a_corner() {
            let wall = |size: &str, place: &str| {
                body(
                    place,
                    &format!("{{ kind = 'box', size = {size} }}"),
                    &format!("position = {place}; motion = 'static'"),
                )
            };
            let world = rigid(&[FLOOR, &wall("[1, 9, 9]", "[2.5, 0, 0]"), &wall("[9, 9, 1]", "[0, 0, 3.5]")]);
            let (query, player) = (world.query(Filter::default()), Shape::Capsule { radius: 0.3, length: 1.0 });
            let slide =
                |from: Vec3, by: [f32; 3]| query.slide(&player, from, UPRIGHT, by.into(), 0.01).unwrap().position;
            let landed = slide(Vec3::Y, [1.0, -1.0, 0.0]);
            near(landed, [1.0, 0.81, 0.0], 1e-3);
            near(slide(landed, [2.0, -0.1, 1.0]), [1.69, 0.81, 1.0], 2e-3);
            near(slide(landed, [9.0, -0.1, 8.0]), [1.69, 0.81, 2.69], 2e-3);
            near(slide(landed, [-1.0, 0.0, 0.0]), [0.0, 0.81, 0.0], 1e-3);
        }

        fn a_box_walks_over_seams_rides_a_lift_and_stands_still_in_a_wide_corner() {
            let player = Shape::cuboid(Vec3::new(0.6, 1.6, 0.6));
            let slide = |world: &World, from, by| {
                world.query(Filter::default()).slide(&player, from, UPRIGHT, by, 0.01).unwrap().position
            };
            let tiles = rigid(&[&body(
                "tile",
                CUBE,
                "position = [0, -0.5, 0]; motion = 'static'; repeat = { count = [9, 1, 1], spacing = [1, 0, 0] }",
            )]);
            near((0..60).fold(Vec3::Y * 0.8, |at, _| slide(&tiles, at, Vec3::X * 0.05)), [3.0, 0.81, 0.0], 1e-3);

            let mut lift =
                rigid(&[&body("lift", CUBE, "position = [0, -0.5, 0]; motion = 'kinematic'; velocity = [0, 2, 0]")]);
            near(
                (0..60).fold(Vec3::Y * 0.81, |at, _| slide(lift.run(1.0 / 60.0), at, Vec3::ZERO)),
                [0.0, 2.81, 0.0],
                1e-3,
            );

            let wall =
                |z: f32| format!("[[body]]\nshape = {{ kind = 'plane', normal = [-1, 0, {z}] }}\nposition = [1, 0, 0]");
            let corner = rigid(&[&wall(0.4), &wall(-0.4)]);
            let lodged = (0..60).fold(Vec3::Z, |at, _| slide(&corner, at, Vec3::X * 0.1));
            near(lodged, [0.58 - 0.01 * 1.16f64.sqrt(), 0.0, 0.0], 1e-3);
            near(slide(&corner, lodged, Vec3::X * 0.1), lodged, 1e-4);
        }

        fn a_query_sees_an_edit_at_once() {
            let mut world = row();
            let ball = world.run(0.1).id("ball");
            world.set_pose(ball, Vec3::Y * 9.0, UPRIGHT).unwrap();
            near(world.query(Filter::default()).ray(Vec3::Y, Vec3::Y, 20.0).unwrap().unwrap().distance, 7.5, 1e-4);
        }
    }

    mod both {
        fn threads_query_a_moving_jelly_at_once(backend: &Backend) {
            let mut world = start(backend, &[WEIGHTLESS, JELLY]);
            let before = world.run(1.0).read_surfaces().unwrap();
            let (world, before) = (&*world.run(1.0), before.finish().unwrap());
            let jelly = Thing::Soft(world.soft_bodies()[0]);
            std::thread::scope(|scope| {
                for (soft, z) in
                    [(SoftFilter::Current, 2.0), (SoftFilter::Current, 2.0), (SoftFilter::Read(&before), 1.0)]
                {
                    scope.spawn(move || {
                        let (query, from) =
                            (world.query(Filter { soft, ..Filter::default() }), Vec3::new(-3.1, 0.1, 9.0));
                        let hit = query.ray(from, Vec3::NEG_Z, 20.0).unwrap().unwrap();
                        assert_eq!((hit.thing, hit.user_data), (jelly, 8));
                        near(hit.point, [-3.1, 0.1, z + 0.5], 0.012);
                        near(hit.normal, Vec3::Z, 1e-3);
                        let ball = Shape::sphere(0.2);
                        near(
                            query.cast(&ball, from, UPRIGHT, Vec3::NEG_Z, 20.0).unwrap().unwrap().distance,
                            8.3 - z,
                            0.012,
                        );
                        let overlaps =
                            |dz: f64| query.overlaps(&ball, Vec3::new(-3.0, 0.0, (z + dz) as f32), UPRIGHT).unwrap();
                        assert_eq!([0.0, 0.65, 0.75].map(overlaps), [vec![jelly], vec![jelly], vec![]]);
                    });
                }
            });
            let blind = world.query(Filter { soft: SoftFilter::Ignored, ..Filter::default() });
            assert_eq!(blind.ray(Vec3::new(-3.0, 0.0, 9.0), Vec3::NEG_Z, 20.0).unwrap(), None);
        }
    }
);
