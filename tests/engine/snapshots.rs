//! Saving a world, and going on from there.

pub mod versions;

use pliant::glam::Vec3;
use pliant::lab::deviation;
use pliant::{Backend, BodyDef, Error, Scene, Snapshot, World};

use crate::harness::*;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// It has something of everything that has state.
pub fn everything(backend: &Backend) -> World {
    let mut world = Scene::open(format!("{FIXTURES}/version-1.toml"), &[]).unwrap().build().unwrap();
    world.set_backend(backend.clone()).unwrap();
    world
}

tests!(
    mod both {
        fn a_restored_world_goes_on_bit_for_bit(backend: &Backend) {
            let (mut whole, mut used) = (everything(backend), everything(backend));
            used.run(0.1);
            for seconds in [0.0, 0.05, 0.4, 0.3] {
                let snapshot =
                    Snapshot::from_bytes(whole.run(seconds).snapshot().unwrap().as_bytes().to_vec()).unwrap();
                let mut fresh = everything(&Backend::CPU);
                fresh.restore(&snapshot).and_then(|()| fresh.set_backend(backend.clone())).unwrap();
                used.restore(&snapshot).unwrap();
                let [whole, fresh, used] = [&mut whole, &mut fresh, &mut used]
                    .map(|world| (world.run(0.15).hash().unwrap(), world.report().unwrap()));
                assert!(whole == fresh && whole == used, "after {seconds} s more");
            }
            assert!(whole.state("sleeper").asleep && whole.report().unwrap().emitters[0].1.hits > 0);
        }

        fn the_first_version_still_opens(backend: &Backend) {
            let mut world = everything(backend);
            world.restore(&Snapshot::load(format!("{FIXTURES}/version-1.snapshot")).unwrap()).unwrap();
            let (saved, again) = (world.report().unwrap(), everything(&Backend::CPU).run(1.0).report().unwrap());
            assert_eq!((world.steps(), saved.emitters[0].1.born), (60, again.emitters[0].1.born));
            saved.soft.iter().zip(&again.soft).for_each(|(saved, again)| near(saved.1.center, again.1.center, 0.05));
            // The bob was saved where a faulty hinge had flung it.
            let bodies = saved.bodies.iter().zip(&again.bodies).filter(|(saved, _)| saved.0 != "bob");
            bodies.for_each(|(saved, again)| near(saved.1.position, again.1.position, 0.1));
            assert!(world.run(0.2).report().unwrap().warnings.is_empty() && world.state("sleeper").asleep);
        }
    }

    mod plain {
        fn rigid_scenes_resume_through_sleep_routes_and_driving() {
            for name in ["billiards", "tour", "car", "joints", "heap"] {
                let [mut whole, mut resumed] = [(); 2].map(|()| Scene::built_in(name, &[]).unwrap().build().unwrap());
                for _ in 0..3 {
                    resumed.restore(&whole.run(0.7).snapshot().unwrap()).unwrap();
                    assert_eq!(whole.run(1.0).hash().unwrap(), resumed.run(1.0).hash().unwrap(), "{name}");
                }
            }
        }

        fn a_damaged_or_foreign_snapshot_is_refused_and_changes_nothing() {
            let mut world = everything(&Backend::CPU);
            let bytes = world.run(0.1).snapshot().unwrap().as_bytes().to_vec();
            for place in (0..40).chain((0..bytes.len()).step_by(997)) {
                let mut bent = bytes.clone();
                bent[place] ^= 1;
                assert!(
                    [bent, bytes[..place].to_vec()]
                        .map(Snapshot::from_bytes)
                        .iter()
                        .all(|read| matches!(read, Err(Error::Snapshot { .. })))
                );
            }
            world.add_body(BodyDef { name: "late".to_owned(), position: Vec3::Y * 9.0, ..BodyDef::default() }).unwrap();
            let before = world.run(0.1).hash().unwrap();
            let refusal = world.restore(&Snapshot::from_bytes(bytes).unwrap()).unwrap_err();
            assert!(
                refusal.is_bad_input() && refusal.to_string().contains("`late`") && world.hash().unwrap() == before
            );
        }
    }

    mod gpu {
        fn a_snapshot_of_one_path_goes_on_closely_on_the_other() {
            let [mut cpu, mut device] = [Backend::CPU, Backend::Gpu(gpu().clone())].map(|backend| everything(&backend));
            device.restore(&cpu.run(0.5).snapshot().unwrap()).unwrap();
            assert_eq!(device.hash().unwrap(), cpu.hash().unwrap());
            assert!(deviation(cpu.run(0.02), device.run(0.02)).unwrap() < 2e-3);
            cpu.restore(&device.run(0.1).snapshot().unwrap()).unwrap();
            assert!(deviation(cpu.run(0.02), device.run(0.02)).unwrap() < 2e-3);
        }
    }
);
