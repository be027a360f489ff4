//! Adds up the impulses of a step between the bodies of each pair of which one reports its contacts.

use glam::Vec3;

use super::wide::WideContact;
use super::{Batch, StepContext};

/// What the first body of a pair has given the second in this step.
#[derive(Clone, Copy, Default)]
pub struct Transfer {
    /// N·s.
    pub impulse: Vec3,
    /// Of a turning pair, whose manifolds may be gone when the step ends: where it last pushed, from each centre of mass.
    pub arms: Option<[Vec3; 2]>,
}

impl Batch {
    pub(super) fn begin_transfers(&mut self, context: &StepContext<'_>) {
        self.transfers.clear();
        if context.has_reporters {
            let reports = |&index: &u32| {
                context.pairs[index as usize].ids.iter().any(|&id| context.bodies[id].properties.def.report_contacts)
            };
            self.transfers.extend(self.pairs.iter().map(|index| reports(index).then(Transfer::default)));
        }
    }

    /// Adds what `impulse` gives for each lane.
    #[inline(never)]
    fn add_transfers(&mut self, impulse: impl Fn(&WideContact, usize) -> Vec3) {
        for (wide, lane, [rank, _]) in self.steady.lanes() {
            self.transfers[rank as usize].iter_mut().for_each(|transfer| transfer.impulse += impulse(wide, lane));
        }
        for (wide, lane, [pair, manifold]) in self.turning.colored.lanes() {
            let (pair, impulse) = (&self.turning.pairs[pair as usize], impulse(wide, lane));
            if let Some(transfer) = self.transfers[pair.rank as usize].as_mut().filter(|_| impulse != Vec3::ZERO) {
                transfer.impulse += impulse;
                transfer.arms = Some(pair.manifolds[manifold as usize].arms);
            }
        }
    }

    /// To be called once a substep's impacts are solved.
    pub(super) fn note_impacts(&mut self) {
        if !self.transfers.is_empty() {
            self.add_transfers(|wide, lane| Vec3::from_array(wide.impacts.map(|row| row[lane])));
            self.steady
                .wides
                .iter_mut()
                .chain(&mut self.turning.colored.wides)
                .for_each(|wide| wide.impacts = Default::default());
        }
    }

    /// To be called once a substep's contacts are relaxed.
    #[inline(always)]
    pub(super) fn note_contacts(&mut self) {
        if !self.transfers.is_empty() {
            self.add_transfers(WideContact::impulse);
        }
    }

    /// Each pair that reports, by its index among the step's.
    pub fn transfers(&self) -> impl Iterator<Item = (usize, Transfer)> {
        let each = self.solving_batches().flat_map(|batch| batch.pairs.iter().zip(&batch.transfers));
        each.filter_map(|(&index, transfer)| Some((index as usize, (*transfer)?)))
    }
}
