//! Walks the stages on the CPU, and calls each.

use super::stage::{Contents, Stage};
use super::{Profile, Systems, order};
use crate::base::Result;
use crate::contact::Contacts;
use crate::kernel::{CpuStep, StepHits, StepImpulses, StepUniforms};
use crate::lanes::Level;
use crate::particles::Particles;
use crate::soft::SoftBodies;

/// What a stage works on, on the CPU path.
pub struct CpuContext<'a> {
    pub particles: &'a mut Particles,
    pub soft: &'a mut SoftBodies,
    pub contacts: &'a mut Contacts,
    /// The step's uniforms, the colliders and the instruction set.
    pub step: &'a CpuStep<'a>,
    pub contents: Contents,
    pub substep: u32,
    profile: &'a mut Option<Profile>,
}

impl CpuContext<'_> {
    fn walk(&mut self, stages: &[Stage], substep: u32) -> Result<()> {
        self.substep = substep;
        for stage in stages {
            if (stage.is_needed)(&self.contents, substep) {
                let timer = Profile::start(self.profile);
                (stage.cpu)(self)?;
                Profile::stop(self.profile, stage.name, timer);
            }
        }
        Ok(())
    }

    fn walk_from_substeps(&mut self) -> Result<()> {
        let substeps = self.contents.substeps;
        (0..substeps).try_for_each(|substep| self.walk(order::EACH_SUBSTEP, substep))?;
        self.walk(order::AFTER_SUBSTEPS, substeps)
    }
}

pub fn run(level: Level, systems: &mut Systems, contents: Contents, uniforms: StepUniforms) -> Result<()> {
    let Systems { particles, soft, colliders, contacts, hits, customs, profile, impulses: logged, .. } = systems;
    let (new_hits, impulses) = (StepHits::default(), StepImpulses::default());
    let colliders = &colliders.table.table()[..uniforms.collider_end as usize];
    let step = CpuStep { level, uniforms, colliders, new_hits: &new_hits, impulses: &impulses, customs };
    let mut context = CpuContext { particles, soft, contacts, step: &step, contents, substep: 0, profile };
    if contents.substeps == 0 {
        context.walk(order::BIRTHS_BETWEEN_STEPS, 0)?;
        return hits.append(new_hits);
    }
    context.contacts.begin_cpu_step()?;
    context.walk(order::BEFORE_SUBSTEPS, 0)?;
    if contents.has_contacts() && context.contacts.has_substeps() {
        // Entering the pool once keeps its threads awake from one stage to the next.
        rayon::scope(|_| context.walk_from_substeps())?;
    } else {
        context.walk_from_substeps()?;
    }
    *logged = (uniforms.impulse_slots > 0).then(|| impulses.finish());
    hits.append(new_hits)
}
