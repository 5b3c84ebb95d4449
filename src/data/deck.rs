//! Stored rows made ready for a [`Window`](super::Window), which any thread can do.

use std::ops::Range;

use super::Rows;
use super::fields::{Derived, Drawn};
use super::targets::{GameFacts, derive};
use crate::runtime::random::Rng;

/// How rows come out of a window.
#[derive(Clone, Copy)]
pub struct Manner {
    pub shuffle: bool,
    /// Each row is mirrored with probability one half.
    pub mirror: bool,
    /// With a `td_lambda`, rows get what they take from their games, which must be given whole.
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
    /// A user's columns, the same in every deck, each with its values end to end.
    pub own: &'a [&'a [u8]],
}

/// Rows in the order in which they will be drawn, so that drawing reads memory in sequence.
#[derive(Default)]
pub struct ShuffledChunk {
    rows: Rows,
    derived: Vec<Derived>,
    own: Vec<Vec<u8>>,
    /// The rows still to be drawn, the next one last.
    pub(super) left: Vec<usize>,
}

impl ShuffledChunk {
    pub fn new(rows: Rows, context: &Context, manner: Manner, rng: &mut Rng) -> Self {
        let mut derived = Vec::new();
        if let Some(lambda) = manner.lambda {
            derive(&rows.rows, context.games, lambda, &mut derived);
        }
        let wanted = context.wanted.clone().unwrap_or(0..usize::MAX);
        let left = (wanted.start..wanted.end.min(rows.len())).rev().collect();
        let own = context.own.iter().map(|values| values.to_vec()).collect();
        let mut deck = Self { rows, derived, own, left };
        if manner.shuffle {
            rng.shuffle(&mut deck.left);
        }
        // An unroll needs a game's rows side by side.
        if manner.shuffle && manner.unroll == 1 { deck.rest(1) } else { deck }
    }

    /// A copy of just the rows that are still needed, in the order of their turn.
    pub(super) fn rest(&self, unroll: usize) -> Self {
        let (mut copied, mut left) = (Vec::with_capacity(self.left.len()), self.left.clone());
        for index in left.iter_mut().rev() {
            let run = self.run_from(std::mem::replace(index, copied.len()), unroll);
            copied.extend(run);
        }
        let own = |column| copied.iter().flat_map(move |&i| self.own(column, i)).copied().collect();
        Self {
            rows: self.rows.select(&copied),
            derived: copied.iter().map_while(|&index| self.derived.get(index)).copied().collect(),
            own: (0..self.own.len()).map(own).collect(),
            left,
        }
    }

    /// The rows from this one on that come out with it.
    #[inline(always)]
    pub(super) fn run_from(&self, index: usize, unroll: usize) -> Range<usize> {
        let after = if unroll == 1 { 0 } else { self.derived[index].rows_after as usize };
        index..index + unroll.min(1 + after)
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize, mirror: bool) -> Drawn<'_> {
        let (row, weights) = self.rows.get(index);
        Drawn { row, weights, derived: self.derived.get(index).unwrap_or(&Derived::NONE), mirror }
    }

    /// A row's value in one of the user's columns.
    pub(super) fn own(&self, column: usize, index: usize) -> &[u8] {
        let width = self.own[column].len() / self.rows.len();
        &self.own[column][index * width..][..width]
    }
}
