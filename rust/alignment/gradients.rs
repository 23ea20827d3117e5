//! The field that cells are matched on.

/// Sobel gradients of all but the outermost pixels. Each is shortened to the root of its length,
/// so that no single edge dominates a cell.
pub fn gradients(grey: &[u8], width: usize) -> Vec<[f32; 2]> {
    if width < 3 {
        return Vec::new();
    }
    let rows: Vec<&[u8]> = grey.chunks_exact(width).collect();
    let mut field = vec![[0.0; 2]; (width - 2) * rows.len().saturating_sub(2)];
    for (target, rows) in field.chunks_exact_mut(width - 2).zip(rows.windows(3)) {
        let [above, level, below] =
            [0, 1, 2].map(|y| [0, 1, 2].map(|x| &rows[y][x..][..target.len()]));
        for (x, gradient) in target.iter_mut().enumerate() {
            let weighted =
                |[a, b, c]: [&[u8]; 3]| i32::from(a[x]) + 2 * i32::from(b[x]) + i32::from(c[x]);
            let column = |at: usize| weighted([above[at], level[at], below[at]]);
            let [across, down] = [column(2) - column(0), weighted(below) - weighted(above)]
                .map(|sum| sum as f32 / 8.0);
            let softening = ((across * across + down * down).sqrt() + 1.0)
                .sqrt()
                .recip();
            *gradient = [across * softening, down * softening];
        }
    }
    field
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ramp_has_one_shortened_gradient() {
        let ramp: Vec<u8> = (0..5)
            .flat_map(|y| (0..6).map(move |x| 9 * x + 12 * y))
            .collect();
        assert_eq!(gradients(&ramp, 6), [[9.0 / 4.0, 12.0 / 4.0]; 4 * 3]);
        assert!(gradients(&ramp, 2).is_empty() && gradients(&ramp, 15).is_empty());
    }
}
