//! Scene and mesh files as people write them, mistakes included.

use std::fs;

use pliant::glam::Vec3;
use pliant::{Backend, Error, Override, Scene, TriMesh};

use crate::harness::*;

const PLAIN: &str = "[[emitter]]\nname = \"pluie é\"\ncount = 100\nforces = [{ kind = \"burst\", speed = 2 }]\n";
const JELLY: &str = "[[soft]]\nname = 'jelly'\nshape = { kind = 'sphere', radius = 1 }\n";

fn overridden(text: &str, overrides: &[&str]) -> pliant::Result<pliant::World> {
    Scene::parse(text, &overrides.iter().map(|text| text.parse().unwrap()).collect::<Vec<Override>>())?.build()
}

fn load_obj(bytes: impl AsRef<[u8]>) -> pliant::Result<TriMesh> {
    let file = tempfile::Builder::new().suffix(".obj").tempfile().unwrap();
    fs::write(&file, bytes).unwrap();
    TriMesh::load(&file)
}

tests!(
    mod plain {
        fn a_scene_saved_any_way_gives_the_same_world() {
            let file = tempfile::Builder::new().suffix(".toml").tempfile().unwrap();
            let outcome = |bytes: Vec<u8>| {
                fs::write(&file, bytes).unwrap();
                Scene::open(&file, &[]).unwrap().build().unwrap().run(0.1).report().unwrap()
            };
            let marked = format!("\u{feff}{PLAIN}").replace('\n', "\r\n");
            for bytes in [
                marked.clone().into_bytes(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                PLAIN.replace("100", "1e2").replace("burst", "BURST").replace("= 2", "= 2.0").into_bytes(),
            ] {
                assert_eq!(outcome(bytes), outcome(PLAIN.into()));
            }
        }

        fn a_mistake_is_named_by_its_line_and_key() {
            for (text, line, key, hint) in [
                ("[[emitter]]\ncount = 5\nlifetme = 3", 3, "emitter0.lifetme", "`lifetime`"),
                ("[[emiter]]", 1, "emiter", "`emitter`"),
                ("[[emitter]]\nmass = -1", 2, "emitter0.mass", "-1"),
                ("[[emitter]]\nposition = [0,\nnan, 0]", 3, "emitter0.position.1", "NaN"),
                ("[[emitter]]\nposition = [0,5, 1, 0]", 2, "emitter0.position", "list of 4"),
                ("[[emitter]]\ncount = 2.5", 2, "emitter0.count", "whole"),
                ("[[emitter]]\ncount = 1e12", 2, "emitter0.count", "below"),
                ("[[emitter]]\nspawn_delay = 1\nrate = 5", 3, "emitter0.rate", "spawn_delay"),
                ("[[emitter]]\nname = 'a'\n[[force]]\nkind = 'wind'\nname = 'a'", 2, "a.name", "something else"),
                (
                    "[[emitter]]\nforces = [\n{ kind = 'wind' },\n{ kind = 'wind', scale = 0 }]",
                    4,
                    "emitter0.forces.1.scale",
                    "not 0",
                ),
                (
                    "[[emitter]]\ncount = 1e6\nrepeat = { count = [99, 99, 1], spacing = [1, 1, 1] }",
                    3,
                    "emitter0.repeat",
                    "particles",
                ),
                ("[world]\n\nstep_rate = 0", 3, "world.step_rate", "from 1"),
                ("[[soft]]\nshape = { kind = 'sphere', radus = 1 }", 2, "soft0.shape.radus", "`radius`"),
                (
                    "[[soft]]\nshape = { kind = 'sheet', size = 1, resolution = 1e6 }",
                    2,
                    "soft0.shape.resolution",
                    "most",
                ),
                ("[[soft]]\nshape = { kind = 'mesh', file = 'gone.obj' }", 2, "soft0.shape.file", "gone.obj"),
                (
                    "[[soft]]\nshape = { kind = 'sheet', size = 1 }\nsupport = 'pressure-gas'",
                    3,
                    "soft0.support.0",
                    "open edges",
                ),
                (&format!("{JELLY}support = 'presure-gas'"), 4, "jelly.support.0", "`pressure-gas`"),
                (&format!("{JELLY}pins = [{{ points = [999] }}]"), 4, "jelly.pins.0.points", "999"),
                (&format!("{JELLY}pins = [{{ min = [5, 5, 5], max = [6, 6, 6] }}]"), 4, "jelly.pins.0", "no point"),
                (&body("b", CUBE, "mass = 1; density = 2"), 5, "b.density", "`mass`"),
                (&body("b", CUBE, "layers = [1, 32]"), 4, "b.layers.1", "31"),
                (&body("b", CUBE, "route = { waypoints = ['psot'], speed = 1 }"), 4, "b.route.waypoints.0", "no body"),
                (
                    &body("crate", CUBE, "[[joint]]; kind = 'ball'; anchor = [0, 0, 0]; a = 'crat'"),
                    7,
                    "joint0.a",
                    "`crate`",
                ),
                (&body("b", CUBE, "[[spring]]; a = 'b'; b = 'b'; stiffness = 1"), 6, "spring0.b", "another"),
                (&body("b", CUBE, "[[vehicle]]; body = 'b'; wheels = []"), 6, "vehicle0.wheels", "from 1"),
                (
                    "[world]\nactive_region = { center = [0, 0, 0], radius = 0 }",
                    2,
                    "world.active_region.radius",
                    "not 0",
                ),
                ("[camera]\nfollow = 'car'", 2, "camera.follow", "`car`"),
                ("[world]\ngravity = [0, 0\nseed = 1", 3, "", "TOML"),
            ] {
                let Err(Error::Scene(error)) = overridden(text, &[]) else { panic!("accepted: {text}") };
                assert!(
                    (error.line, error.key.as_str()) == (Some(line), key) && error.problem.contains(hint),
                    "{error}"
                );
            }
        }

        fn an_override_equals_the_same_value_in_the_file() {
            let written = format!(
                "world.step_rate = 120\n{JELLY}position = [0, 3, 0]\nstretch = [1, 0.5, 1]\n\
                                   support = [{{ method = 'shape-rotating', frequency = 4 }}]"
            );
            let bare = format!("{JELLY}position = [0, 0, 0]\nstretch = [1, 0.5, 1]\nsupport = 'shape-rotating'");
            let changes = ["world.step_rate=120", "jelly.position.1=3", "jelly.support.0.frequency=4"];
            let hash = |text: &str, changes| overridden(text, changes).unwrap().run(0.1).hash().unwrap();
            assert_eq!(hash(&bare, &changes), hash(&written, &[]));
            assert_ne!(hash(&bare, &changes[..2]), hash(&written, &[]));
            for (change, hint) in
                [("jely.mass=1", "`jelly`"), ("jelly.mas=1", "`mass`"), ("jelly.support.3.frequency=1", "item 3")]
            {
                let said = overridden(&bare, &[change]).err().unwrap().to_string();
                assert!(said.starts_with(&format!("--set {change}")) && said.contains(hint), "{said}");
            }
        }

        fn a_hint_is_given_only_for_a_near_miss() {
            let said = |keys: &str| overridden(&body("b", CUBE, keys), &[]).err().unwrap().to_string();
            for (slip, meant) in [
                ("velocty", "velocity"),
                ("colour", "color"),
                ("gravityScale", "gravity_scale"),
                ("restetusion", "restitution"),
            ] {
                assert!(said(&format!("{slip} = 1")).contains(&format!("did you mean `{meant}`")), "{slip}");
            }
            for other in
                ["visibility_range", "location", "scale", "angular_velocity", "kinetic_friction", "spring", "x"]
            {
                assert!(said(&format!("{other} = 1")).contains("the choices are"), "{other}");
            }
            let row = "repeat = { count = [4, 1, 1], spacing = [2, 0, 0] }; [camera]; follow = 'b#7'";
            assert!(said(row).contains("`b#0` to `b#3`"));
        }

        fn every_built_in_scene_runs_at_other_scales() {
            for name in Scene::built_in_names() {
                for scale in [1e-6, 0.02, 0.3, 1.7] {
                    let world = Scene::built_in(name, &[]).and_then(|scene| scene.scaled(scale)?.build());
                    let mut world = world.unwrap_or_else(|error| panic!("{name} at {scale}: {error}"));
                    if scale < 0.1 {
                        world.step().unwrap();
                    }
                }
            }
        }

        fn a_copy_that_is_named_keeps_its_number_and_its_place_at_any_scale() {
            let grid = body("b", BALL, "repeat = { count = [3, 4, 5], spacing = [2, 2, 2] }");
            let rope = "shape = { kind = 'rope', from = [0, 0, 0], to = [1, 0, 0], points = 2 }";
            for user in [
                "[[joint]]; kind = 'ball'; anchor = [0, 0, 0]; a = 'b#0'; b = '@'",
                "[[spring]]; stiffness = 1; anchor = [0, 0, 0]; a = '@'",
                "[[vehicle]]; wheels = { position = [0, 0, 0] }; body = '@'",
                "[[emitter]]; count = 1; body = '@'",
                &format!("[[soft]]\n{rope}\npins = {{ points = 0, body = '@' }}"),
                &body("tourist", BALL, "route = { waypoints = '@', speed = 1 }"),
                "[camera]; follow = '@'",
                "[world]; active_region = { center = '@', radius = 99 }",
            ] {
                for name in ["b#2", "b#7", "b#25"] {
                    let scene = Scene::parse(&format!("{grid}\n{}", user.replace(';', "\n").replace('@', name)), &[]);
                    let worlds =
                        [0.01, 1.0, 8.0].map(|scale| scene.as_ref().unwrap().scaled(scale).unwrap().build().unwrap());
                    assert!(worlds.iter().all(|world| world.state(name).position == worlds[1].state(name).position));
                    assert!(worlds.iter().map(|world| world.bodies().count()).is_sorted_by(|a, b| a < b), "{user}");
                }
            }
        }

        fn copies_that_ride_on_copies_keep_their_carriers_at_any_scale() {
            let row = |count: u32| format!("repeat = {{ count = [{count}, 1, 1], spacing = [2, 0, 0] }}");
            let ropes = |count| {
                let shape = "shape = { kind = 'rope', from = [0, 0, 0], to = [1, 0, 0], points = 2 }";
                format!("[[soft]]\n{shape}\npins = {{ points = 0, body = 'b' }}\n{}", row(count))
            };
            for (rider, small, large) in [
                (format!("[[emitter]]\nbody = 'b'\n{}", row(6)), [6, 0], [30, 0]),
                (ropes(10), [1, 1], [30, 30]),
                (ropes(10) + "\n[camera]\nfollow = 'b#3'", [4, 4], [30, 30]),
                (ropes(7), [7, 7], [30, 7]),
            ] {
                let scene = Scene::parse(&format!("{}\n{rider}", body("b", BALL, &row(10))), &[]).unwrap();
                let worlds = [0.1, 3.0].map(|scale| scene.scaled(scale).unwrap().build().unwrap());
                assert_eq!(worlds.map(|world| [world.bodies().count(), world.soft_bodies().len()]), [small, large]);
            }
        }

        fn a_scene_is_written_with_its_comments_and_its_order() {
            let text = "# Top\n[[soft]] # one\nname = 'a'\nmass = 1e1   # kg\nposition = [\n  0, # x\n  1,\n  2,\n]\n\
                        support = 'shape-rotating' # how\n\n[soft.shape]\nkind = 'sphere' # round\nradius = 1\n\n\
                        # Between\n[[body]]\nshape = { kind = 'plane' }\n\n[[soft]]\nname = 'b'\nshape.kind = 'box'\nshape.size = 1\n# End\n";
            let written = |changes: &[&str]| {
                let changes: Vec<Override> = changes.iter().map(|change| change.parse().unwrap()).collect();
                Scene::parse(text, &changes).unwrap().to_toml()
            };
            assert_eq!(written(&[]), text);
            let changes = [
                "a.mass=2",
                "a.position=[5, 1, 2]",
                "a.support.0.frequency=4",
                "a.shape.radius=0.5",
                "body0.shape.normal=[1, 0, 0]",
                "b.damping=3",
                "camera.fov=30",
            ];
            let wanted = text
                .replace("1e1", "2")
                .replace("0, # x", "5, # x")
                .replace("'shape-rotating'", "{ method = \"shape-rotating\", frequency = 4 }")
                .replace("radius = 1", "radius = 0.5")
                .replace("'plane' }", "'plane', normal = [1, 0, 0] }")
                .replace("# End\n", "damping = 3\n# End\n\n[camera]\nfov = 30\n");
            assert_eq!(written(&changes), wanted);
        }

        fn every_built_in_scene_is_written_as_it_was_read() {
            for name in Scene::built_in_names() {
                let path = format!("{}/scenes/{name}.toml", env!("CARGO_MANIFEST_DIR"));
                assert_eq!(Scene::open(&path, &[]).unwrap().to_toml(), fs::read_to_string(&path).unwrap());
            }
            let large_seed = Scene::parse("world.seed = 18446744073709551615", &[]).unwrap();
            assert!(large_seed.to_toml().contains("seed = 18446744073709551615"));
        }

        fn copies_run_along_x_then_y_and_rotation_is_about_x_then_y_then_z() {
            let body = "[[body]]\nname = 'b'\nshape = { kind = 'box', size = 1 }\nmotion = 'static'\nrotation = [90, 90, 0]\n\
                        repeat = { count = [2, 3, 2], spacing = [1, 10, 100] }";
            let (name, state) = start(&Backend::CPU, &[body]).report().unwrap().bodies.swap_remove(9);
            assert_eq!((name.as_str(), state.position), ("b#9", Vec3::new(1.0, 10.0, 100.0)));
            near(state.orientation * Vec3::Y, Vec3::X, 1e-6);
        }

        fn an_obj_is_welded_at_its_seams_and_turned_outward() {
            let corners: Vec<&str> = OCTAHEDRON.lines().collect();
            let corner = |word: &str| corners[word.parse::<usize>().unwrap() - 1];
            let faces =
                corners[6..].iter().map(|face| face.split(' ').skip(1).map(corner).collect::<Vec<_>>().join("\r\n"));
            let mesh = load_obj(faces.map(|corners| corners + "\r\nf -1/1 -2/1 -3/1\r\n").collect::<String>()).unwrap();
            assert_eq!((mesh.vertices().len(), mesh.triangles().len(), mesh.open_edges()), (6, 8, 0));
            near(mesh.volume(), 4.0 / 3.0, 1e-6);
        }

        fn a_concave_polygon_keeps_its_notch() {
            let arrow = "v 0 0 0\nv 2 1 0\nv 0 2 0\nv 1 1 0\nf 1 2 3 4\n";
            near(load_obj(arrow).unwrap().area(), 1.0, 1e-6);
        }

        fn a_twisted_quad_still_makes_two_triangles() {
            let twisted = "v 0 0 0\nv 2 1 0.2\nv 2 0 0\nv 0 2 0.2\nf 1 2 3 4\n";
            assert_eq!(load_obj(twisted).unwrap().triangles().len(), 2);
        }

        fn a_broken_obj_is_refused_with_its_line() {
            for (text, hint) in [
                ("", "no face"),
                ("v 0 0 0\nv nan 0 0\n", "line 2"),
                ("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "line 4"),
            ] {
                let said = load_obj(text).unwrap_err().to_string();
                assert!(said.contains(".obj") && said.contains(hint), "{said}");
            }
        }
    }

    mod both {
        fn every_built_in_scene_runs_without_a_warning(backend: &Backend) {
            let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes")).unwrap();
            assert_eq!(
                files.filter(|file| file.as_ref().unwrap().path().is_file()).count(),
                Scene::built_in_names().count()
            );
            for name in Scene::built_in_names() {
                let scene = Scene::built_in(name, &[]).unwrap();
                let mut world = scene.build().unwrap();
                world.set_backend(backend.clone()).unwrap();
                assert_eq!(world.run(0.05).report().unwrap().warnings, [""; 0], "{name}");
                assert!(!scene.about().is_empty(), "{name}");
            }
        }
    }
);
