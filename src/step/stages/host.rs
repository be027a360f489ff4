//! The stages that the CPU runs on both paths.

use crate::contact::Things;
use crate::forces::Forces;
use crate::step::Systems;
use crate::step::stage::{Contents, HostStage};

pub const FIND_RIGID_CONTACTS: HostStage = HostStage {
    name: "find_rigid_contacts",
    about: "poses the meshes that deform, finds all that will act on the rigid bodies, decides what sleeps, and engages the bodies that points may push",
    is_needed: |_| true,
    run: |host| {
        let Systems { soft, particles, contacts, customs, .. } = &mut *host.systems;
        let (bodies, environment) = (&mut *host.bodies, &host.environment);
        if contacts.has_tracked() {
            bodies.refresh_trees();
        }
        let engagement =
            contacts.begin_step(host.step, &Things { soft, particles, bodies }, environment, host.is_on_gpu)?;
        let (list, table) = host.forces;
        let forces = Forces::new(table, list.alone(), customs, host.uniforms.step, host.uniforms.time);
        bodies.begin_step(host.level, &forces, host.time, &engagement);
        while contacts.has_tracked() {
            bodies.refresh_trees();
            let Some(engagement) = contacts.wake_touched(&Things { soft, particles, bodies }) else { break };
            bodies.engage_more(&engagement);
        }
        contacts.publish_sleep(soft);
        contacts.refine(&Things { soft, particles, bodies }, environment);
        Ok(())
    },
};

pub const MAKE_PROXIES: HostStage = HostStage {
    name: "make_proxies",
    about: "copies the engaged bodies, with what they touch and their joints, for the points to push",
    is_needed: |_| true,
    run: |host| {
        host.uniforms.offsets = host.systems.contacts.make_proxies(host.bodies, host.uniforms.h)?;
        host.uniforms.strict = host.systems.contacts.layout().strict_offsets;
        host.uniforms.liquid = host.systems.contacts.liquid_uniforms(host.uniforms.h);
        Ok(())
    },
};

pub const UPDATE_COLLIDERS: HostStage = HostStage {
    name: "update_colliders",
    about: "writes the moving bodies into the collider table",
    is_needed: Contents::has_points,
    run: |host| {
        let (systems, bodies) = (&mut *host.systems, &*host.bodies);
        let contact_body = |id| systems.contacts.contact_body_of(bodies, id);
        host.uniforms.has_deforming = bodies.deforming().next().is_some().into();
        host.uniforms.collider_end = systems.colliders.update(bodies, &host.environment, contact_body)?;
        Ok(())
    },
};

pub const CARRY_PINS: HostStage = HostStage {
    name: "carry_pins",
    about: "sets the points that are pinned to deforming meshes moving with those",
    is_needed: |contents| contents.has_riding_pins,
    run: |host| host.systems.soft.carry_pins(host.bodies, host.uniforms.dt),
};

pub const SCHEDULE_BIRTHS: HostStage = HostStage {
    name: "schedule_births",
    about: "moves each emitter's clock on, and says which particles are born",
    is_needed: Contents::has_points,
    run: |host| {
        host.systems.particles.follow(host.bodies)?;
        host.systems.particles.schedule(1, &host.environment)
    },
};

pub const SOLVE_RIGID_BODIES: HostStage = HostStage {
    name: "solve_rigid_bodies",
    about: "takes the rigid bodies through their own substeps, with the impulses that their proxies were given",
    is_needed: |_| true,
    run: |host| {
        let impulses = host.systems.contacts.proxy_impulses();
        host.bodies.finish_step(host.level, impulses.as_deref().unwrap_or_default(), host.uniforms.impulse_slots > 0);
        impulses.map(drop)
    },
};
