//! What is promised of the two paths: the same bits again, close agreement, few dispatches, and edits between steps.

use pliant::glam::Vec3;
use pliant::lab::deviation;
use pliant::{Backend, BodyDef, EmitterDef, Error, InstructionSet, Shape, SoftDef, World};

use crate::harness::*;

/// Something for every kernel.
const MIXED: &str = "
    force = { kind = 'wind', velocity = [1, 0, 0], turbulence = 1 }
    body = [{ shape = 'plane' }, { shape = { kind = 'box', size = 1 }, motion = 'kinematic', spin = [0, 1, 0] }]
    [emitter]
    count = 20000
    rate = 50000
    loop = true
    position = [0, 1, 0]
    size_variance = 0.5
    forces = [{ kind = 'burst', speed = 2 }, { kind = 'vortex', strength = 3, pull = 1 }]
    [[soft]]
    shape = { kind = 'sphere', radius = 0.5 }
    position = [3, 0.6, 0]
    support = ['pressure-gas', 'shape-rotating']
    [[soft]]
    shape = { kind = 'sphere', radius = 0.5, subdivisions = 4 }
    position = [-3, 0.6, 0]
    support = ['pressure-gas', 'shape-rotating']
    [[soft]]
    shape = { kind = 'sheet', size = 2, resolution = 64 }
    position = [0, 3, 4]
    stiffness = 5
    pins = [{ points = [0, 63] }]";

fn on_gpu() -> Backend {
    Backend::Gpu(gpu().clone())
}

fn hash_after(backend: &Backend, parts: &[&str]) -> u64 {
    start(backend, parts).run(0.2).hash().unwrap()
}

fn soft_state(world: &mut World, id: pliant::SoftId) -> Vec<pliant::SoftPoint> {
    world.soft(id).unwrap().points().collect()
}

tests!(
    mod plain {
        fn copies_that_share_the_lanes_have_the_bits_of_a_body_alone() {
            for keys in [
                "support = 'pressure-gas'",
                "support = ['pressure-gas', 'shape-rotating']\nforces = { kind = 'wind', turbulence = 3 }",
                "pins = { points = [0] }",
            ] {
                let ball = format!("[soft]\nshape = {BALL}\nposition = [0, 0.6, 0]\nspin = [1, 2, 3]\n{keys}");
                let [alone, among] = [1, 11].map(|count| {
                    let copies = format!("repeat = {{ count = [{count}, 1, 1], spacing = [3, 0, 0] }}");
                    let mut world = start(&Backend::CPU, &["world.substeps = 11", FLOOR, &ball, &copies]);
                    let first = world.run(0.3).soft_bodies()[0];
                    soft_state(&mut world, first)
                });
                assert!(alone == among, "{keys}");
            }
        }

        fn a_heap_that_is_cut_among_threads_stands_and_keeps_its_bits() {
            let layers = [0, 1].map(|odd| {
                let keys = format!(
                    "position = [{0}, {1}, {0}]; repeat = {{ count = [14, 2, 14], spacing = [1.1, 2, 1.1] }}",
                    0.5 * odd as f32,
                    odd as f32 + 0.5
                );
                body(&format!("layer{odd}"), CUBE, &keys)
            });
            let [one, three] = [1, 3].map(|threads| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                pool.install(|| {
                    let mut world = rigid(&["world.sleep = false", FLOOR, &layers[0], &layers[1]]);
                    let inner = [6, 7].map(|x| world.run(0.4).state(&format!("layer1#{}", x + 14 + 28 * 6)));
                    inner.into_iter().zip([7.1, 8.2]).for_each(|(cube, x)| near(cube.position, [x, 3.5, 7.1], 0.005));
                    world.hash().unwrap()
                })
            });
            assert_eq!(one, three);
        }

        fn threads_and_instruction_sets_change_no_bit() {
            let hashes = [(1, InstructionSet::Best), (3, InstructionSet::Best), (2, InstructionSet::Baseline)].map(
                |(threads, set)| {
                    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                    pool.install(|| hash_after(&Backend::Cpu(set), &[MIXED]))
                },
            );
            assert_eq!(hashes, [hashes[0]; 3]);
        }

        fn a_refused_edit_leaves_the_world_as_it_was() {
            let mut world = start(&Backend::CPU, &[MIXED]);
            let before = world.hash().unwrap();
            let refused = world.add_emitter(EmitterDef { mass: f32::NAN, ..Default::default() });
            assert!(matches!(refused, Err(Error::Invalid(invalid)) if invalid.key == "mass"));
            assert_eq!(world.hash().unwrap(), before);
        }
    }

    mod both {
        fn a_seed_repeats_bit_for_bit_and_another_does_not(backend: &Backend) {
            let first = hash_after(backend, &[MIXED]);
            assert_eq!(first, hash_after(backend, &[MIXED]));
            assert_ne!(first, hash_after(backend, &["world.seed = 1", MIXED]));
        }

        fn things_come_and_go_between_steps_without_disturbing_the_rest(backend: &Backend) {
            let ball =
                |x| SoftDef { shape: Shape::sphere(0.3), position: Vec3::new(x, 0.4, 0.0), ..Default::default() };
            let [mut busy, mut calm] = [(); 2].map(|()| start(backend, &[FLOOR]));
            let doomed = busy.add_soft(ball(5.0)).unwrap();
            let kept = [&mut busy, &mut calm].map(|world| world.add_soft(ball(0.0)).unwrap());
            let sparks = busy.add_emitter(EmitterDef::default()).unwrap();
            busy.run(0.1).remove_soft(doomed).unwrap();
            busy.remove_emitter(sparks).unwrap();
            busy.add_soft(SoftDef { shape: Shape::cuboid(Vec3::ONE), ..ball(9.0) }).unwrap();
            let late = busy.add_emitter(EmitterDef { count: 5000, position: Vec3::Y, ..Default::default() }).unwrap();
            assert_eq!(soft_state(busy.run(0.2), kept[0]), soft_state(calm.run(0.3), kept[1]));
            assert_eq!(
                busy.emitter(late).unwrap().particles().filter(|particle| (particle.age - 0.2).abs() < 1e-4).count(),
                5000
            );
            assert!(matches!(busy.remove_soft(doomed), Err(Error::StaleHandle)));
            assert!(matches!(busy.emitter(sparks), Err(Error::StaleHandle)));
        }

        fn what_rests_on_a_body_falls_when_that_is_removed(backend: &Backend) {
            let mut world = start(backend, &[VACUUM, "emitter = { count = 1, position = [0, 0.01, 0] }"]);
            let floor = world.add_body(BodyDef::floor()).unwrap();
            world.run(0.2).remove_body(floor).unwrap();
            near(world.run(0.5).first_emitter().velocity.y, -0.5 * G, 1e-3);
        }
    }

    mod gpu {
        fn soft_bodies_that_are_far_apart_take_two_dispatches_until_they_near_each_other() {
            let ball = |x: f32| {
                format!(
                    "[[soft]]\nshape = {BALL}\nsupport = 'shape-rotating'\nposition = [{x}, 0, 0]\nvelocity = [{}, 0, 0]",
                    -2.0 * x
                )
            };
            let [mut world, mut resumed] = [(); 2].map(|()| start(&on_gpu(), &[WEIGHTLESS, &ball(-2.0), &ball(2.0)]));
            assert_eq!(world.run(0.1).dispatches(), 2);
            resumed.restore(&world.snapshot().unwrap()).unwrap();
            assert!(world.run(0.3).dispatches() > 20 && world.run(0.2).first_soft().max.x < 0.05);
            assert_eq!(world.hash().unwrap(), resumed.run(0.5).hash().unwrap());
        }

        fn a_steady_step_makes_nothing_on_the_device() {
            let own = pliant::Gpu::new().unwrap();
            let mut world = crate::snapshots::everything(&Backend::Gpu(own.clone()));
            assert_eq!(pliant::lab::overhead(world.run(0.5), &own).unwrap().allocations, 0);
        }

        fn a_running_world_moves_to_the_gpu_and_back_with_its_hash_unchanged() {
            let mut world = start(&Backend::CPU, &[MIXED]);
            for backend in [on_gpu(), Backend::CPU] {
                let before = world.run(0.05).hash().unwrap();
                world.set_backend(backend).unwrap();
                assert_eq!(world.hash().unwrap(), before);
                assert_ne!(world.run(0.05).hash().unwrap(), before);
            }
        }

        /// Nothing reads the world while it is on the device, so only the move itself can bring its state back.
        fn a_world_goes_on_from_where_the_other_path_left_it() {
            let (mut moved, mut stayed) = (start(&Backend::CPU, &[MIXED]), start(&Backend::CPU, &[MIXED]));
            moved.run(0.05).set_backend(on_gpu()).unwrap();
            moved.run(0.1).set_backend(Backend::CPU).unwrap();
            assert!(deviation(moved.run(0.05), stayed.run(0.2)).unwrap() < 1e-3);
            assert!(deviation(&mut moved, stayed.run(0.05)).unwrap() > 0.05);
        }

        fn dispatches_do_not_grow_with_the_number_of_things() {
            let dispatches = |copies: u32| {
                let repeat = format!("repeat = {{ count = [{copies}, 1, 1], spacing = [2, 0, 0] }}");
                let ball = |n| {
                    format!(
                        "[[soft]]\nshape = {{ kind = 'sphere', radius = 0.5, subdivisions = {n} }}\nsupport = 'pressure-gas'"
                    )
                };
                start(&on_gpu(), &["[[emitter]]", &repeat, &ball(1), &repeat, &ball(3), &repeat]).run(0.02).dispatches()
            };
            assert!(dispatches(1) > 0);
            assert_eq!(dispatches(1), dispatches(30));
        }

        fn a_pool_of_several_pages_is_stepped_whole() {
            let count = (gpu().summary().max_binding_bytes / 32 + 1000) as u32;
            let mut world =
                start(&on_gpu(), &[WEIGHTLESS, &format!("emitter = {{ count = {count}, velocity = [60, 0, 0] }}")]);
            let end = world.run(1.0 / 60.0).first_emitter();
            assert_eq!((end.alive, world.dispatches()), (count.into(), 2));
            near(end.min.x, 1.0, 1e-5);
        }
    }
);
