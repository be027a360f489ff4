//! Lays the contact bodies out in the tables, cuts them into jobs, and gives everything its place on the device.

mod build;

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use super::delayed_bounds::DELAY;
use super::needs::Needs;
use super::records::{ContactBody, Job};
use super::strict::StrictJobs;
use crate::collision::CLUSTER_TRIANGLES;
use crate::gpu::{Address, Arena, Quad, WORKGROUP_SIZE};
use crate::kernel::{BufferOffsets, LiquidOffsets, StrictOffsets};
use crate::particles::EmitterId;
use crate::rigid::BodyId;
use crate::soft::SoftId;

/// What a contact body stands for. Unlike its address, this outlives edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Soft(SoftId),
    Emitter(EmitterId),
    Rigid(BodyId),
}

/// A contact body's place in the layout.
#[derive(Clone)]
pub struct Entry {
    pub owner: Owner,
    pub address: Address,
    /// The number of its contact points.
    pub point_count: u32,
    /// The accumulators of its nodes or grains.
    pub accumulators: Range<usize>,
}

#[derive(Default)]
pub struct Layout {
    /// Differs from that of every other layout, so that what was derived from one can tell that it is stale.
    pub serial: u64,
    pub needs: Needs,
    /// Without what depends on the device or on the step.
    pub offsets: BufferOffsets,
    pub strict_offsets: StrictOffsets,
    pub strict: StrictJobs,
    pub liquid_offsets: LiquidOffsets,
    /// The substeps in a step.
    pub substeps: u32,
    /// A job for each triangle cluster. A job is one quad.
    pub cluster_jobs: Range<Address>,
    /// The jobs of all contact points: probes, then vertices, then grains. Each body's edges follow its probes or vertices.
    pub point_jobs: Range<Address>,
    /// The last part of `point_jobs`.
    pub grain_jobs: Range<Address>,
    /// The rigid contact bodies, then the soft ones, then the emitters, which is the order of their addresses.
    pub entries: Vec<Entry>,
    /// The soft bodies and emitters whose bounds the CPU follows, and which of the swept bounds are theirs: those that collide, if
    /// any contact can push both ways.
    pub tracked: Arc<[(Owner, Range<usize>)]>,
    /// One for each cluster, and then one for each job of grains.
    pub swept_bounds_count: usize,
    /// The first step of the newest soft body.
    last_arrival: u64,
    /// The rigid contact bodies, in the order of the list of proxy numbers.
    pub rigid: Vec<BodyId>,
    pub rigid_addresses: SecondaryMap<BodyId, Address>,
    /// Those of the soft bodies and the emitters.
    point_addresses: FxHashMap<Owner, Address>,
    /// The bodies that pins are on, in order.
    pub held: Vec<BodyId>,
    pub has_probes: bool,
    pub has_friction: bool,
    pub accumulator_count: usize,
    /// The first accumulators are the soft nodes', by their index in the pool.
    pub node_count: usize,
    pub frame_count: usize,
    /// The contacts that the device is to have room for, before `WorldDef::contact_room` scales that.
    pub contact_count: usize,
    /// Where the part of the tables that is written at each step begins.
    pub table_end: Address,
}

/// Cuts `count` items of a contact body into jobs, whose `place` starts at `first_place` and grows by `place_step`.
pub fn jobs(body: Address, count: usize, first_place: usize, place_step: usize) -> impl Iterator<Item = Job> {
    let size = WORKGROUP_SIZE as usize;
    (0..count.div_ceil(size)).map(move |job| Job {
        body,
        first: (job * size) as u32,
        count: size.min(count - job * size) as u32,
        place: (first_place + job * place_step) as u32,
    })
}

impl Layout {
    /// Whether any contact or pin can push both ways.
    pub fn is_coupled(&self) -> bool {
        self.offsets.coupled != 0
    }

    /// Whether all that takes substeps is liquids, so that nothing comes between their forces and their move.
    pub fn has_only_liquids(&self) -> bool {
        self.needs.liquids.any() && !self.needs.liquids.has_grains && !self.needs.has_obstacles && self.rigid.is_empty()
    }

    /// The workgroups that move the proxies on the device.
    pub fn proxy_group_count(&self) -> u32 {
        (self.rigid.len() as u32).div_ceil(WORKGROUP_SIZE)
    }

    /// The entries of the soft bodies, and then of the emitters.
    pub fn point_entries(&self) -> &[Entry] {
        &self.entries[self.rigid.len()..]
    }

    /// Where a thing's contact body is, if it has one.
    pub fn address_of(&self, owner: Owner) -> Option<Address> {
        match owner {
            Owner::Rigid(id) => self.rigid_addresses.get(id).copied(),
            _ => self.point_addresses.get(&owner).copied(),
        }
    }

    /// The entry of the contact body at `address`, if one is there.
    pub fn entry_at(&self, address: Address) -> Option<&Entry> {
        self.entries.binary_search_by_key(&address, |entry| entry.address).ok().map(|index| &self.entries[index])
    }

    /// Whether any soft body is too new in `step` for its delayed bounds to have arrived.
    pub fn has_newcomers(&self, step: u64) -> bool {
        step.saturating_sub(self.last_arrival) < DELAY
    }
}

#[inline]
pub fn contact_body(tables: &[Quad], address: Address) -> &ContactBody {
    Arena::get(tables, address)
}

pub fn jobs_at<'a>(tables: &'a [Quad], jobs: &Range<Address>) -> &'a [Job] {
    Arena::slice(tables, jobs.start, jobs.len() as u32)
}

const _: () = assert!(CLUSTER_TRIANGLES == WORKGROUP_SIZE as usize, "a workgroup fits one cluster");
