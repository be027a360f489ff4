//! What hexahedra, hinges, flow and tearing cost.

use pliant::glam::Vec3;
use pliant::{Backend, Blade};

use crate::race::{Bench, race, start, step};

const CLOTH: &str = "world.substeps = 10
    [soft]\nshape = { kind = 'sheet', size = 2, resolution = 256 }\ntethers = false\npins = { min = [-2, -1, -2], max = [-0.999, 1, 2] }";
const SHELL: &str = "world.substeps = 10\n[soft]\nshape = { kind = 'sphere', radius = 1, subdivisions = 5 }\nmass = 100\nspin = [0, 1, 0]";
const BALLOONS: &str = "world = { substeps = 10, sleep = false }\nbody.shape = 'plane'
    [soft]\nshape = { kind = 'sphere', radius = 0.5 }\nposition = [0, 0.6, 0]\nsupport = 'pressure-gas'\ncollides_with = []
    repeat = { count = [16, 1, 16], spacing = [2, 0, 2] }";

fn cells(bench: &mut Bench, backend: &Backend, rounds: usize) {
    let cube = |method: &str, keys: &str| {
        let text = format!(
            "world = {{ substeps = 10, sleep = false }}\n[soft]\nshape = {{ kind = 'box', size = 1 }}\npins = {{ min = [-1, -1, -1], max = [1, -0.49, 1] }}
             support = {{ method = '{method}', resolution = 16, young = 2e4 }}\n{keys}"
        );
        start(&text, backend.clone())
    };
    let [mut tetrahedra, mut hexahedra] = ["tetrahedra", "hexahedra"].map(|method| cube(method, ""));
    let [mut putty, mut clay] = ["tetrahedra", "hexahedra"].map(|method| cube(method, "yield_strength = 1500"));
    let [tetrahedra, hexahedra, ..] = race(
        rounds,
        [
            ("4,096 cells of tetrahedra", &mut || step(&mut tetrahedra)),
            ("of hexahedra", &mut || step(&mut hexahedra)),
            ("of tetrahedra that flow", &mut || step(&mut putty)),
            ("of hexahedra that flow", &mut || step(&mut clay)),
        ],
    );
    bench.target("hexahedra over tetrahedra", hexahedra / tetrahedra, ..=1.0);
}

fn strengths(bench: &mut Bench, backend: &Backend, rounds: usize) {
    for (name, scene) in [("a cloth of 256² points", CLOTH), ("a shell of 10,242", SHELL), ("256 balloons", BALLOONS)]
    {
        let [mut plain, mut tearing, mut flowing] = ["", "tear_strength = 1e9", "yield_strength = 1e9"]
            .map(|key| start(&format!("{scene}\n{key}"), backend.clone()));
        let [plain, tearing, _] = race(
            rounds,
            [
                (name, &mut || step(&mut plain)),
                ("that can tear", &mut || step(&mut tearing)),
                ("that can flow", &mut || step(&mut flowing)),
            ],
        );
        bench.target("tearing over plain", tearing / plain, ..=1.1);
    }
}

pub fn run(bench: &mut Bench) {
    for backend in [Backend::CPU].into_iter().chain(bench.gpu.clone().map(Backend::Gpu)) {
        println!("  on the {} path", backend.name());
        let rounds = if backend.gpu().is_some() { 41 } else { 150 };
        cells(bench, &backend, rounds);
        strengths(bench, &backend, rounds);
        let [mut limp, mut stiff] =
            ["", "bending = 1e-3"].map(|key| start(&format!("{SHELL}\n{key}"), backend.clone()));
        race(rounds, [("the shell", &mut || step(&mut limp)), ("with hinges", &mut || step(&mut stiff))]);
    }
    for points in [64, 256] {
        let scene = CLOTH.replace("256", &points.to_string()) + "\ntear_strength = 1e9";
        let [mut whole, mut parting] = [(); 2].map(|()| start(&scene, Backend::CPU));
        let mut cut = || {
            let position = Vec3::new(0.06 * parting.steps() as f32 - 0.9, 0.0, 0.0);
            let blade = Blade::Disc { position, normal: Vec3::X, radius: 0.3 + parting.time() as f32 };
            assert!(parting.cut(parting.soft_bodies()[0], blade).unwrap() > 0);
            step(&mut parting);
        };
        race(10, [(&format!("a step of {points}² points"), &mut || step(&mut whole)), ("and parting them", &mut cut)]);
    }
}
