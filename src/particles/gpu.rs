//! Steps the particles on the device: one dispatch for each page of the pool.

use std::ops::Range;

use super::family::{self, Family};
use super::records::{self, Births, Carrier, EmitRequest, IN_BOX, IN_CAPSULE, IN_TORUS};
use super::{Layout, Particles, Tally, Trigger, cpu};
use crate::base::Result;
use crate::forces::Customs;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Address, Bindings, Gpu, Kernels, Launch, Pipeline};
use crate::kernel::{COMMON_BINDINGS, GpuStep};
use crate::{collision, forces, kernel};

pub fn shader(page_blocks: u32, customs: &Customs) -> Shader {
    records::declare(forces::declare(Shader::new("particles"), customs), page_blocks)
        .with(kernel::declare)
        .record::<EmitRequest>("tables")
        .with(collision::declare)
        .with(kernel::declare_hits)
        .record::<Births>("tables")
        .record::<Carrier>("tables")
        .constant("CARRIER_OFFSET", records::CARRIER_OFFSET)
        .constant("COLLIDES", records::COLLIDES)
        .constant("GRAINS", records::GRAINS)
        .constant("REPORTS", records::REPORTS)
        .constant("DIES", records::DIES)
        .constant("CARRIED", records::CARRIED)
        .constant("LIQUID", records::LIQUID)
        .constant("PACKED", records::PACKED)
        .constant("RELATIVE", records::RELATIVE)
        .constant("CHILD", records::CHILD)
        .constant("KEEPS_SLOTS", records::KEEPS_SLOTS)
        .record::<Family>("tables")
        .constant("FAMILY_OFFSET", records::FAMILY_OFFSET)
        .constant("ON_DEATH", Trigger::Death as u32)
        .constant("ON_FLIGHT", Trigger::Flight as u32)
        .constant("MAX_CHILDREN", family::MAX_CHILDREN)
        .constant("GROUP_EVENTS", family::GROUP_EVENTS)
        .constant("HEADER_WORDS", family::HEADER_WORDS)
        .constant("EVENT_WORDS", family::EVENT_WORDS)
        .constant("TALLY_WORDS", (size_of::<Tally>() / size_of::<u32>()) as u32)
        .constant("NEWBORN_LIQUID", records::NEWBORN_LIQUID)
        .constant("ON_GRID", records::ON_GRID)
        .constant("EVENLY_IN_BOX", records::EVENLY_IN_BOX)
        .constant("IN_NOZZLE", records::IN_NOZZLE)
        .constant("IN_BOX", IN_BOX)
        .constant("IN_CAPSULE", IN_CAPSULE)
        .constant("IN_TORUS", IN_TORUS)
        .constant("MAX_BOUNCES", cpu::MAX_BOUNCES)
        .constant("MAX_ADVANCES", cpu::MAX_ADVANCES)
        .constant("LARGEST_TURN", cpu::LARGEST_TURN)
        .constant("MIN_SLACK", cpu::MIN_SLACK)
        .constant("MAX_TURNS", cpu::MAX_TURNS)
        .constant("MAX_FOLLOWED_TURN", cpu::MAX_FOLLOWED_TURN)
        .constant("SERIES_TERMS", cpu::SERIES_TERMS)
        .constant("RESTING_SAMPLE_TIME", cpu::RESTING_SAMPLE_TIME)
        .constant("GRAZE", cpu::GRAZE)
        .file(wgsl!("particles/birth.wgsl"))
        .file(wgsl!("particles/trajectory.wgsl"))
        .file(wgsl!("particles/step.wgsl"))
        .file(wgsl!("particles/grains.wgsl"))
        .file(wgsl!("particles/events.wgsl"))
        .file(wgsl!("particles/family.wgsl"))
        .file(wgsl!("particles/trails.wgsl"))
}

pub struct Passes {
    gpu: Gpu,
    customs: Customs,
    bindings: Bindings,
    kernels: Kernels,
    /// The relatives' events, which last for one step.
    events: wgpu::Buffer,
}

/// What a kernel's last binding holds.
#[derive(Clone, Copy)]
pub enum Extra {
    Events,
    Trails,
}

impl Passes {
    fn new(gpu: &Gpu, customs: &Customs) -> Self {
        let accesses = [&COMMON_BINDINGS[..], &[Access::ReadWrite; 4]].concat();
        let bindings = Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses);
        let kernels = Kernels::new(gpu, &shader(records::page_blocks(gpu), customs), &bindings);
        Self { gpu: gpu.clone(), customs: customs.clone(), bindings, kernels, events: gpu.storage("events", 0) }
    }
}

const PREPARED: &str = "the GPU runner prepares the particles before it uses them";

impl Particles {
    /// Compiles the shader for `customs`, and makes room for the events, if that is not done.
    pub fn prepare_gpu(&mut self, gpu: &Gpu, customs: &Customs) -> Result<()> {
        if !self.is_empty() && !self.passes.as_ref().is_some_and(|own| own.gpu.is(gpu) && customs.fit(&own.customs)) {
            self.passes = Some(Passes::new(gpu, customs));
        }
        let bytes = self.layout().event_words * size_of::<u32>() as u64;
        if let Some(passes) = self.passes.as_mut().filter(|passes| passes.events.size() < bytes) {
            gpu.check_binding("the events of particles that have children", bytes)?;
            passes.events = gpu.storage("events", bytes);
        }
        Ok(())
    }

    pub fn pipeline(&self, entry: &str) -> Pipeline {
        let passes = self.passes.as_ref().expect(PREPARED);
        passes.kernels.get(&passes.gpu, entry)
    }

    /// Cuts `jobs` by the pages of the pool that they are in: each page's number, and its launch.
    pub fn launches(&self, gpu: &Gpu, jobs: Range<Address>) -> impl Iterator<Item = (usize, Launch)> {
        let pages = Layout::by_page(self.tables.table(), jobs, records::page_blocks(gpu));
        pages.map(|(page, jobs)| (page, Launch::new(jobs.start, jobs.len() as u32)))
    }

    /// One for each page of the pool.
    pub fn bind_groups(&mut self, step: &GpuStep<'_>, extra: Extra) -> Result<Vec<wgpu::BindGroup>> {
        let has_relatives = !self.layout().generations.is_empty();
        let Passes { bindings, events, .. } = self.passes.as_mut().expect(PREPARED);
        let tables = self.tables.buffer(step.gpu)?;
        let tallies = if has_relatives { self.tallies.buffer_mut(step.gpu) } else { self.tallies.buffer(step.gpu) }?;
        let last = match extra {
            Extra::Events => events.clone(),
            Extra::Trails => self.trails.buffer_mut(step.gpu)?,
        };
        let group = |(index, page)| {
            bindings.group(
                step.gpu,
                2 * index + extra as usize,
                &step.buffers(&tables, &[page, step.hits, &tallies, &last]),
            )
        };
        Ok(self.pool.device_mut(step.gpu)?.iter().enumerate().map(group).collect())
    }
}
