//! Render pipelines, each built when it is first needed, and the draw calls that use them.

use super::model::{Model, Models};
use super::targets::DEPTH_FORMAT;
use super::textures::Textures;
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
    /// Surfaces that are dense but not opaque: they multiply what is behind them, then write their depth, and then the nearest is blended.
    Tint,
    ClearDepth,
    ClearNearest,
    /// Premultiplied alpha, in any order: surfaces that are clear.
    Clear,
    /// Premultiplied alpha: trails. This queue and the later ones come after the contact shadows.
    Ribbons,
    /// The same: smoke and textured sprites.
    Blended,
    /// Adds its light to what is behind: sparks.
    Additive,
    /// Overlay lines.
    Lines,
    /// Lines, where they are behind something.
    HiddenLines,
}

impl RenderQueue {
    fn casts_shadows(self) -> bool {
        self < Self::Backdrop || matches!(self, Self::Tint | Self::Clear)
    }

    fn writes_depth(self) -> bool {
        self <= Self::Backdrop || self == Self::ClearDepth
    }
}

/// The entry points and state of one kind of draw call.
#[derive(Clone, Copy, PartialEq)]
pub struct Technique {
    pub vertex: &'static str,
    pub fragment: &'static str,
    /// The fragment shader of the shadow pass, if it must discard.
    pub shadow_fragment: Option<&'static str>,
    pub attributes: &'static [wgpu::VertexAttribute],
    /// Whether its vertices have a second buffer, of their paint.
    pub has_paint: bool,
    /// Whether it binds a fourth group.
    pub has_texture: bool,
    pub queue: RenderQueue,
}

impl Technique {
    pub const fn new(vertex: &'static str, fragment: &'static str, queue: RenderQueue) -> Self {
        Self { vertex, fragment, shadow_fragment: None, attributes: &[], has_paint: false, has_texture: false, queue }
    }

    /// Opaque triangles with positions and normals: bare, and painted.
    pub const fn models(bare: &'static str, painted: &'static str) -> [Self; 2] {
        const ATTRIBUTES: [wgpu::VertexAttribute; 2] = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3];
        let bare = Self { attributes: &ATTRIBUTES, ..Self::new(bare, "model_fragment", RenderQueue::Opaque) };
        [bare, Self { vertex: painted, fragment: "painted_fragment", has_paint: true, has_texture: true, ..bare }]
    }
}

/// The device, the target's formats and the shared layouts, which every pipeline is built against.
pub struct RenderContext {
    pub gpu: Gpu,
    pub def: super::PassDef,
    pub uniforms: wgpu::BindGroupLayout,
    pub lighting: wgpu::BindGroupLayout,
}

impl RenderContext {
    /// The layout of pipelines that bind the uniforms, `second`, the lighting, and perhaps a `fourth` group.
    pub fn layout(
        &self,
        second: &wgpu::BindGroupLayout,
        fourth: Option<&wgpu::BindGroupLayout>,
    ) -> wgpu::PipelineLayout {
        let groups = [Some(&self.uniforms), Some(second), Some(&self.lighting), fourth];
        self.layout_of(&groups[..3 + usize::from(fourth.is_some())])
    }

    fn layout_of(&self, bind_group_layouts: &[Option<&wgpu::BindGroupLayout>]) -> wgpu::PipelineLayout {
        let descriptor = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size: 0 };
        self.gpu.device().create_pipeline_layout(&descriptor)
    }
}

/// What the parts of a world add their draw calls to.
pub struct Frame<'a> {
    pub context: &'a RenderContext,
    pub models: &'a mut Models,
    pub textures: &'a mut Textures,
    pub draws: Vec<Draw>,
}

/// A technique's pipelines for the main pass and the shadow pass.
#[derive(Clone)]
pub struct Pipelines {
    pub queue: RenderQueue,
    pub picture: wgpu::RenderPipeline,
    pub shadow: Option<wgpu::RenderPipeline>,
}

#[derive(Clone)]
pub struct Draw {
    pub pipelines: Pipelines,
    pub storage: wgpu::BindGroup,
    pub texture: Option<wgpu::BindGroup>,
    pub model: Model,
    pub call: CallUniforms,
    pub instances: u32,
}

impl Draw {
    /// `first` is the record of its first instance.
    pub fn new(pipelines: Pipelines, storage: &wgpu::BindGroup, model: Model, first: u32, instances: u32) -> Self {
        let call = CallUniforms { first, factor: glam::Vec3::ONE, ..CallUniforms::default() };
        Self { pipelines, storage: storage.clone(), texture: None, model, call, instances }
    }

    pub fn record(&self, pass: &mut wgpu::RenderPass<'_>) {
        pass.set_bind_group(1, &self.storage, &[]);
        if let Some(texture) = &self.texture {
            pass.set_bind_group(3, texture, &[]);
        }
        for (slot, buffer) in (0..).zip([&self.model.vertices, &self.model.paint].into_iter().flatten()) {
            pass.set_vertex_buffer(slot, buffer.slice(..));
        }
        match &self.model.indices {
            Some(indices) => {
                pass.set_index_buffer(indices.slice(..), wgpu::IndexFormat::Uint32);
                pass.draw_indexed(self.model.range.clone(), 0, 0..self.instances);
            }
            None => pass.draw(self.model.range.clone(), 0..self.instances),
        }
    }
}

/// One shader module, the storage buffers that it reads, and the pipelines built from it.
pub struct PipelineSet {
    module: wgpu::ShaderModule,
    pub storage: Bindings,
    /// That of the fourth group of the techniques that have one.
    texture_layout: Option<wgpu::BindGroupLayout>,
    built: Vec<(Technique, Pipelines)>,
}

fn buffer_of(attributes: &[wgpu::VertexAttribute]) -> Option<wgpu::VertexBufferLayout<'_>> {
    let array_stride = attributes.iter().map(|attribute| attribute.format.size()).sum();
    Some(wgpu::VertexBufferLayout { array_stride, step_mode: wgpu::VertexStepMode::Vertex, attributes })
}

impl PipelineSet {
    pub fn new(gpu: &Gpu, shader: &Shader, buffers: usize, texture_layout: Option<&wgpu::BindGroupLayout>) -> Self {
        let storage = Bindings::new(gpu, wgpu::ShaderStages::VERTEX_FRAGMENT, &vec![Access::Read; buffers]);
        Self { module: shader.compile(gpu), storage, texture_layout: texture_layout.cloned(), built: Vec::new() }
    }

    pub fn pipelines(&mut self, context: &RenderContext, technique: &Technique) -> Pipelines {
        if let Some((_, pipelines)) = self.built.iter().find(|(known, _)| known == technique) {
            return pipelines.clone();
        }
        let shadow = technique.queue.casts_shadows().then(|| self.build(context, technique, true));
        let pipelines = Pipelines { queue: technique.queue, picture: self.build(context, technique, false), shadow };
        self.built.push((*technique, pipelines.clone()));
        pipelines
    }

    fn build(&self, context: &RenderContext, technique: &Technique, for_shadow: bool) -> wgpu::RenderPipeline {
        const PAINT: [wgpu::VertexAttribute; 2] = wgpu::vertex_attr_array![2 => Float32x2, 3 => Unorm8x4];
        let (device, module) = (context.gpu.device(), &self.module);
        let layout = match for_shadow {
            true => context.layout_of(&[Some(&context.uniforms), Some(&self.storage.layout)]),
            false => {
                context.layout(&self.storage.layout, self.texture_layout.as_ref().filter(|_| technique.has_texture))
            }
        };
        let buffers = [buffer_of(technique.attributes), buffer_of(&PAINT)];
        let adding = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
        let blend = match technique.queue {
            RenderQueue::Additive => Some(wgpu::BlendState { color: adding, alpha: adding }),
            RenderQueue::Tint => {
                let color = wgpu::BlendComponent {
                    src_factor: wgpu::BlendFactor::Zero,
                    dst_factor: wgpu::BlendFactor::Src,
                    ..adding
                };
                Some(wgpu::BlendState { color, alpha: wgpu::BlendComponent::OVER })
            }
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
                buffers: &buffers[..technique.attributes.len().min(1) + usize::from(technique.has_paint)],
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
                depth_write_enabled: Some(for_shadow || technique.queue.writes_depth()),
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
