//! The simulation's own buffers, for a program that draws them itself.

use std::ops::Range;

use super::World;
use crate::base::{Error, Result};
use crate::gpu::shader::wgsl;
use crate::gpu::{Gpu, Mirror};
use crate::lanes::LANES;
use crate::particles::EmitterId;
use crate::particles::records::Block;
use crate::soft::SoftId;

/// Where some of an emitter's slots are on the device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParticleBuffer {
    /// Bind the whole of it as read-only storage: an `array<ParticleBlock>`.
    pub buffer: wgpu::Buffer,
    /// The slots in it. Slot i is lane i % 8 of block i / 8.
    pub slots: Range<u32>,
}

impl ParticleBuffer {
    /// Declares `ParticleBlock`, which has rows of `position` (m), `velocity` (m/s), `age` (s), and `traits`: 0 in an
    /// empty slot, and else random bits that a particle keeps for life.
    pub const WGSL: &str = wgsl!("host/particles.wgsl");
}

/// Where a soft body is on the device. A point is at its `position` plus the `origin` of the body's frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SoftBuffers {
    /// Bind the whole of it as read-only storage: an `array<SoftPoint>`.
    pub points: wgpu::Buffer,
    /// The same: an `array<SoftFrame>`.
    pub frames: wgpu::Buffer,
    /// The index of the body's frame.
    pub frame: u32,
    /// The index in `points` that [`World::soft_slots`] counts from.
    pub first_point: u32,
}

impl SoftBuffers {
    /// Declares `SoftPoint`, which has a `position` (m) and a `velocity` (m/s), and `SoftFrame`, which has an `origin` (m).
    pub const WGSL: &str = wgsl!("host/soft.wgsl");
}

impl World {
    /// The buffers that hold an emitter's particles: one, unless the pool is larger than `gpu` can bind. On the CPU path
    /// this uploads them. Ask in each frame, since an edit may replace a buffer.
    pub fn particle_buffers(&mut self, id: EmitterId, gpu: &Gpu) -> Result<Vec<ParticleBuffer>> {
        self.prepare()?;
        let particles = &mut self.systems.particles;
        let emitter = particles.emitters.get(id).ok_or(Error::StaleHandle)?;
        let (first, page_slots) = (emitter.blocks.start * LANES, Mirror::<Block>::page_len(gpu) * LANES);
        let pages = particles.pool.device(gpu)?.iter().enumerate().map(|(page, buffer)| {
            let within = |slot: usize| slot.saturating_sub(page * page_slots).min(page_slots) as u32;
            ParticleBuffer { buffer: buffer.clone(), slots: within(first)..within(first + emitter.def.count as usize) }
        });
        Ok(pages.filter(|page| !page.slots.is_empty()).collect())
    }

    /// The buffers that hold a soft body, on the same terms.
    pub fn soft_buffers(&mut self, id: SoftId, gpu: &Gpu) -> Result<SoftBuffers> {
        self.finish_step();
        let soft = &mut self.systems.soft;
        let body = soft.bodies.get(id).ok_or(Error::StaleHandle)?;
        let (frame, first_point) = (body.frames.start as u32, body.points.start as u32);
        Ok(SoftBuffers { points: soft.points.buffer(gpu)?, frames: soft.frames.buffer(gpu)?, frame, first_point })
    }

    /// For each point of a soft body, its place in the buffer after [`SoftBuffers::first_point`]. These never change, but a body that
    /// tears or is cut gets more of them, and other triangles.
    pub fn soft_slots(&self, id: SoftId) -> Result<&[u32]> {
        self.systems.soft.bodies.get(id).map(|body| &body.topology.slots[..]).ok_or(Error::StaleHandle)
    }
}
