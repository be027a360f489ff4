//! Bodies whose meshes deform.

use pliant::glam::{UVec2, Vec3};
use pliant::{
    Backend, BodyDef, BodyId, Camera, Clip, Deformation, Renderer, RendererDef, Scene, Shape, TriMesh, World, export,
};

use crate::harness::*;

/// The corners of a box, by the bits of their indices.
fn corners(min: Vec3, max: Vec3) -> [Vec3; 8] {
    std::array::from_fn(|bits| Vec3::select([1, 2, 4].map(|bit| bits & bit != 0).into(), max, min))
}

/// Wound outward. The first two are the side at −z.
const FACES: [[u32; 3]; 12] = [
    [0, 2, 1],
    [1, 2, 3],
    [4, 5, 6],
    [5, 7, 6],
    [0, 1, 4],
    [1, 5, 4],
    [2, 6, 3],
    [3, 6, 7],
    [0, 4, 2],
    [2, 4, 6],
    [1, 3, 5],
    [3, 7, 5],
];

fn posed(vertices: &[Vec3], triangles: &[[u32; 3]]) -> BodyDef {
    let shape = Shape::Mesh(TriMesh::new(vertices, triangles).unwrap().into());
    BodyDef { name: "posed".to_owned(), shape, deformation: Some(Deformation::Program), ..BodyDef::default() }
}

/// Steps a world while its body takes the `pose` of each time, and gives the highest speed of its first soft body.
fn play(world: &mut World, id: BodyId, seconds: f64, pose: impl Fn(f32) -> Vec<Vec3>) -> f32 {
    let mut step = || {
        world.set_vertices(id, &pose((world.steps() + 1) as f32 / 60.0)).and_then(|()| world.step()).unwrap();
        world.report().unwrap().soft.first().map_or(0.0, |(_, soft)| soft.max_speed)
    };
    (0..(seconds * 60.0).round() as u32).map(|_| step()).fold(0.0, f32::max)
}

/// Two limbs from `min` to `max`, each with these `faces` of a box, close on a hanging cloth until they overlap by `overlap` (m), and
/// part again. The cloth must hang free a second later, and never have been flung.
fn pinch(backend: &Backend, faces: &[[u32; 3]], min: Vec3, max: Vec3, overlap: f32) {
    let cloth =
        "[soft]\nshape = { kind = 'sheet', size = 0.6, resolution = 13 }\nrotation = [0, 0, 90]\nmass = 0.1\ndrag = 3
                 pins = { min = [-1, 0.29, -1], max = [1, 1, 1] }";
    let mut world = start(backend, &[cloth]);
    let pose = |time: f32| {
        let gap = 0.1 - (0.1 + 0.5 * overlap) * (time * std::f32::consts::PI).min(std::f32::consts::PI).sin();
        [gap, -gap - max.x].map(|x| corners(min + Vec3::X * x, max + Vec3::X * x)).concat()
    };
    let faces = [0, 8].map(|first| faces.iter().map(move |face| face.map(|corner| corner + first)));
    let id = world.add_body(posed(&pose(0.0), &Vec::from_iter(faces.into_iter().flatten()))).unwrap();
    let (fastest, cloth) = (play(&mut world, id, 2.0, pose), world.first_soft());
    let is_free = cloth.min.x > -0.05 && cloth.max.x < 0.05;
    assert!(fastest < 3.0 && is_free, "from {min} to {max} by {overlap}: {fastest} m/s, and then {cloth:?}");
}

tests!(
    mod both {
        fn a_surface_that_rises_and_slides_carries_everything_by_friction(backend: &Backend) {
            let loads = "emitter = { count = 1, position = [0, 0.01, -0.5], friction = 1 }
                soft = { shape = { kind = 'box', size = 0.2, resolution = 3 }, position = [0, 0.105, 0], support = 'shape-rotating', friction = 1, damping = 20 }";
            let load =
                body("crate", "{ kind = 'box', size = [0.2, 0.1, 0.2] }", "position = [0, 0.05, 0.5]; friction = 1");
            let mut world = start(backend, &[VACUUM, loads, &load]);
            let shift = |time: f32| Vec3::new(0.5, 1.0, 0.0) * time * time;
            let pose = |time| {
                corners(Vec3::NEG_ONE, Vec3::new(1.0, 0.0, 1.0) + shift(time))
                    .map(|at| if at.y > -1.0 && at.x < 0.0 { at + Vec3::X * shift(time).x } else { at })
                    .to_vec()
            };
            let mut def = posed(&pose(0.0), &FACES);
            def.material.friction = 1.0;
            let id = world.add_body(def).unwrap();
            play(&mut world, id, 0.75, pose);
            near(world.state("crate").position, shift(0.75) + Vec3::new(0.0, 0.05, 0.5), 0.015);
            near(world.first_emitter().center, shift(0.75) + Vec3::new(0.0, 0.01, -0.5), 0.015);
            near(world.first_soft().center, shift(0.75) + Vec3::new(0.0, 0.1, 0.0), 0.02);
            near(world.first_emitter().velocity, [0.75, 1.5, 0.0], 0.05);
            near(world.body_bounds(id).unwrap().unwrap().max, Vec3::new(1.0, 0.0, 1.0) + shift(0.75), 1e-6);
        }

        fn a_pinched_cloth_comes_out_again(backend: &Backend) {
            let limbs = [
                (2, -1.2, [-0.15, 0.1], 0.12),
                (0, -0.12, [-0.15, 0.1], 0.12),
                (0, -1.2, [-0.15, 0.1], 0.12),
                (2, -3.0, [-0.15, 0.1], 0.12),
                (2, -3.0, [-0.125, 0.125], 0.125),
                (0, -1.2, [-0.4, 0.2], 0.4),
                (2, -3.0, [-0.4, 0.2], 0.4),
            ];
            let cases = [0.06, 0.02].into_iter().flat_map(|overlap| limbs.map(|limb| (limb, overlap)));
            for ((open_faces, back, [low, high], front), overlap) in
                cases.take(if backend.gpu().is_some() { 2 } else { 14 })
            {
                pinch(backend, &FACES[open_faces..], Vec3::new(0.0, low, back), Vec3::new(0.2, high, front), overlap);
            }
        }

        fn a_pin_rides_on_the_surface_and_keeps_its_offset_as_that_turns(backend: &Backend) {
            let rope = "[soft]\nshape = { kind = 'rope', from = [0.6, 0.1, 0.2], to = [1.2, 0.1, 0.2], points = 4 }";
            let mut world = start(backend, &[rope]);
            let turn = |time: f32| pliant::glam::Quat::from_rotation_y(2.0 * time);
            let pose = |time| corners(Vec3::splat(-0.5), Vec3::splat(0.5)).map(|at| turn(time) * at).to_vec();
            let (id, rope) = (world.add_body(posed(&pose(0.0), &FACES)).unwrap(), world.soft_bodies()[0]);
            world.attach(rope, 0, id).unwrap();
            play(&mut world, id, 0.5, pose);
            let end = |world: &mut World| world.soft(rope).unwrap().points().next().unwrap().position;
            near(end(&mut world), turn(0.5) * Vec3::new(0.6, 0.1, 0.2), 1e-4);
            world.remove_body(id).unwrap();
            assert!(end(world.run(0.3)).y < -0.1);
        }

        fn a_skirt_stays_outside_a_dancer_s_legs(backend: &Backend) {
            let changes = ["confetti.count=1", "skirt.self_collides=false"].map(|text| text.parse().unwrap());
            let mut world = Scene::built_in("dancer", &changes).unwrap().build().unwrap();
            // The device takes over in the pirouette.
            world.run(3.3).set_backend(backend.clone()).unwrap();
            let speeds = world.trace(0.3, |world| world.first_soft().max_speed);
            assert!(speeds.iter().all(|speed| (1.0..8.0).contains(speed)), "{speeds:?}");
            let skirt =
                Vec::from_iter(world.soft(world.soft_bodies()[0]).unwrap().points().map(|point| point.position));
            // A line from outside meets the figure before it reaches a point that is inside.
            let is_hidden = |&&point: &&Vec3| {
                let outward = (point * Vec3::new(1.0, 0.0, 1.0)).normalize();
                let hit = world.cast_ray(point + 0.1 * outward, -outward, 0.1, pliant::Layers::ALL).unwrap();
                hit.is_some()
            };
            assert_eq!(skirt.iter().filter(is_hidden).count(), 0);
        }
    }

    mod gpu {
        fn a_body_is_drawn_as_it_is_posed_and_not_while_it_waits() {
            let mut renderer = Renderer::new(gpu(), RendererDef::default());
            let camera = Camera { position: Vec3::Z * 100.0, target: Vec3::ZERO, fov: 2.0 * 0.04f32.atan() };
            // The columns of the middle row that are red, at ten to a metre.
            let red = |renderer: &mut Renderer, world: &mut World| {
                let picture = renderer.picture(world, &camera, UVec2::splat(80)).unwrap();
                let row = (0..).zip(&picture.pixels()[40 * 80..41 * 80]);
                Vec::from_iter(
                    row.filter(|(_, [r, g, b])| i32::from(*r) > 40 + i32::from(*g.max(b))).map(|(column, _)| column),
                )
            };
            let balls =
                "[soft]\nname = 's'\nshape = { kind = 'box', size = 0.4 }\ncolor = '#ff0000'\nposition = [-3, 0, 0]
                         repeat = { count = [3, 1, 1], spacing = [0.5, 0, 0] }\ncollides = false";
            let mut world = rigid(&[WEIGHTLESS, balls]);
            let pose = |right: f32| corners(Vec3::new(0.0, -1.0, -1.0), Vec3::new(right, 1.0, 0.0));
            let id = world.add_body(posed(&pose(1.0), &FACES)).unwrap();
            world.set("posed.color", "#ff0000").and_then(|()| world.set("s#1.enabled", false)).unwrap();
            world
                .set_vertices(id, &pose(3.0))
                .and_then(|()| renderer.remember(&mut world))
                .and_then(|()| world.step())
                .unwrap();
            for (lag, end) in [(0.0, 70), (0.5, 60)] {
                renderer.set_lag(lag);
                assert_eq!(red(&mut renderer, &mut world), Vec::from_iter((8..12).chain(18..22).chain(40..end)));
            }
            world.set("posed.enabled", false).and_then(|()| world.set("s.enabled", false)).unwrap();
            assert_eq!(red(&mut renderer, &mut world), [0; 0]);
        }
    }

    mod plain {
        fn a_clip_loops_at_its_speed() {
            let clip = Clip::figure("walk", 1.0, 64).unwrap();
            let mut world = rigid(&[]);
            let id = world.add_body(BodyDef { clip_speed: -2.0, ..BodyDef::playing(clip.clone()) }).unwrap();
            let vertices = world.run(0.6).vertices(id).unwrap().unwrap();
            vertices.iter().zip(clip.vertices_at(0.8)).for_each(|(&got, wanted)| near(got, wanted, 1e-5));
            assert!(vertices.iter().zip(clip.vertices_at(0.0)).any(|(got, start)| got.distance(start) > 0.1));
        }

        fn a_program_s_vertices_are_checked_and_survive_a_snapshot() {
            let cube = corners(Vec3::ZERO, Vec3::ONE);
            let [(mut world, id), (mut resumed, _)] = [(); 2].map(|()| {
                let mut world = rigid(&[]);
                let id = world.add_body(posed(&cube, &FACES)).unwrap();
                (world, id)
            });
            assert!(world.set_vertices(id, &cube[1..]).unwrap_err().to_string().contains("8, not 7"));
            assert!(world.set_vertices(id, &[Vec3::NAN; 8]).unwrap_err().to_string().contains("vertices.0"));
            play(&mut world, id, 0.1, |time| cube.map(|at| at * (1.0 + time)).to_vec());
            world.set_vertices(id, &cube.map(|at| at * 3.0)).unwrap();
            resumed.restore(&world.snapshot().unwrap()).unwrap();
            near(resumed.body_bounds(id).unwrap().unwrap().max, Vec3::splat(1.1), 1e-6);
            near(resumed.run(0.1).body_bounds(id).unwrap().unwrap().max, Vec3::splat(3.0), 0.0);
        }

        fn a_clip_where_none_can_play_is_refused() {
            for (text, words) in [
                ("body = { shape = { kind = 'figure', clip = 'dnace' } }", "`dance`"),
                ("body = { shape = { kind = 'figure', clip = 0, resolution = 64 }, motion = 'dynamic' }", "kinematic"),
                ("body = { shape = { kind = 'figure', clip_speed = 2 } }", "needs a `clip`"),
                ("soft = { shape = { kind = 'figure', clip = 0 } }", "rigid body"),
            ] {
                let error = Scene::parse(text, &[]).err().unwrap().to_string();
                assert!(error.contains(words), "{error}");
            }
        }

        fn a_bake_has_the_poses_the_colours_and_who_is_seen() {
            let mut world = rigid(&[]);
            let id = world.add_body(posed(&corners(Vec3::ZERO, Vec3::ONE), &FACES)).unwrap();
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("x.usda");
            let mut bake = export::Bake::create(&path, &mut world, 60.0).unwrap();
            for (size, color, enabled) in
                [(2.0, "#f00", true), (3.0, "#f00", true), (4.0, "#00f", true), (4.0, "#00f", false)]
            {
                world.set("posed.color", color).and_then(|()| world.set("posed.enabled", enabled)).unwrap();
                play(&mut world, id, 1.0 / 60.0, |_| corners(Vec3::ZERO, Vec3::splat(size)).to_vec());
                bake.add_frame(&mut world).unwrap();
            }
            bake.finish().unwrap();
            let stage = std::fs::read_to_string(path).unwrap();
            for sample in [
                "2: [(0, 0, 0), (3, 3, 3)]",
                "2: [(1, 0, 0)]",
                "3: [(0, 0, 1)]",
                "3: \"inherited\"",
                "4: \"invisible\"",
            ] {
                assert!(stage.contains(sample), "{sample} is not in {stage}");
            }
        }
    }
);
