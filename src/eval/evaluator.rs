//! The seam between a search and whatever evaluates positions for it.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

pub use crate::nnue::Logits;
use crate::rules::Position;

/// The policy and the value of a position.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    /// One for each of the position's possible actions, in order. The legal actions are among
    /// them, but depend on history, which an observation does not show.
    pub logits: &'a [f32],
    /// From -1 to 1, for the side to move.
    pub value: f32,
}

/// Weights, or a formula, that threads share and that answer at once.
pub trait Model: Send + Sync {
    /// For one thread. It holds accumulators, so it is worth keeping for some dozens of positions.
    fn evaluator(&self) -> Box<dyn Evaluator + '_>;
}

/// One thread's use of a [`Model`].
pub trait Evaluator {
    /// `logits` is room for the answer.
    fn evaluate<'a>(&mut self, position: &Position, logits: &'a mut Logits) -> Evaluation<'a>;

    fn value(&mut self, position: &Position) -> f32 {
        self.evaluate(position, &mut Logits::new()).value
    }

    fn policy(&mut self, position: &Position, logits: &mut Logits) {
        self.evaluate(position, logits);
    }

    /// How long the game will go on after the position that was last evaluated, from 0 to 1.
    fn game_length(&self) -> Option<f32> {
        None
    }

    /// How far that position's value is expected to be from the truth, from 0 to 1.
    fn value_error(&self) -> Option<f32> {
        None
    }
}

/// An [`Evaluator`] with its model, from which a search's other threads make their own.
pub struct NativeEvaluator<'a> {
    pub model: &'a dyn Model,
    evaluator: Box<dyn Evaluator + 'a>,
}

impl<'a> NativeEvaluator<'a> {
    pub fn new(model: &'a dyn Model) -> Self {
        Self { model, evaluator: model.evaluator() }
    }
}

impl<'a> Deref for NativeEvaluator<'a> {
    type Target = dyn Evaluator + 'a;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &*self.evaluator
    }
}

impl DerefMut for NativeEvaluator<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut *self.evaluator
    }
}

/// Where a driver's evaluations come from.
#[derive(Clone)]
pub enum Backend {
    /// It is quicker than a look-up, so its evaluations are not cached.
    Native(Arc<dyn Model>),
    /// The caller evaluates a batch of positions at a time, and this many evaluations are cached.
    Caller { cache_size: usize },
    /// The caller evaluates boards with their history, so no two positions share an evaluation. Its
    /// coroutines must keep their boards.
    CallerWithBoards,
}

impl Backend {
    pub fn evaluator(&self) -> Option<NativeEvaluator<'_>> {
        match self {
            Self::Native(model) => Some(NativeEvaluator::new(&**model)),
            Self::Caller { .. } | Self::CallerWithBoards => None,
        }
    }

    pub fn takes_boards(&self) -> bool {
        matches!(self, Self::CallerWithBoards)
    }
}

/// Turns logits into probabilities, in place.
pub fn softmax(logits: &mut [f32]) {
    let max = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits.iter_mut().for_each(|logit| *logit = (*logit - max).exp());
    let total: f32 = logits.iter().sum();
    logits.iter_mut().for_each(|weight| *weight /= total);
}
