//! Chunks of stored rows, shuffled for a [`Window`](super::Window). Any thread can prepare one.

use std::ops::Range;

use super::derived::{Derived, GameFacts, derive};
use super::fields::{Field, Sample};
use super::{RowHistory, Rows};
use crate::runtime::random::Rng;

/// How a window samples its rows.
#[derive(Clone, Copy)]
pub struct SamplerConfig {
    pub shuffle: bool,
    /// Each row is mirrored with probability one half.
    pub mirror: bool,
    /// The lambda of the value target. If it is set, rows get their [`Derived`] targets, and chunks
    /// must hold whole games.
    pub lambda: Option<f32>,
    /// How many consecutive rows of a game make up one sample. More than one needs `lambda`.
    pub unroll: usize,
}

impl SamplerConfig {
    /// The configuration of a window that decodes these fields. Deriving targets takes time, so it
    /// is done only for a derived field or an unroll.
    pub fn new(
        fields: &[Field],
        shuffle: bool,
        mirror: bool,
        td_lambda: f32,
        unroll: usize,
    ) -> Self {
        let derives = unroll > 1 || fields.iter().any(|field| field.is_derived());
        Self { shuffle, mirror, lambda: derives.then_some(td_lambda), unroll: unroll.max(1) }
    }
}

/// What a chunk needs besides its rows.
#[derive(Default)]
pub struct ChunkExtras<'a> {
    /// The range of rows to draw, if not all. The others only complete their games.
    pub wanted: Option<Range<usize>>,
    /// How many of those to draw, if only some. With a shuffle they are a random sample.
    pub sampled: Option<usize>,
    pub games: &'a [GameFacts],
    /// One for each row, if boards are to be drawn.
    pub histories: &'a [RowHistory],
    /// The user's own columns, each with its values end to end. Every chunk has the same ones.
    pub own: &'a [&'a [u8]],
}

/// Rows in the order in which they will be drawn, so that drawing reads memory in sequence.
#[derive(Default)]
pub struct ShuffledChunk {
    rows: Rows,
    derived: Vec<Derived>,
    pub(super) histories: Vec<RowHistory>,
    own: Vec<Vec<u8>>,
    /// The indices of the rows still to be drawn, the next one last.
    pub(super) pending: Vec<usize>,
}

impl ShuffledChunk {
    pub fn new(rows: Rows, extras: &ChunkExtras, config: SamplerConfig, rng: &mut Rng) -> Self {
        let derived = match config.lambda {
            Some(lambda) => derive(&rows.rows, extras.games, lambda),
            None => Vec::new(),
        };
        let wanted = extras.wanted.clone().unwrap_or(0..usize::MAX);
        let pending = (wanted.start..wanted.end.min(rows.len())).rev().collect();
        let own = extras.own.iter().map(|values| values.to_vec()).collect();
        let mut chunk = Self { rows, derived, histories: extras.histories.to_vec(), own, pending };
        if config.shuffle {
            rng.shuffle(&mut chunk.pending);
        }
        chunk.pending.truncate(extras.sampled.unwrap_or(usize::MAX));
        // Compacting puts the rows in drawing order, but an unroll needs them in game order.
        if config.shuffle && config.unroll == 1 { chunk.compacted(1) } else { chunk }
    }

    /// A copy with only the rows that are still needed, in the order in which they will be drawn.
    pub(super) fn compacted(&self, unroll: usize) -> Self {
        let mut copied = Vec::with_capacity(self.pending.len());
        let mut pending = self.pending.clone();
        for index in pending.iter_mut().rev() {
            let run = self.unroll_from(std::mem::replace(index, copied.len()), unroll);
            copied.extend(run);
        }
        let own = |column| copied.iter().flat_map(move |&i| self.own(column, i)).copied().collect();
        Self {
            rows: self.rows.select(&copied),
            derived: copied.iter().map_while(|&index| self.derived.get(index)).copied().collect(),
            histories: copied
                .iter()
                .map_while(|&index| self.histories.get(index))
                .cloned()
                .collect(),
            own: (0..self.own.len()).map(own).collect(),
            pending,
        }
    }

    /// The rows of the unroll that begins at `index`. It stops at the end of the game.
    #[inline(always)]
    pub(super) fn unroll_from(&self, index: usize, unroll: usize) -> Range<usize> {
        let after = if unroll == 1 { 0 } else { self.derived[index].rows_after as usize };
        index..index + unroll.min(1 + after)
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize, mirror: bool) -> Sample<'_> {
        let (row, stored_policy) = self.rows.get(index);
        Sample {
            row,
            stored_policy,
            derived: self.derived.get(index).unwrap_or(&Derived::NONE),
            mirror,
        }
    }

    /// A row's value in one of the user's columns.
    pub(super) fn own(&self, column: usize, index: usize) -> &[u8] {
        let width = self.own[column].len() / self.rows.len();
        &self.own[column][index * width..][..width]
    }
}
