//! The commands, and the flags that they share.

use std::path::Path;

use clap::{Args, Parser, Subcommand};
use pliant::glam::UVec2;
use pliant::{Backend, Error, Gpu, Override, PathChoice, Scene, World};

use super::{Outcome, bake, bench, check, compare, doctor, render, run, starter, sweep, view};

/// How long a scene runs if neither it nor a flag says (s).
const DEFAULT_SECONDS: f64 = 5.0;

/// A particle and soft-body engine, on the GPU and on the CPU.
///
/// With no command it opens a window, as `pliant view` does. SCENE is a TOML file, the name of a built-in scene (see
/// `pliant list`), or a mesh file to drop on a floor.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub view: view::View,
    /// Threads for the CPU path [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open a window on a scene; with no display, save a picture
    View(view::View),
    /// Simulate with no window, and print a summary
    Run(run::Run),
    /// Save the last frame or every frame as PNG, or a video as MP4
    Render(render::Render),
    /// Write every frame as USD or VTK
    Bake(bake::Bake),
    /// Time the CPU path against the GPU path
    Bench(bench::Bench),
    /// Check a graphics card against the CPU path, time it, and write a report
    Doctor(doctor::Doctor),
    /// Put support methods through the same trials, side by side
    Compare(compare::Compare),
    /// Run a scene with every combination of some values
    Sweep(sweep::Sweep),
    /// Validate a scene, or describe a mesh
    Check(check::Check),
    /// Write a commented scene to start from
    New(starter::New),
    /// Print the JSON Schema of scenes, for an editor
    Schema,
    /// Print a shell's completion script
    Completions(starter::Completions),
    /// List the built-in scenes
    List(Format),
    /// List the usable graphics adapters
    Adapters(Format),
}

impl Command {
    pub fn writes_files(&self) -> bool {
        use Command::{Bake, Bench, Compare, Doctor, New, Render, Run, Sweep};
        matches!(self, Run(_) | Render(_) | Bake(_) | Bench(_) | Doctor(_) | Compare(_) | Sweep(_) | New(_))
    }
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone)]
pub struct Changes {
    /// Replace a value of the scene, as in world.step_rate=120 or jelly.support.0.frequency=4
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub overrides: Vec<Override>,
    /// Multiply the particles of each emitter, and the copies of each repeated body; a copy that is named stays
    #[arg(long, value_name = "F", value_parser = scale)]
    pub scale: Option<f64>,
}

impl Changes {
    pub fn open(&self, scene: &Path) -> Outcome<Scene> {
        Ok(self.rescale(Scene::open(scene, &self.overrides)?)?)
    }

    pub fn rescale(&self, scene: Scene) -> pliant::Result<Scene> {
        self.scale.map_or_else(|| Ok(scene.clone()), |scale| scene.scaled(scale))
    }
}

#[derive(Args, Clone, Copy, Debug)]
pub struct Length {
    /// Time to simulate [default: the scene's `duration`, or 5]
    #[arg(long, value_name = "S", value_parser = seconds, conflicts_with = "steps", allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Steps to simulate
    #[arg(long, value_name = "N", value_parser = count, allow_negative_numbers = true)]
    steps: Option<u64>,
}

impl Length {
    /// The steps asked for, if any were.
    pub fn given(&self, world: &World) -> Option<u64> {
        self.steps.or(self.seconds.map(|seconds| steps_in(seconds, world)))
    }

    pub fn steps(&self, scene: &Scene, world: &World) -> u64 {
        self.given(world).unwrap_or_else(|| steps_in(scene.duration().unwrap_or(DEFAULT_SECONDS), world))
    }
}

fn steps_in(seconds: f64, world: &World) -> u64 {
    (seconds * world.def().step_rate).round() as u64
}

#[derive(Args, Clone, Copy)]
pub struct Shard {
    /// Run only the Ith of N shares, from 1
    #[arg(long, value_name = "I/N", default_value = "1/1", value_parser = shard)]
    shard: [usize; 2],
}

impl Shard {
    /// Every Nth of `all`, from the Ith.
    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.shard[0] - 1).step_by(self.shard[1])
    }

    pub fn is_whole(self) -> bool {
        self.shard[1] == 1
    }
}

fn shard(text: &str) -> Result<[usize; 2], String> {
    let both = text.split_once('/').and_then(|(own, all)| Some([own.trim().parse().ok()?, all.trim().parse().ok()?]));
    both.filter(|[own, all]| (1..=*all).contains(own)).ok_or_else(|| "must be I/N, with I from 1 to N".to_owned())
}

#[derive(Args, Clone)]
pub struct Device {
    /// Where particles and soft bodies are simulated
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    pub backend: PathChoice,
    /// Part of the name of the adapter to use (see `pliant adapters`)
    #[arg(long, value_name = "NAME")]
    pub adapter: Option<String>,
}

impl Device {
    pub fn open(&self) -> pliant::Result<Gpu> {
        self.adapter.as_deref().map_or_else(Gpu::new, Gpu::named)
    }

    /// Whether `error` is only that there is no adapter, and the flags did not ask for one.
    pub fn can_do_without(&self, error: &Error) -> bool {
        matches!(error, Error::NoAdapter(_)) && self.backend != PathChoice::Gpu && self.adapter.is_none()
    }

    /// Puts a world on the path that is asked for, when nothing is drawn.
    pub fn apply_to(&self, world: &mut World) -> Outcome {
        // An adapter that is named is used, even for a small scene.
        let suited =
            Some(self.backend.suited_to(world)).filter(|&path| path != PathChoice::Cpu || self.adapter.is_none());
        let backend = Self { backend: suited.unwrap_or(self.backend), ..self.clone() }.backend()?;
        Ok(world.set_backend(backend)?)
    }

    /// The path to simulate on, when nothing is drawn.
    pub fn backend(&self) -> Outcome<Backend> {
        if self.backend == PathChoice::Cpu {
            return Ok(Backend::CPU);
        }
        match self.open() {
            Ok(gpu) => Ok(self.backend.backend_on(&gpu)),
            Err(error) if self.can_do_without(&error) => Ok(Backend::CPU),
            Err(error) => Err(error.into()),
        }
    }
}

fn seconds(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds)).ok_or_else(|| "must be from 0 to 1e9".to_owned())
}

fn scale(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|scale| (1e-6..=1e6).contains(scale)).ok_or_else(|| "must be from 1e-6 to 1e6".to_owned())
}

pub fn frame_rate(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|rate| (1e-3..=1e5).contains(rate))
        .ok_or_else(|| "must be from 0.001 to 100000".to_owned())
}

/// A whole number, which may be written `1e3`.
pub fn count(text: &str) -> Result<u64, String> {
    let whole = text.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && (0.0..=1e15).contains(number));
    whole.map(|number| number as u64).ok_or_else(|| "must be a whole number from 0 to 1e15".to_owned())
}

pub fn size(text: &str) -> Result<UVec2, String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=16_384).contains(side));
    let sides =
        text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some(UVec2::new(side(width)?, side(height)?)));
    sides.ok_or_else(|| "must be WIDTHxHEIGHT, each from 1 to 16384, such as 1280x720".to_owned())
}
