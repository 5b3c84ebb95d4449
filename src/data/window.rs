//! Rows held in memory to be shuffled.

use arrayvec::ArrayVec;

use super::fields::Drawn;
use super::{Field, Rows, Stored};
use crate::encode::Format;
use crate::runtime::cpu::prefetch;
use crate::runtime::random::Rng;

/// Rows that are decoded together, while the next as many are fetched into the cache.
const GROUP: usize = 8;

/// Gives out each row that it is given once, in order or at random.
pub struct Window {
    rows: Rows,
    /// The rows not yet drawn are `order[drawn..]`.
    order: Vec<usize>,
    drawn: usize,
    shuffle: bool,
    mirror: bool,
    rng: Rng,
}

impl Window {
    /// With `mirror`, each row is mirrored with probability one half.
    pub fn new(shuffle: bool, mirror: bool, rng: Rng) -> Self {
        Self { rows: Rows::default(), order: Vec::new(), drawn: 0, shuffle, mirror, rng }
    }

    pub fn remaining(&self) -> usize {
        self.order.len() - self.drawn
    }

    /// Adds rows, or none and gives the index of one that is malformed.
    pub fn push(&mut self, stored: &Stored) -> Result<(), usize> {
        if self.drawn > 0 {
            self.order.drain(..std::mem::take(&mut self.drawn));
            self.order.sort_unstable();
            self.rows.keep(&self.order);
            self.order.clear();
        }
        let read = self.rows.read(stored);
        self.order.extend(self.order.len()..self.rows.len());
        read
    }

    /// Chooses the next rows, and gives their place in `order`.
    fn take(&mut self, count: usize) -> std::ops::Range<usize> {
        let taken = self.drawn..self.drawn + count;
        self.drawn = taken.end;
        for i in taken.clone().filter(|_| self.shuffle) {
            let other = self.rng.usize(i..self.order.len());
            self.order.swap(i, other);
        }
        taken
    }

    /// Decodes `count` rows, at most [`Self::remaining`], into an array for each field.
    pub fn draw(&mut self, count: usize, format: Format, out: &mut [(Field, &mut [u8])]) {
        let taken = self.take(count);
        let (order, rows) = (&self.order[taken], &self.rows);
        let ahead = |by: usize| order.get(by * GROUP..).unwrap_or_default().iter().take(GROUP);
        crate::dispatch!(|isa| {
            for (number, group) in order.chunks(GROUP).enumerate() {
                ahead(number + 2).for_each(|&index| prefetch(&rows.offsets[index]));
                for &index in ahead(number + 1) {
                    let (row, weights) = rows.get(index);
                    for offset in [0, size_of_val(row) / 2, size_of_val(row) - 1] {
                        prefetch(weights.as_ptr().wrapping_byte_add(offset / 2));
                        prefetch(std::ptr::from_ref(row).wrapping_byte_add(offset));
                    }
                }
                let drawn: ArrayVec<_, GROUP> = (group.iter().map(|&index| rows.get(index)))
                    .map(|(row, weights)| Drawn {
                        row,
                        weights,
                        mirror: self.mirror && self.rng.bool(),
                    })
                    .collect();
                for (field, out) in &mut *out {
                    let first = number * GROUP * (out.len() / count);
                    field.decode(&drawn, format, &mut out[first..], isa);
                }
            }
        })
    }
}
