//! The coupling on the CPU, and the order of all the work of a step.
//!
//! Contacts are kept in order, and each is measured and solved alone. What they give the points is then added up in that
//! order, so threads change no bit.

mod ends;
mod find;
mod grains;
mod measure;
mod proxies;
mod skin;
mod solve;

pub(super) use self::ends::Ends;
use self::ends::Mark;
use self::solve::Solver;
use super::Coupling;
use super::memory::Grips;
use super::records::ALWAYS;
use crate::base::Result;
use crate::contact::{Grain, Skin};
use crate::particles::Particles;
use crate::points::CpuStep;
use crate::soft::{Phase, SoftBodies};

#[derive(Default)]
pub struct State {
    /// The layout and the step that the contacts are ready for.
    pub(super) ready_for: Option<(u64, u64)>,
    grains: Vec<Grain>,
    grid: grains::Grid,
    skin: Skin,
    marks: Vec<Mark>,
    /// By a soft body's first frame: whether anything is near it, and whether it has a contact.
    lively: Vec<bool>,
    engaged: Vec<bool>,
    solver: Solver,
}

impl State {
    pub(super) fn recall(&self) -> Grips {
        Grips {
            pushed: self.marks.iter().map(|mark| mark.pushed).collect(),
            contacts: self.solver.contacts().collect(),
        }
    }
}

impl Coupling {
    /// Takes all the points through a step.
    pub fn step_cpu(&mut self, step: &CpuStep<'_>, particles: &mut Particles, soft: &mut SoftBodies) -> Result<()> {
        particles.release_cpu(step, &mut self.cpu.grains)?;
        let bare = Skin::default();
        if step.tick.substeps == 0 {
            return particles.step_cpu(step, &self.cpu.grains, &bare);
        }
        let (coupled, landings) = (step.tick.rooms.coupled != 0, self.layout().needs.landings);
        self.begin_cpu();
        if coupled || landings {
            self.fit_skin_ahead(step, soft)?;
        }
        if coupled {
            self.find(step, soft, 0)?;
        }
        soft.step_cpu(step, Phase::Alone, &self.cpu.engaged)?;
        if coupled && (!self.layout().grains.is_empty() || self.cpu.engaged.contains(&true)) {
            // Entering the pool once keeps its threads awake from one stage to the next.
            rayon::scope(|_| (0..=step.tick.substeps).try_for_each(|substep| self.substep(step, soft, substep)))?;
        }
        if landings {
            self.fit_skin_behind(step, soft)?;
        }
        particles.step_cpu(step, &self.cpu.grains, if landings { &self.cpu.skin } else { &bare })
    }

    /// Ends the substep before, and takes this one to its end but for the move. The one past the last only ends.
    fn substep(&mut self, step: &CpuStep<'_>, soft: &mut SoftBodies, substep: u32) -> Result<()> {
        let goes_on = substep < step.tick.substeps;
        if goes_on && substep > 0 && substep.is_multiple_of(step.tick.rooms.round_substeps) {
            self.find(step, soft, substep)?;
        }
        soft.step_cpu(step, Phase::Engaged(substep), &self.cpu.engaged)?;
        self.advance_grains(step, substep);
        if substep > 0 {
            proxies::advance(&mut self.stage, &mut self.cpu.solver.shoves, step.tick, substep);
        }
        if goes_on {
            self.solve(step, soft, substep)?;
        }
        Ok(())
    }

    fn begin_cpu(&mut self) {
        let (Some(layout), cpu) = (&self.layout, &mut self.cpu) else { return };
        if cpu.ready_for.replace((layout.serial, self.step + 1)) != Some((layout.serial, self.step)) {
            (cpu.solver, cpu.skin, cpu.marks) =
                (Solver::default(), Skin::default(), vec![Mark::default(); layout.mark_count]);
            if let Some(grips) = self.memory.take() {
                cpu.marks.iter_mut().zip(grips.pushed).for_each(|(mark, pushed)| mark.pushed = pushed);
                cpu.solver.remember(&grips.contacts);
            }
        }
        cpu.engaged.clear();
        cpu.engaged.resize(layout.frame_count, false);
        let parties = layout.movers.iter().map(|&(_, party)| super::layout::party(self.tables.table(), party));
        parties.filter(|party| party.flags & ALWAYS != 0).for_each(|party| cpu.engaged[party.frame as usize] = true);
        cpu.solver.shoves.clear();
        cpu.solver.shoves.resize(self.stage.proxies.len(), solve::Shove::default());
    }
}

/// The ends as they are now. It is a macro so that it borrows only the fields that it reads.
macro_rules! ends_of {
    ($coupling:expr, $soft:expr) => {
        $crate::coupling::cpu::Ends {
            tables: $coupling.tables.table(),
            points: $soft.points.host()?,
            frames: $soft.frames.host()?,
            grains: &$coupling.cpu.grains,
            marks: &$coupling.cpu.marks,
            stage: &$coupling.stage,
        }
    };
}
use ends_of;
