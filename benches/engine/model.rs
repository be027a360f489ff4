//! A closed model with gas and shape matching, landing on a floor. `PLIANT_BENCH_MESH` names an OBJ file to use in
//! place of a sphere of 2,562 points.

use std::sync::Arc;

use pliant::glam::Vec3;
use pliant::{Backend, Shape, SoftDef, Support, TriMesh};

use crate::race::{Bench, race, start, step};

pub fn run(bench: &mut Bench) {
    let file = std::env::var_os("PLIANT_BENCH_MESH");
    let shape = file.map_or(Shape::Sphere { radius: 0.7, subdivisions: 4 }, |file| {
        Shape::Mesh(Arc::new(TriMesh::load(file).unwrap()))
    });
    let landing = |backend| {
        let mut world = start("body = { shape = 'plane' }", backend);
        let (position, support) = (Vec3::Y * (0.1 - shape.bounds().min.y), vec![Support::gas(), Support::matching()]);
        world.add_soft(SoftDef { shape: shape.clone(), position, support, ..Default::default() }).unwrap();
        world
    };
    let mut world = landing(Backend::CPU);
    println!("  {} points, {} substeps", world.report().unwrap().soft[0].1.points, world.substeps());
    race(60, [("CPU path", &mut || step(&mut world))]);

    let Some(gpu) = bench.gpu.clone() else { return };
    let mut world = landing(Backend::Gpu(gpu));
    race(20, [("GPU path", &mut || step(&mut world))]);
    bench.target("dispatches a substep", f64::from(world.dispatches()) / f64::from(world.substeps()), ..=6.0);
}
