//! Greedy non-maximum suppression. Kept boxes are filed in a grid, so a box meets only neighbours.

use super::iou;
use crate::boxes::Xyxy;

const CELLS: usize = 32;

/// The boxes that overlap no better kept box by more than `max_iou`, best first.
pub fn suppress(boxes: &[Xyxy], scores: &[f32], max_iou: f32) -> Vec<usize> {
    let extent = [2, 3].map(|far| boxes.iter().map(|xyxy| xyxy[far]).fold(1.0, f32::max));
    let cells = |xyxy: &Xyxy| {
        let [left, top, right, bottom] = [0, 1, 2, 3]
            .map(|side| ((xyxy[side] / extent[side % 2] * CELLS as f32) as usize).min(CELLS - 1));
        (top..=bottom).flat_map(move |y| (left..=right).map(move |x| y * CELLS + x))
    };
    let mut kept = vec![Vec::<Xyxy>::new(); CELLS * CELLS];
    let mut order: Vec<usize> = (0..boxes.len()).collect();
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    order.retain(|&row| {
        let xyxy = &boxes[row];
        let covered = cells(xyxy).any(|cell| kept[cell].iter().any(|k| iou(k, xyxy) > max_iou));
        if !covered {
            cells(xyxy).for_each(|cell| kept[cell].push(*xyxy));
        }
        !covered
    });
    order
}
