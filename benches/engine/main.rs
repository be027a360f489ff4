//! The benchmarks: `cargo bench`, or `cargo bench -- NAME...` for some. Each times its contenders in turn within one
//! run, and holds their ratio against a target. It exits with 1 if any target is missed.

mod accuracy;
mod animation;
mod balloons;
mod cloth;
mod contact;
mod counts;
mod edits;
mod effects;
mod game;
mod liquid;
mod loading;
mod materials;
mod memory;
mod methods;
mod model;
mod particles;
mod pile;
mod quality;
mod race;
mod scale;
mod spheres;
mod splats;
mod strict;
mod touching;
mod workloads;

use std::process::ExitCode;

use race::Bench;

type Benchmark = fn(&mut Bench);

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("particles", particles::run),
    ("cloth", cloth::run),
    ("model", model::run),
    ("balloons", balloons::run),
    ("grains", contact::grains),
    ("heap", contact::heap),
    ("released", touching::against_the_release),
    ("meshes", touching::meshes),
    ("threads", touching::threads),
    ("sleep", contact::sleep),
    ("strict", strict::run),
    ("colliders", contact::colliders),
    ("pile", pile::run),
    ("spheres", spheres::run),
    ("counts", counts::run),
    ("edits", edits::run),
    ("churn", game::churn),
    ("rollback", game::rollback),
    ("tracks", animation::tracks),
    ("posing", animation::posing),
    ("scale", scale::tenfold),
    ("fifty", scale::fifty_million),
    ("start", scale::start_up),
    ("splats", splats::run),
    ("children", effects::children),
    ("frame", effects::frame),
    ("methods", methods::run),
    ("materials", materials::run),
    ("liquid", liquid::tenfold),
    ("loading", loading::run),
    ("accuracy", accuracy::run),
    ("liquid-accuracy", liquid::accuracy),
];

fn main() -> ExitCode {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut bench = Bench::new();
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n{name}");
        run(&mut bench);
    }
    ExitCode::from(u8::from(bench.missed))
}
