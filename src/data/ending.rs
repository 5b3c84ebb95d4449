//! What a game's result teaches.

use crate::rules::{Color, GameState, Outcome, Termination};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub winner: Option<Color>,
    /// Whether the result says anything about the game's positions.
    pub trains_value: bool,
}

impl Ending {
    /// `outcome` is `None` without a winner, and `last` is the game as far as its rows go.
    pub fn new(outcome: Option<Outcome>, last: &GameState) -> Self {
        use Termination::*;
        let trains_value = outcome.is_some_and(|outcome| match outcome.termination {
            Goal | Elimination | Immobilization | Resignation | NoRabbits | Unknown => true,
            // With no leader ever, the score rule names silver for want of a reason.
            Score => last.leader().is_some(),
            Time | Forfeit | Abandoned | IllegalMove | Repetition => false,
        });
        Self { winner: outcome.map(|outcome| outcome.winner), trains_value }
    }
}
