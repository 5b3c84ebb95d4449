//! What a row takes from the rest of its game, and what the native network learns from it.

use super::fields::{Derived, Drawn};
use super::{PackedState, Row};
use crate::nnue::Example;
use crate::rules::{Action, Pieces};

/// How much of the native network's value target comes from the next row's.
pub const NETWORK_LAMBDA: f32 = 0.94;

/// What rows do not say of their game.
#[derive(Clone, Copy, Default)]
pub struct GameFacts {
    pub plies: i32,
    /// In gold's frame, if the game went on after its last row.
    pub last_board: Option<Pieces>,
}

/// `rows` are whole games, and `games` has an entry for each, or none.
pub(super) fn derive(rows: &[Row], games: &[GameFacts], lambda: f32, out: &mut Vec<Derived>) {
    for (number, rows) in rows.chunk_by(|a, b| a.game_id == b.game_id).enumerate() {
        let (facts, last) = (games.get(number).copied().unwrap_or_default(), &rows[rows.len() - 1]);
        let action = |row: &Row| Action::new(row.action).unwrap_or_default();
        let last_board = facts.last_board.unwrap_or_else(|| {
            PackedState(last.state).position(false).after(action(last)).written()
        });
        let (first, mut following) = (out.len(), last);
        let mut next = Derived { last_board, td_value: last.value, ..Derived::NONE };
        out.resize(first + rows.len(), next);
        for (rows_after, (row, out)) in (0..).zip(rows.iter().zip(&mut out[first..]).rev()) {
            if PackedState(row.state).side() != PackedState(following.state).side() {
                (next.td_value, next.reply) = (-next.td_value, Some(action(following)));
            }
            next.td_value = (1.0 - lambda) * row.search_value + lambda * next.td_value;
            *out = Derived { moves_left: facts.plies.wrapping_sub(row.ply), rows_after, ..next };
            following = row;
        }
    }
}

impl Drawn<'_> {
    #[inline(always)]
    pub(super) fn example(&self) -> Example {
        let (row, position) = (self.row, PackedState(self.row.state).position(false));
        let mut policy: arrayvec::ArrayVec<f32, _> = self.shares().collect();
        if position.in_setup() {
            // A search sharpens the policy at every generation, until one set-up is left. This
            // flattens it as much, so set-ups stay varied.
            policy.iter_mut().for_each(|share| *share = share.sqrt());
            let total = policy.iter().sum::<f32>().max(f32::MIN_POSITIVE);
            policy.iter_mut().for_each(|share| *share /= total);
        }
        let (policy_weight, value_weight) = (row.policy_weight, row.value_weight);
        let value = self.derived.td_value;
        Example { position, legal: self.legal(), policy, policy_weight, value, value_weight }
    }
}
