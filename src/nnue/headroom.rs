//! Headroom: which sums of a network's weights are sure to fit the narrow integers of fast inference.
//!
//! The bounds come from the weights alone, so they hold in every position. Where one is exceeded,
//! inference sums in wider integers, which is slower and as exact.

use super::architecture::*;
use super::features::{POLICY_ROWS, TRUNK_ROWS, action_sum_bound};

pub struct Headroom {
    /// The greatest magnitude in each row of `TRUNK`.
    trunk_peaks: Vec<u16>,
    /// Whether the heads can sum an action's rows in i16, and their dot products in i32.
    pub heads_fit: bool,
}

fn peak(row: &[Block<i16>]) -> u16 {
    row.as_flattened().iter().map(|weight| weight.unsigned_abs()).fold(0, u16::max)
}

/// The greatest magnitude of a dot product between activations and a row of this tensor.
fn dot_bound(weights: &Parameters<i16>, tensor: Tensor) -> i64 {
    let rows = weights.tensor(tensor).chunks(tensor.blocks_per_row(weights.width()));
    let one_signed_sum = |row: &[Block<i16>]| {
        let row = row.as_flattened().iter().map(|&weight| i64::from(weight));
        (row.clone().map(i64::abs).sum::<i64>() + row.sum::<i64>().abs()) / 2
    };
    rows.map(one_signed_sum).fold(0, i64::max) * i64::from(MAX_ACTIVATION)
}

impl Headroom {
    pub fn of(weights: &Parameters<i16>) -> Self {
        let peaks = |tensor, rows| (0..rows).map(|row| peak(weights.row(tensor, row))).collect();
        let (trunk_peaks, policy_peaks): (Vec<_>, Vec<_>) =
            (peaks(TRUNK, TRUNK_ROWS), peaks(POLICY_HIDDEN, POLICY_ROWS));
        let dot = |tensor| dot_bound(weights, tensor);
        let logit = dot(POLICY_OUT) + dot(POLICY_SKIP);
        let dots = [dot(VALUE_HIDDEN), dot(POLICY_CONTEXT), dot(AUXILIARY), logit];
        // A context that has saturated must stay outside the clipped ReLU's range with any action.
        let heads_fit = action_sum_bound(&policy_peaks) <= (i16::MAX - MAX_ACTIVATION) as u32
            && dots.into_iter().all(|bound| bound <= i32::MAX.into());
        Self { trunk_peaks, heads_fit }
    }

    /// Whether i16 holds the difference that these added and removed features make to an accumulator.
    #[inline(always)]
    pub fn holds_change(&self, [added, removed]: [&[u16]; 2]) -> bool {
        let peak = |&feature: &u16| u32::from(self.trunk_peaks[usize::from(feature)]);
        added.iter().chain(removed).map(peak).sum::<u32>() <= i16::MAX as u32
    }
}
