//! Reanalysis: new policy and value targets for stored games, from any search's decisions.

use crate::data::{Ending, Rows};
use crate::rules::{Action, Board, GameState};
use crate::search::Decision;

/// Some whole games' rows, each with its true history.
pub struct Reanalysis {
    old: Rows,
    states: Vec<GameState>,
}

impl Reanalysis {
    /// `starts` has the board of each game's first row. `None` if the actions do not replay.
    pub fn new(old: Rows, starts: &[Board]) -> Option<Self> {
        let (mut starts, mut states) = (starts.iter(), Vec::<GameState>::with_capacity(old.len()));
        for index in 0..old.len() {
            let before = index.checked_sub(1).map(|index| old.get(index).0);
            let state = match before.filter(|before| before.game_id == old.get(index).0.game_id) {
                Some(before) => {
                    let mut state = states[index - 1].clone();
                    state.act(Action::new(before.action)?);
                    state
                }
                None => starts.next()?.state().clone(),
            };
            state.check(Action::new(old.get(index).0.action)?).ok()?;
            states.push(state);
        }
        Some(Self { old, states })
    }

    /// The positions to search, which are those with a choice.
    pub fn queries(&self) -> Vec<GameState> {
        self.states.iter().filter(|state| state.legal().len() > 1).cloned().collect()
    }

    /// The same rows, with the targets of a decision for each query.
    pub fn rows<'a>(&self, mut decisions: impl Iterator<Item = &'a Decision>) -> Rows {
        let mut rows = Rows::default();
        for (index, state) in self.states.iter().enumerate() {
            let (old, _) = self.old.get(index);
            let found = if state.legal().len() > 1 { decisions.next() } else { None };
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
