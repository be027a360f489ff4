//! The contact cache, to and from a snapshot's records: things by their order, and a rigid mesh's triangles by theirs.

use rustc_hash::FxHashMap;

use super::v2::{self, Contact, ContactVelocities, Contacts, Pin, StepBounds, Thing};
use crate::base::Result;
use crate::collision::triangle_offsets;
use crate::contact::{CachedContact, CachedPin, ContactCache, Extent, Owner, Refinement, Rest};
use crate::geometry::Aabb;
use crate::world::World;

/// Each thing by its order and by its handle.
pub fn things(world: &World) -> impl Iterator<Item = (Thing, Owner)> {
    let bodies = (0..).map(Thing::Body).zip(world.bodies.store.keys().map(Owner::Rigid));
    let emitters = (0..).map(Thing::Emitter).zip(world.systems.particles.emitters.keys().map(Owner::Emitter));
    let soft_bodies = (0..).map(Thing::Soft).zip(world.systems.soft.bodies.keys().map(Owner::Soft));
    bodies.chain(emitters).chain(soft_bodies)
}

/// Translates the pieces of rigid meshes and tori, which the cache knows by their offsets in a tree.
struct Pieces<'a> {
    world: &'a World,
    /// Makes a key and its value of a triangle and its offset.
    entry: fn(u32, u32) -> (u32, u32),
    /// A table for each body that has been asked about. It is empty if the body is all one piece.
    tables: FxHashMap<Owner, FxHashMap<u32, u32>>,
}

impl<'a> Pieces<'a> {
    fn to_triangles(world: &'a World) -> Self {
        Self { world, entry: |triangle, offset| (offset, triangle), tables: FxHashMap::default() }
    }

    fn to_offsets(world: &'a World) -> Self {
        Self { world, entry: |triangle, offset| (triangle, offset), tables: FxHashMap::default() }
    }

    fn translate(&mut self, owner: Owner, piece: u32) -> Option<u32> {
        let Owner::Rigid(id) = owner else { return Some(piece) };
        let table = self.tables.entry(owner).or_insert_with(|| {
            let offsets = triangle_offsets(&self.world.bodies.store[id].properties.def.shape);
            (0..).zip(offsets).map(|(triangle, offset)| (self.entry)(triangle, offset)).collect()
        });
        if table.is_empty() { Some(piece) } else { table.get(&piece).copied() }
    }
}

/// What the cache holds of things that have been removed is left out.
pub fn save(world: &mut World) -> Result<Contacts> {
    let cache = world.systems.contacts.cache(world.steps)?;
    let things: FxHashMap<Owner, Thing> = things(world).map(|(thing, owner)| (owner, thing)).collect();
    let thing = |owner: Owner| things.get(&owner).copied();
    let mut pieces = Pieces::to_triangles(world);
    let contact = |cached: CachedContact| {
        Some(Contact {
            thing: thing(cached.owner)?,
            point: cached.point,
            other: thing(cached.other)?,
            piece: pieces.translate(cached.other, cached.piece)?,
            normal: cached.normal,
            friction_impulse: cached.friction_impulse,
            allowed_overlap: cached.allowed_overlap,
            is_active: cached.is_active,
        })
    };
    let velocities = |(owner, velocities)| Some(ContactVelocities { thing: thing(owner)?, velocities });
    let pin = |CachedPin { owner, node, holder, impulse }| {
        Some(Pin { soft_body: thing(owner)?, slot: node, holder: thing(holder)?, impulse })
    };
    let extent = |(owner, Extent { bounds, speed })| {
        Some(v2::Extent { thing: thing(owner)?, bounds: [bounds.min, bounds.max], speed })
    };
    let bounds =
        |(step, extents): (u64, Vec<_>)| StepBounds { step, extents: extents.into_iter().filter_map(extent).collect() };
    let rest = |(owner, Rest { time, anchor, extent, is_asleep })| {
        let extent = extent.map(|Extent { bounds, speed }| ([bounds.min, bounds.max], speed));
        Some(v2::Rest { thing: thing(owner)?, time, anchor: [anchor.min, anchor.max], extent, is_asleep })
    };
    let Refinement { doublings, spare_time } = world.systems.contacts.refinement;
    Ok(Contacts {
        rests: cache.rests.into_iter().filter_map(rest).collect(),
        refinement: v2::Refinement { doublings, spare_time },
        contacts: cache.contacts.into_iter().filter_map(contact).collect(),
        velocities: cache.contact_velocities.into_iter().filter_map(velocities).collect(),
        pins: cache.pins.into_iter().filter_map(pin).collect(),
        bounds: cache.bounds.into_iter().map(bounds).collect(),
    })
}

/// None if `saved` names a thing that the world lacks. A contact with a triangle that a mesh lacks is left out: the
/// mesh may have been repaired in another way.
pub fn to_cache(world: &World, saved: &Contacts) -> Option<ContactCache> {
    let owners: FxHashMap<Thing, Owner> = things(world).collect();
    let owner = |thing: Thing| owners.get(&thing).copied();
    let (mut contacts, mut pieces) = (Vec::with_capacity(saved.contacts.len()), Pieces::to_offsets(world));
    for saved in &saved.contacts {
        let (own, other) = (owner(saved.thing)?, owner(saved.other)?);
        contacts.extend(pieces.translate(other, saved.piece).map(|piece| CachedContact {
            owner: own,
            point: saved.point,
            other,
            piece,
            friction_impulse: saved.friction_impulse,
            allowed_overlap: saved.allowed_overlap,
            normal: saved.normal,
            is_active: saved.is_active,
        }));
    }
    let velocities = |saved: &ContactVelocities| Some((owner(saved.thing)?, saved.velocities.clone()));
    let pin = |&Pin { soft_body, slot, holder, impulse }: &Pin| {
        Some(CachedPin { owner: owner(soft_body)?, node: slot, holder: owner(holder)?, impulse })
    };
    let extent = |&v2::Extent { thing, bounds: [min, max], speed }: &v2::Extent| {
        Some((owner(thing)?, Extent { bounds: Aabb { min, max }, speed }))
    };
    let bounds = |saved: &StepBounds| Some((saved.step, saved.extents.iter().map(extent).collect::<Option<_>>()?));
    let rest = |&v2::Rest { thing, time, anchor: [min, max], extent, is_asleep }: &v2::Rest| {
        let extent = extent.map(|([min, max], speed)| Extent { bounds: Aabb { min, max }, speed });
        Some((owner(thing)?, Rest { time, anchor: Aabb { min, max }, extent, is_asleep }))
    };
    Some(ContactCache {
        rests: saved.rests.iter().map(rest).collect::<Option<_>>()?,
        contacts,
        contact_velocities: saved.velocities.iter().map(velocities).collect::<Option<_>>()?,
        pins: saved.pins.iter().map(pin).collect::<Option<_>>()?,
        bounds: saved.bounds.iter().map(bounds).collect::<Option<_>>()?,
    })
}
