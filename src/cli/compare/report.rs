//! The page of a comparison.

use std::path::Path;

use base64::Engine;
use maud::{Markup, html};
use pliant::lab::{Sample, Status, Trial};

use super::Row;
use crate::cli::Outcome;
use crate::cli::report::{Axis, Machine, Plot, Series, Table, figures, page};

/// The rows of one shape and trial: one for each method.
type Line<'a> = &'a [Row<'a>];

const TERMS: [(&str, &str); 7] = [
    (
        "Trials.",
        "Rest: 3 s on a floor. Drop: from 1.5 m. Crush: a plate presses to 40% of the height in 1 s, and lets go. Spin: 3 rad/s with no gravity, under drag that would stop a rigid body after 115°.",
    ),
    (
        "Height and volume ratio.",
        "The extent along y and the true enclosed volume at the end, over those of the rest shape.",
    ),
    (
        "Shape error.",
        "The mass-weighted RMS distance from the best rigid fit of the rest shape, over its longest side.",
    ),
    ("Turn.", "The angle of that fit."),
    (
        "Recovery.",
        "From the landing or the plate's deepest point until height ratio and shape error stay within 0.02 of their last values; missing if they do not for the last 0.5 s.",
    ),
    ("Peak strain.", "The largest relative change in length of any edge of the surface, after any step."),
    (
        "Energy.",
        "Kinetic, potential and elastic. Box and axis pressure have no potential, so what they hold is left out.",
    ),
];

fn series(row: &Row<'_>, points: Vec<[f64; 2]>) -> Series {
    Series { name: row.cell.blend.name(), color: row.cell.blend.color(), points }
}

fn over_time<'a>(line: Line<'_>, label: &'a str, value: fn(&Sample) -> f64) -> Plot<'a> {
    let points =
        |row: &Row<'_>| row.outcome.samples.iter().step_by(2).map(|sample| [sample.time, value(sample)]).collect();
    Plot {
        title: format!("{}, {}", line[0].cell.specimen.name, line[0].cell.trial.name()),
        axes: [Axis::linear("time (s)"), Axis::linear(label)],
        series: line.iter().map(|row| series(row, points(row))).collect(),
    }
}

fn quality_against_cost(line: Line<'_>) -> Plot<'static> {
    let done = line.iter().filter(|row| row.outcome.status == Status::Done);
    Plot {
        title: format!("{}, {}", line[0].cell.specimen.name, line[0].cell.trial.name()),
        axes: [Axis::logarithmic("time a step (ms)"), Axis::linear("shape error at the end (share of size)")],
        series: done
            .map(|row| series(row, vec![[row.outcome.timing.step_ms, row.outcome.verdict.last.shape_error]]))
            .collect(),
    }
}

fn picture(row: &Row<'_>) -> Markup {
    let last = row.outcome.verdict.last;
    html! {
        td title=(row.outcome.note) {
            @if let Some(png) = &row.png {
                img alt={ (row.cell.blend.name()) ", " (row.cell.trial.name()) } src={ "data:image/png;base64," (base64::prelude::BASE64_STANDARD.encode(png)) };
            }
            @if row.outcome.status == Status::Done && row.cell.trial == Trial::Spin {
                (format!("turned {:.0}°", last.turn))
            } @else if row.outcome.status == Status::Done {
                (format!("height {:.0}%", 100.0 * last.height_ratio))
            }
            @if row.status() != "ok" { div.failed { (row.status()) } }
        }
    }
}

pub fn write(path: &Path, rows: &[Row<'_>], table: &Table, machine: &Machine, sag: Option<f64>) -> Outcome {
    let lines: Vec<Line<'_>> =
        rows.chunk_by(|a, b| (&a.cell.specimen.slug, a.cell.trial) == (&b.cell.specimen.slug, b.cell.trial)).collect();
    let shapes: Vec<_> = lines.chunk_by(|a, b| a[0].cell.specimen.slug == b[0].cell.specimen.slug).collect();
    let body = html! {
        p {
            "Each shape is about a metre long and weighs 2 kg, with surface springs too weak to stand alone. Steps are 1/60 s, with automatic substeps, on the "
            (if machine.adapter.is_some() { "GPU" } else { "CPU" }) " path. "
            @match sag {
                Some(sag) => { "Each method's strength is tuned so that the body loses " (format!("{:.0}%", 100.0 * sag)) " of its height at rest." }
                None => { "Each method has its default strength, so a stiffer one looks better; " code { "--match sag" } " evens that out." }
            }
        }
        h2 { "At the end of each trial" }
        @if rows.iter().all(|row| row.png.is_none()) { p.warning { "There are no pictures: no graphics adapter was found, or no cell ran to its end." } }
        @for lines in &shapes {
            h3 { (lines[0][0].cell.specimen.name) }
            table.grid {
                tr { th {} @for row in lines[0] { th { (row.cell.blend.name()) } } }
                @for line in *lines { tr { th { (line[0].cell.trial.name()) } @for row in *line { (picture(row)) } } }
            }
        }
        h2 { "Quality against cost" }
        (figures(lines.iter().filter(|line| line[0].cell.trial != Trial::Spin || lines.len() == shapes.len()).map(|line| quality_against_cost(line))))
        h2 { "Over time" }
        @for line in &lines {
            (figures([
                match line[0].cell.trial {
                    Trial::Spin => over_time(line, "turn (degrees)", |sample| sample.turn),
                    _ => over_time(line, "height over that at rest", |sample| sample.height_ratio),
                },
                over_time(line, "volume over that at rest", |sample| sample.volume_ratio),
                over_time(line, "energy (J)", |sample| sample.energy),
            ]))
        }
        h2 { "All the figures" }
        dl { @for (term, meaning) in TERMS { dt { (term) } dd { (meaning) } } }
        (table.without(&["scene"]).html())
    };
    page(path, "Support methods compared", machine, &body)
}
