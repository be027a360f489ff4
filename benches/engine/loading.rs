//! The time and memory that it takes to read a mesh file and make a soft body of it, at two sizes.

use std::fmt::Write;
use std::path::Path;

use pliant::glam::Vec3;
use pliant::{Backend, Limb, TriMesh, World};

use crate::memory::peak_bytes;
use crate::race::{Bench, race, race_in_turns, start, step};

/// Writes a lumpy model as OBJ, and gives the number of its triangles.
fn write_model(path: &Path, resolution: u32) -> f64 {
    let limb = |end: Vec3| Limb { ends: [Vec3::ZERO, end], radii: [0.4, 0.15] };
    let mesh = TriMesh::blob(&[Vec3::X, Vec3::Y, Vec3::Z, Vec3::splat(-0.5)].map(limb), 0.1, resolution).unwrap();
    let mut text = String::new();
    mesh.vertices().iter().for_each(|vertex| writeln!(text, "v {} {} {}", vertex.x, vertex.y, vertex.z).unwrap());
    mesh.triangles().iter().for_each(|[a, b, c]| writeln!(text, "f {} {} {}", a + 1, b + 1, c + 1).unwrap());
    std::fs::write(path, text).unwrap();
    mesh.triangles().len() as f64
}

fn load(path: &Path, support: &str) -> World {
    let shape = format!("{{ kind = 'mesh', file = '{}' }}", path.display());
    start(
        &format!("body.shape = 'plane'\nsoft = {{ shape = {shape}, position = [0, 0.7, 0], support = '{support}' }}"),
        Backend::CPU,
    )
}

pub fn run(bench: &mut Bench) {
    let folder = tempfile::tempdir().unwrap();
    let [small, large] = ["small.obj", "large.obj"].map(|name| folder.path().join(name));
    let (few, many) = (write_model(&small, 103), write_model(&large, 326));
    println!("  {few} and {many} triangles");
    for support in ["tetrahedra", "pressure-gas"] {
        let [short, long] = race_in_turns(
            9,
            1,
            [
                (&format!("{support}, the small one ten times"), &mut || {
                    (0..10).for_each(|_| drop(load(&small, support)))
                }),
                (&format!("{support}, large"), &mut || drop(load(&large, support))),
            ],
        );
        let [less, more] = [&small, &large].map(|path| peak_bytes(|| drop(load(path, support))));
        println!("  at most {:.1} and {:.1} MB", less / 1e6, more / 1e6);
        bench.target("time for ten times the triangles", long / short * 100.0 * few / many, ..=13.0);
        bench.target("memory for ten times the triangles", more / less * 10.0 * few / many, ..=13.0);
    }
    let mut world = load(&large, "tetrahedra");
    race(60, [("a step of the large one on tetrahedra", &mut || step(&mut world))]);
}
