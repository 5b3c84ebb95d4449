//! Rows held in memory to be shuffled.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::fields::{Derived, Drawn};
use super::targets::{GameFacts, derive};
use super::{Field, Rows, Stored};
use crate::encode::Format;
use crate::network::Example;
use crate::runtime::cpu::{Isa, prefetch};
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

/// How rows come out of a window.
#[derive(Clone, Copy)]
pub struct Manner {
    pub shuffle: bool,
    /// Each row is mirrored with probability one half.
    pub mirror: bool,
    /// With a `td_lambda`, rows get what they take from their games, which must be pushed whole.
    pub lambda: Option<f32>,
    /// How many consecutive rows come out for each that is drawn. More than one needs `lambda`.
    pub unroll: usize,
}

/// What comes with stored rows.
#[derive(Default)]
pub struct Context<'a> {
    /// Those that are to be drawn, if not all.
    pub wanted: Option<Range<usize>>,
    pub games: &'a [GameFacts],
    /// A user's columns, the same in every push, each with its values end to end.
    pub own: &'a [&'a [u8]],
}

/// Gives out each row that it is given once, in order or at random.
pub struct Window {
    rows: Rows,
    derived: Vec<Derived>,
    own: Vec<Vec<u8>>,
    /// The rows not yet drawn are `order[drawn..]`.
    order: Vec<usize>,
    drawn: usize,
    manner: Manner,
    rng: Rng,
}

impl Window {
    pub fn new(manner: Manner, rng: Rng) -> Self {
        let (rows, derived, own) = (Rows::default(), Vec::new(), Vec::new());
        Self { rows, derived, own, order: Vec::new(), drawn: 0, manner, rng }
    }

    pub fn remaining(&self) -> usize {
        self.order.len() - self.drawn
    }

    /// The rows from this one on that come out with it.
    #[inline(always)]
    fn run_from(&self, index: usize) -> Range<usize> {
        let most = self.manner.unroll - 1;
        let after = if most == 0 { 0 } else { most.min(self.derived[index].rows_after as usize) };
        index..index + 1 + after
    }

    /// Adds rows, or none and gives the index of one that is malformed.
    pub fn push(&mut self, stored: &Stored, context: &Context) -> Result<(), usize> {
        if self.drawn > 0 {
            self.drop_drawn();
        }
        let before = self.rows.len();
        self.rows.read(stored)?;
        if let Some(lambda) = self.manner.lambda {
            derive(&self.rows.rows[before..], context.games, lambda, &mut self.derived);
        }
        self.own.resize(context.own.len(), Vec::new());
        self.own.iter_mut().zip(context.own).for_each(|(all, new)| all.extend(*new));
        let wanted = context.wanted.clone().unwrap_or(0..usize::MAX);
        self.order.extend((before..self.rows.len()).take(wanted.end).skip(wanted.start));
        Ok(())
    }

    fn drop_drawn(&mut self) {
        self.order.drain(..std::mem::take(&mut self.drawn));
        self.order.sort_unstable();
        let mut kept = Vec::<usize>::new();
        for place in 0..self.order.len() {
            let (run, end) = (self.run_from(self.order[place]), kept.last().map_or(0, |i| i + 1));
            self.order[place] = kept.len() - end.saturating_sub(run.start);
            kept.extend(run.start.max(end)..run.end);
        }
        for values in &mut self.own {
            let width = values.len() / self.rows.len();
            *values = kept.iter().flat_map(|i| &values[i * width..][..width]).copied().collect();
        }
        let derived: Vec<_> = kept.iter().filter_map(|&i| self.derived.get(i).copied()).collect();
        self.derived.clone_from(&derived);
        self.rows.keep(&kept);
    }

    /// Chooses the next rows, and gives their place in `order`.
    fn take(&mut self, count: usize) -> Range<usize> {
        let taken = self.drawn..self.drawn + count;
        self.drawn = taken.end;
        for i in taken.clone().filter(|_| self.manner.shuffle) {
            let other = self.rng.usize(i..self.order.len());
            self.order.swap(i, other);
        }
        taken
    }

    /// Takes `count` rows, at most [`Self::remaining`], as examples by their index. The manner
    /// must have a `lambda`.
    pub fn examples(&mut self, count: usize) -> impl Fn(usize) -> Example + Sync {
        let taken = self.take(count);
        let (order, rows, derived) = (&self.order[taken], &self.rows, &self.derived);
        move |index| {
            if let (Some(&near), Some(&far)) = (order.get(index + 1), order.get(index + 2)) {
                prefetch(&rows.offsets[far]);
                prefetch(&derived[near].td_value);
                fetch(rows, near);
            }
            let (row, weights) = rows.get(order[index]);
            Drawn { row, weights, derived: &derived[order[index]], mirror: false }.example()
        }
    }

    /// Decodes `count` rows, at most [`Self::remaining`], into an array for each field and each of
    /// the user's columns. What an unroll has past the end of a game is zero.
    pub fn draw(
        &mut self,
        count: usize,
        format: Format,
        out: &mut [(Field, &mut [u8])],
        own: &mut [&mut [u8]],
    ) {
        let (taken, Manner { unroll, mirror, .. }) = (self.take(count), self.manner);
        let (mut picks, mut gaps) = (Vec::with_capacity(count * unroll), Vec::new());
        for place in taken {
            let (run, mirror) = (self.run_from(self.order[place]), mirror && self.rng.bool());
            gaps.extend(picks.len() + run.len()..picks.len() + unroll);
            picks.extend((0..unroll).map(|k| ((run.start + k).min(run.end - 1), mirror)));
        }
        crate::dispatch!(|isa| self.decode(&picks, format, out, isa));
        for (values, out) in self.own.iter().zip(&mut *own) {
            let width = values.len() / self.rows.len().max(1);
            for (&(index, _), out) in picks.iter().zip(out.chunks_exact_mut(width.max(1))) {
                out.copy_from_slice(&values[index * width..][..width]);
            }
        }
        let fields = out.iter_mut().map(|(_, out)| &mut **out);
        for out in fields.chain(own.iter_mut().map(|out| &mut **out)) {
            let width = out.len() / picks.len().max(1);
            gaps.iter().for_each(|gap| out[gap * width..][..width].fill(0));
        }
    }

    #[inline(always)]
    fn decode(
        &self,
        picks: &[(usize, bool)],
        format: Format,
        out: &mut [(Field, &mut [u8])],
        isa: impl Isa,
    ) {
        let (rows, none) = (&self.rows, Derived::default());
        let ahead = |by: usize| picks.get(by * GROUP..).unwrap_or_default().iter().take(GROUP);
        for (number, group) in picks.chunks(GROUP).enumerate() {
            ahead(number + 2).for_each(|&(index, _)| prefetch(&rows.offsets[index]));
            for &(index, _) in ahead(number + 1) {
                fetch(rows, index);
                self.derived.get(index).into_iter().for_each(|derived| prefetch(&derived.td_value));
            }
            let drawn: ArrayVec<_, GROUP> = (group.iter())
                .map(|&(index, mirror)| {
                    let ((row, weights), derived) = (rows.get(index), self.derived.get(index));
                    Drawn { row, weights, derived: derived.unwrap_or(&none), mirror }
                })
                .collect();
            for (field, out) in &mut *out {
                let first = number * GROUP * (out.len() / picks.len());
                field.decode(&drawn, format, &mut out[first..], isa);
            }
        }
    }
}
