//! The utility of a leaf: its value, less a little for the leader if the game will be long.
//!
//! Far ahead, every move has nearly the same chance to win, so a search by values alone dawdles. This
//! is lc0's "moves left" idea. For a value `V` beyond a half, and a game length `L` from 0 to 1:
//!
//! ```text
//! utility = V - haste * L * (2 * V - sign(V))
//! ```
//!
//! A reported value has the penalty taken out again, so that it predicts the result.

use crate::eval::NativeEvaluator;
use crate::rules::Position;
use crate::search::params::SearchParams;

/// A search's leaves are about two moves by each side nearer to the game's end than its root. That
/// takes this times `(1 - L)^2` from a game length `L`, and so very little from a long game's. It is
/// their 16 steps over `HALF_LENGTH` in `train/targets.rs`, which defines `L`.
const LEAF_LENGTH_DROP: f32 = 0.25;
const MAX_UNPROVEN: f32 = 0.995;

/// `value` is what the evaluator has just given.
#[inline(always)]
pub fn utility(value: f32, evaluator: &NativeEvaluator, params: &SearchParams) -> f32 {
    if value.abs() > 0.5
        && params.haste > 0.0
        && let Some(length) = evaluator.game_length()
    {
        return value - params.haste * length * (2.0 * value - value.signum());
    }
    value
}

/// The share by which utilities beyond a half are typically drawn towards it, below this root.
pub fn shrinkage(root: &Position, evaluator: &mut NativeEvaluator, params: &SearchParams) -> f32 {
    evaluator.value(root);
    let length = evaluator.game_length().unwrap_or(0.0);
    2.0 * params.haste * (length - LEAF_LENGTH_DROP * (1.0 - length).powi(2)).max(0.0)
}

/// The value that a searched utility stands for. Only a proof's is 1 or -1.
pub fn value_of(utility: f32, shrinkage: f32) -> f32 {
    if utility.abs() <= 0.5 || shrinkage == 0.0 {
        return utility;
    }
    let value = 0.5 + (utility.abs() - 0.5) / (1.0 - shrinkage);
    value.min(MAX_UNPROVEN).max(utility.abs()).copysign(utility)
}
