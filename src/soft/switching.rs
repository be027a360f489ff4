//! Has pins let go and take hold.
//!
//! To take hold, a pin must know where its nodes are. A program's edit waits for that. A track's does not: the pin takes hold `DELAY`
//! steps later, on both paths, where its nodes then were on the holder. One to the world stops them at once.

use super::pins::{Holder, HolderPose, PinState};
use super::records::Point;
use super::sample::Sample;
use super::tearing::DELAY;
use super::{SoftBodies, SoftId};
use crate::base::{Editor, Result};
use crate::geometry::DeformingMesh;
use crate::gpu::Mirror;
use crate::rigid::Bodies;

/// A pin that waits to hear where its nodes are.
pub struct Catch {
    soft: SoftId,
    pin: usize,
    holds_at: u64,
    sample: Sample,
    holder: Option<HolderPose<DeformingMesh>>,
}

/// Writes a node's inverse mass, and stops it. Its position stays.
fn stop_with(pool: &mut Mirror<Point>, node: usize, inverse_mass: f32) -> Result<()> {
    pool.patch(node, std::mem::offset_of!(Point, inverse_mass), bytemuck::bytes_of(&[inverse_mass, 0.0, 0.0, 0.0]))
}

impl PinState {
    /// Puts the nodes that ride where their mesh now is.
    fn catch_up(&mut self, origin: glam::Vec3, bodies: &Bodies) {
        let positions = Vec::from_iter(self.ride(origin, bodies, 0.0).into_iter().flatten());
        self.points.iter_mut().zip(positions).for_each(|(point, [now, _])| point.position = now);
    }
}

impl SoftBodies {
    /// Has each of a body's pins let go or take hold, as its definition says, ahead of `step`. Says whether any has.
    pub fn switch_pins(&mut self, id: SoftId, bodies: &Bodies, editor: Editor, step: u64) -> Result<bool> {
        let body = &mut self.bodies[id];
        let switched =
            (0..body.pins.each.len()).filter(|&index| body.should_hold(index) != body.pins.each[index].is_on());
        let switched = Vec::from_iter(switched);
        if switched.is_empty() {
            return Ok(false);
        }
        body.pins.note_first_holds();
        let holds_at = if editor == Editor::Track { step + DELAY } else { step };
        for index in switched {
            let pin = &mut self.bodies[id].pins.each[index];
            if pin.is_on() {
                self.release(id, index, bodies)?;
                continue;
            }
            pin.holds_at = Some(holds_at);
            pin.hold.holds = pin.holder == Holder::World;
            let (slots, holder) = (pin.slots.clone(), pin.holder.pose(bodies, DeformingMesh::clone));
            let sample = self.sample(id, slots)?;
            self.catches.push(Catch { soft: id, pin: index, holds_at, sample, holder });
        }
        self.receive_catches(step)?;
        self.take_hold(id, bodies, step).map(|()| true)
    }

    fn release(&mut self, id: SoftId, index: usize, bodies: &Bodies) -> Result<()> {
        let body = &mut self.bodies[id];
        let pin = &mut body.pins.each[index];
        let was_fixing = pin.is_fixing();
        pin.hold.holds = false;
        pin.holds_at = None;
        pin.catch_up(body.pins.origin, bodies);
        for (place, &slot) in pin.slots.iter().enumerate().filter(|_| was_fixing) {
            let inverse_mass = (body.mass * body.topology.rest()[slot as usize].w).recip();
            let node = body.points.start + slot as usize;
            match pin.holder {
                Holder::World => stop_with(&mut self.points, node, inverse_mass)?,
                _ => self.points.write(node, &[Point { inverse_mass, ..pin.points[place] }])?,
            }
        }
        Ok(())
    }

    /// Has those of a body's pins take hold that are due by `step`. Two may share a node, so the nodes of all that hold are written.
    pub fn take_hold(&mut self, id: SoftId, bodies: &Bodies, step: u64) -> Result<()> {
        let body = &mut self.bodies[id];
        for pin in &mut body.pins.each {
            pin.hold.holds |= pin.holds_at.take_if(|at| *at <= step).is_some();
            if pin.is_fixing() && pin.holder == Holder::World {
                pin.slots
                    .iter()
                    .try_for_each(|&slot| stop_with(&mut self.points, body.points.start + slot as usize, 0.0))?;
            } else if pin.is_fixing() {
                pin.catch_up(body.pins.origin, bodies);
                pin.write(&mut self.points, body.points.start)?;
            }
        }
        body.follow_pins();
        self.catching.retain(|&other| other != id);
        self.catching.extend(body.pins.each.iter().any(|pin| pin.holds_at.is_some()).then_some(id));
        Ok(())
    }

    /// Takes in the places of the pins that are due by the start of `step`. Only a later `step` waits, or a program's edit.
    pub fn receive_catches(&mut self, step: u64) -> Result<()> {
        for Catch { soft, pin, holds_at, sample, holder } in self.catches.extract_if(.., |own| own.holds_at <= step) {
            let pins = self.bodies.get_mut(soft).map(|body| &mut body.pins);
            let Some(pins) = pins.filter(|pins| pins.each[pin].holds_at == Some(holds_at)) else { continue };
            let (origin, positions) = sample.finish()?;
            pins.each[pin].place(origin, &positions, holder);
            // A rigid holder does not keep the origin still.
            if !matches!(pins.each[pin].holder, Holder::Rigid(_)) {
                pins.origin = origin;
            }
        }
        Ok(())
    }

    /// The bodies that have a pin which is to [take hold](Self::take_hold) before `step`.
    pub fn due_to_hold(&mut self, step: u64) -> Result<Vec<SoftId>> {
        self.receive_catches(step)?;
        self.catching.retain(|&id| self.bodies.contains_key(id));
        let is_due =
            |id: &SoftId| self.bodies[*id].pins.each.iter().any(|pin| pin.holds_at.is_some_and(|at| at <= step));
        Ok(self.catching.iter().copied().filter(is_due).collect())
    }

    /// Has just these pins wait, each by its body, its index and its step. Their places are known.
    pub fn restore_catches(&mut self, catches: impl IntoIterator<Item = (SoftId, usize, u64)>) {
        self.catches.clear();
        self.catching.clear();
        self.bodies.values_mut().flat_map(|body| &mut body.pins.each).for_each(|pin| pin.holds_at = None);
        for (id, pin, step) in catches {
            self.bodies[id].pins.each[pin].holds_at = Some(step);
            self.catching.push(id);
        }
        self.catching.dedup();
    }
}
