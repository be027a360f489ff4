//! What a game leaves under way between two steps, to and from a snapshot's records: what touches what, and where kinematic bodies are
//! going.

use rustc_hash::FxHashMap;

use super::contacts::things;
use super::v2;
use crate::contact::Owner;
use crate::rigid::{BodyId, Motion};
use crate::world::events::{Bond, EventLog, Touch};
use crate::world::{Thing, World};

fn handle(owner: Owner) -> Thing {
    match owner {
        Owner::Rigid(id) => Thing::Body(id),
        Owner::Soft(id) => Thing::Soft(id),
        Owner::Emitter(id) => Thing::Emitter(id),
    }
}

pub fn save_touches(world: &World) -> Vec<v2::Touch> {
    let ranks =
        std::cell::LazyCell::new(|| FxHashMap::from_iter(things(world).map(|(rank, owner)| (handle(owner), rank))));
    let saved = world.events.touches.present.iter().map(|(&(bond, things), touch)| v2::Touch {
        things: things.map(|thing| ranks[&thing]),
        is_sensed: bond == Bond::Sensor,
        point: touch.point,
    });
    saved.collect()
}

/// None if `saved` names a thing that the world lacks.
pub fn to_event_log(world: &World, saved: &[v2::Touch]) -> Option<EventLog> {
    let handles =
        std::cell::LazyCell::new(|| FxHashMap::from_iter(things(world).map(|(rank, owner)| (rank, handle(owner)))));
    let mut log = EventLog::default();
    for &v2::Touch { things: [first, second], is_sensed, point } in saved {
        let things = [*handles.get(&first)?, *handles.get(&second)?];
        let user_data = [world.identify(things[0]).ok()?.1, world.identify(things[1]).ok()?.1];
        log.touches
            .present
            .insert((if is_sensed { Bond::Sensor } else { Bond::Contact }, things), Touch { point, user_data });
    }
    Some(log)
}

pub fn save_goals(world: &World) -> Vec<v2::Goal> {
    let ids = std::cell::LazyCell::new(|| Vec::from_iter(world.bodies.store.keys()));
    let saved = world
        .bodies
        .stops()
        .filter_map(|(id, center, rotation)| Some(v2::Goal { body: ids.binary_search(&id).ok()?, center, rotation }));
    saved.collect()
}

/// None if one is not of a kinematic body.
pub fn to_stops(world: &World, saved: &[v2::Goal]) -> Option<Vec<(BodyId, glam::Vec3, glam::Quat)>> {
    let bodies = std::cell::LazyCell::new(|| Vec::from_iter(world.bodies()));
    let stop = |&v2::Goal { body, center, rotation }: &v2::Goal| {
        let (id, def) = bodies.get(body)?;
        (def.motion() == Motion::Kinematic && center.is_finite() && rotation.is_normalized())
            .then_some((*id, center, rotation))
    };
    saved.iter().map(stop).collect()
}
