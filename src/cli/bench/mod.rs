//! `pliant bench`.

mod measure;
mod report;
mod results;

use std::path::PathBuf;

use clap::Args;
use measure::{Meter, Row};
use pliant::lab::Workload;
use pliant::{Backend, PathChoice, Scene};
use results::Results;

use super::Outcome;
use super::args::{Changes, Device, Format, Length, count};
use super::output::tell;
use super::report::{Machine, check_folder};

/// A path is not tried at a workload's next size once its step there would take longer than this (ms).
const SLOWEST_STEP: f64 = 600.0;

#[derive(Args)]
#[command(mut_arg("seconds", |arg| arg.help("Time to simulate on the clock, in each repeat")))]
#[command(mut_arg("steps", |arg| arg.help("Steps to time in each repeat [default: 60, or as many as fit in 0.3 s, and at least 3]")))]
#[command(mut_arg("backend", |arg| arg.help("`cpu` or `gpu` times that path alone; `auto` times both")))]
pub struct Bench {
    /// TOML files or built-in scenes [default: the suite]
    #[arg(value_name = "SCENE", conflicts_with_all = ["suite", "sizes"])]
    scenes: Vec<PathBuf>,
    /// Workloads of the suite [default: all]
    #[arg(long, value_delimiter = ',', value_name = "NAMES", value_parser = workload)]
    suite: Vec<Workload>,
    #[arg(long, value_delimiter = ',', value_parser = count, requires = "suite", help = sizes_help())]
    sizes: Vec<u64>,
    /// Times that each world is built, warmed up and timed
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeats: u16,
    /// A folder for report.html, results.csv, passes.csv, figures/ and tables/
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
}

fn sizes_help() -> String {
    let units: String = Workload::ALL.iter().map(|each| format!("\n  {}: {}", each.name, each.unit)).collect();
    format!("Sizes to run them at, in place of their own. Each workload's size is in its own unit:{units}")
}

fn workload(word: &str) -> Result<Workload, String> {
    let names = || Workload::ALL.iter().map(|workload| workload.name).collect::<Vec<_>>().join(", ");
    Workload::ALL
        .iter()
        .copied()
        .find(|known| known.name.eq_ignore_ascii_case(word))
        .ok_or_else(|| format!("must be one of {}", names()))
}

fn backends(device: &Device) -> Outcome<Vec<Backend>> {
    if device.backend == PathChoice::Cpu {
        return Ok(vec![Backend::CPU]);
    }
    match device.open() {
        Ok(gpu) if device.backend == PathChoice::Gpu => Ok(vec![Backend::Gpu(gpu)]),
        Ok(gpu) => Ok(vec![Backend::CPU, Backend::Gpu(gpu)]),
        Err(error) if device.can_do_without(&error) => {
            tell(format_args!("{error}.\nTiming the CPU path alone."));
            Ok(vec![Backend::CPU])
        }
        Err(error) => Err(error.into()),
    }
}

/// Whether a path would be too slow at `size`, going by how its time has grown with the sizes in `earlier`.
fn is_too_slow(earlier: &[Row], backend: &Backend, size: u64) -> bool {
    let mut own = earlier
        .iter()
        .rev()
        .filter(|row| row.backend == backend.name())
        .filter_map(|row| Some((row.size? as f64, row.timing.step_ms)));
    let (Some(last), Some(before)) = (own.next(), own.next()) else { return false };
    last.1 + (last.1 - before.1) / (last.0 - before.0) * (size as f64 - last.0) > SLOWEST_STEP
}

pub fn bench(args: &Bench) -> Outcome {
    let scenes = args.scenes.iter().map(|path| args.changes.open(path)).collect::<Outcome<Vec<_>>>()?;
    let backends = backends(&args.device)?;
    args.output.iter().try_for_each(|folder| check_folder(folder, "scene"))?;
    let machine = Machine::new(backends.iter().find_map(Backend::gpu));
    let mut meter = Meter::new(&backends, args.length, args.repeats)?;
    let mut results = Results::begin(&machine, args.format, args.output.as_deref())?;
    let timing = time_all(args, &scenes, &backends, &mut meter, &mut results);
    results.end(timing)
}

fn time_all(
    args: &Bench,
    scenes: &[Scene],
    backends: &[Backend],
    meter: &mut Meter,
    results: &mut Results<'_>,
) -> Outcome {
    for scene in scenes {
        // The GPU path is the last, if it is there at all.
        let first = if scene.build()?.needs_gpu() { backends.len() - 1 } else { 0 };
        results.add(meter.measure(scene, scene.name(), None, &backends[first..])?)?;
        results.close_group()?;
    }
    let suite = if args.suite.is_empty() && scenes.is_empty() { Workload::ALL } else { &args.suite };
    for workload in suite {
        for &size in if args.sizes.is_empty() { &workload.sizes[..] } else { &args.sizes } {
            let is_due = |path: &&Backend| !args.sizes.is_empty() || !is_too_slow(results.open_group(), path, size);
            let due: Vec<_> = backends.iter().filter(is_due).cloned().collect();
            if due.len() < backends.len() {
                tell(format_args!(
                    "{} at {size} {} is left out on a path where a step would take over {SLOWEST_STEP} ms",
                    workload.name, workload.unit
                ));
            }
            let scene = args.changes.rescale(workload.scene(size, &args.changes.overrides)?)?;
            results.add(meter.measure(&scene, workload.name, Some((size, workload.unit)), &due)?)?;
        }
        results.close_group()?;
    }
    Ok(())
}
