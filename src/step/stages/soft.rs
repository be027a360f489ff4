//! The stages of `soft/`.
//!
//! A body that touches no other need not wait for any in each substep. On the CPU such a *lone* body takes its whole step as
//! one task. On the device it does so as one workgroup, if it is one patch; a larger one takes the substeps' dispatches.

use crate::base::Result;
use crate::contact::Crowd;
use crate::gpu::{Launch, drivers};
use crate::soft::Phase;
use crate::soft::gpu::Source;
use crate::soft::support::method::When;
use crate::step::cpu::CpuContext;
use crate::step::gpu::{Module, Planner};
use crate::step::stage::Stage;
use crate::step::traffic::{ACCUMULATOR, POINT, SPRING};

const LARGE: Module = Module::Soft(Source::Large);

pub const STEP_LONE_SOFT_BODIES: Stage = Stage {
    name: "step_lone_soft_bodies",
    about: "takes each soft body that has no contact to solve through all its substeps at once; on the device, only if it is one patch and has no method with passes",
    is_needed: |contents, _| contents.has_soft_bodies && !contents.are_asleep,
    cpu: |cpu| cpu.soft.step_cpu(cpu.step, Phase::Alone, cpu.contacts.soft_contacts()),
    gpu: |plan| {
        let (all, at_once) = (plan.contents.substeps, drivers::SUBSTEPS_AT_ONCE);
        for substep in (0..all).step_by(at_once as usize) {
            let launch = Launch { substep, substeps: at_once.min(all - substep), ..plan.soft.layout().small };
            plan.dispatch(Module::Soft(Source::Small), "step_small", launch);
        }
    },
    // The nodes both ways, and the springs.
    bytes: |sizes| sizes.lone.nodes * 2 * POINT + sizes.lone.springs * SPRING,
};

pub const ADVANCE_SOFT_BODIES: Stage = Stage {
    name: "advance_soft_bodies",
    about: "ends the other soft bodies' previous substep; then accelerates them, and solves their springs and support",
    is_needed: |contents, _| contents.has_soft_bodies && contents.crowd != Crowd::NONE && !contents.are_asleep,
    cpu: advance_on_cpu,
    gpu: |plan| {
        advance_small(plan);
        let layout = plan.soft.layout();
        if plan.substep == 0 {
            plan.dispatch(LARGE, "measure_motion", layout.large.patches);
            plan.dispatch(LARGE, "reduce_motion", layout.large.bodies);
        }
        plan.dispatch(LARGE, "first_round", layout.large.patches);
        layout.later_rounds.iter().for_each(|&round| plan.dispatch(LARGE, "later_round", round));
        dispatch_methods(plan, When::Substep);
        plan.dispatch(LARGE, "measure_support", layout.supported.patches);
        // Contacts must see what gas and shape matching do. With none, the next dispatch applies that on its way.
        if plan.contents.is_coupled {
            plan.dispatch(LARGE, "fit_and_apply_support", layout.supported.patches);
        } else {
            plan.dispatch(LARGE, "reduce_support", layout.supported.bodies);
        }
    },
    // The nodes both ways in each pass, the springs, and what contact keeps for the nodes.
    bytes: |sizes| {
        (sizes.stepped.nodes + sizes.stepped.node_passes) * 2 * POINT
            + sizes.stepped.springs * SPRING
            + sizes.accumulated_nodes * 2 * ACCUMULATOR
    },
};

pub const FINISH_SOFT_BODIES: Stage = Stage {
    name: "finish_soft_bodies",
    about: "ends their final substep, and places the surfaces of solids",
    gpu: |plan| {
        advance_small(plan);
        plan.dispatch(LARGE, "finish", plan.soft.layout().large.patches);
        dispatch_methods(plan, When::AfterStep);
    },
    // The same, without the springs and the later passes.
    bytes: |sizes| sizes.stepped.nodes * 2 * POINT + sizes.accumulated_nodes * 2 * ACCUMULATOR,
    ..ADVANCE_SOFT_BODIES
};

pub const NOTE_TEARS: Stage = Stage {
    name: "note_tears",
    about: "notes which soft bodies have a broken spring, for the CPU to part them two steps later",
    is_needed: |contents, _| contents.can_tear,
    cpu: |cpu| cpu.soft.note_tears(),
    gpu: |plan| plan.dispatch(Module::Soft(Source::Notes), "note_tears", plan.soft.layout().tear_jobs),
    bytes: |sizes| sizes.breakable_springs * size_of::<f32>() as u64,
};

fn advance_on_cpu(cpu: &mut CpuContext<'_>) -> Result<()> {
    if !cpu.contacts.has_substeps() {
        return Ok(());
    }
    cpu.soft.step_cpu(cpu.step, Phase::InContact(cpu.substep), cpu.contacts.soft_contacts())
}

fn advance_small(plan: &mut Planner<'_>) {
    if plan.contents.is_coupled {
        let Launch { first_job, job_count, .. } = plan.soft.layout().small;
        let launch = Launch::new(first_job, plan.contents.crowd.at_most(job_count));
        plan.dispatch(Module::Soft(Source::Small), "advance_small", launch);
    }
}

/// One dispatch for each pass of each support method, for all the bodies that have it.
fn dispatch_methods(plan: &mut Planner<'_>, when: When) {
    for pass in plan.soft.layout().method_passes.iter().filter(|pass| pass.when == when) {
        plan.dispatch(Module::Soft(Source::Method(pass.kernel)), &format!("run_{}", pass.entry), pass.launch);
    }
}
