//! What a step on the GPU path asks of the CPU and of the driver. The counts are the same on any adapter.

use pliant::{Backend, lab};

use crate::race::{Bench, start, step};
use crate::{balloons, cloth, particles};

pub fn run(bench: &mut Bench) {
    let Some(gpu) = bench.gpu.clone() else { return };
    let ground =
        "body = [{ shape = 'plane' }, { shape = { kind = 'torus', radius = 2, tube = 0.5 }, motion = 'static' }]";
    for (name, scene, most) in [
        ("particles among colliders", format!("{ground}\n{}", particles::scene(1 << 20)), 2.0),
        ("cloth", cloth::SCENE.to_owned(), 40.0),
        ("256 balloons", balloons::scene(16, ""), 12.0),
        ("4,096 balloons", balloons::scene(64, ""), 12.0),
    ] {
        let mut world = start(&scene, Backend::Gpu(gpu.clone()));
        (0..5).for_each(|_| step(&mut world));
        let (overhead, mut dispatches) = (lab::overhead(&mut world, &gpu).unwrap(), 0);
        for _ in 0..25 {
            step(&mut world);
            dispatches = world.dispatches().max(dispatches);
        }
        bench.target(&format!("{name}: the most dispatches in a step"), dispatches.into(), ..=most);
        bench.target(&format!("{name}: allocations"), overhead.allocations as f64, ..=0.0);
        bench.target(&format!("{name}: encoding (ms)"), overhead.encode_ms, ..=0.3);
    }
}
