//! The matcher against a search that measures every pair.

use proptest::{collection::vec, prelude::*};

use super::*;
use crate::testing::seeded;

fn ranked<T: Copy + Into<f64>>(query: &[T], targets: &[T]) -> Vec<Neighbour> {
    let neighbour = |(index, target): (usize, &[T])| Neighbour {
        squared_distance: (query.iter().zip(target))
            .map(|(&x, &y)| (x.into() - y.into()).powi(2))
            .sum(),
        index,
    };
    let rows = targets.chunks(query.len()).enumerate();
    let mut all: Vec<Neighbour> = rows.map(neighbour).collect();
    all.sort_by(|x, y| x.partial_cmp(y).unwrap());
    all
}

fn check<T: Element + Into<f64>>(a: &[T], b: &[T], length: usize, k: usize) {
    let forward: Vec<_> = a.chunks(length).map(|row| ranked(row, b)).collect();
    let backward: Vec<_> = b.chunks(length).map(|row| ranked(row, a)).collect();
    let nearest: Vec<_> = (forward.iter().flat_map(|all| all.iter().take(k).copied())).collect();
    let mutual: Vec<_> = (forward.iter().enumerate())
        .filter_map(|(a, all)| all.first().map(|&b| Match { a, b }))
        .filter(|found| backward[found.b.index][0].index == found.a)
        .collect();

    let descriptors = Descriptors { a, b, length };
    let filters = Filters {
        mutual: true,
        ratio: None,
        max_distance: None,
    };
    for simd in Simd::available() {
        for threads in [Threads::ONE, Threads::ALL] {
            let cpu = Cpu { simd, threads };
            assert_eq!(nearest_descriptors(descriptors, k, cpu).unwrap(), nearest);
            assert_eq!(
                match_descriptors(descriptors, filters, cpu).unwrap(),
                mutual
            );
        }
    }
}

fn sets<S: Strategy + Clone>(
    value: S,
) -> impl Strategy<Value = (Vec<S::Value>, Vec<S::Value>, usize)> {
    (0..150_usize, 0..150_usize, 1..40_usize).prop_flat_map(move |(n, m, length)| {
        let rows = |count: usize| vec(value.clone(), count * length);
        (rows(n), rows(m), Just(length))
    })
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn bytes((a, b, length) in sets(any::<u8>()), k in 1..20_usize) {
        check(&a, &b, length, k);
    }

    #[test]
    fn bytes_full_of_ties((a, b, length) in sets(254..=255_u8), k in 1..20_usize) {
        check(&a, &b, length, k);
    }

    // Whole numbers keep every sum exact, in whatever order it is taken.
    #[test]
    fn floats((a, b, length) in sets(any::<i16>().prop_map(f32::from)), k in 1..20_usize) {
        check(&a, &b, length, k);
    }

    #[test]
    fn floats_that_differ_by_about_a_code_step(
        (mut a, b, length) in sets(any::<i8>().prop_map(f32::from)),
        outlier in 5_000..100_000_i32,
        k in 1..20_usize,
    ) {
        a.extend(vec![outlier as f32; length]);
        check(&a, &b, length, k);
    }
}

#[test]
fn the_farthest_rows_do_not_overflow() {
    for length in [16_512, 16_513, 70_000] {
        let rows = [vec![0_u8; length], vec![255; length]].concat();
        check(&rows, &rows, length, 2);
    }
}

#[test]
fn boxes_are_half_open() {
    let points = [[0.0, 0.0], [2.0, 1.0], [1.0, 2.0], [3.5, 1.5]];
    let xyxy = [
        [0.0, 0.0, 2.0, 2.0],
        [2.0, 0.0, 4.0, 2.0],
        [4.0, 4.0, 0.0, 0.0],
    ];
    assert_eq!(count_in_boxes(&points, &xyxy), Ok(vec![1, 2, 0]));
}
