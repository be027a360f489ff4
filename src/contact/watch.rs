//! What the CPU decides for a step from where the points were: which rigid bodies are engaged, what sleeps, and how many substeps
//! the next step takes.

use super::delayed_bounds::Region;
use super::layout::{Owner, contact_body};
use super::records::{ASLEEP, ContactBody, NEAR};
use super::sleep::is_switched_off;
use super::{Contacts, Crowd, Rest, Things, refinement};
use crate::base::Result;
use crate::forces::Environment;
use crate::geometry::Aabb;
use crate::rigid::{Engagement, TIME_TO_SLEEP};
use crate::soft::SoftBodies;

impl Contacts {
    /// Whether any soft body or emitter is watched, which needs the rigid bodies' trees to be fresh.
    pub fn has_tracked(&self) -> bool {
        !self.layout.tracked.is_empty()
    }

    /// Begins `step`, and says where points may push rigid bodies in it.
    pub fn begin_step(
        &mut self,
        step: u64,
        things: &Things<'_>,
        environment: &Environment,
        on_gpu: bool,
    ) -> Result<Engagement> {
        let (layout, dt) = (&self.layout, environment.dt());
        self.step = step;
        self.regions = self.delayed_bounds.regions(step, layout, things, &self.sleep.rests, dt)?;
        let watches_separation = on_gpu && layout.needs.only_soft_pairs && things.soft.layout().is_small_and_unforced;
        // A new body may spring out of the shape that it starts in.
        let near = (watches_separation && !layout.has_newcomers(step))
            .then(|| self.separation.near(&Vec::from_iter(self.regions.iter().map(|region| region.bounds))));
        self.crowd = near.as_ref().map_or(Crowd::ANY, |near| Crowd::of(near.len(), layout.tracked.len()));
        let near = near.into_iter().flatten().take_while(|_| self.crowd != Crowd::ANY);
        let near = Vec::from_iter(near.filter_map(|index| layout.address_of(layout.tracked[index].0)));
        if near != self.marked_near {
            for address in std::mem::replace(&mut self.marked_near, near.clone()).into_iter().chain(near) {
                let body = *contact_body(self.tables.table(), address);
                self.tables.update(address, &[ContactBody { flags: body.flags ^ NEAR, ..body }]);
            }
        }
        for (region, (owner, _)) in self.regions.iter_mut().zip(layout.tracked.iter()) {
            if is_switched_off(*owner, things) {
                *region = Region { bounds: Aabb::EMPTY, speed: 0.0, ..*region };
            }
        }
        let times = [step, step + 1].map(|step| step as f64 / environment.step_rate);
        self.sleep.settle(layout, &self.regions, things, times);
        Ok(self.engagement(things))
    }

    /// If rigid bodies have woken anything, or have not gone to sleep with it, says anew where points may push them.
    pub fn wake_touched(&mut self, things: &Things<'_>) -> Option<Engagement> {
        self.sleep.wake_touched(&self.layout, &self.regions, things).then(|| self.engagement(things))
    }

    pub fn any_asleep(&self) -> bool {
        self.sleep.any_asleep()
    }

    fn engagement(&self, things: &Things<'_>) -> Engagement {
        let layout = &self.layout;
        let pushes = |((owner, _), region): &(&(Owner, _), &Region)| {
            let is_pushing =
                !matches!(owner, Owner::Emitter(id) if !things.particles.emitters[*id].def.pushes_bodies());
            is_pushing && !region.bounds.is_empty() && !self.is_asleep(*owner)
        };
        let watched = layout.tracked.iter().zip(&self.regions).filter(|_| layout.needs.pushes_bodies);
        let mut pin_holders = layout.held.clone();
        if !pin_holders.is_empty() && self.any_asleep() {
            let awake = things.soft.bodies.iter().filter(|(id, _)| !self.is_asleep(Owner::Soft(*id)));
            pin_holders = awake.flat_map(|(_, body)| &body.holders).map(|(id, _)| *id).collect();
            pin_holders.retain(|id| layout.held.binary_search(id).is_ok());
        }
        Engagement { regions: watched.filter(pushes).map(|(_, region)| region.bounds).collect(), pin_holders }
    }

    /// Tells the kernels what sleeps in the step that is begun.
    pub fn publish_sleep(&mut self, soft: &mut SoftBodies) {
        for (&(owner, _), rest) in self.layout.tracked.iter().zip(&self.sleep.rests) {
            let Some(address) = self.layout.address_of(owner).filter(|_| rest.is_asleep || self.has_sleepers) else {
                continue;
            };
            let body = *contact_body(self.tables.table(), address);
            if body.has(ASLEEP) != rest.is_asleep {
                self.tables.update(address, &[ContactBody { flags: body.flags ^ ASLEEP, ..body }]);
                self.cpu.has_sleep_changed = true;
            }
            if let Owner::Soft(id) = owner {
                soft.set_asleep(id, rest.is_asleep);
            }
        }
        // A body that is no longer tracked cannot sleep.
        let are_all_tracked =
            self.layout.is_coupled() && self.layout.tracked.len() == self.layout.point_entries().len();
        if self.has_sleepers && !are_all_tracked {
            let strays = soft.bodies.iter().filter(|(id, body)| body.is_asleep && !self.is_asleep(Owner::Soft(*id)));
            Vec::from_iter(strays.map(|(id, _)| id)).into_iter().for_each(|id| soft.set_asleep(id, false));
        }
        self.has_sleepers = self.any_asleep();
        // What has just been switched off must first leave the trees that particles land on.
        let is_settled = |rest: &Rest| rest.is_asleep && rest.time >= TIME_TO_SLEEP;
        self.are_asleep = self.has_sleepers && are_all_tracked && self.sleep.rests.iter().all(is_settled);
    }

    /// Chooses the substeps of the next step from what is near in this one.
    pub fn refine(&mut self, things: &Things<'_>, environment: &Environment) {
        if !self.are_asleep {
            let needed = refinement::needed_rate(&self.layout, &self.regions, things, environment.gravity.length());
            self.refinement.update(needed, environment.dt());
        }
    }

    /// At most how many soft bodies may touch in the step that is begun. Only the GPU path looks.
    pub fn crowd(&self) -> Crowd {
        if self.are_asleep { Crowd::ANY } else { self.crowd }
    }

    /// Whether every soft body and all grains sleep in the step that is begun.
    pub fn are_asleep(&self) -> bool {
        self.are_asleep
    }

    /// Whether a thing slept in the last step.
    pub fn is_asleep(&self, owner: Owner) -> bool {
        self.sleep.rest(owner).is_some_and(|rest| rest.is_asleep)
    }

    /// Lets things sleep, or has the next step wake them all for good.
    pub fn set_sleep(&mut self, is_enabled: bool) {
        self.sleep.is_enabled = is_enabled;
    }

    /// Has the next step wake the things that reach into `bounds`.
    pub fn disturb(&mut self, bounds: &Aabb, environment: &Environment) {
        self.sleep.disturb(bounds, environment.dt());
    }

    /// Has the next step wake a thing. Gives the box that what it touches reaches into, if that is known.
    pub fn wake(&mut self, owner: Owner, environment: &Environment) -> Option<Aabb> {
        let rest = self.sleep.rest_mut(owner)?;
        rest.time = 0.0;
        rest.extent.map(|extent| extent.widened(environment.dt()))
    }
}
