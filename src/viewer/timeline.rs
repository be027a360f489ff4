//! Snapshots of the run so far, within a budget of memory and of time.

use std::time::{Duration, Instant};

use crate::base::Result;
use crate::world::{Snapshot, World};

/// At first there is a mark this often (s).
const FIRST_INTERVAL: f64 = 0.1;
/// Marks take at most one part in this many of the time on the wall.
const TIME_SHARE: u32 = 12;
/// A world is not recorded unless this many of its states fit.
const FEWEST_MARKS: usize = 4;

pub struct Mark {
    /// s.
    pub time: f64,
    pub snapshot: Snapshot,
    /// The balls that had been thrown.
    pub balls: usize,
}

pub struct Timeline {
    pub marks: Vec<Mark>,
    /// Bytes.
    pub budget: usize,
    /// s.
    interval: f64,
    rested: Instant,
}

impl Timeline {
    pub fn new(budget: usize) -> Self {
        Self { marks: Vec::new(), budget, interval: FIRST_INTERVAL, rested: Instant::now() }
    }

    pub fn bytes(&self) -> usize {
        self.marks.iter().map(|mark| mark.snapshot.as_bytes().len()).sum()
    }

    /// The number of marks up to `time`.
    pub fn count_until(&self, time: f64) -> usize {
        self.marks.partition_point(|mark| mark.time <= time)
    }

    /// Forgets what came after `time`.
    pub fn cut(&mut self, time: f64) {
        self.marks.truncate(self.count_until(time));
    }

    /// Makes a mark if one is due. When the budget is spent every other mark goes, so that they always span the run.
    pub fn note(&mut self, world: &mut World, balls: usize) -> Result<()> {
        let (start, time) = (Instant::now(), world.time());
        let is_due =
            self.marks.last().is_none_or(|last| time >= last.time + 0.99 * self.interval && start >= self.rested);
        if !is_due || crate::lab::streamed_bytes(world)[0] as usize > self.budget / FEWEST_MARKS {
            return Ok(());
        }
        self.marks.push(Mark { time, snapshot: world.snapshot()?, balls });
        self.rested = Instant::now() + (start.elapsed() * TIME_SHARE).min(Duration::from_secs(5));
        while self.bytes() > self.budget {
            let mut keep = self.marks.len() == 1;
            self.marks.retain(|_| {
                keep = !keep;
                keep
            });
            self.interval *= 2.0;
        }
        Ok(())
    }
}

#[test]
fn marks_stay_within_the_budget_and_keep_the_start() {
    let mut world = crate::Scene::parse("emitter.count = 1000", &[]).unwrap().build().unwrap();
    let mut timeline = Timeline::new(300_000);
    for _ in 0..600 {
        timeline.rested = Instant::now();
        timeline.note(&mut world, 0).and_then(|()| world.step()).unwrap();
        assert!(timeline.bytes() <= timeline.budget);
    }
    assert_eq!(timeline.marks[0].time, 0.0);
    assert!(timeline.marks.len() >= 4 && timeline.marks.last().unwrap().time > 7.0);
}
