//! `pliant compare`.

mod figures;
mod findings;
mod journal;
mod report;
mod row;
mod scenes;
mod strip;
mod workers;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use journal::Journal;
use pliant::export::Video;
use pliant::glam::UVec2;
use pliant::lab::{Blend, FolderDraft, Laboratory, Study, write_atomically};
use pliant::{Backend, Error, Override, Renderer, RendererDef};
use row::Row;

use super::args::{Device, Format, Shard};
use super::output::{Progress, print, print_json, tell};
use super::report::{Machine, Table, check_folder};
use super::{Failure, Outcome};

const VIDEO: &str = "side-by-side.mp4";
const VIDEO_SIZE: UVec2 = UVec2::new(1280, 720);
const VIDEO_RATE: f64 = 30.0;

#[derive(Clone, Copy, ValueEnum)]
enum Match {
    /// The share of its height that a body loses at rest
    Sag,
}

#[derive(Args)]
pub struct Compare {
    /// A TOML file with any of the keys shapes, methods, trials, resolutions, match, sag, set, seconds and repeats. Flags replace those
    study: Option<PathBuf>,
    /// The folder for report.html, results.csv, series.csv, figures/, tables/, strips/ and scenes/
    #[arg(short, long, value_name = "DIR", default_value = "comparison")]
    output: PathBuf,
    /// Kinds (sphere, box, capsule, torus) or mesh files [default: sphere,capsule,torus]
    #[arg(long, value_delimiter = ',')]
    shapes: Vec<String>,
    /// Support methods; `a+b` is both on one body [default: `none` and every method]
    #[arg(long, value_delimiter = ',')]
    methods: Vec<Blend>,
    /// What is done to each body: rest, drop, crush, spin, hang, twist, cantilever, or a scene with a soft body named `body` [default: those seven]
    #[arg(long, value_delimiter = ',')]
    trials: Vec<String>,
    /// About how many points each surface has, with a row for each [default: each shape's own]
    #[arg(long, value_delimiter = ',', value_name = "POINTS", value_parser = whole(Study::RESOLUTIONS))]
    resolutions: Vec<u32>,
    /// First tune each method's strength until this is the same
    #[arg(long = "match", ignore_case = true)]
    matched: Option<Match>,
    /// The sag to tune to [default: 0.15]
    #[arg(long, value_parser = within(Study::SAGS))]
    sag: Option<f64>,
    /// Replace a value in every cell that has it, as in body.damping=7 or body.support.shape-clusters.clusters=27
    #[arg(long = "set", value_name = "PATH=VALUE")]
    overrides: Vec<Override>,
    /// How long each trial lasts [default: its own time, and then until the body is at rest]
    #[arg(long, value_name = "S", value_parser = within(Study::SECONDS), allow_negative_numbers = true)]
    seconds: Option<f64>,
    /// Run each cell N times, all but the first with a slight spin, for the spread of its times and results [default: 1]
    #[arg(long, value_name = "N", value_parser = whole(Study::REPEATS))]
    repeats: Option<u32>,
    #[command(flatten)]
    shard: Shard,
    #[command(flatten)]
    device: Device,
    #[command(flatten)]
    format: Format,
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("must be from {} to {}", range.start(), range.end()))
    }
}

fn whole(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<u32, String> + Clone {
    let number = within(f64::from(*range.start())..=f64::from(*range.end()));
    move |text| {
        number(text)
            .and_then(|own| if own.fract() == 0.0 { Ok(own as u32) } else { Err("must be a whole number".into()) })
    }
}

impl Compare {
    fn study(&self) -> Outcome<Study> {
        let mut study = self.study.as_ref().map_or_else(Study::new, Study::open)?;
        study.set_shapes(&self.shapes, Path::new(""))?;
        study.set_trials(&self.trials, Path::new(""))?;
        study.set_methods(&self.methods);
        if !self.resolutions.is_empty() {
            study.resolutions.clone_from(&self.resolutions);
        }
        let sag = study.sag.or(self.matched.map(|_| Study::DEFAULT_SAG));
        if self.sag.is_some() && sag.is_none() {
            return Err(Failure::Usage("--sag needs --match sag".to_owned()));
        }
        Ok(Study {
            sag: self.sag.or(sag),
            overrides: [study.overrides, self.overrides.clone()].concat(),
            seconds: self.seconds.or(study.seconds),
            repeats: self.repeats.unwrap_or(study.repeats),
            ..study
        })
    }
}

/// Films all the methods side by side. Gives whether it could.
fn film(laboratory: &Laboratory, renderer: &mut Renderer, backend: &Backend, path: &Path) -> Outcome<bool> {
    let Some(scene) = laboratory.side_by_side()? else { return Ok(false) };
    let mut video = match Video::create(path, VIDEO_SIZE, VIDEO_RATE) {
        Err(Error::Tool(_)) => {
            tell("There is no video, since the program ffmpeg cannot be started.");
            return Ok(false);
        }
        created => created?,
    };
    let mut world = scene.build()?;
    world.set_backend(backend.clone())?;
    let (camera, frames) = (scene.camera(&mut world)?, (scene.duration().unwrap_or_default() * VIDEO_RATE) as u64);
    let mut progress = Progress::of("filming", frames, "frames");
    for frame in 0..frames {
        while world.time() + 1e-9 < frame as f64 / VIDEO_RATE {
            world.step()?;
        }
        video.add(&renderer.picture(&mut world, &camera, VIDEO_SIZE)?)?;
        progress.tick()?;
    }
    Ok(video.finish().map(|()| true)?)
}

fn save_scenes(laboratory: &Laboratory, rows: &[Row<'_>], folder: &Path) -> Outcome {
    let draft = FolderDraft::create(folder)?;
    laboratory.specimens().try_for_each(|specimen| specimen.save(&draft.path()))?;
    for row in rows {
        write_atomically(&draft.path().join(row.scene_name()), |file| file.write_all(row.found.scene.as_bytes()))?;
    }
    scenes::publish(draft, folder)
}

pub fn compare(args: &Compare) -> Outcome {
    let (study, folder) = (args.study()?, &args.output);
    check_folder(folder, "shape")?;
    let gpu = match args.device.open() {
        Err(error) if args.device.can_do_without(&error) => {
            tell(format_args!("{error}.\nThe report will have no pictures."));
            None
        }
        opened => Some(opened?),
    };
    let backend = gpu.as_ref().map_or(Backend::CPU, |gpu| args.device.backend.backend_on(gpu));
    let mut renderer = gpu.as_ref().map(|gpu| Renderer::new(gpu, RendererDef::default()));
    // It holds the meshes of the runs, and is never published.
    let scratch = FolderDraft::create(&folder.join("scenes"))?;
    let laboratory = Laboratory::new(study, &scratch.path(), backend.clone())?;
    laboratory.warnings().iter().for_each(|warning| tell(format_args!("warning: {warning}")));
    let entries = Vec::from_iter(args.shard.of(laboratory.entries()));
    if entries.is_empty() {
        return Err(Failure::Usage(format!(
            "--shard leaves this share none of the {} cells",
            laboratory.entries().len()
        )));
    }
    let journal = Journal::at(folder.join("progress"));
    // Cells that shared a device would take turns at it, and spoil each other's times.
    let workers = if backend.gpu().is_some() { 1 } else { rayon::current_num_threads() };
    let rows = workers::measure(&laboratory, &entries, &journal, renderer.as_mut(), workers)?;

    let is_filmed = args.shard.is_whole() && laboratory.study().blends.len() > 1;
    let film = renderer
        .as_mut()
        .filter(|_| is_filmed)
        .map(|renderer| film(&laboratory, renderer, &backend, &folder.join(VIDEO)));
    let video = (film.transpose()? == Some(true)).then_some(VIDEO);
    save_scenes(&laboratory, &rows, &folder.join("scenes"))?;
    let table = Table::new(rows.iter().map(Row::values));
    table.save(&folder.join("results.csv"))?;
    row::save_series(&rows, &folder.join("series.csv"))?;
    report::write(folder, laboratory.study(), &rows, &Machine::new(backend.gpu()), video)?;
    if args.shard.is_whole() {
        journal.clear(entries.iter().map(|&entry| laboratory.fingerprint(entry)));
    }
    if args.format.json {
        return table.rows.iter().try_for_each(|row| print_json(&table.record(row)));
    }
    print(Table::new(rows.iter().map(Row::brief)).text())?;
    print("")?;
    findings::sentences(&rows).iter().try_for_each(print)?;
    print(format_args!("\nwrote {}, with its data, figures and scenes beside it", folder.join("report.html").display()))
}
