//! Reads from the device that are started with a submission and waited for later.

use std::sync::{Arc, OnceLock};

use bytemuck::Pod;

use super::{CAN_WAIT, Gpu};
use crate::base::{Error, Result};

pub struct Readback {
    gpu: Gpu,
    staging: wgpu::Buffer,
    bytes: u64,
    submission: wgpu::SubmissionIndex,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Readback {
    /// A buffer to copy `bytes` into: `spare`, if that is large enough.
    pub fn staging(gpu: &Gpu, bytes: u64, spare: Option<wgpu::Buffer>) -> wgpu::Buffer {
        let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
        spare.filter(|spare| spare.size() >= bytes).unwrap_or_else(|| gpu.buffer("read-back", bytes, usage))
    }

    /// `submission` fills the first `bytes` of `staging`.
    pub fn start(gpu: &Gpu, staging: wgpu::Buffer, bytes: u64, submission: wgpu::SubmissionIndex) -> Self {
        let mapped = Arc::new(OnceLock::new());
        let shared = Arc::clone(&mapped);
        staging.map_async(wgpu::MapMode::Read, ..bytes, move |outcome| _ = shared.set(outcome));
        Self { gpu: gpu.clone(), staging, bytes, submission, mapped }
    }

    /// Starts to read `bytes` of `buffer`, from `offset` on.
    pub fn copy(gpu: &Gpu, buffer: &wgpu::Buffer, offset: u64, bytes: u64, spare: Option<wgpu::Buffer>) -> Self {
        let (staging, mut encoder) = (Self::staging(gpu, bytes, spare), gpu.encoder());
        encoder.copy_buffer_to_buffer(buffer, offset, &staging, 0, bytes);
        Self::start(gpu, staging, bytes, gpu.queue().submit([encoder.finish()]))
    }

    /// Whether finishing would not wait.
    pub fn is_ready(&self) -> bool {
        self.gpu.has_done(|| self.mapped.get().is_some())
    }

    /// Waits, and shows the bytes to `read`. The buffer can then be used again.
    pub fn finish_with(self, read: impl FnOnce(&[u8])) -> Result<wgpu::Buffer> {
        if self.mapped.get().is_none() {
            self.gpu.wait_for(Some(self.submission))?;
        }
        self.gpu.health()?;
        let failed = |error: &dyn std::error::Error| Error::Gpu(format!("reading back: {error}"));
        // Another thread's poll may be the one that reports it.
        let outcome = if CAN_WAIT { self.mapped.wait() } else { self.mapped.get().ok_or(Error::WouldWait)? };
        outcome.as_ref().map_err(|error| failed(error))?;
        read(&self.staging.get_mapped_range(..self.bytes).map_err(|error| failed(&error))?);
        self.staging.unmap();
        Ok(self.staging)
    }

    pub fn finish<T: Pod>(self) -> Result<(Vec<T>, wgpu::Buffer)> {
        let mut items = Vec::new();
        self.finish_with(|bytes| items = bytemuck::pod_collect_to_vec(bytes)).map(|staging| (items, staging))
    }
}

/// Staging buffers that have been read, and can be used again.
#[derive(Default)]
pub struct Spares(Vec<(Gpu, wgpu::Buffer)>);

impl Spares {
    pub(super) fn take(&mut self, gpu: &Gpu) -> Option<wgpu::Buffer> {
        self.0.pop().filter(|(own, _)| own.is(gpu)).map(|(_, staging)| staging)
    }
}

/// Items that are here, or on their way from the device.
pub struct Fetch<T> {
    pub(super) here: Vec<T>,
    pub(super) coming: Vec<Readback>,
}

impl<T: Pod> Fetch<T> {
    /// Starts to read `bytes` of `buffer`, from `offset` on, into one of the `spares` if that is large enough.
    pub fn start(gpu: &Gpu, buffer: &wgpu::Buffer, offset: u64, bytes: u64, spares: &mut Spares) -> Self {
        Self { here: Vec::new(), coming: vec![Readback::copy(gpu, buffer, offset, bytes, spares.take(gpu))] }
    }

    pub fn is_ready(&self) -> bool {
        self.coming.iter().all(Readback::is_ready)
    }

    pub fn finish(self) -> Result<Vec<T>> {
        self.finish_keeping(&mut Spares::default())
    }

    /// The same, and leaves its staging buffers in `spares`.
    pub fn finish_keeping(mut self, spares: &mut Spares) -> Result<Vec<T>> {
        for read in self.coming {
            let (gpu, (mut items, staging)) = (read.gpu.clone(), read.finish()?);
            self.here.append(&mut items);
            spares.0.push((gpu, staging));
        }
        Ok(self.here)
    }
}
