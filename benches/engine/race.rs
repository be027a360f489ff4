//! Times contenders in turn, and reports against targets.

use std::ops::RangeBounds;
use std::time::Instant;

use pliant::{Backend, Gpu, Scene, World};

pub struct Bench {
    pub gpu: Option<Gpu>,
    pub missed: bool,
}

impl Bench {
    pub fn new() -> Self {
        let gpu = Gpu::new().inspect_err(|error| println!("The GPU path is left out: {error}")).ok();
        println!("{} threads", rayon::current_num_threads());
        gpu.iter().map(Gpu::summary).for_each(|adapter| println!("{}, {}", adapter.name, adapter.driver));
        Self { gpu, missed: false }
    }

    pub fn target(&mut self, what: &str, got: f64, wanted: impl RangeBounds<f64> + std::fmt::Debug) {
        let met = wanted.contains(&got);
        self.missed |= !met;
        println!("  {what:58} {got:9.3}     target {wanted:?}: {}", if met { "met" } else { "MISSED" });
    }
}

/// The rounds in one turn. Threads that have slept through another's turn take a round or two to spread over the cores.
const TURN: usize = 20;

/// The median time (ms) of each contender over `rounds`. They take turns, so that other load falls on all alike.
pub fn race<const N: usize>(rounds: usize, contenders: [(&str, &mut dyn FnMut()); N]) -> [f64; N] {
    race_in_turns(rounds, TURN, contenders)
}

pub fn race_in_turns<const N: usize>(
    rounds: usize,
    turn: usize,
    mut contenders: [(&str, &mut dyn FnMut()); N],
) -> [f64; N] {
    race_all(rounds, turn, &mut contenders).try_into().unwrap()
}

pub fn race_all(rounds: usize, turn: usize, contenders: &mut [(&str, &mut dyn FnMut())]) -> Vec<f64> {
    let mut times = vec![Vec::new(); contenders.len()];
    for done in (0..rounds).step_by(turn) {
        for ((_, contender), times) in contenders.iter_mut().zip(&mut times) {
            for _ in done..rounds.min(done + turn) {
                let start = Instant::now();
                contender();
                times.push(start.elapsed().as_secs_f64() * 1e3);
            }
        }
    }
    let medians: Vec<f64> =
        times.iter_mut().map(|times| *times.select_nth_unstable_by(rounds / 2, f64::total_cmp).1).collect();
    contenders.iter().zip(&medians).for_each(|((name, _), median)| println!("  {name:58} {median:9.3} ms"));
    medians
}

pub fn start(scene: &str, backend: Backend) -> World {
    let mut world = Scene::parse(scene, &[]).and_then(|scene| scene.build()).unwrap_or_else(|error| panic!("{error}"));
    world.set_backend(backend).and_then(|()| world.prepare()).unwrap();
    world
}

/// One finished step.
pub fn step(world: &mut World) {
    world.step().and_then(|()| world.wait()).unwrap();
}
