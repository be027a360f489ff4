//! What the laboratory's commands write: tables, plots and pages. A user's text stays text in each.

mod page;
mod plot;
mod table;

pub use page::{Machine, figures, page};
pub use plot::{Axis, Plot, Series};
pub use table::{Table, Value};
