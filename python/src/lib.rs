//! `pliant._native`, which the typed Python in `package/pliant` wraps. `_native.pyi` there declares what is here.

mod machine;
mod study;
mod value;
mod world;

use pyo3::prelude::*;

pyo3::create_exception!(
    pliant,
    Error,
    pyo3::exceptions::PyException,
    "Bad input, or a fault of the machine. The message is that of the command line."
);

/// An error that is to be raised as an `Error`.
struct Failure(String);

type Outcome<T = ()> = Result<T, Failure>;

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

impl From<Failure> for PyErr {
    fn from(Failure(message): Failure) -> Self {
        Error::new_err(message)
    }
}

#[pyfunction]
fn scenes() -> Vec<(&'static str, String)> {
    pliant::Scene::built_in_list().collect()
}

/// Those of the CPU path.
#[pyfunction]
fn threads() -> usize {
    rayon::current_num_threads()
}

/// As `--set` takes it.
#[pyfunction(name = "override")]
fn spell_override(path: &str, value: &Bound<'_, PyAny>) -> PyResult<String> {
    Ok(pliant::Override::of(path, value::from_python(value, path)?).to_string())
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    machine::note_process();
    module.add("Error", module.py().get_type::<Error>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(scenes, module)?)?;
    module.add_function(wrap_pyfunction!(threads, module)?)?;
    module.add_function(wrap_pyfunction!(spell_override, module)?)?;
    module.add_class::<world::World>()?;
    module.add_class::<study::Laboratory>()
}
