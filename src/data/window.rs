//! Rows held in memory to be shuffled.

use arrayvec::ArrayVec;

use super::fields::Drawn;
use super::targets::blend_values;
use super::{Field, Rows, Stored};
use crate::encode::Format;
use crate::network::Example;
use crate::runtime::cpu::prefetch;
use crate::runtime::random::Rng;

/// Rows that are decoded together, while the next as many are fetched into the cache.
const GROUP: usize = 8;

#[inline(always)]
fn fetch(rows: &Rows, index: usize) {
    let (row, weights) = rows.get(index);
    for offset in [0, size_of_val(row) / 2, size_of_val(row) - 1] {
        prefetch(weights.as_ptr().wrapping_byte_add(offset / 2));
        prefetch(std::ptr::from_ref(row).wrapping_byte_add(offset));
    }
}

/// Gives out each row that it is given once, in order or at random.
pub struct Window {
    rows: Rows,
    /// For each row, the value that the native network learns.
    targets: Vec<f32>,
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
        let (rows, targets) = (Rows::default(), Vec::new());
        Self { rows, targets, order: Vec::new(), drawn: 0, shuffle, mirror, rng }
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
            self.targets = self.order.drain(..).map(|index| self.targets[index]).collect();
        }
        let read = self.rows.read(stored);
        blend_values(&self.rows.rows[self.targets.len()..], &mut self.targets);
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

    /// Takes `count` rows, at most [`Self::remaining`], as examples by their index. They are right
    /// if whole games were pushed.
    pub fn examples(&mut self, count: usize) -> impl Fn(usize) -> Example + Sync {
        let taken = self.take(count);
        let (order, rows, targets) = (&self.order[taken], &self.rows, &self.targets);
        move |index| {
            if let (Some(&near), Some(&far)) = (order.get(index + 1), order.get(index + 2)) {
                prefetch(&rows.offsets[far]);
                prefetch(&targets[near]);
                fetch(rows, near);
            }
            let (row, weights) = rows.get(order[index]);
            Drawn { row, weights, mirror: false }.example(targets[order[index]])
        }
    }

    /// Decodes `count` rows, at most [`Self::remaining`], into an array for each field.
    pub fn draw(&mut self, count: usize, format: Format, out: &mut [(Field, &mut [u8])]) {
        let taken = self.take(count);
        let (order, rows) = (&self.order[taken], &self.rows);
        let ahead = |by: usize| order.get(by * GROUP..).unwrap_or_default().iter().take(GROUP);
        crate::dispatch!(|isa| {
            for (number, group) in order.chunks(GROUP).enumerate() {
                ahead(number + 2).for_each(|&index| prefetch(&rows.offsets[index]));
                ahead(number + 1).for_each(|&index| fetch(rows, index));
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
