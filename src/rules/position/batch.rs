//! Taking one step in each of many positions at once.
//!
//! The rules for a step have no branches. With the positions laid out as a structure of arrays, the
//! compiler vectorises that same code over several of them at a time.

use super::Position;
use crate::rules::{ActionSet, Color, Pieces, Square, Step};

/// Twelve arrays, each with a word for each lane. Before [`Self::step`] the first six hold the
/// positions and their steps, and afterwards all twelve hold the results.
pub struct PositionBatch([[u64; Self::LANES]; 12]);

impl PositionBatch {
    pub const LANES: usize = 64;
    pub const EMPTY: Self = Self([[0; Self::LANES]; 12]);

    /// Puts a position and its step in a lane. The step must be possible, and not the turn's
    /// fourth.
    #[inline(always)]
    pub fn put(&mut self, lane: usize, position: &Position, step: Step) {
        let ([own, a, b, c], vacated) = (position.pieces.words(), position.vacated.index() as u8);
        let bytes = u32::from_le_bytes([step.0, vacated, position.used, 0]).into();
        self.set(lane % Self::LANES, [own, a, b, c, position.followers, bytes]);
    }

    #[inline(always)]
    fn set<const N: usize>(&mut self, lane: usize, words: [u64; N]) {
        self.0.iter_mut().zip(words).for_each(|(column, word)| column[lane] = word);
    }

    /// Takes the steps of the first `count` lanes.
    #[inline(always)]
    pub fn step(&mut self, count: usize) {
        for lane in 0..count.next_multiple_of(8).min(Self::LANES) {
            let word = |index: usize| self.0[index][lane];
            let pieces = Pieces::of_words([word(0), word(1), word(2), word(3)]);
            let mut next = Position {
                followers: word(4),
                vacated: Square::new((word(5) >> 8) as u8),
                used: (word(5) >> 16) as u8 & 3,
                in_setup: false,
                ..Position::setting_up(pieces, Color::Gold)
            };
            next.slide(Step(word(5) as u8));
            next.update_movers();
            let ([own, a, b, c], [n, e, s, w, _]) =
                (next.pieces.words(), *next.possible_actions().words());
            let Position { followers, pushing, frozen, movers, .. } = next;
            self.set(lane, [own, a, b, c, followers, pushing.into(), frozen, movers, n, e, s, w]);
        }
    }

    /// Writes a lane's result back to the position that was [put](Self::put) there, and returns its
    /// possible actions.
    #[inline(always)]
    pub fn take(&self, lane: usize, position: &mut Position, step: Step) -> ActionSet {
        let word = |index: usize| self.0[index][lane % Self::LANES];
        position.pieces = Pieces::of_words([word(0), word(1), word(2), word(3)]);
        (position.followers, position.pushing) = (word(4), word(5) != 0);
        (position.frozen, position.movers) = (word(6), word(7));
        position.record_step(step);
        ActionSet::from_steps([word(8), word(9), word(10), word(11)], !position.pushing)
    }
}
