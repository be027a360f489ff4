//! Sorts translucent particles by depth on the device, and blends them from back to front.

use glam::Vec3;

use super::compute::{self, ComputeCall, ParticleBatch, ParticleKernels};
use super::model::Model;
use super::pipeline::{Draw, PipelineSet, RenderContext, RenderQueue, Technique};
use super::view::{self, CallUniforms};
use crate::base::Result;
use crate::gpu::WORKGROUP_SIZE;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::particles::records;

const PUFF: Technique = Technique::new("puff_vertex", "puff_fragment", RenderQueue::Blended);
/// The buckets of the counting sort.
const SLICES: u32 = 1 << 16;

shared! {
    pub struct Puff {
        pub position: Vec3,
        pub radius: f32,
        /// Four bytes: the square root of its colour, and the sun's visibility.
        pub color: u32,
        pub traits: u32,
        /// Two half floats: x and y of its streak (m).
        pub streak_xy: u32,
        /// Two half floats: z of its streak, and its opacity.
        pub streak_z_opacity: u32,
    }
}

/// The shader that sorts, and the one that draws.
pub fn shaders(page_blocks: u32) -> [Shader; 2] {
    let shared = |shader: Shader| shader.declare::<Puff>().constant("SLICES", SLICES);
    [
        shared(compute::shader("sorted smoke", page_blocks)).file(wgsl!("render/sort.wgsl")),
        shared(view::shader("drawn smoke")).file(wgsl!("render/sprite.wgsl")).file(wgsl!("render/smoke.wgsl")),
    ]
}

pub struct Smoke {
    sorter: ParticleKernels,
    pipeline_set: PipelineSet,
}

impl Smoke {
    pub fn new(context: &RenderContext) -> Self {
        let gpu = &context.gpu;
        let [sort, draw] = shaders(records::page_blocks(&context.gpu));
        let buffers = [gpu.storage("slices of depth", 0), gpu.storage("smoke", 0)];
        Self {
            sorter: ParticleKernels::new(context, &sort, buffers, None),
            pipeline_set: PipelineSet::new(gpu, &draw, 2),
        }
    }

    /// Returns the dispatches that sort `batches`, which must follow `encoder`'s commands, and the call that draws
    /// them.
    pub fn collect_calls(
        &mut self,
        context: &RenderContext,
        batches: &[ParticleBatch],
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<(Vec<ComputeCall>, Draw)> {
        let gpu = &context.gpu;
        let slots = batches.iter().map(|batch| batch.jobs.len() as u32 * WORKGROUP_SIZE).sum::<u32>();
        let bytes = u64::from(slots) * size_of::<Puff>() as u64;
        if bytes > gpu.largest_binding() {
            let most = gpu.largest_binding() / size_of::<Puff>() as u64;
            return Err(crate::base::Invalid::new(
                "opacity",
                format!("this adapter can blend {most} particles, not {slots}"),
            )
            .into());
        }
        if bytes > self.sorter.buffers[1].size() {
            self.sorter.buffers[1] = gpu.storage("smoke", bytes);
        }
        let [slice_bytes, name_bytes] = [2 * SLICES, slots].map(|words| u64::from(words) * size_of::<u32>() as u64);
        if slice_bytes + name_bytes > self.sorter.buffers[0].size() {
            self.sorter.buffers[0] = gpu.storage("slices of depth", slice_bytes + name_bytes);
        }
        encoder.clear_buffer(&self.sorter.buffers[0], 0, Some(slice_bytes));
        let mut compute_calls = self.sorter.over(context, "count_puffs", batches.iter(), 1);
        compute_calls.push(self.sorter.once(context, "sum_slices", &batches[0], 1));
        for entry in ["name_puffs", "list_puffs"] {
            compute_calls.extend(self.sorter.over(context, entry, batches.iter(), 1));
        }
        let draw = Draw {
            pipelines: self.pipeline_set.pipelines(context, &PUFF),
            storage: self.pipeline_set.storage.group(gpu, 0, &self.sorter.buffers.each_ref()),
            model: Model::numbered(3 * slots),
            call: CallUniforms::default(),
            instances: 1,
        };
        Ok((compute_calls, draw))
    }
}
