//! Feature indices: how a feature's values are turned into the index of a row of weights.

use std::ops::Range;

use crate::simd::prelude::*;
use crate::simd::{Isa, LANES, Lanes};

/// The row index that marks an absent feature, among both the trunk's and the policy's rows.
pub const NONE: u16 = 0;

/// A one-hot group of features: consecutive rows, one for each combination of `N` small indices.
/// They are in row-major order, like the elements of an array whose shape is `sizes`.
#[derive(Clone, Copy)]
pub struct FeatureGroup<const N: usize> {
    first: usize,
    sizes: [usize; N],
}

impl<const N: usize> FeatureGroup<N> {
    pub const fn new(first: usize, sizes: [usize; N]) -> Self {
        Self { first, sizes }
    }

    /// The first row after this group.
    pub const fn end(self) -> usize {
        let mut rows = 1;
        let mut i = 0;
        while i < N {
            rows *= self.sizes[i];
            i += 1;
        }
        self.first + rows
    }

    pub const fn range(self) -> Range<usize> {
        self.first..self.end()
    }

    /// The row of one combination of indices.
    #[inline(always)]
    pub fn row(self, indices: [usize; N]) -> u16 {
        let mut row = 0;
        for (index, size) in indices.into_iter().zip(self.sizes) {
            debug_assert!(index < size, "{indices:?} is outside {:?}", self.sizes);
            row = row * size + index;
        }
        (self.first + row) as u16
    }

    /// [`Self::row`] for each lane.
    #[inline(always)]
    pub fn rows<I: Isa>(self, indices: [Lanes<I>; N]) -> [u16; LANES] {
        self.rows_where(indices[0].splat(255), indices)
    }

    /// [`Self::row`] in the lanes of `mask`, and [`NONE`] in the others.
    #[inline(always)]
    pub fn rows_where<I: Isa>(self, mask: Lanes<I>, indices: [Lanes<I>; N]) -> [u16; LANES] {
        let mut rows = (mask & 1).widened() * self.first as u16;
        // Indices are combined in 8 bits while they fit, because widening to 16 costs more.
        let mut byte = mask.splat(0);
        let (mut span, mut scale) = (1, 1);
        for i in (0..N).rev() {
            if span * self.sizes[i] > 256 {
                rows += byte.widened() * scale as u16;
                byte = mask.splat(0);
                scale *= span;
                span = 1;
            }
            byte = byte + (indices[i] & mask) * span as u8;
            span *= self.sizes[i];
        }
        (rows + byte.widened() * scale as u16).to_array()
    }
}

/// Declares consecutive feature groups, each as `NAME: [sizes]`, and a constant for the total
/// number of rows.
macro_rules! groups {
    ($total:ident = $first:expr;) => {
        pub const $total: usize = $first;
    };
    ($total:ident = $first:expr; $(#[$doc:meta])* $name:ident: $sizes:expr, $($rest:tt)*) => {
        $(#[$doc])*
        const $name: FeatureGroup<{ $sizes.len() }> = FeatureGroup::new($first, $sizes);
        groups!($total = $name.end(); $($rest)*);
    };
}

pub(super) use groups;
