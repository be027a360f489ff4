//! Runs one cell's scene until its body is at rest.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::surface::Deformation;
use super::{Blend, Specimen, Trial, tuning};
use crate::base::{Error, Result};
use crate::lab::bench::{Timing, time_step};
use crate::lab::shape_meter::{Sample, ShapeMeter, Verdict, is_settled, positions};
use crate::scene::Scene;
use crate::soft::SoftId;
use crate::world::{Backend, World};

/// A body whose shape error passes this has blown up.
const BLOWN_UP: f64 = 3.0;
/// A body is given up to this many times its scene's duration to come to rest.
pub const PATIENCE: f64 = 3.0;
/// That of a scene with none (s).
pub const DEFAULT_DURATION: f64 = 5.0;

/// How a cell went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Status {
    /// It ran to its end, and the body is at rest.
    Done,
    /// The method cannot take this shape.
    Refused,
    /// The body flew apart.
    BlewUp,
    /// It ran to its end, but the body is still in motion.
    Unsettled,
}

impl Status {
    /// Whether it ran to its end, so that there are measures.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Unsettled)
    }
}

/// The results of a cell.
#[non_exhaustive]
pub struct Outcome {
    /// How it went.
    pub status: Status,
    /// Why it was refused, or what the world warned of.
    pub note: String,
    /// At the start and after each step.
    pub samples: Vec<Sample>,
    /// A summary of the samples.
    pub verdict: Verdict,
    /// How long its steps took.
    pub timing: Timing,
    /// The strength of its first method, in the unit of that key.
    pub strength: Option<f32>,
    /// Its springs, those of its support included.
    pub springs: usize,
    /// The memory of its points and its tables.
    pub bytes: usize,
    /// The substeps in a step.
    pub substeps: u32,
    /// Its scene, and its world at the end, unless it was refused.
    pub end: Option<(Scene, World)>,
    pub(super) deformation: Deformation,
}

/// One shape with one support in one trial.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// The shape.
    pub specimen: &'a Specimen,
    /// The support.
    pub blend: &'a Blend,
    /// What is done to it.
    pub trial: Trial,
    /// The strength of its first method, unless that is the default.
    pub strength: Option<f32>,
}

impl Cell<'_> {
    const BODY: &'static str = "specimen";

    /// The name of its scene's file.
    pub fn file_name(&self) -> String {
        format!("{}-{}-{}.toml", self.specimen.slug, self.blend.name(), self.trial.name())
    }

    /// The text of its scene.
    pub fn scene(&self) -> String {
        self.trial.scene(Self::BODY, self.specimen, self.blend, self.strength)
    }

    /// Runs it, and waits for the body to come to rest. Its specimen must have been saved in `folder`.
    pub fn run(&self, folder: &Path, backend: &Backend) -> Result<Outcome> {
        let run =
            Run { body: Self::BODY, backend, ending: Ending::AtRest, disturbed_until: self.trial.disturbs_until() };
        run.through(Scene::parse_in(&self.scene(), folder), &mut |_, _, _| Ok(()))
    }

    /// Looks for the strength at which the body loses the share `sag` of its height at rest. Gives the best that it
    /// found, and if that is not good enough, why.
    pub fn match_sag(&self, sag: f64, folder: &Path, backend: &Backend) -> Result<(Option<f32>, Option<String>)> {
        let rest = |strength| Cell { strength, trial: Trial::Rest, ..*self }.run(folder, backend);
        let default = rest(None)?.strength;
        let found = tuning::search(sag, default.is_some(), |factor| Ok(rest(default.map(|own| own * factor))?.sag()))?;
        Ok((default.map(|own| own * found.factor), found.miss(sag)))
    }
}

impl Outcome {
    /// The share of its height that the body has lost.
    pub(super) fn sag(&self) -> Option<f64> {
        Some(1.0 - self.verdict.last.height_ratio).filter(|sag| self.status.has_ended() && sag.is_finite())
    }
}

pub fn soft_named(world: &World, name: &str) -> Result<SoftId> {
    let is_named = |id: &SoftId| world.soft_def(*id).is_ok_and(|def| def.name == name);
    let missing = || crate::base::Invalid::new("soft", format!("none is named `{name}`")).into();
    world.soft_bodies().into_iter().find(is_named).ok_or_else(missing)
}

/// It is shown the world at the start and after each step.
pub type Watcher<'a> = dyn FnMut(&Scene, &mut World, SoftId) -> Result<()> + 'a;

/// When a run ends.
#[derive(Clone, Copy)]
pub enum Ending {
    /// At the scene's duration.
    OnTime,
    /// Then, or as soon after as the body is at rest.
    AtRest,
    /// As soon as it is at rest. A body that stands on an edge has not yet had time to tip, which would change its sag.
    AtFirstRest,
}

/// How a cell's scene is run.
pub struct Run<'a> {
    /// The name of the soft body that is measured.
    pub body: &'a str,
    pub backend: &'a Backend,
    pub ending: Ending,
    /// s.
    pub disturbed_until: f64,
}

impl Run<'_> {
    /// A `scene` that could not be read or built is refused.
    pub fn through(&self, scene: Result<Scene>, watcher: &mut Watcher<'_>) -> Result<Outcome> {
        let mut outcome = Outcome {
            status: Status::Refused,
            note: String::new(),
            samples: Vec::new(),
            verdict: Verdict::default(),
            timing: Timing::default(),
            strength: None,
            springs: 0,
            bytes: 0,
            substeps: 0,
            end: None,
            deformation: Deformation::default(),
        };
        let (scene, mut world) = match scene.and_then(|scene| scene.build().map(|world| (scene, world))) {
            Err(Error::Scene(error)) => {
                return Ok(Outcome { note: format!("{}: {}", error.key, error.problem), ..outcome });
            }
            built => built?,
        };
        world.set_backend(self.backend.clone())?;
        let (id, mut times) = (soft_named(&world, self.body)?, Vec::new());
        let mut meter = ShapeMeter::new(&world.soft(id)?);
        outcome.deformation = Deformation::starting(&world.soft(id)?);
        let steps = (scene.duration().unwrap_or(DEFAULT_DURATION) * world.def().step_rate).round();
        let [least_steps, most_steps] = match self.ending {
            Ending::OnTime => [steps, steps],
            Ending::AtRest => [steps, steps * PATIENCE],
            Ending::AtFirstRest => [0.0, steps * PATIENCE],
        };
        outcome.status = loop {
            let (time, energy) = (world.time(), world.report()?.energy);
            let sample = meter.read(&world.soft(id)?, time, energy.kinetic + energy.potential + energy.elastic);
            if !(sample.shape_error < BLOWN_UP && sample.energy.is_finite()) {
                break Status::BlewUp;
            }
            outcome.samples.push(sample);
            watcher(&scene, &mut world, id)?;
            if world.steps() as f64 >= least_steps && is_settled(&outcome.samples) {
                break Status::Done;
            }
            if world.steps() as f64 >= most_steps {
                break Status::Unsettled;
            }
            times.push(time_step(&mut world)?);
        };
        let view = world.soft(id)?;
        outcome.strength = view.strengths().next();
        outcome.springs = view.spring_count();
        outcome.bytes = view.bytes();
        outcome.deformation.end = positions(&view)[..outcome.deformation.start.len()].to_vec();
        Ok(Outcome {
            verdict: Verdict::of(&outcome.samples, self.disturbed_until),
            timing: Timing::of(&mut times, world.dispatches()),
            note: world.warnings().join("; "),
            substeps: world.substeps(),
            end: Some((scene, world)),
            ..outcome
        })
    }
}
