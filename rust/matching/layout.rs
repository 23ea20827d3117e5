//! Codes in the order in which the screening kernels read them.
//!
//! A *word* is four consecutive bytes of a row. Targets stay unsigned and queries are lowered by
//! 128, because the CPU multiplies unsigned by signed bytes. Then
//! `|q - t|^2 = sum(q * q) + sum(t * (t - 256)) - 2 * sum((q - 128) * t)`.

use std::ops::Range;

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
                scatter_words(row, words, |line, word| line.0[lane] = word);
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
    pub words: Vec<[i32; STRIP]>,
    /// `sum(q * q)`
    pub norms: [i32; STRIP],
}

impl Strip {
    /// Takes 1 to [`STRIP`] queries. Unused places repeat the last, which changes no minimum.
    #[inline(always)]
    pub fn load(&mut self, codes: &Codes<'_>, queries: &[usize]) {
        const LOWER_BY_128: i32 = i32::from_le_bytes([0x80; 4]);
        self.words.resize(codes.length.div_ceil(4), [0; STRIP]);
        for place in 0..STRIP {
            let row = codes.row(queries[place.min(queries.len() - 1)]);
            self.norms[place] = sum_of_products(row, 0);
            scatter_words(row, &mut self.words, |words, word| {
                words[place] = word ^ LOWER_BY_128;
            });
        }
    }
}

/// `sum(x * (x - shift))`
#[inline(always)]
fn sum_of_products(row: &[u8], shift: i16) -> i32 {
    let product = |&x: &u8| i32::from(x) * i32::from(i16::from(x) - shift);
    row.iter().map(product).sum()
}

/// Puts each word of `row` in its slot. Zeros complete the last word.
#[inline(always)]
fn scatter_words<T>(row: &[u8], slots: &mut [T], put: impl Fn(&mut T, i32)) {
    let (words, tail) = row.as_chunks();
    for (slot, &word) in slots.iter_mut().zip(words) {
        put(slot, i32::from_le_bytes(word));
    }
    if let Some(slot) = slots.get_mut(words.len()) {
        let word = (tail.iter().rev()).fold(0, |word, &byte| word << 8 | i32::from(byte));
        put(slot, word);
    }
}
