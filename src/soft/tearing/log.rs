//! The tears that a program has yet to hear of. Each waits for its place to come from the device.

use std::collections::VecDeque;

use super::Tear;
use crate::base::Result;
use crate::soft::sample::Sample;
use crate::soft::{SoftBodies, SoftId};

#[derive(Default)]
pub struct Log {
    /// Those of one parting each, with the slots of their springs' ends.
    pending: VecDeque<(Vec<Tear>, Sample)>,
    arrived: Vec<Tear>,
}

impl SoftBodies {
    /// Logs springs of a body that is about to part before `step`.
    pub(super) fn log_tears(&mut self, id: SoftId, springs: &[u32], step: u64) -> Result<()> {
        let topology = &self.bodies[id].topology;
        let (numbers, ends) =
            (topology.points_by_slot(), springs.iter().map(|&spring| topology.springs[spring as usize]));
        let tear = |ends: [u32; 2]| Tear {
            soft: id,
            step,
            points: ends.map(|end| numbers[end as usize]),
            position: glam::Vec3::ZERO,
        };
        let (tears, slots) = (ends.clone().map(tear).collect(), ends.flatten().collect());
        let sample = self.sample(id, slots)?;
        self.tear_log.pending.push_back((tears, sample));
        Ok(())
    }

    /// Takes in the places that have come. A read fails only if the device is lost, which the next step reports.
    pub(super) fn collect_tears(&mut self) {
        while let Some((tears, sample)) = self.tear_log.pending.pop_front_if(|(_, sample)| sample.is_ready()) {
            let Ok((origin, ends)) = sample.finish() else { continue };
            let placed = |(tear, [a, b]): (Tear, &[glam::Vec3; 2])| Tear { position: origin + a.midpoint(*b), ..tear };
            self.tear_log.arrived.extend(tears.into_iter().zip(ends.as_chunks().0).map(placed));
        }
    }

    pub fn drain_tears(&mut self) -> Vec<Tear> {
        self.collect_tears();
        std::mem::take(&mut self.tear_log.arrived)
    }

    pub fn forget_tears(&mut self) {
        self.tear_log = Log::default();
    }
}
