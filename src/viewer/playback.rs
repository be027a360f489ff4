//! A fixed-timestep loop: decides how many steps each frame takes, to keep the world in time with the wall clock.

use std::collections::VecDeque;
use web_time::{Duration, Instant};

/// A frame takes at most about this much stepping (ms), but at least one step. A world too heavy for real time runs
/// slowly.
const FRAME_BUDGET_MS: f64 = 40.0;
/// The most elapsed time (s) that one frame catches up on, as after the window was hidden.
const LONGEST_FRAME: f64 = 0.2;
/// Rates are averaged over this long.
const RATE_WINDOW: Duration = Duration::from_millis(500);
/// A step is timed this often. That waits for the device, which other steps do not.
const TIMING_PERIOD: Duration = Duration::from_millis(150);
/// A browser's clock is so coarse that a step may seem to take no time.
const SHORTEST_STEP_MS: f64 = 0.01;
const TIMINGS_KEPT: usize = 200;
pub const SPEEDS: std::ops::RangeInclusive<f64> = 1.0 / 64.0..=4.0;

/// How long one step took.
#[derive(Clone, Copy)]
pub struct Timing {
    /// Since the window opened (s).
    pub at: f64,
    pub ms: f64,
    pub on_gpu: bool,
}

pub struct Playback {
    pub paused: bool,
    /// The simulated seconds that are wanted in a real second.
    pub speed: f64,
    /// The share of a step by which the world is ahead of the clock.
    pub lag: f64,
    pub timings: VecDeque<Timing>,
    /// The measured frames and simulated seconds in a real second.
    pub rates: [f64; 2],
    opened: Instant,
    last_frame: Instant,
    /// When counting began, and the frames and the simulated time since.
    counted: (Instant, [f64; 2]),
}

impl Playback {
    pub fn new(paused: bool) -> Self {
        let now = Instant::now();
        Self {
            paused,
            speed: 1.0,
            lag: 0.0,
            timings: VecDeque::new(),
            rates: [0.0; 2],
            opened: now,
            last_frame: now,
            counted: (now, [0.0; 2]),
        }
    }

    /// Begins a frame, and gives the steps that are due in it.
    pub fn begin_frame(&mut self, step_rate: f64) -> u32 {
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        let steps = if self.paused { 0 } else { self.due(elapsed, step_rate) };
        let (since, counts) = &mut self.counted;
        *counts = [counts[0] + 1.0, counts[1] + f64::from(steps) / step_rate];
        if since.elapsed() >= RATE_WINDOW {
            self.rates = counts.map(|count| count / since.elapsed().as_secs_f64());
            self.counted = (Instant::now(), [0.0; 2]);
        }
        steps
    }

    fn due(&mut self, elapsed: f64, step_rate: f64) -> u32 {
        let owed = elapsed.min(LONGEST_FRAME) * self.speed * step_rate - self.lag;
        let steps = owed.ceil().clamp(0.0, self.affordable_steps());
        self.lag = (steps - owed).max(0.0);
        steps as u32
    }

    /// The most that one frame takes.
    pub fn affordable_steps(&self) -> f64 {
        self.timings.back().map_or(1.0, |last| (FRAME_BUDGET_MS / last.ms.max(SHORTEST_STEP_MS)).floor().max(1.0))
    }

    pub fn wants_timing(&self) -> bool {
        self.timings
            .back()
            .is_none_or(|last| self.opened.elapsed().as_secs_f64() > last.at + TIMING_PERIOD.as_secs_f64())
    }

    pub fn note(&mut self, ms: f64, on_gpu: bool) {
        self.timings.drain(..self.timings.len().saturating_sub(TIMINGS_KEPT));
        self.timings.push_back(Timing { at: self.opened.elapsed().as_secs_f64(), ms, on_gpu });
    }
}

#[test]
fn frames_fall_between_steps_and_a_slow_world_drops_time() {
    let mut playback = Playback::new(false);
    playback.note(1.0, false);
    let steps: u32 = (0..143).map(|_| playback.due(1.0 / 144.0, 60.0)).sum();
    assert!((f64::from(steps) - playback.lag - 143.0 * 60.0 / 144.0).abs() < 1e-9 && playback.lag < 1.0);
    playback.note(500.0, false);
    assert_eq!((playback.due(0.5, 60.0), playback.lag), (1, 0.0));
}
