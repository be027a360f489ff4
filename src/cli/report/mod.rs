//! What the laboratory's commands write: tables, plots and pages. A user's text is escaped in each.

mod generated;
mod latex;
mod marks;
mod page;
mod plot;
mod scale;
mod table;

use std::path::Path;

use super::{Failure, Outcome};
pub use generated::{Generated, keep_a_copy};
pub use marks::Style;
pub use page::{Machine, Tags, filters, page};
pub use plot::{Figure, Panel, Point, Series};
pub use scale::Axis;
pub use table::{Table, Value};

pub fn unwritable(path: &Path) -> impl Fn(std::io::Error) -> pliant::Error {
    |source| pliant::Error::Write { path: path.to_owned(), source }
}

/// Fails if `folder` cannot be written, or holds another command's results. `first` is this command's first column.
pub fn check_folder(folder: &Path, first: &str) -> Outcome {
    let path = folder.join("results.csv");
    pliant::lab::check_writable(&path)?;
    let names = csv::Reader::from_path(&path).and_then(|mut old| old.headers().cloned()).unwrap_or_default();
    match names.get(0) {
        Some(other) if other != first && names.iter().any(|name| name == "step_ms") => Err(Failure::Usage(format!(
            "{} holds the results of another command; name another folder",
            folder.display()
        ))),
        _ => Ok(()),
    }
}
