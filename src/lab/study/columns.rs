//! A cell that has been measured, as named columns.

use super::{Entry, Measure, Measurement, Status};
use crate::base::setting::Value;
use crate::lab::Sample;

/// The measures that come before the energies. The others follow the `note`.
const FIRST_MEASURES: usize = 6;

fn finite(number: f64) -> Value {
    number.is_finite().then_some(number).into()
}

impl Measurement {
    /// Its `status` column.
    pub fn status_word(&self) -> &'static str {
        match self.status {
            Status::Done | Status::Unsettled if self.miss.is_some() => "unmatched",
            Status::Done => "ok",
            Status::Unsettled => "unsettled",
            Status::BlewUp => "blew-up",
            Status::Refused => "refused",
        }
    }

    /// Its `note` column.
    pub fn full_note(&self) -> String {
        let motion = (self.status == Status::Unsettled).then_some("it is still in motion");
        let notes = self.miss.as_deref().into_iter().chain(motion).chain([self.note.as_str()]);
        Vec::from_iter(notes.filter(|note| !note.is_empty())).join("; ")
    }

    /// The columns of `pliant compare`'s results for the cell `entry`, but for those of its files. What is missing is [`Value::Unset`].
    pub fn columns(&self, entry: Entry<'_>) -> Vec<(String, Value)> {
        let (has_ended, has_run) = (self.status.has_ended(), self.status != Status::Refused);
        let energy = |sample: Option<&Sample>| sample.filter(|_| has_ended).map(|sample| finite(sample.energy)).into();
        let counted = |count: usize| has_run.then_some(count).into();
        let [low, middle, high] = self.step_ms.map(|ms| has_run.then(|| finite(ms)).into());
        let measure = |measure: &Measure| (measure.name(), finite(self.get(*measure).value));
        let mut values = vec![
            ("shape", entry.specimen.name.as_str().into()),
            ("method", entry.blend.name().into()),
            ("trial", entry.trial.name().into()),
            ("status", self.status_word().into()),
        ];
        values.extend(Measure::ALL[..FIRST_MEASURES].iter().map(measure));
        values.extend([
            ("first_energy_j", energy(self.samples.first())),
            ("last_energy_j", energy(self.samples.last())),
            ("strength_key", self.strength.as_ref().map(|(key, _)| key.as_str()).or(entry.blend.strength_key()).into()),
            ("strength", self.strength.as_ref().map(|&(_, value)| finite(value.into())).into()),
            ("springs", counted(self.springs)),
            ("bytes", counted(self.bytes)),
            ("substeps", counted(self.substeps as usize)),
            ("step_ms", middle),
            ("note", self.full_note().into()),
            ("points", entry.specimen.points().into()),
        ]);
        values.extend(Measure::ALL[FIRST_MEASURES..].iter().map(measure));
        values.extend([
            ("converged", has_ended.then(|| self.is_converged()).into()),
            ("seconds", self.samples.last().map(|sample| sample.time).into()),
            ("step_ms_low", low),
            ("step_ms_high", high),
        ]);
        let bars = Measure::ALL.iter().flat_map(|&measure| {
            let own = self.get(measure);
            [("resolution_shift", own.resolution_shift), ("substep_shift", own.substep_shift), ("spread", own.spread)]
                .map(|(suffix, value)| (format!("{}_{suffix}", measure.name()), finite(value)))
        });
        values.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(bars).collect()
    }
}
