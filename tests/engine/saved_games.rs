//! Worlds that are saved with their definitions, and rolling back.

use pliant::glam::Vec3;
use pliant::{Backend, BodyDef, EmitterDef, SavedGame, Scene, Shape, SoftDef, Support, World, WorldDef};

use crate::events::jumble;
use crate::harness::*;
use crate::snapshots::FIXTURES;
use crate::snapshots::versions::{FILES, resumed};

fn empty(backend: &Backend) -> World {
    let mut world = World::new(WorldDef::default()).unwrap();
    world.set_backend(backend.clone()).map(|()| world).unwrap()
}

fn through_a_file(world: &mut World, backend: &Backend) -> World {
    let (saved, mut loaded) = (world.save_game().unwrap(), empty(backend));
    loaded.load_game(&SavedGame::from_bytes(&saved.to_bytes()).unwrap()).map(|()| loaded).unwrap()
}

/// Every handle and definition.
fn roster(world: &World) -> String {
    let soft = Vec::from_iter(world.soft_bodies().into_iter().map(|id| (id, world.soft_def(id).unwrap())));
    let emitters = Vec::from_iter(world.emitters().into_iter().map(|id| (id, world.emitter_def(id).unwrap())));
    let rigid = (Vec::from_iter(world.bodies()), Vec::from_iter(world.joints()), Vec::from_iter(world.vehicles()));
    format!(
        "{:?}",
        (
            world.def(),
            world.look(),
            rigid,
            soft,
            emitters,
            Vec::from_iter(world.forces()),
            Vec::from_iter(world.tracks())
        )
    )
}

/// Adds a thing of each kind and, in every other round, removes an older one of each. Then it takes a step.
fn churn(world: &mut World) {
    let round = world.steps();
    let position = Vec3::new((round % 5) as f32 * 0.3 - 0.6, 1.0, (round % 3) as f32 * 0.4 + 0.4);
    if round % 2 == 1 {
        let older = Vec::from_iter(world.bodies().map(|(id, _)| id));
        world.remove_body(older[older.len() - 2]).unwrap();
        world.remove_soft(world.soft_bodies()[1]).and_then(|()| world.remove_emitter(world.emitters()[0])).unwrap();
    }
    world
        .add_body(BodyDef { shape: Shape::sphere(0.1), position, velocity: Vec3::NEG_Y * 5.0, ..BodyDef::default() })
        .unwrap();
    let (shape, support) = (Shape::Sphere { radius: 0.1, subdivisions: 0 }, vec![Support::gas()]);
    world.add_soft(SoftDef { shape, position: position - Vec3::Y * 0.7, support, ..SoftDef::default() }).unwrap();
    world.add_emitter(EmitterDef { count: 9, position, velocity: Vec3::NEG_Y * 5.0, ..EmitterDef::default() }).unwrap();
    world.step().unwrap();
}

tests!(
    mod both {
        fn every_kind_of_thing_loads_into_an_empty_world_and_goes_on_with_the_same_bits(backend: &Backend) {
            for file in FILES.into_iter().filter(|file| file.ends_with(".2")) {
                let mut world = resumed(file, backend);
                let mut loaded = through_a_file(world.run(0.05), backend);
                assert!(roster(&loaded) == roster(&world), "{file}");
                assert_eq!(loaded.run(0.1).hash().unwrap(), world.run(0.1).hash().unwrap(), "{file}");
            }
        }

        fn a_world_that_gains_and_loses_things_rolls_back_to_the_same_handles_bits_and_events(backend: &Backend) {
            let mut world = start(backend, &[&jumble("report_contacts = true")]);
            (0..15).for_each(|_| churn(&mut world));
            let (saved, mut loaded) = (world.save_game().unwrap(), through_a_file(&mut world, backend));
            let play = |world: &mut World| {
                world.drain_events();
                (0..10).for_each(|_| churn(world));
                (world.hash().unwrap(), world.wait().map(|()| world.drain_events()).unwrap(), roster(world))
            };
            let first = play(&mut world);
            world.load_game(&saved).unwrap();
            for again in [play(&mut world), play(&mut loaded)] {
                assert_eq!((again.0, &again.1), (first.0, &first.1));
                assert!(again.2 == first.2 && !again.1.events.is_empty());
            }
        }

        fn a_cloth_that_is_held_by_a_point_that_a_cut_made_loads(backend: &Backend) {
            let hand = body("hand", &sphere(0.2), "motion = 'kinematic'; velocity = [0, 1, 0]");
            let mut world = start(
                backend,
                &[
                    &hand,
                    "[[soft]]\nshape = { kind = 'sheet', size = 1, resolution = 5 }\ncuts = { position = [0.05, 0, 0] }",
                ],
            );
            let cloth = world.run(0.05).soft_bodies()[0];
            world.attach(cloth, 26, world.id("hand")).unwrap();
            let mut loaded = through_a_file(world.run(0.05), backend);
            assert_eq!(loaded.run(0.1).hash().unwrap(), world.run(0.1).hash().unwrap());
        }

        fn the_file_of_version_1_loads_as_it_was_saved(backend: &Backend) {
            let saved = SavedGame::load(format!("{FIXTURES}/version-1.game")).unwrap();
            let mut world = empty(backend);
            world.load_game(&saved).unwrap();
            let mut wanted = resumed("play.2", backend);
            assert_eq!(saved.user_bytes, b"score: 3");
            assert!(roster(&world) == roster(&wanted));
            assert_eq!(world.run(0.1).hash().unwrap(), wanted.run(0.1).hash().unwrap());
        }
    }

    mod plain {
        fn a_thousand_bodies_roll_back_ten_steps_to_the_same_bits() {
            let crates = body(
                "crate",
                CUBE,
                "position = [0, 0.6, 0]; rotation = [3, 9, 5]; repeat = { count = [10, 10, 10], spacing = [1.2, 1.15, 1.2] }",
            );
            let mut world = rigid(&[FLOOR, &crates]);
            for _ in 0..4 {
                let saved = world.run(0.2).save_game().unwrap();
                let first = world.trace(10.0 / 60.0, |world| world.hash().unwrap());
                world.remove_body(world.id("crate#5")).and_then(|()| world.load_game(&saved)).unwrap();
                assert_eq!(world.trace(10.0 / 60.0, |world| world.hash().unwrap()), first);
            }
        }

        fn a_world_that_has_just_lost_a_crate_and_a_heap_loads_with_its_hash_and_goes_on() {
            let sand =
                "[[emitter]]\ncount = 20\nposition = [3, 0.5, 0]\nspread = 0.3\nradius = 0.04\nself_collides = true";
            let mut world = rigid(&[FLOOR, &body("crate", CUBE, "position = [0, 0.5, 0]"), sand, sand]);
            let heap = world.run(0.1).emitters()[0];
            world.remove_body(world.id("crate")).and_then(|()| world.remove_emitter(heap)).unwrap();
            let mut loaded = through_a_file(&mut world, &Backend::CPU);
            for seconds in [0.0, 0.1] {
                assert_eq!(loaded.run(seconds).hash().unwrap(), world.run(seconds).hash().unwrap());
            }
        }

        fn every_built_in_scene_is_saved_whole() {
            for name in Scene::built_in_names() {
                let scene = Scene::built_in(name, &[]).unwrap();
                let mut world = scene.scaled(scene.scale_within(2000.0)).unwrap().build().unwrap();
                let mut loaded = through_a_file(world.run(0.03), &Backend::CPU);
                assert_eq!(loaded.run(0.03).hash().unwrap(), world.run(0.03).hash().unwrap(), "{name}");
            }
        }

        fn a_file_that_is_damaged_or_is_something_else_is_refused_by_name() {
            let (folder, mut world) = (tempfile::tempdir().unwrap(), rigid(&[&jumble("")]));
            let (path, whole) = (folder.path().join("slot.game"), world.save_game().unwrap().to_bytes());
            let changed = |place: usize| [&whole[..place], &[whole[place] ^ 2], &whole[place + 1..]].concat();
            for (bytes, words) in [
                (whole[..whole.len() / 2].to_vec(), "cut short"),
                (changed(200), "damaged"),
                (changed(8), "version 3"),
                (world.snapshot().unwrap().as_bytes().to_vec(), "not a saved game"),
                (Vec::new(), "not a saved game"),
            ] {
                std::fs::write(&path, bytes).unwrap();
                let message = SavedGame::load(&path).unwrap_err().to_string();
                assert!(message.contains("slot.game") && message.contains(words), "{message}");
            }
        }

        /// The checksum is mended, so that the change reaches the checks behind it.
        fn no_changed_byte_makes_it_panic_or_changes_a_world_that_refuses_it() {
            let whole = std::fs::read(format!("{FIXTURES}/version-1.game")).unwrap();
            let mut refused = 0;
            for place in (28..whole.len().min(40_000)).step_by(7) {
                let mut bytes = whole.clone();
                bytes[place] ^= 1 << (place % 8);
                let sum = xxhash_rust::xxh3::xxh3_128(&bytes[28..]);
                bytes[12..28].copy_from_slice(&sum.to_le_bytes());
                let mut world = empty(&Backend::CPU);
                if let Err(error) = SavedGame::from_bytes(&bytes).and_then(|saved| world.load_game(&saved)) {
                    assert!(error.is_bad_input() && world.bodies().count() == 0, "{place}: {error}");
                    refused += 1;
                }
            }
            assert!(refused > 100);
        }
    }
);
