//! Logits from a caller: checking them, and sampling an action from them.

use arrayvec::ArrayVec;

use crate::rules::{Action, ActionSet, NUM_ACTIONS};
use crate::runtime::random::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadLogits {
    #[error("a logit is NaN")]
    NotANumber,
    #[error("a logit is +inf")]
    Infinite,
    #[error("the logit of every legal action is -inf")]
    AllExcluded,
}

impl BadLogits {
    #[inline(always)]
    pub fn check(logits: &[f32]) -> Result<(), Self> {
        // A 32-bit count vectorises in the same lanes as the floats, which booleans would not.
        let fine: u32 = logits.iter().map(|&logit| u32::from(logit < f32::INFINITY)).sum();
        if fine as usize == logits.len() {
            Ok(())
        } else if logits.iter().any(|logit| logit.is_nan()) {
            Err(Self::NotANumber)
        } else {
            Err(Self::Infinite)
        }
    }
}

/// A draw from the softmax of the legal actions' logits.
pub fn draw_action(
    legal: &ActionSet,
    logits: &[f32; NUM_ACTIONS],
    rng: &mut Rng,
) -> Result<Action, BadLogits> {
    BadLogits::check(logits)?;
    let top = legal.iter().map(|action| logits[action.index()]).fold(f32::NEG_INFINITY, f32::max);
    let mut total = 0.0;
    let mut sums = ArrayVec::<(f64, Action), NUM_ACTIONS>::new();
    for action in legal.iter() {
        total += f64::from((logits[action.index()] - top).exp());
        sums.push((total, action));
    }
    let drawn = rng.f64() * total;
    let chosen = sums.iter().find(|(sum, _)| drawn < *sum);
    chosen.map(|&(_, action)| action).ok_or(BadLogits::AllExcluded)
}
