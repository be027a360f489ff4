//! Kernels that an edit runs between two steps, to take state that is on the device to its place in new tables. So the edit
//! reads nothing back, and does not wait. `shaders/common/transfer.wgsl` has their bindings.

use std::ops::Range;

use super::shader::{Shader, wgsl};
use super::{
    Access, Address, Arena, Bindings, Gpu, Kernels, Launch, Mirror, Quad, UNIFORM_STRIDE, Uniform, WORKGROUP_SIZE,
};
use crate::base::Result;

/// The start of such a kernel's shader.
pub fn shader(name: &'static str) -> Shader {
    Shader::new(name).declare::<Launch>().constant("WORKGROUP_SIZE", WORKGROUP_SIZE).file(wgsl!("common/transfer.wgsl"))
}

/// One dispatch.
#[derive(Clone, Copy)]
pub struct Pass {
    entry: &'static str,
    launch: Launch,
}

impl Pass {
    /// With a workgroup for each of `count` records from `first` on.
    pub fn over_jobs(entry: &'static str, first: Address, count: usize) -> Self {
        Self { entry, launch: Launch::new(first, count as u32) }
    }

    /// With a thread for each.
    pub fn over_records(entry: &'static str, first: Address, count: usize) -> Self {
        let launch = Launch::new(first, (count as u32).div_ceil(WORKGROUP_SIZE));
        Self { entry, launch: Launch { pass_index: count as u32, ..launch } }
    }
}

pub struct Transfer {
    pub gpu: Gpu,
    bindings: Bindings,
    kernels: Kernels,
    launches: Uniform<Launch>,
    tables: Mirror<Quad>,
    /// The state as it was.
    old: wgpu::Buffer,
}

impl Transfer {
    /// For a shader that writes so many buffers.
    pub fn new(gpu: &Gpu, shader: &Shader, written_count: usize) -> Self {
        let mut accesses = vec![Access::UniformAtOffset, Access::Read, Access::Read];
        accesses.extend(vec![Access::ReadWrite; written_count]);
        let bindings = Bindings::new(gpu, wgpu::ShaderStages::COMPUTE, &accesses);
        Self {
            gpu: gpu.clone(),
            kernels: Kernels::new(gpu, shader, &bindings),
            bindings,
            launches: Uniform::new(gpu),
            tables: Mirror::new("moves"),
            old: gpu.storage("state in transit", 0),
        }
    }

    /// Copies these ranges of `buffer` (bytes), end to end, for the kernels to read as `old`. Gives the copy.
    pub fn keep(&mut self, buffer: &wgpu::Buffer, ranges: &[Range<u64>]) -> &wgpu::Buffer {
        let size = ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        if size > self.old.size() {
            let roomy = (size + size / 4).next_multiple_of(size_of::<Quad>() as u64);
            self.old = self.gpu.storage("state in transit", roomy.min(self.gpu.largest_binding()));
        }
        let (mut encoder, mut end) = (self.gpu.encoder(), 0);
        for range in ranges {
            encoder.copy_buffer_to_buffer(buffer, range.start, &self.old, end, range.end - range.start);
            end += range.end - range.start;
        }
        self.gpu.queue().submit([encoder.finish()]);
        &self.old
    }

    /// Submits `passes`, whose records are in `tables`.
    pub fn run(&mut self, tables: Arena, passes: &[Pass], written: &[&wgpu::Buffer]) -> Result<()> {
        let gpu = &self.gpu;
        let passes = Vec::from_iter(passes.iter().filter(|pass| pass.launch.job_count > 0));
        self.tables.replace(tables.0);
        self.launches.write(gpu, &Vec::from_iter(passes.iter().map(|pass| pass.launch)));
        let tables = self.tables.buffer(gpu)?;
        let group = self.bindings.group(gpu, 0, &[&[&self.launches.buffer, &tables, &self.old], written].concat());
        let mut encoder = gpu.encoder();
        let mut commands = encoder.begin_compute_pass(&Default::default());
        for (index, Pass { entry, launch }) in (0..).zip(passes) {
            commands.set_pipeline(&self.kernels.get(gpu, entry).raw);
            commands.set_bind_group(0, &group, &[index * UNIFORM_STRIDE]);
            commands.dispatch_workgroups(launch.row_length, launch.job_count.div_ceil(launch.row_length), 1);
        }
        drop(commands);
        gpu.queue().submit([encoder.finish()]);
        gpu.health()
    }
}
