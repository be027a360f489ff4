//! The compute kernels that prepare particles for drawing: sorting smoke, splatting, and gathering their glow.

use std::ops::Range;

use super::pipeline::RenderContext;
use super::view::{self, CallUniforms};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Address, Bindings, Kernels, WORKGROUP_SIZE};
use crate::particles::records;

/// The most jobs in a dispatch.
const MAX_JOBS: usize = 32_768;

/// A run of jobs in one page of the particle pool.
#[derive(Clone)]
pub struct ParticleBatch {
    pub tables: wgpu::Buffer,
    pub page: (usize, wgpu::Buffer),
    pub jobs: Range<Address>,
    /// Whether they are lit by the scene; otherwise they emit light.
    pub lit: bool,
    /// As `CallUniforms::sprite`.
    pub sprite: u32,
}

impl ParticleBatch {
    pub fn new(tables: &wgpu::Buffer, pages: &[wgpu::Buffer], page: usize, jobs: Range<Address>) -> Self {
        Self { tables: tables.clone(), page: (page, pages[page].clone()), jobs, lit: true, sprite: 0 }
    }
}

/// One dispatch, with its bindings.
pub struct ComputeCall {
    pipeline: wgpu::ComputePipeline,
    storage: wgpu::BindGroup,
    pub call: CallUniforms,
    groups: u32,
}

impl ComputeCall {
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(1, &self.storage, &[]);
        pass.dispatch_workgroups(self.groups, 1, 1);
    }
}

/// The start of every shader that reads particles for drawing.
pub fn shader(name: &'static str, page_blocks: u32) -> Shader {
    records::declare(view::shader(name), page_blocks)
        .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
        .file(wgsl!("render/drawn_particle.wgsl"))
}

/// Compute kernels that read the particle pool, and write two buffers of their own.
pub struct ParticleKernels {
    pub kernels: Kernels,
    bindings: Bindings,
    pub buffers: [wgpu::Buffer; 2],
}

impl ParticleKernels {
    /// `more` is the layout of a fourth bind group.
    pub fn new(
        context: &RenderContext,
        shader: &Shader,
        buffers: [wgpu::Buffer; 2],
        more: Option<&wgpu::BindGroupLayout>,
    ) -> Self {
        let accesses = [Access::Read, Access::Read, Access::ReadWrite, Access::ReadWrite];
        let bindings =
            Bindings::new(&context.gpu, wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT, &accesses);
        let layouts: Vec<_> =
            [&context.uniforms, &bindings.layout, &context.lighting].into_iter().chain(more).collect();
        Self { kernels: Kernels::with_groups(&context.gpu, shader, &layouts), bindings, buffers }
    }

    pub fn storage(&mut self, context: &RenderContext, batch: &ParticleBatch) -> wgpu::BindGroup {
        self.bindings.group(
            &context.gpu,
            batch.page.0,
            &[&batch.tables, &batch.page.1, &self.buffers[0], &self.buffers[1]],
        )
    }

    /// Runs `entry` in this many workgroups. `any` batch serves to fill the bindings.
    pub fn once(&mut self, context: &RenderContext, entry: &str, any: &ParticleBatch, groups: u32) -> ComputeCall {
        let pipeline = self.kernels.get(&context.gpu, entry).raw;
        let storage = self.storage(context, any);
        ComputeCall { pipeline, storage, call: CallUniforms::default(), groups }
    }

    /// Runs `entry` with a workgroup for one job in every `stride`.
    pub fn over<'a>(
        &mut self,
        context: &RenderContext,
        entry: &str,
        batches: impl Iterator<Item = &'a ParticleBatch>,
        stride: u32,
    ) -> Vec<ComputeCall> {
        let parts = batches.flat_map(|batch| batch.jobs.clone().step_by(MAX_JOBS).map(move |first| (batch, first)));
        let compute_call = |(batch, first): (&ParticleBatch, u32)| {
            let groups = (batch.jobs.end - first).min(MAX_JOBS as u32).div_ceil(stride);
            ComputeCall {
                call: CallUniforms { first, lit: batch.lit.into(), sprite: batch.sprite, ..CallUniforms::default() },
                ..self.once(context, entry, batch, groups)
            }
        };
        parts.map(compute_call).collect()
    }
}
