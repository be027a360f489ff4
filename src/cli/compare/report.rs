//! The page of a comparison, and its figures, tables and strips as files.

use std::path::Path;

use maud::{Markup, html};
use pliant::lab::{Measure, Study};

use super::figures;
use super::findings::{self, Standing, grouped};
use super::row::Row;
use crate::cli::Outcome;
use crate::cli::report::{Figure, Generated, Machine, Table, Value, filters, page};

const TERMS: [(&str, &str); 11] = [
    (
        "Trials.",
        "Rest: on a floor. Drop: from 1.5 m. Crush: a plate presses to 40% of the height in 1 s, and lets go. Spin: 3 rad/s with no gravity, under drag that would stop a rigid body after 115°. Hang: by a quarter of its length. Twist: with no gravity, one end turns by 90°. Cantilever: held level by a quarter.",
    ),
    (
        "Rest.",
        "A body is at rest once its height ratio, shape error and deflection have kept within 0.002 for 0.5 s. Unless the seconds are given, it has three times its trial's time for that. One that is still in motion is unsettled.",
    ),
    (
        "Reference error.",
        "The RMS distance of the surface, at the end, from that of a solid that sags as far when it first comes to rest, over the longest side. That solid is Neo-Hookean, of hexahedra that are at least 16 to that side, so the solids are held against their own kind. Where the body is held the distance is point for point; where it can roll, the two surfaces are first laid on each other.",
    ),
    (
        "Error bars.",
        "Each cell is run again with twice the points, and with twice the substeps, and is not tuned again for those. A bar is the larger of those two shifts, or the standard deviation over the repeats if that is larger still. A bar of time spans the repeats.",
    ),
    (
        "Converged.",
        "Neither shift is over 0.02 in height ratio, volume ratio or deflection, nor over 0.01 in shape error or reference error.",
    ),
    (
        "Height and volume ratio.",
        "The extent along y, over that of the rest shape when that is turned as the body is; and the enclosed volume, over that at rest.",
    ),
    (
        "Shape error and turn.",
        "The mass-weighted RMS distance from the best rigid fit of the rest shape, over its longest side; and the angle of that fit.",
    ),
    ("Deflection.", "How far the centre of mass is below where it started, over the longest side."),
    (
        "Recovery.",
        "From the landing, the plate's deepest point or the last key, until height ratio and shape error stay within 0.02 of their last values; missing if they do not for the last 0.5 s.",
    ),
    ("Peak strain.", "The largest relative change in length of any edge of the surface, after any step."),
    (
        "Energy.",
        "Kinetic, potential and elastic. Box and axis pressure have no potential, so what they hold is left out.",
    ),
];

fn save_tables(folder: &Path, summary: &Table, lines: &[Vec<&Row<'_>>]) -> Outcome {
    let mut tables = Generated::begin(folder.join("tables"))?;
    if !summary.rows.is_empty() {
        tables.add("summary.tex", summary.latex().as_bytes())?;
    }
    for line in lines {
        let table = Table::new(line.iter().map(|row| row.brief())).without(&["shape", "trial", "points"]);
        tables.add(
            &format!("{}-{}.tex", line[0].entry.specimen.slug, line[0].entry.trial.slug()),
            table.latex().as_bytes(),
        )?;
    }
    tables.publish()
}

fn save_strips(folder: &Path, rows: &[Row<'_>]) -> Outcome {
    let mut strips = Generated::begin(folder.join("strips"))?;
    for (row, strip) in rows.iter().filter_map(|row| Some((row, row.strip.as_ref()?))) {
        strips.add(&row.strip_name(), &strip.png)?;
    }
    strips.publish()
}

fn conditions(study: &Study, machine: &Machine) -> Markup {
    html! {
        "Unless it is set otherwise, each shape is about a metre long and weighs 2 kg, with surface springs too weak to stand alone, and steps are 1/60 s, with automatic substeps. Times are "
        (if machine.adapter.is_some() { "of the GPU path. " } else { "of one thread of the CPU path. " })
        @match study.sag {
            Some(sag) => { "Each method is tuned so that its body loses " (format!("{:.0}%", 100.0 * sag)) " of its height at rest." }
            None => { "Each method has its default strength, and is held against a solid that sags as far as it does. A stiff body moves little and so errs little; " code { "--match sag" } " evens that out." }
        }
    }
}

/// `video` is the name of its file in `folder`, if there is one.
pub fn write(folder: &Path, study: &Study, rows: &[Row<'_>], machine: &Machine, video: Option<&str>) -> Outcome {
    let all = Vec::from_iter(rows);
    let lines = grouped(&all, |row| (&row.entry.specimen.slug, row.entry.trial.slug()));
    let summary = Table::new(findings::standings(&all).iter().map(Standing::values));
    save_tables(folder, &summary, &lines)?;
    save_strips(folder, rows)?;

    let mut files = Generated::begin(folder.join("figures"))?;
    let mut publish = |figures: Vec<Figure<'_>>| -> Outcome<Markup> {
        let each = figures.iter().map(|figure| figure.publish(&mut files)).collect::<Outcome<Vec<_>>>()?;
        Ok(html! { div.plots { @for figure in each { (figure) } } })
    };
    let lead = publish(vec![figures::error_against_cost(&all, None)])?;
    let trials = grouped(&all, |row| row.entry.trial.slug());
    let by_trial = trials
        .iter()
        .filter(|_| trials.len() > 1)
        .map(|own| figures::error_against_cost(own, Some(own[0].entry.trial)));
    let by_trial = publish(by_trial.collect())?;
    let shapes = grouped(&all, |row| (&row.entry.specimen.name, row.entry.trial.slug()));
    let by_points = shapes.iter().filter(|_| shapes.len() < lines.len()).map(|own| figures::error_against_points(own));
    let by_points = publish(by_points.collect())?;
    let over_time = publish(lines.iter().flat_map(|line| figures::over_time(line)).collect())?;
    files.publish()?;

    let pictured = Table::new(rows.iter().map(|row| row.with_bars(&[Measure::ReferenceError])));
    let strip = |index: usize| {
        let row = &rows[index];
        html! { td.strip { @if let Some(strip) = &row.strip { (strip.html(&row.entry.slug())) } @else { (row.note()) } } }
    };
    let numbers = Table::new(rows.iter().map(|row| {
        let costs = ["strength_key", "strength", "springs", "bytes", "substeps", "seconds"];
        let costs = row.values().into_iter().filter(|(name, _)| costs.contains(&name.as_str()));
        let results = row.with_bars(Measure::ALL).into_iter().map(|(name, value)| (name.to_owned(), value));
        results.chain(costs).chain([("note".to_owned(), Value::Text(row.note()))]).collect()
    }));
    let body = html! {
        h2 { "Which method suits what" }
        div.plots { (lead) (summary.html()) }
        p { "A point is a method's mean error over its cells, against the geometric mean of their times. (n/m) says that only n of its m cells have a reference. " (conditions(study, machine)) }
        ul { @for sentence in findings::sentences(rows) { li { (sentence) } } }
        @if let Some(video) = video {
            h2 { "Side by side" }
            video controls loop muted width="960" src=(video) {}
        }
        (filters(&["shape", "trial", "method", "status"]))
        @if trials.len() > 1 { h2 { "Each trial" } (by_trial) }
        @if shapes.len() < lines.len() { h2 { "Each resolution" } (by_points) }
        h2 { "Each cell" }
        @if rows.iter().all(|row| row.strip.is_none()) { p.warning { "There are no pictures: no graphics adapter was found, or no cell could be built." } }
        p { "Click a heading to sort by it." }
        (pictured.html_with(strip))
        h2 { "Over time" }
        (over_time)
        h2 { "All the numbers" }
        (numbers.html())
        h2 { "Method" }
        dl { @for (term, meaning) in TERMS { dt { (term) } dd { (meaning) } } }
        p { "Beside this page are results.csv and series.csv; each figure as SVG in figures/; tables for LaTeX in tables/; the frames in strips/; and in scenes/ a file for each cell, which " code { "pliant view" } " replays." }
    };
    page(&folder.join("report.html"), "Support methods compared", machine, &body)
}
