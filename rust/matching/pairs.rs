//! Matches: nearest neighbours that pass the distance, ratio and mutual tests.
//!
//! The mutual test needs no second search of everything. The search from `a` to `b` leaves, for
//! each band of `a`, its least coded distance to each row of `b`, so a match is checked only
//! against the few bands that could hold a nearer row.

use std::ops::Range;

use super::{
    Cpu,
    codes::{Descriptors, Element, Encoded},
    layout::{Line, PANEL},
    search::{Neighbour, Search, search_bands},
};
use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub struct Filters {
    /// The row of `a` must also be the nearest to its row of `b`.
    pub mutual: bool,
    /// The distance must be less than this share of that to the second nearest row of `b`.
    pub ratio: Option<f64>,
    /// The distance must be at most this.
    pub max_distance: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Match {
    pub a: usize,
    pub b: Neighbour,
}

impl Match {
    /// The row of `a` as a neighbour of the row of `b`.
    fn reversed(&self) -> Neighbour {
        Neighbour {
            index: self.a,
            ..self.b
        }
    }
}

impl Filters {
    fn check(self) -> Result<()> {
        if let Some(ratio) = self.ratio.filter(|&ratio| !(ratio > 0.0 && ratio <= 1.0)) {
            return Err(Error::value("ratio", "above 0 and at most 1", ratio));
        }
        match self.max_distance {
            Some(limit) if limit < 0.0 || limit.is_nan() => {
                Err(Error::value("max_distance", "at least 0", limit))
            }
            _ => Ok(()),
        }
    }

    fn accept(self, nearest: &[Neighbour]) -> bool {
        let distance = nearest[0].distance();
        let mut runner_up = self.ratio.zip(nearest.get(1)).into_iter();
        runner_up.all(|(ratio, second)| distance < ratio * second.distance())
            && self.max_distance.is_none_or(|limit| distance <= limit)
    }
}

/// The matches in the order of the rows of `a`.
pub fn match_descriptors<T: Element>(
    descriptors: Descriptors<'_, T>,
    filters: Filters,
    cpu: Cpu,
) -> Result<Vec<Match>> {
    filters.check()?;
    let encoded = T::encode(descriptors, cpu)?;
    let k = (1 + usize::from(filters.ratio.is_some())).min(encoded.b.rows());
    let keep = |rows, minima| filters.mutual.then_some(Band { rows, minima });
    let (neighbours, bands) = search_bands(&encoded, k, cpu, keep)?;
    let mut matches: Vec<Match> = (neighbours.chunks(k.max(1)).enumerate())
        .filter(|(_, nearest)| filters.accept(nearest))
        .map(|(a, nearest)| Match { a, b: nearest[0] })
        .collect();
    if filters.mutual {
        let bands: Vec<Band> = bands.into_iter().flatten().collect();
        keep_mutual(&mut matches, &bands, &encoded, cpu);
    }
    Ok(matches)
}

struct Band {
    rows: Range<usize>,
    minima: Vec<Line>,
}

impl Band {
    fn least_coded_distance(&self, row_of_b: usize) -> i32 {
        self.minima[row_of_b / PANEL].0[row_of_b % PANEL]
    }
}

fn keep_mutual(matches: &mut Vec<Match>, bands: &[Band], encoded: &Encoded<'_>, cpu: Cpu) {
    let rounding = encoded.rounding;
    // The nearest row of `a` that is known for each row of `b`.
    let mut nearest = vec![Neighbour::NONE; encoded.b.rows()];
    for found in matches.iter() {
        keep_nearer(&mut nearest[found.b.index], found.reversed());
    }
    matches.retain(|found| {
        let coded = (bands.iter()).map(|band| band.least_coded_distance(found.b.index));
        nearest[found.b.index] == found.reversed()
            && found.b.squared_distance <= rounding.true_limit(coded.fold(i32::MAX, i32::min))
    });

    let limits: Vec<(usize, i32)> = (matches.iter())
        .map(|found| {
            (
                found.b.index,
                rounding.coded_limit(found.b.squared_distance),
            )
        })
        .collect();
    let search = Search {
        queries: &encoded.b,
        targets: &encoded.a,
        rounding,
        simd: cpu.simd,
    };
    let rivals = cpu.threads.map(bands.iter(), |band| {
        let contested: Vec<usize> = (limits.iter())
            .filter(|&&(row, limit)| band.least_coded_distance(row) <= limit)
            .map(|&(row, _)| row)
            .collect();
        let mut best: Vec<Neighbour> = contested.iter().map(|&row| nearest[row]).collect();
        if !contested.is_empty() {
            let blocks = search.split(band.rows.clone());
            let blocks: Vec<_> = blocks.map(|rows| search.pack(rows)).collect();
            search.improve(&contested, &blocks, &mut best);
        }
        contested.into_iter().zip(best)
    });
    for (row, rival) in rivals.into_iter().flatten() {
        keep_nearer(&mut nearest[row], rival);
    }
    matches.retain(|found| nearest[found.b.index] == found.reversed());
}

fn keep_nearer(known: &mut Neighbour, other: Neighbour) {
    if other < *known {
        *known = other;
    }
}
