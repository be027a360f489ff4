//! Measures the cells of a study, each on its own and in any order.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use glam::Vec3;

use super::cell::{DEFAULT_DURATION, Ending, Run, Watcher, soft_named};
use super::memo::Memo;
use super::reference::References;
use super::tuning::{self, Knob, Tuning, is_solid};
use super::{BODY, Blend, Estimate, Measure, Measurement, Outcome, Procedure, Specimen, Status, Study, Trial, lineup};
use crate::base::{Error, Result, limits};
use crate::lanes::random::first_uniform;
use crate::scene::{Camera, Override, Scene};
use crate::soft::SoftId;
use crate::soft::support::DEFAULT_RESOLUTION;
use crate::world::{Backend, World};

/// The most spin about each axis that a repeat starts with (rad/s).
const NUDGE: f32 = 0.1;

/// A study that is ready to be run. Several threads may measure its cells at once.
pub struct Laboratory {
    study: Study,
    /// Each shape at each resolution; and with twice the points.
    specimens: Vec<[Specimen; 2]>,
    folder: PathBuf,
    backend: Backend,
    /// By specimen and blend.
    tunings: Memo<[usize; 2], Tuning>,
    /// The sag of each of those, once it is tuned, at its first rest.
    first_sags: Memo<[usize; 2], Option<f64>>,
    pub(super) references: References,
}

/// One cell of a study.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// The shape, at one resolution.
    pub specimen: &'a Specimen,
    /// The support.
    pub blend: &'a Blend,
    /// What is done to it.
    pub trial: &'a Procedure,
    /// Of those three, each in its list.
    pub(super) places: [usize; 3],
}

impl Entry<'_> {
    /// A name for its files.
    pub fn slug(&self) -> String {
        format!("{}-{}-{}", self.specimen.slug, self.blend.name(), self.trial.slug())
    }
}

/// One run that a cell needs.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub specimen: &'a Specimen,
    pub blend: &'a Blend,
    pub trial: &'a Procedure,
    pub overrides: &'a [Override],
    /// A setting, and what it is multiplied by.
    pub knob: Option<(Knob, f32)>,
    /// What a solid's cells along a side are multiplied by.
    pub lattice_scale: f64,
    pub substeps: Option<u32>,
    pub repeat: u32,
    pub ending: Ending,
}

/// The `scene` with those of the `overrides` that it can take.
fn with_those_that_fit(scene: Scene, overrides: &[Override]) -> Scene {
    let one_by_one = |scene| overrides.chunks(1).fold(scene, |scene: Scene, one| scene.with(one).unwrap_or(scene));
    if overrides.is_empty() { scene } else { scene.with(overrides).unwrap_or_else(|_| one_by_one(scene)) }
}

/// For each of a study's overrides, the pairs of a method and a trial that take it. The first that none takes is an error, with its index.
pub fn reach_of_overrides(study: &Study) -> Result<Vec<usize>, (usize, Error)> {
    let pairs = study.blends.iter().flat_map(|blend| study.trials.iter().map(move |trial| (blend, trial)));
    let ball = Specimen::open("sphere", 0).map_err(|error| (0, error))?;
    let plain = pairs
        .filter(|_| !study.overrides.is_empty())
        .filter_map(|(blend, trial)| Scene::parse(&trial.scene(&ball, blend), &[]).ok());
    let scenes = Vec::from_iter(plain.map(|scene| with_those_that_fit(scene, &study.overrides)));
    let reach = |(index, change): (usize, &Override)| {
        let count = scenes.iter().filter(|scene| scene.overrides().contains(change)).count();
        let refusal =
            scenes.last().filter(|_| count == 0).and_then(|scene| scene.with(std::slice::from_ref(change)).err());
        refusal.map_or(Ok(count), |error| Err((index, error)))
    };
    study.overrides.iter().enumerate().map(reach).collect()
}

/// The changes to the soft `body` of `world` that a `variant` makes.
fn changes_to(body: &str, world: &mut World, variant: &Variant<'_>) -> Result<Vec<Override>> {
    let mut changes = Vec::new();
    if let Some((knob, factor)) = variant.knob {
        changes.extend(knob.value(world, body)?.map(|value| knob.set(body, value * factor)));
    }
    for method in variant.blend.methods().filter(|method| is_solid(method) && variant.lattice_scale != 1.0) {
        let path = format!("{body}.support.{method}.resolution");
        let cells = world.get(&path)?.as_f64().unwrap_or(DEFAULT_RESOLUTION.into());
        changes.push(Override::new(
            path,
            (cells * variant.lattice_scale).round().clamp(1.0, limits::LATTICE_CELLS.into()),
        ));
    }
    if variant.repeat > 0 {
        let nudge = Vec3::from_array([0, 1, 2].map(|axis| NUDGE * (2.0 * first_uniform(axis, variant.repeat) - 1.0)));
        changes.push(Override::new(format!("{body}.spin"), world.soft_def(soft_named(world, body)?)?.spin + nudge));
    }
    Ok(changes)
}

fn standard_deviation(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt()
}

impl Laboratory {
    /// Checks a study, and writes the meshes that its runs need into `folder`. They take this `backend`, but for the reference's, which take
    /// the CPU path if they can.
    pub fn new(study: Study, folder: &Path, backend: Backend) -> Result<Self> {
        study.validate()?;
        reach_of_overrides(&study).map_err(|(_, error)| error)?;
        let mut specimens: Vec<[Specimen; 2]> = Vec::new();
        for shape in &study.specimens {
            let asked = study.resolutions.iter().map(|&points| points as usize);
            for points in asked.chain(study.resolutions.is_empty().then(|| shape.points())) {
                let own = shape.with_points(points)?;
                if specimens.iter().all(|[other, _]| (&other.name, other.points()) != (&own.name, own.points())) {
                    let finer = shape.with_points(2 * own.points())?;
                    specimens.push([own, finer]);
                }
            }
        }
        specimens.iter().flatten().try_for_each(|specimen| specimen.save(folder))?;
        Ok(Self {
            study,
            specimens,
            folder: folder.to_owned(),
            backend,
            tunings: Memo::new(),
            first_sags: Memo::new(),
            references: References::new()?,
        })
    }

    /// What it was made from.
    pub fn study(&self) -> &Study {
        &self.study
    }

    /// Each shape at each resolution. A cell's scene needs its own to be [saved](Specimen::save) beside it.
    pub fn specimens(&self) -> impl Iterator<Item = &Specimen> {
        self.specimens.iter().map(|[own, _]| own)
    }

    /// Its cells: by shape, then by trial, and then by method.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for (shape, specimen) in self.specimens().enumerate() {
            for (place, trial) in self.study.trials.iter().enumerate() {
                let each = self.study.blends.iter().enumerate();
                entries.extend(each.map(|(method, blend)| Entry {
                    specimen,
                    blend,
                    trial,
                    places: [shape, method, place],
                }));
            }
        }
        entries
    }

    /// A line for each override that some cells cannot take, or that the tuning replaces.
    pub fn warnings(&self) -> Vec<String> {
        let pairs = self.study.blends.len() * self.study.trials.len();
        let reaches = reach_of_overrides(&self.study).unwrap_or_default().into_iter().zip(&self.study.overrides);
        let partial = reaches.filter(|(reach, _)| *reach < pairs);
        let partial =
            partial.map(|(reach, change)| format!("`{change}` fits only {reach} of each shape's {pairs} cells"));
        let knobs = self.study.blends.iter().filter_map(Knob::of).filter(|_| self.study.sag.is_some());
        let tuned = self.study.overrides.iter().filter(|change| knobs.clone().any(|knob| knob.is_set_by(change)));
        partial
            .chain(tuned.map(|change| {
                format!("`{change}` is only where the search starts, for a method that is tuned by that")
            }))
            .collect()
    }

    /// A hash of all that a cell's measurement depends on, but for the machine and for files that a trial names.
    pub fn fingerprint(&self, entry: Entry<'_>) -> u64 {
        let Study { sag, overrides, seconds, repeats, .. } = &self.study;
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        format!("{:?}", (env!("CARGO_PKG_VERSION"), self.backend.name(), sag, overrides, seconds, repeats))
            .hash(&mut hasher);
        (entry.slug(), entry.trial.scene(entry.specimen, entry.blend), entry.specimen.surface().triangles())
            .hash(&mut hasher);
        hasher.write(bytemuck::cast_slice(entry.specimen.surface().vertices()));
        hasher.finish()
    }

    /// The cell as it is, but for its tuning.
    pub(super) fn variant<'a>(&'a self, entry: Entry<'a>) -> Variant<'a> {
        Variant {
            specimen: entry.specimen,
            blend: entry.blend,
            trial: entry.trial,
            overrides: &self.study.overrides,
            knob: None,
            lattice_scale: entry.specimen.lattice_scale(),
            substeps: None,
            repeat: 0,
            ending: if self.study.seconds.is_some() { Ending::OnTime } else { Ending::AtRest },
        }
    }

    fn scene(&self, variant: &Variant<'_>) -> Result<Scene> {
        let plain = Scene::parse_in(&variant.trial.scene(variant.specimen, variant.blend), &self.folder)?;
        let scene = with_those_that_fit(plain, variant.overrides);
        let mut changes = changes_to(BODY, &mut scene.build()?, variant)?;
        changes.extend(variant.substeps.map(|count| Override::new("world.substeps", count.min(limits::SUBSTEPS))));
        let seconds = self.study.seconds.filter(|_| matches!(variant.ending, Ending::OnTime));
        changes.extend(seconds.map(|seconds| Override::new("world.duration", seconds)));
        scene.with(&changes)
    }

    fn run_on(&self, backend: &Backend, variant: &Variant<'_>, watcher: &mut Watcher<'_>) -> Result<Outcome> {
        let (ending, disturbed_until) = (variant.ending, variant.trial.disturbs_until());
        Run { body: BODY, backend, ending, disturbed_until }.through(self.scene(variant), watcher)
    }

    fn run(&self, variant: &Variant<'_>) -> Result<Outcome> {
        self.run_on(&self.backend, variant, &mut |_, _, _| Ok(()))
    }

    pub(super) fn run_reference(&self, variant: &Variant<'_>) -> Result<Outcome> {
        let needs_gpu = self.scene(variant).and_then(|scene| scene.build()).is_ok_and(|mut world| world.needs_gpu());
        if needs_gpu { self.run(variant) } else { self.run_on(&Backend::CPU, variant, &mut |_, _, _| Ok(())) }
    }

    /// The cell's variant once it is tuned, and the sag that it then has.
    fn tuned<'a>(&'a self, entry: Entry<'a>) -> Result<(Variant<'a>, Tuning)> {
        let knob = Knob::of(entry.blend).filter(|_| self.study.sag.is_some());
        let at = |factor| Variant { knob: knob.map(|knob| (knob, factor)), ..self.variant(entry) };
        let tuning = self.tunings.get([entry.places[0], entry.places[1]], || {
            let rest = |factor| {
                self.run(&Variant { trial: &Procedure::BuiltIn(Trial::Rest), ending: Ending::AtRest, ..at(factor) })
            };
            tuning::search(self.study.sag.unwrap_or_default(), knob.is_some(), |factor| Ok(rest(factor)?.sag()))
        })?;
        Ok((at(tuning.factor), tuning))
    }

    /// Runs a cell, and then again with twice the points, with twice the substeps, and for each repeat. `show` is given the first run's world
    /// at a few telling moments and at its end, with a camera that follows the body along the floor.
    pub fn measure(
        &self,
        entry: Entry<'_>,
        mut show: impl FnMut(&mut World, &Camera) -> Result<()>,
    ) -> Result<Measurement> {
        let (variant, tuning) = self.tuned(entry)?;
        let mut kept = None;
        let mut shoot = |scene: &Scene, world: &mut World, id: SoftId| {
            let follows = matches!(entry.trial, Procedure::BuiltIn(_)) && entry.trial.lets_it_roll();
            let middle = crate::Aabb::of(world.soft(id)?.points().map(|point| point.position)).center();
            let shot = kept.take().map_or_else(|| scene.shot(world), Ok)?;
            let camera =
                kept.insert(shot).camera(world, 0.0)?.moved(if follows { middle.with_y(0.0) } else { Vec3::ZERO });
            show(world, &camera)
        };
        let mut own = self.run_on(&self.backend, &variant, &mut |scene, world, id| {
            let duration = scene.duration().unwrap_or(DEFAULT_DURATION);
            let step_of = |time: f64| (time * world.def().step_rate).round() as u64;
            let is_due = entry.trial.moments(duration).map(step_of).contains(&world.steps())
                && world.steps() < step_of(duration);
            if is_due { shoot(scene, world, id) } else { Ok(()) }
        })?;
        let (mut text, mut strength) = (entry.trial.scene(entry.specimen, entry.blend), None);
        if let Some((scene, mut world)) = own.end.take() {
            let end = (world.time() * 1e4).round() / 1e4;
            let longer =
                Some(Override::new("world.duration", end)).filter(|_| scene.duration().is_none_or(|own| own < end));
            text = scene.with(longer.as_slice())?.to_toml();
            if let Some(knob) = variant.knob.map(|(knob, _)| knob).or(entry.blend.strength_key().map(Knob::Method)) {
                strength = knob.value(&mut world, BODY)?.map(|value| (knob.key().to_owned(), value));
            }
            if own.status.has_ended() {
                let id = soft_named(&world, BODY)?;
                shoot(&scene, &mut world, id)?;
            }
        }
        let (estimates, mut times, gaps) = self.estimates(entry, &variant, &own)?;
        times.sort_by(f64::total_cmp);
        let notes = [own.note].into_iter().filter(|note| !note.is_empty()).chain(gaps);
        Ok(Measurement {
            status: own.status,
            miss: self.study.sag.and_then(|sag| tuning.miss(sag)).filter(|_| own.status != Status::Refused),
            note: Vec::from_iter(notes).join("; "),
            scene: text,
            samples: own.samples,
            estimates,
            strength,
            springs: own.springs,
            bytes: own.bytes,
            substeps: own.substeps,
            step_ms: [0, times.len() / 2, times.len() - 1].map(|index| times[index]),
        })
    }

    /// Those of a cell whose first run is `own`; each repeat's median step (ms); and why any figures are missing.
    fn estimates(
        &self,
        entry: Entry<'_>,
        variant: &Variant<'_>,
        own: &Outcome,
    ) -> Result<(Vec<Estimate>, Vec<f64>, Vec<String>)> {
        let (mut times, mut gaps) = (vec![own.timing.step_ms], Vec::new());
        if !own.status.has_ended() {
            let none =
                Estimate { value: f64::NAN, resolution_shift: f64::NAN, substep_shift: f64::NAN, spread: f64::NAN };
            return Ok((vec![none; Measure::ALL.len()], times, gaps));
        }
        let resting = Variant { trial: &Procedure::BuiltIn(Trial::Rest), ending: Ending::AtFirstRest, ..*variant };
        let sag = self.first_sags.get([entry.places[0], entry.places[1]], || Ok(self.run(&resting)?.sag()))?;
        let reference = sag.map(|sag| self.reference(entry, sag)).transpose()?.flatten();
        gaps.extend(reference.is_none().then(|| "no solid of this shape stands at its sag".to_owned()));
        let values = |outcome: &Outcome| {
            let reference = reference.as_ref().filter(|_| outcome.status.has_ended());
            let error =
                reference.map(|reference| outcome.deformation.distance_from(reference, entry.trial.lets_it_roll()));
            Vec::from_iter(Measure::ALL.iter().map(|&measure| match measure {
                Measure::ReferenceError => error.unwrap_or(f64::NAN),
                _ if outcome.status.has_ended() => measure.of(&outcome.verdict),
                _ => f64::NAN,
            }))
        };
        let mut changed = |change: &str, variant: Variant<'_>| -> Result<_> {
            let outcome = self.run(&variant)?;
            let failure = if outcome.status == Status::Refused { "is refused" } else { "blows up" };
            gaps.extend((!outcome.status.has_ended()).then(|| format!("it {failure} {change}")));
            Ok((values(&outcome), outcome.timing.step_ms))
        };
        let [_, finer] = &self.specimens[entry.places[0]];
        let (fine, _) = changed(
            "with twice the points",
            Variant { specimen: finer, lattice_scale: finer.lattice_scale(), ..*variant },
        )?;
        let (short, _) = changed("with twice the substeps", Variant { substeps: Some(2 * own.substeps), ..*variant })?;
        let mut repeats = vec![values(own)];
        for repeat in 1..self.study.repeats {
            let (values, time) = changed(&format!("in repeat {}", repeat + 1), Variant { repeat, ..*variant })?;
            repeats.push(values);
            times.push(time);
        }
        let estimate = |index: usize| Estimate {
            value: repeats[0][index],
            resolution_shift: fine[index] - repeats[0][index],
            substep_shift: short[index] - repeats[0][index],
            spread: standard_deviation(&Vec::from_iter(repeats.iter().map(|values| values[index]))),
        };
        Ok(((0..Measure::ALL.len()).map(estimate).collect(), times, gaps))
    }

    /// A scene in which the first shape is dropped with each method that stands, as that is tuned. It has none of the study's overrides but
    /// those of the body.
    pub fn side_by_side(&self) -> Result<Option<Scene>> {
        let mut variants = Vec::new();
        for entry in self.entries().into_iter().take(self.study.blends.len()) {
            let (variant, tuning) = self.tuned(entry)?;
            variants.extend(tuning.sag.map(|_| variant));
        }
        let Some(first) = variants.first() else { return Ok(None) };
        let text = lineup::labelled(first.specimen, &Vec::from_iter(variants.iter().map(|variant| variant.blend)));
        let mut scene = Scene::parse_in(&text, &self.folder)?;
        for variant in &variants {
            let name = variant.blend.name();
            let keys =
                variant.overrides.iter().filter_map(|change| Some(change.to_string().strip_prefix(BODY)?.to_owned()));
            let own = keys.filter(|key| key.starts_with('.') && !key.starts_with(".position"));
            scene =
                with_those_that_fit(scene, &Vec::from_iter(own.filter_map(|key| format!("{name}{key}").parse().ok())));
            scene = scene.with(&changes_to(&name, &mut scene.build()?, variant)?)?;
        }
        Ok(Some(scene))
    }
}
