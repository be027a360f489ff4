//! Measures a soft body against its rest shape.

use glam::{DMat3, DQuat, DVec3};
use serde::{Deserialize, Serialize};

use crate::soft::SoftView;

/// The most iterations for the best-fit rotation (Müller et al. 2016, "A Robust Method to Extract the Rotational Part of
/// Deformations"). Each sample starts from the last one's.
const FIT_ITERATIONS: usize = 300;
/// rad.
const FIT_TOLERANCE: f64 = 1e-7;
/// A rest shape that is lower than this share of its length has no height.
const FLAT: f64 = 1e-3;
/// A body has recovered once its height ratio and its shape error stay within this of their last values...
const SETTLED: f64 = 0.02;
/// ...for at least this long (s).
const SETTLED_FOR: f64 = 0.5;
/// It is at rest if, for that long, those two and its deflection have varied by no more than this.
const STILL: f64 = 0.002;

/// A soft body at one time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    /// s.
    pub time: f64,
    /// Its extent along y, over that of its rest shape when that is turned as it is. So a body loses none by toppling.
    pub height_ratio: f64,
    /// What it encloses, over that at rest; not a number if it is open.
    pub volume_ratio: f64,
    /// The root mean square distance of its points from the best rigid fit of the rest shape, over that shape's longest
    /// side.
    pub shape_error: f64,
    /// The angle of that fit (degrees).
    pub turn: f64,
    /// The largest change in the length of an edge, over its length at rest.
    pub strain: f64,
    /// Kinetic, potential and elastic together (J).
    pub energy: f64,
    /// How far its centre of mass is below where it started, over its longest side.
    pub deflection: f64,
}

/// A summary of a run's samples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The last sample.
    pub last: Sample,
    /// The largest strain at any time.
    pub peak_strain: f64,
    /// From the end of the disturbance until it has settled (s), if it does.
    pub recovery_time: Option<f64>,
    /// Whether it has come to rest. It may still roll, slide or spin.
    pub is_settled: bool,
}

/// Whether the body is at rest at the last of `samples`.
pub(super) fn is_settled(samples: &[Sample]) -> bool {
    let since = samples.last().map_or(0.0, |last| last.time) - SETTLED_FOR + 1e-9;
    let Some(first) = samples.iter().rposition(|sample| sample.time <= since) else { return false };
    let each =
        samples[first..].iter().map(|sample| DVec3::new(sample.height_ratio, sample.shape_error, sample.deflection));
    // A flat body has no height ratio.
    let each = each.map(|values| DVec3::select(values.is_finite_mask(), values, DVec3::ZERO));
    let (low, high) = each.fold((DVec3::MAX, DVec3::MIN), |(low, high), own| (low.min(own), high.max(own)));
    (high - low).max_element() <= STILL
}

impl Verdict {
    /// Of a body that was left alone from the time `disturbed_until` (s).
    pub fn of(samples: &[Sample], disturbed_until: f64) -> Self {
        let last = samples.last().copied().unwrap_or_default();
        let is_unsettled = |sample: &&Sample| {
            (sample.height_ratio - last.height_ratio).abs().max((sample.shape_error - last.shape_error).abs()) > SETTLED
        };
        let settled = samples.iter().rfind(is_unsettled).map_or(0.0, |sample| sample.time);
        Self {
            last,
            peak_strain: samples.iter().map(|sample| sample.strain).fold(0.0, f64::max),
            recovery_time: (settled + SETTLED_FOR <= last.time).then(|| (settled - disturbed_until).max(0.0)),
            is_settled: is_settled(samples),
        }
    }
}

/// Takes the [`Sample`]s of one soft body.
pub struct ShapeMeter {
    /// Each point from the centre of mass at rest.
    rest: Vec<DVec3>,
    /// Of the mass.
    shares: Vec<f64>,
    edges: Vec<[u32; 2]>,
    longest_side: f64,
    volume: f64,
    start: DVec3,
    rotation: DQuat,
}

/// The weighted mean of `points`, and each one's offset from that.
pub(super) fn centered(points: &[DVec3], shares: &[f64]) -> (DVec3, Vec<DVec3>) {
    let center: DVec3 = points.iter().zip(shares).map(|(point, share)| point * share).sum();
    (center, points.iter().map(|point| point - center).collect())
}

fn size_of(points: impl Iterator<Item = DVec3>) -> DVec3 {
    let (low, high) = points.fold((DVec3::MAX, DVec3::MIN), |(low, high), at| (low.min(at), high.max(at)));
    high - low
}

/// The rotation, found from `guess`, that best takes the offsets `from` to the offsets `to`.
pub(super) fn best_rotation(from: &[DVec3], to: &[DVec3], shares: &[f64], guess: DQuat) -> DQuat {
    let outer = |((from, to), share): ((&DVec3, &DVec3), &f64)| {
        DMat3::from_cols(to * from.x, to * from.y, to * from.z) * *share
    };
    let moments: DMat3 = from.iter().zip(to).zip(shares).map(outer).sum();
    let mut rotation = guess;
    for _ in 0..FIT_ITERATIONS {
        let columns = [0, 1, 2].map(|axis| (rotation * DVec3::AXES[axis], moments.col(axis)));
        let torque: DVec3 = columns.iter().map(|(r, a)| r.cross(*a)).sum();
        let alignment: f64 = columns.iter().map(|(r, a)| r.dot(*a)).sum();
        let turn = torque / (alignment.abs() + 1e-12);
        rotation = (DQuat::from_scaled_axis(turn) * rotation).normalize();
        if turn.length_squared() < FIT_TOLERANCE * FIT_TOLERANCE {
            break;
        }
    }
    rotation
}

pub(super) fn positions(view: &SoftView<'_>) -> Vec<DVec3> {
    view.points().map(|point| point.position.as_dvec3()).collect()
}

/// Each point's share of the mass.
pub(super) fn shares(view: &SoftView<'_>) -> Vec<f64> {
    let mass: f64 = view.points().map(|point| f64::from(point.mass)).sum();
    view.points().map(|point| f64::from(point.mass) / mass).collect()
}

impl ShapeMeter {
    /// Of a body that has not taken a step.
    pub fn new(view: &SoftView<'_>) -> Self {
        let (shares, stretch) = (shares(view), view.def().stretch.as_dvec3());
        let (start, mut rest) = centered(&positions(view), &shares);
        rest.iter_mut().for_each(|offset| *offset /= stretch);
        Self {
            edges: view.def().shape.surface().map_or_else(|| view.springs(), |mesh| mesh.edges()),
            longest_side: size_of(rest.iter().copied()).max_element(),
            volume: view.volume() / stretch.element_product(),
            rotation: DQuat::IDENTITY,
            rest,
            shares,
            start,
        }
    }

    /// Measures it as it is at `time`, when its world has this `energy`. Points that tearing has added are left out.
    pub fn read(&mut self, view: &SoftView<'_>, time: f64, energy: f64) -> Sample {
        let (center, now) = centered(&positions(view)[..self.rest.len()], &self.shares);
        self.rotation = best_rotation(&self.rest, &now, &self.shares, self.rotation);
        let turn = DMat3::from_quat(self.rotation);
        let fit = || self.rest.iter().map(|&offset| turn * offset);
        let squared: f64 =
            fit().zip(&now).zip(&self.shares).map(|((fit, now), share)| now.distance_squared(fit) * share).sum();
        let length = |points: &[DVec3], [a, b]: [u32; 2]| points[a as usize].distance(points[b as usize]);
        let strains = self.edges.iter().map(|&edge| (length(&now, edge) / length(&self.rest, edge) - 1.0).abs());
        let height = size_of(fit()).y;
        Sample {
            time,
            height_ratio: if height > FLAT * self.longest_side {
                size_of(now.iter().copied()).y / height
            } else {
                f64::NAN
            },
            volume_ratio: view.volume() / self.volume,
            shape_error: squared.sqrt() / self.longest_side,
            turn: (2.0 * self.rotation.w.abs().min(1.0).acos()).to_degrees(),
            strain: strains.fold(0.0, f64::max),
            energy,
            deflection: (self.start.y - center.y) / self.longest_side,
        }
    }
}
