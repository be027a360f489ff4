//! The files of a benchmark.

use std::path::Path;

use maud::html;

use super::measure::Row;
use crate::cli::Outcome;
use crate::cli::report::{Axis, Figure, Generated, Machine, Panel, Point, Series, Style, Table, Tags, filters, page};

const PATHS: [&str; 2] = ["cpu", "gpu"];

const TERMS: [(&str, &str); 7] = [
    (
        "Step.",
        "Each repeat builds the world, takes 5 steps off the clock, and times the next ones, waiting for each to finish. The median and the 95th percentile are over all repeats; low and high are the least and greatest of the repeats' own medians.",
    ),
    (
        "Speedup and deviation.",
        "The CPU's median over the GPU's, and the largest distance (m) between the two paths' points after the first 5 steps.",
    ),
    (
        "Encoding and allocations.",
        "The CPU's time to begin a step, and the buffers, bind groups and pipelines that three steady steps make.",
    ),
    ("Kernels.", "One step with each dispatch between timestamps, by the device's clock."),
    (
        "Upload, read-back and drawing.",
        "Moving all points to the device and back, which no step does; and a finished frame of 1280 × 720.",
    ),
    (
        "Memory.",
        "On the GPU path, what the world allocates on the device. On the CPU path, all that the process holds. World bytes are the main memory that the world itself holds.",
    ),
    (
        "Copy share.",
        "The speed of reading and writing each point once in each of its substeps, over that of a plain copy of 128 MiB. What fits a cache can pass 1.",
    ),
];

/// The size at which a speedup first passes 1, between two that were measured, on logarithmic scales.
fn crossover_size(speedups: &[[f64; 2]]) -> Option<f64> {
    let between = speedups.windows(2).rfind(|pair| pair[0][1] < 1.0 && pair[1][1] >= 1.0)?;
    let [[small, slow], [large, fast]] = [between[0], between[1]].map(|point| point.map(f64::ln));
    Some((small + (large - small) * slow / (slow - fast)).exp())
}

/// Says at what size the GPU path overtakes, for the rows of one workload.
pub fn crossover(rows: &[Row]) -> Option<String> {
    let mut speedups: Vec<[f64; 2]> = rows.iter().filter_map(|row| Some([row.size? as f64, row.speedup?])).collect();
    speedups.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let (first, last, unit) = (speedups.first()?, speedups.last()?, rows[0].unit?);
    Some(match crossover_size(&speedups) {
        _ if last[1] < 1.0 => format!("The CPU path is ahead at {} {unit}, the most that both ran.", last[0]),
        Some(size) => format!("The GPU path overtakes at about {size:.0} {unit}."),
        None => format!("The GPU path is ahead from {} {unit}, the fewest that ran.", first[0]),
    })
}

/// A name for the files of the scene or workload that has this `number`.
fn slug(number: usize, rows: &[Row]) -> String {
    format!("{}-{}", number + 1, String::from_iter(rows[0].scene.chars().filter(char::is_ascii_alphanumeric).take(40)))
}

/// Its bars are from the least to the greatest of the repeats.
fn figure(number: usize, rows: &[Row]) -> Figure<'static> {
    let point = |row: &Row| {
        let size = row.size.unwrap_or(1) as f64;
        Point { at: [size, row.timing.step_ms], bars: [[size; 2], row.spread] }
    };
    let series = |(index, backend): (usize, &str)| Series {
        name: format!("{} path", backend.to_uppercase()),
        style: Style::nth(index),
        points: rows.iter().filter(|row| row.backend == backend).map(point).collect(),
    };
    Figure {
        name: slug(number, rows),
        title: rows[0].scene.clone(),
        tags: Tags::default(),
        axes: [Axis::logarithmic(rows[0].unit.unwrap_or("the scene as it is")), Axis::logarithmic("time a step (ms)")],
        panels: vec![Panel(
            PATHS.into_iter().enumerate().map(series).filter(|series| !series.points.is_empty()).collect(),
        )],
    }
}

/// What a printed page has room for.
fn brief(rows: &[Row]) -> Table {
    const KEPT: [&str; 7] = ["size", "backend", "step_ms", "step_ms_low", "step_ms_high", "speedup", "world_bytes"];
    Table::new(rows.iter().map(|row| row.values().into_iter().filter(|(name, _)| KEPT.contains(name)).collect()))
}

fn passes<'a>(rows: impl Iterator<Item = &'a Row>) -> Table {
    let table = Table::new(rows.flat_map(|row| {
        row.passes.iter().map(|pass| {
            let own = [
                ("kernel", pass.name.as_str().into()),
                ("dispatches", u64::from(pass.dispatches).into()),
                ("ms", pass.ms.into()),
            ];
            [("scene", row.scene.as_str().into()), ("size", row.size.into())].into_iter().chain(own).collect()
        })
    }));
    // With no GPU path there is no row to name them.
    Table { columns: ["scene", "size", "kernel", "dispatches", "ms"].map(String::from).into(), ..table }
}

fn stages(row: &Row) -> Table {
    Table::new(row.stages.iter().map(|stage| {
        let dispatches = u64::from(stage.dispatches).into();
        vec![("stage", stage.name.as_str().into()), ("dispatches", dispatches), ("ms", stage.ms.into())]
    }))
}

/// How much of what was asked for has been timed.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Partial,
    Whole,
}

/// `groups` has the rows of each scene or workload.
pub fn write(folder: &Path, groups: &[Vec<Row>], machine: &Machine, completeness: Completeness) -> Outcome {
    Table::new(groups.iter().flatten().map(Row::values)).save(&folder.join("results.csv"))?;
    passes(groups.iter().flatten()).save(&folder.join("passes.csv"))?;
    let (mut figures, mut tables) =
        (Generated::begin(folder.join("figures"))?, Generated::begin(folder.join("tables"))?);
    let mut plots = Vec::new();
    for (number, rows) in groups.iter().enumerate() {
        plots.push(figure(number, rows).publish(&mut figures)?);
        tables.add(&format!("{}.tex", slug(number, rows)), brief(rows).latex().as_bytes())?;
    }
    [figures, tables].into_iter().try_for_each(Generated::publish)?;
    let body = html! {
        @if completeness == Completeness::Partial { p.warning { "The benchmark has not run to its end. These rows are finished." } }
        h2 { "Time against size" }
        p { "A bar spans the repeats. Each figure is also in figures/, and each table in tables/ as LaTeX." }
        div.plots { @for plot in &plots { (plot) } }
        (filters(&["backend"]))
        @for rows in groups {
            h2 { (rows[0].scene) }
            @if let Some(unit) = rows[0].unit { p { "Size counts " (unit) "." } }
            @if let Some(crossover) = crossover(rows) { p { (crossover) } }
            (Table::new(rows.iter().map(Row::values)).without(&["scene", "unit"]).html())
            @for largest in PATHS.into_iter().filter_map(|path| rows.iter().rfind(|row| row.backend == path)) {
                p { "The stages of one step at the last size, on the " (largest.backend.to_uppercase()) " path:" }
                (stages(largest).html())
            }
            @if let Some(largest) = rows.iter().rfind(|row| !row.passes.is_empty()) {
                p { "Its kernels:" }
                (passes([largest].into_iter()).without(&["scene"]).html())
            }
        }
        h2 { "Method" }
        dl { @for (term, meaning) in TERMS { dt { (term) } dd { (meaning) } } }
    };
    page(&folder.join("report.html"), "CPU against GPU", machine, &body)
}

#[test]
fn the_crossing_is_interpolated_on_logarithmic_scales() {
    let size = crossover_size(&[[10.0, 0.1], [100.0, 0.5], [10_000.0, 2.0]]).unwrap();
    assert!((size - 1000.0).abs() < 1e-6);
    assert_eq!(crossover_size(&[[10.0, 0.1], [100.0, 0.5]]), None);
}
