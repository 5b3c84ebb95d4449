//! How a game ends.

use super::bits::{GOAL_ROW, row};
use super::{ActionSet, Color, Pieces, Position};

/// Why a game ended. The rules decide the first three, and the others come from limits and from
/// records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Termination {
    Goal,
    Elimination,
    Immobilization,
    /// A turn limit was reached, and the score rule decided.
    Score,
    Time,
    Resignation,
    IllegalMove,
    Forfeit,
    Abandoned,
    /// A third repetition was played and lost, as it could be before July 2008.
    Repetition,
    /// Neither side had a rabbit, which drew a game before July 2008.
    NoRabbits,
    Unknown,
}

impl Termination {
    const NAMES: [(Self, &str); 12] = [
        (Self::Goal, "goal"),
        (Self::Elimination, "elimination"),
        (Self::Immobilization, "immobilization"),
        (Self::Score, "score"),
        (Self::Time, "time"),
        (Self::Resignation, "resignation"),
        (Self::IllegalMove, "illegal_move"),
        (Self::Forfeit, "forfeit"),
        (Self::Abandoned, "abandoned"),
        (Self::Repetition, "repetition"),
        (Self::NoRabbits, "no_rabbits"),
        (Self::Unknown, "unknown"),
    ];

    pub const fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// Inverts `self as usize`.
    pub fn numbered(number: usize) -> Option<Self> {
        Self::NAMES.get(number).map(|entry| entry.0)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.into_iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub winner: Color,
    pub termination: Termination,
}

impl Outcome {
    /// 1 if `side` won, otherwise -1.
    #[inline(always)]
    pub fn value_for(self, side: Color) -> f32 {
        if self.winner == side { 1.0 } else { -1.0 }
    }
}

impl Position {
    /// The legal actions and the outcome. There are legal actions exactly when there is no outcome.
    #[inline(always)]
    pub fn judge(&self, banned: &[Pieces]) -> (ActionSet, Option<Outcome>) {
        let legal = self.legal_actions(banned);
        if self.used() > 0 || self.in_setup() {
            return (legal, None);
        }
        let (ours, theirs) = (self.pieces().own_rabbits(), self.pieces().enemy_rabbits());
        let (winner, termination) = if theirs & row(0) != 0 {
            (!self.side(), Termination::Goal)
        } else if ours & GOAL_ROW != 0 {
            (self.side(), Termination::Goal)
        } else if ours == 0 {
            (!self.side(), Termination::Elimination)
        } else if theirs == 0 {
            (self.side(), Termination::Elimination)
        } else if legal.is_empty() {
            (!self.side(), Termination::Immobilization)
        } else {
            return (legal, None);
        };
        (ActionSet::EMPTY, Some(Outcome { winner, termination }))
    }

    /// The side with more pieces, for the score rule. Nobody leads during set-up.
    #[inline(always)]
    pub fn leader(&self) -> Option<Color> {
        let (ours, theirs) = (self.pieces().own().count_ones(), self.pieces().enemy().count_ones());
        let side = if ours > theirs { self.side() } else { !self.side() };
        (ours != theirs && !self.in_setup()).then_some(side)
    }
}
