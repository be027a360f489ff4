//! The one place where the two paths part.

use std::collections::VecDeque;

use crate::base::Result;
use crate::contact::{Colliders, HitLog, Strikes};
use crate::coupling::Coupling;
use crate::forces::Customs;
use crate::gpu::{Gpu, Stopwatch, Tape, Uniform};
use crate::lanes::{InstructionSet, Level};
use crate::particles::Particles;
use crate::points::{CpuStep, GpuStep, Tick};
use crate::soft::SoftBodies;

/// Steps that the device may be behind by. More would only add delay and hold memory.
const STEPS_IN_FLIGHT: usize = 2;

/// Where particles and soft bodies are simulated.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Backend {
    /// On the threads of the current `rayon` pool. It needs no adapter.
    Cpu(InstructionSet),
    /// As compute passes on this device.
    Gpu(Gpu),
}

impl Backend {
    /// The CPU path, with the best instructions that this processor has.
    pub const CPU: Self = Self::Cpu(InstructionSet::Best);

    /// `"cpu"` or `"gpu"`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cpu(_) => "cpu",
            Self::Gpu(_) => "gpu",
        }
    }

    /// The device, on the GPU path.
    pub fn gpu(&self) -> Option<&Gpu> {
        match self {
            Self::Cpu(_) => None,
            Self::Gpu(gpu) => Some(gpu),
        }
    }
}

/// Which path to take, before any adapter is open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[non_exhaustive]
pub enum PathChoice {
    /// The GPU path on a hardware adapter, and else the CPU path.
    #[default]
    Auto,
    /// The CPU path.
    Cpu,
    /// The GPU path, even on a software adapter.
    Gpu,
}

impl PathChoice {
    /// The same choice, but that `Auto` is the GPU path for a world that [needs it](super::World::needs_gpu).
    pub fn suited_to(self, world: &mut super::World) -> Self {
        if self == Self::Auto && world.needs_gpu() { Self::Gpu } else { self }
    }

    /// The path chosen, if `gpu` is the adapter at hand.
    pub fn backend_on(self, gpu: &Gpu) -> Backend {
        let on_gpu = self == Self::Gpu || (self == Self::Auto && !gpu.summary().software);
        if on_gpu { Backend::Gpu(gpu.clone()) } else { Backend::CPU }
    }
}

/// Everything that a path works on.
#[derive(Default)]
pub struct Systems {
    pub particles: Particles,
    pub soft: SoftBodies,
    pub colliders: Colliders,
    pub coupling: Coupling,
    pub hits: HitLog,
    pub customs: Customs,
    /// Set for a step whose dispatches are to be timed.
    pub stopwatch: Option<Stopwatch>,
}

pub enum Path {
    Cpu(Level),
    Gpu { gpu: Gpu, uniform: Uniform<Tick>, in_flight: VecDeque<wgpu::SubmissionIndex> },
}

impl Path {
    pub fn new(backend: &Backend) -> Self {
        match backend {
            Backend::Cpu(set) => Self::Cpu(set.level()),
            Backend::Gpu(gpu) => Self::Gpu { gpu: gpu.clone(), uniform: Uniform::new(gpu), in_flight: VecDeque::new() },
        }
    }

    /// The instructions for what is always done on the CPU.
    pub fn level(&self) -> Level {
        if let Self::Cpu(level) = self { *level } else { InstructionSet::Best.level() }
    }

    /// Builds whatever the tables as they now are need.
    pub fn prepare(&mut self, systems: &mut Systems, contact_room: f32) -> Result<()> {
        let Self::Gpu { gpu, .. } = self else { return Ok(()) };
        systems.particles.prepare_gpu(gpu, &systems.customs);
        systems.soft.prepare_gpu(gpu, &systems.customs)?;
        systems.coupling.prepare_gpu(gpu, systems.soft.layout().substeps, contact_room)?;
        gpu.health()
    }

    /// Starts the points on `tick`, and says how many dispatches that took. A tick of no substeps leaves soft bodies be.
    pub fn launch(&mut self, systems: &mut Systems, mut tick: Tick) -> Result<u32> {
        let Systems { particles, soft, colliders, coupling, hits, customs, stopwatch } = systems;
        match self {
            Self::Cpu(level) => {
                let (colliders, strikes) = (&colliders.table.table()[..tick.collider_end as usize], Strikes::default());
                coupling.step_cpu(
                    &CpuStep { level: *level, tick, colliders, strikes: &strikes, customs },
                    particles,
                    soft,
                )?;
                hits.append(strikes).map(|()| 0)
            }
            Self::Gpu { gpu, uniform, in_flight } => {
                if in_flight.len() >= STEPS_IN_FLIGHT {
                    gpu.wait_for(in_flight.pop_front())?;
                }
                let ([arena, tallies], colliders, hits) =
                    (coupling.upload(&mut tick)?, colliders.table.buffer(gpu)?, hits.words.buffer_mut(gpu)?);
                uniform.write(gpu, &[tick]);
                let step = GpuStep {
                    gpu,
                    tick: &uniform.buffer,
                    colliders: &colliders,
                    arena: &arena,
                    tallies: &tallies,
                    hits: &hits,
                };
                let (submission, dispatches) =
                    coupling.step_gpu(&step, &tick, Tape::new(gpu, stopwatch.as_mut()), particles, soft)?;
                in_flight.push_back(submission);
                gpu.health().map(|()| dispatches)
            }
        }
    }

    pub fn is_busy(&self) -> bool {
        let Self::Gpu { gpu, in_flight, .. } = self else { return false };
        in_flight.back().is_some_and(|last| !gpu.has_finished(last))
    }

    /// Waits until all that was launched is done.
    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Gpu { gpu, .. } => gpu.wait(),
        }
    }
}
