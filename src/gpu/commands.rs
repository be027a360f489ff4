//! Records dispatches: into one compute pass, or, to time them, each into a pass of its own.

use std::sync::Arc;

use super::Gpu;
use crate::base::Result;

/// The timestamps in one query set: the most that WebGPU allows.
const SET_STAMPS: u32 = 4096;
/// The most dispatches in one submission. A system resets a device that spends about 2 s on one.
const SUBMITTED_AT_ONCE: u32 = 512;

/// A compute pipeline, and the name of its entry point.
#[derive(Clone)]
pub struct Pipeline {
    pub name: Arc<str>,
    pub raw: wgpu::ComputePipeline,
}

/// The timestamps of some dispatches.
#[derive(Default)]
pub struct Stopwatch {
    sets: Vec<wgpu::QuerySet>,
    names: Vec<Arc<str>>,
}

impl Stopwatch {
    /// None if the device has no timestamps.
    pub fn new(gpu: &Gpu) -> Option<Self> {
        gpu.device().features().contains(wgpu::Features::TIMESTAMP_QUERY).then(Self::default)
    }

    fn next(&mut self, gpu: &Gpu, name: &Arc<str>) -> wgpu::ComputePassTimestampWrites<'_> {
        let index = 2 * self.names.len() as u32 % SET_STAMPS;
        if index == 0 {
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: SET_STAMPS };
            self.sets.push(gpu.device().create_query_set(&descriptor));
        }
        self.names.push(Arc::clone(name));
        wgpu::ComputePassTimestampWrites {
            query_set: &self.sets[self.sets.len() - 1],
            beginning_of_pass_write_index: Some(index),
            end_of_pass_write_index: Some(index + 1),
        }
    }

    /// Waits, and gives each dispatch's name and time (ms).
    pub fn read(self, gpu: &Gpu) -> Result<Vec<(Arc<str>, f64)>> {
        let (mut times, tick_ms) = (Vec::new(), f64::from(gpu.queue().get_timestamp_period()) * 1e-6);
        gpu.wait()?;
        for (set, names) in self.sets.iter().zip(self.names.chunks(SET_STAMPS as usize / 2)) {
            let bytes = size_of::<[u64; 2]>() as u64 * names.len() as u64;
            let resolved =
                gpu.buffer("timestamps", bytes, wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC);
            let copy = |encoder: &mut wgpu::CommandEncoder, staging: &wgpu::Buffer| {
                encoder.resolve_query_set(set, 0..2 * names.len() as u32, &resolved, 0);
                encoder.copy_buffer_to_buffer(&resolved, 0, staging, 0, bytes);
            };
            gpu.read_back(bytes, copy, |read| {
                let spans = bytemuck::pod_collect_to_vec::<u8, [u64; 2]>(read).into_iter();
                times.extend(
                    names.iter().cloned().zip(spans.map(|[start, end]| end.saturating_sub(start) as f64 * tick_ms)),
                );
            })?;
        }
        Ok(times)
    }
}

pub struct CommandRecorder<'a> {
    gpu: &'a Gpu,
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
    stopwatch: Option<&'a mut Stopwatch>,
    dispatches: u32,
}

impl<'a> CommandRecorder<'a> {
    pub fn new(gpu: &'a Gpu, stopwatch: Option<&'a mut Stopwatch>) -> Self {
        Self { gpu, pass: None, encoder: gpu.encoder(), stopwatch, dispatches: 0 }
    }

    /// The pass for one dispatch of `pipeline`.
    pub fn next(&mut self, pipeline: &Pipeline) -> &mut wgpu::ComputePass<'static> {
        self.dispatches += 1;
        if self.dispatches.is_multiple_of(SUBMITTED_AT_ONCE) {
            self.pass = None;
            self.gpu.queue().submit([std::mem::replace(&mut self.encoder, self.gpu.encoder()).finish()]);
        }
        self.pass.take_if(|_| self.stopwatch.is_some());
        let pass = self.pass.get_or_insert_with(|| {
            let timestamp_writes = self.stopwatch.as_mut().map(|stopwatch| stopwatch.next(self.gpu, &pipeline.name));
            self.encoder
                .begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
                .forget_lifetime()
        });
        pass.set_pipeline(&pipeline.raw);
        pass
    }

    pub fn finish(self) -> wgpu::CommandEncoder {
        drop(self.pass);
        self.encoder
    }
}
