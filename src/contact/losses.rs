//! What has gone wrong in contact: crossings under strict contact; and on the device, contacts beyond the room in its list, and
//! sums beyond the range of its fixed point.
//!
//! Each step with contacts reads five words back. Nothing waits for them, so they are known up to three steps late.

use std::collections::VecDeque;

use crate::base::{Result, limits};
use crate::collision::{COMPRESSION, CROSSED, MAX_FOUND, OVERFLOWED, SAMPLE_COUNT};
use crate::gpu::{Gpu, Readback};
use crate::kernel::SOFT_NAME;
use crate::soft::SoftBodies;

/// More than the steps that the device may be behind by, so the oldest read has always arrived when its buffer is needed.
const STAGING_BUFFERS: usize = 3;
const WORD_BYTES: u64 = size_of::<u32>() as u64;
const READ_BYTES: u64 = 5 * WORD_BYTES;
const _: () = assert!(OVERFLOWED == MAX_FOUND + 1 && CROSSED == MAX_FOUND + 2, "one copy reads them all");
const _: () = assert!(COMPRESSION == MAX_FOUND + 3 && SAMPLE_COUNT == MAX_FOUND + 4, "one copy reads them all");
/// A liquid's compression counts once it has lasted this many steps. An impact's does not.
const LASTING_STEPS: usize = 20;
/// The advised room is this many times what was needed.
const HEADROOM: f32 = 1.25;

/// What has not been simulated as it should be. Only crossings happen on the CPU path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Losses {
    /// The steps in which some contacts did not fit the device's list, and were left out.
    pub steps_with_dropped_contacts: u64,
    /// The most that were left out at once.
    pub most_dropped_contacts: u32,
    /// The steps in which contacts changed a velocity by more than their fixed-point sum holds: 2 km/s in a substep.
    pub steps_with_overflow: u64,
    /// Under [strict contact](super::Strictness::Strict), the steps in which an edge was through a triangle: it started so, or was
    /// crushed with no room left.
    pub steps_with_crossings: u64,
}

/// The room for contacts on a device.
#[derive(Clone, Copy, Default)]
pub struct Capacity {
    /// What the layout asks for at a `contact_room` of 1.
    pub unscaled: u32,
    /// The most that the device's largest buffer holds.
    pub device_limit: u32,
    /// What the list has.
    pub contacts: u32,
}

impl Capacity {
    /// What would make room for `found` contacts.
    fn advice(self, found: u32) -> String {
        let room = found as f32 / self.unscaled as f32;
        if found > self.device_limit {
            format!("the device's largest buffer holds {}, so use fewer things or the CPU path", self.device_limit)
        } else if room > limits::CONTACT_ROOM {
            "the room has grown since".to_owned()
        } else {
            let advised = (HEADROOM * room).ceil().min(limits::CONTACT_ROOM);
            format!("the room has grown since; to have it from the start, set world.contact_room to {advised}")
        }
    }
}

#[derive(Default)]
pub struct Ledger {
    losses: Losses,
    /// The contacts found in the step that dropped most, and the room that it had.
    worst: (u32, Capacity),
    /// The most contacts that any step has found.
    pub most_found: u32,
    /// The name of the last soft body that was found crossed, without `SOFT_NAME`.
    crossed: u32,
    /// The liquids' mean compression in the last steps, and the most that it has stayed above.
    compressions: VecDeque<f32>,
    pub lasting_compression: f32,
    pending: VecDeque<(Readback, Capacity)>,
    spare: Vec<wgpu::Buffer>,
}

impl Ledger {
    /// Makes the staging buffers for `gpu`, so that no step has to.
    pub fn prepare(&mut self, gpu: &Gpu) -> Result<()> {
        self.collect(true)?;
        self.spare = (0..STAGING_BUFFERS).map(|_| Readback::staging(gpu, READ_BYTES, None)).collect();
        Ok(())
    }

    /// Ends a step's commands by moving its words out of `atomics`. Gives the buffer that they go to.
    pub fn encode(
        &mut self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        atomics: &wgpu::Buffer,
    ) -> Result<wgpu::Buffer> {
        if self.spare.is_empty() {
            self.receive_oldest()?;
        }
        let (offset, bytes) = (u64::from(MAX_FOUND) * WORD_BYTES, READ_BYTES);
        let staging = Readback::staging(gpu, bytes, self.spare.pop());
        encoder.copy_buffer_to_buffer(atomics, offset, &staging, 0, bytes);
        encoder.clear_buffer(atomics, offset, Some(bytes));
        Ok(staging)
    }

    /// Starts to read what `encode` gave, now that `submission` has its commands.
    pub fn start(&mut self, gpu: &Gpu, staging: wgpu::Buffer, submission: wgpu::SubmissionIndex, capacity: Capacity) {
        self.pending.push_back((Readback::start(gpu, staging, READ_BYTES, submission), capacity));
    }

    fn receive_oldest(&mut self) -> Result<()> {
        let Some((read, capacity)) = self.pending.pop_front() else { return Ok(()) };
        let (words, staging) = read.finish::<u32>()?;
        self.spare.push(staging);
        self.count(words[0], words[1] != 0, capacity);
        self.count_crossing(words[2]);
        self.count_compression(words[3] as f32 / super::liquid::COMPRESSION_SCALE, words[4]);
        Ok(())
    }

    /// Counts a step in which so many of the liquids' particles were compressed by this `sum`.
    pub fn count_compression(&mut self, sum: f32, count: u32) {
        if count > 0 {
            self.compressions.push_back(sum / count as f32);
        }
        if self.compressions.len() == LASTING_STEPS {
            self.lasting_compression =
                self.lasting_compression.max(self.compressions.iter().copied().fold(1.0, f32::min));
            self.compressions.pop_front();
        }
    }

    pub fn forget_compression(&mut self) {
        self.compressions.clear();
        self.lasting_compression = 0.0;
    }

    /// Counts one step. The first loss of each kind also goes to the log, for a program that asks for none.
    fn count(&mut self, found: u32, has_overflowed: bool, capacity: Capacity) {
        self.most_found = self.most_found.max(found);
        let dropped = found.saturating_sub(capacity.contacts);
        if dropped > self.losses.most_dropped_contacts {
            self.losses.most_dropped_contacts = dropped;
            self.worst = (found, capacity);
        }
        self.losses.steps_with_dropped_contacts += u64::from(dropped > 0);
        self.losses.steps_with_overflow += u64::from(has_overflowed);
        if dropped > 0 && self.losses.steps_with_dropped_contacts == 1 {
            log::warn!("{}", self.dropped_warning());
        }
        if has_overflowed && self.losses.steps_with_overflow == 1 {
            log::warn!("{OVERFLOW_WARNING}");
        }
    }

    /// Counts a step in which the soft body of this `name` was found crossed, unless that is 0.
    pub fn count_crossing(&mut self, name: u32) {
        if name != 0 {
            self.crossed = name;
            self.losses.steps_with_crossings += 1;
            if self.losses.steps_with_crossings == 1 {
                log::warn!("a soft body {CROSSING_WARNING}");
            }
        }
    }

    /// Counts the steps that the device has finished, or if it `waits`, all that were launched.
    pub fn collect(&mut self, waits: bool) -> Result<()> {
        while self.pending.front().is_some_and(|(read, _)| waits || read.is_ready()) {
            self.receive_oldest()?;
        }
        Ok(())
    }

    pub fn drain(&mut self) -> Losses {
        self.lasting_compression = 0.0;
        std::mem::take(&mut self.losses)
    }

    fn dropped_warning(&self) -> String {
        let (found, capacity) = self.worst;
        let (room, advice) = (capacity.contacts, capacity.advice(found));
        format!("contacts were left out, since the device had room for {room} and up to {found} were found: {advice}")
    }

    pub fn warnings(&self, soft: &SoftBodies) -> impl Iterator<Item = String> + use<> {
        let dropped = (self.losses.steps_with_dropped_contacts > 0).then(|| self.dropped_warning());
        let crossed = (self.losses.steps_with_crossings > 0).then(|| {
            let body = soft.bodies.iter().find(|(id, _)| id.name() == self.crossed | SOFT_NAME);
            let name = body.map_or("a soft body".to_owned(), |(_, body)| format!("`{}`", body.def.name));
            format!("{name} {CROSSING_WARNING}")
        });
        dropped
            .into_iter()
            .chain((self.losses.steps_with_overflow > 0).then(|| OVERFLOW_WARNING.to_owned()))
            .chain(crossed)
    }
}

const CROSSING_WARNING: &str = "crosses itself or something else, which strict contact cannot undo: it started so, it tore, or a \
                                rigid body crushed it with no room left; start them apart, or leave it more room";
const OVERFLOW_WARNING: &str = "contacts changed a velocity by over 2 km/s in a substep, which is more than the device's \
                                fixed-point sums hold: lower the speeds, or use the CPU path";

#[test]
fn the_advice_names_the_limit_that_was_hit() {
    let advice = |found, device_limit| Capacity { unscaled: 1000, device_limit, contacts: 1000 }.advice(found);
    assert!(advice(3000, 5000).ends_with("set world.contact_room to 4"));
    assert!(advice(6000, 5000).contains("largest buffer holds 5000") && !advice(6000, 5000).contains("contact_room"));
    assert!(!advice(2_000_000, u32::MAX).contains("contact_room"));
}
