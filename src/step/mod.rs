//! A step: one list of named stages, and the two runners that walk it.
//!
//! `order.rs` is the list, and the place to start reading. `stages/` says for each stage when it is needed, which function
//! the CPU path calls, and which kernels the GPU path dispatches. The runners, `cpu.rs` and `gpu.rs`, know no stage by name.

mod cpu;
mod gpu;
mod order;
mod profile;
mod stage;
mod stages;
mod traffic;

pub(crate) use profile::{Profile, Sample};
pub(crate) use stage::Host;
pub(crate) use traffic::stage_bytes;

use self::stage::{Contents, HostStage};
use crate::base::Result;
use crate::collision::Colliders;
use crate::contact::Contacts;
use crate::forces::Customs;
use crate::gpu::Gpu;
use crate::kernel::{HitLog, LoggedImpulses, StepUniforms};
use crate::lanes::{InstructionSet, Level};
use crate::particles::Particles;
use crate::soft::SoftBodies;

/// All that the stages work on, besides the rigid bodies.
#[derive(Default)]
pub struct Systems {
    pub particles: Particles,
    pub soft: SoftBodies,
    pub colliders: Colliders,
    pub contacts: Contacts,
    pub hits: HitLog,
    /// Of the step that is begun, if anything reports its contacts.
    pub impulses: Option<LoggedImpulses>,
    /// The staging buffers that events have been read from.
    pub event_spares: crate::gpu::Spares,
    pub customs: Customs,
    /// Set for a step that is to be timed.
    pub profile: Option<Profile>,
}

/// What runs the stages of the points, on one path or the other.
pub enum Runner {
    Cpu(Level),
    Gpu(Box<gpu::Runner>),
}

impl Runner {
    pub fn on_gpu(gpu: &Gpu) -> Self {
        Self::Gpu(Box::new(gpu::Runner::new(gpu)))
    }

    /// The instructions for what is done on the CPU, on either path.
    pub fn level(&self) -> Level {
        if let Self::Cpu(level) = self { *level } else { InstructionSet::Best.level() }
    }

    /// Builds whatever the tables, as they now are, need on the device.
    pub fn prepare(&mut self, systems: &mut Systems, contact_room: f32) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Gpu(runner) => runner.prepare(systems, contact_room),
        }
    }

    /// Takes a step up to where the rigid bodies need the points' impulses, and says how many dispatches that took.
    pub fn begin_step(&mut self, host: &mut Host<'_>) -> Result<u32> {
        run_on_host(order::BEGIN, host)?;
        let contents = Contents::of(host.systems);
        if contents.has_points() { self.run(host.systems, contents, host.uniforms) } else { Ok(0) }
    }

    /// Takes the rest of the step. Each stage runs even if one before it has failed, so that the step does end.
    pub fn finish_step(&mut self, host: &mut Host<'_>) -> Result<()> {
        order::FINISH.chunks(1).map(|stage| run_on_host(stage, host)).fold(Ok(()), Result::and)
    }

    /// Runs the particles' stages with no time passing, for the births that are scheduled as due at once.
    pub fn give_birth(&mut self, systems: &mut Systems, time: f32, step: u32) -> Result<()> {
        let uniforms = StepUniforms { offsets: systems.contacts.idle_offsets(), time, step, ..StepUniforms::default() };
        self.run(systems, Contents::of(systems).births_only(), uniforms).map(drop)
    }

    fn run(&mut self, systems: &mut Systems, contents: Contents, uniforms: StepUniforms) -> Result<u32> {
        match self {
            Self::Cpu(level) => cpu::run(*level, systems, contents, uniforms).map(|()| 0),
            Self::Gpu(runner) => runner.run(systems, contents, uniforms),
        }
    }

    /// The stage and the kernel of each dispatch of the last step.
    pub fn last_kernels(&self) -> Vec<(&'static str, &str)> {
        if let Self::Gpu(runner) = self { runner.last_kernels().collect() } else { Vec::new() }
    }

    /// Whether the device is still at work on a step.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Gpu(runner) if runner.is_busy())
    }

    /// Has [`is_busy`](Self::is_busy) also cover the reads that have been started since the step was.
    pub fn cover_reads(&mut self) {
        if let Self::Gpu(runner) = self {
            runner.cover_reads();
        }
    }

    /// Waits until all that was begun is done.
    pub fn wait(&self) -> Result<()> {
        match self {
            Self::Cpu(_) => Ok(()),
            Self::Gpu(runner) => runner.wait(),
        }
    }
}

fn run_on_host(stages: &[HostStage], host: &mut Host<'_>) -> Result<()> {
    let contents = Contents::of(host.systems);
    for stage in stages.iter().filter(|stage| (stage.is_needed)(&contents)) {
        let timer = Profile::start(&host.systems.profile);
        (stage.run)(host)?;
        Profile::stop(&mut host.systems.profile, stage.name, timer);
    }
    Ok(())
}
