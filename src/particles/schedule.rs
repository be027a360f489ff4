//! When an emitter's particles are born. Time is counted here, in integers and `f64`, and never by the kernels.
//!
//! Births are numbered from 0 over an emitter's whole life, and birth n takes slot n mod count. So a step's births
//! are one run of slots, and spawning needs no free list and no atomics.

use super::EmitterDef;
use super::records::Births;
use crate::lanes::random::first_uniform;

/// The lowest rate of births (1/s). To a clock that is paced it stands for none.
pub const LEAST_RATE: f64 = 1e-9;

/// An emitter's progress through its schedule.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    /// The steps that it has lived.
    pub steps: u64,
    /// The births so far.
    pub born: u64,
    /// The resets so far; `u64::MAX` once it is destroyed.
    pub era: u64,
    /// The births that its present schedule did not make: those from `World::emit`, and those of an earlier schedule.
    pub extra: u64,
    /// `steps` at the last call of `World::emit`.
    pub fired_at: Option<u64>,
    /// Set once its births have paused, or a track has changed their times, so that its age no longer tells what is due.
    pub pace: Option<Pace>,
}

/// Counts what is due step by step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pace {
    /// The steps in which it was enabled.
    pub steps: u64,
    /// Since the last reset, the integral of its rate; or if it bears all at once, of the batches a second.
    pub due: f64,
    /// `Clock::steps` at its last birth.
    pub last_birth: u64,
}

/// The time between two births, or between two batches. It is infinite if there is no second.
fn interval(def: &EmitterDef) -> f64 {
    match def.spawn_delay {
        0.0 => def.lifetime.filter(|_| def.looping).unwrap_or(f64::INFINITY),
        delay if delay * LEAST_RATE > 0.999 => f64::INFINITY,
        delay => delay,
    }
}

/// `time / period`, rounded up slightly so that a whole number of periods is never just missed.
fn periods(time: f64, period: f64) -> f64 {
    time / period * (1.0 + 1e-12) + 1e-6
}

/// The births in the first `age` seconds after a reset, and how long ago the last of them was due.
fn born_by(def: &EmitterDef, key: u32, first: u64, age: f64) -> (u64, f64) {
    let count = def.scheduled_count();
    if def.spawn_delay > 0.0 {
        let due = periods(age, def.spawn_delay);
        let lateness = def.spawn_variance * first_uniform(key, first.wrapping_add(due as u64) as u32);
        let born = (due as u64).saturating_add(u64::from(f64::from(lateness) <= due.fract()));
        let born = if def.looping && count > 0 { born } else { born.min(count) };
        return (born, age - (born as f64 - 1.0) * def.spawn_delay);
    }
    match def.lifetime {
        Some(lifetime) if def.looping => {
            let batch = periods(age, lifetime).floor();
            ((batch as u64).saturating_add(1).saturating_mul(count), age - batch * lifetime)
        }
        _ => (count, age),
    }
}

/// The births that are due strictly before `age`.
fn born_before(def: &EmitterDef, age: f64) -> u64 {
    let count = def.scheduled_count();
    let begun = |period: f64| (age / period * (1.0 - 1e-12) - 1e-6).ceil().max(1.0) as u64;
    match (def.spawn_delay > 0.0, def.looping && count > 0, def.lifetime) {
        (true, true, _) => begun(def.spawn_delay),
        (true, false, _) => begun(def.spawn_delay).min(count),
        (false, true, Some(lifetime)) => begun(lifetime).saturating_mul(count),
        (false, ..) => count,
    }
}

impl Clock {
    /// At time 0 of a schedule, after `born` births of earlier ones.
    pub fn new(def: &EmitterDef, born: u64) -> Self {
        Self { born, extra: born, pace: (!def.enabled).then(Pace::default), ..Self::default() }
    }

    /// Goes on step by step from where `def`'s schedule now is.
    pub fn start_pacing(&mut self, def: &EmitterDef, step_rate: f64) {
        if self.pace.is_some() {
            return;
        }
        let mut age = self.steps as f64 / step_rate;
        if let Some(period) = def.reset_after.filter(|_| self.era != u64::MAX) {
            age = (age - self.era as f64 * period).max(0.0);
            self.extra = self.extra.saturating_add(self.era.saturating_mul(born_before(def, period)));
        }
        self.pace = Some(Pace { steps: self.steps, due: age / interval(def), last_birth: self.steps });
    }

    /// Moves it on by `steps`.
    pub fn tick(&mut self, steps: u64, def: &EmitterDef, step_rate: f64) {
        self.steps += steps;
        if let Some(pace) = self.pace.as_mut().filter(|_| def.enabled) {
            pace.steps += steps;
            pace.due += steps as f64 / step_rate / interval(def);
        }
    }

    /// Whether a paced clock has births to come, if `def` stays as it is.
    pub fn may_give_birth(&self, def: &EmitterDef) -> bool {
        let is_spent =
            !def.looping && def.reset_after.is_none() && self.born.saturating_sub(self.extra) >= def.count.into();
        def.enabled && !is_spent && (def.spawn_delay == 0.0 || interval(def).is_finite())
    }

    fn advance_paced(&mut self, mut pace: Pace, def: &EmitterDef, key: u32, step_rate: f64) -> Births {
        let before = *self;
        if before.era == u64::MAX
            || def.destroy_after.is_some_and(|end| periods(self.steps as f64 / step_rate, end) >= 1.0)
        {
            self.era = u64::MAX;
            return Births { clear: (before.era != self.era).into(), ..Births::default() };
        }
        if !def.enabled {
            return Births::default();
        }
        let (age, interval) = (pace.steps as f64 / step_rate, interval(def));
        if let Some(period) = def.reset_after.filter(|&period| periods(age, period) as u64 > self.era) {
            self.era = periods(age, period) as u64;
            self.extra = self.born;
            pace.due = (age - self.era as f64 * period).max(0.0) / interval;
        }
        let count = def.scheduled_count();
        let (begun, each) = if def.spawn_delay > 0.0 {
            // No birth is due until some time has passed at a rate above zero.
            let due = if pace.due > 0.0 { periods(pace.due, 1.0) } else { -1.0 };
            let lateness = def.spawn_variance * first_uniform(key, self.extra.wrapping_add(due as u64) as u32);
            (due.floor() + f64::from(due < 0.0 || f64::from(lateness) <= due.fract()), 1)
        } else {
            (periods(pace.due, 1.0).floor() + 1.0, count)
        };
        let mut born = (begun as u64).saturating_mul(each);
        if !def.looping || count == 0 {
            // What is not born now is not saved up for when it loops again.
            pace.due = pace.due.min(self.born.saturating_sub(self.extra).max(count) as f64);
            born = born.min(count);
        }
        self.born = self.extra.saturating_add(born).max(before.born);
        if self.born > before.born {
            pace.last_birth = self.steps;
        }
        self.pace = Some(pace);
        let last = if def.spawn_delay > 0.0 { born as f64 } else { begun } - 1.0;
        let last_age = if interval.is_finite() { (pace.due - last) * interval } else { age };
        let start = before.born.max(self.born.saturating_sub(def.count.into()));
        Births { clear: (before.era != self.era).into(), last_age: last_age as f32, ..self.births_from(start, def) }
    }

    /// Brings the births up to `self.steps`, and returns those that are new.
    pub fn advance(&mut self, def: &EmitterDef, key: u32, step_rate: f64) -> Births {
        if let Some(pace) = self.pace {
            return self.advance_paced(pace, def, key, step_rate);
        }
        let before = *self;
        let age = self.steps as f64 / step_rate;
        let end = def.destroy_after.filter(|&end| periods(age, end) >= 1.0);
        // The number of resets by `age`, the first birth number since the last of them, and the time since then.
        let era_at = |age: f64| match def.reset_after {
            Some(period) => {
                let era = periods(age, period) as u64;
                (
                    era,
                    era.saturating_mul(born_before(def, period)).saturating_add(before.extra),
                    (age - era as f64 * period).max(0.0),
                )
            }
            None => (0, before.extra, age),
        };
        if let Some(end) = end {
            let (_, first, age) = era_at(end);
            self.born = first.saturating_add(if age > 1e-9 { born_before(def, age) } else { 0 });
            self.era = u64::MAX;
            return Births { clear: (before.era != self.era).into(), ..Births::default() };
        }
        let (era, first, age) = era_at(age);
        let (born, last_age) = born_by(def, key, first, age);
        self.era = era;
        self.born = first.saturating_add(born).max(before.born);
        let start = before.born.max(first).max(self.born.saturating_sub(def.count.into()));
        Births { clear: (before.era != era).into(), last_age: last_age as f32, ..self.births_from(start, def) }
    }

    fn births_from(&self, start: u64, def: &EmitterDef) -> Births {
        Births {
            first_slot: start.checked_rem(def.count.into()).unwrap_or(0) as u32,
            count: self.born.saturating_sub(start) as u32,
            first_number: start as u32,
            ..Births::default()
        }
    }

    /// Makes `count` births now, outside the schedule, unless the emitter has been destroyed or is switched off.
    pub fn emit(&mut self, def: &EmitterDef, count: u64) -> Births {
        let count = if self.era == u64::MAX || !def.enabled { 0 } else { count };
        self.born = self.born.saturating_add(count);
        self.extra = self.extra.saturating_add(count);
        self.fired_at = Some(self.steps);
        self.births_from(self.born - count.min(def.count.into()), def)
    }
}
