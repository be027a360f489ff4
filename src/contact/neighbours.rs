//! The records of contact between grains, which has kernels of its own.
//!
//! Each grain that piles up lists its *neighbours*, and in each substep *gathers* its impulses from them. So a pair is solved twice,
//! once from each side and with exactly opposite results, and nothing is scattered or added up afterwards. A mass is split by the
//! weight that its grain gave its neighbours a substep earlier: 1 for each that was about to touch.
//!
//! `cpu/grains/` and `shaders/contact/grains/` hold the twin kernels. Between steps a pair is kept as one `Contact`.

use glam::Vec3;

use super::layout::{Layout, contact_body};
use super::records::{BodyKind, Contact, ContactState, flags};
use crate::gpu::shared::shared;
use crate::gpu::{Address, Quad};

/// The side of a cell of the grains' grid, in their largest radius. Pairs are found up to this far apart, centre to centre.
pub const CELL_RADII: f32 = 2.8;
/// A cell's bucket is x + these times y and z, so neighbours along x have neighbouring buckets.
pub const CELL_STRIDES: [u32; 2] = [0x9e37_79b1, 0x85eb_ca77];
/// With at least this many, no two of the 27 cells about a grain share one.
pub const MIN_BUCKETS: usize = 1024;
/// A grain loads its bucket with this times its volume over the largest grain's, and at least 1.
pub const GRAIN_LOAD: f32 = 64.0;
/// A bucket with a load over this is *crowded*: it holds ten times what would fit in a cell. Its grains would have neighbours as the
/// square of their number, so they have none, and drift apart instead.
pub const CROWDED_LOAD: u32 = 2048;
/// A neighbour's weight falls from 1 to 0 as its gap, two substeps on, opens to this share of the two radii.
pub const WEIGHT_GAP: f32 = 0.01;
/// Grains that are born in one exact column would rise on each other as a jet. So the normal of two that are exactly in line with an
/// axis, and nearer than this share of their radii, is tilted by this much.
pub const STACKED_SHARE: f32 = 0.9;
pub const STACKED_TILT: f32 = 0.3;

/// The bits of `Neighbour::link`: it pushed in the previous substep; it has an allowed overlap; and the index of the grain.
pub const PUSHING: u32 = 1 << 31;
pub const OVERLAPPING: u32 = 1 << 30;
pub const GRAIN_INDEX: u32 = OVERLAPPING - 1;

shared! {
    pub struct Neighbour {
        /// Its friction impulse in the previous substep (N·s). While it is `OVERLAPPING` it has no friction, and `x` is what
        /// is left of the overlap that it was found with (m).
        pub history: Vec3,
        pub link: u32,
    }
}

shared! {
    /// What the device knows of a grain's neighbours.
    pub struct Neighbourhood {
        /// Where they are, and their number.
        pub first: Address,
        pub count: u32,
        /// Their summed weight.
        pub weight: f32,
        /// The grain's, until that is emptied; with `CROWDED` if it was that in the last search.
        pub bucket: u32,
    }
}

pub const CROWDED: u32 = 1 << 31;

shared! {
    /// What a grain's neighbours read of it on the device, where it moves in the same dispatch.
    pub struct GrainMotion {
        pub position: Vec3,
        /// 0 unless it exists in this substep (m).
        pub radius: f32,
        pub velocity: Vec3,
        /// Once the mass is split among its contacts (1/kg).
        pub inverse_mass: f32,
        /// What contacts added to that in the previous substep.
        pub contact_velocity: Vec3,
        pub sqrt_friction: f32,
    }
}

/// Takes the contacts between grains out of `contacts`. Gives each both ways round, after its grain's index and in that order.
pub fn extract(tables: &[Quad], contacts: &mut Vec<Contact>) -> Vec<(u32, Neighbour)> {
    let mut neighbours = Vec::new();
    for contact in contacts.extract_if(.., |contact| contact_body(tables, contact.other).kind == BodyKind::GRAINS) {
        let (own, other) = (contact_body(tables, contact.body), contact_body(tables, contact.other));
        if own.kind != BodyKind::GRAINS || contact.piece >= other.node_count {
            continue;
        }
        let (first, second, overlaps) =
            (own.first + contact.point, other.first + contact.piece, contact.allowed_overlap > 0.0);
        let bits = flags(&[(PUSHING, contact.is_active()), (OVERLAPPING, overlaps)]);
        let history =
            |sign: f32| if overlaps { Vec3::X * contact.allowed_overlap } else { contact.friction_impulse * sign };
        neighbours.push((first, Neighbour { history: history(1.0), link: second | bits }));
        neighbours.push((second, Neighbour { history: history(-1.0), link: first | bits }));
    }
    neighbours.sort_by_key(|(grain, _)| *grain);
    neighbours
}

/// The inverse of `extract`, in any order. A pair's contact belongs to the grain that comes first.
pub fn to_contacts(
    layout: &Layout,
    tables: &[Quad],
    neighbours: impl Iterator<Item = (u32, Neighbour)>,
) -> impl Iterator<Item = Contact> {
    let bodies = layout.entries.iter().map(|entry| (entry.address, contact_body(tables, entry.address)));
    let emitters = Vec::from_iter(bodies.filter(|(_, body)| body.kind == BodyKind::GRAINS));
    neighbours.filter(|(grain, neighbour)| *grain < neighbour.link & GRAIN_INDEX).map(
        move |(grain, Neighbour { history, link })| {
            let [(body, point), (other, piece)] = [grain, link & GRAIN_INDEX].map(|index| {
                let (address, body) = emitters[emitters.partition_point(|(_, body)| body.first <= index) - 1];
                (address, index - body.first)
            });
            let (friction_impulse, allowed_overlap) =
                if link & OVERLAPPING != 0 { (Vec3::ZERO, history.x) } else { (history, 0.0) };
            let state = if link & PUSHING != 0 { ContactState::ACTIVE } else { ContactState::INACTIVE };
            Contact { body, point, other, piece, friction_impulse, allowed_overlap, state, ..Contact::default() }
        },
    )
}

#[test]
fn the_cells_about_a_grain_have_a_bucket_each() {
    for count in (MIN_BUCKETS.ilog2()..31).map(|power| 1u32 << power) {
        let bucket = |cell: u32| {
            (cell % 3)
                .wrapping_add((cell / 3 % 3).wrapping_mul(CELL_STRIDES[0]))
                .wrapping_add((cell / 9).wrapping_mul(CELL_STRIDES[1]))
        };
        let buckets = std::collections::BTreeSet::from_iter((0..27).map(|cell| bucket(cell) % count));
        assert_eq!(buckets.len(), 27, "{count}");
    }
}
