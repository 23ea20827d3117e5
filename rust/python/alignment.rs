use numpy::{
    PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArrayDyn, PyUntypedArrayMethods,
};
use pyo3::prelude::*;

use super::arrays::{elements, matrix};
use crate::alignment::{self, Field, OrientedMatch};

#[pyfunction]
fn gradients<'py>(
    py: Python<'py>,
    grey: PyReadonlyArrayDyn<'py, u8>,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let pixels = elements("the image", &grey, &[None, None])?;
    let [height, width] = [grey.shape()[0], grey.shape()[1]];
    let field = py.detach(|| alignment::gradients(&pixels, width));
    PyArray1::from_vec(py, field.into_flattened()).reshape([
        height.saturating_sub(2),
        width.saturating_sub(2),
        2,
    ])
}

#[pyfunction]
fn match_cells<'py>(
    py: Python<'py>,
    reference: PyReadonlyArrayDyn<'py, f32>,
    view: PyReadonlyArrayDyn<'py, f32>,
    corners: PyReadonlyArrayDyn<'py, u32>,
    radius: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    const FIELD: &[Option<usize>] = &[None, None, Some(2)];
    let values = [
        elements("the reference", &reference, FIELD)?,
        elements("the view", &view, FIELD)?,
    ];
    let field = |at: usize, shape: &[usize]| Field {
        values: &values[at],
        size: [shape[1], shape[0]],
    };
    let (reference, view) = (field(0, reference.shape()), field(1, view.shape()));
    let corners = elements("corners", &corners, &[None, Some(2)])?;
    let found =
        py.detach(|| alignment::match_cells(reference, view, corners.as_chunks().0, radius))?;
    let rows = found
        .iter()
        .map(|cell| [cell.offset[0], cell.offset[1], cell.best, cell.in_place]);
    matrix(py, rows.collect())
}

#[pyfunction]
fn agreeing_groups<'py>(
    py: Python<'py>,
    matches: PyReadonlyArrayDyn<'py, f32>,
    smallest: usize,
    limit: usize,
) -> PyResult<Vec<Bound<'py, PyArray1<u32>>>> {
    let values = elements("matches", &matches, &[None, Some(3), Some(2)])?;
    let rows = values.as_chunks::<2>().0.as_chunks().0.iter();
    let matches: Vec<_> = rows
        .map(|&[from, to, turn]| OrientedMatch { from, to, turn })
        .collect();
    let groups = py.detach(|| alignment::agreeing_groups(&matches, smallest, limit));
    Ok(groups
        .into_iter()
        .map(|group| PyArray1::from_vec(py, group))
        .collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("CELL", alignment::CELL)?;
    module.add_function(wrap_pyfunction!(gradients, module)?)?;
    module.add_function(wrap_pyfunction!(match_cells, module)?)?;
    module.add_function(wrap_pyfunction!(agreeing_groups, module)?)
}
