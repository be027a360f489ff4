//! 256 balls of gas that fall on a floor, 2 m apart. They never touch, and should not pay for being able to.

use pliant::Backend;

use crate::race::{Bench, race, start, step};

/// `side` by `side` of them.
pub fn scene(side: u32, keys: &str) -> String {
    format!(
        "world = {{ substeps = 10, air_density = 0 }}\nbody.shape = 'plane'
         [soft]
         shape = {{ kind = 'sphere', radius = 0.5 }}
         position = [0, 1, 0]
         repeat = {{ count = [{side}, 1, {side}], spacing = [2, 0, 2] }}
         mass = 162\nstiffness = 1e5\nsupport = 'pressure-gas'\n{keys}"
    )
}

pub fn run(bench: &mut Bench) {
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        let [mut able, mut apart] =
            ["", "layers = 1\ncollides_with = 0"].map(|keys| start(&scene(16, keys), backend.clone()));
        let (path, rounds) = (backend.name(), if backend.gpu().is_some() { 10 } else { 60 });
        race(
            rounds,
            [
                (&format!("{path}, able to touch"), &mut || step(&mut able)),
                (&format!("{path}, in layers that do not meet"), &mut || step(&mut apart)),
            ],
        );
    }
}
