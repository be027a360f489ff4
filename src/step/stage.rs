//! What a stage is, and what it is given.

use super::Systems;
use super::cpu::CpuContext;
use super::gpu::Planner;
use super::traffic::Sizes;
use crate::base::Result;
use crate::contact::Crowd;
use crate::forces::{Environment, ForceList};
use crate::gpu::Quad;
use crate::kernel::StepUniforms;
use crate::lanes::Level;
use crate::rigid::Bodies;

/// Work on particles or soft bodies, which either path can do.
pub struct Stage {
    /// For timings and the manual.
    pub name: &'static str,
    /// Its line in the manual.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual"))]
    pub about: &'static str,
    /// Whether a world of these contents runs it in this substep.
    pub is_needed: fn(&Contents, u32) -> bool,
    /// Does the work.
    pub cpu: fn(&mut CpuContext<'_>) -> Result<()>,
    /// Names the kernels that do the work. It is called only when a layout changes, and what it names is replayed in each step.
    pub gpu: fn(&mut Planner<'_>),
    /// What those read and write, each time that it runs.
    pub bytes: fn(&Sizes) -> u64,
}

/// Work that the CPU does on both paths.
pub struct HostStage {
    pub name: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the manual"))]
    pub about: &'static str,
    pub is_needed: fn(&Contents) -> bool,
    pub run: fn(&mut Host<'_>) -> Result<()>,
}

/// What a host stage works on.
pub struct Host<'a> {
    pub systems: &'a mut Systems,
    pub bodies: &'a mut Bodies,
    /// The world's own forces, and the table that they are in.
    pub forces: (ForceList, &'a [Quad]),
    pub environment: Environment,
    pub level: Level,
    pub is_on_gpu: bool,
    /// The number of this step, from 0.
    pub step: u64,
    /// The world time at its middle (s).
    pub time: f64,
    /// The stages of `BEGIN` fill in the offsets and the end of the collider table.
    pub uniforms: StepUniforms,
}

/// What a step has to do, which is all that decides whether a stage is needed. The GPU runner makes a plan in advance for each
/// value that it can take between two changes of layout, so a field that changes from step to step must be added there too.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Contents {
    pub has_particles: bool,
    /// Particles that push or pile up, and so take substeps.
    pub has_grains: bool,
    /// Emitters with a parent or a child.
    pub has_relatives: bool,
    pub has_trails: bool,
    pub has_liquid: bool,
    pub has_soft_bodies: bool,
    /// Whether any is pinned to a mesh that deforms.
    pub has_riding_pins: bool,
    /// Whether any has springs that can break.
    pub can_tear: bool,
    /// Whether any contact or pin of the world can push both ways.
    pub is_coupled: bool,
    /// Whether there can be any such contact but those between grains.
    pub has_obstacles: bool,
    /// At most how many soft bodies are near enough to touch in this step.
    pub crowd: Crowd,
    /// Whether every soft body and all grains sleep in this step.
    pub are_asleep: bool,
    /// Whether no edge of a soft body may cross anything.
    pub is_strict: bool,
    /// Whether particles that take no substeps can land on a soft body.
    pub particles_land: bool,
    /// 0 only for the births between steps.
    pub substeps: u32,
    /// Contacts are found again after this many substeps.
    pub search_interval: u32,
}

impl Contents {
    /// The systems' tables must be prepared.
    pub fn of(Systems { particles, soft, contacts, .. }: &Systems) -> Self {
        Self {
            has_particles: !particles.is_empty(),
            has_grains: particles.layout().grain_count > 0,
            has_relatives: !particles.layout().generations.is_empty(),
            has_trails: !particles.layout().trail_jobs.is_empty(),
            has_liquid: contacts.layout().needs.liquids.any(),
            has_soft_bodies: !soft.bodies.is_empty(),
            has_riding_pins: !soft.layout().riding.is_empty(),
            can_tear: !soft.layout().noted.is_empty(),
            is_coupled: contacts.layout().is_coupled(),
            has_obstacles: contacts.layout().needs.has_obstacles,
            crowd: contacts.crowd(),
            are_asleep: contacts.are_asleep(),
            is_strict: contacts.layout().needs.is_strict,
            particles_land: contacts.layout().needs.particles_land,
            substeps: soft.layout().substeps,
            search_interval: contacts.layout().offsets.search_interval,
        }
    }

    /// Those for `BIRTHS_BETWEEN_STEPS`, in which nothing moves.
    pub fn births_only(self) -> Self {
        Self { substeps: 0, crowd: Crowd::ANY, are_asleep: false, particles_land: false, ..self }
    }

    pub fn has_moving_liquid(&self) -> bool {
        self.has_liquid && self.has_contacts()
    }

    pub fn has_points(&self) -> bool {
        self.has_particles || self.has_soft_bodies
    }

    /// Whether contacts that push both ways are found and solved in this step.
    pub fn has_contacts(&self) -> bool {
        self.is_coupled && self.crowd != Crowd::NONE && !self.are_asleep
    }
}
