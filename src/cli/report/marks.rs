//! How series are told apart: by a mark, which holds in grey, and by a colour that the colour-blind can tell from the others (Okabe and Ito).

use std::f64::consts::TAU;

use plotters::style::RGBColor;

const COLORS: [RGBColor; 5] =
    [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167), RGBColor(0, 0, 0)];

/// The corners of each, the turn of its first from the top, and its size.
const MARKS: [(u32, f64, f64); 5] = [(16, 0.0, 1.0), (4, 0.125, 1.25), (3, 0.0, 1.4), (4, 0.0, 1.3), (3, 0.5, 1.4)];

/// That of the series of an index in a panel.
#[derive(Clone, Copy)]
pub struct Style(usize);

impl Style {
    pub fn nth(index: usize) -> Self {
        Self(index % MARKS.len())
    }

    pub(super) fn rgb(self) -> RGBColor {
        COLORS[self.0]
    }

    /// Every second mark is hollow.
    pub(super) fn is_filled(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// The closed outline of its mark, about its centre.
    pub(super) fn outline(self, radius: f64) -> Vec<(i32, i32)> {
        let (corners, turn, size) = MARKS[self.0];
        let corner = |index: u32| {
            let (sine, cosine) = (TAU * (f64::from(index) / f64::from(corners) + turn)).sin_cos();
            ((sine * radius * size).round() as i32, (-cosine * radius * size).round() as i32)
        };
        (0..corners + 2).map(corner).collect()
    }
}
