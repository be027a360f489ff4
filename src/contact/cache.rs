//! What contact carries from one step to the next. Friction is warm-started, so a heap that lost this would settle.
//!
//! Each path keeps it in its own way. Both give and take it as a [`WarmStart`], which goes by the tables' addresses. A
//! [`ContactCache`] goes by stable ids instead, and so outlives edits and can be saved.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::layout::{Entry, Layout, Owner, contact_body};
use super::records::{Contact, ContactState, NODE, Pin};
use super::{Contacts, Extent, Rest};
use crate::base::{Error, Result};
use crate::gpu::{Arena, Patience, Quad};

#[derive(Clone, Default)]
pub struct WarmStart {
    /// For each accumulator, what contacts added to its point's velocity in the previous substep, or its pin's impulse.
    pub contact_velocities: Vec<Vec3>,
    /// In the order of their points' accumulators.
    pub contacts: Vec<Contact>,
}

/// The fields of a `Contact` that bear on the next step.
#[derive(Clone, Copy)]
pub struct CachedContact {
    pub owner: Owner,
    pub point: u32,
    pub other: Owner,
    pub piece: u32,
    /// In the previous substep (N·s).
    pub friction_impulse: Vec3,
    /// m.
    pub allowed_overlap: f32,
    pub normal: Vec3,
    pub is_active: bool,
}

#[derive(Clone, Copy)]
pub struct CachedPin {
    /// The soft body, and the slot of its node.
    pub owner: Owner,
    pub node: u32,
    pub holder: Owner,
    /// In the previous substep (N·s).
    pub impulse: Vec3,
}

#[derive(Clone, Default)]
pub struct ContactCache {
    pub contacts: Vec<CachedContact>,
    /// For each slot of a soft body or an emitter, what contacts added to its velocity in the previous substep (m/s).
    pub contact_velocities: Vec<(Owner, Vec<Vec3>)>,
    pub pins: Vec<CachedPin>,
    /// The bounds of the soft bodies and emitters at the start of each of the last two steps.
    pub bounds: Vec<(u64, Vec<(Owner, Extent)>)>,
    /// How long each has been still.
    pub rests: Vec<(Owner, Rest)>,
}

/// A soft body that has parted keeps the numbers of its vertices, and of its triangles and their sides. Its edges and a rope's segments
/// are numbered anew, and nothing is inside it any more.
pub struct Parted {
    pub owner: Owner,
    pub vertex_count: u32,
    pub piece_end: u32,
}

impl ContactCache {
    /// What still holds of a cache from `old` in the layout `new`.
    pub(super) fn converted(mut self, old: &Layout, new: &Layout, parted: &[Parted]) -> Self {
        for &Parted { owner, vertex_count, piece_end } in parted {
            self.contacts.retain(|own| {
                (own.owner != owner || own.point < vertex_count) && (own.other != owner || own.piece < piece_end)
            });
        }
        // Probes are numbered anew when their spacing changes.
        if old.needs.spacing != new.needs.spacing {
            self.contacts.retain(|contact| !matches!(contact.owner, Owner::Rigid(_)));
        }
        // The same force gives an impulse in proportion to the substep.
        if old.substeps != new.substeps {
            let velocities = self.contact_velocities.iter_mut().flat_map(|(_, each)| each);
            let impulses = self.contacts.iter_mut().map(|contact| &mut contact.friction_impulse);
            for impulse in velocities.chain(impulses).chain(self.pins.iter_mut().map(|pin| &mut pin.impulse)) {
                *impulse *= old.substeps as f32 / new.substeps as f32;
            }
        }
        self
    }
}

/// Each pin of a layout, after its soft body, node and holder.
pub fn pins_of<'a>(
    layout: &'a Layout,
    tables: &'a [Quad],
) -> impl DoubleEndedIterator<Item = ((Owner, u32, Owner), &'a Pin)> {
    Arena::slice::<Pin>(tables, layout.offsets.pins, layout.offsets.pin_count).iter().filter_map(|pin| {
        Some(((layout.entry_at(pin.body)?.owner, pin.node & !NODE, layout.entry_at(pin.holder)?.owner), pin))
    })
}

impl Contacts {
    /// What `step` would start from. On the GPU path this waits.
    pub(super) fn warm_start(&self, step: u64) -> Result<WarmStart> {
        let mut warm_start = match (&self.warm_start, &self.gpu) {
            (Some(waiting), _) => waiting.clone(),
            _ if self.cpu.ready_for == Some((self.layout.serial, step)) => {
                self.cpu.warm_start(&self.layout, self.tables.table())
            }
            (_, Some(gpu)) => {
                gpu.read_warm_start(&self.layout, self.tables.table(), step, Patience::Wait)?.unwrap_or_default()
            }
            _ => WarmStart::default(),
        };
        self.sort(&mut warm_start.contacts);
        Ok(warm_start)
    }

    /// Starts to read that, and says whether it has come.
    pub fn poll_cache(&self, step: u64) -> Result<bool> {
        let Some(gpu) = self.gpu.as_ref().filter(|_| self.warm_start.is_none()) else { return Ok(true) };
        match gpu.read_warm_start(&self.layout, self.tables.table(), step, Patience::Poll) {
            Err(Error::WouldWait) => Ok(false),
            read => read.map(|_| true),
        }
    }

    fn sort(&self, contacts: &mut [Contact]) {
        let list = |contact: &Contact| contact_body(self.tables.table(), contact.body).first_list + contact.point;
        contacts.sort_by_key(|contact| (list(contact), contact.body, contact.other, contact.piece));
    }

    /// The cache ahead of `step`, without its bounds and rests. On the GPU path this waits.
    pub(super) fn cached_contacts(&self, step: u64) -> Result<ContactCache> {
        let WarmStart { contact_velocities, contacts } = self.warm_start(step)?;
        let owner_at = |address| self.layout.entry_at(address).map(|entry| entry.owner);
        let cached_contact = |contact: &Contact| {
            Some(CachedContact {
                owner: owner_at(contact.body)?,
                point: contact.point,
                other: owner_at(contact.other)?,
                piece: contact.piece,
                friction_impulse: contact.friction_impulse,
                allowed_overlap: contact.allowed_overlap,
                normal: contact.normal,
                is_active: contact.is_active(),
            })
        };
        let cached_pin = |((owner, node, holder), pin): (_, &Pin)| {
            Some(CachedPin { owner, node, holder, impulse: *contact_velocities.get(pin.accumulator as usize)? })
        };
        let velocities_of = |entry: &Entry| {
            let own = contact_velocities.get(entry.accumulators.clone())?;
            own.iter().any(|velocity| *velocity != Vec3::ZERO).then(|| (entry.owner, own.to_vec()))
        };
        Ok(ContactCache {
            contacts: contacts.iter().filter_map(cached_contact).collect(),
            contact_velocities: self.layout.point_entries().iter().filter_map(velocities_of).collect(),
            pins: pins_of(&self.layout, self.tables.table()).filter_map(cached_pin).collect(),
            ..ContactCache::default()
        })
    }

    /// Has the next step start from `cache`, on whichever path. What the tables no longer hold is left out.
    pub(super) fn set_cached_contacts(&mut self, cache: &ContactCache) {
        self.cpu.ready_for = None;
        self.gpu.iter_mut().for_each(|gpu| gpu.ready_for = None);
        let is_empty = cache.contacts.is_empty() && cache.contact_velocities.is_empty() && cache.pins.is_empty();
        self.warm_start = (self.layout.is_coupled() && !is_empty).then(|| self.resolve(cache));
    }

    fn resolve(&self, cache: &ContactCache) -> WarmStart {
        let entries: FxHashMap<_, _> = self.layout.entries.iter().map(|entry| (entry.owner, entry)).collect();
        let mut contact_velocities = vec![Vec3::ZERO; self.layout.accumulator_count];
        for (owner, cached) in &cache.contact_velocities {
            let Some(entry) = entries.get(owner) else { continue };
            let own = contact_velocities[entry.accumulators.clone()].iter_mut();
            own.zip(cached).for_each(|(velocity, cached)| *velocity = *cached);
        }
        // One node may be pinned to one holder twice, so each key has a stack.
        let mut pins = FxHashMap::<_, Vec<Vec3>>::default();
        for pin in cache.pins.iter().rev() {
            pins.entry((pin.owner, pin.node, pin.holder)).or_default().push(pin.impulse);
        }
        for (key, pin) in pins_of(&self.layout, self.tables.table()) {
            let impulse = pins.get_mut(&key).and_then(Vec::pop);
            contact_velocities[pin.accumulator as usize] = impulse.unwrap_or_default();
        }
        let contact = |cached: &CachedContact| {
            let (own, other) = (entries.get(&cached.owner)?, entries.get(&cached.other)?);
            let is_sound = (cached.friction_impulse + cached.normal).is_finite() && cached.allowed_overlap >= 0.0;
            (is_sound && cached.point < own.point_count).then_some(Contact {
                body: own.address,
                point: cached.point,
                other: other.address,
                piece: cached.piece,
                friction_impulse: cached.friction_impulse,
                allowed_overlap: cached.allowed_overlap,
                normal: cached.normal,
                state: if cached.is_active { ContactState::ACTIVE } else { ContactState::INACTIVE },
                ..Contact::default()
            })
        };
        let mut contacts: Vec<_> = cache.contacts.iter().filter_map(contact).collect();
        self.sort(&mut contacts);
        WarmStart { contact_velocities, contacts }
    }

    /// All that `step` would start from. On the GPU path this waits.
    pub fn cache(&mut self, step: u64) -> Result<ContactCache> {
        let owners = self.layout.tracked.iter().map(|(owner, _)| *owner);
        let rests = owners.zip(self.sleep.rests.iter().copied()).collect();
        Ok(ContactCache { bounds: self.delayed_bounds.recent()?, rests, ..self.cached_contacts(step)? })
    }

    /// Has the next step start from `cache`, on whichever path. The tables must be prepared.
    pub fn set_cache(&mut self, cache: ContactCache) {
        self.set_cached_contacts(&cache);
        self.sleep.restore(&cache.rests);
        self.delayed_bounds.set_recent(cache.bounds);
    }

    /// Adds what `step` would start from: the last impulses, the times at rest, and each contact's friction, side and allowed overlap.
    pub fn hash(&self, step: u64, hasher: &mut xxhash_rust::xxh3::Xxh3) -> Result<()> {
        use bytemuck::bytes_of;
        let WarmStart { contact_velocities, contacts } = self.warm_start(step)?;
        // A world that has taken no step has none, which is the same as having zeros.
        for velocity in contact_velocities.iter().filter(|velocity| **velocity != Vec3::ZERO) {
            hasher.update(bytes_of(velocity));
        }
        for time in
            self.sleep.rests.iter().map(|rest| rest.time).chain([self.refinement.spare_time]).filter(|&time| time > 0.0)
        {
            hasher.update(bytes_of(&time));
        }
        for contact in &contacts {
            hasher.update(bytes_of(&[contact.point, contact.allowed_overlap.to_bits(), contact.is_active().into()]));
            hasher.update(bytes_of(&[contact.friction_impulse, contact.normal]));
        }
        Ok(())
    }

    /// Where the device has the contacts that `step` would start from, if it does.
    #[cfg(feature = "viewer")]
    pub fn on_device(&mut self, gpu: &crate::gpu::Gpu, step: u64) -> Result<Option<super::gpu::ContactList>> {
        let Some(state) = self.gpu.as_ref().filter(|_| self.warm_start.is_none()) else { return Ok(None) };
        state.list(gpu, &self.layout, &mut self.tables, step)
    }

    /// The position and the normal of each active contact of a soft body's vertex, ahead of `step`. On the GPU path this waits.
    #[cfg(feature = "viewer")]
    pub fn contacts(&self, step: u64, soft: &mut crate::soft::SoftBodies) -> Result<Vec<[Vec3; 2]>> {
        let points = super::cpu::ContactPoints {
            tables: self.tables.table(),
            nodes: soft.points.host()?,
            frames: soft.frames.host()?,
            grains: &Default::default(),
            node_contacts: &[],
            proxies: &self.proxies,
        };
        let contacts = self.warm_start(step)?.contacts.into_iter();
        let is_of_vertex = |contact: &Contact| {
            let body = points.body(contact.body);
            body.is_soft() && contact.point < body.vertex_count
        };
        let shown = contacts.filter(|contact| contact.is_active() && is_of_vertex(contact));
        let position = |contact: &Contact| points.load(points.body(contact.body), contact.point, 0.0).position;
        Ok(shown.map(|contact| [position(&contact), contact.normal]).collect())
    }
}
