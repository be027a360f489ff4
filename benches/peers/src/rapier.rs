//! The workloads in Rapier.

use pliant::glam::Vec3;
use rapier3d::prelude::*;

use crate::workload::{
    BIN, CUBE_MASS, CUBE_SIDE, Engine, GRAIN_RADIUS, MATCHING_HERTZ, POISSON, SIDE, STIFFNESS, Workload, YOUNG,
};

/// Far above the rate of substeps, where a spring is as stiff as it gets (Hz).
const RIGID_HERTZ: f32 = 1e5;

struct Rapier {
    world: PhysicsWorld,
    rigid: Vec<RigidBodyHandle>,
    soft: Vec<SoftBodyHandle>,
}

fn vector(point: Vec3) -> Vector {
    point.to_array().into()
}

/// It gets the springs of the others, one sweep a substep as they have, and nothing more to solve.
fn soft_body(workload: Workload) -> SoftBodyBuilder {
    let model = workload.model();
    let network = SoftBodyBuilder::new(model.points.into_iter().map(vector).collect())
        .edges(model.springs)
        .particle_mass(1.0)
        .additional_pgs_iterations(0);
    let springs =
        |hertz: f32| SoftBodyMaterial { edge_softness: SpringCoefficients::new(hertz, 0.1), ..Default::default() };
    match workload {
        Workload::Cloth { .. } | Workload::Garment => {
            network.pinned_particles(0..SIDE).material(springs(RIGID_HERTZ)).no_surface_collider()
        }
        Workload::Balloons { matching } => {
            let shape_matching_softness = SpringCoefficients::new(MATCHING_HERTZ, 0.1);
            let material = SoftBodyMaterial {
                shape_matching_softness,
                ..springs((2.0 * STIFFNESS).sqrt() / std::f32::consts::TAU)
            };
            network
                .surface(model.faces)
                .material(material)
                .particle_radius(0.01)
                .volume_preservation(!matching)
                .shape_matching(matching)
        }
        _ => SoftBodyBuilder::cuboid(Vector::ZERO, Vector::splat(CUBE_SIDE / 2.0), 5, 5, 5)
            .cell_model(SoftBodyCellModel::NeoHookean)
            .material(SoftBodyMaterial {
                young_modulus: YOUNG,
                poisson_ratio: POISSON,
                deformation_damping: 2.0,
                ..Default::default()
            })
            .particle_radius(0.01)
            .mass(CUBE_MASS),
    }
}

/// With 0 `substeps` it has its default.
pub fn build(workload: Workload, substeps: u32) -> Box<dyn Engine> {
    let mut own = Rapier { world: PhysicsWorld::new(), rigid: Vec::new(), soft: Vec::new() };
    if substeps > 0 {
        own.world.integration_parameters.num_solver_iterations = substeps as usize;
    }
    if workload == Workload::Grains {
        // Its tolerances are made for things of this length.
        own.world.integration_parameters.length_unit = 2.0 * GRAIN_RADIUS;
        for [x, z] in [[-5.0, 0.0], [0.0, -5.0], [BIN[0] + 5.0, 0.0], [0.0, BIN[1] + 5.0]] {
            let wall = RigidBodyBuilder::fixed().translation(Vector::new(x, 0.0, z));
            own.world.insert(wall, ColliderBuilder::cuboid(5.0, 5.0, 5.0));
        }
    }
    if !workload.is_cloth() {
        own.world.insert(RigidBodyBuilder::fixed().translation(-Vector::Y), ColliderBuilder::cuboid(100.0, 1.0, 100.0));
    }
    let soft = (!workload.is_rigid()).then(|| soft_body(workload).can_sleep(false));
    for place in workload.places().into_iter().map(vector) {
        match &soft {
            Some(soft) => own.soft.push(own.world.insert_soft_body(soft.clone().translated(place))),
            None => {
                let body = RigidBodyBuilder::dynamic().translation(place).can_sleep(false);
                let (body, shape) = match workload {
                    Workload::Grains => (body.lock_rotations(), ColliderBuilder::ball(GRAIN_RADIUS)),
                    _ => (body, ColliderBuilder::cuboid(0.5, 0.5, 0.5)),
                };
                own.rigid.push(own.world.insert(body, shape).0);
            }
        }
    }
    Box::new(own)
}

impl Engine for Rapier {
    fn step(&mut self) {
        self.world.step();
    }

    fn points(&mut self) -> Vec<Vec3> {
        let soft = self.soft.iter().flat_map(|&handle| self.world.soft_bodies[handle].particle_positions());
        let rigid = self.rigid.iter().map(|&handle| self.world.bodies[handle].translation());
        soft.chain(rigid).map(|point| point.to_array().into()).collect()
    }
}
