//! The cells of a study of support methods.

use std::path::{Path, PathBuf};

use pliant::Value;
use pliant::lab::{self, Study};
use pyo3::prelude::*;

use crate::Failure;
use crate::machine::{backend, detached, path_choice};
use crate::value::{from_python, to_python};

#[pyclass(frozen, module = "pliant._native")]
pub struct Laboratory {
    laboratory: lab::Laboratory,
    #[pyo3(get)]
    is_on_gpu: bool,
}

#[pymethods]
impl Laboratory {
    /// `study` has the keys of a study's file. Its meshes are written into `folder`.
    #[new]
    fn new(study: &Bound<'_, PyAny>, folder: PathBuf, path: &str) -> PyResult<Self> {
        let (table, choice) = (from_python(study, "study")?, path_choice(path)?);
        Ok(detached(study.py(), || {
            let (study, backend) = (Study::from_value(&table, Path::new(""))?, backend(choice)?);
            Ok(Self { is_on_gpu: backend.gpu().is_some(), laboratory: lab::Laboratory::new(study, &folder, backend)? })
        })?)
    }

    fn __len__(&self) -> usize {
        self.laboratory.entries().len()
    }

    fn warnings(&self) -> Vec<String> {
        self.laboratory.warnings()
    }

    /// The columns of one cell. It takes one thread, so that its time does not depend on other cells.
    fn measure<'py>(&self, py: Python<'py>, cell: usize) -> PyResult<Bound<'py, PyAny>> {
        let entry = *self.laboratory.entries().get(cell).ok_or_else(|| Failure(format!("there is no cell {cell}")))?;
        let found = py.detach(|| -> crate::Outcome<_> {
            Ok(rayon::ThreadPoolBuilder::new()
                .num_threads(1)
                .build()?
                .install(|| self.laboratory.measure(entry, |_, _| Ok(())))?)
        })?;
        to_python(py, Value::Table(found.columns(entry)))
    }
}
