//! Finding where a part lies in a photo: `groups` proposes places, and `cells` refines them.

mod cells;
mod gradients;
mod groups;

pub use cells::{CELL, CellMatch, Field, match_cells};
pub use gradients::gradients;
pub use groups::{OrientedMatch, agreeing_groups};
