//! Fits the skin to the soft bodies. The twin of `shaders/coupling/skin.wgsl`.

use glam::{Vec3, Vec4};
use rayon::prelude::*;

use super::ends::Ends;
use super::ends_of;
use crate::base::Result;
use crate::contact::{Clump, Facet};
use crate::coupling::Coupling;
use crate::coupling::records::{FOLDS, GRAINS, JOLT, Job, Party, SWERVE};
use crate::coupling::sightings::{Extent, Who};
use crate::geometry::{Aabb, Octree};
use crate::gpu::Arena;
use crate::points::CpuStep;
use crate::soft::SoftBodies;

/// The fewest clumps, and the fewest bodies, that are worth a task.
const TASK_CLUMPS: usize = 4;
const TASK_BODIES: usize = 32;

/// The box that a facet may stay in during a step of `dt`, if its speed changes by up to the share `swerve`.
#[inline(always)]
pub fn facet_bounds(facet: &Facet, dt: f32, swerve: f32) -> Aabb {
    let (bounds, speed) = facet.sweep(dt);
    bounds.grown(facet.rounding + swerve * dt * speed)
}

/// Of some points, each with its radius in `w`, throughout a step of `dt`.
fn extent(points: impl Iterator<Item = (Vec4, Vec4)>, origin: Vec3, dt: f32) -> Extent {
    let (mut low, mut high, mut fastest) = (Vec4::INFINITY, Vec4::NEG_INFINITY, Vec4::ZERO);
    for (start, velocity) in points {
        let end = start + velocity * dt;
        (low, high, fastest) = (low.min(start.min(end)), high.max(start.max(end)), fastest.max(velocity.abs()));
    }
    let speed = fastest.truncate().length();
    let bounds = Aabb { min: low.truncate() + origin, max: high.truncate() + origin };
    Extent { bounds: bounds.grown(high.w.max(0.0) + SWERVE * dt * speed), speed }
}

fn extent_of(ends: &Ends<'_>, party: &Party, count: usize, dt: f32) -> Extent {
    let own = party.first as usize..party.first as usize + count;
    if party.kind == GRAINS {
        let living = ends.grains[own].iter().filter(|grain| grain.radius > 0.0);
        return extent(
            living.map(|grain| (grain.position.extend(grain.radius), grain.velocity.extend(0.0))),
            Vec3::ZERO,
            dt,
        );
    }
    let points = ends.points[own].iter().map(|point| (point.position.extend(party.radius), point.velocity.extend(0.0)));
    extent(points, ends.frames[party.frame as usize].origin, dt)
}

impl Coupling {
    /// Notes where everything is, and fits the skin to where the soft bodies that have company are going.
    pub(super) fn fit_skin_ahead(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        let (Some(layout), dt) = (&self.layout, step.tick.dt) else { return Ok(()) };
        let (bodies, ends) = (&soft.bodies, ends_of!(self, soft));
        let grain_jobs: &[Job] = Arena::slice(ends.tables, layout.grains.start, layout.grains.len() as u32);
        let count = |who: Who, party| match who {
            Who::Soft(id) => bodies[id].topology.node_count,
            Who::Emitter(_) => {
                let last = grain_jobs[grain_jobs.partition_point(|job| job.party <= party) - 1];
                (last.first + last.count) as usize
            }
        };
        let movers = layout.movers.par_iter().with_min_len(TASK_BODIES);
        let extents: Vec<Extent> =
            movers.map(|&(who, party)| extent_of(&ends, ends.party(party), count(who, party), dt)).collect();
        if layout.needs.pushes_bodies {
            self.sightings.note(
                self.step,
                layout.movers.iter().map(|(who, _)| *who).zip(extents.iter().copied()).collect(),
                None,
            );
        }

        let has_company = !layout.grains.is_empty() || layout.has_probes;
        let soft_count = layout.movers.partition_point(|(who, _)| matches!(who, Who::Soft(_)));
        let boxes: Vec<Aabb> = extents[..soft_count].iter().map(|extent| extent.bounds.grown(JOLT * dt * dt)).collect();
        let tree = (!has_company).then(|| Octree::new(&boxes));
        self.cpu.lively.clear();
        self.cpu.lively.resize(layout.frame_count, false);
        for (index, (bounds, &(_, party))) in boxes.iter().zip(&layout.movers).enumerate() {
            let mut lively = has_company || ends.party(party).flags & FOLDS != 0;
            tree.iter().for_each(|tree| {
                tree.overlapping(bounds, |other| lively |= other != index && boxes[other].overlaps(bounds))
            });
            self.cpu.lively[ends.party(party).frame as usize] = lively;
        }

        let jobs: &[Job] = Arena::slice(ends.tables, layout.clumps.start, layout.clumps.len() as u32);
        let (skin, lively, coupled) = (&mut self.cpu.skin, &self.cpu.lively, layout.rooms.coupled != 0);
        skin.clumps.extend(jobs[skin.clumps.len()..].iter().map(|job| Clump::new(job.party, job.first)));
        skin.clumps.par_iter_mut().zip(jobs).with_min_len(TASK_CLUMPS).for_each(|(clump, job)| {
            let party = ends.party(job.party);
            clump.facets.clear();
            if !(lively[party.frame as usize] || layout.needs.landings) {
                return;
            }
            let Party { radius: rounding, grip, restitution, layers, collides_with, name, .. } = *party;
            let made = Facet { rounding, grip, restitution, layers, collides_with, name, ..Facet::default() };
            clump.facets.extend((job.first..job.first + job.count).map(|facet| {
                let corners = ends.corners(party, facet).map(|vertex| ends.load(party, vertex, 0.0));
                made.placed(corners.map(|end| end.position), corners.map(|end| end.velocity))
            }));
            if coupled {
                clump.fit(|facet| facet_bounds(facet, dt, SWERVE));
            }
        });
        if coupled {
            skin.gather();
        }
        Ok(())
    }

    /// Fits the skin to how the soft bodies did move in the step.
    pub(super) fn fit_skin_behind(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies) -> Result<()> {
        let (ends, dt) = (ends_of!(self, soft), step.tick.dt);
        self.cpu.skin.clumps.par_iter_mut().with_min_len(TASK_CLUMPS).for_each(|clump| {
            let party = ends.party(clump.party);
            for (index, facet) in (clump.first..).zip(&mut clump.facets) {
                let (start, end) =
                    (facet.corners(), ends.corners(party, index).map(|vertex| ends.load(party, vertex, 0.0).position));
                *facet = facet.placed(start, [0, 1, 2].map(|corner| (end[corner] - start[corner]) / dt));
            }
            clump.fit(|facet| facet_bounds(facet, dt, 0.0));
        });
        self.cpu.skin.gather();
        Ok(())
    }
}
