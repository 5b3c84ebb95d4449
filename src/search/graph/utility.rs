//! The utility of a leaf: its value, less a little for the leader if the game will be long.
//!
//! Far ahead, every move has nearly the same chance to win, so a search by values alone dawdles. This
//! is lc0's "moves left" idea. For a value `V` beyond a half, and a game length `L` from 0 to 1:
//!
//! ```text
//! utility = V - haste * L * (2 * V - sign(V))
//! ```

use crate::eval::NativeEvaluator;
use crate::search::params::SearchParams;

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
