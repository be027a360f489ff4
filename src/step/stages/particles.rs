//! The stages of `particles/`.

use crate::collision::SoftMeshes;
use crate::step::gpu::Module;
use crate::step::stage::Stage;
use crate::step::traffic::{GRAIN, POINT};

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
    about: "takes the grains back, and takes all other particles through birth, forces, flight and collision",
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
