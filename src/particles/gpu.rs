//! Steps the particles on the device: one dispatch for each page of the pool.

use super::records::{self, Births, Carrier, IN_BOX, IN_CAPSULE, IN_TORUS};
use super::{Layout, Particles, cpu};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Bindings, Dispatch, Gpu, Kernels, Launch, Launches, Recorder};
use crate::points::{COMMON_BINDINGS, GpuStep};
use crate::{contact, forces, points};

pub fn shader(page_blocks: u32) -> Shader {
    records::declare(Shader::new("particles"), page_blocks)
        .with(points::declare)
        .with(forces::declare)
        .with(contact::declare)
        .with(contact::declare_hits)
        .record::<Births>("tables")
        .record::<Carrier>("tables")
        .constant("CARRIER_OFFSET", records::CARRIER_OFFSET)
        .constant("COLLIDES", records::COLLIDES)
        .constant("GRAINS", records::GRAINS)
        .constant("REPORTS", records::REPORTS)
        .constant("DIES", records::DIES)
        .constant("CARRIED", records::CARRIED)
        .constant("IN_BOX", IN_BOX)
        .constant("IN_CAPSULE", IN_CAPSULE)
        .constant("IN_TORUS", IN_TORUS)
        .constant("MOST_BOUNCES", cpu::MOST_BOUNCES)
        .constant("MOST_ADVANCES", cpu::MOST_ADVANCES)
        .constant("GRAZE", cpu::GRAZE)
        .file(wgsl!("particles/birth.wgsl"))
        .file(wgsl!("particles/flight.wgsl"))
        .file(wgsl!("particles/step.wgsl"))
        .file(wgsl!("particles/grains.wgsl"))
}

pub struct Passes {
    gpu: Gpu,
    bindings: Bindings,
    kernels: Kernels,
    launches: Launches,
    /// The layout that `launches` was planned for.
    planned: Option<u64>,
}

impl Passes {
    fn new(gpu: &Gpu) -> Self {
        let accesses = [&COMMON_BINDINGS[..], &[Access::ReadWrite; 2]].concat();
        let bindings = Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses);
        let kernels = Kernels::new(gpu, &shader(records::page_blocks(gpu)), &bindings);
        Self { gpu: gpu.clone(), bindings, kernels, launches: Launches::new(gpu), planned: None }
    }
}

impl Particles {
    /// Builds the pipeline and plans the dispatches, if that is not done.
    pub fn prepare_gpu(&mut self, gpu: &Gpu) {
        if self.is_empty() {
            return;
        }
        let mut passes = self.passes.take().filter(|passes| passes.gpu.is(gpu)).unwrap_or_else(|| Passes::new(gpu));
        let layout = self.layout();
        if passes.planned.replace(layout.serial) != Some(layout.serial) {
            let mut section = |entry: &str, jobs: std::ops::Range<u32>| {
                let pages = Layout::by_page(self.tables.table(), jobs, records::page_blocks(gpu));
                let dispatch = |(page, jobs): (usize, std::ops::Range<u32>)| Dispatch {
                    pipeline: passes.kernels.get(gpu, entry),
                    launch: Launch::new(jobs.start, jobs.len() as u32),
                    group: page,
                };
                pages.map(dispatch).collect()
            };
            let granular = layout.runs.iter().filter(|run| run.grains.is_some()).map(|run| run.jobs.clone());
            let granular = granular.reduce(|first, last| first.start..last.end).unwrap_or_default();
            let sections = vec![section("release_grains", granular), section("step_particles", layout.jobs.clone())];
            passes.launches.plan(gpu, sections);
        }
        self.passes = Some(passes);
    }

    /// Its first section releases the grains. The second collects them, and steps all the other particles.
    pub fn recorder(&mut self, step: &GpuStep<'_>) -> Result<Recorder<'_>> {
        let (false, Some(passes)) = (self.is_empty(), &mut self.passes) else { return Ok(Recorder::default()) };
        let (tables, pages) = (self.tables.buffer(step.gpu)?, self.pool.device_mut(step.gpu)?);
        let launch = &passes.launches.uniforms.buffer;
        let group =
            |(index, page)| passes.bindings.group(step.gpu, index, &step.buffers(launch, &tables, &[page, step.hits]));
        Ok(passes.launches.recorder(pages.iter().enumerate().map(group).collect()))
    }
}
