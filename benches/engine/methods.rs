//! What each support method adds to a step of one ball.

use pliant::{Backend, Support};

use crate::race::{Bench, race_all, start, step};

const SUBSTEPS: u32 = 20;

pub fn run(bench: &mut Bench) {
    let mut balls = Vec::new();
    for method in ["none"].into_iter().chain(Support::all().iter().map(Support::method)) {
        let scene = format!(
            "world.substeps = {SUBSTEPS}\nbody.shape = 'plane'
             soft = {{ shape = {{ kind = 'sphere', radius = 0.5, subdivisions = 3 }}, position = [0, 0.6, 0], support = '{method}' }}"
        );
        let dispatches = bench.gpu.clone().map_or(String::new(), |gpu| {
            let mut world = start(&scene, Backend::Gpu(gpu));
            step(&mut world);
            format!(", {} dispatches a substep", world.dispatches() / SUBSTEPS)
        });
        let mut world = start(&scene, Backend::CPU);
        balls.push((format!("{method}{dispatches}"), move || step(&mut world)));
    }
    race_all(
        300,
        5,
        &mut balls.iter_mut().map(|(name, step)| (name.as_str(), step as &mut dyn FnMut())).collect::<Vec<_>>(),
    );
}
