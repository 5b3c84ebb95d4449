//! A game's result as a value target.

use crate::rules::{Color, GameState, Outcome, Termination};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub winner: Option<Color>,
    /// Whether the result says anything about the game's positions. A loss on time does not.
    pub trains_value: bool,
}

impl Ending {
    /// `outcome` is `None` for a game without a winner. `last` is the state after the game's last
    /// row.
    pub fn new(outcome: Option<Outcome>, last: &GameState) -> Self {
        use Termination::*;
        let trains_value = outcome.is_some_and(|outcome| match outcome.termination {
            Goal | Elimination | Immobilization | Resignation | NoRabbits | Unknown => true,
            // If neither side ever had more pieces, the score rule makes silver win by default.
            Score => last.leader().is_some(),
            Time | Forfeit | Abandoned | IllegalMove | Repetition => false,
        });
        Self { winner: outcome.map(|outcome| outcome.winner), trains_value }
    }
}
