//! What a study finds of one cell.

use serde::{Deserialize, Serialize};

use super::Status;
use crate::lab::{Sample, Verdict};

/// A result of a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// The last [`Sample::height_ratio`].
    HeightRatio,
    /// The last [`Sample::volume_ratio`].
    VolumeRatio,
    /// The last [`Sample::shape_error`].
    ShapeError,
    /// The last [`Sample::turn`].
    Turn,
    /// [`Verdict::recovery_time`].
    Recovery,
    /// [`Verdict::peak_strain`].
    PeakStrain,
    /// The last [`Sample::deflection`].
    Deflection,
    /// The RMS distance of the surface from that of a converged solid of the same sag, over the longest side.
    ReferenceError,
}

impl Measure {
    /// Each of them.
    pub const ALL: &[Self] = &[
        Self::HeightRatio,
        Self::VolumeRatio,
        Self::ShapeError,
        Self::Turn,
        Self::Recovery,
        Self::PeakStrain,
        Self::Deflection,
        Self::ReferenceError,
    ];

    /// The name of its column.
    pub fn name(self) -> &'static str {
        match self {
            Self::HeightRatio => "height_ratio",
            Self::VolumeRatio => "volume_ratio",
            Self::ShapeError => "shape_error",
            Self::Turn => "turn_degrees",
            Self::Recovery => "recovery_s",
            Self::PeakStrain => "peak_strain",
            Self::Deflection => "deflection",
            Self::ReferenceError => "reference_error",
        }
    }

    /// The most that a converged result moves. Those that have none depend on chance, or on one edge, and are not judged.
    pub fn tolerance(self) -> Option<f64> {
        match self {
            Self::HeightRatio | Self::VolumeRatio | Self::Deflection => Some(0.02),
            Self::ShapeError | Self::ReferenceError => Some(0.01),
            Self::Turn | Self::Recovery | Self::PeakStrain => None,
        }
    }

    /// Its value in a `verdict`, which has all but the reference error. One that is missing is not a number.
    pub fn of(self, verdict: &Verdict) -> f64 {
        match self {
            Self::HeightRatio => verdict.last.height_ratio,
            Self::VolumeRatio => verdict.last.volume_ratio,
            Self::ShapeError => verdict.last.shape_error,
            Self::Turn => verdict.last.turn,
            Self::Recovery => verdict.recovery_time.unwrap_or(f64::NAN),
            Self::PeakStrain => verdict.peak_strain,
            Self::Deflection => verdict.last.deflection,
            Self::ReferenceError => f64::NAN,
        }
    }
}

/// A result, and how far it can be trusted. What is missing is not a number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// As the cell's scene gives it.
    pub value: f64,
    /// What is added to that with twice the points.
    pub resolution_shift: f64,
    /// The same with twice the substeps.
    pub substep_shift: f64,
    /// The standard deviation over the repeats.
    pub spread: f64,
}

impl Estimate {
    /// Its error bar, either way: the largest of its shifts and its spread.
    pub fn uncertainty(&self) -> f64 {
        self.resolution_shift.abs().max(self.substep_shift.abs()).max(self.spread)
    }
}

/// All that a study finds of one cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// How it went.
    pub status: Status,
    /// Why its method could not be tuned, if it could not.
    pub miss: Option<String>,
    /// Why it was refused, what the world warned of, and why a figure is missing.
    pub note: String,
    /// The text of the scene that replays it, to the time at which it ended.
    pub scene: String,
    /// At the start and after each step.
    pub samples: Vec<Sample>,
    /// For each of [`Measure::ALL`].
    pub(super) estimates: Vec<Estimate>,
    /// The setting that was tuned, or else the strength of its first method; and its value.
    pub strength: Option<(String, f32)>,
    /// Its springs, those of its support included.
    pub springs: usize,
    /// The memory of its points and its tables.
    pub bytes: usize,
    /// The substeps in a step.
    pub substeps: u32,
    /// The least, the middle and the greatest of the repeats' median steps (ms).
    pub step_ms: [f64; 3],
}

impl Measurement {
    /// One of its results.
    pub fn get(&self, measure: Measure) -> Estimate {
        self.estimates[measure as usize]
    }

    /// Whether it is at rest, and every measure that has a [tolerance](Measure::tolerance) is known to move by no more.
    pub fn is_converged(&self) -> bool {
        let holds = |&measure: &Measure| {
            let Estimate { value, resolution_shift, substep_shift, .. } = self.get(measure);
            let is_within = |most: f64| resolution_shift.abs() <= most && substep_shift.abs() <= most;
            value.is_nan() || measure.tolerance().is_none_or(is_within)
        };
        self.status == Status::Done && Measure::ALL.iter().all(holds)
    }
}
