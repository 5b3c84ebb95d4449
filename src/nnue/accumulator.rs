//! The accumulator: the trunk's sum before its activation, updated incrementally.
//!
//! Positions that a search meets one after another share most of their features. So the accumulator
//! update (Nasu, 2018) applies only the difference from an earlier position:
//!
//! ```text
//! accumulator += sum of TRUNK[f] over the added features - sum of TRUNK[f] over the removed ones
//! ```
//!
//! The difference comes from comparing the two positions' features, not from the action between
//! them, so the earlier position can be any. The accumulator is in i32, which no weights can
//! overflow, so the result is exactly that of a full refresh. The difference is summed in i16, twice
//! as many units at a time, whenever the network's [`Headroom`] shows that it fits.

use super::architecture::{
    AlignedVec, Block, HIDDEN, MAX_ACTIVATION, Parameters, TRUNK, Width, zero_blocks,
};
use super::features::{ActiveFeatures, FeatureContext, RowList};
use super::headroom::Headroom;
use crate::dispatch;
use crate::simd::prelude::*;
use crate::simd::{Isa, i16x32, i32x16};

/// The clipped ReLU of quantised numbers.
#[inline(always)]
pub fn crelu<I: Isa>(sums: i16x32<I>) -> Block<i16> {
    sums.max(0).min(MAX_ACTIVATION).to_array()
}

/// The sum of the trunk's rows for one position's active features.
pub struct Accumulator {
    sums: AlignedVec<Block<i32>>,
    features: ActiveFeatures,
}

impl Accumulator {
    /// The accumulator of no features. Its first update is a full refresh.
    pub fn new(width: Width) -> Self {
        Self { sums: zero_blocks(width.blocks()), features: ActiveFeatures::EMPTY }
    }

    /// Updates the accumulator to the position of `context`, and writes its clipped ReLU to
    /// `trunk`. `scratch` is room for the lists of added and removed features.
    #[inline(always)]
    pub fn update<I: Isa>(
        &mut self,
        weights: &Parameters<i16>,
        headroom: &Headroom,
        context: &FeatureContext,
        scratch: &mut [RowList; 2],
        trunk: &mut [Block<i16>],
        isa: I,
    ) {
        let mut changes = self.features.update(context, scratch, isa);
        if !headroom.holds_change(changes) {
            self.apply_wide(weights, std::mem::take(&mut changes));
        }
        // A tile is as many blocks as stay in registers while the changed rows are applied to them.
        let mut first = 0;
        while first < trunk.len() {
            first += match trunk.len() - first {
                10.. if I::i16s::LEN == HIDDEN => {
                    self.update_tile::<10>(weights, changes, first, trunk, isa)
                }
                left if left % 4 == 0 => self.update_tile::<4>(weights, changes, first, trunk, isa),
                5.. => self.update_tile::<5>(weights, changes, first, trunk, isa),
                _ => self.update_tile::<1>(weights, changes, first, trunk, isa),
            };
        }
    }

    /// Applies each changed row in i32.
    #[cold]
    fn apply_wide(&mut self, weights: &Parameters<i16>, [added, removed]: [&[u16]; 2]) {
        let sums = self.sums.as_flattened_mut();
        dispatch!(|| for (features, sign) in [(added, 1), (removed, -1)] {
            for &feature in features {
                let row = weights.row(TRUNK, feature.into()).as_flattened();
                sums.iter_mut()
                    .zip(row)
                    .for_each(|(sum, &weight)| *sum += sign * i32::from(weight));
            }
        })
    }

    /// Updates the `N` blocks from `first` on, and returns `N`.
    #[inline(always)]
    fn update_tile<const N: usize>(
        &mut self,
        weights: &Parameters<i16>,
        [added, removed]: [&[u16]; 2],
        first: usize,
        trunk: &mut [Block<i16>],
        isa: impl Isa,
    ) -> usize {
        let columns = &weights.tensor(TRUNK)[first..];
        let stride = weights.width().blocks();
        let stored = &mut self.sums[first..].as_chunks_mut::<N>().0[0];
        let mut tile = [i16x32::splat(isa, 0); N];
        for &feature in added {
            let row = &columns[usize::from(feature) * stride..][..N];
            for i in 0..N {
                tile[i] += i16x32::load_array_ref(isa, &row[i]);
            }
        }
        for &feature in removed {
            let row = &columns[usize::from(feature) * stride..][..N];
            for i in 0..N {
                tile[i] -= i16x32::load_array_ref(isa, &row[i]);
            }
        }
        for i in 0..N {
            let ((low, high), halves) = (tile[i].widen(), stored[i].as_chunks_mut().0);
            let low = low + i32x16::load_array(isa, halves[0]);
            let high = high + i32x16::load_array(isa, halves[1]);
            (halves[0], halves[1]) = (low.to_array(), high.to_array());
            trunk[first + i] = crelu(low.saturating_narrow(high));
        }
        N
    }
}
