//! The items that a scene has not used yet, and the three ways to draw one.

use super::random::Random;
use crate::{
    boxes::closest_aspect,
    error::{Error, Result, require_finite},
};

/// A box is badly served when the best item misses its aspect by more than this share.
const POOR_FIT: f32 = 0.1;

/// The function S of equation 8.
pub enum Similarity {
    /// A product or category for each item. The most similar item is the next of its group, so
    /// that a turntable's views follow one another.
    Groups(Vec<u32>),
    /// A row of unit length for each item. The most similar item has the largest dot product.
    Embeddings { values: Vec<f32>, length: usize },
}

/// What all scenes share. Items are ranked by aspect, so that equation 9 is a binary search.
pub(super) struct Stock {
    items_by_rank: Vec<u32>,
    sorted_aspects: Vec<f32>,
    aspects: Vec<f32>,
    similarity: Similarity,
    next_in_group: Vec<usize>,
}

impl Stock {
    pub fn new(aspects: Vec<f32>, similarity: Similarity) -> Result<Self> {
        let count = aspects.len();
        if count == 0 {
            return Err(Error::Empty {
                name: "the catalog",
            });
        }
        let mut next_in_group = Vec::new();
        match &similarity {
            Similarity::Groups(groups) if groups.len() == count => {
                let mut by_group: Vec<usize> = (0..count).collect();
                by_group.sort_by_key(|&item| groups[item]);
                next_in_group.resize(count, 0);
                for members in by_group.chunk_by(|&a, &b| groups[a] == groups[b]) {
                    for (&item, &next) in members.iter().zip(members.iter().cycle().skip(1)) {
                        next_in_group[item] = next;
                    }
                }
            }
            Similarity::Embeddings { values, length }
                if *length > 0 && values.len() == count * length =>
            {
                require_finite("embeddings", values, *length)?;
            }
            _ => {
                return Err(Error::value(
                    "the similarity",
                    format!("given for {count} items"),
                    "for others",
                ));
            }
        }
        let mut items_by_rank: Vec<u32> = (0..count as u32).collect();
        items_by_rank.sort_by(|&a, &b| aspects[a as usize].total_cmp(&aspects[b as usize]));
        let sorted_aspects = items_by_rank
            .iter()
            .map(|&item| aspects[item as usize])
            .collect();
        Ok(Self {
            items_by_rank,
            sorted_aspects,
            aspects,
            similarity,
            next_in_group,
        })
    }

    pub fn aspect(&self, item: usize) -> f32 {
        self.aspects[item]
    }
}

/// Never empty: it starts over when the last item is taken.
pub(super) struct Pool<'a> {
    stock: &'a Stock,
    /// In order of aspect, then index.
    items: Vec<u32>,
    aspects: Vec<f32>,
}

impl<'a> Pool<'a> {
    pub fn new(stock: &'a Stock) -> Self {
        Self {
            stock,
            items: stock.items_by_rank.clone(),
            aspects: stock.sorted_aspects.clone(),
        }
    }

    pub fn take_any(&mut self, random: &mut Random) -> usize {
        self.take(random.below(self.items.len()))
    }

    /// Equation 9. Items that miss `target` by no more than the best one does, plus `tolerance`
    /// of the target, are equally likely. With no tolerance, ties go to the lowest index.
    ///
    /// Equation 4 may have stretched a box away from every item, and the few most extreme ones
    /// would then fill all such boxes. So where even the best is a poor fit, an item may miss by
    /// as much as `photographed`, the box's aspect in the reference photo, does.
    pub fn take_fitting(
        &mut self,
        target: f32,
        photographed: f32,
        tolerance: f32,
        random: &mut Random,
    ) -> usize {
        let split = self.aspects.partition_point(|&aspect| aspect < target);
        let neighbours = &self.aspects[split.saturating_sub(1)..self.aspects.len().min(split + 1)];
        let best = neighbours[closest_aspect(neighbours, target).unwrap_or(0)];
        let mut miss = (best - target).abs();
        if tolerance > 0.0 && miss > POOR_FIT * target {
            miss = miss.max((photographed - target).abs());
        }
        let allowed = miss + tolerance * target;
        let start = self.aspects[..split].partition_point(|aspect| target - aspect > allowed);
        let end =
            split + self.aspects[split..].partition_point(|aspect| aspect - target <= allowed);
        let at = if tolerance > 0.0 {
            start + random.below(end - start)
        } else {
            (start..end)
                .min_by_key(|&at| self.items[at])
                .unwrap_or(start)
        };
        self.take(at)
    }

    /// Equation 8. A group with no unused member goes round again, so a lone view is repeated.
    pub fn take_similar(&mut self, last: usize) -> usize {
        match &self.stock.similarity {
            Similarity::Groups(_) => {
                let next = &self.stock.next_in_group;
                let round = std::iter::successors(Some(next[last]), |&item| {
                    (item != last).then(|| next[item])
                });
                let unused = round.into_iter().find_map(|item| self.find(item));
                unused.map_or(next[last], |at| self.take(at))
            }
            Similarity::Embeddings { values, length } => {
                let row = |item: usize| &values[item * length..][..*length];
                let scores = self
                    .items
                    .iter()
                    .map(|&item| (dot(row(item as usize), row(last)), item));
                let best = scores
                    .enumerate()
                    .max_by(|(_, a), (_, b)| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
                self.take(best.map_or(0, |(at, _)| at))
            }
        }
    }

    fn find(&self, item: usize) -> Option<usize> {
        let aspects = &self.stock.aspects;
        let order = |&other: &u32| {
            aspects[other as usize]
                .total_cmp(&aspects[item])
                .then(other.cmp(&(item as u32)))
        };
        self.items.binary_search_by(order).ok()
    }

    fn take(&mut self, at: usize) -> usize {
        let item = self.items.remove(at);
        self.aspects.remove(at);
        if self.items.is_empty() {
            *self = Self::new(self.stock);
        }
        item as usize
    }
}

/// Sums in a fixed order that vectorises, so the result is the same on every CPU.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
