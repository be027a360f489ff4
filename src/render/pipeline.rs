//! Render pipelines, each built when it is first needed, and the draw calls that use them.

use super::model::Model;
use super::targets::DEPTH_FORMAT;
use super::view::CallUniforms;
use crate::gpu::shader::Shader;
use crate::gpu::{Access, Bindings, Gpu};

/// How a draw call is blended. The queues are drawn in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RenderQueue {
    Opaque,
    /// Opaque, with fragments outside its outline discarded.
    Cutout,
    /// The same, for the particles of a liquid. A `Renderer` draws a surface in their place.
    Liquid,
    /// Opaque, with back faces culled and no shadow: planes and the sky.
    Backdrop,
    /// Premultiplied alpha: smoke.
    Blended,
    /// Adds its light to what is behind: sparks.
    Additive,
    /// Overlay lines.
    Lines,
    /// Lines, where they are behind something.
    HiddenLines,
}

/// The entry points and state of one kind of draw call.
#[derive(PartialEq)]
pub struct Technique {
    pub vertex: &'static str,
    pub fragment: &'static str,
    /// The fragment shader of the shadow pass, if it must discard.
    pub shadow_fragment: Option<&'static str>,
    pub attributes: &'static [wgpu::VertexAttribute],
    pub queue: RenderQueue,
}

impl Technique {
    pub const fn new(vertex: &'static str, fragment: &'static str, queue: RenderQueue) -> Self {
        Self { vertex, fragment, shadow_fragment: None, attributes: &[], queue }
    }

    /// Opaque triangles with positions and normals.
    pub const fn model(vertex: &'static str) -> Self {
        const ATTRIBUTES: [wgpu::VertexAttribute; 2] = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3];
        Self { attributes: &ATTRIBUTES, ..Self::new(vertex, "model_fragment", RenderQueue::Opaque) }
    }
}

/// The device, the target's formats and the shared layouts, which every pipeline is built against.
pub struct RenderContext {
    pub gpu: Gpu,
    pub def: super::PassDef,
    pub uniforms: wgpu::BindGroupLayout,
    pub shadow: wgpu::BindGroupLayout,
}

/// A technique's pipelines for the main pass and the shadow pass.
#[derive(Clone)]
pub struct Pipelines {
    pub queue: RenderQueue,
    pub picture: wgpu::RenderPipeline,
    pub shadow: Option<wgpu::RenderPipeline>,
}

pub struct Draw {
    pub pipelines: Pipelines,
    pub storage: wgpu::BindGroup,
    pub model: Model,
    pub call: CallUniforms,
    pub instances: u32,
}

impl Draw {
    pub fn record(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(1, &self.storage, &[]);
        if let Some(vertices) = &self.model.vertices {
            pass.set_vertex_buffer(0, vertices.slice(..));
        }
        match &self.model.indices {
            Some(indices) => {
                pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(0..self.model.count, 0, 0..self.instances);
            }
            None => pass.draw(0..self.model.count, 0..self.instances),
        }
    }
}

/// One shader module, the storage buffers that it reads, and the pipelines built from it.
pub struct PipelineSet {
    module: wgpu::ShaderModule,
    pub storage: Bindings,
    built: Vec<(&'static Technique, Pipelines)>,
}

impl PipelineSet {
    pub fn new(gpu: &Gpu, shader: &Shader, buffers: usize) -> Self {
        let storage = Bindings::new(gpu, wgpu::ShaderStages::VERTEX_FRAGMENT, &vec![Access::Read; buffers]);
        Self { module: shader.compile(gpu), storage, built: Vec::new() }
    }

    pub fn pipelines(&mut self, context: &RenderContext, technique: &'static Technique) -> Pipelines {
        if let Some((_, pipelines)) = self.built.iter().find(|(known, _)| *known == technique) {
            return pipelines.clone();
        }
        let shadow = (technique.queue < RenderQueue::Backdrop).then(|| self.build(context, technique, true));
        let pipelines = Pipelines { queue: technique.queue, picture: self.build(context, technique, false), shadow };
        self.built.push((technique, pipelines.clone()));
        pipelines
    }

    fn build(&self, context: &RenderContext, technique: &Technique, for_shadow: bool) -> wgpu::RenderPipeline {
        let (device, module) = (context.gpu.device(), &self.module);
        let groups = [Some(&context.uniforms), Some(&self.storage.layout), Some(&context.shadow)];
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &groups[..if for_shadow { 2 } else { 3 }],
            immediate_size: 0,
        });
        let array_stride = technique.attributes.iter().map(|attribute| attribute.format.size()).sum();
        let vertices = wgpu::VertexBufferLayout {
            array_stride,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: technique.attributes,
        };
        let buffers = [Some(vertices)];
        let adding = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
        let blend = match technique.queue {
            RenderQueue::Additive => Some(wgpu::BlendState { color: adding, alpha: adding }),
            queue => (queue > RenderQueue::Backdrop).then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING),
        };
        let targets = [Some(wgpu::ColorTargetState { blend, ..context.def.color.into() })];
        let compare = match (for_shadow || context.def.reversed_depth) != (technique.queue == RenderQueue::HiddenLines)
        {
            true => wgpu::CompareFunction::GreaterEqual,
            false => wgpu::CompareFunction::LessEqual,
        };
        let (fragment, targets, count) = match for_shadow {
            true => (technique.shadow_fragment, &[][..], 1),
            false => (Some(technique.fragment), &targets[..], context.def.samples),
        };
        device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some(technique.vertex),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: Some(technique.vertex),
                compilation_options: Default::default(),
                buffers: &buffers[..technique.attributes.len().min(1)],
            },
            fragment: fragment.map(|entry| wgpu::FragmentState {
                module,
                entry_point: Some(entry),
                compilation_options: Default::default(),
                targets,
            }),
            primitive: wgpu::PrimitiveState {
                cull_mode: (technique.queue == RenderQueue::Backdrop).then_some(wgpu::Face::Back),
                ..Default::default()
            },
            depth_stencil: Some(wgpu::DepthStencilState {
                format: if for_shadow { DEPTH_FORMAT } else { context.def.depth },
                depth_write_enabled: Some(technique.queue <= RenderQueue::Backdrop),
                depth_compare: Some(compare),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: wgpu::MultisampleState {
                count,
                alpha_to_coverage_enabled: count > 1
                    && matches!(technique.queue, RenderQueue::Cutout | RenderQueue::Liquid),
                ..Default::default()
            },
            multiview_mask: None,
            cache: None,
        })
    }
}
