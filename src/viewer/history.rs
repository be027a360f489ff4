//! Snapshots of the run so far, within a budget of memory and of time.

use web_time::{Duration, Instant};

use crate::base::Result;
use crate::world::{Snapshot, World};

/// The time between checkpoints (s), until the budget is first full.
const FIRST_INTERVAL: f64 = 0.1;
/// After a checkpoint, the next waits this many times as long as it took.
const TIME_SHARE: u32 = 12;
/// A world is not recorded unless this many of its snapshots fit the budget.
const MIN_CHECKPOINTS: usize = 4;

pub struct Checkpoint {
    /// s.
    pub time: f64,
    pub snapshot: Snapshot,
    /// The balls that had been thrown.
    pub balls: usize,
}

pub struct History {
    pub checkpoints: Vec<Checkpoint>,
    /// Bytes.
    pub budget: usize,
    /// s.
    interval: f64,
    next_allowed: Instant,
}

impl History {
    pub fn new(budget: usize) -> Self {
        Self { checkpoints: Vec::new(), budget, interval: FIRST_INTERVAL, next_allowed: Instant::now() }
    }

    pub fn bytes(&self) -> usize {
        self.checkpoints.iter().map(|checkpoint| checkpoint.snapshot.as_bytes().len()).sum()
    }

    /// The number of checkpoints up to `time`.
    pub fn count_until(&self, time: f64) -> usize {
        self.checkpoints.partition_point(|checkpoint| checkpoint.time <= time)
    }

    /// Forgets what came after `time`.
    pub fn truncate(&mut self, time: f64) {
        self.checkpoints.truncate(self.count_until(time));
    }

    /// Whether a checkpoint is due.
    pub fn is_due(&self, world: &mut World) -> bool {
        let is_time =
            |last: &Checkpoint| world.time() >= last.time + 0.99 * self.interval && Instant::now() >= self.next_allowed;
        self.checkpoints.last().is_none_or(is_time)
            && crate::lab::streamed_bytes(world)[0] <= (self.budget / MIN_CHECKPOINTS) as u64
    }

    /// Makes a checkpoint. When the budget is full, every other one is dropped and the interval doubles,
    /// so that they always span the run.
    pub fn record(&mut self, world: &mut World, balls: usize) -> Result<()> {
        let (start, time) = (Instant::now(), world.time());
        self.checkpoints.push(Checkpoint { time, snapshot: world.snapshot()?, balls });
        self.next_allowed = Instant::now() + (start.elapsed() * TIME_SHARE).min(Duration::from_secs(5));
        while self.bytes() > self.budget {
            let mut keep = self.checkpoints.len() == 1;
            self.checkpoints.retain(|_| {
                keep = !keep;
                keep
            });
            self.interval *= 2.0;
        }
        Ok(())
    }
}

#[test]
fn checkpoints_stay_within_the_budget_and_keep_the_start() {
    let mut world = crate::Scene::parse("emitter.count = 1000", &[]).unwrap().build().unwrap();
    let mut history = History::new(300_000);
    for _ in 0..600 {
        history.next_allowed = Instant::now();
        if history.is_due(&mut world) {
            history.record(&mut world, 0).unwrap();
        }
        world.step().unwrap();
        assert!(history.bytes() <= history.budget);
    }
    assert_eq!(history.checkpoints[0].time, 0.0);
    assert!(history.checkpoints.len() >= 4 && history.checkpoints.last().unwrap().time > 7.0);
}
