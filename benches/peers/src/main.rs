//! Runs Pliant's CPU path, Jolt and Rapier in turn on the same workloads: `cargo run --release [-- NAME...]`, in this folder.
//! It exits with 1 if a target is missed.

mod jolt;
mod own;
mod rapier;
mod workload;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use workload::{Engine, Workload};

/// Each engine runs a workload this many times, in turn with the others, unless it has already spent `PATIENCE` on it.
const ROUNDS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(6);

type Build = fn(Workload, u32) -> Box<dyn Engine>;
const PLIANT: (&str, Build) = ("Pliant", own::build);
const JOLT: (&str, Build) = ("Jolt", jolt::build);
const RAPIER: (&str, Build) = ("Rapier", rapier::build);

/// An engine, its substeps (0 for its default), and how many times as fast as it Pliant is to be.
type Entry = ((&'static str, Build), u32, f64);

/// The time of all the steps, and the quality.
fn run(workload: Workload, build: Build, substeps: u32) -> (Duration, (&'static str, f64)) {
    let (mut engine, mut spent, mut samples) = (build(workload, substeps), Duration::ZERO, Vec::new());
    (0..workload.settling_steps()).for_each(|_| engine.step());
    for _ in 0..workload.steps() / 10 {
        let start = Instant::now();
        (0..10).for_each(|_| engine.step());
        spent += start.elapsed();
        samples.push(engine.points());
    }
    (spent, workload.quality(&samples))
}

/// The fewest substeps at which an engine's quality is `good`.
fn fewest_substeps(workload: Workload, (name, build): (&str, Build), good: impl Fn(f64) -> bool) -> u32 {
    let tried = [1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 30, 40];
    tried
        .into_iter()
        .find(|&substeps| good(run(workload, build, substeps).1.1))
        .unwrap_or_else(|| panic!("{name} is never good enough"))
}

/// Prints a row for each entry, of which the first is Pliant. Says whether every target is met, and gives the qualities.
fn race(workload: Workload, entries: &[Entry]) -> (bool, Vec<f64>) {
    let (mut times, mut qualities) = (vec![Vec::new(); entries.len()], vec![("", 0.0); entries.len()]);
    for _ in 0..ROUNDS {
        for (index, &((_, build), substeps, _)) in entries.iter().enumerate() {
            if times[index].iter().sum::<Duration>() < PATIENCE {
                let (time, quality) = run(workload, build, substeps);
                qualities[index] = quality;
                times[index].push(time);
            }
        }
    }
    let median = |times: &mut Vec<Duration>| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3 / f64::from(workload.steps())
    };
    let (times, mut met): (Vec<f64>, _) = (times.iter_mut().map(median).collect(), true);
    for (index, (((name, _), substeps, target), (unit, quality))) in entries.iter().zip(&qualities).enumerate() {
        let (ratio, substeps) =
            (times[index] / times[0], if *substeps == 0 { "default".to_owned() } else { substeps.to_string() });
        let verdict = format!(
            "Pliant is {ratio:.2} times as fast; target {target}: {}",
            if ratio >= *target { "met" } else { "MISSED" }
        );
        println!(
            "  {name:7}{:9.2} ms  {substeps:>7} substeps {quality:8.2} {unit:24} {}",
            times[index],
            if index == 0 { "" } else { &verdict }
        );
        met &= ratio >= *target;
    }
    (met, qualities.into_iter().map(|(_, quality)| quality).collect())
}

fn holds(what: &str, is_so: bool) -> bool {
    println!("  {what}: {}", if is_so { "met" } else { "MISSED" });
    is_so
}

fn cloth() -> bool {
    let (met, stretch) =
        race(Workload::Cloth { tethers: false }, &[(PLIANT, 10, 0.0), (JOLT, 10, 4.0), (RAPIER, 10, 18.0)]);
    holds("stretch within 1.15 times Jolt's", stretch[0] <= 1.15 * stretch[1]) && met
}

fn garment() -> bool {
    let (met, stretch) = race(Workload::Garment, &[(PLIANT, 10, 0.0), (JOLT, 10, 2.5)]);
    let mut ratios = [(); ROUNDS].map(|()| {
        let [own, regular] =
            [Workload::Garment, Workload::Cloth { tethers: false }].map(|own| run(own, PLIANT.1, 10).0);
        own.div_duration_f64(regular)
    });
    let ratio = *ratios.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1;
    holds("stretch within 1.15 times Jolt's", stretch[0] <= 1.15 * stretch[1])
        & holds(&format!("{ratio:.2} times as long as the regular cloth; target 1.5"), ratio <= 1.5)
        & met
}

fn grains() -> bool {
    let (met, overlap) = race(Workload::Grains, &[(PLIANT, 0, 0.0), (RAPIER, 0, 3.0)]);
    holds("overlap within Rapier's", overlap[0] <= overlap[1]) && met
}

/// Rapier has no tethers, and is slower than Jolt even where it stretches ten times as far.
fn taut() -> bool {
    let workload = Workload::Cloth { tethers: true };
    let [own, jolt] = [PLIANT, JOLT].map(|engine| fewest_substeps(workload, engine, |stretch| stretch < 2.0));
    race(workload, &[(PLIANT, own, 0.0), (JOLT, jolt, 3.0)]).0
}

fn cubes() -> bool {
    let sag = run(Workload::Cube, PLIANT.1, 0).1.1;
    let [own, rapier] = [PLIANT, RAPIER]
        .map(|engine| fewest_substeps(Workload::Cube, engine, |other| (other / sag - 1.0).abs() < 0.2).max(4));
    let sags = [(PLIANT, own), (RAPIER, rapier)].map(|((_, build), substeps)| run(Workload::Cube, build, substeps).1.1);
    println!("  alone, a cube sags {:.2}% in Pliant and {:.2}% in Rapier", sags[0], sags[1]);
    race(Workload::Cubes, &[(PLIANT, own, 0.0), (RAPIER, rapier, 5.0)]).0
}

fn pyramid() -> bool {
    let (met, drift) = race(Workload::Pyramid, &[(PLIANT, 0, 0.0), (JOLT, 0, 1.0), (RAPIER, 0, 1.0)]);
    holds("drift within Rapier's", drift[0] <= drift[2]) && met
}

/// Pliant on two threads against itself on one. Two worlds at once, on a thread each, show what the machine allows.
fn threads() -> bool {
    let workloads = [
        ("cloth", Workload::Cloth { tethers: false }, 10),
        ("balloons", Workload::Balloons { matching: false }, 10),
        ("cubes", Workload::Cubes, 0),
        ("boxes", Workload::Boxes, 0),
    ];
    let [one, other, two] =
        [1, 1, 2].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    let each = workloads.map(|(name, workload, substeps)| {
        let time = |pool: &rayon::ThreadPool| pool.install(|| run(workload, PLIANT.1, substeps).0);
        let rounds = [(); ROUNDS].map(|()| {
            let (alone, shared) = (time(&one), time(&two));
            let (first, second) = std::thread::scope(|scope| {
                let second = scope.spawn(|| time(&other));
                (time(&one), second.join().unwrap())
            });
            [alone.div_duration_f64(shared), alone.div_duration_f64((first + second) / 4)]
        });
        let [ratio, most] =
            [0, 1].map(|kind| *rounds.map(|round| round[kind]).select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
        holds(&format!("{name} is {ratio:.2} times as fast, and two at once {most:.2}; target 1.7"), ratio >= 1.7)
    });
    each == [true; 4]
}

type Benchmark = fn() -> bool;

const BENCHMARKS: [(&str, Benchmark); 10] = [
    ("grains", grains),
    ("garment", garment),
    ("cloth", cloth),
    ("taut", taut),
    ("balloons", || {
        race(Workload::Balloons { matching: false }, &[(PLIANT, 10, 0.0), (JOLT, 10, 4.0), (RAPIER, 10, 20.0)]).0
    }),
    ("matching", || race(Workload::Balloons { matching: true }, &[(PLIANT, 10, 0.0), (RAPIER, 10, 20.0)]).0),
    ("cubes", cubes),
    ("boxes", || race(Workload::Boxes, &[(PLIANT, 0, 0.0), (JOLT, 0, 1.0), (RAPIER, 0, 1.5)]).0),
    ("pyramid", pyramid),
    ("threads", threads),
];

fn main() -> ExitCode {
    let (wanted, mut met): (Vec<String>, _) = (std::env::args().skip(1).collect(), true);
    println!("{} threads for each engine", rayon::current_num_threads());
    for (name, benchmark) in
        BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n{name}");
        met &= benchmark();
    }
    ExitCode::from(u8::from(!met))
}
