//! Sorts grains into a grid, and moves them. The twin of `shaders/coupling/grains.wgsl`.

use glam::{IVec3, Vec3};

use super::ends::{Ends, Mark};
use crate::contact::{Ball, Grain, Mover, Parties, Sieve, Strike, press};
use crate::coupling::Coupling;
use crate::coupling::layout::party;
use crate::coupling::records::{DIES, FOLDS, Job, PUSHES, Party, REPORTS};
use crate::gpu::{Address, Arena};
use crate::lanes::*;
use crate::points::{CpuStep, Rooms};
use rayon::prelude::*;

const TASK_GRAINS: usize = 1024;

/// A grain in the grid.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub position: Vec3,
    pub radius: f32,
    pub velocity: Vec3,
    pub party: Address,
    pub cell: IVec3,
    pub index: u32,
}

/// The grains that pile up, bucket after bucket.
#[derive(Default)]
pub struct Grid {
    starts: Vec<u32>,
    entries: Vec<Entry>,
    loose: Vec<Entry>,
}

pub fn cell_of(position: Vec3, rooms: &Rooms) -> IVec3 {
    (position / rooms.cell).floor().clamp(Vec3::splat(-1e9), Vec3::splat(1e9)).as_ivec3()
}

/// Neighbours along x have neighbouring buckets.
fn bucket_of(cell: IVec3, rooms: &Rooms) -> usize {
    let [x, y, z] = cell.as_uvec3().to_array();
    (x.wrapping_add(y.wrapping_mul(0x9e37_79b1)).wrapping_add(z.wrapping_mul(0x85eb_ca77)) & (rooms.bucket_count - 1))
        as usize
}

impl Grid {
    pub fn sort(&mut self, ends: &Ends<'_>, jobs: &[Job], rooms: &Rooms, time: f32) {
        self.loose.clear();
        self.starts.clear();
        self.starts.resize(rooms.bucket_count as usize + 2, 0);
        for job in jobs.iter().filter(|job| ends.party(job.party).flags & FOLDS != 0) {
            let grains = &ends.grains[(ends.party(job.party).first + job.first) as usize..][..job.count as usize];
            for (index, &Grain { position, radius, velocity, .. }) in
                (job.first..).zip(grains).filter(|(_, grain)| grain.is_present(time))
            {
                let cell = cell_of(position, rooms);
                self.starts[bucket_of(cell, rooms) + 2] += 1;
                self.loose.push(Entry { position, radius, velocity, party: job.party, cell, index });
            }
        }
        (1..self.starts.len()).for_each(|bucket| self.starts[bucket] += self.starts[bucket - 1]);
        self.entries.resize(self.loose.len(), Entry::default());
        for entry in &self.loose {
            let next = &mut self.starts[bucket_of(entry.cell, rooms) + 1];
            self.entries[*next as usize] = *entry;
            *next += 1;
        }
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Visits the grains of the cells around `own` that come after it, so that each pair is visited once.
    #[inline(always)]
    pub fn each_neighbour(&self, own: &Entry, rooms: &Rooms, mut visit: impl FnMut(&Entry)) {
        for (from, y, z) in [(0, 0, 0), (-1, 1, 0), (-1, -1, 1), (-1, 0, 1), (-1, 1, 1)] {
            for x in from..=1 {
                let cell = own.cell + IVec3::new(x, y, z);
                let bucket = bucket_of(cell, rooms);
                for other in &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize] {
                    if other.cell == cell && (cell != own.cell || (other.party, other.index) > (own.party, own.index)) {
                        visit(other);
                    }
                }
            }
        }
    }
}

/// Gives eight grains what contacts have pushed them with, keeps them out of the colliders, and moves them.
#[inline(always)]
fn end_substep<S: Simd>(
    simd: S,
    step: &CpuStep<'_>,
    party: &Party,
    time: f32,
    grains: &mut [Grain; LANES],
    marks: &mut [Mark; LANES],
) {
    let (h, rows): (_, &[[Row; 4]; LANES]) = (step.tick.h, bytemuck::cast_ref(grains));
    let ((position, radius), (free, _)) =
        (gather(simd, rows.each_ref().map(|rows| &rows[0])), gather(simd, rows.each_ref().map(|rows| &rows[1])));
    let span = (time + h - gather(simd, rows.each_ref().map(|rows| &rows[2])).1).at_least(0.0).at_most(h);
    let lanes = radius.simd_gt(0.0) & span.simd_gt(0.0);
    if lanes.all_false() {
        return;
    }
    let kicks = gather(simd, marks.each_ref().map(|mark| mark.kick.extend(0.0).to_array()).each_ref()).0;
    let parties = if party.flags & PUSHES != 0 { Parties::None } else { Parties::Any };
    let sieve = Sieve { layers: party.layers, collides_with: party.collides_with, parties, own: 0 };
    let mut mover = Mover::new(position, free + kicks);
    press(
        step,
        &Ball { radius, grip: party.grip, restitution: party.restitution, sieve },
        V3::zero(simd),
        time,
        lanes,
        &mut mover,
    );
    let (moved, velocity) = (mover.position + mover.velocity * span, mover.velocity + mover.rebound);
    let pushed = velocity - free;
    for (lane, (grain, mark)) in grains.iter_mut().zip(marks).enumerate().filter(|(lane, _)| span[*lane] > 0.0) {
        (grain.position, grain.velocity, mark.pushed, mark.kick) =
            (moved.lane(lane), velocity.lane(lane), pushed.lane(lane), Vec3::ZERO);
        if mover.speed[lane] > 0.0 {
            let normal = mover.normal.lane(lane);
            strike(
                step,
                party,
                grain,
                (mover.struck[lane], grain.position - normal * grain.radius, normal, mover.speed[lane]),
            );
        }
        // It stays for one more substep, in which it hands over the rest of its momentum.
        if grain.died == 2 || (grain.died == 1 && time + 1.5 * h > step.tick.dt) {
            grain.radius = 0.0;
        }
        grain.died = 2 * grain.died.min(1);
    }
}

/// Reports an impact, of what was struck, where, along which normal and how fast; and kills the grain, as its emitter says.
pub fn strike(
    step: &CpuStep<'_>,
    party: &Party,
    grain: &mut Grain,
    (struck, point, normal, speed): (u32, Vec3, Vec3, f32),
) {
    if party.flags & REPORTS != 0 {
        step.strikes.add(Strike {
            point,
            speed,
            normal,
            struck,
            step: step.tick.step,
            emitter: party.name,
            number: grain.number,
            spare: 0,
        });
    }
    grain.died = grain.died.max((party.flags & DIES != 0).into());
}

impl Coupling {
    /// Ends the substep before `substep`, and accelerates the grains for that one.
    pub(super) fn advance_grains(&mut self, step: &CpuStep<'_>, substep: u32) {
        let (Some(layout), tables, h) = (&self.layout, self.tables.table(), step.tick.h) else { return };
        let jobs: &[Job] = Arena::slice(tables, layout.grains.start, layout.grains.len() as u32);
        for own in jobs.chunk_by(|a, b| a.party == b.party) {
            let (party, count) = (
                party(tables, own[0].party),
                own.iter().map(|job| job.count as usize).sum::<usize>().next_multiple_of(LANES),
            );
            let (grains, marks) = (
                &mut self.cpu.grains[party.first as usize..][..count],
                &mut self.cpu.marks[party.first_mark as usize..][..count],
            );
            grains.par_chunks_mut(TASK_GRAINS).zip(marks.par_chunks_mut(TASK_GRAINS)).for_each(|(grains, marks)| {
                with_simd!(step.level, simd => for (grains, marks) in grains.as_chunks_mut().0.iter_mut().zip(marks.as_chunks_mut().0) {
                    if substep > 0 {
                        end_substep(simd, step, party, (substep - 1) as f32 * h, grains, marks);
                    }
                    for grain in grains.iter_mut().filter(|_| substep < step.tick.substeps) {
                        grain.velocity += grain.acceleration * ((substep + 1) as f32 * h - grain.wait).clamp(0.0, h);
                    }
                });
            });
        }
    }
}
