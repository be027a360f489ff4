//! A cell that has been measured, as columns.

use std::path::Path;

use pliant::lab::{Entry, Measure, Measurement, Sample, Status, write_atomically};

use super::strip::Strip;
use crate::cli::Outcome;
use crate::cli::report::{Table, Value};

pub struct Row<'a> {
    pub entry: Entry<'a>,
    pub found: Measurement,
    pub strip: Option<Strip>,
}

impl Row<'_> {
    pub fn status(&self) -> &'static str {
        self.found.status_word()
    }

    pub fn scene_name(&self) -> String {
        format!("{}.toml", self.entry.slug())
    }

    pub fn strip_name(&self) -> String {
        format!("{}.png", self.entry.slug())
    }

    pub fn note(&self) -> String {
        self.found.full_note()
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
        let (strip, mut values) = (self.strip.as_ref(), Vec::new());
        for (name, value) in self.found.columns(self.entry) {
            let files = match name.as_str() {
                "step_ms" => vec![("scene", Some(format!("scenes/{}", self.scene_name())))],
                "step_ms_high" => {
                    let times =
                        |strip: &Strip| Vec::from_iter(strip.times.iter().map(|time| format!("{time:.2}"))).join(" ");
                    vec![
                        ("strip", strip.map(|_| format!("strips/{}", self.strip_name()))),
                        ("strip_times_s", strip.map(times)),
                    ]
                }
                _ => Vec::new(),
            };
            values.push((name, value.into()));
            values.extend(files.into_iter().map(|(name, text)| (name.to_owned(), text.map(Value::Text).into())));
        }
        values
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
