//! Finds an adapter, opens it, and turns its failures into errors.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::pipeline_cache::PipelineCache;
use super::{CAN_WAIT, Kernels};
use crate::base::{Error, Result};

const HOW_TO_INSTALL: &str = "install your card's Vulkan, Metal or DirectX 12 driver, or a software one \
                              (Debian: apt-get install mesa-vulkan-drivers libvulkan1)";
/// Bindings stop here, whatever the adapter offers, so that byte offsets fit an `i32` in every driver.
const LARGEST_BINDING: u64 = 1 << 30;

/// An open graphics device. Clones share it, and the kernels that it has compiled.
#[derive(Clone, Debug)]
pub struct Gpu {
    adapter: wgpu::Adapter,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The device's first failure. Every later use reports it.
    failure: Arc<OnceLock<String>>,
    /// The buffers, bind groups and compute pipelines made so far.
    made: Arc<AtomicU64>,
    /// The reads that have waited for all the work before them.
    stalls: Arc<AtomicU64>,
    pub(super) pipeline_cache: Arc<PipelineCache<Kernels>>,
}

/// What an adapter is and what it can hold.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdapterSummary {
    /// Its name.
    pub name: String,
    /// The graphics API that reaches it.
    pub api: String,
    /// The driver and its version.
    pub driver: String,
    /// Whether it is a program that imitates a card.
    pub software: bool,
    /// The largest storage buffer that a kernel is given (bytes).
    pub max_binding_bytes: u64,
    /// The storage buffers that one kernel can bind.
    pub max_storage_buffers: u32,
    /// The memory that one workgroup can share (bytes).
    pub max_workgroup_bytes: u32,
}

impl AdapterSummary {
    fn of(adapter: &wgpu::Adapter) -> Self {
        let (info, limits) = (adapter.get_info(), adapter.limits());
        Self {
            api: info.backend.to_string(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            software: info.device_type == wgpu::DeviceType::Cpu,
            name: info.name,
            max_binding_bytes: largest_binding(&limits),
            max_storage_buffers: limits.max_storage_buffers_per_shader_stage,
            max_workgroup_bytes: limits.max_compute_workgroup_storage_size,
        }
    }
}

/// A power of two, so that a kernel finds its place in a page with a mask.
fn largest_binding(limits: &wgpu::Limits) -> u64 {
    1 << limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).clamp(1, LARGEST_BINDING).ilog2()
}

fn instance() -> wgpu::Instance {
    wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env())
}

/// The adapters that can run the kernels, best first.
async fn usable(instance: &wgpu::Instance) -> Vec<wgpu::Adapter> {
    // A browser lists none, and gives the one that is asked for.
    let mut adapters = if CAN_WAIT {
        instance.enumerate_adapters(wgpu::Backends::all()).await
    } else {
        let options = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::HighPerformance,
            ..Default::default()
        };
        Vec::from_iter(instance.request_adapter(&options).await.ok())
    };
    let needed = wgpu::DownlevelFlags::COMPUTE_SHADERS | wgpu::DownlevelFlags::VERTEX_STORAGE;
    adapters.retain(|adapter| adapter.get_downlevel_capabilities().flags.contains(needed));
    adapters.sort_by_cached_key(|adapter| {
        use wgpu::DeviceType::{Cpu, DiscreteGpu, IntegratedGpu};
        let info = adapter.get_info();
        let kind = info.device_type;
        (kind == Cpu, info.backend == wgpu::Backend::Gl, kind != DiscreteGpu, kind != IntegratedGpu)
    });
    adapters
}

pub(crate) struct Milestone(Arc<AtomicBool>);

impl Gpu {
    /// Opens the best adapter: a discrete card, else an integrated one, else a software one.
    pub fn new() -> Result<Self> {
        pollster::block_on(Self::request())
    }

    /// The same, without blocking. In a browser it is the only way.
    pub async fn request() -> Result<Self> {
        Self::choose(&instance(), None, None).await
    }

    /// Opens the best adapter whose name contains `name`, in any letter case.
    pub fn named(name: &str) -> Result<Self> {
        pollster::block_on(Self::choose(&instance(), Some(name), None))
    }

    /// The adapters that could be opened, best first.
    pub fn adapters() -> Vec<AdapterSummary> {
        pollster::block_on(usable(&instance())).iter().map(AdapterSummary::of).collect()
    }

    pub(crate) async fn choose(
        instance: &wgpu::Instance,
        name: Option<&str>,
        surface: Option<&wgpu::Surface<'_>>,
    ) -> Result<Self> {
        let mut adapters = usable(instance).await;
        adapters.retain(|adapter| surface.is_none_or(|surface| adapter.is_surface_supported(surface)));
        let names: Vec<String> = adapters.iter().map(|adapter| adapter.get_info().name).collect();
        let wanted = name.unwrap_or_default();
        match names.iter().position(|name| name.to_lowercase().contains(&wanted.to_lowercase())) {
            Some(index) => Self::open(adapters.swap_remove(index)).await,
            None if names.is_empty() => {
                Err(Error::NoAdapter(format!("no graphics adapter was found: {HOW_TO_INSTALL}")))
            }
            None => Err(Error::NoAdapter(format!("no adapter is named `{wanted}`; there are: {}", names.join("; ")))),
        }
    }

    /// The limits to ask of a device that is to be passed to [`from_device`](Self::from_device): WebGPU's defaults, but for the
    /// adapter's largest buffers and pictures. The defaults alone serve too, for smaller worlds. No feature is needed.
    pub fn required_limits(adapter: &wgpu::Adapter) -> wgpu::Limits {
        let offered = adapter.limits();
        wgpu::Limits {
            max_storage_buffer_binding_size: offered.max_storage_buffer_binding_size,
            max_buffer_size: offered.max_buffer_size,
            max_texture_dimension_2d: offered.max_texture_dimension_2d,
            ..wgpu::Limits::default().or_worse_values_from(&offered)
        }
    }

    /// The features to ask of such a device: those of the adapter that Pliant can use. With timestamps, kernels can be timed. With
    /// coherent buffers, Vulkan guarantees what the threads of a solid and of rigid proxies tell each other.
    pub fn wanted_features(adapter: &wgpu::Adapter) -> wgpu::Features {
        adapter.features() & (wgpu::Features::TIMESTAMP_QUERY | wgpu::Features::MEMORY_DECORATION_COHERENT)
    }

    /// Uses a device that the program already has, and leaves its error handlers as they are. Call
    /// [`report_failure`](Self::report_failure) from the one for a lost device.
    pub fn from_device(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        let (held, needed) = (device.limits(), wgpu::Limits::default());
        macro_rules! at_least {
            ($($limit:ident),*) => { [$((stringify!($limit), u64::from(held.$limit), u64::from(needed.$limit))),*] };
        }
        let limits = at_least!(
            max_storage_buffers_per_shader_stage,
            max_storage_buffer_binding_size,
            max_compute_invocations_per_workgroup,
            max_compute_workgroup_size_x,
            max_compute_workgroup_storage_size,
            max_compute_workgroups_per_dimension
        );
        if let Some((name, held, needed)) = limits.into_iter().find(|(_, held, needed)| held < needed) {
            return Err(Error::NoAdapter(format!("the device's {name} is {held}, and must be at least {needed}")));
        }
        Ok(Self {
            adapter: adapter.clone(),
            device: device.clone(),
            queue: queue.clone(),
            failure: Arc::default(),
            made: Arc::default(),
            stalls: Arc::default(),
            pipeline_cache: Arc::default(),
        })
    }

    /// Says that the device is lost or broken. Everything that uses it fails from then on, with this reason.
    pub fn report_failure(&self, reason: impl std::fmt::Display) {
        drop(self.failure.set(reason.to_string()));
    }

    async fn open(adapter: wgpu::Adapter) -> Result<Self> {
        let required_limits = match std::env::var_os("PLIANT_DEFAULT_LIMITS") {
            Some(_) => wgpu::Limits::default().or_worse_values_from(&adapter.limits()),
            None => Self::required_limits(&adapter),
        };
        let required_features = Self::wanted_features(&adapter);
        let descriptor =
            wgpu::DeviceDescriptor { label: Some("pliant"), required_limits, required_features, ..Default::default() };
        let (device, queue) = adapter.request_device(&descriptor).await.map_err(|error| {
            Error::NoAdapter(format!("the adapter {} could not be opened: {error}", adapter.get_info().name))
        })?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| drop(on_error.set(error.to_string()))));
        device.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("the device was lost: {why}"))));
        Ok(Self {
            adapter,
            device,
            queue,
            failure,
            made: Arc::default(),
            stalls: Arc::default(),
            pipeline_cache: Arc::default(),
        })
    }

    /// What the adapter is.
    pub fn summary(&self) -> AdapterSummary {
        AdapterSummary::of(&self.adapter)
    }

    /// The wgpu adapter.
    pub fn adapter(&self) -> &wgpu::Adapter {
        &self.adapter
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// The wgpu queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// Waits for all submitted work.
    pub fn wait(&self) -> Result<()> {
        self.wait_for(None)
    }

    pub(crate) fn wait_for(&self, submission_index: Option<wgpu::SubmissionIndex>) -> Result<()> {
        let waited = self.device.poll(wgpu::PollType::Wait { submission_index, timeout: None });
        self.health()?;
        waited.map(drop).map_err(|error| Error::Gpu(error.to_string()))
    }

    /// Stands for all the work that has been submitted so far.
    pub(crate) fn milestone(&self) -> Milestone {
        let is_reached = Arc::new(AtomicBool::new(false));
        let shared = is_reached.clone();
        self.queue().on_submitted_work_done(move || shared.store(true, Ordering::Release));
        Milestone(is_reached)
    }

    /// Whether a callback has made `is_done` true. It does not wait. Work on a device that has failed counts as finished.
    ///
    /// A wait with a timeout of zero would tell too, but wgpu panics in it if another thread polls the device meanwhile.
    pub(crate) fn has_done(&self, is_done: impl Fn() -> bool) -> bool {
        is_done() || self.device.poll(wgpu::PollType::Poll).is_err() || is_done() || self.health().is_err()
    }

    pub(crate) fn has_reached(&self, milestone: &Milestone) -> bool {
        self.has_done(|| milestone.0.load(Ordering::Acquire))
    }

    /// Fails if the device ever has.
    pub(crate) fn health(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(Error::Gpu(failure.clone())))
    }

    /// Adds to the count of buffers, bind groups and compute pipelines, and gives what it was.
    pub(crate) fn count_made(&self, more: u64) -> u64 {
        self.made.fetch_add(more, Ordering::Relaxed)
    }

    /// The same for the reads that wait for all the work before them.
    pub(crate) fn count_stalls(&self, more: u64) -> u64 {
        self.stalls.fetch_add(more, Ordering::Relaxed)
    }

    pub(crate) fn is_software(&self) -> bool {
        self.adapter.get_info().device_type == wgpu::DeviceType::Cpu
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.failure, &other.failure)
    }

    pub(crate) fn largest_binding(&self) -> u64 {
        largest_binding(&self.device.limits())
    }

    /// Fails if `bytes` of `what` do not fit one binding.
    pub(crate) fn check_binding(&self, what: &str, bytes: u64) -> Result<()> {
        let most = self.largest_binding();
        if bytes <= most {
            return Ok(());
        }
        Err(Error::Gpu(format!(
            "the {what} take {bytes} bytes, and this adapter binds at most {most}; use the CPU path"
        )))
    }

    pub(crate) fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default())
    }

    pub(crate) fn buffer(&self, label: &str, size: u64, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        self.count_made(1);
        // In a browser the answer would come later, so the failure is left to the device's handler.
        let scope = CAN_WAIT.then(|| self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory));
        let descriptor = wgpu::BufferDescriptor { label: Some(label), size, usage, mapped_at_creation: false };
        let buffer = self.device.create_buffer(&descriptor);
        if scope.is_some_and(|scope| pollster::block_on(scope.pop()).is_some()) {
            self.report_failure(format_args!("it has no room for {size} bytes of {label}"));
        }
        buffer
    }

    /// A buffer for kernels to work in, of at least `size` bytes.
    pub(crate) fn storage(&self, label: &str, size: u64) -> wgpu::Buffer {
        use wgpu::BufferUsages as Usage;
        self.buffer(label, size.max(256), Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// Has `copy` fill a buffer of `size` bytes, waits for it, and shows it to `read`.
    pub(crate) fn read_back(
        &self,
        size: u64,
        copy: impl FnOnce(&mut wgpu::CommandEncoder, &wgpu::Buffer),
        read: impl FnOnce(&[u8]),
    ) -> Result<()> {
        let (staging, mut encoder) = (super::Readback::staging(self, size, None), self.encoder());
        copy(&mut encoder, &staging);
        self.count_stalls(1);
        super::Readback::start(self, staging, size, self.queue.submit([encoder.finish()])).finish_with(read).map(drop)
    }

    /// Waits for `count` items of a buffer, from byte `offset` on.
    pub(crate) fn read_items<T: bytemuck::Pod>(
        &self,
        buffer: &wgpu::Buffer,
        offset: u64,
        count: usize,
    ) -> Result<Vec<T>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        self.count_stalls(1);
        Ok(super::Readback::copy(self, buffer, offset, (count * size_of::<T>()) as u64, None).finish()?.0)
    }
}
