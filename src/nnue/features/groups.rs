//! Numbering the rows of a table of features.

use crate::simd::{Isa, LANES, Lanes};

/// In both tables, this row stands for a feature that is absent.
pub const NONE: u16 = 0;

/// Consecutive rows, one for each combination of `N` small indices.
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
        let (mut rows, mut i) = (1, 0);
        while i < N {
            (rows, i) = (rows * self.sizes[i], i + 1);
        }
        self.first + rows
    }

    #[inline(always)]
    pub fn row(self, indices: [usize; N]) -> u16 {
        let mut row = 0;
        for (index, size) in indices.into_iter().zip(self.sizes) {
            debug_assert!(index < size, "{indices:?} is outside {:?}", self.sizes);
            row = row * size + index;
        }
        (self.first + row) as u16
    }

    /// A row for each lane.
    #[inline(always)]
    pub fn rows<I: Isa>(self, indices: [Lanes<I>; N]) -> [u16; LANES] {
        self.rows_where(indices[0].splat(255), indices)
    }

    /// The same in the lanes of a mask, and [`NONE`] in the others.
    #[inline(always)]
    pub fn rows_where<I: Isa>(self, mask: Lanes<I>, indices: [Lanes<I>; N]) -> [u16; LANES] {
        let mut rows =
            mask.isa.widening_mul_add([NONE; LANES], (mask & 1).bytes, self.first as u16);
        // As many indices as fit are joined in a byte, before that is widened.
        let (mut byte, mut span, mut scale) = (mask.splat(0), 1, 1);
        for i in (0..N).rev() {
            if span * self.sizes[i] > 256 {
                rows = mask.isa.widening_mul_add(rows, byte.bytes, scale as u16);
                (byte, span, scale) = (mask.splat(0), 1, scale * span);
            }
            (byte, span) = (byte + (indices[i] & mask) * span as u8, span * self.sizes[i]);
        }
        mask.isa.widening_mul_add(rows, byte.bytes, scale as u16)
    }
}

/// Declares groups that follow one another, and the index of rows in all.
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
