//! The log of particles' impacts. Both paths write the same words: the length of the queue, the queue, and a count for
//! each emitter. Counts are two words, low first. The twin of `shaders/kernel/hits.wgsl`.

use std::sync::Mutex;

use glam::Vec3;

use crate::base::{Result, limits};
use crate::gpu::shared::shared;
use crate::gpu::{Fetch, Mirror};

/// A slower touch (m/s) is no impact.
pub const HIT_SPEED: f32 = 0.5;
/// Set in the name of what was struck, if that is a soft body.
pub const SOFT_NAME: u32 = 1 << 31;

const HIT_WORDS: usize = size_of::<HitRecord>() / size_of::<u32>();
pub const FIRST_HIT: usize = 4;
pub const FIRST_COUNTER: usize = FIRST_HIT + HIT_WORDS * limits::HITS;

shared! {
    /// One impact. `struck` and `emitter` are names: the low words of the things' handles.
    pub struct HitRecord {
        pub point: Vec3,
        pub speed: f32,
        pub normal: Vec3,
        pub struck: u32,
        pub step: u32,
        pub emitter: u32,
        pub number: u32,
        pub spare: u32,
    }
}

impl HitRecord {
    fn order(&self) -> impl Ord + use<> {
        (
            self.step,
            self.emitter,
            self.number,
            !self.speed.to_bits(),
            self.struck,
            self.point.to_array().map(f32::to_bits),
        )
    }
}

/// What the CPU's threads find in a step.
#[derive(Default)]
pub struct StepHits(Mutex<Vec<HitRecord>>);

impl StepHits {
    pub fn add(&self, record_hit: HitRecord) {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner).push(record_hit);
    }
}

pub struct HitLog {
    /// Empty until some emitter reports.
    pub words: Mirror<u32>,
    in_use: bool,
    /// Whether a kernel has run since it was last emptied.
    pub has_news: bool,
}

/// What was in the queue.
pub struct ComingHits(Fetch<u32>);

impl ComingHits {
    pub fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    /// As [`HitLog::drain`].
    pub fn finish(self) -> Result<(Vec<HitRecord>, u64)> {
        let words = self.0.finish()?;
        let (all, room) = (read_count(&words, 0), ((words.len() - FIRST_HIT) / HIT_WORDS) as u64);
        Ok((in_order(&words[FIRST_HIT..][..HIT_WORDS * all.min(room) as usize]), all.saturating_sub(room)))
    }
}

fn in_order(words: &[u32]) -> Vec<HitRecord> {
    let mut hits: Vec<HitRecord> = bytemuck::pod_collect_to_vec(words);
    hits.iter_mut().for_each(|hit| hit.struck &= !super::REPORTED);
    hits.sort_unstable_by_key(HitRecord::order);
    hits
}

impl Default for HitLog {
    fn default() -> Self {
        Self { words: Mirror::new("impacts"), in_use: false, has_news: false }
    }
}

fn counter(emitter: u32) -> usize {
    FIRST_COUNTER + 2 * emitter as usize
}

fn read_count(words: &[u32], at: usize) -> u64 {
    u64::from(words[at]) | u64::from(words[at + 1]) << 32
}

/// Adds 1 to a count of two words, and gives what it was.
fn count_one(words: &mut [u32], at: usize) -> u64 {
    let before = read_count(words, at);
    (words[at], words[at + 1]) = ((before + 1) as u32, ((before + 1) >> 32) as u32);
    before
}

impl HitLog {
    /// Starts an emitter's count.
    pub fn open(&mut self, emitter: u32) -> Result<()> {
        self.in_use = true;
        self.words.zero(counter(emitter)..counter(emitter) + 2)
    }

    pub fn count(&mut self, emitter: u32) -> Result<u64> {
        Ok(read_count(self.words.host()?, counter(emitter)))
    }

    pub fn set_count(&mut self, emitter: u32, count: u64) -> Result<()> {
        self.words.write(counter(emitter), &[count as u32, (count >> 32) as u32])
    }

    pub fn append(&mut self, new_hits: StepHits) -> Result<()> {
        let mut new_hits = new_hits.0.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        new_hits.sort_unstable_by_key(HitRecord::order);
        for record_hit in new_hits {
            let words = self.words.host_mut()?;
            count_one(words, counter(record_hit.emitter));
            let place = count_one(words, 0);
            if place < limits::HITS as u64 {
                let at = FIRST_HIT + HIT_WORDS * place as usize;
                words[at..at + HIT_WORDS].copy_from_slice(bytemuck::cast_slice(&[record_hit]));
            }
        }
        Ok(())
    }

    /// Empties the queue without waiting. None if it cannot hold anything.
    pub fn start_drain(&mut self) -> Result<Option<ComingHits>> {
        let Some(all) =
            self.words.last_read().first_chunk::<2>().filter(|_| self.in_use).map(|words| read_count(words, 0))
        else {
            return Ok(None);
        };
        // Only the device may know how many there are.
        let kept = if self.words.writer().is_some() && self.has_news {
            limits::HITS
        } else {
            all.min(limits::HITS as u64) as usize
        };
        self.has_news = false;
        if kept == 0 {
            return Ok(None);
        }
        let words = self.words.fetch(0..FIRST_HIT + HIT_WORDS * kept)?;
        self.words.zero(0..2).map(|()| Some(ComingHits(words)))
    }

    /// Empties the queue. Gives what was in it, in order, and how many did not fit.
    pub fn drain(&mut self) -> Result<(Vec<HitRecord>, u64)> {
        if !self.in_use {
            return Ok((Vec::new(), 0));
        }
        let all = read_count(&self.words.fetch(0..2)?.finish()?, 0);
        if all == 0 {
            return Ok((Vec::new(), 0));
        }
        let kept = all.min(limits::HITS as u64);
        let words = self.words.fetch(FIRST_HIT..FIRST_HIT + HIT_WORDS * kept as usize)?.finish()?;

        self.words.zero(0..2)?;
        Ok((in_order(&words), all - kept))
    }
}
