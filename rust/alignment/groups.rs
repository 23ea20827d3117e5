//! Groups of matches that could show one copy of a part.
//!
//! A match with a scale and an angle predicts where its neighbours fall. Two or three that agree
//! are then evidence, where RANSAC would need many more, and each copy of a part gets its own group.

/// Keypoints miss by about this many pixels,
const SLACK: f32 = 3.0;
/// and a prediction by this share of its length, for perspective and errors in scale and angle.
const DRIFT: f32 = 0.3;
/// Relative difference allowed between two matches' scale and turn.
const MISMATCH: f32 = 0.5;

#[derive(Debug, Clone, Copy)]
pub struct OrientedMatch {
    pub from: [f32; 2],
    pub to: [f32; 2],
    /// Scale and rotation, as a complex number.
    pub turn: [f32; 2],
}

fn minus(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0] - b[0], a[1] - b[1]]
}

fn squared(a: [f32; 2]) -> f32 {
    a[0] * a[0] + a[1] * a[1]
}

impl OrientedMatch {
    fn predicts(&self, other: &Self) -> bool {
        let ([x, y], [re, im]) = (minus(other.from, self.from), self.turn);
        let step = [re * x - im * y, im * x + re * y];
        let miss = squared(minus(minus(other.to, self.to), step));
        let smaller = squared(self.turn).min(squared(other.turn));
        (miss <= SLACK * SLACK + DRIFT * DRIFT * squared(step))
            & (squared(minus(self.turn, other.turn)) <= MISMATCH * MISMATCH * smaller)
    }
}

/// Up to `limit` disjoint groups of at least `smallest` matches, largest first. Each starts with
/// the match that predicts the others.
pub fn agreeing_groups(matches: &[OrientedMatch], smallest: usize, limit: usize) -> Vec<Vec<u32>> {
    let mut support: Vec<usize> = matches
        .iter()
        .map(|seed| matches.iter().filter(|other| seed.predicts(other)).count())
        .collect();
    let mut taken = vec![false; matches.len()];
    let mut groups = Vec::new();
    while groups.len() < limit {
        let free = || (0..matches.len()).filter(|&at| !taken[at]);
        let Some(seed) = free()
            .rev()
            .max_by_key(|&at| support[at])
            .filter(|&at| support[at] >= smallest)
        else {
            break;
        };
        let others = free().filter(|&at| at != seed && matches[seed].predicts(&matches[at]));
        let group: Vec<usize> = std::iter::once(seed).chain(others).collect();
        for &member in &group {
            taken[member] = true;
            for (count, other) in support.iter_mut().zip(matches) {
                *count -= usize::from(other.predicts(&matches[member]));
            }
        }
        groups.push(group.into_iter().map(|at| at as u32).collect());
    }
    groups
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(50))]

        #[test]
        fn each_copy_gets_its_own_group(points in vec([0.0..100.0f32, 0.0..100.0], 4..30)) {
            let moved = points.iter().map(|&[x, y]| OrientedMatch { from: [x, y], to: [x + 500.0, y], turn: [1.0, 0.0] });
            let turned = points.iter().skip(1).map(|&[x, y]| OrientedMatch { from: [x, y], to: [-2.0 * y, 2.0 * x], turn: [0.0, 2.0] });
            let count = points.len() as u32;
            let groups = agreeing_groups(&moved.chain(turned).collect::<Vec<_>>(), 2, 9);
            prop_assert_eq!(groups, [Vec::from_iter(0..count), Vec::from_iter(count..2 * count - 1)]);
        }

        #[test]
        fn any_numbers_give_disjoint_groups(rows in vec([prop::num::f32::ANY; 6], 0..20)) {
            let matches: Vec<_> = rows.iter().map(|r| OrientedMatch { from: [r[0], r[1]], to: [r[2], r[3]], turn: [r[4], r[5]] }).collect();
            let mut members = agreeing_groups(&matches, 0, 99).concat();
            members.sort_unstable();
            prop_assert_eq!(members, Vec::from_iter(0..rows.len() as u32));
        }
    }
}
