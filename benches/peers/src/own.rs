//! The workloads in Pliant.

use pliant::glam::{Vec2, Vec3};
use pliant::support::{Gas, Matching, Tetrahedra};
use pliant::{BodyDef, Part, Pin, Scene, Shape, SoftDef, Substeps, Support, World, WorldDef};

use crate::workload::{
    BIN, CUBE_MASS, CUBE_SIDE, Engine, GAS_ENERGY, GRAIN_RADIUS, MATCHING_HERTZ, POISSON, SIDE, STIFFNESS, Workload,
    YOUNG, garment,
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
        Workload::Garment => SoftDef {
            shape: garment(),
            stiffness: Some(f32::INFINITY),
            ..soft_body(Workload::Cloth { tethers: false })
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

fn grains() -> World {
    let [wide, long] = BIN;
    let wall = |normal: [i32; 3], at: [f32; 3]| {
        format!("[[body]]\nshape = {{ kind = 'plane', normal = {normal:?} }}\nposition = {at:?}\n")
    };
    let near = [[0, 1, 0], [1, 0, 0], [0, 0, 1]].map(|normal| wall(normal, [0.0; 3])).concat();
    let far = [[-1, 0, 0], [0, 0, -1]].map(|normal| wall(normal, [wide, 0.0, long])).concat();
    let middle = Vec3::new(wide / 2.0, 0.8, long / 2.0);
    let scene = format!(
        "world = {{ air_density = 0, sleep = false }}\n{near}{far}
         [[emitter]]\ncount = 20000\nradius = {GRAIN_RADIUS}\nself_collides = true\nposition = {middle}\nspread = {}",
        middle - 1.5 * GRAIN_RADIUS
    );
    Scene::parse(&scene, &[]).and_then(|scene| scene.build()).unwrap()
}

/// With 0 `substeps` they are automatic.
pub fn build(workload: Workload, substeps: u32) -> Box<dyn Engine> {
    if workload == Workload::Grains {
        return Box::new(grains());
    }
    let count = if substeps == 0 { Substeps::Auto } else { Substeps::Fixed(substeps) };
    let def = WorldDef { sleep: false, air_density: 0.0, ..WorldDef::default() };
    let mut world = World::new(if workload.is_rigid() {
        WorldDef { rigid_substeps: count, ..def }
    } else {
        WorldDef { substeps: count, ..def }
    })
    .unwrap();
    if !workload.is_cloth() {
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
        if let Some(&grains) = self.emitters().first() {
            return self.emitter(grains).unwrap().particles().map(|grain| grain.position).collect();
        }
        let mut points: Vec<_> = self.bodies().skip(1).map(|(id, _)| self.body(id).unwrap().position).collect();
        self.soft_bodies()
            .into_iter()
            .for_each(|id| points.extend(self.soft(id).unwrap().points().map(|point| point.position)));
        points
    }
}
