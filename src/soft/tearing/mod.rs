//! Tearing and cutting.
//!
//! A spring breaks in the kernel that solves it, and bears nothing from then on. The host hears of that `DELAY` steps late, on both
//! paths, and then *parts* the body between two steps: it splits the nodes along the break, and makes the tables again.

mod blade;
mod notes;
mod placing;
mod split;

use std::sync::Arc;

pub use blade::Blade;
use glam::Vec3;
pub(super) use notes::{Notes, push_jobs};
use split::Break;

use super::body::SoftBody;
use super::def::SOLIDS_DO_NOT_PART;
use super::records::Point;
use super::{MaterialState, SoftBodies, SoftId};
use crate::base::{Error, Result, check, limits};
use crate::lanes::LANES;

/// Steps. The device may be this far behind.
const DELAY: u64 = 2;

/// A spring that has broken or been cut.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tear {
    /// Whose it was.
    pub soft: SoftId,
    /// The steps that the world had taken when the body parted there. That is at most two after the spring broke.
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
    /// If there was no room to part it, the slots that the world then used.
    pub refused_at: Option<u64>,
    /// Those that have not been drained.
    pub tears: Vec<Tear>,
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
    /// The bodies that are to be parted before `step`, and those that are to be cut, each with its blade. The tables must be prepared.
    pub fn due_to_part(&mut self, step: u64, step_rate: f64) -> Result<Vec<(SoftId, Option<Blade>)>> {
        self.receive_notes(step)?;
        let (layout, mut due) = (self.layout(), Vec::new());
        for &id in layout.noted.chunk_by(PartialEq::eq).map(|own| &own[0]) {
            let Tearing { parts_at, refused_at, .. } = self.bodies[id].tearing;
            let is_due = parts_at.is_some_and(|at| at <= step) && refused_at.is_none_or(|slots| self.slots < slots);
            due.extend(is_due.then_some((id, None)));
        }
        for &id in &layout.cutting {
            let cuts = self.bodies[id].def.cuts.iter().filter(|cut| (cut.time * step_rate + 1e-6) as u64 == step);
            due.extend(cuts.map(|cut| (id, Some(cut.into()))));
        }
        Ok(due)
    }

    /// Parts a body where its springs have broken, ahead of `step`, and then cuts it if there is a `blade`. Gives the springs that were
    /// cut. On the GPU path this waits.
    pub fn part(&mut self, id: SoftId, blade: Option<&Blade>, step: u64) -> Result<usize> {
        let body = self.bodies.get(id).ok_or(Error::StaleHandle)?;
        check::that(body.topology.solid.is_none(), "cut", SOLIDS_DO_NOT_PART)?;
        blade.map_or(Ok(()), Blade::validate)?;
        let is_enabled = body.def.enabled;
        self.part_along(id, None, step)?;
        if blade.is_some() && is_enabled { self.part_along(id, blade, step) } else { Ok(0) }
    }

    /// Gives the number of springs that it parts at: those that pass through the `blade`, or else those that have broken.
    fn part_along(&mut self, id: SoftId, blade: Option<&Blade>, step: u64) -> Result<usize> {
        let old = &self.bodies[id];
        let (frames, points) = (&self.frames.host()?[old.frames.clone()], &self.points.host()?[old.points.clone()]);
        let (origin, state, topology) = (frames[0].origin, old.material_state(frames), &old.topology);
        let heights = blade.map(|blade| {
            let (position, normal) = blade.plane();
            Vec::from_iter(points.iter().map(|point| (origin - position + point.position).dot(normal)))
        });
        let mut broken = state.broken.clone();
        if let (Some(blade), Some(heights)) = (blade, &heights) {
            let is_cut = |&spring: &u32| {
                let [a, b] =
                    topology.springs[spring as usize].map(|end| (heights[end as usize], points[end as usize].position));
                (a.0 < 0.0) != (b.0 < 0.0) && blade.covers(origin + a.1.lerp(b.1, a.0 / (a.0 - b.0)))
            };
            broken.extend((0..topology.springs.len() as u32).filter(is_cut));
            broken.sort_unstable();
            broken.dedup();
        }
        if broken.len() == if blade.is_some() { state.broken.len() } else { 0 } {
            if blade.is_none() {
                self.bodies[id].tearing.parts_at = None;
                self.bodies[id].tearing.parted_at = step;
            }
            return Ok(0);
        }
        let mut is_held = Vec::from_iter(points.iter().map(|point| point.inverse_mass == 0.0));
        let pinned = old.pins.each.iter().flat_map(|pin| pin.slots.iter().copied());
        pinned.chain(old.attachments.iter().map(|own| own.slot)).for_each(|slot| is_held[slot as usize] = true);
        let cause = Break { topology, mass: old.mass, points, is_held, broken: &broken, heights: heights.as_deref() };
        let mut parted = cause.part();
        let slot_count = parted.points.len().next_multiple_of(LANES);
        if self.slots + (slot_count - points.len()) as u64 > limits::SOFT_POINTS {
            self.bodies[id].tearing.refused_at = Some(self.slots);
            return Ok(0);
        }

        let numbers = topology.points_by_slot();
        let tear = |&spring: &u32| {
            let ends = topology.springs[spring as usize].map(|end| end as usize);
            let position = origin + points[ends[0]].position.midpoint(points[ends[1]].position);
            Tear { soft: id, step, points: ends.map(|end| numbers[end]), position }
        };
        let tears = old.tearing.tears.iter().copied().chain(broken.iter().map(tear)).collect();
        // A spring that is made anew is at rest as it is, if it can flow.
        let length = |(source, ends): (&Option<u32>, &[u32; 2])| match source {
            Some(spring) => state.lengths[*spring as usize],
            None => parted.points[ends[0] as usize].position.distance(parted.points[ends[1] as usize].position),
        };
        let sources = parted.spring_sources.iter().zip(&parted.torn.springs).take_while(|_| !state.lengths.is_empty());
        let state = MaterialState { lengths: sources.map(length).collect(), broken: Vec::new(), ..state };
        let tearing = Tearing { parts_at: None, parted_at: step, refused_at: None, tears };
        let mut body =
            SoftBody { topology: Arc::new(old.intact.torn(parted.torn)), tearing, is_asleep: false, ..old.clone() };
        body.equip(None)?;
        self.replace(id, body, &state)?;
        parted.points.resize(slot_count, Point::default());
        self.points.write(self.bodies[id].points.start, &parted.points)?;
        Ok(broken.len())
    }
}
