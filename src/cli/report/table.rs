//! Rows of values, as CSV, as text and as HTML.

use std::io::Write;
use std::path::Path;

use maud::{Markup, html};
use pliant::lab::write_atomically;

use crate::cli::Outcome;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Text(String),
    Count(u64),
    Number(f64),
    /// A number, and its error bar either way. Only people are shown the second.
    Estimate(f64, f64),
    Missing,
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Missing }
    }
}

impl From<u64> for Value {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<pliant::Value> for Value {
    fn from(value: pliant::Value) -> Self {
        match value {
            pliant::Value::Unset => Self::Missing,
            pliant::Value::Whole(count) => Self::Count(count as u64),
            pliant::Value::Number(number) => number.into(),
            pliant::Value::Text(text) => Self::Text(text),
            other => Self::Text(other.to_string()),
        }
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl Value {
    pub fn estimate(value: f64, uncertainty: f64) -> Self {
        if (value + uncertainty).is_finite() { Self::Estimate(value, uncertainty) } else { value.into() }
    }

    /// In full. Text that a spreadsheet would take for a formula gets an apostrophe before it.
    pub fn field(&self) -> String {
        match self {
            Self::Text(text)
                if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !text.parse().is_ok_and(f64::is_finite) =>
            {
                format!("'{text}")
            }
            Self::Text(text) => text.clone(),
            Self::Count(count) => count.to_string(),
            Self::Number(number) | Self::Estimate(number, _) => format!("{number:?}"),
            Self::Missing => String::new(),
        }
    }

    /// For people.
    pub fn brief(&self) -> String {
        match *self {
            Self::Number(number) if number != 0.0 && !(1e-3..1e6).contains(&number.abs()) => format!("{number:.1e}"),
            Self::Number(number) => format!("{number:.*}", if number.abs() < 100.0 { 3 } else { 0 }),
            Self::Estimate(number, uncertainty) => {
                let digits =
                    [(0.1, 4), (10.0, 3)].into_iter().find(|(most, _)| number.abs() < *most).map_or(1, |own| own.1);
                format!("{:.digits$} ± {uncertainty:.digits$}", if number.abs() < 5e-5 { 0.0 } else { number })
            }
            Self::Text(ref text) => text.replace(char::is_control, " "),
            Self::Missing => "-".to_owned(),
            Self::Count(_) => self.field(),
        }
    }
}

pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    /// Of rows that each name the same columns.
    pub fn new<Name: Into<String>>(rows: impl IntoIterator<Item = Vec<(Name, Value)>>) -> Self {
        let (mut columns, rows): (Vec<Vec<Name>>, _) = rows.into_iter().map(|row| row.into_iter().unzip()).unzip();
        Self { columns: columns.pop().into_iter().flatten().map(Into::into).collect(), rows }
    }

    pub fn without(&self, dropped: &[&str]) -> Self {
        let row = |row: &Vec<Value>| {
            self.columns.iter().zip(row.clone()).filter(|(name, _)| !dropped.contains(&name.as_str())).collect()
        };
        Self::new(self.rows.iter().map(row))
    }

    pub(super) fn is_text(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Value::Text(_)))
    }

    fn header(&self) -> Vec<Value> {
        self.columns.iter().map(|name| name.as_str().into()).collect()
    }

    /// A row as a JSON object.
    pub fn record(&self, row: &[Value]) -> serde_json::Map<String, serde_json::Value> {
        let json = |value: &Value| match value {
            Value::Text(text) => text.as_str().into(),
            Value::Count(count) => (*count).into(),
            Value::Number(number) | Value::Estimate(number, _) => (*number).into(),
            Value::Missing => serde_json::Value::Null,
        };
        self.columns.iter().cloned().zip(row.iter().map(json)).collect()
    }

    pub fn write_row(file: &mut dyn Write, row: &[Value]) -> std::io::Result<()> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer.write_record(row.iter().map(Value::field))?;
        file.write_all(&writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }

    pub fn save(&self, path: &Path) -> Outcome {
        let header = self.header();
        Ok(write_atomically(path, |file| {
            [&header].into_iter().chain(&self.rows).try_for_each(|row| Self::write_row(file, row))
        })?)
    }

    pub fn text(&self) -> String {
        self.text_lines(0).join("\n")
    }

    /// The header and then each row. A column of numbers is at least `least_width` wide.
    pub fn text_lines(&self, least_width: usize) -> Vec<String> {
        let header = self.header();
        let lines = || [&header].into_iter().chain(&self.rows);
        let width =
            |column: usize| lines().map(|row: &Vec<Value>| row[column].brief().chars().count()).max().unwrap_or(0);
        let layout: Vec<_> = (0..self.columns.len()).map(|column| (width(column), self.is_text(column))).collect();
        let cell = |(value, &(width, is_text)): (&Value, &(usize, bool))| {
            if is_text {
                format!("{:width$}", value.brief())
            } else {
                format!("{:>1$}", value.brief(), width.max(least_width))
            }
        };
        lines()
            .map(|row| row.iter().zip(&layout).map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned())
            .collect()
    }

    pub fn html(&self) -> Markup {
        self.html_with(|_| html! {})
    }

    /// Its rows can be sorted, and are filtered by their own text. `more` gives further cells for the row of an index.
    pub fn html_with(&self, more: impl Fn(usize) -> Markup) -> Markup {
        let text =
            |row: &[Value], name: &str| self.columns.iter().position(|own| own == name).map(|at| row[at].brief());
        let key = |value: &Value| {
            matches!(value, Value::Count(_) | Value::Number(_) | Value::Estimate(..)).then(|| value.field())
        };
        html! {
            div.wide { table.numbers {
                thead { tr { @for (column, name) in self.columns.iter().enumerate() {
                    th.text[self.is_text(column)] { button { (name.replace('_', " ")) } }
                } } }
                tbody { @for (index, row) in self.rows.iter().enumerate() {
                    tr data-shape=[text(row, "shape")] data-method=[text(row, "method")] data-trial=[text(row, "trial")]
                        data-status=[text(row, "status")] data-backend=[text(row, "backend")] {
                        @for value in row { td.text[matches!(value, Value::Text(_))] data-key=[key(value)] { (value.brief()) } }
                        (more(index))
                    }
                } }
            } }
        }
    }
}
