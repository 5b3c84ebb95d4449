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
//! them, so the earlier position can be any. The arithmetic wraps, which makes the result exactly
//! that of a full refresh. An i16 holds sums within ±32, which is four times the clipped ReLU's
//! bound; a final sum beyond that would wrap, and clipping the weights does not rule it out.

use super::architecture::{AlignedVec, Block, CLIP, HIDDEN, Parameters, TRUNK, Width, zero_blocks};
use super::features::{ActiveFeatures, FeatureContext, RowList};
use super::network::QUANT_SCALE;
use crate::simd::prelude::*;
use crate::simd::{Isa, i16x32};

/// The clipped ReLU of quantised numbers.
#[inline(always)]
pub fn crelu<I: Isa>(sums: i16x32<I>) -> Block<i16> {
    sums.max(0).min((CLIP * QUANT_SCALE) as i16).to_array()
}

/// The sum of the trunk's rows for one position's active features.
pub struct Accumulator {
    sums: AlignedVec<Block<i16>>,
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
        context: &FeatureContext,
        scratch: &mut [RowList; 2],
        trunk: &mut [Block<i16>],
        isa: I,
    ) {
        let changes = self.features.update(context, scratch, isa);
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
        for i in 0..N {
            tile[i] = i16x32::load_array_ref(isa, &stored[i]);
        }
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
            stored[i] = tile[i].to_array();
            trunk[first + i] = crelu(tile[i]);
        }
        N
    }
}
