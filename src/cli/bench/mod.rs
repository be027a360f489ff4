//! `pliant bench`.

mod measure;
mod report;

use std::path::PathBuf;

use clap::Args;
use measure::{Meter, Row};
use pliant::lab::Workload;
use pliant::{Backend, PathChoice};

use super::Outcome;
use super::args::{Changes, Device, Format, Length, count};
use super::output::{print, print_json, tell};
use super::report::{Machine, Table, claim};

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
    /// Sizes to run them at, in place of their own
    #[arg(long, value_delimiter = ',', value_parser = count, requires = "suite")]
    sizes: Vec<u64>,
    /// Times that each world is built, warmed up and timed
    #[arg(long, default_value = "3", value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeats: u16,
    /// A folder for report.html, results.csv and passes.csv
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
    let suite = if args.suite.is_empty() && scenes.is_empty() { Workload::ALL } else { &args.suite };
    let backends = backends(&args.device)?;
    args.output.iter().try_for_each(|folder| claim(folder, "scene"))?;
    let machine = Machine::new(backends.iter().find_map(Backend::gpu));
    let mut meter = Meter::new(&backends, args.length, args.repeats)?;
    if args.format.json {
        machine.caveat().into_iter().for_each(tell);
    } else {
        [machine.describe().as_str()].into_iter().chain(machine.caveat()).try_for_each(print)?;
    }
    let mut rows = Vec::new();
    let mut finish = |own: Vec<Row>| {
        let table = Table::new(own.iter().map(Row::values));
        if args.format.json {
            own.iter()
                .zip(&table.rows)
                .try_for_each(|(row, values)| print_json(&row.record(table.record(values), &machine)))?;
        } else {
            let hidden = ["unit", "steps", "step_ms_low", "step_ms_high", "state_bytes", "memory_bytes", "copy_gb_s"];
            print(format_args!("\n{}", table.without(&hidden).text()))?;
            report::crossing(&own).into_iter().try_for_each(print)?;
        }
        rows.push(own);
        Outcome::Ok(())
    };
    for scene in &scenes {
        // The GPU path is the last, if it is there at all.
        let first = if scene.build()?.needs_gpu() { backends.len() - 1 } else { 0 };
        finish(meter.measure(scene, scene.name(), None, &backends[first..])?)?;
    }
    for workload in suite {
        let mut own = Vec::new();
        for &size in if args.sizes.is_empty() { &workload.sizes[..] } else { &args.sizes } {
            let due: Vec<_> = backends
                .iter()
                .filter(|backend| !args.sizes.is_empty() || !is_too_slow(&own, backend, size))
                .cloned()
                .collect();
            if due.len() < backends.len() {
                tell(format_args!(
                    "{} at {size} is left out on a path where a step would take over {SLOWEST_STEP} ms",
                    workload.name
                ));
            }
            own.extend(meter.measure(
                &args.changes.rescale(workload.scene(size, &args.changes.overrides)?)?,
                workload.name,
                Some((size, workload.unit)),
                &due,
            )?);
        }
        finish(own)?;
    }
    let Some(folder) = &args.output else { return Ok(()) };
    report::write(folder, &rows, &machine)?;
    tell(format_args!("wrote {}, with results.csv and passes.csv beside it", folder.join("report.html").display()));
    Ok(())
}
