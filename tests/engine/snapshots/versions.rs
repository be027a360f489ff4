//! Files that earlier programs wrote, and the sections of version 2. docs/snapshots.md says how the fixtures were made.

use std::collections::{BTreeMap, BTreeSet};

use pliant::glam::Vec3;
use pliant::{Backend, Scene, Snapshot, World};
use serde::Deserialize;
use serde_json::{Value, json};

use super::FIXTURES;
use crate::harness::*;

/// Each is its scene's name, a dot, and more.
pub const FILES: [&str; 12] = [
    "contacts.1",
    "contacts.1-gpu",
    "mechanisms.1",
    "methods.1",
    "contacts.2",
    "mechanisms.2",
    "methods.2",
    "sleep.2",
    "animation.2",
    "materials.2",
    "pending.2",
    "play.2",
];

/// Whose points friction holds on what, in the scene `contacts`.
const GRIPPING_PAIRS: [(&str, &str); 11] = [
    ("rail", "towel"),
    ("die#0", "hammock"),
    ("die#1", "hammock"),
    ("ring", "lid"),
    ("lid", "ring"),
    ("cushion#1", "slab"),
    ("solid", "cushion#0"),
    ("sand", "tray"),
    ("sand", "sand"),
    ("gravel", "hammock"),
    ("gravel", "gravel"),
];

/// A new world of the scene that `file` was saved from.
pub fn scene_of(file: &str, backend: &Backend) -> World {
    let scene = file.split('.').next().unwrap();
    let mut world = Scene::open(format!("{FIXTURES}/snapshots/{scene}.toml"), &[]).unwrap().build().unwrap();
    world.set_backend(backend.clone()).unwrap();
    world
}

pub fn load(file: &str) -> Snapshot {
    Snapshot::load(format!("{FIXTURES}/snapshots/{file}.snapshot")).unwrap()
}

pub fn resumed(file: &str, backend: &Backend) -> World {
    let mut world = scene_of(file, backend);
    world.restore(&load(file)).unwrap();
    world
}

/// The state in a record of `pliant run --json --points`.
fn record(world: &mut World) -> Value {
    let report = world.report().unwrap();
    let mut record = json!({ "step": world.steps() });
    report.bodies.iter().for_each(|(name, body)| record["bodies"][name] = json!(body));
    for ((name, _), (id, _)) in report.bodies.iter().zip(world.bodies()) {
        if let Some(bounds) = world.body_bounds(id).unwrap() {
            record["bodies"][name]["min"] = json!(bounds.min);
            record["bodies"][name]["max"] = json!(bounds.max);
        }
    }
    report.vehicles.iter().for_each(|(name, vehicle)| record["vehicles"][name] = json!(vehicle));
    let with_points = |mut summary: Value, (positions, velocities): (Vec<Vec3>, Vec<Vec3>)| {
        summary["positions"] = json!(positions);
        summary["velocities"] = json!(velocities);
        summary
    };
    for ((name, summary), id) in report.emitters.iter().zip(world.emitters()) {
        let points = world.emitter(id).unwrap().particles().map(|point| (point.position, point.velocity)).unzip();
        record["emitters"][name] = with_points(json!(summary), points);
    }
    for ((name, summary), id) in report.soft.iter().zip(world.soft_bodies()) {
        let view = world.soft(id).unwrap();
        let points = view.points().map(|point| (point.position, point.velocity)).unzip();
        record["soft"][name] = with_points(json!(summary), points);
        record["soft"][name]["masses"] = view.points().map(|point| point.mass).collect();
        record["soft"][name]["triangles"] = json!(view.triangles());
    }
    record
}

/// Holds `got` to all that `want` has, with numbers within the rounding of an `f32`.
fn assert_has(got: &Value, want: &Value, path: &str) {
    match want {
        Value::Object(fields) => {
            // Impulses that were not drained are no part of a snapshot.
            fields
                .iter()
                .filter(|(key, _)| !key.ends_with("impulse"))
                .for_each(|(key, want)| assert_has(&got[key], want, &format!("{path}.{key}")))
        }
        Value::Array(items) => {
            assert_eq!(got.as_array().map(Vec::len), Some(items.len()), "{path}");
            items
                .iter()
                .enumerate()
                .for_each(|(index, want)| assert_has(&got[index], want, &format!("{path}.{index}")));
        }
        Value::Number(number) => {
            let (got, want) = (got.as_f64().unwrap_or(f64::NAN), number.as_f64().unwrap());
            assert!((got - want).abs() <= 1e-6 * want.abs().max(1.0), "{path}: got {got}, want {want}");
        }
        _ => assert_eq!(got, want, "{path}"),
    }
}

/// The sections of a snapshot of version 2, by name.
pub fn sections(snapshot: &Snapshot) -> BTreeMap<String, Vec<u8>> {
    let (header, mut rest) = snapshot.as_bytes().split_at(28);
    assert!(header.starts_with(b"PLIANT\r\n\x02\0\0\0"));
    let mut sections = BTreeMap::new();
    while let Some(&name_size) = rest.split_off_first() {
        let mut take = |size: usize| rest.split_off(..size).unwrap().to_vec();
        let name = String::from_utf8(take(name_size.into())).unwrap();
        let size = u64::from_le_bytes(take(8).try_into().unwrap());
        sections.insert(name, take(size as usize));
    }
    sections
}

pub fn assembled(sections: &BTreeMap<String, Vec<u8>>) -> Snapshot {
    let section = |(name, contents): (&String, &Vec<u8>)| {
        [&[name.len() as u8], name.as_bytes(), &(contents.len() as u64).to_le_bytes(), contents].concat()
    };
    let rest: Vec<u8> = sections.iter().flat_map(section).collect();
    let sum = xxhash_rust::xxh3::xxh3_128(&rest).to_le_bytes();
    Snapshot::from_bytes([&b"PLIANT\r\n\x02\0\0\0"[..], &sum, &rest].concat()).unwrap()
}

/// A kind of thing and its number, a point of it, another thing, and a piece of that.
type ContactKey = ([u32; 2], u32, [u32; 2], u32);

#[derive(Deserialize, PartialEq)]
struct Contact {
    key: ContactKey,
    normal: Vec3,
    friction_impulse: Vec3,
    allowed_overlap: f32,
    is_active: bool,
}

fn contacts(world: &mut World) -> Vec<Contact> {
    postcard::from_bytes(&sections(&world.snapshot().unwrap())["contacts"]).unwrap()
}

tests!(
    mod both {
        fn each_version_s_files_open_in_the_state_that_its_program_reported(backend: &Backend) {
            for file in FILES {
                let reported = std::fs::read(format!("{FIXTURES}/snapshots/{file}.json")).unwrap();
                let reported: Value = serde_json::from_slice(&reported).unwrap();
                let mut world = resumed(file, backend);
                let got = record(&mut world);
                for key in ["step", "bodies", "vehicles", "emitters", "soft"] {
                    assert_has(&got[key], &reported[key], &format!("{file}: {key}"));
                }
            }
        }

        /// A contact that was given to the wrong thing, point or triangle would not be found again.
        fn version_1_s_contacts_arrive_with_their_friction(backend: &Backend) {
            // The number of contacts in each file, and the sum of their friction impulses' sizes (N·s).
            for (file, count, friction) in [("contacts.1", 189, 8.79836e-3), ("contacts.1-gpu", 179, 8.80971e-3)] {
                let mut world = resumed(file, backend);
                let saved = contacts(&mut world);
                assert_eq!(saved.len(), count, "{file}");
                near(saved.iter().map(|contact| contact.friction_impulse.length()).sum::<f32>(), friction, 1e-7);

                let report = world.report().unwrap();
                let name = |[kind, number]: [u32; 2]| match kind {
                    0 => report.bodies[number as usize].0.as_str(),
                    1 => &report.emitters[number as usize].0,
                    _ => &report.soft[number as usize].0,
                };
                world.step().unwrap();
                let found: BTreeSet<ContactKey> = contacts(&mut world).iter().map(|contact| contact.key).collect();
                let gripping = saved.iter().filter(|contact| contact.friction_impulse != Vec3::ZERO);
                let kept = gripping.filter(|contact| found.contains(&contact.key));
                let pairs: BTreeSet<_> = kept.map(|contact| (name(contact.key.0), name(contact.key.2))).collect();
                for pair in GRIPPING_PAIRS {
                    assert!(pairs.contains(&pair), "{file}: {pair:?} is not among {pairs:?}");
                }
            }
        }
    }

    mod plain {
        fn version_2_s_files_are_written_again_as_they_were() {
            for file in FILES.into_iter().filter(|file| file.ends_with(".2")) {
                let again = sections(&resumed(file, &Backend::CPU).snapshot().unwrap());
                // The order of the contacts follows the tables, and means nothing.
                let by_key = |contents: &[u8]| {
                    let contacts: Vec<Contact> = postcard::from_bytes(contents).unwrap();
                    contacts.into_iter().map(|contact| (contact.key, contact)).collect::<BTreeMap<_, _>>()
                };
                for (name, contents) in sections(&load(file)) {
                    let is_same = |again: &Vec<u8>| {
                        if name == "contacts" { by_key(again) == by_key(&contents) } else { *again == contents }
                    };
                    assert!(again.get(&name).is_some_and(is_same), "{file}: {name}");
                }
            }
        }

        fn a_file_may_lack_only_what_a_step_can_find_again() {
            const OPTIONAL: [&str; 5] = ["steps", "contacts", "contact-velocities", "pins", "point-bounds"];
            for file in ["contacts.2", "mechanisms.2"] {
                let (whole, mut world) = (sections(&load(file)), scene_of(file, &Backend::CPU));
                for name in whole.keys() {
                    let mut lacking = whole.clone();
                    lacking.remove(name);
                    let before = world.hash().unwrap();
                    match world.restore(&assembled(&lacking)) {
                        Ok(()) => assert!(OPTIONAL.contains(&name.as_str()) && world.step().is_ok(), "{file}: {name}"),
                        Err(error) => {
                            assert!(!OPTIONAL.contains(&name.as_str()) && error.is_bad_input(), "{name}: {error}");
                            assert_eq!(world.hash().unwrap(), before);
                        }
                    }
                }
            }
        }

        /// Their swept boxes are infinite, and so meet even the empty box of a node.
        fn grains_of_the_highest_speed_among_meshes_do_not_panic() {
            let mut file = sections(&load("contacts.2"));
            for particle in file.get_mut("particles").unwrap().chunks_mut(32) {
                particle[12..16].copy_from_slice(&f32::MAX.to_le_bytes());
            }
            let mut world = scene_of("contacts", &Backend::CPU);
            world.restore(&assembled(&file)).unwrap();
            let warnings = world.run(0.05).report().unwrap().warnings;
            assert!(warnings.iter().any(|warning| warning.contains("`sand`")), "{warnings:?}");
        }

        fn a_later_section_or_version_is_refused_by_name() {
            let mut later = sections(&load("methods.2"));
            later.insert("torn-springs".to_owned(), vec![1, 7]);
            let refusal = scene_of("methods", &Backend::CPU).restore(&assembled(&later)).unwrap_err();
            assert!(refusal.is_bad_input() && refusal.to_string().contains("`torn-springs`"), "{refusal}");

            let mut bytes = load("methods.2").as_bytes().to_vec();
            bytes[8] = 3;
            let refusal = Snapshot::from_bytes(bytes).unwrap_err();
            assert!(refusal.is_bad_input() && refusal.to_string().contains("version 3"), "{refusal}");
        }

        /// The two worlds have the same things under other handles, and at other places in the pools and tables.
        fn contacts_go_into_a_world_that_came_to_its_things_by_other_edits() {
            const MORE: &str = "[[body]]\nname = 'gone'\nshape = { kind = 'torus', radius = 2, tube = 0.1 }\n\
                                position = [9, 9, 9]\nmotion = 'static'\n\
                                [[soft]]\nshape = { kind = 'box', size = 0.1 }\nposition = [-9, 1, 0]";
            const JELLY: &str = "[[soft]]\nname = 'jelly'\nshape = { kind = 'box', size = 0.4, resolution = 3 }\n\
                                 position = [0.1, 1.22, 0]\nsupport = 'shape-rotating'";
            let (floor, block) = (body("floor", "'plane'", ""), body("block", MESH_CUBE, "position = [0, 0.5, 0]"));
            let mut edited = rigid(&[&slope(10.0), MORE, &floor, &block, JELLY]);
            edited.run(0.1);
            edited.remove_body(edited.id("gone")).unwrap();
            edited.remove_soft(edited.soft_bodies()[0]).unwrap();
            let mut fresh = rigid(&[&slope(10.0), &floor, &block, JELLY]);
            fresh.restore(&edited.run(0.3).snapshot().unwrap()).unwrap();
            assert!(contacts(&mut fresh).iter().any(|contact| contact.friction_impulse != Vec3::ZERO));
            assert_eq!(fresh.run(0.2).hash().unwrap(), edited.run(0.2).hash().unwrap());
        }
    }
);
