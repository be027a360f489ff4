//! `pliant bench`.

use std::path::PathBuf;

use clap::Args;
use pliant::lab::{Timing, deviation, time_steps};
use pliant::{Backend, PathChoice, Scene, World};
use serde::Serialize;

use super::Outcome;
use super::args::{Changes, Device, Format, Length};
use super::output::{Progress, print, print_json, tell};

/// Steps that warm each path up, off the clock. The paths are compared after them, before chaos parts them.
const FIRST_STEPS: u64 = 5;
const DEFAULT_STEPS: u64 = 120;

#[derive(Args)]
#[command(mut_arg("seconds", |arg| arg.help("Time to simulate on the clock")))]
#[command(mut_arg("steps", |arg| arg.help("Steps to time [default: 120]")))]
#[command(mut_arg("backend", |arg| arg.help("`cpu` or `gpu` times that path alone; `auto` times both")))]
pub struct Bench {
    /// TOML files or built-in scenes [default: all the built-in ones]
    #[arg(value_name = "SCENE")]
    scenes: Vec<PathBuf>,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Row<'a> {
    scene: &'a str,
    backend: &'static str,
    adapter: Option<String>,
    #[serde(flatten)]
    timing: Timing,
    #[serde(skip_serializing_if = "Option::is_none")]
    deviation: Option<f32>,
}

pub fn bench(args: &Bench) -> Outcome {
    let built_in = Scene::built_in_names().filter(|_| args.scenes.is_empty()).map(PathBuf::from);
    let scenes = args
        .scenes
        .iter()
        .cloned()
        .chain(built_in)
        .map(|path| args.changes.open(&path))
        .collect::<Outcome<Vec<_>>>()?;
    let backends = backends(&args.device)?;
    let width = scenes.iter().map(|scene| scene.name().chars().count()).fold("scene".len(), usize::max);
    if !args.format.json {
        let adapters = backends.iter().filter_map(Backend::gpu).map(|gpu| gpu.summary());
        let adapters = adapters
            .map(|adapter| format!("; GPU: {}{}", adapter.name, if adapter.software { ", software" } else { "" }));
        print(format_args!("CPU: {} threads{}", rayon::current_num_threads(), adapters.collect::<String>()))?;
        print(format_args!("{:width$}  path  median ms     p95 ms  dispatches  CPU time / GPU  deviation m", "scene"))?;
    }
    for scene in &scenes {
        let mut cpu_ms = None;
        for backend in &backends {
            let row = measure(scene, backend, args.length)?;
            if args.format.json {
                print_json(&row)?;
                continue;
            }
            let Row { scene, backend, timing: Timing { step_ms, step_ms_p95, dispatches, .. }, deviation, .. } = row;
            let ratio = cpu_ms.replace(step_ms).map_or(String::new(), |cpu_ms| format!("{:.2}", cpu_ms / step_ms));
            let deviation = deviation.map_or(String::new(), |metres| format!("{metres:.1e}"));
            let line = format!(
                "{scene:width$}  {backend:4} {step_ms:10.3} {step_ms_p95:10.3} {dispatches:11} {ratio:>15} {deviation:>12}"
            );
            print(line.trim_end())?;
        }
    }
    Ok(())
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

fn warmed_up(scene: &Scene, backend: &Backend) -> pliant::Result<World> {
    let mut world = scene.build()?;
    world.set_backend(backend.clone())?;
    (0..FIRST_STEPS).try_for_each(|_| world.step()).map(|()| world)
}

fn measure<'a>(scene: &'a Scene, backend: &Backend, length: Length) -> Outcome<Row<'a>> {
    let mut world = warmed_up(scene, backend)?;
    let deviation = backend.gpu().map(|_| deviation(&mut world, &mut warmed_up(scene, &Backend::CPU)?)).transpose()?;
    let steps = length.given(&world).unwrap_or(DEFAULT_STEPS);
    let mut progress =
        Progress::new(format_args!("{} on the {} path", scene.name(), backend.name().to_uppercase()), steps);
    let timing = time_steps(&mut world, steps, || progress.tick())?;
    Ok(Row {
        scene: scene.name(),
        backend: backend.name(),
        adapter: backend.gpu().map(|gpu| gpu.summary().name),
        timing,
        deviation,
    })
}
