//! Liquids on the CPU path: how their cost grows, and their errors against theory beside it.

use std::f64::consts::{PI, TAU};
use std::time::Instant;

use pliant::{Backend, Particle, World};

use crate::memory::held_bytes;
use crate::race::{Bench, race_in_turns, start, step};

const G: f64 = 9.81;

/// A larger dam is wider, so it flows alike. Only the smallest fits a cache of 32 MB.
pub fn tenfold(bench: &mut Bench) {
    for least in [1.0, 4.0] {
        let [(mut small, _), (mut large, bytes)] = [least, 10.0 * least].map(|times| {
            let (dam, mut world) = (Case { block: [0.4, 0.8, 0.2 * times], ..cases()[1] }, None);
            let bytes = held_bytes(|| {
                let world = world.insert(start(&dam.scene(0.0125), Backend::CPU));
                world.set("world.substeps", 24).unwrap();
                (0..4).for_each(|_| step(world));
            });
            (world.unwrap(), bytes / (32_768.0 * times))
        });
        let name = format!("a dam of {} particles", 32_768.0 * least);
        let [few, many] =
            race_in_turns(6, 3, [(&name, &mut || step(&mut small)), ("ten times as many", &mut || step(&mut large))]);
        bench.target("time", many / few, ..=12.0);
        bench.target("bytes for each particle", bytes, ..300.0);
    }
}

/// A liquid in a tank, with a known answer.
struct Case {
    name: &'static str,
    /// Of the floor (degrees). Gravity leans toward +x.
    slope: f64,
    /// The tank's length; and the block of liquid in its corner, which is as wide as it (m).
    long: f64,
    block: [f64; 3],
    liquid: &'static str,
    /// More keys of the floor, and more things.
    rest: &'static str,
    seconds: f64,
    /// Of the world after each step, and of those.
    sample: fn(&mut World) -> f64,
    measure: fn(&[f64]) -> f64,
    theory: f64,
}

impl Case {
    fn scene(&self, spacing: f64) -> String {
        let Self { long, block: [x, y, z], liquid, rest, .. } = *self;
        let walls = [("1, 0, 0", 0.0, 0.0), ("0, 0, 1", 0.0, 0.0), ("-1, 0, 0", long, 0.0), ("0, 0, -1", 0.0, z)];
        let wall = |(normal, x, z)| {
            format!(
                "[[body]]\nshape = {{ kind = 'plane', normal = [{normal}] }}\nposition = [{x}, 0, {z}]\nfriction = 0\n"
            )
        };
        let (sine, cosine) = self.slope.to_radians().sin_cos();
        format!(
            "world = {{ air_density = 0, sleep = false, gravity = {:?} }}\n{}[[body]]\nshape = 'plane'\n{rest}
             [[emitter]]\nshape = {{ kind = 'box', size = {:?} }}\nposition = {:?}\nfill = true\nradius = {}\nliquid = {{ {liquid} }}",
            [G * sine, -G * cosine, 0.0],
            walls.map(wall).concat(),
            self.block,
            [x / 2.0, y / 2.0, z / 2.0],
            spacing / 2.0
        )
    }
}

fn particles(world: &mut World) -> Vec<Particle> {
    world.emitter(world.emitters()[0]).unwrap().particles().collect()
}

fn mean(values: impl IntoIterator<Item = f32>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + f64::from(value), count + 1.0));
    sum / count
}

fn last(run: &[f64]) -> f64 {
    run[run.len() - 1]
}

/// The mean time between the upward crossings of the mean.
fn period(run: &[f64]) -> f64 {
    let middle = run.iter().sum::<f64>() / run.len() as f64;
    let crossing = |(step, pair): (usize, &[f64])| {
        (pair[0] < middle && pair[1] >= middle).then(|| step as f64 + (middle - pair[0]) / (pair[1] - pair[0]))
    };
    let crossings = Vec::from_iter(run.windows(2).enumerate().filter_map(crossing));
    (last(&crossings) - crossings[0]) / (crossings.len() - 1) as f64 / 60.0
}

fn cases() -> [Case; 5] {
    let still = Case {
        name: "level",
        slope: 0.0,
        long: 0.2,
        block: [0.2, 0.4, 0.2],
        liquid: "",
        rest: "friction = 0",
        seconds: 3.0,
        sample: |world| 2.0 * mean(particles(world).iter().map(|own| own.position.y)),
        measure: last,
        theory: 0.4,
    };
    let wavenumber = PI / 0.6;
    [
        Case {
            name: "slosh: period",
            slope: 4.0,
            long: 0.6,
            block: [0.6, 0.2, 0.12],
            sample: |world| mean(particles(world).iter().map(|own| own.position.x)),
            measure: period,
            theory: TAU / (G * wavenumber * (wavenumber * 0.2).tanh()).sqrt(),
            ..still
        },
        // Martin and Moyce (1952) measured 3.67 lengths at t·√(2g/a) = 2.98. The farthest 0.2% are spray.
        Case {
            name: "dam: front",
            long: 9.0,
            block: [0.4, 0.8, 0.2],
            seconds: 0.45,
            sample: |world| {
                let mut xs = Vec::from_iter(particles(world).iter().map(|own| own.position.x));
                let rank = xs.len() - 1 - xs.len() / 500;
                f64::from(*xs.select_nth_unstable_by(rank, f32::total_cmp).1)
            },
            measure: |run| {
                let steps = 60.0 * 2.98 / (2.0 * G / 0.4).sqrt() - 1.0;
                run[steps as usize] + steps.fract() * (run[steps as usize + 1] - run[steps as usize])
            },
            theory: 3.67 * 0.4,
            ..still
        },
        // It displaces 5 cm over its own area, which raises the level by a quarter of that.
        Case {
            name: "raft: draft",
            long: 0.4,
            block: [0.4, 0.16, 0.4],
            rest: "friction = 0\n[[body]]\nname = 'raft'\nshape = { kind = 'box', size = [0.2, 0.1, 0.2] }
                   position = [0.2, 0.211, 0.2]\ndensity = 500\ndrag = 5",
            sample: |world| {
                let raft = world.report().unwrap().bodies.last().unwrap().1;
                0.16 + 0.0125 - (f64::from(raft.position.y) - 0.05)
            },
            measure: |run| run[run.len() - 60..].iter().sum::<f64>() / 60.0,
            theory: 0.05,
            ..still
        },
        // Nusselt's g·sin θ·d²/3ν.
        Case {
            name: "film: mean speed",
            slope: 10.0,
            long: 9.0,
            block: [1.2, 0.08, 0.32],
            liquid: "viscosity = 30",
            rest: "",
            seconds: 0.4,
            sample: |world| {
                let middle = particles(world).into_iter().filter(|own| (0.55..0.65).contains(&own.position.x));
                mean(middle.map(|own| own.velocity.x))
            },
            theory: G * 10f64.to_radians().sin() * 0.08 * 0.08 / 0.09,
            ..still
        },
        still,
    ]
}

pub fn accuracy(bench: &mut Bench) {
    for case in cases() {
        for spacing in [0.02, 0.01] {
            let (mut world, mut run, mut spent) = (start(&case.scene(spacing), Backend::CPU), Vec::new(), 0.0);
            for _ in 0..(case.seconds * 60.0).round() as u32 {
                let begun = Instant::now();
                step(&mut world);
                spent += 1e3 * begun.elapsed().as_secs_f64();
                run.push((case.sample)(&mut world));
            }
            let (error, all) = (100.0 * ((case.measure)(&run) / case.theory - 1.0), particles(&mut world));
            println!(
                "  {:18}{spacing} m, {:6} particles, {:3} substeps {error:+7.2}% {:7.2} ms a step; {:.4} m/s at the end",
                case.name,
                all.len(),
                world.substeps(),
                spent / run.len() as f64,
                mean(all.iter().map(|own| own.velocity.length())),
            );
            if case.name == "level" {
                bench.target("error of the level (%)", error.abs(), ..=3.0);
            }
        }
    }
}
