//! NumPy arrays to slices and back.

use std::borrow::Cow;

use numpy::{
    Element, PyArray1, PyArray2, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use crate::error::{Error, Result};

/// The elements in row-major order, whatever the strides. `None` in `shape` allows any length.
pub fn elements<'a, T: Element + Copy>(
    name: &'static str,
    array: &'a PyReadonlyArrayDyn<'_, T>,
    shape: &[Option<usize>],
) -> Result<Cow<'a, [T]>> {
    let fits = |(found, wanted): (&usize, &Option<usize>)| wanted.is_none_or(|n| n == *found);
    if array.ndim() != shape.len() || !array.shape().iter().zip(shape).all(fits) {
        let axes = shape
            .iter()
            .map(|axis| axis.map_or("any".into(), |n| n.to_string()));
        let expected = format!("[{}]", axes.collect::<Vec<_>>().join(", "));
        return Err(Error::shape(name, expected, array.shape()));
    }
    // `as_slice` alone accepts Fortran order too, and a transposed array would be misread.
    if array.is_c_contiguous()
        && let Ok(slice) = array.as_slice()
    {
        return Ok(Cow::Borrowed(slice));
    }
    // NumPy makes the copy, since it also reads unaligned elements, such as a packed record's.
    let copy = array.call_method0("copy").ok();
    let copy = copy.and_then(|copy| {
        copy.extract::<PyReadonlyArrayDyn<'_, T>>()
            .ok()?
            .to_vec()
            .ok()
    });
    copy.map(Cow::Owned)
        .ok_or_else(|| Error::value(name, "small enough to copy", format!("{:?}", array.shape())))
}

/// An `(N, COLUMNS)` array.
pub fn matrix<'py, T: Element, const COLUMNS: usize>(
    py: Python<'py>,
    rows: Vec<[T; COLUMNS]>,
) -> PyResult<Bound<'py, PyArray2<T>>> {
    let shape = [rows.len(), COLUMNS];
    PyArray1::from_vec(py, rows.into_flattened()).reshape(shape)
}
