//! The parts of a world's cost: each kernel, moving its state, and drawing it; and what the memory could do at best.

use glam::UVec2;
use rayon::prelude::*;
use serde::Serialize;
use web_time::Instant;

use crate::base::Result;
use crate::gpu::Gpu;
use crate::render::Renderer;
use crate::scene::Camera;
use crate::step::{Profile, Sample, stage_bytes};
use crate::world::{Backend, World};

/// The bytes of a particle, and of a soft body's point.
const POINT_BYTES: u64 = 32;
/// What is copied to find the memory's speed: more than any cache holds.
const COPY_BYTES: u64 = 128 << 20;
const TRIES: usize = 5;

/// The median time (ms) of `work`, after a first try that does not count.
fn median_ms(tries: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut times = (0..=tries).map(|_| time_ms(&mut work)).collect::<Result<Vec<_>>>()?.split_off(1);
    Ok(*times.select_nth_unstable_by(tries / 2, f64::total_cmp).1)
}

pub(super) fn time_ms(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64() * 1e3)
}

/// What one kernel took in a step.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PassTime {
    /// Its entry point.
    pub name: String,
    /// How often it ran.
    pub dispatches: u32,
    /// In all, by the device's own clock.
    pub ms: f64,
}

/// What one stage took in a step. docs/architecture.md lists the stages.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct StageTime {
    /// Its name.
    pub name: String,
    /// Its dispatches; 0 if it ran on the CPU.
    pub dispatches: u32,
    /// In all, by the clock of whichever ran it.
    pub ms: f64,
    /// The least that the device reads and writes for it, counted from the sizes of the world's records. It is `None` for a stage that
    /// is always on the CPU.
    pub bytes: Option<u64>,
}

/// Takes a step, and times each call and each dispatch in it.
fn timed_step(world: &mut World) -> Result<Vec<Sample>> {
    let gpu = world.backend().gpu().cloned();
    world.prepare()?;
    world.systems.profile = Some(Profile::new(gpu.as_ref()));
    let stepped = world.step();
    let profile = world.systems.profile.take().unwrap_or_default();
    stepped.and_then(|()| profile.finish(gpu.as_ref()))
}

/// Adds up the samples of each name, in the order of their first: the name, the dispatches and the time (ms).
fn totals(samples: &[Sample], name: impl Fn(&Sample) -> Option<&str>) -> Vec<(String, u32, f64)> {
    let mut totals = Vec::<(String, u32, f64)>::new();
    for (name, sample) in samples.iter().filter_map(|sample| Some((name(sample)?, sample))) {
        let known = totals.iter().position(|total| total.0 == name);
        let (_, dispatches, ms) = match known {
            Some(index) => &mut totals[index],
            None => totals.push_mut((name.to_owned(), 0, 0.0)),
        };
        *dispatches += u32::from(sample.kernel.is_some());
        *ms += sample.ms;
    }
    totals
}

/// Takes a step with each dispatch between timestamps, and gives the kernels in the order of their first. There are
/// none on the CPU path, or if the adapter has no timestamps.
pub fn pass_times(world: &mut World) -> Result<Vec<PassTime>> {
    if world.backend().gpu().is_none() {
        return Ok(Vec::new());
    }
    let totals = totals(&timed_step(world)?, |sample| sample.kernel.as_deref());
    Ok(totals.into_iter().map(|(name, dispatches, ms)| PassTime { name, dispatches, ms }).collect())
}

/// Takes a step on either path, and gives the stages that it ran, in the order of their first. Those of the device are
/// missing if the adapter has no timestamps.
pub fn stage_times(world: &mut World) -> Result<Vec<StageTime>> {
    let totals = totals(&timed_step(world)?, |sample| Some(sample.stage));
    let steps = world.steps();
    let counted = stage_bytes(&mut world.systems, steps)?;
    let bytes_of = |name: &str| counted.iter().find(|(stage, _)| *stage == name).map(|(_, bytes)| *bytes);
    Ok(totals
        .into_iter()
        .map(|(name, dispatches, ms)| StageTime { bytes: bytes_of(&name), name, dispatches, ms })
        .collect())
}

/// What a steady step on the GPU path asks of the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overhead {
    /// The median time to begin one: to find rigid contacts, write tables, and encode and submit its dispatches (ms).
    pub encode_ms: f64,
    /// The buffers, bind groups and pipelines that those steps made on the device.
    pub allocations: u64,
}

/// Takes a few steps of a world that is on `gpu`, which nothing else may use meanwhile.
pub fn overhead(world: &mut World, gpu: &Gpu) -> Result<Overhead> {
    let before = gpu.count_made(0);
    let mut times =
        (0..3).map(|_| world.wait().and_then(|()| time_ms(|| world.begin_step()))).collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    world.wait().map(|()| Overhead { encode_ms: times[1], allocations: gpu.count_made(0) - before })
}

/// What it takes to move all particles and soft points between main memory and the device. No step does either.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Transfers {
    /// To the device (ms).
    pub upload_ms: f64,
    /// From it (ms).
    pub read_back_ms: f64,
}

/// Moves a world's points from `gpu` and back to it, and changes nothing.
pub fn transfers(world: &mut World, gpu: &Gpu) -> Result<Transfers> {
    let upload = |world: &mut World| {
        world.systems.particles.pool.device_mut(gpu)?;
        world.systems.soft.points.device_mut(gpu)?;
        gpu.wait_for(Some(gpu.queue().submit([])))
    };
    world.wait().and_then(|()| upload(world))?;
    let read_back_ms =
        time_ms(|| world.systems.particles.pool.host_mut().and(world.systems.soft.points.host_mut()).map(drop))?;
    Ok(Transfers { upload_ms: time_ms(|| upload(world))?, read_back_ms })
}

/// The bytes of a world's points, and the bytes that a step moves if it reads and writes each once in each substep that
/// it takes.
pub fn streamed_bytes(world: &mut World) -> [u64; 2] {
    let substeps = u64::from(world.substeps());
    let emitters = world.systems.particles.emitters.values();
    let particles =
        emitters.map(|state| (u64::from(state.def.count), if state.def.is_granular() { substeps } else { 1 }));
    let soft = world.systems.soft.bodies.values().map(|body| (body.topology.node_count as u64, substeps));
    particles.chain(soft).fold([0; 2], |[held, moved], (count, times)| {
        [held + count * POINT_BYTES, moved + 2 * count * times * POINT_BYTES]
    })
}

/// The bytes read and written in a second by a plain copy: on the device, or on all the CPU's threads.
pub fn copy_speed(backend: &Backend) -> Result<f64> {
    let ms = match backend.gpu() {
        Some(gpu) => {
            let [from, to] = [(); 2]
                .map(|()| gpu.buffer("copy", COPY_BYTES, wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST));
            // Several in one submission, so that its own delay hardly counts.
            const COPIES: u32 = 4;
            let copy = || {
                let mut encoder = gpu.encoder();
                (0..COPIES).for_each(|_| encoder.copy_buffer_to_buffer(&from, 0, &to, 0, COPY_BYTES));
                gpu.wait_for(Some(gpu.queue().submit([encoder.finish()])))
            };
            median_ms(TRIES, copy)? / f64::from(COPIES)
        }
        None => {
            let (from, mut to) = (vec![1u8; COPY_BYTES as usize], vec![2u8; COPY_BYTES as usize]);
            median_ms(TRIES, || {
                std::hint::black_box(&mut to)
                    .par_chunks_mut(1 << 20)
                    .zip(from.par_chunks(1 << 20))
                    .for_each(|(to, from)| to.copy_from_slice(from));
                Ok(())
            })?
        }
    };
    Ok(2e3 * COPY_BYTES as f64 / ms)
}

/// The time (ms) to draw a finished frame of 1280 × 720. For a world on the CPU path that leaves out the upload.
pub fn draw_time(world: &mut World, camera: &Camera, renderer: &mut Renderer, gpu: &Gpu) -> Result<f64> {
    let output = renderer.texture(UVec2::new(1280, 720));
    median_ms(1, || renderer.draw(world, camera, &output).and_then(|()| gpu.wait()))
}
