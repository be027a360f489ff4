//! `pliant sweep`.

mod measures;
mod results_file;
mod vary;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use measures::Measures;
use pliant::lab::Record;
use pliant::{Backend, Override, Scene, World};
use results_file::ResultsFile;
use vary::{MAX_RUNS, Vary};

use super::args::{Changes, Device, Length, Shard};
use super::output::{Progress, print, tell};
use super::report::Value;
use super::{Failure, Outcome, interrupt};

/// The things of each kind whose state gets columns.
const MAX_THINGS: usize = 50;
/// If none of the first this many runs can be built, the sweep is refused.
const TRIED_FIRST: usize = 100;

/// Values by name.
type Columns = Vec<(String, Value)>;

#[derive(Args)]
pub struct Sweep {
    /// A TOML file, a built-in scene or a mesh file
    scene: PathBuf,
    /// A value to vary: PATH=A,B,C, PATH=FROM..TO:COUNT or PATH=FROM..TO:COUNT:log
    #[arg(long, required = true, value_name = "PATH=VALUES")]
    vary: Vec<Vary>,
    /// The CSV file. If it holds part of this sweep, the rest is added
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    shard: Shard,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    length: Length,
    #[command(flatten)]
    device: Device,
}

/// Adds each number, boolean and string in `value` to `found`, under its dotted path.
fn flatten(path: String, value: &serde_json::Value, found: &mut Columns) {
    use serde_json::Value as Json;
    match value {
        Json::Object(fields) => {
            fields.iter().take(MAX_THINGS).for_each(|(key, value)| flatten(format!("{path}.{key}"), value, found))
        }
        Json::Array(items) => {
            let is_vector = items.iter().all(Json::is_number);
            let name = |index: usize| {
                ["x", "y", "z", "w"]
                    .get(index)
                    .filter(|_| is_vector)
                    .map_or(index.to_string(), |axis| (*axis).to_owned())
            };
            items.iter().enumerate().for_each(|(index, item)| flatten(format!("{path}.{}", name(index)), item, found));
        }
        Json::Number(number) => found.push((path, number.as_u64().map_or(number.as_f64().into(), Value::Count))),
        Json::Bool(truth) => found.push((path, Value::Text(truth.to_string()))),
        Json::String(text) => found.push((path, text.as_str().into())),
        Json::Null => found.push((path, Value::Missing)),
    }
}

/// The columns of a world's state, and its warnings.
fn state(world: &mut World, step_ms: f64) -> Outcome<(Columns, String)> {
    let record = serde_json::to_value(Record::take(world, step_ms, false)?).map_err(std::io::Error::from)?;
    let mut found = Vec::new();
    for key in ["hash", "step", "time", "step_ms", "substeps", "energy", "bodies", "vehicles", "emitters", "soft"] {
        flatten(key.to_owned(), &record[key], &mut found);
    }
    let warnings = record["warnings"].as_array().into_iter().flatten().filter_map(|warning| warning.as_str());
    Ok((found, warnings.collect::<Vec<_>>().join("; ")))
}

impl Sweep {
    /// The value of each path in a run. The last path changes fastest.
    fn values(&self, mut run: usize) -> Vec<&str> {
        let pick = |vary: &'_ Vary| {
            let index = run % vary.values.len();
            run /= vary.values.len();
            index
        };
        let indices: Vec<usize> = self.vary.iter().rev().map(pick).collect();
        self.vary.iter().zip(indices.into_iter().rev()).map(|(vary, index)| vary.values[index].as_str()).collect()
    }

    fn build(&self, run: usize) -> pliant::Result<(Scene, World)> {
        let own = self
            .vary
            .iter()
            .zip(self.values(run))
            .map(|(vary, value)| format!("{}={value}", vary.path).parse::<Override>());
        let overrides = [self.changes.overrides.clone(), own.collect::<Result<_, _>>()?].concat();
        let scene = self.changes.rescale(Scene::open(&self.scene, &overrides)?)?;
        scene.build().map(|world| (scene, world))
    }

    /// Takes one run. Returns its status, its final state, and its warnings or its error.
    fn run(&self, run: usize, backend: &Backend) -> Outcome<(&'static str, Columns, String)> {
        let (scene, mut world) = match self.build(run) {
            Err(error) if error.is_bad_input() => return Ok(("refused", Vec::new(), error.to_string())),
            built => built?,
        };
        world.set_backend(backend.clone()).and_then(|()| world.prepare()).and_then(|()| world.wait())?;
        let steps = self.length.steps(&scene, &world);
        let (mut measures, mut busy) = (Measures::start(&mut world)?, Duration::ZERO);
        for step in 1..=steps {
            interrupt::check()?;
            let start = Instant::now();
            world.step()?;
            if measures.is_watching() || step == steps {
                world.wait()?;
            }
            busy += start.elapsed();
            measures.sample(&mut world)?;
        }
        let (mut state, note) = state(&mut world, busy.as_secs_f64() * 1e3 / steps.max(1) as f64)?;
        let has_blown_up = state.iter().any(|(_, value)| *value == Value::Missing);
        state.extend(measures.columns());
        Ok((if has_blown_up { "blew-up" } else { "ok" }, state, note))
    }

    /// A hash of the scene and the flags, so that rows of different sweeps are not mixed.
    fn setup(&self, backend: &Backend) -> String {
        let settings =
            format!("{:?}", (&self.vary, &self.changes.overrides, self.changes.scale, self.length, backend.name()));
        let scene = std::fs::read(&self.scene).unwrap_or_else(|_| self.scene.as_os_str().as_encoded_bytes().to_vec());
        format!("s{:016x}", xxhash_rust::xxh3::xxh3_64(&[settings.as_bytes(), &scene].concat()))
    }
}

pub fn sweep(args: &Sweep) -> Outcome {
    let runs = args
        .vary
        .iter()
        .try_fold(1usize, |runs, vary| runs.checked_mul(vary.values.len()))
        .filter(|&runs| runs <= MAX_RUNS);
    let runs = runs.ok_or_else(|| Failure::Usage(format!("--vary makes more than {MAX_RUNS} runs")))?;
    if let Some((_, twice)) = args
        .vary
        .iter()
        .enumerate()
        .find(|(index, vary)| args.vary[..*index].iter().any(|other| other.path == vary.path))
    {
        return Err(Failure::Usage(format!("--vary names `{}` twice", twice.path)));
    }
    // Every shard takes its columns from the same run.
    let (_, mut first) = (1..runs.min(TRIED_FIRST))
        .fold(args.build(0), |built, run| built.or_else(|error| args.build(run).map_err(|_| error)))?;
    let mut columns: Vec<String> = state(&mut first, 0.0)?.0.into_iter().map(|(name, _)| name).collect();
    columns.retain(|name| args.vary.iter().all(|vary| vary.path != *name));
    let header = |columns: &[String]| {
        let paths = args.vary.iter().map(|vary| vary.path.as_str());
        let names = ["run"].into_iter().chain(paths).chain(["status"]).chain(columns.iter().map(String::as_str));
        Vec::from_iter(names.chain(["note", "setup"]).map(Value::from))
    };
    // A file that was begun without the measures goes on without them.
    if !ResultsFile::has_header(&args.output, &header(&columns)) {
        columns.extend(Measures::start(&mut first)?.columns().into_iter().map(|(name, _)| name));
    }
    let path = args.device.backend.suited_to(&mut first);
    drop(first);
    let backend = Device { backend: path, ..args.device.clone() }.backend()?;
    let setup = args.setup(&backend);
    let mut results = ResultsFile::open(&args.output, &header(&columns), &setup)?;

    let due: Vec<usize> = args.shard.of(0..runs).filter(|run| !results.done.contains(run)).collect();
    let mut progress = Progress::of(args.scene.display(), due.len() as u64, "runs");
    let mut failed = 0;
    for &run in &due {
        let (status, state, note) = args.run(run, &backend)?;
        let state: rustc_hash::FxHashMap<_, _> = state.into_iter().collect();
        let own = args
            .values(run)
            .into_iter()
            .chain([status])
            .map(Value::from)
            .chain(columns.iter().map(|name| state.get(name).cloned().into()));
        let ending = [note.replace(char::is_control, " "), setup.clone()].map(Value::Text);
        results.append(&[Value::Count(run as u64)].into_iter().chain(own).chain(ending).collect::<Vec<_>>())?;
        if status != "ok" {
            failed += 1;
            if failed == 1 {
                progress.suspend(|| tell(format_args!("run {run}, the first to fail: {status}. {note}")));
            }
        }
        progress.tick()?;
    }
    drop(progress);
    print(format_args!(
        "{}: {} runs added, of which {failed} failed; {} were there already",
        args.output.display(),
        due.len(),
        results.done.len()
    ))
}
