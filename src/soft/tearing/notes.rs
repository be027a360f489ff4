//! How the host hears that a spring has broken: after each step a *note* is written for each run of widths, and those are read back
//! with no wait. The twin of `shaders/soft/tearing/notes.wgsl`.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use slotmap::SlotMap;

use super::DELAY;
use crate::base::Result;
use crate::gpu::{Arena, Fetch, Launch, Mirror, Ranges, Spares};
use crate::lanes::LANES;
use crate::soft::body::SoftBody;
use crate::soft::inelastic::has_broken;
use crate::soft::records::{Frame, TearJob};
use crate::soft::{SoftBodies, SoftId};

/// The widths that one note stands for.
const JOB_WORDS: usize = 16_384;

/// The notes of one step, on their way.
struct Pending {
    step: u64,
    bodies: Arc<[SoftId]>,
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

/// The runs of a body's widths, among the words of the pool.
fn runs(body: &SoftBody) -> impl Iterator<Item = Range<usize>> + use<> {
    let ([widths, _], first) = (body.spring_ranges(), body.frames.start * LANES);
    let end = if body.inelastic.tears { widths.end } else { 0 };
    (widths.start..end).step_by(JOB_WORDS).map(move |start| first + start..first + end.min(start + JOB_WORDS))
}

impl Notes {
    /// Makes room for those of a body that is in the pools.
    pub fn add(&mut self, body: &SoftBody, ranges: &mut Ranges, frames: &mut Mirror<Frame>) -> Result<()> {
        self.count += runs(body).count();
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
        self.count -= runs(body).count();
    }

    pub fn first_word(&self) -> u32 {
        (self.room.start * LANES) as u32
    }
}

/// Writes a `TearJob` for each note. Gives those, and the body of each.
pub fn push_jobs(arena: &mut Arena, bodies: &SlotMap<SoftId, SoftBody>, first_note: u32) -> (Launch, Arc<[SoftId]>) {
    let (first, mut noted) = (arena.end(), Vec::new());
    for (note, (id, run)) in
        (first_note..).zip(bodies.iter().flat_map(|(id, body)| runs(body).map(move |run| (id, run))))
    {
        arena.push(TearJob { first_word: run.start as u32, word_count: run.len() as u32, note, spare: 0 });
        noted.push(id);
    }
    (Launch::new(first, noted.len() as u32), noted.into())
}

impl SoftBodies {
    pub fn note_tears(&mut self) -> Result<()> {
        let Launch { first_job, job_count, .. } = self.layout().tear_jobs;
        let words: &mut [f32] = bytemuck::cast_slice_mut(self.frames.host_mut()?);
        for job in Arena::slice::<TearJob>(self.tables.table(), first_job, job_count) {
            words[job.note as usize] = has_broken(&words[job.first_word as usize..][..job.word_count as usize]).into();
        }
        Ok(())
    }

    /// Starts to read the notes of the `step` that has just been begun.
    pub fn request_notes(&mut self, step: u64) -> Result<()> {
        let bodies = &self.layout().noted;
        if !bodies.is_empty() {
            let (bodies, first) = (Arc::clone(bodies), self.notes.room.start);
            let frames =
                self.frames.fetch_reusing(first..first + bodies.len().div_ceil(LANES), &mut self.notes.spares)?;
            self.notes.pending.push_back(Pending { step, bodies, frames });
        }
        Ok(())
    }

    /// Takes in those that are due by the start of `step`. The device has finished theirs before it takes that one, so only a later
    /// `step` waits.
    pub fn receive_notes(&mut self, step: u64) -> Result<()> {
        while let Some(pending) = self.notes.pending.pop_front_if(|pending| pending.step + DELAY <= step) {
            let frames = pending.frames.finish_keeping(&mut self.notes.spares)?;
            let notes = pending.bodies.iter().zip(bytemuck::cast_slice::<Frame, f32>(&frames));
            for (&id, _) in notes.filter(|(_, note)| **note != 0.0) {
                if let Some(body) = self.bodies.get_mut(id).filter(|body| pending.step >= body.tearing.parted_at) {
                    body.tearing.parts_at.get_or_insert(pending.step + DELAY);
                }
            }
        }
        Ok(())
    }
}
