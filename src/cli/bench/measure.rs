//! Times one scene on each path.

use pliant::lab::{self, PassTime, Timing, Transfers};
use pliant::{Backend, Gpu, Losses, Renderer, RendererDef, Scene, World};
use serde_json::{Map, json};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::cli::args::Length;
use crate::cli::output::{Progress, tell};
use crate::cli::report::{Machine, Value};
use crate::cli::{Outcome, interrupt};

/// Untimed steps that warm each world up. The paths' deviation is measured after them, before chaos amplifies it.
const FIRST_STEPS: u64 = 5;
/// By default a repeat times as many steps as fit in `REPEAT_MS`, within this range.
const STEPS: [u64; 2] = [3, 60];
const REPEAT_MS: f64 = 300.0;
/// A software adapter is not asked to draw more bytes of points than this.
const SOFTWARE_DRAWS: u64 = 8 << 20;

pub struct Row {
    pub scene: String,
    pub size: Option<u64>,
    pub unit: Option<&'static str>,
    pub backend: &'static str,
    pub timing: Timing,
    /// The steps in each repeat.
    steps: u64,
    /// The least and the greatest of the repeats' medians.
    pub spread: [f64; 2],
    pub speedup: Option<f64>,
    deviation: Option<f32>,
    pub passes: Vec<PassTime>,
    pub stages: Vec<lab::StageTime>,
    overhead: Option<lab::Overhead>,
    transfers: Option<Transfers>,
    draw_ms: Option<f64>,
    /// The bytes of its points, and the bytes that a step reads and writes.
    bytes: [u64; 2],
    memory_bytes: Option<u64>,
    /// The main memory that its world holds.
    world_bytes: u64,
    /// Bytes a second.
    copy_speed: f64,
}

impl Row {
    pub fn values(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("scene", self.scene.as_str().into()),
            ("size", self.size.into()),
            ("unit", self.unit.into()),
            ("backend", self.backend.into()),
            ("steps", self.steps.into()),
            ("step_ms", self.timing.step_ms.into()),
            ("step_ms_p95", self.timing.step_ms_p95.into()),
            ("step_ms_low", self.spread[0].into()),
            ("step_ms_high", self.spread[1].into()),
            ("speedup", self.speedup.into()),
            ("deviation", self.deviation.map(f64::from).into()),
            ("dispatches", u64::from(self.timing.dispatches).into()),
            ("encode_ms", self.overhead.map(|overhead| overhead.encode_ms).into()),
            ("allocations", self.overhead.map(|overhead| overhead.allocations).into()),
            ("kernels_ms", self.passes.iter().map(|pass| pass.ms).reduce(|a, b| a + b).into()),
            ("upload_ms", self.transfers.map(|times| times.upload_ms).into()),
            ("read_back_ms", self.transfers.map(|times| times.read_back_ms).into()),
            ("draw_ms", self.draw_ms.into()),
            ("state_bytes", self.bytes[0].into()),
            ("memory_bytes", self.memory_bytes.into()),
            ("copy_gb_s", (self.copy_speed * 1e-9).into()),
            ("copy_share", (1e3 * self.bytes[1] as f64 / self.timing.step_ms / self.copy_speed).into()),
            ("world_bytes", self.world_bytes.into()),
        ]
    }

    /// Its `values`, and what does not fit a table.
    pub fn record(&self, mut values: Map<String, serde_json::Value>, machine: &Machine) -> impl serde::Serialize {
        let adapter = machine.adapter.as_ref().filter(|_| self.backend == "gpu");
        let more = [
            ("adapter", json!(adapter.map(|adapter| &adapter.name))),
            ("driver", json!(adapter.map(|adapter| &adapter.driver))),
            ("software", json!(adapter.map(|adapter| adapter.software))),
            ("cpu", json!(machine.cpu)),
            ("threads", json!(machine.threads)),
            ("passes", json!(self.passes)),
            ("stages", json!(self.stages)),
        ];
        values.extend(more.map(|(key, value)| (key.to_owned(), value)));
        values
    }
}

pub struct Meter {
    length: Length,
    repeats: u16,
    copy_speeds: Vec<(&'static str, f64)>,
    renderer: Option<Renderer>,
}

fn warmed_up(scene: &Scene, backend: &Backend) -> pliant::Result<World> {
    let mut world = scene.build()?;
    world.set_backend(backend.clone())?;
    (0..FIRST_STEPS).try_for_each(|_| world.step()).and_then(|()| world.wait()).map(|()| world)
}

/// The system's allocator, with a count of the bytes that are held.
#[global_allocator]
static HEAP: cap::Cap<std::alloc::System> = cap::Cap::new(std::alloc::System, usize::MAX);

/// All that the device has allocated, or all that this process has in main memory.
fn memory(gpu: Option<&Gpu>) -> Option<u64> {
    if let Some(gpu) = gpu {
        return gpu.device().generate_allocator_report().map(|report| report.total_allocated_bytes);
    }
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[own]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    system.process(own).map(sysinfo::Process::memory)
}

impl Meter {
    pub fn new(backends: &[Backend], length: Length, repeats: u16) -> Outcome<Self> {
        let copy_speeds =
            backends.iter().map(|backend| Ok((backend.name(), lab::copy_speed(backend)?))).collect::<Outcome<_>>()?;
        let renderer = backends.iter().find_map(Backend::gpu).map(|gpu| Renderer::new(gpu, RendererDef::default()));
        Ok(Self { length, repeats, copy_speeds, renderer })
    }

    /// A row for each of `backends`. They alternate, and time the same steps of the scene.
    pub fn measure(
        &mut self,
        scene: &Scene,
        name: &str,
        size: Option<(u64, &'static str)>,
        backends: &[Backend],
    ) -> Outcome<Vec<Row>> {
        let (mut rows, mut slowest, mut given) = (Vec::new(), 0f64, None);
        for backend in backends {
            interrupt::check()?;
            let (row, mut world) = self.measure_costs(scene, name, size, backend)?;
            (slowest, given) = (slowest.max(lab::time_step(&mut world)?), self.length.given(&world));
            rows.push(row);
        }
        let steps = given.unwrap_or(((REPEAT_MS / slowest) as u64).clamp(STEPS[0], STEPS[1])).max(1);
        let label = format!("{name} {}", size.map_or(String::new(), |(size, unit)| format!("at {size} {unit}")));
        let mut progress = Progress::new(label, steps * u64::from(self.repeats) * backends.len() as u64);
        let mut times = vec![Vec::new(); backends.len()];
        let mut has_losses = false;
        for _ in 0..self.repeats {
            for ((backend, row), times) in backends.iter().zip(&mut rows).zip(&mut times) {
                let mut world = warmed_up(scene, backend)?;
                let mut own = (0..steps)
                    .map(|_| progress.tick().and_then(|()| Ok(lab::time_step(&mut world)?)))
                    .collect::<Outcome<Vec<_>>>()?;
                has_losses |= world.drain_losses()? != Losses::default();
                let median = Timing::of(&mut own, 0).step_ms;
                times.append(&mut own);
                (row.timing, row.steps) = (Timing::of(times, world.dispatches()), steps);
                row.spread = [row.spread[0].min(median), row.spread[1].max(median)];
            }
        }
        drop(progress);
        if has_losses {
            tell(format_args!(
                "warning: in {name} the device left contacts out, so its time is too good: `pliant run` says why"
            ));
        }
        if let [cpu, gpu] = &mut rows[..] {
            gpu.speedup = Some(cpu.timing.step_ms / gpu.timing.step_ms);
        }
        Ok(rows)
    }

    /// Everything but the time of a step, from a world of its own.
    fn measure_costs(
        &mut self,
        scene: &Scene,
        name: &str,
        size: Option<(u64, &'static str)>,
        backend: &Backend,
    ) -> Outcome<(Row, World)> {
        backend.gpu().map(Gpu::wait).transpose()?;
        let before = backend.gpu().and_then(|gpu| memory(Some(gpu))).unwrap_or(0);
        let (heap_before, mut world) = (HEAP.allocated(), warmed_up(scene, backend)?);
        let world_bytes = HEAP.allocated().saturating_sub(heap_before) as u64;
        let mut row = Row {
            scene: name.to_owned(),
            size: size.map(|(size, _)| size),
            unit: size.map(|(_, unit)| unit),
            backend: backend.name(),
            timing: Timing::default(),
            steps: 0,
            spread: [f64::MAX, 0.0],
            speedup: None,
            deviation: None,
            passes: Vec::new(),
            stages: Vec::new(),
            overhead: None,
            transfers: None,
            draw_ms: None,
            bytes: lab::streamed_bytes(&mut world),
            world_bytes,
            memory_bytes: memory(backend.gpu()).map(|now| now.saturating_sub(before)),
            copy_speed: self
                .copy_speeds
                .iter()
                .find(|(name, _)| *name == backend.name())
                .map_or(f64::NAN, |(_, speed)| *speed),
        };
        if let (Some(gpu), Some(renderer)) = (backend.gpu(), &mut self.renderer) {
            if !world.needs_gpu() {
                row.deviation = Some(lab::deviation(&mut world, &mut warmed_up(scene, &Backend::CPU)?)?);
            }
            row.overhead = Some(lab::overhead(&mut world, gpu)?);
            row.passes = lab::pass_times(&mut world)?;
            row.transfers = Some(lab::transfers(&mut world, gpu)?);
            if !gpu.summary().software || row.bytes[0] <= SOFTWARE_DRAWS {
                let camera = scene.camera(&mut world)?;
                row.draw_ms = Some(lab::draw_time(&mut world, &camera, renderer, gpu)?);
            }
        }
        row.stages = lab::stage_times(&mut world)?;
        Ok((row, world))
    }
}
