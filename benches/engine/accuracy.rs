//! Error against theory, beside cost, on the CPU path.

use std::f64::consts::TAU;
use std::time::Instant;

use pliant::{Backend, SoftReport, World};

use crate::race::{Bench, start, step};

const G: f64 = 9.81;

/// A body with a known answer.
struct Case {
    name: String,
    scene: String,
    seconds: f64,
    /// From the body at the start and after each step.
    measure: fn(&[SoftReport]) -> f64,
    theory: f64,
}

fn sample(world: &mut World) -> SoftReport {
    world.report().unwrap().soft[0].1
}

fn last(run: &[SoftReport]) -> &SoftReport {
    &run[run.len() - 1]
}

/// The mean time between the downward crossings of the middle.
fn period(run: &[SoftReport]) -> f64 {
    let heights: Vec<f64> = run.iter().map(|body| f64::from(body.min.y) + 1.0 + 0.5 * G / 50.0).collect();
    let crossing = |(step, pair): (usize, &[f64])| {
        (pair[0] > 0.0 && pair[1] <= 0.0).then(|| step as f64 + pair[0] / (pair[0] - pair[1]))
    };
    let crossings: Vec<f64> = heights.windows(2).enumerate().filter_map(crossing).collect();
    (crossings[crossings.len() - 1] - crossings[0]) / (crossings.len() - 1) as f64 / 60.0
}

/// The stretch s of an icosahedron of radius 1 at which 3·p·V is the sum of tension times length over its 30 edges.
fn inflated() -> f64 {
    let edge = 1.0 / (TAU / 5.0).sin();
    let volume = 5.0 / 12.0 * (3.0 + 5f64.sqrt()) * edge.powi(3);
    let excess = |s: f64| 3.0 * 100.0 * volume * (2.0 - s.powi(3)) - 30.0 * 100.0 * edge * edge * (s - 1.0) * s;
    (0..50)
        .fold((1.0, 2.0), |(low, high), _| {
            if excess((low + high) / 2.0) > 0.0 { ((low + high) / 2.0, high) } else { (low, (low + high) / 2.0) }
        })
        .0
}

fn cases() -> [Case; 5] {
    let case = |name: &str, scene: &str, seconds, measure, theory| Case {
        name: name.into(),
        scene: scene.replace(';', "\n"),
        seconds,
        measure,
        theory,
    };
    [
        case(
            "spring: period",
            "shape = { kind = 'rope', from = [0, 0, 0], to = [0, -1, 0], points = 2 }; pins = [{ points = [0] }]
             mass = 1; stiffness = 50; damping = 0",
            5.0,
            period,
            TAU * 0.1,
        ),
        case(
            "chain: extension",
            "shape = { kind = 'rope', from = [0, 0, 0], to = [0, -1, 0], points = 21 }; pins = [{ points = [0] }]
             mass = 2.1; stiffness = 2000; drag = 10",
            5.0,
            |run| -1.0 - f64::from(last(run).min.y),
            210.0 * 0.1 * G / 2000.0,
        ),
        // 2a·sinh(0.8/a) = 2 gives a = 0.6764.
        case(
            "catenary: sag",
            "shape = { kind = 'rope', from = [-1, 0, 0], to = [1, 0, 0], points = 41 }; pins = [{ points = [0, 40] }]
             stretch = [0.8, 1, 1]; drag = 4",
            8.0,
            |run| -f64::from(last(run).min.y),
            0.5309,
        ),
        case(
            "balloon: swelling",
            "shape = { kind = 'sphere', radius = 1, subdivisions = 0 }; mass = 1; stiffness = 100; drag = 15
             gravity_scale = 0; support = { method = 'pressure-gas', bulk_modulus = 100, volume_ratio = 2 }",
            3.0,
            |run| (last(run).volume / run[0].volume).cbrt() - 1.0,
            inflated() - 1.0,
        ),
        case(
            "column: shortening",
            "shape = { kind = 'box', size = [0.25, 0.5, 0.25] }; position = [0, 0.25, 0]; mass = 31.25; drag = 10
             pins = [{ min = [-1, -0.01, -1], max = [1, 0.01, 1] }]
             support = { method = 'tetrahedra', young = 1e6, poisson = 0 }",
            3.0,
            |run| 0.5 - f64::from(last(run).max.y),
            1000.0 * G * 0.25 / 2e6,
        ),
    ]
}

/// A bar of 0.48 × 0.04 × 0.04 m that is clamped at one end. Its Young's modulus is 5 MPa, and its density 1000 kg/m³.
fn bar(method: &str, resolution: u32, keys: &str) -> String {
    format!(
        "shape = {{ kind = 'box', size = [0.48, 0.04, 0.04], resolution = [{}, 2, 2] }}
         mass = 0.768\ngravity_scale = 0\ndamping = 0\n{keys}
         pins = [{{ min = [-1, -1, -1], max = [-0.2399, 1, 1] }}]
         support = {{ method = '{method}', young = 5e6, poisson = 0.25, resolution = {resolution} }}",
        resolution + 1
    )
}

/// It bends by F·L³ / (3·E·I). The drag is critical for its first mode.
fn cantilever(method: &str, resolution: u32) -> Case {
    let scene = bar(
        method,
        resolution,
        "drag = 25\nloads = { min = [0.2399, -1, -1], max = [1, 1, 1], force = [0, -0.25, 0] }",
    );
    let name = format!("{resolution} {method}: deflection");
    Case { name, scene, seconds: 1.0, measure: |run| -0.02 - f64::from(last(run).min.y), theory: 0.00864 }
}

/// It twists by T·L / (G·J), where J = 0.1406·a⁴ for a square of side a (Saint-Venant). The torque is on the four corners of its end.
fn torsion(method: &str, resolution: u32) -> Case {
    let load = |[y, z]: [f32; 2]| {
        let (corner, reach) = (pliant::glam::Vec3::new(0.24, 0.02 * y, 0.02 * z), 1e-4);
        format!("{{ min = {}, max = {}, force = [0, {}, {}] }}", corner - reach, corner + reach, -0.1 * z, 0.1 * y)
    };
    let loads = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].map(load).join(", ");
    Case {
        name: format!("{resolution} {method}: twist"),
        scene: bar(method, resolution, &format!("drag = 250\nloads = [{loads}]")),
        seconds: 0.2,
        measure: |run| f64::from(last(run).max.y - last(run).min.y) / 0.04 - 1.0,
        theory: 0.016 * 0.48 / (2e6 * 0.1406 * 0.04f64.powi(4)),
    }
}

/// Its first mode has the period 2π·L²/1.875² · √(ρ·A / (E·I)).
fn ringing(method: &str, resolution: u32) -> Case {
    Case {
        name: format!("{resolution} {method}: frequency"),
        scene: bar(method, resolution, "velocity = [0, 0.02, 0]"),
        seconds: 1.6,
        measure: |run| {
            let crossing = |(index, pair): (usize, &[SoftReport])| {
                let [before, after] = [pair[0].center.y, pair[1].center.y];
                (index > 0 && before > 0.0 && after <= 0.0).then(|| (index as f64 + before / (before - after)) / 60.0)
            };
            let times = Vec::from_iter(run.windows(2).enumerate().filter_map(crossing));
            (times.len() - 1) as f64 / (times[times.len() - 1] - times[0])
        },
        theory: 1.8751f64.powi(2) / (TAU * 0.48 * 0.48) * (5e6 * 0.04f64.powi(2) / 12e3).sqrt(),
    }
}

/// Prints a row, and gives the error (%) the time of a step (ms), and whether anything was warned of.
fn run_case(case: &Case, substeps: &str) -> (f64, f64, bool) {
    let scene = format!("world = {{ air_density = 0, substeps = {substeps} }}\n[soft]\n{}", case.scene);
    let mut world = start(&scene, Backend::CPU);
    let (steps, mut run, mut spent) = (case.seconds * 60.0, vec![sample(&mut world)], 0.0);
    for _ in 0..steps as u32 {
        let start = Instant::now();
        step(&mut world);
        spent += start.elapsed().as_secs_f64();
        run.push(sample(&mut world));
    }
    let (error, warned) = (100.0 * ((case.measure)(&run) / case.theory - 1.0), !world.warnings().is_empty());
    let note = if warned { ", with a warning" } else { "" };
    println!(
        "  {:40} {:5} substeps {error:+9.3}% {:9.3} ms a step{note}",
        case.name,
        world.substeps(),
        1e3 * spent / steps
    );
    (error, 1e3 * spent / steps, warned)
}

pub fn run(bench: &mut Bench) {
    for case in cases() {
        for substeps in ["5", "'auto'", "100"] {
            run_case(&case, substeps);
        }
    }
    let tetrahedra = [(12, "75"), (24, "150"), (48, "300"), (96, "600")].map(|sizes| ("tetrahedra", sizes));
    let hexahedra = [(12, "50"), (24, "100"), (48, "200")].map(|sizes| ("hexahedra", sizes));
    for (method, (resolution, substeps)) in tetrahedra.into_iter().chain(hexahedra) {
        let (error, time, warned) = run_case(&cantilever(method, resolution), substeps);
        assert!(!warned, "a stiffness is clamped");
        match resolution {
            96 => bench.target("error of the finest tetrahedra (%)", error.abs(), ..=15.0),
            _ => _ = [torsion, ringing].map(|case| run_case(&case(method, resolution), substeps)),
        }
        if (method, resolution) == ("hexahedra", 12) {
            bench.target("error of the coarsest hexahedra (%)", error.abs(), ..=3.0);
            bench.target("a step of those (ms)", time, ..=2.0);
        }
    }
}
