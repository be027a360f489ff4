//! Seeded random scenes, edits and damaged files. `PROPTEST_CASES` sets how many are tried, and `PROPTEST_RNG_SEED` which.

use std::fmt::Write;

use pliant::glam::{Quat, Vec3};
use pliant::lab::deviation;
use pliant::{Backend, BodyDef, ForceDef, Scene, Snapshot, SoftDef, Support, TriMesh, World};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::harness::*;

pub fn try_many<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value)) {
    let mut config = Config { failure_persistence: None, max_shrink_iters: 60, ..Config::default() };
    config.cases = if std::env::var_os("PROPTEST_CASES").is_some() { config.cases } else { cases };
    config.rng_seed = if let RngSeed::Random = config.rng_seed { RngSeed::Fixed(1) } else { config.rng_seed };
    let outcome = TestRunner::new(config).run(&strategy, |value| {
        test(value);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

const SOLIDS: [&str; 4] = [
    "{ kind = 'sphere', radius = 0.4, subdivisions = 1 }",
    "{ kind = 'box', size = [0.6, 0.3, 0.5], resolution = 4 }",
    "{ kind = 'capsule', radius = 0.2, length = 0.4 }",
    "{ kind = 'torus', radius = 0.3, tube = 0.13 }",
];
/// The methods that store what they take.
const PASSIVE: [&str; 8] = [
    "'shape-rotating'",
    "'shape-clusters'",
    "'pressure-gas'",
    "'springs-farthest'",
    "'springs-all-pairs'",
    "{ method = 'tetrahedra', resolution = 3 }",
    "{ method = 'hexahedra', resolution = 3 }",
    "['pressure-gas', 'shape-rotating']",
];

/// The table of a thing that fits a ball of 0.6 m, without its position.
fn thing() -> impl Strategy<Value = String> {
    let kind = prop_oneof![
        (select(&SOLIDS[..]), 0.5..20f32).prop_map(|(shape, mass)| format!("[[body]]\nshape = {shape}\nmass = {mass}")),
        (select(&SOLIDS[..]), select(&PASSIVE[..]), 1.0..10f32).prop_map(|(shape, support, mass)| format!(
            "[[soft]]\nshape = {shape}\nsupport = {support}\nmass = {mass}"
        )),
        (2..12u32).prop_map(|side| format!(
            "[[soft]]\nshape = {{ kind = 'sheet', size = 0.8, resolution = {side} }}\nmass = 1"
        )),
        // What does not push back is batted about for nothing, so it must be too light to count.
        (1..60u32, select(vec![(true, 0.02), (false, 1e-5)])).prop_map(|(count, (pushes, mass))| format!(
            "[[emitter]]\ncount = {count}\nspread = 0.3\nradius = 0.02\nmass = {mass}\npushes = {pushes}"
        )),
    ];
    let vector = |most: f32| prop::array::uniform3(-most..most);
    (kind, vector(3.0), vector(180.0), 0.0..1f32, 0.0..0.9f32).prop_map(|(kind, velocity, rotation, friction, restitution)| {
        format!("{kind}\nvelocity = {velocity:?}\nrotation = {rotation:?}\nfriction = {friction}\nrestitution = {restitution}\n")
    })
}

/// Things that start apart, over a floor in a vacuum, with nothing that drives them.
fn scene() -> impl Strategy<Value = String> {
    prop::collection::vec(thing(), 1..7).prop_map(|things| {
        things.iter().enumerate().fold(format!("{VACUUM}{FLOOR}"), |mut scene, (place, thing)| {
            let _ = writeln!(
                scene,
                "{thing}position = [{}, {}, 0]",
                (place % 2) as f32 * 1.3,
                0.7 + (place / 2) as f32 * 1.3
            );
            scene
        })
    })
}

fn assert_sound(world: &mut World) -> f64 {
    let report = world.report().unwrap();
    let energy = report.energy.kinetic + report.energy.potential + report.energy.elastic;
    assert!(
        energy.is_finite() && report.warnings.iter().all(|warning| !warning.contains("range of numbers")),
        "{:?}",
        report.warnings
    );
    energy
}

/// Any edit may be refused, and one with a stale handle must be.
fn edit(world: &mut World, (kind, which, place): (u8, Index, [f32; 3]), first: &World) {
    fn pick<T: Copy + Default>(all: Vec<T>, which: Index) -> T {
        if all.is_empty() { T::default() } else { *which.get(&all) }
    }
    let bodies = world.bodies().chain(first.bodies()).map(|(id, _)| id).collect();
    let (body, place) = (pick(bodies, which), Vec3::from(place) + Vec3::Y * 2.0);
    let soft = pick([world.soft_bodies(), first.soft_bodies()].concat(), which);
    let emitter = pick([world.emitters(), first.emitters()].concat(), which);
    let outcome = match kind {
        0 => world.remove_body(body),
        1 => world.remove_soft(soft),
        2 => world.remove_emitter(emitter),
        3 => {
            world.add_body(BodyDef { position: place, mass: pliant::Mass::Total(3.0), ..BodyDef::default() }).map(drop)
        }
        4 => world
            .add_soft(SoftDef { position: place, support: vec![*which.get(&Support::all())], ..SoftDef::default() })
            .map(drop),
        5 => world.add_force(ForceDef { position: Some(place), ..ForceDef::burst(2.0) }).map(drop),
        6 => world.emit(emitter, which.index(99) as u32, place, place),
        7 => world.set_pose(body, place, Quat::IDENTITY),
        8 => world.apply_impulse(body, place, Some(place)),
        9 => world.attach(soft, which.index(50) as u32, body),
        10 => world.detach(soft, body),
        11 => world
            .soft_def(soft)
            .cloned()
            .and_then(|def| world.set_soft(soft, SoftDef { damping: place.y.abs(), ..def })),
        12 => {
            world.body_def(body).cloned().and_then(|def| world.set_body(body, BodyDef { lock_rotation: true, ..def }))
        }
        13 => world.emitter_def(emitter).cloned().and_then(|def| {
            world.set_emitter(emitter, pliant::EmitterDef { self_collides: true, spawn_delay: 0.01, ..def })
        }),
        _ => world.snapshot().and_then(|snapshot| world.restore(&snapshot).map_err(|error| panic!("{error}"))),
    };
    assert!(
        outcome.as_ref().err().is_none_or(|error| error.is_bad_input() || matches!(error, pliant::Error::StaleHandle)),
        "{outcome:?}"
    );
}

/// Places in a file, and what to do to each.
fn damage() -> impl Strategy<Value = Vec<(Index, u8, u8)>> {
    prop::collection::vec((any::<Index>(), 0..5u8, any::<u8>()), 1..4)
}

fn damaged(mut bytes: Vec<u8>, damage: &[(Index, u8, u8)]) -> Vec<u8> {
    const WORDS: [&str; 12] = ["-", "0", "9", "e9", "e-30", "inf", "nan", "[", "]", ",", "\n", "\""];
    for &(place, kind, value) in damage {
        let at = place.index(bytes.len().max(1)).min(bytes.len());
        let end = bytes.len().min(at + 1);
        match kind {
            0 => drop(bytes.splice(at..end, [value])),
            1 => bytes[at..end].iter_mut().for_each(|byte| *byte ^= 1 << (value % 8)),
            2 => drop(bytes.drain(at..bytes.len().min(at + usize::from(value % 16)))),
            _ => {
                // Most of what gets past the parser is a changed number.
                let digit = bytes[at..]
                    .iter()
                    .position(u8::is_ascii_digit)
                    .map_or(at, |after| at + after + usize::from(kind == 3));
                drop(bytes.splice(digit..digit, WORDS[usize::from(value) % WORDS.len()].bytes()));
            }
        }
    }
    bytes
}

tests!(
    mod both {
        fn random_scenes_gain_no_energy(backend: &Backend) {
            try_many(if backend.gpu().is_some() { 4 } else { 40 }, scene(), |scene| {
                let mut world = start(backend, &[&scene]);
                let first = assert_sound(&mut world);
                (0..10).for_each(|_| assert!(assert_sound(world.run(0.1)) < 1.02 * first));
            });
        }

        fn a_stiff_sheet_that_bounces_on_its_edge_gains_no_energy(backend: &Backend) {
            for (rotation, restitution) in
                [([102.3, 174.1, 33.9], 0.26), ([95.3, 170.5, 17.8], 0.74), ([88.0, 0.0, 0.0], 1.0)]
            {
                let sheet =
                    "[soft]\nshape = { kind = 'sheet', size = 0.8, resolution = 5 }\nposition = [0, 0.7, 0]\nmass = 1";
                let keys = format!("rotation = {rotation:?}\nrestitution = {restitution}");
                let slab = body("slab", "{ kind = 'box', size = [4, 0.2, 4] }", "position = [0, -0.1, 0]; mass = 20");
                for ground in [String::new(), format!("position = [0, -0.2, 0]\n{slab}")] {
                    let mut world = start(backend, &[VACUUM, FLOOR, &ground, sheet, &keys]);
                    let first = assert_sound(&mut world);
                    // The sheet starts with 6.9 J above the ground.
                    (0..12).for_each(|_| assert!(assert_sound(world.run(0.05)) < first + 0.14, "{keys}"));
                }
            }
        }

        fn random_edits_leave_a_sound_world(backend: &Backend) {
            let edits = prop::collection::vec((0..15u8, any::<Index>(), prop::array::uniform3(-1.5..1.5f32)), 1..12);
            try_many(if backend.gpu().is_some() { 5 } else { 60 }, (scene(), edits), |(scene, edits)| {
                let (mut world, first) = (start(backend, &[&scene]), start(&Backend::CPU, &[&scene]));
                for change in edits {
                    edit(&mut world, change, &first);
                    world.run(change.1.index(4) as f64 / 60.0);
                }
                assert_sound(world.run(0.1));
            });
        }
    }

    mod gpu {
        fn the_paths_agree_on_random_scenes() {
            try_many(6, scene(), |scene| {
                let [mut cpu, mut device] =
                    [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| start(&backend, &[&scene]));
                // Contact is chaotic, so each stretch starts from one state.
                for _ in 0..3 {
                    device.restore(&cpu.run(0.25).snapshot().unwrap()).unwrap();
                    let apart = deviation(cpu.run(0.02), device.run(0.02)).unwrap();
                    assert!(apart < 5e-3, "{apart} m");
                }
            });
        }
    }

    mod plain {
        fn no_damaged_scene_panics() {
            let text = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1.toml")).unwrap();
            try_many(1500, damage(), |damage| {
                let text = String::from_utf8_lossy(&damaged(text.clone(), &damage)).into_owned();
                match Scene::parse(&text, &[]).and_then(|scene| scene.build()) {
                    Ok(mut world) => {
                        let steps = if world.substeps() < 100 { 2 } else { 0 };
                        drop((0..steps).try_for_each(|_| world.step()).and_then(|()| world.report()));
                    }
                    Err(error) => assert!(error.is_bad_input(), "{error}"),
                }
            });
        }

        fn no_damaged_mesh_panics() {
            let stl = "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\nendsolid\n";
            let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n\
                       property list uchar int vertex_indices\nend_header\n0 0 0\n1 0 0\n1 1 0\n0 1 1\n4 0 1 2 3\n";
            let gltf = r#"{"asset":{"version":"2.0"},"scenes":[{"nodes":[0]}],"nodes":[{"children":[1]},{"mesh":0,"scale":[1,2,1]}],
                "meshes":[{"primitives":[{"attributes":{"POSITION":0}}]}],"bufferViews":[{"buffer":0,"byteOffset":0,"byteLength":36}],
                "accessors":[{"bufferView":0,"componentType":5126,"count":3,"type":"VEC3","min":[0,0,0],"max":[1,1,0]}],
                "buffers":[{"byteLength":36,"uri":"data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}]}"#;
            let folder = tempfile::tempdir().unwrap();
            for (name, text) in [("m.obj", OCTAHEDRON), ("m.stl", stl), ("m.ply", ply), ("m.gltf", gltf)] {
                let load = |bytes: Vec<u8>| {
                    std::fs::write(folder.path().join(name), bytes)
                        .map(|()| TriMesh::load(folder.path().join(name)))
                        .unwrap()
                };
                load(text.into()).unwrap();
                try_many(2000, damage(), |damage| match load(damaged(text.into(), &damage)) {
                    Ok(mesh) => {
                        assert!(mesh.vertices().iter().all(|vertex| vertex.is_finite()) && !mesh.triangles().is_empty())
                    }
                    Err(error) => assert!(error.is_bad_input(), "{error}"),
                });
            }
        }

        fn no_damaged_snapshot_panics_even_with_a_right_checksum() {
            use crate::snapshots::versions::{load, scene_of};
            for file in ["mechanisms.1", "mechanisms.2", "contacts.1", "contacts.2"] {
                let (world, whole) = (std::cell::RefCell::new(scene_of(file, &Backend::CPU)), load(file));
                let (header, state) = whole.as_bytes().split_at(28);
                // The rigid bodies come first, and hold most of what could disagree.
                try_many(600, (damage(), select(vec![3000, state.len()])), |(damage, reach)| {
                    let state = [&damaged(state[..reach].to_vec(), &damage), &state[reach..]].concat();
                    let sum = xxhash_rust::xxh3::xxh3_128(&state).to_le_bytes();
                    let mut world = world.borrow_mut();
                    let before = world.hash().unwrap();
                    match world.restore(&Snapshot::from_bytes([&header[..12], &sum, &state].concat()).unwrap()) {
                        Ok(()) => drop(world.run(0.03).report().unwrap()),
                        Err(error) => assert!(error.is_bad_input() && world.hash().unwrap() == before, "{error}"),
                    }
                });
            }
        }
    }
);
