//! Conversion between JSON values and Python objects, without a detour through text.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde_json::{Number, Value};

/// Bounds the recursion on a container that contains itself.
const MAX_DEPTH: usize = 128;

/// Converts `value` to the object that `json.loads` would return.
pub(super) fn to_object<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Null => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(integer), _) => integer.into_bound_py_any(py),
            (_, Some(integer)) => integer.into_bound_py_any(py),
            _ => number.as_f64().into_bound_py_any(py),
        },
        Value::String(text) => text.into_bound_py_any(py),
        Value::Array(items) => {
            let items = items.iter().map(|item| to_object(py, item));
            items.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (key, field) in fields {
                dict.set_item(key, to_object(py, field)?)?;
            }
            Ok(dict.into_any())
        }
    }
}

/// Converts `object`, which may contain NumPy arrays and scalars, to JSON.
pub(super) fn to_value(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    convert_nested(object, 0)
}

fn convert_nested(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<Value> {
    let convert_child = |child: Bound<'_, PyAny>| convert_nested(&child, depth + 1);
    if depth > MAX_DEPTH {
        Err(PyValueError::new_err(format!("a packet must be nested at most {MAX_DEPTH} deep")))
    } else if let Ok(text) = object.cast::<PyString>() {
        Ok(text.to_str()?.into())
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if object.is_instance_of::<PyInt>() {
        object
            .extract::<i64>()
            .map(Value::from)
            .or_else(|_| object.extract::<u64>().map(Value::from))
    } else if let Ok(float) = object.cast::<PyFloat>() {
        let make_error =
            || PyValueError::new_err(format!("a number must be finite; got {}", float.value()));
        Number::from_f64(float.value()).map(Value::Number).ok_or_else(make_error)
    } else if let Ok(dict) = object.cast::<PyDict>() {
        let convert_entry = |(key, value): (Bound<'_, PyAny>, _)| {
            Ok((key.extract::<String>()?, convert_child(value)?))
        };
        dict.iter().map(convert_entry).collect::<PyResult<_>>().map(Value::Object)
    } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        object.try_iter()?.map(|item| convert_child(item?)).collect()
    } else if object.is_none() {
        Ok(Value::Null)
    } else if object.hasattr("tolist")? {
        convert_child(object.call_method0("tolist")?)
    } else {
        Err(PyTypeError::new_err(format!(
            "a packet cannot contain a {}",
            object.get_type().name()?
        )))
    }
}
