//! Compute passes that prepare many particles for drawing.

use std::ops::Range;

use super::painter::Studio;
use super::view::{self, Call};
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Address, Bindings, Kernels, WORKGROUP_SIZE};
use crate::particles::records;

/// The most jobs in a dispatch.
const MOST_JOBS: usize = 32_768;

/// Some neighbouring jobs of one page of the pool.
#[derive(Clone)]
pub struct Crowd {
    pub tables: wgpu::Buffer,
    pub page: (usize, wgpu::Buffer),
    pub jobs: Range<Address>,
    /// Whether they are lit, and do not glow.
    pub lit: bool,
}

/// A dispatch.
pub struct Chore {
    pipeline: wgpu::ComputePipeline,
    storage: wgpu::BindGroup,
    pub call: Call,
    groups: u32,
}

impl Chore {
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(1, &self.storage, &[]);
        pass.dispatch_workgroups(self.groups, 1, 1);
    }
}

/// The start of every shader that sees particles.
pub fn shader(name: &'static str, page_blocks: u32) -> Shader {
    records::declare(view::shader(name), page_blocks)
        .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
        .file(wgsl!("render/seen.wgsl"))
}

/// Kernels that read the pool, and write two buffers of their own.
pub struct Sweeper {
    pub kernels: Kernels,
    bindings: Bindings,
    pub own: [wgpu::Buffer; 2],
}

impl Sweeper {
    /// `more` is the layout of a fourth bind group.
    pub fn new(studio: &Studio, shader: &Shader, own: [wgpu::Buffer; 2], more: Option<&wgpu::BindGroupLayout>) -> Self {
        let accesses = [Access::Read, Access::Read, Access::ReadWrite, Access::ReadWrite];
        let bindings =
            Bindings::new(&studio.gpu, wgpu::ShaderStages::COMPUTE | wgpu::ShaderStages::FRAGMENT, &accesses);
        let layouts: Vec<_> = [&studio.uniforms, &bindings.layout, &studio.shadow].into_iter().chain(more).collect();
        Self { kernels: Kernels::with_groups(&studio.gpu, shader, &layouts), bindings, own }
    }

    pub fn storage(&mut self, studio: &Studio, crowd: &Crowd) -> wgpu::BindGroup {
        self.bindings.group(&studio.gpu, crowd.page.0, &[&crowd.tables, &crowd.page.1, &self.own[0], &self.own[1]])
    }

    /// Runs `entry` in this many workgroups.
    pub fn once(&mut self, studio: &Studio, entry: &str, any: &Crowd, groups: u32) -> Chore {
        let (pipeline, storage) = (self.kernels.get(&studio.gpu, entry).raw, self.storage(studio, any));
        Chore { pipeline, storage, call: Call::default(), groups }
    }

    /// Runs `entry` with a workgroup for one job in every `stride`.
    pub fn over<'a>(
        &mut self,
        studio: &Studio,
        entry: &str,
        crowds: impl Iterator<Item = &'a Crowd>,
        stride: u32,
    ) -> Vec<Chore> {
        let parts = crowds.flat_map(|crowd| crowd.jobs.clone().step_by(MOST_JOBS).map(move |first| (crowd, first)));
        let chore = |(crowd, first): (&Crowd, u32)| {
            let groups = (crowd.jobs.end - first).min(MOST_JOBS as u32).div_ceil(stride);
            Chore {
                call: Call { first, lit: crowd.lit.into(), ..Call::default() },
                ..self.once(studio, entry, crowd, groups)
            }
        };
        parts.map(chore).collect()
    }
}
