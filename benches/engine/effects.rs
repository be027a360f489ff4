//! A million children that are born in one step, and a picture of a plain scene.

use std::process::Command;
use std::time::Instant;

use pliant::Backend;

use crate::race::{Bench, race, race_in_turns, start, step};

const PLAIN: &str = "emitter = { count = 1_000_000, spread = 5 }";
/// In every step 20,000 shells die, and each has 50 children, which take the places of the last step's.
const FAMILY: &str = "emitter = [
    { name = 'shell', count = 20_000, spread = 5, lifetime = 0.016666666666666666, loop = true },
    { count = 1_000_000, loop = true, parent = { emitter = 'shell', count = 50 }, forces = { kind = 'burst', speed = 3 } },
]";

pub fn children(bench: &mut Bench) {
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        let [mut plain, mut family] = [PLAIN, FAMILY].map(|scene| start(scene, backend.clone()));
        println!("  {} path", backend.name());
        let [alone, born] = race(
            60,
            [
                ("a million plain particles", &mut || step(&mut plain)),
                ("a million children", &mut || step(&mut family)),
            ],
        );
        assert_eq!(family.report().unwrap().emitters[1].1.born, 60_000_000);
        bench.target("children over plain particles", born / alone, ..=3.0);
    }
}

/// What every build can draw.
const STILL_LIFE: &str = "camera = { position = [4, 3, 7], target = [0, 0.7, 0] }
    body = [{ shape = 'plane' }, { shape = { kind = 'box', size = 0.6 }, position = [-3, 0.3, -2], repeat = { count = [8, 3, 1], spacing = [0.7, 0.6, 0] } }]
    soft = { shape = { kind = 'sphere', radius = 0.5, subdivisions = 3 }, position = [-2, 0.5, 1], support = 'pressure-gas', repeat = { count = [4, 1, 1], spacing = [1.3, 0, 0] } }
    emitter = { count = 10_000, spread = [3, 0.5, 1], position = [0, 2.5, 0], gravity_scale = 0 }";

/// Times `pliant render`, so that the build that `PLIANT_RELEASED` names can take turns with this one. A frame is the difference
/// between a long run and a short one.
pub fn frame(bench: &mut Bench) {
    const FRAMES: u32 = 20;
    let (Some(released), Some(_)) = (std::env::var_os("PLIANT_RELEASED"), &bench.gpu) else {
        return println!("  left out: it needs an adapter, and another build in PLIANT_RELEASED");
    };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scene.toml"), STILL_LIFE).unwrap();
    let mut times = [Vec::new(), Vec::new()];
    let [mut own, mut other] = {
        let [own_times, other_times] = &mut times;
        [(env!("CARGO_BIN_EXE_pliant").into(), own_times), (released, other_times)].map(|(binary, times)| {
            let folder = &folder;
            move || {
                let [short, long] = [1, 1 + FRAMES].map(|steps| {
                    let flags = format!("render scene.toml --backend cpu --steps {steps} -o %02d.png");
                    let start = Instant::now();
                    assert!(
                        Command::new(&binary)
                            .args(flags.split(' '))
                            .current_dir(folder)
                            .output()
                            .unwrap()
                            .status
                            .success()
                    );
                    start.elapsed().as_secs_f64() * 1e3
                });
                times.push((long - short) / f64::from(FRAMES));
            }
        })
    };
    race_in_turns(5, 1, [("both runs of this build", &mut own), ("both runs of the other", &mut other)]);
    drop((own, other));
    let [own, other] = times.map(|mut times| *times.select_nth_unstable_by(2, f64::total_cmp).1);
    println!("  a frame takes {own:.1} ms, and {other:.1} ms in the other");
    bench.target("this build's frame over the other's", own / other, ..=1.5);
}
