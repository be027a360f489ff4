//! Sorts translucent and textured particles by depth on the device, and blends them from back to front.

use glam::Vec3;

use super::compute::{self, ComputeCall, ParticleKernels};
use super::model::Model;
use super::particles::ComputeBatches;
use super::pipeline::{Draw, Frame, PipelineSet, RenderContext, RenderQueue, Technique};
use super::targets::{DISTANCE_FORMAT, FILTERING, UNFILTERED, bind, group_layout, texture};
use super::textures::{self, Wrap};
use super::view;
use crate::appearance::Texture;
use crate::base::{Result, check};
use crate::gpu::WORKGROUP_SIZE;
use crate::gpu::shader::{Shader, wgsl};
use crate::gpu::shared::shared;
use crate::particles::records;

const PUFF: Technique =
    Technique { has_texture: true, ..Technique::new("puff_vertex", "puff_fragment", RenderQueue::Blended) };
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
        /// Four half floats: the light that it gives besides that of the sun and the sky, and its angle in turns.
        pub red_green: u32,
        pub blue_turns: u32,
        /// Of its flip-book. A fraction blends two.
        pub frame: f32,
        /// 15 bits of `CallUniforms::sprite`, a bit that is set if it glows, and a byte each for its flip-book's columns and rows, less 1.
        pub sprite: u32,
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
    layout: wgpu::BindGroupLayout,
    sampler: wgpu::Sampler,
    /// The textures of the sprites, and an array of them.
    layers: Option<(Vec<Texture>, wgpu::TextureView)>,
    /// Zeros, which stand for distances that are not known.
    no_distances: wgpu::TextureView,
}

impl Smoke {
    pub fn new(context: &RenderContext) -> Self {
        let gpu = &context.gpu;
        let [sort, draw] = shaders(records::page_blocks(&context.gpu));
        let buffers = [gpu.storage("slices of depth", 0), gpu.storage("smoke", 0)];
        let array = wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2Array,
            multisampled: false,
        };
        let layout = group_layout(gpu, &[array, FILTERING, UNFILTERED]);
        Self {
            sorter: ParticleKernels::new(context, &sort, buffers, None),
            pipeline_set: PipelineSet::new(gpu, &draw, 2, Some(&layout)),
            layout,
            sampler: textures::sampler(gpu, Wrap::Clamp, 1),
            layers: None,
            no_distances: texture(gpu, glam::UVec2::ONE, DISTANCE_FORMAT, 1, wgpu::TextureUsages::TEXTURE_BINDING),
        }
    }

    /// Adds the call that draws the smoke, and returns the dispatches that sort it, which must follow `encoder`'s commands. Puffs fade
    /// where they meet the surfaces at `distances`.
    pub fn collect_calls(
        &mut self,
        frame: &mut Frame<'_>,
        ComputeBatches { smoke: batches, textures, .. }: &ComputeBatches,
        distances: Option<&wgpu::TextureView>,
        encoder: &mut wgpu::CommandEncoder,
    ) -> Result<Vec<ComputeCall>> {
        use wgpu::BindingResource::{Sampler, TextureView};
        let (context, gpu) = (frame.context, &frame.context.gpu);
        let most = gpu.device().limits().max_texture_array_layers as usize;
        check::that(
            textures.len() <= most,
            "texture",
            format_args!("sprites may have {most} different ones, not {}", textures.len()),
        )?;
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
        self.layers.take_if(|(known, _)| known != textures);
        let (_, layers) = self.layers.get_or_insert_with(|| (textures.clone(), frame.textures.layers(gpu, textures)));
        let resources =
            [TextureView(layers), Sampler(&self.sampler), TextureView(distances.unwrap_or(&self.no_distances))];
        let storage = self.pipeline_set.storage.group(gpu, 0, &self.sorter.buffers.each_ref());
        let draw = Draw::new(self.pipeline_set.pipelines(context, &PUFF), &storage, Model::numbered(3 * slots), 0, 1);
        frame.draws.push(Draw { texture: Some(bind(gpu, &self.layout, &resources)), ..draw });
        Ok(compute_calls)
    }
}
