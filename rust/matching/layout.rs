//! Codes in the order in which the screening kernels read them.
//!
//! A *word* is four consecutive bytes of a row. Targets stay unsigned and queries are lowered by
//! 128, because the CPU multiplies unsigned by signed bytes. Then
//! `|q - t|^2 = sum(q * q) + sum(t * (t - 256)) - 2 * sum((q - 128) * t)`.
//! On very long rows the terms wrap around, but the result fits, so it is still right.

use std::ops::Range;

use bytemuck::{bytes_of_mut, cast_slice_mut};

use super::codes::{Codes, MAX_CODED};

/// Targets in a panel.
pub const PANEL: usize = 32;
/// Queries in a strip.
pub const STRIP: usize = 8;

/// One value for each target of a panel.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line(pub [i32; PANEL]);

/// Consecutive targets, few enough to stay in the second-level cache.
pub struct Block {
    pub targets: Range<usize>,
    /// For each panel, a line of `sum(t * (t - 256))` and then a line for each word.
    lines: Vec<Line>,
    lines_per_panel: usize,
}

impl Block {
    /// How many targets of this length make a block.
    pub fn capacity(length: usize) -> usize {
        ((512 << 10) / length)
            .clamp(1, 4096)
            .next_multiple_of(PANEL)
    }

    #[inline(always)]
    pub fn pack(codes: &Codes<'_>, targets: Range<usize>) -> Self {
        let lines_per_panel = 1 + codes.length.div_ceil(4);
        let mut lines = Vec::with_capacity(targets.len().div_ceil(PANEL) * lines_per_panel);
        for first in targets.clone().step_by(PANEL) {
            let start = lines.len();
            lines.push(Line([MAX_CODED + 1; PANEL])); // puts unused lanes out of reach
            lines.resize(start + lines_per_panel, Line([0; PANEL]));
            let (offsets, words) = lines[start..].split_at_mut(1);
            for (lane, target) in (first..targets.end).take(PANEL).enumerate() {
                let row = codes.row(target);
                offsets[0].0[lane] = sum_of_products(row, 256);
                let (whole, tail) = row.as_chunks();
                for (line, &word) in words.iter_mut().zip(whole) {
                    line.0[lane] = i32::from_ne_bytes(word);
                }
                if let Some(line) = words.get_mut(whole.len()) {
                    bytes_of_mut(&mut line.0[lane])[..tail.len()].copy_from_slice(tail);
                }
            }
        }
        Self {
            targets,
            lines,
            lines_per_panel,
        }
    }

    /// The offsets and the words of each panel.
    #[inline(always)]
    pub fn panels(&self) -> impl ExactSizeIterator<Item = (&Line, &[Line])> {
        let panels = self.lines.chunks_exact(self.lines_per_panel);
        panels.map(|lines| (&lines[0], &lines[1..]))
    }
}

/// The queries that are screened together.
#[derive(Default)]
pub struct Strip {
    words: [Vec<i32>; STRIP],
    /// `sum(q * q)`
    pub norms: [i32; STRIP],
}

impl Strip {
    /// The words of each query, cut to one length so that the kernels need no bounds checks.
    #[inline(always)]
    pub fn queries(&self) -> [&[i32]; STRIP] {
        let mut queries = [&[][..]; STRIP];
        for (query, words) in queries.iter_mut().zip(&self.words) {
            *query = &words[..self.words[0].len()];
        }
        queries
    }

    /// Takes 1 to [`STRIP`] queries. Unused places repeat the last, which changes no minimum.
    #[inline(always)]
    pub fn load(&mut self, codes: &Codes<'_>, queries: &[usize]) {
        for (place, words) in self.words.iter_mut().enumerate() {
            let row = codes.row(queries[place.min(queries.len() - 1)]);
            self.norms[place] = sum_of_products(row, 0);
            words.resize(row.len().div_ceil(4), 0);
            for (lowered, &byte) in cast_slice_mut::<_, u8>(words).iter_mut().zip(row) {
                *lowered = byte.wrapping_sub(128);
            }
        }
    }
}

/// `sum(x * (x - shift))`
#[inline(always)]
fn sum_of_products(row: &[u8], shift: i16) -> i32 {
    let product = |&x: &u8| i32::from(x) * i32::from(i16::from(x) - shift);
    row.iter().map(product).fold(0, i32::wrapping_add)
}
