//! What a long game costs: things that come and go for ten minutes, and rolling back.

use std::collections::VecDeque;
use std::time::Instant;

use pliant::glam::Vec3;
use pliant::{Backend, BodyDef, EmitterDef, Shape, SoftDef, Support, Thing, World};

use crate::memory::held_bytes;
use crate::race::{Bench, race, race_in_turns, start};

/// Things added in a second, and as many removed.
const RATE: u64 = 100;
/// Each lives for two seconds.
const ALIVE: usize = 200;

#[derive(Default)]
struct Churn {
    alive: VecDeque<Thing>,
    added: u64,
}

impl Churn {
    /// Of ten things, eight are rigid, one is soft and one an emitter. No two that follow each other have the same shape.
    fn add(&mut self, world: &mut World) -> pliant::Result<Thing> {
        let (number, report_contacts) = (self.added, true);
        let (position, size) =
            (Vec3::new((number % 17) as f32, 1.0, (number % 13) as f32) * 0.4, 0.1 + (number % 997) as f32 * 1e-4);
        match number % 10 {
            0 => {
                let (shape, support) = (Shape::Sphere { radius: size, subdivisions: 0 }, vec![Support::gas()]);
                world
                    .add_soft(SoftDef { shape, position, support, report_contacts, ..SoftDef::default() })
                    .map(Thing::Soft)
            }
            5 => world
                .add_emitter(EmitterDef { count: 20 + number as u32 % 60, position, ..EmitterDef::default() })
                .map(Thing::Emitter),
            other => {
                let shape = if other % 2 == 0 { Shape::sphere(size) } else { Shape::cuboid(Vec3::splat(size)) };
                world.add_body(BodyDef { shape, position, report_contacts, ..BodyDef::default() }).map(Thing::Body)
            }
        }
    }

    fn play(&mut self, world: &mut World, seconds: u64) -> pliant::Result<()> {
        for _ in 0..60 * seconds {
            while self.added < world.steps() * RATE / 60 {
                let thing = self.add(world)?;
                self.alive.push_back(thing);
                self.added += 1;
            }
            self.alive.drain(..self.alive.len().saturating_sub(ALIVE)).try_for_each(|thing| match thing {
                Thing::Body(id) => world.remove_body(id),
                Thing::Soft(id) => world.remove_soft(id),
                Thing::Emitter(id) => world.remove_emitter(id),
                _ => Ok(()),
            })?;
            world.step()?;
            world.drain_events();
        }
        world.wait()
    }
}

/// A world that has played for ten minutes races one that has played for twenty seconds. A software adapter takes one substep, to end in time.
pub fn churn(bench: &mut Bench) {
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        let substeps = if backend.gpu().is_some_and(|gpu| gpu.summary().software) { "1" } else { "'auto'" };
        let scene = format!("world.substeps = {substeps}\nbody.shape = 'plane'");
        let on_device = || Some(backend.gpu()?.device().generate_allocator_report()?.total_allocated_bytes as f64);
        let [mut young, mut old] = [(); 2].map(|()| (Churn::default(), start(&scene, backend.clone())));
        young.0.play(&mut young.1, 20).unwrap();
        let (early, early_on_device) = (held_bytes(|| old.0.play(&mut old.1, 20).unwrap()), on_device());
        let (late, late_on_device) = (early + held_bytes(|| old.0.play(&mut old.1, 580).unwrap()), on_device());
        println!("  {} path: {:.2} MB after 20 s, and {:.2} MB after 600 s", backend.name(), early / 1e6, late / 1e6);
        let [first, last] = race_in_turns(
            5,
            1,
            [
                ("a second, early", &mut || young.0.play(&mut young.1, 1).unwrap()),
                ("a second, late", &mut || old.0.play(&mut old.1, 1).unwrap()),
            ],
        );
        bench.target("time, late over early", last / first, ..=1.25);
        bench.target("memory, late over early", late / early, ..=1.25);
        if let Some((early, late)) = early_on_device.zip(late_on_device) {
            bench.target("the device's memory, late over early", late / early, ..=1.25);
        }
    }
}

pub fn rollback(_: &mut Bench) {
    let scene = "body = [{ shape = 'plane' }, { shape = { kind = 'box', size = 1 }, position = [0, 0.6, 0], rotation = [3, 9, 5], \
        repeat = { count = [10, 10, 10], spacing = [1.2, 1.15, 1.2] } }]";
    let [mut stepped, mut saved, mut loaded, mut restored] = [(); 4].map(|()| start(scene, Backend::CPU));
    (0..60).for_each(|_| [&mut stepped, &mut saved].into_iter().for_each(|world| world.step().unwrap()));
    let (game, snapshot, begun) = (saved.save_game().unwrap(), saved.snapshot().unwrap(), Instant::now());
    println!("  {} bytes, written in {:.1} ms", game.to_bytes().len(), begun.elapsed().as_secs_f64() * 1e3);
    race(
        60,
        [
            ("a step of 1,000 boxes", &mut || stepped.step().unwrap()),
            ("save_game", &mut || drop(saved.save_game().unwrap())),
            ("load_game", &mut || loaded.load_game(&game).unwrap()),
            ("restore", &mut || restored.restore(&snapshot).unwrap()),
        ],
    );
}
