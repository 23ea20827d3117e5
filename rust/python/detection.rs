use numpy::{Element, PyArray1, PyArray2, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use super::{
    arrays::{elements, matrix},
    boxes::corners,
};
use crate::{
    detection::{self, Activation, AnchorGrid, Depthwise},
    error::{Error, require_finite},
    parallel::Threads,
};

type Floats<'py> = PyReadonlyArrayDyn<'py, f32>;
type Vector<'py, T> = Bound<'py, PyArray1<T>>;
type Matrix<'py, T> = Bound<'py, PyArray2<T>>;

#[pyfunction]
fn assign_anchors<'py>(
    py: Python<'py>,
    size: [usize; 2],
    shapes: Vec<[f32; 2]>,
    xyxy: Floats<'py>,
) -> PyResult<(Matrix<'py, i64>, Matrix<'py, f32>)> {
    let (grid, boxes) = (AnchorGrid::new(size, &shapes)?, corners(&xyxy)?);
    let (pairs, anchors) = py.detach(|| {
        let pairs = grid.assign(boxes.as_chunks().0).into_iter();
        pairs
            .map(|pair| (pair.map(|n| n as i64), grid.anchor(pair[0])))
            .unzip()
    });
    Ok((matrix(py, pairs)?, matrix(py, anchors)?))
}

#[pyfunction]
fn decode_anchors<'py>(
    py: Python<'py>,
    size: [usize; 2],
    shapes: Vec<[f32; 2]>,
    logits: Floats<'py>,
    offsets: Floats<'py>,
    min_score: f32,
) -> PyResult<(Matrix<'py, f32>, Vector<'py, f32>, Vector<'py, i64>)> {
    let grid = AnchorGrid::new(size, &shapes)?;
    let logits = elements("logits", &logits, &[Some(grid.count), None])?;
    let offsets = elements("offsets", &offsets, &[Some(grid.count), Some(4)])?;
    require_finite("offsets", &offsets, 4)?;
    let found = py.detach(|| grid.decode(&logits, offsets.as_chunks().0, min_score));
    Ok((
        matrix(py, found.iter().map(|one| one.xyxy).collect())?,
        PyArray1::from_iter(py, found.iter().map(|one| one.score)),
        PyArray1::from_iter(py, found.iter().map(|one| one.class as i64)),
    ))
}

#[pyfunction]
fn suppress_overlaps<'py>(
    py: Python<'py>,
    xyxy: Floats<'py>,
    scores: Floats<'py>,
    max_iou: f32,
) -> PyResult<Vector<'py, i64>> {
    let boxes = corners(&xyxy)?;
    let scores = elements("scores", &scores, &[Some(boxes.len() / 4)])?;
    let kept = py.detach(|| detection::suppress(boxes.as_chunks().0, &scores, max_iou));
    Ok(PyArray1::from_iter(py, kept.iter().map(|&row| row as i64)))
}

#[derive(FromPyObject)]
enum Activations<'py> {
    Float(Floats<'py>, Floats<'py>),
    Bfloat(PyReadonlyArrayDyn<'py, u16>, PyReadonlyArrayDyn<'py, u16>),
}

#[pyfunction]
fn depthwise_weight_gradient<'py>(
    py: Python<'py>,
    arrays: Activations<'py>,
    kernel: u8,
    stride: u8,
    threads: usize,
) -> PyResult<Vector<'py, f32>> {
    if kernel.is_multiple_of(2) || stride == 0 {
        let found = format!("{kernel} and {stride}");
        return Err(Error::value("kernel and stride", "odd and positive", found).into());
    }
    let (window, threads) = ([kernel, stride], Threads::new(Some(threads))?);
    let sums = match arrays {
        Activations::Float(x, gradients) => weight_gradient(&x, &gradients, window, threads),
        Activations::Bfloat(x, gradients) => weight_gradient(&x, &gradients, window, threads),
    };
    Ok(PyArray1::from_vec(py, sums?))
}

fn weight_gradient<T: Activation + Element>(
    inputs: &PyReadonlyArrayDyn<'_, T>,
    gradients: &PyReadonlyArrayDyn<'_, T>,
    [kernel, stride]: [u8; 2],
    threads: Threads,
) -> PyResult<Vec<f32>> {
    let &[batch, height @ (1..), width @ (1..), channels @ (1..)] = inputs.shape() else {
        return Err(Error::shape("inputs", "[N, H, W, C]", inputs.shape()).into());
    };
    let layer = Depthwise {
        height,
        width,
        channels,
        kernel: kernel.into(),
        stride: stride.into(),
    };
    let [rows, columns] = layer.output_shape();
    let shape = [batch, rows, columns, channels].map(Some);
    let (py, gradients) = (inputs.py(), elements("gradients", gradients, &shape)?);
    let inputs = elements("inputs", inputs, &[None; 4])?;
    Ok(py.detach(|| layer.weight_gradient(&inputs, &gradients, threads)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(assign_anchors, module)?)?;
    module.add_function(wrap_pyfunction!(decode_anchors, module)?)?;
    module.add_function(wrap_pyfunction!(suppress_overlaps, module)?)?;
    module.add_function(wrap_pyfunction!(depthwise_weight_gradient, module)?)
}
