//! An input table: one or more paths, or NumPy columns that are borrowed without copying.

use std::path::PathBuf;

use numpy::{Element, PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rungs_api::logs::{Array, Source};

#[derive(FromPyObject)]
pub(crate) enum Table<'py> {
    Path(PathBuf),
    Paths(Vec<PathBuf>),
    Columns(Vec<(String, Column<'py>)>),
}

/// A C-order array whose axes after the second are flattened, or category codes and their labels.
#[derive(FromPyObject)]
pub(crate) enum Column<'py> {
    Integers(PyReadonlyArray3<'py, i64>),
    Doubles(PyReadonlyArray3<'py, f64>),
    Singles(PyReadonlyArray3<'py, f32>),
    Booleans(PyReadonlyArray3<'py, bool>),
    Categories(PyReadonlyArray1<'py, i64>, Vec<String>),
}

impl Table<'_> {
    pub(crate) fn to_source(&self) -> PyResult<Source<'_>> {
        match self {
            Self::Path(path) => Ok(Source::Path(path.clone())),
            Self::Paths(paths) if !paths.is_empty() => Ok(Source::Paths(paths.clone())),
            Self::Paths(_) => Ok(Source::Columns(Vec::new())),
            Self::Columns(columns) => {
                let arrays = columns.iter().map(|(name, column)| {
                    column.to_array().map(|(array, length)| (name.clone(), array, length))
                });
                arrays.collect::<PyResult<_>>().map(Source::Arrays)
            }
        }
    }
}

impl Column<'_> {
    /// Returns the values, and the length of their second axis.
    fn to_array(&self) -> PyResult<(Array<'_>, usize)> {
        match self {
            Self::Integers(values) => borrow_array(values, Array::Integers),
            Self::Doubles(values) => borrow_array(values, Array::Doubles),
            Self::Singles(values) => borrow_array(values, Array::Singles),
            Self::Booleans(values) => borrow_array(values, Array::Booleans),
            Self::Categories(codes, labels) => {
                Ok((Array::Categories(codes.as_slice()?, labels), 1))
            }
        }
    }
}

fn borrow_array<'a, T: Element>(
    values: &'a PyReadonlyArray3<'_, T>,
    create_array: fn(&'a [T], usize) -> Array<'a>,
) -> PyResult<(Array<'a>, usize)> {
    let shape = values.shape();
    Ok((create_array(values.as_slice()?, shape[1] * shape[2]), shape[1]))
}
