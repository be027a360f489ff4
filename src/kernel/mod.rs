//! What every simulation kernel is given, on either path: the step's uniforms, the common bindings, and the logs of impacts and of impulses.

mod hits;
mod impulses;
mod uniforms;

pub use hits::{ComingHits, HIT_SPEED, HitLog, HitRecord, SOFT_NAME, StepHits};
pub use impulses::{
    EMITTER_NAME, ImpulseSum, ImpulseTable, LoggedImpulses, REPORTED, StepImpulses, is_logged, with_impulse_log,
};
pub use uniforms::{BufferOffsets, LiquidOffsets, StepUniforms, StrictOffsets};

use crate::forces::Customs;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Access, Gpu, Launch, Quad, WORKGROUP_SIZE, quads};
use crate::lanes::Level;

/// What the CPU kernels get for a step.
#[derive(Clone, Copy)]
pub struct CpuStep<'a> {
    /// The instruction set.
    pub level: Level,
    pub uniforms: StepUniforms,
    pub colliders: &'a [Quad],
    pub new_hits: &'a StepHits,
    pub impulses: &'a StepImpulses,
    pub customs: &'a Customs,
}

/// The buffers that the GPU kernels share in a step.
pub struct GpuStep<'a> {
    pub gpu: &'a Gpu,
    /// A `Launch` for each dispatch.
    pub launches: &'a wgpu::Buffer,
    pub uniforms: &'a wgpu::Buffer,
    pub colliders: &'a wgpu::Buffer,
    /// Contact's records and its sums.
    pub arena: &'a wgpu::Buffer,
    pub atomics: &'a wgpu::Buffer,
    pub hits: &'a wgpu::Buffer,
}

impl GpuStep<'_> {
    /// The buffers of `COMMON_BINDINGS`, with a system's `tables`, and then its `own`.
    pub fn buffers<'a>(
        &'a self,
        tables: &'a wgpu::Buffer,
        own: &[&'a wgpu::Buffer],
    ) -> smallvec::SmallVec<[&'a wgpu::Buffer; 10]> {
        let common = [self.launches, self.uniforms, tables, self.colliders, self.arena, self.atomics];
        common.into_iter().chain(own.iter().copied()).collect()
    }
}

/// The first bindings of every simulation kernel, as `shaders/kernel/bindings.wgsl` declares them.
pub const COMMON_BINDINGS: [Access; 6] =
    [Access::UniformAtOffset, Access::Uniform, Access::Read, Access::Read, Access::ReadWrite, Access::ReadWrite];

pub fn declare(shader: Shader) -> Shader {
    shader
        .declare::<Launch>()
        .declare::<BufferOffsets>()
        .declare::<StrictOffsets>()
        .declare::<LiquidOffsets>()
        .declare::<StepUniforms>()
        .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
        .file(wgsl!("kernel/bindings.wgsl"))
        .file(wgsl!("drivers/opaque.wgsl"))
        .file(impulses::UNLOGGED)
}

/// Declares `log_hit`. The including shader binds `hits`.
pub fn declare_hits(shader: Shader) -> Shader {
    shader
        .constant("HIT_WORDS", 4 * quads::<HitRecord>())
        .constant("FIRST_HIT", hits::FIRST_HIT as u32)
        .constant("FIRST_COUNTER", hits::FIRST_COUNTER as u32)
        .constant("MAX_HITS", crate::base::limits::HITS as u32)
        .file(wgsl!("kernel/hits.wgsl"))
}
