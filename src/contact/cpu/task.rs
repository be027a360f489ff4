//! The contacts of some contact points of one body. A thread finds, measures and solves those together.

use glam::Vec3;

use super::find::Key;
use super::points::{corners, edge_of, side_of};
use super::states::{Pushes, States, chunk_of};
use crate::collision::MESH;
use crate::contact::layout::contact_body;
use crate::contact::liquid::Substance;
use crate::contact::proxies::Proxies;
use crate::contact::records::*;
use crate::gpu::shared::shared_enum;
use crate::gpu::{Address, Quad};
use crate::lanes::LANES;

/// The most contact points in a task.
pub const TASK_POINTS: usize = 128;
/// A contact looks for its pairing among this many of the last.
const RECENT_PAIRINGS: usize = 16;

shared_enum! {
    /// What a contact's point or edge is against. Those of one kind are measured eight at a time.
    pub struct Against {
        const SOFT_TRIANGLE = 0;
        const SOFT_EDGE = 1;
        const MESH_TRIANGLE = 2;
        const ROUNDED_BOX = 3;
    }
}

impl Against {
    pub fn index(self) -> u8 {
        self.0 as u8
    }
}

// The bits of `Pairing::flags`.
pub const REMEMBERS_SIDE: u32 = 1;
/// The first or the second side has only its outer side.
pub const OWN_CLOSED: u32 = 2;
pub const OTHER_CLOSED: u32 = 4;
/// It is a grain's with a soft body, and so counts for more while it closes fast.
pub const URGENT: u32 = 8;
pub const EXITING: u32 = 16;
/// The second side does not feel it.
pub const ONE_WAY: u32 = 32;
/// The first or the second side is a proxy.
pub const OWN_RIGID: u32 = 64;
pub const OTHER_RIGID: u32 = 128;
/// The first side is a liquid, and `friction` is its `Substance::cling`.
pub const VISCOUS: u32 = 256;

/// What a task's contacts of one kind with one body have in common.
#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Pairing {
    /// The second side's thickness or rounding (m).
    pub other_radius: f32,
    /// The pair's coefficients.
    pub friction: f32,
    pub restitution: f32,
    pub flags: u32,
    /// Of a rigid side.
    pub proxy: u32,
    pub against: Against,
    other: Address,
    spare: u32,
}

/// What is looked up for a contact once in a search.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Link {
    /// The state indices of the first side's points and then the second's. If that is a proxy, the first's fill them all.
    pub points: [u32; 4],
    /// For the edges of closed bodies, the third corners of their triangles.
    pub thirds: [u32; 2],
    /// Its index in the task.
    pub pairing: u32,
}

/// An active contact's part in a proxy's sums.
#[derive(Clone, Copy)]
pub struct ProxyPush {
    pub proxy: u32,
    pub linear: Vec3,
    pub angular: Vec3,
}

#[derive(Default)]
pub struct Task {
    pub job: Job,
    /// What the search has found.
    pub keys: Vec<Key>,
    /// Whether any of those is of a vertex that is inside a closed body.
    pub has_exits: bool,
    /// In the order of their keys.
    pub contacts: Vec<Contact>,
    /// Those of the search before. It is kept for its memory.
    previous: Vec<Contact>,
    pub links: Vec<Link>,
    pub pairings: Vec<Pairing>,
    /// The `index` of what each is against, apart from the links for the cache's sake.
    pub kinds: Vec<u8>,
    /// The proxies that its points are against.
    pub proxies: Vec<u32>,
    /// How far any two of its contacts' points may have closed since the search (m). It is `None` until they are first measured.
    pub travel: Option<f32>,
    /// For each contact, the `travel` before which it cannot touch, and is not measured.
    pub clear_until: Vec<f32>,
    /// The contacts that are to be measured in this substep, by what they are against.
    pub due: [Vec<u32>; Against::ALL.len()],
    /// Those that are active. `pushes` has one for each, and `proxy_pushes` for each that has a rigid side.
    pub active: Vec<u32>,
    pub pushes: Pushes,
    pub proxy_pushes: Vec<ProxyPush>,
    /// Those that are impacts to be reported, each with its speed (m/s).
    pub impacts: Vec<(u32, f32)>,
}

/// Gathers small numbers that come in many repeats.
struct Distinct<'a> {
    recent: [u32; 64],
    all: &'a mut Vec<u32>,
}

impl<'a> Distinct<'a> {
    fn new(all: &'a mut Vec<u32>) -> Self {
        all.clear();
        Self { recent: [u32::MAX; 64], all }
    }

    #[inline(always)]
    fn add(&mut self, number: u32) {
        if std::mem::replace(&mut self.recent[number as usize % 64], number) != number {
            self.all.push(number);
        }
    }

    fn finish(self) {
        self.all.sort_unstable();
        self.all.dedup();
    }
}

impl Pairing {
    fn new(tables: &[Quad], proxies: &Proxies, Key { body, point, other, piece }: Key) -> Self {
        let (own, theirs) = (contact_body(tables, body), contact_body(tables, other));
        let is_one_sided = body != other && own.is_soft();
        let rigid = [own, theirs].into_iter().find(|body| body.kind == BodyKind::RIGID);
        Self {
            other_radius: theirs.radius,
            friction: match piece & BURIED {
                _ if own.has(LIQUID) => Substance::of(tables, body).cling * f32::from(theirs.sqrt_friction > 0.0),
                0 => own.sqrt_friction * theirs.sqrt_friction,
                _ => 0.0,
            },
            restitution: 0.5 * (own.restitution + theirs.restitution),
            flags: flags(&[
                (REMEMBERS_SIDE, remembers_side(own, theirs)),
                (OWN_CLOSED, is_one_sided && own.has(CLOSED)),
                (OTHER_CLOSED, is_one_sided && theirs.has(CLOSED)),
                (URGENT, own.kind == BodyKind::GRAINS && theirs.is_soft()),
                (VISCOUS, own.has(LIQUID)),
                (EXITING, piece & BURIED != 0),
                (ONE_WAY, !own.has(PUSHES) || theirs.has(ASLEEP)),
                (OWN_RIGID, own.kind == BodyKind::RIGID),
                (OTHER_RIGID, theirs.kind == BodyKind::RIGID),
            ]),
            proxy: rigid.map_or(0, |body| proxies.numbers[body.first as usize]),
            against: match theirs.kind {
                BodyKind::RIGID if theirs.shape == MESH => Against::MESH_TRIANGLE,
                BodyKind::RIGID => Against::ROUNDED_BOX,
                _ if own.is_edge(point) => Against::SOFT_EDGE,
                _ => Against::SOFT_TRIANGLE,
            },
            other,
            spare: 0,
        }
    }

    /// Whether it serves for a contact of the body `own`.
    #[inline(always)]
    fn serves(&self, own: &ContactBody, key: Key) -> bool {
        self.other == key.other
            && (self.against == Against::SOFT_EDGE) == own.is_edge(key.point)
            && (self.flags & EXITING == 0) == (key.piece & BURIED == 0)
    }
}

impl Link {
    #[inline(always)]
    fn new(
        tables: &[Quad],
        states: &States,
        Key { body, point, other, piece }: Key,
        pairings: &[Pairing],
        pairing: usize,
    ) -> Self {
        let (own, theirs, Pairing { flags, against, .. }) =
            (contact_body(tables, body), contact_body(tables, other), pairings[pairing]);
        let (own_state, their_state) =
            (|point| states.request(body, own, point), |point| states.request(other, theirs, point));
        let mut thirds = [0; 2];
        let points = match against {
            Against::SOFT_EDGE => {
                let ([a, b, own_third], [c, d, their_third]) =
                    (edge_of(tables, own, point), side_of(tables, theirs, piece));
                thirds[0] = if flags & OWN_CLOSED != 0 { own_state(own_third) } else { 0 };
                thirds[1] = if flags & OTHER_CLOSED != 0 { their_state(their_third) } else { 0 };
                [own_state(a), own_state(b), their_state(c), their_state(d)]
            }
            Against::SOFT_TRIANGLE => {
                let [a, b, c] = corners(tables, theirs, piece & !(BURIED | TANGLED));
                [own_state(point), their_state(a), their_state(b), their_state(c)]
            }
            _ => [own_state(point); 4],
        };
        Self { points, thirds, pairing: pairing as u32 }
    }
}

impl Task {
    pub fn new(job: Job) -> Self {
        Self { job, ..Self::default() }
    }

    /// The bodies that its contacts are between, with repeats.
    pub fn bodies(&self) -> impl Iterator<Item = Address> {
        self.pairings.iter().map(|pairing| pairing.other).chain(self.pairings.first().map(|_| self.job.body))
    }

    /// The contacts that it has the memory for.
    pub fn capacity(&self) -> usize {
        self.contacts.capacity().min(self.previous.capacity())
    }

    /// Replaces the contacts with those of its `keys`. One that was there before keeps its friction, its side and its allowed
    /// overlap.
    pub fn replace_contacts(&mut self, tables: &[Quad], proxies: &Proxies, states: &States) {
        self.keys.sort_unstable_by_key(Key::order);
        std::mem::swap(&mut self.contacts, &mut self.previous);
        self.contacts.clear();
        self.links.clear();
        self.kinds.clear();
        self.pairings.clear();
        let (own, mut chunks) = (contact_body(tables, self.job.body), Distinct::new(&mut self.pushes.chunks));
        let mut earlier = self.previous.iter().peekable();
        for &key @ Key { body, point, other, piece } in &self.keys {
            while earlier.next_if(|contact| Key::of(contact).order() < key.order()).is_some() {}
            let new = Contact { body, point, other, piece, allowed_overlap: FAR, ..Contact::default() };
            self.contacts.push(earlier.next_if(|contact| Key::of(contact) == key).copied().unwrap_or(new));
            let mut recent = (0..self.pairings.len()).rev().take(RECENT_PAIRINGS);
            let pairing = recent.find(|&index| self.pairings[index].serves(own, key)).unwrap_or_else(|| {
                self.pairings.push(Pairing::new(tables, proxies, key));
                self.pairings.len() - 1
            });
            let link = self.links.push_mut(Link::new(tables, states, key, &self.pairings, pairing));
            link.points.into_iter().for_each(|point| chunks.add(chunk_of(point)));
            self.kinds.push(self.pairings[pairing].against.index());
        }
        chunks.finish();
        self.proxies.clear();
        self.proxies.extend(self.pairings.iter().filter(|own| own.flags & OTHER_RIGID != 0).map(|own| own.proxy));
        self.proxies.sort_unstable();
        self.proxies.dedup();
        self.keys.clear();
        self.travel = None;
        self.clear_until.clear();
        self.clear_until.resize(self.contacts.len().next_multiple_of(LANES), f32::NEG_INFINITY);
    }
}
