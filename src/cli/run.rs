//! `pliant run`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use pliant::lab::Record;
use pliant::{Snapshot, World};

use super::args::{Changes, Device, Format, Length, count};
use super::output::{Progress, print, print_json};
use super::{Failure, Outcome, interrupt};

#[derive(Args)]
pub struct Run {
    /// A TOML file, a built-in scene or a mesh file
    scene: PathBuf,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
    /// Also sample step 0 and every Nth step
    #[arg(long, value_name = "N", value_parser = count)]
    every: Option<u64>,
    /// Give every point's position and velocity
    #[arg(long, requires = "json")]
    points: bool,
    /// Write a snapshot of the end
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Go on from a snapshot of this scene, for the time given
    #[arg(long, value_name = "FILE")]
    resume: Option<PathBuf>,
}

/// What is kept of a run.
#[derive(Default)]
pub struct Sampling {
    pub every: Option<u64>,
    pub json: bool,
    pub points: bool,
    /// Where a snapshot of the end goes.
    pub save: Option<PathBuf>,
}

pub fn run(args: &Run) -> Outcome {
    if args.every == Some(0) {
        return Err(Failure::Usage("--every must be at least 1".to_owned()));
    }
    let scene = args.changes.open(&args.scene)?;
    let mut world = scene.build()?;
    if let Some(path) = &args.save {
        let is_scene = path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("toml"))
            || path.canonicalize().is_ok_and(|path| args.scene.canonicalize().is_ok_and(|scene| scene == path));
        if is_scene {
            return Err(Failure::Usage(format!(
                "--save {}: a snapshot is not a scene; give another name",
                path.display()
            )));
        }
        pliant::lab::check_writable(path)?;
    }
    if let Some(path) = &args.resume {
        let snapshot = Snapshot::load(path)?;
        if let Err(refusal) = world.restore(&snapshot) {
            let released = scene.as_released().and_then(|scene| scene.and_then(|scene| scene.build()).ok());
            world = released.and_then(|mut world| world.restore(&snapshot).ok().map(|()| world)).ok_or(refusal)?;
        }
    }
    args.device.apply_to(&mut world)?;
    let steps = args.length.steps(&scene, &world);
    simulate(
        scene.name(),
        &mut world,
        steps,
        &Sampling { every: args.every, json: args.format.json, points: args.points, save: args.save.clone() },
    )
}

/// Takes `steps` steps, and prints the samples.
pub fn simulate(name: &str, world: &mut World, steps: u64, sampling: &Sampling) -> Outcome {
    world.prepare().and_then(|()| world.wait())?;
    let (mut progress, mut spent) = (Progress::new(name, steps), Duration::ZERO);
    let (first, mut is_read) = (world.steps(), true);
    let mut batch = if sampling.every.is_some() { 0 } else { steps };
    loop {
        let start = Instant::now();
        for _ in 0..batch {
            world.step()?;
            progress.tick()?;
        }
        world.wait()?;
        spent += if batch > 0 { start.elapsed() } else { Duration::ZERO };
        let done = world.steps() - first;
        if let Some(path) = sampling.save.as_ref().filter(|_| done == steps) {
            let snapshot = world.snapshot()?;
            interrupt::check()?;
            snapshot.save(path)?;
        }
        if is_read {
            let record = Record::take(world, spent.as_secs_f64() * 1e3 / done.max(1) as f64, sampling.points)?;
            match progress.suspend(|| if sampling.json { print_json(&record) } else { print(&record) }) {
                // The snapshot is still wanted.
                Err(failure) if failure.is_closed_pipe() && sampling.save.is_some() => is_read = false,
                printed => printed?,
            }
        }
        batch = sampling.every.unwrap_or(0).min(steps - done);
        if batch == 0 {
            return Ok(());
        }
    }
}
