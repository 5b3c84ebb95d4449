//! The probability that a policy over steps gives to each whole move.
//!
//! A move's probability is the sum, over all the orders of steps that end on its board, of the
//! product of their steps' probabilities. Orders that the evaluator cannot tell apart go on as one,
//! so the positions of a turn form a graph, which is walked a step at a time.

use hashbrown::HashMap;

use crate::encode::ObservationKey;
use crate::eval::{Backend, BadEvaluation, legal_log_policy};
use crate::rules::{LegalMoves, NUM_ACTIONS, Pieces, SharedBoard};

type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

pub struct MoveProbabilities {
    /// The positions after so many steps that wait for their policy, and the chance of each.
    frontier: Vec<SharedBoard>,
    chances: Vec<f64>,
    /// How many of the latest steps the evaluator sees, besides the observation.
    steps_seen: usize,
    /// The index among the legal moves of each board that the turn can end on.
    indices: Map<Pieces, usize>,
    /// One for each legal move. They are complete once the frontier is empty.
    pub sums: Vec<f64>,
}

impl MoveProbabilities {
    /// The board is not in set-up. Without a backend, the evaluator is one of observations.
    pub fn new(board: SharedBoard, backend: Option<&Backend>) -> Self {
        let steps_seen = match backend {
            None | Some(Backend::Caller { .. }) => 0,
            // The native policy has features of the last step.
            Some(Backend::Native(_)) => 1,
            Some(Backend::CallerWithBoards) => 3,
        };
        let is_live = board.outcome().is_none();
        let moves = is_live.then(|| LegalMoves::of(board.position(), board.banned()));
        let indices: Map<_, _> =
            moves.iter().flat_map(LegalMoves::ends).map(|e| e.1).zip(0..).collect();
        let frontier = Vec::from_iter(is_live.then_some(board));
        Self {
            chances: vec![1.0; frontier.len()],
            frontier,
            sums: vec![0.0; indices.len()],
            indices,
            steps_seen,
        }
    }

    pub fn frontier(&self) -> &[SharedBoard] {
        &self.frontier
    }

    /// Takes a row of logits for each board of the frontier, and moves that on by a step.
    #[inline(always)]
    pub fn advance(&mut self, logits: &[[f32; NUM_ACTIONS]]) -> Result<(), BadEvaluation> {
        let (mut next, mut chances) = (Vec::new(), Vec::new());
        let mut places = Map::default();
        for (row, (board, logits)) in self.frontier.iter().zip(logits).enumerate() {
            let (position, legal) = (board.position(), board.legal());
            for (action, log_probability) in
                legal.iter().zip(legal_log_policy(row, &legal, logits)?)
            {
                let chance = self.chances[row] * f64::from(log_probability).exp();
                let step = action.step();
                if step.is_none() || position.steps_left() == 1 {
                    let end = step.map_or(*position.pieces(), |step| position.pieces().after(step));
                    self.sums[self.indices[&end]] += chance;
                } else if chance > 0.0 {
                    let after = position.after(action);
                    let key = (ObservationKey::new(&after), after.path().latest(self.steps_seen));
                    let place = *places.entry(key).or_insert_with(|| {
                        next.push(board.after(action));
                        chances.push(0.0);
                        next.len() - 1
                    });
                    chances[place] += chance;
                }
            }
        }
        (self.frontier, self.chances) = (next, chances);
        Ok(())
    }
}
