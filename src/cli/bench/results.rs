//! Prints and saves each row of a benchmark as soon as it is finished, so that an interruption loses none.

use std::path::Path;

use super::measure::Row;
use super::report::{self, Completeness};
use crate::cli::Outcome;
use crate::cli::args::Format;
use crate::cli::output::{print, print_json, tell};
use crate::cli::report::{Machine, Table};

/// The columns that a terminal has no room for.
const HIDDEN: [&str; 8] =
    ["world_bytes", "unit", "steps", "step_ms_low", "step_ms_high", "state_bytes", "memory_bytes", "copy_gb_s"];

/// Room for any number, so that the rows still to come line up with those that are printed.
const NUMBER_WIDTH: usize = 8;

pub struct Results<'a> {
    machine: &'a Machine,
    format: Format,
    folder: Option<&'a Path>,
    /// The rows of each scene or workload. None is empty.
    groups: Vec<Vec<Row>>,
    /// Whether more rows may join the last group.
    is_open: bool,
}

impl<'a> Results<'a> {
    /// Starts by printing a description of the machine.
    pub fn begin(machine: &'a Machine, format: Format, folder: Option<&'a Path>) -> Outcome<Self> {
        let results = Self { machine, format, folder, groups: Vec::new(), is_open: false };
        if format.json {
            machine.caveat().into_iter().for_each(tell);
        } else {
            let printed = [machine.describe().as_str()].into_iter().chain(machine.caveat()).try_for_each(print);
            results.ignoring_closed_pipe(printed)?;
        }
        Ok(results)
    }

    /// Ignores a closed standard output if there are files to write.
    fn ignoring_closed_pipe(&self, printed: Outcome) -> Outcome {
        printed.or_else(|failure| if failure.is_closed_pipe() && self.folder.is_some() { Ok(()) } else { Err(failure) })
    }

    /// The rows so far of the scene or workload that is being timed.
    pub fn open_group(&self) -> &[Row] {
        self.groups.last().filter(|_| self.is_open).map_or(&[], Vec::as_slice)
    }

    pub fn add(&mut self, rows: Vec<Row>) -> Outcome {
        if rows.is_empty() {
            return Ok(());
        }
        let first = self.open_group().len();
        match self.groups.last_mut().filter(|_| self.is_open) {
            Some(group) => group.extend(rows),
            None => self.groups.push(rows),
        }
        self.is_open = true;
        self.save(Completeness::Partial)?;
        let rows = &self.open_group()[first..];
        self.ignoring_closed_pipe(if self.format.json {
            self.print_records(rows)
        } else {
            print_rows(rows, first == 0)
        })
    }

    fn print_records(&self, rows: &[Row]) -> Outcome {
        let table = Table::new(rows.iter().map(Row::values));
        rows.iter().zip(&table.rows).try_for_each(|(row, all)| print_json(&row.record(table.record(all), self.machine)))
    }

    /// Ends the open group. Says where in it the GPU path overtakes, and gives the stages of each path's last row.
    pub fn close_group(&mut self) -> Outcome {
        let rows = if self.format.json { &[] } else { self.open_group() };
        let lasts = ["cpu", "gpu"].into_iter().filter_map(|path| rows.iter().rfind(|row| row.backend == path));
        let printed = report::crossover(rows).into_iter().chain(lasts.map(stage_table)).try_for_each(print);
        self.is_open = false;
        self.ignoring_closed_pipe(printed)
    }

    fn save(&self, completeness: Completeness) -> Outcome {
        self.folder.map_or(Ok(()), |folder| report::write(folder, &self.groups, self.machine, completeness))
    }

    /// Saves the final report and says where it is. Returns `timing`, the benchmark's own outcome.
    pub fn end(self, timing: Outcome) -> Outcome {
        if timing.is_ok() {
            self.save(Completeness::Whole)?;
        }
        if let Some(folder) = self.folder.filter(|_| !self.groups.is_empty()) {
            let what = if timing.is_ok() { "" } else { "the finished rows to " };
            let page = folder.join("report.html");
            tell(format_args!(
                "wrote {what}{}, with results.csv, passes.csv, figures/ and tables/ beside it",
                page.display()
            ));
        }
        timing
    }
}

fn stage_table(row: &Row) -> String {
    let stages = row.stages.iter().map(|stage| {
        let dispatches = (row.backend == "gpu" && stage.bytes.is_some()).then_some(u64::from(stage.dispatches));
        let (name, megabytes) = (stage.name.as_str(), stage.bytes.map(|bytes| bytes as f64 * 1e-6));
        vec![
            ("stage", name.into()),
            ("dispatches", dispatches.into()),
            ("MB", megabytes.into()),
            ("ms", stage.ms.into()),
        ]
    });
    let size = row.size.zip(row.unit).map_or(String::new(), |(size, unit)| format!(" at {size} {unit}"));
    format!(
        "\nThe stages of {} on the {} path{size}:\n{}",
        row.scene,
        row.backend.to_uppercase(),
        Table::new(stages).text().trim_end()
    )
}

fn print_rows(rows: &[Row], with_header: bool) -> Outcome {
    if with_header {
        print("")?;
        rows[0].unit.iter().try_for_each(|unit| print(format_args!("{}: size counts {unit}", rows[0].scene)))?;
    }
    let lines = Table::new(rows.iter().map(Row::values)).without(&HIDDEN).text_lines(NUMBER_WIDTH);
    lines.iter().skip(usize::from(!with_header)).try_for_each(print)
}
