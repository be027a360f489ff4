//! A cell that has been measured, as columns.

use std::path::Path;

use pliant::lab::{Entry, Measure, Measurement, Sample, Status, write_atomically};

use super::strip::Strip;
use crate::cli::Outcome;
use crate::cli::report::{Table, Value};

/// The measures that come before the energies. The others follow the `note`.
const FIRST_MEASURES: usize = 6;

pub struct Row<'a> {
    pub entry: Entry<'a>,
    pub found: Measurement,
    pub strip: Option<Strip>,
}

impl Row<'_> {
    pub fn status(&self) -> &'static str {
        match self.found.status {
            Status::Done | Status::Unsettled if self.found.miss.is_some() => "unmatched",
            Status::Done => "ok",
            Status::Unsettled => "unsettled",
            Status::BlewUp => "blew-up",
            _ => "refused",
        }
    }

    pub fn scene_name(&self) -> String {
        format!("{}.toml", self.entry.slug())
    }

    pub fn strip_name(&self) -> String {
        format!("{}.png", self.entry.slug())
    }

    pub fn note(&self) -> String {
        let motion = (self.found.status == Status::Unsettled).then_some("it is still in motion");
        let notes = self.found.miss.as_deref().into_iter().chain(motion).chain([self.found.note.as_str()]);
        Vec::from_iter(notes.filter(|note| !note.is_empty())).join("; ")
    }

    fn converged(&self) -> Value {
        self.found.status.has_ended().then(|| Value::Text(self.found.is_converged().to_string())).into()
    }

    /// The columns that say which cell it is.
    pub fn identity(&self) -> [(&'static str, Value); 4] {
        let Entry { specimen, blend, trial, .. } = self.entry;
        [
            ("shape", specimen.name.as_str().into()),
            ("method", Value::Text(blend.name())),
            ("trial", trial.name().into()),
            ("points", (specimen.points() as u64).into()),
        ]
    }

    /// Its line of `results.csv`.
    pub fn values(&self) -> Vec<(String, Value)> {
        let (found, [shape, method, trial, points]) = (&self.found, self.identity());
        let ended = |sample: Option<&Sample>, value: fn(&Sample) -> f64| {
            sample.filter(|_| found.status.has_ended()).map(value).into()
        };
        let counted = |count: usize| Value::from((found.status != Status::Refused).then_some(count as u64));
        let measure = |measure: &Measure| (measure.name(), found.get(*measure).value.into());
        let strip = self.strip.as_ref();
        let mut values = vec![shape, method, trial, ("status", self.status().into())];
        values.extend(Measure::ALL[..FIRST_MEASURES].iter().map(measure));
        values.extend([
            ("first_energy_j", ended(found.samples.first(), |sample| sample.energy)),
            ("last_energy_j", ended(found.samples.last(), |sample| sample.energy)),
            (
                "strength_key",
                found.strength.as_ref().map(|(key, _)| key.as_str()).or(self.entry.blend.strength_key()).into(),
            ),
            ("strength", found.strength.as_ref().map(|&(_, value)| f64::from(value)).into()),
            ("springs", counted(found.springs)),
            ("bytes", counted(found.bytes)),
            ("substeps", counted(found.substeps as usize)),
            ("step_ms", (found.status != Status::Refused).then_some(found.step_ms[1]).into()),
            ("scene", Value::Text(format!("scenes/{}", self.scene_name()))),
            ("note", Value::Text(self.note())),
            points,
        ]);
        values.extend(Measure::ALL[FIRST_MEASURES..].iter().map(measure));
        values.extend([
            ("converged", self.converged()),
            ("seconds", found.samples.last().map(|sample| sample.time).into()),
            ("step_ms_low", (found.status != Status::Refused).then_some(found.step_ms[0]).into()),
            ("step_ms_high", (found.status != Status::Refused).then_some(found.step_ms[2]).into()),
            ("strip", strip.map(|_| Value::Text(format!("strips/{}", self.strip_name()))).into()),
            (
                "strip_times_s",
                strip
                    .map(|strip| {
                        Value::Text(Vec::from_iter(strip.times.iter().map(|time| format!("{time:.2}"))).join(" "))
                    })
                    .into(),
            ),
        ]);
        let bars = Measure::ALL.iter().flat_map(|&measure| {
            let own = found.get(measure);
            [("resolution_shift", own.resolution_shift), ("substep_shift", own.substep_shift), ("spread", own.spread)]
                .map(|(suffix, value)| (format!("{}_{suffix}", measure.name()), value.into()))
        });
        values.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(bars).collect()
    }

    /// Its status, these `measures` with their error bars, and its cost.
    pub fn with_bars(&self, measures: &[Measure]) -> Vec<(&'static str, Value)> {
        let estimates = measures.iter().map(|&measure| {
            let own = self.found.get(measure);
            (measure.name(), Value::estimate(own.value, own.uncertainty()))
        });
        let states = [("status", self.status().into()), ("converged", self.converged())];
        let cost = ("step_ms", (self.found.status != Status::Refused).then_some(self.found.step_ms[1]).into());
        self.identity().into_iter().chain(states).chain(estimates).chain([cost]).collect()
    }

    /// What a terminal or a printed page has room for.
    pub fn brief(&self) -> Vec<(&'static str, Value)> {
        self.with_bars(&[Measure::HeightRatio, Measure::VolumeRatio, Measure::ShapeError, Measure::ReferenceError])
    }
}

/// Every sample of every row.
pub fn save_series(rows: &[Row<'_>], path: &Path) -> Outcome {
    let line = |row: &Row<'_>, sample: &Sample| {
        let numbers = [
            ("time", sample.time),
            ("height_ratio", sample.height_ratio),
            ("volume_ratio", sample.volume_ratio),
            ("shape_error", sample.shape_error),
            ("turn_degrees", sample.turn),
            ("strain", sample.strain),
            ("deflection", sample.deflection),
            ("energy_j", sample.energy),
        ];
        // Positions have seven digits.
        let rounded = numbers.map(|(name, number)| (name, format!("{number:.6e}").parse::<f64>().ok().into()));
        row.identity().into_iter().chain(rounded).unzip::<_, _, Vec<_>, Vec<_>>()
    };
    Ok(write_atomically(path, |file| {
        let header =
            rows.first().map(|row| Vec::from_iter(line(row, &Sample::default()).0.into_iter().map(Value::from)));
        let lines = rows.iter().flat_map(|row| row.found.samples.iter().map(move |sample| line(row, sample).1));
        header.into_iter().chain(lines).try_for_each(|values| Table::write_row(file, &values))
    })?)
}
