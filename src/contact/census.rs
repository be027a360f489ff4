//! Counts what contact works on, for a benchmark.

use rustc_hash::FxHashSet;

use super::Contacts;
use super::layout::{Owner, contact_body};
use super::records::BodyKind;
use crate::base::Result;
use crate::soft::SoftId;

#[derive(Default)]
pub struct Census {
    pub contact_points: u64,
    /// Without those between grains.
    pub contacts: u64,
    pub active_contacts: u64,
    pub grain_pairs: u64,
    pub proxies: u64,
    pub strict_nodes: u64,
    /// The soft bodies that have a contact.
    pub touching: FxHashSet<SoftId>,
}

impl Contacts {
    /// Ahead of `step`. On the GPU path this waits.
    pub fn census(&self, step: u64) -> Result<Census> {
        let layout = &self.layout;
        let points = layout.entries.iter().map(|entry| u64::from(entry.point_count));
        let mut census = Census {
            contact_points: if layout.needs.has_obstacles { points.sum() } else { 0 },
            proxies: self.proxies.records.len().saturating_sub(1) as u64,
            strict_nodes: layout.strict.node_count as u64,
            ..Census::default()
        };
        for contact in self.warm_start(step)?.contacts {
            if contact_body(self.tables.table(), contact.other).kind == BodyKind::GRAINS {
                census.grain_pairs += 1;
                continue;
            }
            census.contacts += 1;
            census.active_contacts += u64::from(contact.is_active());
            for entry in [contact.body, contact.other].into_iter().filter_map(|address| layout.entry_at(address)) {
                if let Owner::Soft(id) = entry.owner {
                    census.touching.insert(id);
                }
            }
        }
        Ok(census)
    }
}
