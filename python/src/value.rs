//! Python's objects as the values of a scene, and back.

use pliant::Value;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

use crate::Error;

/// Deeper than any scene, and it ends a list that holds itself.
const MAX_DEPTH: usize = 32;

/// `path` names `object` in a message. An entry that is `None` is left out.
pub fn from_python(object: &Bound<'_, PyAny>, path: &str) -> PyResult<Value> {
    convert(object, &mut vec![path.to_owned()])
}

fn convert(object: &Bound<'_, PyAny>, path: &mut Vec<String>) -> PyResult<Value> {
    let refusal = |path: &[String], problem: &str| Error::new_err(format!("{}: {problem}", path.join(".")));
    if path.len() > MAX_DEPTH {
        return Err(refusal(&path[..2], "is nested too deeply"));
    }
    let mut inner = |step: String, item: &Bound<'_, PyAny>| {
        path.push(step);
        let value = if item.is_none() { Err(refusal(path, "cannot be None")) } else { convert(item, path) };
        path.pop();
        value
    };
    if object.is_none() {
        Ok(Value::Unset)
    } else if object.is_instance_of::<PyBool>() {
        object.extract().map(Value::Bool)
    } else if object.is_instance_of::<PyInt>() {
        object.extract().map(Value::Whole).map_err(|_| refusal(path, "is too large"))
    } else if object.is_instance_of::<PyFloat>() {
        object.extract().map(Value::Number)
    } else if object.is_instance_of::<PyString>() {
        object.extract().map(Value::Text)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object
            .try_iter()?
            .enumerate()
            .map(|(index, item)| inner(index.to_string(), &item?))
            .collect::<PyResult<_>>()
            .map(Value::List)
    } else if let Ok(table) = object.cast::<PyMapping>() {
        let mut entries = Vec::new();
        for item in table.items()? {
            let (key, item): (Bound<'_, PyAny>, Bound<'_, PyAny>) = item.extract()?;
            if !item.is_none() {
                entries.push((key.to_string(), inner(key.to_string(), &item)?));
            }
        }
        Ok(Value::Table(entries))
    } else if object.hasattr("__fspath__")? {
        object.call_method0("__fspath__")?.extract().map(Value::Text)
    } else if object.hasattr("tolist")? {
        // NumPy's arrays and numbers. A long double gives itself.
        let plain = object.call_method0("tolist")?;
        if plain.hasattr("tolist")? { plain.extract().map(Value::Number) } else { convert(&plain, path) }
    } else {
        Err(refusal(
            path,
            &format!("must be a number, a switch, text, a list or a dict, not a {}", object.get_type().name()?),
        ))
    }
}

pub fn to_python<'py>(py: Python<'py>, value: Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Bool(on) => on.into_bound_py_any(py),
        Value::Whole(number) => number.into_bound_py_any(py),
        Value::Number(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::List(items) => {
            items.into_iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Table(entries) => {
            let table = PyDict::new(py);
            entries.into_iter().try_for_each(|(key, value)| table.set_item(key, to_python(py, value)?))?;
            Ok(table.into_any())
        }
        _ => Ok(py.None().into_bound(py)),
    }
}
