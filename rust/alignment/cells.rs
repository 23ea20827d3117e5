//! Block matching on gradients. Each small cell is normalised on its own, so glare, shadow or a
//! card spoils only the cells that it touches.

use std::array;

use crate::error::{Error, Result};

/// The side of a cell, in pixels.
pub const CELL: usize = 8;
/// A row of a cell, with its two gradient components interleaved.
const ROW: usize = 2 * CELL;
const MAX_RADIUS: usize = 32;

type Row = [f32; ROW];

/// Two values a pixel, row by row.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub values: &'a [f32],
    pub size: [usize; 2],
}

impl Field<'_> {
    fn cell(&self, x: usize, y: usize) -> impl Iterator<Item = &Row> {
        let rows = self.values[2 * (y * self.size[0] + x)..].chunks(2 * self.size[0]);
        rows.take(CELL).filter_map(<[f32]>::first_chunk)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CellMatch {
    /// Where the cell fits best, from its own place, to a fraction of a pixel.
    pub offset: [f32; 2],
    pub best: f32,
    /// The correlation at the cell's own place.
    pub in_place: f32,
}

/// Seeks each cell of `reference` in `view`, which has `radius` more pixels on every side.
pub fn match_cells(
    reference: Field,
    view: Field,
    corners: &[[u32; 2]],
    radius: usize,
) -> Result<Vec<CellMatch>> {
    if radius > MAX_RADIUS {
        return Err(Error::value(
            "radius",
            format!("at most {MAX_RADIUS}"),
            radius,
        ));
    }
    let padded = reference.size.map(|side| side + 2 * radius);
    let whole = |field: &Field| field.values.len() == 2 * field.size[0] * field.size[1];
    if view.size != padded || !whole(&view) || !whole(&reference) {
        return Err(Error::shape("the view", format!("{padded:?}"), &view.size));
    }
    let span = 2 * radius + 1;
    let mut scores = vec![0.0; span * span];
    let seek = |corner: &[u32; 2]| {
        let [x, y] = corner.map(|value| value as usize);
        if x + CELL > reference.size[0] || y + CELL > reference.size[1] {
            return Err(Error::value(
                "a cell",
                "within the reference",
                format!("{corner:?}"),
            ));
        }
        let pattern = unit_pattern(reference.cell(x, y));
        for (dy, row) in scores.chunks_exact_mut(span).enumerate() {
            for (dx, score) in row.iter_mut().enumerate() {
                *score = correlation(&pattern, view.cell(x + dx, y + dy));
            }
        }
        Ok(peak(&scores, radius))
    };
    corners.iter().map(seek).collect()
}

/// Each component's total, from lanes that alternate between them.
fn component_sums(lanes: &Row) -> [f32; 2] {
    let pairs = lanes.as_chunks::<2>().0.iter();
    pairs.fold([0.0; 2], |sum, pair| [sum[0] + pair[0], sum[1] + pair[1]])
}

/// Of zero mean and unit length, so that a plain ramp of light matches nothing.
fn unit_pattern<'a>(rows: impl Iterator<Item = &'a Row>) -> [Row; CELL] {
    let mut pattern = [[0.0; ROW]; CELL];
    pattern
        .iter_mut()
        .zip(rows)
        .for_each(|(copy, row)| *copy = *row);
    let sums = component_sums(&array::from_fn(|lane| {
        pattern.iter().map(|row| row[lane]).sum()
    }));
    let centred = pattern.map(|row| -> Row {
        array::from_fn(|lane| row[lane] - sums[lane % 2] / (CELL * CELL) as f32)
    });
    let energy: f32 = centred
        .as_flattened()
        .iter()
        .map(|value| value * value)
        .sum();
    let scale = (energy + 1e-3).sqrt().recip();
    centred.map(|row| row.map(|value| value * scale))
}

fn correlation<'a>(pattern: &[Row; CELL], rows: impl Iterator<Item = &'a Row>) -> f32 {
    let [mut products, mut sums, mut squares] = [[0.0; ROW]; 3];
    for (expected, row) in pattern.iter().zip(rows) {
        for lane in 0..ROW {
            products[lane] += expected[lane] * row[lane];
            sums[lane] += row[lane];
            squares[lane] += row[lane] * row[lane];
        }
    }
    let [product, sum, square] = [products, sums, squares].map(|lanes| component_sums(&lanes));
    let energy = square[0] + square[1] - (sum[0] * sum[0] + sum[1] * sum[1]) / (CELL * CELL) as f32;
    (product[0] + product[1]) / (energy.max(0.0) + 1e-3).sqrt()
}

fn peak(scores: &[f32], radius: usize) -> CellMatch {
    let span = 2 * radius + 1;
    let centre = radius * span + radius;
    let at = (0..scores.len()).fold(
        centre,
        |best, at| if scores[at] > scores[best] { at } else { best },
    );
    let offset = [(at % span, 1), (at / span, span)].map(|(place, step)| {
        let mut offset = place as f32 - radius as f32;
        if 0 < place && place + 1 < span {
            // The top of the parabola through the peak and its neighbours.
            let (before, after) = (scores[at - step], scores[at + step]);
            offset += 0.5 * (after - before) / (2.0 * scores[at] - before - after).max(1e-6);
        }
        offset
    });
    CellMatch {
        offset,
        best: scores[at],
        in_place: scores[centre],
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn a_cell_is_found_whatever_its_contrast(
            view in vec(-1.0..1.0f32, 2 * 14 * 14), shift in [0..7usize, 0..7], gain in 0.5..4.0f32,
        ) {
            let view = Field { values: &view, size: [14, 14] };
            let cell: Vec<f32> = view.cell(shift[0], shift[1]).flatten().map(|v| v * gain + 3.0).collect();
            let found = match_cells(Field { values: &cell, size: [CELL; 2] }, view, &[[0, 0]], 3).unwrap()[0];
            prop_assert!(found.best > 0.999);
            prop_assert_eq!(found.offset.map(|offset| (offset + 3.0).round() as usize), shift);
            prop_assert_eq!(found.in_place == found.best, shift == [3, 3]);
        }

        #[test]
        fn cells_outside_the_reference_are_refused(corner in [0..20u32, 0..20]) {
            let field = Field { values: &[0.0; 2 * 12 * 10], size: [12, 10] };
            prop_assert_eq!(match_cells(field, field, &[corner], 0).is_ok(), corner[0] <= 4 && corner[1] <= 2);
        }
    }
}
