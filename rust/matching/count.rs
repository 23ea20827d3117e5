//! How many keypoints lie in each box.

use crate::error::{Result, require_finite};

/// Boxes are half-open, so a point on the edge between two counts once.
pub fn count_in_boxes(points: &[[f32; 2]], xyxy: &[[f32; 4]]) -> Result<Vec<usize>> {
    require_finite("points", points.as_flattened(), 2)?;
    require_finite("xyxy", xyxy.as_flattened(), 4)?;
    // Separate columns and no early exit let the comparisons vectorise.
    let (xs, ys): (Vec<f32>, Vec<f32>) = points.iter().map(|&[x, y]| (x, y)).unzip();
    let count = |&[x1, y1, x2, y2]: &[f32; 4]| {
        let inside = |(&x, &y): (&f32, &f32)| (x1 <= x) & (x < x2) & (y1 <= y) & (y < y2);
        xs.iter().zip(&ys).filter(|&point| inside(point)).count()
    };
    Ok(xyxy.iter().map(count).collect())
}
