//! The game's own passes. Pliant draws into the first; the water and the score have the game's shaders.

use pliant::glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use pliant::glam::{UVec2, Vec3};
use pliant::{Gpu, ParticleInstances, PassDef, PassRenderer, Unpacker, wgpu};

use crate::game::{Game, Outcome};

const LIGHT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba16Float;
const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;
const SAMPLES: u32 = 4;
/// From what the camera looks at (m).
const EYE: Vec3 = Vec3::new(-2.2, 1.35, 4.3);

/// A picture with many samples, and what those are resolved to.
type Target = [wgpu::TextureView; 2];

pub struct Painter {
    gpu: Gpu,
    renderer: PassRenderer,
    unpacker: Unpacker,
    uniforms: wgpu::Buffer,
    drops: wgpu::RenderPipeline,
    compose: wgpu::RenderPipeline,
    size: UVec2,
    scene: Target,
    water: Target,
    depth: wgpu::TextureView,
}

fn texture(gpu: &Gpu, size: UVec2, format: wgpu::TextureFormat, sample_count: u32) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: size.x, height: size.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    };
    gpu.device().create_texture(&descriptor).create_view(&Default::default())
}

fn targets(gpu: &Gpu, size: UVec2) -> (Target, Target, wgpu::TextureView) {
    let target = || [SAMPLES, 1].map(|samples| texture(gpu, size, LIGHT, samples));
    (target(), target(), texture(gpu, size, DEPTH, SAMPLES))
}

fn begin<'a>(
    encoder: &'a mut wgpu::CommandEncoder,
    view: &wgpu::TextureView,
    resolve_target: Option<&wgpu::TextureView>,
    depth: Option<(&wgpu::TextureView, wgpu::LoadOp<f32>)>,
) -> wgpu::RenderPass<'a> {
    encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view,
            depth_slice: None,
            resolve_target,
            ops: Default::default(),
        })],
        depth_stencil_attachment: depth.map(|(view, load)| wgpu::RenderPassDepthStencilAttachment {
            view,
            depth_ops: Some(wgpu::Operations { load, store: wgpu::StoreOp::Store }),
            stencil_ops: None,
        }),
        ..Default::default()
    })
}

impl Painter {
    /// `format` is that of the window, and is sRGB.
    pub fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let module = &gpu.device().create_shader_module(wgpu::include_wgsl!("painter.wgsl"));
        let pipeline = |[vertex, fragment]: [&str; 2], buffers, target, depth_stencil, count| {
            gpu.device().create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point: Some(vertex),
                    compilation_options: Default::default(),
                    buffers,
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point: Some(fragment),
                    compilation_options: Default::default(),
                    targets: &[Some(target)],
                }),
                primitive: wgpu::PrimitiveState {
                    topology: wgpu::PrimitiveTopology::TriangleStrip,
                    ..Default::default()
                },
                depth_stencil,
                multisample: wgpu::MultisampleState { count, ..Default::default() },
                multiview_mask: None,
                cache: None,
            })
        };
        let add = wgpu::BlendComponent { dst_factor: wgpu::BlendFactor::One, ..wgpu::BlendComponent::REPLACE };
        let summed =
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState { color: add, alpha: add }), ..LIGHT.into() };
        let tested = wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(false),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        };
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let (scene, water, depth) = targets(gpu, UVec2::ONE);
        Self {
            gpu: gpu.clone(),
            renderer: PassRenderer::new(
                gpu,
                PassDef { color: LIGHT, depth: DEPTH, samples: SAMPLES, backdrop: true, ..PassDef::default() },
            ),
            unpacker: Unpacker::new(gpu),
            uniforms: gpu.device().create_buffer(&wgpu::BufferDescriptor {
                label: None,
                size: 144,
                usage,
                mapped_at_creation: false,
            }),
            drops: pipeline(
                ["place_drop", "weigh_drop"],
                &[Some(ParticleInstances::LAYOUT)],
                summed,
                Some(tested),
                SAMPLES,
            ),
            compose: pipeline(["cover", "compose"], &[], format.into(), None, 1),
            size: UVec2::ONE,
            scene,
            water,
            depth,
        }
    }

    /// To be called before the last step of a frame.
    pub fn remember(&mut self, game: &mut Game) -> Outcome {
        self.renderer.remember(&mut game.world)?;
        Ok(self.unpacker.remember(&mut game.world)?)
    }

    /// Draws the game `lag` of a step behind, looking at `focus`.
    pub fn draw(&mut self, game: &mut Game, focus: Vec3, lag: f32, output: &wgpu::Texture) -> Outcome {
        let (gpu, size) = (&self.gpu, UVec2::new(output.width(), output.height()));
        if std::mem::replace(&mut self.size, size) != size {
            (self.scene, self.water, self.depth) = targets(gpu, size);
        }
        let (view, lens) =
            (look_at_mat4(focus + EYE, focus, Vec3::Y), perspective(0.7, size.x as f32 / size.y as f32, 0.1, 500.0));
        self.renderer.set_lag(lag);
        self.unpacker.set_lag(lag);
        self.renderer.prepare(&mut game.world, view, lens, size, focus)?;
        let drops = self.unpacker.particles(&mut game.world, game.progress.water)?;
        let score = [game.progress.score as f32, game.progress.full_score as f32, 0.0, 0.0];
        let uniforms = [&view.to_cols_array()[..], &lens.to_cols_array(), &score].concat();
        gpu.queue().write_buffer(&self.uniforms, 0, bytemuck::cast_slice(&uniforms));
        let group = |pipeline: &wgpu::RenderPipeline, pictures: &[&wgpu::TextureView]| {
            let resources = [self.uniforms.as_entire_binding()]
                .into_iter()
                .chain(pictures.iter().map(|view| wgpu::BindingResource::TextureView(view)));
            let entries = &Vec::from_iter(
                (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }),
            );
            gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries,
            })
        };

        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        self.renderer.record(&mut begin(
            &mut encoder,
            &self.scene[0],
            Some(&self.scene[1]),
            Some((&self.depth, wgpu::LoadOp::Clear(1.0))),
        ));

        let mut pass =
            begin(&mut encoder, &self.water[0], Some(&self.water[1]), Some((&self.depth, wgpu::LoadOp::Load)));
        pass.set_pipeline(&self.drops);
        pass.set_bind_group(0, &group(&self.drops, &[]), &[]);
        for ParticleInstances { buffer, count, .. } in drops {
            pass.set_vertex_buffer(0, buffer.slice(..));
            pass.draw(0..4, 0..count);
        }
        drop(pass);

        let mut pass = begin(&mut encoder, &output.create_view(&Default::default()), None, None);
        pass.set_pipeline(&self.compose);
        pass.set_bind_group(0, &group(&self.compose, &[&self.scene[1], &self.water[1]]), &[]);
        pass.draw(0..4, 0..1);
        drop(pass);
        gpu.queue().submit([encoder.finish()]);
        Ok(())
    }
}
