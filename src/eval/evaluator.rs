//! The seam between a search and whatever judges positions for it.

use std::sync::Arc;

use arrayvec::ArrayVec;

use crate::rules::{NUM_ACTIONS, Position};

pub type Logits = ArrayVec<f32, NUM_ACTIONS>;

/// An evaluator's verdict on a position.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// One for each of the position's possible actions, in order. The legal actions are among
    /// them, but depend on history, which an observation does not show.
    pub logits: &'a [f32],
    /// From -1 to 1, for the side to move.
    pub value: f32,
}

/// An evaluator that answers at once, in any thread.
pub trait Model: Send + Sync {
    /// For one thread, and worth keeping for some dozens of positions.
    fn evaluator(&self) -> Box<dyn Evaluator + '_>;
}

pub trait Evaluator {
    /// `logits` is room for the answer.
    fn evaluate<'a>(&mut self, position: &Position, logits: &'a mut Logits) -> Evaluation<'a>;

    fn value(&mut self, position: &Position) -> f32 {
        self.evaluate(position, &mut Logits::new()).value
    }

    fn policy(&mut self, position: &Position, logits: &mut Logits) {
        self.evaluate(position, logits);
    }
}

#[derive(Clone)]
pub enum Backend {
    /// Quicker than a look-up, so its answers are not kept.
    Native(Arc<dyn Model>),
    /// The caller answers for a batch of positions at a time, and this many answers are kept.
    Caller { cache_size: usize },
}

impl Backend {
    pub fn evaluator(&self) -> Option<Box<dyn Evaluator + '_>> {
        match self {
            Self::Native(native) => Some(native.evaluator()),
            Self::Caller { .. } => None,
        }
    }
}

pub fn softmax(logits: &mut [f32]) {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|weight| *weight /= total);
}
