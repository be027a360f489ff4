//! Compute pipelines, and dispatches of one workgroup for each job of a table.

use super::bindings::UNIFORM_STRIDE;
use super::shader::Shader;
use super::shared::uniform;
use super::{Address, Bindings, Gpu, Uniform};

/// Threads in a workgroup: the most that WebGPU guarantees.
pub const WORKGROUP_SIZE: u32 = 256;
/// Workgroups along one side of a dispatch: the most that WebGPU guarantees.
const LONGEST_ROW: u32 = 65_535;

uniform! {
    /// What one dispatch is to do.
    pub struct Launch {
        pub first_job: Address,
        pub job_count: u32,
        /// Workgroups in a row of the dispatch.
        pub row_length: u32,
        /// The first substep that it works on.
        pub substep: u32,
        /// How many substeps it works on.
        pub substeps: u32,
    }
}

impl Launch {
    pub fn new(first_job: Address, job_count: u32) -> Self {
        let row_length = job_count.div_ceil(job_count.div_ceil(LONGEST_ROW).max(1));
        Self { first_job, job_count, row_length, substep: 0, substeps: 1 }
    }
}

/// The entry points of one shader, each built when it is first asked for.
pub struct Kernels {
    module: wgpu::ShaderModule,
    layout: wgpu::PipelineLayout,
    built: Vec<(String, wgpu::ComputePipeline)>,
}

impl Kernels {
    pub fn new(gpu: &Gpu, shader: &Shader, bindings: &Bindings) -> Self {
        let layout = gpu.device().create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: Some(shader.name),
            bind_group_layouts: &[Some(&bindings.layout)],
            immediate_size: 0,
        });
        Self { module: shader.compile(gpu), layout, built: Vec::new() }
    }

    pub fn get(&mut self, gpu: &Gpu, entry: &str) -> wgpu::ComputePipeline {
        if let Some((_, pipeline)) = self.built.iter().find(|(name, _)| name == entry) {
            return pipeline.clone();
        }
        let pipeline = gpu.device().create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: Some(&self.layout),
            module: &self.module,
            entry_point: Some(entry),
            // Every kernel writes its workgroup memory before reading it.
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        self.built.push((entry.to_owned(), pipeline.clone()));
        pipeline
    }
}

/// A kernel, what it is to do, and which of its owner's bind groups it uses.
pub struct Dispatch {
    pub pipeline: wgpu::ComputePipeline,
    pub launch: Launch,
    pub group: usize,
}

/// The dispatches of a step, planned when the world changes and then replayed.
pub struct Launches {
    pub uniforms: Uniform<Launch>,
    dispatches: Vec<Dispatch>,
}

impl Launches {
    pub fn new(gpu: &Gpu) -> Self {
        Self { uniforms: Uniform::new(gpu), dispatches: Vec::new() }
    }

    pub fn plan(&mut self, gpu: &Gpu, dispatches: Vec<Dispatch>) {
        self.uniforms.write(gpu, &dispatches.iter().map(|dispatch| dispatch.launch).collect::<Vec<_>>());
        self.dispatches = dispatches;
    }

    /// Records them all, and says how many there were.
    pub fn record(&self, pass: &mut wgpu::ComputePass<'_>, mut group: impl FnMut(usize) -> wgpu::BindGroup) -> u32 {
        for (index, Dispatch { pipeline, launch, group: slot }) in (0..).zip(&self.dispatches) {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group(*slot), &[index * UNIFORM_STRIDE]);
            pass.dispatch_workgroups(launch.row_length, launch.job_count.div_ceil(launch.row_length), 1);
        }
        self.dispatches.len() as u32
    }
}
