//! Reanalysis: new policy and value targets for stored games, from any search's decisions.

use crate::data::{Ending, RowHistory, Rows};
use crate::rules::{Action, Board, GameState};
use crate::search::Decision;

fn has_choice(state: &GameState) -> bool {
    state.legal().len() > 1
}

/// Some whole games' rows, each with its true history.
pub struct Reanalysis {
    old: Rows,
    histories: Vec<RowHistory>,
    states: Vec<GameState>,
}

impl Reanalysis {
    /// `starts` has the board of each game's first row. `None` if the actions do not replay.
    pub fn new(old: Rows, starts: &[Board]) -> Option<Self> {
        let mut states = Vec::with_capacity(old.len());
        let histories =
            RowHistory::of_rows(&old, starts, |board| states.push(board.state().clone()))?;
        Some(Self { old, histories, states })
    }

    /// The positions to search, which are those with a choice.
    pub fn queries(&self) -> Vec<GameState> {
        self.states.iter().filter(|state| has_choice(state)).cloned().collect()
    }

    /// The same as boards.
    pub fn query_boards(&self) -> Vec<Board> {
        let rows = self.histories.iter().zip(&self.states).filter(|(_, state)| has_choice(state));
        rows.map(|(history, _)| history.board(false)).collect()
    }

    /// The same rows, with the targets of a decision for each query.
    pub fn rows<'a>(&self, mut decisions: impl Iterator<Item = &'a Decision>) -> Rows {
        let mut rows = Rows::default();
        for (index, state) in self.states.iter().enumerate() {
            let (old, _) = self.old.get(index);
            let found = if has_choice(state) { decisions.next() } else { None };
            let policy = found.map_or(&[1.0][..], |decision| &decision.policy).iter().copied();
            let (action, value) =
                (Action::new(old.action).unwrap_or_default(), found.map(|d| d.value));
            rows.push(state, old.ply as usize, action, policy, 1.0, value);
            if index + 1 == self.old.len() || self.old.get(index + 1).0.game_id != old.game_id {
                let side = state.position().side();
                let winner =
                    (old.value != 0.0).then_some(if old.value > 0.0 { side } else { !side });
                rows.finish_game(
                    old.game_id,
                    Ending { winner, trains_value: old.value_weight != 0.0 },
                );
            }
        }
        rows
    }
}
