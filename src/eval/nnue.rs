//! The native network as a [`Model`].

use super::{Evaluation, Evaluator, Logits, Model};
use crate::nnue::architecture::{GAME_LENGTH, VALUE_ERROR};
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
        self.auxiliary(GAME_LENGTH)
    }

    fn value_error(&self) -> Option<f32> {
        self.auxiliary(VALUE_ERROR)
    }
}

impl InferenceSession<'_> {
    /// Returns a position's value. `row` gets the logits of its legal actions, and -inf for others.
    pub fn evaluate_masked(
        &mut self,
        position: &Position,
        legal: &ActionSet,
        row: &mut [f32; NUM_ACTIONS],
    ) -> f32 {
        let mut logits = Logits::new();
        let evaluation = self.evaluate(position, &mut logits);
        row.fill(f32::NEG_INFINITY);
        for (action, &logit) in position.possible_actions().iter().zip(evaluation.logits) {
            if legal.contains(action) {
                row[action.index()] = logit;
            }
        }
        evaluation.value
    }
}
