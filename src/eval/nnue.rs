//! The native network as a [`Model`].

use super::{Evaluation, Evaluator, Logits, Model};
use crate::dispatch;
use crate::nnue::{Network, Session};
use crate::rules::Position;

impl Model for Network {
    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(Session::new(self))
    }
}

#[inline(always)]
fn refill(logits: &mut Logits) -> impl FnMut(&[f32]) {
    logits.clear();
    |some| logits.try_extend_from_slice(some).expect("there is room for every action")
}

impl Evaluator for Session<'_> {
    fn evaluate<'a>(&mut self, position: &Position, logits: &'a mut Logits) -> Evaluation<'a> {
        let value = dispatch!(|isa| self.judge(position, isa, refill(logits)));
        Evaluation { logits, value }
    }

    fn value(&mut self, position: &Position) -> f32 {
        dispatch!(|isa| Session::value(self, position, isa))
    }

    fn policy(&mut self, position: &Position, logits: &mut Logits) {
        dispatch!(|isa| Session::policy(self, position, isa, refill(logits)));
    }
}
