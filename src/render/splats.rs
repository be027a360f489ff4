//! Splatting: a compute pass adds each small particle into its pixels, in place of rasterising a triangle for it.
//! `shaders/render/splat.wgsl` describes the method.

use super::compute::{self, ComputeCall, ParticleBatch, ParticleKernels};
use super::pipeline::RenderContext;
use super::post::screen_pipeline;
use super::targets::{HDR_FORMAT, Targets, bind, declare_depths, depths_type, group_layout};
use super::view::SHADOW_SIDE;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::{Gpu, WORKGROUP_SIZE};
use crate::particles::records;

/// Cells along a side of the grid of optical depth, through which lit particles cast shadows.
const DUST_SIDE: u32 = SHADOW_SIDE / 16;
/// Only one job in this many is deposited in that grid, with this many times the weight.
const DUST_SAMPLE: u32 = 4;
const PIXEL_BYTES: u64 = 16;

pub fn shader(page_blocks: u32, multisampled: bool) -> Shader {
    compute::shader("splats", page_blocks)
        .constant("DUST_SIDE", DUST_SIDE)
        .constant("DUST_SAMPLE", DUST_SAMPLE)
        .file(&declare_depths(3, multisampled))
        .file(wgsl!("render/screen.wgsl"))
        .file(wgsl!("drivers/opaque.wgsl"))
        .file(wgsl!("render/splat.wgsl"))
}

/// Whether the device can hold the sums for a picture of this size.
pub fn fit(gpu: &Gpu, size: glam::UVec2) -> bool {
    size.as_u64vec2().element_product() * PIXEL_BYTES <= gpu.largest_binding()
}

pub struct Splats {
    splatter: ParticleKernels,
    layout: wgpu::BindGroupLayout,
    /// The depth buffer, and the bind group that reads it.
    depths: Option<(wgpu::TextureView, wgpu::BindGroup)>,
    show: wgpu::RenderPipeline,
}

/// The dispatches that splat a frame's particles, and what composites the result.
pub struct SplatCalls {
    pub compute_calls: Vec<ComputeCall>,
    pub depths: wgpu::BindGroup,
    pub storage: wgpu::BindGroup,
    pub show: wgpu::RenderPipeline,
}

impl Splats {
    pub fn new(context: &RenderContext) -> Self {
        let (gpu, multisampled) = (&context.gpu, context.def.samples > 1);
        let layout = group_layout(gpu, &[depths_type(multisampled)]);
        let buffers = [gpu.storage("splats", 0), gpu.storage("dust", 4 * u64::from(DUST_SIDE.pow(3)))];
        let splatter =
            ParticleKernels::new(context, &shader(records::page_blocks(gpu), multisampled), buffers, Some(&layout));
        let target =
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING), ..HDR_FORMAT.into() };
        let show = screen_pipeline(gpu, &splatter.kernels.layout, &splatter.kernels.module, "resolve_splats", target);
        Self { splatter, layout, depths: None, show }
    }

    /// Clears the sums in `encoder`, and returns the calls. `batches` must not be empty.
    pub fn collect_calls(
        &mut self,
        context: &RenderContext,
        batches: &[ParticleBatch],
        targets: &Targets,
        encoder: &mut wgpu::CommandEncoder,
    ) -> SplatCalls {
        let (gpu, splatter) = (&context.gpu, &mut self.splatter);
        let bytes = targets.size.as_u64vec2().element_product() * PIXEL_BYTES;
        if bytes > splatter.buffers[0].size() {
            splatter.buffers[0] = gpu.storage("splats", bytes);
        }
        splatter.buffers.iter().for_each(|buffer| encoder.clear_buffer(buffer, 0, None));
        self.depths.take_if(|(view, _)| *view != targets.depth);
        let group =
            || (targets.depth.clone(), bind(gpu, &self.layout, &[wgpu::BindingResource::TextureView(&targets.depth)]));
        let depths = self.depths.get_or_insert_with(group).1.clone();
        let mut compute_calls =
            splatter.over(context, "deposit_dust", batches.iter().filter(|batch| batch.lit), DUST_SAMPLE);
        if !compute_calls.is_empty() {
            compute_calls.push(splatter.once(
                context,
                "integrate_dust",
                &batches[0],
                DUST_SIDE * DUST_SIDE / WORKGROUP_SIZE,
            ));
        }
        compute_calls.extend(splatter.over(context, "splat", batches.iter(), 1));
        SplatCalls { compute_calls, depths, storage: splatter.storage(context, &batches[0]), show: self.show.clone() }
    }
}
