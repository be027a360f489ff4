//! A sweep's file. Each row is on the disk before the next run begins, so an interrupted sweep can go on from it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use pliant::lab::{check_writable, write_atomically};

use crate::cli::report::{Table, Value, unwritable};
use crate::cli::{Failure, Outcome};

pub struct ResultsFile {
    path: PathBuf,
    file: File,
    /// The runs that it had when it was opened.
    pub done: BTreeSet<usize>,
}

impl ResultsFile {
    /// Whether there is a file at `path` that has this `header`.
    pub fn has_header(path: &Path, header: &[Value]) -> bool {
        let names = || csv::Reader::from_path(path).and_then(|mut reader| reader.headers().cloned());
        path.is_file() && names().is_ok_and(|names| names.iter().eq(header.iter().map(Value::field)))
    }

    /// A row starts with its run's number and ends with `setup`. A file of another sweep is refused, and left as it is.
    pub fn open(path: &Path, header: &[Value], setup: &str) -> Outcome<Self> {
        check_writable(path)?;
        let old = fs::read(path)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(Vec::new()) } else { Err(error) })
            .map_err(unwritable(path))?;
        // What follows the last line's end is a row that was cut off.
        let whole = &old[..old.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)];
        let foreign = || {
            Failure::Usage(format!(
                "{} holds something other than this sweep, or the scene or a flag has changed; remove it, or name another file",
                path.display()
            ))
        };
        let mut reader = csv::Reader::from_reader(whole);
        if !old.is_empty() && !reader.headers().is_ok_and(|names| names.iter().eq(header.iter().map(Value::field))) {
            return Err(foreign());
        }
        let number = |row: csv::Result<csv::StringRecord>| {
            row.ok().filter(|row| row.iter().next_back() == Some(setup))?[0].parse().ok()
        };
        let done = reader.records().map(number).collect::<Option<_>>().ok_or_else(foreign)?;
        write_atomically(
            path,
            |file| if whole.is_empty() { Table::write_row(file, header) } else { file.write_all(whole) },
        )?;
        Ok(Self {
            path: path.to_owned(),
            file: File::options().append(true).open(path).map_err(unwritable(path))?,
            done,
        })
    }

    pub fn append(&mut self, row: &[Value]) -> Outcome {
        Ok(Table::write_row(&mut self.file, row)
            .and_then(|()| self.file.sync_data())
            .map_err(unwritable(&self.path))?)
    }
}
