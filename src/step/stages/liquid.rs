//! The stages of `contact/liquid/`.

use crate::contact::liquid::{CHUNK_BUCKETS, SORT_INTERVAL, SORTED_QUADS};
use crate::gpu::Launch;
use crate::step::gpu::{Module, Planner};
use crate::step::stage::Stage;
use crate::step::traffic::{GRAIN, QUAD};

pub const SORT_LIQUID: Stage = Stage {
    name: "sort_liquid",
    about: "in every fifth substep, sorts the liquids' particles and the grains by place, and lists their neighbours",
    is_needed: |contents, substep| contents.has_moving_liquid() && substep % SORT_INTERVAL == 0,
    cpu: |cpu| cpu.contacts.sort_liquid(cpu.step),
    gpu: |plan| {
        let chunks = Launch::new(0, plan.contacts.layout().liquid_offsets.bucket_count / CHUNK_BUCKETS);
        let grains = over_grains(plan);
        plan.dispatch(Module::Contact, "count_liquid", grains);
        plan.dispatch(Module::Contact, "sum_buckets", chunks);
        plan.dispatch(Module::Contact, "place_buckets", chunks);
        for entry in ["fill_buckets", "rank_liquid", "mask_liquid"] {
            plan.dispatch(Module::Contact, entry, grains);
        }
    },
    // A grain twice, and its sorted record.
    bytes: |sizes| sizes.grains * (2 * GRAIN + u64::from(SORTED_QUADS) * QUAD),
};

pub const WEIGH_LIQUID: Stage = Stage {
    name: "weigh_liquid",
    about: "finds their densities and pressures, and what walls do to them",
    is_needed: |contents, _| contents.has_moving_liquid(),
    cpu: |cpu| {
        cpu.contacts.weigh_liquid(cpu.step, cpu.substep);
        Ok(())
    },
    gpu: |plan| plan.dispatch(Module::Contact, "weigh_liquid", over_grains(plan)),
    // A grain, and its sorted record.
    bytes: |sizes| sizes.grains * (GRAIN + u64::from(SORTED_QUADS) * QUAD),
};

pub const PUSH_LIQUID: Stage = Stage {
    name: "push_liquid",
    about: "gives them the impulses of pressure, viscosity and cohesion; on the device, if they can push nothing else, it also advances them",
    cpu: |cpu| {
        cpu.contacts.push_liquid(cpu.step);
        Ok(())
    },
    gpu: |plan| match plan.contacts.layout().has_only_liquids() {
        true => plan.dispatch(Module::Contact, "push_and_move_liquid", Launch { substep: 1, ..over_grains(plan) }),
        false => plan.dispatch(Module::Contact, "push_liquid", over_grains(plan)),
    },
    ..WEIGH_LIQUID
};

/// Its `pass_index` is 1 if the grains are of several emitters.
fn over_grains(plan: &Planner<'_>) -> Launch {
    let (jobs, runs) = (&plan.contacts.layout().grain_jobs, &plan.particles.layout().runs);
    let is_mixed = runs.iter().filter(|run| run.grains.is_some()).nth(1).is_some();
    Launch { pass_index: is_mixed.into(), ..Launch::new(jobs.start, jobs.len() as u32) }
}
