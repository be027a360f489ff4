//! How the host hears which springs have broken: after each step a *note* is written for each few of them, with a bit for each, and
//! those are read back with no wait. The twin of `shaders/soft/tearing/notes.wgsl`.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::DELAY;
use crate::base::Result;
use crate::base::registry::Registry;
use crate::gpu::{Arena, Fetch, Launch, Mirror, Ranges, Spares, WORKGROUP_SIZE};
use crate::lanes::LANES;
use crate::soft::body::SoftBody;
use crate::soft::inelastic::has_broken;
use crate::soft::records::{Frame, TearJob};
use crate::soft::{SoftBodies, SoftId};

/// A note is a whole number, which a word holds exactly.
pub const SPRINGS_PER_NOTE: usize = 16;
/// The widths that a workgroup looks through.
const JOB_WORDS: usize = SPRINGS_PER_NOTE * WORKGROUP_SIZE as usize;

/// A body that can tear, and which of the notes are its own.
pub struct Noted {
    pub id: SoftId,
    notes: Range<usize>,
}

/// The notes of one step, on their way.
struct Pending {
    step: u64,
    bodies: Arc<[Noted]>,
    frames: Fetch<Frame>,
}

#[derive(Default)]
pub struct Notes {
    /// Their room in the pool of frames, and how many there are.
    room: Range<usize>,
    count: usize,
    pending: VecDeque<Pending>,
    spares: Spares,
}

/// A body's widths among the words of the pool, if it can tear.
fn widths_of(body: &SoftBody) -> Range<usize> {
    let ([widths, _], first) = (body.spring_ranges(), body.frames.start * LANES);
    first + widths.start..first + if body.inelastic.tears { widths.end } else { widths.start }
}

fn note_count(body: &SoftBody) -> usize {
    widths_of(body).len().div_ceil(SPRINGS_PER_NOTE)
}

impl Notes {
    /// Makes room for those of a body that is in the pools.
    pub fn add(&mut self, body: &SoftBody, ranges: &mut Ranges, frames: &mut Mirror<Frame>) -> Result<()> {
        self.count += note_count(body);
        if self.count <= self.room.len() * LANES {
            return Ok(());
        }
        let old = std::mem::replace(&mut self.room, ranges.allocate((2 * self.count).div_ceil(LANES)));
        if !old.is_empty() {
            ranges.free(old);
        }
        frames.zero(self.room.clone())
    }

    pub fn remove(&mut self, body: &SoftBody) {
        self.count -= note_count(body);
    }

    pub fn first_word(&self) -> u32 {
        (self.room.start * LANES) as u32
    }
}

/// Writes the `TearJob`s. Gives those, and the bodies that they are of.
pub fn push_jobs(arena: &mut Arena, bodies: &Registry<SoftId, SoftBody>, first_note: u32) -> (Launch, Arc<[Noted]>) {
    let (first, mut noted, mut end) = (arena.end(), Vec::new(), 0);
    for (id, body) in bodies.iter().filter(|(_, body)| note_count(body) > 0) {
        let widths = widths_of(body);
        for offset in (0..widths.len()).step_by(JOB_WORDS) {
            arena.push(TearJob {
                first_word: (widths.start + offset) as u32,
                word_count: JOB_WORDS.min(widths.len() - offset) as u32,
                first_note: first_note + (end + offset / SPRINGS_PER_NOTE) as u32,
                spare: 0,
            });
        }
        noted.push(Noted { id, notes: end..end + note_count(body) });
        end += note_count(body);
    }
    (Launch::new(first, arena.end() - first), noted.into())
}

impl SoftBodies {
    pub fn note_tears(&mut self) -> Result<()> {
        let Launch { first_job, job_count, .. } = self.layout().tear_jobs;
        let words: &mut [f32] = bytemuck::cast_slice_mut(self.frames.host_mut()?);
        for job in Arena::slice::<TearJob>(self.tables.table(), first_job, job_count) {
            let (first, count) = (job.first_word as usize, job.word_count as usize);
            let notes = job.first_note as usize..job.first_note as usize + count.div_ceil(SPRINGS_PER_NOTE);
            words[notes.clone()].fill(0.0);
            for index in (0..if has_broken(&words[first..first + count]) { count } else { 0 }).rev() {
                let bit = u16::from(words[first + index] < 0.0) << (index % SPRINGS_PER_NOTE);
                words[notes.start + index / SPRINGS_PER_NOTE] += f32::from(bit);
            }
        }
        Ok(())
    }

    /// Starts to read the notes of the `step` that has just been begun.
    pub fn request_notes(&mut self, step: u64) -> Result<()> {
        let bodies = &self.layout().noted;
        if let Some(count) = bodies.last().map(|last| last.notes.end) {
            let (bodies, first) = (Arc::clone(bodies), self.notes.room.start);
            let frames = self.frames.fetch_reusing(first..first + count.div_ceil(LANES), &mut self.notes.spares)?;
            self.notes.pending.push_back(Pending { step, bodies, frames });
        }
        Ok(())
    }

    /// Takes in those that are due by the start of `step`. The device has finished theirs before it takes that one, so only a later
    /// `step` waits.
    pub fn receive_notes(&mut self, step: u64) -> Result<()> {
        while let Some(pending) = self.notes.pending.pop_front_if(|pending| pending.step + DELAY <= step) {
            let frames = pending.frames.finish_keeping(&mut self.notes.spares)?;
            for Noted { id, notes } in pending.bodies.iter() {
                let notes = &bytemuck::cast_slice::<Frame, f32>(&frames)[notes.clone()];
                if notes.iter().fold(0, |bits, note| bits | note.to_bits()) == 0 {
                    continue;
                }
                let is_news =
                    |body: &&mut SoftBody| pending.step >= body.tearing.parted_at && body.tearing.parts_at.is_none();
                let Some(body) = self.bodies.get_mut(*id).filter(is_news) else { continue };
                let is_broken =
                    |word: usize| (notes[word / SPRINGS_PER_NOTE] as u32) >> (word % SPRINGS_PER_NOTE) & 1 == 1;
                let springs = (0..).zip(body.topology.spring_words()).filter(|(_, word)| is_broken(**word as usize));
                body.tearing.noted = springs.map(|(spring, _)| spring).collect();
                body.tearing.parts_at = (!body.tearing.noted.is_empty()).then_some(pending.step + DELAY);
            }
        }
        Ok(())
    }
}
