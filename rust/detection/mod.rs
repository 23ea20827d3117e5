//! The parts of training and running a detector that grow with the number of items on a shelf.

mod anchors;
mod depthwise;
mod suppression;

pub use anchors::{AnchorGrid, Candidate};
pub use depthwise::{Activation, Depthwise};
pub use suppression::suppress;

use crate::boxes::{Xyxy, size};

fn iou(a: &Xyxy, b: &Xyxy) -> f32 {
    let shared = |axis: usize| (a[axis + 2].min(b[axis + 2]) - a[axis].max(b[axis])).max(0.0);
    let area = |xyxy| size(xyxy).iter().product::<f32>();
    let both = shared(0) * shared(1);
    if both > 0.0 {
        both / (area(a) + area(b) - both)
    } else {
        0.0
    }
}
