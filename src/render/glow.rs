//! Sums the particles that glow into a few lights, on the device. `shaders/render/glow.wgsl` is the kernel.

use super::compute::{self, ComputeCall, ParticleBatch, ParticleKernels};
use super::lighting::{Light, MAX_LIGHTS};
use super::pipeline::RenderContext;
use super::view::CallUniforms;
use crate::base::Result;
use crate::gpu::WORKGROUP_SIZE;
use crate::gpu::shader::{Shader, wgsl};
use crate::particles::{Layout, Particles, Run, records};

/// The most lights that one emitter is divided into.
const EMITTER_LIGHTS: u32 = 8;

pub fn shader(page_blocks: u32) -> Shader {
    compute::shader("glow", page_blocks).file(wgsl!("render/glow.wgsl"))
}

/// The emitters that light what is near.
pub fn sources(particles: &Particles) -> Vec<&Run> {
    let casts_light = |run: &&Run| {
        let def = &particles.emitters[run.id].def;
        def.glow * def.light > 0.0
    };
    particles.layout().runs.iter().filter(casts_light).collect()
}

pub struct Glow(ParticleKernels);

impl Glow {
    pub fn new(context: &RenderContext) -> Self {
        let gpu = &context.gpu;
        let buffers = [
            gpu.storage("gathered lights", u64::from(MAX_LIGHTS) * size_of::<Light>() as u64),
            gpu.storage("unused", 0),
        ];
        Self(ParticleKernels::new(context, &shader(records::page_blocks(gpu)), buffers, None))
    }

    /// What the dispatches fill.
    pub fn lights(&self) -> &wgpu::Buffer {
        &self.0.buffers[0]
    }

    /// The dispatches, and the number of lights that they make. If there are more sources than lights, neighbours share one.
    pub fn collect_calls(
        &mut self,
        context: &RenderContext,
        particles: &mut Particles,
    ) -> Result<(Vec<ComputeCall>, u32)> {
        let gpu = &context.gpu;
        let (tables, pages) = (particles.tables.buffer(gpu)?, particles.pool.device(gpu)?.to_vec());
        let sources = sources(particles);
        let groups = sources.chunks(sources.len().div_ceil(MAX_LIGHTS as usize).max(1));
        let parts = Vec::from_iter(groups.flat_map(|runs| {
            let jobs = runs[0].jobs.start..runs[runs.len() - 1].jobs.end;
            let most = if let [lone] = runs { particles.emitters[lone.id].def.count } else { u32::MAX };
            Layout::by_page(particles.tables.table(), jobs, records::page_blocks(gpu))
                .map(move |(page, jobs)| (page, jobs, most))
        }));
        let each = (MAX_LIGHTS / parts.len().max(1) as u32).clamp(1, EMITTER_LIGHTS);
        let (mut calls, mut first_light) = (Vec::new(), 0);
        for (page, jobs, most) in parts.into_iter().take(MAX_LIGHTS as usize) {
            let slots = most.min(jobs.len() as u32 * WORKGROUP_SIZE);
            let light_slots = slots.div_ceil(each);
            let (first, lights) = (jobs.start, slots.div_ceil(light_slots));
            let mut call =
                self.0.once(context, "gather_glow", &ParticleBatch::new(&tables, &pages, page, jobs), lights);
            call.call = CallUniforms { first, slots, light_slots, first_light, ..CallUniforms::default() };
            calls.push(call);
            first_light += lights;
        }
        Ok((calls, first_light))
    }
}
