//! What touches what, and the events that each step's changes to that make.

use std::collections::BTreeMap;

use glam::Vec3;
use slotmap::SecondaryMap;

use super::observe::Observation;
use super::{Event, EventKind, Events, Impulse, Thing};
use crate::base::{Result, limits};
use crate::gpu::Spares;
use crate::kernel::{ImpulseSum, REPORTED};
use crate::rigid::BodyId;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bond {
    Contact,
    /// The second thing is in the first.
    Sensor,
}

#[derive(Clone, Copy)]
pub struct Touch {
    pub point: Vec3,
    pub user_data: [u64; 2],
}

type Key = (Bond, [Thing; 2]);

#[derive(Default)]
pub struct Touches {
    pub present: BTreeMap<Key, Touch>,
    pub events: Events,
    /// What points have given each rigid body that reports, since that was last drained.
    pub impulses: SecondaryMap<BodyId, Impulse>,
}

impl Events {
    fn add(&mut self, step: u64, (bond, things): Key, Touch { point, user_data }: Touch, began_with: Option<Vec3>) {
        let kind = match (bond, began_with) {
            (Bond::Contact, Some(_)) => EventKind::ContactBegan,
            (Bond::Contact, None) => EventKind::ContactEnded,
            (Bond::Sensor, Some(_)) => EventKind::SensorEntered,
            (Bond::Sensor, None) => EventKind::SensorLeft,
        };
        match self.events.len() < limits::EVENTS {
            true => self.events.push(Event {
                step,
                kind,
                things,
                user_data,
                point,
                impulse: began_with.unwrap_or_default(),
            }),
            false => self.lost += 1,
        }
    }
}

impl Touches {
    pub fn is_empty(&self) -> bool {
        self.present.is_empty()
    }

    /// The rigid bodies that touch anything, with repeats.
    pub fn bodies(&self) -> impl Iterator<Item = BodyId> {
        self.present
            .keys()
            .flat_map(|(_, things)| things)
            .filter_map(|thing| if let Thing::Body(id) = thing { Some(*id) } else { None })
    }

    fn end(&mut self, step: u64, has_ended: impl Fn(&Key) -> bool) {
        self.present
            .extract_if(.., |key, _| has_ended(key))
            .for_each(|(key, touch)| self.events.add(step, key, touch, None));
    }

    /// Ends the touches of the things that are gone.
    pub fn forget(&mut self, step: u64, is_gone: impl Fn(Thing) -> bool) {
        self.end(step, |(_, things)| things.iter().copied().any(&is_gone));
    }

    /// The logged impulses by their pairs of things, in order. Those on rigid bodies are also added to `impulses`.
    fn take_impulses(
        &mut self,
        seen: &mut Observation,
        spares: &mut Spares,
    ) -> Result<BTreeMap<[Thing; 2], ImpulseSum>> {
        let (sums, is_crowded) =
            seen.impulses.take().map(|logged| logged.finish(spares)).transpose()?.unwrap_or_default();
        self.events.crowded_steps += u64::from(is_crowded);
        let mut pairs = BTreeMap::<_, ImpulseSum>::new();
        for (names, sum) in sums {
            let [Some(&giver), Some(&taker)] = names.map(|name| seen.roster.named.get(&(name & !REPORTED))) else {
                continue;
            };
            pairs.entry([giver.min(taker), giver.max(taker)]).or_default().add(if giver < taker {
                sum
            } else {
                sum.reversed()
            });
        }
        for ([first, _], given) in &pairs {
            let Thing::Body(id) = *first else { continue };
            if let Some((&center, entry)) = seen.centers.get(&id).zip(self.impulses.entry(id)) {
                let taken = entry.or_default();
                taken.linear -= given.impulse();
                taken.angular -= given.moment_about(center);
            }
        }
        Ok(pairs)
    }

    /// Takes in the next step.
    pub fn follow(&mut self, mut seen: Observation, spares: &mut Spares) -> Result<()> {
        let mut now = BTreeMap::<Key, (Vec3, Vec3)>::new();
        for (things, sum) in self.take_impulses(&mut seen, spares)? {
            now.extend(sum.point().map(|point| ((Bond::Contact, things), (point, sum.impulse()))));
        }
        for touch in &seen.rigid {
            let key = (Bond::Contact, touch.ids.map(Thing::Body));
            if touch.impulse != Vec3::ZERO || (touch.is_close && self.present.contains_key(&key)) {
                now.insert(key, (touch.point, touch.impulse));
            }
        }
        now.extend(
            seen.sensed.iter().map(|&(ids, center)| ((Bond::Sensor, ids.map(Thing::Body)), (center, Vec3::ZERO))),
        );
        for surface in std::mem::take(&mut seen.surfaces) {
            let surface = surface.finish(spares)?;
            let [layers, collides_with] = surface.masks();
            let sensors =
                seen.sensors.iter().filter(|own| own.masks[0].meets(collides_with) && layers.meets(own.masks[1]));
            for sensor in sensors.filter(|sensor| surface.overlaps(&sensor.shape)) {
                now.insert(
                    (Bond::Sensor, [Thing::Body(sensor.id), Thing::Soft(surface.id())]),
                    (surface.center(), Vec3::ZERO),
                );
            }
        }
        let user_data = &seen.roster.user_data;
        self.forget(seen.step, |thing| !user_data.contains_key(&thing));
        // A rigid body that rests may be pushed by points that do not, and that is logged.
        let is_frozen = |things: &[Thing; 2]| match things {
            _ if things.iter().any(|thing| seen.absent.contains(thing)) => false,
            [_, Thing::Body(_)] => things.iter().all(|thing| seen.resting.contains(thing)),
            _ => things.iter().any(|thing| !matches!(thing, Thing::Body(_)) && seen.resting.contains(thing)),
        };
        self.end(seen.step, |key @ (bond, things)| {
            !now.contains_key(key) && (*bond == Bond::Sensor || !is_frozen(things))
        });
        for (key @ (_, things), (point, impulse)) in now {
            let touch = Touch { point, user_data: things.map(|thing| user_data[&thing]) };
            if self.present.insert(key, touch).is_none() {
                self.events.add(seen.step, key, touch, Some(impulse));
            }
        }
        Ok(())
    }
}
