//! Contacts that begin and end, and things that enter and leave sensors.
//!
//! `observe` notes what each step shows. On the GPU path part of that comes two steps later, so a step's `Observation` waits in a queue
//! until it is whole, and `touches` then compares it with what touched before. So the events and their order do not depend on when they
//! are drained, nor on how far behind the device is.

mod observe;
mod touches;

use std::collections::VecDeque;
use std::sync::Arc;

use glam::Vec3;
use observe::{Observation, Roster};
use serde::{Deserialize, Serialize};
pub(super) use touches::{Bond, Touch, Touches};

use super::World;
use crate::base::{Result, check};
use crate::particles::EmitterId;
use crate::rigid::BodyId;
use crate::soft::SoftId;

/// Names anything that can touch or be touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Thing {
    /// A rigid body.
    Body(BodyId),
    /// A soft body.
    Soft(SoftId),
    /// An emitter whose particles push.
    Emitter(EmitterId),
}

/// What an [`Event`] tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// Two things have begun to push each other.
    ContactBegan,
    /// They have parted, or one is switched off or removed.
    ContactEnded,
    /// The second thing has entered the first, which is a sensor.
    SensorEntered,
    /// It has left, or one is switched off or removed.
    SensorLeft,
}

/// A change in what touches what.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// The step that it happened in, from 0.
    pub step: u64,
    /// What happened.
    pub kind: EventKind,
    /// A sensor comes first, and else they are in the order of their handles. At an end, either may have been removed.
    pub things: [Thing; 2],
    /// The `user_data` of each.
    pub user_data: [u64; 2],
    /// The middle of the contact, or of what is in the sensor (m). At an end it is where that last was.
    pub point: Vec3,
    /// What the first gave the second in the step in which their contact began (N·s). It is zero for any other kind.
    pub impulse: Vec3,
}

/// The events since they were last drained.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Events {
    /// By step. In a step the ends come before the beginnings, contacts before sensors, and each by its things.
    pub events: Vec<Event>,
    /// How many did not fit, since the queue holds [`limits::EVENTS`](crate::limits::EVENTS).
    pub lost: u64,
    /// The steps in which some contacts of soft bodies or grains were left out, since the device had no room for so many pairs.
    pub crowded_steps: u64,
}

/// What soft bodies and particles have given a rigid body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Impulse {
    /// N·s.
    pub linear: Vec3,
    /// About its centre of mass (N·m·s).
    pub angular: Vec3,
}

#[derive(Default)]
pub(super) struct EventLog {
    roster: Option<Arc<Roster>>,
    /// Of the step that is begun.
    begun: Option<Observation>,
    /// Of the finished steps that are not yet taken in, oldest first.
    waiting: VecDeque<Observation>,
    pub touches: Touches,
}

impl World {
    /// Takes the events of the things that have `report_contacts`, and of the sensors. It does not wait, so on the GPU path those of the
    /// last two steps may be left for a later call, unless [`wait`](Self::wait) comes first.
    pub fn drain_events(&mut self) -> Events {
        std::mem::take(&mut self.events.touches.events)
    }

    /// Takes the sum of what soft bodies, their pins and the particles that push have given a body since this was last called. The body
    /// may be dynamic, kinematic or static, and must have `report_contacts`. It is as late as [`drain_events`](Self::drain_events).
    pub fn drain_impulse(&mut self, id: BodyId) -> Result<Impulse> {
        check::that(
            self.body_def(id)?.report_contacts,
            "report_contacts",
            "must be set for its impulses to be summed",
        )?;
        Ok(self.events.touches.impulses.remove(id).unwrap_or_default())
    }

    /// The `name` and the `user_data` of a thing.
    pub fn identify(&self, thing: Thing) -> Result<(&str, u64)> {
        match thing {
            Thing::Body(id) => self.body_def(id).map(|def| (&*def.name, def.user_data)),
            Thing::Soft(id) => self.soft_def(id).map(|def| (&*def.name, def.user_data)),
            Thing::Emitter(id) => self.emitter_def(id).map(|def| (&*def.name, def.user_data)),
        }
    }

    /// Takes in the steps before `end`. The device has finished those that are two steps back.
    pub(super) fn receive_events(&mut self, end: u64) -> Result<()> {
        while let Some(observation) = self.events.waiting.pop_front_if(|own| own.step < end || own.is_whole) {
            self.events.touches.follow(observation, &mut self.systems.event_spares)?;
        }
        Ok(())
    }

    /// Takes in all steps, and ends the touches of what has been removed since. On the GPU path this waits.
    pub(super) fn settle_events(&mut self) -> Result<()> {
        self.receive_events(u64::MAX)?;
        let mut touches = std::mem::take(&mut self.events.touches);
        touches.forget(self.steps, |thing| self.identify(thing).is_err());
        self.events.touches = touches;
        Ok(())
    }
}
