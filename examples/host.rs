//! Pliant inside a program that has its own device, camera and render pass. It draws one world with Pliant's shaders,
//! and another's particles with its own, straight from the simulation's buffers. It saves `host.png`.

use pliant::glam::camera::rh::{proj::directx::perspective, view::look_at_mat4};
use pliant::glam::{UVec2, Vec3};
use pliant::{Backend, Gpu, ParticleBuffer, PassDef, PassRenderer, Scene, wgpu};

const SIZE: UVec2 = UVec2::new(1024, 576);
const COLOR: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8UnormSrgb;
const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth24Plus;
const DOTS: &str = "
    @group(0) @binding(0) var<storage, read> blocks: array<ParticleBlock>;
    @vertex fn place(@builtin(vertex_index) slot: u32) -> @builtin(position) vec4f {
        let rows = &blocks[slot / 8u].position;
        let position = vec4f((*rows)[0][slot % 8u], (*rows)[1][slot % 8u], (*rows)[2][slot % 8u], 1.0);
        return select(vec4f(2.0, 2.0, 2.0, 1.0), CAMERA * position, blocks[slot / 8u].traits[slot % 8u] != 0u);
    }
    @fragment fn paint() -> @location(0) vec4f { return vec4f(0.3, 0.9, 1.0, 1.0); }";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The program's own device, with the limits that Pliant asks for.
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (required_limits, required_features) = (Gpu::required_limits(&adapter), Gpu::wanted_features(&adapter));
    let wanted = wgpu::DeviceDescriptor { required_limits, required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&wanted))?;
    let gpu = Gpu::from_device(&adapter, &device, &queue)?;

    let mut jellies = Scene::built_in("jellies", &[])?.build()?;
    let mut spray =
        Scene::parse("emitter = { count = 20000, rate = 20000, velocity = [0, 8, 0], cone = 20 }", &[])?.build()?;
    for world in [&mut jellies, &mut spray] {
        world.set_backend(Backend::Gpu(gpu.clone()))?;
        while world.steps() < 60 {
            // A real program would draw a frame, or do other work, in place of yielding.
            if world.is_busy() { std::thread::yield_now() } else { world.begin_step()? }
        }
    }

    let focus = Vec3::Y;
    let (view, lens) = (
        look_at_mat4(Vec3::new(5.0, 4.0, 9.0), focus, Vec3::Y),
        perspective(0.7, SIZE.x as f32 / SIZE.y as f32, 0.1, 100.0),
    );
    let mut renderer = PassRenderer::new(&gpu, PassDef { color: COLOR, depth: DEPTH, ..PassDef::default() });
    renderer.prepare(&mut jellies, view, lens, SIZE, focus)?;
    let dots = dot_pipeline(&device, &format!("{:?}", (lens * view).to_cols_array()));
    let buffers = spray.particle_buffers(spray.emitters()[0], &gpu)?;

    let [color, depth] = [COLOR, DEPTH].map(|format| texture(&device, format));
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(wgpu::RenderPassColorAttachment {
            view: &color,
            depth_slice: None,
            resolve_target: None,
            ops: Default::default(),
        })],
        depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
            view: &depth,
            depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Discard }),
            stencil_ops: None,
        }),
        ..Default::default()
    });
    renderer.record(&mut pass);
    pass.set_pipeline(&dots);
    for ParticleBuffer { buffer, slots, .. } in buffers {
        let (layout, entries) = (
            &dots.get_bind_group_layout(0),
            &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }],
        );
        pass.set_bind_group(
            0,
            &device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        pass.draw(slots, 0..1);
    }
    drop(pass);
    queue.submit([encoder.finish()]);

    pliant::Picture::read(&gpu, color.texture())?.save_png("host.png")?;
    println!("wrote host.png");
    Ok(())
}

fn texture(device: &wgpu::Device, format: wgpu::TextureFormat) -> wgpu::TextureView {
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: SIZE.x, height: SIZE.y, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
        view_formats: &[],
    };
    device.create_texture(&descriptor).create_view(&Default::default())
}

/// `camera` is the sixteen numbers of its matrix, in square brackets.
fn dot_pipeline(device: &wgpu::Device, camera: &str) -> wgpu::RenderPipeline {
    let source = format!("{}const CAMERA = mat4x4f({});{DOTS}", ParticleBuffer::WGSL, camera.trim_matches(['[', ']']));
    let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState { module, entry_point: None, compilation_options: Default::default(), buffers: &[] },
        fragment: Some(wgpu::FragmentState {
            module,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(COLOR.into())],
        }),
        primitive: wgpu::PrimitiveState { topology: wgpu::PrimitiveTopology::PointList, ..Default::default() },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(true),
            depth_compare: Some(wgpu::CompareFunction::Less),
            stencil: Default::default(),
            bias: Default::default(),
        }),
        multisample: Default::default(),
        multiview_mask: None,
        cache: None,
    })
}
