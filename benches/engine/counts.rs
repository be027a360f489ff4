//! What a step on the GPU path asks of the CPU and of the driver. The counts are the same on any adapter.

use pliant::{Backend, Gpu, lab};

use crate::race::{Bench, race_in_turns, start, step};
use crate::{balloons, cloth, particles, workloads};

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
    touching(bench, &gpu);
}

/// What each further substep costs leaves out the search for contacts.
fn touching(bench: &mut Bench, gpu: &Gpu) {
    let pair = "[[soft]]\nshape = { kind = 'sphere', radius = 0.5 }\nposition = [0.1, 2, 0]\nvelocity = [0, -1, 0]\nsupport = 'pressure-gas'";
    let balloons = balloons::scene(64, "").replace("substeps = 10, ", "").replace("[soft]", "[[soft]]");
    for (name, scene, most) in [
        ("grains", (workloads::GRAINS.scene)(), 1.0),
        ("heap", (workloads::HEAP.scene)(), 3.0),
        ("one near pair among 4,096 balloons", format!("{balloons}\n{pair}"), 3.0),
    ] {
        let [few, many] = [20, 40].map(|substeps| {
            let scene = scene.replace("world = {", &format!("world = {{ substeps = {substeps},"));
            let mut world = start(&scene, Backend::Gpu(gpu.clone()));
            (0..3).for_each(|_| step(&mut world));
            f64::from(world.dispatches())
        });
        println!("  {name}: {few} dispatches at 20 substeps");
        bench.target(&format!("{name}: dispatches a substep"), (many - few) / 20.0, ..=most);
    }
    let [mut near, mut apart] = [pair, &pair.replace("[0.1, 2, 0]", "[-9, 2, 0]")].map(|pair| {
        let scene = format!("{balloons}\n{pair}").replace("world = {", "world = { substeps = 20,");
        start(&scene, Backend::Gpu(gpu.clone()))
    });
    let [near, apart] =
        race_in_turns(7, 1, [("one near pair", &mut || step(&mut near)), ("none", &mut || step(&mut apart))]);
    bench.target("4,096 balloons with a near pair, over none", near / apart, ..=1.25);
}
