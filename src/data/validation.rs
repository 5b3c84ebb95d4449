//! Comparing an evaluator's outputs with the targets of stored rows.

use super::{Derived, Rows, Sample};
use crate::eval::{BadEvaluation, checked_value, legal_log_policy};
use crate::rules::{Action, Board, NUM_ACTIONS, SharedBoard};

/// For the policy's cross-entropy, its accuracy and the value's squared error: the weighted sum over
/// some rows, and the sum of their weights.
pub type WeightedSums = [[f64; 2]; 3];

/// The rows of some whole games, each with its board.
pub struct Validation {
    rows: Rows,
    pub boards: Vec<SharedBoard>,
    /// For each whole turn that trains the policy: its first row, and the board after it.
    pub turns: Vec<(usize, SharedBoard)>,
    /// Whether a game's rows end in the middle of such a turn.
    pub has_unfinished_turn: bool,
}

impl Validation {
    /// `starts` has the board of each game's first row. `None` if the actions do not replay.
    pub fn new(rows: Rows, starts: Vec<Board>) -> Option<Self> {
        let (mut boards, mut turns) = (Vec::with_capacity(rows.len()), Vec::new());
        let (mut starts, mut has_unfinished_turn) = (starts.into_iter(), false);
        for game in rows.rows.chunk_by(|a, b| a.game_id == b.game_id) {
            let (mut board, mut turn) = (SharedBoard::new(starts.next()?), None);
            for row in game {
                let action = Action::new(row.action).filter(|&a| board.check(a).is_ok())?;
                if board.position().begins_turn() {
                    turn = (row.policy_weight > 0.0).then_some(boards.len());
                }
                let next = board.after(action);
                if next.position().used() == 0 {
                    turns.extend(turn.take().map(|first_row| (first_row, next.clone())));
                }
                boards.push(std::mem::replace(&mut board, next));
            }
            has_unfinished_turn |= turn.is_some();
        }
        Some(Self { rows, boards, turns, has_unfinished_turn })
    }

    /// Scores the outputs for the rows from `first` on. Any beyond the last row are ignored.
    #[inline(always)]
    pub fn score(
        &self,
        first: usize,
        logits: &[[f32; NUM_ACTIONS]],
        values: &[f32],
    ) -> Result<WeightedSums, BadEvaluation> {
        let mut sums = WeightedSums::default();
        for (i, (index, (logits, &value))) in
            (first..self.rows.len()).zip(logits.iter().zip(values)).enumerate()
        {
            let (row, stored_policy) = self.rows.get(index);
            let sample = Sample { row, stored_policy, derived: &Derived::NONE, mirror: false };
            let log_policy = legal_log_policy(i, &sample.legal(), logits)?;
            let (mut cross_entropy, mut best_target) = (0.0, 0.0_f32);
            // The likeliest action's log-probability and target. Of equals, it is the first.
            let mut favourite = (f32::NEG_INFINITY, 0.0);
            for (target, &log_probability) in sample.policy().zip(&log_policy) {
                cross_entropy -= if target > 0.0 { target * log_probability } else { 0.0 };
                best_target = best_target.max(target);
                favourite = if log_probability > favourite.0 {
                    (log_probability, target)
                } else {
                    favourite
                };
            }
            let figures = [
                (cross_entropy, row.policy_weight),
                (f32::from(u8::from(favourite.1 == best_target)), row.policy_weight),
                ((checked_value(i, value)? - row.value).powi(2), row.value_weight),
            ];
            for (sum, (figure, weight)) in sums.iter_mut().zip(figures) {
                if weight > 0.0 {
                    sum[0] += f64::from(weight) * f64::from(figure);
                    sum[1] += f64::from(weight);
                }
            }
        }
        Ok(sums)
    }
}
