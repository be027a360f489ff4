//! Ten staggered layers of 20 × 20 cubes, awake and asleep.

use pliant::Backend;

use crate::race::{Bench, race, start, step};

pub fn run(bench: &mut Bench) {
    let layer = |up: u8| {
        let (shift, height) = (f32::from(up % 2) * 0.5, f32::from(up) * 1.05 + 0.5);
        format!(
            "[[body]]\nshape = {{ kind = 'box', size = 1 }}\nposition = [{shift}, {height}, {shift}]
             repeat = {{ count = [20, 1, 20], spacing = [1.1, 0, 1.1] }}\n"
        )
    };
    let layers: String = (0..10).map(layer).collect();
    let [mut awake, mut asleep] = [false, true]
        .map(|sleep| start(&format!("world.sleep = {sleep}\n[[body]]\nshape = 'plane'\n{layers}"), Backend::CPU));
    (0..600).for_each(|_| [&mut awake, &mut asleep].into_iter().for_each(step));
    let [busy, idle] = race(60, [("awake", &mut || step(&mut awake)), ("free to sleep", &mut || step(&mut asleep))]);
    bench.target("asleep over awake (%)", 100.0 * idle / busy, ..=2.0);
}
