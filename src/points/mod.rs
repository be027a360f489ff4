//! What particles and soft bodies share: the clock of a step, and what each path hands their kernels.

use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::uniform;
use crate::gpu::{Access, Address, Gpu, Launch, Quad, WORKGROUP_SIZE};
use crate::lanes::Level;

uniform! {
    /// One step.
    pub struct Tick {
        /// Its length (s). A step of no length does only the births that are due at once.
        pub dt: f32,
        /// The world time at its middle (s).
        pub time: f32,
        /// Its number, from 0.
        pub step: u32,
        /// Where the collider table ends.
        pub collider_end: Address,
        /// The substeps of soft bodies in it.
        pub substeps: u32,
        /// The length of one (s).
        pub h: f32,
    }
}

/// What the CPU kernels get for a step.
#[derive(Clone, Copy)]
pub struct CpuStep<'a> {
    pub level: Level,
    pub tick: Tick,
    pub colliders: &'a [Quad],
}

/// What the GPU kernels get for a step.
pub struct GpuStep<'a> {
    pub gpu: &'a Gpu,
    pub tick: &'a wgpu::Buffer,
    pub colliders: &'a wgpu::Buffer,
}

/// The first bindings of every simulation kernel: launch, tick, tables, colliders.
pub const COMMON_BINDINGS: [Access; 4] = [Access::UniformAtOffset, Access::Uniform, Access::Read, Access::Read];

pub fn declare(shader: Shader) -> Shader {
    shader
        .declare::<Launch>()
        .declare::<Tick>()
        .constant("WORKGROUP_SIZE", WORKGROUP_SIZE)
        .file(wgsl!("points/bindings.wgsl"))
}
