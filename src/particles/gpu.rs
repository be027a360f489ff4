//! Steps the particles on the device: one dispatch for each page of the pool.

use super::records::{self, Births, IN_BOX, IN_CAPSULE, IN_TORUS};
use super::{Layout, Particles, cpu};
use crate::base::Result;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Bindings, Dispatch, Gpu, Kernels, Launch, Launches};
use crate::points::{COMMON_BINDINGS, GpuStep};
use crate::{contact, forces, points};

pub fn shader(page_blocks: u32) -> Shader {
    records::declare(Shader::new("particles"), page_blocks)
        .with(points::declare)
        .with(forces::declare)
        .with(contact::declare)
        .record::<Births>("tables")
        .constant("IN_BOX", IN_BOX)
        .constant("IN_CAPSULE", IN_CAPSULE)
        .constant("IN_TORUS", IN_TORUS)
        .constant("MOST_BOUNCES", cpu::MOST_BOUNCES)
        .constant("MOST_ADVANCES", cpu::MOST_ADVANCES)
        .constant("GRAZE", cpu::GRAZE)
        .file(wgsl!("particles/birth.wgsl"))
        .file(wgsl!("particles/flight.wgsl"))
        .file(wgsl!("particles/step.wgsl"))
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
        let accesses = [&COMMON_BINDINGS[..], &[Access::ReadWrite]].concat();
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
            let pipeline = passes.kernels.get(gpu, "step_particles");
            let pages = Layout::by_page(self.tables.table(), layout.jobs.clone(), records::page_blocks(gpu));
            let dispatches = pages.map(|(page, jobs)| Dispatch {
                pipeline: pipeline.clone(),
                launch: Launch::new(jobs.start, jobs.len() as u32),
                group: page,
            });
            passes.launches.plan(gpu, dispatches.collect());
        }
        self.passes = Some(passes);
    }

    /// Records a step, and says how many dispatches it took.
    pub fn step_gpu(&mut self, step: &GpuStep<'_>, pass: &mut wgpu::ComputePass<'_>) -> Result<u32> {
        let (false, Some(passes)) = (self.is_empty(), &mut self.passes) else { return Ok(0) };
        let (tables, pages) = (self.tables.buffer(step.gpu)?, self.pool.device_mut(step.gpu)?);
        let launch = &passes.launches.uniforms.buffer;
        Ok(passes.launches.record(pass, |page| {
            passes.bindings.group(step.gpu, page, &[launch, step.tick, &tables, step.colliders, &pages[page]])
        }))
    }
}
