//! Size and start-up, on the CPU path.

use std::time::Instant;

use pliant::{Backend, BroadPhase, Scene, World};

use crate::memory::peak_bytes;
use crate::race::{Bench, race_in_turns, start, step};
use crate::{balloons, particles, spheres};

/// Makes a world of about this many times its usual size.
type Maker = fn(f64) -> World;

/// Time and memory at two sizes, neither of which fits a cache of 32 MB.
pub fn tenfold(bench: &mut Bench) {
    let makers: [(&str, Maker); 4] = [
        ("particles", |times| start(&particles::scene(4_000_000 * times as usize), Backend::CPU)),
        ("springs", |times| {
            let shape = format!("{{ kind = 'sheet', size = 2, resolution = {} }}", (600.0 * times.sqrt()).round());
            start(&format!("world.substeps = 10\nsoft.shape = {shape}"), Backend::CPU)
        }),
        ("soft bodies", |times| start(&balloons::scene((44.0 * times.sqrt()).round() as u32, ""), Backend::CPU)),
        ("rigid bodies", |times| spheres::scattered(100_000 * times as u32, BroadPhase::default())),
    ];
    for (what, make) in makers {
        let [(mut small, less), (mut large, more)] = [1.0, 10.0].map(|times| {
            let mut world = None;
            let bytes = peak_bytes(|| step(world.insert(make(times))));
            (world.unwrap(), bytes)
        });
        let [few, many] =
            race_in_turns(15, 5, [(what, &mut || step(&mut small)), ("ten times as many", &mut || step(&mut large))]);
        bench.target("time", many / few, ..=12.0);
        bench.target(&format!("memory, from {:.0} MB", less / 1e6), more / less, ..=12.0);
    }
}

pub fn fifty_million(bench: &mut Bench) {
    let bytes = peak_bytes(|| {
        let mut world = start(&particles::scene(50_000_000), Backend::CPU);
        race_in_turns(9, 9, [("a step of 50 million particles", &mut || step(&mut world))]);
    });
    bench.target("their memory (GB)", bytes / 1e9, ..=2.0);
}

/// From a built-in scene's name to the end of its first step.
pub fn start_up(bench: &mut Bench) {
    let time = |name| {
        let begun = Instant::now();
        step(&mut Scene::open(name, &[]).and_then(|scene| scene.build()).unwrap());
        (begun.elapsed().as_secs_f64(), name)
    };
    let (seconds, name) = Scene::built_in_names().map(time).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    bench.target(&format!("the slowest, `{name}` (s)"), seconds, ..=1.0);
}
