//! Times a world's steps, and measures how far two paths drift apart.

use std::time::Instant;

use serde::Serialize;

use crate::base::Result;
use crate::world::World;

/// How long finished steps took.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Timing {
    /// The median (ms).
    pub step_ms: f64,
    /// The time that 95% of them stayed within (ms).
    pub step_ms_p95: f64,
    /// The compute dispatches of the last.
    pub dispatches: u32,
}

/// Takes `steps` steps, at least one, and waits for each to finish. `after_step` is called off the clock.
pub fn time_steps(world: &mut World, steps: u64, mut after_step: impl FnMut()) -> Result<Timing> {
    world.prepare().and_then(|()| world.wait())?;
    let mut times = Vec::new();
    for _ in 0..steps.max(1) {
        let start = Instant::now();
        world.step().and_then(|()| world.wait())?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        after_step();
    }
    times.sort_unstable_by(f64::total_cmp);
    let within = |share: f64| times[((times.len() as f64 * share).ceil() as usize).max(1) - 1];
    Ok(Timing { step_ms: within(0.5), step_ms_p95: within(0.95), dispatches: world.dispatches() })
}

/// The largest distance (m) between the same particle or soft point in two worlds that were built alike.
/// A particle that lives in only one is left out.
pub fn deviation(first: &mut World, second: &mut World) -> Result<f32> {
    let mut farthest = 0f32;
    let mut note =
        |distance: f32| farthest = if distance > farthest || distance.is_nan() { distance } else { farthest };
    for (one, other) in first.emitters().into_iter().zip(second.emitters()) {
        let mut others = second.emitter(other)?.particles().peekable();
        for particle in first.emitter(one)?.particles() {
            while others.next_if(|other| other.number < particle.number).is_some() {}
            if let Some(twin) = others.next_if(|other| other.number == particle.number) {
                note(twin.position.distance(particle.position));
            }
        }
    }
    for (one, other) in first.soft_bodies().into_iter().zip(second.soft_bodies()) {
        first
            .soft(one)?
            .points()
            .zip(second.soft(other)?.points())
            .for_each(|(a, b)| note(a.position.distance(b.position)));
    }
    Ok(farthest)
}
