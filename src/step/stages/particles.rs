//! The stages of `particles/`.

use crate::collision::SoftMeshes;
use crate::gpu::Launch;
use crate::step::gpu::Module;
use crate::step::stage::Stage;
use crate::step::traffic::{GRAIN, POINT, QUAD};

pub const RELEASE_GRAINS: Stage = Stage {
    name: "release_grains",
    about: "gives birth to grains, samples their forces, and hands them to the contact stages",
    is_needed: |contents, _| contents.has_grains,
    cpu: |cpu| cpu.particles.release_grains(cpu.step, cpu.contacts.grains_mut()),
    gpu: |plan| {
        for (page, launch) in plan.particles.launches(plan.gpu, plan.particles.layout().grain_jobs()) {
            plan.dispatch(Module::Particles { page }, "release_grains", launch);
        }
    },
    // A particle both ways, and its grain.
    bytes: |sizes| sizes.grains * (2 * POINT + GRAIN),
};

pub const STEP_PARTICLES: Stage = Stage {
    name: "step_particles",
    about: "takes the grains back, and takes the other particles, but for relatives, through birth, forces, flight and collision",
    is_needed: |contents, _| contents.has_particles,
    cpu: |cpu| {
        let none = SoftMeshes::default();
        let soft_meshes = if cpu.contents.particles_land { cpu.contacts.soft_meshes() } else { &none };
        cpu.particles.step_particles(cpu.step, cpu.contacts.grains(), soft_meshes)
    },
    gpu: |plan| {
        for (page, launch) in plan.particles.launches(plan.gpu, plan.particles.layout().jobs.clone()) {
            plan.dispatch(Module::Particles { page }, "step_particles", launch);
        }
    },
    // A particle both ways; or a grain, and its particle.
    bytes: |sizes| sizes.particles * 2 * POINT + sizes.grains * (GRAIN + POINT),
};

pub const STEP_RELATIVES: Stage = Stage {
    name: "step_relatives",
    about: "does the same for the emitters that have a parent or a child, a generation at a time, and numbers the children between two",
    is_needed: |contents, _| contents.has_relatives,
    cpu: |cpu| {
        let none = SoftMeshes::default();
        let soft_meshes = if cpu.contents.particles_land { cpu.contacts.soft_meshes() } else { &none };
        cpu.particles.step_relatives(cpu.step, soft_meshes)
    },
    gpu: |plan| {
        for generation in &plan.particles.layout().generations {
            for (entry, jobs) in [("sum_events", &generation.event_jobs), ("number_children", &generation.child_jobs)] {
                plan.dispatch(Module::Particles { page: 0 }, entry, Launch::new(jobs.start, jobs.len() as u32));
            }
            for (page, launch) in plan.particles.launches(plan.gpu, generation.jobs.clone()) {
                plan.dispatch(Module::Particles { page }, "step_relatives", launch);
            }
        }
    },
    // A particle both ways; and an event's count, which is written, and then summed in place.
    bytes: |sizes| sizes.relatives * 2 * POINT + sizes.events * 3 * size_of::<u32>() as u64,
};

pub const RECORD_TRAILS: Stage = Stage {
    name: "record_trails",
    about: "keeps the recent positions of the particles that have a trail",
    is_needed: |contents, _| contents.has_trails,
    cpu: |cpu| cpu.particles.record_trails(&cpu.step.uniforms),
    gpu: |plan| {
        for (page, launch) in plan.particles.launches(plan.gpu, plan.particles.layout().trail_jobs.clone()) {
            plan.dispatch(Module::Trails { page }, "record_trails", launch);
        }
    },
    bytes: |sizes| sizes.trails * (POINT + QUAD),
};
