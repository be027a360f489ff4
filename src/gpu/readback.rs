//! Reads from the device that are started with a submission and waited for later.

use std::sync::mpsc::{Receiver, channel};

use bytemuck::Pod;

use super::Gpu;
use crate::base::{Error, Result};

pub struct Readback {
    gpu: Gpu,
    staging: wgpu::Buffer,
    bytes: u64,
    submission: wgpu::SubmissionIndex,
    mapped: Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Readback {
    /// A buffer to copy `bytes` into: `spare`, if that is large enough.
    pub fn staging(gpu: &Gpu, bytes: u64, spare: Option<wgpu::Buffer>) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        spare.filter(|spare| spare.size() >= bytes).unwrap_or_else(|| gpu.buffer("read-back", bytes, usage))
    }

    /// `submission` fills the first `bytes` of `staging`.
    pub fn start(gpu: &Gpu, staging: wgpu::Buffer, bytes: u64, submission: wgpu::SubmissionIndex) -> Self {
        let (sender, mapped) = channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |outcome| drop(sender.send(outcome)));
        Self { gpu: gpu.clone(), staging, bytes, submission, mapped }
    }

    /// Waits, and shows the bytes to `read`. The buffer can then be used again.
    pub fn finish_with(self, read: impl FnOnce(&[u8])) -> Result<wgpu::Buffer> {
        self.gpu.wait_for(Some(self.submission))?;
        let failed = |error: &dyn std::error::Error| Error::Gpu(format!("reading back: {error}"));
        self.mapped.recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        read(&self.staging.get_mapped_range(..self.bytes).map_err(|error| failed(&error))?);
        self.staging.unmap();
        Ok(self.staging)
    }

    pub fn finish<T: Pod>(self) -> Result<(Vec<T>, wgpu::Buffer)> {
        let mut items = Vec::new();
        self.finish_with(|bytes| items = bytemuck::pod_collect_to_vec(bytes)).map(|staging| (items, staging))
    }
}
