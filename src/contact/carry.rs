//! Takes the contact cache from one layout to the next while it is on the device, so that a rebuild does not wait for that.
//!
//! It gives the same bits as `cache.rs` does on the host. The kernels are in `shaders/contact/carry.wgsl`.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::cache::{Parted, pins_of};
use super::layout::{Entry, Layout, Owner, contact_body};
use super::neighbours::{GRAIN_INDEX, Neighbour, Neighbourhood, OVERLAPPING};
use super::records::{BodyKind, Contact, SELF_COLLIDES};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::gpu::transfer::{self, Pass};
use crate::gpu::{Address, Arena, Quad, WORKGROUP_SIZE};

shared! {
    /// Where one of the cache's lists is.
    pub struct Place {
        /// In the old arena, in the copy of that, and in the new arena.
        pub before: Address,
        pub copy: Address,
        pub after: Address,
        /// The quads that it has room for in the new one.
        pub room: u32,
    }
}

shared! {
    /// The first record of the tables.
    pub struct CarryHeader {
        /// The lists of `Renaming`s for contact bodies and for grains, each in the order of the old numbers.
        pub bodies: Address,
        pub body_count: u32,
        pub grains: Address,
        pub grain_count: u32,
        pub spare: Vec3,
        /// The new substep over the old, which impulses are in proportion to.
        pub scale: f32,
    }
}

shared! {
    /// A contact body's address, or the index of an emitter's first grain.
    pub struct Renaming {
        pub before: u32,
        pub after: u32,
        /// Its pieces, or its grains, from this one on are gone.
        pub end: u32,
        pub spare: u32,
    }
}

shared! {
    /// Up to a workgroup of accumulators or of grains.
    pub struct CarryJob {
        pub before: u32,
        pub after: u32,
        pub count: u32,
        pub spare: u32,
    }
}

pub fn shader() -> Shader {
    transfer::shader("carried contacts")
        .record::<CarryHeader>("tables")
        .record::<Place>("tables")
        .record::<Renaming>("tables")
        .record::<CarryJob>("tables")
        .record::<Contact>("old")
        .record::<Neighbour>("old")
        .record::<Neighbourhood>("old")
        .constant("GRAIN_INDEX", GRAIN_INDEX)
        .constant("OVERLAPPING", OVERLAPPING)
        .file(wgsl!("contact/carry.wgsl"))
}

/// What is kept, and where it goes.
#[derive(Default)]
pub struct Carry {
    scale: f32,
    bodies: Vec<Renaming>,
    grains: Vec<Renaming>,
    velocity_jobs: Vec<CarryJob>,
    list_jobs: Vec<CarryJob>,
    grain_jobs: Vec<CarryJob>,
}

fn push_jobs(jobs: &mut Vec<CarryJob>, old: u32, new: u32, count: u32) {
    jobs.extend((0..count).step_by(WORKGROUP_SIZE as usize).map(|first| CarryJob {
        before: old + first,
        after: new + first,
        count: WORKGROUP_SIZE.min(count - first),
        spare: 0,
    }));
}

impl Carry {
    /// Each layout comes with its tables.
    pub fn new(
        (old, old_tables): (&Layout, &[Quad]),
        (new, new_tables): (&Layout, &[Quad]),
        parted: &[Parted],
    ) -> Self {
        let mut carry = Self { scale: old.substeps as f32 / new.substeps as f32, ..Self::default() };
        let entries: FxHashMap<Owner, &Entry> = new.entries.iter().map(|entry| (entry.owner, entry)).collect();
        let mut ends = FxHashMap::<Owner, [u32; 2]>::default();
        for &Parted { owner, vertex_count, piece_end } in parted {
            ends.entry(owner).or_insert([vertex_count, piece_end]);
        }
        for (was, is) in old.entries.iter().filter_map(|was| Some((was, *entries.get(&was.owner)?))) {
            let (before, after) = (contact_body(old_tables, was.address), contact_body(new_tables, is.address));
            let [point_end, piece_end] = ends.get(&was.owner).copied().unwrap_or([u32::MAX; 2]);
            carry.bodies.push(Renaming { before: was.address, after: is.address, end: piece_end, spare: 0 });
            let slots = was.accumulators.len().min(is.accumulators.len()) as u32;
            push_jobs(&mut carry.velocity_jobs, was.accumulators.start as u32, is.accumulators.start as u32, slots);
            // Probes are numbered anew when their spacing changes.
            if new.needs.has_obstacles && (after.kind != BodyKind::RIGID || old.needs.spacing == new.needs.spacing) {
                let points = was.point_count.min(is.point_count).min(point_end);
                push_jobs(&mut carry.list_jobs, before.first_list, after.first_list, points);
            }
            if after.kind == BodyKind::GRAINS && before.has(SELF_COLLIDES) && after.has(SELF_COLLIDES) {
                carry.grains.push(Renaming {
                    before: before.first,
                    after: after.first,
                    end: after.node_count,
                    spare: 0,
                });
                push_jobs(&mut carry.grain_jobs, before.first, after.first, after.node_count);
            }
        }
        carry.grains.sort_unstable_by_key(|renaming| renaming.before);
        // One node may be pinned to one holder twice, so each key has a stack.
        let mut pins = FxHashMap::<_, Vec<u32>>::default();
        pins_of(old, old_tables).rev().for_each(|(key, pin)| pins.entry(key).or_default().push(pin.accumulator));
        for (key, pin) in pins_of(new, new_tables) {
            let was = pins.get_mut(&key).and_then(Vec::pop);
            carry.velocity_jobs.extend(was.map(|before| CarryJob {
                before,
                after: pin.accumulator,
                count: 1,
                spare: 0,
            }));
        }
        carry
    }

    /// The tables and the passes. `places` are those of the contacts, the neighbourhoods and the neighbours.
    pub fn write(&self, places: [Place; 3]) -> (Arena, [Pass; 3]) {
        let mut tables = Arena::default();
        tables.push(CarryHeader::default());
        tables.extend(&places);
        let header = CarryHeader {
            bodies: tables.extend(&self.bodies),
            body_count: self.bodies.len() as u32,
            grains: tables.extend(&self.grains),
            grain_count: self.grains.len() as u32,
            spare: Vec3::ZERO,
            scale: self.scale,
        };
        tables.0[..2].copy_from_slice(&bytemuck::cast::<_, [Quad; 2]>(header));
        let each = [
            ("carry_velocities", &self.velocity_jobs),
            ("carry_contacts", &self.list_jobs),
            ("carry_neighbours", &self.grain_jobs),
        ];
        let passes = each.map(|(entry, jobs)| Pass::over_jobs(entry, tables.extend(jobs), jobs.len()));
        (tables, passes)
    }
}
