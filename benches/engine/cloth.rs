//! 256² points of cloth that swing from one side, against a plain sweep of the same springs.

use pliant::Backend;
use pliant::glam::{Vec3, Vec4};

use crate::race::{Bench, race, start, step};

const SIDE: usize = 256;
const SUBSTEPS: usize = 10;
pub const SCENE: &str = "
    world = { substeps = 10, air_density = 0 }
    [soft]
    shape = { kind = 'sheet', size = 2, resolution = 256 }
    stiffness = inf
    tethers = false
    damping = 0
    pins = [{ min = [-2, -1, -1], max = [2, 1, -1] }]";

/// Position-based dynamics on one thread, colour by colour. `w` is a point's inverse mass.
struct Plain {
    points: Vec<Vec4>,
    before: Vec<Vec4>,
    springs: Vec<(u32, u32, f32)>,
}

impl Plain {
    fn new() -> Self {
        let place =
            |index: usize| Vec3::new((index % SIDE) as f32, 0.0, (index / SIDE) as f32) * 2.0 / (SIDE - 1) as f32;
        let points: Vec<Vec4> = (0..SIDE * SIDE).map(|index| place(index).extend(f32::from(index >= SIDE))).collect();
        let mut springs = Vec::new();
        for (across, along) in [(1isize, 0isize), (0, 1), (1, 1), (-1, 1), (2, 0), (0, 2)] {
            for (color, a) in (0..2).flat_map(|color| (0..SIDE * SIDE).map(move |a| (color, a))) {
                let (i, j) = ((a % SIDE) as isize, (a / SIDE) as isize);
                let inside = (0..SIDE as isize).contains(&(i + across)) && j + along < SIDE as isize;
                if inside && (if along > 0 { j / along } else { i / across }) % 2 == color {
                    let b = a.wrapping_add_signed(across + along * SIDE as isize);
                    springs.push((a as u32, b as u32, place(a).distance(place(b))));
                }
            }
        }
        Self { before: points.clone(), points, springs }
    }

    fn step(&mut self) {
        let fall = Vec4::new(0.0, -9.81 / (60.0 * SUBSTEPS as f32).powi(2), 0.0, 0.0);
        for _ in 0..SUBSTEPS {
            for (point, before) in self.points.iter_mut().zip(&mut self.before) {
                *point += *point - std::mem::replace(before, *point) + fall * point.w;
            }
            for &(a, b, rest) in &self.springs {
                let (first, second) = (self.points[a as usize], self.points[b as usize]);
                let span = (first - second) * Vec4::new(1.0, 1.0, 1.0, 0.0);
                let length = span.length();
                let correction = span * ((length - rest) / ((first.w + second.w) * length + 1e-20));
                self.points[a as usize] = first - correction * first.w;
                self.points[b as usize] = second + correction * second.w;
            }
        }
    }
}

pub fn run(bench: &mut Bench) {
    let (mut world, mut plain) = (start(SCENE, Backend::CPU), Plain::new());
    assert_eq!(world.report().unwrap().soft[0].1.springs as usize, plain.springs.len());
    let [ours, theirs] =
        race(60, [("CPU path", &mut || step(&mut world)), ("one-thread sweep with Vec4", &mut || plain.step())]);
    let lowest = plain.points.iter().map(|point| point.y).fold(0.0, f32::min);
    println!(
        "  lowest point after 1 s: {:.2} m, and {lowest:.2} m in the sweep",
        world.report().unwrap().soft[0].1.min.y
    );
    bench.target("sweep over CPU path", theirs / ours, 2.0..);

    let Some(gpu) = bench.gpu.clone() else { return };
    let mut world = start(SCENE, Backend::Gpu(gpu));
    race(10, [("GPU path", &mut || step(&mut world))]);
}
