//! Tearing and cutting.
//!
//! A spring breaks in the kernel that solves it, and bears nothing from then on. The host hears of that `DELAY` steps late, on both
//! paths, and then *parts* the body between two steps: it splits the nodes along the break, and makes the tables again. That takes only
//! the shape at rest, and the path that holds the points moves them, so nothing waits.

mod blade;
mod log;
mod notes;
pub(super) mod placing;
mod split;

use std::sync::Arc;

pub use blade::Blade;
use glam::Vec3;
pub(super) use log::Log;
pub(super) use notes::{Noted, Notes, SPRINGS_PER_NOTE, push_jobs};
use placing::Placing;
use split::Break;

use super::body::SoftBody;
use super::def::SOLIDS_DO_NOT_PART;
use super::transfer::Successor;
use super::{SoftBodies, SoftId};
use crate::base::{Error, Result, check, limits};
use crate::gpu::Gpu;
use crate::lanes::LANES;

/// Steps. The device may be this far behind.
pub(super) const DELAY: u64 = 2;

/// A spring that has broken or been cut.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tear {
    /// Whose it was.
    pub soft: SoftId,
    /// The steps that the world had taken when the body parted there. That is at most three after the spring broke.
    pub step: u64,
    /// The two points that it joined.
    pub points: [u32; 2],
    /// Midway between them, then (m).
    pub position: Vec3,
}

/// What the host knows of a body's tears.
#[derive(Clone, Default)]
pub struct Tearing {
    /// The step before which it is next to be parted, and that before which it last was.
    pub parts_at: Option<u64>,
    pub parted_at: u64,
    /// The springs that it is to be parted at, by their indices: those that had broken when the host heard of the first.
    pub noted: Vec<u32>,
    /// If there was no room to part it, the slots that the world then used.
    pub refused_at: Option<u64>,
}

impl SoftBody {
    pub fn room_warning(&self) -> Option<String> {
        self.tearing.refused_at.map(|_| {
            format!(
                "`{}` has no room to part where it is torn or cut, so its surface spans the gap: a world holds {} soft points, \
                 so use fewer",
                self.def.name,
                limits::SOFT_POINTS
            )
        })
    }
}

impl SoftBodies {
    /// The bodies that are to be parted before `step`. The tables must be prepared.
    pub fn due_to_part(&mut self, step: u64) -> Result<Vec<SoftId>> {
        self.receive_notes(step)?;
        self.collect_tears();
        let is_due = |&id: &SoftId| {
            let Tearing { parts_at, refused_at, .. } = self.bodies[id].tearing;
            parts_at.is_some_and(|at| at <= step) && refused_at.is_none_or(|slots| self.slots < slots)
        };
        Ok(self.layout().noted.iter().map(|noted| noted.id).filter(is_due).collect())
    }

    /// The bodies that their definitions cut before `step`, each with its blade. The tables must be prepared.
    pub fn due_to_cut(&self, step: u64, step_rate: f64) -> Vec<(SoftId, Blade)> {
        let cuts =
            self.layout().cutting.iter().flat_map(|&id| self.bodies[id].def.cuts.iter().map(move |cut| (id, cut)));
        cuts.filter(|(_, cut)| (cut.time * step_rate + 1e-6) as u64 == step).map(|(id, cut)| (id, cut.into())).collect()
    }

    /// Parts bodies where their springs are known to have broken, ahead of `step`. Their points are moved on `gpu`, or else on the host.
    pub fn part(&mut self, ids: &[SoftId], step: u64, gpu: Option<&Gpu>) -> Result<()> {
        let (mut successors, mut slots) = (Vec::new(), self.slots);
        for &id in ids {
            let broken = self.bodies[id].tearing.noted.clone();
            successors.extend(self.parted(id, &broken, None, step, &mut slots)?);
        }
        if successors.is_empty() { Ok(()) } else { self.succeed(successors, gpu) }
    }

    /// Parts a body where any spring has broken, and then cuts it. Gives the number of springs that are cut. On the GPU path this waits.
    pub fn cut(&mut self, id: SoftId, blade: &Blade, step: u64, gpu: Option<&Gpu>) -> Result<usize> {
        let body = self.bodies.get_mut(id).ok_or(Error::StaleHandle)?;
        check::that(body.topology.solid.is_none(), "cut", SOLIDS_DO_NOT_PART)?;
        blade.validate()?;
        body.tearing.noted = body.material_state(&self.frames.host()?[body.frames.clone()]).broken;
        if !body.tearing.noted.is_empty() {
            self.part(&[id], step, gpu)?;
        }
        let body = &self.bodies[id];
        let (origin, points) =
            (self.frames.host()?[body.frames.start].origin, &self.points.host()?[body.points.clone()]);
        let (position, normal) = blade.plane();
        let heights = Vec::from_iter(points.iter().map(|point| (origin - position + point.position).dot(normal)));
        let is_cut = |ends: [u32; 2]| {
            let [a, b] = ends.map(|end| (heights[end as usize], points[end as usize].position));
            (a.0 < 0.0) != (b.0 < 0.0) && blade.covers(origin + a.1.lerp(b.1, a.0 / (a.0 - b.0)))
        };
        // Broken springs are left only if there was no room to part at them.
        let is_parted = |spring: &u32| {
            is_cut(body.topology.springs[*spring as usize]) || body.tearing.noted.binary_search(spring).is_ok()
        };
        let springs = Vec::from_iter((0..body.topology.springs.len() as u32).filter(is_parted));
        if springs.len() == body.tearing.noted.len() || !body.def.enabled {
            return Ok(0);
        }
        let Some(successor) = self.parted(id, &springs, Some(&heights), step, &mut { self.slots })? else {
            return Ok(0);
        };
        self.succeed(vec![successor], gpu).map(|()| springs.len())
    }

    /// What a body becomes if it parts at these springs, unless a world of so many `slots` has no room for that. It adds to those.
    fn parted(
        &mut self,
        id: SoftId,
        broken: &[u32],
        heights: Option<&[f32]>,
        step: u64,
        slots: &mut u64,
    ) -> Result<Option<Successor>> {
        let old = &self.bodies[id];
        let (mut is_fixed, topology) = (vec![false; old.topology.node_count], &old.topology);
        old.pins.fixed_slots().for_each(|slot| is_fixed[slot as usize] = true);
        let mut is_held = is_fixed.clone();
        let pinned = old.pins.each.iter().flat_map(|pin| pin.slots.iter().copied());
        pinned.chain(old.attachments.iter().map(|own| own.slot)).for_each(|slot| is_held[slot as usize] = true);
        let cause = Break { topology, mass: old.mass, is_held, is_fixed, broken, heights };
        let parted = cause.part();
        let more_slots = (parted.torn.shares.len().next_multiple_of(LANES) - old.points.len()) as u64;
        if *slots + more_slots > limits::SOFT_POINTS {
            self.bodies[id].tearing.refused_at = Some(self.slots);
            return Ok(None);
        }
        *slots += more_slots;

        let placing = Some(Placing::new(&cause, &parted));
        let topology = Arc::new(old.intact.torn(parted.torn));
        let tearing = Tearing { parted_at: step, ..Tearing::default() };
        let mut body = SoftBody { topology, tearing, is_asleep: false, ..old.clone() };
        body.equip(None)?;
        self.log_tears(id, broken, step)?;
        Ok(Some(Successor { id, body, spring_sources: parted.spring_sources, placing }))
    }
}
