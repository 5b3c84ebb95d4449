//! The native network as a [`Model`].

use super::{Evaluation, Evaluator, Logits, Model};
use crate::nnue::{InferenceSession, Network};
use crate::rules::{ActionSet, NUM_ACTIONS, Position};

impl Model for Network {
    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(InferenceSession::new(self))
    }
}

impl Evaluator for InferenceSession<'_> {
    fn evaluate<'a>(&mut self, position: &Position, logits: &'a mut Logits) -> Evaluation<'a> {
        let mut value = 0.0;
        self.run(position, Some(&mut value), Some(logits));
        Evaluation { logits, value }
    }

    fn value(&mut self, position: &Position) -> f32 {
        let mut value = 0.0;
        self.run(position, Some(&mut value), None);
        value
    }

    fn policy(&mut self, position: &Position, logits: &mut Logits) {
        self.run(position, None, Some(logits));
    }

    fn game_length(&self) -> Option<f32> {
        self.auxiliary(0)
    }
}

impl Network {
    /// Evaluates each position and returns the values. Each row of `logits` gets the logits of its
    /// position's legal actions, and -inf for all other actions.
    pub fn evaluate_masked(
        &self,
        positions: &[(Position, ActionSet)],
        logits: &mut [[f32; NUM_ACTIONS]],
    ) -> Vec<f32> {
        let mut session = InferenceSession::new(self);
        let mut possible_logits = Logits::new();
        let mut values = Vec::with_capacity(positions.len());
        for ((position, legal), row) in positions.iter().zip(logits) {
            let evaluation = session.evaluate(position, &mut possible_logits);
            row.fill(f32::NEG_INFINITY);
            for (action, &logit) in position.possible_actions().iter().zip(evaluation.logits) {
                if legal.contains(action) {
                    row[action.index()] = logit;
                }
            }
            values.push(evaluation.value);
        }
        values
    }
}
