//! Takes the state of soft bodies over to new forms of them, on whichever side it is, so that nothing waits for the device. The
//! twin of `shaders/soft/transfer.wgsl`.

use std::ops::Range;

use super::body::SoftBody;
use super::control::{LEAST_INERTIA, Nudge, NudgeKind};
use super::inelastic::BROKEN;
use super::records::{Frame, Point};
use super::support::method::Remembered;
use super::tearing::placing::{self, Placing};
use super::{SoftBodies, SoftId};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::{shared, shared_enum};
use crate::gpu::transfer::{self, Pass, Transfer};
use crate::gpu::{Arena, Gpu, Ranges};
use crate::lanes::LANES;

shared_enum! {
    /// Where a word gets its value.
    pub struct WordRule {
        /// From the word `source`.
        const COPIED = 0;
        /// It is a width, and is broken if the word `source` is.
        const WIDTH = 1;
        /// It is the distance between the points `source` and `other`.
        const DISTANCE = 2;
    }
}

shared! {
    pub struct WordMove {
        pub word: u32,
        pub rule: WordRule,
        pub source: u32,
        pub other: u32,
    }
}

pub fn shader() -> Shader {
    transfer::shader("rebuilt soft bodies")
        .declare::<Point>()
        .record::<WordMove>("tables")
        .constants("WORD_", WordRule::ALL)
        .constant("BROKEN", BROKEN)
        .with(placing::declare)
        .file(wgsl!("soft/transfer.wgsl"))
        .record::<Nudge>("tables")
        .constants("NUDGE_", NudgeKind::ALL)
        .constant("LEAST_INERTIA", LEAST_INERTIA)
        .file(wgsl!("soft/control.wgsl"))
}

/// The kernels of that shader, which are made when `gpu` first needs them.
pub(super) fn on<'a>(kept: &'a mut Option<Transfer>, gpu: &Gpu) -> &'a mut Transfer {
    kept.take_if(|transfer| !transfer.gpu.is(gpu));
    kept.get_or_insert_with(|| Transfer::new(gpu, &shader(), 2))
}

/// A body's new form, which is not yet in the pools.
pub struct Successor {
    pub id: SoftId,
    pub body: SoftBody,
    /// For each spring, the old one that it was or was copied from, unless it is made anew.
    pub spring_sources: Vec<Option<u32>>,
    /// What becomes of its nodes, if it has parted.
    pub placing: Option<Placing>,
}

impl Successor {
    /// Lists where its words come from. Both forms must be in the pools.
    fn list_words(&self, old: &SoftBody, moves: &mut Vec<WordMove>) {
        let new = &self.body;
        let (to, from) = (new.frames.start * LANES, old.frames.start * LANES);
        let moved = |rule, word: usize, source: usize| WordMove {
            word: (to + word) as u32,
            rule,
            source: (from + source) as u32,
            other: 0,
        };
        let words_of = |frame: usize| frame * LANES..(frame + 1) * LANES;
        let poses = new.pose_frames().flat_map(words_of).zip(old.pose_frames().flat_map(words_of));
        let memories =
            [Remembered::Hinges, Remembered::Cells].map(|kind| new.remembered(kind).zip(old.remembered(kind)));
        let copied = poses.chain(memories.into_iter().flatten());
        moves.extend(copied.map(|(word, source)| moved(WordRule::COPIED, word, source)));

        let ([widths, lengths], [old_widths, old_lengths]) = (new.spring_ranges(), old.spring_ranges());
        if widths.is_empty() || old_widths.is_empty() {
            return;
        }
        let old_places = old.topology.spring_words();
        let springs = new.topology.spring_words().iter().zip(&new.topology.springs).zip(&self.spring_sources);
        for ((&place, ends), source) in springs {
            let (place, old_place) = (place as usize, source.map(|spring| old_places[spring as usize] as usize));
            moves.extend(old_place.map(|old| moved(WordRule::WIDTH, widths.start + place, old_widths.start + old)));
            if old_lengths.is_empty() {
                continue;
            }
            let copied = moved(WordRule::COPIED, lengths.start + place, old_lengths.start + old_place.unwrap_or(0));
            // A spring that is made anew is at rest as it is.
            let [source, other] = ends.map(|end| new.points.start as u32 + end);
            let measured = WordMove { rule: WordRule::DISTANCE, source, other, ..copied };
            moves.push(if old_place.is_some() { copied } else { measured });
        }
    }
}

/// All that one transfer does, in order.
#[derive(Default)]
struct Moves {
    /// The slots that were in use; and if the pool is packed anew, those that are now.
    old_slots: usize,
    packed_slots: Option<usize>,
    /// Runs of the old pool, each with where it starts in the packed one.
    runs: Vec<(Range<usize>, usize)>,
    placing: Placing,
    words: Vec<WordMove>,
}

impl SoftBodies {
    /// Puts each body in the place of its earlier form. The state is moved on `gpu`, or else on the host.
    pub(super) fn succeed(&mut self, mut successors: Vec<Successor>, gpu: Option<&Gpu>) -> Result<()> {
        let old_slots = self.bodies.values().map(|body| body.points.end).max().unwrap_or(0);
        let mut moves = Moves { old_slots, ..Moves::default() };
        let old_starts = Vec::from_iter(successors.iter().map(|own| own.body.points.start));
        if successors.iter().any(|own| own.body.topology.rest().len() != own.body.points.len()) {
            self.pack_for(&mut successors, &mut moves);
        }
        for (successor, old_start) in successors.iter_mut().zip(old_starts) {
            let (body, frames) = (&mut successor.body, Frame::default());
            let frames = body.first_frames(frames);
            body.frames = self.frame_ranges.allocate(frames.len());
            self.frames.write(body.frames.start, &frames)?;
            self.notes.add(body, &mut self.frame_ranges, &mut self.frames)?;
            if let Some(placing) = &successor.placing {
                moves.placing.append(placing, old_start as u32, body.points.start as u32);
            }
            successor.list_words(&self.bodies[successor.id], &mut moves.words);
        }
        for Successor { id, body, .. } in successors {
            let old = std::mem::replace(&mut self.bodies[id], body);
            self.notes.remove(&old);
            self.frame_ranges.free(old.frames);
        }
        self.invalidate();
        if let Some(gpu) = gpu { self.move_on_device(&moves, gpu) } else { self.move_on_host(&moves) }
    }

    /// Lays the bodies' points end to end, as [`pack`](Self::pack) does, with the slots that the successors have.
    fn pack_for(&mut self, successors: &mut [Successor], moves: &mut Moves) {
        let mut successors: slotmap::SecondaryMap<_, _> = successors.iter_mut().map(|own| (own.id, own)).collect();
        self.point_ranges = Ranges::default();
        self.slots = 0;
        for (id, body) in &mut self.bodies {
            let body = successors.get_mut(id).map_or(body, |successor| &mut successor.body);
            let packed = self.point_ranges.allocate(body.topology.rest().len());
            let old = std::mem::replace(&mut body.points, packed);
            self.slots += body.points.len() as u64;
            match moves.runs.last_mut() {
                Some((run, start)) if run.end == old.start && *start + run.len() == body.points.start => {
                    run.end = old.end
                }
                _ => moves.runs.push((old, body.points.start)),
            }
        }
        moves.packed_slots = Some(self.slots as usize);
    }

    fn move_on_host(&mut self, moves: &Moves) -> Result<()> {
        let old = self.points.host()?[..moves.old_slots].to_vec();
        moves.packed_slots.map_or(Ok(()), |slots| self.points.zero(0..slots))?;
        let (points, words) =
            (self.points.host_mut()?, bytemuck::cast_slice_mut::<Frame, f32>(self.frames.host_mut()?));
        for (run, start) in &moves.runs {
            points[*start..][..run.len()].copy_from_slice(&old[run.clone()]);
        }
        moves.placing.apply(&old, points);
        for &WordMove { word, rule, source, other } in &moves.words {
            let (word, source) = (word as usize, source as usize);
            words[word] = match rule {
                WordRule::DISTANCE => points[source].position.distance(points[other as usize].position),
                WordRule::WIDTH if words[source] < 0.0 => BROKEN,
                WordRule::WIDTH => words[word],
                _ => words[source],
            };
        }
        Ok(())
    }

    fn move_on_device(&mut self, moves: &Moves, gpu: &Gpu) -> Result<()> {
        let transfer = on(&mut self.transfer, gpu);
        let bytes = |slots: usize| (slots * size_of::<Point>()) as u64;
        let old = transfer.keep(&self.points.buffer_mut(gpu)?, std::slice::from_ref(&(0..bytes(moves.old_slots))));
        moves.packed_slots.map_or(Ok(()), |slots| self.points.zero(0..slots))?;
        let (points, mut encoder) = (self.points.buffer_mut(gpu)?, gpu.encoder());
        for (run, start) in &moves.runs {
            encoder.copy_buffer_to_buffer(old, bytes(run.start), &points, bytes(*start), bytes(run.len()));
        }
        gpu.queue().submit([encoder.finish()]);
        let mut tables = Arena::default();
        let mut passes = moves.placing.passes(&mut tables);
        passes.push(Pass::over_records("move_words", tables.extend(&moves.words), moves.words.len()));
        transfer.run(tables, &passes, &[&points, &self.frames.buffer_mut(gpu)?])
    }
}
