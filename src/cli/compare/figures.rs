//! The figures of a comparison.

use pliant::lab::{Blend, Measure, Procedure, Sample, Status, Trial};

use super::findings::{Standing, grouped, standings};
use super::row::Row;
use crate::cli::report::{Axis, Figure, Panel, Point, Series, Style, Tags};

/// The most lines that can be told apart in a panel.
const PANEL_LINES: usize = 5;
/// The most points of a line.
const LINE_POINTS: usize = 300;
const FAMILIES: [&str; 3] = ["shape", "pressure", "hedra"];
const ERROR: &str = "reference error (% of the longest side)";

/// Springs and `none` are 0, and any blend is last.
fn family(blend: &Blend) -> usize {
    let name = blend.name();
    let alone = || FAMILIES.iter().position(|word| name.contains(word)).map_or(0, |index| index + 1);
    if name.contains('+') { FAMILIES.len() + 1 } else { alone() }
}

/// The rows of each method of each panel. There is one for each family, unless all fit one.
fn arranged<'r, 'a>(rows: &[&'r Row<'a>]) -> Vec<Vec<Vec<&'r Row<'a>>>> {
    let are_few = grouped(rows, |row| row.entry.blend).len() <= PANEL_LINES;
    let families = grouped(rows, |row| if are_few { 0 } else { family(row.entry.blend) }).into_iter();
    families
        .flat_map(|own| Vec::from_iter(grouped(&own, |row| row.entry.blend).chunks(PANEL_LINES).map(<[_]>::to_vec)))
        .collect()
}

/// A line for each of the methods among `rows`.
fn panels(rows: &[&Row<'_>], points: impl Fn(&[&Row<'_>]) -> Vec<Point>) -> Vec<Panel> {
    let series = |(index, own): (usize, &Vec<&Row<'_>>)| Series {
        name: own[0].entry.blend.name()
            + if own.iter().any(|row| row.found.status == Status::BlewUp) { " (blew up)" } else { "" },
        style: Style::nth(index),
        points: points(own),
    };
    arranged(rows).iter().map(|methods| Panel(methods.iter().enumerate().map(series).collect())).collect()
}

/// One point to a method, over all of `rows`, with the mark that its lines have.
pub fn error_against_cost(rows: &[&Row<'_>], trial: Option<&Procedure>) -> Figure<'static> {
    let panels = arranged(rows);
    let series = |own: Standing<'_>| {
        let index = panels.iter().find_map(|methods| methods.iter().position(|rows| rows[0].entry.blend == own.blend));
        let [error, bar] = [own.error, own.uncertainty].map(|share| 100.0 * share);
        let point = Point {
            at: [own.step_ms[1], error],
            bars: [[own.step_ms[0], own.step_ms[2]], [(error - bar).max(0.0), error + bar]],
        };
        let part =
            if own.cells[0] < own.cells[1] { format!(" ({}/{})", own.cells[0], own.cells[1]) } else { String::new() };
        Series { name: own.blend.name() + &part, style: Style::nth(index.unwrap_or_default()), points: vec![point] }
    };
    Figure {
        name: trial.map_or("error-against-cost".to_owned(), |trial| format!("error-against-cost-{}", trial.slug())),
        title: format!("Error against cost: {}", trial.map_or("all trials", Procedure::name)),
        tags: Tags { shape: None, trial: trial.map(|trial| trial.name().to_owned()) },
        axes: [Axis::logarithmic("time a step (ms)"), Axis::linear(ERROR)],
        panels: vec![Panel(standings(rows).into_iter().map(series).collect())],
    }
}

fn tags(row: &Row<'_>) -> Tags {
    Tags { shape: Some(row.entry.specimen.name.clone()), trial: Some(row.entry.trial.name().to_owned()) }
}

/// Of the `rows` of one shape and one trial, at several resolutions.
pub fn error_against_points(rows: &[&Row<'_>]) -> Figure<'static> {
    let point = |row: &&Row<'_>| {
        Point::from([row.entry.specimen.points() as f64, 100.0 * row.found.get(Measure::ReferenceError).value])
    };
    let (specimen, trial) = (rows[0].entry.specimen, rows[0].entry.trial);
    let rising = |own: &[&Row<'_>]| {
        let mut points = Vec::from_iter(own.iter().map(point));
        points.sort_by(|a, b| a.at[0].total_cmp(&b.at[0]));
        points
    };
    Figure {
        name: format!("{}-{}-resolution", specimen.slug, trial.slug()),
        title: format!("{}, {}", specimen.name, trial.name()),
        tags: tags(rows[0]),
        axes: [Axis::logarithmic("points of the surface"), Axis::linear("reference error (%)")],
        panels: panels(rows, rising),
    }
}

/// Of the `rows` of one specimen and one trial: what that trial is about, the volume and the energy, until most are at rest.
pub fn over_time(rows: &[&Row<'_>]) -> [Figure<'static>; 3] {
    type Plotted = (&'static str, &'static str, fn(&Sample) -> f64);
    let (specimen, trial) = (rows[0].entry.specimen, rows[0].entry.trial);
    let first: Plotted = match trial {
        Procedure::BuiltIn(Trial::Spin) => ("turn", "turn (degrees)", |sample| sample.turn),
        Procedure::BuiltIn(Trial::Twist) => ("shape", "shape error (% of length)", |sample| 100.0 * sample.shape_error),
        Procedure::BuiltIn(Trial::Cantilever) => {
            ("deflection", "deflection (% of length)", |sample| 100.0 * sample.deflection)
        }
        _ => ("height", "height (% of that at rest)", |sample| 100.0 * sample.height_ratio),
    };
    let plotted: [Plotted; 3] = [
        first,
        ("volume", "volume (% of that at rest)", |sample| 100.0 * sample.volume_ratio),
        ("energy", "energy (J)", |sample| sample.energy),
    ];
    let mut ends = Vec::from_iter(rows.iter().filter_map(|row| row.found.samples.last()).map(|last| last.time));
    ends.sort_by(f64::total_cmp);
    let end = ends.get(ends.len() * 2 / 3).copied().unwrap_or_default();
    plotted.map(|(name, label, value)| Figure {
        name: format!("{}-{}-{name}", specimen.slug, trial.slug()),
        title: format!("{} of {} points, {}", specimen.name, specimen.points(), trial.name()),
        tags: tags(rows[0]),
        axes: [Axis::linear("time (s)"), Axis::linear(label)],
        panels: panels(rows, |own| {
            // A body that blows up would flatten the others' lines, so its own ends where it leaves their range.
            let sound =
                rows.iter().filter(|row| row.found.status.has_ended()).flat_map(|row| &row.found.samples).map(value);
            let [low, high] = [f64::min, f64::max].map(|pick| sound.clone().reduce(pick).unwrap_or(f64::NAN));
            let is_shown = |sample: &&Sample| sample.time <= end && !(value(sample) < low || value(sample) > high);
            let samples = Vec::from_iter(own[0].found.samples.iter().take_while(is_shown));
            samples
                .iter()
                .step_by(samples.len() / LINE_POINTS + 1)
                .map(|sample| [sample.time, value(sample)].into())
                .collect()
        }),
    })
}
