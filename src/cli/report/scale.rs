//! An axis of a plot, with round ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

#[derive(Clone, Copy)]
pub struct Axis<'a> {
    /// With its unit.
    pub label: &'a str,
    pub logarithmic: bool,
}

/// An axis over the values that it has to show.
#[derive(Clone)]
pub struct Scale {
    logarithmic: bool,
    /// Of the values, or of their logarithms.
    places: Range<f64>,
}

impl<'a> Axis<'a> {
    pub fn linear(label: &'a str) -> Self {
        Self { label, logarithmic: false }
    }

    pub fn logarithmic(label: &'a str) -> Self {
        Self { label, logarithmic: true }
    }

    pub fn can_show(self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.logarithmic)
    }

    /// It has this share of their span as a `margin` below and above.
    pub fn over(self, values: impl Iterator<Item = f64>, margin: [f64; 2]) -> Scale {
        let places = values
            .filter(|&value| self.can_show(value))
            .map(|value| if self.logarithmic { value.log10() } else { value });
        let [low, high] =
            places.map(|at| [at; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0.0, 1.0]);
        let least = if self.logarithmic { 0.8 } else { (0.02 * high.abs()).max(1e-3) };
        let (middle, span) = (low.midpoint(high), (high - low).max(least));
        Scale {
            logarithmic: self.logarithmic,
            places: middle - (0.5 + margin[0]) * span..middle + (0.5 + margin[1]) * span,
        }
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, limit: (i32, i32)) -> i32 {
        let place = if self.logarithmic { value.max(0.0).log10() } else { value };
        RangedCoordf64::from(self.places.clone()).map(&place.clamp(self.places.start, self.places.end), limit)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if !self.logarithmic {
            return RangedCoordf64::from(self.places.clone()).key_points(hint);
        }
        let digits: &[f64] = if self.places.end - self.places.start < 3.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades = self.places.start.floor() as i32..=self.places.end.ceil() as i32;
        let ticks = decades.flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)));
        ticks.filter(|tick| self.range().contains(tick) && hint.max_num_points() > 0).collect()
    }

    fn range(&self) -> Range<f64> {
        let value = |place: f64| if self.logarithmic { 10f64.powf(place) } else { place };
        value(self.places.start)..value(self.places.end)
    }
}

impl ValueFormatter<f64> for Scale {
    fn format(value: &f64) -> String {
        let value = format!("{value:.9}").parse().unwrap_or(*value) + 0.0;
        if value == 0.0 || (1e-4..1e5).contains(&value.abs()) { value.to_string() } else { format!("{value:e}") }
    }
}
