//! A million particles, and ten million, under gravity, drag, wind and a vortex, against only reading and writing the same bytes.

use pliant::{Backend, Gpu, wgpu};
use rayon::prelude::*;

use crate::race::{Bench, race, start, step};

/// The particles of the smaller size, and of each buffer that the device's floor spans.
const MILLION: usize = 1 << 20;
const PARTICLE_BYTES: usize = 32;
const TOUCH_ALL: &str = "
    @group(0) @binding(0) var<storage, read_write> data: array<array<vec4f, 2>>;
    @compute @workgroup_size(256)
    fn touch(@builtin(global_invocation_id) id: vec3u) {
        data[id.x] = array(data[id.x][0] + 1.0, data[id.x][1] + 1.0);
    }";

pub fn scene(count: usize) -> String {
    format!(
        "force = [{{ kind = 'wind', velocity = [2, 0, 0] }}, {{ kind = 'vortex', strength = 8, pull = 4 }}]
         emitter = {{ count = {count}, spread = 5, drag = 0.5 }}"
    )
}

pub fn run(bench: &mut Bench) {
    for millions in [1, 10] {
        let scene = scene(millions * MILLION);
        let (mut world, mut data) = (start(&scene, Backend::CPU), vec![1f32; millions * MILLION * PARTICLE_BYTES / 4]);
        let mut touch = || data.par_chunks_mut(1 << 15).for_each(|chunk| chunk.iter_mut().for_each(|x| *x += 1.0));
        let [ours, floor] =
            race(200, [("CPU path", &mut || step(&mut world)), ("CPU, only reading and writing", &mut touch)]);
        std::hint::black_box(data);
        bench.target(&format!("{millions}M: the CPU path over its floor"), ours / floor, ..=1.4);

        let Some(gpu) = bench.gpu.clone() else { continue };
        let (mut world, mut touch) = (start(&scene, Backend::Gpu(gpu.clone())), touch_on(&gpu, millions));
        let [ours, floor] =
            race(40, [("GPU path", &mut || step(&mut world)), ("GPU, only reading and writing", &mut touch)]);
        bench.target(&format!("{millions}M: the GPU path over its floor"), ours / floor, ..=1.4);
    }
}

fn touch_on(gpu: &Gpu, millions: usize) -> impl FnMut() {
    let device = gpu.device();
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(TOUCH_ALL.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let (size, usage) = ((MILLION * PARTICLE_BYTES) as u64, wgpu::BufferUsages::STORAGE);
    let group = |_| {
        let buffer =
            device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        let entries = &[wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
        device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries,
        })
    };
    let groups: Vec<_> = (0..millions).map(group).collect();
    move || {
        let mut encoder = device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        for group in &groups {
            pass.set_bind_group(0, group, &[]);
            pass.dispatch_workgroups(MILLION as u32 / 256, 1, 1);
        }
        drop(pass);
        gpu.queue().submit([encoder.finish()]);
        gpu.wait().unwrap();
    }
}
