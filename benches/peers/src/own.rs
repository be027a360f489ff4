//! The workloads in Pliant.

use pliant::glam::{Vec2, Vec3};
use pliant::support::{Gas, Matching, Tetrahedra};
use pliant::{BodyDef, Part, Pin, Shape, SoftDef, Substeps, Support, World, WorldDef};

use crate::workload::{
    CUBE_MASS, CUBE_SIDE, Engine, GAS_ENERGY, MATCHING_HERTZ, POISSON, SIDE, STIFFNESS, Workload, YOUNG,
};

pub fn soft_body(workload: Workload) -> SoftDef {
    let base = SoftDef { damping: 0.0, ..SoftDef::default() };
    match workload {
        Workload::Cloth { tethers } => SoftDef {
            shape: Shape::Sheet { size: Vec2::splat(2.0), resolution: [SIDE; 2].into() },
            pins: vec![Pin { part: Part::Points((0..SIDE).collect()), ..Pin::default() }],
            tethers,
            ..base
        },
        Workload::Balloons { matching } => {
            // With next to no pressure outside, this is Jolt's gas. The ball holds 0.506 m³.
            let gas = Gas { bulk_modulus: Some(GAS_ENERGY / 506.0), volume_ratio: Some(1000.0), ..Gas::default() };
            let shape = Matching { frequency: Some(MATCHING_HERTZ), ..Matching::default() };
            let support = vec![if matching { Support::ShapeRotating(shape) } else { Support::PressureGas(gas) }];
            SoftDef { shape: Shape::sphere(0.5), mass: Some(162.0), stiffness: Some(STIFFNESS), support, ..base }
        }
        _ => {
            let solid =
                Tetrahedra { young: Some(YOUNG), poisson: Some(POISSON), resolution: Some(4), ..Tetrahedra::default() };
            let shape = Shape::Box { size: Vec3::splat(CUBE_SIDE), resolution: Some([5; 3].into()) };
            SoftDef {
                shape,
                mass: Some(CUBE_MASS),
                support: vec![Support::Tetrahedra(solid)],
                damping: 2.0,
                thickness: Some(0.01),
                ..base
            }
        }
    }
}

/// With 0 `substeps` they are automatic.
pub fn build(workload: Workload, substeps: u32) -> Box<dyn Engine> {
    let count = if substeps == 0 { Substeps::Auto } else { Substeps::Fixed(substeps) };
    let def = WorldDef { sleep: false, air_density: 0.0, ..WorldDef::default() };
    let mut world = World::new(if workload.is_rigid() {
        WorldDef { rigid_substeps: count, ..def }
    } else {
        WorldDef { substeps: count, ..def }
    })
    .unwrap();
    if !matches!(workload, Workload::Cloth { .. }) {
        world.add_body(BodyDef::floor()).unwrap();
    }
    for position in workload.places() {
        match workload.is_rigid() {
            true => {
                world.add_body(BodyDef { shape: Shape::cuboid(Vec3::ONE), position, ..BodyDef::default() }).map(drop)
            }
            false => world.add_soft(SoftDef { position, ..soft_body(workload) }).map(drop),
        }
        .unwrap();
    }
    world.prepare().unwrap();
    Box::new(world)
}

impl Engine for World {
    fn step(&mut self) {
        World::step(self).unwrap();
    }

    fn points(&mut self) -> Vec<Vec3> {
        let mut points: Vec<_> = self.bodies().skip(1).map(|(id, _)| self.body(id).unwrap().position).collect();
        self.soft_bodies()
            .into_iter()
            .for_each(|id| points.extend(self.soft(id).unwrap().points().map(|point| point.position)));
        points
    }
}
